"""Call a plugin of any kind on a league, as the pipeline would, to compare its answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial, wraps
from typing import Any

import numpy as np
import pandas as pd

from mmkit.data.conventions import DEADLINE
from mmkit.data.forecast import Floats, all_pairs, from_log_odds
from mmkit.data.league import League
from mmkit.data.metrics import seed_benchmark
from mmkit.data.ratings import plain_ratings
from mmkit.data.snapshot import FinishedSeason
from mmkit.forecasting.ensembles import fit_ensemble
from mmkit.forecasting.features import Features, compute_feature, ordered_pairs, serving
from mmkit.forecasting.folds import fit
from mmkit.forecasting.postprocessing import apply_postprocessor
from mmkit.forecasting.training import Training
from mmkit.outside.repair import apply_decontaminator
from mmkit.plugin.kinds import PairFeature
from mmkit.plugin.registry import Registered, Registry

SEASON = 2016
PAST_SEASONS = range(2011, SEASON)
TEAMS = ["TeamA", "TeamB"]
MOST_TEAMS = 128  # the simulated league's; all pairs of a real one would be slow
TEAMS_IN_A_WEEK = 20

# Rough figures, which only have to make the made-up forecasts plausible.
POINTS_A_LOG_ODDS = 6
SPREAD = 11


@dataclass(frozen=True)
class Probe:
    """A plugin with its options, and the way in which it is asked."""

    entry: Registered[Any]
    options: Mapping[str, Any]
    arrange: Callable[[pd.DataFrame], pd.DataFrame] = pd.DataFrame.copy
    """Reorders or thins the rows that it is asked about."""
    day: int = DEADLINE
    season: int = SEASON
    """For a feature; other kinds are tried only on the simulated league."""
    registry: Registry | None = None
    """The other plugins, which a feature may use."""

    def answers(self, league: League) -> pd.DataFrame:
        """Indexed by TeamID or by TeamA and TeamB, and by Season where there are several."""
        by_kind = {
            "feature": _ask_feature,
            "model": _ask_model,
            "ensemble": _ask_ensemble,
            "postprocessing": _ask_postprocessor,
            "decontamination": _ask_decontaminator,
        }
        ask = by_kind[self.entry.plugin.kind]
        with serving(Features.of_league(league, self.registry or Registry())):
            return ask(self, league).sort_index()

    def through(self, wrapper: Callable[..., Any]) -> Probe:
        """The same probe, calling `wrapper(function, *arguments)` in place of the function."""
        function = self.entry.plugin.function
        wrapped = wraps(function)(partial(wrapper, function))
        plugin = replace(self.entry.plugin, function=wrapped)
        return replace(self, entry=replace(self.entry, plugin=plugin))


def _ask_feature(probe: Probe, league: League) -> pd.DataFrame:
    snapshot = league.snapshot(probe.season, probe.day)
    if not isinstance(probe.entry.plugin, PairFeature):
        return compute_feature(probe.entry, snapshot, None, probe.options).rename_axis("TeamID")

    if probe.day < DEADLINE:
        # The games are made up, so that they stay the same when the future is deleted.
        pairs = ordered_pairs(probe.season, snapshot.teams[:TEAMS_IN_A_WEEK].to_numpy())
        pairs["Home"] = np.sign(pairs.TeamA - pairs.TeamB)
        pairs = probe.arrange(pairs).reset_index(drop=True)
    else:
        teams = probe.arrange(snapshot.teams[:MOST_TEAMS].to_frame(index=False))
        pairs = ordered_pairs(probe.season, teams.TeamID.to_numpy())

    asked = pd.MultiIndex.from_frame(pairs[TEAMS])  # before the plugin can change them
    table = compute_feature(probe.entry, snapshot, pairs, probe.options)
    return table if table.empty else table.set_axis(asked)


def _ask_model(probe: Probe, league: League) -> pd.DataFrame:
    """Both sides' chances for each pair, from a gap in seeds and a gap in ratings."""

    def sides(pairs: pd.DataFrame) -> Floats:
        gaps = pairs[["SeedGap", "RatingGap"]].to_numpy(float)
        return np.stack([gaps, -gaps])

    past = _past_games(league)
    training = Training(
        ["seed", "rating"],
        sides(past),
        teams=past[TEAMS].to_numpy().T,
        seasons=past.Season.to_numpy(),
        days=np.full(len(past), DEADLINE),
        genders=np.full(len(past), league.gender),
        margins=past.Margin.to_numpy(float),
        weights=np.ones(len(past)),
    )
    fitted = fit(probe.entry, probe.options, seed=0, training=training, season=SEASON)
    asked = probe.arrange(_field_pairs(league))
    team_a, team_b = fitted.chances_by_side(sides(asked))
    return asked[TEAMS].assign(ChanceA=team_a, ChanceB=team_b).set_index(TEAMS)


