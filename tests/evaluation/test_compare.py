"""Where two submissions differ, against sums worked by hand and simulated tournaments."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mmkit


def rated(teams, ratings, name="a"):
    """A forecast in which the log-odds of a game are the gap between two ratings."""
    rating = dict(zip(teams, ratings, strict=True))
    pairs = pd.DataFrame(combinations(sorted(teams), 2), columns=["TeamA", "TeamB"])
    pairs.insert(0, "Season", 2016)
    gaps = pairs.TeamA.map(rating) - pairs.TeamB.map(rating)
    return mmkit.Forecast(pairs.assign(Pred=mmkit.from_log_odds(gaps)), name)


def coin_flips(teams):
    return rated(teams, np.zeros(len(teams)))


def changed(forecast, team, opponent, chance):
    """The forecast, with this chance that `team` beats `opponent`."""
    table = forecast.table.copy()
    table.loc[(table.TeamA == team) & (table.TeamB == opponent), "Pred"] = chance
    table.loc[(table.TeamA == opponent) & (table.TeamB == team), "Pred"] = 1 - chance
    return mmkit.Forecast(table, "b")


def chance_of_meeting(found, team, opponent):
    played = found.games.set_index(["TeamA", "TeamB"]).Played
    return played[min(team, opponent), max(team, opponent)]


@pytest.fixture
def field(small):
    return small["men"].field(2016)


@pytest.fixture
def teams(small):
    """Every team, seeded or not."""
    return small["men"].snapshot(2016).teams


def test_a_small_gap_in_a_sure_game_outranks_a_large_one_in_an_unlikely_game(
    cli, small, small_folder, field, teams
):
    seeds = field.seeds
    outsider = teams.difference(field.teams)[0]
    even = coin_flips(teams)
    other = changed(even, seeds["W08"], seeds["W09"], 0.6)
    other = changed(other, seeds["W01"], seeds["Z01"], 0.9)
    other = changed(other, outsider, seeds["W01"], 0.0)
    mmkit.write_submission(even, "a.csv")
    mmkit.write_submission(mmkit.Forecast(other.table[::-1]), "b.csv")

    compare = ("compare", "--data", small_folder)
    found = json.loads(cli(*compare, "a.csv", "b.csv", "--json", "--report", "c.html").stdout)
    # Two top seeds reach the final with five coin flips each.
    final = 1 / 2**10
    assert [game["Weighted"] for game in found["games"][:3]] == pytest.approx([0.1, 0.4 * final, 0])
    assert found["expected_games"] == pytest.approx(63)
    assert found["difference"] == pytest.approx((0.1 + 0.4 * final) / 63)
    assert found["brier_gap"] == pytest.approx((0.1**2 + 0.4**2 * final) / 63)
    assert found["teams"][0]["TeamID"] in (seeds["W08"], seeds["W09"])
    assert found["simulated"] is True
    assert small["men"].names[seeds["W08"]] in Path("c.html").read_text()
    assert "same chance" in cli(*compare, "a.csv", "a.csv").stdout


def test_chances_of_meeting_match_simulated_tournaments(small, field):
    forecast = rated(field.teams, -field.lines / 5)
    top_two = [field.seeds["X01"], field.seeds["X02"]]
    claimed = chance_of_meeting(mmkit.compare(forecast, forecast, small), *top_two)

    tree = mmkit.bracket(forecast, small).tree
    winners = tree.simulate(forecast.matrix(2016, field.teams), 40_000, np.random.default_rng(0))
    first, second = tree.place_of[field.positions(top_two)]
    # They meet in the regional final if both win three games.
    met = ((winners == first).sum(axis=0) >= 3) & ((winners == second).sum(axis=0) >= 3)
    assert claimed == pytest.approx(met.mean(), abs=0.01)

    with_play_ins = mmkit.compare(forecast, forecast, small, play_ins=True)
    assert with_play_ins.expected_games == pytest.approx(67)


def test_before_seeds_the_best_teams_games_count_and_the_worst_teams_hardly_do(small, teams):
    def without_seeds(name, table):
        return table.head(0) if name == "seeds" else table

    data = mmkit.Dataset("early", {"men": small["men"].edited(without_seeds)})
    best, second_best, *_, worst = teams
    ratings = -np.arange(len(teams)) / 10
    doubted = ratings - np.isin(teams, [best, worst])

    found = mmkit.compare(rated(teams, ratings), rated(teams, doubted), data)
    games = found.teams.set_index("TeamID").Games
    assert found.expected_games == pytest.approx(63)
    assert games[second_best] > 3
    assert games.get(worst, 0) < 0.1
    assert found.teams.TeamID.iloc[0] == best
    assert found.teams.Wins.iloc[0] > 0


def test_rows_that_only_one_file_has_are_named(small, field, teams):
    everyone = rated(teams, teams % 3, "everyone")
    seeded = rated(field.teams, field.teams % 2)
    found = mmkit.compare(everyone, seeded, small)
    assert len(found.games) == 2278
    assert f"{80 * 79 // 2 - 2278} of the rows of everyone" in found.warnings[0]
    with pytest.raises(mmkit.MmkitError, match="share no ID"):
        mmkit.compare(everyone, mmkit.Forecast(seeded.table.assign(Season=2015)), small)


def test_winners_wins_and_later_games_worked_by_hand(small, field):
    seeds = field.seeds

    def backing_eights(**by_region):
        """Every other game is a coin flip."""
        forecast = coin_flips(field.teams)
        for region, chance in by_region.items():
            forecast = changed(forecast, seeds[f"{region}08"], seeds[f"{region}09"], chance)
        return forecast

    a = backing_eights(W=0.7, X=0.6, Y=0.1)
    b = backing_eights(W=0.4, X=0.8, Y=0.2)
    found = mmkit.compare(a, b, small)
    assert found.different_winners == pytest.approx(1)

    wins = found.teams.set_index("TeamID").Wins
    teams = [seeds[seed] for seed in ("W08", "W09", "X08", "X09")]
    assert wins[teams].tolist() == pytest.approx([0.3, -0.3, -0.2, 0.2])

    # The 1 seed must win a coin flip, and the 8 seed a game on which both files have a say.
    second_round = chance_of_meeting(found, seeds["W01"], seeds["W08"])
    assert second_round == pytest.approx(0.5 * (0.7 + 0.4) / 2)
