"""A recipe's keys together: none is ignored in silence, and mistakes are found before any fit."""

import json
import re
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from running import chances, run
from sklearn.linear_model import Ridge

import mmkit
from mmkit.outside.safe_tables import OutsideTable

NEVER = mmkit.Model("never", lambda seed: pytest.fail("a model was fitted"))
TUNED_ELO = {"name": "elo", "tune": "k"}


@pytest.fixture(scope="module")
def theirs(small):
    return run(small, "2013-2016", features="strength").forecast


def points(league):
    games = pd.concat(mmkit.team_games(league.snapshot(s)).assign(Season=s) for s in league.seasons)
    return games.groupby(["Season", "TeamID"]).Score.mean().rename("Level").reset_index()


def warned(result, text):
    return any(text in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"models": ["never", {"file": "absent.csv", "weight": 0.5}]}, "absent.csv does not exist"),
        (
            {"models": ["never", {"ratings": "absent.csv", "weight": 0.5}]},
            "absent.csv does not exist",
        ),
        ({"outside": {"file": "absent.csv", "gender": "women"}}, "absent.csv does not exist"),
        ({"post": {"name": "adjust", "file": "absent.csv"}}, "absent.csv does not exist"),
        ({"models": ["never", {"file": "a.csv", "params": {"depth": 2}}]}, "no 'params'"),
        ({"models": ["never", {"file": "a.csv", "ratings": "b.csv"}]}, "no 'ratings'"),
        (
            {"outside": "a.csv", "features": {"name": "a", "tune": "k"}},
            "no option 'k' to set or tune",
        ),
        ({"post": {"name": "fence", "tune": "distance"}}, "Unknown option .* 'tune'"),
        ({"features": [TUNED_ELO, TUNED_ELO | {"carry_over": 0}]}, "tunes elo.k twice"),
        ({"features": {"name": "elo", "k": len}}, "holds text, numbers"),
        ({"jobs": "all"}, "number of worker processes"),
        ({"plugins": [3]}, "A plugin is a Python file"),
    ],
)
def test_a_mistake_is_found_before_any_fit(small, keys, cause):
    with pytest.raises(mmkit.MmkitError, match=cause):
        run(small, gender="both", **{"models": "never", "plugins": NEVER} | keys)


@pytest.mark.parametrize("games", ["tournaments", "regular"])
def test_a_backtest_checks_every_recipe_before_it_runs_one(small, games):
    recipes = [mmkit.load_recipe(models="never"), mmkit.load_recipe(features="eloo")]
    with pytest.raises(mmkit.MmkitError, match="Did you mean 'elo'"):
        mmkit.backtest(2016, small, recipes, games=games, plugins=NEVER)


def test_asking_to_tune_an_option_starts_a_search_unless_trials_are_0(small):
    assert "elo.k" in mmkit.forecast(2014, small, features=TUNED_ELO).fits[0].params
    assert warned(run(small, features=TUNED_ELO), "elo.k is not tuned")


def test_an_option_that_changes_the_seasons_cannot_be_tuned(small):
    def picky(snapshot, since=2011):
        return snapshot.field.lines if snapshot.season >= since else pd.Series(dtype=float)

    feature = {"name": "picky", "tune": {"since": [2012, 2013]}}
    with pytest.raises(mmkit.MmkitError, match="narrower range"):
        run(small, features=feature, plugins=mmkit.Feature("picky", picky), trials=2)


def test_a_key_that_changes_nothing_is_named(small):
    assert warned(
        run(small, models={"name": "ridge", "half_life": 3}, half_life=9),
        "'half_life' changes nothing",
    )
    alone = mmkit.Dataset("men", {"men": small["men"]})
    assert any("is not pooled" in notice for notice in run(alone, pooled=True).notices)


def test_numpy_values_and_none_mean_what_they_say(small):
    plain = chances(small, features={"name": "elo", "k": 20.0}, half_life=3)
    numbers = {"features": {"name": "elo", "k": np.float64(20)}, "half_life": np.int64(3)}
    assert chances(small, **numbers, post=None, tuned=None, plugins=None).tolist() == plain.tolist()


