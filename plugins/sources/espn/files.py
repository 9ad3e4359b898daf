"""ESPN's files: where they are published, their columns, and how to read and write them."""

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
MENS_FINAL = 154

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

_OF_A_GAME = ("game_id", "season", "season_type", "game_date")
_OF_A_SIDE = ("team_id", "team_location", "team_score", "opponent_team_id", "opponent_team_score")
REQUIRED = {
    "schedule": (
        *_OF_A_GAME,
        "home_id",
        "home_location",
        "home_score",
        "away_id",
        "away_location",
        "away_score",
        "neutral_site",
        "status_type_name",
    ),
    "team_box": (*_OF_A_GAME, *_OF_A_SIDE, "team_home_away", *COUNTS),
    "player_box": (
        *_OF_A_GAME,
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
        "home_current_rank",
        "away_current_rank",
    ),
    "team_box": ("team_winner",),
    "player_box": (),
}
_TEXT_ENDINGS = ("location", "home_away", "name", "headline", "href")
_CATEGORIES = ("team_location", "athlete_display_name")
_FILE_NAME = re.compile(r"(?P<kind>schedule|team_box|player_box)_(?P<season>\d{4})")

# For writing a simulated league.
FIRST_ID = 9_000_000  # above all of ESPN's own
GAME_IDS_A_SEASON = 1_000_000
REGIONAL_NUMBERS = {"W": 1, "X": 4, "Y": 2, "Z": 3}
PLAYER_COLUMNS = {
    "PlayerID": "athlete_id",
    "Name": "athlete_display_name",
    "Minutes": "minutes",
    "Points": "points",
}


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
    """The date of Kaggle's day 0. The men's final is on the Monday that falls from 2 to 8 April."""
    april_8 = pd.Timestamp(season, 4, 8)
    final = april_8 - pd.Timedelta(days=april_8.weekday())
    return final - pd.Timedelta(days=MENS_FINAL)


# Reading


def read(file: mmkit.File, *more_columns: str) -> pd.DataFrame:
    """The columns that mmkit uses, under ESPN's names, with each row's DayNum. Numbers are floats.

    Box scores have `at_home` in place of `home_away`. Players' rows get a number for their `side`.
    """
    kind = kind_of(file)
    season = season_of(file)
    rows = _read_columns(file, (*REQUIRED[kind], *more_columns), OPTIONAL[kind])
    if (rows.season.dropna() != season).any():
        raise mmkit.MmkitError(f"{file.name} holds games of another season. Get it again.")

    days = (rows.game_date - day_zero(season)).dt.days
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

    with tempfile.TemporaryDirectory() as folder, _database().cursor() as database:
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
    if name.endswith(_TEXT_ENDINGS):
        return f"TRY_CAST({value} AS VARCHAR) AS {name}"
    return f"TRY_CAST({value} AS DOUBLE) AS {name}"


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
def _database() -> DuckDBPyConnection:
    """DuckDB, since it costs nothing until it is used.

    Once pyarrow or polars is installed, pandas or CatBoost imports it in every run. fastparquet is
    being retired.
    """
    import duckdb

    return duckdb.connect(config={"threads": 1, "enable_external_file_cache": False})


# Writing


def write(league: mmkit.League) -> Iterator[tuple[str, bytes]]:
    """A league in ESPN's layout, so that the simulated one can stand in for the real files."""
    ids = {
        "espn_team_id": FIRST_ID + league.names.index,
        "espn_location": league.names,
        TEAM_ID_COLUMN[league.gender]: league.names.index,
    }
    yield TEAM_IDS, pd.DataFrame(ids).to_csv(index=False).encode()

    for season in league.seasons:
        games = _numbered_games(league, season)
        winners = _team_box(games, "W", "L", league.names)
        losers = _team_box(games, "L", "W", league.names)
        team_box = pd.concat([winners, losers])
        schedule = _schedule(league, season, games, team_box)
        tables = {
            f"{SCHEDULE_PREFIX[league.gender]}_schedule": schedule,
            "team_box": team_box,
            "player_box": _player_box(league.table("players", season), team_box),
        }
        for name, rows in tables.items():
            espns_columns = rows.filter(regex="^[a-z]")  # Kaggle's start with capitals
            yield f"{name}_{season}.parquet", to_parquet(espns_columns)


