"""The page and the JSON of a pool entry."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mmkit.report.brackets import (
    TITLES,
    conditions,
    drawing_section,
    heading,
    picks_by_stage,
    picks_json,
    tournament_json,
)
from mmkit.report.page import Grid, Page, Part, Section
from mmkit.report.words import PLUS_OR_MINUS, labelled, one_in, percent

if TYPE_CHECKING:
    from mmkit.contests.pool import Pool

CHAMPIONS_SHOWN = 8


def pool_page(pool: Pool) -> Page:
    """The entry's sheet, and its chances beside those of the plain brackets."""
    bracket = pool.bracket
    entry = pool.picks["entry"]
    decimals = _decimals(pool.prospects["entry"].win_error)
    method: list[Part] = [_pool_table(pool, decimals), *_pool_method(pool, decimals)]
    sections = [
        drawing_section(bracket, entry, "This is your entry."),
        Section("Your picks, by how far each team goes", picks_by_stage(bracket, entry)),
        Section("Who wins the title, and whom the others pick", [_champions(pool)], detail=True),
        Section("How the chance was worked out", method, folded=True),
    ]
    title = f"{heading(bracket)}: your entry in a pool of {pool.contest.entries:,}"
    answer = "\n".join([*_pool_answer(pool), *(f"  {line}" for line in conditions(bracket))])
    json = partial(_pool_json, pool)
    return Page(labelled(title, bracket.league.simulated), answer, sections, pool.notes, json)


def _pool_json(pool: Pool) -> dict[str, object]:
    summary = {
        **tournament_json(pool.bracket),
        "entries": pool.contest.entries,
        "payout": pool.contest.prizes.tolist(),
        "rivals": pool.rivals,
        "simulations": pool.simulations,
    }
    for name, picks in pool.picks.items():
        summary[name] = asdict(pool.prospects[name]) | picks_json(pool.bracket, picks)
    return summary


def _decimals(error: float) -> int:
    """As many decimals of a percentage as will show its error."""
    if error > 0.001:
        return 1
    return 2 if error > 0.0001 else 3


def _pool_answer(pool: Pool) -> Iterator[str]:
    contest = pool.contest
    entry = pool.picks["entry"]
    ours = pool.prospects["entry"]
    best = pool.prospects["best"]
    yield (
        f"Pick {pool.bracket.champion(entry)} as champion. If the forecast is right, your chance "
        f"of winning is {one_in(ours.win)}. An average entry's is 1 in {contest.entries:,}."
    )

    wins = [percent(chance, _decimals(ours.win_error)) for chance in (best.win, ours.win)]
    plain = "wins {} of such pools, against your {}".format(*wins)
    if len(contest.prizes) > 1:
        paid = contest.prizes.sum()
        yield (
            f"  You can expect a prize of {ours.prize:,.2f} out of the {paid:,g} paid, "
            f"where an average entry gets {paid / contest.entries:,.2f}."
        )
        plain = f"can expect {best.prize:,.2f}"

    if np.array_equal(entry, pool.picks["best"]):
        yield "  It is simply the bracket that scores most on average."
    else:
        yield f"  The bracket that scores most on average {plain}."


def _pool_table(pool: Pool, decimals: int) -> Grid:
    bracket = pool.bracket
    rows = []
    for name, picks in pool.picks.items():
        prospects = pool.prospects[name]
        row = {
            "Picks": TITLES[name],
            "Champion": bracket.champion(picks),
            "Wins the pool": prospects.win,
            "Give or take": prospects.win_error,
        }
        if pool.contest.prizes.tolist() != [1]:
            row["Expected prize"] = prospects.prize
            row["Prize, give or take"] = prospects.prize_error
        row["Expected points"] = bracket.expected(picks)
        if bracket.played:
            row["Points"] = bracket.earned(picks)
        rows.append(row)

    formats = {
        "Wins the pool": f".{decimals}%",
        "Give or take": f".{decimals}%",
        "Expected prize": ",.3f",
        "Prize, give or take": ",.3f",
        "Expected points": ",.1f",
        "Points": ",g",
    }
    return Grid(pd.DataFrame(rows), formats)


def _pool_method(pool: Pool, decimals: int) -> Iterator[str]:
    ours = pool.prospects["entry"]
    best = pool.prospects["best"]
    if len(pool.contest.prizes) > 1:
        error = f"{PLUS_OR_MINUS}{best.prize_gap_error:,.3f}"
        lead = f"{ours.prize - best.prize:+z,.3f} ({error}) in expected prize"
    else:
        error = f"{PLUS_OR_MINUS}{best.gap_error:.{decimals}%}"
        lead = f"{ours.win - best.win:+z.{decimals}%} ({error})"

    if best.gap_error:
        yield (
            "In the same tournaments, the entry leads the bracket that scores most on average "
            f"by {lead}."
        )
    yield (
        f"Once the entry was chosen, we played {pool.simulations:,} new tournaments against "
        'made-up rivals, and split the prize in a tie. "Give or take" is how far another such run '
        "would typically differ. It takes the forecast, and the rivals' habits, to be right."
    )
    yield f"Scoring: {pool.bracket.scoring}."


def _champions(pool: Pool) -> Grid:
    chances = pool.bracket.chances[-1]
    likeliest = np.argsort(-chances, kind="stable")[:CHAMPIONS_SHOWN]
    places = [place for place in likeliest.tolist() if chances[place] > 0]
    shares = {
        "Wins the title": chances[places],
        "Others who pick it": pool.contest.shares[-1, places],
    }
    table = pd.DataFrame({"Team": [pool.bracket.label(place) for place in places], **shares})
    return Grid(table, dict.fromkeys(shares, ".1%"), bars=list(shares))
