"""The bracket with the highest expected prize in a pool.

Rivals' brackets are drawn from the public's pick shares. In each simulated tournament a rival's
score is the *bar* to beat, and an entry's *lead* is how far above that it scores.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np

from mmkit.brackets.bracket import ESPN, Bracket, Teams, bracket
from mmkit.brackets.by_round import BY_SEED, consistent, read_shares, seed_shares
from mmkit.brackets.tree import OneHot, Picks, best, draw, one_hot
from mmkit.contests.contest import (
    Batches,
    Contest,
    Placings,
    check_effort,
    checked_prizes,
    estimate,
    top,
)
from mmkit.data.forecast import Floats, Forecast
from mmkit.loading.load import Data
from mmkit.notes import Result, noted, notice, track
from mmkit.tables.files import TableSource, table_file
from mmkit.workers import one_thread

LARGE_POOL = 2000  # entries, from which the products of matrices repay threads
MIN_BATCHES = 50
MAX_BATCHES = 2000
BLOCK = 8192  # brackets that are drawn at a time
SCORING_BLOCK = 4096  # tournaments that the search scores at a time
# The rivals that are ranked in the first stage, and the most in any stage.
FIRST_STAGE = 100
LARGEST_STAGE = 2048
MAX_SCORE = 2**23  # single precision adds whole numbers exactly up to twice this

FINALISTS = 8  # from each half of the bracket
CLIMBS = 6  # from the best starts, and again from the best starts with different champions
MAX_STEPS = 30
SOFTNESS = 0.08  # how wide "near the bar" is, as a share of the bar's standard deviation
NEAR = 0.08  # the share of tournaments on which changes are shortlisted
SHORTLIST = 4  # changes from each round


@dataclass(frozen=True)
class Prospects:
    """What one bracket can expect in a pool. Each error is a standard error.

    Attributes
    ----------
    win, win_error : float
        The chance of first place, in which a tie of k entries counts 1 / k.
    prize, prize_error : float
        The expected prize.
    gap_error, prize_gap_error : float
        The errors of the gaps in `win` and in `prize` to our entry, which met the same luck.
    """

    win: float
    win_error: float
    prize: float
    prize_error: float
    gap_error: float
    prize_gap_error: float


@dataclass(frozen=True, eq=False)
class Pool(Result):
    """The entry with the highest expected prize in a bracket pool. `pool` returns it.

    Attributes
    ----------
    contest : PoolContest
        What was played for: its `entries`, its `prizes` and the rivals' pick `shares`.
    rivals : str
        Where the shares came from.
    picks : dict of ndarray
        Our "entry", then the bracket's "best" and "favourites". `bracket.sheet` names the teams.
    prospects : dict of Prospects
        For each of `picks`, its chance to `win` and its expected `prize`, with their errors.
    simulations : int
        The fresh tournaments behind `prospects`.
    """

    contest: PoolContest = field(repr=False)
    rivals: str
    picks: dict[str, Picks]
    prospects: dict[str, Prospects]
    simulations: int

    @property
    def bracket(self) -> Bracket:
        """The tournament under our forecast."""
        return self.contest.bracket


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
    points: Sequence[float] = ESPN,
    seed_bonus: Sequence[float] | float = 0,
    locks: Teams = (),
    won: Teams = (),
    after_round: int | None = None,
    results: TableSource | None = None,
    aliases: TableSource | None = None,
    seed: int = 0,
    effort: float = 1,
) -> Pool:
    """Search for the bracket with the highest expected prize in a pool.

    Parameters
    ----------
    forecast, data, season, gender
        The tournament and its chances, as for `bracket`.
    entries : int, default 100
        The size of the pool, with our entry.
    payout : list of float, default (1,)
        Prizes from first place down. Tied entries split the prizes that they cover.
    shares : path or DataFrame, optional
        How often the public picks each team in each round. By default, rivals go by seeds.
    points, seed_bonus
        The pool's scoring, as for `bracket`.
    locks, won, after_round, results
        The picks that are fixed and the games that are taken as played, as for `bracket`.
    aliases : path or DataFrame, optional
        A table of Alias and Team, for names that Kaggle does not know.
    seed : int, default 0
        The same seed gives the same entry.
    effort : float, default 1
        Scales the number of simulations, from 0.01 to 4.

    Returns
    -------
    Pool

    Examples
    --------
    >>> data = mmkit.simulate()
    >>> run = mmkit.forecast(2016, data, gender="men")
    >>> found = mmkit.pool(run.forecast, data, entries=20, effort=0.02)
    >>> found.prospects["entry"].win > 1 / 20
    True
    >>> len(found.bracket.sheet(found.picks["entry"]))
    63
    """
    prizes = checked_prizes(payout, entries)
    check_effort(effort, seed)
    tournament = bracket(
        forecast,
        data,
        season,
        gender,
        points=points,
        seed_bonus=seed_bonus,
        locks=locks,
        won=won,
        after_round=after_round,
        results=results,
        aliases=aliases,
    )

    if shares is None:
        public = seed_shares(tournament.tree)
        rivals = BY_SEED
    else:
        public = read_shares(shares, tournament, aliases)
        rivals = table_file(shares).name
    contest = PoolContest(entries, prizes, tournament, consistent(tournament, public))

    # Scores are whole numbers, so threads cannot change them.
    with nullcontext() if entries >= LARGE_POOL else one_thread():
        found = _find_entry(contest, rivals, effort, seed)
    notice(f"Rivals are drawn from {rivals}.")
    return found


@dataclass(frozen=True, eq=False)
class PoolContest(Contest):
    """A contest among brackets, which the most points win.

    Attributes
    ----------
    entries : int
        Ours and its rivals.
    prizes : ndarray
        From first place down.
    bracket : Bracket
        The chances that the games follow, and the points for each pick.
    shares : ndarray
        How often rivals pick each place in each round.
    """

    bracket: Bracket
    shares: Floats

    def batches(self, tournaments: int) -> Batches:
        """Split the tournaments. A small pool gets many batches: rivals are much of its luck."""
        # Drawing rivals takes time too, so a batch should have 20 tournaments or so.
        most = min(MAX_BATCHES, tournaments // 20 + MIN_BATCHES)
        count = int(np.clip(tournaments // self.entries, MIN_BATCHES, most))
        return Batches.split(tournaments, count)

    def points(self, entries: Picks) -> OneHot:
        """A row for each entry, whose product with a tournament's one-hot row is its score."""
        return one_hot(self.bracket.tree, entries, self._whole_points).T

    def draw(
        self, batches: Batches, random: np.random.Generator
    ) -> Iterator[tuple[OneHot, OneHot]]:
        """For each batch, the `points` of fresh rivals, and a one-hot row for each tournament."""
        tree = self.bracket.tree
        together = max(BLOCK // max(batches.size, self.entries), 1)
        for done in range(0, batches.count, together):
            count = min(together, batches.count - done)
            rivals = self.points(draw(tree, self.shares, count * (self.entries - 1), random))
            winners = tree.simulate(self.bracket.matrix, count * batches.size, random)
            played = one_hot(tree, winners).T
            yield from zip(np.split(rivals, count), np.split(played, count), strict=True)

    def play(self, entries: Picks, batches: Batches, random: np.random.Generator) -> Placings:
        """Enter each column of `entries` alone, against the same rivals in the same games."""
        ours = self.points(entries)
        shape = (len(ours), batches.count, batches.size)
        placings = Placings(ahead=np.empty(shape, np.int32), level=np.empty(shape, np.int32))
        drawn = track(self.draw(batches, random), "Playing fresh pools", batches.count)
        for batch, (rivals, played) in enumerate(drawn):
            in_batch = self.rank(ours, rivals, played)
            placings.ahead[:, batch] = in_batch.ahead
            placings.level[:, batch] = in_batch.level
        return placings

    def rank(self, ours: OneHot, rivals: OneHot, played: OneHot) -> Placings:
        """The placings of our entries in one batch.

        A few rivals put all our entries out of the prizes in most tournaments. So rivals come in
        growing stages, and the count stops in the tournaments where that has happened.
        """
        scores = ours @ played.T
        ahead = np.zeros(scores.shape, np.int32)
        level = np.zeros(scores.shape, np.int32)
        undecided = np.arange(len(played))
        start = 0
        while start < len(rivals) and len(undecided):
            stop = start + min(max(3 * start, FIRST_STAGE), LARGEST_STAGE)
            theirs = rivals[start:stop] @ played.T
            for entry, own in enumerate(scores[:, undecided]):
                ahead[entry, undecided] += (theirs > own).sum(axis=0, dtype=np.int16)
                level[entry, undecided] += (theirs == own).sum(axis=0, dtype=np.int16)

            in_the_prizes = ahead[:, undecided].min(axis=0) < len(self.prizes)
            undecided = undecided[in_the_prizes]
            start = stop
            if start < len(rivals):
                played = played[in_the_prizes]
        return Placings(ahead, level)

    def prospects(self, placings: Placings) -> list[Prospects]:
        """What each of the entries can expect. Gaps are to the first of them."""
        first_wins = placings.winnings(top(1), 0)
        first_prizes = placings.winnings(self.prizes, 0)
        found = []
        for entry in range(len(placings.ahead)):
            wins = placings.winnings(top(1), entry)
            prizes = placings.winnings(self.prizes, entry)
            gap_error = estimate(wins - first_wins).error
            prize_gap_error = estimate(prizes - first_prizes).error
            found.append(Prospects(*estimate(wins), *estimate(prizes), gap_error, prize_gap_error))
        return found

    @cached_property
    def _whole_points(self) -> Floats:
        """Ties must be exact, so points become whole numbers of the finest unit that fits."""
        worth = self.bracket.worth
        most = sum(worth[game.row, game.places].max() for game in self.bracket.tree.games)
        decimals = np.floor(np.log10(MAX_SCORE / most))
        return np.asarray(np.round(worth * 10**decimals))


def _find_entry(contest: PoolContest, rivals: str, effort: float, seed: int) -> Pool:
    """Search, confirm the result in a run-off, and measure it: each on its own tournaments."""
    searching, checking, choosing = np.random.SeedSequence(seed).spawn(3)
    to_search, to_check = _tournaments(contest, effort)
    plain = {name: contest.bracket.picks[name] for name in ("best", "favourites")}
    entry = search_picks(contest, contest.batches(to_search), np.random.default_rng(searching))
    picks = {"entry": entry, **plain}

    # The search can be fooled by its own luck, so its entry must win by more than the error.
    run_off = _prospects(contest, picks, contest.batches(to_check // 3), choosing)
    ours = run_off["entry"].prize
    if any(ours - run_off[name].prize <= run_off[name].prize_gap_error for name in plain):
        picks["entry"] = plain[max(plain, key=lambda name: run_off[name].prize)]

    batches = contest.batches(to_check)
    prospects = _prospects(contest, picks, batches, checking)
    leader = max(picks, key=lambda name: prospects[name].prize)
    if leader != "entry":
        notice(
            "The entry was chosen in a close call on these figures, "
            "which may flatter it by their error."
        )
        picks["entry"] = picks[leader]
        prospects = _prospects(contest, picks, batches, checking)
    return Pool(contest, rivals, picks, prospects, batches.tournaments)


def _tournaments(contest: PoolContest, effort: float) -> tuple[int, int]:
    """How many to search on, and how many to check on."""
    # Wins are rarer in a large pool, so the numbers grow from 100 entries to 10,000.
    magnitude = np.log10(contest.entries)
    to_search = float(np.interp(magnitude, [2, 4], [50_000, 100_000]))
    to_check = float(np.interp(magnitude, [2, 4], [200_000, 600_000]))
    # The search scores every rival, and the check scores more of them the more prizes there are.
    to_search = min(to_search, 3e9 / contest.entries)
    to_check = min(to_check, 2e7 / len(contest.prizes) + 20_000)
    return int(effort * to_search), int(effort * to_check)


def _prospects(
    contest: PoolContest, picks: dict[str, Picks], batches: Batches, seed: np.random.SeedSequence
) -> dict[str, Prospects]:
    """The same `seed` gives the same rivals and tournaments."""
    entries = np.column_stack(list(picks.values()))
    placings = contest.play(entries, batches, np.random.default_rng(seed))
    return dict(zip(picks, contest.prospects(placings), strict=True))


def search_picks(contest: PoolContest, batches: Batches, random: np.random.Generator) -> Picks:
    """Try the best bracket for each likely final, and improve the most promising pick by pick."""
    search = _PoolSearch(contest, batches, random)
    starts = _starts(contest.bracket)
    ranked = starts[:, np.argsort(-search.merit(starts), kind="stable")]

    champions = ranked[-1]
    _, best_for_each_champion = np.unique(champions, return_index=True)
    best_overall = np.arange(len(champions))[:CLIMBS]
    chosen = np.union1d(best_overall, np.sort(best_for_each_champion)[:CLIMBS])

    climbed = [search.climb(ranked[:, start]) for start in track(chosen, "Improving entries")]
    peaks = np.column_stack(climbed)
    return np.asarray(peaks[:, search.merit(peaks).argmax()])


def _starts(tournament: Bracket) -> Picks:
    """The bracket with the highest expected score, overall and for each likely final."""
    tree = tournament.tree
    final = tree.games[-1]
    semifinals = final.row - 1
    # A locked finalist leads its half, however unlikely it is.
    chances = np.where(tournament.allowed[semifinals], tournament.chances[semifinals], -1)
    halves = [half.start + np.argsort(-chances[half])[:FINALISTS] for half in final.sides]
    expected_points = tournament.chances * tournament.worth

    starts = [tournament.picks["best"]]
    for finalists in product(*halves):
        if not tournament.allowed[semifinals, finalists].all():
            continue
        for champion in finalists:
            if tournament.allowed[final.row, champion]:
                allowed = tournament.allowed.copy()
                allowed[semifinals:] = False
                allowed[semifinals, finalists] = True
                allowed[final.row, champion] = True
                starts.append(best(tree, expected_points, allowed))
    return np.column_stack(starts)


class _PoolSearch:
    """One sample of tournaments with a bar in each, on which entries are judged and improved."""

    def __init__(self, contest: PoolContest, batches: Batches, random: np.random.Generator) -> None:
        self.contest = contest
        self.tree = contest.bracket.tree
        self.played = np.empty((batches.tournaments, contest.shares.size), np.float32)
        self.bars = np.empty(batches.tournaments, np.float32)
        tie_shares = np.empty(batches.tournaments, np.float32)

        aims = contest.places_to_aim_at(batches.count)
        drawn = track(contest.draw(batches, random), "Simulating rivals", batches.count)
        for batch, (rivals, played) in enumerate(drawn):
            rows = slice(batch * batches.size, (batch + 1) * batches.size)
            self.played[rows] = played
            self.bars[rows], tie_shares[rows] = _bar(played @ rivals.T, aims[batch])

        self.width = SOFTNESS * float(self.bars.std()) or 1.0
        # Merit is a logistic curve of the lead. This shift gives a tie its share, and not a half.
        self.bars += self.width * np.log(1 / tie_shares - 1)

    def merit(self, entries: Picks) -> Floats:
        """A number that rises with each entry's expected prize."""
        points = self.contest.points(entries)
        merits = []
        for start in range(0, len(self.bars), SCORING_BLOCK):
            rows = slice(start, start + SCORING_BLOCK)
            merits.append(self._merit(points, self.played[rows], self.bars[rows]))
        return np.asarray(np.sum(merits, axis=0))

    def climb(self, entry: Picks) -> Picks:
        """Make the best change to the entry, until none helps."""
        for _ in range(MAX_STEPS):
            changed = self._changes(entry)
            if not changed.size:
                break
            options = np.column_stack([entry, *self._shortlist(entry, changed)])
            chosen = self.merit(options).argmax()
            if chosen == 0:
                break
            entry = options[:, chosen]
        return entry

    def _merit(self, points: OneHot, played: OneHot, bars: OneHot) -> Floats:
        leads = points @ played.T - bars
        return np.asarray(np.tanh(leads / (2 * self.width)).sum(axis=1, dtype=float))

    def _changes(self, entry: Picks) -> Picks:
        """Every way to hand one game, and its present winner's later wins, to another place."""
        games = self.tree.games
        rows = self.tree.rows
        starts = np.array([game.places.start for game in games])
        stops = np.array([game.places.stop for game in games])

        columns = []
        for game, winner in zip(games, entry, strict=True):
            from_here = (rows >= game.row) & (entry == winner)
            for place in range(game.places.start, game.places.stop):
                on_the_way = (rows < game.row) & (starts <= place) & (place < stops)
                columns.append(np.where(on_the_way | from_here, np.uint8(place), entry))
        changed = np.column_stack(columns)

        allowed = self.contest.bracket.allowed[rows[:, None], changed].all(axis=0)
        different = (changed != entry[:, None]).any(axis=0)
        return changed[:, allowed & different]

    def _shortlist(self, entry: Picks, changed: Picks) -> list[Picks]:
        """The most promising changes, grouped by the last round that they touch."""
        # A small change matters only where the entry is near the bar.
        (points,) = self.contest.points(entry[:, None])
        leads = self.played @ points - self.bars
        near = np.argsort(np.abs(leads))[: int(NEAR * len(leads))]
        promise = self._merit(self.contest.points(changed), self.played[near], self.bars[near])
        ranked = changed[:, np.argsort(-promise)]

        last_row = np.where(ranked != entry[:, None], self.tree.rows[:, None], 0).max(axis=0)
        return [ranked[:, last_row == row][:, :SHORTLIST] for row in np.unique(last_row)]


def _bar(scores: OneHot, rank: int) -> tuple[OneHot, Floats]:
    """By tournament, the rivals' score at this rank, and the chance that a tie gets that rank."""
    if rank > 1:
        scores.partition(-rank)
    # The last rank - 1 columns now hold the highest scores, so the bar is the best of the rest.
    split = scores.shape[1] - (rank - 1)
    bar = scores[:, :split].max(axis=1, keepdims=True)
    ahead = (scores[:, split:] > bar).sum(axis=1)
    sharing = (scores == bar).sum(axis=1, dtype=np.int32) + 1
    return bar[:, 0], (rank - ahead) / sharing
