"""Paired comparison of forecasts on the same games."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from mmkit.data.metrics import LOSSES

Z_95 = 1.96
ROUNDING = 1e-9
COLUMNS = ["entrant", "who", "games", "difference", "low", "high", "verdict"]


@dataclass(frozen=True)
class Comparison:
    """`forecasts` has a column for each entrant, the reference first, with NaN for games that it does not cover.

    `games` has Season, Gender and Won; and for regular seasons TeamA, TeamB, Week, Home and Good.
    """

    games: pd.DataFrame
    forecasts: pd.DataFrame
    metric: str = "brier"
    recipes: Sequence[str] = ()
    """The entrants that are recipes. One that forecasts just as the reference does is untested."""
    suspects: Mapping[str, str] = field(default_factory=dict)
    """The entrants that are too good to be honest, each with the likely cause."""
    like_with_like: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """For an entrant that learnt from other games than the reference did: the reference's forecasts
    and its own, when both learn only from the games that they share. Its differences use these."""

    @property
    def losses(self) -> pd.DataFrame:
        return self._losses(self.forecasts)

    @property
    def groups(self) -> dict[str, pd.Series[bool]]:
        """All games, each gender's, and those most like a tournament's."""
        games = self.games
        groups = {"all": games.Won.notna()}
        if games.Gender.nunique() > 1:
            groups |= {gender: games.Gender == gender for gender in games.Gender.unique()}
        if "Good" in games:
            groups |= {
                "good teams": games.Good,
                "good teams, neutral court": games.Good & (games.Home == 0),
            }
        return {who: rows for who, rows in groups.items() if rows.any()}

    def against(self, reference: str) -> Comparison:
        """The same comparison with another entrant as the reference."""
        order = [reference, *self.forecasts.columns.drop(reference)]
        return replace(self, forecasts=self.forecasts[order], like_with_like={})

    def scores(self, *by: str) -> pd.DataFrame:
        """Each entrant's mean loss, by Season, Gender or both."""
        return self.losses.groupby([self.games[column] for column in by]).mean()

    def differences(self) -> pd.DataFrame:
        """Each entrant's loss minus the reference's, with a 95% interval, in each group of games.

        The verdict is "better", "worse" or "within noise"; or "suspect" if whichever of the two is
        ahead is too good to be honest; or "untested" if a recipe's change was never used.
        """
        reference, *entrants = self.forecasts.columns
        gaps = {}
        for entrant in entrants:
            forecasts = self.like_with_like.get(entrant, self.forecasts[[reference, entrant]])
            losses = self._losses(forecasts)
            gaps[entrant] = losses[entrant] - losses[reference]

        rows = []
        for who, chosen in self.groups.items():
            for entrant in entrants:
                own = gaps[entrant][chosen].dropna()
                if own.empty:
                    continue
                mean = own.mean()
                margin = margin_of_error(own, self.games.loc[own.index])
                verdict = self._verdict(entrant, own, margin)
                rows.append((entrant, who, len(own), mean, mean - margin, mean + margin, verdict))
        return pd.DataFrame(rows, columns=COLUMNS)

    def _losses(self, forecasts: pd.DataFrame) -> pd.DataFrame:
        return forecasts.apply(lambda chance: LOSSES[self.metric](chance, self.games.Won))

    def _verdict(self, entrant: str, gaps: pd.Series[float], margin: float) -> str:
        if entrant in self.recipes and gaps.abs().max() < ROUNDING:
            return "untested"
        ahead = gaps.mean() < 0
        leader = entrant if ahead else self.forecasts.columns[0]
        if leader in self.suspects:
            return "suspect"
        if abs(gaps.mean()) <= margin:
            return "within noise"
        return "better" if ahead else "worse"


def margin_of_error(gaps: pd.Series[float], games: pd.DataFrame) -> float:
    """Half the width of a 95% interval for the mean. Regular-season games that share a team or a week go together."""
    if "Week" not in games:
        return float(Z_95 * gaps.std() / np.sqrt(len(gaps))) if len(gaps) > 1 else np.inf
    from scipy.special import stdtrit

    table = games.assign(Error=gaps - gaps.mean())
    by_team = pd.concat([table.assign(Team=table.TeamA), table.assign(Team=table.TeamB)])

    def squares(rows: pd.DataFrame, *keys: str) -> float:
        return float((rows.groupby(["Season", *keys]).Error.sum() ** 2).sum())

    def sharing_a_team(*keys: str) -> float:
        """Games between the same two teams share both, and would count twice."""
        return squares(by_team, "Team", *keys) - squares(table, "TeamA", "TeamB", *keys)

    weeks = table.groupby(["Season", "Gender", "Week"]).ngroups
    if weeks < 2:
        return np.inf
    by_week = squares(table, "Gender", "Week") * weeks / (weeks - 1)
    variance = max(sharing_a_team() + by_week - sharing_a_team("Week"), sharing_a_team())
    return float(stdtrit(weeks - 1, 0.975) * np.sqrt(variance) / len(gaps))
