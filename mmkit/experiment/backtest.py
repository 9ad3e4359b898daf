"""Compare recipes and other people's forecasts on the same past games."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import msgspec
import pandas as pd

from mmkit.data.conventions import (
    GENDERS,
    OneOrMore,
    Seasons,
    listed,
    parse_genders,
    parse_seasons,
    spans,
)
from mmkit.data.forecast import Floats, Forecast
from mmkit.data.metrics import LOSSES
from mmkit.errors import MmkitError, unknown
from mmkit.experiment.comparison import Comparison
from mmkit.experiment.leaks import find_suspects
from mmkit.experiment.schedules import (
    Schedule,
    late_weeks,
    latest_seasons,
    name_absent_inputs,
    tournaments,
)
from mmkit.forecasting.checks import warn_if_too_good
from mmkit.forecasting.forecast import KEYWORDS, Options, open_setups, reusable, warn_of_idle_steps
from mmkit.forecasting.members import Trained
from mmkit.forecasting.pipeline import Limits, Pipeline, SeasonRun
from mmkit.forecasting.training import MIN_SEASONS
from mmkit.kaggle.submissions import read_forecast
from mmkit.loading.load import Data
from mmkit.notes import Notes, Result, gathering, noted, notice, repeat, track, warn
from mmkit.recipes.keywords import takes_keywords
from mmkit.recipes.reading import RecipeSource, load_recipe, short_name
from mmkit.recipes.schema import ModelSpec, OutsideSpec, Recipe, Settings, Step, declared_keys
from mmkit.tables.files import TableSource
from mmkit.tables.headers import distinct

Games = Literal["tournaments", "regular"]
BETTING_LINE = "betting line"
TERMS_OF_THE_BACKTEST = ("trials", "metric")
"""Keys that are the same for every entrant, and so are in no entrant's name."""


@dataclass(frozen=True)
class Backtest(Result):
    """What `backtest` returns.

    Attributes
    ----------
    comparison : Comparison
        Every entrant's forecasts, with `scores("Season")`, `differences()` and `suspects`.
    games : {"tournaments", "regular"}
        Which games were scored.
    recipes : list of str
        The entrants that are recipes.
    leave_one_out : bool
        Whether they learnt from later seasons too.
    simulated : bool
        Whether the data was the simulated league.
    """

    comparison: Comparison
    games: str
    recipes: list[str]
    leave_one_out: bool
    simulated: bool


