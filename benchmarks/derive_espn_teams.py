"""Rebuild plugins/sources/espn/teams.csv: ESPN's team IDs beside Kaggle's, matched by their games.

Two teams are the same if most of the games of one have the day and the score of games of the other. Names play no part.
"""

import os
from pathlib import Path

import pandas as pd

import mmkit
from mmkit.tables.files import list_files
from mmkit_plugins.sources.espn import files, games, teams

DATA = Path(os.environ["MMKIT_TEST_DATA"])
# These have no games in the women's files of 2021-2026. The three rows are model-labelled.
UNSEEN = [(2542, 1366, "Savannah State"), (2643, 1154, "The Citadel"), (2678, 1440, "VMI")]

kaggle = mmkit.load_data(DATA / "kaggle" / "2026.zip")
women, votes, names = kaggle["women"], [], []
for season, feed in files.feeds(list_files(DATA / "espn"), "women").items():
    tables = {"team_box": files.read(feed["team_box"])}
    names.append(teams.locations(tables))
    both = games.results(tables).merge(women.table("games", season), on=["DayNum", *games.SCORES])
    votes += [
        both[[f"{side}_x", f"{side}_y"]].set_axis(["ESPN", "TeamID"], axis=1)
        for side in games.TEAMS
    ]
location = pd.concat(names).groupby(level=0).last()
counts = pd.concat(votes).value_counts().reset_index()
table = counts[counts["count"] >= 15].drop_duplicates("ESPN").drop_duplicates("TeamID")

# Teams that left Division I before 2021 still visit it, and only their names can place them.
left = mmkit.TeamNames(women).match(location.drop(table.ESPN)).dropna()
left = left[~left.isin(table.TeamID) & ~left.duplicated(keep=False)]
table = pd.concat([table, left.rename_axis("ESPN").reset_index()]).astype(
    {"ESPN": int, "TeamID": int}
)
table = table.assign(TeamID=table.TeamID - teams.WOMEN_AFTER, Location=table.ESPN.map(location))
table = pd.concat(
    [table, pd.DataFrame(UNSEEN, columns=["ESPN", "TeamID", "Location"])]
).drop_duplicates("TeamID")

seasons = kaggle["men"].table("conferences").groupby("TeamID").Season
first, last = table.TeamID.map(seasons.min()), table.TeamID.map(seasons.max())
table = table.assign(
    TeamName=table.TeamID.map(kaggle["men"].names),
    First=first.where(first > 2002).astype("Int64"),  # ESPN's files start in 2002
    Last=last.where(last < last.max()).astype("Int64"),
)
columns = ["ESPN", "Location", "TeamID", "TeamName", "First", "Last"]
table.sort_values("TeamID")[columns].to_csv(
    Path(teams.__file__).with_name("teams.csv"), index=False
)
print(f"{len(table)} teams, {len(left)} of them by name: {location[left.index].to_dict()}")
