"""The submission with the highest expected prize on Kaggle.

A *plan* is the chances of our final entry, or of both. The search holds several plans at once, in
an array by outcome, plan and entry. In each simulated tournament a rival's total loss is the *bar*
to beat, and a plan's *lead* is how far below that its own total is.

A stored gamble must reproduce byte for byte, so the order and the precision of the random draws
and of the search's arithmetic must stay as they are.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from mmkit.contests.competition import KaggleContest, Selection
from mmkit.contests.contest import Batches, Estimate, estimate
from mmkit.contests.games import ScoredGames, indicator
from mmkit.contests.rivals import Singles
from mmkit.data.forecast import Floats, Forecast, from_log_odds, keys_of, log_odds, pair_keys
from mmkit.kaggle.submissions import DECIMALS
from mmkit.notes import Result, notice, track, warn

# Tournaments at an effort of 1: to find the bets, to size them, and for the prospects.
FINDING = 20_000
SIZING = 45_000
CHECKING = 20_000

TRUSTS = {"forecast": 2 / 3, "crowd": 1 / 3}  # the weight that the search gives each, on average
BEYOND_NOISE = 2  # standard errors

RANDOM_STARTS = 12
START_SPREAD = 0.7  # of each team's strength, in log-odds
TRICK_STARTS = 2  # close games, each of which is backed both ways
TRICK_SIZE = 3  # the log-odds that such a start adds

# How wide "near the bar" is at each step of a climb, as a share of the spread of the leads.
ROUGH = np.geomspace(0.4, 0.15, 25)
FINE = np.geomspace(0.2, 0.1, 40)
SHARP = np.geomspace(0.15, 0.01, 20)
EXACT = 1e-6
STRIDE_GROWTH = 1.3
MAX_STRIDE = 1.8  # a stride of 1 goes all the way to the win rates
PRIOR_GAMES = 10  # of the mean truth, which steady the pairs that seldom meet
TILT = 0.7  # how far the second sample of tournaments leans toward the plan

# A file bets on a game if it is this sure, where the crowd is less sure than that.
SURE = 0.99
OPEN = 0.97
FAR_FROM_THE_CROWD = 0.02  # the Brier score that a file gives away if the crowd is right


@dataclass(frozen=True, eq=False)
class Gamble(Result):
    """The entry, or the pair, with the highest expected prize. `gamble` returns it.

    Attributes
    ----------
    forecasts : list of Forecast
        One for each final entry, the better first, with the rows of the original.
    prospects : dict of DataFrame
        One table for if the "forecast" is right, and one for if the "crowd" is. The rows are
        "gamble", "unchanged" and "trick"; two final entries add "second", "pair" and "trick pair".
        The columns `first`, `chance` (of a prize), `gold`, `silver` and `bronze` are chances, and
        `prize` and `score` are expected values. Each has a standard error, such as `first_error`.
        `place` is the median.
    gain : tuple of float
        How much more prize to expect than with the unchanged file, as a `mean` and its `error`.
        As in the search, the forecast is taken to be right two times in three.
    source : str
        The name of the unchanged file.
    simulations : int
        The fresh tournaments behind each row of `prospects`.
    contest : KaggleContest
        What was played for: its `entries`, `prizes`, `metric` and `games`.
    believed : ndarray
        The original's chance of each outcome in `contest.games`, without any bets of its own.
    trick : int
        One outcome of the closest first-round game, which the usual trick makes certain.
    files : list of Path
        The submissions that were written, if any.
    report_file, manifest_file : Path or None
        Written beside them.
    checksums : list of str
        Of each file.
    slug : str or None
        The Kaggle competition that would accept them, if any would.
    upload_commands : list of str
        The `kaggle` command for each file, if a competition would accept it.
    """

    forecasts: list[Forecast] = field(repr=False)
    prospects: dict[str, pd.DataFrame] = field(repr=False)
    gain: Estimate
    source: str
    simulations: int
    contest: KaggleContest = field(repr=False)
    believed: Floats = field(repr=False)
    trick: int = field(repr=False)
    files: Sequence[Path] = ()
    report_file: Path | None = None
    manifest_file: Path | None = None
    checksums: Sequence[str] = field(default=(), repr=False)
    slug: str | None = None
    upload_commands: Sequence[str] = ()

    @property
    def forecast(self) -> Forecast:
        """The entry, or the better of the two."""
        return self.forecasts[0]

    @property
    def chance(self) -> float:
        """The chance of a prize if the forecast is right, with either entry if there are two."""
        row = "pair" if len(self.forecasts) > 1 else "gamble"
        return float(self.prospects["forecast"].chance[row])

    @property
    def honest_chance(self) -> float:
        """The unchanged file's chance of a prize, if it is right."""
        return float(self.prospects["forecast"].chance["unchanged"])

    @property
    def is_better(self) -> bool:
        """Whether its `gain` over the unchanged file is beyond the noise of the simulations."""
        return self.gain.mean > BEYOND_NOISE * self.gain.error

    @cached_property
    def teams(self) -> list[pd.DataFrame]:
        """For each entry, a table of the teams by TeamID, the most strongly backed first.

        Round is the one whose winning the bets change most. Forecast and Gamble are the team's
        chances of winning it, before the bets and after them.
        """
        games = self.contest.games
        return [_bets_by_team(games, self.believed, games.chances(own)) for own in self.forecasts]


