"""Run model fits in this process, on local workers or on a Dask cluster, with the same results."""

from __future__ import annotations

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import lru_cache
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from mmkit.errors import MmkitError
from mmkit.notes import divert_stdout

T = TypeVar("T")

CONNECT_SECONDS = 5


class Workers:
    """Where model fits run. Open it as a context manager, to connect to any cluster."""

    def __init__(self, jobs: int | None = None, scheduler: str | None = None) -> None:
        if not isinstance(jobs or -1, int | np.integer):
            raise MmkitError(f"`jobs` is a number of worker processes, not {jobs!r}.")
        self._jobs = int(jobs or -1)  # to joblib, -1 is one for each core
        self._scheduler = scheduler
        self._client: Any = None
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        if self._scheduler:
            self._client = self._exits.enter_context(self._connect())
        return self

    def __exit__(self, *error: object) -> None:
        self._exits.close()

    def map(
        self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]], quick: bool
    ) -> Iterator[T]:
        """`function(*task)` for each task, in order. `quick` ones are not worth a local worker."""
        if self._client:
            return self._on_cluster(function, tasks)
        if quick or self._jobs == 1 or len(tasks) < 2:
            return (function(*task) for task in tasks)
        return iter(self._on_joblib(function, tasks))

    def _on_joblib(self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]]) -> list[T]:
        import joblib
        from joblib.externals.loky.process_executor import BrokenProcessPool

        settings = joblib.parallel_config(
            "loky",
            inner_max_num_threads=1,
            max_nbytes=None,  # shared arrays would be read-only
            initializer=_start_worker,
            initargs=(os.getpid(), Path.cwd()),
        )
        try:
            with settings:
                calls = (joblib.delayed(function)(*task) for task in tasks)
                return list(joblib.Parallel(self._jobs)(calls))
        except BrokenProcessPool as error:
            raise MmkitError(
                "A worker process died, perhaps out of memory. Try again with --jobs 1."
            ) from error

    def _connect(self) -> Any:
        try:
            from distributed import Client
        except ImportError as error:
            raise MmkitError('--scheduler needs Dask: pip install "dask[distributed]".') from error
        # It logs a traceback for what the error below explains.
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        connect: Any = Client
        try:
            return connect(str(self._scheduler), timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise MmkitError(
                f"No Dask scheduler answers at {self._scheduler}. Start one with `dask scheduler`."
            ) from error

    def _on_cluster(
        self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]]
    ) -> Iterator[T]:
        """Dask's own futures, which can be polled, so that a dead scheduler is noticed."""
        try:
            futures = [self._client.submit(function, *task, pure=False) for task in tasks]
            for future in futures:
                while not _finishes(future):
                    self._client.wait_for_workers(1, timeout=2 * CONNECT_SECONDS)
                yield future.result()
        except MmkitError:
            raise
        except Exception as error:
            raise MmkitError(
                f"The Dask cluster at {self._scheduler} is not working "
                f"({type(error).__name__}: {error}). Check that the scheduler is up and that "
                "`dask worker` runs where mmkit and its plugins are installed."
            ) from error


def _finishes(future: Any) -> bool:
    try:
        future.exception(timeout=1)
    except TimeoutError:
        return False
    return True


def _start_worker(parent: int, folder: Path) -> None:
    """Runs in each new worker process, which must not outlive a run that is killed."""

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    os.chdir(folder)
    divert_stdout().close()
    if os.getppid() == parent:  # on Windows a launcher may stand between the two
        threading.Thread(target=end_with_parent, daemon=True).start()


def one_thread() -> AbstractContextManager[Any]:
    """Threads would oversubscribe the cores, and their number changes how sums are rounded."""
    limit: AbstractContextManager[Any] = _thread_pools(len(sys.modules)).limit(limits=1)
    return limit


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> Any:
    return ThreadpoolController()  # slow to make, and outdated by any import
