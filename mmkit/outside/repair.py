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
from mmkit.outside.audit import Auditor
from mmkit.outside.genders import read_each_gender
from mmkit.outside.reading import KEY, REPAIRED_COLUMN, write_outside
from mmkit.outside.tracing import GOOD_FIT
from mmkit.outside.verdicts import Audit, JointAudit, joined
from mmkit.plugin.kinds import Decontaminator
from mmkit.plugin.registry import PluginSource, Registered, Registry
from mmkit.tables.files import TableSource
from mmkit.workers import one_thread

BEYOND_REPAIR = "too unlike our own statistics for a repair to be trusted"
IN_DISGUISE = "the outcome in disguise"


@dataclass(frozen=True)
class Decontaminated(Result):
    """What `decontaminate` returns.

    Attributes
    ----------
    table : DataFrame
        Season, TeamID and the columns that are safe to use. If any season has ever been repaired,
        a last column, RepairedByMmkit, says which.
    audit : Audit or JointAudit
        Of the table as it was given.
    method : str
        The decontamination plugin.
    repaired : list of int
        The seasons that this call repaired.
    out : Path or None
        Where the table was written.
    """

    table: pd.DataFrame
    audit: Audit | JointAudit
    method: str
    repaired: list[int]
    out: Path | None

    @property
    def taken_out(self) -> pd.DataFrame:
        """Each value of the repaired seasons as given, less its repair, by Season and TeamID."""
        given = pd.concat(part.outside.during(part.repairable).numbers for part in self.audit.parts)
        after = self.table.set_index(KEY).drop(columns=REPAIRED_COLUMN, errors="ignore")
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
    method : str, default "replay"
        The decontamination plugin.
    options : dict, optional
        That plugin's options.
    data : path, Dataset or a list of them, optional
        The games to hold the ratings against. Found in the usual places by default.
    gender : {"men", "women", "both"}, optional
        Whose rows to keep. By default, a table of both is repaired for both, and stays one table.
    columns : str or list of str, optional
        The columns to keep. By default, all that hold numbers and are safe.
    season : int, optional
        The one season to read, or that of a file that does not say.
    aliases : path or DataFrame, optional
        Your own names for teams.
    plugins : path or plugin, or a list of them, optional
        Plugins of your own.

    Returns
    -------
    Decontaminated

    Examples
    --------
    A rating that counts the tournament's games.

    >>> import pandas as pd
    >>> data = mmkit.simulate()
    >>> games = pd.concat([data["men"].table(name, 2016) for name in ("games", "tourney_games")])
    >>> average = pd.Series(0.0, data["men"].names.index)
    >>> power = mmkit.rate_teams(games, games.WScore - games.LScore, average, penalty=1)
    >>> table = pd.DataFrame({"Team": data["men"].names, "Season": 2016, "Power": power})
    >>> result = mmkit.decontaminate(table, "repaired.csv", data=data)
    >>> result.repaired
    [2016]
    >>> list(result.table)
    ['Season', 'TeamID', 'Power', 'RepairedByMmkit']
    """
    options = options or {}
    registry = Registry(plugins)
    plugin = registry.get(Decontaminator, method)
    plugin.check_options(options)
    dataset = load_data(data, plugins=registry)
    columns = listed(columns)

    audits = []
    tables = []
    for ratings in read_each_gender(files, dataset, gender, columns, season, aliases):
        found = Auditor(ratings, dataset).report(ratings.seasons)
        table = repair(found, safe_columns(found, columns), plugin, options)
        table[REPAIRED_COLUMN] = table.Season.isin(found.repairable + ratings.repaired)
        audits.append(found)
        tables.append(table)

        doubtful = set(ratings.seasons).difference(found.having("clean"), found.repairable)
        if doubtful:
            warn(
                f"{ratings.name}: left as they were, but not shown to be clean: {spans(doubtful)}."
            )

    table = pd.concat(tables, ignore_index=True)
    # The column goes last, after any that only the second gender has.
    was_repaired = table.pop(REPAIRED_COLUMN)
    if was_repaired.any():
        table[REPAIRED_COLUMN] = was_repaired

    path = None if out is None else Path(out)
    if path:
        notice(f"Wrote {write_outside(table, path)}")
    repaired = sorted({year for found in audits for year in found.repairable})
    return Decontaminated(table, joined(audits), method, repaired, path)


def safe_columns(found: Audit, named: Sequence[str]) -> list[str]:
    """The columns to keep: those `named`, or else all that neither are nor hide the outcome."""
    ratings = found.outside
    unsafe = dict.fromkeys(_beyond_repair(found), BEYOND_REPAIR)
    unsafe |= dict.fromkeys(found.outcome_columns, IN_DISGUISE)
    if named:
        wanted = ratings.columns(named)
        for column in wanted:
            _check_a_named_column(found, column, unsafe)
        return wanted

    by_reason: dict[str, list[str]] = {}
    for column, reason in unsafe.items():
        by_reason.setdefault(reason, []).append(column)
    left_out = [f"{reason}: {', '.join(columns)}" for reason, columns in by_reason.items()]

    kept = [column for column in ratings.filled if column not in unsafe]
    if not kept:
        raise MmkitError(
            f"No column of {ratings.name} can be used ({'; '.join(left_out)}). "
            "Use a pre-tournament copy."
        )
    for reason in left_out:
        notice(f"{ratings.name}: left out as {reason}.")
    return kept


def repair(
    found: Audit,
    columns: Sequence[str],
    plugin: Registered[Decontaminator],
    options: Mapping[str, Any],
) -> pd.DataFrame:
    """The table with its contaminated seasons repaired, but for their clean columns."""
    numbers = found.outside.numbers[list(columns)]
    if not found.repairable:
        return numbers.reset_index()

    seasons = {season: _as_saved(found, season) for season in found.repairable}
    contaminated = numbers.loc[found.repairable].reset_index()
    treated = apply_decontaminator(plugin, contaminated, seasons, options).set_index(KEY)

    # Whatever is blank in `treated` is filled from the table as it was given.
    for season in seasons:
        clean = numbers.columns.intersection(found.seasons[season].columns("clean"))
        treated.loc[[season], clean] = np.nan
    return treated.reindex(numbers.index).fillna(numbers).reset_index()


def apply_decontaminator(
    plugin: Registered[Decontaminator],
    table: pd.DataFrame,
    seasons: Mapping[int, FinishedSeason],
    options: Mapping[str, Any],
) -> pd.DataFrame:
    """Call the plugin and hold it to its contract. The result has `table`'s rows and columns."""
    when = spans(seasons)
    with plugin.blamed(when), one_thread():
        result = plugin.plugin.function(table.copy(), dict(seasons), **options)
    if broken_rule := _broken_rule(table, result):
        raise plugin.fault(when, broken_rule)

    given = table.set_index(KEY)
    result = result.set_index(KEY).reindex(index=given.index, columns=given.columns).astype(float)
    spoilt = given.notna() & ~np.isfinite(result)
    if spoilt.any(axis=None):
        season = table.Season[spoilt.any(axis=1).to_numpy()].iloc[0]
        column = spoilt.any().idxmax()
        raise plugin.fault(season, f"it turned a number in {column} into NaN or infinity.")
    return result.where(given.notna()).reset_index().set_axis(table.index)[table.columns]


