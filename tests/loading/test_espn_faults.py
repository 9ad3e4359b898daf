"""Faults that the daily files are known to have. What is left of them must still give the true league."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from espn_files import BOXES, KINDS, rewrite, rows, said

import mmkit
from mmkit.data.dataset import data_status
from mmkit_plugins.sources.espn.files import FIRST_ID

SCORES = ["team_score", "opponent_team_score"]


def zero(columns, since=0):
    return lambda table: table.assign(
        **{name: table[name].mask(table.day >= since, 0) for name in columns}
    )


def last_game(table):
    """The rows of one game of Selection Sunday."""
    return table.game_id == table.game_id[table.day == 132].max()


def with_status(status):
    return lambda t: t.assign(status_type_name=t.status_type_name.mask(last_game(t), status))


def at_half_time(box):
    """Halve one game's minutes and counts, and make the score agree with them."""
    now = last_game(box)
    box.loc[now, "minutes"] /= 2
    box.loc[now, "points"] = box.points[now] // 2
    points = box[now].groupby("team_id").points.sum()
    box.loc[now, "team_score"] = box.team_id[now].map(points)
    box.loc[now, "opponent_team_score"] = box.opponent_team_id[now].map(points)
    return box


@pytest.mark.parametrize(
    "status",
    ["IN_PROGRESS", "HALFTIME", "END_PERIOD", "SUSPENDED", "POSTPONED", "CANCELED", "FORFEIT"],
)
def test_a_game_that_is_not_final_is_no_result_even_with_a_box_score(played, feed, status):
    rewrite(feed, with_status(f"STATUS_{status}"), ["wbb_schedule"])
    data = mmkit.load_data(feed)
    for name in ("games", "box_scores"):
        assert rows(data["women"], name) == rows(played["women"], name)[:-1]
    assert len(rows(data["women"], "players")) == len(rows(played["women"], "players")) - 20
    assert "unfinished games are left out (1)" in said(data)


@pytest.mark.parametrize("status", ["SCHEDULED", "IN_PROGRESS", "POSTPONED"])
def test_a_score_in_the_schedule_is_no_result_until_it_is_final(played, feed, status):
    rewrite(feed, with_status(f"STATUS_{status}"), ["wbb_schedule"])
    rewrite(feed, lambda t: t[~last_game(t)], BOXES)
    assert rows(mmkit.load_data(feed)["women"], "games") == rows(played["women"], "games")[:-1]


@pytest.mark.parametrize("status", ["STATUS_SCHEDULED", "STATUS_FINAL"])
def test_a_box_score_of_half_a_game_is_never_used(played, feed, status):
    halves = []

    def remembered(box):
        box = at_half_time(box)
        halves.append(box[last_game(box)].groupby("team_id")[SCORES].first())
        return box

    def alike(box):
        now = last_game(box)
        box.loc[now, SCORES] = halves[0].loc[box.team_id[now]].to_numpy()
        return box

    rewrite(feed, remembered, ["player_box"])
    rewrite(feed, alike, ["team_box"])
    rewrite(feed, with_status(status), ["wbb_schedule"])
    league, true = mmkit.load_data(feed)["women"], played["women"]
    is_over = status == "STATUS_FINAL"
    assert rows(league, "games") == (rows(true, "games") if is_over else rows(true, "games")[:-1])
    assert rows(league, "box_scores") == rows(true, "box_scores")[:-1]


def test_teams_rows_alone_show_a_game_without_a_winner(played, feed):
    rewrite(
        feed,
        lambda t: t.assign(team_winner=(t.team_score > t.opponent_team_score) & ~last_game(t)),
        ["team_box"],
    )
    for kind in ("wbb_schedule", "player_box"):
        (feed / f"{kind}_2024.parquet").unlink()
    assert (
        len(rows(mmkit.load_data(feed)["women"], "games"))
        == len(rows(played["women"], "games")) - 1
    )


def test_an_old_schedule_does_not_hide_games_that_have_since_been_played(played, feed):
    def as_of_day_100(schedule):
        later = schedule.day > 100
        schedule.loc[later, ["home_score", "away_score", "status_period"]] = 0
        schedule.loc[later, "status_type_name"] = "STATUS_SCHEDULED"
        put_off = schedule.day == 104
        schedule.loc[put_off, "status_type_name"] = "STATUS_POSTPONED"
        schedule.loc[put_off, "game_date"] -= pd.Timedelta(days=10)
        return schedule

    rewrite(feed, as_of_day_100, ["wbb_schedule"])
    data = mmkit.load_data(feed)
    assert rows(data["women"], "games") == rows(played["women"], "games")
    assert "no result" not in said(data)


