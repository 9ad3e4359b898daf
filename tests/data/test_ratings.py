"""The ridge rating that plugins share."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mmkit
from mmkit.data import ratings


@pytest.mark.parametrize("most_solved_exactly", [0, 1000])
@given(seed=st.integers(0, 10**6), teams=st.integers(2, 30), count=st.integers(1, 200))
def test_it_is_least_squares_with_a_row_for_each_game(
    monkeypatch, most_solved_exactly, seed, teams, count
):
    monkeypatch.setattr(ratings, "MOST_TEAMS_SOLVED_EXACTLY", most_solved_exactly)
    random = np.random.default_rng(seed)
    winners = random.integers(teams, size=count)
    losers = (winners + random.integers(1, teams, size=count)) % teams
    home = random.integers(-1, 2, size=count)
    margins = random.integers(1, 40, size=count)
    venues = np.array(["A", "N", "H"])[home + 1]
    games = pd.DataFrame({"WTeamID": winners, "LTeamID": losers, "WLoc": venues})
    prior = pd.Series(random.normal(0, 5, teams))

    # Each team's prior is one more row, which counts as 4 games do.
    sides = np.eye(teams)[winners] - np.eye(teams)[losers]
    rows = np.vstack([np.column_stack([sides, home]), 2 * np.eye(teams, teams + 1)])
    expected, *_ = np.linalg.lstsq(rows, np.append(margins, 2 * prior))

    found = mmkit.rate_teams(games, margins, prior, penalty=4)
    assert found.to_numpy() == pytest.approx(expected[:teams], abs=1e-3)
