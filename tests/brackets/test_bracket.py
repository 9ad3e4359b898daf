import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from forecasts import by_seed, hindsight, save, without
from hypothesis import given
from hypothesis import strategies as st

import mmkit
from mmkit.brackets.bracket import Scoring
from mmkit.brackets.tree import Tree, best, favourites, one_hot, shares_of
from mmkit.report.brackets import bracket_page
from mmkit.report.html import to_html

# Eight places, two of them filled by opening games.
SEEDS = ["W01", "W02", "W03", "W04", "W05", "W06a", "W06b", "W07", "W08a", "W08b"]
SLOTS = {f"R1W{n}": (f"W0{n}", f"W0{9 - n}") for n in range(1, 5)}
SLOTS |= {"R2W1": ("R1W1", "R1W4"), "R2W2": ("R1W2", "R1W3"), "R3W1": ("R2W1", "R2W2")}
SMALL = Tree(mmkit.Field({seed: 100 + number for number, seed in enumerate(SEEDS)}, SLOTS))


def random_matrix(seed):
    upper = np.triu(np.random.default_rng(seed).random((len(SEEDS),) * 2), 1)
    return upper + np.tril(1 - upper.T, -1)


def every_outcome(matrix):
    """Each way to play the small tree: its chance, and the position of each slot's winner."""
    field = SMALL.field
    for upsets in product((False, True), repeat=len(field.slots)):
        holder, chance = {seed: position for position, seed in enumerate(field.labels)}, 1.0
        for slot, upset in zip(field.slots, upsets, strict=True):
            winner, loser = (
                holder[name] for name in (slot.strong, slot.weak)[:: -1 if upset else 1]
            )
            holder[slot.name], chance = winner, chance * matrix[winner, loser]
        yield chance, holder


@given(st.integers(0, 10**6))
def test_advancement_agrees_with_brute_force(seed):
    matrix, expected = random_matrix(seed), np.zeros((4, len(SEEDS)))
    for chance, holder in every_outcome(matrix):
        for place in SMALL.places:
            expected[0, holder[place]] += chance
        for game in SMALL.games:
            expected[game.slot.round, holder[game.slot.name]] += chance
    assert SMALL.advancement(matrix) == pytest.approx(expected)


@given(st.integers(0, 10**6), st.lists(st.integers(0, 9), min_size=3, max_size=3), st.booleans())
def test_best_bracket_agrees_with_brute_force(seed, bonus, locked):
    matrix, points = random_matrix(seed), [1, 2, 5]
    chances, holders = zip(*every_outcome(matrix), strict=True)
    played = np.array(
        [[SMALL.place_of[holder[slot]] for slot in SMALL.index] for holder in holders]
    )
    worth = np.array(points)[SMALL.rows] + np.array(bonus)[SMALL.rows] * SMALL.lines[played]
    means = {
        tuple(picks): np.dot(chances, ((played == picks) * worth).sum(axis=1)) for picks in played
    }
    locks = dict.fromkeys(["R1W2", "R2W2"], SMALL.field.seeds["W07"]) if locked else {}
    if locked:
        means = {
            p: mean for p, mean in means.items() if SMALL.places[p[SMALL.index["R2W2"]]] == "W07"
        }
    expected = SMALL.by_place(SMALL.advancement(matrix)[1:]) * Scoring(points, bonus).worth(SMALL)
    assert means[tuple(best(SMALL, expected, SMALL.possible(locks)))] == pytest.approx(
        max(means.values())
    )


def test_a_played_game_gives_the_conditional_chances():
    matrix, team = random_matrix(1), SMALL.field.seeds["W07"]
    expected = np.zeros(len(SEEDS))
    for chance, holder in every_outcome(matrix):
        expected[holder["R3W1"]] += chance * (SMALL.field.teams[holder["R1W2"]] == team)
    found = SMALL.advancement(SMALL.given(matrix, {"R1W2": team}))[-1]
    assert found == pytest.approx(expected / expected.sum())


