"""Imitate an outside column with our own statistics, and measure how much of the post-season it holds.

The model is `column = imitation + share * change + error`. The imitation is a weighted sum of a few
yardsticks at the deadline, and `change` is what the games up to some other moment did to that same sum.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit.data.forecast import Floats, from_log_odds, log_odds
from mmkit.data.snapshot import FinishedSeason, Snapshot
from mmkit.outside.statistics import Moment, Timeline
from mmkit.workers import one_thread

MIN_TEAMS = 30
MAX_TERMS, TEAMS_PER_TERM = 8, 15
WORTH_A_TERM = 15  # a squared t statistic; high, since each term is the best of about a hundred
WORTH_AN_EARLIER_MOMENT = 6  # likewise, and the best of eight
LIKELY_ERRORS = 2.0
GOOD_FIT = 0.8
STEPS = 4  # of Gauss-Newton


@dataclass(frozen=True)
class Trace:
    """What one season's column has in common with the games."""

    like: str
    """The yardstick that it resembles most."""
    fit: float
    """The share of its variance that the imitation explains."""
    moment: Moment
    """When it was most likely saved, if not at the deadline."""
    share: float
    """How much it holds of the change between the deadline and then: 0 for none, and about 1 for all."""
    error: float
    """The standard error of `share`."""
    honest: float
    """The share that a clean column could show, if all that it knows beyond our imitation were true."""
    ceiling: float
    """The most that it could well hold of the tournament, up to the end of any round."""
    more_games: float
    """How many more games an average team had played by then; negative before the deadline."""
    values: pd.Series[float]
    scale: Literal["linear", "chance", "rank"]
    teams: pd.Index[int]
    latent: Floats
    """The value of each of `teams` on the scale on which the model is linear."""
    change: Floats
    terms: list[int]

    @property
    def close(self) -> bool:
        """Whether the imitation is good enough for its change to stand for the column's."""
        return self.fit >= GOOD_FIT

    def without(self, share: float) -> pd.Series[float]:
        """The column, less this share of the post-season's change."""
        latent = pd.Series(self.latent - share * self.change, self.teams)
        if self.scale == "rank":
            moved = latent.rank(method="first") - pd.Series(self.latent, self.teams).rank(
                method="first"
            )
            latent = (self.values + moved).clip(lower=1)
        elif self.scale == "chance":
            latent = pd.Series(from_log_odds(latent), index=latent.index)
        return latent.reindex(self.values.index).where(self.values.notna()).fillna(self.values)


def trace(values: pd.Series[float], season: FinishedSeason) -> Trace | None:
    """Trace one season's numbers, indexed by TeamID. None if they are too few, constant, or the seeds."""
    results = (
        season.games[name].to_numpy().tobytes()
        for name in ("WTeamID", "LTeamID", "WScore", "LScore")
    )
    memo = season.snapshot.derive(_memo, *results, len(season.box_scores))
    key = (values.index.to_numpy().tobytes(), values.to_numpy(float).tobytes())
    if key not in memo:
        with one_thread():
            memo["timeline"] = memo.get("timeline") or Timeline(season)
            memo[key] = _trace(values.astype(float), memo["timeline"])
    found: Trace | None = memo[key]
    return found


def _memo(snapshot: Snapshot, *post_season: object) -> dict[object, Any]:
    """The audit and the repair trace the same columns, and a backtest repairs them for every later season."""
    return {}


def _trace(values: pd.Series[float], line: Timeline) -> Trace | None:
    given = np.asarray(values.reindex(line.teams), np.float64)
    known = given[~np.isnan(given)]
    if len(known) < MIN_TEAMS or known.min() == known.max():
        return None
    if len(line.seeds) and (values.reindex(line.seeds.index) == line.seeds).mean() > 0.8:
        return None
    *earlier, last = line.change
    found = _fit(values, given, line, last)
    glances = [_fit(values, given, line, moment, found) for moment in earlier]
    rounds = {glance.moment.round: glance for glance in [*glances, found] if glance.moment.leaks}
    ceiling = max(
        (each.share + LIKELY_ERRORS * each.error for each in rounds.values()), default=np.inf
    )
    rival = max(
        (glance for glance in glances if glance.share > 0), key=lambda each: each.fit, default=found
    )
    if (rival.fit - found.fit) * len(known) > WORTH_AN_EARLIER_MOMENT * (1 - rival.fit):
        found = _fit(values, given, line, rival.moment)
    return replace(found, ceiling=ceiling)


