"""The page and the JSON of a bracket, and the sections of it that other pages share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from mmkit.brackets.bracket import Bracket
from mmkit.brackets.tree import Picks, Winners
from mmkit.data.conventions import Gender
from mmkit.data.field import SEMIFINALS
from mmkit.report import teams
from mmkit.report.drawing import draw
from mmkit.report.explorers import Data, bracket_data
from mmkit.report.page import OVERVIEW, Drawing, Grid, Page, Section
from mmkit.report.words import counted, in_words, labelled, linked, percent, whose

BRACKET = "Bracket"
TITLES = {"best": "Most points on average", "favourites": "Every favourite", "entry": "Your entry"}
SUBJECTS = {
    "best": "The bracket that scores most on average",
    "favourites": "The bracket of favourites",
}
STAGE_KEYS = ("round_of_64", "round_of_32", "sweet_16", "elite_8", "final_4", "final", "champion")
MOST_TEAMS_NAMED = 6
FAVOURITES = 6
LAST_STAGES = 3  # the Final 4, the final and the title


def bracket_page(brackets: Bracket | Sequence[Bracket], shown: str = "best") -> Page:
    """The page of one tournament, or of both genders'. It draws and lists the `shown` picks."""
    if isinstance(brackets, Bracket):
        brackets = [brackets]
    first = brackets[0]
    title = f"{whose(each.gender for each in brackets)} {first.season} bracket"

    sections = [
        *(bracket_section(bracket, shown) for bracket in brackets),
        *(favourites_section(bracket, BRACKET) for bracket in brackets),
        *(_picks(bracket, shown) for bracket in brackets),
        *(_other_picks(bracket, shown) for bracket in brackets),
        *map(teams.field_section, brackets),
        teams.GAME,
    ]
    return Page(
        labelled(title, first.league.simulated),
        "\n".join(_answer(bracket, shown) for bracket in brackets),
        sections,
        first.notes,
        partial(_json, brackets),
        data=partial(data_of, brackets),
    )


def data_of(brackets: Sequence[Bracket]) -> dict[Gender, Data]:
    """The `data` of a page that has these brackets, and no ratings."""
    return {bracket.gender: bracket_data(bracket) for bracket in brackets}


def bracket_section(bracket: Bracket, shown: str = "best") -> Section:
    """The view of a bracket that answers a click."""
    caption = f"This is {SUBJECTS[shown].lower()}."
    if bracket.results and not bracket.given:
        caption = f"{caption} Its chances are from before the tournament."
    section = drawing_section(bracket, bracket.picks[shown], caption)
    return replace(section, view=BRACKET, gender=bracket.gender)


def drawing_section(bracket: Bracket, picks: Picks, caption: str) -> Section:
    """The picks on a printed bracket, which only HTML shows."""
    title = labelled(f"{heading(bracket)} bracket", bracket.league.simulated)
    return Section(title, [Drawing(partial(draw, bracket, picks, caption))], detail=True)


def favourites_section(bracket: Bracket, view: str = OVERVIEW) -> Section:
    """The likeliest champions."""
    stages = list(bracket.stages[-LAST_STAGES:])
    chances = bracket.advancement.query("Champion > 0").head(FAVOURITES)[stages]
    table = bracket.seeding.loc[chances.index, ["Team", "Seed"]].join(chances)
    table["Team"] = teams.with_links(table.Team)
    grid = Grid(table, dict.fromkeys(stages, ".1%"), bars=["Champion"])
    title = f"{whose([bracket.gender])} favourites"
    if bracket.results and not bracket.given:
        title += ", before the tournament"
    return Section(title, [grid], view=view, gender=bracket.gender)


def tournament_json(bracket: Bracket) -> dict[str, object]:
    """The keys that say which tournament it is."""
    return {
        "season": bracket.season,
        "gender": bracket.gender,
        "simulated": bracket.league.simulated,
    }


def picks_json(bracket: Bracket, picks: Picks) -> dict[str, object]:
    """The keys for one set of picks."""
    sheet = bracket.sheet(picks).rename(columns={"TeamIDs": "team_ids"}).rename(columns=str.lower)
    return {
        "champion": bracket.champion(picks),
        "expected_points": bracket.expected(picks),
        "points": bracket.earned(picks) if bracket.played else None,
        "picks": sheet.to_dict("records"),
    }


def heading(bracket: Bracket) -> str:
    """Such as "Men's 2026"."""
    return f"{whose([bracket.gender])} {bracket.season}"


def seeded(bracket: Bracket) -> dict[int, str]:
    """Such as "(12) Akron", by TeamID, with a link."""
    lines = bracket.seeding.Seed.to_dict()
    return {team: f"({lines[team]}) {linked(team, name)}" for team, name in bracket.names.items()}


def favourite_line(bracket: Bracket) -> str:
    """A sentence on the likeliest champion."""
    who = bracket.gender.capitalize()
    contenders = bracket.advancement.Champion[bracket.advancement.Champion > 0]
    team = contenders.index[0]
    name = linked(team, bracket.names[team])
    if len(contenders) == 1:
        return f"{who}: {name} is certain to be champion."
    return f"{who}: {name} is the likeliest champion, at {percent(contenders[team])}."


