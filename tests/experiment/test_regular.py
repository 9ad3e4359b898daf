import json

import numpy as np
import pandas as pd
import pytest
from running import edited, run

import mmkit
from mmkit.experiment.comparison import Gap
from mmkit.experiment.schedules import Schedule
from mmkit.forecasting.forecast import open_setups
from mmkit.forecasting.game_sets import weeks

EVERYTHING = {
    "features": ["strength", "elo", "massey", "pomeroy", "seed", "experience", "home-court"],
    "models": ["ridge", "logistic"],
    "post": "temperature",
    "first_season": 2013,
}


def test_weeks_hold_every_late_game_once_at_its_venue(small):
    games = small["men"].table("games", 2015).query("DayNum > 90")
    slates = weeks(small["men"], 2015)
    assert [slate.day for slate in slates] == [90, 97, 104, 111, 118, 125]
    assert all(slate.pairs.DayNum.between(slate.day + 1, slate.day + 7).all() for slate in slates)
    pairs = pd.concat(slate.pairs for slate in slates)
    hosts = np.select([pairs.Home > 0, pairs.Home < 0], [pairs.TeamA, pairs.TeamB])
    winners = pairs.TeamA.where(pairs.Margin > 0, pairs.TeamB)
    real_hosts = np.select([games.WLoc == "H", games.WLoc == "A"], [games.WTeamID, games.LTeamID])
    assert sorted(zip(pairs.DayNum, winners, hosts, strict=True)) == sorted(
        zip(games.DayNum, games.WTeamID, real_hosts, strict=True)
    )


@pytest.mark.parametrize("fate", ["deleted", "changed"])
def test_nothing_after_a_cut_changes_a_byte_of_that_weeks_forecasts(small, fate):
    week = weeks(small["men"], 2015)[2]

    def edit(name, table):
        if "Season" not in table:
            return table
        day = table.get(
            "DayNum", table.get("RankingDayNum", 132 if name in ("seeds", "slots") else 0)
        )
        later = (table.Season > 2015) | ((table.Season == 2015) & (day > week.day))
        if fate == "deleted" or "WScore" not in table:
            return table[~later]
        winners, losers = (
            table.WTeamID.mask(later, table.LTeamID),
            table.LTeamID.mask(later, table.WTeamID),
        )
        return table.assign(WTeamID=winners, LTeamID=losers, WScore=table.WScore + 9 * later)

    def forecast(data):
        with open_setups(data, [("default", EVERYTHING)]) as (setup,):
            pipeline = Schedule([week], week.pairs).pipeline(setup)
            return pipeline.forecast(week).table.Pred.to_numpy().tobytes()

    assert forecast(edited(small, edit)) == forecast(small)


def test_a_pair_feature_is_asked_about_one_days_games_at_a_time(small):
    games = small["men"].table("games", 2016).query("DayNum > 90")
    played = {
        frozenset(zip([*day.WTeamID, *day.LTeamID], [*day.LTeamID, *day.WTeamID], strict=True))
        for _, day in games.groupby("DayNum")
    }
    asked = set()

    def spy(snapshot, pairs):
        assert list(pairs) == ["Season", "TeamA", "TeamB", "Home"]
        if snapshot.season == 2016:
            asked.add(frozenset(zip(pairs.TeamA, pairs.TeamB, strict=True)))
        return pairs.Home

    plugin = mmkit.PairFeature("spy", spy)
    mmkit.backtest(
        2016, small, games="regular", gender="men", features=["strength", "spy"], plugins=plugin
    )
    assert asked == played


def test_a_pair_features_answers_go_back_to_their_own_games(small):
    def win_gap(snapshot, pairs):
        wins = snapshot.games.WTeamID.value_counts().reindex(snapshot.teams, fill_value=0)
        return pairs.TeamA.map(wins) - pairs.TeamB.map(wins)

    def wins(snapshot):
        return snapshot.games.WTeamID.value_counts().reindex(snapshot.teams, fill_value=0)

    plugins = [mmkit.PairFeature("by-pair", win_gap), mmkit.Feature("by-team", wins)]
    recipes = [mmkit.load_recipe(features=plugin.name, name=plugin.name) for plugin in plugins]
    found = mmkit.backtest(2016, small, recipes, games="regular", gender="men", plugins=plugins)
    forecasts = found.comparison.forecasts
    assert forecasts["by-pair"].tolist() == pytest.approx(forecasts["by-team"].tolist())


def test_the_benchmark_knows_nothing_of_the_week_that_it_forecasts(small):
    def rout(name, table):
        if name != "games":
            return table
        later = (table.Season == 2016) & (table.DayNum > 104)
        return table.assign(WScore=table.WScore + 40 * later)

    def benchmark(data):
        comparison = mmkit.backtest(2016, data, games="regular", gender="men").comparison
        by_week = comparison.forecasts["plain rating benchmark"].groupby(comparison.games.Week)
        return by_week.agg(list)

    before, after = benchmark(small), benchmark(edited(small, rout))
    assert (before == after).to_dict() == {
        90: True,
        97: True,
        104: True,
        111: False,
        118: False,
        125: False,
    }


def test_a_regular_backtest_separates_what_tournaments_cannot_and_is_pointed_to(cli, small_folder):
    ask = (
        "backtest",
        "--season",
        2016,
        "--data",
        small_folder,
        "--gender",
        "men",
        "--feature",
        "rpi",
    )
    assert "--games regular" in cli(*ask, "--add-feature", "elo").stdout
    found = json.loads(
        cli(
            *ask,
            "--season",
            "2013-2016",
            "--add-feature",
            "strength",
            "--games",
            "regular",
            "--json",
        ).stdout
    )
    assert found["games"] == 4 * 40 * 9
    rows = {row["who"]: row for row in found["differences"] if row["entrant"] == "with strength"}
    assert rows["all"]["high"] < 0
    assert rows["good teams, neutral court"]["games"] < rows["good teams"]["games"] < 400


