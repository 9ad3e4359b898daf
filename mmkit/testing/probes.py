"""Call a plugin of any kind on a league, as the pipeline would, so that its answers can be compared."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial, wraps
from typing import Any

import numpy as np
import pandas as pd

from mmkit.data.conventions import DEADLINE
from mmkit.data.forecast import all_pairs, from_log_odds
from mmkit.data.league import League
from mmkit.data.metrics import seed_benchmark
from mmkit.data.ratings import plain_ratings
from mmkit.data.snapshot import FinishedSeason
from mmkit.forecasting.ensembles import fit_ensemble
from mmkit.forecasting.features import compute_feature, ordered_pairs
from mmkit.forecasting.folds import fit
from mmkit.forecasting.postprocessing import apply_postprocessor
from mmkit.forecasting.training import Training
from mmkit.outside.repair import apply_decontaminator
from mmkit.plugin.kinds import Model, PairFeature
from mmkit.plugin.registry import Registered

SEASON = 2016
PAST = range(2011, SEASON)
MOST_TEAMS = 128  # the simulated league's; all pairs of a real one would be slow
TEAMS_IN_A_WEEK = 20


@dataclass(frozen=True)
class Probe:
    """A plugin, and how its inputs are arranged. `arrange` reorders or thins the rows that it is asked about."""

    entry: Registered[Any]
    options: Mapping[str, Any]
    arrange: Callable[[pd.DataFrame], pd.DataFrame] = pd.DataFrame.copy
    day: int = DEADLINE
    season: int = SEASON
    """For a feature; other kinds are tried only on the simulated league."""

    def answers(self, league: League) -> pd.DataFrame:
        """Indexed by TeamID or by TeamA and TeamB, and by Season where there are several."""
        kinds = {
            "feature": _feature,
            "model": _model,
            "postprocessing": _post,
            "decontamination": _repair,
            "ensemble": _ensemble,
        }
        return kinds[self.entry.plugin.kind](self, league).sort_index()

    def through(self, wrapper: Callable[..., Any]) -> Probe:
        """The same probe, calling `wrapper(function, *arguments)` in place of the plugin's function."""
        function = self.entry.plugin.function
        plugin = replace(self.entry.plugin, function=wraps(function)(partial(wrapper, function)))
        return replace(self, entry=replace(self.entry, plugin=plugin))


def _feature(probe: Probe, league: League) -> pd.DataFrame:
    snapshot = league.snapshot(probe.season, probe.day)
    if not isinstance(probe.entry.plugin, PairFeature):
        return compute_feature(probe.entry, snapshot, None, probe.options).rename_axis("TeamID")
    if probe.day < DEADLINE:
        pairs = probe.arrange(_later_games(league, probe)).reset_index(drop=True)
    else:
        teams = probe.arrange(snapshot.teams[:MOST_TEAMS].to_frame(index=False)).TeamID.to_numpy()
        pairs = ordered_pairs(probe.season, teams)
    asked = pd.MultiIndex.from_frame(pairs[["TeamA", "TeamB"]])
    table = compute_feature(probe.entry, snapshot, pairs, probe.options)
    return table if table.empty else table.set_axis(asked)


def _later_games(league: League, probe: Probe) -> pd.DataFrame:
    """Made-up games in both orders, so that they stay the same when the future is deleted."""
    teams = league.snapshot(probe.season, probe.day).teams[:TEAMS_IN_A_WEEK].to_numpy()
    pairs = ordered_pairs(probe.season, teams)
    home = np.sign(pairs.TeamA - pairs.TeamB)
    return pairs.assign(Home=home)


def _model(probe: Probe, league: League) -> pd.DataFrame:
    """Both sides' chances for each pair, from a seed gap and a rating gap."""
    past, asked = _past_games(league), probe.arrange(_field_pairs(league))
    entry: Registered[Model] = probe.entry

    def sides(pairs: pd.DataFrame) -> Any:
        gaps = pairs[["SeedGap", "RatingGap"]].to_numpy(float)
        return np.stack([gaps, -gaps])

    count = len(past)
    training = Training(
        ["seed", "rating"],
        sides(past),
        teams=past[["TeamA", "TeamB"]].to_numpy().T,
        seasons=past.Season.to_numpy(),
        days=np.full(count, DEADLINE),
        genders=np.full(count, league.gender),
        margins=past.Margin.to_numpy(float),
        weights=np.ones(count),
    )
    views = fit(entry, probe.options, 0, training, SEASON).chances_by_side(sides(asked))
    return asked.assign(own=views[0], opposed=views[1]).set_index(["TeamA", "TeamB"])[
        ["own", "opposed"]
    ]


def _ensemble(probe: Probe, league: League) -> pd.DataFrame:
    """Of a member that goes by ratings and one that goes by seeds."""

    def members(pairs: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({"rating": pairs.Pred, "seed": seed_benchmark(pairs.SeedGap)})

    past, asked = _past_games(league), probe.arrange(_field_pairs(league))
    blend = fit_ensemble(probe.entry, probe.options, members(past), past.Won, [None, None], SEASON)
    return _in_both_orders(asked, blend.combine(members(asked).to_numpy()))


def _post(probe: Probe, league: League) -> pd.DataFrame:
    history = _past_games(league)
    forecasts = probe.arrange(_field_pairs(league))
    chances = apply_postprocessor(
        probe.entry, forecasts, history, league.snapshot(SEASON), 11, probe.options
    )
    return _in_both_orders(forecasts, chances)


def _in_both_orders(forecasts: pd.DataFrame, chances: Any) -> pd.DataFrame:
    reverse = forecasts.assign(TeamA=forecasts.TeamB, TeamB=forecasts.TeamA, Pred=1 - chances)
    return pd.concat([forecasts.assign(Pred=chances), reverse]).set_index(["TeamA", "TeamB"])[
        ["Pred"]
    ]


def _repair(probe: Probe, league: League) -> pd.DataFrame:
    seasons = {season: FinishedSeason.of(league, season) for season in PAST}
    ratings = {
        season: _rating(pd.concat([past.snapshot.games, past.games]), past.snapshot.teams)
        for season, past in seasons.items()
    }
    table = probe.arrange(
        pd.concat(ratings, names=["Season", "TeamID"]).rename("Rating").reset_index()
    )
    return apply_decontaminator(probe.entry, table, seasons, probe.options).set_index(
        ["Season", "TeamID"]
    )


def _rating(games: pd.DataFrame, teams: pd.Index[int]) -> pd.Series[float]:
    return plain_ratings(games, teams).round(6)


def _described(league: League, season: int, pairs: pd.DataFrame) -> pd.DataFrame:
    snapshot = league.snapshot(season)
    values: dict[str, pd.Series[Any]] = {
        "SeedGap": league.require_field(season).lines,
        "RatingGap": _rating(snapshot.games, snapshot.teams),
    }
    gaps = {
        name: own.loc[pairs.TeamA].to_numpy() - own.loc[pairs.TeamB].to_numpy()
        for name, own in values.items()
    }
    return pairs.assign(**gaps, Pred=from_log_odds(gaps["RatingGap"] / 6))


def _field_pairs(league: League) -> pd.DataFrame:
    return _described(league, SEASON, all_pairs(SEASON, league.require_field(SEASON).teams))


def _past_games(league: League) -> pd.DataFrame:
    games = pd.concat([_described(league, season, league.results(season)) for season in PAST])
    return games.sort_values(["Season", "TeamA", "TeamB"], ignore_index=True)
