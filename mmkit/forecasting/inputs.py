"""Turn features into a model's inputs, in the same way for training games and for forecasts.

Inputs travel as "sides": an array of shape (2, games, inputs). The first side has each game as
TeamA sees it, and the second as TeamB does. Asking a model about both makes its forecast symmetric.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from mmkit.data.forecast import Floats
from mmkit.data.snapshot import Snapshot
from mmkit.errors import MmkitError, some, unknown
from mmkit.forecasting.features import Columns, Features, PairColumn, Rows, TeamColumn, Teams
from mmkit.forecasting.game_sets import GameSet
from mmkit.plugin.kinds import Feature
from mmkit.recipes.schema import TABLE_FEATURE, ModelSpec, Step

PEERS = 0.2  # the share of teams that stand in for one without a value

# Inputs that mmkit adds: who is at home in a regular season, and the gender for a pooled model.
VENUE = "venue"
WOMEN = "women"

# An input is the difference between the two teams, unless its name has one of these endings.
OWN = " (own)"
OPPONENT = " (opponent)"


class Inputs:
    """One model's inputs for one game set.

    Attributes
    ----------
    names : list of str
        The inputs.
    team_columns, pair_columns : dict
        The features' values that they are made from, under names such as "box-means.FGA".
    absent : list of str
        The features and columns that this season lacks.
    gaps : dict
        For each column that lacks some seeded teams, how many.
    """

    def __init__(
        self,
        model: ModelSpec,
        game_set: GameSet,
        features: Features,
        outside: Mapping[str, pd.DataFrame],
        with_notes: bool = False,
    ) -> None:
        self.game_set = game_set
        self.names: list[str] = []
        self.team_columns: dict[str, TeamColumn] = {}
        self.pair_columns: dict[str, PairColumn] = {}
        self.absent: list[str] = []
        self.gaps: dict[str, int] = {}

        self._model = model
        self._steps = model.features or []
        self._features = features
        self._outside = outside
        self._snapshot = features.snapshot(game_set)

        for step in self._steps:
            if not step.add_to:
                self._add_feature(step, with_notes)
        if self.names and model.train_on != "tournaments":
            self.names.append(VENUE)
        if self.names and model.pooled:
            self.names.append(WOMEN)

    def require_some(self) -> None:
        """Raise an error if the model has nothing to go on."""
        if self.names:
            return
        cause = f"this season lacks {some(self.absent)}" if self.absent else "it names no features"
        raise MmkitError(
            f"{self.game_set}: model '{self._model.title}' has no inputs, as {cause}. "
            "Give it another feature."
        )

    def sides(self, names: list[str], rows: Rows = slice(None)) -> Floats:
        """These inputs, for these rows of the game set."""
        games = self.game_set.pairs.iloc[rows]
        pairs = np.stack([games.TeamA.to_numpy(), games.TeamB.to_numpy()])
        by_team = {name: self._filled(column, pairs) for name, column in self.team_columns.items()}
        by_pair = {name: column.of(pairs, rows) for name, column in self.pair_columns.items()}
        home = games.get("Home", np.zeros(len(games)))
        by_pair[VENUE] = np.outer([1.0, -1.0], home)
        return self._stacked(names, by_team, by_pair)

    @cached_property
    def sides_by_name(self) -> dict[str, Floats]:
        """Every input of every row, kept because a past game set is learnt from many times."""
        if not self.names:
            return {}
        sides = self.sides(self.names)
        return {name: sides[:, :, place] for place, name in enumerate(self.names)}

    def against_average(self, names: list[str]) -> Floats:
        """As `sides`, for each of the season's teams against an average one, on a neutral court."""
        teams = self._snapshot.teams.to_numpy()
        by_team = {}
        for name, column in self.team_columns.items():
            values = self._filled(column, teams)
            by_team[name] = np.stack([values, np.full(len(teams), values.mean())])
        no_edge = np.zeros((2, len(teams)))
        by_pair = dict.fromkeys([*self.pair_columns, VENUE], no_edge)
        return self._stacked(names, by_team, by_pair)

    def parts(self) -> dict[str, pd.DataFrame]:
        """For each input that is a sum, what it is the sum of, by team."""
        sums = {}
        for step in self._steps:
            if step.name not in self.team_columns or step.name in self._outside:
                continue
            parts = {}
            for summed in [step, *self._added_to(step)]:
                if summed.name not in self._outside:
                    for name, column in self._features.parts(summed, self.game_set).items():
                        parts[name] = pd.Series(column.values, column.teams)
            if len(parts) > 1:
                sums[step.name] = pd.DataFrame(parts)
        return sums

    def plugins(self) -> list[Feature]:
        """The features that are not outside tables."""
        steps = [step for step in self._steps if step.name not in self._outside]
        return [self._features.plugin(step) for step in steps]

    def _added_to(self, step: Step) -> list[Step]:
        return [other for other in self._steps if other.add_to == step.name]

    def _add_feature(self, step: Step, with_notes: bool) -> None:
        columns = self._columns_of(step, with_notes)
        for extra in self._added_to(step):
            columns = _summed(columns, self._columns_of(extra, with_notes), extra)
        if not columns:
            self.absent.append(step.title)

        for own_name, column in columns.items():
            name = self._name_of(step, own_name)
            # A feature may be used twice, with different options.
            while name in self.team_columns or name in self.pair_columns:
                name += "'"
            if isinstance(column, PairColumn):
                self.pair_columns[name] = column
                self.names.append(name)
            else:
                self._add_team_column(name, column)

    def _name_of(self, step: Step, column: str) -> str:
        """It must not depend on which of the other features this season has."""
        if step.name != TABLE_FEATURE:
            return f"{step.name}.{column}".rstrip(".")  # a Series has no name of its own

        # The columns of a user's table keep their names, unless something else has them.
        plugins = [each.name for each in self._steps]
        earlier = [each.title for each in self._steps[: self._steps.index(step)]]
        marks = earlier.count(step.title)
        if column in [*plugins, VENUE, WOMEN]:
            marks += 1
        return column + "'" * marks

    def _columns_of(self, step: Step, with_notes: bool) -> Columns:
        columns: Columns
        if step.name in self._outside:
            columns = season_of_table(self._outside[step.name], self.game_set.season)
        else:
            columns = self._features.columns(step, self.game_set, with_notes)
        if not columns or not step.columns:
            return columns

        for name in step.columns:
            if name not in columns:
                raise unknown(f"column of '{step.name}':", name, columns)
        return {name: columns[name] for name in step.columns}

    def _add_team_column(self, name: str, column: TeamColumn) -> None:
        field = self._snapshot.field
        that_matter = column.of(field.teams) if field else column.values
        gaps = int(np.isnan(that_matter).sum())
        if gaps >= len(that_matter) / 2:
            self.absent.append(name)
            return

        self.team_columns[name] = column
        if gaps and field:
            self.gaps[name] = gaps
        if self._model.inputs in ("differences", "all"):
            self.names.append(name)
        if self._model.inputs in ("both", "all"):
            self.names += [name + OWN, name + OPPONENT]

    def _filled(self, column: TeamColumn, teams: Teams) -> Floats:
        """These teams' values, with stand-ins for those that have none, on the model's scale."""
        values = column.of(teams)
        lacking = np.isnan(values)
        if lacking.any():
            distinct, places = np.unique(teams[lacking], return_inverse=True)
            values[lacking] = _stand_ins(column, distinct, self._snapshot)[places]
        if self._model.scale == "season":
            deviation = np.nanstd(column.values) or 1
            return np.asarray((values - np.nanmean(column.values)) / deviation)
        return values

    def _stacked(
        self, names: list[str], by_team: dict[str, Floats], by_pair: dict[str, Floats]
    ) -> Floats:
        """Every array given has a row for TeamA and one for TeamB."""
        inputs = dict(by_pair)
        inputs[WOMEN] = np.full_like(by_pair[VENUE], self.game_set.gender == "women")
        for name, own in by_team.items():
            opponents = own[::-1]
            inputs[name] = own - opponents
            inputs[name + OWN] = own
            inputs[name + OPPONENT] = opponents
        return np.stack([inputs[name] for name in names], axis=-1)


