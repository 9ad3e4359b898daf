"""Make a model of a ready-made estimator, such as `XGBClassifier(max_depth=3)`."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from mmkit.errors import MmkitError

if TYPE_CHECKING:
    from optuna import Trial

Space = Mapping[str, Any] | Callable[["Trial"], dict[str, Any]]

SECRET_NAME = re.compile("key|token|secret|passw|pwd|credential|auth|cookie", re.IGNORECASE)
COLUMN_NAME = re.compile("Season|DayNum|Gender|[WL]?Team(ID|A|B)?")  # a table's KEYS are no secret

CATBOOST_SEEDS = ("random_state", "random_seed")
CATBOOST_LOGGING = ("logging_level", "silent", "verbose", "verbose_eval")


@dataclass(frozen=True, eq=False)
class Copier:
    """The function of such a model: it gives a fresh copy of the estimator."""

    estimator: Any
    space: Space | None

    def __call__(self, seed: int, **params: Any) -> Any:
        """A copy with these parameters."""
        from sklearn.base import clone

        fresh = clone(self.estimator)
        try:
            fresh.set_params(**_unset_params(fresh, seed) | params)
        except ValueError as error:  # it names the parameter, and lists the right ones
            raise MmkitError(str(error)) from error
        return fresh

    @property
    def __signature__(self) -> inspect.Signature:
        """The estimator's own values are the defaults, which a search tries first."""
        parameter = inspect.Parameter
        defaults = [
            parameter(name, parameter.KEYWORD_ONLY, default=value)
            for name, value in self.estimator.get_params().items()
            if isinstance(value, int | float | str) and name.isidentifier() and name != "seed"
        ]
        seed = parameter("seed", parameter.POSITIONAL_OR_KEYWORD)
        return inspect.Signature([seed, *defaults, parameter("params", parameter.VAR_KEYWORD)])


def is_estimator(thing: object) -> bool:
    """Whether it has scikit-learn's interface. A class of estimators has, too."""
    return hasattr(thing, "fit") and hasattr(thing, "get_params")


def chosen_params(estimator: Any) -> dict[str, Any]:
    """Those of its own parameters that are not at their defaults."""
    defaults: dict[str, Any] = {}
    for kind in reversed(type(estimator).__mro__):  # XGBoost's pass most on to their base class
        parameters = inspect.signature(vars(kind).get("__init__", lambda: None)).parameters
        defaults |= {name: parameter.default for name, parameter in parameters.items()}
    params = estimator.get_params(deep=False)
    return {name: each for name, each in params.items() if repr(each) != repr(defaults.get(name))}


def is_secret(name: str, value: object) -> bool:
    """Whether a value may be one. People share entries, so those are never written down."""
    is_text = isinstance(value, str | bytes)
    return is_text and bool(SECRET_NAME.search(name)) and not COLUMN_NAME.fullmatch(str(value))


def describe(value: Any) -> str:
    """An estimator in short, such as "Ridge(alpha=5)"."""
    if steps := getattr(value, "steps", None):
        return " > ".join(describe(step) for _, step in steps)
    if is_estimator(value):
        chosen = chosen_params(value).items()
        params = [f"{name}={describe(each)}" for name, each in chosen if not is_secret(name, each)]
        return f"{type(value).__name__}({', '.join(params)})"
    return repr(value) if isinstance(value, int | float | str) else "..."


def model_fields(estimator: Any, space: Space | None) -> dict[str, Any]:
    """The function, the space and the target of an estimator's model."""
    from sklearn.base import clone

    if isinstance(estimator, type):
        raise MmkitError(f"Give an estimator, and not its class: {estimator.__name__}().")
    if not is_estimator(estimator):
        raise MmkitError(
            f"A {type(estimator).__name__} is no estimator. It needs scikit-learn's `fit` and "
            "`get_params`; or else write a mmkit.Model."
        )
    gives_chances = hasattr(estimator, "predict_proba")
    if hasattr(estimator, "decision_function") and not gives_chances:
        raise MmkitError(
            f"{type(estimator).__name__} is a classifier with no predict_proba, so it gives no "
            "chances. Wrap it in scikit-learn's CalibratedClassifierCV."
        )
    return {
        # A copy, so that later changes to the user's own cannot reach it.
        "function": Copier(clone(estimator), space),
        "space": as_function(space),
        "target": "win" if gives_chances else "margin",
    }


def as_function(space: Space | None) -> Callable[[Trial], dict[str, Any]] | None:
    """A search space as a `Model` takes it."""
    if space is None or callable(space):
        return space
    if not isinstance(space, Mapping) or not space:
        raise MmkitError(
            'A space is a dict such as {"max_depth": (2, 6)}, or a function of an Optuna trial.'
        )
    return partial(_draw, dict(space))


def suggest_between(trial: Trial, name: str, low: float, high: float) -> float:
    """A float in a range. One that spans a factor of ten is searched on a log scale."""
    is_tenfold = low > 0 and high >= 10 * low
    return trial.suggest_float(name, low, high, log=is_tenfold)


def _draw(space: dict[str, Any], trial: Trial) -> dict[str, Any]:
    return {name: _suggest(trial, name, values) for name, values in space.items()}


def _suggest(trial: Trial, name: str, values: Any) -> Any:
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    match values:
        case tuple((int(low), int(high))):
            return trial.suggest_int(name, low, high)
        case tuple((int(low) | float(low), int(high) | float(high))):
            return suggest_between(trial, name, low, high)
        case list() | range():
            return trial.suggest_categorical(name, list(values))
        case np.ndarray():
            return trial.suggest_categorical(name, values.tolist())
        case CategoricalDistribution():
            return trial.suggest_categorical(name, values.choices)
        case IntDistribution():
            return trial.suggest_int(
                name, values.low, values.high, step=values.step, log=values.log
            )
        case FloatDistribution():
            return trial.suggest_float(
                name, values.low, values.high, step=values.step, log=values.log
            )
    raise MmkitError(
        f"The space of '{name}' must be (low, high), a list of choices or one of Optuna's "
        f"distributions, and not {values!r}."
    )


def _unset_params(estimator: Any, seed: int) -> dict[str, Any]:
    """What makes an estimator repeatable and quiet, wherever the user has not chosen."""
    params = estimator.get_params()
    wanted: dict[str, Any] = {}
    library = type(estimator).__module__
    if library.startswith("catboost"):  # it lists only what has been set
        wanted = {"thread_count": 1, "allow_writing_files": False}
        if not params.keys() & CATBOOST_SEEDS:
            wanted["random_seed"] = seed
        if not params.keys() & CATBOOST_LOGGING:
            wanted["silent"] = True
    if library.startswith("lightgbm") and "verbosity" not in params:
        wanted = {"verbose": -1}

    for name in params:
        _, _, own_name = name.rpartition("__")  # a Pipeline puts its steps' names in front
        if own_name == "random_state":
            wanted[name] = seed
        # Folds run side by side. Unlike XGBoost's, scikit-learn's own take one thread unasked.
        if name == "n_jobs" and not library.startswith("sklearn"):
            wanted[name] = 1
    return {name: value for name, value in wanted.items() if params.get(name) is None}
