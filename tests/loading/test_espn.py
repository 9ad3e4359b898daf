"""ESPN's files, alone and beside Kaggle's, must give the league that they were written from."""

import shutil
from pathlib import Path

import duckdb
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
    set_on_day,
    warned,
    women,
)

import mmkit
from mmkit_plugins.sources.espn.files import day_zero

GAMES = "WRegularSeasonCompactResults.csv"


@pytest.fixture
def kaggle_copy(as_kaggle):
    return Path(shutil.copytree(as_kaggle, "kaggle"))


def rewrite_csv(path, change):
    change(pd.read_csv(path)).to_csv(path, index=False)


def drop_2024(folder, *names):
    for name in names:
        rewrite_csv(folder / f"{name}.csv", lambda table: table[table.Season < 2024])


def through_day(games, day):
    return games[(games.Season < 2024) | (games.DayNum <= day)]


def add_team_rebounds(team_box):
    return team_box.assign(offensive_rebounds=team_box.offensive_rebounds + 3)


def feature(name):
    return mmkit.Registry().get(mmkit.Feature, name).plugin.function


@pytest.mark.parametrize(
    ("season", "date"), [(2018, "2017-10-30"), (2024, "2023-11-06"), (2026, "2025-11-03")]
)
def test_day_zero_is_kaggles(season, date):
    assert day_zero(season) == pd.Timestamp(date)


def test_alone_it_gives_the_league_that_was_written_also_from_the_cache(played, as_espn):
    for _ in range(2):
        data = mmkit.load_data(as_espn.parent)
        league = data["women"]
        assert_same(league, played, "teams", "games", "box_scores", "players")
        assert_same(league, played, "tourney_games", "tourney_box_scores")
        assert league.results(2024).equals(played.results(2024))
        assert league.field(2024).lines.to_dict() == played.field(2024).lines.to_dict()
        assert data.simulated
        assert "CC BY 4.0" in said(data)


def test_beside_kaggle_it_fills_gaps_and_kaggle_wins(played, kaggle_copy, feed):
    def stop_early_and_omit_the_first_game(games):
        first = games.index[games.Season == 2024][0]
        return through_day(games, 119).drop(index=first)

    rewrite_csv(kaggle_copy / GAMES, stop_early_and_omit_the_first_game)
    drop_2024(kaggle_copy, "WRegularSeasonDetailedResults")
    drop_2024(kaggle_copy, "WNCAATourneySeeds", "WNCAATourneyCompactResults")
    # ESPN dates some games a day later, and has another score for others.
    rewrite(feed, move_day(12, to=13))
    rewrite(feed, set_on_day(17, "team_score", 150), "team_box")
    rewrite(feed, set_on_day(17, "home_score", 150), SCHEDULE)
    rewrite(feed, add_team_rebounds, "team_box")

    data = mmkit.load_data([kaggle_copy, feed])
    league = data["women"]
    undisputed = played.table("box_scores", 2024)[1:].query("DayNum != 17")
    assert rows(league, "games") == rows(played, "games")[1:]
    assert rows(league, "box_scores") == undisputed.to_numpy().tolist()
    assert_same(league, played, "tourney_games")
    assert set(league.table("players", 2024).DayNum) == set(played.table("players", 2024).DayNum)
    assert "regular-season games 120 (2024)" in said(data)


def test_rows_after_the_deadline_change_no_snapshot(as_kaggle, feed):
    def known():
        snapshot = women(as_kaggle, feed).snapshot(2024)
        names = ("games", "box_scores", "players", "tourney_games")
        return [snapshot.table(name).to_csv() for name in names]

    before = known()
    rewrite(feed, lambda table: table[table.day <= 133])
    assert known() == before


def test_a_stopped_feed_is_no_finished_season_and_nobody_is_absent(as_kaggle, feed, status_of):
    rewrite(feed, lambda table: table[~table.day.between(126, 132)])
    assert UNFINISHED in status_of(feed)

    beside = mmkit.load_data([as_kaggle, feed])
    assert beside["women"].snapshot(2024).table("players").DayNum.max() == 122
    assert "stop on 7 March, though games go on to 17 March" in warned(beside)


def test_a_season_that_has_only_its_schedule_is_not_yet_in_the_data(two_seasons):
    def unplayed(schedule):
        return schedule[schedule.day < 133].assign(status_type_name="STATUS_SCHEDULED")

    remove(two_seasons, *BOXES)
    rewrite(two_seasons, unplayed, SCHEDULE)
    assert women(two_seasons).seasons == [2023]


def test_a_forecast_warns_of_missing_days(small):
    def daily_but_for_christmas_and_two_days(name, table):
        if name != "games":
            return table
        games = table.assign(DayNum=table.index % 133)
        games = games[~games.DayNum.isin([50, 51, 52, 53, 100, 101])]
        return pd.concat([games] * 4)

    data = mmkit.Dataset("gaps", {"men": small["men"].edited(daily_but_for_christmas_and_two_days)})
    run = mmkit.forecast(2016, data, format="field", features="seed", models="ridge", trials=0)
    assert "games are missing on 10 February to 11 February." in warned(run)