def find_gamble(
    forecast: Forecast, contest: KaggleContest, finals: int, effort: float, seed: int
) -> Gamble:
    """Search for `finals` entries, and try them on tournaments that the search never saw."""
    games = contest.games
    searching, checking = np.random.default_rng(seed).spawn(2)
    unchanged = games.chances(forecast)
    believed = games.knowing(_without_bets(unchanged, contest, forecast.name))

    found = _search(contest, believed, finals, effort, searching)
    forecasts = [_with_chances(forecast, games, chances) for chances in found]

    trick = int(games.closest_games(believed)[0])
    tricks = [games.certain(unchanged, outcome) for outcome in (trick, games.opposite[trick])]
    gambles = [games.chances(own) for own in forecasts]
    entries = np.column_stack([unchanged, *tricks, *gambles])

    truths: dict[str, Callable[[Floats], Floats]] = {
        "forecast": lambda crowd: believed,
        "crowd": lambda crowd: crowd,
    }
    batches = contest.batches(CHECKING * (effort * contest.extra_effort))
    strategies = _strategies(finals)
    (ours,) = strategies["pair" if finals == 2 else "gamble"]
    (honest,) = strategies["unchanged"]
    prospects = {}
    gains = np.zeros((batches.count, batches.size))
    for right, truth in truths.items():
        placings = contest.play(entries, truth, batches, checking, f"If the {right} is right")
        rows = [contest.prospects(placings, selections) for selections in strategies.values()]
        prospects[right] = pd.DataFrame(rows, list(strategies))
        # Both play the same tournaments, so much of their luck cancels.
        gains += TRUSTS[right] * placings.best_winnings(contest.prizes, ours)
        gains -= TRUSTS[right] * placings.best_winnings(contest.prizes, honest)

    return Gamble(
        forecasts=forecasts,
        prospects=prospects,
        gain=estimate(gains),
        source=forecast.name,
        simulations=batches.tournaments,
        contest=contest,
        believed=believed,
        trick=trick,
    )


def _strategies(finals: int) -> dict[str, list[Selection]]:
    """The rows of `Gamble.prospects`, each as the selections of entries that it is the mean of."""
    unchanged, trick, opposite_trick, first, second = range(5)  # columns of the entries
    strategies: dict[str, list[Selection]] = {
        "gamble": [[first]],
        "unchanged": [[unchanged]],
        "trick": [[trick], [opposite_trick]],
    }
    if finals == 2:
        strategies["second"] = [[second]]
        strategies["pair"] = [[first, second]]
        strategies["trick pair"] = [[trick, opposite_trick]]
    return strategies


def _search(
    contest: KaggleContest,
    believed: Floats,
    finals: int,
    effort: float,
    random: np.random.Generator,
) -> list[Floats]:
    """Find the bets on one sample of tournaments, and size them on a second.

    The better entry comes first.
    """
    finding = _GambleSearch(contest, believed, contest.batches(FINDING * effort), random)
    starts = _starts(contest.games, finding.mean_truth, random)
    peaks = finding.climb(starts[..., :finals], ROUGH)
    highest = finding.merit(peaks, ROUGH[-1]).argmax()
    # Where few results are possible, merit rises in steps, and only a sharp edge finds the top one.
    sharpened = finding.climb(peaks, SHARP)

    chosen = peaks[:, [highest]]  # still an array of plans, which holds one
    batches = contest.batches(SIZING * (effort * contest.extra_effort))
    sizing = _GambleSearch(contest, believed, batches, random, toward=chosen[:, 0])
    no_bets = np.tile(believed[:, None, None], finals)
    plans = np.hstack([sizing.climb(chosen, FINE), sharpened, no_bets])
    best = plans[:, sizing.merit(plans).argmax()]

    # `best` is by outcome and entry. A third axis makes each entry a plan of its own.
    each_entry_alone = best[..., None]
    order = np.argsort(-sizing.merit(each_entry_alone), kind="stable")
    return list(best.T[order])


