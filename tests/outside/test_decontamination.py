"""Repairs: how near they come to the truth, their contract, and the column that records them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from outside_tables import DEADLINE, KEY, miss, ratings, save, saved_after

import mmkit
from mmkit import MmkitError, PluginError

MODEL_2 = ["--method", "model-2:pre_file=pre.csv"]


@pytest.fixture
def copies(simulated):
    """The true and the leaky table, saved as pre.csv and post.csv."""
    men = simulated["men"]
    pre = save(ratings(men, clean=[2014, 2015, 2016]), "pre.csv")
    post = save(ratings(men, leaky=[2014, 2015, 2016]), "post.csv")
    return mmkit.read_outside(pre, men).table, mmkit.read_outside(post, men).table


def rounds_of(table, league):
    """The round that each row's team reached, or -1 if it had no seed."""
    rounds = {year: mmkit.FinishedSeason.of(league, year).rounds for year in set(table.Season)}
    return np.array([rounds[season].get(team, -1) for season, team in table[KEY].to_numpy()])


@pytest.mark.parametrize(("column", "left"), [("Power", 0.25), ("Rank", 0.6)])
def test_replay_recovers_the_pre_tournament_table(simulated, copies, column, left):
    pre, post = copies
    table = mmkit.decontaminate("post.csv", data=simulated).table
    men = simulated["men"]
    assert miss(table, pre, men, column) < left * miss(post, pre, men, column)


def test_replay_keeps_columns_adding_up(simulated, copies):
    _, post = copies
    post = post[[*KEY, "Power"]]
    part = post.Power / 2 + np.random.default_rng(0).normal(0, 1, len(post))
    post.assign(Part=part, Rest=post.Power - part).to_csv("sums.csv", index=False)
    table = mmkit.decontaminate("sums.csv", data=simulated).table
    assert (table.Power - post.Power).abs().max() > 0.5
    assert (table.Part + table.Rest).to_numpy() == pytest.approx(table.Power.to_numpy(), abs=1e-6)


def test_the_papers_models_equal_regressions_on_the_round(simulated, copies):
    pre, post = copies
    design = pd.get_dummies(rounds_of(post, simulated["men"])).to_numpy(float)

    def fitted(values):
        return design @ np.linalg.lstsq(design, values)[0]

    first = mmkit.decontaminate("post.csv", method="model-1", data=simulated).table
    residuals = post.Power - fitted(post.Power)
    assert first.Power.to_numpy() == pytest.approx(residuals + post.Power.mean())

    options = {"pre_file": "pre.csv"}
    second = mmkit.decontaminate("post.csv", None, "model-2", options, simulated).table
    assert second.Power.to_numpy() == pytest.approx(post.Power + fitted(pre.Power - post.Power))


def test_model_2_says_what_it_lacks(simulated, copies):
    with pytest.raises(MmkitError, match="needs the option 'pre_file'"):
        mmkit.decontaminate("post.csv", method="model-2", data=simulated)
    other = save(ratings(simulated["men"], [2010]))
    with pytest.raises(MmkitError, match="none of the seasons to repair"):
        mmkit.decontaminate("post.csv", None, "model-2", {"pre_file": other}, simulated)


def test_clean_columns_seeds_and_gaps_stay_as_they_are(simulated, copies):
    pre, post = copies
    seeds = simulated["men"].table("seeds")
    seeds = seeds.assign(Seed=seeds.Seed.str[1:3].astype(int))
    table = post.assign(Early=pre.Power).merge(seeds, how="left")
    table.loc[0, "Power"] = np.nan
    repaired = mmkit.decontaminate(save(table), data=simulated).table
    pd.testing.assert_frame_equal(repaired[["Early", "Seed"]], table[["Early", "Seed"]])
    assert repaired.Power.isna().tolist() == table.Power.isna().tolist()


