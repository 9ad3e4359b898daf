"""Files on disk, inside zip archives or in memory. Archives are never unpacked to the disk."""

from __future__ import annotations

import atexit
import io
import lzma
import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, TypeAlias, TypeVar

import msgspec
import pandas as pd

from mmkit.errors import MmkitError
from mmkit.notes import protect, record, recorded
from mmkit.storage import STATE, DiskFile, absolute, expanded, holds, write

T = TypeVar("T")

MEGABYTE = 2**20
MAX_BYTES = 512 * MEGABYTE  # per file, packed or unpacked; Massey's ordinals are 130 MB
MAX_FILES = 20_000
MAX_NESTING = 2  # some editions are a zip of zips

FRAME_LABEL = "the DataFrame"  # what messages call a table that was passed in memory
FRAME_FILE = "DataFrame.csv"  # and the name under which it is saved

_COLUMNS = re.compile(r"(@[^@=/\\]+=[^@/\\]+)+$")  # as in @Team=home@Opponent=away
_HIDDEN = (".", "__MACOSX", "~$")  # the last starts Excel's lock files
_UNREADABLE = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
)


@dataclass(frozen=True)
class File:
    """A file on disk, inside a zip or in memory, which is read only when asked.

    A `Source` is given the files that it claims as these. Call `read`, or pass one to `read_sheet`.

    Attributes
    ----------
    name : str
        Its path, with forward slashes. It may lead into a zip, as in "2016.zip/Teams.csv".
    size : int
        In bytes, unpacked.
    open : callable
        `open()` gives a binary stream of it.
    stated_checksum : int or None
        Its CRC-32, if it is in a zip, which states one.
    columns : str
        Which column is which, as the user wrote it after the path: "@Team=home@Opponent=away".
    disk : DiskFile or None
        The file itself or the zip that it is in. None for a table in memory.
    """

    name: str
    size: int
    open: Callable[[], IO[bytes]]
    stated_checksum: int | None = None
    columns: str = ""
    disk: DiskFile | None = field(default=None, repr=False, compare=False)

    @property
    def basename(self) -> str:
        """Its name without the folders."""
        return PurePosixPath(self.name).name

    @property
    def label(self) -> str:
        """What messages call it."""
        if f"{STATE.name}/tables/" not in self.name:
            return self.name
        if self.basename == FRAME_FILE:
            return FRAME_LABEL
        return f"{FRAME_LABEL} of {PurePosixPath(self.name).stem}"

    @cached_property
    def fingerprint(self) -> str:
        """Its size and CRC-32, which are the same packed or unpacked, and any `columns`."""
        checksum = self.stated_checksum
        if checksum is None:
            checksum = zlib.crc32(self.read())
        return f"{self.size}-{checksum:08x}{self.columns}"

    def read(self, most: int = MAX_BYTES) -> bytes:
        """Read its content.

        Parameters
        ----------
        most : int, optional
            Read only so many bytes. Such a glance does not make the file a part of the data.

        Returns
        -------
        bytes

        Raises
        ------
        MmkitError
            If it is damaged, or larger than 512 MB.
        """
        _check_size(self)
        if self.disk and most == MAX_BYTES:
            self.disk.read_whole = True
        try:
            with self.open() as stream:
                return stream.read(most)
        except _UNREADABLE as error:
            raise MmkitError(
                f"Cannot read {self.name}: {error}. Save or download it again."
            ) from error

    def hold(self) -> None:
        """Keep it in memory, so that it can be read as it is now whatever happens on the disk."""
        if self.disk:
            _check_size(self)
            self.disk.hold()


TableSource: TypeAlias = File | str | Path | pd.DataFrame


def table_file(source: TableSource) -> File:
    """The file of a table. A DataFrame becomes the CSV that it would save, so both read alike."""
    if isinstance(source, File):
        return source
    if isinstance(source, str | Path):
        return local_file(source)
    if not isinstance(source, pd.DataFrame):
        raise MmkitError(
            f"A table is a file's path or a pandas DataFrame, not a {type(source).__name__}."
        )

    if _index_holds_data(source):
        source = source.reset_index(allow_duplicates=True)
    text = source.to_csv(index=False, lineterminator="\n")
    return memory_file(FRAME_LABEL, text.encode())


def local_file(path: str | Path, protected: bool = True) -> File:
    """The file at a path. If `protected`, an entry keeps it and no output may replace it."""
    file = _locate(path)
    if not protected or file.disk is None:
        return file

    _check_size(file)
    is_in_a_zip = file.disk.path != absolute(file.name)
    if is_in_a_zip:  # the rest of the zip was not asked for, and may be private
        record(DiskFile(Path(file.name), file.read(), archive=file.disk))
    else:
        record(file.disk)
    return file


def memory_file(name: str, content: bytes) -> File:
    """A file that is on no disk."""
    return File(name, len(content), partial(io.BytesIO, content))


