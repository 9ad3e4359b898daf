"""Call feature plugins, check what they return, and remember it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit import cache
from mmkit.data.conventions import Gender
from mmkit.data.dataset import Dataset
from mmkit.data.forecast import Floats
from mmkit.data.league import League
from mmkit.data.snapshot import Snapshot
from mmkit.errors import MmkitError, some
from mmkit.forecasting.game_sets import GameSet
from mmkit.notes import from_json, gathering, notice, repeat, to_json
from mmkit.plugin.kinds import Feature, PairFeature
from mmkit.plugin.registry import Registered, Registry
from mmkit.recipes.schema import Step
from mmkit.tables.files import local_file
from mmkit.workers import one_thread

Teams = NDArray[np.int64]
Rows = slice | NDArray[np.intp]
Options = Mapping[str, object]

NEARLY_ALL_BOX_SCORES = 0.98  # with fewer, the user is told


@dataclass(frozen=True)
class TeamColumn:
    """A number for each of `teams`, which are sorted. A Series would be far slower to look up."""

    values: Floats
    teams: Teams

    def of(self, teams: Teams) -> Floats:
        """These teams' numbers, with NaN for a team that has none."""
        places = np.searchsorted(self.teams, teams).clip(max=len(self.teams) - 1)
        is_listed = self.teams[places] == teams
        return np.where(is_listed, self.values[places], np.nan)


@dataclass(frozen=True)
class PairColumn:
    """A number for each of the `ordered_pairs` of `teams`.

    For a week there are no `teams`. The values are those of its games as TeamA sees them, and
    then as TeamB does.
    """

    values: Floats
    teams: Teams

    def of(self, pairs: Teams, rows: Rows) -> Floats:
        """TeamA's numbers and TeamB's, for some `rows` of a game set, whose teams are `pairs`."""
        is_for_a_week = len(self.teams) == 0
        if is_for_a_week:
            return self.values.reshape(2, -1)[:, rows]
        team = np.searchsorted(self.teams, pairs)
        opponent = team[::-1]
        # Pairs are stored row by row, without the diagonal.
        column = opponent - (opponent > team)
        return np.asarray(self.values[team * (len(self.teams) - 1) + column])


Columns = Mapping[str, TeamColumn | PairColumn]
C = TypeVar("C", TeamColumn, PairColumn)


