"""The past games on which forecasts are judged: tournaments, or late regular seasons."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from mmkit import cache
from mmkit.data.conventions import GENDERS, spans
from mmkit.data.forecast import Floats, Forecast, all_pairs, from_margins
from mmkit.data.league import League
from mmkit.data.ratings import HOME_EDGE, plain_ratings
from mmkit.errors import MmkitError, some
from mmkit.evaluation.score import played_games
from mmkit.forecasting.game_sets import LATE_WEEKS, WEEK, GameSet, weeks
from mmkit.forecasting.pipeline import Pipeline, SeasonRun, Setup, for_regular_seasons
from mmkit.forecasting.training import MIN_SEASONS
from mmkit.kaggle.submissions import DECIMALS
from mmkit.markets import game_lines
from mmkit.notes import notice
from mmkit.recipes.schema import Recipe
from mmkit.tables.files import TableSource
from mmkit.workers import one_thread

LATEST = 10  # seasons that are judged, unless the user chooses
GOOD_SHARE = 1 / 3  # of teams that count as good; a tournament takes a fifth
PLAIN_RATING_SPREAD = 12.0  # points by which a margin strays from a plain rating's forecast
# The weeks are counted, since their dates differ from season to season.
LAST_WEEKS = f"the regular season's last {len(LATE_WEEKS)} weeks"


@dataclass(frozen=True)
class Schedule:
    """The game sets that a backtest forecasts, and those of their games that it scores."""

    game_sets: list[GameSet]
    games: pd.DataFrame
    """Season, Gender, TeamA, TeamB, Margin and Won. For weeks, in order, with DayNum and Week."""

    @property
    def regular(self) -> bool:
        """Whether its games are regular seasons', and not tournaments'."""
        return self.game_sets[0].regular

    def suited(self, setup: Setup) -> Recipe:
        """The recipe, as it is used for these games."""
        return for_regular_seasons(setup) if self.regular else setup.recipe

    def pipeline(self, setup: Setup) -> Pipeline:
        """The recipe, ready to forecast these games."""
        return Pipeline(replace(setup, recipe=self.suited(setup)), self.game_sets)

    def chances(self, season_runs: Sequence[SeasonRun]) -> Floats:
        """What a recipe's forecasts of the game sets say of the games."""
        table = pd.concat([season_run.table for season_run in season_runs], ignore_index=True)
        if self.regular:
            return table.Pred.to_numpy()
        # Rounded, so that a recipe scores as its submission would.
        return self.chances_in(Forecast(table.round({"Pred": DECIMALS})))

    def chances_in(self, forecast: Forecast) -> Floats:
        """What a submission says of the games."""
        return np.asarray(forecast.chance(self.games.Season, self.games.TeamA, self.games.TeamB))

    def betting_line(
        self, file: TableSource, leagues: list[League], aliases: TableSource | None
    ) -> Floats:
        """The market's chances in regular-season games, with NaN for those that have no line."""
        games = self.games.assign(Pred=self.games.ByRating)  # only to spot wrong signs
        by_gender = [
            game_lines(file, league, games[games.Gender == league.gender], aliases)
            for league in leagues
        ]
        market = pd.concat(by_gender).reindex(games.index)
        if market.isna().all():
            raise MmkitError(
                "The file of lines covers none of these games. Check its seasons and gender."
            )
        return np.asarray(market, np.float64)


def latest_seasons(leagues: list[League], regular: bool) -> list[int]:
    """The last seasons played, of those that have earlier ones to learn from."""
    played = [set(league.seasons if regular else league.tournaments) for league in leagues]
    with_a_past = sorted(set.intersection(*played))[MIN_SEASONS:]
    if not with_a_past:
        raise MmkitError("The data has too few seasons to choose from. Name some with --season.")
    return with_a_past[-LATEST:]


