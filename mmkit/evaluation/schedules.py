"""The past games on which forecasts are judged: tournaments, or late regular seasons."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
import pandas as pd

from mmkit.data.conventions import GENDERS, spans
from mmkit.data.forecast import Floats, Forecast, all_pairs, from_margins
from mmkit.data.league import League
from mmkit.data.ratings import rate_margins
from mmkit.errors import MmkitError, some
from mmkit.evaluation.leaks import LeakTest
from mmkit.evaluation.score import played_games
from mmkit.forecasting.games import CUTS, Slate, weeks
from mmkit.forecasting.matchups import MIN_SEASONS
from mmkit.forecasting.pipeline import Pipeline, SeasonRun
from mmkit.kaggle.submissions import DECIMALS
from mmkit.markets import game_lines
from mmkit.notes import gathering, notice
from mmkit.plugin.kinds import Postprocessor
from mmkit.recipes.reading import load_recipe
from mmkit.tables.files import TableSource
from mmkit.workers import one_thread

BETTING_LINE = "betting line"
GOOD = 1 / 3  # the share of teams that count as good; a tournament takes a fifth
HOME_EDGE, GAME_SPREAD = 3.0, 12.0  # points, for the benchmark


def betting_line(
    file: TableSource, leagues: list[League], games: pd.DataFrame, aliases: TableSource | None
) -> Floats:
    """The market's chances, with NaN for the games that have no line."""
    reference = games.assign(Pred=games.ByRating)  # only to spot wrong signs
    found = [
        game_lines(file, league, reference[games.Gender == league.gender], aliases)
        for league in leagues
    ]
    market = pd.concat(found).reindex(games.index)
    if market.isna().all():
        raise MmkitError(
            "The file of lines covers none of these games. Check its seasons and gender."
        )
    return np.asarray(market, np.float64)


def name_absent_inputs(slates: list[Slate], parts: list[SeasonRun]) -> None:
    """Say once for each input which of the games were forecast without it."""
    lacking: dict[str, list[Slate]] = {}
    for slate, part in zip(slates, parts, strict=True):
        absent = {name for member in part.members if member.inputs for name in member.inputs.absent}
        for name in sorted(absent):
            lacking.setdefault(name, []).append(slate)
    total = sum(len(slate.pairs) for slate in slates)
    for name, without in lacking.items():
        count = sum(len(slate.pairs) for slate in without)
        if count == total:
            notice(f"'{name}' has no values in any of these weeks, so it was not used.")
        else:
            notice(
                f"'{name}' was used for {total - count:,} of the {total:,} games. "
                f"It has no values for {_which_weeks(without, slates)}."
            )


def _which_weeks(chosen: list[Slate], slates: list[Slate]) -> str:
    """Such as "the men of 2022-2024 in weeks that follow day 90, 97"."""
    phrases = []
    for gender in GENDERS:
        own = [slate for slate in chosen if slate.gender == gender]
        seasons = {slate.season for slate in own}
        whole = [slate for slate in slates if slate.gender == gender and slate.season in seasons]
        if own:
            days = sorted({slate.day for slate in own})
            when = (
                ""
                if len(own) == len(whole)
                else f" in weeks that follow day {some(days, len(CUTS))}"
            )
            phrases.append(f"the {gender} of {spans(seasons)}{when}")
    return "; ".join(phrases)


def for_regular_seasons(pipeline: Pipeline) -> Pipeline:
    """Tournaments cannot teach what home court is worth, and steps such as `odds` are about them alone."""
    halves, replace = {}, msgspec.structs.replace
    for gender in GENDERS:
        settings = pipeline.recipe[gender]
        models = [settings.resolved(model) for model in settings.models]
        models = [
            replace(m, train_on="regular") if m.train_on == "tournaments" else m for m in models
        ]
        post = [
            step
            for step in settings.post
            if pipeline.registry.get(Postprocessor, step.name).plugin.calibrates
        ]
        if skipped := [step.name for step in settings.post if step not in post]:
            notice(f"Steps that are about the tournament were skipped: {some(skipped)}.")
        halves[gender] = replace(settings, models=models, post=post)
    return pipeline.with_recipe(replace(pipeline.recipe, **halves))


def described(league: League, week: Slate) -> pd.DataFrame:
    """The week's games, with what a plain rating made of them beforehand."""
    snapshot, pairs = league.snapshot(week.season, week.day), week.pairs
    with one_thread():
        rating = rate_margins(snapshot.games, snapshot.teams, penalty=1)
    first, second = (
        rating.reindex(pairs[side], fill_value=0).to_numpy() for side in ("TeamA", "TeamB")
    )
    return pairs.assign(
        Gender=league.gender,
        Week=week.day,
        Good=np.minimum(first, second) >= rating.quantile(1 - GOOD),
        ByRating=from_margins(first - second + HOME_EDGE * pairs.Home, GAME_SPREAD),
    )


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
        return for_regular_seasons(pipeline) if self.regular else pipeline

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
            y
            for y in years
            if y in league.tournaments and all(f.has(league.gender, y) for f in given)
        ]
        if left_out := [
            year for year in years if year not in covered and not league.cancelled(year)
        ]:
            lack = "results or a file's forecasts" if given else "results"
            gaps.append(f"Left out for lack of {lack}: {league.gender} {some(left_out, 12)}.")
            notice(gaps[-1])
        slates += [
            Slate(league.gender, year, all_pairs(year, league.require_field(year).teams))
            for year in covered
        ]
        played += [played_games(league, year, play_ins) for year in covered]
    if not slates:
        raise MmkitError(
            " ".join(["There is no tournament to compare on.", *gaps, "Try --games regular."])
        )
    return Schedule(slates, pd.concat(played, ignore_index=True))


def late_weeks(leagues: list[League], years: list[int]) -> Schedule:
    """The last weeks of these regular seasons."""
    slates = []
    games = []
    for league in leagues:
        own = [week for year in years for week in league.derive(weeks, year)]
        slates += own
        games += [described(league, week) for week in own]
        if left_out := [year for year in years if not league.derive(weeks, year)]:
            notice(
                f"Left out for lack of games after day {CUTS[0]}: {league.gender} {some(left_out, 12)}."
            )
    if not slates:
        raise MmkitError(f"The data has no games after day {CUTS[0]} in {some(years)}.")
    return Schedule(slates, pd.concat(games, ignore_index=True))
