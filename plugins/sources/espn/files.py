"""Where ESPN's files are published, and how to read one."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import mmkit

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

ADDRESS = "https://github.com/sportsdataverse/sportsdataverse-data/releases/download"
TEAM_IDS = "team-ids.csv"
PATTERNS = (
    "*team_box_[12]*.parquet",
    "*player_box_[12]*.parquet",
    "*schedule_[12]*.parquet",
    TEAM_IDS,
)
PREFIX = {"men": "mbb", "women": "wbb"}
POSTSEASON, NCAA_TOURNAMENT = 3, 22
SELECTION_SUNDAY = 132
SIDE = ["game_id", "team_id"]
ROW_KEY = {"schedule": ["game_id"], "team_box": SIDE, "player_box": [*SIDE, "athlete_id"]}
MINUTES = 200  # of one team's players in a game
# More than rounding and slips explain, and less than a regular plays or scores.
STRAY_MINUTES = 10
STRAY_POINTS = 3
MANY = 20  # games; sound files have a few flawed ones

BOX = {
    "FGM": "field_goals_made",
    "FGA": "field_goals_attempted",
    "FGM3": "three_point_field_goals_made",
    "FGA3": "three_point_field_goals_attempted",
    "FTM": "free_throws_made",
    "FTA": "free_throws_attempted",
    "OR": "offensive_rebounds",
    "DR": "defensive_rebounds",
    "Ast": "assists",
    "TO": "turnovers",
    "Stl": "steals",
    "Blk": "blocks",
    "PF": "fouls",
}
_GAME = ("game_id", "season", "season_type", "game_date")
_SIDE = (
    *_GAME,
    "team_id",
    "team_location",
    "team_score",
    "opponent_team_id",
    "opponent_team_score",
)
_BOTH = [f"{side}_{name}" for side in ("home", "away") for name in ("id", "location", "score")]
REQUIRED = {
    "schedule": (*_GAME, *_BOTH, "neutral_site", "status_type_name"),
    "team_box": (*_SIDE, "team_home_away", *BOX.values()),
    "player_box": (
        *_SIDE,
        "home_away",
        "athlete_id",
        "starter",
        "minutes",
        "points",
        *BOX.values(),
    ),
}
OPTIONAL = {
    "schedule": (
        *("tournament_id", "notes_headline", "status_period", "format_regulation_periods"),
        *("home_conference_id", "away_conference_id", "home_current_rank", "away_current_rank"),
    ),
    "team_box": ("team_winner",),
    "player_box": (),
}
_TEXT = ("location", "home_away", "name", "headline", "href")
_COUNTS = ("minutes", "points", "starter", *BOX.values())
# Summed over a game, to see whether it has any values in them.
TOTALLED = ["athlete_id", *_COUNTS]
_REPEATED = ("team_location", "athlete_display_name")
_NAME = re.compile(r"(schedule|team_box|player_box)_(\d{4})")

Feed = dict[str, mmkit.File]
"""One season's files, by kind."""


def addresses(gender: str, season: int) -> dict[str, str]:
    root = (
        f"{os.environ.get('MMKIT_ESPN_URL', ADDRESS).rstrip('/')}/espn_{gender}s_college_basketball"
    )
    names = {
        "schedules": f"{PREFIX[gender]}_schedule_{season}.parquet",
        "team_boxscores": f"team_box_{season}.parquet",
        "player_boxscores": f"player_box_{season}.parquet",
    }
    return {name: f"{root}_{release}/{name}" for release, name in names.items()}


def day_zero(season: int) -> pd.Timestamp:
    """Kaggle's day 154 is the men's final, on the Monday that falls from 2 to 8 April."""
    april_8 = pd.Timestamp(season, 4, 8)
    return april_8 - pd.Timedelta(days=april_8.weekday() + 154)


def kind_and_season(file: mmkit.File) -> tuple[str, int]:
    """No kind for a file that is not named as one of the three tables."""
    named = _NAME.search(file.basename.lower())
    return (named[1], int(named[2])) if named else ("", 0)


