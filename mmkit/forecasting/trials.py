"""Run a search's trials with Optuna, and prune them season by season.

With mmkit's own sampler, the trials are the same however the search is run or resumed. `tune` keeps
the finished ones in a study, which is one of Optuna's journals, so that it can be stopped.
"""

from __future__ import annotations

import json
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import FrozenTrial, TrialState

from mmkit import storage
from mmkit.cache import digest
from mmkit.errors import MmkitError
from mmkit.forecasting.folds import Params
from mmkit.forecasting.search import Search
from mmkit.notes import track
from mmkit.plugin.estimators import suggest_between
from mmkit.plugin.kinds import Model
from mmkit.plugin.registry import Registered
from mmkit.recipes.schema import MOST_TRIALS

STUDIES = storage.STATE / "studies"
BATCH = 4  # trials asked for at once; fixed, so that the number of workers cannot change the result
PRUNE_AT = 0.5  # standard errors behind the best trial, on the same seasons
LEAST_GAIN = 1e-4  # in mean loss; a trial that can hardly gain this much is not worth finishing
FEWEST_FOR_IMPORTANCE = 10  # trials


class _Study(optuna.Study):
    """A grid's sampler stops its study when it is done, which Optuna allows only in `optimize`."""

    is_exhausted = False

    @classmethod
    def in_memory(cls) -> _Study:
        memory = optuna.storages.InMemoryStorage()
        return cls(optuna.create_study(storage=memory).study_name, memory)

    def stop(self) -> None:
        self.is_exhausted = True


@dataclass
class _Candidate:
    trial: optuna.Trial
    params: Params
    losses: list[float] = field(default_factory=list)
    """For each season so far, latest first."""


def run_trials(
    search: Search, total: int, finished: Sequence[FrozenTrial] = ()
) -> Iterator[FrozenTrial]:
    """Yield the trials after those `finished`, until there are `total` or the time is up."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = _Study.in_memory()
    if len(finished) >= total or any(each.user_attrs.get("exhausted") for each in finished):
        return
    if search.sampler and len(finished) > 1:
        search.sampler.reseed_rng()  # or it would draw the finished trials again

    for numbers in _batches(total):
        # mmkit's own sampler is asked for a batch from its first trial on, and draws the same
        # again. What was finished of it is in the cache.
        if numbers.stop <= len(finished) or search.sampler:
            study.add_trials(finished[numbers.start : numbers.stop])
            numbers = range(max(numbers.start, len(finished)), numbers.stop)
        if not numbers:
            continue

        batch = [_ask(study, search, number) for number in numbers]
        best_losses = study.best_trial.user_attrs["losses"] if numbers.start else None
        survivors = _race(search, batch, best_losses)
        if survivors is None:
            return
        for candidate in batch:
            candidate.trial.set_user_attr("losses", candidate.losses)
            if candidate in survivors:
                trial = study.tell(candidate.trial, float(np.mean(candidate.losses)))
            else:
                trial = study.tell(candidate.trial, state=TrialState.PRUNED)
            if trial.number >= len(finished):
                if study.is_exhausted:
                    trial.set_user_attr("exhausted", True)
                yield trial
        if study.is_exhausted:
            return


def _batches(total: int) -> Iterator[range]:
    """Trial 0 tries the defaults, alone, so that the next ones have a score to beat."""
    yield range(1)
    for start in range(1, total, BATCH):
        yield range(start, min(start + BATCH, total))


def _ask(study: optuna.Study, search: Search, number: int) -> _Candidate:
    # Each trial has a seed of its own, so that a resumed search draws what an unbroken one would.
    (seed,) = np.random.SeedSequence([search.folds.seed, number]).generate_state(1)
    study.sampler = optuna.samplers.TPESampler(seed=int(seed), n_startup_trials=1 + BATCH)
    if number == 0:
        study.enqueue_trial(_defaults_in_space(search))
    elif search.sampler:
        study.sampler = search.sampler
    trial = study.ask()
    params = _draw(search, trial) | dict(search.fixed)
    trial.set_user_attr("params", params)
    return _Candidate(trial, params)


def _draw(search: Search, trial: optuna.Trial) -> dict[str, Any]:
    params = draw_params(search.folds.model, trial, search.folds.seasons[-1])
    for name, (low, default, high) in search.ranges.items():
        if isinstance(default, int) and high - low >= 1:
            params[name] = trial.suggest_int(name, math.ceil(low), math.floor(high))
        else:
            params[name] = suggest_between(trial, name, low, high)
    return params


def draw_params(model: Registered[Model], trial: optuna.Trial, season: int) -> dict[str, Any]:
    """One trial's parameters, held to the contract of a search space."""
    with model.blamed(season):
        drawn = model.plugin.space(trial) if model.plugin.space else {}
        if not isinstance(drawn, dict):
            kind = type(drawn).__name__
            raise model.fault(season, f"its search space must return a dict, not {kind}.")
        # As a record will hold them, so that a reproduction gets the same.
        params: dict[str, Any] = json.loads(json.dumps(drawn))
    model.check_options(dict.fromkeys(model.needs, 0) | params)
    return params


