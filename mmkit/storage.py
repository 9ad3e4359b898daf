"""Where mmkit keeps its state, and how it writes files without spoiling, losing or leaving half of one."""

import os
import platform
import re
import shutil
import time
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from mmkit.errors import MmkitError
from mmkit.locks import locked
from mmkit.notes import gathered, notice

STATE: Path = Path(".mmkit")
EARLIER = "earlier"
ABANDONED_AFTER = 24 * 3600  # seconds; for a draft whose writer cannot be looked for

_MACHINE = f"{zlib.crc32(platform.node().encode()):08x}"
_DRAFT = re.compile(r"\.[0-9a-f]{32}(-(?P<machine>[0-9a-f]{8})-(?P<process>\d{1,9}))?\.tmp")


def destination(path: str | Path) -> Path:
    """Where a file may be written, with `~` expanded. Ask before slow work, to be refused sooner."""
    path = expanded(path)
    with _writing(path):
        if path.is_dir():
            raise MmkitError(f"{path} is a folder; name a file to write.")
        if path.exists() and any(read.exists() and path.samefile(read) for read in gathered().inputs):
            raise MmkitError(f"{path} is one of this run's inputs. Write the result under another name.")
    return path


def expanded(path: str | Path) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib's raises for a name such as ~old.csv)


def write(path: str | Path, content: str | bytes) -> Path:
    write_together({Path(path): content})
    return expanded(path)


def write_together(
    files: Mapping[Path, str | bytes], durable: bool = True, drafts_in: Path | None = None
) -> None:
    """Replace files only once all of them are on disk, so that a full disk spoils none.

    Each is first written as a hidden draft: beside it, or in the folder `drafts_in`.
    """
    contents = {destination(path): _encoded(content) for path, content in files.items()}
    drafts = {path: _draft(drafts_in or path.parent) for path in contents}
    try:
        for path, content in contents.items():
            with _writing(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                with drafts[path].open("wb") as draft:
                    draft.write(content)
                    if durable:
                        draft.flush()
                        os.fsync(draft.fileno())
        for path in contents:
            with _writing(path):
                drafts[path].replace(path)
    finally:
        for leftover in filter(os.path.exists, drafts.values()):
            leftover.unlink()


def publish(
    folder: str | Path,
    files: Mapping[str, str | bytes],
    former: Callable[[Path], Iterable[str]] = lambda folder: (),
) -> Path:
    """Write files into a folder. If that changes any, all that they replace is first kept under `earlier`.

    `former` names further files of the set that is there now. They are kept with it, and leave the folder.
    """
    folder = expanded(folder)
    new = {name: _encoded(content) for name, content in files.items()}
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    with _writing(folder), locked(folder):
        paths = {name: destination(folder / name) for name in [*new, *former(folder)]}
        old = {name: path.read_bytes() for name, path in paths.items() if path.exists()}
        if not old.items() <= new.items():
            notice(f"Kept what was there before in {_keep(folder, old)}")
        write_together({paths[name]: content for name, content in new.items()}, drafts_in=folder)
        for name in old.keys() - new.keys():
            paths[name].unlink()
            with suppress(OSError):
                os.removedirs(paths[name].parent)  # as far up as they are empty
    return folder


def earlier(folder: Path) -> list[Path]:
    """The folders in which `publish` has kept files, oldest first."""
    return sorted((folder / EARLIER).glob("????-??-??-??????-*"))


def file_name(text: str) -> str:
    """Users' text made safe as one part of a path."""
    return re.sub(r"[^\w.-]+", "-", text).strip(".-")


def _keep(folder: Path, files: Mapping[str, bytes]) -> Path:
    """A copy, named for the time at which the files were written. It appears whole or not at all."""
    for kept in earlier(folder):
        if all((kept / name).is_file() and (kept / name).read_bytes() == files[name] for name in files):
            return kept
    written = {name: (folder / name).stat().st_mtime for name in files}
    stamp = time.strftime("%Y-%m-%d-%H%M%S", time.localtime(max(written.values())))
    kept = folder / EARLIER / f"{stamp}-{uuid.uuid4().hex[:4]}"
    draft = _draft(folder)
    try:
        write_together({draft / name: content for name, content in files.items()})
        for name, moment in written.items():
            os.utime(draft / name, (moment, moment))
        kept.parent.mkdir(exist_ok=True)
        return draft.rename(kept)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MmkitError(f"Cannot write {path}: {error.strerror}.") from error


def _draft(folder: Path) -> Path:
    """A new name in the folder. It says who is writing, so that a later run can tell if they still are."""
    _clear_abandoned_drafts(folder.absolute())
    return folder / f".{uuid.uuid4().hex}-{_MACHINE}-{os.getpid()}.tmp"


@cache  # once a process, since the cache's folder is long and is written to often
def _clear_abandoned_drafts(folder: Path) -> None:
    """A run deletes its own drafts after an error or Ctrl-C, but cannot if it is killed."""
    with suppress(OSError):
        for draft in filter(_is_abandoned, folder.glob(".*.tmp")):
            if draft.is_dir():
                shutil.rmtree(draft)
            else:
                draft.unlink()


def _is_abandoned(draft: Path) -> bool:
    name = _DRAFT.fullmatch(draft.name)
    if name is None:
        return False
    if name["machine"] == _MACHINE and os.name == "posix":
        return not _is_running(int(name["process"]))
    return time.time() - draft.stat().st_mtime > ABANDONED_AFTER


def _is_running(process: int) -> bool:
    try:
        os.kill(process, 0)  # signal 0 is not sent; it only asks
    except ProcessLookupError:
        return False
    except PermissionError:  # it is another user's
        pass
    return True


def _encoded(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content
