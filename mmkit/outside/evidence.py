"""Whether a column knows the tournament."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from mmkit.data.ratings import plain_ratings
from mmkit.data.snapshot import FinishedSeason
from mmkit.outside.statistics import TOO_EARLY, TOTAL
from mmkit.outside.tracing import Trace, choose_terms, trace

MOST_MISSES = 0.2  # of those that the commonest label alone would make
IN_ORDER = 0.97  # of the pairs of teams that went unequally far, less those out of order
TOLD_BY_WINS = (
    0.3  # of the variance of a column's order, beyond what seeds tell; a rating has under 0.15
)


class Rounds:
    """One tournament's outcome, to hold against columns that are indexed by TeamID."""

    def __init__(self, season: FinishedSeason) -> None:
        self.teams, self.played, field = (
            season.rounds.index,
            (season.rounds > 1).any(),
            season.snapshot.field,
        )
        if not self.played or field is None:
            return
        wins = season.games.WTeamID.value_counts().reindex(self.teams, fill_value=0)
        self.rounds, self.wins = season.rounds.to_numpy(), wins.to_numpy()
        self.further = np.greater.outer(self.rounds, self.rounds) & np.greater.outer(
            self.wins, self.wins
        )
        seeds, order = field.lines, wins.rank().to_numpy()
        self.surprise = order - np.polyval(np.polyfit(seeds, order, 1), seeds)

    def told_by(self, values: pd.Series[Any]) -> bool:
        """Whether teams that went equally far share a value, whatever it is, or the values are final places."""
        if not self.played:
            return False
        labels = values.reindex(self.teams).factorize(use_na_sentinel=False)[0]

        def misses(groups: Any) -> int:
            return len(labels) - sum(
                int(np.bincount(labels[groups == g]).max()) for g in np.unique(groups)
            )

        if min(misses(self.rounds), misses(self.wins)) < MOST_MISSES * misses(
            np.zeros(len(labels))
        ):
            return True
        gaps = (np.subtract.outer(order, order)[self.further] for order in self._orders(values))
        return any(abs(np.sign(gap).mean()) > IN_ORDER for gap in gaps)

    def followed_by(self, values: pd.Series[float]) -> bool:
        """Whether tournament wins put the teams in order, as they do prizes and pool points."""
        return any(
            np.corrcoef(order, self.surprise)[0, 1] ** 2 > TOLD_BY_WINS
            for order in self._orders(values)
        )

    def _orders(self, values: pd.Series[Any]) -> list[Any]:
        """The tournament teams' ranks. A blank may stand for the least or the most."""
        field = values.reindex(self.teams)
        if not self.played or field.dtype.kind != "f" or field.nunique() < 2:
            return []
        return [field.rank(na_option="top").to_numpy(), field.rank(na_option="bottom").to_numpy()]


TOP = (10, 25, 50, 75, 100, 150, 200)
MOST_GAMES = 42
SURE_TALLY_ERRORS = 4.5


class Tallies:
    """Our own tallies of one season at its deadline, to hold against columns indexed by TeamID."""

    def __init__(self, season: FinishedSeason) -> None:
        self._season = season

    def resemble(self, values: pd.Series[float]) -> bool:
        """Whether the values are whole numbers, none larger than a season's games."""
        known = values.dropna()
        return bool((known % 1 == 0).all() and known.abs().max() <= MOST_GAMES)

    def follow_the_wins(self, values: pd.Series[float]) -> bool:
        """Whether the column knows who won more tournament games than its seed and season foretold."""
        field = self._season.snapshot.field
        known = values.reindex(self._ours.index).dropna()
        if field is None:
            return False
        teams = known.index.intersection(field.lines.index)
        wins = self._season.games.WTeamID.value_counts().reindex(teams, fill_value=0)
        if len(teams) < 30 or wins.max() == 0:
            return False
        ours = self._ours.loc[known.index].to_numpy(float)
        terms = choose_terms(ours, np.asarray(known, np.float64), np.zeros(ours.shape[1], bool))
        seeds = field.lines[teams].to_numpy(float)
        controls = np.column_stack(
            [
                np.ones(len(teams)),
                seeds,
                np.log(seeds),
                self._ours.rating[teams],
                self._ours.loc[teams].iloc[:, terms],
            ]
        )
        both = np.column_stack([known[teams], wins])
        unexplained, surprise = (both - controls @ np.linalg.lstsq(controls, both)[0]).T
        size = max(surprise @ surprise, 1e-9)
        slope = surprise @ unexplained / size
        residual = unexplained - slope * surprise
        # The few teams that went far have the largest tallies, and the largest errors in them.
        noise = max(np.mean(residual**2), surprise**2 @ residual**2 / size, 1e-9 * known.var())
        noise *= len(teams) / (len(teams) - controls.shape[1] - 1)
        return bool(abs(slope) > SURE_TALLY_ERRORS * np.sqrt(noise / size))

    @cached_property
    def _ours(self) -> pd.DataFrame:
        """A plain rating, and wins and losses by the opponent's rank and by venue."""
        games = self._season.snapshot.games
        rating = plain_ratings(games, self._season.snapshot.teams)
        rank = rating.rank(ascending=False)
        columns: dict[str, pd.Series[Any]] = {"rating": rating}
        for team, opponent in (("WTeamID", "LTeamID"), ("LTeamID", "WTeamID")):
            kinds = {f"top {top}": games[opponent].map(rank) <= top for top in (*TOP, len(rank))}
            kinds |= {venue: games.WLoc == venue for venue in "HAN"}
            for kind, among in kinds.items():
                columns[f"{team} {kind}"] = games[team][among].value_counts()
        return pd.DataFrame(columns).reindex(rating.index).fillna(0)