def scratch_trial() -> optuna.Trial:
    """A trial that belongs to no search, for looking at a search space."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    return optuna.create_study(sampler=optuna.samplers.RandomSampler(0)).ask()


def _defaults_in_space(search: Search) -> dict[str, Any]:
    """Optuna refuses to store a value from outside the space, so such a default is left out."""
    trial = scratch_trial()
    _draw(search, trial)
    defaults = search.folds.model.defaults
    defaults |= {name: limits.default for name, limits in search.ranges.items()}

    allowed = {}
    for name, distribution in trial.distributions.items():
        if name in defaults:
            with suppress(ValueError, TypeError):
                value = {name: defaults[name]}
                optuna.trial.create_trial(value=0, params=value, distributions={name: distribution})
                allowed[name] = defaults[name]
    return allowed


def _race(
    search: Search, batch: list[_Candidate], best_losses: list[float] | None
) -> list[_Candidate] | None:
    """Score the batch a stage at a time, and return those that stayed in to the end.

    None if the time is up first.
    """
    folds = search.folds
    running = batch
    for stage in folds.stages:
        if best_losses is not None and time.monotonic() > search.deadline:
            return None
        running = [each for each in running if not _is_behind(each.losses, best_losses)]
        new_losses = folds.losses([candidate.params for candidate in running], stage)
        for candidate, losses in zip(running, new_losses, strict=True):
            candidate.losses += losses
            candidate.trial.report(float(np.mean(candidate.losses)), len(candidate.losses))
    return running


def _is_behind(losses: list[float], best_losses: list[float] | None) -> bool:
    if not losses or best_losses is None:
        return False
    gaps = np.subtract(losses, best_losses[: len(losses)])
    standard_error = gaps.std(ddof=1) / np.sqrt(len(gaps))
    return bool(gaps.mean() + LEAST_GAIN > PRUNE_AT * standard_error)


def resume(search: Search, total: int, path: Path) -> optuna.Study:
    """Carry on the search in the study at `path`, and give a copy of that study."""
    with open_study(path) as study:
        if not study.user_attrs:
            study.set_user_attr("metric", search.folds.metric)
        finished = study.trials
        new_trials = run_trials(search, total, finished)
        to_go = None if total == MOST_TRIALS else total - len(finished)  # or until the time is up
        for trial in track(new_trials, "Trials", to_go, at_once=True):
            study.add_trial(trial)

        # Trials that a user adds must not reach the journal, where they would pass for ours.
        copy = optuna.create_study(study_name=study.study_name)
        copy.add_trials(study.trials)
        return copy


def importances(study: optuna.Study, fixed: Params) -> dict[str, float]:
    """Each parameter's share in what made trials differ, as Optuna estimates it.

    Trials are compared on the seasons that all of them were scored on. Those that were not pruned
    are too few, and all good.
    """
    seasons = min(len(trial.user_attrs["losses"]) for trial in study.trials)
    scored = optuna.create_study()
    for trial in study.trials:
        free = [name for name in trial.params if name not in fixed]
        scored.add_trial(
            optuna.trial.create_trial(
                params={name: trial.params[name] for name in free},
                distributions={name: trial.distributions[name] for name in free},
                value=float(np.mean(trial.user_attrs["losses"][:seasons])),
            )
        )

    losses = [trial.value for trial in scored.trials]
    if len(losses) < FEWEST_FOR_IMPORTANCE or len(set(losses)) == 1:
        return {}
    shares = optuna.importance.get_param_importances(scored)
    return {name: float(share) for name, share in shares.items()}


def study_path(search: Search, name: str) -> Path:
    """Where this search's study is, or will be."""
    first = next(run_trials(search, 1))
    space = {key: str(distribution) for key, distribution in first.distributions.items()}
    # The first trial's scores change with any code or file that they rest on.
    scores = np.round(first.user_attrs["losses"], 10)
    identity = digest(search.folds.fingerprint(search.fixed), space, scores)
    stem = storage.file_name(name)
    if search.sampler:
        # Another grid or another seed is another search. The pickle is only hashed.
        identity = digest(identity, cloudpickle.dumps(search.sampler))
        return STUDIES / f"{type(search.sampler).__name__}-{stem}-{identity[:8]}.log"
    path = STUDIES / f"{stem}-{identity[:8]}.log"
    if path.exists():
        return path

    # An earlier release named the same search after its own code.
    for other in sorted(STUDIES.glob(f"{stem}-*.log")):
        with suppress(MmkitError), open_study(other) as study:
            if _is_the_same_search(study, search, first):
                return other.rename(path)
    return path


