"""A bracket's page, and the sections of it that other pages share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd
from markupsafe import Markup

from mmkit.brackets.bracket import Bracket
from mmkit.brackets.tree import Picks, Winners
from mmkit.data.field import PLAY_IN, round_name
from mmkit.report.html import render
from mmkit.report.page import Drawing, Grid, Lookup, Page, Section, counted, in_words, percent


@dataclass(frozen=True)
class Line:
    """A team on one line of the drawing. `winner` is who got there instead of a wrong pick."""

    seed: int
    team: str
    chance: str = ""
    right: bool | None = None
    winner: str = ""


def draw_bracket(bracket: Bracket, picks: Picks) -> Markup:
    tree, field = bracket.tree, bracket.tree.field

    def name(place: int) -> str:
        filled = bracket.results.get(tree.places[place])
        return bracket.names[filled] if filled else bracket.label(place)

    def line(slot: str) -> Line:
        if slot not in tree.index:
            place = tree.places.index(slot)
            return Line(tree.lines[place], name(place))
        game = tree.index[slot]
        place, winner = picks[game], bracket.played.get(game, picks[game])
        chance = percent(bracket.chances[tree.rows[game], place], 0)
        instead = name(winner) if winner != place else ""
        return Line(tree.lines[place], name(place), chance, bracket.verdict(game, place), instead)

    def node(slot: str, depth: int = field.rounds) -> dict[str, object]:
        """A game's two lines, and the games that feed them."""
        sides = tree.sides(tree.games[tree.index[slot]].slot)
        feeders = [node(side, depth - 1) for side in sides if side in tree.index and depth > 1]
        return {"lines": [line(side) for side in sides], "feeders": feeders}

    def opening(seed: str, slot: str) -> Line:
        team = field.seeds[seed]
        chance = percent(bracket.advancement[bracket.stages[0]][team], 0)
        return Line(
            field.lines[team],
            bracket.names[team],
            "won" if bracket.results.get(slot) == team else chance,
        )

    final = tree.games[-1]
    finals = [
        tree.games[game].slot.name for half in final.feeders for game in tree.games[half].feeders
    ]
    return render(
        "bracket.html",
        regions=[
            (bracket.seeding.Region.iloc[field.span[slot].start], node(slot)) for slot in finals
        ],
        semifinals=[node(tree.games[half].slot.name, 1) for half in final.feeders],
        final=node(final.slot.name, 1),
        champion=line(final.slot.name),
        openings=[
            {
                "lines": [opening(slot.strong, slot.name), opening(slot.weak, slot.name)],
                "feeders": [],
            }
            for slot in field.slots
            if slot.round == PLAY_IN
        ],
        stages=bracket.stages,
        judged=bool(bracket.played),
    )


TITLES = {"best": "Highest expected score", "favourites": "Favourites", "entry": "Pool entry"}


def bracket_page(brackets: Sequence[Bracket], picks: str = "best") -> Page:
    sections = [_drawn_picks(bracket, picks) for bracket in brackets]
    sections += [
        Section(f"{heading(bracket)} picks", _comparison(bracket, picks)) for bracket in brackets
    ]
    title = f"{heading(brackets[0])} bracket"
    if len(brackets) > 1:
        title = f"Men's and women's {brackets[0].season} brackets"
    answer = "\n".join(_answer(bracket, picks) for bracket in brackets)
    return Page(
        title, answer, [*sections, *map(_lookup, brackets), *_odds(brackets)], brackets[0].notes
    )


def bracket_details(brackets: Sequence[Bracket]) -> list[Section]:
    """For the HTML of a page that is mainly about something else."""
    drawings = [_drawn_picks(bracket, "best") for bracket in brackets]
    sections = [*map(_lookup, brackets), *drawings, *_odds(brackets)]
    return [replace(section, detail=True) for section in sections]


def heading(bracket: Bracket) -> str:
    return f"{bracket.gender.capitalize()}'s {bracket.season}"


def seeded(bracket: Bracket) -> dict[int, str]:
    """Such as "(12) Akron", by TeamID."""
    return {team: f"({seed}) {name}" for team, name, seed, _ in bracket.seeding.itertuples()}


def favourites_line(bracket: Bracket) -> str:
    top = bracket.advancement[bracket.advancement.Champion > 0].head(3)
    (first, chance), *others = zip(top.Team, map(percent, top.Champion), strict=True)
    who, chasers = (
        bracket.gender.capitalize(),
        in_words([f"{team} ({chance})" for team, chance in others]),
    )
    if not others:
        return f"{who}: {first} is certain to be champion."
    return f"{who}: {first} is the likeliest champion, at {chance}, then {chasers}."


def conditions(bracket: Bracket) -> list[str]:
    """The sentences that must go with any figure that locks or given games have changed."""
    sentences, named = [], _furthest(bracket, bracket.given, bracket.supposed)
    if bracket.given:
        played = f"This takes {counted(len(bracket.given), 'game')} as played"
        sentences.append(f"{played}, with {named}." if named else f"{played}.")
    if bracket.locks:
        sentences.append(
            f"Picks are locked, with {_furthest(bracket, bracket.locks, list(bracket.locks.values()))}."
        )
    return sentences


