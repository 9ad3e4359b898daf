"""Keep two runs from writing to one place at once."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path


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