class Features:
    """The features of one run, each computed once for a snapshot."""

    def __init__(self, data: Dataset, registry: Registry) -> None:
        self._data = data
        self._registry = registry
        self._computed: dict[str, cache.Arrays] = {}
        self._folder = Path.cwd()
        self._in_hand: list[str] = []
        self._has_served_the_users_own = False

    @classmethod
    def of_league(cls, league: League, registry: Registry) -> Features:
        """For one gender's tables, outside any run."""
        return cls(Dataset("a league", {league.gender: league}), registry)

    def is_of(self, league: League) -> bool:
        """Whether the league is one of this run's."""
        return self._data.leagues.get(league.gender) is league

    def snapshot(self, game_set: GameSet) -> Snapshot:
        """All that a feature may know when these games are forecast."""
        return self._data[game_set.gender].snapshot(game_set.season, game_set.day)

    def check(self, step: Step, gender: Gender) -> None:
        """Raise an error if the feature does not exist, or an option is wrong."""
        feature = self._registry.get(Feature, step.name)
        feature.check_options(step.options)  # an option to tune needs a value to start from too
        feature.check_options(step.options | dict.fromkeys(step.tune, 0))
        for path in step.files:
            local_file(path)

        own_check = feature.plugin.check
        if own_check is None or not step.options:
            return
        league = self._data[gender]

        def passed() -> str:
            with feature.blamed(league.seasons[-1]):
                own_check(league.snapshot(league.seasons[-1]), **step.options)
            return "passed"

        cache.remember_text(self._key(step, gender, "check"), passed, feature.plugin.cache)

    def columns(self, step: Step, game_set: GameSet, with_notes: bool = False) -> Columns:
        """A feature's values, by the plugin's own column names.

        Its notes matter for the season to forecast, and would be noise for every earlier one.
        """
        feature = self._registry.get(Feature, step.name)
        is_for_pairs = isinstance(feature.plugin, PairFeature)
        asked = self._asked_about(game_set) if is_for_pairs else None
        key = self._key(step, game_set.gender, game_set.season, game_set.day, asked)
        if key not in self._computed:
            compute = partial(self._compute, feature, game_set, asked, step.options)
            self._computed[key] = self._remembered(key, compute, feature)

        stored = self._computed[key]
        if with_notes:
            repeat(from_json(stored["notes"].item()))
        return _unpacked(stored, PairColumn) if is_for_pairs else _unpacked(stored, TeamColumn)

    def parts(self, step: Step, game_set: GameSet) -> Columns:
        """What a feature of one number is the sum of; itself, if its plugin does not say."""
        feature = self._registry.get(Feature, step.name)
        if feature.plugin.parts is None:
            columns = list(self.columns(step, game_set).values())
            return {step.name: columns[0]} if columns else {}

        in_parts = replace(feature, plugin=replace(feature.plugin, function=feature.plugin.parts))
        compute = partial(self._compute, in_parts, game_set, None, step.options)
        key = self._key(step, game_set.gender, "parts", game_set.season, game_set.day)
        return _unpacked(self._remembered(key, compute, feature), TeamColumn)

    def values(
        self, snapshot: Snapshot, name: str, options: Options
    ) -> pd.Series[float] | pd.DataFrame:
        """One feature, for the use of another."""
        if not isinstance(name, str):
            raise MmkitError("`snapshot.feature` takes a name. Call a function of yours directly.")
        feature = self._registry.get(Feature, name)
        if isinstance(feature.plugin, PairFeature):
            raise MmkitError(f"'{name}' is about pairs of teams, so a snapshot cannot give it.")
        step = Step(name, dict(options))
        game_set = GameSet(snapshot.gender, snapshot.season, pd.DataFrame(), snapshot.day)

        # The plugin that asks may be running in an experiment's folder of copies.
        with chdir(self._folder):
            feature.check_options(options)
            if step.files or not feature.built_in:
                self._has_served_the_users_own = True
            columns = self.columns(step, game_set)

        if not columns:
            return pd.Series(dtype=float, name=name)
        teams = pd.Index(next(iter(columns.values())).teams, name="TeamID")
        table = pd.DataFrame({own: column.values for own, column in columns.items()}, teams)
        return table[""].rename(name) if list(table) == [""] else table

    def plugin(self, step: Step) -> Feature:
        """The feature that a step names."""
        return self._registry.get(Feature, step.name).plugin

    def _remembered(
        self, key: str, compute: Callable[[], cache.Arrays], feature: Registered[Feature]
    ) -> cache.Arrays:
        """From the cache, if the plugin allows it."""
        if key in self._in_hand:
            raise MmkitError(f"The feature '{feature.plugin.name}' needs its own values.")

        def stands_alone() -> bool:
            """The key says nothing of the user's other features or their files.

            `snapshot.derive` may pass one on unseen, so any use in the run casts doubt.
            """
            return feature.built_in or not self._has_served_the_users_own

        self._in_hand.append(key)
        try:
            with serving(self):
                return cache.remember(key, compute, feature.plugin.cache, stands_alone)
        finally:
            self._in_hand.pop()

    def _key(self, step: Step, gender: Gender, *more: object) -> str:
        feature = self._registry.get(Feature, step.name)
        # That reads the feature's files, and only a key that outlasts the run needs it.
        code = feature.fingerprint_with(step.options) if feature.plugin.cache else ""
        data = self._data[gender].fingerprint
        return cache.digest("feature", step.name, step.options, code, data, *more)

    def _asked_about(self, game_set: GameSet) -> Teams:
        """A week's games; or for a tournament, the teams of which a pair feature gets all pairs."""
        pairs = game_set.pairs
        if game_set.regular:
            columns = ("TeamA", "TeamB", "DayNum", "Home")
            return np.stack([pairs[column].to_numpy() for column in columns])

        # Which pairs met in a tournament would tell who won its earlier games.
        teams = [pairs.TeamA.unique(), pairs.TeamB.unique()]
        if field := self._data[game_set.gender].field(game_set.season):
            teams.append(field.teams)
        return np.unique(np.concatenate(teams))

    def _compute(
        self, feature: Registered[Feature], game_set: GameSet, asked: Teams | None, options: Options
    ) -> cache.Arrays:
        snapshot = self.snapshot(game_set)
        with gathering(quietly=True) as notes, snapshot.watching() as tables_used:
            if asked is None:
                table = compute_feature(feature, snapshot, None, options)
                teams = table.index.to_numpy()
            elif game_set.regular:
                table = _compute_day_by_day(feature, snapshot, game_set, options)
                teams = np.zeros(0)
            else:
                pairs = ordered_pairs(game_set.season, asked)
                table = compute_feature(feature, snapshot, pairs, options)
                teams = asked
            if "box_scores" in tables_used:
                _name_missing_box_scores(snapshot, game_set)
        return {
            "names": table.columns.to_numpy(str),
            "teams": np.asarray(teams, np.int64),
            "values": table.to_numpy(float).T,
            "notes": np.array(to_json(notes)),
        }


_serving: ContextVar[Features | None] = ContextVar("serving", default=None)


@contextmanager
def serving(features: Features) -> Iterator[None]:
    """Inside the block, `snapshot.feature` gets its values from these.

    Snapshots are shared among recipes whose plugins differ, so they cannot hold the features.
    """
    token = _serving.set(features)
    try:
        yield
    finally:
        _serving.reset(token)


def feature_of(
    league: League, snapshot: Snapshot, name: str, options: Options
) -> pd.Series[float] | pd.DataFrame:
    """The work of `snapshot.feature`. Outside a run, only the installed plugins are known."""
    features = _serving.get()
    if features is None or not features.is_of(league):
        features = Features.of_league(league, Registry())
    return features.values(snapshot, name, options)


