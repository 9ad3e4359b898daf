"""The page and the JSON of an outlook: where an entry stands, and whom to root for."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from mmkit.report.contests import chance_labels, simulated_chance, size_of, terms_json
from mmkit.report.page import Grid, Page, Section
from mmkit.report.words import METRIC_NAMES, SCORE, counted, labelled, linked, one_in

if TYPE_CHECKING:
    from mmkit.contests.outlook import Outlook

BRIEF = 8  # games in the terminal
ROOTING = (
    "The game that would take you furthest toward the prize counts 10. A win can lift you against "
    'your rivals even if it hurts your own score. With "either", we cannot tell which would help.'
)


def outlook_page(outlook: Outlook) -> Page:
    """Where the entry is heading, and what the next games would do to that."""
    games = outlook.contest.games
    return Page(
        labelled(f"{games.title}: where your entry stands", games.simulated),
        outlook_answer(outlook),
        outlook_sections(outlook),
        outlook.notes,
        partial(outlook_json, outlook),
    )


def outlook_json(outlook: Outlook) -> dict[str, object]:
    """An outlook's JSON, which a score's includes."""
    return {
        **terms_json(outlook.contest),
        "played": outlook.played,
        "games": outlook.contest.games.count,
        "projected": outlook.projected,
        **outlook.prospects,
        "next_games": outlook.next_games.to_dict("records"),
    }


def outlook_answer(outlook: Outlook) -> str:
    """The place and the chance of a prize, and then the score that is to be expected."""
    contest = outlook.contest
    remaining = counted(contest.games.count - outlook.played, "game")
    low, high = outlook.likely
    chance = simulated_chance(outlook.chance)
    if 0 < outlook.chance < 0.5:
        chance += f", or {one_in(outlook.chance)}"
    return (
        f"{contest.games.title}, with {remaining} to go: you are heading for about place "
        f"{outlook.prospects['place']:,} of {size_of(contest)}. "
        f"Your chance of {contest.aim} is {chance}.\n"
        f"  Expect a final {METRIC_NAMES[contest.metric]} of {outlook.projected:{SCORE}}, "
        f"probably between {low:{SCORE}} and {high:{SCORE}}."
    )


def outlook_sections(outlook: Outlook) -> list[Section]:
    """Whom to root for, if the next games are known, and the chances from here."""
    figures = outlook.prospects
    rows = []
    for name, label in chance_labels(outlook.contest).items():
        chance = simulated_chance(figures[name], figures[f"{name}_error"])
        rows.append({"Finish": label, "Chance": chance})

    crowd = "the other entries' common view, since yours may be a gamble (`--truth` names another)"
    method = (
        f"We played the remaining games {outlook.simulations:,} times, by the chances of "
        f"{outlook.truth or crowd}. Beside each figure is how far another such run would typically "
        "differ. Eight final scores in ten fell in the range given above."
    )
    title = f"{outlook.contest.games.title}: your chance of each finish"
    chances = Section(title, [Grid(pd.DataFrame(rows)), method], folded=True)
    return [_rooting(outlook), chances] if len(outlook.next_games) else [chances]


def _rooting(outlook: Outlook) -> Section:
    """A row for each game, from the side of the result that helps."""
    results = outlook.next_games.to_dict("records")
    most_at_stake = outlook.next_games.at_stake.max()
    whose_view = "Its chance" if outlook.truth else "Other entries say"
    rows = []
    for game in zip(results[::2], results[1::2], strict=True):  # its two results come together
        win, loss = sorted(game, key=lambda result: not result["helps"])
        ours = linked(win["winner_id"], win["winner"])
        theirs = linked(loss["winner_id"], loss["winner"])
        if not win["helps"]:
            rows.append({"Root for": "either", "Against": f"{ours} or {theirs}"})
            continue

        chances = [simulated_chance(result["chance"]) for result in (win, loss)]
        differ = len(set(chances)) > 1
        row = {
            "Root for": ours,
            "Against": theirs,
            "Matters": 10 * win["at_stake"] / most_at_stake,
            "Your chance if it wins, or loses": " or ".join(chances) if differ else None,
            whose_view: win["likelihood"],
            "Your file says": win["forecast"],
        }
        rows.append(row)

    table = pd.DataFrame(rows).dropna(axis=1, how="all")
    formats = {"Matters": ".1f", whose_view: ".0%", "Your file says": ".0%"}
    grid = Grid(table, formats, bars=["Matters"], brief=BRIEF)
    return Section(f"{outlook.contest.games.title}: whom to root for", [grid, ROOTING])