def _fit(
    values: pd.Series[float],
    given: Floats,
    line: Timeline,
    moment: Moment,
    start: Trace | None = None,
) -> Trace:
    """For one moment, `given` the values of the line's teams. To `start` from another moment's fit is quicker."""
    rows = ~np.isnan(given)
    known, more_games = given[rows], line.more_games[moment]
    if start:
        scale, terms, latent = start.scale, start.terms, start.latent[rows]
    else:
        scale = _scale(known, len(line.teams))
        latent = log_odds(known) if scale == "chance" else known
    elsewhere = ~line.seeded & (
        more_games > 0
    )  # in the lesser tournaments, which only some ratings count
    found = 0.5  # favours neither verdict while the yardsticks are chosen
    for steps_left in reversed(range(1 if start else STEPS)):
        share = float(np.clip(found, 0, 2))
        if steps_left:
            terms = choose_terms(
                (line.before + share * line.change[moment])[rows], latent, line.totals
            )
        changes = line.change[moment][:, terms]
        design = np.column_stack([line.before[:, terms] + share * changes, np.ones(len(changes))])
        weights = np.linalg.lstsq(design[rows], latent)[0]
        fitted, change = design @ weights, changes @ weights[:-1]
        # Being seeded, and a whole conference's rise or fall, go with errors of the imitation in clean
        # ratings too. Only the rest of the change is evidence.
        controls = np.column_stack(
            [design, line.seeded, line.rivals @ change, np.where(elsewhere, change, 0)]
        )
        both = np.column_stack([latent, change[rows]])
        slopes = np.linalg.lstsq(controls[rows], both)[0]
        residual, news = (both - controls[rows] @ slopes).T
        size = max(news @ news, 1e-12 * latent.var())
        found = share + news @ residual / size
        residual = residual - (found - share) * news
        if scale == "rank" and steps_left:  # the team ranked r-th gets our r-th value
            latent = np.interp(known, np.arange(1, len(fitted) + 1), np.sort(fitted))
    noise = residual @ residual / (len(known) - len(terms) - 2)
    # Tournament teams may be harder to imitate than the rest, and they are the ones that count.
    noise = max(noise, (news**2) @ residual**2 / size, 1e-9 * latent.var())
    new_part = abs(more_games) / (line.played + more_games.clip(0))
    own_error = change[rows] @ change[rows] / max(new_part[rows].sum(), 1e-9)
    share_elsewhere = found + slopes[-1] @ [1, share - found]
    fitted[rows] = latent
    return Trace(
        like=line.names[terms[0]],
        fit=float(1 - residual.var() / max(latent.var(), 1e-12)),
        moment=moment,
        share=float(found),
        error=float(np.sqrt(noise / size)) if more_games[rows].any() else np.inf,
        honest=float(min(noise / max(own_error, 1e-12), 1)),
        ceiling=np.inf,
        more_games=float(more_games[rows].mean()),
        values=values,
        scale=scale,
        teams=line.teams,
        latent=fitted,
        change=np.where(elsewhere, 0, change) if share_elsewhere < found / 2 else change,
        terms=terms,
    )


def _scale(values: Floats, teams: int) -> Literal["linear", "chance", "rank"]:
    distinct = len(np.unique(values)) > 0.4 * len(values)
    if (
        distinct
        and (values % 1 == 0).all()
        and 1 <= values.min() <= 0.1 * teams < values.max() < 1.2 * teams
    ):
        return "rank"
    return "chance" if values.min() > 0 and 0.9 < values.max() < 1 else "linear"


def choose_terms(inputs: Floats, target: Floats, totals: NDArray[np.bool_]) -> list[int]:
    """Forward selection: the columns that best explain `target`, while each still earns its place."""
    inputs, target = inputs - inputs.mean(axis=0), target - target.mean()
    chosen: list[int] = []
    floor = 1e-10 * (target @ target)
    for _ in range(min(MAX_TERMS, len(target) // TEAMS_PER_TERM)):
        sizes = np.einsum("ij,ij->j", inputs, inputs) + 1e-6
        gains = (target @ inputs) ** 2 / sizes
        if (
            chosen and not totals[chosen[0]]
        ):  # they grow so fast that a slight part would swamp the change
            gains[totals] = 0
        best = int(gains.argmax())
        if chosen and gains[best] * len(target) < WORTH_A_TERM * max(
            target @ target - gains[best], floor
        ):
            break
        chosen.append(best)
        direction = inputs[:, best] / np.sqrt(sizes[best])
        inputs = inputs - np.outer(direction, direction @ inputs)
        target = target - direction * (direction @ target)
    return chosen
