"""Fields, results and the simulated league."""

import numpy as np
import pytest

import mmkit


def test_rounds_come_from_the_slots_tree_and_not_from_days(simulated):
    def on_one_day(name, table):
        return table.assign(DayNum=140) if name == "tourney_games" else table

    results = simulated["men"].edited(on_one_day).results(2027)
    assert np.bincount(results.Round).tolist() == [12, 32, 16, 8, 4, 2, 1]


def test_the_round_in_which_two_seeds_would_meet(simulated):
    field = simulated["men"].field(2016)
    top_seed = field.seeds["W01"]
    opponents = [field.seeds[seed] for seed in ("W16a", "W08", "W02", "X01", "Y01")]
    assert field.round_of([top_seed] * 5, opponents).tolist() == [1, 2, 4, 5, 6]
    assert field.round_of(field.seeds["W16a"], field.seeds["W16b"]) == 0

    unseeded = 9
    assert field.round_of([top_seed] * 2, [top_seed, unseeded]).tolist() == [-1, -1]


def test_slots_that_do_not_fit_the_seeds_are_refused():
    with pytest.raises(mmkit.MmkitError, match="no team has seed W02"):
        mmkit.Field({"W01": 1}, {"R1": ("W01", "W02")})
    with pytest.raises(mmkit.MmkitError, match="no slot takes seed W03"):
        mmkit.Field({"W01": 1, "W02": 2, "W03": 3}, {"R1": ("W01", "W02")})


@pytest.mark.parametrize("gender", ["men", "women"])
def test_simulated_box_scores_add_up(simulated, gender):
    boxes = simulated[gender].table("box_scores")
    assert (boxes.WScore == 2 * boxes.WFGM + boxes.WFGM3 + boxes.WFTM).all()
    assert (boxes.LFGM3 <= boxes.LFGA3).all()
    assert (boxes.LFGA3 <= boxes.LFGA).all()
    assert (boxes.LFTM <= boxes.LFTA).all()


@pytest.mark.parametrize(("gender", "real_share"), [("men", 0.29), ("women", 0.215)])
def test_the_simulated_league_has_about_the_real_share_of_upsets(simulated, gender, real_share):
    league = simulated[gender]
    upsets = []
    for season, games in league.table("tourney_games").groupby("Season"):
        lines = league.field(season).lines
        winners = lines[games.WTeamID].to_numpy()
        losers = lines[games.LTeamID].to_numpy()
        upsets.extend((winners > losers)[winners != losers])
    assert np.mean(upsets) == pytest.approx(real_share, abs=0.035)


def test_no_simulated_team_has_a_real_id(simulated):
    assert all(league.names.index.min() > 9999 for league in simulated.leagues.values())


def test_a_seed_gives_the_league_that_earlier_releases_made_of_it(simulated):
    """The last final depends on every draw before it."""
    finals = {}
    for gender, league in simulated.leagues.items():
        final = league.table("tourney_games", 2027).iloc[-1]
        finals[gender] = final[["WTeamID", "WScore", "LTeamID", "LScore"]].tolist()
    assert finals == {"men": [50083, 70, 50018, 63], "women": [70078, 59, 70057, 50]}
