"""Tables of teams by round: the one reader of them, and the public's pick shares.

A market's futures and a pool's pick shares both give each team a chance in each round.
`RoundTable` finds each row's place in the bracket and each column's round, for both.
"""

from __future__ import annotations

import math
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from mmkit.brackets.bracket import Bracket, require_final_four
from mmkit.brackets.tree import Tree
from mmkit.data.forecast import Floats
from mmkit.errors import MmkitError, some
from mmkit.tables.files import File, TableSource, table_file
from mmkit.tables.headers import plain
from mmkit.tables.name_index import normalised
from mmkit.tables.names import TeamNames
from mmkit.tables.reader import SCOPE_COLUMNS, genders_of, read_sheet, read_sheets, seasons_of
from mmkit.tables.sheet import Sheet

NO_PLACE = -1
NO_ROUND = -1
NO_SEED = 0

BY_SEED = "a typical public, which backs better seeds as ESPN's did in 2017-2019"
# By round. They were fitted to ESPN's men's shares of 2017-2019.
SEED_POWERS = {1: 1.3, 2: 1.1, 3: 0.9, 4: 0.5, 5: 0.35, 6: 0.15}

TOLERANCE = 0.25  # published shares count unfinished brackets, so they fall short of 100%
LARGEST_RISE = 0.02  # from one round to the next, as rounding may cause
LARGEST_FRACTION = 1.01  # a column with more than this holds percentages

TEAM_HEADINGS = {"Team": ("TeamName", "School", "Name", "TeamID")}
OTHER_HEADINGS = {"Seed": (), **SCOPE_COLUMNS}
NOT_SHARES = ("team", "teamid", "id", "seed", "season", "rank")
ESPN_CELL = (  # such as 1Duke-97.7%
    r"^\(?(?P<Seed>\d{1,2})\)?\s*(?P<Team>\D.*?)\s*[-\u2013]\s*(?P<Share>\d+(?:[.,]\d+)?)\s*%$"
)


