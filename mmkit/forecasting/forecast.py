"""Forecast any number of seasons and genders with one recipe."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from mmkit.data.conventions import Seasons, listed, spans
from mmkit.data.dataset import Dataset, data_status
from mmkit.errors import MmkitError, some
from mmkit.forecasting.game_sets import GameSet
from mmkit.forecasting.pipeline import Pipeline, Registries, SeasonRun, Setup, for_regular_seasons
from mmkit.forecasting.postprocessing import with_markets_last
from mmkit.forecasting.registries import joined, member_registries, with_registry, with_used_objects
from mmkit.forecasting.run import Fit, Run
from mmkit.forecasting.tuned_models import Record, as_record, record_ids, with_tuned
from mmkit.kaggle.submissions import Layout, plan
from mmkit.loading.load import Data, load_data
from mmkit.notes import gathering, noted, notice, track, warn
from mmkit.plugin.registry import Registry
from mmkit.recipes.keywords import takes_keywords
from mmkit.recipes.reading import CHANGES, RecipeSource, load_recipe
from mmkit.recipes.recorded import was_scored_on_real_data
from mmkit.recipes.schema import INHERITED, TABLE_FEATURE, Key, Recipe
from mmkit.workers import Workers

Options = Mapping[str, Any]
"""The keywords that were given, from among `KEYWORDS`."""

_OF_THE_RUN = [
    Key(
        "Tuned models, by ID or as records, in place of the recipe's.",
        name="tuned",
        type="str, Record or a list of them",
    ),
    Key(
        "Python files of plugins, or plugin objects such as a `Feature`.",
        name="plugins",
        type="path, plugin or a list of them",
    ),
    Key("Worker processes. One for each core by default.", name="jobs", type=int),
    Key("The address of a Dask scheduler, which gets the model fits.", name="scheduler", type=str),
    Key(
        "Learn from later seasons too. No real entry could, so the result has a warning.",
        name="leave_one_out",
        type=bool,
    ),
    Key(
        "Use outside tables though they hold the tournament to forecast, to measure the leak.",
        name="allow_leaks",
        type=bool,
    ),
]
RUN_KEYWORDS = {key.name: key for key in _OF_THE_RUN}
KEYWORDS = CHANGES | RUN_KEYWORDS
"""What `forecast`, `submit`, `backtest`, `tune` and `explain` all take."""

LEAVE_ONE_OUT = (
    "LEAVE-ONE-SEASON-OUT: models also learnt from later seasons, which no real entry could do."
)
SET_BY_TUNING = (*INHERITED, "add_features", "outside")


@takes_keywords(KEYWORDS)
@noted
def forecast(
    season: Seasons | None = None,
    data: Data = None,
    recipe: RecipeSource = "default",
    *,
    gender: str | None = None,
    format: str | None = None,
    **options: Any,
) -> Run:
    """Forecast a tournament from the seasons before it. Unlike `submit`, this writes no entry.

    Parameters
    ----------
    season : int, str or list of int, optional
        Such as 2016 or "2015-2024". The latest in the data by default.
    data : path, Dataset or a list of them, optional
        Found in the usual places by default.
    recipe : str, path or Recipe, default "default"
        The name of an installed recipe, a TOML file, or an experiment's ID.
    gender : {"men", "women", "both"}, optional
        That of the year's competition by default.
    format : {"field", "all-pairs", "brackets"}, optional
        Which pairs to forecast. Those of the year's competition by default.
    **options
        The other parameters below. Most replace a key of the recipe, as in `load_recipe`.

    Returns
    -------
    Run
        Its `forecast` has the chances.

    Examples
    --------
    >>> run = mmkit.forecast(2016, mmkit.simulate(), gender="men", features=["seed", "elo"])
    >>> run.forecast.table.shape
    (2278, 4)
    >>> run.training().columns[-2:].tolist()
    ['seed', 'elo']
    """
    run = make_run(season, data, recipe, gender, format, options)
    warn_of_idle_steps(run.recipe, run.season_runs)
    return run


def make_run(
    season: Seasons | None,
    data: Data,
    recipe: RecipeSource,
    gender: str | None,
    format: str | None,
    options: Options,
    pinned: Sequence[Fit] = (),
    game_sets: list[GameSet] | None = None,
    keep_order: bool = False,
) -> Run:
    """The work of `forecast`. `pinned` gives the models' parameters, in place of a search.

    `game_sets` are forecast in place of the submission's pairs. `keep_order` is for `open_setups`.
    """
    records = _records(options)
    options = {**options, "tuned": records}
    with open_setups(data, [(recipe, options)], keep_order=keep_order) as setups:
        (setup,) = setups
        layout = plan(setup.data, season, gender, format)
        if records and not any(record.gender in layout.genders for record in records):
            first = records[0]
            raise MmkitError(f"{first.id} was tuned for the {first.gender}. Choose that --gender.")

        game_sets = game_sets or game_sets_of(layout)
        if game_sets[0].regular:
            setup = replace(setup, recipe=for_regular_seasons(setup, also=["adjust"]))
        else:
            describe_data(setup.data, layout)
        pipeline = Pipeline(setup, game_sets)
        season_runs = []
        for game_set in track(game_sets, f"Forecasting {setup.recipe.name}", at_once=True):
            with gathering() as notes:
                season_run = pipeline.forecast(game_set, _params_for(game_set, pinned))
            season_runs.append(replace(season_run, team_news=notes.team_news))

    _name_changed_models(records, season_runs)
    _warn_of_absent_ideas(setup, season_runs)
    as_run = with_used_objects(pipeline.recipe, setup.registry)
    return Run(as_run, setup.data, layout, season_runs, setup.leave_one_out, setup.allow_leaks)


@contextmanager
def open_setups(
    data: Data,
    recipes: Sequence[tuple[RecipeSource, Options]],
    teams: Iterable[int] = (),
    keep_order: bool = False,
) -> Iterator[list[Setup]]:
    """Load each recipe with its options. They share the data, and the first one's workers.

    With `keep_order` the steps run just as they are listed, as a stored entry's must.
    """
    loaded = [_load(source, options, keep_order) for source, options in recipes]
    registries = [registry for _, registry, _ in loaded]
    registries += [registry for _, _, members in loaded for registry in members.values()]
    dataset = load_data(data, teams, joined(registries))
    # What a plugin derived in an earlier run may rest on a file or setting that has since changed.
    leagues = {gender: league.afresh() for gender, league in dataset.leagues.items()}
    dataset = replace(dataset, leagues=leagues)

    records = [record for _, options in recipes for record in _records(options)]
    for record in records:
        if record.simulated and not dataset.simulated:
            raise MmkitError(f"{record.id} was tuned on simulated data. Tune it on the real data.")
    if dataset.simulated:
        for (source, _), (recipe, _, _) in zip(recipes, loaded, strict=True):
            _refuse_real_experiments([load_recipe(source), *recipe.inner_recipes])
    _, options = recipes[0]
    allow_leaks = bool(options.get("allow_leaks"))
    leave_one_out = bool(options.get("leave_one_out"))
    if leave_one_out:
        warn(LEAVE_ONE_OUT)

    with Workers(options.get("jobs"), options.get("scheduler")) as workers:
        yield [
            Setup(recipe, dataset, registry, workers, allow_leaks, leave_one_out, members)
            for recipe, registry, members in loaded
        ]


def _load(
    source: RecipeSource, options: Options, keep_order: bool
) -> tuple[Recipe, Registry, Registries]:
    """The recipe has the options' changes, and names a file for every plugin that it was given."""
    changes = {key: value for key, value in options.items() if key not in RUN_KEYWORDS}
    records = _records(options)
    recipe = with_tuned(load_recipe(source, **changes), records)
    _refuse_tuned_members(recipe)
    ignored = [key for key in SET_BY_TUNING if changes.get(key) is not None]
    if records and ignored:
        warn(
            "A tuned model keeps the settings that it was tuned with, "
            f"so it ignores the new {some(ignored)}."
        )

    given = listed(options.get("plugins") or ())
    recipe, registry = with_registry(recipe, given, changes)
    if not keep_order:
        recipe = with_markets_last(recipe)
    return recipe, registry, member_registries(recipe, given)


