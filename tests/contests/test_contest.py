"""What pools and Kaggle's contests share."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import sem

from mmkit.contests.contest import Contest, Placings, estimate

PRIZES = st.lists(st.integers(1, 9), min_size=1, max_size=6).map(
    lambda amounts: np.array(sorted(amounts, reverse=True), float)
)


@given(PRIZES, st.lists(st.integers(0, 3), min_size=7, max_size=7))
def test_prizes_are_all_paid_whatever_the_ties(prizes, scores):
    scores = np.array(scores)
    placings = Placings(
        ahead=(scores < scores[:, None]).sum(axis=1),
        level=(scores == scores[:, None]).sum(axis=1) - 1,
    )
    paid = sum(placings.winnings(prizes, entry) for entry in range(7))
    assert paid == pytest.approx(prizes.sum())


@given(PRIZES)
def test_a_place_meets_the_aim_in_proportion_to_its_prize(prizes):
    aims = Contest(7, prizes).places_to_aim_at(2520)  # which every first prize divides
    met = [(place <= aims).mean() for place in range(1, len(prizes) + 1)]
    assert met == pytest.approx(prizes / prizes[0])


def test_an_error_is_that_of_the_batches_means():
    random = np.random.default_rng(0)
    values = random.normal(size=(12, 1)) + random.normal(size=(12, 50))
    assert estimate(values) == pytest.approx((values.mean(), sem(values.mean(axis=1))))
