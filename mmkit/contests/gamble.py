"""The submission with the highest expected prize."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from mmkit.contests.competition import Finishes, Terms
from mmkit.contests.contest import places_to_aim_at
from mmkit.contests.rivals import Rivals, ScoredGames, Singles, heats, indicator
from mmkit.data.forecast import Floats, Forecast, from_log_odds, keys_of, log_odds, pair_keys
from mmkit.kaggle.submissions import DECIMALS
from mmkit.notes import Result, notice, track, warn

RANDOM_STARTS, TRICK_STARTS = 12, 2
START_SPREAD = 0.7  # of each team's strength, in log-odds
TRICK = 3  # the log-odds that a start adds to one close game
# How wide "near" is at each step, as a share of the usual gap between a plan's total and the bar.
ROUGH, FINE, SHARP = (
    np.geomspace(0.4, 0.15, 25),
    np.geomspace(0.2, 0.1, 40),
    np.geomspace(0.15, 0.01, 20),
)
PRIOR_GAMES = 10  # of the plain forecast, which steady the pairs that seldom meet
TILT = 0.7  # how far the second sample of tournaments leans toward the plan


def search_gambles(
    board: Rivals,
    forecast: Floats,
    prizes: Floats,
    finals: int,
    tournaments: tuple[float, float],
    random: np.random.Generator,
) -> list[Floats]:
    """Find the bets on one sample of tournaments, and size them on a second. The better entry comes first."""
    rough = _Trial(board, forecast, prizes, tournaments[0], random)
    peaks = rough.climb(_starts(board.march, rough.plain, random)[..., :finals], ROUGH)
    chosen = peaks[:, [rough.merit(peaks, ROUGH[-1]).argmax()]]
    # Where few results are possible, merit rises in steps, and only a sharp edge finds the highest.
    sharpened = rough.climb(peaks, SHARP)

    fine = _Trial(board, forecast, prizes, tournaments[1], random, toward=chosen[:, 0])
    plans = np.hstack(
        [fine.climb(chosen, FINE), sharpened, np.tile(forecast[:, None, None], finals)]
    )
    best = plans[:, fine.merit(plans).argmax()]
    return list(best.T[np.argsort(-fine.merit(best[..., None]), kind="stable")])


def _starts(march: ScoredGames, plain: Floats, random: np.random.Generator) -> Floats:
    """Random views of the teams, and bets on close games. A plan's second entry takes the other side."""
    close = march.closest_games(plain)[:TRICK_STARTS]
    tricks = np.zeros((march.size, len(close)))
    tricks[close, np.arange(len(close))] = TRICK
    tricks -= tricks[march.reverse]
    views = march.gaps(random.normal(0, START_SPREAD, (len(march.teams), RANDOM_STARTS)))
    shifts = np.hstack([views, tricks, -tricks])
    return from_log_odds(log_odds(plain)[:, None, None] + np.dstack([shifts, -shifts]))


