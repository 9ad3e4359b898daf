"""What a model is told under `half_life` and `pooled`."""

from sklearn.linear_model import LinearRegression

import mmkit

BY_SEED = {"gender": "men", "features": "seed", "trials": 0}


def test_later_seasons_fade_like_earlier_ones_when_one_is_left_out(small):
    seen = []

    def fit(estimator, training):
        seen.append(training.games)
        estimator.fit(training.inputs, training.margins)

    spy = mmkit.Model("spy", lambda seed: LinearRegression(), target="margin", fit=fit)
    mmkit.backtest(
        2013, small, models="spy", plugins=spy, half_life=1, leave_one_out=True, **BY_SEED
    )
    games = max(seen, key=len)
    weights = games.groupby("Season").Weight.first()
    relative = weights / weights.max()
    assert relative.to_dict() == {2011: 0.5, 2012: 1, 2014: 1, 2015: 0.5, 2016: 0.25}


def test_a_pooled_models_flag_is_1_for_the_women(small):
    training = mmkit.forecast(2016, small, pooled=True, **BY_SEED).training()
    assert training.groupby("Gender").women.mean().to_dict() == {"men": 0, "women": 1}
