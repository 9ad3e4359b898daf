"""Files on disk: write them without spoiling, losing or leaving half of one, and read one version.

Everything is first written as a hidden draft, and then renamed. What it replaces can be kept.
"""

from __future__ import annotations

import hashlib
import io
import os
import platform
import re
import shutil
import sys
import tempfile
import time
import uuid
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import IO

from mmkit.errors import MmkitError
from mmkit.notes import gathered, notice

STATE: Path = Path(".mmkit")
"""All that mmkit keeps, apart from entries."""
EARLIER = "earlier"
ELSEWHERE = "elsewhere"  # in a copy of some files, for those outside the working folder
ABANDONED_AFTER = 24 * 3600  # seconds; for a draft whose writer cannot be looked for

_MACHINE = f"{zlib.crc32(platform.node().encode()):08x}"
# A draft's name says who is writing it, so that a later run can tell if they still are.
_DRAFT = re.compile(r"\.[0-9a-f]{32}(-(?P<machine>[0-9a-f]{8})-(?P<process>\d{1,9}))?\.tmp")


def destination(path: str | Path, replaceable: Collection[Path] = ()) -> Path:
    """The path with `~` expanded, if it may be written. Ask before slow work, to hear sooner."""
    path = expanded(path)
    with _writing(path):
        if path.is_dir():
            raise MmkitError(f"{path} is a folder; name a file to write.")
        is_guarded = path.exists() and path.resolve() not in replaceable
        if is_guarded and any(read.exists() and path.samefile(read) for read in gathered().inputs):
            raise MmkitError(
                f"{path} is one of this run's inputs. Write the result under another name."
            )
    return path


def expanded(path: str | Path) -> Path:
    """With `~` as the home folder."""
    # pathlib's own raises an error for a name such as ~old.csv.
    return Path(os.path.expanduser(path))  # noqa: PTH111


def absolute(path: str | Path) -> Path:
    """Without `..`, and with symbolic links left under the names that the user knows them by."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def place_in_copy(path: Path, working_folder: Path) -> Path:
    """Where an absolute path goes in a folder of copies, which stands for the working folder."""
    if path.is_relative_to(working_folder):
        return path.relative_to(working_folder)
    return ELSEWHERE / path.relative_to(path.anchor)


def file_name(text: str) -> str:
    """Users' text made safe as one part of a path."""
    return re.sub(r"[^\w.-]+", "-", text).strip(".-")


def write(path: str | Path, content: str | bytes) -> Path:
    """Write one file, whole or not at all."""
    write_together({Path(path): content})
    return expanded(path)


def write_together(
    files: Mapping[Path, str | bytes], durable: bool = True, drafts_in: Path | None = None
) -> None:
    """Replace files only once all of them are on disk, so that a full disk spoils none.

    Files that need not be `durable` are written faster, but may not outlast a power cut.
    """
    contents = {destination(path): _encoded(content) for path, content in files.items()}
    _replace_together(contents, durable, drafts_in)


def publish(
    folder: str | Path,
    files: Mapping[str, str | bytes],
    former: Callable[[Path], Iterable[str]] = lambda folder: (),
    replaceable: Collection[Path] = (),
    essence: Callable[[bytes], bytes] = bytes,
) -> Path:
    """Write files into a folder. If that changes any, the old set is first kept under `earlier`.

    `former` names further files of the old set. They are kept with it, and leave the folder.
    The run may have come across the `replaceable` files, but they are not among its inputs.
    A file has changed only if its `essence` has.
    """
    folder = expanded(folder)
    new = {name: _encoded(content) for name, content in files.items()}
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    with _writing(folder), locked(folder):
        paths = {name: destination(folder / name, replaceable) for name in [*new, *former(folder)]}
        old = {name: path.read_bytes() for name, path in paths.items() if path.exists()}
        staying = old.keys() & new.keys()
        any_changes = any(essence(old[name]) != essence(new[name]) for name in staying)
        any_leaves = len(staying) < len(old)
        if any_changes or any_leaves:
            notice(f"Kept what was there before in {_keep(folder, old)}")

        contents = {paths[name]: content for name, content in new.items()}
        _replace_together(contents, drafts_in=folder)
        for name in old.keys() - new.keys():
            paths[name].unlink()
            with suppress(OSError):
                os.removedirs(paths[name].parent)  # as far up as they are empty
    return folder


def earlier(folder: Path) -> list[Path]:
    """The folders in which `publish` has kept files, oldest first."""
    return sorted((folder / EARLIER).glob("????-??-??-??????-*"))


def _keep(folder: Path, files: Mapping[str, bytes]) -> Path:
    """A copy, named for the time when the files were written. It appears whole or not at all."""
    for kept in earlier(folder):
        if all(holds(kept / name, content) for name, content in files.items()):
            return kept

    written = {name: (folder / name).stat().st_mtime for name in files}
    stamp = time.strftime("%Y-%m-%d-%H%M%S", time.localtime(max(written.values())))
    kept = folder / EARLIER / f"{stamp}-{uuid.uuid4().hex[:4]}"
    draft = _draft(folder)
    try:
        write_together({draft / name: content for name, content in files.items()})
        for name, seconds in written.items():
            os.utime(draft / name, (seconds, seconds))
        kept.parent.mkdir(exist_ok=True)
        return draft.rename(kept)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def holds(path: Path, content: bytes) -> bool:
    """Whether a file has just this content."""
    return path.is_file() and path.read_bytes() == content


def _replace_together(
    contents: Mapping[Path, bytes], durable: bool = True, drafts_in: Path | None = None
) -> None:
    """Each draft is beside its file, unless they are to be in one folder."""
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


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MmkitError(f"Cannot write {path}: {error.strerror}.") from error


def _draft(folder: Path) -> Path:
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


@contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[None]:
    """Lock a file or folder that exists. Without `wait`, a taken lock raises BlockingIOError.

    The lock is on the thing itself, since a lock file cannot safely be deleted on Unix. The
    system releases it however the run ends.
    """
    with ExitStack() as held:
        if not _lock_directly(path, wait, held):
            _lock_by_file(path, wait, held)
        yield


def _lock_directly(path: Path, wait: bool, held: ExitStack) -> bool:
    """False where that cannot be done: on Windows, and on some network disks."""
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        descriptor = os.open(path, os.O_RDONLY)
        held.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise
    except OSError:
        return False
    # A process that was forked meanwhile shares the descriptor, so closing would not be enough.
    held.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
    return True


def _lock_by_file(path: Path, wait: bool, held: ExitStack) -> None:
    """The lock file is out of the user's way, and on Windows filelock deletes it."""
    import filelock

    name = hashlib.sha256(bytes(path.resolve())).hexdigest()
    lock_file = Path(tempfile.gettempdir(), f"mmkit-{name}.lock")
    try:
        held.enter_context(filelock.FileLock(lock_file, timeout=-1 if wait else 0))
    except filelock.Timeout as error:
        raise BlockingIOError from error


class DiskFile:
    """One version of a file. Once held in memory, it outlasts whatever happens on the disk.

    `content` stands in for what is on the disk, if anything is. It may come from an `archive`.
    """

    def __init__(
        self, named: Path, content: bytes | None = None, archive: DiskFile | None = None
    ) -> None:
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
        """For reading a part of it, without holding it all."""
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
        """Its SHA-256."""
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
            raise MmkitError(
                f"{self.named} has changed since the data was opened. Load the data again."
            )


def _stamp(path: Path) -> tuple[int, int, int] | None:
    """What changes whenever a file is written. None if it is gone."""
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_mtime_ns, found.st_ctime_ns, found.st_size
