"""A backtest's verdicts: leaks are suspect, unused changes untested, and like meets like."""

import json
import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from running import edited

import mmkit
from mmkit.experiment.comparison import Comparison
from mmkit.experiment.leaks import partial_correlation


def verdicts(backtest):
    rows = backtest.comparison.differences()
    return rows[rows.who == "all"].set_index("entrant").verdict.to_dict()


def mean_margin(snapshot):
    games = mmkit.team_games(snapshot)
    return (games.Score - games.Allowed).groupby(games.TeamID).mean()


def regular(data, function, seasons="2013-2016", **options):
    plugin = function if isinstance(function, mmkit.Feature) else mmkit.Feature("x", function)
    return mmkit.backtest(
        seasons, data, games="regular", plugins=plugin, **{"add_features": "x"} | options
    )


def own_table(data, name="games"):
    """A user's table, as a notebook makes it from all the data: a row for each team and game."""
    tables = {}
    for gender, league in data.leagues.items():
        games = league.table(name).assign(Margin=lambda games: games.WScore - games.LScore)
        winners = games.assign(TeamID=games.WTeamID, Won=1)
        losers = games.assign(TeamID=games.LTeamID, Won=0, Margin=-games.Margin)
        for season, rows in pd.concat([winners, losers]).groupby("Season"):
            tables[gender, season] = rows
    return tables


def leaky_features(data):
    """Each with the words that should give its cause."""
    tables = own_table(data)

    def whole_season(snapshot):
        return tables[snapshot.gender, snapshot.season].groupby("TeamID").Margin.mean()

    def final_record(snapshot):
        return tables[snapshot.gender, snapshot.season].groupby("TeamID").Won.mean()

    def with_gaps(snapshot):
        return whole_season(snapshot).iloc[2:]

    def late(snapshot, days=7):
        games = tables[snapshot.gender, snapshot.season]
        return games[games.DayNum <= snapshot.day + days].groupby("TeamID").Margin.mean()

    def by_pair(snapshot, pairs):
        margins = whole_season(snapshot)
        return pairs.TeamA.map(margins) - pairs.TeamB.map(margins)

    return {
        "whole season": (whole_season, "'x' never changes during a season"),
        "final record": (final_record, "'x' never changes during a season"),
        "with gaps": (with_gaps, "'x' never changes during a season"),
        "a week late": (late, "'x' probably knows games after the snapshot's day"),
        "by pair": (mmkit.PairFeature("x", by_pair), "'x' never changes during a season"),
    }


@pytest.mark.parametrize(
    "leak", ["whole season", "final record", "with gaps", "a week late", "by pair"]
)
@pytest.mark.slow
def test_a_feature_that_knows_later_games_is_suspect_with_its_cause(small, leak):
    function, cause = leaky_features(small)[leak]
    found = regular(small, function)
    assert verdicts(found)["with x"] == "suspect"
    assert list(found.comparison.suspects) == ["with x"]
    assert cause in str(found)
    assert "'with x' did best" not in str(found)


@pytest.mark.slow
def test_a_leak_is_suspect_where_it_is_added_to_another_feature_or_to_a_weak_recipe(small):
    function, cause = leaky_features(small)["whole season"]
    added = regular(small, function, add_features={"name": "x", "add_to": "strength"})
    assert cause in added.comparison.suspects["with x:add_to=strength"]
    assert verdicts(regular(small, function, features="rpi"))["with x"] == "suspect"


def test_nothing_is_called_worse_than_a_reference_that_leaks(small):
    function, cause = leaky_features(small)["whole season"]
    recipes = [mmkit.load_recipe(add_features="x", name="mine"), "default"]
    found = regular(small, function, recipes=recipes, add_features=())
    assert verdicts(found)["default"] == "suspect"
    assert f"behind 'mine', which is suspect. {cause}" in str(found)