def tournaments(
    leagues: list[League], years: list[int], files: Sequence[Forecast] = (), play_ins: bool = False
) -> Schedule:
    """Those of these seasons' tournaments that have results, and that all the `files` cover."""
    game_sets = []
    games = []
    gaps = []
    for league in leagues:
        left_out = []
        for year in years:
            if year in league.tournaments and all(file.has(league.gender, year) for file in files):
                pairs = all_pairs(year, league.require_field(year).teams)
                game_sets.append(GameSet(league.gender, year, pairs))
                games.append(played_games(league, year, play_ins))
            elif not league.cancelled(year):
                left_out.append(year)
        if left_out:
            lack = "results or a file's forecasts" if files else "results"
            gap = f"Left out for lack of {lack}: {league.gender} {some(left_out, 12)}."
            gaps.append(gap)
            notice(gap)

    if not game_sets:
        sentences = ["There is no tournament to compare on.", *gaps, "Try --games regular."]
        raise MmkitError(" ".join(sentences))
    return Schedule(game_sets, pd.concat(games, ignore_index=True))


def late_weeks(leagues: list[League], years: list[int]) -> Schedule:
    """The last weeks of these regular seasons."""
    game_sets = []
    games = []
    for league in leagues:
        own = [week for year in years for week in league.derive(weeks, year)]
        game_sets += own
        games += [with_plain_forecast(league, week) for week in own]
        if left_out := [year for year in years if not league.derive(weeks, year)]:
            notice(
                f"Left out for lack of games in {LAST_WEEKS}: {league.gender} {some(left_out, 12)}."
            )

    if not game_sets:
        raise MmkitError(f"The data has no games in {LAST_WEEKS} of {some(years)}.")
    return Schedule(game_sets, pd.concat(games, ignore_index=True))


def with_plain_forecast(league: League, week: GameSet) -> pd.DataFrame:
    """The week's games, with what a plain rating made of them beforehand."""
    key = cache.digest("plain forecast", league.fingerprint, week.season, week.day)
    forecast = cache.remember(key, partial(_plain_forecast, league, week))
    return week.pairs.assign(Gender=league.gender, Week=week.day, **forecast)


def _plain_forecast(league: League, week: GameSet) -> cache.Arrays:
    snapshot = league.snapshot(week.season, week.day)
    with one_thread():
        ratings = plain_ratings(snapshot.games, snapshot.teams)

    games = week.pairs
    rating_a = ratings.reindex(games.TeamA, fill_value=0).to_numpy()
    rating_b = ratings.reindex(games.TeamB, fill_value=0).to_numpy()
    margins = rating_a - rating_b + HOME_EDGE * games.Home
    return {
        "Good": np.minimum(rating_a, rating_b) >= ratings.quantile(1 - GOOD_SHARE),
        "ByRating": from_margins(margins, PLAIN_RATING_SPREAD),
    }


def name_absent_inputs(all_weeks: list[GameSet], season_runs: list[SeasonRun]) -> None:
    """Say once for each input which of the games were forecast without it."""
    lacking: dict[str, list[GameSet]] = {}
    for week, season_run in zip(all_weeks, season_runs, strict=True):
        for name in sorted(season_run.absent):
            lacking.setdefault(name, []).append(week)

    total = sum(len(week.pairs) for week in all_weeks)
    for name, without in lacking.items():
        used_for = total - sum(len(week.pairs) for week in without)
        if used_for:
            notice(
                f"'{name}' was used for {used_for:,} of the {total:,} games. "
                f"It has no values for {_which_weeks(without, all_weeks)}."
            )
        else:
            notice(f"'{name}' has no values in any of these weeks, so it was not used.")


def name_weeks(days: Iterable[int]) -> str:
    """The weeks that follow these days, such as "weeks 1-2 of the regular season's last 6"."""
    numbers = {(day - LATE_WEEKS.start) // WEEK + 1 for day in days}
    noun = "week" if len(numbers) == 1 else "weeks"
    return f"{noun} {spans(numbers)} of the regular season's last {len(LATE_WEEKS)}"


def _which_weeks(chosen: list[GameSet], all_weeks: list[GameSet]) -> str:
    """Such as "the men of 2022-2024 in weeks 1-2 of the regular season's last 6"."""
    phrases = []
    for gender in GENDERS:
        own = [week for week in chosen if week.gender == gender]
        if not own:
            continue
        seasons = {week.season for week in own}
        phrase = f"the {gender} of {spans(seasons)}"
        whole = [week for week in all_weeks if week.gender == gender and week.season in seasons]
        if len(own) < len(whole):
            phrase += f" in {name_weeks(week.day for week in own)}"
        phrases.append(phrase)
    return "; ".join(phrases)
