"""What a run notes as it works: notices, warnings, progress, and the files that it reads.

This is the only state that mmkit does not pass as an argument. A plugin is a plain function, yet
it must be able to warn, and its files must be kept with an entry. So each thread has a stack of
open blocks, `_blocks`, and whatever is noted goes to the blocks on it. No other module touches it.
"""

from __future__ import annotations

import logging
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, ParamSpec, TextIO, TypeVar

import msgspec

from mmkit.errors import MmkitError

if TYPE_CHECKING:
    from mmkit.storage import DiskFile

P = ParamSpec("P")
R = TypeVar("R", bound="Result")
T = TypeVar("T")

Files = dict[Path, "DiskFile"]
"""By their absolute paths."""

FIRST_LINE_SECONDS = 1.0
NEXT_LINE_SECONDS = 5.0


@dataclass
class Notes:
    """What a run has to tell its user.

    Attributes
    ----------
    notices : list of str
        What was used, and what was left out.
    warnings : list of str
        Reasons to doubt the result.
    inputs : list of Path
        The files that were read, none of which an output may replace.
    routine : list of str
        Those of `notices` that the terminal leaves to the page.
    team_news : list of (int, str)
        Sentences about single teams, each with its TeamID.
    """

    notices: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    inputs: list[Path] = field(default_factory=list)
    routine: list[str] = field(default_factory=list)
    team_news: list[tuple[int, str]] = field(default_factory=list)

    def add(self, other: Notes) -> None:
        """Add the `other` notes to these, leaving out repeats."""
        self.notices = list(dict.fromkeys(self.notices + other.notices))
        self.warnings = list(dict.fromkeys(self.warnings + other.warnings))
        self.inputs = list(dict.fromkeys(self.inputs + other.inputs))
        self.routine = list(dict.fromkeys(self.routine + other.routine))
        self.team_news = list(dict.fromkeys(self.team_news + other.team_news))


def to_json(notes: Notes) -> bytes:
    """What was said, for the cache to keep with a result. It keeps track of files itself."""
    return msgspec.json.encode(replace(notes, inputs=[]))


def from_json(stored: bytes) -> Notes:
    """The notes that `to_json` was given."""
    return msgspec.json.decode(stored, type=Notes)


@dataclass(frozen=True)
class _Block:
    """A `gathering` block has notes, and a `recording` block has files."""

    notes: Notes | None = None
    quiet: bool = False
    files: Files | None = None


_blocks: ContextVar[tuple[_Block, ...]] = ContextVar("blocks", default=())


@contextmanager
def _opened(block: _Block) -> Iterator[None]:
    token = _blocks.set((*_blocks.get(), block))
    try:
        yield
    finally:
        _blocks.reset(token)


def _listeners() -> list[Notes]:
    """The notes of the open blocks from the innermost out, as far as the first quiet one."""
    listeners = []
    for block in reversed(_blocks.get()):
        if block.notes is not None:
            listeners.append(block.notes)
        if block.quiet:
            break
    return listeners


def notice(text: str, routine: bool = False) -> None:
    """Say what was used or left out. It appears once, in the terminal and in the report.

    Parameters
    ----------
    text : str
        A whole sentence.
    routine : bool, default False
        It would be said on every run, and asks nothing of the user, as a credit does. The terminal
        shows it only for `mmkit data`.
    """
    repeat(Notes(notices=[text], routine=[text] if routine else []))


def team_news(team: int, text: str) -> None:
    """Say something of one team, such as who is missing. Pages show it with the team's season.

    Parameters
    ----------
    team : int
        Its TeamID.
    text : str
        A whole sentence, which need not name the team.
    """
    repeat(Notes(team_news=[(int(team), text)]))


def warn(text: str) -> None:
    """Give a reason to doubt the result. It heads the report, and goes to the `mmkit` logger.

    Parameters
    ----------
    text : str
        A whole sentence, with the remedy if there is one.
    """
    repeat(Notes(warnings=[text]))


@contextmanager
def optional(lack: str) -> Iterator[None]:
    """For work that a result can do without. A fault in its input only ends the block."""
    try:
        yield
    except MmkitError as error:
        notice(f"{lack} {error}")


def repeat(earlier: Notes) -> None:
    """Note again what was noted elsewhere, such as while a cached result was computed."""
    listeners = _listeners()
    if not any(block.quiet for block in _blocks.get()):
        logged = listeners[-1].warnings if listeners else []
        for warning in earlier.warnings:
            if warning not in logged:
                logging.getLogger("mmkit").warning("WARNING: %s", warning)
    for notes in listeners:
        notes.add(earlier)


