"""A forecast, ours or anybody's; pairs of teams; and chances as log-odds or as margins."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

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

Floats = NDArray[np.float64]

PAIR = ["Season", "TeamA", "TeamB"]
IDS_BELOW = 10**6  # no team's ID has more than six digits
SMALLEST_CHANCE = 1e-9  # 0 and 1 would have infinite log-odds and margins


@dataclass(frozen=True, eq=False)
class Forecast:
    """The chances of pairs of teams. It can be scored, blended, simulated and drawn.

    `read_forecast` and `run.forecast` give one, and it goes wherever a submission file does.

    Attributes
    ----------
    table : DataFrame
        Season, TeamA (the lower ID), TeamB and Pred, the chance that TeamA wins. Treat it as
        read-only.
    name : str
        What messages and reports call it.
    data : Dataset or None
        Where `chance` looks up team names. If None, data is looked for in the usual places.

    Examples
    --------
    >>> import pandas as pd
    >>> rows = {"Season": [2016], "TeamA": [1101], "TeamB": [1102], "Pred": [0.75]}
    >>> forecast = mmkit.Forecast(pd.DataFrame(rows))
    >>> forecast.chance(2016, 1102, 1101).tolist()
    [0.25]
    >>> forecast.matrix(2016, [1101, 1102]).tolist()
    [[0.5, 0.75], [0.25, 0.5]]
    """

    table: pd.DataFrame
    name: str = "forecast"
    data: Dataset | None = field(default=None, repr=False)

    @property
    def seasons(self) -> list[int]:
        """The seasons that it has pairs of, in order."""
        return sorted(self.table.Season.unique().tolist())

    @property
    def genders(self) -> list[Gender]:
        """The genders that it has pairs of, men first."""
        teams = self.table.TeamA.to_numpy()
        return [gender for gender in GENDERS if _are(gender, teams).any()]

    def chance(self, season: Any, team_a: Any, team_b: Any, gender: str | None = None) -> Floats:
        """Look up the chance that one team beats another.

        Parameters
        ----------
        season : int or array-like of int
            The tournament's year.
        team_a, team_b : int, str or array-like
            IDs or names, in either order. A single value goes with every value of a list.
        gender : {"men", "women"}, optional
            Whose names they are, if the forecast has both.

        Returns
        -------
        ndarray of float
            The chance of each `team_a`.

        Raises
        ------
        MmkitError
            If a name is unknown, or the forecast lacks a pair.
        """
        try:
            seasons = np.atleast_1d(season).astype(np.int64)
            latest = int(seasons.max(initial=0))
            first = self._ids(np.atleast_1d(team_a), latest, gender)
            second = self._ids(np.atleast_1d(team_b), latest, gender)
            seasons, first, second = np.broadcast_arrays(seasons, first, second)
        except (ValueError, TypeError) as error:
            raise MmkitError(
                "`chance` takes a season and two teams, or lists of them of one length."
            ) from error
        if (first == second).any():
            raise MmkitError("A team cannot play itself.")

        lower = np.minimum(first, second)
        higher = np.maximum(first, second)
        pairs = pd.DataFrame({"Season": seasons, "TeamA": lower, "TeamB": higher})
        chances = self.found(pairs)
        absent = np.isnan(chances)
        if absent.any():
            ids = some(pair_ids(pairs[absent]))
            raise MmkitError(f"{self.name} is missing IDs that are needed: {ids}.")
        return np.where(first == lower, chances, 1 - chances)

    def matrix(self, season: int, teams: ArrayLike) -> Floats:
        """Look up the chances of some teams against each other.

        Parameters
        ----------
        season : int
            The tournament's year.
        teams : array-like
            IDs, or names if the forecast has one gender.

        Returns
        -------
        ndarray of shape (teams, teams)
            `matrix[i, j]` is the chance that `teams[i]` beats `teams[j]`. The diagonal is 0.5.
        """
        ids = np.asarray(teams)
        first, second = np.triu_indices(len(ids), 1)
        chances = self.chance(season, ids[first], ids[second])

        matrix = np.full((len(ids), len(ids)), 0.5)
        matrix[first, second] = chances
        matrix[second, first] = 1 - chances
        return matrix

    def found(self, pairs: pd.DataFrame) -> Floats:
        """Look up pairs that the forecast may lack.

        Parameters
        ----------
        pairs : DataFrame
            Season, TeamA (the lower ID) and TeamB.

        Returns
        -------
        ndarray of float
            TeamA's chance in each, or NaN where there is none.
        """
        keys, chances = self._sorted
        wanted = keys_of(pairs).to_numpy()
        if len(keys) == 0:
            return np.full(len(wanted), np.nan)
        if np.array_equal(keys, wanted):
            return chances.copy()

        # Without the last key, even a pair beyond them all is sent to a row that exists.
        rows = np.searchsorted(keys[:-1], wanted)
        return np.where(keys[rows] == wanted, chances[rows], np.nan)

    def covers(self, pairs: pd.DataFrame) -> bool:
        """Tell whether it has a chance for every one of some pairs.

        Parameters
        ----------
        pairs : DataFrame
            Season, TeamA (the lower ID) and TeamB.

        Returns
        -------
        bool
        """
        return not np.isnan(self.found(pairs)).any()

    def has(self, gender: Gender, season: int) -> bool:
        """Tell whether it has any pair of a gender's season.

        Parameters
        ----------
        gender : {"men", "women"}
            Whose pairs.
        season : int
            The tournament's year.

        Returns
        -------
        bool
        """
        in_season = self.table.Season.to_numpy() == season
        teams = self.table.TeamA.to_numpy()[in_season]
        return bool(_are(gender, teams).any())

    def only(self, gender: Gender, season: int | None = None) -> Forecast:
        """Take the pairs of one gender.

        Parameters
        ----------
        gender : {"men", "women"}
            Whose pairs.
        season : int, optional
            Take only this season's.

        Returns
        -------
        Forecast
        """
        wanted = _are(gender, self.table.TeamA.to_numpy())
        if season is not None:
            wanted &= self.table.Season.to_numpy() == season

        rows = np.flatnonzero(wanted)
        if len(rows) > 0 and wanted[rows[0] : rows[-1]].all():
            # They stand together, so a slice spares a copy.
            return replace(self, table=self.table.iloc[rows[0] : rows[-1] + 1])
        return replace(self, table=self.table[wanted])

    def write(self, path: str | Path) -> Path:
        """Write it as a submission.

        Parameters
        ----------
        path : str or Path
            A different file of that name is first kept in `earlier/` beside it.

        Returns
        -------
        Path
            The file that was written.
        """
        from mmkit.kaggle.submissions import write_submission

        return write_submission(self, path)

    @cached_property
    def _sorted(self) -> tuple[NDArray[np.int64], Floats]:
        """Keys in order, and their chances. A hash table would take several times the memory."""
        keys = keys_of(self.table).to_numpy()
        chances = self.table.Pred.to_numpy(float)
        if (keys[1:] > keys[:-1]).all():
            return keys, chances
        order = np.argsort(keys, kind="stable")
        return keys[order], chances[order]

    def _ids(self, teams: NDArray[Any], season: int, gender: str | None) -> NDArray[np.int64]:
        """The IDs of teams that are given by ID or by name."""
        if teams.dtype.kind in "iuf":
            return teams.astype(np.int64)

        from mmkit.loading.load import load_data
        from mmkit.tables.names import TeamNames

        genders = [own for own in self.genders if own in parse_genders(gender or "both")]
        if len(genders) != 1:
            raise MmkitError(
                f"{self.name} covers {' and '.join(self.genders)}. Say whose teams with `gender`."
            )
        data = self.data or load_data(None, self.table.TeamA)
        names = TeamNames(data[genders[0]])

        ids = names.match(pd.Series(teams), season)
        if ids.isna().any():
            unmatched = str(teams[ids.isna()][0])
            raise MmkitError(f"No {names.gender}'s team is called {names.describe(unmatched)}.")
        return ids.to_numpy(np.int64)


def log_odds(chance: ArrayLike) -> Floats:
    """Turn chances into log-odds.

    Parameters
    ----------
    chance : array-like of float
        From 0 to 1.

    Returns
    -------
    ndarray of float
        Finite even for 0 and 1, which count as a billionth from certainty.

    Examples
    --------
    >>> mmkit.log_odds([0.5, 0.75, 1]).round(2).tolist()
    [0.0, 1.1, 20.72]
    """
    uncertain = _short_of_certainty(chance)
    return np.asarray(np.log(uncertain / (1 - uncertain)))


def from_log_odds(value: ArrayLike) -> Floats:
    """Turn log-odds into chances.

    Parameters
    ----------
    value : array-like of float
        Log-odds, of any size.

    Returns
    -------
    ndarray of float

    Examples
    --------
    >>> mmkit.from_log_odds([0, 1.1]).round(2).tolist()
    [0.5, 0.75]
    """
    # This is the logistic function, in a form that cannot overflow.
    return np.asarray(0.5 + 0.5 * np.tanh(np.asarray(value, dtype=float) / 2))


def from_margins(margins: ArrayLike, spread: float) -> Floats:
    """Turn expected margins into chances of a win, taking the real margin to be normal.

    Parameters
    ----------
    margins : array-like of float
        The points by which a team is expected to win.
    spread : float
        The standard deviation of a real margin about its forecast: about 11 points.

    Returns
    -------
    ndarray of float

    Examples
    --------
    >>> mmkit.from_margins([0, 11], spread=11).round(2).tolist()
    [0.5, 0.84]
    """
    from scipy.special import ndtr

    return np.asarray(ndtr(np.asarray(margins, dtype=float) / spread))


def to_margins(chances: ArrayLike, spread: float) -> Floats:
    """Turn chances of a win into expected margins. It undoes `from_margins`.

    Parameters
    ----------
    chances : array-like of float
        From 0 to 1.
    spread : float
        The standard deviation of a real margin about its forecast: about 11 points.

    Returns
    -------
    ndarray of float
        In points. Finite even for 0 and 1.

    Examples
    --------
    >>> mmkit.to_margins([0.5, 0.84], spread=11).round().tolist()
    [0.0, 11.0]
    """
    from scipy.special import ndtri

    return np.asarray(spread * ndtri(_short_of_certainty(chances)))


def all_pairs(season: int, teams: ArrayLike) -> pd.DataFrame:
    """Each pair once, with the lower ID first."""
    ordered = np.sort(np.asarray(teams, dtype=np.int64))
    lower, higher = np.triu_indices(len(ordered), 1)
    columns = {"Season": season, "TeamA": ordered[lower], "TeamB": ordered[higher]}
    return pd.DataFrame(columns, copy=False)


def pair_ids(pairs: pd.DataFrame) -> list[str]:
    """Kaggle's IDs, such as 2016_1112_1114."""
    return list(map("{}_{}_{}".format, *id_parts(pairs)))