@takes_keywords(KEYWORDS)
@noted
def backtest(
    seasons: Seasons | None = None,
    data: Data = None,
    recipes: OneOrMore[RecipeSource] = ("default",),
    files: OneOrMore[Forecast | TableSource] = (),
    *,
    games: Games = "tournaments",
    gender: str | None = None,
    add_features: OneOrMore[str | dict[str, Any]] | None = None,
    play_ins: bool = False,
    aliases: TableSource | None = None,
    **options: Any,
) -> Backtest:
    """Forecast past games from earlier seasons, and compare recipes and files on them.

    Parameters
    ----------
    seasons : int, str or list of int, optional
        Such as 2016 or "2015-2024". The last ten played by default.
    data : path, Dataset or a list of them, optional
        Found in the usual places by default.
    recipes : str, path or Recipe, or a list of them
        The first is the reference, with which every other entrant is compared.
    files : path, DataFrame or Forecast, or a list of them
        Submissions; or for the regular season, tables of betting lines.
    games : {"tournaments", "regular"}
        Late regular seasons have thirty times as many games.
    gender : {"men", "women", "both"}, optional
        Both by default, if the data has both.
    add_features : str, dict or a list of them, optional
        Each makes one more entrant: the first recipe with that feature.
    play_ins : bool, default False
        Score the games before the first round too.
    aliases : path or DataFrame, optional
        Other names for the teams in a table of lines.
    **options
        The other parameters below. Most replace a key of every recipe, whose name then says so.
        `metric` is also what is scored, which is otherwise Brier.

    Returns
    -------
    Backtest

    Examples
    --------
    >>> result = mmkit.backtest("2015-2016", mmkit.simulate(), gender="men", add_features="seed")
    >>> result.comparison.scores("Season").columns.tolist()
    ['default', 'with seed', 'seed benchmark']
    """
    metric = str(options.get("metric") or "brier")
    if metric not in LOSSES:
        raise unknown("metric", metric, LOSSES)
    if games not in get_args(Games):
        raise unknown("kind of games", games, get_args(Games))
    regular = games == "regular"
    files = [file for file in listed(files) if file is not None]
    submissions = [] if regular else [read_forecast(file) for file in files]
    teams = submissions[0].table.TeamA if submissions else ()
    runs = recipes_to_run(recipes, add_features, options)

    with open_setups(data, runs, teams) as setups:
        dataset = setups[0].data
        genders = parse_genders(gender) if gender else dataset.leagues
        leagues = [dataset[each] for each in genders]
        years = latest_seasons(leagues, regular) if seasons is None else parse_seasons(seasons)
        if regular:
            schedule = late_weeks(leagues, years)
        else:
            schedule = tournaments(leagues, years, submissions, play_ins)

        # Every recipe and file is checked before the slow work on any.
        pipelines = []
        for setup, (written, changes) in zip(setups, runs, strict=True):
            name = name_of(written, setup.recipe, changes)
            named = msgspec.structs.replace(setup.recipe, name=name)
            pipelines.append(schedule.pipeline(replace(setup, recipe=named)))
        others = []
        if regular:
            for file in files:
                line = schedule.betting_line(file, leagues, aliases)
                others.append(Entrant(BETTING_LINE, line, is_file=True))
            others.append(Entrant("plain rating benchmark", schedule.games.ByRating.to_numpy()))
        else:
            for submission in submissions:
                chances = schedule.chances_in(submission)
                others.append(Entrant(short_name(submission.name), chances, is_file=True))
            others.append(Entrant("seed benchmark", schedule.games.BySeed.to_numpy()))

        in_order = [run_entrant(pipeline, schedule) for pipeline in pipelines] + others
        names = distinct(entrant.name for entrant in in_order)
        entrants = dict(zip(names, in_order, strict=True))
        comparison = Comparison(
            schedule.games,
            pd.DataFrame({name: entrant.chances for name, entrant in entrants.items()}),
            metric,
            recipes=[name for name, entrant in entrants.items() if entrant.pipeline],
            suspects=find_suspects(entrants, schedule, setups[0]),
            like_with_like=like_with_like(entrants, schedule),
        )

    _warn_of_leaks(comparison)
    leave_one_out = setups[0].leave_one_out
    return Backtest(comparison, games, list(comparison.recipes), leave_one_out, dataset.simulated)


def _warn_of_leaks(comparison: Comparison) -> None:
    for name, chances in comparison.forecasts.items():
        covered = comparison.games.assign(Pred=chances)[chances.notna()]
        for gender in GENDERS:
            warn_if_too_good(str(name), gender, covered)
    for name, cause in comparison.suspects.items():
        warn(f"'{name}' is too good to be honest. {cause}")

    if BETTING_LINE in comparison.forecasts:
        differences = comparison.against(BETTING_LINE).differences()
        better = differences[(differences.who == "all") & (differences.verdict == "better")]
        for name in better.entrant:
            if not name.startswith(BETTING_LINE):  # one file of lines may beat another
                warn(
                    f"'{name}' clearly beats the betting line. "
                    "Suspect a leak, or a fault in the file of lines."
                )


@dataclass(frozen=True)
class Entrant:
    """A recipe, a file or a benchmark, with its chance for each game."""

    name: str
    chances: Floats
    pipeline: Pipeline | None = None
    season_runs: Sequence[SeasonRun] = ()
    is_file: bool = False


def recipes_to_run(
    recipes: OneOrMore[RecipeSource], add_features: object, options: Options
) -> list[tuple[Recipe, Options]]:
    """Each recipe with the options, and then the first one with each of `add_features`."""
    loaded = [load_recipe(recipe) for recipe in listed(recipes)]
    if not loaded:
        raise MmkitError("A backtest needs at least one recipe. `score` compares files alone.")

    shared = reusable(options)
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
    season_runs = []
    seasons_by_notice: dict[tuple[str, str], list[int]] = {}
    name = pipeline.recipe.name
    for game_set in track(schedule.game_sets, f"Forecasting {name}", at_once=True):
        with gathering(quietly=True) as notes:
            season_runs.append(pipeline.forecast(game_set))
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
    return model.spec.train_on, model.spec.pooled, model.spec.first_season
