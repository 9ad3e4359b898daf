import json
from pathlib import Path

import numpy as np
import pytest

import mmkit
from mmkit.brackets.tree import Tree
from mmkit.data.forecast import all_pairs
from mmkit.kaggle.submissions import forecast_csv


def rated(teams, ratings, name="a"):
    pairs, rating = all_pairs(2016, teams), dict(zip(teams, ratings, strict=True))
    return mmkit.Forecast(
        pairs.assign(Pred=mmkit.from_log_odds(pairs.TeamA.map(rating) - pairs.TeamB.map(rating))),
        name,
    )


def changed(forecast, a, b, chance):
    table = forecast.table.copy()
    table.loc[(table.TeamA == min(a, b)) & (table.TeamB == max(a, b)), "Pred"] = chance
    return mmkit.Forecast(table, "b")


def test_a_small_gap_in_a_sure_game_outranks_a_large_one_in_an_unlikely_game(
    cli, small, small_folder
):
    field, teams = small["men"].field(2016), small["men"].snapshot(2016).teams
    seeds, outsider = field.seeds, teams.difference(field.teams)[0]
    even = rated(teams, np.zeros(len(teams)))
    other = changed(even, seeds["W08"], seeds["W09"], 0.6)
    other = changed(changed(other, seeds["W01"], seeds["Z01"], 0.9), outsider, seeds["W01"], 0.0)
    Path("a.csv").write_text(forecast_csv(even.table))
    Path("b.csv").write_text(forecast_csv(other.table[::-1]))
    printed = cli(
        "compare", "a.csv", "b.csv", "--data", small_folder, "--json", "--report", "c.html"
    ).stdout
    found = json.loads(printed)
    # Two top seeds reach the final with five coin flips each.
    assert [game["Weighted"] for game in found["games"][:3]] == pytest.approx([0.1, 0.4 / 1024, 0])
    assert found["expected_games"] == pytest.approx(63)
    assert found["difference"] == pytest.approx((0.1 + 0.4 / 1024) / 63)
    assert found["brier_gap"] == pytest.approx((0.01 + 0.16 / 1024) / 63)
    assert (found["teams"][0]["TeamID"] in (seeds["W08"], seeds["W09"]), found["simulated"]) == (
        True,
        True,
    )
    assert small["men"].names[seeds["W08"]] in Path("c.html").read_text()
    assert "same chance" in cli("compare", "a.csv", "a.csv", "--data", small_folder).stdout


def test_chances_of_meeting_match_simulated_tournaments(small):
    field = small["men"].field(2016)
    forecast, tree = rated(field.teams, -field.lines / 5), Tree(field)
    games = mmkit.compare(forecast, forecast, small).games
    played = tree.simulate(forecast.matrix(2016, field.teams), 40_000, np.random.default_rng(0))
    one, two = field.seeds["X01"], field.seeds["X02"]
    reach = [
        (played == place).sum(axis=0) >= 3 for place in tree.place_of[field.positions([one, two])]
    ]
    claimed = games.Played[(games.TeamA == min(one, two)) & (games.TeamB == max(one, two))].item()
    assert claimed == pytest.approx((reach[0] & reach[1]).mean(), abs=0.01)
    assert mmkit.compare(forecast, forecast, small, play_ins=True).expected_games == pytest.approx(
        67
    )


def test_before_seeds_the_best_teams_games_count_and_the_worst_teams_hardly_do(small):
    league = small["men"].edited(lambda name, table: table.iloc[:0] if name == "seeds" else table)
    teams = league.snapshot(2016).teams
    ratings = -np.arange(len(teams)) / 10
    doubted = ratings - np.isin(teams, teams[[0, -1]])
    found = mmkit.compare(
        rated(teams, ratings), rated(teams, doubted), mmkit.Dataset("early", {"men": league})
    )
    games = found.teams.set_index("TeamID").Games
    assert found.expected_games == pytest.approx(63)
    assert games[teams[1]] > 3 > 0.1 > games.get(teams[-1], 0)
    assert (found.teams.TeamID.iloc[0], found.teams.Wins.iloc[0] > 0) == (teams[0], True)


def test_rows_that_only_one_file_has_are_named(small):
    field, teams = small["men"].field(2016), small["men"].snapshot(2016).teams
    everyone, seeded = rated(teams, teams % 3, "everyone"), rated(field.teams, field.teams % 2)
    found = mmkit.compare(everyone, seeded, small)
    assert len(found.games) == 2278
    assert f"{80 * 79 // 2 - 2278} of the rows of everyone" in found.warnings[0]
    with pytest.raises(mmkit.MmkitError, match="share no ID"):
        mmkit.compare(everyone, mmkit.Forecast(seeded.table.assign(Season=2015)), small)


def test_winners_wins_and_later_games_worked_by_hand(small):
    field = small["men"].field(2016)
    seeds = field.seeds

    def backing_eights(*chances):
        """Every other game is a coin flip."""
        forecast = rated(field.teams, np.zeros(len(field.teams)))
        for region, chance in zip("WXY", chances, strict=True):
            eight = seeds[f"{region}08"]
            nine = seeds[f"{region}09"]
            forecast = changed(forecast, eight, nine, chance if eight < nine else 1 - chance)
        return forecast

    found = mmkit.compare(backing_eights(0.7, 0.6, 0.1), backing_eights(0.4, 0.8, 0.2), small)
    assert found.different_winners == pytest.approx(1)
    wins = found.teams.set_index("TeamID").Wins
    teams = [seeds[seed] for seed in ("W08", "W09", "X08", "X09")]
    assert wins[teams].tolist() == pytest.approx([0.3, -0.3, -0.2, 0.2])
    # To meet, the 1 seed must win a coin flip, and the 8 seed a game on which both files have a say.
    played = found.games.set_index(["TeamA", "TeamB"]).Played
    pair = tuple(sorted([seeds["W01"], seeds["W08"]]))
    assert played[pair] == pytest.approx(0.5 * (0.7 + 0.4) / 2)
