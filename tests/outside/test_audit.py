"""The audit's verdicts on tables whose history is known."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from outside_tables import (
    DEADLINE,
    FEBRUARY,
    FINAL,
    KEY,
    PLAY_INS,
    ratings,
    said,
    save,
    saved_after,
    verdicts,
    without_results,
    written_record,
)

import mmkit
from mmkit import MmkitError
from mmkit.outside.statistics import SHRINKAGE, team_statistics

MIXED = {2013: "clean", 2014: "contaminated", 2015: "clean", 2016: "contaminated"}


def mixed(league):
    return ratings(league, clean=[2013, 2015], leaky=[2014, 2016])


@pytest.mark.parametrize("gender", ["men", "women"])
@pytest.mark.parametrize("columns", [[], ["Power"], ["W"]])
def test_each_season_gets_its_own_verdict(simulated, gender, columns):
    found = mmkit.audit(save(mixed(simulated[gender])), simulated, gender, columns)
    assert verdicts(found) == MIXED


@pytest.mark.parametrize("gender", ["men", "women"])
def test_ranks_alone_are_sometimes_undecided_and_never_misjudged(simulated, gender):
    found = verdicts(mmkit.audit(save(mixed(simulated[gender])), simulated, gender, ["rank"]))
    decided = {season: verdict for season, verdict in found.items() if verdict != "unknown"}
    assert len(decided) >= 2
    assert decided.items() <= MIXED.items()


def test_scores_alone_are_enough(simulated):
    league = simulated["men"].edited(lambda name, table: table[:0] if "box" in name else table)
    data = mmkit.Dataset("no box scores", {"men": league})
    assert verdicts(mmkit.audit(save(mixed(league)), data, columns=["Power"])) == MIXED


def test_adjusted_offence_and_defence_solve_the_stated_least_squares(simulated):
    snapshot = simulated["men"].snapshot(2016)
    games = snapshot.games.assign(WLoc="N")
    teams = snapshot.teams

    # Each score is one team's offence plus the other's defence.
    winners = np.eye(len(teams))[teams.get_indexer(games.WTeamID)]
    losers = np.eye(len(teams))[teams.get_indexer(games.LTeamID)]
    design = np.block([[winners, losers], [losers, winners]])
    points = np.concatenate([games.WScore, games.LScore])
    normal = design.T @ design + SHRINKAGE * np.eye(2 * len(teams))
    solved = np.linalg.solve(normal, design.T @ (points - points.mean()))

    later = games[:50].assign(Stage=1, WScore=150)
    found = team_statistics(pd.concat([games.assign(Stage=0), later]), teams, stages=2)
    offence = found["adjusted points on offence"][0]
    defence = found["adjusted points on defence"][0]
    assert found["total games"].sum(axis=1).tolist() == [2 * len(games), 2 * len(games) + 100]
    assert np.concatenate([offence, defence]) == pytest.approx(2 * solved)


def test_outcomes_in_disguise_are_named(simulated):
    league = simulated["men"]
    table = ratings(league, [2016])
    rounds = table.Team.map(mmkit.FinishedSeason.of(league, 2016).rounds.rename(league.names))
    final = ratings(league, leaky=[2016]).W
    table["Seed"] = table.Team.map(league.field(2016).lines.rename(league.names))
    table["Finish"] = rounds.map(dict(enumerate("abcdefgh")))
    table["Left"] = 2 ** (7 - rounds)
    table["Sweet"] = rounds >= 3
    knocked_out = rounds < 7
    table["Record"] = written_record(final, 28 - table.W + knocked_out)

    found = mmkit.audit(save(table), simulated)
    assert set(found.outcome_columns) == {"Finish", "Left", "Sweet", "Record"}
    assert found.seasons[2016].columns("clean") == ["Power", "Rank", "W"]
    alone = mmkit.audit("ratings.csv", simulated, columns=["Left"])
    assert verdicts(alone) == {2016: "contaminated"}


def codings(league, season):
    """How far each tournament team went, in the ways that people write it."""
    rounds = mmkit.FinishedSeason.of(league, season).rounds
    seeds = league.field(season).lines
    wins = (rounds - 1).clip(lower=0)
    noise = np.random.default_rng(0).random(len(rounds))
    words = ["R68", "R64", "R32", "S16", "E8", "F4", "2ND", "Champions"]
    left = rounds.map(dict(enumerate([68, 64, 32, 16, 8, 4, 2, 1])))
    columns = {
        "Round": rounds,
        "Left": left,
        "Mixed": left.astype(str).replace("1", "Champion"),
        "Words": rounds.map(dict(enumerate(words))),
        "Shuffled": rounds.map(dict(enumerate([5, 2, 7, 0, 3, 6, 1, 4]))),
        "Wins": wins,
        "Winners": wins.where(wins > 0),
        "Champion": (rounds == 7).astype(int),
        "Place": (rounds - seeds / 20).rank(ascending=False, method="first"),
        "Prize": (3**wins * 100_000 * (1 + noise / 2)).round(),
        "Points": wins * seeds,
        "Surprise": wins - wins.groupby(seeds).transform("mean"),
    }
    return pd.DataFrame(columns).reset_index()


@pytest.mark.parametrize(
    ("round_", "teams"), [(DEADLINE, "inner"), (DEADLINE, "left"), (FINAL, "left")]
)
def test_a_round_column_never_changes_the_verdict_beside_it(simulated, round_, teams):
    alone = saved_after(simulated["men"], 2016, round_)[[*KEY, "Power"]]
    coded = codings(simulated["men"], 2016)
    found = mmkit.audit(alone.merge(coded, how=teams), simulated)
    assert verdicts(found) == {2016: "clean" if round_ == DEADLINE else "contaminated"}
    assert [finding.column for finding in found.seasons[2016].findings] == ["Power"]
    assert set(found.outcome_columns) == set(coded) - {"TeamID"}


def test_a_flag_that_once_marks_the_champion_is_no_outcome(simulated):
    table = ratings(simulated["men"], [2014, 2015, 2016])
    champion = mmkit.FinishedSeason.of(simulated["men"], 2015).rounds.idxmax()
    table["Host"] = table.Team == simulated["men"].names[champion]
    found = mmkit.audit(table, simulated)
    assert (found.having("clean"), found.outcome_columns) == ([2014, 2015, 2016], {})


@pytest.mark.parametrize("round_", range(DEADLINE, FINAL + 1))
def test_each_point_at_which_ratings_might_have_been_saved(simulated, round_):
    found = mmkit.audit(saved_after(simulated["men"], 2016, round_), simulated).seasons[2016]
    verdict = "contaminated" if round_ > PLAY_INS else "clean"
    assert {"Power", "W", "L", "Record"} <= set(found.columns(verdict))
    assert (found.verdict, found.behind) == (verdict, 0)
    if round_ in (1, 2, FINAL):
        assert found.saved.round == round_


@pytest.mark.parametrize(
    ("round_", "verdict"), [(DEADLINE, "clean"), (PLAY_INS, "clean"), (1, "contaminated")]
)
def test_losses_settle_a_season_whose_results_the_data_lacks(simulated, round_, verdict):
    table = saved_after(simulated["men"], 2016, round_)
    table["Record"] = written_record(table.W + 2, table.L)  # two wins outside Division I
    found = mmkit.audit(table[[*KEY, "Power", "Record"]], without_results(simulated["men"]))
    assert verdicts(found) == {2016: verdict}


@pytest.mark.parametrize("columns", [["Record"], ["W", "L"], ["Power"]])
def test_a_february_copy_is_clean_but_out_of_date(simulated, columns):
    early = saved_after(simulated["men"], 2016, FEBRUARY)
    due = saved_after(simulated["men"], 2016, DEADLINE)
    games_missing = (due.W + due.L - early.W - early.L).mean()

    found = mmkit.audit(early, simulated, columns=columns)
    assert verdicts(found) == {2016: "clean"}
    assert found.seasons[2016].behind == pytest.approx(games_missing, abs=1.5)
    assert said(found.warnings, "out of date in 2016")
    assert "Out of date in 2016" in str(found)


def test_a_conference_record_is_not_taken_for_an_early_one(simulated):
    table = saved_after(simulated["men"], 2016, DEADLINE)[[*KEY, "Power"]]
    assert mmkit.audit(table.assign(Conference="11-7"), simulated).seasons[2016].behind == 0


def test_what_cannot_be_told_is_unknown(simulated):
    table = ratings(simulated["men"], [2016, 2020])[["Season", "Team"]]
    table = pd.concat([table, table[table.Season == 2016].assign(Season=1990)])
    table["Budget"] = np.random.default_rng(0).normal(size=len(table))
    found = mmkit.audit(save(table), simulated)
    assert verdicts(found) == {1990: "unknown", 2016: "unknown", 2020: "clean"}


def test_a_clean_rating_better_than_ours_is_not_accused(simulated):
    """Next season's games hold no tournament of this one, but they do predict it."""
    table = ratings(simulated["men"], range(2005, 2020))[["Season", "Team", "Power"]]
    next_season = ratings(simulated["men"], range(2006, 2021))
    table["Power"] = 0.8 * table.Power + 0.2 * next_season.Power
    assert not mmkit.audit(save(table), simulated).suspected