def test_favourites_and_the_best_bracket_can_differ():
    slots = {"A": ("W01", "W04"), "B": ("W02", "W03"), "F": ("A", "B")}
    tree = Tree(mmkit.Field({f"W0{n}": n for n in range(1, 5)}, slots))
    upper = np.triu(
        [[0, 0.51, 0.55, 0.55], [0, 0, 0.5, 0.5], [0, 0, 0, 0.99], [0, 0, 0, 0]]
    )  # seeds 1, 4, 2, 3
    matrix, anything = upper + np.tril(1 - upper.T, -1), tree.possible({})
    chances = tree.advancement(matrix)[1:]
    assert tree.places[favourites(tree, matrix, anything)[-1]] == "W01"
    assert tree.places[best(tree, chances, anything)[-1]] == "W02"


def check_against_simulation(bracket):
    count, exact = 200_000, bracket.chances
    sampled = shares_of(
        bracket.tree, bracket.tree.simulate(bracket.matrix, count, np.random.default_rng(0))
    )
    assert (np.abs(sampled - exact) <= 4.5 * np.sqrt(exact * (1 - exact) / count) + 2 / count).all()


@pytest.mark.parametrize(
    ("season", "gender", "size"), [(2016, "women", 64), (2016, "men", 68), (2027, "men", 76)]
)
def test_any_field_size(simulated, season, gender, size):
    bracket = mmkit.bracket(by_seed(simulated, season, gender), simulated)
    assert len(bracket.advancement) == size
    assert bracket.advancement.iloc[:, 2:].sum().tolist() == pytest.approx([64, 32, 16, 8, 4, 2, 1])
    check_against_simulation(bracket)
    html = to_html(bracket_page([bracket]))
    assert html.count('<div class="game">') == size  # every game, and the champion's box


@pytest.mark.parametrize(("season", "size"), [(1995, 64), (2005, 65), (2016, 68)])
def test_real_fields(kaggle, season, size):
    bracket = mmkit.bracket(hindsight(kaggle, season), kaggle)
    assert (len(bracket.advancement), bracket.points) == (size, {"favourites": 1920, "best": 1920})
    check_against_simulation(mmkit.bracket(by_seed(kaggle, season), kaggle))


def test_the_slots_table_pairs_the_regions(simulated):
    swap = {"R4X1": "R4Y1", "R4Y1": "R4X1"}
    crossed = simulated["men"].edited(
        lambda name, table: (
            table.replace({"StrongSeed": swap, "WeakSeed": swap}) if name == "slots" else table
        )
    )
    table = mmkit.bracket(
        by_seed(simulated, 2016), mmkit.Dataset("crossed", {"men": crossed})
    ).advancement
    assert table.Final[table.Seed.str[0].isin(["W", "Y"])].sum() == pytest.approx(1)


def test_a_perfect_bracket_scores_1920(simulated):
    assert mmkit.bracket(hindsight(simulated, 2027), simulated).points == {
        "favourites": 1920,
        "best": 1920,
    }


def test_espn_points_by_hand(simulated):
    bracket = mmkit.bracket(hindsight(simulated, 2016), simulated)
    perfect, tree = bracket.picks["best"], bracket.tree
    # Pick the champion's first victim to win three games, and then the team that it would have met.
    champion = bracket.results["R6CH"]
    path = [tree.index[slot.name] for slot in tree.path(champion)[-6:]]
    picks, victim = perfect.copy(), perfect[-1] ^ 1
    picks[path[:3]] = victim
    picks[path[3:]] = next(perfect[game] for game in tree.games[path[3]].feeders if game != path[2])
    by_hand = 31 * 10 + 15 * 20 + 7 * 40 + 3 * 80 + 1 * 160
    assert bracket.earned(picks) == by_hand == 1290
    assert (
        one_hot(tree, picks[:, None], bracket.worth).T @ one_hot(tree, perfect[:, None])
    ).item() == by_hand


def test_real_espn_points_by_hand(kaggle):
    """In 2016 the better seed won 19 first-round games. Of seeds 1-4, 10 made the Sweet 16; of seeds 1-2, 6
    made the Elite 8; and of the top seeds, only North Carolina made the Final Four. It lost the final."""
    bracket = mmkit.bracket(by_seed(kaggle, 2016), kaggle, locks="North Carolina")
    assert bracket.points["favourites"] == 19 * 10 + 10 * 20 + 6 * 40 + 1 * 80 + 1 * 160


