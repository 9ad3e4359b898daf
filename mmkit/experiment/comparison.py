"""Paired comparison of forecasts on the same games."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import NormalDist

import msgspec
import numpy as np
import pandas as pd

from mmkit.data.metrics import LOSSES

FALSE_ALARMS = 0.05  # how often a 95% interval misses
Z_95 = 1.96  # standard errors on each side of one
ROUNDING = 1e-9  # losses that differ by less are the same
DIFFERENCE_COLUMNS = ["entrant", "who", "games", "difference", "low", "high", "verdict"]


@dataclass(frozen=True)
class Comparison:
    """Several entrants' forecasts of the same games: the `comparison` of a backtest.

    `scores` gives their mean losses, and `differences` says whether each is really better or worse
    than the first entrant, which is the reference. `against` chooses another reference.

    Attributes
    ----------
    games : DataFrame
        A row for each game, with its Season, Gender, TeamA, TeamB and whether TeamA Won.
        Regular-season games also have their Week; Home, which is 1 if TeamA was at home, -1 if
        TeamB was and 0 on a neutral court; and Good, if both teams were in the top third.
    forecasts : DataFrame
        TeamA's chance in each game, with a column for each entrant and the reference first. It is
        NaN for games that an entrant does not cover.
    metric : {"brier", "log_loss"}
        The loss by which they are compared.
    recipes : list of str
        The entrants that are recipes. One that forecasts just as the reference does is untested.
    suspects : dict of str to str
        The entrants that are too good to be honest, each with the likely cause.
    like_with_like : dict of str to DataFrame
        For an entrant that learnt from other games than the reference did: the reference's
        forecasts and its own, when both learn only from the games that they share. Its
        differences use these.
    tried : float
        How many unrelated ideas the recipes were picked from. Their intervals are wide enough to
        hold for so many at once.

    Examples
    --------
    >>> backtest = mmkit.backtest(2016, mmkit.simulate(), gender="men")
    >>> comparison = backtest.comparison
    >>> comparison.scores("Season").columns.tolist()
    ['default', 'seed benchmark']
    >>> comparison.against("seed benchmark").differences()[["entrant", "who", "games"]]
       entrant  who  games
    0  default  all     63
    """

    games: pd.DataFrame
    forecasts: pd.DataFrame
    metric: str = "brier"
    recipes: Sequence[str] = ()
    suspects: Mapping[str, str] = field(default_factory=dict)
    like_with_like: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    tried: float = 1

    @property
    def losses(self) -> pd.DataFrame:
        """Each entrant's loss in each game, laid out as `forecasts` is."""
        return self._losses(self.forecasts)

    @property
    def groups(self) -> dict[str, pd.Series[bool]]:
        """Which games are in each group: "all", each gender's, and those like a tournament's."""
        games = self.games
        groups = {"all": games.Won.notna()}
        if games.Gender.nunique() > 1:
            for gender in games.Gender.unique():
                groups[gender] = games.Gender == gender
        if "Good" in games:
            groups["good teams"] = games.Good
            groups["good teams, neutral court"] = games.Good & (games.Home == 0)
        return {who: chosen for who, chosen in groups.items() if chosen.any()}

    def scores(self, *by: str) -> pd.DataFrame:
        """Give each entrant's mean loss, over the games that it covers.

        Parameters
        ----------
        *by : str
            One or more columns of `games` to group by, such as "Season" and "Gender".

        Returns
        -------
        DataFrame
            A row for each group, and a column for each entrant.
        """
        return self.losses.groupby([self.games[column] for column in by]).mean()

    def differences(self) -> pd.DataFrame:
        """Compare each entrant with the reference, on the games that both cover.

        Returns
        -------
        DataFrame
            A row for each `entrant` in each of the `groups` (`who`). It has the number of `games`;
            the `difference` in mean loss, which is below zero if the entrant did better; a 95%
            interval from `low` to `high`; and a `verdict`. That is "better", "worse" or "within
            noise"; or "suspect" if whichever of the two is ahead is too good to be honest; or
            "untested" if a recipe's change was never used. The interval of any group but "all" is
            widened for the number of groups.
        """
        return self._differences.copy()

    @cached_property
    def _differences(self) -> pd.DataFrame:
        gaps = {entrant: self.gaps(entrant) for entrant in self.forecasts.columns[1:]}
        rows = []
        for who, chosen in self.groups.items():
            for entrant in gaps:
                covered = gaps[entrant][chosen].dropna()
                if len(covered):
                    rows.append(self._difference(entrant, who, covered))
        return pd.DataFrame(rows, columns=DIFFERENCE_COLUMNS)

    def gaps(self, entrant: str) -> pd.Series[float]:
        """Give an entrant's loss less the reference's, in each game.

        Parameters
        ----------
        entrant : str
            A column of `forecasts`.

        Returns
        -------
        Series
            Laid out as `games` is.
        """
        as_they_are = self.forecasts[[self._reference, entrant]]
        losses = self._losses(self.like_with_like.get(entrant, as_they_are))
        return losses[entrant] - losses[self._reference]

    def against(self, reference: str) -> Comparison:
        """Make another entrant the reference.

        Parameters
        ----------
        reference : str
            A column of `forecasts`.

        Returns
        -------
        Comparison
            Of the entrants as they are: `like_with_like` holds only for the first reference.
        """
        order = [reference, *self.forecasts.columns.drop(reference)]
        return replace(self, forecasts=self.forecasts[order], like_with_like={})

    @property
    def _reference(self) -> str:
        return self.forecasts.columns[0]

    def _losses(self, forecasts: pd.DataFrame) -> pd.DataFrame:
        loss = LOSSES[self.metric]
        return forecasts.apply(lambda chances: loss(chances, self.games.Won))

    def _difference(self, entrant: str, who: str, gaps: pd.Series[float]) -> dict[str, object]:
        gap = Gap.of(gaps, self.games.loc[gaps.index])
        is_recipe = entrant in self.recipes
        tried = self.tried if is_recipe else 1
        if who != "all":  # each group is one more chance for luck to look like a finding
            tried *= len(self.groups)
        margin = gap.margin(tried)
        leader = entrant if gap.difference < 0 else self._reference
        return {
            "entrant": entrant,
            "who": who,
            "games": gap.games,
            "difference": gap.difference,
            "low": gap.difference - margin,
            "high": gap.difference + margin,
            "verdict": gap.verdict(margin, leader in self.suspects, is_recipe),
        }


