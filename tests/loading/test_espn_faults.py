"""Faults that the daily files are known to have. What is left must still give the true league."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from espn_files import (
    BOXES,
    FIRST_ID,
    KINDS,
    SCHEDULE,
    UNFINISHED,
    assert_same,
    move_day,
    remove,
    rewrite,
    rows,
    said,
    warned,
    women,
)

import mmkit

SCORES = ["team_score", "opponent_team_score"]


@pytest.fixture(params=["alone", "beside Kaggle's"])
def either_way(request, as_kaggle, feed):
    return [feed] if request.param == "alone" else [as_kaggle, feed]


def zero(columns, since):
    def change(table):
        for name in columns:
            table[name] = table[name].mask(table.day >= since, 0)
        return table

    return change


def last_game(table):
    """The rows of one game of Selection Sunday."""
    return table.game_id == table.game_id[table.day == 132].max()


def set_last_games_status(feed, status):
    def change(schedule):
        schedule.loc[last_game(schedule), "status_type_name"] = f"STATUS_{status}"
        return schedule

    rewrite(feed, change, SCHEDULE)


def stop_last_game_at_half_time(feed):
    """Halve its players' minutes and points, and make both files' scores agree with them."""
    scores = {}

    def with_scores(box):
        now = last_game(box)
        box.loc[now, "team_score"] = box.team_id[now].map(scores)
        box.loc[now, "opponent_team_score"] = box.opponent_team_id[now].map(scores)
        return box

    def halved(box):
        now = last_game(box)
        box.loc[now, "minutes"] /= 2
        box.loc[now, "points"] //= 2
        scores.update(box[now].groupby("team_id").points.sum().to_dict())
        return with_scores(box)

    rewrite(feed, halved, "player_box")
    rewrite(feed, with_scores, "team_box")


@pytest.mark.parametrize(
    "status",
    ["IN_PROGRESS", "HALFTIME", "END_PERIOD", "SUSPENDED", "POSTPONED", "CANCELED", "FORFEIT"],
)
def test_a_game_that_is_not_final_is_no_result_even_with_a_box_score(played, feed, status):
    set_last_games_status(feed, status)
    data = mmkit.load_data(feed)
    for name in ("games", "box_scores"):
        assert rows(data["women"], name) == rows(played, name)[:-1]
    assert len(rows(data["women"], "players")) == len(rows(played, "players")) - 20
    assert "unfinished games are left out (1)" in said(data)


@pytest.mark.parametrize("status", ["SCHEDULED", "IN_PROGRESS", "POSTPONED"])
def test_a_score_in_the_schedule_is_no_result_until_it_is_final(played, feed, status):
    set_last_games_status(feed, status)
    rewrite(feed, lambda box: box[~last_game(box)], *BOXES)
    assert rows(women(feed), "games") == rows(played, "games")[:-1]


@pytest.mark.parametrize("status", ["SCHEDULED", "FINAL"])
def test_a_box_score_of_half_a_game_is_never_used(played, feed, status):
    stop_last_game_at_half_time(feed)
    set_last_games_status(feed, status)
    league = women(feed)
    games = rows(played, "games")
    assert rows(league, "games") == (games if status == "FINAL" else games[:-1])
    assert rows(league, "box_scores") == rows(played, "box_scores")[:-1]


def test_teams_rows_alone_show_a_game_without_a_winner(played, feed):
    def name_the_other_winners(box):
        return box.assign(team_winner=(box.team_score > box.opponent_team_score) & ~last_game(box))

    rewrite(feed, name_the_other_winners, "team_box")
    remove(feed, SCHEDULE, "player_box")
    assert len(rows(women(feed), "games")) == len(rows(played, "games")) - 1


def test_an_old_schedule_does_not_hide_games_that_have_since_been_played(played, feed):
    def as_of_day_100(schedule):
        later = schedule.day > 100
        schedule.loc[later, ["home_score", "away_score", "status_period"]] = 0
        schedule.loc[later, "status_type_name"] = "STATUS_SCHEDULED"
        put_off = schedule.day == 104
        schedule.loc[put_off, "status_type_name"] = "STATUS_POSTPONED"
        schedule.loc[put_off, "game_date"] -= pd.Timedelta(days=10)
        return schedule

    rewrite(feed, as_of_day_100, SCHEDULE)
    data = mmkit.load_data(feed)
    assert_same(data["women"], played, "games")
    assert "no result" not in said(data)


@pytest.mark.parametrize(
    "damage",
    [
        {"player_box": ["points"]},
        {"player_box": SCORES},
        {"team_box": ["team_score"]},
        {SCHEDULE: ["home_score"], "team_box": SCORES, "player_box": ["points", *SCORES]},
    ],
    ids=str,
)
def test_points_that_are_zero_are_worked_out_from_the_shots(played, feed, damage):
    for kind, columns in damage.items():
        rewrite(feed, zero(columns, since=60), kind)
    data = mmkit.load_data(feed)
    assert_same(data["women"], played, "games", "box_scores", "players")
    assert "are zero in" in said(data)


def test_players_without_counts_are_unknown_and_the_teams_rows_stand_in(played, feed):
    rewrite(feed, zero(["field_goals_attempted"], since=132), "player_box")
    league = women(feed)
    assert league.snapshot(2024).table("players").DayNum.max() == 127
    assert_same(league, played, "box_scores")


@pytest.mark.parametrize("since", [0, 120])
@pytest.mark.parametrize(
    "damage",
    [
        {"player_box": ["offensive_rebounds", "turnovers"]},
        {"team_box": ["blocks"]},
        {"player_box": ["blocks"], "team_box": ["turnovers"]},
    ],
    ids=str,
)
def test_a_count_that_one_file_has_lost_comes_from_the_other(played, feed, damage, since):
    for kind, columns in damage.items():
        rewrite(feed, zero(columns, since), kind)
    data = mmkit.load_data(feed)
    assert_same(data["women"], played, "box_scores")
    for columns in damage.values():
        assert f"{', '.join(columns)} are blank or zero" in warned(data)


@pytest.mark.parametrize(("column", "boxed_before"), [("turnovers", 120), ("assists", 133)])
def test_a_count_that_both_files_have_lost_is_named(played, feed, column, boxed_before):
    rewrite(feed, zero([column], since=120), *BOXES)
    data = mmkit.load_data(feed)
    days = played.table("box_scores", 2024).DayNum
    boxed_days = data["women"].table("box_scores", 2024).DayNum
    assert boxed_days.tolist() == days[days < boxed_before].tolist()
    assert f"{column} are blank or zero" in data.notes.warnings[0]


@pytest.mark.parametrize(
    "column", ["notes_headline", "tournament_id", "home_current_rank", "away_conference_id"]
)
def test_a_column_that_the_schedule_has_lost_is_named(feed, column):
    rewrite(feed, lambda schedule: schedule.assign(**{column: None}), SCHEDULE)
    assert column in mmkit.load_data(feed).notes.warnings[0]


@pytest.mark.parametrize(("column", "value"), [("field_goals_attempted", 0), ("athlete_id", None)])
def test_players_who_cannot_be_used_are_missed(feed, either_way, column, value):
    rewrite(feed, lambda box: box.assign(**{column: value}), "player_box")
    cause, effect = mmkit.load_data(either_way).notes.warnings
    assert column in cause
    assert "none of the players' rows can be used" in effect


def test_one_teams_lost_players_are_missed(played, feed):
    team = played.field(2024).teams[0]
    rewrite(feed, lambda box: box[box.team_id != FIRST_ID + team], "player_box")
    assert f"teams with IDs {team}." in mmkit.load_data(feed).notes.warnings[0]


@pytest.mark.parametrize("since", [0, 100])
def test_absences_are_known_though_the_minutes_are_zero(played, feed, either_way, since):
    rewrite(feed, zero(["minutes"], since), "player_box")
    data = mmkit.load_data(either_way)
    assert "minutes are zero" in warned(data)

    found = data["women"].table("players", 2024)
    true = played.table("players", 2024)
    assert found.PlayerID.equals(true.PlayerID)
    assert not found.Minutes[true.Minutes == 0].any()
    assert (found.Minutes[true.Minutes > 0] > 0).mean() > 0.99
    assert (found.Minutes - true.Minutes).abs().mean() < 5
    assert found.Minutes[true.DayNum < since].equals(true.Minutes[true.DayNum < since])


@pytest.mark.parametrize(
    "damage",
    [
        lambda games: games[games.day < 120],
        lambda games: games.assign(neutral_site=False),
        lambda games: games.assign(neutral_site=games.neutral_site & ~games.day.between(120, 132)),
    ],
    ids=["late games", "every venue", "late venues"],
)
def test_tournaments_are_neutral_though_the_schedule_has_lost_them(feed, damage):
    rewrite(feed, move_day(127, to=131))  # so that teams play two days running
    rewrite(feed, damage, SCHEDULE)
    data = mmkit.load_data(feed)
    games = data["women"].table("games", 2024)
    assert set(games.WLoc[games.DayNum >= 131]) == {"N"}
    assert set(games.WLoc[games.DayNum == 122]) == {"H", "A"}
    assert "schedule lacks the courts" in warned(data)


def test_a_schedule_that_has_lost_teams_does_not_put_them_out_of_division_one(played, feed):
    rewrite(feed, lambda schedule: schedule.sort_values("day").head(10), SCHEDULE)
    assert len(rows(women(feed), "games")) == len(rows(played, "games"))


def test_rounds_that_the_schedule_lacks_are_still_the_tournaments(played, feed):
    rewrite(feed, lambda schedule: schedule[schedule.day <= 137], SCHEDULE)
    assert women(feed).results(2024).equals(played.results(2024))


def test_a_whole_season_is_taken_for_whole(as_espn, status_of):
    assert UNFINISHED not in status_of(as_espn)


@pytest.mark.parametrize(
    ("kept", "cause"),
    [("day >= 15", "its start is missing"), ("game_id % 4 > 0", "the season before had")],
)
def test_a_season_that_has_lost_games_is_not_taken_for_whole(two_seasons, status_of, kept, cause):
    rewrite(two_seasons, lambda table: table.query(f"({kept}) or day > 132"))
    status = status_of(two_seasons)
    assert cause in status
    assert UNFINISHED in status


def test_lost_games_are_missed_with_no_earlier_season(feed, status_of):
    rewrite(feed, lambda table: table.query("game_id % 4 > 0 or day > 132"))
    status = status_of(feed)
    assert "teams average only" in status
    assert UNFINISHED in status


@pytest.mark.parametrize(("seeded", "lost_until"), [(True, 60), (True, 133), (False, 120)])
def test_one_teams_lost_games_are_missed(played, feed, status_of, seeded, lost_until):
    teams = played.snapshot(2024).teams
    team = teams[teams.isin(played.field(2024).teams) == seeded][0]
    games = played.table("games", 2024)
    own_games = games[(games.WTeamID == team) | (games.LTeamID == team)]
    left = (own_games.DayNum >= lost_until).sum()

    def without_its_games(table):
        sides = table.filter(["home_id", "away_id", "team_id", "opponent_team_id"])
        is_own = (sides == FIRST_ID + team).any(axis=1)
        return table[~is_own | (table.day >= lost_until)]

    rewrite(feed, without_its_games)
    status = status_of(feed)
    assert f"but {played.names[team]} has {left}." in status
    assert UNFINISHED in status


@pytest.mark.parametrize(
    ("kept", "cause"),
    [("day >= 15", "players start on 23 November"), ("game_id % 2 == 0", "known in 50%")],
)
def test_players_that_have_lost_games_are_warned_of(as_kaggle, feed, kept, cause):
    rewrite(feed, lambda box: box.query(kept), "player_box")
    assert cause in mmkit.load_data([as_kaggle, feed]).notes.warnings[0]


@pytest.mark.parametrize("day", [8, 95, 132])
def test_a_season_under_way_raises_no_alarm(two_seasons, cli, day):
    rewrite(two_seasons, lambda table: table[table.day <= day])
    output = " ".join(cli("data", "--data", two_seasons).output.split())
    assert "CC BY 4.0" in output
    assert "ESPN's women's files" not in output
    assert "Get the data again" not in output


def test_two_copies_give_each_game_from_the_fuller_one(played, feed):
    older = Path(shutil.copytree(feed, "older/women"))
    rewrite(older, lambda table: table[table.day <= 60])
    rewrite(feed, lambda table: table[table.day >= 30])
    assert_same(women(older, feed), played, "games", "box_scores", "players")


@pytest.mark.parametrize(
    "folder", ["mens-bracket", "mens-bracket/data", "men/espn", "women/mbb-picks"]
)
def test_a_folders_name_does_not_outrank_the_schedule(played, feed, folder):
    data = mmkit.load_data(shutil.copytree(feed, f"projects/{folder}"))
    assert list(data.leagues) == ["women"]
    assert_same(data["women"], played, "players")


@pytest.mark.parametrize("folder", ["mens-bracket", "men"])
@pytest.mark.parametrize("kind", BOXES)
def test_a_folders_name_does_not_outrank_the_rows(feed, folder, kind):
    rewrite(feed, lambda box: box.assign(team_uid="s:40~l:54~t:26"), kind)
    remove(feed, *set(KINDS) - {kind})
    assert list(mmkit.load_data(feed.rename(folder)).leagues) == ["women"]


def test_only_a_folder_that_is_called_nothing_else_tells_the_gender(feed):
    remove(feed, SCHEDULE)
    named = shutil.copytree(feed, "mens-bracket/Women/2024")
    assert list(mmkit.load_data(named).leagues) == ["women"]

    unnamed = shutil.copytree(feed, "mens-bracket/espn")
    with pytest.raises(mmkit.MmkitError, match="men or women"):
        mmkit.load_data(unnamed)
