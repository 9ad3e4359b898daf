"""The recipes that a backtest compares: how each is made, named and run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from mmkit.data.conventions import GENDERS, OneOrMore, listed, spans
from mmkit.data.forecast import Floats
from mmkit.errors import MmkitError
from mmkit.evaluation.schedules import Schedule, name_absent_inputs
from mmkit.forecasting.forecast import Options, warn_of_idle_steps
from mmkit.forecasting.members import Trained
from mmkit.forecasting.pipeline import Limits, Pipeline, SeasonRun
from mmkit.forecasting.training import MIN_SEASONS
from mmkit.notes import Notes, gathering, notice, repeat, track
from mmkit.recipes.reading import RecipeSource, load_recipe
from mmkit.recipes.schema import ModelSpec, OutsideSpec, Recipe, Settings, Step, declared_keys

TERMS_OF_THE_BACKTEST = ("trials", "metric")
"""Keys that are the same for every entrant, and so are in no entrant's name."""


@dataclass(frozen=True)
class Entrant:
    """A recipe, a file or a benchmark, with its chance for each game."""

    name: str
    chances: Floats
    pipeline: Pipeline | None = None
    parts: Sequence[SeasonRun] = ()
    is_file: bool = False


def recipes_to_run(
    recipes: OneOrMore[RecipeSource], add_features: object, options: Options
) -> list[tuple[Recipe, Options]]:
    """Each recipe with the options, and then the first one with each of `add_features`."""
    loaded = [load_recipe(recipe) for recipe in listed(recipes)]
    if not loaded:
        raise MmkitError("A backtest needs at least one recipe. `score` compares files alone.")

    shared = dict(options)
    for key, value in options.items():
        if isinstance(value, Iterator):  # it would serve only the first recipe
            shared[key] = list(value)

    runs: list[tuple[Recipe, Options]] = [(recipe, shared) for recipe in loaded]
    if add_features is not None:
        for feature in listed(add_features):
            runs.append((loaded[0], shared | {"add_features": [feature]}))
    return runs


def name_of(recipe: Recipe, changed: Recipe, options: Options) -> str:
    """What to call the recipe that the options made, such as "default (features: elo)"."""
    if "add_features" in options:
        (feature,) = options["add_features"]
        return f"with {_as_typed(feature)}"
    if options.get("name"):
        return str(options["name"])
    if options.get("tuned"):
        return f"{recipe.name}, tuned"

    differences = []
    for key in declared_keys(Settings):
        if options.get(key) is None or key in TERMS_OF_THE_BACKTEST:
            continue
        before = [getattr(recipe.as_written(gender), key) for gender in GENDERS]
        after = [getattr(changed.as_written(gender), key) for gender in GENDERS]
        if before != after:
            differences.append(f"{key}: {_in_words(after[0])}")
    return f"{recipe.name} ({'; '.join(differences)})" if differences else recipe.name


def _as_typed(feature: Any) -> str:
    """As on the command line: "elo:k=20"."""
    if isinstance(feature, str):
        return feature
    options = []
    for key, value in feature.items():
        if key != "name":
            items = listed(value)
            words = ["a DataFrame" if hasattr(item, "columns") else str(item) for item in items]
            options.append(f"{key}={','.join(words)}")
    return f"{feature['name']}:{','.join(options)}" if options else str(feature["name"])


def _in_words(value: object) -> str:
    match value:
        case list():
            return ", ".join(map(_in_words, value)) or "none"
        case ModelSpec():
            return value.title
        case Step() | OutsideSpec():
            return value.name
        case float():
            return f"{value:g}"
        case bool():
            return str(value).lower()
    return str(value)


def run_entrant(pipeline: Pipeline, schedule: Schedule) -> Entrant:
    """Forecast all of a schedule's games. What is noticed in many seasons is said once."""
    parts = []
    seasons_by_notice: dict[tuple[str, str], list[int]] = {}
    name = pipeline.recipe.name
    for game_set in track(schedule.game_sets, f"Forecasting {name}", at_once=True):
        with gathering(quietly=True) as notes:
            parts.append(pipeline.forecast(game_set))
        repeat(Notes(warnings=notes.warnings))
        for text in notes.notices:
            prefix = f"{game_set}: "
            if text.startswith(prefix):
                key = (game_set.gender, text.removeprefix(prefix))
                seasons_by_notice.setdefault(key, []).append(game_set.season)
            else:
                notice(text)

    for (gender, text), seasons in seasons_by_notice.items():
        notice(f"{gender.title()} {spans(set(seasons))}: {text}")
    if schedule.regular:
        name_absent_inputs(schedule.game_sets, parts)
    else:
        warn_of_idle_steps(pipeline.recipe, parts)
    return Entrant(name, schedule.chances(parts), pipeline, parts)


def like_with_like(entrants: dict[str, Entrant], schedule: Schedule) -> dict[str, pd.DataFrame]:
    """For each recipe that learnt from other games than the first, both when those are the same.

    A feature with a short history costs a recipe some training games. Without this, its verdict
    would be about those games, and not about the feature.
    """
    (first_name, first), *others = entrants.items()
    pairs = {}
    for name, entrant in others:
        first_limited = _on_shared_games(first, entrant, schedule)
        limited = _on_shared_games(entrant, first, schedule)
        if first_limited or limited:
            columns = {
                first_name: (first_limited or first).chances,
                name: (limited or entrant).chances,
            }
            pairs[name] = pd.DataFrame(columns)
    return pairs


def _on_shared_games(entrant: Entrant, other: Entrant, schedule: Schedule) -> Entrant | None:
    """The entrant, learning only from games that the other did too. None if it already does."""
    if not entrant.pipeline or not other.pipeline:
        return None
    twins = zip(entrant.parts, other.parts, strict=True)
    all_limits = [_limits(part, twin) for part, twin in twins]
    if not any(all_limits):
        return None

    parts = []
    with gathering(quietly=True):  # its notes are about a recipe that nobody asked for
        for game_set, part, limits in zip(
            schedule.game_sets, entrant.parts, all_limits, strict=True
        ):
            parts.append(entrant.pipeline.forecast(game_set, limits=limits) if limits else part)
    return Entrant(entrant.name, schedule.chances(parts))


def _limits(part: SeasonRun, other: SeasonRun) -> Limits:
    limits = {}
    for title, model in part.models.items():
        twin = other.models.get(title)
        # A recipe that asks for other games is meant to differ in them.
        if twin is None or _games_wanted(model) != _games_wanted(twin):
            continue
        shared = model.training.game_sets & twin.training.game_sets
        seasons = {season for _, season, _ in shared}
        if shared != model.training.game_sets and len(seasons) >= MIN_SEASONS:
            limits[title] = shared
    return limits


def _games_wanted(model: Trained) -> tuple[object, ...]:
    return model.spec.train_on, model.spec.pooled, model.spec.first_season
