"""Arrays remembered under a hash of everything that made them."""

from __future__ import annotations

import hashlib
import io
import json
import shutil
import sys
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit import storage
from mmkit.errors import MmkitError
from mmkit.notes import in_doubt, record, recorded, recording
from mmkit.storage import DiskFile, absolute

Arrays = dict[str, NDArray[Any]]
FOLDER = storage.STATE / "cache"
MAX_BYTES = 500 * 2**20
_READ = ".read"  # among a result's arrays: the path and checksum of each file that was read for it


def digest(*parts: object) -> str:
    """A hash of arrays, frames, bytes and anything that JSON can hold."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, pd.DataFrame):
            total.update(repr(list(part.columns)).encode())
            part = pd.util.hash_pandas_object(part).to_numpy()
        if isinstance(part, np.ndarray):
            part = f"{part.dtype}{part.shape}".encode() + part.tobytes()
        content = (
            part
            if isinstance(part, bytes)
            else json.dumps(part, sort_keys=True, default=str).encode()
        )
        total.update(hashlib.sha256(content).digest())
    return total.hexdigest()[:32]


def source_digest(path: Path) -> str:
    """Of one file, or of every file of a package."""
    files = sorted(file for file in path.rglob("*") if "__pycache__" not in file.parts) or [path]
    return digest(*(file.read_bytes() for file in files if file.is_file()))


@cache
def _environment() -> str:
    """mmkit's own source and the version of everything installed: any of them can change a result."""
    installed = {entry.name for folder in sys.path for entry in Path(folder).glob("*.dist-info")}
    return digest(source_digest(Path(__file__).parent), sorted(installed), sys.version)


def _path(key: str) -> Path:
    return FOLDER / f"{digest(key, _environment())}.npz"


def load(key: str) -> Arrays | None:
    """None for a file that is absent or damaged; the archive's checksums reveal damage."""
    try:
        with zipfile.ZipFile(_path(key)) as archive:
            return {
                Path(name).stem: np.load(io.BytesIO(archive.read(name)))
                for name in archive.namelist()
            } or None
    except Exception:  # damage surfaces as many kinds of error, and computing again cures them all
        return None


def save(key: str, arrays: Arrays) -> None:
    if in_doubt():  # the key may describe one version of a file, and the result another
        return
    content = io.BytesIO()
    np.savez(content, **arrays)  # type: ignore[arg-type]
    with suppress(MmkitError, OSError):  # a run that cannot cache is only slower
        _trim(FOLDER.resolve())
        storage.write_together({_path(key): content.getvalue()}, durable=False)


def remember(key: str, compute: Callable[[], Arrays], keep: bool = True) -> Arrays:
    """`keep=False` is for results that may depend on something outside the key."""
    if not keep:
        return compute()
    arrays = load(key)
    if arrays is not None and _read_again(arrays.pop(_READ, ())):
        return arrays
    with recording() as read:
        arrays = compute()
    files = [(str(file.named), file.checksum) for file in read.values()]
    save(key, {**arrays, _READ: np.array(files)} if files else arrays)
    return arrays


def _read_again(files: Iterable[tuple[str, str]]) -> bool:
    """Whether a result's files are unchanged. If so they count as read, just as if it were computed."""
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
    arrays = remember(key, lambda: {"text": np.frombuffer(compute().encode(), np.uint8)}, keep)
    return arrays["text"].tobytes().decode()


@cache
def _trim(folder: Path) -> None:
    """Once a process, delete the oldest files beyond the limit."""
    files = sorted(
        ((path.stat(), path) for path in folder.glob("*.npz")), key=lambda file: -file[0].st_mtime
    )
    total = 0
    for found, path in files:
        total += found.st_size
        if total > MAX_BYTES:
            path.unlink()


def clear_cache() -> None:
    if FOLDER.exists():
        shutil.rmtree(FOLDER)
