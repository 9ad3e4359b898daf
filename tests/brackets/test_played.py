"""Every command must go by one account of the games that have been played."""

import json
from pathlib import Path

import pandas as pd
import pytest
from forecasts import by_seed, save, without

import mmkit
from mmkit.report.html import to_html
from mmkit.report.results import page_of

QUICK = {"features": "seed", "trials": 0, "jobs": 1}
CONTEST = {"entries": 20, "payout": [1], "effort": 0.01}


@pytest.fixture(scope="module")
def games(small):
    return small["men"].table("tourney_games", 2016)


@pytest.fixture(scope="module")
def opening(games):
    return games[games.DayNum == 134]


@pytest.fixture(scope="module")
def selection_sunday(small):
    return without(small, lambda table: table.Season == 2016)


@pytest.fixture(scope="module")
def thursday(small):
    return without(small, lambda table: (table.Season == 2016) & (table.DayNum > 134))


@pytest.fixture(params=["the data", "a list"])
def known(request, thursday, selection_sunday, opening):
    """The keywords by which a function learns of the opening games."""
    if request.param == "the data":
        return {"data": thursday}
    return {"data": selection_sunday, "results": opening[["WTeamID", "LTeamID"]]}


def test_a_bracket_and_a_pool_have_the_present_odds(small, opening, known):
    forecast = by_seed(small, 2016)
    pool = mmkit.pool(forecast, entries=5, effort=0.01, **known)
    for bracket in (mmkit.bracket(forecast, **known), pool.bracket):
        in_round_1 = bracket.advancement["Round of 64"]
        assert in_round_1[opening.WTeamID].tolist() == [1] * 4
        assert in_round_1[opening.LTeamID].tolist() == [0] * 4
        assert sorted(bracket.out) == sorted(opening.LTeamID)


def test_a_past_tournament_is_seen_from_before_its_first_game(small):
    bracket = mmkit.bracket(by_seed(small, 2016), small)
    assert (bracket.advancement.Champion > 0).all()
    assert bracket.out == []


def test_nobody_who_is_out_plays_in_a_comparison(small, opening, known):
    forecast = by_seed(small, 2016)
    found = mmkit.compare(forecast, forecast.table.assign(Pred=0.5), **known)
    assert set(found.teams.TeamID).isdisjoint(opening.LTeamID)
    assert found.expected_games == pytest.approx(63)


def test_a_gamble_knows_the_opening_games_and_is_made_again(small, opening, known):
    forecast = by_seed(small, 2016)
    found = mmkit.gamble(forecast, finals=1, out="bold.csv", **CONTEST, **known)
    winner = opening.WTeamID.iloc[0]
    games = found.contest.games
    wins_round_1 = games.advancement(found.believed)[1, games.teams == winner]
    field = small["men"].field(2016)
    (opponent,) = field.teams[field.round_of(winner, field.teams) == 1]
    assert wins_round_1 == pytest.approx(forecast.chance(2016, winner, opponent))

    # The manifest has what was known, so the list is not needed again.
    again = mmkit.reproduce_gamble("bold.manifest.json", known["data"])
    assert "Reproduced byte for byte." in again.notices


def test_a_gamble_uses_no_game_that_is_scored(small, games, selection_sunday, thursday):
    forecast = by_seed(small, 2016)
    round_1 = games[games.DayNum <= 136][["WTeamID", "LTeamID"]]
    late = mmkit.gamble(forecast, selection_sunday, results=round_1, **CONTEST)
    assert late.forecast.table.equals(mmkit.gamble(forecast, thursday, **CONTEST).forecast.table)
    assert "without 32 later games" in late.warnings[-1]


def test_an_entrys_report_knows_who_is_out_and_its_forecast_does_not(
    opening, selection_sunday, known
):
    entry = mmkit.submit(2016, out="later", **QUICK, **known)
    earlier = mmkit.submit(2016, selection_sunday, out="earlier", **QUICK)
    assert entry.files[0].read_bytes() == earlier.files[0].read_bytes()

    losers = selection_sunday["men"].names[opening.LTeamID]
    assert not any(name in str(entry) for name in losers)
    assert "</a> (out)" not in to_html(page_of(earlier))
    assert all(f"{name}</a> (out)" in to_html(page_of(entry)) for name in losers)


def test_a_team_that_is_out_would_meet_nobody(small, opening, known):
    loser = opening.LTeamID.iloc[0]
    found = mmkit.explain(loser, small["men"].field(2016).seeds["W02"], **QUICK, **known)
    assert found.matchup.round is None
    assert f"{small['men'].names[loser]} is out of the tournament" in str(found)
    assert mmkit.explain(loser, **QUICK, **known).out == found.out
    assert mmkit.explain(loser, date="2016-03-14", **QUICK, **known).out == []


def test_a_list_adds_to_a_tournament_under_way_and_overrules_it(small, games, opening, thursday):
    forecast = by_seed(small, 2016)
    is_apart = ~games.WTeamID.isin(opening.WTeamID) & ~games.LTeamID.isin(opening.WTeamID)
    one_game = games[(games.DayNum == 136) & is_apart].head(1)
    assert len(mmkit.bracket(forecast, thursday, results=one_game).given) == 5

    first = opening.iloc[0]
    reversed_game = pd.DataFrame({"Winner": [first.LTeamID], "Loser": [first.WTeamID]})
    found = mmkit.bracket(forecast, thursday, results=reversed_game)
    assert len(found.given) == 4
    assert first.WTeamID in found.out
    assert any("contradicts the data" in warning for warning in found.warnings)


@pytest.mark.parametrize(("last_day", "scored"), [(136, 32), (152, 62 + 63)])
def test_the_other_gender_is_never_scored_in_silence(small, games, last_day, scored):
    both = save(by_seed(small, 2016), by_seed(small, 2016, "women"))
    men = games[games.DayNum <= last_day]
    found = mmkit.score(both, small, results=men, outlook=False)
    assert found.games == scored
    assert any("has no women's games" in note for note in found.notices + found.warnings)


def test_the_commands_take_a_list(cli, small, small_folder, opening):
    opening[["WTeamID", "LTeamID"]].to_csv("played.csv", index=False)
    file = save(by_seed(small, 2016))
    given = ("--data", small_folder, "--results", "played.csv", "--json")
    cli("compare", file, file, *given)
    cli("gamble", file, "--entries", 20, "--effort", 0.01, *given)
    manifest = json.loads(Path("submission-gamble.manifest.json").read_text())
    assert sorted(manifest["gamble"]["opening_winners"]["men"].values()) == sorted(opening.WTeamID)


def test_virginia_has_won_its_real_opening_game(real_data, kaggle):
    data = mmkit.load_data([kaggle, real_data / "espn/women"])
    entry = mmkit.submit(2026, data, gender="women", jobs=1)
    assert "Richmond" not in str(entry)

    found = mmkit.gamble(entry.forecast, data, **CONTEST)
    games = found.contest.games
    virginia = games.names.index("Virginia")
    assert games.advancement(found.believed)[1, virginia] == pytest.approx(0.54, abs=0.01)
