"""Write a simulated league in ESPN's layout, with the traits that make the real files hard.

The men's regions are named, old schedules have no seeds, games to come are between placeholders,
and from 2027 one team has no ID of Kaggle's.
"""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

import mmkit

from .box_scores import SCHEDULED
from .files import (
    BOX,
    COUNTS,
    LAST_WITHOUT_SEEDS,
    NCAA_TOURNAMENT,
    OF_A_GAME,
    POSTSEASON,
    REGULAR_SEASON,
    SCHEDULE_PREFIX,
    TEAM_ID_COLUMN,
    TEAM_IDS,
    TEXT_ENDINGS,
    UNRANKED,
    connection,
    day_zero,
)

FIRST_ID = 9_000_000  # above all of ESPN's own
GAME_IDS_A_SEASON = 1_000_000
FIRST_TOURNAMENT_GAME = 900_000
PLACEHOLDERS = {"home": -1, "away": -2}
PLAYER_COLUMNS = {
    "PlayerID": "athlete_id",
    "Name": "athlete_display_name",
    "Minutes": "minutes",
    "Points": "points",
}

NEWCOMER_SEASON = 2027
FEBRUARY = 91  # the day from which a schedule lists the tournament's games
REGIONAL_NUMBERS = {"W": 1, "X": 4, "Y": 2, "Z": 3}
LAST_HOSTED_ROUND = 2
LAST_REGIONAL_ROUND = 4
# Each round's day, name and number of games, from the opening games on.
ROUND_DAYS = [134, 136, 138, 143, 145, 152, 154]
ROUND_GAMES = [12, 32, 16, 8, 4, 2, 1]
ROUND_NAMES = [
    "Opening Round",
    "1st Round",
    "2nd Round",
    "Sweet 16",
    "Elite 8",
    "Final Four",
    "National Championship",
]


def write(league: mmkit.League) -> Iterator[tuple[str, bytes]]:
    """A league in ESPN's layout, so that the simulated one can stand in for the real files."""
    newcomer = _newcomer(league)
    known = league.names[league.names.index != newcomer]
    ids = {
        "espn_team_id": FIRST_ID + known.index,
        "espn_location": known,
        TEAM_ID_COLUMN[league.gender]: known.index,
    }
    yield TEAM_IDS, pd.DataFrame(ids).to_csv(index=False).encode()

    for season in league.seasons:
        games = _numbered_games(league, season)
        winners = _team_box(games, "W", "L", league.names)
        losers = _team_box(games, "L", "W", league.names)
        team_box = pd.concat([winners, losers])
        outsider = newcomer if season < NEWCOMER_SEASON else None
        tables = {
            f"{SCHEDULE_PREFIX[league.gender]}_schedule": _schedule(
                league, season, games, team_box, outsider
            ),
            "team_box": team_box,
            "player_box": _player_box(league.table("players", season), team_box),
        }
        for name, rows in tables.items():
            espns_columns = rows.filter(regex="^[a-z]")  # Kaggle's start with capitals
            yield f"{name}_{season}.parquet", to_parquet(espns_columns)


def to_parquet(rows: pd.DataFrame) -> bytes:
    """The content of a file with these rows."""
    texts = [name for name in rows.columns if name.endswith(TEXT_ENDINGS)]
    with tempfile.TemporaryDirectory() as folder, connection().cursor() as database:
        path = Path(folder, "rows.parquet")
        table = database.from_df(rows.astype(dict.fromkeys(texts, object)))
        table.select("* REPLACE (CAST(game_date AS DATE) AS game_date)").write_parquet(str(path))
        return path.read_bytes()


def _newcomer(league: mmkit.League) -> int | None:
    """The team that plays outside Division I until 2027: the last with no seed until then."""
    seeds = league.table("seeds")
    seeded = seeds.TeamID[seeds.Season.between(league.seasons[0], NEWCOMER_SEASON - 1)].tolist()
    never_seeded = league.names.index.difference(seeded)
    if league.seasons[-1] < NEWCOMER_SEASON - 1 or never_seeded.empty:
        return None
    return int(never_seeded[-1])


def _numbered_games(league: mmkit.League, season: int) -> pd.DataFrame:
    """The games played. Each keeps its game_id as the season goes on."""
    regular = league.table("box_scores", season)
    games = regular.assign(season_type=REGULAR_SEASON, Number=regular.index)

    tournament = league.table("tourney_box_scores", season)
    if len(tournament):
        field = league.require_field(season)
        slots = field.meeting[
            field.positions(tournament.WTeamID), field.positions(tournament.LTeamID)
        ]
        tournament = tournament.assign(season_type=POSTSEASON, Number=FIRST_TOURNAMENT_GAME + slots)
        games = pd.concat([games, tournament], ignore_index=True)
    return _with_id_and_date(games, season)