class RoundTable:
    """Sets a table of teams by round on a bracket. Its caller decides which rows to refuse.

    Parameters
    ----------
    labels : Series of str
        By row: a team, a seed such as W16, or a play-in such as "PR / SC".
    tree, names, season
        The tournament's.
    seeds : Series of int, optional
        The seed that each label is known to have, or `NO_SEED`.
    likely_seeds : Series, optional
        Seeds that only settle a name which teams share.
    whole_field : bool, default False
        Whether the table must list every place, so that a play-in can be found by elimination.

    Attributes
    ----------
    teams : Series of int
        Each row's TeamID, or NA. A play-in goes by its first team.
    """

    def __init__(
        self,
        labels: pd.Series[str],
        tree: Tree,
        names: TeamNames,
        season: int,
        seeds: pd.Series[int] | None = None,
        likely_seeds: pd.Series[str] | None = None,
        whole_field: bool = False,
    ) -> None:
        self.labels = labels
        self.tree = tree
        self.seeds = pd.Series(NO_SEED, labels.index) if seeds is None else seeds
        self._names = names
        self._season = season
        self._likely_seeds = self.seeds if self.seeds.any() else likely_seeds

        self._by_name = names.match(labels, season, self._likely_seeds)
        seed_names = [*tree.places, *tree.field.seeds]
        by_seed = {seed.upper(): self._first_team(seed) for seed in seed_names}
        self.teams = labels.str.upper().map(by_seed).astype("Int64").fillna(self._by_name)

        self._find_play_ins(by_name=True)
        if whole_field:
            self._find_play_ins(by_name=False)

    @property
    def places(self) -> pd.Series[int]:
        """Each row's place in the bracket, or `NO_PLACE`."""
        return self._places_of(self.teams)

    @property
    def repeated(self) -> pd.Series[bool]:
        """The rows whose team is in the field, and has another row too."""
        return self.teams.duplicated(keep=False) & (self.places != NO_PLACE)

    def unmatched(self, file: str) -> MmkitError:
        """The error for the rows that have no team."""
        found_otherwise = self._by_name.isna() & self.teams.notna()
        labels = self.labels.mask(found_otherwise)
        return self._names.unmatched(file, labels, self._season, self._likely_seeds)

    def by_place(self, chances: pd.DataFrame) -> pd.DataFrame:
        """Add up the rows' chances by place. A place with none has NaN."""
        totals = chances.groupby(self.places[chances.index]).sum(min_count=1)
        return totals.reindex(range(len(self.tree.places)))

    def columns_by_round(self, chances: pd.DataFrame, by_total: bool) -> dict[int, list[str]]:
        """The columns that may hold the chances of winning each round, in the order of rounds.

        A heading such as S16 may mean reaching that round or winning it. So where a table has
        the whole field, go `by_total`. Otherwise a column that names no round is for the title.
        """
        final = self.tree.field.rounds
        found: dict[int, list[str]] = {}
        for column in map(str, chances):
            total = chances[column].sum()
            named = _round_in_heading(column)
            if not by_total:
                round_ = final if named == NO_ROUND else named
            elif total > 0:
                # The final has one winner, and each round before it has twice as many.
                round_ = final - round(math.log2(total))
            else:
                round_ = NO_ROUND
            found.setdefault(round_, []).append(column)
        return dict(sorted(found.items()))

    def _first_team(self, seed: str) -> int:
        field = self.tree.field
        return int(field.teams[field.span[seed].start])

    def _places_of(self, teams: pd.Series[int]) -> pd.Series[int]:
        positions = self.tree.field.positions(teams.fillna(0))
        places = pd.Series(self.tree.place_of[positions], teams.index, "int64")
        return places.where(positions >= 0, NO_PLACE)

    def _find_play_ins(self, by_name: bool) -> None:
        """Place a row such as "PR / SC" by either name, or else as the only play-in left."""
        pairs = self.labels[(self.places == NO_PLACE) & self.labels.str.contains("/")]
        for row, label in zip(pairs.index, pairs, strict=True):
            fitting = self._unlisted_play_ins(self.seeds[row])
            if by_name:
                either = self._names.match(pd.Series(label.split("/")), self._season)
                fitting &= set(self._places_of(either))
            if len(fitting) == 1:
                self.teams[row] = self._first_team(self.tree.places[fitting.pop()])

    def _unlisted_play_ins(self, seed: int) -> set[int]:
        tree = self.tree
        play_ins = {place for place, name in enumerate(tree.places) if name not in tree.field.seeds}
        unlisted = play_ins - set(self.places)
        return {place for place in unlisted if seed in (NO_SEED, tree.lines[place])}


def read_shares(path: TableSource, bracket: Bracket, aliases: TableSource | None = None) -> Floats:
    """Pick shares by round and place, from ESPN's "Who picked whom" or a row for each team."""
    require_final_four(bracket)
    file = table_file(path)
    faults: list[MmkitError] = []
    if sheet := _espn_sheet(file):
        rows, numbers = _espn_rows(sheet)
    else:
        sheet = _own_rows(read_sheet(file, TEAM_HEADINGS, OTHER_HEADINGS), bracket)
        rows = pd.DataFrame({"Team": sheet.text("Team"), "Seed": NO_SEED})
        numbers, faults = _columns_of_numbers(sheet)

    table = RoundTable(
        rows.Team,
        bracket.tree,
        TeamNames(bracket.league, aliases),
        bracket.season,
        seeds=rows.Seed,
        likely_seeds=sheet.cells.get("Seed"),
        whole_field=True,
    )
    _require_the_field(sheet.name, table, bracket)
    shares = _shares_by_round(sheet.name, table, numbers, faults)
    _refuse_impossible(sheet.name, shares, bracket)
    return shares


def seed_shares(tree: Tree) -> Floats:
    """A typical public's shares. It picks seed a over seed b with odds of (b / a) ** power."""
    seeds = tree.field.lines.to_numpy()
    # Play-ins take the first round's power.
    powers = np.take(list(SEED_POWERS.values()), tree.rounds - 1, mode="clip")
    odds_against = (seeds[:, None] / seeds) ** powers
    after_play_ins = tree.advancement(1 / (1 + odds_against))[1:]
    return tree.by_place(after_play_ins)


