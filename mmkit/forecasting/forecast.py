"""Forecast any number of seasons and genders with one recipe."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import msgspec
import numpy as np

from mmkit.data.conventions import OneOrMore, Seasons, listed
from mmkit.data.dataset import Dataset, data_status
from mmkit.errors import MmkitError, some
from mmkit.forecasting.games import Slate
from mmkit.forecasting.pipeline import Pipeline, SeasonRun
from mmkit.forecasting.run import Fit, Run
from mmkit.forecasting.tuned_models import Record, load_record, with_tuned
from mmkit.kaggle.submissions import Layout, plan
from mmkit.loading.load import Data, load_data
from mmkit.notes import noted, notice, track, warn
from mmkit.plugin.registry import Registry
from mmkit.recipes.reading import Changes, RecipeSource, load_recipe
from mmkit.recipes.schema import INHERITED, Recipe, Step
from mmkit.workers import Workers

LEAVE_ONE_OUT = (
    "LEAVE-ONE-SEASON-OUT: models also learnt from later seasons, which no real entry could do."
)
SET_BY_TUNING = (*INHERITED, "add_features", "outside")
NOT_OF_THE_RECIPE = ("jobs", "scheduler", "tuned", "leave_one_out", "allow_leaks", "plugins")


class Options(Changes, total=False):
    """What `submit`, `forecast`, `backtest`, `tune` and `explain` all take, beside the keys of a recipe."""

    jobs: int | None
    scheduler: str | None
    tuned: OneOrMore[str | Record]
    """Tuned models, in place of the recipe's."""
    leave_one_out: bool
    allow_leaks: bool
    """This and `leave_one_out` are for studies, and their results carry a warning."""


@noted
def forecast(
    season: Seasons | None = None,
    data: Data = None,
    recipe: RecipeSource = "default",
    *,
    gender: str | None = None,
    format: str | None = None,
    pinned: Sequence[Fit] = (),
    **options: Unpack[Options],
) -> Run:
    """Forecast each season from those before it. The latest season in the data is the default.

    `gender` and `format` default to that year's competition. Other keywords replace keys of the recipe.
    """
    run = make_run(season, data, recipe, gender, format, options, pinned)
    warn_of_idle_steps(run.recipe, run.parts)
    return run


def make_run(
    season: Seasons | None,
    data: Data,
    recipe: RecipeSource,
    gender: str | None,
    format: str | None,
    options: Options,
    pinned: Sequence[Fit] = (),
) -> Run:
    options["tuned"] = records = _records(options.get("tuned"))
    with open_run(data, recipe, options) as pipeline:
        layout = plan(pipeline.data, season, gender, format)
        if records and not any(record.gender in layout.genders for record in records):
            raise MmkitError(
                f"{records[0].id} was tuned for the {records[0].gender}. Choose that --gender."
            )
        describe_data(pipeline.data, layout)
        slates = [
            Slate(own, year, layout.pairs(own, year))
            for year in layout.seasons
            for own in layout.genders
        ]
        pipeline.check(slates)
        parts = forecast_slates(pipeline, slates, pinned)
    now = {member.title: member.record for part in parts for member in part.members if records}
    for record in records:
        if abs((now.get(record.id) or record).cv_log_loss - record.cv_log_loss) > 1e-9:
            notice(
                f"{record.id} keeps its parameters, but its games, inputs or code have changed since it was tuned."
            )
    return Run(pipeline.recipe, pipeline.data, layout, parts)


@contextmanager
def open_run(
    data: Data, source: RecipeSource, options: Options, teams: Iterable[int] = ()
) -> Iterator[Pipeline]:
    """The pipeline's recipe has the options' changes, and names every plugin file of the run."""
    with open_runs(data, [(source, options)], teams) as pipelines:
        yield pipelines[0]


