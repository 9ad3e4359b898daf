"""Kaggle's submission files: read anybody's, lay out ours, and write them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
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
    listed,
    parse_genders,
    parse_seasons,
    season_of,
)
from mmkit.data.dataset import Dataset
from mmkit.data.forecast import PAIR, Forecast, all_pairs, keys_of, pair_ids
from mmkit.data.league import League
from mmkit.errors import MmkitError, some, unknown
from mmkit.kaggle.competitions import Competition, Format, competition
from mmkit.kaggle.editions import sample_start, stage_of
from mmkit.notes import Result
from mmkit.tables.files import File, TableSource, list_files, split_columns, table_file
from mmkit.tables.headers import plain
from mmkit.tables.reader import WORKBOOKS, first_lines, read_sheet
from mmkit.tables.sheet import Sheet

COLUMNS = {"ID": (), "Pred": ("prediction", "probability", "prob")}
PORTFOLIO_COLUMNS = {"Tournament": (), "Bracket": (), "Slot": (), "Team": ()}
DECIMALS = 6
BLOCK_ROWS = 50_000
_ID = r"(?:[0-9]{4}|[A-Sa-s])_[0-9]{1,5}_[0-9]{1,5}"


def read_forecast(source: Forecast | Result | TableSource) -> Forecast:
    """Read and check a submission. An entry or a run stands for its forecast."""
    if isinstance(source, Result):
        if not isinstance(forecast := getattr(source, "forecast", None), Forecast):
            raise MmkitError(
                f"A {type(source).__name__} holds no forecast. Give a submission, an entry or a run."
            )
        return forecast
    if isinstance(source, Forecast):
        return source
    if isinstance(source, pd.DataFrame) and "ID" not in source and set(PAIR) <= set(source.columns):
        source = source.assign(ID=pair_ids(source))  # a Forecast's own table
    file = table_file(source)
    if is_portfolio(file):
        raise MmkitError(
            f"{file.name} is a portfolio of brackets, which can only be scored, and on its own. Its chances are "
            "in the forecast.csv that `submit` writes beside it."
        )
    sheet = read_sheet(file, COLUMNS)
    sheet.refuse_overflow()
    table = _pairs(sheet).assign(Pred=sheet.numbers("Pred"))
    faults: dict[str, Any] = {
        "repeated IDs": keys_of(table).duplicated(),
        "reversed IDs (the lower team comes first)": table.TeamA >= table.TeamB,
        "forecasts outside [0, 1]": ~table.Pred.between(0, 1),
    }
    named = [
        f"{fault}: {some(f'{cell} (row {row})' for row, cell in sheet.text('ID')[rows].items())}"
        for fault, rows in faults.items()
        if rows.any()
    ]
    if named:
        raise MmkitError(f"{sheet.name} has {'; '.join(named)}.")
    return Forecast(table.reset_index(drop=True), sheet.file)


def submission_files(sources: OneOrMore[TableSource]) -> list[File]:
    """The tables given, and those in named folders and zips."""
    files = []
    for number, source in enumerate(listed(sources), 1):
        path = split_columns(source)[0] if isinstance(source, str | Path) else None
        if path and (path.is_dir() or path.suffix.lower() == ".zip"):
            found = [
                file
                for file in list_files(source)
                if file.name.lower().endswith((".csv", *WORKBOOKS))
            ]
            if not found:
                raise MmkitError(f"{path} holds no CSV files.")
            files += found
        elif isinstance(source, pd.DataFrame):
            files.append(replace(table_file(source), name=f"DataFrame {number}"))
        else:
            files.append(table_file(source))
    return files


def _pairs(sheet: Sheet) -> pd.DataFrame:
    if sheet.cells.empty:
        raise MmkitError(f"{sheet.name} has a header but no forecasts.")
    ids = [str(cell).strip() for cell in sheet.cells.ID.tolist()]
    valid = re.compile(_ID).fullmatch
    if not all(map(valid, ids)):
        sheet.refuse(~sheet.text("ID").str.fullmatch(_ID), "an ID looks like 2016_1112_1114", "ID")
    parts = "_".join(ids).split("_")
    seasons = {label: season_of(label) for label in set(parts[::3])}
    columns: dict[str, Iterable[Any]] = {
        "Season": map(seasons.get, parts[::3]),
        "TeamA": map(int, parts[1::3]),
        "TeamB": map(int, parts[2::3]),
    }
    return pd.DataFrame(
        {name: np.fromiter(values, np.int64) for name, values in columns.items()}, sheet.cells.index
    )


def forecast_csv(table: pd.DataFrame, header: Sequence[str] = tuple(COLUMNS)) -> str:
    # In blocks, since a row takes ten times the memory as Python objects that it does as text.
    blocks = (table.iloc[start : start + BLOCK_ROWS] for start in range(0, len(table), BLOCK_ROWS))
    row = f"{{}},{{:.{DECIMALS}f}}\n".format
    lines = ("".join(map(row, pair_ids(block), block.Pred.tolist())) for block in blocks)
    return "".join([",".join(header), "\n", *lines])


def write_submission(forecast: Forecast, path: str | Path) -> Path:
    """A different file of that name is kept in `earlier/` beside it."""
    out = storage.destination(path)
    storage.publish(out.parent, {out.name: forecast_csv(forecast.table)})
    return out


def is_portfolio(file: File) -> bool:
    if file.name.lower().endswith(WORKBOOKS):  # packed, so there are no first lines to glance at
        try:
            read_sheet(file, PORTFOLIO_COLUMNS)
        except MmkitError:
            return False
        return True
    return any(
        all(name.lower() in plain(line) for name in PORTFOLIO_COLUMNS)
        for line in first_lines(file)[:50]
    )


MAX_FIELD = 128  # a sample with more teams than this asks for all pairs


@dataclass(frozen=True)
class Target:
    """One file to write. `slug` is the competition that would accept it."""

    name: str
    rows: Forecast
    header: tuple[str, ...] = ("ID", "Pred")
    slug: str | None = None


@dataclass(frozen=True)
class Layout:
    seasons: list[int]
    genders: tuple[Gender, ...]
    format: Format
    targets: list[Target]

    def pairs(self, gender: Gender, season: int) -> pd.DataFrame:
        tables = [target.rows.only(gender, season).table[PAIR] for target in self.targets]
        return pd.concat([table for table in tables if len(table)], ignore_index=True)


def wanted_pairs(league: League, season: int, format: Format) -> pd.DataFrame:
    return all_pairs(
        season,
        league.snapshot(season).teams
        if format == "all-pairs"
        else league.require_field(season).teams,
    )


def plan(data: Dataset, seasons: Seasons | None, gender: str | None, format: str | None) -> Layout:
    """Follow the data's sample for exactly these seasons, or else that year's competition."""
    if format is not None and format not in get_args(Format):
        raise unknown("format", format, get_args(Format))
    any_league = next(iter(data.leagues.values()))
    years = any_league.seasons[-1:] if seasons is None else parse_seasons(seasons)
    if len(years) > 1:
        years = [year for year in years if not any_league.cancelled(year)]
    samples = list(_samples(data, years))
    rules = competition(any_league.seasons[-1] if samples else years[-1])
    usual_genders, usual_format = _usual(rules, samples, years)
    genders = (
        parse_genders(gender) if gender else tuple(g for g in usual_genders if g in data.leagues)
    )
    genders = genders or tuple(data.leagues)
    chosen = _format([data[own] for own in genders], years, format, usual_format)

    had_a_competition = bool(samples) or len(years) == 1
    separate = rules.separate and (len(years) == 1 or len(samples) > 1)
    targets = []
    for group in [(own,) for own in genders] if separate else [genders]:
        as_asked = (
            had_a_competition
            and chosen == usual_format
            and (separate or {*group} == {*usual_genders})
        )
        slug = rules.slugs.get(group[0]) if as_asked else None
        name = f"submission-{group[0]}.csv" if separate else "submission.csv"
        fitting = (
            s for s in samples if tuple(s.rows.genders) == group and chosen == _format_of(s.rows)
        )
        if sample := next(fitting, None):
            targets.append(Target(name, sample.rows, sample.header, slug))
        else:
            rows = [wanted_pairs(data[own], year, chosen) for year in years for own in group]
            targets.append(Target(name, Forecast(pd.concat(rows, ignore_index=True)), slug=slug))
    return Layout(years, genders, chosen, targets)


def _usual(
    rules: Competition, samples: list[Target], years: list[int]
) -> tuple[tuple[Gender, ...], Format]:
    """Whom and what Kaggle asked for."""
    if not samples:
        return rules.genders, rules.format
    sampled = {gender for sample in samples for gender in sample.rows.genders}
    if len(years) == 1:  # the download may lack one competition's sample
        sampled.update(rules.genders)
    return tuple(gender for gender in GENDERS if gender in sampled), _format_of(samples[0].rows)


def _format(leagues: list[League], years: list[int], asked: str | None, usual: Format) -> Format:
    snapshots = [
        (league.snapshot(year), league.cancelled(year)) for league in leagues for year in years
    ]
    if asked == "brackets" and len(years) > 1:
        raise MmkitError(
            "A portfolio of brackets covers one season. Give one, or use --format field."
        )
    if asked:
        return cast(Format, asked)
    if any(snapshot.field is None and not cancelled for snapshot, cancelled in snapshots):
        return "all-pairs"
    return "field" if usual == "brackets" and len(years) > 1 else usual


def _samples(data: Dataset, years: Sequence[int]) -> Iterator[Target]:
    """The samples for exactly these seasons, the latest stage first."""
    for file in sorted(data.sample_files, key=stage_of, reverse=True):
        start = sample_start(file)
        if start and start.season in years:
            sample = read_forecast(file)
            if sample.seasons == years and sample.table.Pred.nunique() == 1:
                yield Target(file.name, sample, start.header)


def _format_of(sample: Forecast) -> Format:
    teams = sample.only(sample.genders[0], sample.seasons[-1]).table.TeamA.nunique()
    return "all-pairs" if teams > MAX_FIELD else "field"