class _Trial:
    """Tournaments played under truths that range from the crowd's forecast to the user's.

    Wins are rare, so tournaments can be drawn `toward` what some entries bet on, and weighted to undo that.
    """

    def __init__(
        self,
        board: Rivals,
        forecast: Floats,
        prizes: Floats,
        tournaments: float,
        random: np.random.Generator,
        toward: Floats | None = None,
    ) -> None:
        self.board, count = board, len(heats(tournaments))
        trusts = np.sqrt(
            (np.arange(count) + 0.5) / count
        )  # on average, two parts to the crowd's one
        places = random.permutation(places_to_aim_at(prizes, board.size + 1, count))
        played, bars, weights = [], [], []
        label = "Looking for bets" if toward is None else "Sizing the bets"
        for number, each in enumerate(track(heats(tournaments), label)):
            consensus = board.crowd.consensus(random)
            truth = drawn = trusts[number] * forecast + (1 - trusts[number]) * board.opinion(
                consensus
            )
            if toward is not None:
                drawn = TILT * toward[:, number % toward.shape[1]] + (1 - TILT) * truth
            outcomes = board.march.play(drawn, each, random)
            totals = board.totals(outcomes, consensus, random)
            totals.partition(places[number] - 1)
            played.append(outcomes)
            bars.append(totals[:, places[number] - 1].copy())
            weights.append((truth[outcomes] / drawn[outcomes]).prod(axis=1))
        self.plain: Floats = trusts.mean() * forecast + (1 - trusts.mean()) * board.opinion()
        self.games = indicator(np.vstack(played), board.march.size)
        self.bar = np.concatenate(bars)[:, None, None]
        self.weight = np.concatenate(weights, dtype=np.float32)[:, None]

    def merit(self, plans: Floats, softness: float = 1e-6) -> Floats:
        """In proportion to each plan's expected prize."""
        lead = self._lead(plans)
        return self._total(_cleared(lead, softness * _usual(lead)))

    def climb(self, plans: Floats, softness: Floats) -> Floats:
        """Take a step for each softness: a longer one after a gain, and a shorter one in place of a loss."""
        lead, stride = self._lead(plans), np.ones((plans.shape[1], 1))
        for width in softness * _usual(lead):
            cleared = _cleared(lead, width)
            near = (self.weight * cleared * (1 - cleared))[..., None]
            target = self._win_rates(
                np.where(lead == _better(lead)[..., None], near, np.float32(0))
            )
            moved = from_log_odds((1 - stride) * log_odds(plans) + stride * log_odds(target))
            new_lead = self._lead(moved)
            gained = self._total(_cleared(new_lead, width) - cleared)[:, None] > 0
            plans, lead = np.where(gained, moved, plans), np.where(gained, new_lead, lead)
            stride = np.where(gained, np.minimum(1.3 * stride, 1.8), stride / 2)
        return plans

    def _win_rates(self, near: Singles) -> Floats:
        weight = near.reshape(len(near), -1) + np.float32(1e-15)  # even if nothing is near
        as_games = weight.sum(axis=0, dtype=float) / np.square(weight).sum(axis=0, dtype=float)
        wins = self.games.T @ weight * as_games + PRIOR_GAMES * self.plain[:, None]
        return np.asarray(wins / (wins + wins[self.board.march.reverse])).reshape(
            -1, *near.shape[1:]
        )

    def _lead(self, plans: Floats) -> Singles:
        totals = self.games @ self.board.losses(plans.reshape(len(plans), -1))
        return np.asarray(self.bar - totals.reshape(-1, *plans.shape[1:]))

    def _total(self, values: Singles) -> Floats:
        return np.asarray((self.weight * values).sum(axis=0, dtype=float))


def _better(lead: Singles) -> Singles:
    return np.maximum(lead[..., 0], lead[..., -1])


def _usual(lead: Singles) -> float:
    """A standard deviation that lost bets do not inflate, and that is never zero."""
    return 1.48 * float(np.median(np.abs(lead - np.median(lead, axis=0)))) + 0.01


def _cleared(lead: Singles, width: float) -> Singles:
    return np.asarray(0.5 + 0.5 * np.tanh(_better(lead) / np.float32(2 * width)))


FINDING, SIZING, CHECKING = 20_000, 45_000, 20_000  # tournaments
FAR_FROM_THE_CROWD = 0.02  # the Brier score that a file gives away if the crowd is right


@dataclass(frozen=True, eq=False)
class Gamble(Result):
    forecasts: list[Forecast] = field(repr=False)
    """One for each final entry, the better first, with the rows of the original."""
    prospects: dict[str, pd.DataFrame] = field(repr=False)
    """If the "forecast" is right, and if the "crowd" is. See `Finishes.summary` for the columns.

    The rows are "gamble", "unchanged" and "trick". Two final entries add "second", "pair" and "trick pair".
    """
    simulations: int
    """The fresh tournaments behind each row of `prospects`."""
    terms: Terms = field(repr=False)
    believed: Floats = field(repr=False)
    """The original's chances, without any bets of its own."""
    trick: int = field(repr=False)
    """One outcome of the closest first-round game."""
    files: Sequence[Path] = ()

    @property
    def forecast(self) -> Forecast:
        return self.forecasts[0]

    @property
    def chance(self) -> float:
        """Of a prize, with either entry if there are two, if the forecast is right."""
        return float(
            self.prospects["forecast"].chance["pair" if len(self.forecasts) > 1 else "gamble"]
        )

    @property
    def honest_chance(self) -> float:
        return float(self.prospects["forecast"].chance["unchanged"])

    @cached_property
    def teams(self) -> list[pd.DataFrame]:
        """For each entry, every team at the round whose winning the bets change most. Strongest backing first."""
        march, tables = self.terms.march, []
        before = march.advancement(self.believed)
        for forecast in self.forecasts:
            after = march.advancement(march.chances(forecast))
            rounds, teams = np.abs(after - before).argmax(axis=0), np.arange(len(march.teams))
            table = pd.DataFrame(
                {"Team": march.names, "Round": rounds}, pd.Index(march.teams, name="TeamID")
            )
            table = table.assign(Forecast=before[rounds, teams], Gamble=after[rounds, teams])
            tables.append(table.iloc[np.argsort(table.Forecast - table.Gamble, kind="stable")])
        return tables


