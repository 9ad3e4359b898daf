"""Columns that count some of a team's games, such as its wins over the top 50 or its losses at home.

Strong teams play strong teams far more often, so a tally is no straight line in any rating. Traced
as a rating, it seems to have moved with the tournament, in which strong teams also play more.
"""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mmkit.data.ratings import rate_margins
from mmkit.data.snapshot import FinishedSeason
from mmkit.outside.tracing import choose_terms

TOP = (10, 25, 50, 75, 100, 150, 200)
MOST_GAMES = 42
SURE_ERRORS = 4.5


class Tallies:
    """Our own tallies of one season at its deadline, to hold against columns indexed by TeamID."""

    def __init__(self, season: FinishedSeason) -> None:
        self._season = season

    def resemble(self, values: "pd.Series[float]") -> bool:
        """Whether the values are whole numbers, none larger than a season's games."""
        known = values.dropna()
        return bool((known % 1 == 0).all() and known.abs().max() <= MOST_GAMES)

    def follow_the_wins(self, values: "pd.Series[float]") -> bool:
        """Whether the column knows who won more tournament games than its seed and season foretold."""
        field = self._season.snapshot.field
        known = values.reindex(self._ours.index).dropna()
        if field is None:
            return False
        teams = known.index.intersection(field.lines.index)
        wins = self._season.games.WTeamID.value_counts().reindex(teams, fill_value=0)
        if len(teams) < 30 or wins.max() == 0:
            return False
        ours = self._ours.loc[known.index].to_numpy(float)
        terms = choose_terms(ours, np.asarray(known, np.float64), np.zeros(ours.shape[1], bool))
        seeds = field.lines[teams].to_numpy(float)
        controls = np.column_stack(
            [
                np.ones(len(teams)),
                seeds,
                np.log(seeds),
                self._ours.rating[teams],
                self._ours.loc[teams].iloc[:, terms],
            ]
        )
        both = np.column_stack([known[teams], wins])
        unexplained, surprise = (both - controls @ np.linalg.lstsq(controls, both)[0]).T
        size = max(surprise @ surprise, 1e-9)
        slope = surprise @ unexplained / size
        residual = unexplained - slope * surprise
        # The few teams that went far have the largest tallies, and the largest errors in them.
        noise = max(np.mean(residual**2), surprise**2 @ residual**2 / size, 1e-9 * known.var())
        noise *= len(teams) / (len(teams) - controls.shape[1] - 1)
        return bool(abs(slope) > SURE_ERRORS * np.sqrt(noise / size))

    @cached_property
    def _ours(self) -> pd.DataFrame:
        """A plain rating, and wins and losses by the opponent's rank and by venue."""
        games = self._season.snapshot.games
        rating = rate_margins(games, self._season.snapshot.teams, penalty=1)
        rank = rating.rank(ascending=False)
        columns: dict[str, pd.Series[Any]] = {"rating": rating}
        for team, opponent in (("WTeamID", "LTeamID"), ("LTeamID", "WTeamID")):
            kinds = {f"top {top}": games[opponent].map(rank) <= top for top in (*TOP, len(rank))}
            kinds |= {venue: games.WLoc == venue for venue in "HAN"}
            for kind, among in kinds.items():
                columns[f"{team} {kind}"] = games[team][among].value_counts()
        return pd.DataFrame(columns).reindex(rating.index).fillna(0)