@pytest.mark.parametrize(
    "function",
    [mean_margin, lambda snapshot: mean_margin(snapshot.previous or snapshot)],
    ids=["this season's so far", "last season's, which never changes"],
)
def test_an_honest_gain_over_a_weak_recipe_is_better(small, function):
    def coin(snapshot):
        return pd.Series(
            np.random.default_rng(snapshot.day).random(len(snapshot.teams)), snapshot.teams
        )

    plugins = [mmkit.Feature("x", function), mmkit.Feature("coin", coin)]
    options = {"features": "coin", "add_features": "x", "first_season": 2012}
    found = mmkit.backtest("2014-2016", small, games="regular", plugins=plugins, **options)
    assert verdicts(found)["with x"] == "better"
    assert not found.comparison.suspects


@pytest.mark.parametrize("least_wins", [1, 4])
def test_a_feature_that_knows_the_tournament_is_suspect(small, least_wins):
    tables = own_table(small, "tourney_games")

    def went_far(snapshot):
        wins = tables[snapshot.gender, snapshot.season].groupby("TeamID").Won.sum()
        return wins.reindex(snapshot.teams, fill_value=0).ge(least_wins).astype(float)

    found = mmkit.backtest(
        "2013-2016", small, plugins=mmkit.Feature("x", went_far), add_features="x"
    )
    assert verdicts(found)["with x"] == "suspect"


def test_a_built_in_feature_is_suspect_if_its_table_is_misdated(kaggle):
    margins = {
        key: games.groupby("TeamID").Margin.mean() for key, games in own_table(kaggle).items()
    }
    ranks = (
        pd.concat(margins, names=["Gender", "Season"]).rank(ascending=False).rename("OrdinalRank")
    )
    rows = ranks["men"].reset_index().assign(SystemName="MINE", RankingDayNum=80)
    data = edited(kaggle, lambda name, table: rows if name == "ordinals" else table)
    found = mmkit.backtest("2023-2024", data, games="regular", gender="men", add_features="massey")
    assert verdicts(found)["with massey"] == "suspect"


def test_the_simulated_leagues_rankings_are_not_suspect_for_knowing_its_true_strengths(simulated):
    found = mmkit.backtest("2017-2026", simulated, gender="men", add_features="massey")
    assert verdicts(found)["with massey"] == "better"


def test_a_step_that_calibrates_is_shown_one_days_games_at_a_time(small):
    days = small["men"].table("games", 2016).query("DayNum > 90").groupby("DayNum").size()
    asked = []

    def spy(forecasts, history, snapshot):
        asked.append(len(forecasts))
        return forecasts.Pred**2 / (forecasts.Pred**2 + (1 - forecasts.Pred) ** 2)

    recipes = ["default", mmkit.load_recipe(post="spy", name="sharper")]
    plugin = mmkit.Postprocessor("spy", spy, calibrates=True)
    found = mmkit.backtest(2016, small, recipes, games="regular", gender="men", plugins=plugin)
    assert asked == days.tolist()
    odds = mmkit.log_odds(found.comparison.forecasts[["default", "sharper"]])
    assert odds[:, 1] == pytest.approx(2 * odds[:, 0])


def test_a_file_that_saw_a_little_of_the_results_is_suspect_and_an_honest_one_is_not(
    cli, small, small_folder
):
    honest = mmkit.forecast("2013-2016", small, gender="men", features="elo").forecast.table
    results = pd.concat(small["men"].results(season) for season in range(2013, 2017))
    margins = honest.merge(results, how="left").Margin.fillna(0)
    leaky = honest.assign(Pred=mmkit.from_log_odds(mmkit.log_odds(honest.Pred) + 0.03 * margins))
    mmkit.Forecast(honest).write("honest.csv")
    mmkit.Forecast(leaky).write("leaky.csv")
    ask = ("backtest", "--season", "2013-2016", "--data", small_folder, "--gender", "men", "--json")
    found = json.loads(cli(*ask, "honest.csv", "leaky.csv").stdout)
    assert found["suspects"] == {"leaky": "It has probably seen these games' results."}
    assert [row["verdict"] == "suspect" for row in found["differences"]] == [False, True, False]


@given(st.integers(0, 1000))
def test_partial_correlation_agrees_with_the_inverse_of_the_correlation_matrix(seed):
    random = np.random.default_rng(seed)
    sample = random.normal(size=(50, 3)) @ random.normal(size=(3, 3))
    inverse = np.linalg.inv(np.corrcoef(np.concatenate([sample, -sample]).T))
    expected = -inverse[0, 1] / np.sqrt(inverse[0, 0] * inverse[1, 1])
    assert partial_correlation(*sample.T) == pytest.approx(expected, abs=1e-6)