def choose(forecast: Forecast, terms: Terms, finals: int, effort: float, seed: int) -> Gamble:
    march = terms.march
    unchanged = march.chances(forecast)
    board = terms.leaderboard(unchanged)
    believed = _without_bets(unchanged, board, forecast.name)
    scale = effort * board.ease
    searching, checking = np.random.default_rng(seed).spawn(2)
    found = search_gambles(
        board, believed, terms.prizes, finals, (FINDING * effort, SIZING * scale), searching
    )
    forecasts = [_with_chances(forecast, march, chances) for chances in found]

    trick = int(march.closest_games(believed)[0])
    entries = np.column_stack([unchanged, unchanged, unchanged, *map(march.chances, forecasts)])
    entries[[trick, march.reverse[trick]], 1:3] = np.eye(2)
    # The columns are the file, the trick each way, and the gambles. A choice is the mean over its teams of them.
    choices = {"gamble": [[3]], "unchanged": [[0]], "trick": [[1], [2]]}
    if finals == 2:
        choices |= {"second": [[4]], "pair": [[3, 4]], "trick pair": [[1, 2]]}
    prospects = {}
    for whose, truth in {"forecast": lambda crowd: believed, "crowd": lambda crowd: crowd}.items():
        finishes = Finishes(
            board, entries, truth, heats(CHECKING * scale), f"If the {whose} is right", checking
        )
        rows = [finishes.summary(terms, ways) for ways in choices.values()]
        prospects[whose] = pd.DataFrame(rows, list(choices))
    return Gamble(forecasts, prospects, finishes.count, terms, believed, trick)


def _without_bets(chances: Floats, board: Rivals, name: str) -> Floats:
    """Nobody believes their own 0s and 1s in games that are open, so there the crowd's chance stands in."""
    march, crowd = board.march, board.opinion()
    bolder_than_any_model = log_odds(chances) > 3 + 1.5 * log_odds(crowd)
    bets = march.scored & (chances >= 0.99) & (crowd < 0.97) & bolder_than_any_model
    if bets.any():
        notice(
            f"{name} already bets on some games ({bets.sum():,}); the crowd's chances stand in for those."
        )
    believed = np.where(bets | bets[march.reverse], crowd, chances)
    cost = march.expected_score("brier", believed, crowd) - march.expected_score(
        "brier", crowd, crowd
    )
    if cost > FAR_FROM_THE_CROWD:
        warn(
            f"{name} is far from ratings and seeds, so it is unlikely to be right: go by the figures for the "
            "crowd. If it is a gamble already, start from the honest forecast."
        )
    return believed


def _with_chances(forecast: Forecast, march: ScoredGames, chances: Floats) -> Forecast:
    """Only the rows that can be scored change."""
    first, second = march.teams[march.winner], march.teams[march.loser]
    changed = march.scored & (first < second)
    rows = keys_of(forecast.table).get_indexer(
        pd.Index(pair_keys(march.season, first, second)[changed])
    )
    values = forecast.table.Pred.to_numpy(copy=True)
    values[rows] = chances[changed].round(DECIMALS)
    notice(
        f"Of the file's {len(values):,} rows, the {len(rows):,} that can be scored may change. The rest do not."
    )
    return replace(
        forecast, table=forecast.table.assign(Pred=values), name=f"the gamble on {forecast.name}"
    )