def conditions(bracket: Bracket) -> list[str]:
    """The sentences that must go with any figure that locks or given games have changed."""
    sentences = []
    games = counted(len(bracket.given), "game")
    if bracket.named_winners:
        named = _how_far(bracket, bracket.given, bracket.named_winners)
        sentences.append(f"This takes {games} as played, with {named}.")
    elif bracket.given:
        which = "games" if bracket.tree.winning_places(bracket.given) else "opening games"
        sentences.append(f"This allows for the {which} played so far.")
    if bracket.locks:
        locked = _how_far(bracket, bracket.locks, list(bracket.locks.values()))
        sentences.append(f"Picks are locked, with {locked}.")
    return sentences


def picks_by_stage(bracket: Bracket, picks: Picks) -> list[str]:
    """Every pick in a few lines: each team is named at the last stage that it reaches."""
    last_wins = bracket.sheet(picks).drop_duplicates("Seed", keep="last")
    final = bracket.tree.field.rounds
    lines = []
    for round_ in range(final, 0, -1):
        stage = bracket.stages[round_]
        label = stage if round_ == final else f"Lose in the {stage}"
        if round_ + 1 == SEMIFINALS:
            label = f"Lose in the {bracket.tree.field.meeting_in_words(SEMIFINALS)}"
        if teams := last_wins.Team[last_wins.Round == round_].tolist():
            lines.append(f"{label}: {', '.join(teams)}")
    return lines


def _json(brackets: Sequence[Bracket]) -> dict[str, object]:
    if len(brackets) == 1:
        return _one_json(brackets[0])
    summary: dict[str, object] = {bracket.gender: _one_json(bracket) for bracket in brackets}
    summary["simulated"] = any(bracket.league.simulated for bracket in brackets)
    return summary


def _one_json(bracket: Bracket) -> dict[str, object]:
    keys = ["team_id", "team", "seed", *STAGE_KEYS]
    teams = bracket.advancement.reset_index().set_axis(keys, axis=1)
    return {
        **tournament_json(bracket),
        "teams": teams.to_dict("records"),
        **{name: picks_json(bracket, picks) for name, picks in bracket.picks.items()},
    }


def _answer(bracket: Bracket, shown: str) -> str:
    picks = bracket.picks[shown]
    outcome = (
        f"{SUBJECTS[shown]} picks {bracket.champion(picks)} "
        f"and can expect {bracket.expected(picks):,.0f} points"
    )
    if bracket.played and bracket.results == bracket.given:
        outcome += ", counting the games played as right"
    elif bracket.played:
        verb = "scored" if len(bracket.played) == len(picks) else "so far has"
        outcome += f"; it {verb} {bracket.earned(picks):,g}"
    return " ".join([favourite_line(bracket), *conditions(bracket), f"{outcome}."])


def _how_far(bracket: Bracket, winners: Winners, teams: Sequence[int]) -> str:
    """Such as "Duke as champion and Akron in the Sweet 16"."""
    phrases = []
    for team in dict.fromkeys(teams):
        won = [slot.round for slot in bracket.tree.path(team) if winners.get(slot.name) == team]
        stage = bracket.stages[max(won)]
        reached = "as champion" if stage == "Champion" else f"in the {stage}"
        phrases.append(f"{bracket.names[team]} {reached}")

    if len(phrases) > MOST_TEAMS_NAMED:
        named = phrases[: MOST_TEAMS_NAMED - 1]
        phrases = [*named, f"{len(phrases) - len(named)} more teams"]
    return in_words(phrases)


def _picks(bracket: Bracket, shown: str) -> Section:
    title = f"{whose([bracket.gender])} picks, by how far each team goes"
    lines = picks_by_stage(bracket, bracket.picks[shown])
    return Section(title, lines, view=BRACKET, gender=bracket.gender)


def _other_picks(bracket: Bracket, shown: str) -> Section:
    (other,) = bracket.picks.keys() - {shown}
    rows = []
    for name in (shown, other):
        picks = bracket.picks[name]
        row = {
            "Picks": TITLES[name],
            "Champion": bracket.champion(picks),
            "Expected points": bracket.expected(picks),
        }
        if bracket.played:
            row["Points"] = bracket.earned(picks)
        rows.append(row)

    parts: list[str | Grid] = [
        Grid(pd.DataFrame(rows), {"Expected points": ",.1f", "Points": ",g"}),
        f"Scoring: {bracket.scoring}.",
        _differences(bracket, bracket.picks[shown], bracket.picks[other]),
    ]
    title = f"Another way to pick the {bracket.gender}'s bracket"
    return Section(title, parts, folded=True, view=BRACKET, gender=bracket.gender)


def _differences(bracket: Bracket, shown: Picks, other: Picks) -> str:
    changes = []
    for game in bracket.picked_games:
        ours = bracket.label(shown[game])
        theirs = bracket.label(other[game])
        if ours != theirs:
            stage = bracket.stages[bracket.tree.games[game].row]
            changes.append(f"{theirs} instead of {ours} to win in the {stage}")
    if not changes:
        return "Both brackets have the same picks."
    return f"The other bracket takes {'; '.join(changes)}."
