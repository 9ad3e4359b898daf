"""The page and the JSON of a bracket, and the sections of it that other pages share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import pandas as pd
from markupsafe import Markup

from mmkit.brackets.bracket import Bracket
from mmkit.brackets.tree import Game, Picks, Winners
from mmkit.data.field import PLAY_IN, SEMIFINALS, Slot
from mmkit.report.html import render
from mmkit.report.page import Drawing, Grid, Lookup, Page, Section, counted, in_words, percent

TITLES = {"best": "Highest expected score", "favourites": "Favourites", "entry": "Pool entry"}
SUBJECTS = {
    "best": "The bracket with the highest expected score",
    "favourites": "The bracket of favourites",
}
STAGE_KEYS = ("round_of_64", "round_of_32", "sweet_16", "elite_8", "final_4", "final", "champion")
MOST_TEAMS_NAMED = 6


def bracket_page(brackets: Bracket | Sequence[Bracket], shown: str = "best") -> Page:
    """The page of one tournament, or of both genders'. It draws and lists the `shown` picks."""
    if isinstance(brackets, Bracket):
        brackets = [brackets]
    first = brackets[0]
    title = f"{heading(first)} bracket"
    if len(brackets) > 1:
        title = f"Men's and women's {first.season} brackets"

    sections = [
        *(_drawing_of(bracket, shown) for bracket in brackets),
        *(_picks(bracket, shown) for bracket in brackets),
        *map(_lookup, brackets),
        *map(_first_round, brackets),
        *map(_advancement, brackets),
    ]
    answer = "\n".join(_answer(bracket, shown) for bracket in brackets)
    return Page(title, answer, sections, first.notes, partial(_json, brackets))


def bracket_details(brackets: Sequence[Bracket]) -> list[Section]:
    """Sections for the HTML of a page that is mainly about something else."""
    sections = [
        *map(_lookup, brackets),
        *(_drawing_of(bracket, "best") for bracket in brackets),
        *map(_first_round, brackets),
        *map(_advancement, brackets),
    ]
    return [replace(section, detail=True) for section in sections]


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
    return f"{bracket.gender.capitalize()}'s {bracket.season}"


def seeded(bracket: Bracket) -> dict[int, str]:
    """Such as "(12) Akron", by TeamID."""
    lines = bracket.seeding.Seed.to_dict()
    return {team: f"({lines[team]}) {name}" for team, name in bracket.names.items()}


def favourites_line(bracket: Bracket) -> str:
    """A sentence on the three likeliest champions."""
    who = bracket.gender.capitalize()
    teams = bracket.advancement[bracket.advancement.Champion > 0].head(3)
    names = teams.Team.tolist()
    chances = [percent(chance) for chance in teams.Champion]
    if len(names) == 1:
        return f"{who}: {names[0]} is certain to be champion."
    others = [f"{name} ({chance})" for name, chance in zip(names[1:], chances[1:], strict=True)]
    return f"{who}: {names[0]} is the likeliest champion, at {chances[0]}, then {in_words(others)}."


def conditions(bracket: Bracket) -> list[str]:
    """The sentences that must go with any figure that locks or given games have changed."""
    sentences = []
    if bracket.given:
        played = f"This takes {counted(len(bracket.given), 'game')} as played"
        named = _how_far(bracket, bracket.given, bracket.named_winners)
        sentences.append(f"{played}, with {named}." if named else f"{played}.")
    if bracket.locks:
        locked = _how_far(bracket, bracket.locks, list(bracket.locks.values()))
        sentences.append(f"Picks are locked, with {locked}.")
    return sentences


def advancement_table(bracket: Bracket, stages: Sequence[str], teams: int | None = None) -> Grid:
    """The chances of reaching these stages, for all the teams or for so many of the best."""
    chances = bracket.advancement[list(stages)][:teams]
    table = bracket.seeding.loc[chances.index].join(chances)
    columns = ["Team", "Seed", *stages, "Region"]
    return Grid(table[columns], dict.fromkeys(stages, ".1%"), shade=stages)


def matchups(bracket: Bracket, games: pd.DataFrame) -> list[str | Grid]:
    """A table of rows like those of `Bracket.first_round`, with its footnote if it needs one."""
    names = seeded(bracket)
    past_opening_games = bracket.advancement[bracket.stages[0]]
    for team in past_opening_games.index[past_opening_games != 1]:
        names[team] += "*"

    columns = {
        "Team": games.TeamA.map(names),
        "Chance": games.Chance,
        "Against": games.TeamB.map(names),
        "Region": games.TeamA.map(bracket.seeding.Region),
    }
    grid = Grid(pd.DataFrame(columns), {"Chance": ".1%"}, ["Chance"])
    if (games.Played < 1).any():
        return [grid, "* If it wins its opening game."]
    return [grid]


def picks_by_stage(bracket: Bracket, picks: Picks) -> list[str]:
    """Every pick in a few lines: each team is named at the last stage that it reaches."""
    last_wins = bracket.sheet(picks).drop_duplicates("Seed", keep="last")
    final = bracket.tree.field.rounds
    lines = []
    for round_ in range(final, 0, -1):
        stage = bracket.stages[round_]
        label = stage if round_ == final else f"Out in the {stage}"
        if round_ + 1 == SEMIFINALS:
            label = f"Out in the {bracket.tree.field.meeting_in_words(SEMIFINALS)}"
        if teams := last_wins.Team[last_wins.Round == round_].tolist():
            lines.append(f"{label}: {', '.join(teams)}")
    return lines