def test_a_changed_recipe_is_not_called_by_its_old_name(cli, small, small_folder):
    ask = ("backtest", "--season", 2016, "--data", small_folder, "--gender", "men", "--json")
    found = json.loads(cli(*ask, "--feature", "rpi", "--feature", "seed", "--half-life", 5).stdout)
    assert list(found["overall"]) == [
        "default (features: rpi, seed; half_life: 5)",
        "seed benchmark",
    ]

    margins = {season: mean_margin(small["men"].snapshot(season)) for season in range(2011, 2017)}
    pd.concat(margins, names=["Season"]).rename("Power").to_csv("theirs.csv")
    assert mmkit.backtest(2016, small, gender="men", outside="theirs.csv").recipes == [
        "default (outside: theirs)"
    ]
    same = {"pooled": False, "metric": "log_loss", "seed": 1}
    assert mmkit.backtest(2016, small, gender="men", **same).recipes == ["default"]


def test_added_features_are_compared_alike_from_python_and_the_command_line(
    cli, small, small_folder
):
    ask = ("backtest", "--season", 2016, "--data", small_folder, "--json")
    typed = json.loads(cli(*ask, "--add-feature", "elo:k=30", "--add-feature", "rpi").stdout)[
        "overall"
    ]
    called = mmkit.backtest(2016, small, add_features=[{"name": "elo", "k": 30}, "rpi"])
    assert list(typed) == ["default", "with elo:k=30", "with rpi", "seed benchmark"]
    assert called.comparison.losses.mean().to_dict() == pytest.approx(typed)
    assert typed["default"] == pytest.approx(
        mmkit.backtest(2016, small).comparison.losses.default.mean()
    )


def test_a_change_that_was_never_used_is_untested(small):
    found = mmkit.backtest(2016, small, games="regular", add_features="seed")
    assert verdicts(found)["with seed"] == "untested"
    assert "'with seed' is untested" in str(found)
    assert "'seed' has no values in any of these weeks, so it was not used." in found.notices

    for_men_only = edited(
        small,
        lambda name, t: t[t.TeamID.isin(small["men"].names.index)] if name == "ordinals" else t,
    )
    found = mmkit.backtest("2014-2016", for_men_only, add_features="massey")
    assert [notice for notice in found.notices if "massey" in notice] == [
        "Women 2014-2016: models do without inputs that the data lacks: massey."
    ]
    rows = found.comparison.differences()
    untested = rows[rows.verdict == "untested"]
    assert untested[["entrant", "who"]].to_numpy().tolist() == [["with massey", "women"]]


def test_a_feature_that_is_empty_in_early_weeks_gets_one_true_line(small):
    def late(snapshot):
        return mean_margin(snapshot) if snapshot.day > 100 else pd.Series(dtype=float)

    found = regular(small, late, "2015-2016", gender="men")
    games = found.comparison.games
    assert [notice for notice in found.notices if not notice.startswith("Data")] == [
        "'ridge' does not learn from the weeks that lack some of its inputs.",
        f"'x' was used for {(games.Week > 100).sum()} of the {len(games)} games. "
        "It has no values for the men of 2015-2016 in weeks 1-2 of the regular season's last 6.",
    ]


