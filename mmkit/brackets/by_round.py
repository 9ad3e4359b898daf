"""How often the public picks each place to win each round: from a file, or from seeds."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit.brackets.bracket import Bracket
from mmkit.brackets.tree import Tree
from mmkit.data.forecast import Floats
from mmkit.errors import MmkitError, some
from mmkit.tables.files import File, TableSource, table_file
from mmkit.tables.headers import plain
from mmkit.tables.names import TeamNames, normalised
from mmkit.tables.reader import read_sheet, read_sheets
from mmkit.tables.scope import SCOPE_COLUMNS, genders_of, seasons_of
from mmkit.tables.sheet import Sheet

SEED_POWERS = (
    1.3,
    1.1,
    0.9,
    0.5,
    0.35,
    0.15,
)  # by round; fitted to ESPN's men's shares of 2017-2019
BY_SEED = "a typical public, which backs better seeds as ESPN's did in 2017-2019"
TOLERANCE = 0.25  # published shares count unfinished brackets, so they fall short of 100%
_TEAM = {"Team": ("TeamName", "School", "Name", "TeamID")}
_LABELS = {"Seed": (), **SCOPE_COLUMNS}
_NO_SHARES = ("team", "teamid", "id", "seed", "season", "rank")
_ESPN_CELL = (
    r"^\(?(?P<Seed>\d{1,2})\)?\s*(?P<Team>\D.*?)\s*[-\u2013]\s*(?P<Share>\d+(?:[.,]\d+)?)\s*%$"
)


def seed_shares(tree: Tree) -> Floats:
    """Seed a is picked over seed b with odds of (b / a) to the round's power."""
    lines, powers = tree.field.lines.to_numpy(), np.take(SEED_POWERS, tree.rounds - 1, mode="clip")
    return tree.by_place(tree.advancement(1 / (1 + (lines[:, None] / lines) ** powers))[1:])


def read_shares(path: TableSource, bracket: Bracket, aliases: TableSource | None = None) -> Floats:
    """ESPN's "Who picked whom" table, or a table with a row for each team and a column for each round."""
    file, tree = table_file(path), bracket.tree
    faults: list[MmkitError] = []
    if sheet := _espn_sheet(file):
        table = _espn_table(sheet)
    else:
        sheet = _own_rows(read_sheet(file, _TEAM, _LABELS), bracket)
        table, faults = _plain_table(sheet)
    rows = table.index.to_frame(index=False)
    places = _places(sheet, rows, bracket, TeamNames(bracket.league, aliases))
    shares = _by_round(sheet.name, table.groupby(places).sum(), tree, faults)
    for game in tree.games:
        if abs((total := shares[game.row, game.places].sum()) - 1) > TOLERANCE:
            raise MmkitError(
                f"In {sheet.name}, the shares for slot {game.slot.name} (round {game.slot.round}, with "
                f"{bracket.label(game.places.start)}) add up to {total:.0%}, not 100%. Check those rows."
            )
    rising = (np.diff(shares, axis=0) > 0.02).any(axis=0)
    if rising.any():
        teams = some(map(bracket.label, np.flatnonzero(rising).tolist()))
        raise MmkitError(
            f"In {sheet.name}, shares rise from one round to the next for {teams}. Check them."
        )
    return shares


def consistent(bracket: Bracket, shares: Floats) -> Floats:
    """Shares that brackets can have: 100% in each game, none above the round before, given games known."""
    tree = bracket.tree
    # A trace for everybody keeps a game alive when the public picked none of the teams left in it.
    shares = (shares + 1e-9) * tree.possible(bracket.given)
    for game in reversed(tree.games):
        own = shares[game.row, game.places]
        later = (
            shares[game.row + 1, game.places] if game is not tree.games[-1] else np.zeros(len(own))
        )
        stops_here = np.maximum(own / own.sum() - later, 0)
        own[:] = later + stops_here * (1 - later.sum()) / (stops_here.sum() or 1)
    return shares


def _espn_sheet(file: File) -> Sheet | None:
    """ESPN's table is known by its cells, whatever its headings."""
    for sheet in read_sheets(file, {}):
        if any(sheet.text(str(column)).str.match(_ESPN_CELL).any() for column in sheet.cells):
            return sheet
    return None


def _espn_table(sheet: Sheet) -> pd.DataFrame:
    """Each column is sorted by itself, so every cell names its own team."""
    if any(re.match(_ESPN_CELL, heading) for heading in sheet.headings.values()):
        raise MmkitError(f"{sheet.name} has no header. Add a first row that names the rounds.")
    columns = {}
    spellings: dict[str, str] = {}
    for column in sheet.cells:
        text = sheet.text(str(column))
        cells = text.str.extract(_ESPN_CELL)
        if cells.Team.isna().all():  # notes beside the table
            continue
        sheet.refuse(cells.Team.isna() & (text != ""), "a cell looks like 1Duke-97.7%", str(column))
        cells = cells.dropna().astype({"Seed": int})
        cells["Team"] = [spellings.setdefault(normalised(name), name) for name in cells.Team]
        sheet.refuse(
            cells.duplicated(["Team", "Seed"]), "the column names this team twice", str(column)
        )
        columns[column] = (
            cells.set_index(["Team", "Seed"]).Share.str.replace(",", ".").astype(float) / 100
        )
    return pd.DataFrame(columns).fillna(0)