def to_parquet(rows: pd.DataFrame) -> bytes:
    """The content of a file with these rows."""
    texts = [name for name in rows.columns if name.endswith(_TEXT_ENDINGS)]
    with tempfile.TemporaryDirectory() as folder, _database().cursor() as database:
        path = Path(folder, "rows.parquet")
        table = database.from_df(rows.astype(dict.fromkeys(texts, object)))
        table.select("* REPLACE (CAST(game_date AS DATE) AS game_date)").write_parquet(str(path))
        return path.read_bytes()


def _numbered_games(league: mmkit.League, season: int) -> pd.DataFrame:
    regular = league.table("box_scores", season).assign(season_type=REGULAR_SEASON)
    tournament = league.table("tourney_box_scores", season).assign(season_type=POSTSEASON)
    games = pd.concat([regular, tournament], ignore_index=True)
    return games.assign(
        game_id=season * GAME_IDS_A_SEASON + games.index,
        season=season,
        game_date=day_zero(season) + pd.to_timedelta(games.DayNum, "D"),
    )


def _team_box(games: pd.DataFrame, own: str, other: str, names: pd.Series[str]) -> pd.DataFrame:
    """The rows of the winners or of the losers. `own` and `other` are W and L."""
    team = games[f"{own}TeamID"]
    opponent = games[f"{other}TeamID"]
    hosts = games.WLoc == ("H" if own == "W" else "A")
    # On a neutral court ESPN still calls one team the home team.
    is_called_home = (games.WLoc == "N") & (team < opponent)

    counts = {column: games[own + name] for name, column in BOX.items()}
    return games[[*_OF_A_GAME, "DayNum"]].assign(
        TeamID=team,
        team_id=FIRST_ID + team,
        team_location=team.map(names),
        team_home_away=(hosts | is_called_home).map({True: "home", False: "away"}),
        team_score=games[f"{own}Score"],
        opponent_team_id=FIRST_ID + opponent,
        opponent_team_score=games[f"{other}Score"],
        **counts,
    )


def _player_box(players: pd.DataFrame, team_box: pd.DataFrame) -> pd.DataFrame:
    players = players.rename(columns=PLAYER_COLUMNS | BOX)
    players = players.assign(starter=players.Starter == 1, did_not_play=players.minutes == 0)
    sides = team_box.drop(columns=COUNTS).rename(columns={"team_home_away": "home_away"})
    return sides.merge(players, on=["DayNum", "TeamID"])


def _schedule(
    league: mmkit.League, season: int, games: pd.DataFrame, team_box: pd.DataFrame
) -> pd.DataFrame:
    is_ncaa = games.season_type == POSTSEASON
    periods = 2 if league.gender == "men" else 4
    seeds = league.table("seeds", season).set_index("TeamID").Seed
    letters = seeds.str[0]
    headlines = letters.map(_headlines(league, season))
    schedule = games.assign(
        neutral_site=games.WLoc == "N",
        status_type_name="STATUS_FINAL",
        status_period=periods + games.NumOT,
        format_regulation_periods=periods,
        tournament_id=pd.Series(NCAA_TOURNAMENT, games.index).where(is_ncaa),
        notes_headline=games.WTeamID.map(headlines).where(is_ncaa, ""),
    )

    lines = seeds.str[1:3].astype(int)
    conferences = league.table("conferences", season)
    codes, _ = pd.factorize(conferences.ConfAbbrev)
    conference_ids = pd.Series(codes + 1, conferences.TeamID)  # 0 would read as blank
    for place, sides in team_box.groupby("team_home_away"):
        schedule[f"{place}_id"] = sides.team_id
        schedule[f"{place}_score"] = sides.team_score
        schedule[f"{place}_location"] = sides.team_location
        schedule[f"{place}_conference_id"] = sides.TeamID.map(conference_ids)
        schedule[f"{place}_current_rank"] = sides.TeamID.map(lines).where(is_ncaa, UNRANKED)
    return schedule


def _headlines(league: mmkit.League, season: int) -> dict[str, str]:
    """The headline of a game in each region. The men's are named, and the women's numbered."""
    about = league.table("seasons", season).iloc[0]
    headlines = {}
    for letter, number in REGIONAL_NUMBERS.items():
        name = about[f"Region{letter}"]
        region = f"{name} Region" if league.gender == "men" else f"Regional {number} in {name}"
        headlines[letter] = f"NCAA Championship - {region} - Game"
    return headlines