Verdict = Literal["clean", "contaminated", "unknown"]

SOME_SHARE = 0.4
MOST_SHARE = 2.5
SUSPECT_ERRORS, SURE_ERRORS = 3.0, 4.0
UNRELATED_FIT, EXACT_FIT = 0.5, 0.95
TELLS_THE_ROUND = "tells how far each team went"
FOLLOWS_THE_WINS = "follows tournament wins, and not the regular season"
COUNTS_SOME_GAMES = "counts some games, the tournament's included"
TOO_UNLIKE = "is too unlike our own statistics to tell"


@dataclass(frozen=True)
class Finding:
    """What one column shows in one season."""

    column: str
    verdict: Verdict
    reason: str
    outcome: str = ""
    """What the column counts, if it is the tournament's outcome in disguise."""
    trace: Trace | None = None
    """None for a column that was not judged as a rating: a count, a tally or a round."""
    behind: float = 0
    """By how many games the column is out of date."""
    counts: str = ""
    """What it counts of a whole season, if anything: games, wins or losses."""
    proof: bool = False
    """Whether it is such a count, and agrees with the games well enough to date the table."""

    @property
    def suspect(self) -> bool:
        """Likely to hold the tournament, though perhaps not beyond doubt."""
        found = self.trace
        if found is None or not found.moment.leaks:
            return False
        return found.share - found.honest > max(SUSPECT_ERRORS * found.error, SOME_SHARE)

    @property
    def leans(self) -> bool:
        """Undecided, but nearer to holding the tournament than to lacking it."""
        found = self.trace
        if self.verdict != "unknown" or found is None or not found.moment.leaks:
            return False
        return found.share - found.honest > 0.5


def moved_together(findings: Iterable[Finding]) -> bool:
    """Whether any column, over several seasons, holds more of the post-season than a clean one could."""
    excess: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for finding in findings:
        if (found := finding.trace) and found.moment.leaks and np.isfinite(found.error):
            excess[finding.column].append(
                (found.share - found.honest, max(found.error, 1e-6) ** -2)
            )
    for seasons in excess.values():
        shares, weights = np.transpose(seasons)
        if np.average(shares, weights=weights) > max(
            SURE_ERRORS / np.sqrt(weights.sum()), SOME_SHARE
        ):
            return True
    return False


def judge(
    column: str, values: pd.Series[Any], season: FinishedSeason, rounds: Rounds, tallies: Tallies
) -> Finding | None:
    """Judge a column of numbers or text, indexed by TeamID, that is no count of a whole season."""
    if rounds.told_by(values):
        return Finding(column, "contaminated", TELLS_THE_ROUND, TELLS_THE_ROUND)
    if values.dtype.kind != "f":
        return None
    follows = Finding(column, "contaminated", FOLLOWS_THE_WINS, FOLLOWS_THE_WINS)
    found = trace(values, season)
    if found is None:
        return follows if rounds.followed_by(values) else None
    finding = _judge_movement(column, found)
    if finding.outcome and found.fit > EXACT_FIT:
        return finding
    if rounds.followed_by(values):
        return follows
    rounded_rating = found.fit > EXACT_FIT and not found.like.startswith(TOTAL)
    if tallies.resemble(values) and not rounded_rating:
        if not tallies.follow_the_wins(values):
            return Finding(
                column, "unknown", "may count only some games, so it cannot date the table"
            )
        if found.fit >= UNRELATED_FIT:
            return Finding(column, "contaminated", COUNTS_SOME_GAMES, COUNTS_SOME_GAMES)
        return follows
    # To move several times as far as the games could move it is more often a fault of the imitation.
    doubtful = found.share > MOST_SHARE or found.fit < UNRELATED_FIT
    if doubtful and finding.suspect and not tallies.follow_the_wins(values):
        return Finding(column, "unknown", TOO_UNLIKE)
    if finding.verdict == "contaminated" and found.fit < UNRELATED_FIT:
        return follows
    return finding


def _judge_movement(column: str, found: Trace) -> Finding:
    moved, moment = found.share - found.honest > SURE_ERRORS * found.error, found.moment
    holds = moved and found.share > SOME_SHARE
    if holds and moment.leaks:
        total = (
            found.like.startswith(TOTAL)
            and found.scale == "linear"
            and not (found.values % 1).any()
        )
        outcome = "is a total that grows with each tournament game" if total else ""
        return Finding(
            column, "contaminated", f"moved with the results up to {moment.name}", outcome, found
        )
    if not found.close:
        return Finding(column, "unknown", TOO_UNLIKE, trace=found)
    if holds and moment.round == TOO_EARLY:
        behind = -found.share * found.more_games
        return Finding(
            column, "clean", "was saved before the regular season ended", "", found, behind
        )
    slight = not moment.leaks or found.share < (SOME_SHARE / 2 if moved else SOME_SHARE)
    if slight and found.ceiling < 1:
        reason = (
            "moved only with the play-ins"
            if holds
            else "did not move with the tournament's results"
        )
        return Finding(column, "clean", reason, trace=found)
    return Finding(
        column, "unknown", "may or may not have moved with the tournament's results", trace=found
    )