def protect(paths: Iterable[Path]) -> None:
    """Count files as inputs, so that no output of the work in hand may replace them."""
    inputs = Notes(inputs=list(paths))
    for block in _blocks.get():
        if block.notes is not None:
            block.notes.add(inputs)


@contextmanager
def gathering(quietly: bool = False) -> Iterator[Notes]:
    """Gather what is noted inside the block. Unless `quietly`, enclosing blocks hear it too."""
    notes = Notes()
    with _opened(_Block(notes, quietly)):
        yield notes


def gathered() -> Notes:
    """A copy of all that the work in hand has noted so far."""
    copy = Notes()
    if listeners := _listeners():
        copy.add(listeners[-1])
    return copy


@contextmanager
def recording(known: Iterable[DiskFile] = ()) -> Iterator[Files]:
    """Collect the files that are read inside the block. Enclosing blocks get them too.

    Within the block each path has one version: the one among `known`, or else the first read.
    """
    files = {file.path: file for file in known}
    with _opened(_Block(files=files)):
        yield files


def _recordings() -> list[Files]:
    return [block.files for block in _blocks.get() if block.files is not None]


def record(file: DiskFile) -> None:
    """Count a file as read: it is protected, and any `recording` block keeps this version."""
    protect([file.path])
    for files in _recordings():
        file.hold()
        files[file.path] = file


def recorded(path: Path) -> DiskFile | None:
    """The version of the file at an absolute path that the work in hand has already read."""
    for files in _recordings():
        if path in files:
            return files[path]
    return None


def in_doubt() -> list[DiskFile]:
    """Recorded files of which a plugin may have seen another version than mmkit did."""
    read = {file for files in _recordings() for file in files.values()}
    return [file for file in read if file.opened_by_plugin and file.has_changed()]


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What a command's function returns. It shows its page when printed, or at any prompt."""

    notes: Notes = field(default_factory=Notes, kw_only=True, repr=False, compare=False)

    @property
    def notices(self) -> list[str]:
        """What was used, and what was left out."""
        return self.notes.notices

    @property
    def warnings(self) -> list[str]:
        """Reasons to doubt the result."""
        return self.notes.warnings

    def __init_subclass__(cls) -> None:
        # `dataclass` would write a repr of every field, unless the class has its own.
        cls.__repr__ = Result.__repr__  # type: ignore[method-assign]

    def __repr__(self) -> str:
        return self._displayed(html=False) or object.__repr__(self)

    def _repr_html_(self) -> str | None:
        return self._displayed(html=True)

    def _displayed(self, html: bool) -> str | None:
        from mmkit.report.results import display

        return display(self, html)


def noted(function: Callable[P, R]) -> Callable[P, R]:
    """Give the function's result all that was noted while it ran."""

    @wraps(function)
    def run(*arguments: P.args, **options: P.kwargs) -> R:
        with gathering() as notes:
            result = function(*arguments, **options)
        result.notes.add(notes)
        return result

    return run


def divert_stdout() -> TextIO:
    """Send all that this process prints to standard error, and return the real standard output.

    That is for results, and a plugin may print. Compiled code and other programs print past
    `sys.stdout`, so the descriptor itself is diverted.
    """
    real = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return real


def track(
    items: Iterable[T], label: str, total: int | None = None, at_once: bool = False
) -> Iterable[T]:
    """Show progress on standard error: a bar in a terminal, and an occasional line elsewhere.

    It is silent while the work is quick, unless `at_once` says that even one item takes a while.
    """
    if isinstance(items, Sized):
        total = len(items)
    if not sys.stderr.isatty():
        return _progress_lines(items, label, total, 0 if at_once else FIRST_LINE_SECONDS)

    from tqdm import tqdm

    layout = "{desc} {bar:20} {n_fmt}/{total_fmt} [{elapsed}<{remaining}]"
    return tqdm(items, label, total, leave=False, delay=0 if at_once else 0.3, bar_format=layout)


def _progress_lines(items: Iterable[T], label: str, total: int | None, delay: float) -> Iterator[T]:
    due = time.monotonic() + delay
    for number, item in enumerate(items, 1):
        if time.monotonic() >= due:
            out_of = "" if total is None else f" of {total}"
            print(f"{label}: {number}{out_of}", file=sys.stderr)
            due = time.monotonic() + NEXT_LINE_SECONDS
        yield item
