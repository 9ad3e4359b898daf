"""Run a backtest's recipes on its games, and `default` too, against which every idea is judged."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from mmkit import cache
from mmkit.data.conventions import GENDERS, spans
from mmkit.data.forecast import Floats
from mmkit.errors import MmkitError
from mmkit.experiment.schedules import Schedule, name_absent_inputs
from mmkit.forecasting.forecast import warn_of_idle_steps
from mmkit.forecasting.members import Trained
from mmkit.forecasting.pipeline import Limits, Pipeline, SeasonRun, Setup
from mmkit.forecasting.training import MIN_SEASONS
from mmkit.notes import Files, Notes, gathering, notice, repeat, track, warn
from mmkit.plugin.registry import Registry
from mmkit.recipes.reading import load_recipe


@dataclass(frozen=True)
class Entrant:
    """A recipe, a file or a benchmark, with its chance for each game."""

    name: str
    chances: Floats
    pipeline: Pipeline | None = None
    season_runs: Sequence[SeasonRun] = ()
    is_file: bool = False
    setup: Setup | None = None
    """With the recipe as it was given. The pipeline's has been suited to the games."""
    read: Files = field(default_factory=dict)
    """The user's files that the recipe read."""

    @property
    def lacks_games(self) -> bool:
        """Whether a feature with a short history has cost any of its models some games."""
        models = {model for each in self.season_runs for model in each.models.values()}
        return any(model.folds.rows.lacks_games(model.params) for model in models)


class Default:
    """What `default` makes of a backtest's games, whether or not it is one of the entrants."""

    def __init__(self, entrants: Iterable[Entrant], schedule: Schedule, setup: Setup) -> None:
        # The user's sources may have added to its data.
        sources = [file for file in setup.data.plugin_files if Path(file).exists()]
        self.recipe = load_recipe("default", plugins=sources)
        self.schedule = schedule
        self.setup = replace(
            setup, recipe=self.recipe, registry=Registry(sources), member_registries={}
        )

        first, *others = entrants
        self.is_first = self.is_same_as(first)
        """Whether it is the backtest's own reference."""
        self._asked_for = next(filter(self.is_same_as, [first, *others]), None)

    def is_same_as(self, entrant: Entrant) -> bool:
        """Whether an entrant is `default`, under any name."""
        if entrant.setup is None:
            return False
        # It has nothing to tune or to weigh, so the metric means nothing to it.
        recipe = load_recipe(entrant.setup.recipe, metric=None)
        return all(recipe.meaning(gender) == self.recipe.meaning(gender) for gender in GENDERS)

    @property
    def is_an_entrant(self) -> bool:
        """Whether the user asked for it."""
        return self._asked_for is not None

    @cached_property
    def entrant(self) -> Entrant:
        """With its pipeline and its models."""
        if self._asked_for:
            return self._asked_for
        with gathering(quietly=True):  # its notes are about a recipe that nobody asked for
            return run_entrant(self.schedule.pipeline(self.setup), self.schedule)

    @cached_property
    def chances(self) -> Floats | None:
        """From the cache, if it has scored these games before. None if it cannot forecast them."""
        if self._asked_for:
            return self._asked_for.chances
        data = [league.fingerprint for league in self.setup.data.leagues.values()]
        code = sorted({entry.code for entry in self.setup.registry.plugins if entry.built_in})
        key = cache.digest("default", self.schedule.games, data, code, self.setup.leave_one_out)
        try:
            return cache.remember(key, lambda: {"chances": self.entrant.chances})["chances"]
        except MmkitError as error:
            warn(
                "Nothing was checked for leaks or compared with 'default', since that cannot "
                f"forecast these games: {error}"
            )
            return None


def run_entrant(pipeline: Pipeline, schedule: Schedule) -> Entrant:
    """Forecast all of a schedule's games. What is noticed in many seasons is said once."""
    season_runs = []
    seasons_by_notice: dict[tuple[str, str, bool], list[int]] = {}
    name = pipeline.recipe.name
    for game_set in track(schedule.game_sets, f"Forecasting {name}", at_once=True):
        with gathering(quietly=True) as notes:
            season_runs.append(pipeline.forecast(game_set))
        repeat(Notes(warnings=notes.warnings))
        for text in notes.notices:
            prefix = f"{game_set}: "
            is_routine = text in notes.routine
            if text.startswith(prefix):
                key = (game_set.gender, text.removeprefix(prefix), is_routine)
                seasons_by_notice.setdefault(key, []).append(game_set.season)
            else:
                notice(text, is_routine)

    for (gender, text, is_routine), seasons in seasons_by_notice.items():
        notice(f"{gender.title()} {spans(set(seasons))}: {text}", is_routine)
    if schedule.regular:
        name_absent_inputs(schedule.game_sets, season_runs)
    else:
        warn_of_idle_steps(pipeline.recipe, season_runs)
    return Entrant(name, schedule.chances(season_runs), pipeline, season_runs)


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
    twins = zip(entrant.season_runs, other.season_runs, strict=True)
    all_limits = [_limits(season_run, twin) for season_run, twin in twins]
    if not any(all_limits):
        return None

    season_runs = []
    with gathering(quietly=True):  # its notes are about a recipe that nobody asked for
        for game_set, season_run, limits in zip(
            schedule.game_sets, entrant.season_runs, all_limits, strict=True
        ):
            season_runs.append(
                entrant.pipeline.forecast(game_set, limits=limits) if limits else season_run
            )
    return Entrant(entrant.name, schedule.chances(season_runs))


def _limits(season_run: SeasonRun, other: SeasonRun) -> Limits:
    limits = {}
    for title, model in season_run.models.items():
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
    return model.spec.train_on, model.spec.pooled, model.spec.first_season, model.spec.impute
