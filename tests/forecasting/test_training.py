import numpy as np
import pandas as pd
import pytest
from running import chances, edited, past_games, reverse_results, run, seed_gaps
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import mmkit
from mmkit.data.forecast import all_pairs
from mmkit.forecasting.forecast import open_setups
from mmkit.forecasting.game_sets import GameSet
from mmkit.forecasting.pipeline import Pipeline


def test_a_model_can_see_names_margins_weights_seasons_and_genders(small):
    seen = []

    def fit(estimator, training):
        seen.append(training)
        estimator.fit(training.inputs, training.margins, sample_weight=training.weights)

    spy = mmkit.Model("spy", lambda seed: LinearRegression(), target="margin", fit=fit)
    found = run(
        small, features=["seed", "elo"], models="spy", plugins=spy, half_life=1, pooled=True
    )
    games = seen[-1].games
    assert (
        list(seen[-1].inputs)
        == list(found.estimator().feature_names_in_)
        == ["seed", "elo", "women"]
    )
    assert games.groupby(["Season", "Gender"]).size().tolist() == [2 * 63] * 10
    by_season = games.groupby("Season").Weight.first()
    assert (by_season / by_season[2015]).tolist() == [1 / 16, 1 / 8, 1 / 4, 1 / 2, 1]
    men = games.Gender == "men"
    assert seen[-1].inputs.seed[men].tolist() == seed_gaps(small["men"], games[men])[:, 0].tolist()
    assert sorted(games.Margin[men].abs())[::2] == sorted(past_games(small["men"]).Margin.abs())


def test_a_half_life_weighs_the_fit(small):
    games = past_games(small["men"])
    gaps, weights = seed_gaps(small["men"], games)[:, 0], 0.5 ** ((2015 - games.Season) / 2)
    model = {"name": "ridge", "params": {"penalty": 0}}
    slope = run(small, models=model, half_life=2).estimator().coef_[0]
    assert slope == pytest.approx((weights * gaps) @ games.Margin / (weights @ gaps**2))
    assert (chances(small, half_life=2) != chances(small)).any()
    near = mmkit.Model("near", lambda seed: KNeighborsRegressor(), target="margin")
    with pytest.raises(mmkit.MmkitError, match="cannot weigh games"):
        run(small, models="near", plugins=near, half_life=2)
    piped = mmkit.Model("piped", lambda seed: make_pipeline(LinearRegression()), target="margin")
    assert run(small, models="piped", plugins=piped, half_life=2).estimator()[-1].coef_[
        0
    ] == pytest.approx(slope)


def test_the_seed_benchmark_finds_its_column_by_name(small):
    twin = mmkit.Feature("twin", lambda snapshot: 17 - snapshot.field.lines)
    table = run(
        small, features=["twin", "seed"], models="seed-benchmark", plugins=twin
    ).forecast.table
    assert table.Pred.to_numpy() == pytest.approx(0.5 - 0.03 * seed_gaps(small["men"], table)[:, 0])
    with pytest.raises(mmkit.MmkitError, match="needs the feature 'seed'"):
        run(small, features="twin", models="seed-benchmark", plugins=twin)


def test_a_pooled_model_is_one_model_that_sees_neither_genders_future(small):
    pooled = run(small, 2015, "both", pooled=True, models="ridge", post="temperature")
    assert (
        pooled.estimator(gender="men").coef_.tolist()
        == pooled.estimator(gender="women").coef_.tolist()
    )
    changed = run(
        edited(small, reverse_results(2015)),
        2015,
        "both",
        pooled=True,
        models="ridge",
        post="temperature",
    )
    assert pooled.forecast.table.equals(changed.forecast.table)

    # A held-out season is held out for both genders.
    training = pooled.training(gender="men")
    others = training[training.Season != 2013]
    slope = others.seed @ others.Margin / (others.seed @ others.seed + 0.5)
    spread = np.sqrt(np.mean((others.Margin - slope * others.seed) ** 2))
    held_out = training[training.Season == 2013]
    assert held_out.Pred.to_numpy() == pytest.approx(
        mmkit.from_margins(slope * held_out.seed, spread), abs=5e-4
    )


