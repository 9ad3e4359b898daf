from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from running import edited, past_games, reverse_results, run, seed_gaps
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mmkit
from mmkit.forecasting.checks import warn_if_too_good
from mmkit.notes import gathering


def test_cross_validation_agrees_with_scikit_learn(small):
    games = past_games(small["men"])
    gaps = seed_gaps(small["men"], games)
    expected = cross_val_predict(
        make_pipeline(
            StandardScaler(),
            LogisticRegression(solver="newton-cholesky", fit_intercept=False, tol=1e-9),
        ),
        np.vstack([gaps, -gaps]),
        np.r_[games.Won, 1 - games.Won],
        groups=np.r_[games.Season, games.Season],
        cv=LeaveOneGroupOut(),
        method="predict_proba",
    )[: len(games), 1]
    record = run(small).season_runs[0].members[0].record
    assert record.forecasts.Pred.to_numpy() == pytest.approx(expected, abs=1e-3)
    assert record.cv_log_loss == pytest.approx(log_loss(games.Won, expected), abs=1e-4)


def test_margins_become_chances_through_a_normal_curve(small):
    games = past_games(small["men"])
    gaps = seed_gaps(small["men"], games)[:, 0]
    slope = gaps @ games.Margin / (gaps @ gaps)
    spread = np.sqrt(np.mean((games.Margin - slope * gaps) ** 2))
    table = run(small, models=["ridge"]).forecast.table
    expected = norm.cdf(slope * seed_gaps(small["men"], table)[:, 0] / spread)
    assert table.Pred.to_numpy() == pytest.approx(expected, abs=1e-3)


def test_deleting_the_future_changes_no_byte(small):
    def forget(name, table):
        last = 2014 if name.startswith("tourney") else 2015
        return table[table.Season <= last] if "Season" in table else table

    recipe = mmkit.load_recipe(models=["ridge", "logistic"], post=["temperature"], trials=3)
    whole = mmkit.submit(2015, small, recipe, gender="both", out="whole")
    mmkit.clear_cache()
    cut = mmkit.submit(2015, edited(small, forget), recipe, gender="both", out="cut")
    assert whole.files[0].read_bytes() == cut.files[0].read_bytes()


def test_nothing_is_fitted_on_the_scored_games(small, cli, small_folder):
    changes = {
        "models": ["ridge", "logistic"],
        "ensemble": "stack",
        "post": ["temperature"],
        "trials": 3,
    }
    assert run(small, **changes).forecast.table.equals(
        run(edited(small, reverse_results(2016)), **changes).forecast.table
    )
    cli("submit", "--data", small_folder, "--trials", 0, "--out", "entry")
    assert "tuning scores" in Path("entry/report.html").read_text()


@pytest.mark.parametrize("inputs", ["differences", "both"])
def test_training_and_forecasting_build_inputs_alike(small, inputs):
    seen = []

    class Spy(LogisticRegression):
        def fit(self, rows, won):
            seen.append({tuple(row) for row in rows})
            return super().fit(rows, won)

    def chance(model, rows):
        seen.append({tuple(row) for row in rows})
        return model.predict_proba(rows)[:, 1]

    plugin = mmkit.Model("spy", lambda seed: Spy(solver="newton-cholesky"), chance=chance)
    model = {"name": "spy", "inputs": inputs}
    run(small, gender="women", features=["seed", "home-court"], models=[model], plugins=[plugin])
    trained, asked = seen[-2:]
    assert trained <= asked
    assert ((-15.0, 1.0) if inputs == "differences" else (1.0, 16.0, 1.0)) in trained


def test_standardising_by_season_removes_a_seasons_scale(small):
    def drifting(snapshot):
        return snapshot.field.lines * (snapshot.season - 2000) + snapshot.season

    plugins = [
        mmkit.Feature("drifting", drifting),
        mmkit.Feature("steady", lambda s: s.field.lines),
    ]
    models = [{"name": "ridge", "scale": "season"}]
    first, second = (
        run(small, features=[p.name], models=models, plugins=plugins).forecast for p in plugins
    )
    assert first.table.Pred.to_numpy() == pytest.approx(second.table.Pred.to_numpy(), abs=2e-6)


def test_a_score_too_good_to_be_true_names_its_column(small):
    games = small["men"].table("tourney_games")

    def leaky(snapshot):
        wins = games[games.Season == snapshot.season].WTeamID.value_counts()
        return wins.reindex(snapshot.teams, fill_value=0)

    warnings = run(
        small, features=["seed", "leaky"], plugins=[mmkit.Feature("leaky", leaky)]
    ).warnings
    assert any("better than any honest forecast" in w and "likeliest: leaky" in w for w in warnings)
    assert not any("honest" in warning for warning in run(small).warnings)


def test_an_unfinished_season_is_flagged_and_seeds_leave_training_too(small):
    def february(name, table):
        if "Season" not in table or name in ("conferences", "coaches"):
            return table
        return table[
            (table.Season < 2016) | (table.get("DayNum", table.get("RankingDayNum", 999)) <= 95)
        ]

    early = run(edited(small, february), features=["seed", "ridge-rating"])
    assert any("5 February; seeds are not out" in warning for warning in early.warnings)
    assert any("without inputs that the data lacks: seed." in notice for notice in early.notices)
    assert early.season_runs[0].members[0].record.columns == ["ridge-rating"]
    assert len(early.forecast.table) == 80 * 79 // 2
    assert "Men 2016: games through 13 March; seeds are out." in run(small).notices


def test_an_absent_season_is_an_error(small):
    with pytest.raises(mmkit.MmkitError, match="no men's games for 2017"):
        run(small, 2017)
    with pytest.raises(mmkit.MmkitError, match="needs 2 earlier seasons"):
        run(small, 2012)


def test_a_later_step_fits_on_what_an_earlier_calibration_left(small):
    once, twice = (run(small, post=["temperature"] * times) for times in (1, 2))
    assert twice.forecast.table.Pred.to_numpy() == pytest.approx(
        once.forecast.table.Pred.to_numpy(), abs=1e-4
    )
    assert len(once.season_runs[0].changes[0].rows) > 2000


def test_an_easy_simulated_league_is_not_taken_for_a_leak():
    def warnings(team):
        games = pd.DataFrame({"Gender": "men", "TeamA": team, "Pred": 0.64, "Won": [1] * 1300})
        with gathering() as notes:
            warn_if_too_good("mine", "men", games)  # its log loss is 0.446
        return notes.warnings

    assert warnings(1101) and not warnings(50_001)
