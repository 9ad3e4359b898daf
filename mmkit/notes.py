"""What a run has to tell its user. Any code, a plugin's included, calls `notice` or `warn` as it works."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

import mmkit

P = ParamSpec("P")
R = TypeVar("R", bound="Result")


@dataclass
class Notes:
    notices: list[str] = field(default_factory=list)
    """What was used, and what was left out."""
    warnings: list[str] = field(default_factory=list)
    """Reasons to doubt the result."""
    inputs: list[Path] = field(default_factory=list)
    """The files that were read, none of which an output may replace."""

    def add(self, other: "Notes") -> None:
        self.notices = list(dict.fromkeys(self.notices + other.notices))
        self.warnings = list(dict.fromkeys(self.warnings + other.warnings))
        self.inputs = list(dict.fromkeys(self.inputs + other.inputs))


_open: ContextVar[tuple[Notes, ...]] = ContextVar("notes", default=())
_quiet = ContextVar("quiet", default=False)


@contextmanager
def gathering(quietly: bool = False) -> Iterator[Notes]:
    """Gather what is noted inside the block. Enclosing blocks get it too, or if `quietly` only its inputs."""
    notes = Notes()
    token = _open.set((notes,) if quietly else (*_open.get(), notes))
    hushed = _quiet.set(quietly or _quiet.get())
    try:
        yield notes
    finally:
        _open.reset(token)
        _quiet.reset(hushed)
        note(Notes(inputs=notes.inputs))


def gathered() -> Notes:
    """Everything noted so far in the outermost block."""
    return next(iter(_open.get()), Notes())


def note(found: Notes) -> None:
    for warning in found.warnings:
        if warning not in gathered().warnings and not _quiet.get():
            logging.getLogger("mmkit").warning("WARNING: %s", warning)
    for notes in _open.get():
        notes.add(found)


def notice(text: str) -> None:
    """Say what was used or left out. It appears once, in the terminal and in the report."""
    note(Notes(notices=[text]))


def warn(text: str) -> None:
    """Give a reason to doubt the result. It heads the report, and goes to the `mmkit` logger."""
    note(Notes(warnings=[text]))


@dataclass(frozen=True, eq=False)
class Result:
    """What a command's function returns."""

    notes: Notes = field(default_factory=Notes, kw_only=True, repr=False, compare=False)

    @property
    def notices(self) -> list[str]:
        return self.notes.notices

    @property
    def warnings(self) -> list[str]:
        return self.notes.warnings

    def __str__(self) -> str:
        return mmkit.display(self) or repr(self)

    def _repr_html_(self) -> str | None:
        return mmkit.display(self, html=True)


def noted(function: Callable[P, R]) -> Callable[P, R]:
    """Give the function's result all that was noted while it ran."""

    @wraps(function)
    def run(*arguments: P.args, **options: P.kwargs) -> R:
        with gathering() as notes:
            result = function(*arguments, **options)
        result.notes.add(notes)
        return result

    return run


T = TypeVar("T")

FIRST_LINE_SECONDS, NEXT_LINE_SECONDS = 1.0, 5.0


def track(
    items: Iterable[T], label: str, total: int | None = None, at_once: bool = False
) -> Iterable[T]:
    """Silent while the work is quick, unless `at_once` says that even one item takes a while."""
    total = len(items) if isinstance(items, Sized) else total
    if not sys.stderr.isatty():
        return _lines(items, label, total, 0 if at_once else FIRST_LINE_SECONDS)
    from tqdm import tqdm

    layout = "{desc} {bar:20} {n_fmt}/{total_fmt} [{elapsed}<{remaining}]"
    return tqdm(items, label, total, leave=False, delay=0 if at_once else 0.3, bar_format=layout)


def _lines(items: Iterable[T], label: str, total: int | None, delay: float) -> Iterator[T]:
    due = time.monotonic() + delay
    for number, item in enumerate(items, 1):
        if time.monotonic() >= due:
            print(f"{label}: {number} of {total}", file=sys.stderr)
            due = time.monotonic() + NEXT_LINE_SECONDS
        yield item
