"""The entry most likely to win a pool."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from mmkit.brackets.bracket import Bracket, best
from mmkit.brackets.bracket import bracket as open_bracket
from mmkit.brackets.by_round import BY_SEED, consistent, read_shares, seed_shares
from mmkit.brackets.tree import Marks, Picks
from mmkit.contests.contest import (
    Contest,
    Prospects,
    check_effort,
    checked_prizes,
    places_to_aim_at,
)
from mmkit.data.forecast import Floats, Forecast
from mmkit.loading.load import Data
from mmkit.notes import Result, noted, notice, track
from mmkit.tables.files import TableSource, table_file
from mmkit.workers import one_thread

SOFTNESS = 0.08  # as a share of the bar's standard deviation
FINALISTS = 8  # from each half of the bracket
CLIMBS = 6  # from the best starts, and again from the best starts with different champions
NEAR = 0.08  # the share of tournaments on which changes are shortlisted
SHORTLIST = 4  # changes from each round
MAX_STEPS = 30


def search_picks(contest: Contest, tournaments: int, random: np.random.Generator) -> Picks:
    """Try the best bracket for each likely final, then improve the most promising ones pick by pick."""
    trial = _Trial(contest, tournaments, random)
    starts = _starts(contest)
    starts = starts[:, np.argsort(-trial.merit(starts), kind="stable")]
    _, firsts = np.unique(starts[-1], return_index=True)
    chosen = starts.T[np.union1d(np.sort(firsts)[:CLIMBS], np.arange(starts.shape[1])[:CLIMBS])]
    peaks = np.column_stack([trial.climb(start) for start in track(chosen, "Improving entries")])
    return np.asarray(peaks[:, trial.merit(peaks).argmax()])


def _starts(contest: Contest) -> Picks:
    bracket, tree = contest.bracket, contest.tree
    odds = np.where(
        bracket.allowed[-2], bracket.chances[-2], -1
    )  # a locked finalist leads, however unlikely
    halves = [side.start + np.argsort(-odds[side])[:FINALISTS] for side in tree.games[-1].sides]
    starts = [bracket.picks["best"]]
    for pair in product(*halves):
        for champion in pair:
            if bracket.allowed[-1, champion] and bracket.allowed[-2, pair].all():
                allowed = bracket.allowed.copy()
                allowed[-2:] = False
                allowed[-2, pair] = allowed[-1, champion] = True
                starts.append(best(tree, bracket.chances * bracket.worth, allowed))
    return np.column_stack(starts)


def _bar(scores: Marks, rank: int) -> tuple[Marks, Floats]:
    """In each row, the score at this rank, and the chance that a tie with it gets that rank or better."""
    if rank > 1:
        scores.partition(-rank)
    bar = scores[:, : scores.shape[1] + 1 - rank].max(axis=1, keepdims=True)
    ahead = (scores[:, scores.shape[1] + 1 - rank :] > bar).sum(axis=1)
    return bar[:, 0], (rank - ahead) / ((scores == bar).sum(axis=1, dtype=np.int32) + 1)


class _Trial:
    def __init__(self, contest: Contest, count: int, random: np.random.Generator) -> None:
        self.contest, self.tree = contest, contest.tree
        pools, each = contest.split(count)
        ranks = places_to_aim_at(contest.payout, contest.size, pools)
        self.played = np.empty((pools * each, contest.worth.size), np.float32)
        self.bar, tie_share = np.empty((2, pools * each), np.float32)
        drawn = track(contest.pools(pools, each, random), "Simulating rivals", pools)
        for number, (rivals, played) in enumerate(drawn):
            rows = slice(number * each, (number + 1) * each)
            self.played[rows] = played
            self.bar[rows], tie_share[rows] = _bar(played @ rivals.T, ranks[number])
        self.softness = SOFTNESS * float(self.bar.std()) or 1.0
        self.bar += self.softness * np.log(
            1 / tie_share - 1
        )  # so that a tie earns its share, not a half

    def merit(self, entries: Picks) -> Floats:
        scorers = self.contest.scorers(entries)
        batches = [slice(start, start + 4096) for start in range(0, len(self.bar), 4096)]
        merits = [self._merit(scorers, self.played[rows], self.bar[rows]) for rows in batches]
        return np.asarray(np.sum(merits, axis=0))

    def _merit(self, scorers: Marks, played: Marks, bar: Marks) -> Floats:
        lead = scorers @ played.T - bar
        return np.asarray(np.tanh(lead / (2 * self.softness)).sum(axis=1, dtype=float))

    def climb(self, entry: Picks) -> Picks:
        for _ in range(MAX_STEPS):
            # Small changes matter only where the entry is near the bar, so shortlist them there.
            lead = self.played @ self.contest.scorers(entry[:, None])[0] - self.bar
            near = np.argsort(np.abs(lead))[: int(NEAR * len(lead))]
            moves = self._moves(entry)
            if not moves.size:
                break
            promise = self._merit(self.contest.scorers(moves), self.played[near], self.bar[near])
            ranked = moves[:, np.argsort(-promise)]
            depth = np.where(ranked != entry[:, None], self.tree.rows[:, None], 0).max(axis=0)
            options = np.column_stack(
                [entry, *(ranked[:, depth == row][:, :SHORTLIST] for row in set(depth))]
            )
            merits = self.merit(options)
            if merits.argmax() == 0:
                break
            entry = options[:, merits.argmax()]
        return entry

    def _moves(self, entry: Picks) -> Picks:
        """Every way to hand one game, and the later wins of its present winner, to another place."""
        games, allowed = self.tree.games, self.contest.bracket.allowed
        starts, stops = np.array([(game.places.start, game.places.stop) for game in games]).T
        rows, moves = self.tree.rows, [entry]
        for game, holder in zip(games, entry, strict=True):
            later = (rows >= game.row) & (entry == holder)
            for place in range(game.places.start, game.places.stop):
                earlier = (rows < game.row) & (starts <= place) & (place < stops)
                moves.append(np.where(earlier | later, np.uint8(place), entry))
        table = np.column_stack(moves)
        return table[
            :, allowed[rows[:, None], table].all(axis=0) & (table != entry[:, None]).any(axis=0)
        ]


LARGE_POOL = 2000


@dataclass(frozen=True, eq=False)
class Pool(Result):
    """`picks` and `prospects` have our "entry", then the bracket's "best" and "favourites"."""

    bracket: Bracket
    entries: int
    payout: Floats
    shares: Floats
    """How often rivals pick each place in each round."""
    rivals: str
    """Where the shares came from."""
    picks: dict[str, Picks]
    prospects: dict[str, Prospects]
    simulations: int
    """The fresh tournaments behind `prospects`."""