def _refuse_real_experiments(recipes: list[Recipe]) -> None:
    """An experiment does not remember where its data is, so a run may fall back on fiction."""
    for recipe in recipes:
        if was_scored_on_real_data(recipe.name):
            raise MmkitError(
                f"The experiment {recipe.name} was scored on real data, but this run has only the "
                "simulated league. Say where the real data is, with --data."
            )


def _refuse_tuned_members(recipe: Recipe) -> None:
    names = {model.name for model in [*recipe.men.models, *recipe.women.models]}
    for id in record_ids():
        if id in names:
            raise MmkitError(
                f"{id} is a tuned model. To use it alone, give it as --tuned. To combine it with "
                f"experiments, run `mmkit backtest --tuned {id}`, and give --model the ID of the "
                "experiment that this records."
            )


def reusable(options: Options) -> dict[str, Any]:
    """The options with lists for any iterators, which would serve only the first of two runs."""
    lists = {key: list(value) for key, value in options.items() if isinstance(value, Iterator)}
    return {**options, **lists}


def _records(options: Options) -> list[Record]:
    tuned = listed(options.get("tuned") or ())
    return [as_record(each) for each in tuned]


def game_sets_of(layout: Layout) -> list[GameSet]:
    """The pairs that a submission needs, season by season and gender by gender."""
    return [
        GameSet(gender, season, layout.pairs(gender, season))
        for season in layout.seasons
        for gender in layout.genders
    ]