def test_every_fold_has_weights_of_mean_1_however_short_the_half_life(small):
    means = []

    def fit(estimator, training):
        means.append(training.weights.mean())
        estimator.fit(training.inputs, training.won)

    run(
        small,
        models="spy",
        half_life=1e-6,
        plugins=mmkit.Model("spy", lambda seed: Ridge(), target="margin", fit=fit),
    )
    assert means == pytest.approx([1] * 6)


@pytest.mark.parametrize("weights", [(None, 0.25), (3, 1)])
def test_a_tuned_model_replaces_the_models_and_leaves_a_file_its_share(small, theirs, weights):
    tuned = mmkit.tune(2016, "ridge", small, features="seed", trials=1)
    assert f"--tuned {tuned.records[0].id}" in tuned._repr_html_()
    models = [{"name": "logistic", "weight": weights[0]}, {"file": theirs, "weight": weights[1]}]
    found = mmkit.forecast(2016, small, models=models, tuned=tuned.records, half_life=2)
    assert [(bool(m.trained), m.weight) for m in found.season_runs[0].members] == [
        (True, 0.75),
        (False, 0.25),
    ]
    assert warned(found, "ignores the new half_life")


def test_a_mens_file_has_its_weight_fitted_and_leaves_the_women_alone(small, theirs):
    found = run(small, gender="both", models=["logistic", {"file": theirs}])
    assert found.season_run("men").members[1].weight > 0
    assert found.season_run("women").table.Pred.to_numpy() == pytest.approx(
        chances(small, gender="women"), abs=1e-6
    )


def test_models_that_learn_from_different_games_can_be_averaged(small):
    models = [{"name": "ridge", "train_on": "regular", "first_season": 2014}, "logistic"]
    found = run(small, features="elo", models=models, ensemble="mean")
    mean = np.mean([member.chances for member in found.season_runs[0].members], axis=0)
    assert found.season_runs[0].table.Pred.to_numpy() == pytest.approx(mean)
    assert "<td>ensemble</td>" in found._repr_html_()


def test_every_key_at_once_is_reproduced(small, theirs):
    keys = {
        "pooled": True,
        "half_life": 3,
        "features": ["seed", TUNED_ELO],
        "trials": 2,
        "post": "temperature",
    }
    models = ["ridge", "logistic", {"file": theirs, "weight": 0.2}]
    entry = mmkit.submit(
        "2014-2015", small, gender="both", models=models, leave_one_out=True, **keys
    )
    assert "Reproduced byte for byte." in mmkit.reproduce(entry.folder, small).notices


def test_a_backtest_doubts_a_file_that_knew_its_results(small, theirs):
    won = theirs.table.merge(small["men"].results(2016), how="left").Won
    leaky = mmkit.Forecast(theirs.table.assign(Pred=(0.1 + 0.8 * won).fillna(0.5)), "leaky")
    found = mmkit.backtest(None, small, files=theirs, gender="men", features="seed")
    assert sorted(set(found.comparison.games.Season)) == [2013, 2014, 2015, 2016]
    assert not warned(found, "honest")
    assert warned(mmkit.backtest(2016, small, files=leaky, gender="men"), "'leaky' has a log loss")


def test_a_weight_on_the_command_line_is_the_members(cli, small_folder):
    models = ["--model", "ridge:weight=0.6,penalty=2", "--model", "seed-benchmark"]
    cli("submit", "--data", small_folder, "--feature", "seed", *models, "--out", "out")
    ridge, by_seed = json.loads(Path("out/manifest.json").read_text())["fits"]
    assert (ridge["weight"], ridge["params"]) == (0.6, {"penalty": 2})
    assert by_seed["weight"] == pytest.approx(0.4)


