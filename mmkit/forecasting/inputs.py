"""Turn features into a model's inputs. Training games and forecast pairs take the same road."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from mmkit.data.forecast import Floats
from mmkit.data.snapshot import Snapshot
from mmkit.errors import MmkitError, unknown
from mmkit.forecasting.features import Column, Features, PairColumn, Teams
from mmkit.forecasting.games import Slate
from mmkit.recipes.schema import ModelSpec, Step

OutsideTables = Mapping[str, pd.DataFrame]
Found = Mapping[str, Column | PairColumn]
PEERS = 0.2  # the share of teams that stand in for one without a value
VENUE, WOMEN = "venue", "women"
OWN, OPPONENT = " (own)", " (opponent)"


class Inputs:
    """One slate's inputs: their `names`, and the features' `columns` that they are made from."""

    def __init__(
        self,
        features: Features,
        outside: OutsideTables,
        model: ModelSpec,
        slate: Slate,
        tell: bool = False,
    ) -> None:
        self.slate, self._model, self._tell = slate, model, tell
        self._features, self._outside = features, outside
        self.columns: dict[str, Column] = {}
        self.pair_columns: dict[str, PairColumn] = {}
        self.names: list[str] = []
        self.absent: list[str] = []
        self.gaps: dict[str, int] = {}

        self._snapshot = features.league.snapshot(slate.season, slate.day)
        steps = model.features or []
        for step in (step for step in steps if not step.add_to):
            found = self._found(step)
            for extra in (extra for extra in steps if extra.add_to == step.name):
                found = _summed(found, self._found(extra), extra)
            for name, column in found.items():
                self._add(f"{step.name}.{name}".rstrip("."), column)
            if not found:
                self.absent.append(step.name)
        if self.names and model.train_on != "tournaments":
            self.names.append(VENUE)
        if self.names and model.pooled:
            self.names.append(WOMEN)

    def sides(self, names: list[str], rows: slice = slice(None)) -> Floats:
        """These inputs for these rows of the slate, as TeamA sees them and as TeamB does."""
        pairs = self.slate.pairs.iloc[rows]
        orders = np.stack([pairs.TeamA.to_numpy(), pairs.TeamB.to_numpy()])
        sides = {name: column.of(orders, rows) for name, column in self.pair_columns.items()}
        sides[VENUE] = np.outer([1.0, -1.0], pairs.get("Home", np.zeros(len(pairs))))
        return self._stacked(
            names, sides, {name: self._values(c, orders) for name, c in self.columns.items()}
        )

    @cached_property
    def whole(self) -> dict[str, Floats]:
        """Every input of every row, for a slate that is learnt from again and again."""
        return (
            dict(zip(self.names, np.moveaxis(self.sides(self.names), -1, 0), strict=True))
            if self.names
            else {}
        )

    def against_average(self, names: list[str]) -> Floats:
        """As `sides`, for each of the season's teams against an average one, with neither at home."""
        teams = self._snapshot.teams.to_numpy()
        own = {name: self._values(column, teams) for name, column in self.columns.items()}
        values = {
            name: np.stack([each, np.full(len(teams), each.mean())]) for name, each in own.items()
        }
        return self._stacked(
            names, dict.fromkeys([*self.pair_columns, VENUE], np.zeros((2, len(teams)))), values
        )

    def _stacked(
        self, names: list[str], sides: dict[str, Floats], values: dict[str, Floats]
    ) -> Floats:
        sides[WOMEN] = np.full_like(sides[VENUE], self.slate.gender == "women")
        for name, own in values.items():
            sides |= {name: own - own[::-1], name + OWN: own, name + OPPONENT: own[::-1]}
        return np.stack([sides[name] for name in names], axis=-1)

    def pieces(self) -> dict[str, pd.DataFrame]:
        """For each input that is a sum, its pieces by team."""
        steps, found = [s for s in self._model.features or [] if s.name not in self._outside], {}
        for step in (step for step in steps if step.name in self.columns):
            summed = [step, *(extra for extra in steps if extra.add_to == step.name)]
            pieces = {
                name: c
                for each in summed
                for name, c in self._features.pieces(each, self.slate).items()
            }
            if len(pieces) > 1:
                found[step.name] = pd.DataFrame(
                    {name: pd.Series(c.values, c.teams) for name, c in pieces.items()}
                )
        return found

    def meanings(self) -> dict[str, str]:
        """What each feature's plugin says that it is."""
        steps = [step for step in self._model.features or [] if step.name not in self._outside]
        return {step.name: self._features.summary(step) for step in steps}

    def _found(self, step: Step) -> Found:
        found: Found
        if step.name in self._outside:
            found = columns_of(self._outside[step.name], self.slate.season)
        else:
            found = self._features.columns(step, self.slate, self._tell)
        if found and (stray := [name for name in step.columns if name not in found]):
            raise unknown(f"column of '{step.name}':", stray[0], found)
        return {name: found[name] for name in step.columns} if found and step.columns else found

    def _add(self, name: str, column: Column | PairColumn) -> None:
        while name in self.columns or name in self.pair_columns:  # one feature, with other options
            name += "'"
        if isinstance(column, PairColumn):
            self.pair_columns[name] = column
            self.names.append(name)
            return
        field = self._snapshot.field
        judged = column.of(field.teams) if field else column.values
        gaps = int(np.isnan(judged).sum())
        if 2 * gaps >= len(judged):
            self.absent.append(name)
            return
        self.columns[name] = column
        if gaps and field:
            self.gaps[name] = gaps
        if self._model.inputs != "both":
            self.names.append(name)
        if self._model.inputs != "differences":
            self.names += [name + OWN, name + OPPONENT]

    def _values(self, column: Column, teams: Teams) -> Floats:
        values = column.of(teams)
        if (lacking := np.isnan(values)).any():
            unknown, places = np.unique(teams[lacking], return_inverse=True)
            values[lacking] = _stand_ins(column, unknown, self._snapshot)[places]
        if self._model.scale == "season":
            return np.asarray(
                (values - np.nanmean(column.values)) / (np.nanstd(column.values) or 1)
            )
        return values