@pytest.mark.parametrize(
    "damage",
    [
        {"player_box": ["points"]},
        {"player_box": SCORES},
        {"team_box": SCORES[:1]},
        {"wbb_schedule": ["home_score"], "team_box": SCORES, "player_box": ["points", *SCORES]},
    ],
    ids=str,
)
def test_points_that_are_zero_are_worked_out_from_the_shots(played, feed, damage):
    for kind, columns in damage.items():
        rewrite(feed, zero(columns, since=60), [kind])
    data = mmkit.load_data(feed)
    for name in ("games", "box_scores", "players"):
        assert rows(data["women"], name) == rows(played["women"], name), name
    assert "are zero in" in said(data)


def test_players_without_counts_are_unknown_and_the_teams_rows_stand_in(played, feed):
    rewrite(feed, zero(["field_goals_attempted"], since=132), ["player_box"])
    league = mmkit.load_data(feed)["women"]
    assert league.snapshot(2024).table("players").DayNum.max() == 127
    assert rows(league, "box_scores") == rows(played["women"], "box_scores")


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
        rewrite(feed, zero(columns, since), [kind])
    data = mmkit.load_data(feed)
    assert rows(data["women"], "box_scores") == rows(played["women"], "box_scores")
    for columns in damage.values():
        assert any(
            f"{', '.join(columns)} are blank or zero" in each for each in data.notes.warnings
        )


@pytest.mark.parametrize(("column", "boxed_before"), [("turnovers", 120), ("assists", 133)])
def test_a_count_that_both_files_have_lost_is_named(played, feed, column, boxed_before):
    rewrite(feed, zero([column], since=120), BOXES)
    data = mmkit.load_data(feed)
    days = played["women"].table("box_scores", 2024).DayNum
    assert (
        data["women"].table("box_scores", 2024).DayNum.tolist()
        == days[days < boxed_before].tolist()
    )
    assert f"{column} are blank or zero" in data.notes.warnings[0]


@pytest.mark.parametrize(
    "column", ["notes_headline", "tournament_id", "home_current_rank", "away_conference_id"]
)
def test_a_column_that_the_schedule_has_lost_is_named(feed, column):
    rewrite(feed, lambda t: t.assign(**{column: None}), ["wbb_schedule"])
    assert column in mmkit.load_data(feed).notes.warnings[0]


@pytest.mark.parametrize("beside_kaggle", [False, True])
@pytest.mark.parametrize("lost", [{"field_goals_attempted": 0}, {"athlete_id": None}], ids=str)
def test_players_who_cannot_be_used_are_missed(both_layouts, feed, lost, beside_kaggle):
    rewrite(feed, lambda t: t.assign(**lost), ["player_box"])
    cause, effect = mmkit.load_data(
        [both_layouts[0], feed] if beside_kaggle else feed
    ).notes.warnings
    assert next(iter(lost)) in cause
    assert "none of the players' rows can be used" in effect


def test_one_teams_lost_players_are_missed(played, feed):
    team = played["women"].field(2024).teams[0]
    rewrite(feed, lambda t: t[t.team_id != FIRST_ID + team], ["player_box"])
    assert f"teams with IDs {team}." in mmkit.load_data(feed).notes.warnings[0]


@pytest.mark.parametrize("beside_kaggle", [False, True])
@pytest.mark.parametrize("since", [0, 100])
def test_absences_are_known_though_the_minutes_are_zero(
    played, both_layouts, feed, since, beside_kaggle
):
    rewrite(feed, zero(["minutes"], since), ["player_box"])
    data = mmkit.load_data([both_layouts[0], feed] if beside_kaggle else feed)
    assert any("minutes are zero" in warning for warning in data.notes.warnings)
    found, true = (league.table("players", 2024) for league in (data["women"], played["women"]))
    assert found.PlayerID.equals(true.PlayerID)
    assert not found.Minutes[true.Minutes == 0].any()
    assert (found.Minutes[true.Minutes > 0] > 0).mean() > 0.99
    assert (found.Minutes - true.Minutes).abs().mean() < 5
    assert found.Minutes[true.DayNum < since].equals(true.Minutes[true.DayNum < since])


@pytest.mark.parametrize("lost", ["rows", "marks", "late marks"])
def test_tournaments_are_neutral_though_the_schedule_does_not_say_so(feed, lost):
    def two_days_running(table):
        return table.assign(
            game_date=table.game_date.mask(table.day == 127, table.game_date + pd.Timedelta(days=4))
        )

    rewrite(feed, two_days_running)
    damage = {
        "rows": lambda t: t[t.day < 120],
        "marks": lambda t: t.assign(neutral_site=False),
        "late marks": lambda t: t.assign(neutral_site=t.neutral_site & ~t.day.between(120, 132)),
    }
    rewrite(feed, damage[lost], ["wbb_schedule"])
    data = mmkit.load_data(feed)
    games = data["women"].table("games", 2024)
    assert set(games.WLoc[games.DayNum >= 131]) == {"N"}
    assert set(games.WLoc[games.DayNum == 122]) == {"H", "A"}
    assert any("schedule lacks the courts" in warning for warning in data.notes.warnings)