def consistent(bracket: Bracket, shares: Floats) -> Floats:
    """Shares that brackets can have: 100% in each game, none rising, and known results kept."""
    tree = bracket.tree
    # A trace for everybody keeps a game alive when the public picked none of the teams left in it.
    shares = (shares + 1e-9) * tree.possible(bracket.given)

    final = tree.games[-1]
    for game in reversed(tree.games):
        published = shares[game.row, game.places]
        go_on = np.zeros(len(published)) if game is final else shares[game.row + 1, game.places]
        # Whoever is picked in the next round is picked here. The other picks fill what is left.
        stop_here = np.maximum(published / published.sum() - go_on, 0)
        left = 1 - go_on.sum()
        shares[game.row, game.places] = go_on + stop_here * left / (stop_here.sum() or 1)
    return shares


def _round_in_heading(column: str) -> int:
    numbered = re.fullmatch(r"round(\d)", plain(column))
    return int(numbered[1]) if numbered else NO_ROUND


def _espn_sheet(file: File) -> Sheet | None:
    """ESPN's table is known by its cells, whatever its headings."""
    for sheet in read_sheets(file, {}):
        for column in map(str, sheet.cells):
            if sheet.text(column).str.match(ESPN_CELL).any():
                return sheet
    return None


def _espn_rows(sheet: Sheet) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each Team with its Seed, and its shares. ESPN sorts each column by itself."""
    if any(re.match(ESPN_CELL, heading) for heading in sheet.headings.values()):
        raise MmkitError(f"{sheet.name} has no header. Add a first row that names the rounds.")

    columns = {}
    first_spellings: dict[str, str] = {}
    for column in map(str, sheet.cells):
        text = sheet.text(column)
        cells = text.str.extract(ESPN_CELL)
        if cells.Team.isna().all():  # notes beside the table
            continue
        sheet.refuse(cells.Team.isna() & (text != ""), "a cell looks like 1Duke-97.7%", column)

        cells = cells.dropna().astype({"Seed": int})
        cells["Team"] = [first_spellings.setdefault(normalised(name), name) for name in cells.Team]
        sheet.refuse(cells.duplicated(["Team", "Seed"]), "the column names this team twice", column)

        percentages = cells.set_index(["Team", "Seed"]).Share
        columns[column] = percentages.str.replace(",", ".").astype(float) / 100

    shares = pd.DataFrame(columns).fillna(0)
    return shares.index.to_frame(index=False), shares.reset_index(drop=True)


def _own_rows(sheet: Sheet, bracket: Bracket) -> Sheet:
    sheet.refuse_overflow()
    sheet.refuse_errors("Team")
    sheet.refuse(sheet.empty("Team"), "the team is missing")

    others = genders_of(sheet, "Team", default=bracket.gender) != bracket.gender
    if "Season" in sheet.cells:
        others |= seasons_of(sheet) != bracket.season

    tournament = f"the {bracket.gender}'s {bracket.season} tournament"
    if others.all():
        raise MmkitError(f"{sheet.name} has no rows for {tournament}.")
    return sheet.leave_out(others, f"not about {tournament}")


def _columns_of_numbers(sheet: Sheet) -> tuple[pd.DataFrame, list[MmkitError]]:
    """The columns that may hold shares, and the faults of any that nearly do."""
    columns = {}
    faults = []
    for column in map(str, sheet.cells):
        text = sheet.text(column).str.replace(r"^<.*", "0", regex=True).str.removeprefix(">")
        mostly_numbers = text.str.fullmatch(r"[-\d\s.,%eE]*").mean() > 0.5
        if plain(column) in NOT_SHARES or not mostly_numbers:
            continue

        without_bounds = replace(sheet, cells=sheet.cells.assign(**{column: text}))
        try:
            values = without_bounds.numbers(column, required=False)
            sheet.refuse(values < 0, "a share cannot be negative", column)
        except MmkitError as fault:
            faults.append(fault)
            continue
        whole = 100 if values.max() > LARGEST_FRACTION else 1
        columns[column] = values.fillna(0) / whole
    return pd.DataFrame(columns, sheet.cells.index), faults


def _require_the_field(file: str, table: RoundTable, bracket: Bracket) -> None:
    """Refuse a table unless its rows are the field's places, with each team at most once."""
    if table.teams.isna().any():
        raise table.unmatched(file)

    field = f"the {bracket.gender}'s {bracket.season} field"
    places = table.places
    wrong_seed = (table.seeds != NO_SEED) & (table.seeds != bracket.tree.lines[places])
    outsiders = (places == NO_PLACE) | wrong_seed
    if outsiders.any():
        listed = []
        for team, seed in zip(table.labels[outsiders], table.seeds[outsiders], strict=True):
            listed.append(f"'{team}'" if seed == NO_SEED else f"'{team}' as a {seed} seed")
        raise MmkitError(
            f"{file} has teams that are not in {field}: {some(listed, 68)}. "
            "Check its season and gender, or give Kaggle's names with --aliases."
        )

    if table.repeated.any():
        raise MmkitError(
            f"{file} has more than one row for a team: {some(table.labels[table.repeated])}. "
            "Keep one, or give it an alias."
        )

    absent = sorted(set(range(len(bracket.tree.places))) - set(places))
    if absent:
        teams = some(map(bracket.label, absent))
        raise MmkitError(f"{file} has no shares for {teams}, in {field}.")