def season_of_table(table: pd.DataFrame, season: int) -> dict[str, TeamColumn]:
    """One season of an outside table, as the columns of a feature."""
    rows = table[table.Season == season].sort_values("TeamID")
    if rows.empty:
        return {}
    teams = rows.TeamID.to_numpy(np.int64)
    names = rows.columns.drop(["Season", "TeamID"])
    return {name: TeamColumn(rows[name].to_numpy(float), teams) for name in names}


def _summed(columns: Columns, extra: Columns, step: Step) -> Columns:
    """A feature, with the `extra` one of `step` added for the teams that have it."""
    if not columns or not extra:
        return columns
    name, base = next(iter(columns.items()))
    added = next(iter(extra.values()))
    has_several = len(columns) > 1 or len(extra) > 1
    if has_several or not isinstance(base, TeamColumn) or not isinstance(added, TeamColumn):
        raise MmkitError(
            f"'{step.name}' can be added to '{step.add_to}' only if each has one number a team."
        )
    total = base.values + np.nan_to_num(added.of(base.teams))
    return {name: TeamColumn(total, base.teams)}


def _stand_ins(column: TeamColumn, teams: Teams, snapshot: Snapshot) -> Floats:
    """A seeded team gets the field's mean. Any other gets that of the teams with like records."""
    win_shares = snapshot.derive(_win_shares)
    values = column.of(win_shares.index.to_numpy())
    has_value = ~np.isnan(values)

    # A team with no games counts as having lost them all.
    own_shares = win_shares.reindex(teams, fill_value=0.0).to_numpy()
    distances = np.abs(own_shares[:, None] - win_shares.to_numpy()[has_value])
    peer_count = 1 + int(PEERS * has_value.sum())
    peers = np.argsort(distances, axis=1, kind="stable")[:, :peer_count]
    stand_ins = values[has_value][peers].mean(axis=1)

    if field := snapshot.field:
        stand_ins[np.isin(teams, field.teams)] = np.nanmean(column.of(field.teams))
    return np.asarray(stand_ins)


def _win_shares(snapshot: Snapshot) -> pd.Series[float]:
    games = snapshot.games
    wins = games.WTeamID.value_counts().reindex(snapshot.teams, fill_value=0)
    losses = games.LTeamID.value_counts().reindex(snapshot.teams, fill_value=0)
    return wins / (wins + losses).clip(lower=1)
