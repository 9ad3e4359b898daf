"""Kaggle's submission files: read anybody's, lay out ours, and write them."""

from __future__ import annotations

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, cast, get_args

import numpy as np
import pandas as pd

from mmkit import storage
from mmkit.data.conventions import (
    GENDERS,
    Gender,
    OneOrMore,
    Seasons,
    is_provisional,
    listed,
    parse_genders,
    parse_seasons,
    season_of,
)
from mmkit.data.dataset import Dataset
from mmkit.data.forecast import PAIR, Forecast, all_pairs, id_parts, keys_of, pair_ids
from mmkit.data.league import League
from mmkit.errors import MmkitError, some, unknown
from mmkit.kaggle.archive import read_ahead
from mmkit.kaggle.competitions import Competition, Format, competition
from mmkit.kaggle.editions import is_csv_or_workbook, sample_start, stage_of
from mmkit.notes import Result
from mmkit.tables.files import File, TableSource, list_files, split_columns, table_file
from mmkit.tables.headers import plain
from mmkit.tables.reader import WORKBOOKS, first_lines, read_sheet
from mmkit.tables.sheet import Sheet

COLUMNS = {"ID": (), "Pred": ("prediction", "probability", "prob")}
PORTFOLIO_COLUMNS = {"Tournament": (), "Bracket": (), "Slot": (), "Team": ()}
HEADER = tuple(COLUMNS)
DECIMALS = 6
BLOCK_ROWS = 50_000
HEADER_WITHIN = 50  # lines, from the top of a portfolio
MAX_FIELD = 128  # a sample with more teams than this asks for all pairs
_ID = r"(?:[0-9]{4}|[A-Sa-s])_[0-9]{1,5}_[0-9]{1,5}"


@dataclass(frozen=True)
class PlannedFile:
    """One submission file to write."""

    name: str
    rows: Forecast
    """The pairs that it must have, in order."""
    header: tuple[str, ...] = HEADER
    slug: str | None = None
    """The competition that would accept it."""
    fault: str | None = None
    """Why none would, though it is what one asks for."""


@dataclass(frozen=True)
class Layout:
    """What a run must forecast, and the files that it goes into.

    Attributes
    ----------
    seasons : list of int
        Those to forecast.
    genders : tuple of str
        "men", "women" or both.
    format : str
        "field", "all-pairs" or "brackets".
    files : list of PlannedFile
        One, or two in a year when each gender had its own competition.
    """

    seasons: list[int]
    genders: tuple[Gender, ...]
    format: Format
    files: list[PlannedFile]

    def pairs(self, gender: Gender, season: int) -> pd.DataFrame:
        """Season, TeamA and TeamB of each game to forecast in one tournament."""
        tables = [file.rows.only(gender, season).table[PAIR] for file in self.files]
        return pd.concat([table for table in tables if len(table)], ignore_index=True)


def read_forecast(source: Forecast | Result | TableSource) -> Forecast:
    """Read and check a submission.

    Parameters
    ----------
    source : path, DataFrame, Forecast, Entry or Run
        A table of ID and Pred, or a forecast's own `table`. An entry or a run stands for its
        forecast.

    Returns
    -------
    Forecast

    Raises
    ------
    MmkitError
        If an ID is malformed, repeated or reversed, or a forecast lies outside [0, 1].

    Examples
    --------
    >>> import pandas as pd
    >>> rows = pd.DataFrame({"ID": ["2026_1101_1102", "2026_1101_1103"], "Pred": [0.6, 0.25]})
    >>> mmkit.read_forecast(rows).table
       Season  TeamA  TeamB  Pred
    0    2026   1101   1102  0.60
    1    2026   1101   1103  0.25
    """
    if isinstance(source, Result):
        return _forecast_of(source)
    if isinstance(source, Forecast):
        return source
    if isinstance(source, pd.DataFrame) and "ID" not in source and set(PAIR) <= set(source.columns):
        source = source.assign(ID=pair_ids(source))

    file = table_file(source)
    if is_portfolio(file):
        raise MmkitError(
            f"{file.name} is a portfolio of brackets, which can only be scored, and on its own. "
            "Its chances are in the forecast.csv that `submit` writes beside it."
        )

    sheet = read_sheet(file, COLUMNS)
    sheet.refuse_overflow()
    table = _parse_ids(sheet).assign(Pred=sheet.numbers("Pred"))
    _check_rows(sheet, table)
    return Forecast(table.reset_index(drop=True), sheet.file)


def write_submission(forecast: Forecast, path: str | Path) -> Path:
    """Write a forecast as Kaggle's CSV of ID and Pred.

    Parameters
    ----------
    forecast : Forecast
        Its rows are written in order, to six decimals.
    path : path
        Where to write it. A different file of that name is kept in `earlier/` beside it.

    Returns
    -------
    Path
        The file that was written.
    """
    out = storage.destination(path)
    storage.publish(out.parent, {out.name: forecast_csv(forecast.table)})
    return out