def test_a_schedule_that_has_lost_teams_does_not_put_them_out_of_division_one(played, feed):
    rewrite(feed, lambda t: t.sort_values("day").head(10), ["wbb_schedule"])
    assert len(rows(mmkit.load_data(feed)["women"], "games")) == len(rows(played["women"], "games"))


def test_rounds_that_the_schedule_lacks_are_still_the_tournaments(played, feed):
    rewrite(feed, lambda t: t[t.day <= 137], ["wbb_schedule"])
    assert mmkit.load_data(feed)["women"].results(2024).equals(played["women"].results(2024))


@pytest.mark.parametrize(
    ("kept", "cause"),
    [("day >= 15", "its start is missing"), ("game_id % 4 > 0", "the season before had")],
)
def test_a_season_that_has_lost_games_is_not_taken_for_whole(both_layouts, kept, cause):
    feed = Path(shutil.copytree(both_layouts[1] / "women", "women"))
    assert data_status(mmkit.load_data(feed)["women"], 2024)[1]
    rewrite(feed, lambda t: t.query(f"({kept}) or day > 132"))
    status, whole = data_status(mmkit.load_data(feed)["women"], 2024)
    assert cause in status
    assert not whole


def test_lost_games_are_missed_with_no_earlier_season(feed):
    rewrite(feed, lambda t: t.query("game_id % 4 > 0 or day > 132"))
    status, whole = data_status(mmkit.load_data(feed)["women"], 2024)
    assert "teams average only" in status
    assert not whole


@pytest.mark.parametrize(("seeded", "lost_until"), [(True, 60), (True, 133), (False, 120)])
def test_one_teams_lost_games_are_missed(played, feed, seeded, lost_until):
    league = played["women"]
    teams = league.snapshot(2024).teams
    team = teams[teams.isin(league.field(2024).teams) == seeded][0]

    def without_its_games(table):
        sides = table.filter(["home_id", "away_id", "team_id", "opponent_team_id"])
        return table[~sides.eq(FIRST_ID + team).any(axis=1) | (table.day >= lost_until)]

    rewrite(feed, without_its_games)
    games = league.table("games", 2024)
    left = (games[["WTeamID", "LTeamID"]].eq(team).any(axis=1) & (games.DayNum >= lost_until)).sum()
    status, whole = data_status(mmkit.load_data(feed)["women"], 2024)
    assert f"but {league.names[team]} has {left}." in status
    assert not whole


@pytest.mark.parametrize(
    ("kept", "cause"),
    [("day >= 15", "players start at day 17"), ("game_id % 2 == 0", "known in 50%")],
)
def test_players_that_have_lost_games_are_warned_of(both_layouts, feed, kept, cause):
    rewrite(feed, lambda t: t.query(kept), ["player_box"])
    assert cause in mmkit.load_data([both_layouts[0], feed]).notes.warnings[0]


@pytest.mark.parametrize("day", [8, 95, 132])
def test_a_season_under_way_raises_no_alarm(both_layouts, day):
    feed = Path(shutil.copytree(both_layouts[1] / "women", "women"))
    rewrite(feed, lambda t: t[t.day <= day])
    data = mmkit.load_data(feed)
    assert "ESPN's women's files" not in said(data)
    assert "Get the data again" not in data_status(data["women"], 2024)[0]


def test_two_copies_give_each_game_from_the_fuller_one(played, feed):
    other = Path(shutil.copytree(feed, "older/women"))
    rewrite(other, lambda t: t[t.day <= 60])
    rewrite(feed, lambda t: t[t.day >= 30])
    league = mmkit.load_data([other, feed])["women"]
    for name in ("games", "box_scores", "players"):
        assert rows(league, name) == rows(played["women"], name), name


@pytest.mark.parametrize(
    "folder", ["mens-bracket", "mens-bracket/data", "men/espn", "women/mbb-picks"]
)
def test_a_folders_name_does_not_outrank_the_schedule(played, feed, folder):
    moved = shutil.copytree(feed, f"projects/{folder}")
    data = mmkit.load_data(moved)
    assert list(data.leagues) == ["women"]
    assert rows(data["women"], "players") == rows(played["women"], "players")


@pytest.mark.parametrize("folder", ["mens-bracket", "men"])
@pytest.mark.parametrize("kind", BOXES)
def test_a_folders_name_does_not_outrank_the_rows(feed, folder, kind):
    rewrite(feed, lambda t: t.assign(team_uid="s:40~l:54~t:26"), [kind])
    for other in set(KINDS) - {kind}:
        (feed / f"{other}_2024.parquet").unlink()
    assert list(mmkit.load_data(feed.rename(folder)).leagues) == ["women"]


def test_only_a_folder_that_is_called_nothing_else_tells_the_gender(feed):
    (feed / "wbb_schedule_2024.parquet").unlink()
    assert list(mmkit.load_data(shutil.copytree(feed, "mens-bracket/Women/2024")).leagues) == [
        "women"
    ]
    with pytest.raises(mmkit.MmkitError, match="men or women"):
        mmkit.load_data(shutil.copytree(feed, "mens-bracket/espn"))