@pytest.mark.parametrize(
    ("function", "rule"),
    [
        (lambda table, seasons: None, "must return a DataFrame"),
        (lambda table, seasons: table[1:], "one row for each"),
        (lambda table, seasons: table.drop(columns="Rank"), "columns it was given"),
        (lambda table, seasons: table.assign(Rank="x"), "must return numbers"),
        (
            lambda table, seasons: table.assign(Power=np.nan),
            "season 2014: it turned a number in Power",
        ),
        (lambda table, seasons: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_faulty_plugin_is_named_with_its_rule(simulated, copies, function, rule):
    plugins = [mmkit.Decontaminator("faulty", function)]
    with pytest.raises(PluginError, match=f"(?s)'faulty'.*{rule}"):
        mmkit.decontaminate("post.csv", method="faulty", data=simulated, plugins=plugins)


def test_the_command_writes_a_table_that_audits_clean(cli, simulated, copies):
    result = cli("decontaminate", "post.csv", "--out", "out.csv", "--json")
    assert json.loads(result.stdout)["repaired"] == [2014, 2015, 2016]
    written = Path("out.csv").read_text()
    assert written.startswith("Season,TeamID,Power,Rank,RepairedByMmkit\n2014,50001,")
    assert mmkit.audit("out.csv", simulated).having("clean") == [2014, 2015, 2016]

    result = cli("decontaminate", "post.csv", "--out", "out.csv", *MODEL_2)
    assert "Repaired by model-2: 2014-2016" in result.stdout


@pytest.mark.parametrize("out", ["post.csv", "pre.csv"])
def test_the_repair_replaces_neither_input(cli, copies, out):
    before = Path(out).read_bytes()
    result = cli("decontaminate", "post.csv", "--season", 2016, "--out", out, *MODEL_2, fails=True)
    assert "another name" in result.stderr
    assert Path(out).read_bytes() == before


@pytest.mark.parametrize("round_", [1, 2, 4])
def test_only_the_rounds_that_a_table_holds_are_taken_out(simulated, round_):
    men = simulated["men"]
    truth = saved_after(men, 2016, DEADLINE)
    given = saved_after(men, 2016, round_)[[*KEY, "Power"]]
    table = mmkit.decontaminate(given, data=simulated).table
    assert miss(table, truth, men, "Power") < 0.3 * miss(given, truth, men, "Power")


def test_replay_on_kenpom_halves_the_error_of_model_2(real_data, kaggle):
    pre = real_data / "ratings" / "kenpom-pre.csv"
    post = real_data / "ratings" / "kenpom-post.csv"
    truth = mmkit.read_outside(pre, kaggle["men"]).table

    def error(method, **options):
        table = mmkit.decontaminate(post, None, method, options, kaggle, "men", "AdjEM").table
        return miss(table, truth, kaggle["men"], "AdjEM")

    assert error("replay") <= min(0.35, error("model-2", pre_file=pre) / 2)


def test_a_repaired_season_can_train_a_forecast_but_not_be_forecast(simulated, copies):
    save(ratings(simulated["men"], [2017]), "now.csv")
    mmkit.decontaminate("post.csv", "repaired.csv", data=simulated)
    outside = {"file": ["repaired.csv", "now.csv"], "columns": "Power"}
    model = {"features": "seed", "models": "logistic", "trials": 0}
    run = mmkit.forecast(2017, simulated, gender="men", outside=outside, **model)
    assert "repaired.Power" in run.fits[0].columns
    with pytest.raises(MmkitError, match="was repaired in 2016"):
        mmkit.forecast(2016, simulated, gender="men", outside=outside, **model)


def passed_as_it_is(table, data):
    return table


def resaved_by_pandas(table, data):
    table.sample(frac=1, random_state=0).round(2).to_csv("copy.csv")
    return "copy.csv"


def resaved_by_a_german_spreadsheet(table, data):
    words = table.assign(RepairedByMmkit=table.RepairedByMmkit.map({True: "WAHR", False: "FALSCH"}))
    words.to_csv(
        "copy.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig", lineterminator="\r\n"
    )
    return "copy.csv"


def repaired_again(table, data):
    mmkit.decontaminate(table, "copy.csv", data=data)
    return "copy.csv"


@pytest.mark.parametrize(
    "copy", [passed_as_it_is, resaved_by_pandas, resaved_by_a_german_spreadsheet, repaired_again]
)
def test_the_record_of_a_repair_travels_with_the_table(simulated, copy):
    mmkit.decontaminate(ratings(simulated["men"], [2016], [2015]), "out.csv", data=simulated)
    assert not Path(".mmkit/repaired").exists()
    found = mmkit.read_outside(copy(pd.read_csv("out.csv"), simulated), simulated["men"])
    assert found.repaired == [2015]
    assert list(found.numbers) == ["Power", "Rank"]
    assert list(found.text) == []


def test_a_note_stored_by_version_0_1_still_tells_that_its_file_was_repaired(simulated):
    shutil.copytree(Path(__file__).with_name("repaired-by-0.1"), ".", dirs_exist_ok=True)
    shutil.copytree("state", ".mmkit", dirs_exist_ok=True)
    with pytest.raises(MmkitError, match="was repaired in 2016"):
        mmkit.forecast(2016, simulated, outside="repaired.csv")
    assert mmkit.decontaminate("repaired.csv", data=simulated).table.RepairedByMmkit.all()


def test_a_repair_is_given_only_the_games_that_the_ratings_hold(simulated):
    men = simulated["men"]
    given = {}

    def keep(table, seasons):
        given.update(seasons)
        return table

    table = saved_after(men, 2016, 1)[[*KEY, "Power"]]
    plugin = mmkit.Decontaminator("keep", keep)
    mmkit.decontaminate(table, method="keep", data=simulated, plugins=plugin)
    games = given[2016].games
    assert men.field(2016).round_of(games.WTeamID, games.LTeamID).max() == 1
    assert given[2016].rounds.max() == 2
