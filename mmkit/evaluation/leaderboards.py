"""Where a score would have come on Kaggle's final leaderboards.

mmkit knows a few thresholds of some leaderboards, such as the winner's score and the median, and
enough of 2026's for a rough place. For an exact rank, the user gives a leaderboard.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from mmkit.data.conventions import Gender
from mmkit.data.field import PLAY_IN
from mmkit.data.metrics import LOSSES
from mmkit.errors import MmkitError
from mmkit.kaggle.competitions import FINAL_SCORES, SCORES_BY_RANK, competition
from mmkit.tables.files import TableSource
from mmkit.tables.reader import read_sheet

FINAL_ROUND = 6
# A score is rounded as those that it is set against were, so that it can tie with them.
CUTOFF_DECIMALS = 5
LEADERBOARD_DECIMALS = (6, 7)  # as Kaggle has shown them in different years


@dataclass(frozen=True)
class KaggleScore:
    """A score as Kaggle would have given it in one competition.

    Attributes
    ----------
    season : int
        The competition's year.
    genders : tuple of str
        Whose tournaments it covered.
    score : float
        In that year's metric, without the opening games.
    thresholds : dict of str to float
        The scores of known places on its leaderboard, such as "winner" and "median"; best first.
    """

    season: int
    genders: tuple[Gender, ...]
    score: float
    thresholds: Mapping[str, float]

    @property
    def reached(self) -> str | None:
        """The best of the thresholds that the score equals or beats."""
        for name, threshold in self.thresholds.items():
            if round(self.score, CUTOFF_DECIMALS) <= threshold:
                return name
        return None


class Place(NamedTuple):
    """The `rank` that a score would take on a leaderboard that has this many `entries`."""

    rank: int
    entries: int


class RoughPlace(Place):
    """A place that lies between two of those whose scores are known."""


class Leaderboard:
    """A leaderboard that the user gives: a table of Score, with Season if it has several years.

    With a Rank, it may list only some of the entries.
    """

    def __init__(self, table: TableSource) -> None:
        optional = {"Season": ("year",), "Rank": ("place", "position")}
        sheet = read_sheet(table, {"Score": ("private score", "final score")}, optional)
        sheet.refuse_overflow()
        self._name = sheet.name
        self._rows = pd.DataFrame({"Score": sheet.numbers("Score")})
        if "Season" in sheet.cells:
            self._rows["Season"] = sheet.integers("Season")
        if "Rank" in sheet.cells:
            # A benchmark has no rank, and a tie may be written T4.
            ranks = sheet.text("Rank").str.replace("[T=#,]", "", regex=True)
            self._rows["Rank"] = pd.to_numeric(ranks, errors="coerce")

    def place(self, played: pd.DataFrame) -> Place:
        """Where the score of these games would have come."""
        season, genders = _one_competition(played)
        ours = _as_kaggle_scored(played, season, genders)
        if ours is None:
            whose = " and ".join(f"{gender}'s" for gender in genders)
            raise MmkitError(
                f"This score is not over the games and in the metric of {season}'s final "
                f"leaderboard, which counts the {whose} games to the final."
            )

        theirs = self._rows
        if "Season" in theirs:
            theirs = theirs[theirs.Season == season]
        if theirs.empty:
            raise MmkitError(f"{self._name} has no scores for {season}.")

        scores = theirs.Score
        fewer, more = LEADERBOARD_DECIMALS
        scale = 10 ** (fewer if scores.equals(scores.round(fewer)) else more)
        ours = math.floor(ours * scale) / scale  # Kaggle cuts the other digits off
        if "Rank" in theirs and theirs.Rank.max() > len(theirs):
            return _among_some(ours, theirs.dropna().groupby("Rank").Score.min())
        return Place(rank=int((scores < ours).sum()) + 1, entries=len(scores))


def rough_place(played: pd.DataFrame) -> Place | None:
    """Where these games' score would have come, if enough of their leaderboard is known."""
    season, *others = played.Season.unique().tolist()
    if others or season not in SCORES_BY_RANK:
        return None
    ours = _as_kaggle_scored(played, season, competition(season).genders)
    if ours is None:
        return None
    return _among_some(round(ours, CUTOFF_DECIMALS), pd.Series(SCORES_BY_RANK[season]))


def _among_some(ours: float, by_rank: pd.Series[float]) -> Place:
    """The place of a score, given the scores of some ranks, of which the last is one."""
    entries = int(by_rank.index.max())
    ahead = by_rank[by_rank < ours].tail(1)
    behind = by_rank[by_rank >= ours].head(1)
    best = 1 + int(max(ahead.index, default=0))
    worst = int(min(behind.index, default=best))
    if best == worst:
        return Place(best, entries)

    # Ranks grow by about the same factor with each step in the score.
    around = pd.concat([ahead, behind]) if len(ahead) else behind
    rank = np.exp(np.interp(ours, around, np.log(around.index)))
    return RoughPlace(max(round(rank), best), entries)


def kaggle_scores(played: pd.DataFrame) -> list[KaggleScore]:
    """The score in each whole competition that the games cover, if it has known thresholds."""
    scores = []
    for season, known in FINAL_SCORES.items():
        ours = _as_kaggle_scored(played, season, known.genders)
        if ours is not None:
            scores.append(KaggleScore(season, known.genders, ours, known.by_place))
    return scores


def _one_competition(played: pd.DataFrame) -> tuple[int, Collection[Gender]]:
    """The season and the genders of the competition that these games belong to."""
    seasons = played.Season.unique().tolist()
    genders = played.Gender.unique().tolist()
    rules = competition(seasons[0])
    if len(seasons) > 1 or (rules.separate and len(genders) > 1):
        raise MmkitError(
            "A leaderboard ranks one competition. Choose it with --season and --gender."
        )
    return seasons[0], genders if rules.separate else rules.genders


def _as_kaggle_scored(
    played: pd.DataFrame, season: int, genders: Collection[Gender]
) -> float | None:
    """None unless the games cover that whole competition, and the competition was of chances."""
    rules = competition(season)
    counted = (played.Season == season) & played.Gender.isin(genders) & (played.Round != PLAY_IN)
    games = played[counted]
    finals = (games.Round == FINAL_ROUND).sum()
    if finals < len(genders) or rules.format == "brackets":
        return None
    return float(LOSSES[rules.metric](games.Pred, games.Won).mean())
