import json
from pathlib import Path

import numpy as np
import pytest
from forecasts import by_seed, hindsight, save, without

import mmkit
from mmkit.brackets.tree import one_hot, shares_of

PERFECT = {"favourites": 1920, "best": 1920}


def check_against_simulation(bracket):
    count = 200_000
    played = bracket.tree.simulate(bracket.matrix, count, np.random.default_rng(0))
    exact = bracket.chances
    error = np.sqrt(exact * (1 - exact) / count)
    assert (np.abs(shares_of(bracket.tree, played) - exact) <= 4.5 * error + 2 / count).all()


def with_table(data, name, change):
    """The men's data, with one table changed."""
    league = data["men"].edited(lambda own, table: change(table) if own == name else table)
    return mmkit.Dataset("edited", {"men": league})


@pytest.mark.parametrize(
    ("season", "gender", "size"), [(2016, "women", 64), (2016, "men", 68), (2027, "men", 76)]
)
def test_any_field_size(simulated, season, gender, size):
    bracket = mmkit.bracket(by_seed(simulated, season, gender), simulated)
    assert len(bracket.advancement) == size
    teams_left = bracket.advancement[list(bracket.stages)].sum()
    assert teams_left.tolist() == pytest.approx([64, 32, 16, 8, 4, 2, 1])
    check_against_simulation(bracket)
    html = mmkit.display(bracket, html=True)
    assert html.count('<div class="game">') == size  # every game, and the champion's box


@pytest.mark.parametrize(("season", "size"), [(1995, 64), (2005, 65), (2016, 68)])
def test_real_fields(kaggle, season, size):
    bracket = mmkit.bracket(hindsight(kaggle, season), kaggle)
    assert len(bracket.advancement) == size
    assert bracket.points == PERFECT
    check_against_simulation(mmkit.bracket(by_seed(kaggle, season), kaggle))


def test_the_slots_table_pairs_the_regions(simulated):
    swap = {"R4X1": "R4Y1", "R4Y1": "R4X1"}
    swaps = {"StrongSeed": swap, "WeakSeed": swap}
    crossed = with_table(simulated, "slots", lambda table: table.replace(swaps))
    table = mmkit.bracket(by_seed(simulated, 2016), crossed).advancement
    assert table.Final[table.Seed.str.startswith(("W", "Y"))].sum() == pytest.approx(1)


def test_a_perfect_bracket_scores_1920(simulated):
    assert mmkit.bracket(hindsight(simulated, 2027), simulated).points == PERFECT


def test_espn_points_by_hand(simulated):
    """Pick the champion's first victim to win three games, and then the team that it would meet."""
    bracket = mmkit.bracket(hindsight(simulated, 2016), simulated)
    tree = bracket.tree
    perfect = bracket.picks["best"]
    path = [tree.index[slot.name] for slot in tree.path(bracket.results["R6CH"])[-6:]]
    (victim,) = {side.start for side in tree.games[path[0]].sides} - {perfect[-1]}
    (other_sweet_16_game,) = set(tree.games[path[3]].feeders) - {path[2]}
    picks = perfect.copy()
    picks[path[:3]] = victim
    picks[path[3:]] = perfect[other_sweet_16_game]

    by_hand = 31 * 10 + 15 * 20 + 7 * 40 + 3 * 80 + 1 * 160
    assert bracket.earned(picks) == by_hand == 1290
    as_in_a_pool = one_hot(tree, picks[:, None], bracket.worth).T @ one_hot(tree, perfect[:, None])
    assert as_in_a_pool.item() == by_hand


def test_real_espn_points_by_hand(kaggle):
    """In 2016 the better seed won 19 first-round games.

    Of seeds 1-4, 10 made the Sweet 16; of seeds 1-2, 6 made the Elite 8; and of the top seeds, only
    North Carolina made the Final Four. It lost the final.
    """
    bracket = mmkit.bracket(by_seed(kaggle, 2016), kaggle, locks="North Carolina")
    assert bracket.points["favourites"] == 19 * 10 + 10 * 20 + 6 * 40 + 1 * 80 + 1 * 160


def test_a_forfeit_advances_its_winner(simulated):
    games = simulated["men"].table("tourney_games", 2016)
    forfeited = games[games.DayNum == 136].LTeamID.iloc[0]
    data = without(simulated, lambda table: (table.Season == 2016) & (table.LTeamID == forfeited))
    assert mmkit.bracket(hindsight(simulated, 2016), data).points == PERFECT


