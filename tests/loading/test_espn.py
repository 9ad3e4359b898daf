import shutil
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from espn_files import KINDS, rewrite, rows, said

import mmkit
from mmkit.data.dataset import data_status
from mmkit_plugins.sources.espn.files import day_zero


@pytest.fixture
def kaggle_copy(both_layouts):
    return Path(shutil.copytree(both_layouts[0], "kaggle"))


def rewrite_csv(path, change):
    change(pd.read_csv(path)).to_csv(path, index=False)


def test_day_zero_is_kaggles():
    assert [f"{day_zero(season):%F}" for season in (2018, 2024, 2026)] == [
        "2017-10-30",
        "2023-11-06",
        "2025-11-03",
    ]


def test_alone_it_gives_the_league_that_was_written_also_from_the_cache(played, both_layouts):
    for _ in range(2):
        data = mmkit.load_data(both_layouts[1])
        for name in (
            "teams",
            "games",
            "box_scores",
            "tourney_games",
            "tourney_box_scores",
            "players",
        ):
            assert rows(data["women"], name) == rows(played["women"], name), name
        assert data["women"].results(2024).equals(played["women"].results(2024))
        assert (
            data["women"].field(2024).lines.to_dict() == played["women"].field(2024).lines.to_dict()
        )
        assert data.simulated
        assert "CC BY 4.0" in said(data)