def _params_for(game_set: GameSet, fits: Sequence[Fit]) -> dict[str, dict[str, Any]]:
    own = [fit for fit in fits if fit.season == game_set.season and fit.gender == game_set.gender]
    return {fit.model: fit.params for fit in own}


def describe_data(data: Dataset, layout: Layout) -> None:
    """Say how far the data goes in the latest season, and warn of any season that is cut short."""
    for gender in layout.genders:
        for season in layout.seasons:
            status, is_complete = data_status(data[gender], season)
            if not is_complete:
                warn(status)
            elif season == layout.seasons[-1]:
                notice(status)


def _name_changed_models(records: list[Record], season_runs: list[SeasonRun]) -> None:
    models = {
        title: model for season_run in season_runs for title, model in season_run.models.items()
    }
    for record in records:
        model = models.get(record.id)
        if model and abs(model.record.cv_log_loss - record.cv_log_loss) > 1e-9:
            notice(
                f"{record.id} keeps its parameters, but its games, inputs or code have changed "
                "since it was tuned."
            )


def _warn_of_absent_ideas(setup: Setup, season_runs: list[SeasonRun]) -> None:
    """A built-in that a season lacks gets a notice. One's own table or function deserves more."""
    objects = {plugin.name for plugin in setup.registry.objects}
    seasons: dict[tuple[str, str], set[int]] = {}
    for season_run in season_runs:
        steps = setup.recipe.features_of(season_run.gender)
        own = {step.title for step in steps if step.name in (TABLE_FEATURE, *objects)}
        for name in sorted(own & season_run.absent):
            seasons.setdefault((name, season_run.gender), set()).add(season_run.season)
    for (name, gender), lacking in seasons.items():
        warn(
            f"'{name}' has too few values for the {gender} of {spans(lacking)}, so it is not used."
        )


def warn_of_idle_steps(recipe: Recipe, season_runs: list[SeasonRun]) -> None:
    """Warn of each post-processing step whose file changed nothing in the whole run."""
    steps = []
    useful = []
    for season_run in season_runs:
        for step, change in zip(recipe[season_run.gender].post, season_run.changes, strict=True):
            steps.append(step)
            if len(change.rows):
                useful.append(step)

    for step in steps:
        if step.files and step not in useful:
            warn(
                f"'{step.name}' changed no forecast. "
                f"Check the season, gender and games in {some(step.files)}."
            )
