"""A season's `players` table."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

import mmkit

from .copies import feeds
from .files import BOX, read
from .games import known_games, matched, results, whole_boxes, with_ids
from .repairs import repaired
from .teams import directory, kaggle_ids, locations

COUNTS = {"Starter": "starter", "Points": "points", **BOX}


def players(files: Sequence[mmkit.File], league: mmkit.League, season: int) -> pd.DataFrame:
    """A row for each player listed in one of the league's games, on the day that the league gives it."""
    file = feeds(files, league.gender, season).get(season, {}).get("player_box")
    if file is None:
        return league.tables["players"].empty()
    feed = {"player_box": repaired("player_box", read(file, "athlete_display_name"))}
    ids = kaggle_ids(locations(feed), directory(files, league.gender), league, season)
    days = matched(with_ids(results(feed), ids), known_games(league, season)).DayNum
    rows = whole_boxes(feed["player_box"])
    places = {"DayNum": rows.game_id.map(days), "TeamID": rows.team_id.map(ids)}
    places |= {"OpponentID": rows.opponent_team_id.map(ids), "PlayerID": rows.athlete_id}
    table = (
        pd.DataFrame(places).dropna().astype("int64").sort_values(["DayNum", "TeamID", "PlayerID"])
    )
    rows = rows.loc[table.index]
    counts = {name: rows[column].to_numpy("int32") for name, column in COUNTS.items()}
    table = table.assign(
        Season=season, Name=rows.athlete_display_name, Minutes=rows.minutes.astype(float)
    )
    return table.assign(**counts)