def drawing_section(bracket: Bracket, picks: Picks, title: str) -> Section:
    """The picks on a printed bracket, which only HTML shows."""
    return Section(title, [Drawing(partial(_draw, bracket, picks))])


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
        f"and expects {bracket.expected(picks):,.0f} points"
    )
    if bracket.played:
        verb = "scored" if len(bracket.played) == len(picks) else "so far has"
        outcome += f"; it {verb} {bracket.earned(picks):,g}"
    return " ".join([favourites_line(bracket), *conditions(bracket), f"{outcome}."])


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
        f"Scoring: {bracket.scoring}. How far the first bracket takes each team:",
        *picks_by_stage(bracket, bracket.picks[shown]),
        _differences(bracket, bracket.picks[shown], bracket.picks[other]),
    ]
    return Section(f"{heading(bracket)} picks", parts)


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


def _advancement(bracket: Bracket) -> Section:
    has_opening_games = len(bracket.advancement) > len(bracket.tree.places)
    stages = bracket.stages if has_opening_games else bracket.stages[1:]
    title = f"{heading(bracket)} chance of reaching each round"
    if not bracket.given:
        title += ", before the tournament"
    return Section(title, [advancement_table(bracket, stages)])


def _first_round(bracket: Bracket) -> Section:
    return Section(f"{heading(bracket)} first round", matchups(bracket, bracket.first_round))


def _lookup(bracket: Bracket) -> Section:
    teams = zip(bracket.seeding.Team, bracket.seeding.Seed, strict=True)
    seeded_field = bracket.tree.field
    lookup = Lookup(
        teams=[f"{name} ({seed})" for name, seed in teams],
        chances=[[percent(chance) for chance in row] for row in bracket.forecast_matrix.tolist()],
        rounds=bracket.tree.rounds.tolist(),
        round_names=list(map(seeded_field.meeting_in_words, range(seeded_field.rounds + 1))),
        out=seeded_field.positions(bracket.out).tolist(),
    )
    return Section(f"{heading(bracket)}: look up any game", [lookup], detail=True)


def _drawing_of(bracket: Bracket, name: str) -> Section:
    title = f"{heading(bracket)} bracket: {TITLES[name].lower()}"
    return drawing_section(bracket, bracket.picks[name], title)


@dataclass(frozen=True)
class _DrawnTeam:
    """A team on one line of the drawing. `winner` is who got there in place of a wrong pick."""

    seed: int
    name: str
    chance: str = ""
    right: bool | None = None
    winner: str = ""


@dataclass(frozen=True)
class _DrawnGame:
    """A game's two teams, and the games that are drawn as feeding them."""

    teams: list[_DrawnTeam]
    feeders: list[_DrawnGame] = field(default_factory=list)


def _draw(bracket: Bracket, picks: Picks) -> Markup:
    tree = bracket.tree
    teams = _drawn_teams(bracket, picks)

    def drawn(game: Game) -> _DrawnGame:
        sides = tree.printed_sides(game.slot)
        feeders = [drawn(tree.games[tree.index[side]]) for side in sides if side in tree.index]
        return _DrawnGame([teams[side] for side in sides], feeders)

    final = tree.games[-1]
    semifinals = [tree.games[number] for number in final.feeders]
    regional_finals = [tree.games[number] for game in semifinals for number in game.feeders]
    regions = []
    for game in regional_finals:
        first_team = tree.field.span[game.slot.name].start
        regions.append((bracket.seeding.Region.iloc[first_team], drawn(game)))

    opening_games = [slot for slot in tree.field.slots if slot.round == PLAY_IN]
    return render(
        "bracket.html",
        regions=regions,
        final=drawn(final) if tree.field.final_four_known else None,
        final_four=[teams[game.slot.name] for game in regional_finals],
        champion=teams[final.slot.name],
        openings=[_drawn_opening_game(bracket, slot) for slot in opening_games],
        stages=bracket.stages,
        judged=bool(bracket.played),
    )


def _drawn_teams(bracket: Bracket, picks: Picks) -> dict[str, _DrawnTeam]:
    """The team that starts at each seed, and the one that is picked to win each slot."""
    tree = bracket.tree
    names = []
    teams = {}
    for place, seed in enumerate(tree.places):
        opening_winner = bracket.results.get(seed)
        names.append(bracket.names[opening_winner] if opening_winner else bracket.label(place))
        teams[seed] = _DrawnTeam(tree.lines[place], names[place])

    for pick in bracket.sheet(picks).to_dict("records"):
        game = tree.index[pick["Slot"]]
        place = picks[game]
        winner = bracket.played.get(game, place)
        teams[pick["Slot"]] = _DrawnTeam(
            seed=tree.lines[place],
            name=names[place],
            chance=percent(pick["Chance"], 0),
            right=pick["Right"],
            winner="" if winner == place else names[winner],
        )
    return teams


def _drawn_opening_game(bracket: Bracket, slot: Slot) -> _DrawnGame:
    teams = []
    for seed in (slot.strong, slot.weak):
        team = bracket.tree.field.seeds[seed]
        chance = percent(bracket.advancement[bracket.stages[0]][team], 0)
        if bracket.results.get(slot.name) == team:
            chance = "won"
        teams.append(_DrawnTeam(bracket.tree.field.lines[team], bracket.names[team], chance))
    return _DrawnGame(teams)
