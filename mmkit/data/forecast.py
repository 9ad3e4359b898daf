"""A forecast: ours or anybody's, it can be scored, blended, simulated and drawn."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

import mmkit
from mmkit.data.conventions import (
    GENDERS,
    LETTERED_IDS_BELOW,
    Gender,
    is_woman,
    label_of,
    parse_genders,
)
from mmkit.errors import MmkitError, some

if TYPE_CHECKING:
    from mmkit.data.dataset import Dataset

PAIR = ["Season", "TeamA", "TeamB"]
Floats = NDArray[np.float64]


def pair_keys(season: ArrayLike, team_a: ArrayLike, team_b: ArrayLike) -> NDArray[np.int64]:
    """One integer for each ordered pair in a season, for quick matching."""
    season, team_a, team_b = (np.asarray(part, dtype=np.int64) for part in (season, team_a, team_b))
    return (season * 10**6 + team_a) * 10**6 + team_b


def keys_of(pairs: pd.DataFrame) -> pd.Index[int]:
    return pd.Index(pair_keys(pairs.Season, pairs.TeamA, pairs.TeamB), copy=False)


def pair_ids(pairs: pd.DataFrame) -> list[str]:
    """Kaggle's IDs, such as 2016_1112_1114."""
    seasons, firsts, seconds = (pairs[column].tolist() for column in PAIR)
    if min(firsts, default=0) < LETTERED_IDS_BELOW:
        seasons = list(map(label_of, seasons, firsts))
    return list(map("{}_{}_{}".format, seasons, firsts, seconds))


def all_pairs(season: int, teams: ArrayLike) -> pd.DataFrame:
    """Each pair once, lower ID first."""
    ordered = np.sort(np.asarray(teams, dtype=np.int64))
    low, high = np.triu_indices(len(ordered), 1)
    return pd.DataFrame(
        {"Season": season, "TeamA": ordered[low], "TeamB": ordered[high]}, copy=False
    )


def log_odds(chance: ArrayLike) -> Floats:
    """Finite even for 0 and 1."""
    clipped = np.clip(np.asarray(chance, dtype=float), 1e-9, 1 - 1e-9)
    return np.asarray(np.log(clipped / (1 - clipped)))


def from_log_odds(value: ArrayLike) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(np.asarray(value, dtype=float) / 2))


def from_margins(margins: ArrayLike, spread: float) -> Floats:
    """The chance of a win, if the margin is normal about its forecast."""
    from scipy.special import ndtr

    return np.asarray(ndtr(np.asarray(margins, dtype=float) / spread))


def to_margins(chances: ArrayLike, spread: float) -> Floats:
    from scipy.special import ndtri

    return np.asarray(spread * ndtri(np.clip(np.asarray(chances, dtype=float), 1e-9, 1 - 1e-9)))


