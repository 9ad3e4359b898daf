"""Records of whole seasons and of some games: what they prove, and what they must not."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from outside_tables import (
    DEADLINE,
    FINAL,
    KEY,
    said,
    saved_after,
    verdicts,
    without_results,
    written_record,
)

import mmkit
from mmkit.outside.verdicts import Finding, conclude

SEASON = 2016
FIRST_DAY = 0.5


@pytest.fixture(scope="module")
def men(simulated):
    return simulated["men"]


def games_until(league, round_, days_early=0, season=SEASON):
    """Up to a round of the tournament, or up to some days before the deadline."""
    regular = league.table("games", season)
    later = league.table("tourney_games", season)
    rounds = league.field(season).round_of(later.WTeamID, later.LTeamID)
    held = rounds <= round_
    if round_ == FIRST_DAY:  # every other game, which the fixture `two_days` puts first
        held = later.DayNum <= later.DayNum[rounds == 1].min()
    return pd.concat([regular[regular.DayNum <= regular.DayNum.max() - days_early], later[held]])


def count(league, teams, season=SEASON):
    return teams.value_counts().reindex(league.snapshot(season).teams, fill_value=0)


def table_of(columns, season=SEASON):
    return pd.DataFrame(columns).rename_axis("TeamID").reset_index().assign(Season=season)


def power(league, games, season=SEASON):
    margins = (games.WScore - games.LScore).clip(upper=25)
    return mmkit.rate_teams(games, margins, pd.Series(0.0, league.snapshot(season).teams), 2)


def whole_record(league, games, season=SEASON):
    return {"W": count(league, games.WTeamID, season), "L": count(league, games.LTeamID, season)}


def partial_records(league, games, season=SEASON):
    rank = power(league, games, season).rank(ascending=False)
    columns = {}
    for top in (10, 25, 50, 75):
        strong = rank.index[rank <= top]
        wins = count(league, games.WTeamID[games.LTeamID.isin(strong)], season)
        losses = count(league, games.LTeamID[games.WTeamID.isin(strong)], season)
        columns[f"Wins v top {top}"] = wins
        columns[f"Losses v top {top}"] = losses
        columns[f"Net v top {top}"] = wins - losses
        columns[f"Share v top {top}"] = wins / (wins + losses)
        columns[f"Record v top {top}"] = written_record(wins, losses)
    columns["Home wins"] = count(league, games.WTeamID[games.WLoc == "H"], season)
    columns["Away losses"] = count(league, games.LTeamID[games.WLoc == "H"], season)
    return columns


@pytest.mark.parametrize("with_record", [True, False])
def test_records_against_strong_teams_do_not_condemn_a_clean_table(simulated, men, with_record):
    tables = []
    for season in range(2012, 2018):
        games = games_until(men, DEADLINE, season=season)
        columns = {"Power": power(men, games, season)} | partial_records(men, games, season)
        if with_record:
            columns |= whole_record(men, games, season)
        tables.append(table_of(columns, season))
    given = pd.concat(tables, ignore_index=True)
    result = mmkit.decontaminate(given, data=simulated)
    assert result.audit.having("clean") == list(range(2012, 2018))
    assert (result.repaired, result.audit.outcome_columns) == ([], {})
    assert not said(result.warnings, "out of date")
    assert result.table.Power.tolist() == pytest.approx(given.Power.tolist())


def test_no_partial_record_clears_a_table_saved_after_the_final(simulated, men):
    found = mmkit.audit(table_of(partial_records(men, games_until(men, FINAL))), simulated)
    assert verdicts(found) == {SEASON: "contaminated"}
    assert "Wins v top 50" in found.outcome_columns
    assert all("Share" in column for column in found.seasons[SEASON].columns("clean"))


def test_partial_records_are_left_out_of_a_repaired_table(simulated, men):
    games = games_until(men, FINAL)
    losses = pd.DataFrame(partial_records(men, games)).filter(like="Losses")
    result = mmkit.decontaminate(table_of({"Power": power(men, games), **losses}), data=simulated)
    assert list(result.table) == [*KEY, "Power", "RepairedByMmkit"]


def test_a_later_partial_record_beside_a_clean_one_is_left_out_and_not_repaired(simulated, men):
    games = games_until(men, DEADLINE)
    later = partial_records(men, games_until(men, FINAL))["Wins v top 50"]
    given = table_of({"Power": power(men, games), "Big wins": later} | whole_record(men, games))
    result = mmkit.decontaminate(given, data=simulated)
    assert verdicts(result.audit) == {SEASON: "clean"}
    assert list(result.table) == [*KEY, "Power", "W", "L"]


def test_an_old_record_does_not_clear_later_ratings(simulated, men):
    columns = whole_record(men, games_until(men, DEADLINE))
    columns["Power"] = power(men, games_until(men, FINAL))
    assert verdicts(mmkit.audit(table_of(columns), simulated)) == {SEASON: "contaminated"}


def test_nor_ratings_too_noisy_to_show_it_in_one_season(simulated, men):
    noise = np.random.default_rng(0)
    tables = []
    for season in range(2005, 2020):
        rating = power(men, games_until(men, FINAL, season=season), season)
        record = whole_record(men, games_until(men, DEADLINE, season=season), season)
        noisy = rating + noise.normal(0, 1, len(rating))
        tables.append(table_of({"Power": noisy} | record, season))
    found = mmkit.audit(pd.concat(tables), simulated)
    alone = mmkit.audit(pd.concat(tables), simulated, columns="Power")
    assert alone.having("unknown")
    assert verdicts(found) == verdicts(alone)


def test_a_rating_in_whole_numbers_is_still_a_rating(simulated, men):
    rating = power(men, games_until(men, FINAL))
    found = mmkit.audit(table_of({"Power": (40 * rating / rating.abs().max()).round()}), simulated)
    assert (verdicts(found), found.outcome_columns) == ({SEASON: "contaminated"}, {})


@pytest.fixture(scope="module")
def two_days(men):
    """The league with round 1 played over two days."""

    def spread(name, rows):
        if name != "tourney_games":
            return rows
        rows = rows[rows.Season == SEASON]
        first = men.field(SEASON).round_of(rows.WTeamID, rows.LTeamID) == 1
        days = rows.DayNum[first].min() + np.arange(len(rows)) % 2
        return rows.assign(DayNum=rows.DayNum.where(~first, days))

    return men.edited(spread)


@pytest.mark.parametrize("results", [True, False])
def test_a_record_saved_after_the_first_day_is_contaminated(two_days, results):
    record = whole_record(two_days, games_until(two_days, FIRST_DAY))
    record["G"] = record["W"] + record["L"]
    data = mmkit.Dataset("two days", {"men": two_days}) if results else without_results(two_days)
    found = mmkit.audit(table_of(record), data).seasons[SEASON]
    assert found.verdict == "contaminated"
    assert found.columns("clean") == []


@pytest.mark.parametrize("heading", ["Record", "Division I record", "W and L"])
@pytest.mark.parametrize("days", [0, 7, 14])
def test_wins_outside_division_one_do_not_hide_missing_days(simulated, men, heading, days):
    games = games_until(men, DEADLINE, days)
    record = whole_record(men, games)
    record["W"] += np.random.default_rng(0).integers(0, 4, len(record["W"]))
    if heading != "W and L":
        record = {heading: written_record(record["W"], record["L"])}
    noise = np.random.default_rng(1).normal(size=len(men.snapshot(SEASON).teams))
    found = mmkit.audit(table_of(record).assign(Budget=noise), simulated)
    missing = 2 * (len(games_until(men, DEADLINE)) - len(games)) / len(noise)
    assert verdicts(found) == {SEASON: "clean"}
    assert found.seasons[SEASON].behind == pytest.approx(missing, abs=0.6)
    assert ("Use 2016 freely" in str(found)) == (days == 0)


def test_two_slips_in_a_record_do_not_date_it(simulated, men):
    table = saved_after(men, SEASON, DEADLINE)[[*KEY, "W", "L"]]
    table.loc[:1, "L"] -= 1
    assert mmkit.audit(table, simulated).seasons[SEASON].behind == 0


def test_the_real_cases(real_data, kaggle):
    top = mmkit.audit(real_data / "cases" / "0.2" / "losses-v-top-2019.csv", kaggle)
    assert (verdicts(top), top.outcome_columns, top.warnings) == ({2019: "clean"}, {}, [])
    old = mmkit.audit(real_data / "cases" / "0.2" / "week-old-2026.csv", kaggle)
    assert (verdicts(old), old.seasons[2026].behind) == ({2026: "clean"}, 2)


def test_a_count_that_lacks_one_game_of_most_teams_proves_nothing(simulated, men):
    """As do losses to the top 150, in which the tournament's loss stands in for a bad one."""
    losses = whole_record(men, games_until(men, FINAL))["L"]
    losses -= np.arange(len(losses)) % 8 > 0
    found = mmkit.audit(table_of({"Good losses": losses}), simulated)
    assert verdicts(found) == {SEASON: "unknown"}


