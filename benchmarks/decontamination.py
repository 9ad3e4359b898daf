"""The audit's verdicts on files of known history, and each repair's distance from the true ratings.

Run with MMKIT_TEST_DATA naming a folder that has kaggle/2026.zip, kaggle/2016.zip and ratings/.
"""

from collections import Counter

import numpy as np
import pandas as pd
from home_made import home_made, records
from measure import DATA

import mmkit

RATINGS = DATA / "ratings"
PRE, POST = RATINGS / "kenpom-pre.csv", RATINGS / "kenpom-post.csv"
KEY = ["Season", "TeamID"]
HELD_OUT = [
    *range(2013, 2020),
    2021,
    2022,
    2023,
]  # the thresholds were set on home-made ratings of 2006-2012
POINTS = {"the deadline": -1, "the play-ins": 0, "half of round 1": 0.5} | {
    f"round {n}": n for n in range(1, 7)
}


def tally(data: mmkit.Dataset, columns: list[str]) -> dict[str, int]:
    counts = Counter(right=0, unknown=0, wrong=0)
    for file, truth in ((PRE, "clean"), (POST, "contaminated")):
        for season, found in mmkit.audit(file, data, columns=columns).seasons.items():
            if season in data["men"].tournaments:
                counts[{truth: "right", "unknown": "unknown"}.get(found.verdict, "wrong")] += 1
    return dict(counts)


def errors(data: mmkit.Dataset) -> pd.DataFrame:
    league = data["men"]
    truth = mmkit.read_outside(PRE, league).numbers
    seeds = league.table("seeds")
    seeded = truth.index.intersection(
        seeds[seeds.Season.isin(league.tournaments)].set_index(KEY).index
    )
    tables = {"untreated": mmkit.read_outside(POST, league).table}
    for method, options in {"model-1": {}, "model-2": {"pre_file": PRE}, "replay": {}}.items():
        tables[method] = mmkit.decontaminate(POST, method=method, options=options, data=data).table
    columns = ["AdjEM", "AdjOE", "AdjDE", "AdjTempo", "RankAdjEM"]
    misses = {
        name: (table.set_index(KEY)[columns] - truth).loc[seeded, columns]
        for name, table in tables.items()
    }
    return pd.DataFrame({name: (miss**2).mean() ** 0.5 for name, miss in misses.items()}).T


def massey(data: mmkit.Dataset) -> None:
    """Kaggle dates these ranks before the tournament, so they show how often the audit raises an alarm."""
    ranks = data["men"].table("ordinals").query("RankingDayNum == 133")
    ranks = ranks[ranks.Season.isin(data["men"].tournaments)]
    seasons = mmkit.audit(ranks.pivot_table("OrdinalRank", KEY, "SystemName"), data).seasons
    counts = Counter(finding.verdict for found in seasons.values() for finding in found.findings)
    alarms = [
        f"{name} {season}"
        for season, found in seasons.items()
        for name in found.columns("contaminated")
    ]
    print(f"Massey's systems on day 133: {dict(counts)}; contaminated: {', '.join(alarms)}\n")


def games_until(
    league: mmkit.League, year: int, point: float
) -> tuple[pd.DataFrame, "pd.Index[int]"]:
    """The games up to a point of the tournament, and their teams. Even years count lesser tournaments."""
    season = mmkit.FinishedSeason.of(league, year)
    regular, later = season.snapshot.games, season.games
    teams = pd.Index(np.union1d(regular.WTeamID, regular.LTeamID), name="TeamID")
    rounds = league.field(year).round_of(later.WTeamID, later.LTeamID)
    day = later.DayNum[(rounds >= 0) & (rounds <= point)].max()
    if point == 0.5:
        day = later.DayNum[rounds == 1].min()
    known = later.WTeamID.isin(teams) & later.LTeamID.isin(teams) & (later.DayNum <= day)
    return pd.concat([regular, later[known & ((rounds >= 0) | (year % 2 == 0))]]), teams


def saved_after(league: mmkit.League, year: int, point: float) -> pd.DataFrame:
    return home_made(*games_until(league, year, point))


