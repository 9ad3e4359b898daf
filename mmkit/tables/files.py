"""Files on disk or inside zip archives, read in memory and never unpacked."""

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
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, TypeAlias, TypeVar

import msgspec
import pandas as pd

from mmkit.errors import MmkitError
from mmkit.notes import protect, record, recorded
from mmkit.storage import STATE, DiskFile, absolute, expanded, write

T = TypeVar("T")

MAX_BYTES = 512 * 2**20  # per file, packed or unpacked; Massey's ordinals are 130 MB
MAX_FILES = 20_000
MAX_NESTING = 2  # some editions are a zip of zips
IN_MEMORY, SAVED = "the DataFrame", "DataFrame.csv"
_UNREADABLE = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
)
_COLUMNS = re.compile(r"(@[^@=/\\]+=[^@/\\]+)+$")


@dataclass(frozen=True)
class File:
    name: str
    size: int
    open: Callable[[], IO[bytes]]
    stated_checksum: int | None = None
    columns: str = ""
    """Which column is which, as the user wrote it after the path: `@Team=home@Opponent=away`."""
    disk: DiskFile | None = field(default=None, repr=False, compare=False)
    """The file itself or the zip that it is in. None for a table in memory."""

    @property
    def basename(self) -> str:
        return PurePosixPath(self.name).name

    @property
    def label(self) -> str:
        """What messages call it."""
        return IN_MEMORY if self.basename == SAVED and f"{STATE.name}/" in self.name else self.name

    def read(self, most: int = MAX_BYTES) -> bytes:
        self.check_size()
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
            self.check_size()
            self.disk.hold()

    def check_size(self) -> None:
        if self.size > MAX_BYTES:
            raise MmkitError(
                f"{self.name} holds {self.size >> 20:,} MB; the limit is {MAX_BYTES >> 20} MB."
            )

    @cached_property
    def fingerprint(self) -> str:
        """Size and CRC-32, which a zip states without being read, so packed and unpacked copies agree."""
        checksum = zlib.crc32(self.read()) if self.stated_checksum is None else self.stated_checksum
        return f"{self.size}-{checksum:08x}{self.columns}"


TableSource: TypeAlias = File | str | Path | pd.DataFrame


def table_file(source: TableSource) -> File:
    """A DataFrame becomes the CSV that it would save, so that it and its file read alike."""
    if isinstance(source, pd.DataFrame):
        named = [name for name in source.index.names if name]
        labelled = (
            not set(named) <= set(source.columns) if named else source.index.dtype.kind not in "iu"
        )
        table = source.reset_index(allow_duplicates=True) if labelled else source
        return memory_file(IN_MEMORY, table.to_csv(index=False, lineterminator="\n"))
    if isinstance(source, str | Path):
        return local_file(source)
    if not isinstance(source, File):
        raise MmkitError(
            f"A table is a file's path or a pandas DataFrame, not a {type(source).__name__}."
        )
    return source


def saved(file: File) -> Path:
    """Keep a table that was passed in memory, so that a manifest can name it as it names any file."""
    path = STATE / "tables" / file.fingerprint / SAVED
    try:
        return path if os.path.exists(path) else write(path, file.read())  # noqa: PTH110 (Path's may raise)
    except MmkitError:  # the working folder is read-only
        path = _scratch_folder() / path
        return path if path.exists() else write(path, file.read())


@cache
def _scratch_folder() -> Path:
    """It lasts as long as the process, as a recipe that names a file in it may."""
    folder = tempfile.mkdtemp(prefix="mmkit-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def split_columns(path: str | Path) -> tuple[Path, str]:
    """The path itself, with `~` expanded, and any `@Team=home` after it. A file of the whole name wins."""
    whole = str(expanded(path))
    columns = _COLUMNS.search(whole)
    if columns is None or os.path.exists(whole):  # noqa: PTH110 (Path's own raises for a long name)
        return Path(whole), ""
    return Path(whole[: columns.start()]), columns[0]


def local_file(path: str | Path, protected: bool = True) -> File:
    """A `protected` file counts as an input: an entry keeps it, and no output of the run may replace it."""
    file = _located(path)
    if protected and file.disk:
        file.check_size()
        in_a_zip = file.disk.path != absolute(file.name)
        # The rest of a zip was not asked for, and may be private.
        kept = DiskFile(Path(file.name), file.read(), archive=file.disk) if in_a_zip else file.disk
        record(kept)
    return file


def _located(named: str | Path) -> File:
    path, columns = split_columns(named)
    disk = recorded(absolute(path))
    if disk is None:
        if not path.exists():
            return replace(_member(path), columns=columns)
        if path.is_dir():
            raise MmkitError(f"{path} is a folder; name a file.")
        disk = DiskFile(path)
    return File(path.as_posix(), disk.size, disk.open, columns=columns, disk=disk)


def _member(path: Path) -> File:
    """The file at a path that leads into a zip."""
    for parent in path.parents:
        if parent.suffix.lower() == ".zip" and (recorded(absolute(parent)) or parent.is_file()):
            for file in list_files(parent):
                if file.name == path.as_posix():
                    return file
    raise MmkitError(f"{path} does not exist. Check the path.")


def memory_file(name: str, text: str) -> File:
    content = text.encode()
    return File(name, len(content), partial(io.BytesIO, content))


def list_files(path: str | Path) -> list[File]:
    """Every file at a path, looking inside folders and zips and passing over hidden files.

    No output of the run may replace any of them.
    """
    path, columns = split_columns(path)
    found: list[File] = []
    read = []
    for own in _walk(path) if path.is_dir() else [path]:
        stored = _located(own)
        read += [stored.disk.path] if stored.disk else []
        for file in _expand(stored):
            found.append(replace(file, columns=columns))
            if len(found) > MAX_FILES:
                raise MmkitError(
                    f"{path} holds more than {MAX_FILES:,} files. Name the folder that you mean."
                )
    protect(read)  # at once, since each note takes as long as there are notes
    return sorted(found, key=lambda file: file.name)


def archive_members(file: File) -> list[File]:
    file.hold()  # the archive stays in memory anyway
    try:
        archive = zipfile.ZipFile(io.BytesIO(file.read()))
    except _UNREADABLE as error:
        raise MmkitError(
            f"{file.name} is damaged or not a zip. Save or download it again."
        ) from error
    return [
        File(
            f"{file.name}/{info.filename}",
            info.file_size,
            partial(archive.open, info),
            info.CRC,
            disk=file.disk,
        )
        for info in archive.infolist()
        if not info.is_dir() and not _hidden(PurePosixPath(info.filename).parts)
    ]


def _walk(folder: Path) -> Iterator[Path]:
    return (
        path
        for path in folder.rglob("*")
        if path.is_file() and not _hidden(path.relative_to(folder).parts)
    )


def _expand(file: File, depth: int = 0) -> Iterator[File]:
    if file.name.lower().endswith(".zip") and depth < MAX_NESTING:
        for member in archive_members(file):
            yield from _expand(member, depth + 1)
    else:
        yield file


def _hidden(parts: tuple[str, ...]) -> bool:
    return any(part.startswith((".", "__MACOSX", "~$")) for part in parts)


class _Versioned(msgspec.Struct):
    format: int


def read_stored(
    path: Path, kind: type[T], newest: int, migrate: Callable[[Any], Any] | None = None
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
        what = kind.__name__.lower()
        raise MmkitError(f"{path} is damaged, or is not a {what}: {error}.") from error