def test_a_pooled_model_leaves_out_what_one_gender_lacks(small):
    found = run(small, features=["seed", "massey"], pooled=True)
    assert set(found.training().Gender) == {"men", "women"}
    assert any("leaves out what the women lack: massey" in notice for notice in found.notices)


@pytest.mark.parametrize(
    ("season", "metric", "score"),
    [(2022, None, "cv_log_loss"), (2023, None, "cv_brier"), (2022, "brier", "cv_brier")],
)
def test_tuning_minimises_the_years_metric_unless_told_otherwise(simulated, season, metric, score):
    record = (
        run(simulated, season, trials=2, first_season=2017, metric=metric)
        .season_runs[0]
        .members[0]
        .record
    )
    assert min(trial.loss for trial in record.trials if trial.loss) == pytest.approx(
        getattr(record, score)
    )


@pytest.mark.parametrize("metric", ["brier", "log_loss"])
def test_calibration_minimises_the_metric(small, metric):
    before, after = (
        run(small, features="rpi", metric=metric, post=post) for post in ([], "temperature")
    )
    scale = np.median(
        mmkit.log_odds(after.season_runs[0].table.Pred)
        / mmkit.log_odds(before.season_runs[0].table.Pred)
    )
    history = before.season_runs[0].out_of_fold

    def loss(factor):
        given = mmkit.from_log_odds(factor * mmkit.log_odds(history.Pred))
        right = np.where(history.Won, given, 1 - given)
        return np.mean((1 - right) ** 2 if metric == "brier" else -np.log(right))

    assert scale == pytest.approx(min(np.arange(0.5, 1.5, 0.001), key=loss), abs=0.001)


def test_a_step_sees_the_models_own_margins_and_keeps_what_earlier_steps_did(small):
    seen = []
    spy = mmkit.Postprocessor(
        "spy", lambda forecasts, history, _: seen.append((forecasts, history)) or forecasts.Pred
    )
    found = run(small, models="ridge", post="spy", plugins=spy)
    forecasts, history = seen[0]
    assert forecasts.Margin.to_numpy() == pytest.approx(
        found.estimator().predict(seed_gaps(small["men"], forecasts))
    )
    assert history.ActualMargin.tolist()[:315] == past_games(small["men"]).Margin.tolist()
    assert ((history.ActualMargin > 0) == history.Won).all()
    fenced = chances(
        small,
        post=[
            {"name": "fence", "distance": 0.4},
            {"name": "spline", "on": "margins", "penalty": 1e6},
        ],
    )
    assert 0.38 < fenced.min() < fenced.max() < 0.62


def test_a_features_option_is_tuned_with_the_model_and_reproduced(small):
    def blurred(snapshot, noise=16.0):
        return snapshot.field.lines + noise * np.random.default_rng(snapshot.season).normal(size=68)

    options = {
        "features": {"name": "blurred", "tune": {"noise": [0.1, 20]}},
        "plugins": mmkit.Feature("blurred", blurred),
    }
    entry = mmkit.submit(2016, small, trials=6, **options)
    record = entry.run.season_runs[0].members[0].record
    assert record.trials[0].params == {"penalty": 1.0, "blurred.noise": 16.0}
    assert record.model.params["blurred.noise"] < 4
    by_hand = run(
        small,
        features={"name": "blurred", "noise": record.model.params["blurred.noise"]},
        models={"name": "ridge", "params": {"penalty": record.model.params["penalty"]}},
        plugins=options["plugins"],
    )
    assert by_hand.forecast.table.equals(entry.run.forecast.table)
    assert mmkit.forecast(
        2016, small, tuned=record.id, plugins=options["plugins"]
    ).forecast.table.equals(by_hand.forecast.table)


