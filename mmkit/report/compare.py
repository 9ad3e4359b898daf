"""The pages of `compare` and `blend`."""

from __future__ import annotations

from typing import Any

import pandas as pd

from mmkit.evaluation.compare import Blend, Disagreement
from mmkit.report.page import Grid, Page, Section, counted, percent, short_names

FIRST, MOST = 10, 200  # rows in the first table, and in the report's longer one


def disagreement_page(found: Disagreement) -> Page:
    a, b = short_names(found.names)
    title = f"A: {a} against B: {b}" + (" (SIMULATED)" if found.simulated else "")
    games = found.games[found.games.Weighted > 0]
    if games.empty:
        return Page(
            title, "They give the same chance in every game that can be played.", [], found.notes
        )
    top = games.iloc[0]
    answer = (
        f"In a game that is played, their chances differ by {100 * found.difference:.1f} percentage points on "
        f"average. Expect them to favour different teams in {found.different_winners:.1f} of "
        f"{found.expected_games:.0f} games. If either is right, the other's Brier score is worse by about "
        f"{found.brier_gap:.4f}.\nThe game that matters most is {top.NameA} against {top.NameB}: A gives {top.NameA} "
        f"{percent(top.A, 0)}, and B {percent(top.B, 0)}."
    )
    guide = "A and B are the first team's chances. Games are ranked by that gap times the chance that they meet."
    sections = [
        Section("The games that matter most", [_games(found, games.head(FIRST)), guide]),
        Section("The teams that they see differently", [_teams(found)]),
    ]
    if len(games) > FIRST:
        sections.append(Section("More games", [_games(found, games.iloc[FIRST:MOST])], detail=True))
    return Page(title, answer, sections, found.notes)


def _games(found: Disagreement, games: pd.DataFrame) -> Grid:
    rows = {
        "Game": games.NameA + " v " + games.NameB,
        "A": games.A,
        "B": games.B,
        "They meet": games.Played,
    }
    return Grid(_placed(found, rows, games), dict.fromkeys(["A", "B", "They meet"], ".1%"))


def _teams(found: Disagreement) -> Grid:
    teams = found.teams[found.teams.Wins != 0].head(FIRST)
    rows = {
        "Team": teams.Team,
        "Higher in": teams.Wins.gt(0).map({True: "A", False: "B"}),
        "By how many wins": teams.Wins.abs(),
        "Expected games": teams.Games,
    }
    return Grid(_placed(found, rows, teams), {"By how many wins": ".2f", "Expected games": ".1f"})


def _placed(found: Disagreement, columns: dict[str, Any], rows: pd.DataFrame) -> pd.DataFrame:
    """With the season and gender, if there are several."""
    varied = [name for name in ("Season", "Gender") if found.games[name].nunique() > 1]
    return pd.DataFrame(columns).join(rows[varied])


def blend_page(blend: Blend) -> Page:
    members = blend.members
    rows = {
        "File": short_names(members.name.tolist()),
        "Weight": members.weight,
        "Rows": members.rows,
        "Mean gap to the blend, percentage points": 100 * members.distance,
    }
    table = Grid(pd.DataFrame(rows), dict(zip(rows, ["", ".1%", ",", ".1f"], strict=True)))
    size = counted(len(blend.forecast.table), "row")
    answer = f"Wrote {size} to {blend.file}" if blend.file else f"The blend has {size}."
    return Page("A weighted mean in log-odds", answer, [Section("", [table])], blend.notes)