class Gap(msgspec.Struct, frozen=True):
    """How far one forecast's mean loss is from another's, on the same games."""

    games: int
    difference: float
    error: float | None
    """The standard error. None if the games are too few to tell."""
    freedom: int | None
    """The degrees of freedom of that estimate, if they are few enough to matter."""
    unchanged: bool
    """Whether the two forecast every game alike."""

    @classmethod
    def of(cls, gaps: pd.Series[float], games: pd.DataFrame) -> Gap:
        """From the difference in each of the games."""
        mean = float(gaps.mean())
        freedom = None
        error = None
        if "Week" in games:
            weeks = games.groupby(["Season", "Gender", "Week"]).ngroups
            freedom = weeks - 1
            if freedom:
                error = _clustered_error(games.assign(Error=gaps - mean), weeks)
        elif len(gaps) > 1:
            error = float(gaps.std() / np.sqrt(len(gaps)))
        return cls(len(gaps), mean, error, freedom, bool(gaps.abs().max() < ROUNDING))

    def margin(self, tried: float = 1) -> float:
        """Half the width of a 95% interval that holds for so many unrelated ideas at once."""
        if self.error is None:
            return np.inf
        share_below = 1 - FALSE_ALARMS / tried / 2
        if self.freedom is None:
            return self.error * (Z_95 if tried == 1 else NormalDist().inv_cdf(share_below))

        from scipy.special import stdtrit

        return self.error * float(stdtrit(self.freedom, share_below))

    def verdict(self, margin: float, leader_is_suspect: bool, is_recipe: bool = True) -> str:
        """One of the five that `Comparison.differences` lists."""
        if is_recipe and self.unchanged:
            return "untested"
        if leader_is_suspect:
            return "suspect"
        if abs(self.difference) <= margin:
            return "within noise"
        return "better" if self.difference < 0 else "worse"


def _clustered_error(games: pd.DataFrame, weeks: int) -> float:
    """For regular-season games, whose errors go together if they share a team or a week.

    The variance of the total Error is the sum of the products of the errors of such pairs of games.
    """
    same_team = _products_sharing_a_team(games)
    # Weeks are few, so they get the usual correction for few clusters, and Student's t.
    same_week = _products_within(games, "Gender", "Week") * weeks / (weeks - 1)
    counted_twice = _products_sharing_a_team(games, "Week")
    # By chance, weeks may seem to lower the variance. They are only allowed to raise it.
    variance = max(same_team + same_week - counted_twice, same_team)
    return float(np.sqrt(variance) / len(games))


def _products_within(games: pd.DataFrame, *keys: str) -> float:
    """The sum of products of errors over the pairs of games that share a season and the `keys`."""
    # The square of a group's total is the sum of the products of all its pairs.
    totals = games.groupby(["Season", *keys]).Error.sum()
    return float((totals**2).sum())


def _products_sharing_a_team(games: pd.DataFrame, *keys: str) -> float:
    by_team = pd.concat([games.assign(Team=games.TeamA), games.assign(Team=games.TeamB)])
    # Games between the same two teams share both, and would count twice.
    sharing_both = _products_within(games, "TeamA", "TeamB", *keys)
    return _products_within(by_team, "Team", *keys) - sharing_both
