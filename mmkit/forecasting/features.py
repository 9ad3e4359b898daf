"""Call feature plugins, check what they return, and remember it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit import cache
from mmkit.data.forecast import Floats
from mmkit.data.league import League
from mmkit.data.snapshot import Snapshot
from mmkit.errors import some
from mmkit.forecasting.games import Slate
from mmkit.notes import Notes, gathering, note, notice
from mmkit.plugin.kinds import Feature, PairFeature
from mmkit.plugin.registry import Registered, Registry
from mmkit.recipes.schema import Step
from mmkit.tables.files import local_file
from mmkit.workers import one_thread

Teams = NDArray[np.int64]
NEARLY_ALL = 0.98


@dataclass(frozen=True)
class Column:
    """A number for each of `teams`, which are sorted."""

    values: Floats
    teams: Teams

    def of(self, teams: Teams) -> Floats:
        """NaN for a team that has no value."""
        places = np.searchsorted(self.teams, teams).clip(max=len(self.teams) - 1)
        return np.where(self.teams[places] == teams, self.values[places], np.nan)


@dataclass(frozen=True)
class PairColumn:
    """A number for each ordered pair of `teams`; if there are none, for a week's games in each order."""

    values: Floats
    teams: Teams

    def of(self, orders: Teams, rows: slice) -> Floats:
        """`orders` are the two teams in each of these `rows` of the slate."""
        if not len(self.teams):
            return self.values.reshape(2, -1)[:, rows]
        own = np.searchsorted(self.teams, orders)
        return np.asarray(self.values[own * (len(self.teams) - 1) + own[::-1] - (own[::-1] > own)])


C = TypeVar("C", Column, PairColumn)


def compute_feature(
    registered: Registered[Feature],
    snapshot: Snapshot,
    pairs: pd.DataFrame | None,
    options: Mapping[str, object],
) -> pd.DataFrame:
    """A plugin's result as checked floats: a row for each team, or for each of `pairs`."""
    given = (snapshot,) if pairs is None else (snapshot, pairs)
    rows = None if pairs is None else pairs.index
    with registered.blamed(snapshot.season), one_thread():
        result = registered.plugin.function(*given, **options)
    return _checked(registered, snapshot, result, rows)


def _checked(
    registered: Registered[Feature],
    snapshot: Snapshot,
    result: object,
    rows: "pd.Index[int] | None",
) -> pd.DataFrame:
    """`rows` is the index of the pairs that a pair feature was asked about."""
    fault = partial(registered.fault, snapshot.season)
    paired = rows is not None
    if not isinstance(result, pd.Series | pd.DataFrame):
        raise fault(
            f"a feature must return a pandas Series or DataFrame, not {type(result).__name__}."
        )
    table = result.to_frame("") if isinstance(result, pd.Series) else result.rename(columns=str)
    if table.empty:
        return pd.DataFrame()
    if not table.index.is_unique or not table.columns.is_unique:
        raise fault("its index and its columns must have no repeats.")
    if rows is not None and not table.index.sort_values().equals(rows):
        raise fault(
            "a pair feature must return one row for each row of `pairs`, on the same index."
        )
    if not paired and not (known := table.index.isin(snapshot.table("teams").TeamID)).all():
        raise fault(
            f"a feature must be indexed by TeamID, but its index has {some(table.index[~known])}."
        )
    if text := [name for name, dtype in table.dtypes.items() if dtype.kind not in "biuf"]:
        raise fault(f"a feature must return numbers, and {some(map(repr, text))} is not numeric.")
    table = table.astype(float).sort_index()
    values = table.to_numpy()
    if np.isinf(values).any():
        raise fault("it returned an infinite value.")
    if np.isnan(values).all() or (paired and np.isnan(values).any()):
        raise fault(
            "it returned NaN. If the season lacks what it needs, it should return an empty Series."
        )
    return table


def compute_day_by_day(
    registered: Registered[Feature], snapshot: Snapshot, week: Slate, options: Mapping[str, object]
) -> pd.DataFrame:
    """A pair feature's result for a week's games as one team sees them, and then as the other does.

    It is shown one day at a time. In a conference tournament, a team's later games tell that it
    won its earlier ones.
    """
    games = week.pairs
    team = np.append(games.TeamA, games.TeamB)
    opponent = np.append(games.TeamB, games.TeamA)
    home = np.append(games.Home, 0 - games.Home)
    days = np.tile(games.DayNum, 2)

    answers = []
    with registered.blamed(snapshot.season), one_thread():
        for day in np.unique(days):
            rows = np.flatnonzero(days == day)
            pairs = {
                "Season": week.season,
                "TeamA": team[rows],
                "TeamB": opponent[rows],
                "Home": home[rows],
            }
            answers.append(
                (rows, registered.plugin.function(snapshot, pd.DataFrame(pairs), **options))
            )

    columns: dict[str, Floats] = {}
    for rows, answer in answers:
        table = _checked(registered, snapshot, answer, pd.RangeIndex(len(rows)))
        for name, values in zip(table.columns, table.to_numpy().T, strict=True):
            # On a day for which it has nothing, neither team has an edge.
            column = columns.setdefault(name, np.zeros(len(days)))
            column[rows] = values
    return pd.DataFrame(columns)