def test_a_forfeit_advances_its_winner(simulated):
    forecast, games = hindsight(simulated, 2016), simulated["men"].table("tourney_games", 2016)
    forfeited = games[games.DayNum == 136].LTeamID.iloc[0]
    data = without(simulated, lambda table: (table.Season == 2016) & (table.LTeamID == forfeited))
    assert mmkit.bracket(forecast, data).points["best"] == 1920


def test_oregon_advances_in_2021(kaggle):
    forecast = by_seed(kaggle, 2021)
    points = [
        mmkit.bracket(forecast, kaggle, locks=[f"{team}:1"]).points for team in ("Oregon", "VCU")
    ]
    assert points[0]["favourites"] - points[1]["favourites"] == 10
    assert len(mmkit.bracket(forecast, kaggle).played) == 63


def test_results_reach_the_odds_only_when_asked(simulated):
    forecast = by_seed(simulated, 2027)
    seen, blind = (
        mmkit.bracket(forecast, d)
        for d in (simulated, without(simulated, lambda t: t.Season == 2027))
    )
    assert seen.advancement.equals(blind.advancement) and blind.points is None
    for name, picks in seen.picks.items():
        assert (
            seen.sheet(picks)
            .drop(columns="Right")
            .equals(blind.sheet(blind.picks[name]).drop(columns="Right"))
        )
    later = mmkit.bracket(forecast, simulated, after_round=2)
    assert sorted(later.advancement["Sweet 16"]) == [0] * 60 + [1] * 16
    assert later.advancement["Elite 8"].max() < 1
    assert later.sheet(later.picks["favourites"]).query("Round <= 2").Right.all()


def test_named_winners_stand_in_for_missing_results(simulated):
    forecast, games = by_seed(simulated, 2016), simulated["men"].table("tourney_games", 2016)
    blind = without(simulated, lambda table: table.Season == 2016)
    named = mmkit.bracket(forecast, blind, won=games[games.DayNum <= 138].WTeamID)
    assert named.advancement.equals(mmkit.bracket(forecast, simulated, after_round=2).advancement)
    assert named.points["best"] == 32 * 10 + 16 * 20


def test_locks_fix_picks_and_leave_the_odds(simulated):
    forecast, league = by_seed(simulated, 2016), simulated["men"]
    underdog = league.field(2016).seeds["W16b"]
    free, locked = (
        mmkit.bracket(forecast, simulated, locks=x) for x in ([], [f"{league.names[underdog]}:3"])
    )
    assert locked.advancement.equals(free.advancement)
    for picks in locked.picks.values():
        assert locked.sheet(picks).query("Seed == 'W16'").Round.tolist() == [1, 2, 3]


def test_the_command_gives_one_gender_or_both(simulated, cli):
    file = save(*(by_seed(simulated, 2027, gender) for gender in ("men", "women")))
    both = json.loads(cli("bracket", file, "--json").stdout)
    result = cli("bracket", file, "--gender", "women", "--json", "--report", "bracket.html")
    women = json.loads(result.stdout)
    assert women == both["women"] and women["simulated"] and "SIMULATED" in result.stderr
    assert {team["team_id"] for team in women["teams"]} == set(simulated["women"].field(2027).teams)
    assert sum(team["champion"] for team in women["teams"]) == pytest.approx(1)
    assert women["best"]["points"] == sum(
        10 * 2 ** (p["round"] - 1) for p in women["best"]["picks"] if p["right"]
    )
    assert "Opening games" in Path("bracket.html").read_text()


def test_names_stay_text(simulated):
    league = simulated["men"].edited(
        lambda name, t: t.assign(TeamName="<img src=x>") if name == "teams" else t
    )
    html = to_html(
        bracket_page(
            [mmkit.bracket(by_seed(simulated, 2016), mmkit.Dataset("odd", {"men": league}))]
        )
    )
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
    teams = {
        key: [text.format(**seeds) for text in options[key]]
        for key in options.keys() & {"locks", "won"}
    }
    with pytest.raises(mmkit.MmkitError, match=message):
        mmkit.bracket(by_seed(simulated, 2016), simulated, **options | teams)
