"""Arrays remembered under a hash of everything that made them."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import sys
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit import storage
from mmkit.errors import MmkitError
from mmkit.notes import in_doubt, record, recorded, recording
from mmkit.storage import DiskFile, absolute

Arrays = dict[str, NDArray[Any]]
_Checked = tuple[int, memoryview]  # what a file holds: a CRC-32, and the arrays that it is of
FOLDER = storage.STATE / "cache"
MAX_BYTES = 500 * 2**20
_JSON = json.JSONEncoder(sort_keys=True, default=str)
_FILES_READ = ".read"  # among a result's arrays: the path and checksum of each file behind it


class _Array(msgspec.Struct):
    """An array as it is stored. A run loads hundreds, and NumPy's zips are slow to open."""

    dtype: str | list[tuple[str, str]]
    """Such as "<f8"; or for records, each field's name and type."""
    shape: tuple[int, ...]
    content: memoryview

    @classmethod
    def of(cls, array: NDArray[Any]) -> _Array:
        dtype: Any = np.lib.format.dtype_to_descr(array.dtype)
        return cls(dtype, array.shape, memoryview(array.tobytes()))

    def unpacked(self) -> NDArray[Any]:
        return np.frombuffer(self.content, self.dtype).reshape(self.shape).copy()


def digest(*parts: object) -> str:
    """A hash of arrays, frames, bytes and anything that JSON can hold."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, pd.DataFrame):
            total.update(repr(list(part.columns)).encode())
            part = pd.util.hash_pandas_object(part).to_numpy()
        total.update(hashlib.sha256(_as_bytes(part)).digest())
    return total.hexdigest()[:32]


def _as_bytes(part: object) -> bytes:
    if isinstance(part, np.ndarray):
        return f"{part.dtype}{part.shape}".encode() + part.tobytes()
    if isinstance(part, bytes):
        return part
    return _JSON.encode(part).encode()


def source_digest(path: Path) -> str:
    """A hash of one file, or of every file of a package."""
    return digest(*(file.read_bytes() for file in source_files(path)))


def source_files(path: Path) -> list[Path]:
    """One file, or every file of a package."""
    if not path.is_dir():
        return [path] if path.is_file() else []
    files = []
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        files += [Path(folder, name) for name in names]
    return sorted(file for file in files if file.is_file())


@cache
def _environment() -> str:
    """A hash of mmkit's source and of all installed versions, as any can change a result."""
    installed = {entry.name for folder in sys.path for entry in Path(folder).glob("*.dist-info")}
    return digest(source_digest(Path(__file__).parent), sorted(installed), sys.version)


def _path(key: str) -> Path:
    return FOLDER / f"{digest(key, _environment())}.msgpack"


def load(key: str) -> Arrays | None:
    """What was saved under a key; None if that is absent, or its checksum shows damage."""
    try:
        checksum, content = msgspec.msgpack.decode(_path(key).read_bytes(), type=_Checked)
    except (OSError, msgspec.DecodeError):
        return None
    if zlib.crc32(content) != checksum:
        return None
    stored = msgspec.msgpack.decode(content, type=dict[str, _Array])
    return {name: array.unpacked() for name, array in stored.items()} or None


def save(key: str, arrays: Arrays) -> None:
    """Keep arrays under a key, if that can be done."""
    if in_doubt():  # the key may describe one version of a file, and the result another
        return
    content = msgspec.msgpack.encode({name: _Array.of(array) for name, array in arrays.items()})
    checked = msgspec.msgpack.encode((zlib.crc32(content), content))
    with suppress(MmkitError, OSError):  # a run that cannot cache is only slower
        _trim(FOLDER.absolute())
        storage.write_together({_path(key): checked}, durable=False)


def remember(
    key: str,
    compute: Callable[[], Arrays],
    keep: bool = True,
    keep_after: Callable[[], bool] = lambda: True,
) -> Arrays:
    """The result of `compute`, from the cache if neither the key nor a file it read has changed.

    `keep=False` is for results that may depend on something else too. Where that shows only once
    the result is computed, `keep_after` tells it.
    """
    if not keep:
        return compute()
    arrays = load(key)
    if arrays is not None and _read_again(arrays.pop(_FILES_READ, ())):
        return arrays

    with recording() as read:
        arrays = compute()
    if not keep_after():
        return arrays
    stored = dict(arrays)
    if read:
        checksums = [(str(file.named), file.checksum) for file in read.values()]
        stored[_FILES_READ] = np.array(checksums)
    save(key, stored)
    return arrays


def _read_again(files: Iterable[tuple[str, str]]) -> bool:
    """Whether a result's files are unchanged. If so they count as read, as if it were computed."""
    found = []
    for name, checksum in files:
        try:
            file = recorded(absolute(name)) or DiskFile(Path(name))
            if file.checksum != checksum:
                return False
        except (OSError, MmkitError):
            return False
        found.append(file)
    for file in found:
        record(file)
    return True


def remember_text(key: str, compute: Callable[[], str], keep: bool = True) -> str:
    """As `remember`, for a result that is text."""

    def as_arrays() -> Arrays:
        return {"text": np.frombuffer(compute().encode(), np.uint8)}

    return remember(key, as_arrays, keep)["text"].tobytes().decode()


@cache  # once a process
def _trim(folder: Path) -> None:
    """Delete the oldest files beyond the limit."""
    files = {path: path.stat() for path in folder.glob("[!.]*")}
    total = 0
    for path in sorted(files, key=lambda path: files[path].st_mtime, reverse=True):
        total += files[path].st_size
        if total > MAX_BYTES:
            path.unlink()


def clear_cache() -> None:
    """Delete the cached features and forecasts. Tuned models, studies and downloads stay."""
    if FOLDER.exists():
        shutil.rmtree(FOLDER)