def _starts(games: ScoredGames, chances: Floats, random: np.random.Generator) -> Floats:
    """Plans from random views of the teams and from bets on close games, each with two entries."""
    strengths = random.normal(0, START_SPREAD, (len(games.teams), RANDOM_STARTS))

    close = games.closest_games(chances)[:TRICK_STARTS]
    tricks = np.zeros((games.size, len(close)))
    for start, outcome in enumerate(close):
        tricks[outcome, start] = TRICK_SIZE
        tricks[games.opposite[outcome], start] = -TRICK_SIZE

    first_entry = np.hstack([games.gaps(strengths), tricks, -tricks])
    shifts = np.dstack([first_entry, -first_entry])  # the second entry takes the other side
    return from_log_odds(log_odds(chances)[:, None, None] + shifts)


class _GambleSearch:
    """One sample of tournaments with a bar in each, on which plans are judged and improved.

    The truth ranges by batch from the crowd's forecast to the `believed` one. Wins are rare, so
    tournaments can be drawn `toward` what a plan's entries bet on, and weighted to undo that.
    """

    def __init__(
        self,
        contest: KaggleContest,
        believed: Floats,
        batches: Batches,
        random: np.random.Generator,
        toward: Floats | None = None,
    ) -> None:
        games = contest.games
        rivals = contest.rivals
        # The root of evenly spaced shares gives two parts on average to the crowd's one.
        trusts = np.sqrt((np.arange(batches.count) + 0.5) / batches.count)
        places = random.permutation(contest.places_to_aim_at(batches.count))

        played = []
        bars = []
        weights = []
        label = "Looking for bets" if toward is None else "Sizing the bets"
        for batch in track(range(batches.count), label):
            consensus = rivals.draw_consensus(random)
            # `truth` is how this batch's games really go. `drawn` is how they are simulated.
            truth = _mix(believed, rivals.crowd(consensus), trusts[batch])
            drawn = truth
            if toward is not None:
                entry = batch % toward.shape[1]  # they take turns
                drawn = _mix(toward[:, entry], truth, TILT)
            outcomes = games.play(drawn, batches.size, random)
            totals = rivals.total_losses(outcomes, consensus, random)

            played.append(outcomes)
            bars.append(_bar(totals, places[batch]))
            weights.append((truth[outcomes] / drawn[outcomes]).prod(axis=1))

        self.contest = contest
        self.mean_truth = _mix(believed, rivals.crowd(), trusts.mean())
        self.played = indicator(np.vstack(played), games.size)
        self.bars = np.concatenate(bars)
        self.weights = np.concatenate(weights, dtype=np.float32)[:, None]

    def merit(self, plans: Floats, softness: float = EXACT) -> Floats:
        """A number in proportion to each plan's expected prize."""
        leads = self._leads(plans)
        return self._weighted_sum(_cleared(leads, softness * _spread(leads)))

    def climb(self, plans: Floats, softnesses: Floats) -> Floats:
        """Improve all the plans, by one step for each softness."""
        leads = self._leads(plans)
        strides = np.ones((plans.shape[1], 1))
        for width in softnesses * _spread(leads):
            cleared = _cleared(leads, width)
            target = self._win_rates_near_the_bar(leads, cleared)
            moved = from_log_odds(_mix(log_odds(target), log_odds(plans), strides))
            moved_leads = self._leads(moved)
            gained = self._weighted_sum(_cleared(moved_leads, width) - cleared)[:, None] > 0

            # A gain is kept, and lengthens the next stride. A loss is undone, and halves it.
            plans = np.where(gained, moved, plans)
            leads = np.where(gained, moved_leads, leads)
            longer = np.minimum(STRIDE_GROWTH * strides, MAX_STRIDE)
            strides = np.where(gained, longer, strides / 2)
        return plans

    def _win_rates_near_the_bar(self, leads: Singles, cleared: Singles) -> Floats:
        """Plans that forecast each game by its results in the tournaments that hang in the balance.

        Only there can a small change win or lose the prize, and both metrics are lowest for a
        forecast that equals the win rate.
        """
        nearness = self.weights * cleared * (1 - cleared)  # the slope of `cleared`
        # In each tournament, only a plan's better entry can win the prize.
        is_the_better = leads == _better(leads)[..., None]
        by_entry = np.where(is_the_better, nearness[..., None], np.float32(0))
        # A trace for every tournament avoids 0 / 0 where none is near.
        weights = by_entry.reshape(len(leads), -1) + np.float32(1e-15)

        # This scales the weights to their effective sample size, so as to compare with the prior.
        to_games = weights.sum(axis=0, dtype=float) / np.square(weights).sum(axis=0, dtype=float)
        wins = self.played.T @ weights * to_games + PRIOR_GAMES * self.mean_truth[:, None]
        rates = wins / (wins + wins[self.contest.games.opposite])
        return np.asarray(rates).reshape(-1, *leads.shape[1:])

    def _leads(self, plans: Floats) -> Singles:
        """By tournament, plan and entry."""
        every_entry = plans.reshape(len(plans), -1)
        totals = self.played @ self.contest.rivals.losses(every_entry)
        return np.asarray(self.bars[:, None, None] - totals.reshape(-1, *plans.shape[1:]))

    def _weighted_sum(self, by_tournament: Singles) -> Floats:
        return np.asarray((self.weights * by_tournament).sum(axis=0, dtype=float))