def columns_of(table: pd.DataFrame, season: int) -> dict[str, Column]:
    """One season of an outside table."""
    rows = table[table.Season == season].sort_values("TeamID")
    if rows.empty:
        return {}
    names = rows.columns.drop(["Season", "TeamID"])
    return {
        name: Column(rows[name].to_numpy(float), rows.TeamID.to_numpy(np.int64)) for name in names
    }


def _summed(found: Found, extra: Found, step: Step) -> Found:
    if not found or not extra:
        return found
    (name, base), (_, added) = next(iter(found.items())), next(iter(extra.items()))
    if (
        len(found) > 1
        or len(extra) > 1
        or not isinstance(base, Column)
        or not isinstance(added, Column)
    ):
        raise MmkitError(
            f"'{step.name}' can be added to '{step.add_to}' only if each has one number a team."
        )
    return {name: Column(base.values + np.nan_to_num(added.of(base.teams)), base.teams)}


def _stand_ins(column: Column, teams: Teams, snapshot: Snapshot) -> Floats:
    """A seeded team gets the field's mean; any other, that of teams with like records. No games is the worst."""
    shares = snapshot.derive(_win_shares)
    values = column.of(shares.index.to_numpy())
    known, wanted = ~np.isnan(values), shares.reindex(teams, fill_value=0.0).to_numpy()
    nearest = np.argsort(np.abs(wanted[:, None] - shares.to_numpy()[known]), axis=1, kind="stable")
    found = values[known][nearest[:, : 1 + int(PEERS * known.sum())]].mean(axis=1)
    if field := snapshot.field:
        found[np.isin(teams, field.teams)] = np.nanmean(column.of(field.teams))
    return np.asarray(found)


def _win_shares(snapshot: Snapshot) -> "pd.Series[float]":
    games = snapshot.games
    wins, losses = (
        games[side].value_counts().reindex(snapshot.teams, fill_value=0)
        for side in ("WTeamID", "LTeamID")
    )
    return wins / (wins + losses).clip(lower=1)