def forecast_csv(table: pd.DataFrame, header: Sequence[str] = HEADER) -> bytes:
    """The content of a submission's file."""
    line = f"%s_%d_%d,%.{DECIMALS}f\n"
    content = io.BytesIO()
    content.write(f"{','.join(header)}\n".encode())
    # In blocks, since a row takes ten times the memory as Python objects that it does as text.
    for start in range(0, len(table), BLOCK_ROWS):
        block = table.iloc[start : start + BLOCK_ROWS]
        rows = zip(*id_parts(block), block.Pred.tolist(), strict=True)
        cells = tuple(chain.from_iterable(rows))
        lines = line * len(block)  # filled in at once, which is twice as quick as one at a time
        content.write((lines % cells).encode())
    return content.getvalue()


def submission_files(sources: OneOrMore[TableSource]) -> list[File]:
    """The tables that are given, and those in any folders and zips."""
    files = []
    for number, source in enumerate(listed(sources), 1):
        if isinstance(source, pd.DataFrame):
            files.append(replace(table_file(source), name=f"DataFrame {number}"))
        elif isinstance(source, str | Path):
            files += _files_at(source)
        else:
            files.append(table_file(source))
    return files


def is_portfolio(file: File) -> bool:
    """Whether a submission holds brackets, as in 2024, and not chances."""
    if file.name.lower().endswith(WORKBOOKS):  # packed, so there are no first lines to glance at
        try:
            read_sheet(file, PORTFOLIO_COLUMNS)
        except MmkitError:
            return False
        return True

    for line in first_lines(file)[:HEADER_WITHIN]:
        if all(column.lower() in plain(line) for column in PORTFOLIO_COLUMNS):
            return True
    return False


def wanted_pairs(league: League, season: int, format: Format) -> pd.DataFrame:
    """The games that a submission must forecast: every pair of teams, or of seeded teams."""
    if format == "all-pairs":
        snapshot = league.snapshot(season)
        teams = snapshot.teams
        is_seeded = teams.isin(snapshot.table("seeds").TeamID)
        return all_pairs(season, teams[~is_provisional(teams) | is_seeded])
    return all_pairs(season, league.require_field(season).teams)


def lack_of_ids(leagues: Sequence[League], seasons: Sequence[int], format: Format) -> str | None:
    """Why Kaggle would refuse these rows, if it wants some for a team whose ID is not known."""
    names = set()
    for league in leagues:
        for season in seasons:
            snapshot = league.snapshot(season)
            teams = snapshot.teams.to_numpy()
            if format != "all-pairs" and snapshot.field:
                teams = snapshot.field.teams
            names.update(league.names[teams[is_provisional(teams)]])
    if not names:
        return None
    return (
        f"Kaggle would refuse this file, since Kaggle's ID for {some(sorted(names))} is not known. "
        "Add Kaggle's data for the season with `mmkit data download`, and run this again."
    )


def plan(data: Dataset, seasons: Seasons | None, gender: str | None, format: str | None) -> Layout:
    """Follow the data's sample for exactly these seasons, or else that year's competition."""
    if format is not None and format not in get_args(Format):
        raise unknown("format", format, get_args(Format))

    read_ahead(data, _likely_genders(seasons, gender))
    any_league = next(iter(data.leagues.values()))
    years = _seasons_to_forecast(any_league, seasons)
    samples = _samples(data, years)
    # A sample belongs to its edition's competition, even if it asks for earlier seasons.
    rules = competition(any_league.seasons[-1] if samples else years[-1])

    usual_genders = _usual_genders(rules, samples, years)
    usual_format = _format_of(samples[0].rows) if samples else rules.format
    genders = _choose_genders(data, gender, usual_genders)
    chosen_format = _choose_format([data[own] for own in genders], years, format, usual_format)

    had_a_competition = bool(samples) or len(years) == 1
    separate = rules.separate and (len(years) == 1 or len(samples) > 1)
    has_every_gender = separate or set(genders) == set(usual_genders)
    would_be_accepted = had_a_competition and has_every_gender and chosen_format == usual_format

    files = []
    groups = [(own,) for own in genders] if separate else [genders]
    for group in groups:
        name = f"submission-{group[0]}.csv" if separate else "submission.csv"
        slug = rules.slugs.get(group[0]) if would_be_accepted else None
        if sample := _fitting_sample(samples, group, chosen_format):
            files.append(PlannedFile(name, sample.rows, sample.header, slug))
        else:
            leagues = [data[own] for own in group]
            rows = _all_wanted_pairs(leagues, years, chosen_format)
            fault = lack_of_ids(leagues, years, chosen_format) if slug else None
            files.append(PlannedFile(name, rows, HEADER, None if fault else slug, fault))
    return Layout(years, genders, chosen_format, files)


def _forecast_of(result: Result) -> Forecast:
    forecast = getattr(result, "forecast", None)
    if not isinstance(forecast, Forecast):
        raise MmkitError(
            f"A {type(result).__name__} holds no forecast. Give a submission, an entry or a run."
        )
    return forecast


