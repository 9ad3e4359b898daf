"""ESPN's teams under Kaggle's IDs, and which of them are in Division I."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

import pandas as pd

import mmkit

from .files import TEAM_IDS

WOMEN_AFTER = 2000  # a school's women have its men's ID plus this
FULL_SEASON = (
    15  # games; a team from a lower division is in ESPN's files only for its few against Division I
)


def directory(files: Sequence[mmkit.File], gender: str) -> pd.DataFrame:
    """By ESPN's ID: TeamID, TeamName, Location, and the First and Last seasons in Division I where they matter."""
    known = pd.read_csv(Path(__file__).with_name("teams.csv"), index_col="ESPN")
    if gender == "women":
        known["TeamID"] += WOMEN_AFTER
    column = f"{gender[0].upper()}TeamID"
    for file in files:
        if file.basename.lower() == TEAM_IDS:
            sheet = mmkit.read_sheet(file, {"espn_team_id": (), "espn_location": ()}, {column: ()})
            if column in sheet.cells:
                sheet = sheet.only(~sheet.empty(column))
                teams = sheet.integers("espn_team_id")
                sheet.refuse(
                    teams.duplicated(keep=False), "one team is listed twice", "espn_team_id"
                )
                sheet.refuse(
                    mmkit.genders_of(sheet, column, gender) != gender, f"no {gender}'s ID", column
                )
                given = pd.DataFrame(
                    {"TeamID": sheet.integers(column), "Location": sheet.text("espn_location")}
                )
                known = given.set_axis(pd.Index(teams)).combine_first(known)
    return known.assign(
        TeamID=known.TeamID.astype("int64"), TeamName=known.TeamName.fillna(known.Location)
    )


def locations(feed: Mapping[str, pd.DataFrame]) -> pd.Series[str]:
    """The name of each team in a season's tables, by ESPN's ID."""
    named = [
        rows.drop_duplicates(f"{side}_id")
        .set_index(f"{side}_id")[f"{side}_location"]
        .astype(object)
        for rows in feed.values()
        for side in ("team", "home", "away")
        if f"{side}_location" in rows
    ]
    return cast("pd.Series[str]", pd.concat(named).groupby(level=0).first().dropna())


def kaggle_ids(
    names: pd.Series[str], known: pd.DataFrame, league: mmkit.League, season: int
) -> pd.Series[int]:
    """By ESPN's ID. Names decide only for those of the league's teams that the directory lacks."""
    ids = known.TeamID.reindex(names.index)
    latest = [year for year in league.seasons if year <= season][-1:]
    if latest and len(
        unclaimed := league.snapshot(*latest).teams.difference(pd.Index(known.TeamID))
    ):
        named = mmkit.TeamNames(league).match(names[~ids.isin(league.names.index)])
        ids.update(named[named.isin(unclaimed) & ~named.duplicated(keep=False)].astype(float))
    return ids.dropna().astype("int64")


def conferences(schedule: pd.DataFrame) -> pd.Series[float]:
    """By ESPN's ID. Teams outside Division I have none."""
    sides = [schedule.set_index(f"{side}_id")[f"{side}_conference_id"] for side in ("home", "away")]
    return cast("pd.Series[float]", pd.concat(sides).dropna().groupby(level=0).min())


def division_one(season: int, games: pd.DataFrame, known: pd.DataFrame) -> pd.Index[int]:
    """ESPN's IDs, as far as they can be told without a schedule."""
    played = pd.concat([games.WTeamID, games.LTeamID]).value_counts()
    listed = known.index[~(known.First > season) & ~(known.Last < season)]
    return cast("pd.Index[int]", played.index[played.index.isin(listed) | (played >= FULL_SEASON)])