def test_oregon_advances_in_2021(kaggle):
    forecast = by_seed(kaggle, 2021)
    oregon = mmkit.bracket(forecast, kaggle, locks="Oregon:1")
    vcu = mmkit.bracket(forecast, kaggle, locks="VCU:1")
    assert oregon.points["favourites"] - vcu.points["favourites"] == 10
    assert len(oregon.played) == 63


def test_results_reach_the_odds_only_when_asked(simulated):
    forecast = by_seed(simulated, 2027)
    seen = mmkit.bracket(forecast, simulated)
    blind = mmkit.bracket(forecast, without(simulated, lambda table: table.Season == 2027))
    assert seen.advancement.equals(blind.advancement)
    assert blind.points is None
    for name in seen.picks:
        seen_sheet = seen.sheet(seen.picks[name]).drop(columns="Right")
        blind_sheet = blind.sheet(blind.picks[name]).drop(columns="Right")
        assert seen_sheet.equals(blind_sheet)

    later = mmkit.bracket(forecast, simulated, after_round=2)
    assert sorted(later.advancement["Sweet 16"]) == [0] * 60 + [1] * 16
    assert later.advancement["Elite 8"].max() < 1
    assert later.sheet(later.picks["favourites"]).query("Round <= 2").Right.all()


def test_named_winners_stand_in_for_missing_results(simulated):
    forecast = by_seed(simulated, 2016)
    games = simulated["men"].table("tourney_games", 2016)
    blind = without(simulated, lambda table: table.Season == 2016)
    named = mmkit.bracket(forecast, blind, won=games[games.DayNum <= 138].WTeamID)
    assert named.advancement.equals(mmkit.bracket(forecast, simulated, after_round=2).advancement)
    assert named.points["best"] == 32 * 10 + 16 * 20


def test_locks_fix_picks_and_leave_the_odds(simulated):
    forecast = by_seed(simulated, 2016)
    league = simulated["men"]
    underdog = league.names[league.field(2016).seeds["W16b"]]
    locked = mmkit.bracket(forecast, simulated, locks=[f"{underdog}:3"])
    assert locked.advancement.equals(mmkit.bracket(forecast, simulated).advancement)
    for picks in locked.picks.values():
        assert locked.sheet(picks).query("Seed == 'W16'").Round.tolist() == [1, 2, 3]


def test_the_command_gives_one_gender_or_both(simulated, cli):
    file = save(by_seed(simulated, 2027, "men"), by_seed(simulated, 2027, "women"))
    both = json.loads(cli("bracket", file, "--json").stdout)
    result = cli("bracket", file, "--gender", "women", "--json", "--report", "bracket.html")
    women = json.loads(result.stdout)
    assert women == both["women"]
    assert women["simulated"] and both["simulated"] and "SIMULATED" in result.stderr
    assert {team["team_id"] for team in women["teams"]} == set(simulated["women"].field(2027).teams)
    assert sum(team["champion"] for team in women["teams"]) == pytest.approx(1)
    rounds = [pick["round"] for pick in women["best"]["picks"] if pick["right"]]
    assert women["best"]["points"] == sum(10 * 2 ** (round_ - 1) for round_ in rounds)
    assert "Opening games" in Path("bracket.html").read_text()


def test_names_stay_text(simulated):
    odd = with_table(simulated, "teams", lambda table: table.assign(TeamName="<img src=x>"))
    bracket = mmkit.bracket(by_seed(simulated, 2016), odd)
    html = mmkit.write_report(bracket, "bracket.html").read_text()
    assert "<img" not in html and "&lt;img" in html


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"locks": ["{W01}", "{X01}"]}, "cannot both win in round 5"),
        ({"locks": ["{W01}:1"], "won": ["{W16a}:1"]}, "cannot both win in round 1"),
        ({"locks": ["{W01}:7"]}, "must be 1 to 6"),
        ({"locks": ["{W16a}:0"]}, "not picked"),
        ({"won": ["Alderbrok"]}, "did you mean Alderbrook"),
        ({"points": [1, 2, 3]}, "6 round values"),
        ({"points": [1, 2, 3, 4, 5, float("nan")]}, "from 0 to"),
        ({"season": 2015}, "only for 2016"),
        ({"gender": "women"}, "only for men"),
    ],
)
def test_mistakes_are_named(simulated, options, message):
    seeds = simulated["men"].field(2016).seeds
    options = dict(options)
    for key in options.keys() & {"locks", "won"}:
        options[key] = [text.format(**seeds) for text in options[key]]
    with pytest.raises(mmkit.MmkitError, match=message):
        mmkit.bracket(by_seed(simulated, 2016), simulated, **options)
