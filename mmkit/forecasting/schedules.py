"""The past games on which forecasts are judged: tournaments, or late regular seasons."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mmkit.data.forecast import Floats, Forecast, all_pairs
from mmkit.data.league import League
from mmkit.errors import MmkitError, some
from mmkit.forecasting import regular
from mmkit.forecasting.leaks import LeakTest
from mmkit.forecasting.matchups import MIN_SEASONS
from mmkit.forecasting.pipeline import Pipeline, SeasonRun
from mmkit.forecasting.slates import CUTS, Slate, weeks
from mmkit.kaggle.submissions import DECIMALS
from mmkit.notes import gathering, notice
from mmkit.recipe_files import load_recipe
from mmkit.scoring.score import played_games

LATEST = 10  # seasons


@dataclass(frozen=True)
class Schedule:
    """The slates that a backtest forecasts, and those of their games that it scores."""

    slates: list[Slate]
    games: pd.DataFrame

    @property
    def regular(self) -> bool:
        return self.slates[0].regular

    def suited(self, pipeline: Pipeline) -> Pipeline:
        """The pipeline, with its recipe suited to these games."""
        return regular.for_regular_seasons(pipeline) if self.regular else pipeline

    def ready(self, pipeline: Pipeline) -> Pipeline:
        """The pipeline, suited to these games and checked."""
        pipeline = self.suited(pipeline)
        pipeline.check(self.slates)
        return pipeline

    def chances(self, parts: Sequence[SeasonRun]) -> Floats:
        """What a recipe's forecasts of the slates say of the games."""
        table = pd.concat([part.table for part in parts], ignore_index=True)
        if self.regular:
            return table.Pred.to_numpy()
        return self.chances_in(Forecast(table.round({"Pred": DECIMALS})))

    def chances_in(self, forecast: Forecast) -> Floats:
        return np.asarray(forecast.chance(self.games.Season, self.games.TeamA, self.games.TeamB))

    def leak_test(self, pipeline: Pipeline, by_default: Floats | None = None) -> LeakTest:
        """Without `default`'s chances, they are worked out on the pipeline's data."""
        if by_default is None:
            with gathering(quietly=True):  # its notes are about a recipe that nobody asked for
                default = self.ready(pipeline.with_recipe(load_recipe("default")))
                by_default = self.chances([default.forecast(slate) for slate in self.slates])
        return LeakTest(self.slates, self.games, by_default)


def latest_seasons(leagues: list[League], games: str) -> list[int]:
    """The last seasons played, of those that have earlier ones to learn from."""
    played = [league.seasons if games == "regular" else league.tournaments for league in leagues]
    shared = sorted(set.intersection(*map(set, played)))
    with_a_past = shared[MIN_SEASONS:]
    if not with_a_past:
        raise MmkitError("The data has too few seasons to choose from. Name some with --season.")
    return with_a_past[-LATEST:]


def tournaments(
    leagues: list[League], years: list[int], given: Sequence[Forecast] = (), play_ins: bool = False
) -> Schedule:
    """Those of these seasons' tournaments that have results, and that every `given` file covers."""
    slates, played, gaps = [], [], []
    for league in leagues:
        covered = [
            y for y in years if y in league.tournaments and all(f.has(league.gender, y) for f in given)
        ]
        if left_out := [year for year in years if year not in covered and not league.cancelled(year)]:
            lack = "results or a file's forecasts" if given else "results"
            gaps.append(f"Left out for lack of {lack}: {league.gender} {some(left_out, 12)}.")
            notice(gaps[-1])
        slates += [
            Slate(league.gender, year, all_pairs(year, league.require_field(year).teams)) for year in covered
        ]
        played += [played_games(league, year, play_ins) for year in covered]
    if not slates:
        raise MmkitError(" ".join(["There is no tournament to compare on.", *gaps, "Try --games regular."]))
    return Schedule(slates, pd.concat(played, ignore_index=True))


def late_weeks(leagues: list[League], years: list[int]) -> Schedule:
    """The last weeks of these regular seasons."""
    slates = []
    games = []
    for league in leagues:
        own = [week for year in years for week in league.derive(weeks, year)]
        slates += own
        games += [regular.described(league, week) for week in own]
        if left_out := [year for year in years if not league.derive(weeks, year)]:
            notice(f"Left out for lack of games after day {CUTS[0]}: {league.gender} {some(left_out, 12)}.")
    if not slates:
        raise MmkitError(f"The data has no games after day {CUTS[0]} in {some(years)}.")
    return Schedule(slates, pd.concat(games, ignore_index=True))
