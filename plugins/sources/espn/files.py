"""ESPN's files: where they are published, their columns, and how to read them."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

import mmkit

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

# A season has up to three files, one of each kind: "schedule", "team_box" and "player_box".
FilesByKind = dict[str, mmkit.File]
RowsByKind = dict[str, pd.DataFrame]

ADDRESS = "https://github.com/sportsdataverse/sportsdataverse-data/releases/download"
SCHEDULE_PREFIX = {"men": "mbb", "women": "wbb"}
TEAM_IDS = "team-ids.csv"
TEAM_ID_COLUMN = {"men": "MTeamID", "women": "WTeamID"}
PATTERNS = (
    "*team_box_[12]*.parquet",
    "*player_box_[12]*.parquet",
    "*schedule_[12]*.parquet",
    TEAM_IDS,
)

# ESPN's codes: for season_type, for tournament_id, and for the rank of an unseeded team.
PRESEASON = 1
REGULAR_SEASON = 2
POSTSEASON = 3
NCAA_TOURNAMENT = 22
UNRANKED = 99

# Kaggle's days.
SELECTION_SUNDAY = 132

# The last season whose schedule has no seeds.
LAST_WITHOUT_SEEDS = {"men": 2022, "women": 2023}
EASTERN = "dateutil/America/New_York"

MANY = 20  # games with one fault, from which it is the file's; sound files have a few

# ESPN's column for each of Kaggle's counts.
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
COUNTS = list(BOX.values())
PLAYER_COUNTS = ["minutes", "points", "starter", *COUNTS]
SIDE = ["game_id", "team_id"]  # a side is one team in one game

OF_A_GAME = ("game_id", "season", "season_type")
_OF_A_SIDE = ("team_id", "team_location", "team_score", "opponent_team_id", "opponent_team_score")
REQUIRED = {
    "schedule": (
        *OF_A_GAME,
        "home_id",
        "home_location",
        "home_score",
        "away_id",
        "away_location",
        "away_score",
        "neutral_site",
        "status_type_name",
    ),
    "team_box": (*OF_A_GAME, *_OF_A_SIDE, "team_home_away", *COUNTS),
    "player_box": (
        *OF_A_GAME,
        *_OF_A_SIDE,
        "home_away",
        "athlete_id",
        "starter",
        "minutes",
        "points",
        *COUNTS,
    ),
}
OPTIONAL = {
    "schedule": (
        "tournament_id",
        "notes_headline",
        "status_period",
        "format_regulation_periods",
        "home_conference_id",
        "away_conference_id",
        "groups_id",
        "groups_short_name",
        "home_current_rank",
        "away_current_rank",
        "venue_id",
    ),
    "team_box": ("team_winner",),
    "player_box": (),
}
DATES = ("game_date", "date")  # the day in the eastern US, and the time in UTC; either will do
TEXT_ENDINGS = ("location", "home_away", "name", "headline", "href")
_CATEGORIES = ("team_location", "athlete_display_name")
_FILE_NAME = re.compile(r"(?P<kind>schedule|team_box|player_box)_(?P<season>\d{4})")


def addresses(gender: str, season: int) -> dict[str, str]:
    """The name and address of each of a season's files."""
    site = os.environ.get("MMKIT_ESPN_URL", ADDRESS).rstrip("/")
    sport = f"{site}/espn_{gender}s_college_basketball"
    names = {
        "schedules": f"{SCHEDULE_PREFIX[gender]}_schedule_{season}.parquet",
        "team_boxscores": f"team_box_{season}.parquet",
        "player_boxscores": f"player_box_{season}.parquet",
    }
    return {name: f"{sport}_{folder}/{name}" for folder, name in names.items()}


def kind_of(file: mmkit.File) -> str:
    """The kind that a file's name gives, or "" if it is not named as one of the three."""
    match = _FILE_NAME.search(file.basename.lower())
    return match["kind"] if match else ""


def season_of(file: mmkit.File) -> int:
    """The season that a file's name gives, or 0."""
    match = _FILE_NAME.search(file.basename.lower())
    return int(match["season"]) if match else 0


def day_zero(season: int) -> pd.Timestamp:
    """The date of Kaggle's day 0, to count with in pandas."""
    return pd.Timestamp(mmkit.day_zero(season))