@dataclass(frozen=True, eq=False)
class Forecast:
    """`table` has Season, TeamA (the lower ID), TeamB and Pred, the chance that TeamA wins."""

    table: pd.DataFrame
    name: str = "forecast"
    data: Dataset | None = field(default=None, repr=False)
    """Where team names come from, if not from the usual places."""

    @cached_property
    def _sorted(self) -> tuple[NDArray[np.int64], Floats]:
        """Keys and chances. A hash table would take several times the memory."""
        keys, chances = keys_of(self.table).to_numpy(), self.table.Pred.to_numpy(float)
        order = slice(None) if (keys[1:] > keys[:-1]).all() else np.argsort(keys, kind="stable")
        return keys[order], chances[order]

    @property
    def seasons(self) -> list[int]:
        return sorted(self.table.Season.unique().tolist())

    @property
    def genders(self) -> list[Gender]:
        women = is_woman(self.table.TeamA.to_numpy())
        return [gender for gender, rows in zip(GENDERS, (~women, women), strict=True) if rows.any()]

    def only(self, gender: Gender, season: int | None = None) -> Forecast:
        rows = is_woman(self.table.TeamA) == (gender == "women")
        if season is not None:
            rows &= self.table.Season == season
        places = np.flatnonzero(rows)
        together = len(places) > 0 and places[-1] - places[0] < len(
            places
        )  # then a slice spares a copy
        return Forecast(
            self.table.iloc[places[0] : places[-1] + 1] if together else self.table[rows],
            self.name,
            self.data,
        )

    def has(self, gender: Gender, season: int) -> bool:
        women = is_woman(self.table.TeamA.to_numpy()[self.table.Season.to_numpy() == season])
        return bool((women == (gender == "women")).any())

    def covers(self, pairs: pd.DataFrame) -> bool:
        return not np.isnan(self.found(pairs)).any()

    def found(self, pairs: pd.DataFrame) -> Floats:
        """TeamA's chance in each of `pairs`, whose lower ID comes first; NaN where there is none."""
        (keys, chances), wanted = self._sorted, keys_of(pairs).to_numpy()
        if not len(keys):
            return np.full(len(wanted), np.nan)
        if np.array_equal(keys, wanted):
            return chances.copy()
        rows = np.searchsorted(keys[:-1], wanted)
        return np.where(keys[rows] == wanted, chances[rows], np.nan)

    def chance(self, season: Any, team_a: Any, team_b: Any, gender: str | None = None) -> Floats:
        """The chance that each `team_a` beats its `team_b`. Names need a `gender` if the forecast has both."""
        try:
            seasons = np.atleast_1d(season).astype(np.int64)
            teams = [
                self._ids(np.atleast_1d(each), int(seasons.max(initial=0)), gender)
                for each in (team_a, team_b)
            ]
            seasons, first, second = np.broadcast_arrays(seasons, *teams)
        except (ValueError, TypeError) as error:
            raise MmkitError(
                "`chance` takes a season and two teams, or lists of them of one length."
            ) from error
        if (first == second).any():
            raise MmkitError("A team cannot play itself.")
        columns = (seasons, np.minimum(first, second), np.maximum(first, second))
        pairs = pd.DataFrame(dict(zip(PAIR, columns, strict=True)))
        if (absent := np.isnan(chance := self.found(pairs))).any():
            raise MmkitError(
                f"{self.name} is missing IDs that are needed: {some(pair_ids(pairs[absent]))}."
            )
        return np.where(first < second, chance, 1 - chance)

    def write(self, path: str | Path) -> Path:
        """Write it as a submission. A different file of that name is kept in `earlier/` beside it."""
        return mmkit.write_submission(self, path)

    def _ids(self, teams: NDArray[Any], season: int, gender: str | None) -> NDArray[np.int64]:
        if teams.dtype.kind in "iuf":
            return teams.astype(np.int64)
        chosen = [own for own in self.genders if own in parse_genders(gender or "both")]
        if len(chosen) != 1:
            raise MmkitError(
                f"{self.name} covers {' and '.join(self.genders)}. Say whose teams with `gender`."
            )
        names = mmkit.TeamNames((self.data or mmkit.load_data(None, self.table.TeamA))[chosen[0]])
        ids = names.match(pd.Series(teams), season)
        if ids.isna().any():
            raise MmkitError(
                f"No {chosen[0]}'s team is called {names.describe(str(teams[ids.isna()][0]))}."
            )
        return ids.to_numpy(np.int64)

    def matrix(self, season: int, teams: ArrayLike) -> Floats:
        """`matrix[i, j]` is the chance that `teams[i]` beats `teams[j]`."""
        ids = np.asarray(teams)
        first, second = np.triu_indices(len(ids), 1)
        matrix = np.full((len(ids), len(ids)), 0.5)
        matrix[first, second] = self.chance(season, ids[first], ids[second])
        matrix[second, first] = 1 - matrix[first, second]
        return matrix