def _own_rows(sheet: Sheet, bracket: Bracket) -> Sheet:
    sheet.refuse_overflow()
    sheet.refuse_errors("Team")
    sheet.refuse(sheet.empty("Team"), "the team is missing")
    foreign = genders_of(sheet, "Team", default=bracket.gender) != bracket.gender
    if "Season" in sheet.cells:
        foreign |= seasons_of(sheet) != bracket.season
    tournament = f"the {bracket.gender}'s {bracket.season} tournament"
    if foreign.all():
        raise MmkitError(f"{sheet.name} has no rows for {tournament}.")
    return sheet.leave_out(foreign, f"not about {tournament}")


def _plain_table(sheet: Sheet) -> tuple[pd.DataFrame, list[MmkitError]]:
    """The columns that may hold shares, and the faults of others, which matter only if a round is missing."""
    columns, faults = {}, []
    for column in (str(name) for name in sheet.cells if plain(name) not in _NO_SHARES):
        text = sheet.text(column).str.replace(r"^<.*", "0", regex=True).str.removeprefix(">")
        if text.str.fullmatch(r"[-\d\s.,%eE]*").mean() > 0.5:
            try:
                values = replace(sheet, cells=sheet.cells.assign(**{column: text})).numbers(
                    column, False
                )
                sheet.refuse(values < 0, "a share cannot be negative", column)
                columns[column] = values.fillna(0) / (100 if values.max() > 1.01 else 1)
            except MmkitError as fault:
                faults.append(fault)
    rows = pd.DataFrame({"Team": sheet.text("Team"), "Seed": 0})
    return pd.DataFrame(columns, sheet.cells.index).set_axis(pd.MultiIndex.from_frame(rows)), faults


def _by_round(file: str, table: pd.DataFrame, tree: Tree, faults: list[MmkitError]) -> Floats:
    """A heading such as S16 may mean reaching that round or winning it, so a column's total decides."""
    rounds = []
    for row, games in enumerate(np.bincount(tree.rows)):
        name, needed = (
            f"Round{row + 1}",
            f"one column for round {row + 1}, whose shares add up to {games:.0%}",
        )
        fitting = list(table.columns[(table.sum() / games - 1).abs() <= TOLERANCE])
        if not fitting:
            raise faults[0] if faults else MmkitError(f"{file} needs {needed}; it has none.")
        totals = pd.DataFrame(
            [table.iloc[game.places].sum() for game in tree.games if game.row == row]
        )
        by_game = [column for column in fitting if (totals[column] - 1).abs().max() <= TOLERANCE]
        fitting = (
            [column for column in fitting if plain(column) == plain(name)] or by_game or fitting
        )
        if len(fitting) > 1:
            raise MmkitError(
                f"{file} needs {needed}; it has several ({some(fitting)}). Say which after the file's name: "
                f"FILE@{name}=HEADING."
            )
        rounds.append(table[fitting[0]].to_numpy())
    return np.array(rounds)


def _places(
    sheet: Sheet, rows: pd.DataFrame, bracket: Bracket, names: TeamNames
) -> NDArray[np.intp]:
    """The place of each row's Team. Its Seed, unless 0, must agree; a Seed column only settles names."""
    file, tree, field = sheet.name, bracket.tree, bracket.tree.field
    seeds = rows.Seed if rows.Seed.any() else sheet.cells.get("Seed")
    teams = names.match(rows.Team, bracket.season, seeds)
    positions = field.positions(teams.fillna(0))
    places = np.where(positions < 0, -1, tree.place_of[positions].astype(np.intp))

    # "PR / SC" is an opening game. Either team's name finds it; failing that, it is the one left on its line.
    shared = [place for place, name in enumerate(tree.places) if name not in field.seeds]
    pairs = np.flatnonzero((places < 0) & rows.Team.str.contains("/")).tolist()
    for by_name in (True, False):
        for row in (row for row in pairs if places[row] < 0):
            fitting = {
                p for p in shared if p not in places and rows.Seed[row] in (0, tree.lines[p])
            }
            if by_name:
                parts = field.positions(
                    names.match(pd.Series(rows.Team[row].split("/")), bracket.season).fillna(0)
                )
                fitting &= set(tree.place_of[parts[parts >= 0]].tolist())
            if len(fitting) == 1:
                places[row] = fitting.pop()

    if (teams.isna() & (places < 0)).any():
        raise names.unmatched(
            file, rows.Team.where(teams.notna() | (places < 0)), bracket.season, seeds
        )
    tournament = f"the {bracket.gender}'s {bracket.season} field"
    strangers = (places < 0) | ((rows.Seed > 0) & (rows.Seed != tree.lines[places]))
    if strangers.any():
        listed = (
            f"'{team}' as a {seed} seed" if seed else f"'{team}'"
            for team, seed in rows[strangers].values
        )
        raise MmkitError(
            f"{file} has teams that are not in {tournament}: {some(listed, 68)}. "
            "Check its season and gender, or give Kaggle's names with --aliases."
        )
    if len(twice := rows.Team[teams.notna() & teams.duplicated(keep=False)]):
        raise MmkitError(
            f"{file} has more than one row for a team: {some(twice)}. Keep one, or give it an alias."
        )
    if absent := sorted(set(range(len(tree.places))) - set(places.tolist())):
        raise MmkitError(
            f"{file} has no shares for {some(map(bracket.label, absent))}, in {tournament}."
        )
    return places
