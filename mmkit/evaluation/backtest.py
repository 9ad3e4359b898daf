"""Compare recipes and other people's forecasts on the same past games."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Unpack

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
from mmkit.evaluation.comparison import Comparison
from mmkit.evaluation.leaks import on_shared_games
from mmkit.evaluation.schedules import (
    BETTING_LINE,
    Schedule,
    betting_line,
    late_weeks,
    latest_seasons,
    name_absent_inputs,
    tournaments,
)
from mmkit.forecasting.cautions import warn_if_too_good
from mmkit.forecasting.forecast import Options, forecast_slates, open_runs, warn_of_idle_steps
from mmkit.forecasting.pipeline import Pipeline, SeasonRun
from mmkit.kaggle.submissions import read_forecast
from mmkit.loading.load import Data
from mmkit.notes import Notes, Result, gathering, note, noted, warn
from mmkit.recipes.reading import RecipeSource, load_recipe, short_name
from mmkit.recipes.schema import ModelSpec, OutsideSpec, Recipe, Step
from mmkit.tables.files import TableSource
from mmkit.tables.headers import distinct

# Other keys, such as `trials` and `metric`, are the terms of the backtest and rename nobody.
NAMED_KEYS = (
    "features",
    "outside",
    "models",
    "ensemble",
    "post",
    "pooled",
    "half_life",
    "train_on",
    "first_season",
)


def recipes_to_run(
    recipes: OneOrMore[RecipeSource], options: Options
) -> list[tuple[Recipe, Options]]:
    """Each recipe with the options, and then the first one with each of `add_features`."""
    loaded = [load_recipe(recipe) for recipe in listed(recipes)]
    if not loaded:
        raise MmkitError("A backtest needs at least one recipe. `score` compares files alone.")
    # An iterator would serve only the first recipe.
    shared: Any = {
        key: list(value) if isinstance(value, Iterator) else value for key, value in options.items()
    }
    added = shared.pop("add_features", None)
    runs = [(recipe, shared) for recipe in loaded]
    for feature in [] if added is None else listed(added):
        runs.append((loaded[0], shared | {"add_features": [feature]}))
    return runs


def name_of(recipe: Recipe, changed: Recipe, options: Options) -> str:
    """What to call the recipe that the options made, such as "default (features: elo)"."""
    if "add_features" in options:
        (feature,) = listed(options["add_features"])
        return f"with {_as_typed(feature)}"
    if name := options.get("name"):
        return name
    if options.get("tuned"):
        return f"{recipe.name}, tuned"
    differences = []
    for key in NAMED_KEYS:
        before = [getattr(recipe.as_written(gender), key) for gender in GENDERS]
        after = [getattr(changed.as_written(gender), key) for gender in GENDERS]
        if options.get(key) is not None and before != after:
            differences.append(f"{key}: {_in_words(after[0])}")
    return f"{recipe.name} ({'; '.join(differences)})" if differences else recipe.name


def _as_typed(feature: Any) -> str:
    """As on the command line: "elo:k=20"."""
    if isinstance(feature, str):
        return feature
    options = []
    for key, value in feature.items():
        if key != "name":
            words = [
                str(item) if not hasattr(item, "columns") else "a DataFrame"
                for item in listed(value)
            ]
            options.append(f"{key}={','.join(words)}")
    return f"{feature['name']}:{','.join(options)}" if options else str(feature["name"])


def _in_words(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_in_words, value)) or "none"
    if isinstance(value, ModelSpec):
        return value.title
    if isinstance(value, Step | OutsideSpec):
        return value.name
    if isinstance(value, float):
        return f"{value:g}"
    return str(value).lower() if isinstance(value, bool) else str(value)


GAMES = ("tournaments", "regular")


@dataclass(frozen=True)
class Backtest(Result):
    comparison: Comparison
    games: str
    recipes: list[str]
    """The entrants that are recipes."""
    leave_one_out: bool
    simulated: bool


@dataclass(frozen=True)
class Entrant:
    """A recipe, a file or a benchmark, with its chance for each game."""

    name: str
    chances: Floats
    pipeline: Pipeline | None = None
    parts: Sequence[SeasonRun] = ()
    is_file: bool = False


@noted
def backtest(
    seasons: Seasons | None = None,
    data: Data = None,
    recipes: OneOrMore[RecipeSource] = ("default",),
    files: OneOrMore[Forecast | TableSource] = (),
    *,
    games: Literal["tournaments", "regular"] = "tournaments",
    gender: str | None = None,
    play_ins: bool = False,
    aliases: TableSource | None = None,
    **options: Unpack[Options],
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
    play_ins : bool
        Score the games before the first round too.
    aliases : path or DataFrame, optional
        Other names for the teams in a table of lines.
    **options
        Each of `add_features` makes one more entrant: the first recipe with that feature. Other
        keywords replace keys of every recipe, and its name then says so. `metric` is also what is
        scored, which is otherwise Brier.

    Returns
    -------
    Backtest
        Its `comparison` has `scores("Season")`, `differences()` and `suspects`.
    """
    metric = str(options.get("metric") or "brier")
    if metric not in LOSSES:
        raise unknown("metric", metric, LOSSES)
    if games not in GAMES:
        raise unknown("kind of games", games, GAMES)
    files = [file for file in listed(files) if file is not None]
    submissions = [read_forecast(file) for file in files if games == "tournaments"]
    teams = submissions[0].table.TeamA if submissions else ()
    runs = recipes_to_run(recipes, options)

    with open_runs(data, runs, teams) as opened:
        dataset = opened[0].data
        leagues = [dataset[each] for each in (parse_genders(gender) if gender else dataset.leagues)]
        years = latest_seasons(leagues, games) if seasons is None else parse_seasons(seasons)
        if games == "regular":
            schedule = late_weeks(leagues, years)
        else:
            schedule = tournaments(leagues, years, submissions, play_ins)

        pipelines = []
        for pipeline, (recipe, changes) in zip(opened, runs, strict=True):
            named = msgspec.structs.replace(
                pipeline.recipe, name=name_of(recipe, pipeline.recipe, changes)
            )
            pipelines.append(schedule.ready(pipeline.with_recipe(named)))

        others = []
        if games == "regular":
            for file in files:
                line = betting_line(file, leagues, schedule.games, aliases)
                others.append(Entrant(BETTING_LINE, line, is_file=True))
            others.append(Entrant("plain rating benchmark", schedule.games.ByRating.to_numpy()))
        else:
            for submission in submissions:
                others.append(
                    Entrant(
                        short_name(submission.name), schedule.chances_in(submission), is_file=True
                    )
                )
            others.append(Entrant("seed benchmark", schedule.games.BySeed.to_numpy()))

        entrants = [_run(pipeline, schedule) for pipeline in pipelines] + others
        by_name = dict(zip(distinct(entrant.name for entrant in entrants), entrants, strict=True))
        comparison = Comparison(
            schedule.games,
            pd.DataFrame({name: entrant.chances for name, entrant in by_name.items()}),
            metric,
            recipes=list(by_name)[: len(pipelines)],
            suspects=dict(_suspects(by_name, schedule, pipelines[0])),
            like_with_like=dict(_like_with_like(by_name, schedule)),
        )
    _warn_of_leaks(comparison)
    leave_one_out = options.get("leave_one_out", False)
    return Backtest(comparison, games, list(comparison.recipes), leave_one_out, dataset.simulated)