def test_noisy_seasons_can_show_together_what_none_shows_alone(simulated):
    table = ratings(simulated["men"], leaky=range(2005, 2020))[["Season", "Team", "Power"]]
    table["Power"] += np.random.default_rng(0).normal(0, 1.4, len(table))
    found = mmkit.audit(save(table), simulated)
    assert found.suspected
    assert not found.having("clean")


def test_the_wrong_gender_or_season_is_refused(simulated):
    table = ratings(simulated["men"], [2016])
    with pytest.raises(MmkitError, match=r"follows the men's results of 2016\. Correct the gender"):
        mmkit.audit(save(table), simulated, "women")
    with pytest.raises(MmkitError, match=r"follows the men's results of 2016\. Correct the season"):
        mmkit.audit(save(table.assign(Season=2015)), simulated)


def test_the_command_and_its_report(cli, simulated):
    file = save(mixed(simulated["men"]).rename(columns={"Power": "<b>Power"}))
    result = cli("audit", file, "--json", "--report", "audit.html")
    printed = json.loads(result.stdout)
    assert {int(season): found["verdict"] for season, found in printed["seasons"].items()} == MIXED
    assert list(printed["outcome_columns"]) == ["W"]
    assert "SIMULATED" in result.stderr
    page = Path("audit.html").read_text()
    assert "learn from 2014, 2016, give it a repaired copy" in page
    assert "<b>Power" not in page
    answer = str(mmkit.audit(file, simulated)).split("\n\n")[1]
    assert answer.startswith("Contaminated in 2014, 2016: the")


