"""Errors that name a cause and a remedy. The command line prints them without a traceback."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches


class MmkitError(Exception):
    """Something that the user can put right: a fault in a file, name, argument or recipe."""


class PluginError(MmkitError):
    """A plugin raised an error, or broke its contract. The message names the plugin."""


def unknown(what: str, name: str, known: Iterable[str]) -> MmkitError:
    """The error for a name that is not known, with the closest one or else the choices."""
    choices = sorted(known)
    if close := get_close_matches(name.lower(), choices, n=1):
        hint = f"Did you mean '{close[0]}'?"
    else:
        hint = f"Choose from: {some(choices, 30) or 'nothing yet'}."
    return MmkitError(f"Unknown {what} '{name}'. {hint}")


def some(items: Iterable[object], most: int = 5) -> str:
    """The first few items, and how many more there are."""
    listed = list(items)
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(map(str, listed[:most])) + more
