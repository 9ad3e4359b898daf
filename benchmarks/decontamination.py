"""The audit's verdicts on files of known history, and each repair's distance from the truth.

Run with MMKIT_TEST_DATA naming a folder that has kaggle/2026.zip, kaggle/2016.zip and ratings/.
"""

from collections import Counter

import numpy as np
import pandas as pd
from home_made import home_made, records
from measure import DATA

import mmkit

RATINGS = DATA / "ratings"
PRE = RATINGS / "kenpom-pre.csv"
POST = RATINGS / "kenpom-post.csv"
KEY = ["Season", "TeamID"]

# The thresholds were set on home-made ratings of 2006-2012.
HELD_OUT = [*range(2013, 2020), 2021, 2022, 2023]

# The last round whose games a table holds.
DEADLINE = -1
FIRST_DAY = 0.5
FINAL = 6
CUTOFFS = {"the deadline": DEADLINE, "the play-ins": 0, "half of round 1": FIRST_DAY}
CUTOFFS |= {f"round {number}": number for number in range(1, FINAL + 1)}


def main() -> None:
    for edition in ("2026.zip", "2016.zip"):
        data = mmkit.load_data(DATA / "kaggle" / edition)
        show(f"Verdicts on KenPom's two copies, with {edition}", kenpom_verdicts(data))
        show(f"Root mean square error over tournament teams, with {edition}", errors(data))

    data = mmkit.load_data(DATA / "kaggle" / "2026.zip")
    for gender in ("men", "women"):
        show(f"Home-made ratings of the {gender}, by when they were saved", alone(data, gender))
        title = "The same, each with records against strong and weak teams"
        show(title, with_records(data, gender))
    print(f"KenPom's two copies, with such records: {kenpom_with_records(data)}\n")
    print(f"Massey's systems on day 133: {massey(data)}\n")
    show("Moore's ratings, by their counts and by the rating alone", moore(data))


def show(title: str, table: pd.DataFrame) -> None:
    print(f"{title}\n{table}\n")


def kenpom_verdicts(data: mmkit.Dataset) -> pd.DataFrame:
    """For the whole files, and for each column alone."""
    choices = {"whole file": []}
    choices |= {column: [column] for column in mmkit.read_outside(POST, data["men"]).numbers}
    rows = {}
    for name, columns in choices.items():
        pre = mmkit.audit(PRE, data, columns=columns)
        post = mmkit.audit(POST, data, columns=columns)
        rows[name] = right_and_wrong(pre, post)
    return pd.DataFrame(rows).T


def right_and_wrong(clean: mmkit.Audit, contaminated: mmkit.Audit) -> dict[str, int]:
    """Count the verdicts on two tables that are known to be so."""
    counts = {"right": 0, "unknown": 0, "wrong": 0}
    for audit, truth in ((clean, "clean"), (contaminated, "contaminated")):
        grades = {truth: "right", "unknown": "unknown"}
        for season, found in audit.seasons.items():
            if season in audit.league.tournaments:
                counts[grades.get(found.verdict, "wrong")] += 1
    return counts


def errors(data: mmkit.Dataset) -> pd.DataFrame:
    """How far each method leaves KenPom's later copy from his earlier one."""
    league = data["men"]
    columns = ["AdjEM", "AdjOE", "AdjDE", "AdjTempo", "RankAdjEM"]
    truth = mmkit.read_outside(PRE, league).numbers[columns]
    seeded = truth.index.intersection(tournament_teams(league, league.tournaments))

    tables = {"untreated": mmkit.read_outside(POST, league).table}
    for method, options in {"model-1": {}, "model-2": {"pre_file": PRE}, "replay": {}}.items():
        tables[method] = mmkit.decontaminate(POST, method=method, options=options, data=data).table

    rows = {name: miss(table.set_index(KEY), truth, seeded) for name, table in tables.items()}
    return pd.DataFrame(rows).T.round(3)


def tournament_teams(league: mmkit.League, seasons: list[int]) -> pd.Index:
    seeds = league.table("seeds")
    return seeds[seeds.Season.isin(seasons)].set_index(KEY).index


def miss(table: pd.DataFrame, truth: pd.DataFrame, teams: pd.Index) -> pd.Series:
    """The root mean square error in each of the true columns."""
    differences = (table[truth.columns] - truth).loc[teams]
    return (differences**2).mean() ** 0.5


