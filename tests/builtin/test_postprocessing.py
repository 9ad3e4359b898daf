import numpy as np
import pandas as pd
import pytest
from forecasts import built_in
from hypothesis import given
from hypothesis import strategies as st
from sklearn.isotonic import IsotonicRegression

import mmkit
from mmkit import from_log_odds, log_odds

isotonic = built_in(mmkit.Postprocessor, "isotonic").function
spline = built_in(mmkit.Postprocessor, "spline").function

CHANCES = st.floats(0, 1).map(lambda chance: round(chance, 3))


def history_of(chances, won):
    """Each game in both orders, as a step is given them."""
    chances = np.asarray(chances, float)
    won = np.asarray(won, int)
    return pd.DataFrame({"Pred": np.r_[chances, 1 - chances], "Won": np.r_[won, 1 - won]})


def calibrate(step, chances, history, **options):
    return np.asarray(step(pd.DataFrame({"Pred": chances}), history, None, **options))


@pytest.mark.parametrize("step", [isotonic, spline])
@given(st.lists(st.tuples(CHANCES, st.booleans()), min_size=1, max_size=40))
def test_calibrators_are_symmetric_rising_and_never_certain(step, games):
    history = history_of([chance for chance, _ in games], [won for _, won in games])
    chances = calibrate(step, np.linspace(0, 1, 41), history)
    assert chances + chances[::-1] == pytest.approx(1)
    assert (np.diff(chances) >= -1e-12).all()
    assert 0 < chances.min() <= chances.max() < 1


@pytest.mark.parametrize("step", [isotonic, spline])
def test_calibrators_undo_overconfidence(step):
    random = np.random.default_rng(0)
    truth = from_log_odds(random.normal(0, 1.2, 20_000))
    history = history_of(from_log_odds(2 * log_odds(truth)), random.random(len(truth)) < truth)
    wanted = np.array([0.1, 0.3, 0.5, 0.6, 0.85])
    overconfident = from_log_odds(2 * log_odds(wanted))
    assert calibrate(step, overconfident, history) == pytest.approx(wanted, abs=0.025)


def test_isotonic_without_its_prior_equals_scikit_learns_at_each_step():
    history = history_of([0.6] * 4 + [0.7] * 4 + [0.9] * 5, [1, 1, 1, 0, 1, 1, 0, 0, 1, 1, 1, 1, 0])
    expected = IsotonicRegression().fit(history.Pred, history.Won).predict([0.65, 0.9])
    assert calibrate(isotonic, [0.65, 0.9], history, prior_games=0) == pytest.approx(expected)


def test_isotonics_prior_games_are_won_as_often_as_was_forecast():
    history = history_of([0.8] * 5, [1] * 5)
    # Five wins in five, and eight in the ten games of the prior.
    assert calibrate(isotonic, [0.8, 0.2], history) == pytest.approx([13 / 15, 2 / 15])


def test_a_spline_that_may_not_bend_changes_nothing_even_for_big_favourites():
    history = history_of([0.6, 0.9], [0, 1])
    chances = [0.001, 0.3, 0.9, 0.995]
    assert calibrate(spline, chances, history, penalty=1e9) == pytest.approx(chances, abs=1e-6)


def test_a_spline_on_margins_starts_from_six_and_a_half_points_to_a_unit_of_log_odds():
    history = history_of([0.6], [1]).assign(Margin=[3.0, -3.0])
    forecasts = pd.DataFrame({"Pred": 0.5, "Margin": [-6.5, 0, 13]})
    chances = spline(forecasts, history, None, penalty=1e9, on="margins")
    assert log_odds(chances) == pytest.approx([-1, 0, 2], abs=1e-6)
