"""Compare recipes and other people's forecasts on the same past games."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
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
)
from mmkit.data.forecast import Forecast
from mmkit.data.league import League
from mmkit.data.metrics import LOSSES
from mmkit.errors import MmkitError, unknown
from mmkit.experiment.comparison import Comparison
from mmkit.experiment.entrants import Default, Entrant, like_with_like, run_entrant
from mmkit.experiment.leaks import find_suspects
from mmkit.experiment.ranking import table_of
from mmkit.experiment.recording import Recorder
from mmkit.experiment.records import Experiment, Tried, checked_note, ideas_tried
from mmkit.experiment.schedules import (
    Schedule,
    late_weeks,
    latest_seasons,
    tournaments,
)
from mmkit.forecasting.checks import warn_if_too_good
from mmkit.forecasting.forecast import KEYWORDS, Options, open_setups, reusable
from mmkit.forecasting.pipeline import Setup
from mmkit.kaggle.archive import read_ahead
from mmkit.kaggle.submissions import read_forecast
from mmkit.loading.load import Data
from mmkit.notes import Result, noted, notice, recording, warn
from mmkit.recipes.keywords import takes_keywords
from mmkit.recipes.reading import RecipeSource, load_recipe, short_name
from mmkit.recipes.schema import ModelSpec, OutsideSpec, Recipe, Settings, Step, declared_keys
from mmkit.recipes.short_forms import has_options
from mmkit.tables.files import TableSource
from mmkit.tables.headers import distinct

KindOfGames = Literal["tournaments", "regular"]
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
    experiments : dict of str to Experiment
        The record of each recipe, which `submit` takes as its recipe.
    table : DataFrame
        A row for each of those, laid out as in `experiments`, with its verdict against `default`.
    tried : int
        How many ideas the verdicts allow for. It is all that have been tried on any of these
        games, as in `experiments`.
    """

    comparison: Comparison
    games: str
    recipes: list[str]
    leave_one_out: bool
    simulated: bool
    experiments: dict[str, Experiment] = field(default_factory=dict, repr=False)
    table: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    tried: int = 1