@pytest.mark.parametrize("games", ["tournaments", "regular"])
@pytest.mark.parametrize("first", ["default", "the short history"])
@pytest.mark.slow
def test_dropping_old_seasons_is_not_a_features_gain(small, games, first):
    """Results are scrambled up to 2012, so that whatever starts in 2013 seems to help."""

    def scramble(name, table):
        if name not in ("games", "tourney_games"):
            return table
        old = (table.Season < 2013) & (table.DayNum > 90)
        return table.assign(WScore=table.WScore + 60 * old)

    def noise(snapshot):
        if snapshot.season < 2013:
            return pd.Series(dtype=float)
        return pd.Series(
            np.random.default_rng(snapshot.season).random(len(snapshot.teams)), snapshot.teams
        )

    data = edited(small, scramble)
    recipes = [
        mmkit.load_recipe(features="rpi", name="plain"),
        mmkit.load_recipe(features=["rpi", "x"], name="noisy"),
        mmkit.load_recipe(features="rpi", first_season=2013, name="from 2013"),
    ]
    if first != "default":
        recipes[:2] = recipes[1::-1]
    found = mmkit.backtest(
        "2015-2016", data, recipes, games=games, plugins=mmkit.Feature("x", noise)
    )
    scores = found.comparison.losses.mean()
    assert scores["noisy"] < scores["plain"] - 0.003

    row = found.comparison.differences().iloc[0]
    sign = 1 if row.entrant == "noisy" else -1
    assert row.difference == pytest.approx(sign * (scores["noisy"] - scores["from 2013"]))
    assert row.verdict == "within noise"
    assert list(found.comparison.like_with_like) == [row.entrant]
    assert "both learnt only from the games that have it" in str(found)


def test_the_headline_never_crowns_a_feature_that_was_not_used(small):
    def scramble(name, table):
        return (
            table.assign(WScore=table.WScore + 60 * (table.Season < 2013))
            if name == "tourney_games"
            else table
        )

    def constant(snapshot):
        return pd.Series(1.0, snapshot.teams if snapshot.season >= 2013 else [])

    options = {"plugins": mmkit.Feature("x", constant), "add_features": "x"}
    found = mmkit.backtest("2015-2016", edited(small, scramble), **options)
    assert found.comparison.losses.mean().idxmin() == "with x"
    assert verdicts(found)["with x"] == "untested"
    assert "'with x' did best" not in str(found)


def test_the_headline_gives_the_win_to_a_line_that_covers_only_some_games(small):
    games = small["men"].table("games", 2016).query("DayNum > 111")
    margins = mean_margin(small["men"].snapshot(2016, 111))
    gaps = margins[games.WTeamID].to_numpy() - margins[games.LTeamID].to_numpy()
    gaps += 3 * mmkit.winner_at_home(games)
    dates = pd.Timestamp(mmkit.day_zero(2016)) + pd.to_timedelta(games.DayNum, "D")
    lines = pd.DataFrame(
        {"Date": dates, "Team": games.WTeamID, "Opponent": games.LTeamID, "Margin": gaps.round()}
    )
    found = mmkit.backtest(2016, small, files=lines, games="regular", gender="men")
    covered = found.comparison.losses.dropna().mean()
    assert covered.idxmin() == "betting line"
    assert f"'betting line' did best on the {len(games)} games that it covers" in str(found)
    assert "'default' did best" not in str(found)


SOURCE = """
import io
import pandas as pd
import mmkit

def read(files, league):
    rows = pd.read_csv(io.BytesIO(files[0].read()))
    return {"trips": rows[rows.TeamID.isin(league.names.index)]}

@mmkit.hookimpl
def mmkit_sources():
    trips = mmkit.Table(("Season", "TeamID", "Miles"), dated=0)
    return [mmkit.Source("trips", read, "trips*.csv", {"trips": trips})]

@mmkit.hookimpl
def mmkit_features():
    miles = lambda snapshot: snapshot.table("trips").set_index("TeamID").Miles
    return [mmkit.Feature("miles", miles)]
"""


def test_a_notebooks_feature_may_refer_to_the_loaded_data(small_folder):
    data = mmkit.load_data(small_folder)
    found = regular(
        data, lambda snapshot: mean_margin(data[snapshot.gender].snapshot(snapshot.season))
    )
    assert verdicts(found)["with x"] == "suspect"


def test_every_recipes_sources_are_loaded(small, small_folder):
    teams = small["men"].table("conferences")[["Season", "TeamID"]]
    teams.assign(Miles=np.random.default_rng(0).integers(9000, size=len(teams))).to_csv(
        "trips.csv", index=False
    )
    Path("trips.py").write_text(SOURCE)
    Path("travel.toml").write_text(
        'plugins = "trips.py"\nfeatures = ["strength", "miles"]\nmodels = "ridge"\ntrials = 0'
    )

    def forecasts(recipes):
        return mmkit.backtest(
            2016, [small_folder, "trips.csv"], recipes, gender="men"
        ).comparison.forecasts

    assert forecasts(["default", "travel.toml"]).travel.equals(forecasts("travel.toml").travel)


