import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mmkit.experiment.comparison import Gap
from mmkit.experiment.luck import independent_ideas, summary_of

GAMES = 1000


def count(gaps):
    return independent_ideas([summary_of(each) for each in gaps])


def test_unrelated_ideas_count_once_each_and_copies_do_not():
    gaps = np.random.default_rng(0).normal(size=(20, GAMES))
    assert count(gaps) == pytest.approx(20, rel=0.15)
    assert count([*gaps, *(2 * gaps), *-gaps]) == pytest.approx(20, rel=0.15)
    assert count([gaps[0]] * 50) == pytest.approx(1, rel=0.15)


def test_alike_ideas_get_dunnetts_limit():
    """Ten treatments and one control: the tables give 2.72 standard errors, both ways at 5%."""
    control, *treatments = np.random.default_rng(1).normal(size=(11, 20 * GAMES))
    one_error = Gap(GAMES, 0, 1, None, False)
    assert one_error.margin(count(treatments - control)) == pytest.approx(2.72, abs=0.06)


def test_a_margin_for_unrelated_ideas_is_bonferronis():
    assert Gap(GAMES, 0, 2, 11, False).margin(40) == pytest.approx(2 * stats.t.isf(0.025 / 40, 11))


@given(st.integers(0, 100), st.integers(1, 30), st.floats(0, 3))
def test_ideas_count_between_one_and_their_number_in_any_order(seed, ideas, shared):
    random = np.random.default_rng(seed)
    gaps = random.normal(size=(ideas, 63)) + shared * random.normal(size=63)
    assert 1 <= count(gaps) <= ideas
    assert count(gaps[::-1]) == pytest.approx(count(gaps), rel=1e-3)


def test_useless_ideas_are_seldom_better_and_a_real_one_still_is():
    random = np.random.default_rng(2)
    games = pd.DataFrame(index=range(GAMES))
    fooled = []
    fooled_without = []
    for _ in range(20):
        gaps = random.normal(size=(41, GAMES))
        gaps[0] -= 0.25
        tried = count(gaps)
        real, *useless = (Gap.of(pd.Series(each), games) for each in gaps)
        assert real.verdict(real.margin(tried), False) == "better"
        fooled.append(any(gap.difference < -gap.margin(tried) for gap in useless))
        fooled_without.append(any(gap.difference < -gap.margin() for gap in useless))
    assert sum(fooled) <= 2
    assert sum(fooled_without) >= 8