def _mix(first: Floats, second: Floats, share: float | Floats) -> Floats:
    """`share` of the first, and the rest of the second."""
    return share * first + (1 - share) * second


def _bar(totals: Singles, place: int) -> Singles:
    """By tournament, the total loss of the rival in this place. It reorders `totals`."""
    totals.partition(place - 1)
    return totals[:, place - 1].copy()  # a view would keep all the totals in memory


def _better(leads: Singles) -> Singles:
    """The lead of each plan's better entry. With one entry, the first is also the last."""
    return np.maximum(leads[..., 0], leads[..., -1])


def _cleared(leads: Singles, width: float) -> Singles:
    """Whether each plan beats the bar, as a logistic curve from 0 to 1, so that it has a slope."""
    return np.asarray(0.5 + 0.5 * np.tanh(_better(leads) / np.float32(2 * width)))


def _spread(leads: Singles) -> float:
    """A standard deviation that lost bets do not inflate, and that is never zero."""
    median_deviation = float(np.median(np.abs(leads - np.median(leads, axis=0))))
    return 1.48 * median_deviation + 0.01  # 1.48 is their ratio in a normal distribution


def _without_bets(chances: Floats, contest: KaggleContest, name: str) -> Floats:
    """Nobody believes their own 0s and 1s in open games, so there the crowd's chance stands in."""
    games = contest.games
    crowd = contest.rivals.crowd()
    # An honest model may be half as bold again as the crowd, and three log-odds from it besides.
    bolder_than_any_model = log_odds(chances) > 3 + 1.5 * log_odds(crowd)
    bets = games.scored & (chances >= SURE) & (crowd < OPEN) & bolder_than_any_model
    if bets.any():
        notice(
            f"{name} already bets on some games ({bets.sum():,}); "
            "the crowd's chances stand in for those."
        )
    believed = np.where(bets | bets[games.opposite], crowd, chances)

    our_score = games.expected_score("brier", games.knowing(believed), truth=crowd)
    crowds_score = games.expected_score("brier", crowd, truth=crowd)
    if our_score - crowds_score > FAR_FROM_THE_CROWD:
        warn(
            f"{name} is far from ratings and seeds, so it is unlikely to be right: go by the "
            "figures for the crowd. If it is a gamble already, start from the honest forecast."
        )
    return believed


def _with_chances(forecast: Forecast, games: ScoredGames, chances: Floats) -> Forecast:
    """The forecast, with these chances in the rows that can be scored."""
    winners = games.teams[games.winner]
    losers = games.teams[games.loser]
    changed = games.scored & (winners < losers)  # a row gives the chance of the lower TeamID
    keys = pair_keys(games.season, winners, losers)[changed]
    rows = keys_of(forecast.table).get_indexer(pd.Index(keys))

    values = forecast.table.Pred.to_numpy(copy=True)
    values[rows] = chances[changed].round(DECIMALS)
    notice(
        f"Of the file's {len(values):,} rows, the {len(rows):,} that can be scored may change. "
        "The rest do not.",
        routine=True,
    )
    table = forecast.table.assign(Pred=values)
    return replace(forecast, table=table, name=f"the gamble on {forecast.name}")


def _bets_by_team(games: ScoredGames, believed: Floats, gambled: Floats) -> pd.DataFrame:
    before = games.advancement(believed)
    after = games.advancement(gambled)
    rounds = np.abs(after - before).argmax(axis=0)
    teams = np.arange(len(games.teams))
    columns = {
        "Team": games.names,
        "Round": rounds,
        "Forecast": before[rounds, teams],
        "Gamble": after[rounds, teams],
    }
    table = pd.DataFrame(columns, pd.Index(games.teams, name="TeamID"))
    return table.iloc[np.argsort(table.Forecast - table.Gamble, kind="stable")]