def _parse_ids(sheet: Sheet) -> pd.DataFrame:
    """Season, TeamA and TeamB."""
    if sheet.cells.empty:
        raise MmkitError(f"{sheet.name} has a header but no forecasts.")

    # A file may have half a million rows, for which pandas' string methods are slow.
    ids = [str(cell).strip() for cell in sheet.cells.ID.tolist()]
    if not all(map(re.compile(_ID).fullmatch, ids)):
        sheet.refuse(~sheet.text("ID").str.fullmatch(_ID), "an ID looks like 2016_1112_1114", "ID")

    # 2014's edition has letters for seasons.
    converters: dict[int | str, Any] = {0: cache(season_of)}
    numbers = np.loadtxt(ids, np.int64, delimiter="_", converters=converters, ndmin=2)
    return pd.DataFrame(numbers, sheet.cells.index, columns=PAIR)


def _check_rows(sheet: Sheet, table: pd.DataFrame) -> None:
    faults: dict[str, Any] = {
        "repeated IDs": keys_of(table).duplicated(),
        "reversed IDs (the lower team comes first)": table.TeamA >= table.TeamB,
        "forecasts outside [0, 1]": ~table.Pred.between(0, 1),
    }
    found = []
    for fault, is_faulty in faults.items():
        if is_faulty.any():
            ids = sheet.text("ID")[is_faulty]
            places = [f"{cell} (row {row})" for row, cell in ids.items()]
            found.append(f"{fault}: {some(places)}")
    if found:
        raise MmkitError(f"{sheet.name} has {'; '.join(found)}.")


def _files_at(source: str | Path) -> list[File]:
    path, _ = split_columns(source)
    if not path.is_dir() and path.suffix.lower() != ".zip":
        return [table_file(source)]

    files = [file for file in list_files(source) if is_csv_or_workbook(file)]
    if not files:
        raise MmkitError(f"{path} holds no CSV files.")
    return files


def _likely_genders(seasons: Seasons | None, gender: str | None) -> tuple[Gender, ...]:
    """As far as can be told before the data is read."""
    if gender or seasons is None:
        return parse_genders(gender or "both")
    return competition(parse_seasons(seasons)[-1]).genders


def _seasons_to_forecast(league: League, seasons: Seasons | None) -> list[int]:
    if seasons is None:
        return league.seasons[-1:]
    years = parse_seasons(seasons)
    if len(years) == 1:
        return years
    return [year for year in years if not league.cancelled(year)]


def _samples(data: Dataset, years: list[int]) -> list[PlannedFile]:
    """The sample submissions for exactly these seasons, the latest stage first."""
    samples = []
    for file in sorted(data.sample_files, key=stage_of, reverse=True):
        start = sample_start(file)
        if start is None or start.season not in years:
            continue
        rows = read_forecast(file)
        if rows.seasons == years and rows.table.Pred.nunique() == 1:
            samples.append(PlannedFile(file.name, rows, start.header))
    return samples


def _format_of(sample: Forecast) -> Format:
    one_tournament = sample.only(sample.genders[0], sample.seasons[-1])
    return "all-pairs" if one_tournament.table.TeamA.nunique() > MAX_FIELD else "field"


def _usual_genders(
    rules: Competition, samples: list[PlannedFile], years: list[int]
) -> tuple[Gender, ...]:
    """Those that Kaggle asked for."""
    if not samples:
        return rules.genders
    sampled = {gender for sample in samples for gender in sample.rows.genders}
    if len(years) == 1:  # the download may lack one competition's sample
        sampled.update(rules.genders)
    return tuple(gender for gender in GENDERS if gender in sampled)


def _choose_genders(
    data: Dataset, asked: str | None, usual: tuple[Gender, ...]
) -> tuple[Gender, ...]:
    if asked:
        return parse_genders(asked)
    available = tuple(gender for gender in usual if gender in data.leagues)
    return available or tuple(data.leagues)


def _choose_format(
    leagues: list[League], years: list[int], asked: str | None, usual: Format
) -> Format:
    # Whatever was asked for, a season that the data lacks is refused here.
    snapshots = [(league, league.snapshot(year)) for league in leagues for year in years]
    if asked == "brackets" and len(years) > 1:
        raise MmkitError(
            "A portfolio of brackets covers one season. Give one, or use --format field."
        )
    if asked:
        return cast(Format, asked)

    for league, snapshot in snapshots:
        if snapshot.field is None and not league.cancelled(snapshot.season):
            return "all-pairs"  # the seeds are not out
    if usual == "brackets" and len(years) > 1:
        return "field"
    return usual


def _fitting_sample(
    samples: list[PlannedFile], genders: tuple[Gender, ...], format: Format
) -> PlannedFile | None:
    for sample in samples:
        if tuple(sample.rows.genders) == genders and _format_of(sample.rows) == format:
            return sample
    return None


def _all_wanted_pairs(leagues: list[League], years: list[int], format: Format) -> Forecast:
    pairs = [wanted_pairs(league, year, format) for year in years for league in leagues]
    return Forecast(pd.concat(pairs, ignore_index=True))