@noted
def pool(
    forecast: Forecast | TableSource,
    data: Data = None,
    season: int | None = None,
    gender: str | None = None,
    *,
    entries: int = 100,
    payout: Sequence[float] = (1,),
    shares: TableSource | None = None,
    aliases: TableSource | None = None,
    seed: int = 0,
    effort: float = 1,
    **options: Any,
) -> Pool:
    """Search for the entry with the highest expected prize in a pool of `entries`, ours included.

    `payout` lists the prizes from first place down. Rivals follow the pick `shares` in a file, or else seeds.
    `effort` scales the number of simulations. Other `options` are those of `bracket`.
    """
    prizes = checked_prizes(payout, entries)
    check_effort(effort, seed)
    bracket = open_bracket(forecast, data, season, gender, aliases=aliases, **options)
    public = seed_shares(bracket.tree) if shares is None else read_shares(shares, bracket, aliases)
    contest = Contest(bracket, consistent(bracket, public), entries, prizes)

    searching, checking, choosing = np.random.SeedSequence(seed).spawn(3)
    searched, fresh = _budget(entries, len(prizes), effort)
    plain = {name: bracket.picks[name] for name in ("best", "favourites")}
    # Scores are whole numbers, so threads cannot change them; but only a large pool's products repay threads.
    with nullcontext() if entries >= LARGE_POOL else one_thread():
        # The search can be fooled by its own luck, so its entry must win a run-off by more than the error.
        picks = {"entry": search_picks(contest, searched, np.random.default_rng(searching))} | plain
        found, *others = _prospects(contest, picks, fresh // 3, choosing).values()
        if any(found.prize - other.prize <= other.prize_gap_error for other in others):
            picks["entry"] = plain["best" if others[0].prize >= others[1].prize else "favourites"]
        prospects = _prospects(contest, picks, fresh, checking)
        leader = max(picks, key=lambda name: prospects[name].prize)
        if leader != "entry":
            notice(
                "The entry was chosen in a close call on these figures, which may flatter it by their error."
            )
            picks["entry"] = picks[leader]
            prospects = _prospects(contest, picks, fresh, checking)
    rivals = BY_SEED if shares is None else table_file(shares).name
    notice(f"Rivals are drawn from {rivals}.")
    return Pool(
        bracket,
        entries,
        prizes,
        contest.shares,
        rivals,
        picks,
        prospects,
        math.prod(contest.split(fresh)),
    )


def _prospects(
    contest: Contest, picks: dict[str, Picks], tournaments: int, seed: np.random.SeedSequence
) -> dict[str, Prospects]:
    """The same `seed` plays the same pools."""
    found = contest.prospects(
        np.column_stack([*picks.values()]), tournaments, np.random.default_rng(seed)
    )
    return dict(zip(picks, found, strict=True))


def _budget(entries: int, prizes: int, effort: float) -> tuple[int, int]:
    """Tournaments to search on and to check on. Wins are rarer in a large pool, and dearer to simulate."""
    searched = min(np.interp(np.log10(entries), [2, 4], [50_000, 100_000]), 3e9 / entries)
    fresh = min(np.interp(np.log10(entries), [2, 4], [200_000, 600_000]), 2e7 / prizes + 20_000)
    return int(effort * searched), int(effort * fresh)
