"""Find a recipe's mistakes before any work is done, and scores that are too good after it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from mmkit.data.conventions import Gender, is_simulated
from mmkit.data.metrics import log_losses
from mmkit.errors import MmkitError, some, unknown
from mmkit.forecasting.features import Features
from mmkit.forecasting.game_sets import GameSet
from mmkit.forecasting.training import Training
from mmkit.notes import notice, warn
from mmkit.plugin.kinds import Ensemble, Feature, Model, Postprocessor
from mmkit.plugin.registry import Registry
from mmkit.recipes.schema import TRAINING_KEYS, ModelSpec, Recipe, Settings, own_params
from mmkit.tables.files import local_file

BEST_HONEST_LOG_LOSS: dict[Gender, float] = {"men": 0.52, "women": 0.39}  # in the long run
# A simulated league may be far easier to forecast, as when most of its teams are in the field.
BEST_HONEST_IF_SIMULATED: dict[Gender, float] = {"men": 0.40, "women": 0.28}
LOG_LOSS_DEVIATION = 0.5  # of one game's
BEYOND_LUCK = 3  # standard errors


def check_recipe(
    recipe: Recipe, game_sets: Sequence[GameSet], registry: Registry, features: Features
) -> None:
    """Raise an error for the first mistake in the halves of a recipe that these games need."""
    genders = list(dict.fromkeys(game_set.gender for game_set in game_sets))
    for gender in genders:
        _check_settings(recipe, gender, registry, features)
    for gender in genders:
        _name_idle_tables(recipe.as_written(gender), genders)

    if any(game_set.regular for game_set in game_sets):
        members = [member for gender in genders for member in recipe[gender].models]
        if borrowed := [member.title for member in members if member.borrowed]:
            raise MmkitError(
                f"'{borrowed[0]}' is dated at the deadline, "
                "so it cannot forecast the regular season."
            )


def _check_settings(recipe: Recipe, gender: Gender, registry: Registry, features: Features) -> None:
    settings = recipe[gender]
    ensemble = settings.ensemble_step
    registry.get(Ensemble, ensemble.name).check_options(ensemble.options)

    models = [settings.resolved(model) for model in settings.models if model.learns]
    # Submissions may stand alone, but only a model gives a rating its scale.
    has_models = bool(models) or any(member.recipe for member in settings.models)
    has_only_files = bool(settings.models) and all(member.file for member in settings.models)
    if not has_models and not has_only_files:
        raise MmkitError(f"Recipe '{recipe.name}' has no models for the {gender}.")
    _check_names(settings, registry)

    tables = {table.name for table in settings.outside}
    used = {step.name for model in models for step in model.features or []}
    if unused := tables - used:
        raise MmkitError(
            f"No model uses the outside table '{unused.pop()}'. List it in a model's features."
        )

    for model in models:
        _check_params(model, registry)
        for file in model.files:
            local_file(file)
        _check_features(model, gender, tables, features)
        _check_tuning(model)
        _check_tables(model, recipe, gender)
    for step in recipe.repeated_steps(gender):
        warn(
            f"'{step.name}' applies {some(step.files)} a second time, since a member of the "
            "ensemble has that step too. Leave it out of one of them."
        )
    for step in settings.post:
        registry.get(Postprocessor, step.name).check_options(step.options)
        for file in step.files:
            local_file(file)


def _check_names(settings: Settings, registry: Registry) -> None:
    titles = [model.title for model in settings.models]
    tables = [table.name for table in settings.outside]
    for what, names in [("models", titles), ("outside tables", tables)]:
        if twice := _repeated(names):
            raise MmkitError(
                f"Two {what} are called '{twice[0]}'. Give each its own label or name."
            )

    named = {step.name for step in settings.features}
    named |= {step.name for model in settings.models for step in model.features or []}
    plugins = {entry.plugin.name for entry in registry.plugins if isinstance(entry.plugin, Feature)}
    if both := plugins & named & set(tables):
        raise MmkitError(
            f"'{both.pop()}' is both a feature and an outside table. Give the table another name."
        )


def _check_params(model: ModelSpec, registry: Registry) -> None:
    plugin = registry.get(Model, model.name)
    params = own_params(model.params)
    try:
        plugin.check_options(params)
    except MmkitError as error:
        keys = [name for name in params if name in TRAINING_KEYS and name not in plugin.defaults]
        if not keys:
            raise
        raise MmkitError(
            f"{error} '{keys[0]}' is a key of the recipe. For one model, write it in a recipe "
            "file, beside that model's name."
        ) from error


def _check_features(model: ModelSpec, gender: Gender, tables: set[str], features: Features) -> None:
    steps = model.features or []
    bases = [step.name for step in steps if not step.add_to]
    for step in steps:
        if step.name not in tables:
            features.check(step, gender)
        elif idle := [*step.options, *step.tune]:
            raise MmkitError(
                f"'{step.name}' is an outside table, "
                f"so it has no option '{idle[0]}' to set or tune."
            )
        if step.add_to and step.add_to not in bases:
            raise unknown(f"feature to add '{step.name}' to:", step.add_to, bases)


def _check_tuning(model: ModelSpec) -> None:
    tuned = model.tuned_options
    given_options = model.params.keys() - own_params(model.params).keys()
    if stray := given_options - set(tuned):
        raise unknown("tuned option", stray.pop(), tuned)
    if twice := _repeated(tuned):
        raise MmkitError(
            f"'{model.title}' tunes {some(twice)} twice. Tune one use of the feature at a time."
        )
    to_choose = [name for name in tuned if name not in model.params]
    if to_choose and model.trials == 0:
        warn(
            f"{some(to_choose)} is not tuned, since '{model.title}' has trials = 0. "
            "Give it some with --trials."
        )


def _check_tables(model: ModelSpec, recipe: Recipe, gender: Gender) -> None:
    tables = recipe.tables_for(model, gender)
    used = {table.name for table in tables}
    if used and model.train_on != "tournaments":
        raise MmkitError(
            f"The outside table {some(used)} is dated at the deadline, so it already knows the "
            "regular season's games and cannot be used to forecast or learn from them. "
            "Leave it out, or keep to tournaments."
        )

    other: Gender = "women" if gender == "men" else "men"
    of_one_gender = used - {table.name for table in tables if table.gender == other}
    if model.pooled and of_one_gender:
        raise MmkitError(
            f"The pooled model '{model.title}' uses {some(of_one_gender)}, which has no {other}'s "
            "table. Add one of the same name, or give that model pooled = false."
        )


def _name_idle_tables(settings: Settings, genders: list[Gender]) -> None:
    """Those of a gender that this run does not forecast."""
    if any(settings.resolved(model).pooled for model in settings.models):
        return
    ratings = [model.ratings for model in settings.models if model.ratings]
    tables = [*settings.outside, *ratings]
    used = {table.name for table in tables if table.gender in genders}
    for table in tables:
        if table.gender in genders:
            continue
        if table.name in used:
            notice(f"The {table.gender}'s rows of '{table.name}' are not used in this run.")
        else:
            warn(
                f"'{table.name}' is not used, as it is taken to be the {table.gender}'s. If it is "
                f'not, give it gender = "{genders[0]}" (FILE:gender={genders[0]} on the command '
                "line)."
            )


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, uses in Counter(names).items() if uses > 1]


def warn_if_too_good(
    title: str, gender: Gender, games: pd.DataFrame, training: Training | None = None
) -> None:
    """Warn if a forecast of past `games` is far better than any honest one has been.

    For a model, `training` is what it learnt from, so that the likeliest inputs can be named.
    """
    own = games[games.Gender == gender]
    if own.empty:
        return
    loss = log_losses(own.Pred, own.Won).mean()
    simulated = is_simulated(own.TeamA.iloc[0])
    best = BEST_HONEST_IF_SIMULATED[gender] if simulated else BEST_HONEST_LOG_LOSS[gender]
    standard_error = LOG_LOSS_DEVIATION / np.sqrt(len(own))
    if loss >= best - BEYOND_LUCK * standard_error:
        return

    score = f"log loss of {loss:.3f}, better than any honest forecast (about {best})"
    if training is None:
        warn(
            f"On {gender}'s past games, '{title}' has a {score}. "
            "It has probably seen their results."
        )
    else:
        warn(
            f"The {gender}'s model '{title}' has a CV {score}. "
            f"An input probably knows the results; likeliest: {some(_most_telling(training))}."
        )


def _most_telling(training: Training) -> list[str]:
    """The three inputs whose ranks go most closely with who won."""
    as_team_a, as_team_b = training.sides
    edges = pd.DataFrame(as_team_a - as_team_b, columns=training.columns)
    edges = edges.loc[:, edges.any()]
    correlations = edges.rank().corrwith(pd.Series(training.won))
    return correlations.abs().nlargest(3).index.tolist()