def compute_feature(
    feature: Registered[Feature], snapshot: Snapshot, pairs: pd.DataFrame | None, options: Options
) -> pd.DataFrame:
    """A plugin's result as checked floats: a row for each team, or for each of `pairs`."""
    if pairs is None:
        with feature.blamed(snapshot.season), one_thread():
            result = feature.plugin.function(snapshot, **options)
        return _checked(feature, snapshot, result, rows=None)

    rows = pairs.index  # before the plugin can change it
    with feature.blamed(snapshot.season), one_thread():
        result = feature.plugin.function(snapshot, pairs, **options)
    return _checked(feature, snapshot, result, rows)


def _compute_day_by_day(
    feature: Registered[Feature], snapshot: Snapshot, week: GameSet, options: Options
) -> pd.DataFrame:
    """A pair feature's result for a week's games as TeamA sees them, and then as TeamB does.

    It is shown one day at a time. In a conference tournament, a team's later games tell that it
    won its earlier ones.
    """
    games = week.pairs
    team = np.append(games.TeamA, games.TeamB)
    opponent = np.append(games.TeamB, games.TeamA)
    home = np.append(games.Home, 0 - games.Home)  # negating would give -0.0
    days = np.tile(games.DayNum, 2)

    answers = []
    with feature.blamed(snapshot.season), one_thread():
        for day in np.unique(days):
            rows = np.flatnonzero(days == day)
            pairs = {"TeamA": team[rows], "TeamB": opponent[rows], "Home": home[rows]}
            today = pd.DataFrame({"Season": week.season, **pairs})
            answers.append((rows, feature.plugin.function(snapshot, today, **options)))

    columns: dict[str, Floats] = {}
    for rows, answer in answers:
        table = _checked(feature, snapshot, answer, pd.RangeIndex(len(rows)))
        for name, values in zip(table.columns, table.to_numpy().T, strict=True):
            # On a day for which it has nothing, neither team has an edge.
            column = columns.setdefault(name, np.zeros(len(days)))
            column[rows] = values
    return pd.DataFrame(columns)


def _checked(
    feature: Registered[Feature], snapshot: Snapshot, result: object, rows: pd.Index[int] | None
) -> pd.DataFrame:
    """`rows` is the index of the pairs that a pair feature was asked about."""
    fault = partial(feature.fault, snapshot.season)
    if not isinstance(result, pd.Series | pd.DataFrame):
        kind = type(result).__name__
        raise fault(f"a feature must return a pandas Series or DataFrame, not {kind}.")
    table = result.to_frame("") if isinstance(result, pd.Series) else result.rename(columns=str)
    if table.empty:
        return pd.DataFrame()

    if not table.index.is_unique or not table.columns.is_unique:
        raise fault("its index and its columns must have no repeats.")
    if rows is None:
        strangers = table.index[~table.index.isin(snapshot.table("teams").TeamID)]
        if len(strangers):
            raise fault(
                f"a feature must be indexed by TeamID, but its index has {some(strangers)}."
            )
    elif not table.index.sort_values().equals(rows):
        raise fault(
            "a pair feature must return one row for each row of `pairs`, on the same index."
        )
    if table.to_numpy().dtype != float:  # the rest is slow, and a backtest checks thousands
        if text := [repr(name) for name, dtype in table.dtypes.items() if dtype.kind not in "biuf"]:
            raise fault(f"a feature must return numbers, and {some(text)} is not numeric.")
        table = table.astype(float)

    table = table.sort_index()
    values = table.to_numpy()
    if np.isinf(values).any():
        raise fault("it returned an infinite value.")
    # A team without a value gets a stand-in, but a pair cannot.
    missing = np.isnan(values)
    if missing.all() or (rows is not None and missing.any()):
        raise fault(
            "it returned NaN. If the season lacks what it needs, it should return an empty Series."
        )
    return table


def _unpacked(stored: cache.Arrays, kind: type[C]) -> dict[str, C]:
    columns = zip(stored["names"].tolist(), stored["values"], strict=True)
    return {name: kind(values, stored["teams"]) for name, values in columns}


def _name_missing_box_scores(snapshot: Snapshot, game_set: GameSet) -> None:
    share = snapshot.derive(_share_with_box_scores)
    if share < NEARLY_ALL_BOX_SCORES:
        # Weeks say the same, so that a season has one notice.
        amount = "too few" if game_set.regular else f"{share:.0%}"
        notice(
            f"{game_set}: the data has box scores for {amount} of the games; "
            "the rest count by score alone.",
            routine=True,
        )


def _share_with_box_scores(snapshot: Snapshot) -> float:
    return len(snapshot.box_scores) / max(len(snapshot.games), 1)


def ordered_pairs(season: int, teams: Teams) -> pd.DataFrame:
    """Each team as TeamA, against each of the others."""
    count = len(teams)
    off_diagonal = ~np.eye(count, dtype=bool)
    opponents = np.broadcast_to(teams, (count, count))[off_diagonal]
    pairs = {"Season": season, "TeamA": teams.repeat(count - 1), "TeamB": opponents}
    return pd.DataFrame(pairs, copy=False)