def _shares_by_round(
    file: str, table: RoundTable, numbers: pd.DataFrame, faults: list[MmkitError]
) -> Floats:
    """Choose a column for each round. The `faults` of others matter only if one is missing."""
    by_place = table.by_place(numbers)
    candidates = table.columns_by_round(by_place, by_total=True)

    shares = []
    for round_ in range(1, table.tree.field.rounds + 1):
        games = [game.places for game in table.tree.games if game.slot.round == round_]
        needed = f"one column for round {round_}, whose shares add up to {len(games):.0%}"
        columns = _best_fitting(by_place[candidates.get(round_, [])], round_, games)
        if not columns:
            raise faults[0] if faults else MmkitError(f"{file} needs {needed}; it has none.")
        if len(columns) > 1:
            raise MmkitError(
                f"{file} needs {needed}; it has several ({some(columns)}). "
                f"Say which after the file's name: FILE@Round{round_}=HEADING."
            )
        shares.append(by_place[columns[0]].to_numpy())
    return np.array(shares)


def _best_fitting(shares: pd.DataFrame, round_: int, games: list[slice]) -> list[str]:
    """Of the columns that add up, the one headed for the round, or those that do so by game."""
    adding_up = []
    by_game = []
    for column in map(str, shares):
        if _is_whole(shares[column].sum() / len(games)):
            adding_up.append(column)
            if all(_is_whole(shares[column].iloc[places].sum()) for places in games):
                by_game.append(column)
    by_heading = [column for column in adding_up if _round_in_heading(column) == round_]
    return by_heading or by_game or adding_up


def _is_whole(total: float) -> bool:
    return abs(total - 1) <= TOLERANCE


def _refuse_impossible(file: str, shares: Floats, bracket: Bracket) -> None:
    for game in bracket.tree.games:
        total = shares[game.row, game.places].sum()
        if not _is_whole(total):
            team = bracket.label(game.places.start)
            raise MmkitError(
                f"In {file}, the shares for slot {game.slot.name} (round {game.slot.round}, with "
                f"{team}) add up to {total:.0%}, not 100%. Check those rows."
            )

    rising = (np.diff(shares, axis=0) > LARGEST_RISE).any(axis=0)
    if rising.any():
        teams = some(map(bracket.label, np.flatnonzero(rising).tolist()))
        raise MmkitError(
            f"In {file}, shares rise from one round to the next for {teams}. Check them."
        )