def test_a_box_that_does_not_add_up_is_unknown_and_a_player_has_one_team(played, feed):
    def spoil(box):
        top_scorer = box[box.game_id == box.game_id.min()].points.idxmax()
        repeated = box[box.minutes > 0].tail(1)
        player = repeated.iloc[0]
        opponents = box[(box.game_id == player.game_id) & (box.team_id != player.team_id)]
        for_both = opponents.head(1).assign(athlete_id=player.athlete_id, minutes=0, points=0)
        return pd.concat([box.drop(index=top_scorer), for_both, repeated])

    rewrite(feed, spoil, "player_box")
    found = women(feed).table("players", 2024)
    true = played.table("players", 2024)
    assert len(found) == len(found.merge(true)) == len(true) - 10


def test_a_lost_row_of_a_regular_who_hardly_scored_is_no_absence(played, feed):
    def lose_one(box):
        quiet_regulars = box[(box.minutes >= 15) & (box.points <= 2)]
        return box.drop(index=quiet_regulars.index[0])

    rewrite(feed, lose_one, "player_box")
    assert len(rows(women(feed), "players")) == len(rows(played, "players")) - 10


def test_exhibitions_and_repeated_games_are_left_out(played, feed):
    def repeat_day_12(table):
        again = table[table.day == 12]
        return pd.concat([table, again.assign(game_id=again.game_id + 500_000)])

    make_day_8_preseason = set_on_day(8, "season_type", 1)
    rewrite(feed, lambda table: repeat_day_12(make_day_8_preseason(table)))
    league = women(feed)
    true = played.table("games", 2024).query("DayNum != 8")
    assert rows(league, "games") == true.to_numpy().tolist()
    assert len(league.table("players", 2024).query("DayNum == 12")) == 800


def test_without_a_schedule_the_minutes_tell_the_overtimes(played, feed):
    remove(feed, SCHEDULE)
    true = played.table("games", 2024).NumOT
    assert true.any()
    assert women(feed).table("games", 2024).NumOT.tolist() == true.tolist()


def test_before_2021_box_scores_count_the_teams_own_rebounds(played, feed):
    earlier = pd.Timestamp("2023-11-06") - pd.Timestamp("2018-11-05")  # day 0 of 2024 and 2019
    rewrite(feed, add_team_rebounds, "team_box")
    rewrite(feed, lambda table: table.assign(season=2019, game_date=table.game_date - earlier))
    for kind in KINDS:
        (feed / f"{kind}_2024.parquet").rename(feed / f"{kind}_2019.parquet")

    found = women(feed).table("box_scores", 2019)
    assert found.WOR.tolist() == (played.table("box_scores", 2024).WOR + 3).tolist()


def test_kaggles_early_data_gets_the_rest_of_its_last_day(played, kaggle_copy, feed):
    rewrite_csv(kaggle_copy / GAMES, lambda games: through_day(games, 99)[:-5])
    drop_2024(kaggle_copy, "WNCAATourneySeeds", "WNCAATourneyCompactResults")
    assert_same(women(kaggle_copy, feed), played, "games")


def test_a_rematch_with_the_same_score_is_another_game(played, kaggle_copy, feed):
    def with_only_the_rematch(table):
        first = table[table.game_id == table.game_id[table.day == 127].min()]
        again = first.assign(game_id=1, game_date=first.game_date + pd.Timedelta(days=4))
        return pd.concat([table.drop(index=first.index), again])

    rewrite_csv(kaggle_copy / GAMES, lambda games: through_day(games, 127))
    rewrite(feed, with_only_the_rematch)
    assert len(rows(women(kaggle_copy, feed), "games")) == len(rows(played, "games")) + 1


def test_a_team_without_a_conference_is_outside_division_one(feed):
    def relegate(schedule):
        for side in ("home", "away"):
            is_relegated = schedule[f"{side}_location"] == "Alderbrook"
            schedule[f"{side}_conference_id"] = schedule[f"{side}_conference_id"].mask(is_relegated)
        return schedule

    rewrite(feed, relegate, SCHEDULE)
    assert len(women(feed).snapshot(2024).teams) == 79


def test_nobody_hosts_if_the_tournament_has_lost_its_neutral_courts(feed):
    def lose_them(schedule):
        return schedule.assign(neutral_site=schedule.neutral_site & (schedule.day < 133))

    rewrite(feed, lose_them, SCHEDULE)
    assert women(feed).table("entrants", 2024).Hosts.tolist() == [0] * 68


