"""The pages and the JSON of submissions set side by side: compared, and blended."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from mmkit.report.page import Grid, Page, Section
from mmkit.report.words import SCORE, counted, labelled, percent, short_names

if TYPE_CHECKING:
    from mmkit.evaluation.blend import Blend
    from mmkit.evaluation.compare import Disagreement

# How many games or teams of a comparison are in its short tables, its long one and its JSON.
SHORT_TABLE = 10
LONG_TABLE = 200
JSON_ROWS = 100

GAMES_THAT_MATTER = (
    "A and B are the first team's chances. Games are ranked by that gap times the chance that they "
    "meet."
)


def disagreement_page(found: Disagreement) -> Page:
    """How far two submissions differ, and the games and teams on which that matters most."""
    a, b = short_names(found.names)
    title = labelled(f"A: {a} against B: {b}", found.simulated)
    json = partial(_disagreement_json, found)
    games = found.games[found.games.Weighted > 0]
    if games.empty:
        answer = "They give the same chance in every game that can be played."
        return Page(title, answer, [], found.notes, json)

    top = games.iloc[0]
    answer = (
        f"In a game that is played, their chances differ by {100 * found.difference:.1f} "
        "percentage points on average. Expect them to favour different teams in "
        f"{found.different_winners:.1f} of {found.expected_games:.0f} games. If either is right, "
        f"the other's Brier score is worse by about {found.brier_gap:{SCORE}}.\n"
        f"The game that matters most is {top.NameA} against {top.NameB}: A gives {top.NameA} "
        f"{percent(top.A, 0)}, and B {percent(top.B, 0)}."
    )
    first_games = _compared_games(found, games.head(SHORT_TABLE))
    sections = [
        Section("The games that matter most", [first_games, GAMES_THAT_MATTER]),
        Section("The teams that they see differently", [_compared_teams(found)]),
    ]
    if len(games) > SHORT_TABLE:
        more_games = _compared_games(found, games.iloc[SHORT_TABLE:LONG_TABLE])
        sections.append(Section("More games", [more_games], folded=True))
    return Page(title, answer, sections, found.notes, json)


def _disagreement_json(found: Disagreement) -> dict[str, object]:
    return {
        "files": found.names,
        "rows": len(found.games),
        "difference": found.difference,
        "brier_gap": found.brier_gap,
        "expected_games": found.expected_games,
        "different_winners": found.different_winners,
        "games": found.games.head(JSON_ROWS).to_dict("records"),
        "teams": found.teams.head(JSON_ROWS).to_dict("records"),
        "simulated": found.simulated,
        "warnings": found.warnings,
    }


def _compared_games(found: Disagreement, games: pd.DataFrame) -> Grid:
    columns = {
        "Game": games.NameA + " v " + games.NameB,
        "A": games.A,
        "B": games.B,
        "They meet": games.Played,
        **_tournament_columns(found, games),
    }
    return Grid(pd.DataFrame(columns), {"A": ".1%", "B": ".1%", "They meet": ".1%"})


def _compared_teams(found: Disagreement) -> Grid:
    teams = found.teams[found.teams.Wins != 0].head(SHORT_TABLE)
    columns = {
        "Team": teams.Team,
        "Higher in": teams.Wins.gt(0).map({True: "A", False: "B"}),
        "By how many wins": teams.Wins.abs(),
        "Expected games": teams.Games,
        **_tournament_columns(found, teams),
    }
    return Grid(pd.DataFrame(columns), {"By how many wins": ".2f", "Expected games": ".1f"})


def _tournament_columns(found: Disagreement, rows: pd.DataFrame) -> dict[str, pd.Series[Any]]:
    """The season and the gender, where the files cover several."""
    return {name: rows[name] for name in ("Season", "Gender") if found.games[name].nunique() > 1}


def blend_page(blend: Blend) -> Page:
    """What was written, and each file's part in it."""
    size = counted(len(blend.forecast.table), "row")
    answer = f"Wrote {size} to {blend.file}" if blend.file else f"The blend has {size}."

    members = blend.members
    gap = "Mean gap to the blend, percentage points"
    columns = {
        "File": short_names(members.name.tolist()),
        "Weight": members.weight,
        "Rows": members.rows,
        gap: 100 * members.distance,
    }
    grid = Grid(pd.DataFrame(columns), {"Weight": ".1%", "Rows": ",", gap: ".1f"})
    json = partial(_blend_json, blend)
    return Page("A blend of submissions", answer, [Section("", [grid])], blend.notes, json)


def _blend_json(blend: Blend) -> dict[str, object]:
    return {
        "file": blend.file,
        "rows": len(blend.forecast.table),
        "members": blend.members.to_dict("records"),
        "warnings": blend.warnings,
    }