@takes_keywords(KEYWORDS)
@noted
def backtest(
    seasons: Seasons | None = None,
    data: Data = None,
    recipes: OneOrMore[RecipeSource] = ("default",),
    files: OneOrMore[Forecast | TableSource] = (),
    *,
    games: KindOfGames = "tournaments",
    gender: str | None = None,
    add_features: Any = None,
    note: str | None = None,
    play_ins: bool = False,
    aliases: TableSource | None = None,
    **options: Any,
) -> Backtest:
    """Forecast past games from earlier seasons, and compare recipes and files on them.

    Each recipe is recorded as an experiment; see `experiments`.

    Parameters
    ----------
    seasons : int, str or list of int, optional
        Such as 2016 or "2015-2024". The last ten played by default.
    data : path, Dataset or a list of them, optional
        Found in the usual places by default.
    recipes : str, path or Recipe, or a list of them
        Names, files or experiments' IDs. The first is the reference, with which every other
        entrant is compared.
    files : path, DataFrame or Forecast, or a list of them
        Submissions; or for the regular season, tables of betting lines.
    games : {"tournaments", "regular"}
        Late regular seasons have thirty times as many games.
    gender : {"men", "women", "both"}, optional
        Both by default, if the data has both.
    add_features : str, dict, DataFrame, function or a list of them, optional
        Each makes one more entrant: the first recipe with that feature. They are written as
        `features` are.
    note : str, optional
        What you were trying, for the experiments' records. `default` gets it only if it is alone.
    play_ins : bool, default False
        Score the games before the first round too.
    aliases : path or DataFrame, optional
        Other names for the teams in a table of lines.
    **options
        The other parameters below. Most replace a key of every recipe, whose name then says so.
        `metric` is also what is scored, which is otherwise Brier. `tuned` makes one more entrant,
        whose search is run again for each season that it was tuned on.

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
    if games not in get_args(KindOfGames):
        raise unknown("kind of games", games, get_args(KindOfGames))
    note = checked_note(note or "")
    regular = games == "regular"
    files = [file for file in listed(files) if file is not None]
    submissions = [] if regular else [read_forecast(file) for file in files]
    teams = submissions[0].table.TeamA if submissions else ()
    runs = recipes_to_run(recipes, add_features, options)

    # Every entrant sees the same version of each file.
    with recording(), open_setups(data, runs, teams) as setups:
        dataset = setups[0].data
        genders = parse_genders(gender) if gender else dataset.leagues
        leagues = [dataset[each] for each in genders]
        read_ahead(dataset, genders)
        years = latest_seasons(leagues, regular) if seasons is None else parse_seasons(seasons)
        if regular:
            schedule = late_weeks(leagues, years)
        else:
            schedule = tournaments(leagues, years, submissions, play_ins)

        # Every recipe and file is checked before the slow work on any.
        ready = []
        for setup, (written, changes) in zip(setups, runs, strict=True):
            name = name_of(written, setup.recipe, changes)
            named = msgspec.structs.replace(setup.recipe, name=name)
            ready.append(_prepared(replace(setup, recipe=named, searches_again=True), schedule))
        if regular:
            others = _lines_and_benchmark(files, schedule, leagues, aliases)
        else:
            others = _submissions_and_benchmark(submissions, schedule)

        in_order = [run() for run in ready] + others
        names = distinct(entrant.name for entrant in in_order)
        entrants = dict(zip(names, in_order, strict=True))
        default = Default(in_order, schedule, setups[0])
        comparison = Comparison(
            schedule.games,
            pd.DataFrame({name: entrant.chances for name, entrant in entrants.items()}),
            metric,
            recipes=[name for name, entrant in entrants.items() if entrant.pipeline],
            suspects=find_suspects(entrants, default),
            like_with_like=like_with_like(entrants, schedule),
        )
        experiments = Recorder(comparison, default, note).record(entrants)

    tried = _luck_to_allow_for(comparison, list(experiments.values()))
    comparison = replace(comparison, tried=tried.independent)
    _warn_of_leaks(comparison)
    return Backtest(
        comparison,
        games,
        list(comparison.recipes),
        setups[0].leave_one_out,
        dataset.simulated,
        experiments,
        table_of([(experiment, tried) for experiment in experiments.values()]),
        tried.ideas,
    )


def _prepared(setup: Setup, schedule: Schedule) -> Callable[[], Entrant]:
    """Check a recipe now, and give the function that runs it. Both steps read its files."""
    with recording() as read_first:
        pipeline = schedule.pipeline(setup)
    _name_other_samplers(setup.recipe, int(schedule.games.Season.min()))

    def run() -> Entrant:
        with recording(read_first.values()) as read:
            entrant = run_entrant(pipeline, schedule)
        return replace(entrant, setup=setup, read=read)

    return run


def _name_other_samplers(recipe: Recipe, first_season: int) -> None:
    for model in [*recipe.men.models, *recipe.women.models]:
        is_searched_again = model.untuned_for(first_season) != model
        if is_searched_again and model.search and model.search.sampler:
            notice(
                f"'{model.title}' was tuned with a {model.search.sampler}, which no record can "
                "hold. Its search is run again with mmkit's own sampler."
            )


def _lines_and_benchmark(
    files: list[TableSource], schedule: Schedule, leagues: list[League], aliases: TableSource | None
) -> list[Entrant]:
    lines = [schedule.betting_line(file, leagues, aliases) for file in files]
    entrants = [Entrant(BETTING_LINE, line, is_file=True) for line in lines]
    return [*entrants, Entrant("plain rating benchmark", schedule.games.ByRating.to_numpy())]


def _submissions_and_benchmark(submissions: list[Forecast], schedule: Schedule) -> list[Entrant]:
    entrants = [
        Entrant(short_name(submission.name), schedule.chances_in(submission), is_file=True)
        for submission in submissions
    ]
    return [*entrants, Entrant("seed benchmark", schedule.games.BySeed.to_numpy())]


def _luck_to_allow_for(comparison: Comparison, experiments: list[Experiment]) -> Tried:
    """To be called better or worse, a recipe must stand out from all ideas tried on these games."""
    if experiments:
        games = experiments[0].games
        return ideas_tried([games])[games.id]
    unrecorded = max(len(comparison.recipes) - 1, 1)
    return Tried(unrecorded, unrecorded)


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


def recipes_to_run(
    recipes: OneOrMore[RecipeSource], add_features: object, options: Options
) -> list[tuple[Recipe, Options]]:
    """Each recipe with the options, and then the first with each added feature, and tuned."""
    loaded = [load_recipe(recipe) for recipe in listed(recipes)]
    if not loaded:
        raise MmkitError("A backtest needs at least one recipe. `score` compares files alone.")

    shared = reusable(options)
    tuned = shared.pop("tuned", None)
    runs: list[tuple[Recipe, Options]] = [(recipe, shared) for recipe in loaded]
    if add_features is not None:
        for feature in listed(add_features):
            runs.append((loaded[0], shared | {"add_features": [feature]}))
    if tuned:
        runs.append((loaded[0], shared | {"tuned": tuned}))
    return runs


def name_of(recipe: Recipe, changed: Recipe, options: Options) -> str:
    """What to call the recipe that the options made, such as "default (features: elo)"."""
    if "add_features" in options:
        (feature,) = options["add_features"]
        return f"with {_as_typed(feature, changed.men.features[-1])}"
    if options.get("tuned"):
        members = [*changed.men.models, *changed.women.models]
        tuned = [member.name for member in members if member.search or member.recipe]
        return f"{' + '.join(dict.fromkeys(tuned))}, tuned"
    if options.get("name"):
        return str(options["name"])

    differences = []
    for key in declared_keys(Settings):
        if options.get(key) is None or key in TERMS_OF_THE_BACKTEST:
            continue
        before = [getattr(recipe.as_written(gender), key) for gender in GENDERS]
        after = [getattr(changed.as_written(gender), key) for gender in GENDERS]
        if before != after:
            differences.append(f"{key}: {_in_words(after[0])}")
    return f"{recipe.name} ({'; '.join(differences)})" if differences else recipe.name


def _as_typed(feature: Any, step: Step) -> str:
    """As on the command line: "elo:k=20". An object goes by the name that its step got."""
    if has_options(feature):
        return feature
    if not isinstance(feature, dict):
        return step.title
    options = []
    for key, value in feature.items():
        if key != "name":
            items = listed(value)
            words = ["a DataFrame" if hasattr(item, "columns") else str(item) for item in items]
            options.append(f"{key}={','.join(words)}")
    return f"{step.name}:{','.join(options)}" if options else step.title


def _in_words(value: object) -> str:
    match value:
        case list():
            return ", ".join(map(_in_words, value)) or "none"
        case ModelSpec() | Step():
            return value.title
        case OutsideSpec():
            return value.name
        case float():
            return f"{value:g}"
        case bool():
            return str(value).lower()
    return str(value)
