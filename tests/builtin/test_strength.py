"""`strength` against a textbook Kalman filter, a general solver and hand-worked cases."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import least_squares

import mmkit
from mmkit_plugins.features import strength_model as model
from mmkit_plugins.features.strength import (
    PastRatings,
    SeasonArrays,
    expect,
    rate_season,
    read_season,
)

C = model.Constants()
SEASON = 2012
REGISTRY = mmkit.Registry()
STRENGTH = REGISTRY.get(mmkit.Feature, "strength").plugin
BOX_COLUMNS = [side + name for side in "WL" for name in model.BOX_COLUMNS]


def strength(snapshot):
    return STRENGTH.function(snapshot)


def random_games(seed, teams, count):
    """Games without box scores, and a prior for each team."""
    random = np.random.default_rng(seed)
    winner = random.integers(teams, size=count)
    games = model.GameArrays(
        day=np.sort(random.integers(134, size=count)),
        winner=winner,
        loser=(winner + random.integers(1, teams, size=count)) % teams,
        home=random.integers(-1, 2, size=count).astype(float),
        margin=random.integers(1, 40, size=count).astype(float),
        points=np.full(count, 140.0),
        overtimes=np.zeros(count),
        box=np.zeros((count, 2, len(model.BOX_COLUMNS))),
    )
    return games, random.normal(0, 8, teams)


def kalman_filter(games, prior):
    """The textbook filter, a game at a time; the last state is home advantage."""
    teams = len(prior)
    step = 0
    mean = np.append(prior, model.HOME_POINTS)
    covariance = np.diag([C.spread**2] * teams + [model.HOME_SPREAD**2])
    results = zip(games.day, games.winner, games.loser, games.home, games.margin, strict=True)
    for day, winner, loser, home, margin in results:
        covariance += np.diag([C.drift**2 * (day // 11 - step) / 12] * teams + [0])
        step = day // 11
        row = np.zeros(teams + 1)
        row[[winner, loser, -1]] = 1, -1, home
        gain = covariance @ row / (row @ covariance @ row + 1)
        mean += gain * (margin - row @ mean)
        covariance -= np.outer(gain, row @ covariance)
    return mean[:-1]


@given(st.integers(0, 10**6), st.integers(2, 20), st.integers(1, 200))
def test_without_softening_it_is_a_kalman_filter(seed, teams, count):
    games, prior = random_games(seed, teams, count)
    smoothed = model.smooth(games, games.margin, prior, replace(C, softening=1e9))
    assert smoothed == pytest.approx(kalman_filter(games, prior), abs=0.03)


def test_with_softening_it_finds_the_most_likely_walk():
    games, prior = random_games(0, 6, 80)

    steps = games.day // 11
    step_sizes = np.array([C.spread] + [C.drift / 12**0.5] * 12)

    # The unknowns are standard normal: home advantage's error, then each team's shock at each step.
    def walk(unknowns):
        shocks = unknowns[1:].reshape(13, 6)
        return prior + np.cumsum(shocks * step_sizes[:, None], axis=0)

    def residuals(unknowns):
        strengths = walk(unknowns)
        gap = strengths[steps, games.winner] - strengths[steps, games.loser]
        gap += games.home * (model.HOME_POINTS + model.HOME_SPREAD * unknowns[0])
        errors = games.margin - C.softening * np.arcsinh(gap / C.softening)
        return np.append(errors, unknowns)

    best = least_squares(residuals, np.zeros(1 + 13 * 6)).x
    assert model.smooth(games, games.margin, prior, C) == pytest.approx(walk(best)[-1], abs=0.03)


def test_margins_worked_by_hand():
    games, _ = random_games(0, 2, 2)
    games = games._replace(margin=np.array([10.0, 4]), points=np.array([100.0, 337.5]))
    games.overtimes[1] = 1  # so 300 points in 40 minutes, and paces of 0.5 and 1.5
    margin, shooting = model.measure(games, C)
    softened = 54 * np.arcsinh(np.array([10 / 0.5**C.pace, 4 / 1.5**C.pace]) / 54)
    assert margin == pytest.approx(softened + np.array([C.win_bonus, 0]))
    assert not shooting.any()

    # The only box score. Of 20 threes the winner hit 9 and the loser 5: 6 points of luck each way.
    games.box[0] = [
        [29, 60, 9, 20, 10, 20, 12, 10, 15, 5, 3],
        [25, 60, 5, 20, 10, 20, 10, 10, 15, 5, 3],
    ]
    deserved = 10 + 12 * C.three_luck + 2 * C.offensive_rebounds
    expected = 54 * np.arcsinh(deserved / 54) + C.win_bonus
    assert model.measure(games, C).margin[0] == pytest.approx(expected)


def test_of_two_teams_with_equal_results_the_better_shooter_ranks_higher():
    games, _ = random_games(0, 4, 2)
    games = games._replace(
        day=np.array([50, 50]), winner=np.array([0, 2]), loser=np.array([1, 3]), home=np.zeros(2)
    )
    games.margin[:] = 6
    games.box[:] = [25, 60, 5, 20, 10, 20, 10, 10, 15, 5, 3]
    games.box[0, :, model.BOX_COLUMNS.index("FTM")] = 18  # 4 above the league's 14, for each side
    ratings = model.rate(games, np.zeros(4), C)
    assert ratings[0] - ratings[2] == pytest.approx(
        16 * C.own_free_throws / (1 + model.SHOOTING_PRIOR_GAMES)
    )


def test_expectations_worked_by_hand():
    games, _ = random_games(0, 2, 5)
    new_coach = np.array([True, False, False])
    season = SeasonArrays(pd.Index([1, 2, 3]), games, np.zeros(3, int), new_coach)
    # These blend to 10 and 2, so the conference's mean is 6.
    past = PastRatings(latest={1: 12.0, 2: 0.0, 9: 1.0}, average={1: 4.0, 2: 8.0, 9: 1.0})
    assert expect(season, past, C) == pytest.approx(
        [
            10 * C.carry_over + 6 * C.conference + C.new_coach - 4 * C.new_coach_reversion,
            2 * C.carry_over + 6 * C.conference,
            C.newcomer + 6 * 0.6,
        ]
    )
    ratings, after = rate_season(season, past, C)
    assert after.latest == {1: ratings[1], 2: ratings[2], 9: 1.0}  # 3 never played and 9 sat out
    assert after.average == pytest.approx(
        {1: 3.2 + 0.2 * ratings[1], 2: 6.4 + 0.2 * ratings[2], 9: 1.0}
    )


def edited(league, name, edit):
    return league.edited(lambda table, rows: edit(rows) if table == name else rows)


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("box_scores", lambda rows: rows[:0]),
        ("box_scores", lambda rows: rows[rows.DayNum < 60]),
        ("games", lambda rows: rows[(rows.Season < SEASON) | (rows.DayNum <= 95)]),
        ("games", lambda rows: rows[rows.Season != SEASON - 1]),
        ("games", lambda rows: rows[rows.Season >= SEASON]),
        ("conferences", lambda rows: rows[:0]),
        ("conferences", lambda rows: rows[::2]),
        ("coaches", lambda rows: rows[:0]),
    ],
    ids=[
        "no boxes",
        "some boxes",
        "day 95",
        "gap",
        "first",
        "no conferences",
        "some conferences",
        "no coaches",
    ],
)
def test_missing_input_changes_little(simulated, name, edit):
    whole = strength(simulated["men"].snapshot(SEASON))
    partial = strength(edited(simulated["men"], name, edit).snapshot(SEASON))
    assert partial.index.equals(whole.index)
    assert np.isfinite(partial).all()
    assert partial.corr(whole) > 0.95
    assert partial.std() == pytest.approx(whole.std(), rel=0.2)


def test_a_box_score_of_zeros_counts_as_none(simulated):
    league = simulated["women"]
    zeros = edited(league, "box_scores", lambda rows: rows.assign(**dict.fromkeys(BOX_COLUMNS, 0)))
    none = edited(league, "box_scores", lambda rows: rows[:0])
    assert strength(zeros.snapshot(SEASON)).equals(strength(none.snapshot(SEASON)))


def test_each_game_gets_its_own_box_score_or_zeros(simulated):
    league = edited(simulated["men"], "box_scores", lambda rows: rows[::-2])
    snapshot = edited(league, "games", lambda rows: rows[rows.DayNum % 3 > 0]).snapshot(SEASON)
    joined = snapshot.games.merge(snapshot.box_scores, "left", ["DayNum", "WTeamID", "LTeamID"])
    assert 0 < joined.WFGA.count() < min(len(joined), len(snapshot.box_scores))

    expected = joined[BOX_COLUMNS].fillna(0).to_numpy()
    assert read_season(snapshot).games.box.ravel().tolist() == expected.ravel().tolist()


def test_a_coach_is_new_if_another_opened_the_season_before(simulated):
    kept, interim, replaced, unknown = simulated["men"].snapshot(SEASON).teams[:4]
    spells = [
        (SEASON - 1, kept, 0, 154, "b"),
        (SEASON, kept, 61, 154, "a"),
        (SEASON, kept, 0, 60, "b"),
        (SEASON - 1, interim, 0, 60, "c"),
        (SEASON - 1, interim, 61, 154, "d"),
        (SEASON, interim, 0, 154, "d"),
        (SEASON - 1, replaced, 0, 154, "e"),
        (SEASON, replaced, 0, 154, "f"),
        (SEASON, unknown, 0, 154, "g"),
    ]
    league = edited(
        simulated["men"], "coaches", lambda rows: pd.DataFrame(spells, columns=rows.columns)
    )
    season = read_season(league.snapshot(SEASON))
    assert season.teams[season.new_coach].tolist() == [interim, replaced]


def test_independents_and_unlisted_teams_share_no_conference(simulated):
    teams = simulated["men"].snapshot(SEASON).teams
    rows = pd.DataFrame(
        {"Season": SEASON, "TeamID": teams[:4], "ConfAbbrev": ["ind", "big", "ind", "big"]}
    )
    league = edited(simulated["men"], "conferences", lambda _: rows)
    conference = read_season(league.snapshot(SEASON)).conference
    assert conference[1] == conference[3]
    assert len(set(conference)) == len(conference) - 1


def test_before_the_first_game_a_team_is_as_strong_as_expected(simulated):
    league = edited(simulated["men"], "games", lambda rows: rows[rows.DayNum > 0])
    snapshot = league.snapshot(SEASON, 0)
    expected = STRENGTH.parts(snapshot)["expected in November"]
    assert strength(snapshot).to_numpy() == pytest.approx(expected.to_numpy())
    assert strength(snapshot).corr(strength(snapshot.previous)) > 0.9


def test_a_new_team_starts_low_and_earns_its_rating(simulated):
    league = simulated["men"]
    whole = strength(league.snapshot(SEASON))
    best = whole.idxmax()

    def joining(day):
        def edit(rows):
            involved = (rows.WTeamID == best) | (rows.LTeamID == best)
            return rows[~involved | ((rows.Season == SEASON) & (rows.DayNum >= day))]

        return strength(edited(league, "games", edit).snapshot(SEASON))[best]

    assert joining(200) < 0 < joining(0) < whole[best]


def test_real_seasons_agree_with_the_ridge_rating(kaggle):
    ridge_rating = REGISTRY.get(mmkit.Feature, "ridge-rating").plugin.function
    for gender in ("men", "women"):
        for season in (2002, 2020, 2021, 2024, 2026):
            snapshot = kaggle[gender].snapshot(season)
            ratings = strength(snapshot)
            assert np.isfinite(ratings).all()
            assert 0.97 < ratings.corr(ridge_rating(snapshot)) < 1
    assert kaggle["men"].names[strength(kaggle["men"].snapshot(2015)).idxmax()] == "Kentucky"
    assert kaggle["women"].names[strength(kaggle["women"].snapshot(2016)).idxmax()] == "Connecticut"


def test_real_coach_changes(kaggle):
    season = read_season(kaggle["men"].snapshot(2023))
    changed = set(kaggle["men"].names[season.teams[season.new_coach]])
    assert {"Duke", "Villanova"} <= changed
    assert not {"Kansas", "Gonzaga"} & changed