@pytest.mark.parametrize(("copy", "truth"), [("pre", "clean"), ("post", "contaminated")])
def test_kenpom_whole_and_column_by_column(real_data, kaggle, copy, truth):
    found = mmkit.audit(real_data / "ratings" / f"kenpom-{copy}.csv", kaggle)
    played = [found.seasons[season] for season in range(2003, 2025) if season != 2020]
    assert [season.verdict for season in played] == [truth] * 21
    alone = [finding.verdict for season in played for finding in season.findings]
    assert set(alone) <= {truth, "unknown"}
    assert alone.count(truth) > 0.9 * 21 * 14
    assert not found.outcome_columns


def test_moores_ratings_agree_with_his_win_counts(real_data, kaggle):
    file = real_data / "ratings" / "moore.xlsx"
    counts = mmkit.audit(file, kaggle, columns=["W", "L"])
    rating = mmkit.audit(file, kaggle, columns=["PR"])
    assert counts.having("contaminated") == [*range(2004, 2011), 2021]
    assert rating.having("contaminated") == [2002, 2003, *counts.having("contaminated")]


def test_cbb_has_two_clean_seasons_and_three_outcome_columns(real_data, kaggle):
    found = mmkit.audit(real_data / "ratings" / "cbb.csv", kaggle)
    assert (found.having("clean"), found.having("unknown")) == ([2021, 2024], [])
    assert set(found.outcome_columns) == {"G", "W", "POSTSEASON"}


@pytest.mark.parametrize("gender", ["men", "women"])
def test_real_ratings_saved_after_round_1_are_not_called_clean(kaggle, gender):
    table = pd.concat(saved_after(kaggle[gender], season, 1) for season in range(2010, 2020))
    found = mmkit.audit(table, kaggle, gender, ["Elo", "Power"])
    for column in ("Elo", "Power"):
        assert sum(column in season.columns("clean") for season in found.seasons.values()) <= 1
    assert len(found.having("contaminated")) >= 9


@pytest.mark.parametrize(
    ("file", "columns", "outcomes", "behind"),
    [
        ("ratings-with-round.csv", [], ["ROUND"], 0),
        ("clean-records-2026.csv", [], [], 0),
        ("february-copy-2024.csv", [], [], 10),
        ("lettered-seeds-2024.csv", ["team_rating"], [], 0),
    ],
)
def test_clean_tables_that_look_otherwise(real_data, kaggle, file, columns, outcomes, behind):
    found = mmkit.audit(real_data / "cases" / file, kaggle, columns=columns)
    (season,) = found.seasons.values()
    assert (season.verdict, list(found.outcome_columns)) == ("clean", outcomes)
    assert season.behind == pytest.approx(behind, abs=1)
