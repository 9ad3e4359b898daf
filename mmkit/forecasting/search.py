"""What a search chooses among, and what it finds. Optuna, slow to import, is in `trials.py`."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from mmkit import cache
from mmkit.errors import MmkitError
from mmkit.forecasting.folds import Folds, Params
from mmkit.notes import track
from mmkit.plugin.kinds import Feature
from mmkit.plugin.registry import Registry
from mmkit.recipes.schema import ModelSpec, Step

if TYPE_CHECKING:
    from optuna.samplers import BaseSampler
    from optuna.trial import FrozenTrial

REACH = 4  # an option with no stated range is searched from a quarter of its value to four times it


class Trial(msgspec.Struct, frozen=True):
    """One set of parameters that a search tried."""

    params: dict[str, Any]
    loss: float | None
    """The mean over held-out seasons; None if the trial was pruned."""

    @classmethod
    def of(cls, trial: FrozenTrial) -> Trial:
        """What is kept of one of Optuna's trials."""
        is_complete = trial.state.name == "COMPLETE"
        return cls(trial.user_attrs["params"], trial.value if is_complete else None)


class Range(NamedTuple):
    """Where a search looks for one option of a feature."""

    low: float
    default: float
    high: float


@dataclass(frozen=True)
class Search:
    """The task of choosing one model's parameters, and its features' options."""

    folds: Folds
    fixed: Params
    """The parameters that the recipe gives, which the search leaves alone."""
    ranges: dict[str, Range]
    """The features' options to tune, under names such as "elo.k"."""
    sampler: BaseSampler | None = None
    """The user's own, which chooses every trial after the first."""
    deadline: float = math.inf
    """When to stop, by `time.monotonic`. The first trial is always finished."""

    @classmethod
    def of(cls, model: ModelSpec, folds: Folds, registry: Registry) -> Search:
        """The search that a recipe asks for."""
        ranges = {}
        for step in model.features or []:
            for option in step.tune:
                ranges[f"{step.name}.{option}"] = _range(step, option, registry)
        return cls(folds, model.params, ranges)

    @property
    def has_choices(self) -> bool:
        """Whether there is anything to choose."""
        return bool(self.folds.model.plugin.space or self.ranges)

    def run(self, total: int) -> list[Trial]:
        """Search in memory. The trials are cached, so a repeat does not even import Optuna."""
        if not total or not self.has_choices:
            return []
        plugin = self.folds.model.plugin

        def trials_as_json() -> str:
            from mmkit.forecasting.trials import run_trials

            trials = track(run_trials(self, total), f"Tuning {plugin.name}", total)
            return msgspec.json.encode([Trial.of(trial) for trial in trials]).decode()

        key = cache.digest("search", self.folds.fingerprint(self.fixed), self.folds.metric, total)
        # The key holds the features' values at one setting only, which says nothing of the others.
        stored = cache.remember_text(key, trials_as_json, keep=plugin.cache and not self.ranges)
        return msgspec.json.decode(stored, type=list[Trial])


def best_params(trials: Iterable[Trial], fixed: Params) -> dict[str, Any]:
    """Those of the trial with the lowest loss; if there was no search, the `fixed` ones."""
    complete = [(trial.loss, trial.params) for trial in trials if trial.loss is not None]
    if not complete:
        return dict(fixed)
    _, params = min(complete, key=lambda scored: scored[0])
    return params


def _range(step: Step, option: str, registry: Registry) -> Range:
    feature = registry.get(Feature, step.name)
    value = (feature.defaults | step.options).get(option)
    default = value if isinstance(value, int | float) else 0.0
    stated = step.tune[option] or feature.plugin.ranges.get(option)
    if not stated and not default:
        example = f"tune = {{ {option} = [1, 50] }}"
        raise MmkitError(f"To tune '{option}' of '{step.name}', give its range: {example}")
    low, high = sorted(stated or (default / REACH, default * REACH))
    return Range(low, default, high)
