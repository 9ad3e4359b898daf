"""A recipe's outside tables, made safe to train on for each season that a run forecasts."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import msgspec
import pandas as pd

from mmkit.data.conventions import Gender, spans
from mmkit.data.dataset import Dataset
from mmkit.data.league import League
from mmkit.errors import MmkitError
from mmkit.notes import notice, warn
from mmkit.outside.audit import Auditor
from mmkit.outside.reading import read_outside
from mmkit.outside.repair import repair, safe_columns
from mmkit.outside.verdicts import Audit
from mmkit.plugin.kinds import Decontaminator
from mmkit.plugin.registry import Registry
from mmkit.recipes.schema import OutsideSpec, Recipe

UNTREATED = "none"
JOIN_FILES = (
    "Files of different seasons make one table if named together: --outside past.csv,current.csv"
)


@dataclass(frozen=True)
class AuditedTables:
    """Each of a recipe's tables, as it was audited and repaired for each season to forecast."""

    tables: dict[tuple[bytes, int], pd.DataFrame]

    def table(self, spec: OutsideSpec, season: int) -> pd.DataFrame:
        """Season, TeamID and the numbers that are safe for forecasting this season."""
        return self.tables[_key(spec), season]

    def by_name(self, specs: Iterable[OutsideSpec], season: int) -> dict[str, pd.DataFrame]:
        """Several tables, under the names by which models use them as features."""
        return {spec.name: self.table(spec, season) for spec in specs}


def audit_tables(
    recipe: Recipe,
    data: Dataset,
    registry: Registry,
    targets: Iterable[tuple[Gender, int]],
    allow_leaks: bool,
    leave_one_out: bool,
) -> AuditedTables:
    """Read, audit and repair every table that it takes to forecast each gender and season."""
    opened: dict[bytes, OutsideTable] = {}
    safe: dict[tuple[bytes, int], pd.DataFrame] = {}
    for gender, season in dict.fromkeys(targets):
        for spec in _tables_needed(recipe, data, gender):
            key = _key(spec)
            if key not in opened:
                opened[key] = OutsideTable.of(spec, data, registry, allow_leaks)
            if (key, season) not in safe:
                safe[key, season] = opened[key].for_season(season, leave_one_out)

            has_the_season = season in safe[key, season].Season.to_numpy()
            if spec in recipe[gender].outside and not has_the_season:
                warn(f"'{spec.name}' has no rows for {season}, so it is not used. {JOIN_FILES}")
    return AuditedTables(safe)


def _tables_needed(recipe: Recipe, data: Dataset, gender: Gender) -> list[OutsideSpec]:
    settings = recipe[gender]
    tables = list(settings.outside)
    for model in settings.models:
        if model.ratings:
            tables.append(model.ratings)
        elif model.learns:
            # A pooled model learns from the other gender's tables too, if the data has its games.
            tables += [
                each for each in recipe.tables_for(model, gender) if each.gender in data.leagues
            ]
    return tables


def _key(spec: OutsideSpec) -> bytes:
    """A spec holds lists, so it cannot be hashed."""
    return msgspec.json.encode(spec)