def id_parts(pairs: pd.DataFrame) -> tuple[list[Any], list[int], list[int]]:
    """The seasons as Kaggle's IDs write them, and the two teams."""
    seasons, firsts, seconds = (pairs[column].tolist() for column in PAIR)
    if min(firsts, default=0) < LETTERED_IDS_BELOW:
        seasons = list(map(label_of, seasons, firsts))
    return seasons, firsts, seconds


def pair_keys(season: ArrayLike, team_a: ArrayLike, team_b: ArrayLike) -> NDArray[np.int64]:
    """One integer for each ordered pair in a season, for quick matching."""
    season, team_a, team_b = (np.asarray(part, dtype=np.int64) for part in (season, team_a, team_b))
    # The three are written side by side, as in 2016_001112_001114.
    return (season * IDS_BELOW + team_a) * IDS_BELOW + team_b


def keys_of(pairs: pd.DataFrame) -> pd.Index[int]:
    """The `pair_keys` of a table's rows."""
    return pd.Index(pair_keys(pairs.Season, pairs.TeamA, pairs.TeamB), copy=False)


def _are(gender: Gender, teams: NDArray[Any]) -> NDArray[np.bool_]:
    women = np.asarray(is_woman(teams))
    return women if gender == "women" else ~women


def _short_of_certainty(chances: ArrayLike) -> Floats:
    floats: Floats = np.asarray(chances, dtype=float)
    return floats.clip(SMALLEST_CHANCE, 1 - SMALLEST_CHANCE)
