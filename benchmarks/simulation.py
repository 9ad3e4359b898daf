"""Simulating tournaments and scoring a pool, in CPU time, beside bigdance (`pip install bigdance`).

Both get the same 64 Elo ratings, so bigdance fetches nothing.
"""

import time

import numpy as np
from bigdance import Bracket, Pool, Team
from threadpoolctl import threadpool_limits

from mmkit import Field
from mmkit.brackets.bracket import Scoring
from mmkit.brackets.tree import Tree, one_hot

ENTRIES = 100
BATCH = 2000  # tournaments that are scored at once
REPEATS = 3

random = np.random.default_rng(0)
SEEDS = [f"{region}{line:02}" for region in "WXYZ" for line in range(1, 17)]
ELO = {seed: 2000 - 35 * int(seed[1:]) + float(random.normal(0, 30)) for seed in SEEDS}
TREE = Tree(Field({seed: number for number, seed in enumerate(SEEDS)}))
RATINGS = TREE.field.labels.map(ELO).to_numpy()
MATRIX = 1 / (1 + 10 ** ((RATINGS - RATINGS[:, None]) / 400))  # Elo's chance of a win


def their_bracket() -> Bracket:
    return Bracket([Team(seed, int(seed[1:]), seed[0], ELO[seed], "Conference") for seed in SEEDS])


def their_tournaments(count: int) -> None:
    bracket = their_bracket()
    for _ in range(count):
        bracket.simulate_tournament()


def their_pool(count: int) -> None:
    pool = Pool(their_bracket())
    for number in range(ENTRIES):
        # Each is filled in once, as ours are.
        pool.add_entry(f"entry {number}", their_bracket(), simulate=False)
    pool.simulate_pool(count)


def our_tournaments(count: int) -> None:
    TREE.simulate(MATRIX, count, random)


def our_pool(count: int) -> None:
    """As theirs does: play the tournaments, score every entry, and split wins among the leaders."""
    entries = TREE.simulate(MATRIX, ENTRIES, random)
    played = TREE.simulate(MATRIX, count, random)

    worths = one_hot(TREE, entries, Scoring().worth(TREE)).T
    batches = np.array_split(played, count // BATCH, axis=1)
    points = np.hstack([worths @ one_hot(TREE, batch) for batch in batches])

    leaders = points == points.max(axis=0)
    wins = leaders @ (1 / leaders.sum(axis=0, dtype=np.float32))
    assert np.isclose(wins.sum(), count, rtol=1e-3)


def rate(job, count: int) -> float:
    """Tournaments a second, in the best of a few runs."""
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        job(count)
        times.append(time.process_time() - start)
    return count / min(times)


def show(task: str, ours: float, theirs: float) -> None:
    print(f"{task}: mmkit {ours:,.0f} tournaments/s, bigdance {theirs:,.0f}: {ours / theirs:,.0f}x")


if __name__ == "__main__":
    with threadpool_limits(1):
        show("Simulate", rate(our_tournaments, 1_000_000), rate(their_tournaments, 2_000))
        show(f"Score a {ENTRIES}-entry pool", rate(our_pool, 100_000), rate(their_pool, 200))