def test_on_real_games_a_crowded_week_gains_nothing_and_whole_season_means_are_suspect(kaggle):
    def crowded(snapshot, pairs):
        games = pairs.TeamA.value_counts()
        return pairs.TeamA.map(games) - pairs.TeamB.map(games)

    leaks = leaky_features(kaggle)
    plugins = [
        mmkit.PairFeature("crowded", crowded),
        mmkit.Feature("whole", leaks["whole season"][0]),
        mmkit.Feature("misdated", partial(leaks["a week late"][0], days=2)),
        mmkit.Feature("last-year", lambda snapshot: mean_margin(snapshot.previous)),
    ]
    names = [plugin.name for plugin in plugins]
    found = mmkit.backtest(
        "2019-2024", kaggle, games="regular", plugins=plugins, add_features=names
    )
    assert verdicts(found)["with crowded"] == "untested"
    assert list(found.comparison.suspects) == ["with whole", "with misdated"]
    assert "just after the snapshot's day" in found.comparison.suspects["with misdated"]


def test_a_weak_trace_of_the_tournament_is_never_called_better(kaggle, real_data):
    table = mmkit.read_outside(real_data / "ratings" / "kenpom-post.csv", kaggle["men"]).table
    offence = table.set_index(["Season", "TeamID"]).AdjOE
    plugin = mmkit.Feature(
        "offence", lambda snapshot: offence.get(snapshot.season, pd.Series(dtype=float))
    )
    found = mmkit.backtest(
        "2015-2024", kaggle, gender="men", plugins=plugin, add_features="offence"
    )
    assert verdicts(found)["with offence"] == "suspect"
    assert "'offence'" in found.comparison.suspects["with offence"]


def test_a_whole_seasons_table_is_suspect_even_when_scaled_by_the_season_so_far(kaggle):
    def per_possession(snapshot):
        whole = (
            mmkit.team_games(kaggle["men"].snapshot(snapshot.season))
            .groupby("TeamID")
            .Allowed.mean()
        )
        return whole / mmkit.team_games(snapshot).groupby("TeamID").Possessions.mean()

    found = regular(kaggle, per_possession, "2022-2024", gender="men")
    assert verdicts(found)["with x"] == "suspect"


def test_the_simulated_leagues_built_ins_are_not_suspect_as_members_or_beside_a_plugin(simulated):
    seeded = mmkit.load_recipe(add_features="seed")
    recipes = [
        mmkit.load_recipe(models=[seeded, {"recipe": "default"}], name="ensemble"),
        mmkit.load_recipe(add_features=["massey", mean_margin], name="mixed"),
    ]
    found = mmkit.backtest("2024-2026", simulated, recipes, gender="men")
    assert (found.table.difference < -0.005).all()
    assert not found.comparison.suspects


def test_a_kind_of_game_must_stand_out_from_the_luck_of_several_kinds():
    games = pd.DataFrame({"Gender": np.repeat(["men", "women"], 100), "Won": 1})
    # In each gender, the gain is 2.2 standard errors.
    losses = 0.25 + np.tile([0.1, -0.1], 100) - 0.022
    forecasts = pd.DataFrame({"default": 0.5, "idea": 1 - np.sqrt(losses)})
    rows = Comparison(games, forecasts, recipes=["idea"]).differences()
    assert rows.verdict.tolist() == ["better", "within noise", "within noise"]


def test_the_regular_season_is_suggested_only_for_ideas_that_it_can_judge(small):
    found = mmkit.backtest(2016, small, gender="men", add_features=["elo", "seed"])
    assert verdicts(found)["with elo"] == verdicts(found)["with seed"] == "within noise"
    assert "Tournaments are too few to judge 'with elo'. Run" in str(found)


def test_one_changed_recipe_is_judged_against_default_first(small):
    found = mmkit.backtest(2016, small, gender="men", half_life=1)
    _, answer, table, *_ = str(found).split("\n\n")
    assert re.match(r"'default \(half_life: 1\)' is \S+ (ahead of|behind) 'default', give", answer)
    assert table.startswith("Against 'default'\n")
    assert repr(found) == str(found)
