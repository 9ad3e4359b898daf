"""A recipe's outside tables, made safe to train on for each season that a run forecasts."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import msgspec
import pandas as pd

from mmkit.data.conventions import Gender, spans
from mmkit.data.dataset import Dataset
from mmkit.errors import MmkitError
from mmkit.notes import notice, warn
from mmkit.outside.audit import Auditor
from mmkit.outside.reading import KEY, read_outside
from mmkit.outside.repair import repair, safe_columns
from mmkit.outside.verdicts import Audit
from mmkit.plugin.kinds import Decontaminator
from mmkit.plugin.registry import Registered, Registry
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
                opened[key] = OutsideTable(spec, data, registry, allow_leaks)
            if (key, season) not in safe:
                safe[key, season] = opened[key].for_season(season, leave_one_out)

            has_the_season = season in safe[key, season].Season.to_numpy()
            if spec in recipe[gender].outside and not has_the_season:
                warn(f"'{spec.name}' has no rows for {season}, so it is not used. {JOIN_FILES}")
    return AuditedTables(safe)


class OutsideTable:
    """One table of a recipe that has been through `settle_genders`, read and examined once."""

    def __init__(
        self, spec: OutsideSpec, data: Dataset, registry: Registry, allow_leaks: bool
    ) -> None:
        assert spec.gender is not None
        self._spec = spec
        self._league = data[spec.gender]
        self._allow_leaks = allow_leaks
        self._plugin = _decontaminator(spec, registry, allow_leaks)
        self._ratings = read_outside(
            spec.files, self._league, spec.season, spec.aliases, spec.columns
        )
        self._auditor = Auditor(self._ratings, data)
        self._title = f"Outside table '{spec.name}' ({self._ratings.name}, {spec.gender})"

    def for_season(self, target: int, later: bool) -> pd.DataFrame:
        """Season, TeamID and the numbers that are safe for forecasting `target`.

        Its own rows are never altered, and the earlier ones depend on no later season. `later` adds
        the seasons after it, for leave-one-season-out backtests.
        """
        # Repairs rest on the earlier seasons alone. The target is audited only to refuse a leak.
        with_target = self._auditor.report(range(target + 1))
        past = self._auditor.audit(range(target))
        columns = self._columns(with_target)
        if target in with_target.seasons and not self._allow_leaks:
            self._refuse_a_leak(target, with_target, past.suspected, columns)

        parts = [self._for_training(past, columns), self._ratings.during([target]).table]
        if later:
            others = self._auditor.audit(set(self._ratings.seasons) - {target})
            rows = self._for_training(others, columns)
            parts.append(rows[rows.Season > target])

        notice(f"{self._title}: {self._what_was_done(with_target, past)}.")
        return pd.concat([part[[*KEY, *columns]] for part in parts], ignore_index=True)

    def _columns(self, with_target: Audit) -> list[str]:
        if self._allow_leaks:
            columns = self._ratings.columns(self._spec.columns) or with_target.outside.filled
            self._ratings.require_numbers(columns)
            warn(
                f"LEAKY: {self._title} may hold the tournaments being forecast. Its scores are not "
                "real."
            )
            return columns
        if not with_target.seasons:
            return []
        return safe_columns(with_target, self._spec.columns)

    def _refuse_a_leak(
        self, target: int, with_target: Audit, past_suspected: bool, columns: list[str]
    ) -> None:
        """The season to forecast must be clean as it stands."""
        found = with_target.seasons[target]
        title = self._title
        remedy = (
            f"Repair leaves some leak, so use ratings saved before the {target} tournament began."
        )
        if target in self._ratings.repaired:
            raise MmkitError(f"{title} was repaired in {target}, the season to forecast. {remedy}")
        if found.verdict == "contaminated" and not set(columns) <= set(found.columns("clean")):
            raise MmkitError(
                f"{title} is contaminated in {target}, the season to forecast: {found.evidence}. "
                f"{remedy}"
            )
        if found.verdict != "unknown":
            return

        # A table that goes on to later seasons was saved after this tournament, even if the data
        # lacks its results.
        played = target in self._league.tournaments or max(self._ratings.seasons) > target
        if played and (past_suspected or found.suspect):
            raise MmkitError(
                f"{title} may well be contaminated in {target}: {found.evidence}. {remedy}"
            )
        if played or past_suspected:
            warn(
                f"{title} could not be audited for {target}: {found.evidence}. The forecast is "
                "honest only if those rows were saved before the tournament."
            )

    def _for_training(self, found: Audit, columns: list[str]) -> pd.DataFrame:
        """The audited seasons, repaired, and without the doubtful ones."""
        if self._plugin is None:
            return found.outside.table
        table = repair(found, columns, self._plugin, self._spec.decontaminate.options)
        return table[~table.Season.isin(self._doubtful(found))]

    def _doubtful(self, found: Audit) -> list[int]:
        """Left alone, such a season may leak. Repaired, it may leak in reverse."""
        if self._allow_leaks:
            return []
        played = self._league.tournaments
        undecided = [season for season in found.having("unknown") if season in played]
        if found.suspected:
            return undecided
        return [season for season in undecided if found.seasons[season].suspect]

    def _what_was_done(self, with_target: Audit, past: Audit) -> str:
        doubtful = self._doubtful(past)
        treatment = "contaminated and untreated"
        if self._plugin is not None:
            treatment = f"repaired by {self._spec.decontaminate.name}"

        fates = {
            "clean": with_target.having("clean"),
            treatment: past.repairable,
            "left out as doubtful": doubtful,
            "used without a verdict": set(with_target.having("unknown")) - set(doubtful),
        }
        phrases = [f"{fate} in {spans(seasons)}" for fate, seasons in fates.items() if seasons]
        return "; ".join(["audited", *phrases])


def _tables_needed(recipe: Recipe, data: Dataset, gender: Gender) -> list[OutsideSpec]:
    settings = recipe[gender]
    tables = list(settings.outside)
    for model in settings.models:
        if model.ratings:
            tables.append(model.ratings)
        elif model.learns:
            # A pooled model learns from the other gender's tables too, if the data has its games.
            used = recipe.tables_for(model, gender)
            tables += [table for table in used if table.gender in data.leagues]
    return tables


def _key(spec: OutsideSpec) -> bytes:
    """A spec holds lists, so it cannot be hashed."""
    return msgspec.json.encode(spec)


def _decontaminator(
    spec: OutsideSpec, registry: Registry, allow_leaks: bool
) -> Registered[Decontaminator] | None:
    """The plugin that repairs the table. None if it is to go untreated."""
    step = spec.decontaminate
    if step.name != UNTREATED:
        plugin = registry.get(Decontaminator, step.name)
        plugin.check_options(step.options)
        return plugin
    if not allow_leaks:
        raise MmkitError(
            f"'{spec.name}' cannot go untreated: contaminated seasons would leak. Use replay, "
            "which leaves clean seasons as they are."
        )
    return None
