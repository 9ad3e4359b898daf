from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from market_files import ratings_of

import mmkit
from mmkit.notes import gathering

NORMAL = NormalDist(sigma=11)


@pytest.fixture
def league(small):
    return small["men"]


@pytest.fixture
def games(league):
    played = league.table("games").query("DayNum >= 90 and Season >= 2015")
    games = played[["Season", "DayNum"]].assign(TeamA=played.WTeamID, TeamB=played.LTeamID)
    games = games.drop_duplicates(["Season", "DayNum", "TeamA"])
    games = games.drop_duplicates(["Season", "TeamA", "TeamB"])
    games["Points"] = np.random.default_rng(0).normal(0, 8, len(games)).round()
    return games.assign(Pred=games.Points.map(NORMAL.cdf))


def lines_for(league, games):
    day_zero = games.Season.map(league.table("seasons").set_index("Season").DayZero)
    dates = pd.to_datetime(day_zero) + pd.to_timedelta(games.DayNum, "D")
    home = games.TeamB.map(league.names)
    away = games.TeamA.map(league.names)
    return pd.DataFrame({"Home": home, "Away": away, "Date": dates, "Spread": games.Points})


def market_of(lines, league, games):
    with gathering() as notes:
        market = mmkit.markets.game_lines(lines, league, games)
    return market, " ".join(notes.notices + notes.warnings)


def test_lines_find_their_games_and_the_others_are_named(league, games):
    lines = lines_for(league, games)
    unknown, unpriced, absurd = lines.index[:3]
    lines.loc[unknown, "Home"] = "Nowhere"
    lines.loc[unpriced, "Spread"] = np.nan
    lines.loc[absurd, "Spread"] = 133
    market, said = market_of(lines, league, games)
    assert market.iloc[:3].isna().all()
    assert market.iloc[3:].tolist() == pytest.approx(games.Pred.iloc[3:].tolist())
    for text in ["row 2 (Nowhere", "row 3 (", "): no line", "row 4: far from"]:
        assert text in said


def test_a_line_taken_in_play_is_no_benchmark(league, games):
    lines = lines_for(league, games)
    lines["Date"] += pd.Timedelta(hours=18)
    lines["Updated"] = lines.Date + pd.to_timedelta([30] + [-30] * (len(lines) - 1), "min")
    market, said = market_of(lines, league, games)
    assert market.isna().tolist() == [True] + [False] * (len(lines) - 1)
    assert "updated after the game began" in said


def test_lines_that_disagree_about_a_game_are_left_out(league, games):
    lines = lines_for(league, games)
    repeats = lines[:2].assign(Spread=lines.Spread[:2] + np.array([7, 0]))
    market, said = market_of(pd.concat([repeats, lines]), league, games)
    assert market.isna().tolist()[:3] == [True, False, False]
    assert "rows 2, 4: lines for one game disagree" in said


def test_a_season_with_some_wrong_signs_is_left_out_whole(league, games):
    lines = lines_for(league, games)
    lines.loc[games.index[games.Season == 2016][::10], "Spread"] *= -1
    market, said = market_of(lines, league, games)
    assert market.isna().equals(games.Season == 2016)
    assert "2016 is left out" in said


def test_the_mens_lines_are_not_given_to_the_women(small, league, games):
    women = games.assign(TeamA=games.TeamA + 20_000, TeamB=games.TeamB + 20_000)
    market, said = market_of(lines_for(league, games), small["women"], women)
    assert market.isna().all()
    assert "no lines for these women's games" in said


def test_the_real_wrong_signs_of_2020_are_noticed(real_data, kaggle):
    league = kaggle["men"]
    played = league.table("games").query("DayNum >= 90 and 2019 <= Season <= 2020")
    games = played.rename(columns={"WTeamID": "TeamA", "LTeamID": "TeamB"})
    for season, own in games.groupby("Season"):
        ratings = ratings_of(league.snapshot(season, 89))
        points = own.TeamA.map(ratings) - own.TeamB.map(ratings) + 3 * mmkit.winner_at_home(own)
        games.loc[own.index, "Pred"] = points.map(NORMAL.cdf)
    market, said = market_of(real_data / "field" / "lines-2011-2026.csv", league, games)
    assert market.notna().groupby(games.Season).mean().round(1).to_dict() == {2019: 1, 2020: 0}
    assert "2020 is left out" in said


def test_a_line_outside_the_days_scored_is_told_their_dates(league, games):
    latest = games[games.Season == games.Season.max()]
    lines = lines_for(league, latest)
    first, last = lines.Date.min(), lines.Date.max()
    lines.loc[lines.index[0], "Date"] = first - pd.Timedelta(days=1)
    _, said = market_of(lines, league, latest)
    assert f"scored ({first.day} {first:%B} to {last.day} {last:%B} in {last.year})" in said
