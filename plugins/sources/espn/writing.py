"""A league in ESPN's layout, so that the simulated one can stand in for the real files."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

import mmkit

from .files import BOX, NCAA_TOURNAMENT, POSTSEASON, PREFIX, TEAM_IDS, day_zero, to_parquet

FIRST_ID = 9_000_000  # above all of ESPN's own
REGIONAL = {"W": 1, "X": 4, "Y": 2, "Z": 3}
REGULAR_SEASON, UNRANKED = 2, 99
PLAYER_COLUMNS = {
    "PlayerID": "athlete_id",
    "Name": "athlete_display_name",
    "Minutes": "minutes",
    "Points": "points",
}


def write(league: mmkit.League) -> Iterator[tuple[str, bytes]]:
    names = league.names
    ids = {
        "espn_team_id": FIRST_ID + names.index,
        "espn_location": names,
        f"{league.gender[0].upper()}TeamID": names.index,
    }
    yield TEAM_IDS, pd.DataFrame(ids).to_csv(index=False).encode()
    for season in league.seasons:
        regular = league.table("box_scores", season).assign(season_type=REGULAR_SEASON)
        tournament = league.table("tourney_box_scores", season).assign(season_type=POSTSEASON)
        games = pd.concat([regular, tournament], ignore_index=True)
        dates = day_zero(season) + pd.to_timedelta(games.DayNum, "D")
        games = games.assign(game_id=season * 10**6 + games.index, season=season, game_date=dates)
        sides = pd.concat([_side(games, "W", "L", names), _side(games, "L", "W", names)])
        players = league.table("players", season).rename(columns=PLAYER_COLUMNS | BOX)
        players = players.assign(starter=players.Starter == 1, did_not_play=players.minutes == 0)
        players = sides.drop(columns=list(BOX.values())).merge(players, on=["DayNum", "TeamID"])
        tables = {
            f"{PREFIX[league.gender]}_schedule": _schedule(league, season, games, sides),
            "team_box": sides,
            "player_box": players.rename(columns={"team_home_away": "home_away"}),
        }
        for kind, rows in tables.items():
            yield f"{kind}_{season}.parquet", to_parquet(rows.filter(regex="^[a-z]"))


def _side(games: pd.DataFrame, own: str, other: str, names: pd.Series[str]) -> pd.DataFrame:
    team = games[f"{own}TeamID"]
    # On a neutral court ESPN still calls one team the home team.
    at_home = (games.WLoc == ("H" if own == "W" else "A")) | (
        (games.WLoc == "N") & (team < games[f"{other}TeamID"])
    )
    return games[["game_id", "season", "season_type", "game_date", "DayNum"]].assign(
        TeamID=team,
        team_id=FIRST_ID + team,
        team_location=team.map(names),
        team_home_away=at_home.map({True: "home", False: "away"}),
        team_score=games[f"{own}Score"],
        opponent_team_id=FIRST_ID + games[f"{other}TeamID"],
        opponent_team_score=games[f"{other}Score"],
        **{column: games[own + name] for name, column in BOX.items()},
    )


def _schedule(
    league: mmkit.League, season: int, games: pd.DataFrame, sides: pd.DataFrame
) -> pd.DataFrame:
    ncaa, periods = games.season_type == POSTSEASON, 2 if league.gender == "men" else 4
    seeds = league.table("seeds", season).set_index("TeamID").Seed
    members = league.table("conferences", season)
    conference = pd.Series(pd.factorize(members.ConfAbbrev)[0] + 1, members.TeamID)
    about = league.table("seasons", season).iloc[0]
    regions = {
        letter: f"{about[f'Region{letter}']} Region"
        if league.gender == "men"
        else f"Regional {number} in {about[f'Region{letter}']}"
        for letter, number in REGIONAL.items()
    }
    headline = {
        team: f"NCAA Championship - {regions[seed[0]]} - Game" for team, seed in seeds.items()
    }
    schedule = games.assign(
        neutral_site=games.WLoc == "N",
        status_type_name="STATUS_FINAL",
        status_period=periods + games.NumOT,
        format_regulation_periods=periods,
        tournament_id=pd.Series(NCAA_TOURNAMENT, games.index).where(ncaa),
        notes_headline=games.WTeamID.map(headline).where(ncaa, ""),
    )
    for place, side in sides.groupby("team_home_away"):
        schedule[f"{place}_id"], schedule[f"{place}_score"] = side.team_id, side.team_score
        schedule[f"{place}_location"] = side.team_location
        schedule[f"{place}_conference_id"] = side.TeamID.map(conference)
        schedule[f"{place}_current_rank"] = side.TeamID.map(seeds.str[1:3].astype(int)).where(
            ncaa, UNRANKED
        )
    return schedule
