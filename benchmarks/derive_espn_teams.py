"""Rebuild plugins/sources/espn/teams.csv: ESPN's team IDs beside Kaggle's, matched by their games.

Two teams are the same if many games of one have the day and the score of games of the other.
Names count only for teams that have left Division I.
"""

import io
from functools import partial

import pandas as pd
from measure import DATA, KAGGLE

import mmkit
from mmkit_plugins.sources.espn.files import read, season_of
from mmkit_plugins.sources.espn.games import results
from mmkit_plugins.sources.espn.season import SHIPPED_TEAMS, WOMEN_AFTER, team_names

FEWEST_SHARED_GAMES = 15
FIRST_OF_ESPN = 2002
# These have no games in the women's files of 2021-2026. The three rows are model-labelled.
UNSEEN = pd.DataFrame(
    [(2542, 1366, "Savannah State"), (2643, 1154, "The Citadel"), (2678, 1440, "VMI")],
    columns=["ESPN", "TeamID", "Location"],
)


def read_team_boxes():
    """The women's, by season."""
    seasons = {}
    for path in sorted(DATA.glob("espn/women/team_box_*.parquet")):
        content = path.read_bytes()
        file = mmkit.File(path.name, len(content), partial(io.BytesIO, content))
        seasons[season_of(file)] = {"team_box": read(file)}
    return seasons


def match_by_games(seasons, women):
    pairs = []
    for season, tables in seasons.items():
        kaggles = women.table("games", season)
        alike = results(tables).merge(
            kaggles, on=["DayNum", "WScore", "LScore"], suffixes=("_espn", "")
        )
        for side in ("WTeamID", "LTeamID"):
            pairs.append(pd.DataFrame({"ESPN": alike[f"{side}_espn"], "TeamID": alike[side]}))

    commonest_first = pd.concat(pairs).value_counts().reset_index()
    matches = commonest_first[commonest_first["count"] >= FEWEST_SHARED_GAMES]
    return matches.drop_duplicates("ESPN").drop_duplicates("TeamID")


def match_by_name(names, matched, women):
    """Teams that left Division I before 2021 still visit it, too seldom for games to place them."""
    ids = mmkit.TeamNames(women).match(names.drop(matched.ESPN)).dropna()
    ids = ids[~ids.isin(matched.TeamID) & ~ids.duplicated(keep=False)]
    return pd.DataFrame({"ESPN": ids.index, "TeamID": ids.to_numpy()})


def with_names_and_seasons(teams, men):
    """A first or last season in Division I is given only if ESPN's files go beyond it."""
    seasons = men.table("conferences").groupby("TeamID").Season
    first = teams.TeamID.map(seasons.min())
    last = teams.TeamID.map(seasons.max())
    return teams.assign(
        TeamName=teams.TeamID.map(men.names),
        First=first.where(first > FIRST_OF_ESPN).astype("Int64"),
        Last=last.where(last < last.max()).astype("Int64"),
    )


def main():
    kaggle = mmkit.load_data(KAGGLE)
    seasons = read_team_boxes()
    names = pd.concat([team_names(tables) for tables in seasons.values()]).groupby(level=0).last()

    by_games = match_by_games(seasons, kaggle["women"])
    by_name = match_by_name(names, by_games, kaggle["women"])
    teams = pd.concat([by_games, by_name])[["ESPN", "TeamID"]].astype(int)
    teams = teams.assign(TeamID=teams.TeamID - WOMEN_AFTER, Location=teams.ESPN.map(names))
    teams = pd.concat([teams, UNSEEN]).drop_duplicates("TeamID")
    teams = with_names_and_seasons(teams, kaggle["men"]).sort_values("TeamID")

    columns = ["ESPN", "Location", "TeamID", "TeamName", "First", "Last"]
    teams[columns].to_csv(SHIPPED_TEAMS, index=False)
    print(f"{len(teams)} teams, {len(by_name)} of them by name: {names[by_name.ESPN].to_dict()}")


if __name__ == "__main__":
    main()
