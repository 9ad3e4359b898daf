"""Take the tournament back out of the seasons that an audit found it in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mmkit.data.conventions import OneOrMore, listed, spans
from mmkit.data.dataset import Dataset
from mmkit.data.league import League
from mmkit.data.snapshot import FinishedSeason
from mmkit.errors import MmkitError, some
from mmkit.loading.load import Data, load_data
from mmkit.notes import Result, noted, notice, warn
from mmkit.outside.audit import Auditor, open_ratings
from mmkit.outside.reading import KEY, MARK, read_outside, write_outside
from mmkit.outside.tracing import GOOD_FIT
from mmkit.outside.verdicts import Audit, JointAudit, joined
from mmkit.plugin.kinds import Decontaminator
from mmkit.plugin.registry import PluginSource, Registered, Registry
from mmkit.recipes.schema import OutsideSpec
from mmkit.tables.files import TableSource
from mmkit.workers import one_thread


@dataclass(frozen=True)
class Decontaminated(Result):
    """`table` has Season, TeamID, the columns that are safe to use, and the mark of any repaired seasons."""

    table: pd.DataFrame
    audit: Audit | JointAudit
    method: str
    repaired: list[int]

    @property
    def taken_out(self) -> pd.DataFrame:
        """Each value as given, less its repair, by Season and TeamID."""
        after = self.table.set_index(KEY).drop(columns=MARK, errors="ignore")
        given = pd.concat(part.outside.during(part.repairable).numbers for part in self.audit.parts)
        return given[after.columns] - after.loc[given.index]


@noted
def decontaminate(
    files: OneOrMore[TableSource],
    out: str | Path | None = None,
    method: str = "replay",
    options: Mapping[str, Any] | None = None,
    data: Data = None,
    gender: str | None = None,
    columns: OneOrMore[str] = (),
    season: int | None = None,
    aliases: TableSource | None = None,
    plugins: OneOrMore[PluginSource] = (),
) -> Decontaminated:
    """Audit outside ratings, and take the tournament out of the contaminated seasons.

    Parameters
    ----------
    files : path, pattern or DataFrame, or a list of them
        Together they make one table.
    out : path, optional
        Where to write the result, as a CSV.
    method : str
        The decontamination plugin.
    options : dict, optional
        That plugin's options.
    data, gender, season, aliases
        As for `audit`. A table of both genders is repaired for both, and stays one table.
    columns : str or list of str, optional
        The columns to keep. By default, all that hold numbers and are safe.
    plugins : path or plugin, or a list of them, optional
        Plugins of your own.

    Returns
    -------
    Decontaminated

    Examples
    --------
    >>> mmkit.decontaminate("kenpom.csv", "repaired.csv").repaired
    """
    registry = Registry(plugins)
    registered = registry.get(Decontaminator, method)
    registered.check_options(options or {})
    dataset = load_data(data, plugins=registry)
    columns = listed(columns)
    audits = []
    tables = []
    for ratings in open_ratings(files, dataset, gender, columns, season, aliases):
        found = Auditor.of(ratings, dataset).report(ratings.seasons)
        table = repair(found, safe_columns(found, columns), registered, options or {})
        if doubtful := {*ratings.seasons} - {*found.having("clean"), *found.repairable}:
            warn(
                f"{ratings.name}: left as they were, but not shown to be clean: {spans(doubtful)}."
            )
        table[MARK] = table.Season.isin([*found.repairable, *ratings.repaired])
        audits.append(found)
        tables.append(table)
    table = pd.concat(tables, ignore_index=True)
    marks = table.pop(MARK)
    if marks.any():
        table[MARK] = marks
    if out is not None:
        notice(f"Wrote {write_outside(table, out)}")
    repaired = sorted({year for found in audits for year in found.repairable})
    return Decontaminated(table, joined(audits), method, repaired)


def safe_columns(found: Audit, named: Sequence[str]) -> list[str]:
    """The one policy for columns: those `named`, or else all that neither are nor keep the outcome."""
    ratings, outcomes = found.outside, found.outcome_columns
    by_season = []
    for season in (found.seasons[year] for year in found.repairable):
        # A tally is undecided, and has no imitation by which to repair it.
        by_season.append(dict.fromkeys(season.columns("unknown"), 0.0) | season.fits)
    fits = pd.DataFrame(by_season).median()
    beyond_repair = "too unlike our own statistics for a repair to be trusted"
    unsafe = {str(column): beyond_repair for column in fits.index[fits < GOOD_FIT]}
    unsafe |= dict.fromkeys(outcomes, "the outcome in disguise")
    for column in (wanted := ratings.columns(named)):
        if column in outcomes:
            raise MmkitError(
                f"{ratings.name}: the column {column} is the outcome in disguise (it {outcomes[column]}). "
                "Take it off the list of columns."
            )
        if column not in ratings.numbers:
            raise MmkitError(f"{ratings.name}: the column {column} holds text, not numbers.")
        if column in unsafe:
            warn(
                f"{ratings.name}: {column} is {unsafe[column]}. Keep it only if tournaments do not change it."
            )
    if wanted:
        return wanted
    reasons = [
        f"{why}: {', '.join(column for column in unsafe if unsafe[column] == why)}"
        for why in dict.fromkeys(unsafe.values())
    ]
    if not (kept := [column for column in ratings.filled if column not in unsafe]):
        raise MmkitError(
            f"No column of {ratings.name} can be used ({'; '.join(reasons)}). Use a pre-tournament copy."
        )
    for reason in reasons:
        notice(f"{ratings.name}: left out as {reason}.")
    return kept


def repair(
    found: Audit,
    columns: Sequence[str],
    registered: Registered[Decontaminator],
    options: Mapping[str, Any],
) -> pd.DataFrame:
    """The table with its contaminated seasons repaired, but for the columns that were found clean in them."""
    numbers = found.outside.numbers[list(columns)]
    if seasons := {season: _as_saved(found, season) for season in found.repairable}:
        given = numbers.loc[list(seasons)].reset_index()
        treated = apply_decontaminator(registered, given, seasons, options).set_index(KEY)
        for season in seasons:
            clean = numbers.columns.intersection(found.seasons[season].columns("clean"))
            treated.loc[[season], clean] = np.nan
        numbers = treated.reindex(numbers.index).fillna(numbers)
    return numbers.reset_index()


def _as_saved(found: Audit, season: int) -> FinishedSeason:
    """To take out games that a table never held would leak them in reverse."""
    finished, saved = FinishedSeason.of(found.league, season), found.seasons[season].saved
    return saved.cut(finished) if saved else finished


def apply_decontaminator(
    registered: Registered[Decontaminator],
    table: pd.DataFrame,
    seasons: Mapping[int, FinishedSeason],
    options: Mapping[str, Any],
) -> pd.DataFrame:
    """Call the plugin and hold it to its contract. The result has `table`'s rows and columns, in order."""
    when = spans(seasons)
    with registered.blamed(when), one_thread():
        result = registered.plugin.function(table.copy(), dict(seasons), **options)
    if not isinstance(result, pd.DataFrame):
        raise registered.fault(when, f"it must return a DataFrame, not {type(result).__name__}.")
    if len(result.columns) != len(table.columns) or set(result.columns) != set(table.columns):
        raise registered.fault(
            when, f"it must return the columns it was given: {some(table.columns, 20)}."
        )
    given, result = table.set_index(KEY), result.set_index(KEY)
    if len(result) != len(given) or not given.index.isin(result.index).all():
        raise registered.fault(
            when, "it must return one row for each Season and TeamID that it was given."
        )
    if words := [name for name, dtype in result.dtypes.items() if dtype.kind not in "iuf"]:
        raise registered.fault(
            when, f"it must return numbers, and {words[0]} holds something else."
        )
    result = result.reindex(index=given.index, columns=given.columns).astype(float)
    if (spoilt := given.notna() & ~np.isfinite(result)).any(axis=None):
        season, column = spoilt.any(axis=1).idxmax()[0], spoilt.any().idxmax()  # type: ignore[index]
        raise registered.fault(season, f"it turned a number in {column} into NaN or infinity.")
    return result.where(given.notna()).reset_index().set_axis(table.index)[table.columns]


UNTREATED = "none"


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
    ) -> "OutsideTable":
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
