"""An Optuna search that prunes by season and gives the same trials however it is run or resumed."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState

from mmkit.forecasting.folds import Folds, Params
from mmkit.plugin.kinds import Model
from mmkit.plugin.registry import Registered

BATCH = 4  # trials asked for at once; fixed, so that the number of workers cannot change the result
PRUNE_AT = 0.5  # standard errors behind the best trial, on the same seasons


@dataclass
class _Candidate:
    trial: optuna.Trial
    params: Params
    losses: list[float] = field(default_factory=list)


def run_trials(
    folds: Folds, fixed: Params, total: int, finished: Sequence[FrozenTrial] = ()
) -> Iterator[FrozenTrial]:
    """Yield the trials after `finished`, up to `total`. Trial 0 tries the model's defaults, alone."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    # A batch is always asked for from its first trial on; what was finished of it comes from the cache.
    start = max(len(finished) - (len(finished) - 1) % BATCH, 0)
    study = optuna.create_study()
    study.add_trials(finished[:start])
    while max(start, len(finished)) < total:
        end = min(start + BATCH if start else 1, total)
        batch = [_ask(study, folds, fixed, number) for number in range(start, end)]
        survivors = _race(folds, batch, study.best_trial.user_attrs["losses"] if start else None)
        for candidate in batch:
            candidate.trial.set_user_attr("losses", candidate.losses)
            if candidate in survivors:
                trial = study.tell(candidate.trial, float(np.mean(candidate.losses)))
            else:
                trial = study.tell(candidate.trial, state=TrialState.PRUNED)
            if trial.number >= len(finished):
                yield trial
        start = end


def _ask(study: optuna.Study, folds: Folds, fixed: Params, number: int) -> _Candidate:
    seed = int(np.random.SeedSequence([folds.seed, number]).generate_state(1)[0])
    study.sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=1 + BATCH)
    if number == 0:
        study.enqueue_trial(_defaults_in_space(folds))
    trial = study.ask()
    params = _draw(folds, trial) | dict(fixed)
    trial.set_user_attr("params", params)
    return _Candidate(trial, params)


def _draw(folds: Folds, trial: optuna.Trial) -> dict[str, Any]:
    params = draw_params(folds.model, trial, folds.seasons[-1])
    for name, (low, default, high) in folds.ranges.items():
        if isinstance(default, int) and high - low >= 1:
            params[name] = trial.suggest_int(name, math.ceil(low), math.floor(high))
        else:
            params[name] = trial.suggest_float(name, low, high, log=0 < 10 * low <= high)
    return params


def draw_params(model: Registered[Model], trial: optuna.Trial, season: int) -> dict[str, Any]:
    """One trial's parameters, held to the contract of a search space."""
    with model.blamed(season):
        drawn = model.plugin.space(trial) if model.plugin.space else {}
        if not isinstance(drawn, dict):
            raise model.fault(
                season, f"its search space must return a dict, not {type(drawn).__name__}."
            )
        params: dict[str, Any] = json.loads(json.dumps(drawn))
    model.check_options(dict.fromkeys(model.needs, 0) | params)
    return params


def scratch_trial() -> optuna.Trial:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    return optuna.create_study(sampler=optuna.samplers.RandomSampler(0)).ask()


def _defaults_in_space(folds: Folds) -> dict[str, Any]:
    """Optuna refuses to store a value from outside the space, so such a default is drawn instead."""
    trial = scratch_trial()
    _draw(folds, trial)
    defaults = folds.model.defaults | {
        name: default for name, (_, default, _) in folds.ranges.items()
    }
    allowed: dict[str, Any] = {}
    for name in trial.distributions.keys() & defaults.keys():
        value = {name: defaults[name]}
        with suppress(ValueError, TypeError):
            optuna.trial.create_trial(
                value=0, params=value, distributions={name: trial.distributions[name]}
            )
            allowed |= value
    return allowed


def _race(folds: Folds, batch: list[_Candidate], best: list[float] | None) -> list[_Candidate]:
    """Score the batch a stage at a time, and return those that stayed in to the end."""
    running = batch
    for stage in folds.stages:
        running = [candidate for candidate in running if not _behind(candidate.losses, best)]
        for candidate, losses in zip(
            running, folds.losses([c.params for c in running], stage), strict=True
        ):
            candidate.losses += losses
            candidate.trial.report(float(np.mean(candidate.losses)), len(candidate.losses))
    return running


def _behind(losses: list[float], best: list[float] | None) -> bool:
    if not losses or best is None:
        return False
    gaps = np.subtract(losses, best[: len(losses)])
    return bool(gaps.mean() > PRUNE_AT * gaps.std(ddof=1) / np.sqrt(len(gaps)))