def _run(pipeline: Pipeline, schedule: Schedule) -> Entrant:
    with gathering(quietly=True) as notes:
        parts = forecast_slates(pipeline, schedule.slates)
    note(Notes(_once_for_all_seasons(notes.notices), notes.warnings))
    if schedule.regular:
        name_absent_inputs(schedule.slates, parts)
    else:
        warn_of_idle_steps(pipeline.recipe, parts)
    return Entrant(pipeline.recipe.name, schedule.chances(parts), pipeline, parts)


def _once_for_all_seasons(notices: list[str]) -> list[str]:
    """Join "Men 2015: this" and "Men 2016: this" into "Men 2015-2016: this"."""
    others = []
    seasons: dict[tuple[str, str], list[int]] = {}
    for text in notices:
        if found := re.fullmatch(r"(Men|Women) (\d{4}): (.*)", text):
            who, season, what = found.groups()
            seasons.setdefault((who, what), []).append(int(season))
        else:
            others.append(text)
    return others + [f"{who} {spans(years)}: {what}" for (who, what), years in seasons.items()]


def _like_with_like(
    entrants: dict[str, Entrant], schedule: Schedule
) -> Iterator[tuple[str, pd.DataFrame]]:
    """The reference and each recipe that learnt from other games, when both learn from the same."""

    def limited(entrant: Entrant, other: Entrant) -> Floats | None:
        if not entrant.pipeline or not other.pipeline:
            return None
        parts = on_shared_games(entrant.pipeline, schedule.slates, entrant.parts, other.parts)
        return None if parts is None else schedule.chances(parts)

    reference, *names = entrants
    for name in names:
        changed = {
            reference: limited(entrants[reference], entrants[name]),
            name: limited(entrants[name], entrants[reference]),
        }
        if any(chances is not None for chances in changed.values()):
            columns = {
                key: entrants[key].chances if new is None else new for key, new in changed.items()
            }
            yield name, pd.DataFrame(columns)


