"""Choose a model's parameters, and its features' options, on its training seasons."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import msgspec

from mmkit import cache
from mmkit.errors import MmkitError
from mmkit.forecasting.folds import Folds, Params, Range
from mmkit.notes import track
from mmkit.plugin.kinds import Feature
from mmkit.plugin.registry import Registry
from mmkit.recipes.schema import ModelSpec

if TYPE_CHECKING:
    from optuna.trial import FrozenTrial

REACH = 4  # an option with no stated range is searched from a quarter of its value to four times it


class Trial(msgspec.Struct, frozen=True):
    params: dict[str, Any]
    loss: float | None
    """The mean over held-out seasons; None if the trial was pruned."""

    @classmethod
    def of(cls, trial: "FrozenTrial") -> "Trial":
        return cls(
            trial.user_attrs["params"], trial.value if trial.state.name == "COMPLETE" else None
        )


def best_params(trials: Iterable[Trial], fixed: Params) -> dict[str, Any]:
    complete = [trial for trial in trials if trial.loss is not None]
    return min(complete, key=lambda trial: trial.loss or 0.0).params if complete else dict(fixed)


def ranges_of(model: ModelSpec, registry: Registry) -> dict[str, Range]:
    """The features' options to tune, under names such as "elo.k"."""
    ranges = {}
    for step in model.features or []:
        for option, given in step.tune.items():
            feature = registry.get(Feature, step.name)
            value, stated = (
                (feature.defaults | step.options).get(option),
                given or feature.plugin.ranges.get(option),
            )
            start = value if isinstance(value, int | float) else 0.0
            if not stated and not start:
                example = f"tune = {{ {option} = [1, 50] }}"
                raise MmkitError(f"To tune '{option}' of '{step.name}', give its range: {example}")
            low, high = sorted(stated or (start / REACH, start * REACH))
            ranges[f"{step.name}.{option}"] = (low, start, high)
    return ranges


def quick_search(folds: Folds, spec: ModelSpec) -> list[Trial]:
    """A search held in memory. Its result is cached, so a repeat does not even import Optuna."""
    if not spec.trials or not folds.searchable:
        return []
    total, plugin = spec.trials, folds.model.plugin

    def search() -> str:
        from mmkit.forecasting.search import run_trials

        trials = track(run_trials(folds, spec.params, total), f"Tuning {plugin.name}", total)
        return msgspec.json.encode([Trial.of(trial) for trial in trials]).decode()

    key = cache.digest("search", folds.fingerprint(spec.params), folds.metric, total)
    # The key holds the features' values at one setting only, which says nothing of the others.
    stored = cache.remember_text(key, search, keep=plugin.cache and not folds.ranges)
    return msgspec.json.decode(stored, type=list[Trial])