def _beyond_repair(found: Audit) -> list[str]:
    """The columns that we imitate poorly in a typical one of the seasons to repair."""
    by_season = []
    for season in found.repairable:
        audited = found.seasons[season]
        # A record of some games is undecided, and has no imitation by which to repair it.
        by_season.append(dict.fromkeys(audited.columns("unknown"), 0.0) | audited.fits)
    fits = pd.DataFrame(by_season).median()
    return list(fits.index[fits < GOOD_FIT])


def _check_a_named_column(found: Audit, column: str, unsafe: Mapping[str, str]) -> None:
    name = found.outside.name
    if column in found.outcome_columns:
        raise MmkitError(
            f"{name}: the column {column} is {IN_DISGUISE} (it {found.outcome_columns[column]}). "
            "Take it off the list of columns."
        )
    found.outside.require_numbers([column])
    if column in unsafe:
        warn(f"{name}: {column} is {unsafe[column]}. Keep it only if tournaments do not change it.")


def _as_saved(found: Audit, season: int) -> FinishedSeason:
    """To take out games that a table never held would leak them in reverse."""
    finished = FinishedSeason.of(found.league, season)
    saved = found.seasons[season].saved
    return saved.cut(finished) if saved else finished


def _broken_rule(table: pd.DataFrame, result: object) -> str | None:
    """What is wrong with the shape of a plugin's result, if anything."""
    if not isinstance(result, pd.DataFrame):
        return f"it must return a DataFrame, not {type(result).__name__}."
    if len(result.columns) != len(table.columns) or set(result.columns) != set(table.columns):
        return f"it must return the columns it was given: {some(table.columns, 20)}."

    returned = result.set_index(KEY)
    if len(returned) != len(table) or not table.set_index(KEY).index.isin(returned.index).all():
        return "it must return one row for each Season and TeamID that it was given."
    for column, dtype in returned.dtypes.items():
        if dtype.kind not in "iuf":
            return f"it must return numbers, and {column} holds something else."
    return None