def test_beside_kaggle_it_fills_gaps_and_kaggle_wins(played, kaggle_copy, feed):
    games, boxes = (
        kaggle_copy / f"WRegularSeason{kind}Results.csv" for kind in ("Compact", "Detailed")
    )
    rewrite_csv(games, lambda t: t[(t.Season < 2024) | (t.DayNum < 120)].drop(index=len(t) // 2))
    rewrite_csv(boxes, lambda t: t[t.Season < 2024])
    for name in ("Seeds", "CompactResults"):
        rewrite_csv(kaggle_copy / f"WNCAATourney{name}.csv", lambda t: t[t.Season < 2024])
    # ESPN dates some games a day later, has another score for others, and counts team rebounds in its team rows.
    rewrite(
        feed,
        lambda t: t.assign(
            game_date=t.game_date.mask(t.day == 12, t.game_date + pd.Timedelta(days=1))
        ),
    )
    rewrite(feed, lambda t: t.assign(team_score=t.team_score.mask(t.day == 17, 150)), ["team_box"])
    rewrite(
        feed, lambda t: t.assign(home_score=t.home_score.mask(t.day == 17, 150)), ["wbb_schedule"]
    )
    rewrite(feed, lambda t: t.assign(offensive_rebounds=t.offensive_rebounds + 3), ["team_box"])
    data, true = mmkit.load_data([kaggle_copy, feed]), played["women"]
    assert rows(data["women"], "games") == rows(true, "games")[1:]
    assert rows(data["women"], "box_scores") == [
        row for row in rows(true, "box_scores")[1:] if row[1] != 17
    ]
    assert rows(data["women"], "tourney_games") == rows(true, "tourney_games")
    assert set(data["women"].table("players", 2024).DayNum) == set(
        true.table("players", 2024).DayNum
    )
    assert "games 120 (2024)" in said(data)


def test_rows_after_the_deadline_change_no_snapshot(both_layouts, feed):
    def known():
        snapshot = mmkit.load_data([both_layouts[0], feed])["women"].snapshot(2024)
        return [
            snapshot.table(name).to_csv()
            for name in ("games", "box_scores", "players", "tourney_games")
        ]

    before = known()
    rewrite(feed, lambda t: t[t.day <= 133])
    assert known() == before


def test_a_stopped_feed_is_no_finished_season_and_nobody_is_absent_from_it(both_layouts, feed):
    rewrite(feed, lambda t: t[(t.day < 126) | (t.day > 132)])
    assert data_status(mmkit.load_data(feed)["women"], 2024)[1] is False
    beside = mmkit.load_data([both_layouts[0], feed])
    assert beside["women"].snapshot(2024).table("players").DayNum.max() == 122
    assert any(
        "stop at day 122, though games go on to day 132" in text for text in beside.notes.warnings
    )


def test_a_season_that_has_only_its_schedule_is_not_yet_in_the_data(both_layouts):
    feed = Path(
        shutil.copytree(
            both_layouts[1] / "women", "women", ignore=shutil.ignore_patterns("*box_2024*")
        )
    )
    rewrite(feed, lambda t: t[t.day < 133].assign(status_type_name="STATUS_SCHEDULED"), KINDS[:1])
    assert mmkit.load_data(feed)["women"].seasons == [2023]


def test_missing_days_are_named(small):
    def daily(name, table):
        if name != "games":
            return table
        games = table.assign(DayNum=table.index % 133)
        return pd.concat([games[~games.DayNum.isin([*range(50, 54), 100, 101])]] * 4)

    status, whole = data_status(small["men"].edited(daily), 2016)
    assert "games are missing on day 100-101" in status
    assert not whole


def test_a_box_that_does_not_add_up_is_unknown_and_a_player_has_one_team(played, feed):
    true = played["women"].table("players", 2024)

    def spoil(box):
        first = box[box.game_id == box.game_id.min()]
        benched = box[box.minutes > 0].tail(1)
        stray = box[
            (box.game_id == benched.game_id.item()) & (box.team_id != benched.team_id.item())
        ].head(1)
        stray = stray.assign(athlete_id=benched.athlete_id.item(), minutes=0, points=0)
        return pd.concat([box.drop(index=first.points.idxmax()), stray, benched])

    rewrite(feed, spoil, ["player_box"])
    found = mmkit.load_data(feed)["women"].table("players", 2024)
    assert len(found) == len(found.merge(true)) == len(true) - 10


def test_a_lost_row_of_a_regular_who_hardly_scored_is_no_absence(played, feed):
    def lose_one(box):
        return box.drop(index=box[(box.minutes >= 15) & (box.points <= 2)].index[0])

    rewrite(feed, lose_one, ["player_box"])
    found = mmkit.load_data(feed)["women"].table("players", 2024)
    assert len(found) == len(played["women"].table("players", 2024)) - 10


def test_exhibitions_and_repeated_games_are_left_out(played, feed):
    def spoil(table):
        again = table[table.day == 12]
        table = pd.concat([table, again.assign(game_id=again.game_id + 500_000)])
        return table.assign(season_type=table.season_type.mask(table.day == 8, 1))

    rewrite(feed, spoil)
    data = mmkit.load_data(feed)
    true = [row for row in rows(played["women"], "games") if row[1] != 8]
    assert rows(data["women"], "games") == true
    assert len(data["women"].table("players", 2024).query("DayNum == 12")) == 800


def test_without_a_schedule_the_minutes_tell_the_overtimes(played, feed):
    (feed / "wbb_schedule_2024.parquet").unlink()
    true = played["women"].table("games", 2024).NumOT
    assert true.any()
    assert mmkit.load_data(feed)["women"].table("games", 2024).NumOT.tolist() == true.tolist()


def test_before_2021_box_scores_count_the_teams_own_rebounds(played, feed):
    earlier = day_zero(2024) - day_zero(2019)
    rewrite(feed, lambda t: t.assign(offensive_rebounds=t.offensive_rebounds + 3), ["team_box"])
    rewrite(feed, lambda t: t.assign(season=2019, game_date=t.game_date - earlier))
    for kind in KINDS:
        (feed / f"{kind}_2024.parquet").rename(feed / f"{kind}_2019.parquet")
    found = mmkit.load_data(feed)["women"].table("box_scores", 2019)
    assert found.WOR.tolist() == (played["women"].table("box_scores", 2024).WOR + 3).tolist()


def test_an_early_release_gets_the_rest_of_its_last_day(played, kaggle_copy, feed):
    def early(games):
        return games[(games.Season < 2024) | (games.DayNum <= 99)][:-5]

    rewrite_csv(kaggle_copy / "WRegularSeasonCompactResults.csv", early)
    for name in ("Seeds", "CompactResults"):
        rewrite_csv(kaggle_copy / f"WNCAATourney{name}.csv", lambda t: t[t.Season < 2024])
    assert rows(mmkit.load_data([kaggle_copy, feed])["women"], "games") == rows(
        played["women"], "games"
    )


def test_a_rematch_with_the_same_score_is_another_game(played, kaggle_copy, feed):
    def with_rematch(table):
        first = table[table.game_id == table.game_id[table.day == 127].min()]
        again = first.assign(game_id=1, game_date=first.game_date + pd.Timedelta(days=4))
        return pd.concat([table.drop(index=first.index), again])

    rewrite_csv(
        kaggle_copy / "WRegularSeasonCompactResults.csv",
        lambda t: t[(t.Season < 2024) | (t.DayNum <= 127)],
    )
    rewrite(feed, with_rematch)
    assert (
        len(rows(mmkit.load_data([kaggle_copy, feed])["women"], "games"))
        == len(rows(played["women"], "games")) + 1
    )


def test_a_team_without_a_conference_is_outside_division_one(feed):
    def relegate(schedule):
        for side in ("home", "away"):
            conference = schedule[f"{side}_conference_id"]
            schedule[f"{side}_conference_id"] = conference.mask(
                schedule[f"{side}_location"] == "Alderbrook"
            )
        return schedule

    rewrite(feed, relegate, ["wbb_schedule"])
    assert len(mmkit.load_data(feed)["women"].snapshot(2024).teams) == 79


def test_nobody_hosts_if_the_tournaments_courts_are_not_marked(feed):
    rewrite(feed, lambda t: t.assign(neutral_site=t.neutral_site & (t.day < 133)), ["wbb_schedule"])
    assert mmkit.load_data(feed)["women"].table("entrants", 2024).Hosts.tolist() == [0] * 68


def test_a_newcomer_is_named_or_matched_by_name(played, both_layouts, feed):
    rewrite_csv(feed / "team-ids.csv", lambda t: t[1:])
    alone = mmkit.load_data(feed)
    assert "Alderbrook (9070001)" in alone.notes.warnings[0]
    assert len(alone["women"].snapshot(2024).teams) == 79
    assert rows(mmkit.load_data([both_layouts[0], feed])["women"], "players") == rows(
        played["women"], "players"
    )


def test_the_schedule_of_a_tournament_to_come_gives_the_field_and_its_hosts(played, feed):
    field = played["women"].field(2024)
    fourth, fifth = field.seeds["W04"], field.seeds["W05"]

    def ahead(schedule):
        games = schedule[schedule.day <= 136].copy()
        games.loc[games.day > 133, ["status_type_name", "home_score", "away_score"]] = (
            "STATUS_SCHEDULED",
            0,
            0,
        )
        first_round = games.day == 136
        play_in = games.loc[games.day == 134, ["home_id", "away_id"]].to_numpy().ravel()
        for side in ("home", "away"):
            games.loc[first_round & games[f"{side}_id"].isin(play_in), f"{side}_id"] = -1
        games.loc[first_round & (games.home_id == 9_000_000 + fourth), "neutral_site"] = True
        moved = first_round & games[["home_id", "away_id"]].eq(9_000_000 + fifth).any(axis=1)
        sides = ["home_id", "away_id", "home_current_rank", "away_current_rank", "neutral_site"]
        games.loc[moved, sides] = 9_000_000 + fifth, 9_000_000 + field.seeds["W12"], 5, 12, False
        return games

    rewrite(feed, ahead, ["wbb_schedule"])
    rewrite(feed, lambda t: t[t.day <= 133], KINDS[1:])
    league = mmkit.load_data(feed)["women"]
    assert league.field(2024).lines.to_dict() == field.lines.to_dict()
    assert league.tournaments == []
    pairs = pd.DataFrame(
        {
            "TeamA": [fifth, fourth, field.seeds["W01"]],
            "TeamB": [fourth, field.seeds["W13"], field.seeds["W08"]],
        }
    )
    home_court = mmkit.Registry().get(mmkit.Feature, "home-court").plugin.function
    assert home_court(league.snapshot(2024), pairs).tolist() == [1, 0, 1]


def test_which_named_regions_meet_is_never_guessed(played, feed):
    def named(schedule):
        return schedule.assign(
            notes_headline=schedule.notes_headline.str.replace(
                r"Regional \d in (\w+)", r"\1 Region", regex=True
            )
        )

    true = played["women"].field(2024).labels.str[:3].to_dict()
    rewrite(feed, named, ["wbb_schedule"])
    assert (
        mmkit.load_data(feed)["women"].field(2024).labels.str[:3].to_dict() == true
    )  # from the semi-finals
    rewrite(feed, lambda t: t[t.day <= 138])
    data = mmkit.load_data(feed)
    assert data["women"].field(2024) is None
    assert "which regions meet" in said(data)
    Path("regions.csv").write_text("Region\nwest\nSouth\nEast\nNorth\n")
    league = mmkit.load_data([feed, "regions.csv"])["women"]
    assert league.field(2024).labels.str[:3].to_dict() == true
    assert len(league.results(2024)) == 52


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("team_box_2024", "not the table that its name says"),
        ("player_box_2023", "another season"),
        (None, "damaged"),
    ],
)
def test_a_wrong_file_is_named(both_layouts, feed, content, cause):
    wrong = (
        (both_layouts[1] / "women" / f"{content}.parquet").read_bytes() if content else b"<html>"
    )
    (feed / "player_box_2024.parquet").write_bytes(wrong)
    with pytest.raises(mmkit.MmkitError, match=f"player_box_2024.parquet .*{cause}"):
        mmkit.load_data(feed)


