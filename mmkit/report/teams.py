"""The views in which a reader explores teams: one table, each team's season, and any game."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from mmkit.brackets.bracket import Bracket
from mmkit.data.conventions import Gender
from mmkit.report.explorers import RATING
from mmkit.report.page import Explorer, Grid, Section
from mmkit.report.words import linked, whose

if TYPE_CHECKING:
    from mmkit.evaluation.teams import RatedTeams

TEAMS = "Teams"
GAME = Section("", [Explorer("game")], detail=True, view="Head to head")
SEASON = Section("", [Explorer("season")], detail=True, view="Season")

FORMATS = {
    "Rating": "+z.1f",
    "Schedule": "+z.1f",
    "Offence": ".1f",
    "Defence": ".1f",
    "Tempo": ".1f",
}
FACTS = [
    "Team",
    "Rank",
    "Seed",
    "Rating",
    "Record",
    "Conference",
    "Schedule",
    "Offence",
    "Defence",
    "Tempo",
]
SCHEDULE = "Schedule is the average rating of the teams that it played."
EFFICIENCY = (
    "Offence and defence are the points that it scores and allows in 100 possessions, and tempo "
    "is its possessions in a game, all against an average opponent."
)


def rated_section(rated: RatedTeams, bracket: Bracket | None, out: Collection[int]) -> Section:
    """Every team with its rating, and once there is a bracket, its chances by round."""
    facts = rated.table.reindex(columns=FACTS).dropna(axis=1, how="all")
    guide = [RATING, SCHEDULE]
    if "Offence" in facts:
        guide.append(EFFICIENCY)
    if bracket is None:
        return _section(rated.league.gender, facts, [], out, guide)

    stages = _open_stages(bracket)
    table = facts.join(bracket.advancement[stages])
    return _section(bracket.gender, table, stages, out, [*guide, _about_rounds(bracket)])


def field_section(bracket: Bracket) -> Section:
    """The tournament's teams, with each one's chance of reaching each round."""
    stages = _open_stages(bracket)
    chances = bracket.advancement[stages]
    table = bracket.seeding.loc[chances.index].join(chances)
    return _section(bracket.gender, table, stages, bracket.out, [_about_rounds(bracket)])


def with_links(names: pd.Series[str], out: Collection[int] = ()) -> pd.Series[str]:
    """Teams' names by TeamID, as links. Any that are `out` of the tournament say so."""
    teams = zip(names.index.tolist(), names.tolist(), strict=True)
    cells = [linked(team, name) + (" (out)" if team in out else "") for team, name in teams]
    return pd.Series(cells, names.index, str)


def _section(
    gender: Gender,
    table: pd.DataFrame,
    stages: Sequence[str],
    out: Collection[int],
    guide: list[str],
) -> Section:
    rows = table.assign(Team=with_links(table.Team, out))
    formats = FORMATS | dict.fromkeys(stages, ".1%")
    grid = Grid(rows, formats, shade=stages, of_teams=True)
    title = f"{whose([gender])} teams"
    return Section(title, [grid, " ".join(guide)], detail=True, view=TEAMS, gender=gender)


def _open_stages(bracket: Bracket) -> list[str]:
    """Without the first rounds, as far as it is certain who reaches them."""
    is_certain = bracket.advancement[list(bracket.stages)].isin([0, 1]).all()
    settled = int(is_certain.cummin().sum())
    return list(bracket.stages[min(settled, len(bracket.stages) - 1) :])


def _about_rounds(bracket: Bracket) -> str:
    when = "" if bracket.given else ", before the tournament"
    return f"Under each round is the chance of reaching it{when}."