def read(file: mmkit.File, *more: str) -> pd.DataFrame:
    """The columns that mmkit uses, under ESPN's names, with each row's DayNum. Numbers are floats.

    Players also get a number for their `side`, which is one team in one game.
    """
    kind, season = kind_and_season(file)
    rows = _columns(file, (*REQUIRED[kind], *more), OPTIONAL[kind])
    if (rows.season.dropna() != season).any():
        raise mmkit.MmkitError(f"{file.name} holds games of another season. Get it again.")
    rows["DayNum"] = (rows.game_date - day_zero(season)).dt.days.clip(lower=0)
    rows = rows[(rows.season_type > 1) & rows.DayNum.notna()]  # 1 is the pre-season
    if kind == "player_box":
        return rows.assign(side=rows.groupby(SIDE, sort=False, dropna=False).ngroup())
    return rows


def team_total(players: pd.DataFrame, values: pd.Series[Any]) -> pd.Series[float]:
    """For each player's row, the sum of `values` over the team in that game."""
    sides = players.side.to_numpy()
    return pd.Series(np.bincount(sides, values.to_numpy(float))[sides], players.index)


def game_totals(file: mmkit.File) -> pd.DataFrame:
    """By game_id, the sums of the players' TOTALLED columns. This is far quicker than `read`."""
    with _on_disk(file) as (database, path):
        table = database.read_parquet(str(path))
        numbers = ", ".join(_cast(table, name) for name in ("game_id", *TOTALLED))
        sums = table.select(numbers).aggregate("game_id, sum(COLUMNS(* EXCLUDE game_id))")
        totals: pd.DataFrame = sums.df().set_axis(["game_id", *TOTALLED], axis="columns")
        return totals.set_index("game_id").fillna(0)


def filled(file: mmkit.File) -> pd.DataFrame:
    """Whether each column that mmkit uses holds more than blanks, zeros and false.

    There is a row for each game of a schedule, or for each side of a box score.
    """
    kind, _ = kind_and_season(file)
    key = ["game_id"] if kind == "schedule" else SIDE
    used = {*REQUIRED[kind], *OPTIONAL[kind], "athlete_display_name"} - {*ROW_KEY[kind]}
    with _on_disk(file) as (database, path):
        table = database.read_parquet(str(path))
        columns = [_cast(table, name) for name in key]
        for name in sorted(used.intersection(table.columns)):
            text = f"lower(COALESCE(CAST({name} AS VARCHAR), ''))"
            columns.append(f"{text} NOT IN ('', '0', '0.0', 'false', 'nan') AS {name}")
        cells: pd.DataFrame = table.select(", ".join(columns)).df()
        return cells.groupby(key).any()


def first_values(file: mmkit.File, columns: Sequence[str]) -> list[str]:
    """One value of each column of text, or "" if the file has none."""
    values = []
    with _on_disk(file) as (database, path):
        table = database.read_parquet(str(path))
        for name in columns:
            found = None
            if name in table.columns:
                query = f"SELECT {name} FROM read_parquet(?) WHERE {name} IS NOT NULL LIMIT 1"
                found = database.execute(query, [str(path)]).fetchone()
            values.append(str(found[0]) if found else "")
    return values