def _furthest(bracket: Bracket, winners: Winners, teams: Sequence[int]) -> str:
    reached = {
        winners.get(slot.name): bracket.stages[slot.round] for slot in bracket.tree.field.slots
    }
    phrases = [
        f"{bracket.names[team]} "
        + ("as champion" if reached[team] == "Champion" else f"in the {reached[team]}")
        for team in dict.fromkeys(teams)
    ]
    return in_words(
        phrases if len(phrases) <= 6 else [*phrases[:5], f"{len(phrases) - 5} more teams"]
    )


def drawn(bracket: Bracket, picks: Picks, title: str) -> Section:
    def draw() -> Markup:

        return draw_bracket(bracket, picks)

    return Section(title, [Drawing(draw)])


def _drawn_picks(bracket: Bracket, picks: str) -> Section:
    return drawn(
        bracket, bracket.picks[picks], f"{heading(bracket)} bracket: {TITLES[picks].lower()}"
    )


def advancement_table(bracket: Bracket, stages: Sequence[str], teams: int | None = None) -> Grid:
    chances = bracket.advancement[list(stages)][:teams]
    table = bracket.seeding.loc[chances.index].join(chances)
    return Grid(
        table[["Team", "Seed", *stages, "Region"]], dict.fromkeys(stages, ".1%"), shade=stages
    )


def _odds(brackets: Sequence[Bracket]) -> list[Section]:
    return [section(bracket) for section in (_first_round, _advancement) for bracket in brackets]


def _advancement(bracket: Bracket) -> Section:
    openings = len(bracket.advancement) > len(bracket.tree.places)
    title = f"{heading(bracket)} chance of reaching each round"
    table = advancement_table(bracket, bracket.stages if openings else bracket.stages[1:])
    return Section(title if bracket.given else f"{title}, before the tournament", [table])


def _first_round(bracket: Bracket) -> Section:
    return Section(f"{heading(bracket)} first round", matchups(bracket, bracket.first_round))


def matchups(bracket: Bracket, games: pd.DataFrame) -> list[str | Grid]:
    """Rows like those of `Bracket.first_round`. A team that must first win an opening game gets a star."""
    through = bracket.advancement[bracket.stages[0]]
    names = {
        team: name if through[team] == 1 else f"{name}*" for team, name in seeded(bracket).items()
    }
    table = pd.DataFrame(
        {"Team": games.TeamA.map(names), "Chance": games.Chance, "Against": games.TeamB.map(names)}
    )
    table["Region"] = games.TeamA.map(bracket.seeding.Region)
    notes = ["* If it wins its opening game."] if (games.Played < 1).any() else []
    return [Grid(table, {"Chance": ".1%"}, ["Chance"]), *notes]


def _lookup(bracket: Bracket) -> Section:
    lookup = Lookup(
        [f"{name} ({seed})" for name, seed, _ in bracket.seeding.itertuples(index=False)],
        [[percent(chance) for chance in row] for row in bracket.matrix.tolist()],
        bracket.tree.rounds.tolist(),
        [round_name(number) for number in range(bracket.tree.field.rounds + 1)],
    )
    return Section(f"{heading(bracket)}: look up any game", [lookup], detail=True)


def by_round(bracket: Bracket, picks: Picks) -> list[str]:
    """Every pick in a few lines: each team is named at the last stage that it reaches."""
    furthest = bracket.sheet(picks).drop_duplicates("Seed", keep="last")
    stages = [*(f"Out in the {stage}" for stage in bracket.stages[:-1]), bracket.stages[-1]]
    return [
        f"{stages[round_]}: {', '.join(furthest.Team[furthest.Round == round_])}"
        for round_ in range(bracket.tree.field.rounds, 0, -1)
    ]


def _answer(bracket: Bracket, shown: str) -> str:
    picks = bracket.picks[shown]
    subject = (
        "The bracket with the highest expected score"
        if shown == "best"
        else "The bracket of favourites"
    )
    outcome = f"{subject} picks {bracket.label(picks[-1])} and expects {bracket.expected(picks):,.0f} points"
    if bracket.played:
        verb = "scored" if len(bracket.played) == len(picks) else "so far has"
        outcome += f"; it {verb} {bracket.earned(picks):,g}"
    return " ".join([favourites_line(bracket), *conditions(bracket), f"{outcome}."])


def _comparison(bracket: Bracket, shown: str) -> list[str | Grid]:
    names = sorted(bracket.picks, key=lambda name: name != shown)
    table = pd.DataFrame(
        {
            "Picks": [TITLES[name] for name in names],
            "Champion": [bracket.label(bracket.picks[name][-1]) for name in names],
            "Expected points": [bracket.expected_points[name] for name in names],
        }
    )
    if points := bracket.points:
        table["Points"] = [points[name] for name in names]
    listed, other = (bracket.sheet(bracket.picks[name]) for name in names)
    changes = [
        f"{theirs} instead of {ours} to win in the {bracket.stages[round_ - 1]}"
        for round_, ours, theirs in zip(listed.Round, listed.Team, other.Team, strict=True)
        if ours != theirs
    ]
    return [
        Grid(table, {"Expected points": ",.1f", "Points": ",g"}),
        f"Scoring: {bracket.rules}. How far the first bracket takes each team:",
        *by_round(bracket, bracket.picks[shown]),
        f"The other bracket takes {'; '.join(changes)}."
        if changes
        else "Both brackets have the same picks.",
    ]


def one_bracket_page(bracket: Bracket) -> Page:
    return bracket_page([bracket])