def _ask_ensemble(probe: Probe, league: League) -> pd.DataFrame:
    """It combines a member that goes by ratings and one that goes by seeds."""

    def members(pairs: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({"rating": pairs.Pred, "seed": seed_benchmark(pairs.SeedGap)})

    past = _past_games(league)
    no_weights: list[float | None] = [None, None]
    ensemble = fit_ensemble(probe.entry, probe.options, members(past), past.Won, no_weights, SEASON)
    asked = probe.arrange(_field_pairs(league))
    return _in_both_orders(asked, ensemble.combine(members(asked).to_numpy()))


def _ask_postprocessor(probe: Probe, league: League) -> pd.DataFrame:
    history = _past_games(league)
    asked = probe.arrange(_field_pairs(league))
    snapshot = league.snapshot(SEASON)
    chances = apply_postprocessor(probe.entry, asked, history, snapshot, SPREAD, probe.options)
    return _in_both_orders(asked, chances)


def _ask_decontaminator(probe: Probe, league: League) -> pd.DataFrame:
    """It repairs ratings that were made after each tournament."""
    seasons = {season: FinishedSeason.of(league, season) for season in PAST_SEASONS}
    ratings = {}
    for season, finished in seasons.items():
        every_game = pd.concat([finished.snapshot.games, finished.games])
        ratings[season] = _ratings(every_game, finished.snapshot.teams)

    key = ["Season", "TeamID"]
    table = probe.arrange(pd.concat(ratings, names=key).rename("Rating").reset_index())
    return apply_decontaminator(probe.entry, table, seasons, probe.options).set_index(key)


def _in_both_orders(pairs: pd.DataFrame, chances: Floats) -> pd.DataFrame:
    as_asked = pd.DataFrame({"TeamA": pairs.TeamA, "TeamB": pairs.TeamB, "Pred": chances})
    swapped = pd.DataFrame({"TeamA": pairs.TeamB, "TeamB": pairs.TeamA, "Pred": 1 - chances})
    return pd.concat([as_asked, swapped]).set_index(TEAMS)


def _field_pairs(league: League) -> pd.DataFrame:
    pairs = all_pairs(SEASON, league.require_field(SEASON).teams)
    return _with_gaps(pairs, league, SEASON)


def _past_games(league: League) -> pd.DataFrame:
    games = [_with_gaps(league.results(season), league, season) for season in PAST_SEASONS]
    return pd.concat(games).sort_values(["Season", *TEAMS], ignore_index=True)


def _with_gaps(pairs: pd.DataFrame, league: League, season: int) -> pd.DataFrame:
    """The pairs, with SeedGap, RatingGap, and a Pred that follows from the ratings."""

    def gaps(by_team: pd.Series[Any]) -> Any:
        return by_team.loc[pairs.TeamA].to_numpy() - by_team.loc[pairs.TeamB].to_numpy()

    snapshot = league.snapshot(season)
    rating_gaps = gaps(_ratings(snapshot.games, snapshot.teams))
    return pairs.assign(
        SeedGap=gaps(league.require_field(season).lines),
        RatingGap=rating_gaps,
        Pred=from_log_odds(rating_gaps / POINTS_A_LOG_ODDS),
    )


def _ratings(games: pd.DataFrame, teams: pd.Index[int]) -> pd.Series[float]:
    # Rounded, so that the order of the games and teams leaves no trace in them.
    return plain_ratings(games, teams).round(6)