def test_a_newcomer_is_rated_or_matched_by_name(played, as_kaggle, feed):
    rewrite_csv(feed / "team-ids.csv", lambda teams: teams[1:])
    alone = mmkit.load_data(feed)
    assert "Alderbrook (9070001)" in said(alone)
    league = alone["women"]
    assert league.names[mmkit.provisional_id("women", 9070001)] == "Alderbrook"
    assert len(rows(league, "games")) == len(rows(played, "games"))
    assert len(rows(league, "players")) == len(rows(played, "players"))
    assert_same(women(as_kaggle, feed), played, "players")


def test_the_schedule_of_a_tournament_to_come_gives_the_field_and_its_hosts(played, feed):
    field = played.field(2024)
    seeds = field.seeds

    def on_selection_sunday(schedule):
        games = schedule[schedule.day <= 136].copy()
        games.loc[games.day > 133, "status_type_name"] = "STATUS_SCHEDULED"
        games.loc[games.day > 133, ["home_score", "away_score"]] = 0

        first_round = games.day == 136
        playing_in = games.loc[games.day == 134, ["home_id", "away_id"]].to_numpy().ravel()
        for side in ("home_id", "away_id"):
            games.loc[first_round & games[side].isin(playing_in), side] = -1

        # The fifth seed hosts in place of the fourth.
        fourth = FIRST_ID + seeds["W04"]
        fifth = FIRST_ID + seeds["W05"]
        games.loc[first_round & (games.home_id == fourth), "neutral_site"] = True
        moved = first_round & ((games.home_id == fifth) | (games.away_id == fifth))
        games.loc[moved, ["home_id", "away_id"]] = [fifth, FIRST_ID + seeds["W12"]]
        games.loc[moved, ["home_current_rank", "away_current_rank"]] = [5, 12]
        games.loc[moved, "neutral_site"] = False
        return games

    rewrite(feed, on_selection_sunday, SCHEDULE)
    rewrite(feed, lambda table: table[table.day <= 133], *BOXES)
    league = women(feed)
    assert league.field(2024).lines.to_dict() == field.lines.to_dict()
    assert league.tournaments == []

    pairs = pd.DataFrame({"TeamA": ["W05", "W04", "W01"], "TeamB": ["W04", "W13", "W08"]})
    at_home = feature("home-court")(league.snapshot(2024), pairs.map(seeds.get))
    assert at_home.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ("team_box_2024.parquet", "not the table that its name says"),
        ("player_box_2023.parquet", "another season"),
        ("team-ids.csv", "damaged"),
    ],
)
def test_a_wrong_file_is_named(as_espn, feed, other, cause):
    shutil.copy(as_espn / other, feed / "player_box_2024.parquet")
    with pytest.raises(mmkit.MmkitError, match=f"player_box_2024.parquet .*{cause}"):
        mmkit.load_data(feed)


def test_the_gender_is_never_guessed(feed):
    feed = feed.rename("files")
    assert list(mmkit.load_data(feed).leagues) == ["women"]
    remove(feed, SCHEDULE)
    with pytest.raises(mmkit.MmkitError, match="men or women"):
        mmkit.load_data(feed)


def test_files_of_another_league_are_refused(simulated, feed):
    with pytest.raises(mmkit.MmkitError, match="does not hold the women's games of 2024"):
        mmkit.load_data([simulated, feed])


def test_real_files_alone_give_kaggles_field_and_ratings(real_data, kaggle, status_of):
    ours = women(real_data / "espn/women")
    theirs = kaggle["women"]
    assert ours.field(2026).seeds == theirs.field(2026).seeds
    assert ours.field(2025) is None  # that season has no schedule
    assert UNFINISHED not in status_of(real_data / "espn/women")

    our_ratings = feature("strength")(ours.snapshot(2026))
    their_ratings = feature("strength")(theirs.snapshot(2026))
    assert our_ratings.index.equals(their_ratings.index)
    assert our_ratings.corr(their_ratings) > 0.99

    boxes = ours.table("box_scores", 2023)
    boxes = boxes.merge(theirs.table("box_scores", 2023), on=["DayNum", "WTeamID"])
    assert (boxes.WOR_x == boxes.WOR_y).mean() > 0.98


def test_real_rows_after_the_deadline_change_no_byte_of_a_submission(real_data, kaggle):
    whole = real_data / "espn/women"
    day_zeros = kaggle["women"].table("seasons").set_index("Season").DayZero
    Path("women").mkdir()
    for path in whole.glob("*.parquet"):
        season = int(path.stem[-4:])
        deadline = pd.Timestamp(day_zeros[season]) + pd.Timedelta(days=133)
        known = duckdb.read_parquet(str(path)).filter(f"game_date <= '{deadline:%F}'")
        known.write_parquet(f"women/{path.name}")

    mmkit.submit(2026, [kaggle, whole], gender="women", out="whole", jobs=1)
    mmkit.submit(2026, [kaggle, "women"], gender="women", out="cut", jobs=1)
    assert Path("whole/submission.csv").read_bytes() == Path("cut/submission.csv").read_bytes()
