import json

import numpy as np
import pandas as pd
import pytest
from forecasts import by_seed, hindsight, save, without

import mmkit
from mmkit.report.results import page_of

QUICK = {"entries": 50, "payout": [1], "effort": 0.02}


def until(data, day):
    """The men's data, with 2016's tournament as it stood at the end of that day."""
    return without(data, lambda table: (table.Season == 2016) & (table.DayNum > day))


def test_one_game_from_the_end_is_worked_by_hand(simulated):
    """The one rival has the same file, but is a little less sure of the final's real winner."""
    league = simulated["men"]
    final = league.results(2016).query("Round == 6").iloc[0]
    winner = league.names[final.TeamA if final.Won else final.TeamB]

    def backing(chance):
        table = by_seed(simulated, 2016).table
        row = (table.TeamA == final.TeamA) & (table.TeamB == final.TeamB)
        for_team_a = chance if final.Won else 1 - chance
        return mmkit.Forecast(table.assign(Pred=table.Pred.mask(row, for_team_a)))

    data = until(simulated, league.table("tourney_games", 2016).DayNum.max() - 1)
    contest = {"rivals": backing(0.8), "entries": 2, "payout": [1]}
    found = mmkit.outlook(backing(0.9), data, truth=backing(0.3), effort=0.1, **contest)

    so_far = 62 * mmkit.score(backing(0.9), data, outlook=False).log_loss
    final_scores = (so_far - np.log([0.9, 0.1])) / 63
    games = found.next_games.sort_values("forecast", ascending=False)
    assert games.winner.iloc[0] == winner
    assert games.chance.tolist() == [1, 0]
    assert games.projected.tolist() == pytest.approx(final_scores)
    assert found.played == 62
    assert found.projected == pytest.approx(final_scores @ [0.3, 0.7])
    assert found.chance == pytest.approx(0.3, abs=0.03)


def test_a_files_own_certainties_are_not_the_truth(simulated):
    data = until(simulated, 137)
    found = mmkit.outlook(hindsight(simulated, 2016), data, metric="brier", **QUICK)
    games = found.next_games
    assert (found.played, len(games)) == (32, 32)
    assert games.likelihood.between(0.001, 0.999).all()
    low, high = found.likely
    assert max(low, 0.1) < found.projected < high
    assert found.prospects["score"] == pytest.approx(found.projected, abs=0.01)

    # Either result's projection, times its chance, adds up to the present one.
    by_game = (games.projected * games.likelihood).to_numpy().reshape(-1, 2)
    assert by_game.sum(axis=1) == pytest.approx(found.projected)


def test_a_forfeit_is_not_scored(simulated):
    games = simulated["men"].table("tourney_games", 2016)
    loser = games.LTeamID[games.DayNum == 136].iloc[0]
    data = without(simulated, lambda table: (table.Season == 2016) & (table.LTeamID == loser))
    forecast = by_seed(simulated, 2016)
    found = mmkit.outlook(forecast, data, **QUICK)
    assert found.played == 62
    assert "with 0 games to go" in str(found) and found.next_games.empty
    assert found.projected == pytest.approx(mmkit.score(forecast, data).log_loss)


def test_score_follows_both_tournaments_from_a_list_of_results(simulated, cli):
    def unplayed(name, table):
        return table[table.Season < 2027] if name.startswith("tourney_") else table

    leagues = {gender: league.edited(unplayed) for gender, league in simulated.leagues.items()}
    both = save(by_seed(simulated, 2027, "men"), by_seed(simulated, 2027, "women"))
    games = simulated["men"].table("tourney_games", 2027).query("DayNum <= 136")
    results = pd.DataFrame({"Winner": games.WTeamID, "Loser": games.LTeamID})
    data = mmkit.Dataset("edited", leagues)
    (found,) = mmkit.score(both, data, results=results, **QUICK).outlooks

    summary = json.loads(json.dumps(page_of(found).json(), allow_nan=False))
    assert summary["games"] == 126
    assert summary["played"] == len(games) - 12  # the opening games
    assert {game["gender"] for game in summary["next_games"]} == {"men", "women"}
    assert "whom to root for" in str(found)

    all_played = json.loads(cli("score", both, "--json").stdout)
    assert all_played["outlooks"] == []


def test_after_the_opening_games_a_file_has_an_outlook_but_no_score(simulated):
    forecast = by_seed(simulated, 2016)
    data = until(simulated, 135)
    scored = mmkit.score(forecast, data, **QUICK)
    assert scored.games == 0 and scored.unfinished and np.isnan(scored.brier)
    assert "Nothing is scored yet" in str(scored) and "whom to root for" in str(scored)
    assert any("rows are well formed" in notice for notice in scored.notices)
    assert page_of(scored).json()["outlooks"][0]["played"] == 0
    with pytest.raises(mmkit.MmkitError, match=r"Only opening games .*\nIts 2,278 rows"):
        mmkit.score(forecast, data, outlook=False)


def test_the_advice_does_not_change_sides_with_the_seed(simulated):
    data = until(simulated, 134)
    forecast = by_seed(simulated, 2016)
    advice = []
    for seed in range(3):
        games = mmkit.outlook(forecast, data, entries=200, effort=0.05, seed=seed).next_games
        advice += games[games.helps][["winner", "loser"]].to_numpy().tolist()
    assert len(advice) > 3 * 16
    assert not any([loser, winner] in advice for winner, loser in advice)


def test_real_ranks_have_about_their_places(real_data, kaggle):
    """Without the entry's own score, only the rivals are on trial."""
    final = real_data / "final-2026"
    entry = mmkit.read_forecast(final / "entries.zip/rank-208.csv")
    contest = mmkit.outlook(entry, kaggle, results=final / "results.csv", effort=0.01).contest
    random = np.random.default_rng(0)
    as_played = contest.games.play(contest.games.settled(), 1, random)

    real = pd.read_csv(final / "leaderboard.csv").set_index("Rank").Score[[8, 16, 174, 348, 1731]]
    places = []
    for _ in range(100):
        consensus = contest.rivals.draw_consensus(random)
        (totals,) = contest.rivals.total_losses(as_played, consensus, random)
        places.append(1 + np.sort(totals / 126).searchsorted(real))
    *top, median = np.median(places, axis=0) / real.index
    assert min(top) >= 0.5 and max(top) <= 2
    assert median == pytest.approx(1, abs=0.25)
