import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import optuna
import pytest
from running import chances
from scipy import stats
from sklearn.linear_model import Ridge

import mmkit

SPACE = {"alpha": (0.1, 1e7), "fit_intercept": [True, False]}


@pytest.fixture
def tune(small):
    def run(model="ridge", season=2016, **options):
        return mmkit.tune(season, model, small, **{"features": "seed", "trials": 5} | options)

    return run


def test_the_verdict_is_against_the_real_defaults_and_allows_for_the_trials(tune, small):
    hopeless = Ridge(alpha=1e9)  # outside the space, so no trial has it
    tuned = tune(hopeless, space={"alpha": (0.1, 10)})
    (row,) = tuned.verdicts.itertuples()

    def losses(games):
        return -np.log(np.where(games.Won, games.Pred, 1 - games.Pred))

    untuned = mmkit.forecast(2016, small, features="seed", models=hopeless).training()
    gaps = losses(tuned.records[0].forecasts) - losses(untuned)
    assert row.difference == pytest.approx(gaps.mean())
    assert row.high - row.difference == pytest.approx(stats.norm.isf(0.025 / 5) * stats.sem(gaps))
    assert row.verdict == "better"
    assert tune().verdicts.verdict.item() == "within noise"


def test_two_tuned_models_get_a_verdict(tune, cli):
    good = tune(features="strength").records[0].id
    bad = tune(Ridge(), space={"alpha": (1e8, 1e9)}).records[0].id
    (row,) = json.loads(cli("models", good, bad, "--json").stdout)["differences"]
    assert (row["id"], row["against"], row["verdict"]) == (bad, good, "worse")
    for ids in [(), (good,), (good, bad)]:
        cli("models", *ids, "--report", "page.html")
        assert good in Path("page.html").read_text()


def test_the_parameter_that_matters_is_found_and_the_study_is_optunas(tune):
    tuned = tune(Ridge(), space=SPACE, trials=21)
    importances = tuned.records[0].importances
    assert max(importances, key=importances.get) == "alpha"
    assert "Which parameters mattered" in str(tuned)
    assert isinstance(tuned.study, optuna.Study)
    assert tuned.study.best_params == tuned.records[0].model.params

    tuned.study.optimize(lambda trial: 0, n_trials=1)
    assert tune(Ridge(), space=SPACE, trials=21).records[0].trials == tuned.records[0].trials


def test_every_kind_of_space(tune):
    space = {
        "alpha": optuna.distributions.FloatDistribution(2, 3),
        "max_iter": (10, 20),
        "solver": ["svd", "cholesky"],
    }
    for trial in tune(Ridge(), space=space).records[0].trials:
        assert 2 <= trial.params["alpha"] <= 3
        assert trial.params["max_iter"] in range(10, 21)
    by_function = tune(Ridge(), space=lambda trial: {"alpha": trial.suggest_int("alpha", 1, 9)})
    assert by_function.records[0].trials[0].params == {"alpha": 1}

    for space, message in [
        (None, "space="),
        ({"alpha": 3}, "low, high"),
        ({"aplha": [1]}, "alpha"),
    ]:
        with pytest.raises(mmkit.MmkitError, match=message):
            tune(Ridge(), space=space)


def test_a_sampler_chooses_the_trials_and_repeats_none_when_resumed(tune):
    grid = optuna.samplers.GridSampler({"penalty": [2.0, 30.0, 400.0]})
    tried = [trial.params["penalty"] for trial in tune(sampler=grid, trials=50).records[0].trials]
    assert set(tried) == {1, 2, 30, 400}
    assert len(tune(sampler=grid, trials=50).study.trials) == len(tried) < 10
    other_grid = optuna.samplers.GridSampler({"penalty": [7.0]})
    assert tune(sampler=other_grid, trials=2).study.trials[1].params == {"penalty": 7}

    for trials in (3, 8):
        tuned = tune(sampler=optuna.samplers.RandomSampler(0), trials=trials)
    assert len({trial.params["penalty"] for trial in tuned.study.trials}) == 8


