"""Compare recipes and other people's forecasts on the same past games."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import msgspec
import pandas as pd

from mmkit.data.conventions import GENDERS, OneOrMore, Seasons, listed, parse_genders, parse_seasons
from mmkit.data.forecast import Forecast
from mmkit.data.metrics import LOSSES
from mmkit.errors import unknown
from mmkit.evaluation.comparison import Comparison
from mmkit.evaluation.entrants import Entrant, like_with_like, name_of, recipes_to_run, run_entrant
from mmkit.evaluation.leaks import find_suspects
from mmkit.evaluation.schedules import late_weeks, latest_seasons, tournaments
from mmkit.forecasting.checks import warn_if_too_good
from mmkit.forecasting.forecast import KEYWORDS, open_setups
from mmkit.kaggle.submissions import read_forecast
from mmkit.loading.load import Data
from mmkit.notes import Result, noted, warn
from mmkit.recipes.keywords import takes_keywords
from mmkit.recipes.reading import RecipeSource
from mmkit.recipes.short_forms import short_name
from mmkit.tables.files import TableSource
from mmkit.tables.headers import distinct

Games = Literal["tournaments", "regular"]
BETTING_LINE = "betting line"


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