def test_a_misspelt_target_or_average_is_refused():
    with pytest.raises(mmkit.PluginError, match="target"):
        mmkit.Model("mine", Ridge, target="margins")
    with pytest.raises(mmkit.PluginError, match="averages"):
        mmkit.Ensemble("mine", len, averages="logits")


@pytest.mark.slow
def test_workers_find_a_files_neighbours_and_keep_off_standard_output(
    cli, small_folder, capfd, monkeypatch
):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "2")
    Path("late.py").write_text("from sklearn.naive_bayes import GaussianNB")
    Path("mine.py").write_text(
        "import multiprocessing, os, sys, mmkit\n"
        "def noisy(seed, leave=False):\n"
        "    import late\n"
        "    if multiprocessing.parent_process():\n"
        "        os.write(1, b'noise')\n"
        "    return sys.exit() if leave else late.GaussianNB()\n"
        "@mmkit.hookimpl\n"
        "def mmkit_models():\n"
        "    return [mmkit.Model('noisy', noisy)]\n"
    )
    ask = (
        "explain",
        "--data",
        small_folder,
        "--plugin",
        "mine.py",
        "--feature",
        "seed",
        "--jobs",
        2,
        "--json",
    )
    assert json.loads(cli(*ask, "--model", "noisy").stdout)["teams"]
    printed = capfd.readouterr()
    assert ("noise" in printed.out, "noise" in printed.err) == (False, True)
    assert "called sys.exit" in cli(*ask, "--model", "noisy:leave=true", fails=True).stderr


def test_a_reproduction_takes_its_parameters_from_the_manifest_and_does_not_search(small):
    keys = {"gender": "men", "features": "seed"}
    mmkit.submit(2016, small, out="out", models="ridge", trials=2, **keys)
    manifest = Path("out/manifest.json")
    manifest.write_text(re.sub(r'"penalty": [\d.]+', '"penalty": 5000.0', manifest.read_text()))

    again = mmkit.reproduce(manifest, small).forecast
    ridge = {"name": "ridge", "params": {"penalty": 5000.0}}
    by_hand = mmkit.forecast(2016, small, models=ridge, trials=0, **keys).forecast
    assert again.table.Pred.tolist() == by_hand.table.Pred.tolist()
    assert (
        again.table.Pred.tolist() != mmkit.read_forecast("out/submission.csv").table.Pred.tolist()
    )


def test_a_season_in_a_range_is_forecast_as_it_is_alone(small):
    """Each season has its own repair of an outside table, which must not serve another."""
    table = points(small["men"])

    def for_season(self, target, later):
        return table.assign(Level=table.Level ** (target - 2014))[table.Season <= target]

    with patch.object(OutsideTable, "for_season", for_season):
        both = run(small, "2015-2016", outside=table).forecast.only("men", 2016).table.Pred
        assert both.tolist() == chances(small, outside=table).tolist()


def test_a_tuned_pooled_model_brings_both_genders_outside_tables(small):
    outside = [
        {"name": "level", "file": points(small[each]), "gender": each} for each in small.leagues
    ]
    keys = {"pooled": True, "outside": outside, "features": "seed", "trials": 1}
    (record,) = mmkit.tune(2016, "logistic", small, **keys).records
    found = mmkit.forecast(2016, small, tuned=record, gender="both")
    assert set(found.training(gender="men").Gender) == {"men", "women"}
    assert found.forecast.only("men").table.Pred.tolist() == chances(small, **keys).tolist()
    assert found.fits[1].columns == ["strength", "home-court"]
    assert not warned(found, "'level'")


def test_a_step_is_told_about_the_run_if_it_asks(small):
    told = []

    def listen(forecasts, history, snapshot, metric=None, recipe_features=(), run_genders=()):
        told.append((metric, recipe_features, run_genders))
        return forecasts.Pred

    step = mmkit.Postprocessor("listen", listen)
    mmkit.forecast(2016, small, gender="both", features="seed", post="listen", plugins=step)
    assert told == [("log_loss", ["seed"], ["men", "women"])] * 2
