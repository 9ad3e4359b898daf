"""Draw a bracket as it is printed, with a set of picks on it."""

from __future__ import annotations

from dataclasses import dataclass, field

import pandas as pd
from markupsafe import Markup

from mmkit.brackets.bracket import Bracket
from mmkit.brackets.tree import Game, Picks
from mmkit.data.field import PLAY_IN, Slot
from mmkit.report.html import render
from mmkit.report.words import percent

WON = "\u2713"


@dataclass(frozen=True)
class _Line:
    """A team on one line of the drawing, or both teams of an opening game."""

    slot: str
    """The seed that it starts at, or the game that it wins."""
    teams: list[int]
    """Positions in the field, first the one that a click follows."""
    seed: int
    name: str
    round: int | None = None
    """The round of which `chance` is the chance of winning."""
    chance: str = ""
    mark: str = ""
    """For a game that is taken as played "won", and for a pick "right" or "wrong", once known."""
    winner: str = ""
    """Who got there in place of a wrong pick."""


@dataclass(frozen=True)
class _DrawnGame:
    """A game's two lines, and the games that are drawn as feeding them."""

    sides: list[_Line]
    feeders: list[_DrawnGame] = field(default_factory=list)


def draw(bracket: Bracket, picks: Picks, caption: str) -> Markup:
    """The bracket as HTML. The `caption` says whose picks they are."""
    tree = bracket.tree
    lines = _lines(bracket, picks)

    def drawn(game: Game) -> _DrawnGame:
        sides = tree.printed_sides(game.slot)
        feeders = [tree.games[tree.index[side]] for side in sides if side in tree.index]
        return _DrawnGame([lines[side] for side in sides], list(map(drawn, feeders)))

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
        final_four=[lines[game.slot.name] for game in regional_finals],
        champion=lines[final.slot.name],
        openings=[_drawn_opening_game(bracket, slot) for slot in opening_games],
        stages=bracket.stages,
        caption=caption,
        graded=any(line.mark in ("right", "wrong") for line in lines.values()),
    )


def _lines(bracket: Bracket, picks: Picks) -> dict[str, _Line]:
    """The team that starts at each seed, and the one that is picked to win each slot."""
    tree = bracket.tree
    starts = [_start(bracket, place) for place in range(len(tree.places))]
    lines = {line.slot: line for line in starts}

    for pick in bracket.sheet(picks).to_dict("records"):
        slot = pick["Slot"]
        game = tree.index[slot]
        picked = starts[picks[game]]
        winner = starts[bracket.played.get(game, picks[game])]
        is_given = slot in bracket.given
        mark = ""
        if pd.notna(pick["Right"]):
            mark = "right" if pick["Right"] else "wrong"
        lines[slot] = _Line(
            slot,
            picked.teams,
            picked.seed,
            picked.name,
            round=pick["Round"],
            chance=WON if is_given else percent(pick["Chance"], 0),
            mark="won" if is_given else mark,
            winner="" if winner is picked else winner.name,
        )
    return lines


def _start(bracket: Bracket, place: int) -> _Line:
    tree = bracket.tree
    seed = tree.places[place]
    teams = tree.field.teams[tree.field.span[seed]].tolist()
    name = bracket.label(place)
    if seed in bracket.results:
        winner = bracket.results[seed]
        name = bracket.names[winner]
        teams.sort(key=lambda team: team != winner)
    if seed in bracket.given:
        teams = [bracket.given[seed]]
    positions = tree.field.positions(teams).tolist()
    return _Line(seed, positions, tree.lines[place], name)


def _drawn_opening_game(bracket: Bracket, slot: Slot) -> _DrawnGame:
    seeded = bracket.tree.field
    lines = []
    for seed in (slot.strong, slot.weak):
        team = seeded.seeds[seed]
        chance = percent(bracket.advancement[bracket.stages[0]][team], 0)
        if bracket.given.get(slot.name) == team:
            chance = WON
        mark = "won" if bracket.results.get(slot.name) == team else ""
        position = seeded.span[seed].start
        name = bracket.names[team]
        lines.append(_Line(seed, [position], seeded.lines[team], name, PLAY_IN, chance, mark))
    return _DrawnGame(lines)