def spliced(
    file: mmkit.File,
    other: mmkit.File,
    games: Sequence[float],
    cells: Mapping[str, Sequence[float]],
) -> bytes:
    """A file's content, with parts taken from another copy. Every column is kept.

    `games` are taken whole. `cells` has, for some columns, the games in which to take that column.
    """
    kind, _ = kind_and_season(file)
    among = "TRY_CAST(game_id AS DOUBLE) IN (SELECT unnest(${}::DOUBLE[]))".format
    same_row = f"PARTITION BY {', '.join(ROW_KEY[kind])}"
    replacements = ["game_id AS game_id"]  # SQL allows no empty list
    for name in cells:
        rescued = f"any_value({name}) FILTER (is_other AND {among(name)}) OVER ({same_row})"
        replacements.append(f"COALESCE({rescued}, {name}) AS {name}")
    query = f"""
        WITH copies AS (
            SELECT *, false AS is_other, row_number() OVER () AS place FROM read_parquet($own)
            UNION ALL BY NAME
            SELECT *, true AS is_other, row_number() OVER () AS place FROM read_parquet($other)
        ), mended AS (SELECT * REPLACE ({", ".join(replacements)}) FROM copies)
        SELECT * EXCLUDE (is_other, place) FROM mended
        WHERE is_other = ({among("games")}) ORDER BY is_other, place
    """
    with _on_disk(file) as (database, own), _on_disk(other) as (_, theirs):
        values = {"own": str(own), "other": str(theirs), "games": games, **cells}
        rows = database.sql(query, params=values)
        both = own.with_name("both.parquet")
        rows.write_parquet(str(both))
        return both.read_bytes()


def to_parquet(rows: pd.DataFrame) -> bytes:
    text = {name: object for name in rows if name.endswith(_TEXT)}  # type: ignore[attr-defined]
    with tempfile.TemporaryDirectory() as folder, _database().cursor() as database:
        path = Path(folder, "rows.parquet")
        relation = database.from_df(rows.astype(text)).select(
            "* REPLACE (CAST(game_date AS DATE) AS game_date)"
        )
        relation.write_parquet(str(path))
        return path.read_bytes()


@cache
def _database() -> DuckDBPyConnection:
    """DuckDB, because pandas imports pyarrow, and CatBoost polars, in every run once those are installed.

    fastparquet is being retired.
    """
    import duckdb

    return duckdb.connect(config={"threads": 1, "enable_external_file_cache": False})


@contextmanager
def _on_disk(file: mmkit.File) -> Iterator[tuple[DuckDBPyConnection, Path]]:
    """A database, and a copy of the file for it to read: the file may be in a zip, or not yet saved."""
    import duckdb

    with tempfile.TemporaryDirectory() as folder, _database().cursor() as database:
        path = Path(folder, "rows.parquet")
        path.write_bytes(file.read())
        try:
            yield database, path
        except duckdb.Error as error:
            raise mmkit.MmkitError(
                f"{file.name} is damaged or not a parquet file. Get it again."
            ) from error


def _columns(file: mmkit.File, required: Sequence[str], optional: Sequence[str]) -> pd.DataFrame:
    with _on_disk(file) as (database, path):
        table = database.read_parquet(str(path))
        if lacking := [name for name in required if name not in table.columns]:
            raise mmkit.MmkitError(
                f"{file.name} lacks {', '.join(lacking[:3])}, so it is not the table that its name says. "
                "Get it again."
            )
        casts = [_cast(table, name) for name in (*required, *optional)]
        rows: pd.DataFrame = table.select(", ".join(casts)).df()
        return rows


def _cast(table: DuckDBPyRelation, name: str) -> str:
    """The same column has different types in different years."""
    value = name if name in table.columns else "NULL"
    if name.endswith("home_away"):
        return f"{value} = 'home' AS at_home"
    if name in _COUNTS:
        return f"COALESCE(TRY_CAST({value} AS FLOAT), 0) AS {name}"
    if name in _REPEATED:  # as categories, which halves the time that a file of players takes
        value = f"COALESCE(CAST({value} AS VARCHAR), '')"
        table.query(
            "rows",
            f"CREATE TEMPORARY TYPE {name} AS ENUM (SELECT DISTINCT {value} FROM rows UNION SELECT '')",
        )
        return f"CAST({value} AS {name}) AS {name}"
    kind = "DATE" if name == "game_date" else "VARCHAR" if name.endswith(_TEXT) else "DOUBLE"
    return f"TRY_CAST({value} AS {kind}) AS {name}"