def _with_id_and_date(games: pd.DataFrame, season: int) -> pd.DataFrame:
    return games.assign(
        game_id=season * GAME_IDS_A_SEASON + games.Number,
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
    return games[[*OF_A_GAME, "game_date", "DayNum"]].assign(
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
    league: mmkit.League,
    season: int,
    games: pd.DataFrame,
    team_box: pd.DataFrame,
    outsider: int | None,
) -> pd.DataFrame:
    """The games played, and the tournament's games to come. The `outsider` has no conference."""
    periods = 2 if league.gender == "men" else 4
    schedule = games.assign(
        neutral_site=games.WLoc == "N",
        status_type_name="STATUS_FINAL",
        status_period=periods + games.NumOT,
    )
    for place, sides in team_box.groupby("team_home_away"):
        schedule[f"Team_{place}"] = sides.TeamID
        schedule[f"{place}_score"] = sides.team_score

    tournament = _tournament(league, season)
    to_come = tournament[~tournament.Number.isin(schedule.Number)]
    if len(to_come):
        schedule = pd.concat([schedule, _with_id_and_date(to_come, season)], ignore_index=True)
    by_number = tournament.set_index("Number")
    schedule = schedule.assign(
        format_regulation_periods=periods,
        tournament_id=schedule.season_type.map({POSTSEASON: NCAA_TOURNAMENT}),
        notes_headline=schedule.Number.map(by_number.Headline).astype(object).fillna(""),
        venue_id=schedule.Number.map(by_number.Venue),
    )
    return _with_sides(schedule, league, season, outsider)


def _with_sides(
    schedule: pd.DataFrame, league: mmkit.League, season: int, outsider: int | None
) -> pd.DataFrame:
    """ESPN's columns for each game's Team_home and Team_away, which may be still unknown."""
    conferences = league.table("conferences", season)
    codes, _ = pd.factorize(conferences.ConfAbbrev)
    conference_ids = pd.Series(codes + 1, conferences.TeamID)  # 0 would read as blank
    conference_ids = conference_ids[conference_ids.index != outsider]
    seeds = league.table("seeds", season).set_index("TeamID").Seed
    lines = seeds.str[1:3].astype(int)

    columns: dict[str, pd.Series[Any]] = {}
    for place, placeholder in PLACEHOLDERS.items():
        teams = schedule[f"Team_{place}"]
        columns[f"{place}_id"] = (FIRST_ID + teams).fillna(placeholder).astype("int64")
        columns[f"{place}_location"] = teams.map(league.names).fillna("TBD")
        columns[f"{place}_conference_id"] = teams.map(conference_ids)
        if season > LAST_WITHOUT_SEEDS[league.gender]:
            ranks = teams.map(lines).where(schedule.season_type == POSTSEASON)
            columns[f"{place}_current_rank"] = ranks.fillna(UNRANKED).astype("int64")
    return schedule.assign(**columns)


def _tournament(league: mmkit.League, season: int) -> pd.DataFrame:
    """Each game as a schedule lists it before it is played. There are none until February."""
    championship = f"NCAA {league.gender.title()}'s Basketball Championship"
    rows = []
    if field := league.field(season):
        rows = list(_drawn_games(league, season, field))
    elif league.table("games", season).DayNum.max() >= FEBRUARY and not league.cancelled(season):
        rounds = [round_ for round_, count in enumerate(ROUND_GAMES) for _ in range(count)]
        rows = [{"Round": round_, "Title": ROUND_NAMES[round_]} for round_ in rounds]

    games = pd.DataFrame(
        rows, columns=["Round", "Title", "Team_home", "Team_away", "Host", "Venue"]
    )
    games = games.astype(dict.fromkeys(["Team_home", "Team_away", "Host", "Venue"], float))
    return games.assign(
        Number=FIRST_TOURNAMENT_GAME + games.index,
        DayNum=games.Round.map(dict(enumerate(ROUND_DAYS))),
        Headline=[f"{championship} - {title}" for title in games.Title],
        season_type=POSTSEASON,
        neutral_site=games.Team_home != games.Host,
        status_type_name=SCHEDULED,
        status_period=0,
        home_score=0,
        away_score=0,
    )


def _drawn_games(
    league: mmkit.League, season: int, field: mmkit.Field
) -> Iterator[dict[str, object]]:
    """A row for each slot, with the teams that are known so far."""
    holders = field.seeds | field.winners(league.table("tourney_games", season))
    regions = league.table("seasons", season).iloc[0]
    hosts = _hosts(field) if league.gender == "women" else {}

    for slot in field.slots:
        first_team = field.teams[field.span[slot.name].start]
        title = ROUND_NAMES[slot.round]
        if slot.round <= LAST_REGIONAL_ROUND:
            letter = field.labels[first_team][0]
            title = f"{_region(league.gender, letter, regions[f'Region{letter}'])} - {title}"

        host = hosts.get(first_team) if slot.round <= LAST_HOSTED_ROUND else None
        yield {
            "Round": slot.round,
            "Title": title,
            "Team_home": holders.get(slot.strong),
            "Team_away": holders.get(slot.weak),
            "Host": host,
            "Venue": host,
        }


def _hosts(field: mmkit.Field) -> dict[int, int]:
    """For each team, the top seed on whose court it starts."""
    hosts: dict[int, int] = {}
    for slot in field.slots:
        if slot.round == LAST_HOSTED_ROUND:
            teams = field.teams[field.span[slot.name]].tolist()
            hosts |= dict.fromkeys(teams, teams[0])
    return hosts


def _region(gender: str, letter: str, name: str) -> str:
    if gender == "men":
        return f"{name} Region"
    return f"Regional {REGIONAL_NUMBERS[letter]} in {name}"