def _is_the_same_search(study: optuna.Study, search: Search, first: FrozenTrial) -> bool:
    # An edit to a user's plugin may change every trial but the first, and must start a new study.
    uses_only_our_code = search.folds.model.built_in and not search.ranges
    is_from_the_first_release = "metric" not in study.user_attrs
    trials = study.trials
    if not trials or not (uses_only_our_code or is_from_the_first_release):
        return False

    losses = trials[0].user_attrs["losses"]
    expected = first.user_attrs["losses"]
    if len(losses) != len(expected) or not np.allclose(losses, expected, rtol=0, atol=1e-7):
        return False
    # The first trial is the defaults. The second shows the seed.
    theirs = trials[:2]
    ours = list(run_trials(search, len(theirs)))
    return list(map(_choices, theirs)) == list(map(_choices, ours))


def _choices(trial: FrozenTrial) -> object:
    return trial.user_attrs["params"], trial.distributions


@contextmanager
def open_study(path: Path) -> Iterator[optuna.Study]:
    """The study in a journal, which no other run can open meanwhile."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.open("ab").close()  # there must be a file to lock
        with storage.locked(path, wait=False):
            # A kill or a full disk can leave half a line.
            whole_lines = path.read_bytes().rfind(b"\n") + 1
            with path.open("a+b") as journal:
                journal.truncate(whole_lines)
            yield _load_study(path)
    except BlockingIOError as error:
        raise MmkitError(
            f"Another run is working on the same search ({path}). Wait for it or stop it."
        ) from error
    except OSError as error:
        raise MmkitError(
            f"Cannot write {path}: {error.strerror}. Finished trials are kept."
        ) from error


class _AlreadyLocked:
    """Optuna's own lock file would outlive a killed run; `open_study` holds one that does not."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


def _load_study(path: Path) -> optuna.Study:
    try:
        backend = JournalFileBackend(str(path), _AlreadyLocked())  # type: ignore[arg-type]
        journal = JournalStorage(backend)
        names = optuna.get_all_study_names(journal)
        name = names[0] if names else path.stem
        return optuna.create_study(storage=journal, study_name=name, load_if_exists=True)
    except (ValueError, KeyError) as error:
        raise MmkitError(
            f"The study {path} is damaged. Move it away to start the search again."
        ) from error
