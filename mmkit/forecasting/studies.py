"""Keep a search's finished trials in an Optuna journal, so that it can stop at any moment and go on."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import FrozenTrial

from mmkit import storage
from mmkit.cache import digest
from mmkit.errors import MmkitError
from mmkit.forecasting.folds import Folds, Params
from mmkit.forecasting.search import run_trials
from mmkit.forecasting.tuning import Trial
from mmkit.notes import track
from mmkit.storage import locked

STUDIES = storage.STATE / "studies"


def stored_search(folds: Folds, fixed: Params, total: int, path: Path) -> list[Trial]:
    """Carry on the search in the study at `path` until that has `total` trials."""
    with open_study(path) as study:
        if not study.user_attrs:
            study.set_user_attr("metric", folds.metric)
        finished = study.trials
        for trial in track(
            run_trials(folds, fixed, total, finished), "Trials", total - len(finished), True
        ):
            study.add_trial(trial)
        return [Trial.of(trial) for trial in study.trials]


def study_path(folds: Folds, fixed: Params, name: str) -> Path:
    """A study is known by its first trial's scores too, which change with any code or file that they rest on."""
    first = next(run_trials(folds, fixed, 1))
    space = {key: str(distribution) for key, distribution in first.distributions.items()}
    identity = digest(folds.fingerprint(fixed), space, np.round(first.user_attrs["losses"], 10))
    path = STUDIES / f"{storage.file_name(name)}-{identity[:8]}.log"
    # Journals of mmkit 0.1.0 state no metric, and are named after that release's code.
    for other in [] if path.exists() else sorted(STUDIES.glob(f"{storage.file_name(name)}-*.log")):
        with suppress(MmkitError), open_study(other) as study:
            if not study.user_attrs and study.trials and _alike(study.trials[0], first):
                return other.rename(path)
    return path


def _alike(trial: FrozenTrial, other: FrozenTrial) -> bool:
    losses, others = trial.user_attrs["losses"], other.user_attrs["losses"]
    same = (trial.user_attrs["params"], trial.distributions) == (
        other.user_attrs["params"],
        other.distributions,
    )
    return same and len(losses) == len(others) and np.allclose(losses, others, rtol=0, atol=1e-7)


class _AlreadyLocked:
    """Optuna's own lock file would outlive a killed run; `open_study` holds one that does not."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


@contextmanager
def open_study(path: Path) -> Iterator[optuna.Study]:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.open("ab").close()  # there must be a file to lock
        with locked(path, wait=False):
            with path.open("a+b") as journal:  # a kill or a full disk can leave half a line
                journal.truncate(path.read_bytes().rfind(b"\n") + 1)
            yield _load(path)
    except BlockingIOError as error:
        raise MmkitError(
            f"Another run is working on the same search ({path}). Wait for it or stop it."
        ) from error
    except OSError as error:
        raise MmkitError(
            f"Cannot write {path}: {error.strerror}. Finished trials are kept."
        ) from error


def _load(path: Path) -> optuna.Study:
    try:
        journal = JournalStorage(JournalFileBackend(str(path), _AlreadyLocked()))  # type: ignore[arg-type]
        name = next(iter(optuna.get_all_study_names(journal)), path.stem)
        return optuna.create_study(storage=journal, study_name=name, load_if_exists=True)
    except (ValueError, KeyError) as error:
        raise MmkitError(
            f"The study {path} is damaged. Move it away to start the search again."
        ) from error