def test_home_court_is_learnt_once_with_or_without_the_feature(small):
    def forecasts(features):
        return mmkit.backtest(
            2016, small, games="regular", features=features
        ).comparison.forecasts.iloc[:, 0]

    assert forecasts("strength").tolist() == pytest.approx(
        forecasts(["strength", "home-court"]).tolist()
    )
    found = run(small, features="strength", models="ridge", train_on="regular")
    assert list(found.training())[-2:] == ["strength", "venue"]
    assert found.estimator().coef_ == pytest.approx([1, 3.3], rel=0.25)  # the simulator's


@pytest.mark.parametrize(
    ("train_on", "regular", "tournament"), [("regular", 1440, 0), ("both", 1440, 315)]
)
def test_a_model_and_its_tuning_can_learn_from_earlier_regular_seasons(
    small, train_on, regular, tournament
):
    found = run(
        small, features="strength", models=["ridge", "logistic"], train_on=train_on, trials=2
    )
    games = found.training("ridge")
    assert ((games.Day < 133).sum(), (games.Day == 133).sum()) == (regular, tournament)
    assert games.Season.max() == 2015
    assert len(found.season_runs[0].members[0].record.forecasts) == len(games)


def test_what_is_dated_at_the_deadline_is_refused_or_skipped(small):
    table = pd.DataFrame({"Season": 2016, "TeamID": small["men"].names.index, "Power": 1.0})
    with pytest.raises(mmkit.MmkitError, match="dated at the deadline"):
        mmkit.backtest(2016, small, games="regular", outside=table)
    with pytest.raises(mmkit.MmkitError, match="dated at the deadline"):
        run(small, outside=table, train_on="both")
    post = {"name": "adjust", "file": table.rename(columns={"Power": "Points"})}
    assert any(
        "skipped: adjust" in n
        for n in mmkit.backtest(2016, small, games="regular", post=post).notices
    )


def test_lines_are_an_entrant_on_the_games_that_they_cover(small):
    games = small["men"].table("games", 2016).query("DayNum > 118")
    strength = run(small, features="strength").features().strength
    gaps = strength[games.WTeamID].to_numpy() - strength[games.LTeamID].to_numpy()
    dates = pd.Timestamp(mmkit.day_zero(2016)) + pd.to_timedelta(games.DayNum, "D")
    lines = pd.DataFrame(
        {"Date": dates, "Team": games.WTeamID, "Opponent": games.LTeamID, "Margin": gaps.round()}
    )
    backtest = mmkit.backtest(2016, small, files=lines, games="regular")
    row = (
        backtest.comparison.differences()
        .query("entrant == 'betting line' and who == 'all'")
        .iloc[0]
    )
    assert row.games == len(games)
    assert f"On the {len(games)} games that it covers" in str(backtest)
    assert not any("beats the betting line" in warning for warning in backtest.warnings)


def test_clearly_beating_the_line_is_suspect(small):
    games = small["men"].table("games").query("Season > 2013 and DayNum > 90")
    dates = pd.to_datetime(games.Season.map(mmkit.day_zero)) + pd.to_timedelta(games.DayNum, "D")
    lines = pd.DataFrame({"Date": dates, "Team": games.WTeamID, "Opponent": games.LTeamID})
    lines["Margin"] = 0  # every game a toss-up
    backtest = mmkit.backtest("2014-2016", small, files=lines, games="regular", gender="men")
    assert any(
        "'default' clearly beats the betting line" in warning for warning in backtest.warnings
    )


def test_intervals_cover_about_95_percent_when_games_share_teams_and_weeks():
    random, covered, naive = np.random.default_rng(0), [], []
    for _ in range(120):
        teams = np.sort(random.permuted(np.tile(np.arange(40), (48, 1)), axis=1).reshape(-1, 2))
        week = np.arange(len(teams)) // 40
        games = pd.DataFrame(
            {
                "Season": week // 6,
                "Gender": "men",
                "Week": week,
                "TeamA": teams[:, 0],
                "TeamB": teams[:, 1],
            }
        )
        by_team = random.normal(0, 0.3, (4, 40))[week[:, None] // 6, teams].sum(axis=1)
        gaps = pd.Series(by_team + random.normal(0, 0.2, 24)[week] + random.normal(size=len(teams)))
        covered.append(abs(gaps.mean()) < Gap.of(gaps, games).margin())
        naive.append(abs(gaps.mean()) < Gap.of(gaps, games[["Season"]]).margin())
    assert abs(np.mean(covered) - 0.95) < 0.06  # three standard errors
    assert np.mean(naive) < 0.8


def test_strength_is_separated_from_the_ridge_rating_and_trails_the_market(kaggle, real_data):
    ridge = mmkit.load_recipe(features=["ridge-rating", "home-court"], name="ridge")
    lines = real_data / "field" / "lines-2011-2026.csv"
    backtest = mmkit.backtest("2015-2024", kaggle, ["default", ridge], lines, games="regular")
    rows = backtest.comparison.differences().query("who == 'all'").set_index("entrant")
    assert rows.games["ridge"] > 30_000
    assert 0 < rows.low["ridge"] < rows.high["ridge"] < rows.low["ridge"] + 0.0012
    assert rows.high["betting line"] < 0
    assert any("2020" in warning and "wrong sign" in warning for warning in backtest.warnings)