def with_records(data: mmkit.Dataset, gender: str) -> pd.DataFrame:
    """Verdicts on tables of one home-made rating and the records against strong and weak teams."""
    rows = {}
    for name in (
        "the deadline",
        "the play-ins",
        "half of round 1",
        "round 1",
        "round 2",
        "round 6",
    ):
        tables = {}
        for year in HELD_OUT:
            games, teams = games_until(data[gender], year, POINTS[name])
            ratings = home_made(games, teams)
            tables[year] = ratings.join(records(games, teams, ratings["Capped margin"]))
        table = pd.concat(tables, names=KEY)
        tallies = list(table.columns.difference(ratings.columns))
        counts = Counter(clean=0, unknown=0, contaminated=0)
        for rating in ratings.columns:
            found = mmkit.audit(table[[rating, *tallies]], data, gender)
            counts.update(season.verdict for season in found.seasons.values())
        rows[name] = counts
    return pd.DataFrame(rows).T


def kenpom_with_records(data: mmkit.Dataset) -> dict[str, int]:
    """KenPom's two copies, each with the records against strong and weak teams as they then stood."""
    league = data["men"]
    counts = Counter(right=0, unknown=0, wrong=0)
    for file, point, truth in ((PRE, -1, "clean"), (POST, 6, "contaminated")):
        given = mmkit.read_outside(file, league).numbers
        tables = {}
        for year in given.index.unique("Season").intersection(league.tournaments):
            own = given.loc[year]
            games, _ = games_until(league, year, point)
            tables[year] = own.join(records(games, own.index, own.AdjEM))
        for found in mmkit.audit(pd.concat(tables, names=KEY), data).seasons.values():
            counts[{truth: "right", "unknown": "unknown"}.get(found.verdict, "wrong")] += 1
    return dict(counts)


def by_point(data: mmkit.Dataset, gender: str) -> pd.DataFrame:
    """Each home-made column's own verdict, and the share of its error that a repair of the table leaves."""
    league, rows, tables = data[gender], {}, {}
    seeded = league.table("seeds").query("Season in @HELD_OUT").set_index(KEY).index
    for name, point in POINTS.items():
        table = tables[name] = pd.concat(
            {s: saved_after(league, s, point) for s in HELD_OUT}, names=KEY
        )
        result = mmkit.decontaminate(table, data=data, gender=gender)
        before, after = (
            (each[table.columns] - tables["the deadline"]).loc[seeded].pow(2).mean() ** 0.5
            for each in (table, result.table.set_index(KEY))
        )
        alone = Counter(
            f.verdict for season in result.audit.seasons.values() for f in season.findings
        )
        whole = len(result.audit.having("clean"))
        rows[name] = {**alone, "tables clean": whole, "error left": (after / before).median()}
    return pd.DataFrame(rows).T.fillna(0).round(2)


def main() -> None:
    for edition in ("2026.zip", "2016.zip"):
        data = mmkit.load_data(DATA / "kaggle" / edition)
        alone = mmkit.read_outside(POST, data["men"]).numbers.columns
        tallies = {"whole file": tally(data, [])} | {
            column: tally(data, [column]) for column in alone
        }
        print(f"Verdicts on KenPom's two copies, with {edition}\n{pd.DataFrame(tallies).T}\n")
        print(
            f"Root mean square error over tournament teams, with {edition}\n{errors(data).round(3)}\n"
        )
    data = mmkit.load_data(DATA / "kaggle" / "2026.zip")
    for gender in ("men", "women"):
        print(
            f"Home-made ratings of the {gender}, by when they were saved\n{by_point(data, gender)}\n"
        )
        print(
            f"The same, each with records against strong and weak teams\n{with_records(data, gender)}\n"
        )
    print(f"KenPom's two copies, with such records: {kenpom_with_records(data)}\n")
    massey(data)
    moore = {
        " and ".join(columns): mmkit.audit(RATINGS / "moore.xlsx", data, columns=columns).seasons
        for columns in (["W", "L"], ["PR"])
    }
    verdicts = {
        name: {season: found.verdict for season, found in seasons.items()}
        for name, seasons in moore.items()
    }
    print(f"Moore's ratings, by their counts and by the rating alone\n{pd.DataFrame(verdicts)}")


if __name__ == "__main__":
    main()