def test_twelve_opening_games_leave_a_record_clean(men):
    field = men.field(2027)
    opening_games = [slot.name for slot in field.slots if slot.round == 0]
    losers = [field.lines.index[field.span[game]][0] for game in opening_games]
    assert len(losers) == 12

    losses = count(men, men.table("games", 2027).LTeamID, 2027)
    losses[losers] += 1
    found = mmkit.audit(table_of({"L": losses}, 2027), without_results(men))
    assert verdicts(found) == {2027: "clean"}


def finding(column, verdict, traced, **figures):
    return Finding(column, verdict, "", trace=replace(traced, clean_share=0, **figures))


@pytest.fixture(scope="module")
def traced(men):
    return mmkit.trace(power(men, games_until(men, FINAL)), mmkit.FinishedSeason.of(men, SEASON))


def test_a_rough_rating_overrules_a_record_only_if_the_table_has_none_better(traced):
    record = Finding("L", "clean", "", counts="losses", proof=True)
    rough = finding("Rough", "contaminated", traced, fit=0.7, share=1, error=0.2)
    close = finding("Close", "clean", traced, fit=0.99, share=0, error=0.05)
    assert conclude([record, rough], [], played=True).verdict == "contaminated"
    assert conclude([record, rough, close], [], played=True).verdict == "clean"


@pytest.mark.parametrize(("share", "verdict"), [(0.8, "unknown"), (0.3, "clean")])
def test_a_conference_statistic_does_not_speak_for_a_rating_that_seems_to_have_moved(
    traced, share, verdict
):
    rating = finding("Power", "unknown", traced, fit=0.98, share=share, error=0.4)
    fixed = finding("Conference share", "clean", traced, fit=0.85, share=0, error=0.2)
    assert conclude([rating, fixed], [], played=True).verdict == verdict