def test_the_gender_is_never_guessed(feed):
    feed = feed.rename("files")
    assert list(mmkit.load_data(feed).leagues) == ["women"]
    (feed / "wbb_schedule_2024.parquet").unlink()
    with pytest.raises(mmkit.MmkitError, match="men or women"):
        mmkit.load_data(feed)


def test_files_of_another_league_are_refused(simulated, feed):
    with pytest.raises(mmkit.MmkitError, match="does not hold the women's games of 2024"):
        mmkit.load_data([simulated, feed])


def test_real_files_alone_give_kaggles_field_and_ratings(real_data, kaggle):
    alone = mmkit.load_data(real_data / "espn" / "women")["women"]
    assert alone.field(2026).seeds == kaggle["women"].field(2026).seeds
    strength = mmkit.Registry().get(mmkit.Feature, "strength").plugin.function
    ours, theirs = strength(alone.snapshot(2026)), strength(kaggle["women"].snapshot(2026))
    assert ours.index.equals(theirs.index)
    assert ours.corr(theirs) > 0.99
    assert [data_status(alone, season)[1] for season in (2025, 2026)] == [False, True]
    boxes = alone.table("box_scores", 2023).merge(
        kaggle["women"].table("box_scores", 2023), on=["DayNum", "WTeamID"]
    )
    assert (boxes.WOR_x == boxes.WOR_y).mean() > 0.98


def test_real_rows_after_the_deadline_change_no_byte_of_a_submission(real_data, kaggle):
    Path("women").mkdir()
    for path in (real_data / "espn" / "women").glob("*.parquet"):
        deadline = day_zero(int(path.stem[-4:])) + pd.Timedelta(days=133)
        duckdb.read_parquet(str(path)).filter(f"game_date <= '{deadline:%F}'").write_parquet(
            f"women/{path.name}"
        )
    for name, feed in {"whole": real_data / "espn" / "women", "cut": "women"}.items():
        mmkit.submit(2026, [kaggle, feed], gender="women", out=name, jobs=1)
    assert Path("whole/submission.csv").read_bytes() == Path("cut/submission.csv").read_bytes()
