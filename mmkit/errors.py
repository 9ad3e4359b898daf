"""Errors that name a cause and a remedy. The command line prints them without a traceback."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches


class MmkitError(Exception):
    """Something that the user can put right."""


class PluginError(MmkitError):
    """A plugin raised, or broke its contract."""


def unknown(what: str, name: str, known: Iterable[str]) -> MmkitError:
    choices = sorted(known)
    close = get_close_matches(name.lower(), choices, n=1)
    hint = (
        f"Did you mean '{close[0]}'?"
        if close
        else f"Choose from: {some(choices, 30) or 'nothing yet'}."
    )
    return MmkitError(f"Unknown {what} '{name}'. {hint}")


def some(items: Iterable[object], most: int = 5) -> str:
    """The first few items, and how many more there are."""
    listed = list(items)
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(map(str, listed[:most])) + more