def games_until(league: mmkit.League, year: int, cutoff: float) -> tuple[pd.DataFrame, pd.Index]:
    """The games up to a cutoff, and their teams. Even years count the lesser tournaments."""
    season = mmkit.FinishedSeason.of(league, year)
    regular = season.snapshot.games
    teams = pd.Index(np.union1d(regular.WTeamID, regular.LTeamID), name="TeamID")

    later = season.games
    rounds = league.field(year).round_of(later.WTeamID, later.LTeamID)
    in_tournament = rounds >= 0
    if cutoff == FIRST_DAY:
        last_day = later.DayNum[rounds == 1].min()
    else:
        last_day = later.DayNum[in_tournament & (rounds <= cutoff)].max()

    counted = later.WTeamID.isin(teams) & later.LTeamID.isin(teams) & (later.DayNum <= last_day)
    if year % 2:
        counted &= in_tournament
    return pd.concat([regular, later[counted]]), teams


def alone(data: mmkit.Dataset, gender: str) -> pd.DataFrame:
    """Each home-made column's own verdict, and the share of its error that a repair leaves."""
    league = data[gender]
    seeded = tournament_teams(league, HELD_OUT)
    tables = {}
    for name, cutoff in CUTOFFS.items():
        seasons = {year: home_made(*games_until(league, year, cutoff)) for year in HELD_OUT}
        tables[name] = pd.concat(seasons, names=KEY)

    rows = {}
    for name, table in tables.items():
        result = mmkit.decontaminate(table, data=data, gender=gender)
        before = miss(table, tables["the deadline"], seeded)
        after = miss(result.table.set_index(KEY), tables["the deadline"], seeded)
        rows[name] = {
            **column_verdicts(result.audit),
            "tables clean": len(result.audit.having("clean")),
            "error left": (after / before).median(),
        }
    return pd.DataFrame(rows).T.fillna(0).round(2)


def column_verdicts(audit: mmkit.Audit) -> dict[str, int]:
    findings = [finding for season in audit.seasons.values() for finding in season.findings]
    return dict(Counter(finding.verdict for finding in findings))


def with_records(data: mmkit.Dataset, gender: str) -> pd.DataFrame:
    """Verdicts on tables of one home-made rating and the records against strong and weak teams."""
    rows = {}
    for name, cutoff in CUTOFFS.items():
        if 2 < cutoff < FINAL:  # these add little but time
            continue
        seasons = {}
        for year in HELD_OUT:
            games, teams = games_until(data[gender], year, cutoff)
            ratings = home_made(games, teams)
            seasons[year] = ratings.join(records(games, teams, ratings["Capped margin"]))
        table = pd.concat(seasons, names=KEY)

        record_columns = list(table.columns.difference(ratings.columns))
        rows[name] = Counter(clean=0, unknown=0, contaminated=0)
        for rating in ratings.columns:
            found = mmkit.audit(table[[rating, *record_columns]], data, gender)
            rows[name].update(season.verdict for season in found.seasons.values())
    return pd.DataFrame(rows).T


def kenpom_with_records(data: mmkit.Dataset) -> dict[str, int]:
    """KenPom's two copies, each with the records against strong and weak teams as they stood."""
    league = data["men"]
    audits = []
    for file, cutoff in ((PRE, DEADLINE), (POST, FINAL)):
        given = mmkit.read_outside(file, league).numbers
        seasons = {}
        for year in given.index.unique("Season").intersection(league.tournaments):
            own = given.loc[year]
            games, _ = games_until(league, year, cutoff)
            seasons[year] = own.join(records(games, own.index, own.AdjEM))
        audits.append(mmkit.audit(pd.concat(seasons, names=KEY), data))
    return right_and_wrong(*audits)


def massey(data: mmkit.Dataset) -> str:
    """Kaggle dates these ranks before the tournament, so they show how often an alarm is raised."""
    ranks = data["men"].table("ordinals").query("RankingDayNum == 133")
    ranks = ranks[ranks.Season.isin(data["men"].tournaments)]
    audit = mmkit.audit(ranks.pivot_table("OrdinalRank", KEY, "SystemName"), data)

    alarms = []
    for season, found in audit.seasons.items():
        alarms += [f"{system} {season}" for system in found.columns("contaminated")]
    return f"{column_verdicts(audit)}; contaminated: {', '.join(alarms)}"


def moore(data: mmkit.Dataset) -> pd.DataFrame:
    verdicts = {}
    for columns in (["W", "L"], ["PR"]):
        seasons = mmkit.audit(RATINGS / "moore.xlsx", data, columns=columns).seasons
        verdicts[" and ".join(columns)] = {year: found.verdict for year, found in seasons.items()}
    return pd.DataFrame(verdicts)


if __name__ == "__main__":
    main()