class Features:
    """One league's features, for one run."""

    def __init__(self, league: League, registry: Registry) -> None:
        self.league = league
        self._registry = registry
        self._memo: dict[str, cache.Arrays] = {}

    def check(self, step: Step) -> None:
        registered = self._registry.get(Feature, step.name)
        registered.check_options(step.options)  # an option to tune needs a value to start from too
        registered.check_options(step.options | dict.fromkeys(step.tune, 0))
        for path in step.files:
            local_file(path)
        if (check := registered.plugin.check) and step.options:

            def passed() -> str:
                with registered.blamed(self.league.seasons[-1]):
                    check(self.league.snapshot(self.league.seasons[-1]), **step.options)
                return "passed"

            cache.remember_text(self._key(step, "check"), passed, registered.plugin.cache)

    def columns(
        self, step: Step, slate: Slate, tell: bool = False
    ) -> Mapping[str, Column | PairColumn]:
        """By the plugin's own column names. `tell` passes on its notes, which matter for the season to forecast."""
        registered = self._registry.get(Feature, step.name)
        paired = isinstance(registered.plugin, PairFeature)
        asked = self._asked(slate) if paired else None
        key = self._key(step, slate.season, slate.day, asked)
        if key not in self._memo:
            compute = partial(self._compute, registered, slate, asked, step.options)
            self._memo[key] = cache.remember(key, compute, registered.plugin.cache)
        stored = self._memo[key]
        if tell:
            note(Notes(*msgspec.json.decode(stored["notes"].item())))
        return _unpacked(stored, PairColumn) if paired else _unpacked(stored, Column)

    def pieces(self, step: Step, slate: Slate) -> Mapping[str, Column | PairColumn]:
        """What a feature of one number is the sum of."""
        registered = self._registry.get(Feature, step.name)
        if not (parts := registered.plugin.parts):
            return dict(zip([step.name], self.columns(step, slate).values(), strict=False))
        splitting = replace(registered, plugin=replace(registered.plugin, function=parts))
        compute = partial(self._compute, splitting, slate, None, step.options)
        key = self._key(step, "parts", slate.season)
        return _unpacked(cache.remember(key, compute, registered.plugin.cache), Column)

    def summary(self, step: Step) -> str:
        return self._registry.get(Feature, step.name).plugin.summary

    def _key(self, step: Step, *more: object) -> str:
        code = self._registry.get(Feature, step.name).fingerprint_with(step.options)
        return cache.digest(
            "feature", step.name, step.options, code, self.league.fingerprint, *more
        )

    def _asked(self, slate: Slate) -> Teams:
        """A week's games; or for a tournament, the teams of which a pair feature gets all pairs."""
        first, second = slate.pairs.TeamA.to_numpy(), slate.pairs.TeamB.to_numpy()
        if slate.regular:
            return np.stack([first, second, slate.pairs.DayNum.to_numpy()])
        # Which pairs met in a tournament tells who won its earlier games.
        field = self.league.field(slate.season)
        return np.unique(
            np.concatenate(
                [pd.unique(first), pd.unique(second), field.teams if field else first[:0]]
            )
        )

    def _compute(
        self,
        registered: Registered[Feature],
        slate: Slate,
        asked: Teams | None,
        options: Mapping[str, object],
    ) -> cache.Arrays:
        snapshot = self.league.snapshot(slate.season, slate.day)
        with gathering(quietly=True) as notes, snapshot.watching() as used:
            if asked is None:
                table = compute_feature(registered, snapshot, None, options)
                teams = table.index.to_numpy()
            elif slate.regular:
                table = compute_day_by_day(registered, snapshot, slate, options)
                teams = np.zeros(0)
            else:
                table = compute_feature(
                    registered, snapshot, ordered_pairs(slate.season, asked), options
                )
                teams = asked
            if "box_scores" in used and (share := snapshot.derive(_share_boxed)) < NEARLY_ALL:
                amount = "too few" if slate.regular else f"{share:.0%}"
                notice(
                    f"{slate}: the data has box scores for {amount} of the games; the rest count by score alone."
                )
        return {
            "names": table.columns.to_numpy(str),
            "teams": np.asarray(teams, np.int64),
            "values": table.to_numpy(float).T,
            "notes": np.array(msgspec.json.encode([notes.notices, notes.warnings])),
        }


def _unpacked(stored: cache.Arrays, kind: type[C]) -> dict[str, C]:
    return {
        name: kind(values, stored["teams"])
        for name, values in zip(stored["names"].tolist(), stored["values"], strict=True)
    }


def _share_boxed(snapshot: Snapshot) -> float:
    return len(snapshot.box_scores) / max(len(snapshot.games), 1)


def ordered_pairs(season: int, teams: Teams) -> pd.DataFrame:
    others = np.broadcast_to(teams, (len(teams), len(teams)))[~np.eye(len(teams), dtype=bool)]
    return pd.DataFrame(
        {"Season": season, "TeamA": teams.repeat(len(teams) - 1), "TeamB": others}, copy=False
    )