def test_a_feature_is_added_to_another_only_in_seasons_that_have_it(small):
    def bonus(snapshot):
        return (
            pd.Series(-2.0, snapshot.field.teams[:1])
            if snapshot.season == 2016
            else pd.Series(dtype=float)
        )

    found = run(
        small,
        features=["seed", {"name": "bonus", "add_to": "seed"}],
        plugins=mmkit.Feature("bonus", bonus),
    )
    assert found.training().equals(run(small).training())
    assert (found.features().seed - run(small).features().seed).value_counts().to_dict() == {
        0: 79,
        -2: 1,
    }


def test_a_seeded_team_without_a_value_gets_the_fields_mean(small):
    lost = small["men"].field(2016).teams[0]

    def gappy(snapshot, fill):
        lines = snapshot.field.lines + 100.0
        return (
            lines.mask(lines.index == lost, lines.drop(lost).mean() if fill else np.nan)
            if snapshot.season == 2016
            else lines
        )

    left, filled = (
        chances(small, features={"name": "x", "fill": fill}, plugins=mmkit.Feature("x", gappy))
        for fill in (False, True)
    )
    assert left.tolist() == pytest.approx(filled.tolist())


@pytest.mark.parametrize("feature", ["strength", "seed", "massey", "rpi"])
def test_a_team_with_no_games_is_rated_like_the_weakest(small, feature):
    teams = np.append(small["men"].snapshot(2016).teams, 59_999)
    games = GameSet("men", 2016, all_pairs(2016, teams))
    with open_setups(small, [("default", {"features": feature})]) as (setup,):
        table = Pipeline(setup, [games]).forecast(games).table
    assert 0.05 < 1 - table.Pred[table.TeamB == 59_999].mean() < 0.35


def test_a_misspelt_massey_system_is_an_error_but_a_late_one_is_not(small):
    with pytest.raises(mmkit.MmkitError, match=r"no Massey system 'AAB'\. Did you mean AAA"):
        run(small, features={"name": "massey", "systems": ["AAB"]})
    late = edited(
        small,
        lambda name, t: t[(t.SystemName != "AAA") | (t.Season > 2012)] if name == "ordinals" else t,
    )
    assert run(late, features={"name": "massey", "systems": "aaa"}).training().Season.min() == 2013


def test_a_step_used_twice_names_the_file_that_changed_nothing(small):
    team = small["men"].field(2016).teams[0]
    for name, season in {"idle.csv": 2015, "used.csv": 2016}.items():
        pd.DataFrame({"Season": [season], "Team": team, "Points": -3}).to_csv(name, index=False)
    for files in (["idle.csv", "used.csv"], ["used.csv", "idle.csv"]):
        post = [{"name": "adjust", "file": file} for file in files]
        for result in (
            run(small, gender="both", post=post),
            mmkit.backtest(2016, small, post=post),
        ):
            (warning,) = (
                warning for warning in result.warnings if "changed no forecast" in warning
            )
            assert "idle.csv" in warning


def test_only_a_run_that_needs_box_scores_reports_their_lack(small):
    data = edited(
        small, lambda name, table: table[table.Season < 2016] if name == "box_scores" else table
    )
    for feature, told in [
        ("strength", True),
        ("seed", False),
        ("strength", True),
        ("espn", True),
        ("rpi", True),
        ("elo", False),
    ]:
        assert (
            any("box scores for 0%" in notice for notice in run(data, features=feature).notices)
            == told
        )


def test_a_run_shows_its_training_frame_features_estimators_and_importances(small):
    found = run(small, gender="both", features=["seed", "elo"], models=["ridge", "logistic"])
    training = found.training("ridge", "women")
    theirs = Ridge(1 / 2, fit_intercept=False).fit(training[["seed", "elo"]], training.Margin)
    assert found.estimator("ridge", "women").coef_ == pytest.approx(theirs.coef_)
    effects = (training[["seed", "elo"]][::3] * theirs.coef_).abs().mean()
    assert found.importances("ridge", "women").to_dict() == pytest.approx(effects.to_dict())
    field = small["men"].field(2016)
    assert found.features("men").seed[field.teams].tolist() == field.lines.tolist()
    for wrong in [(), ("ridge",), ("rigde", "men"), ("ridge", "men", 2015), ("ridge", "boys")]:
        with pytest.raises(mmkit.MmkitError):
            found.training(*wrong)