def _suspects(
    entrants: dict[str, Entrant], schedule: Schedule, pipeline: Pipeline
) -> Iterator[tuple[str, str]]:
    """The entrants that know more than an honest forecast can, with the likely cause."""
    by_default = _by_default(list(entrants.values()), schedule, pipeline)
    only_built_ins = not any(map(_has_the_users_own, entrants.values()))
    # Real tables may have been added to, which is checked where `default` has run anyway.
    if only_built_ins and (by_default is None or pipeline.data.simulated):
        return
    try:
        test = schedule.leak_test(pipeline, by_default)
    except MmkitError as error:
        warn(f"Nothing was checked for leaks, since 'default' cannot forecast these games: {error}")
        return
    for name, entrant in entrants.items():
        cause = None
        if entrant.pipeline:
            cause = test.of_recipe(entrant.pipeline, entrant.parts, entrant.chances)
        elif entrant.is_file:
            cause = test.of_file(entrant.chances)
        if cause:
            yield name, cause


def _has_the_users_own(entrant: Entrant) -> bool:
    """Whether it has a file or a plugin of the user's. Built-in plugins see only snapshots."""
    if not entrant.pipeline:
        return entrant.is_file
    if not all(entry.built_in for entry in entrant.pipeline.registry.plugins):
        return True
    for gender in GENDERS:
        settings = entrant.pipeline.recipe[gender]
        borrows = not all(model.learns for model in settings.models)
        if borrows or settings.outside or any(step.files for step in settings.post):
            return True
    return False


def _by_default(entrants: list[Entrant], schedule: Schedule, pipeline: Pipeline) -> Floats | None:
    """`default`'s chances, if it is one of the entrants."""
    default = schedule.suited(pipeline.with_recipe(load_recipe("default"))).recipe
    for entrant in entrants:
        if entrant.pipeline and all(
            entrant.pipeline.recipe[gender] == default[gender] for gender in GENDERS
        ):
            return entrant.chances
    return None


def _warn_of_leaks(comparison: Comparison) -> None:
    for name, chances in comparison.forecasts.items():
        for gender in GENDERS:
            warn_if_too_good(
                str(name), gender, comparison.games.assign(Pred=chances)[chances.notna()]
            )
    for name, cause in comparison.suspects.items():
        warn(f"'{name}' is too good to be honest. {cause}")
    line = BETTING_LINE
    if line in comparison.forecasts:
        against = (
            comparison.against(line).differences().query("who == 'all' and verdict == 'better'")
        )
        for name in against.entrant[~against.entrant.str.startswith(line)]:
            warn(
                f"'{name}' clearly beats the betting line. Suspect a leak, or a fault in the file of lines."
            )