def read(file: mmkit.File, *more_columns: str) -> pd.DataFrame:
    """The columns that mmkit uses, under ESPN's names, with each row's DayNum. Numbers are floats.

    Box scores have `at_home` in place of `home_away`. Players' rows get a number for their `side`.
    """
    kind = kind_of(file)
    season = season_of(file)
    rows = _read_columns(file, (*REQUIRED[kind], *more_columns), (*OPTIONAL[kind], *DATES))
    if (rows.season.dropna() != season).any():
        raise mmkit.MmkitError(f"{file.name} holds games of another season. Get it again.")

    days = (_dates(file, rows) - day_zero(season)).dt.days
    rows["DayNum"] = days.clip(lower=0)
    rows = rows[(rows.season_type > PRESEASON) & rows.DayNum.notna()]
    if kind == "player_box":
        return rows.assign(side=rows.groupby(SIDE, sort=False, dropna=False).ngroup())
    return rows


def read_totals(file: mmkit.File, columns: Sequence[str]) -> pd.DataFrame:
    """By game_id, the sums of some columns. This is far quicker than `read`."""
    names = ["game_id", *columns]
    with on_disk(file) as (database, path):
        table = database.read_parquet(str(path))
        numbers = table.select(", ".join(typed_column(table, name) for name in names))
        totals: pd.DataFrame = numbers.aggregate("game_id, sum(COLUMNS(* EXCLUDE game_id))").df()
    return totals.set_axis(names, axis="columns").set_index("game_id").fillna(0)


@contextmanager
def on_disk(file: mmkit.File) -> Iterator[tuple[DuckDBPyConnection, Path]]:
    """A database, and a copy of the file for it to read: the file may be zipped, or not saved."""
    import duckdb

    with tempfile.TemporaryDirectory() as folder, connection().cursor() as database:
        path = Path(folder, "rows.parquet")
        path.write_bytes(file.read())
        try:
            yield database, path
        except duckdb.Error as error:
            raise mmkit.MmkitError(
                f"{file.name} is damaged or not a parquet file. Get it again."
            ) from error


def typed_column(table: DuckDBPyRelation, name: str) -> str:
    """The SQL that selects a column in one type, though it has others in different years."""
    value = name if name in table.columns else "NULL"
    if name.endswith("home_away"):
        return f"{value} = 'home' AS at_home"
    if name in PLAYER_COUNTS:
        return f"COALESCE(TRY_CAST({value} AS FLOAT), 0) AS {name}"
    if name in _CATEGORIES:  # which halves the time that a file of players takes
        text = f"COALESCE(CAST({value} AS VARCHAR), '')"
        categories = f"SELECT DISTINCT {text} FROM rows UNION SELECT ''"
        table.query("rows", f"CREATE TEMPORARY TYPE {name} AS ENUM ({categories})")
        return f"CAST({text} AS {name}) AS {name}"
    if name == "game_date":
        return f"TRY_CAST({value} AS DATE) AS {name}"
    if name.endswith(TEXT_ENDINGS) or name == "date":
        return f"TRY_CAST({value} AS VARCHAR) AS {name}"
    return f"TRY_CAST({value} AS DOUBLE) AS {name}"


def _dates(file: mmkit.File, rows: pd.DataFrame) -> pd.Series[pd.Timestamp]:
    """Each row's day. sportsdataverse's raw schedules have only the time."""
    if rows.game_date.notna().all():
        return rows.game_date
    times = pd.to_datetime(rows.date, format="ISO8601", utc=True, errors="coerce")
    days = rows.game_date.fillna(times.dt.tz_convert(EASTERN).dt.tz_localize(None).dt.normalize())
    if days.isna().all():
        raise mmkit.MmkitError(f"{file.name} lacks game_date. Get it again.")
    return days


def _read_columns(
    file: mmkit.File, required: Sequence[str], optional: Sequence[str]
) -> pd.DataFrame:
    with on_disk(file) as (database, path):
        table = database.read_parquet(str(path))
        if lacking := [name for name in required if name not in table.columns]:
            raise mmkit.MmkitError(
                f"{file.name} lacks {', '.join(lacking[:3])}, so it is not the table that its name "
                "says. Get it again."
            )
        columns = [typed_column(table, name) for name in (*required, *optional)]
        rows: pd.DataFrame = table.select(", ".join(columns)).df()
    return rows


@cache
def connection() -> DuckDBPyConnection:
    """DuckDB, since it costs nothing until it is used.

    Once pyarrow or polars is installed, pandas or CatBoost imports it in every run. fastparquet is
    being retired.
    """
    import duckdb

    return duckdb.connect(config={"threads": 1, "enable_external_file_cache": False})
