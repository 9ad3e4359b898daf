import json

import numpy as np
import pandas as pd
import pytest
from test_bracket import by_seed, hindsight, save, without

import mmkit

QUICK = {"entries": 50, "payout": [1], "effort": 0.02}


def before_the_final(data):
    last = data["men"].table("tourney_games", 2016).DayNum.max()
    return without(data, lambda table: (table.Season == 2016) & (table.DayNum == last))


def test_one_game_from_the_end_is_worked_by_hand(simulated):
    """The one rival has the same file, but for being a little less sure of the final's real winner."""
    final = simulated["men"].results(2016).query("Round == 6").iloc[0]
    winner = simulated["men"].names[final.TeamA if final.Won else final.TeamB]

    def backing(chance):
        table = by_seed(simulated, 2016).table
        row = (table.TeamA == final.TeamA) & (table.TeamB == final.TeamB)
        return mmkit.Forecast(
            table.assign(Pred=table.Pred.mask(row, chance if final.Won else 1 - chance))
        )

    data = before_the_final(simulated)
    found = mmkit.outlook(
        backing(0.9),
        data,
        truth=backing(0.3),
        rivals=backing(0.8),
        entries=2,
        payout=[1],
        effort=0.1,
    )
    so_far = 62 * mmkit.score(backing(0.9), data, outlook=False).log_loss
    ends = (so_far - np.log([0.9, 0.1])) / 63
    games = found.next_games.sort_values("forecast", ascending=False)
    assert games.winner.iloc[0] == winner and games.chance.tolist() == [1, 0]
    assert games.projected.tolist() == pytest.approx(ends)
    assert (found.played, found.projected) == (62, pytest.approx(ends @ [0.3, 0.7]))
    assert found.chance == pytest.approx(0.3, abs=0.03)


def test_a_files_own_certainties_are_not_the_truth(simulated):
    data = without(simulated, lambda table: (table.Season == 2016) & (table.DayNum > 137))
    found = mmkit.outlook(hindsight(simulated, 2016), data, metric="brier", **QUICK)
    games = found.next_games
    assert (found.played, len(games)) == (32, 32) and games.likelihood.between(0.001, 0.999).all()
    assert found.projected > 0.1 and found.likely[0] < found.projected < found.likely[1]
    assert found.prospects["score"] == pytest.approx(found.projected, abs=0.01)
    # Either result's projection, times its chance, adds up to the present one.
    assert (games.projected * games.likelihood).to_numpy().reshape(-1, 2).sum(
        axis=1
    ) == pytest.approx(found.projected)


def test_a_forfeit_is_not_scored(simulated):
    games = simulated["men"].table("tourney_games", 2016)
    loser = games.LTeamID[games.DayNum == 136].iloc[0]
    data = without(simulated, lambda table: (table.Season == 2016) & (table.LTeamID == loser))
    forecast = by_seed(simulated, 2016)
    found = mmkit.outlook(forecast, data, **QUICK)
    assert (found.played, found.terms.march.games, len(found.next_games)) == (62, 62, 0)
    assert found.projected == pytest.approx(mmkit.score(forecast, data).log_loss)


def test_score_follows_both_tournaments_from_a_list_of_results(simulated, cli):
    def unplayed(name, table):
        return table[table.Season < 2027] if name.startswith("tourney_") else table

    games = simulated["men"].table("tourney_games", 2027).query("DayNum <= 136")
    data = mmkit.Dataset(
        "edited", {own: league.edited(unplayed) for own, league in simulated.leagues.items()}
    )
    both = mmkit.Forecast(
        pd.concat([by_seed(simulated, 2027, own).table for own in ("men", "women")])
    )
    results = pd.DataFrame({"Winner": games.WTeamID, "Loser": games.LTeamID})
    (found,) = mmkit.score(both, data, results=results, **QUICK).outlooks
    summary = json.loads(json.dumps(found.summary(), allow_nan=False))
    assert (summary["games"], summary["played"]) == (126, len(games) - 12)
    assert {game["gender"] for game in summary["next_games"]} == {"men", "women"}
    assert "The next games" in str(found)
    assert (
        json.loads(cli("score", save(both), "--json").stdout)["outlooks"] == []
    )  # all has been played


def test_opening_games_alone_are_said_not_to_count(simulated):
    data = without(simulated, lambda table: (table.Season == 2016) & (table.DayNum >= 136))
    with pytest.raises(mmkit.MmkitError, match="Only opening games have been played"):
        mmkit.score(by_seed(simulated, 2016), data)
