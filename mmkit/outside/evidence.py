"""Whether a column knows the tournament: by how it moved with the results, or by its likeness to rounds."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from mmkit.data.snapshot import FinishedSeason
from mmkit.outside.moments import TOO_EARLY
from mmkit.outside.rounds import Rounds
from mmkit.outside.tallies import Tallies
from mmkit.outside.tracing import Trace, trace
from mmkit.outside.yardsticks import TOTAL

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
            excess[finding.column].append((found.share - found.honest, max(found.error, 1e-6) ** -2))
    for seasons in excess.values():
        shares, weights = np.transpose(seasons)
        if np.average(shares, weights=weights) > max(SURE_ERRORS / np.sqrt(weights.sum()), SOME_SHARE):
            return True
    return False


def judge(
    column: str, values: "pd.Series[Any]", season: FinishedSeason, rounds: Rounds, tallies: Tallies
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
            return Finding(column, "unknown", "may count only some games, so it cannot date the table")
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
        total = found.like.startswith(TOTAL) and found.scale == "linear" and not (found.values % 1).any()
        outcome = "is a total that grows with each tournament game" if total else ""
        return Finding(column, "contaminated", f"moved with the results up to {moment.name}", outcome, found)
    if not found.close:
        return Finding(column, "unknown", TOO_UNLIKE, trace=found)
    if holds and moment.round == TOO_EARLY:
        behind = -found.share * found.more_games
        return Finding(column, "clean", "was saved before the regular season ended", "", found, behind)
    slight = not moment.leaks or found.share < (SOME_SHARE / 2 if moved else SOME_SHARE)
    if slight and found.ceiling < 1:
        reason = "moved only with the play-ins" if holds else "did not move with the tournament's results"
        return Finding(column, "clean", reason, trace=found)
    return Finding(column, "unknown", "may or may not have moved with the tournament's results", trace=found)
