"""The algorithms on a tree, against every way in which a small tournament can be played."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mmkit
from mmkit.brackets.bracket import Scoring
from mmkit.brackets.tree import Tree, best, draw, favourites, shares_of

# Eight places, two of them filled by opening games.
SEEDS = ["W01", "W02", "W03", "W04", "W05", "W06a", "W06b", "W07", "W08a", "W08b"]
SLOTS = {f"R1W{n}": (f"W0{n}", f"W0{9 - n}") for n in range(1, 5)}
SLOTS |= {"R2W1": ("R1W1", "R1W4"), "R2W2": ("R1W2", "R1W3"), "R3W1": ("R2W1", "R2W2")}
SMALL = Tree(mmkit.Field({seed: 100 + number for number, seed in enumerate(SEEDS)}, SLOTS))


def completed(above_diagonal):
    upper = np.triu(above_diagonal, 1)
    return upper + np.tril(1 - upper.T, -1)


def random_matrix(seed):
    return completed(np.random.default_rng(seed).random((len(SEEDS), len(SEEDS))))


def every_tournament(matrix):
    """Each way to play the small tree: its chance, and the position of each slot's winner."""
    field = SMALL.field
    for upsets in product((False, True), repeat=len(field.slots)):
        holders = {seed: position for position, seed in enumerate(field.labels)}
        chance = 1.0
        for slot, upset in zip(field.slots, upsets, strict=True):
            winner = holders[slot.weak if upset else slot.strong]
            loser = holders[slot.strong if upset else slot.weak]
            holders[slot.name] = winner
            chance *= matrix[winner, loser]
        yield chance, holders


@given(st.integers(0, 10**6))
def test_advancement_agrees_with_brute_force(seed):
    matrix = random_matrix(seed)
    expected = np.zeros((4, len(SEEDS)))
    for chance, holders in every_tournament(matrix):
        for place in SMALL.places:
            expected[0, holders[place]] += chance
        for game in SMALL.games:
            expected[game.slot.round, holders[game.slot.name]] += chance
    assert SMALL.advancement(matrix) == pytest.approx(expected)


@given(st.integers(0, 10**6), st.lists(st.integers(0, 9), min_size=3, max_size=3), st.booleans())
def test_best_bracket_agrees_with_brute_force(seed, bonus, locked):
    matrix = random_matrix(seed)
    points = [1, 2, 5]
    chances, all_holders = zip(*every_tournament(matrix), strict=True)
    played = SMALL.place_of[[[holders[slot] for slot in SMALL.index] for holders in all_holders]]
    worth = np.array(points)[SMALL.rows] + np.array(bonus)[SMALL.rows] * SMALL.lines[played]

    brackets = np.unique(played, axis=0)
    locks = {}
    if locked:
        locks = dict.fromkeys(["R1W2", "R2W2"], SMALL.field.seeds["W07"])
        brackets = brackets[brackets[:, SMALL.index["R2W2"]] == SMALL.places.index("W07")]
    means = {tuple(picks): chances @ ((played == picks) * worth).sum(axis=1) for picks in brackets}

    wins = SMALL.by_place(SMALL.advancement(matrix)[1:])
    found = best(SMALL, wins * Scoring(points, bonus).worth(SMALL), SMALL.possible(locks))
    assert means[tuple(found)] == pytest.approx(max(means.values()))


def test_a_played_game_gives_the_conditional_chances():
    matrix = random_matrix(1)
    team = SMALL.field.seeds["W07"]
    expected = np.zeros(len(SEEDS))
    for chance, holders in every_tournament(matrix):
        if SMALL.field.teams[holders["R1W2"]] == team:
            expected[holders["R3W1"]] += chance
    found = SMALL.advancement(SMALL.given(matrix, {"R1W2": team}))[-1]
    assert found == pytest.approx(expected / expected.sum())


def test_favourites_and_the_best_bracket_can_differ():
    slots = {"A": ("W01", "W04"), "B": ("W02", "W03"), "F": ("A", "B")}
    tree = Tree(mmkit.Field({f"W0{n}": n for n in range(1, 5)}, slots))
    # The rows and columns are seeds 1, 4, 2 and 3.
    matrix = completed([[0, 0.51, 0.55, 0.55], [0, 0, 0.5, 0.5], [0, 0, 0, 0.99], [0, 0, 0, 0]])
    anything = tree.possible({})
    chances = tree.advancement(matrix)[1:]
    assert tree.places[favourites(tree, matrix, anything)[-1]] == "W01"
    assert tree.places[best(tree, chances, anything)[-1]] == "W02"


@given(st.integers(0, 10**6))
def test_drawn_brackets_are_consistent_and_match_the_shares(seed):
    shares = SMALL.by_place(SMALL.advancement(random_matrix(seed))[1:])
    picks = draw(SMALL, shares, 40_000, np.random.default_rng(seed))
    assert shares_of(SMALL, picks) == pytest.approx(shares, abs=0.012)

    holders = {name: place for place, name in enumerate(SMALL.places)}
    for game, picked in zip(SMALL.games, picks, strict=True):
        assert np.all((picked == holders[game.slot.strong]) | (picked == holders[game.slot.weak]))
        holders[game.slot.name] = picked