class OutsideTable:
    """A recipe's outside table, read and audited once. `other` is the other gender's league."""

    def __init__(
        self,
        spec: OutsideSpec,
        league: League,
        registry: Registry,
        allow_leaks: bool = False,
        other: League | None = None,
    ) -> None:
        step = spec.decontaminate
        if step.name == UNTREATED and not allow_leaks:
            raise MmkitError(
                f"'{spec.name}' cannot go untreated: contaminated seasons would leak. Use replay, which leaves "
                "clean seasons as they are."
            )
        self.method = None if step.name == UNTREATED else registry.get(Decontaminator, step.name)
        if self.method:
            self.method.check_options(step.options)
        self.spec, self.league, self.allow_leaks = spec, league, allow_leaks
        self.ratings = read_outside(spec.files, league, spec.season, spec.aliases, spec.columns)
        self.auditor = Auditor(self.ratings, league, other)
        self.name = f"Outside table '{spec.name}' ({self.ratings.name}, {league.gender})"

    @classmethod
    def of(
        cls, spec: OutsideSpec, data: Dataset, registry: Registry, allow_leaks: bool
    ) -> OutsideTable:
        """For a table of a recipe that has been through `settle_genders`."""
        assert spec.gender is not None
        return cls(spec, data[spec.gender], registry, allow_leaks, data.other(spec.gender))

    def for_season(self, target: int, later: bool = False) -> pd.DataFrame:
        """Season, TeamID and numbers that are safe for forecasting `target`, whose rows are never altered.

        They depend on no later season. `later` adds those too, for leave-one-season-out studies.
        """
        known, past = self.auditor.report(range(target + 1)), self.auditor.audit(range(target))
        if self.allow_leaks:
            columns = self.ratings.columns(self.spec.columns) or known.outside.filled
            warn(
                f"LEAKY: {self.name} may hold the tournaments being forecast. Its scores are not real."
            )
        else:
            columns = safe_columns(known, self.spec.columns) if known.seasons else []
            if target in known.seasons:
                self._refuse_a_leak(target, known, past.suspected, columns)
        parts = [
            self._treated(past, columns),
            self.ratings.during([target]).numbers[columns].reset_index(),
        ]
        if later:
            rest = self._treated(self.auditor.audit({*self.ratings.seasons} - {target}), columns)
            parts.append(rest[rest.Season > target])
        notice(f"{self.name}: {self._account(known, past)}.")
        return pd.concat(parts, ignore_index=True)

    def _treated(self, found: Audit, columns: list[str]) -> pd.DataFrame:
        if self.method is None:
            return found.outside.numbers[columns].reset_index()
        table = repair(found, columns, self.method, self.spec.decontaminate.options)
        return table[~table.Season.isin(self._doubtful(found))]

    def _doubtful(self, found: Audit) -> list[int]:
        """Left alone, such a season may leak; repaired, it may leak in reverse. So it is not trained on."""
        if self.allow_leaks:
            return []
        suspected = found.suspected
        return [
            season
            for season in found.having("unknown")
            if season in self.league.tournaments and (suspected or found.seasons[season].suspect)
        ]

    def _refuse_a_leak(
        self, target: int, known: Audit, suspected: bool, columns: list[str]
    ) -> None:
        found, name = known.seasons[target], self.name
        remedy = (
            f"Repair leaves some leak, so use ratings saved before the {target} tournament began."
        )
        if target in self.ratings.repaired:
            raise MmkitError(f"{name} was repaired in {target}, the season to forecast. {remedy}")
        if found.verdict == "contaminated" and not set(columns) <= set(found.columns("clean")):
            raise MmkitError(
                f"{name} is contaminated in {target}, the season to forecast: {found.evidence}. {remedy}"
            )
        if found.verdict != "unknown":
            return
        # A table that goes on to later seasons was saved after the target's tournament, whatever the data has.
        played = target in self.league.tournaments or max(self.ratings.seasons) > target
        if played and (suspected or found.suspect):
            raise MmkitError(
                f"{name} may well be contaminated in {target}: {found.evidence}. {remedy}"
            )
        if played or suspected:
            warn(
                f"{name} could not be audited for {target}: {found.evidence}. The forecast is honest only if "
                "those rows were saved before the tournament."
            )

    def _account(self, known: Audit, past: Audit) -> str:
        dropped = self._doubtful(past)
        treated = (
            f"repaired by {self.spec.decontaminate.name}"
            if self.method
            else "contaminated and untreated"
        )
        groups = {
            "clean": known.having("clean"),
            treated: past.repairable,
            "left out as doubtful": dropped,
            "used without a verdict": {*known.having("unknown")} - {*dropped},
        }
        listed = (f"{what} in {spans(seasons)}" for what, seasons in groups.items() if seasons)
        return "; ".join(["audited", *listed])