def test_a_search_stops_at_its_time_limit_and_can_go_on(tune, monkeypatch):
    ticks = iter(range(10**6))
    with monkeypatch.context() as patch:
        clock = type("Clock", (), {"monotonic": staticmethod(lambda: next(ticks))})
        patch.setattr("mmkit.forecasting.trials.time", clock)
        patch.setattr("mmkit.experiment.tune.time", clock)
        stopped = tune(trials=None, timeout=8, gender="both")
    counts = [len(record.trials) for record in stopped.records]
    assert all(1 < count < 30 for count in counts)

    resumed = tune(trials=30).records[0].trials
    assert resumed[: counts[0]] == stopped.records[0].trials
    assert len(tune(features="elo", timeout=1e-9).records[0].trials) == 1


def test_your_own_searches_are_not_buried_and_have_no_twins(tune, small, cli):
    mmkit.backtest("2015-2016", small, features="seed", trials=2)
    assert len(mmkit.tuned_models()) == 4

    early = tune(trials=1).records[0]
    assert tune(trials=1).records[0].id == early.id
    latest = tune(trials=13).records[0]
    other = tune(features="elo").records[0]
    listed = json.loads(cli("models", "--json").stdout)["models"]
    assert [model["id"] for model in listed] == [latest.id, other.id]
    assert early.id in cli("models", "--all").stdout


def test_a_backtest_runs_the_search_again_for_each_season(tune, small):
    record = tune(Ridge(), space=SPACE, season=2016, seed=3, metric="brier").records[0]
    result = mmkit.backtest("2014-2016", small, gender="men", tuned=record.id)
    forecasts = result.experiments["Ridge, tuned"].forecasts

    model = mmkit.Model.of(Ridge(), SPACE)
    search = {"models": model, "features": "seed", "trials": 5, "seed": 3, "metric": "brier"}
    expected = mmkit.forecast("2014-2016", small, gender="men", **search).forecast
    assert forecasts.Pred.tolist() == expected.found(forecasts).tolist()


def test_the_printed_commands_work_from_a_notebook(small_folder, cli):
    features = [lambda snapshot: snapshot.games.WTeamID.value_counts()]
    data = mmkit.load_data(small_folder)
    tuned = mmkit.tune(2016, Ridge(), data, space=SPACE, features=features, trials=3)
    backtest, submit = [line for line in str(tuned).splitlines() if line.startswith("mmkit ")]
    assert "Ridge, tuned" in cli(*shlex.split(backtest)[1:]).stdout
    cli(*shlex.split(submit)[1:], "--out", "entry")
    (fit,) = json.loads(Path("entry/manifest.json").read_text())["fits"]
    assert (fit["params"], fit["columns"]) == (tuned.records[0].model.params, ["function"])


def test_a_tuned_model_keeps_its_function_beside_a_new_one_of_that_name(tune, small):
    records = tune(features=lambda s: s.feature("elo", k=80), trials=2).records

    def score(**changes):
        result = mmkit.backtest(2016, small, gender="men", tuned=records, **changes)
        return result.table.score.iloc[-1]

    assert score(features=lambda s: s.feature("elo", k=2)) == pytest.approx(score())


def test_models_of_two_genders_cannot_be_compared(tune):
    with pytest.raises(mmkit.MmkitError, match="share no training games"):
        mmkit.models(tune(gender="both", trials=1).records)


def test_an_estimator_of_your_own_class_lasts_the_session(tune, small):
    class Mine(Ridge):
        pass

    records = tune(Mine(), space=SPACE, trials=1).records
    assert isinstance(mmkit.forecast(2016, small, tuned=records).estimator(), Mine)


def test_two_estimators_of_one_class_make_an_ensemble(tune, small):
    records = [
        tune(Ridge(alpha), space={"fit_intercept": [False]}, trials=1).records[0]
        for alpha in (1, 1e4)
    ]
    together = mmkit.forecast(2016, small, tuned=records, ensemble="mean").forecast.table.Pred
    apart = [chances(small, models=Ridge(alpha, fit_intercept=False)) for alpha in (1, 1e4)]
    assert together.to_numpy() == pytest.approx(np.mean(apart, axis=0), abs=2e-6)


@pytest.mark.parametrize(("folder", "trials"), [("models", 2), ("models-1413349", 3)])
def test_a_record_of_an_earlier_format_can_be_backtested(folder, trials):
    shutil.copytree(Path(__file__).parent.parent / "stored" / folder, ".mmkit/models")
    (record,) = mmkit.tuned_models()
    assert (record.model.search.trials, record.model.search.fixed) == (trials, {})
    assert "logistic, tuned" in mmkit.backtest(2007, gender="men", tuned=record).recipes