def list_files(path: str | Path) -> list[File]:
    """All files at a path but hidden ones, inside folders and zips. No output may replace them."""
    path, columns = split_columns(path)
    found: list[File] = []
    on_disk = []
    for own in _files_under(path) if path.is_dir() else [path]:
        outer = _locate(own)
        if outer.disk:
            on_disk.append(outer.disk.path)
        for file in _contents(outer):
            found.append(replace(file, columns=columns))
            if len(found) > MAX_FILES:
                raise MmkitError(
                    f"{path} holds more than {MAX_FILES:,} files. Name the folder that you mean."
                )

    protect(on_disk)  # all at once, since each note takes as long as there are notes
    return sorted(found, key=lambda file: file.name)


def archive_members(file: File) -> list[File]:
    """The files in a zip, but for hidden ones."""
    file.hold()  # the archive stays in memory anyway
    try:
        archive = zipfile.ZipFile(io.BytesIO(file.read()))
    except _UNREADABLE as error:
        raise MmkitError(
            f"{file.name} is damaged or not a zip. Save or download it again."
        ) from error

    members = []
    for info in archive.infolist():
        if info.is_dir() or _is_hidden(PurePosixPath(info.filename).parts):
            continue
        name = f"{file.name}/{info.filename}"
        open_member = partial(archive.open, info)
        members.append(File(name, info.file_size, open_member, info.CRC, disk=file.disk))
    return members


def split_columns(path: str | Path) -> tuple[Path, str]:
    """The path itself, with `~` expanded, and any `@Team=home` after it."""
    whole = str(expanded(path))
    columns = _COLUMNS.search(whole)
    # A file may really have such a name. Path.exists would raise for a very long one.
    if columns is None or os.path.exists(whole):  # noqa: PTH110
        return Path(whole), ""
    return Path(whole[: columns.start()]), columns[0]


def saved(file: File, name: str = FRAME_FILE) -> Path:
    """Keep a table that was passed in memory, so that a manifest can name it like any file."""
    return saved_as(STATE / "tables" / file.fingerprint / name, file)


def saved_as(path: Path, file: File) -> Path:
    """Keep a file under a path that stands for its content. Gives where it went."""
    try:
        return _write_once(path, file)
    except MmkitError:  # the working folder is read-only
        return _write_once(_scratch_folder() / path, file)


def read_stored(
    path: Path,
    kind: type[T],
    newest: int,
    migrate: Callable[[Any], Any] | None = None,
    what: str = "",
) -> T:
    """Open one of mmkit's own JSON files. One of an earlier format goes through `migrate`."""
    content = local_file(path, protected=False).read()
    try:
        format = msgspec.json.decode(content, type=_Versioned).format
        if format > newest:
            raise MmkitError(
                f"{path} is in format {format}, from a newer mmkit. Upgrade to open it."
            )
        stored = msgspec.json.decode(content)
        if migrate and format < newest:
            stored = migrate(stored)
        return msgspec.convert(stored, kind)
    except (msgspec.DecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
        what = what or f"a {kind.__name__.lower()}"
        raise MmkitError(f"{path} is damaged, or is not {what}: {error}.") from error


class _Versioned(msgspec.Struct):
    format: int


def _check_size(file: File) -> None:
    if file.size > MAX_BYTES:
        raise MmkitError(
            f"{file.name} holds {file.size // MEGABYTE:,} MB; "
            f"the limit is {MAX_BYTES // MEGABYTE} MB."
        )


def _index_holds_data(frame: pd.DataFrame) -> bool:
    """Whether it is more than row numbers, or than a copy of some columns."""
    names = {name for name in frame.index.names if name}
    if names:
        return not names <= set(frame.columns)
    return frame.index.dtype.kind not in "iu"


def _locate(named: str | Path) -> File:
    path, columns = split_columns(named)
    disk = recorded(absolute(path))  # a run sees only one version of each file
    if disk is None:
        if not path.exists():
            return replace(_inside_a_zip(path), columns=columns)
        if path.is_dir():
            raise MmkitError(f"{path} is a folder; name a file.")
        disk = DiskFile(path)
    return File(path.as_posix(), disk.size, disk.open, columns=columns, disk=disk)


def _inside_a_zip(path: Path) -> File:
    for parent in path.parents:
        if parent.suffix.lower() == ".zip" and (recorded(absolute(parent)) or parent.is_file()):
            for file in list_files(parent):
                if file.name == path.as_posix():
                    return file
    raise MmkitError(f"{path} does not exist. Check the path.")


def _files_under(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        if path.is_file() and not _is_hidden(path.relative_to(folder).parts):
            yield path


def _contents(file: File, depth: int = 0) -> Iterator[File]:
    """The files in a zip and in its own zips, or else the file itself."""
    if file.name.lower().endswith(".zip") and depth < MAX_NESTING:
        for member in archive_members(file):
            yield from _contents(member, depth + 1)
    else:
        yield file


def _is_hidden(parts: tuple[str, ...]) -> bool:
    return any(part.startswith(_HIDDEN) for part in parts)


def _write_once(path: Path, file: File) -> Path:
    content = file.read()
    with suppress(OSError):  # the folder may be forbidden
        if holds(path, content):
            return path
    return write(path, content)


@cache
def _scratch_folder() -> Path:
    """It lasts as long as the process, as a recipe that names a file in it may."""
    folder = tempfile.mkdtemp(prefix="mmkit-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
