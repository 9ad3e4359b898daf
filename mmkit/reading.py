"""Files as mmkit read them, and the record of which ones a piece of work has read."""

import hashlib
import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import IO

from mmkit.errors import MmkitError
from mmkit.notes import Notes, note


class DiskFile:
    """One version of a file. Once held in memory, it outlasts whatever happens on the disk."""

    def __init__(self, named: Path, content: bytes | None = None, archive: "DiskFile | None" = None) -> None:
        """`content` stands in for what is on the disk, if anything is. It may come from an `archive`."""
        self._archive = archive
        self.named = named
        self.path = absolute(named)
        self.read_whole = False
        self.opened_by_plugin = False
        """A plugin may go to the disk for it, where it can find another version."""
        self._content = content
        self._target = named.resolve()
        self._stamp = _stamp(self._target) if content is None else None
        self.size = self._target.stat().st_size if content is None else len(content)

    def open(self) -> IO[bytes]:
        if self._content is not None:
            return io.BytesIO(self._content)
        self._require_unchanged()
        return self._target.open("rb")

    def hold(self) -> bytes:
        """The content, which is read from the disk only the first time."""
        if self._content is None:
            try:
                content = self._target.read_bytes()
            except OSError as error:
                raise MmkitError(f"Cannot read {self.named}: {error.strerror}.") from error
            self._require_unchanged()
            self._content = content
        self.read_whole = True
        return self._content

    @cached_property
    def checksum(self) -> str:
        return hashlib.sha256(self.hold()).hexdigest()

    def has_changed(self) -> bool:
        """Whether its path now leads to something else than was read."""
        if self._archive:
            return self._archive.has_changed()
        stamp = _stamp(self.path)
        if stamp is None:
            return True
        return stamp != self._stamp and self.path.read_bytes() != self.hold()

    def _require_unchanged(self) -> None:
        if _stamp(self._target) != self._stamp:
            raise MmkitError(f"{self.named} has changed since the data was opened. Load the data again.")


Files = dict[Path, DiskFile]
"""By their absolute paths."""

_records: ContextVar[tuple[Files, ...]] = ContextVar("records", default=())


@contextmanager
def recording(known: Iterable[DiskFile] = ()) -> Iterator[Files]:
    """Collect the files that are read inside the block. Enclosing blocks get them too.

    Within the block each path has one version: the one among `known`, or else the first read.
    """
    files = {file.path: file for file in known}
    token = _records.set((*_records.get(), files))
    try:
        yield files
    finally:
        _records.reset(token)


def record(file: DiskFile) -> None:
    """Count a file as read by the work in hand, whose outputs may then not replace it."""
    note(Notes(inputs=[file.path]))
    for files in _records.get():
        file.hold()
        files[file.path] = file


def recorded(path: Path) -> DiskFile | None:
    """The version of a file that the work in hand has already read."""
    path = absolute(path)
    return next((files[path] for files in _records.get() if path in files), None)


def in_doubt() -> list[DiskFile]:
    """Recorded files of which a plugin may have seen another version than mmkit did."""
    files = {file for record in _records.get() for file in record.values()}
    return [file for file in files if file.opened_by_plugin and file.has_changed()]


def absolute(path: str | Path) -> Path:
    """Without `..`, and with symbolic links left under the names that the user knows them by."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_mtime_ns, found.st_ctime_ns, found.st_size
