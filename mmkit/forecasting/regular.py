"""Forecast late regular-season games a week at a time, which gives thirty times as many as tournaments do."""

import msgspec
import numpy as np
import pandas as pd

from mmkit.contracts import Postprocessor
from mmkit.data.forecast import Floats, from_margins
from mmkit.data.league import League
from mmkit.data.ratings import rate_margins
from mmkit.data.seasons import spans
from mmkit.data.teams import GENDERS
from mmkit.errors import MmkitError, some
from mmkit.files.locations import TableSource
from mmkit.forecasting.pipeline import Pipeline, SeasonRun
from mmkit.forecasting.slates import CUTS, Slate
from mmkit.markets import game_lines
from mmkit.notes import notice
from mmkit.threads import one_thread

BETTING_LINE = "betting line"
GOOD = 1 / 3  # the share of teams that count as good; a tournament takes a fifth
HOME_EDGE, GAME_SPREAD = 3.0, 12.0  # points, for the benchmark


def betting_line(
    file: TableSource, leagues: list[League], games: pd.DataFrame, aliases: TableSource | None
) -> Floats:
    """The market's chances, with NaN for the games that have no line."""
    reference = games.assign(Pred=games.ByRating)  # only to spot wrong signs
    found = [
        game_lines(file, league, reference[games.Gender == league.gender], aliases) for league in leagues
    ]
    market = pd.concat(found).reindex(games.index)
    if market.isna().all():
        raise MmkitError("The file of lines covers none of these games. Check its seasons and gender.")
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
            when = "" if len(own) == len(whole) else f" in weeks that follow day {some(days, len(CUTS))}"
            phrases.append(f"the {gender} of {spans(seasons)}{when}")
    return "; ".join(phrases)


def for_regular_seasons(pipeline: Pipeline) -> Pipeline:
    """Tournaments cannot teach what home court is worth, and steps such as `odds` are about them alone."""
    halves, replace = {}, msgspec.structs.replace
    for gender in GENDERS:
        settings = pipeline.recipe[gender]
        models = [settings.resolved(model) for model in settings.models]
        models = [replace(m, train_on="regular") if m.train_on == "tournaments" else m for m in models]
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
    first, second = (rating.reindex(pairs[side], fill_value=0).to_numpy() for side in ("TeamA", "TeamB"))
    return pairs.assign(
        Gender=league.gender,
        Week=week.day,
        Good=np.minimum(first, second) >= rating.quantile(1 - GOOD),
        ByRating=from_margins(first - second + HOME_EDGE * pairs.Home, GAME_SPREAD),
    )