@contextmanager
def open_runs(
    data: Data, runs: Sequence[tuple[RecipeSource, Options]], teams: Iterable[int] = ()
) -> Iterator[list[Pipeline]]:
    """A pipeline for each recipe and its options. They share the data, and the first one's workers."""
    recipes, registries = [], []
    for source, options in runs:
        recipe, registry = _load(source, options)
        recipes.append(recipe)
        registries.append(registry)

    dataset = load_data(data, teams, _joined(registries))
    # What a plugin derived in an earlier run may rest on a file or a setting that has since changed.
    leagues = {gender: league.afresh() for gender, league in dataset.leagues.items()}
    dataset = replace(dataset, leagues=leagues)

    _, options = runs[0]
    for record in _records(options.get("tuned")):
        if record.simulated and not dataset.simulated:
            raise MmkitError(f"{record.id} was tuned on simulated data. Tune it on the real data.")
    allow_leaks = options.get("allow_leaks", False)
    leave_one_out = options.get("leave_one_out", False)
    if leave_one_out:
        warn(LEAVE_ONE_OUT)
    with Workers(options.get("jobs"), options.get("scheduler")) as workers:
        yield [
            Pipeline(dataset, recipe, registry, workers, allow_leaks, leave_one_out)
            for recipe, registry in zip(recipes, registries, strict=True)
        ]


def _load(source: RecipeSource, options: Options) -> tuple[Recipe, Registry]:
    changes: Any = {key: value for key, value in options.items() if key not in NOT_OF_THE_RECIPE}
    records = _records(options.get("tuned"))
    recipe = with_tuned(load_recipe(source, **changes), records)
    if records and (idle := [key for key in SET_BY_TUNING if changes.get(key) is not None]):
        warn(
            f"A tuned model keeps the settings that it was tuned with, so it ignores the new {some(idle)}."
        )
    plugins = [*recipe.plugins, *listed(options.get("plugins") or ())]
    files = list(dict.fromkeys(str(plugin) for plugin in plugins if isinstance(plugin, str | Path)))
    return msgspec.structs.replace(recipe, plugins=files), Registry(plugins)


def _joined(registries: list[Registry]) -> Registry:
    """Every recipe's plugins once, so that the data is read with all of their sources."""
    plugins = {}
    for registry in registries:
        for entry in registry.plugins:
            plugins[entry.plugin.kind, entry.plugin.name, entry.code] = entry
    joined = copy.copy(registries[0])
    joined.plugins = list(plugins.values())
    joined.files = [file for registry in registries for file in registry.files]
    return joined


def forecast_slates(
    pipeline: Pipeline, slates: list[Slate], pinned: Sequence[Fit] = ()
) -> list[SeasonRun]:
    genders = list(dict.fromkeys(slate.gender for slate in slates))
    parts = []
    for slate in track(slates, f"Forecasting {pipeline.recipe.name}", at_once=True):
        _name_idle_teams(pipeline.data, slate)
        params = {
            fit.model: fit.params
            for fit in pinned
            if (fit.season, fit.gender) == (slate.season, slate.gender)
        }
        parts.append(pipeline.forecast(slate, params, genders))
    return parts


def describe_data(data: Dataset, layout: Layout) -> None:
    for gender in layout.genders:
        for season in layout.seasons:
            status, complete = data_status(data[gender], season)
            if not complete:
                warn(status)
            elif season == layout.seasons[-1]:
                notice(status)


def _records(tuned: OneOrMore[str | Record] | None) -> list[Record]:
    return [
        each if isinstance(each, Record) else load_record(str(each)) for each in listed(tuned or ())
    ]


def _name_idle_teams(data: Dataset, slate: Slate) -> None:
    if slate.regular:
        return
    league = data[slate.gender]
    asked = np.union1d(slate.pairs.TeamA.unique(), slate.pairs.TeamB.unique())
    if len(idle := np.setdiff1d(asked, league.snapshot(slate.season).teams)):
        names = some(league.names.get(team, team) for team in idle.tolist())
        notice(
            f"{slate}: teams with no games are rated like those with the worst records: {names}."
        )


def warn_of_idle_steps(recipe: Recipe, parts: list[SeasonRun]) -> None:
    done: list[tuple[Step, int]] = []
    for part in parts:
        steps = recipe[part.gender].post
        done += [(step, len(change.rows)) for step, change in zip(steps, part.changes, strict=True)]
    for step, _ in done:
        if step.files and not any(moved for other, moved in done if other == step):
            warn(
                f"'{step.name}' changed no forecast. Check the season, gender and games in {some(step.files)}."
            )
