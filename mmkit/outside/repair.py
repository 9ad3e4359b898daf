"""Take the tournament back out of the seasons that an audit found it in."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mmkit.data.conventions import OneOrMore, listed, spans
from mmkit.data.snapshot import FinishedSeason
from mmkit.errors import MmkitError, some
from mmkit.loading.load import Data, load_data
from mmkit.notes import Result, noted, notice, warn
from mmkit.outside.audit import Auditor, open_ratings
from mmkit.outside.reading import KEY, MARK, write_outside
from mmkit.outside.tracing import GOOD_FIT
from mmkit.outside.verdicts import Audit, JointAudit, joined
from mmkit.plugin.kinds import Decontaminator
from mmkit.plugin.registry import PluginSource, Registered, Registry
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