def test_a_forecast_takes_names_and_writes_itself(small):
    forecast = run(small, gender="both").forecast
    first, second = small["women"].field(2016).teams[:2]
    names = small["women"].names[[first, second]].tolist()
    assert forecast.chance(2016, *names, gender="women") == forecast.chance(2016, first, second)
    assert mmkit.read_forecast(forecast.write("mine.csv")).table.equals(forecast.table)
    for wrong in [
        (2016, *names),
        (2016, "Nowhere", names[0], "men"),
        ("next", first, second),
        (2016, first, first),
        (2016, [1, 2], [3, 4, 5]),
        (2016, None, first),
    ]:
        with pytest.raises(mmkit.MmkitError):
            forecast.chance(*wrong)


def test_a_run_or_an_entry_stands_for_its_forecast(small):
    entry = mmkit.submit(2016, small)
    assert (
        mmkit.score(entry, small).brier == mmkit.score(entry.run, small).brier == entry.score.brier
    )
    with pytest.raises(mmkit.MmkitError, match="holds no forecast"):
        mmkit.score(mmkit.entries(), small)


def test_options_behave_alike_everywhere(small):
    loaded = mmkit.load_recipe(features="seed", models="logistic")
    assert mmkit.forecast(2016, small, loaded, trials=0).forecast.table.equals(
        run(small).forecast.table
    )
    compared = mmkit.backtest(2016, small, loaded, trials=0, gender="men").comparison
    assert compared.losses.iloc[:, 0].mean() == pytest.approx(
        mmkit.score(run(small).forecast, small).brier
    )
    assert mmkit.tune(2016, "ridge", small, features="seed", trials=1).records[0].columns == [
        "seed"
    ]
    for function in (mmkit.forecast, mmkit.submit, mmkit.backtest):
        with pytest.raises(mmkit.MmkitError, match="Did you mean 'trials'"):
            function(2016, small, trails=0)


def test_tuning_weighs_games_as_the_fit_does(small):
    found = run(small, half_life=1, trials=1, metric="brier")
    games = found.training()
    expected = np.average((games.Pred - games.Won) ** 2, weights=games.Weight)
    assert found.season_runs[0].members[0].record.trials[0].loss == pytest.approx(expected)


def test_a_cached_search_is_kept_apart_by_metric(small):
    for metric in ("brier", "log_loss"):
        record = run(small, trials=1, metric=metric).season_runs[0].members[0].record
        assert record.trials[0].loss == pytest.approx(getattr(record, f"cv_{metric}"))


def test_a_cached_model_is_kept_apart_by_seed(small):
    def noisy(seed):
        return Ridge(100 * seed, fit_intercept=False)

    keys = {"models": "noisy", "plugins": mmkit.Model("noisy", noisy, target="margin", cache=True)}
    assert (chances(small, seed=1, **keys) != chances(small, seed=2, **keys)).any()


def test_a_lopsided_models_two_views_are_averaged(small):
    def chance(estimator, inputs):
        return 0.6 - 0.02 * inputs[:, 0]

    lopsided = mmkit.Model("lopsided", lambda seed: Ridge(), target="margin", chance=chance)
    table = run(small, models="lopsided", plugins=lopsided).forecast.table
    assert table.Pred.to_numpy() == pytest.approx(0.5 - 0.02 * seed_gaps(small["men"], table)[:, 0])


def test_a_pair_feature_cannot_tell_which_teams_met(small):
    """Nor, therefore, who won the earlier games."""
    asked = set()

    def spy(snapshot, pairs):
        asked.add(len(pairs))
        return pairs.TeamA - pairs.TeamB

    run(small, features="spy", plugins=mmkit.PairFeature("spy", spy))
    assert asked == {68 * 67}


def test_training_starts_at_the_first_season(small):
    assert run(small, first_season=2014).fits[0].training_seasons == [2014, 2015]
