"""Team names to Kaggle's IDs."""

from __future__ import annotations

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from difflib import SequenceMatcher
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from mmkit.data.conventions import gender_of
from mmkit.data.league import League
from mmkit.data.snapshot import Snapshot
from mmkit.errors import MmkitError, some
from mmkit.notes import notice
from mmkit.tables.files import TableSource
from mmkit.tables.reader import read_sheet
from mmkit.tables.sheet import Sheet, row_numbers

Words = tuple[str, ...]

_FILLERS = {"and", "at", "of", "the"}
# What Kaggle's own short words stand for.
_LONG_FORMS = {
    "n": ("north", "northern"),
    "s": ("south", "southern"),
    "e": ("east", "eastern"),
    "w": ("west", "western"),
    "c": ("central",),
    "st": ("state", "saint"),
    "mt": ("mount",),
    "ft": ("fort",),
    "col": ("college",),
    "univ": ("university",),
}
_SHORTEST_MISTYPED = 4  # letters; in a shorter word, one slip makes another word
_LIKENESS = 0.8  # about one slip in five letters


def words_of(name: str) -> Words:
    """Without case, accents, punctuation, or words such as "of"."""
    text = unicodedata.normalize("NFKD", name).casefold()
    text = re.sub(r"[\u0300-\u036f'\u2019]", "", text)
    return tuple(word for word in re.findall(r"[^\W_]+", text) if word not in _FILLERS)


def resembled(typed: Words, known: Iterable[tuple[Words, int]]) -> set[int]:
    """The teams that have a spelling of which `typed` is a short or mistyped form."""
    teams = set()
    for words, team in known:
        # Kaggle leaves out the U of JMU and UNI.
        forms = [words, (*words, "university"), ("university", *words)]
        if typed and any(_stands_for(typed, form) for form in forms):
            teams.add(team)
    return teams


def _stands_for(typed: Words, known: Words) -> bool:
    """Whether each typed word is the next known word, or the initials of the next few."""
    if not typed or not known:
        return not typed and not known
    word = typed[0]
    if word[0] != known[0][0]:
        return False
    if _is_form_of(word, known[0]) and _stands_for(typed[1:], known[1:]):
        return True
    initials = "".join(each[0] for each in known[: len(word)])
    return word == initials and _stands_for(typed[1:], known[len(word) :])


@lru_cache(maxsize=20_000)
def _is_form_of(typed: str, known: str) -> bool:
    forms = [known, *_LONG_FORMS.get(known, ())]
    return any(_is_short_for(typed, form) or _is_mistyped(typed, form) for form in forms)


def _is_short_for(typed: str, known: str) -> bool:
    """As Mich is for Michigan, and Ky for Kentucky."""
    if known.startswith(typed):
        return True
    # A contraction drops the inner vowels. Else "Field" would be short for Fairfield.
    has_inner_vowel = re.search("[aeiou]", typed[1:-1])
    return not has_inner_vowel and bool(re.fullmatch(".*".join(typed), known))


def _is_mistyped(typed: str, known: str) -> bool:
    if min(len(typed), len(known)) < _SHORTEST_MISTYPED or abs(len(typed) - len(known)) > 1:
        return False
    swapped = sorted(typed) == sorted(known)
    return swapped or SequenceMatcher(None, typed, known).ratio() >= _LIKENESS


_SAME_WORD = {"state": "st", "saint": "st", "mount": "mt", "fort": "ft", "and": "", "the": ""}
# A seed before or after the name, as in "(1) Duke" and "Akron 13**", or Sports Reference's mark.
_DECORATION = re.compile(
    r"^(?:[(#]|No\.\s*)?\d{1,2}[).]?\s*(?=[^\W\d])|\s+(\(?\d{1,2}\)?\**|NCAA)$", re.IGNORECASE
)
_ID = re.compile(r"([0-9]{3,6})(\.0)?")


@lru_cache(maxsize=20_000)
def normalised(name: str) -> str:
    """Without case, accents, punctuation or spaces, and with State and Saint as St."""
    unmarked = "".join(
        c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c)
    )
    return "".join(
        _SAME_WORD.get(word, word) for word in re.findall(r"[^\W_]+", unmarked.casefold())
    )


def id_in(cell: str) -> int | None:
    """The team ID that a cell holds in place of a name."""
    number = _ID.fullmatch(cell)
    return int(number[1]) if number else None


class Lexicon:
    """One gender's teams by normalised name: Kaggle's names come first, then its spellings, then ours."""

    def __init__(self, names: dict[int, str], spellings: pd.DataFrame) -> None:
        self._ids = set(names)
        self._written = [*names.values(), *spellings.TeamNameSpelling.tolist()]
        official = _unambiguous((name, team) for team, name in names.items())
        ours = _unambiguous(
            (name, official[member])
            for group in _aliases()
            for member in official.keys() & group
            for name in group
        )
        spellings = spellings[spellings.TeamID.isin(names)]
        spelt = _unambiguous(
            zip(spellings.TeamNameSpelling.tolist(), spellings.TeamID.tolist(), strict=True)
        )
        self._teams = ours | spelt | official
        self._mascots, self._shared = self._owners("mascots.csv"), self._owners("shared_names.csv")
        self._certain = set(official)

    def add(self, aliases: dict[str, int]) -> None:
        """The user's names, which come before all others."""
        self._teams |= aliases
        self._certain |= set(aliases)

    def team(self, name: str) -> int | None:
        if (team := id_in(name)) in self._ids:
            return team
        return (
            self._teams.get(normalised(name))
            or self._teams.get(_bare(name))
            or self._with_mascot(name)
        )

    def sharing(self, name: str) -> list[int]:
        """The teams that go by a name such as Miami, unless Kaggle or the user has given it to one."""
        return (
            []
            if self._certain & {normalised(name), _bare(name)}
            else self._shared.get(_bare(name), [])
        )

    def near(self, name: str) -> set[int]:
        """The teams whose name this may be, if it is shared, shortened or mistyped."""
        if shared := self.sharing(name):
            return set(shared)
        words = words_of(_DECORATION.sub("", name.strip()))
        teams = resembled(words, self._words)
        for cut in range(1, len(words))[-3:]:
            school, mascot = words[:cut], normalised(" ".join(words[cut:]))
            if owners := self._mascots.get(mascot):
                teams |= resembled(school, self._words).intersection(owners)
        return teams

    @cached_property
    def _words(self) -> list[tuple[Words, int]]:
        """The words of every spelling, with its team."""
        written = [*self._written, *(alias for alias, _ in _packaged("aliases.csv"))]
        teams = {name: self._teams.get(normalised(name)) for name in written}
        return [(words_of(name), team) for name, team in teams.items() if team]

    def _with_mascot(self, name: str) -> int | None:
        """A school's name followed by that school's own mascot."""
        words = [word for word in _DECORATION.sub("", name).split() if word.lower() != "lady"]
        for cut in range(len(words))[-3:]:
            school, mascot = normalised(" ".join(words[:cut])), normalised(" ".join(words[cut:]))
            schools = {self._teams.get(school), *self._shared.get(school, [])}
            if len(teams := schools.intersection(self._mascots.get(mascot, []))) == 1:
                return teams.pop()
        return None

    def _owners(self, file: str) -> dict[str, list[int]]:
        listed = {
            normalised(name): map(normalised, teams.split("|")) for name, teams in _packaged(file)
        }
        return {
            name: [self._teams[k] for k in keys if k in self._teams]
            for name, keys in listed.items()
        }


def _bare(name: str) -> str:
    return normalised(_DECORATION.sub("", name.strip()))


def _unambiguous(pairs: Iterable[tuple[str, int]]) -> dict[str, int]:
    teams = defaultdict(set)
    for name, team in pairs:
        teams[normalised(name)].add(team)
    return {name: found.pop() for name, found in teams.items() if name and len(found) == 1}


@cache
def _aliases() -> list[set[str]]:
    """All the names of each team. Kaggle has renamed a few, so any of them may be an edition's own."""
    groups: dict[str, set[str]] = defaultdict(set)
    for alias, team in _packaged("aliases.csv"):
        groups[team] |= {normalised(alias), normalised(team)}
    return list(groups.values())


@cache
def _packaged(file: str) -> list[list[str]]:
    return list(csv.reader(Path(__file__).with_name(file).read_text("utf-8").splitlines()))[1:]


MAX_UNMATCHED = 400  # names in one error; all of Division I is fewer
Seasons: TypeAlias = "int | pd.Series[int] | None"
"""One season or one for each name. A snapshot's own is the default."""
ALIAS_COLUMNS = {
    "Alias": ("TeamNameSpelling", "name_spelling", "Spelling", "From", "Name"),
    "Team": ("TeamID", "TeamName", "Kaggle", "To", "ID"),
}
_SEED = r"(?<![#\d])0?(1[0-6]|[1-9])(?!\d)"  # "#3" is a place in a poll


class TeamNames:
    """One gender's names. The user's `aliases` come first, then Kaggle's names, its spellings, and ours."""

    def __init__(self, source: League | Snapshot, aliases: TableSource | None = None) -> None:
        self.gender, self._source = source.gender, source
        teams = source.table("teams")
        self.names: dict[int, str] = dict(
            zip(teams.TeamID.tolist(), teams.TeamName.tolist(), strict=True)
        )
        self._lexicon = Lexicon(self.names, source.table("spellings"))
        if aliases is not None:
            self._lexicon.add(self._read_aliases(aliases))

    def match(
        self, names: pd.Series[Any], season: Seasons = None, seeds: pd.Series[Any] | None = None
    ) -> pd.Series[Any]:
        """The ID for each name or ID, or NA. The season's field and any seed settle a name that teams share."""
        codes, distinct = names.factorize()
        cells = [str(name).strip() for name in distinct]
        teams = pd.array(list(map(self._lexicon.team, cells)), dtype="Int64").take(
            codes, allow_fill=True
        )
        shared = np.isin(
            codes, [code for code, cell in enumerate(cells) if self._lexicon.sharing(cell)]
        )
        if shared.any():
            rows = self._rows(names, season, seeds).assign(Team=teams)
            named = rows[~shared].dropna().groupby("Season").Team.agg(set)
            for _, same in rows[shared].groupby(["Name", "Season", "Seed"]):
                cell, year, seed, _ = same.iloc[0]
                teams[same.index.to_numpy()] = self._settle(
                    cell, year, seed, named.get(year, set())
                )
        return pd.Series(teams, index=names.index, name="TeamID")

    def ids(self, sheet: Sheet, column: str, season: Seasons = None) -> pd.Series[int]:
        """The ID for each cell of a column; one that matches no team is an error."""
        sheet.refuse(sheet.empty(column), f"{column} needs a team", column)
        return self.ids_of(sheet, [column], season)[column].astype("int64").rename("TeamID")

    def ids_of(self, sheet: Sheet, columns: Sequence[str], season: Seasons = None) -> pd.DataFrame:
        """The IDs in each column, with NA for an empty cell. One error names all that match no team."""
        for column in columns:
            sheet.refuse_errors(column)
        cells = pd.concat(
            {column: sheet.text(column).mask(sheet.empty(column)) for column in columns}
        )
        if isinstance(season, pd.Series):
            season = pd.concat(dict.fromkeys(columns, season[sheet.cells.index]))
        teams = self.match(cells, season)
        if (lost := teams.isna() & cells.notna()).any():
            rows = sorted(set(cells.index[lost].get_level_values(1)))
            raise self.unmatched(f"{sheet.name}, {row_numbers(rows)}", cells, season)
        by_column = np.split(np.arange(len(teams)), len(columns))
        found = {column: teams.array[own] for column, own in zip(columns, by_column, strict=True)}
        return pd.DataFrame(found, sheet.cells.index)

    def unmatched(
        self,
        file: str,
        names: pd.Series[Any],
        season: Seasons = None,
        seeds: pd.Series[Any] | None = None,
    ) -> MmkitError:
        """The error for those of `names` that match no team, with a row of an aliases file for each."""
        rows = self._rows(names, season, seeds).assign(Team=self.match(names, season, seeds).array)
        lost = rows[rows.Team.isna() & (rows.Name != "")].drop_duplicates("Name")
        guesses = []
        for cell, year, seed, _ in lost.head(MAX_UNMATCHED).to_numpy():
            team = self._guess(cell, year, seed, rows[rows.Season == year])
            guesses.append((cell, self.names[team] if team else ""))
        listed = pd.DataFrame(guesses, columns=list(ALIAS_COLUMNS)).to_csv(
            index=False, lineterminator="\n"
        )
        more = f"and {len(lost) - len(guesses):,} more" if len(lost) > len(guesses) else ""
        return MmkitError(
            f"{file}: no {self.gender}'s team is called {some(map(repr, lost.Name), 3)}. Correct the names, or "
            f"check these guesses and save them as an aliases file (--aliases, or a step's aliases_file):"
            f"\n{listed}{more}".rstrip()
        )

    def suggest(self, name: str, likely: Collection[int] = ()) -> list[str]:
        """Kaggle's names for up to three teams that the user may have meant, the `likely` ones first."""
        teams = sorted(self._lexicon.near(name), key=lambda team: (team not in likely, team))
        return [self.names[team] for team in teams[:3]]

    def describe(self, name: str) -> str:
        """An unmatched name for a message, with its suggestions."""
        close = self.suggest(name, self._seeded(getattr(self._source, "season", 0), 0))
        return f"'{name}'" + (f" (did you mean {' or '.join(close)}?)" if close else "")

    def _guess(self, name: str, season: int, seed: int, rows: pd.DataFrame) -> int | None:
        """The one team that an unmatched name can be, given the season's other `rows`."""
        named = set(rows.Team.dropna())
        field = self._seeded(season, 0)
        unnamed = self._seeded(season, seed) - named
        only_field = bool(field) and named <= field
        teams = self._lexicon.near(name)
        if not teams:
            # A name like no team's is known only as the last one left in the field or on its seed.
            lost = rows[rows.Team.isna() & (rows.Name != "")]
            rivals = lost[lost.Seed.isin([0, seed])] if seed else lost
            if rivals["Name"].nunique() == 1 and (seed or only_field):
                teams = unnamed
        elif seed and field:
            teams &= self._seeded(season, seed)
        a_row_each = rows.Team.dropna().is_unique
        if len(teams) > 1 or a_row_each:
            teams -= named
        if len(teams) > 1 and only_field:
            teams &= field
        return teams.pop() if len(teams) == 1 else None

    def _settle(self, name: str, season: int, seed: int, named: set[int]) -> int | None:
        """A shared name's usual owner, unless just one team fits the field and is not `named` otherwise."""
        usual, seeded = self._lexicon.team(name), self._seeded(season, seed)
        fitting = seeded.intersection(self._lexicon.sharing(name)) - named
        beyond_field = (
            not seed and not named <= seeded
        )  # such a table may well list the usual owner
        if usual in seeded or len(fitting) != 1 or beyond_field:
            return usual
        team = fitting.pop()
        notice(
            f"'{name}' is read as {self.names[team]}, which fits the {self.gender}'s {season} field."
        )
        return team

    def _seeded(self, season: int, seed: int) -> set[int]:
        """The season's field, or those of it that have this seed."""
        seeds = self._source.table("seeds")
        fitting = (seeds.Season == season) & ((seeds.Seed.str[1:3] == f"{seed:02}") | (seed == 0))
        return set(seeds.TeamID[fitting].tolist())

    def _rows(
        self, names: pd.Series[Any], season: Seasons, seeds: pd.Series[Any] | None
    ) -> pd.DataFrame:
        """Name, Season and Seed by position, with 0 for what is not stated."""
        cells = names.astype(str).where(names.notna(), "").str.strip()
        stated = (cells if seeds is None else seeds.astype(str)).str.extract(_SEED)[0]
        season = getattr(self._source, "season", 0) if season is None else season
        rows = pd.DataFrame(
            {"Name": cells.to_numpy(), "Season": np.broadcast_to(season, len(cells))}
        )
        return rows.assign(Seed=pd.to_numeric(stated).fillna(0).to_numpy(int))

    def _read_aliases(self, file: TableSource) -> dict[str, int]:
        sheet = read_sheet(file, ALIAS_COLUMNS, headerless=list(ALIAS_COLUMNS))
        sheet.refuse_overflow()
        sheet.refuse_errors("Alias")
        sheet.refuse(sheet.text("Alias").map(normalised) == "", "the alias is empty")
        sheet.refuse(sheet.empty("Team"), "say which team the alias stands for", "Alias")
        # One file may serve both genders.
        ids = sheet.text("Team").map(lambda cell: id_in(cell) or 0)
        sheet = sheet.only((ids == 0) | (ids.map(gender_of) == self.gender))
        alias, teams = sheet.text("Alias").map(normalised), self.match(sheet.text("Team"), season=0)
        lost = some(map(self.describe, sheet.text("Team")[teams.isna()][:20]), 20)
        sheet.refuse(teams.isna(), f"Kaggle has no {self.gender}'s team {lost}")
        sheet.refuse(
            teams.groupby(alias).transform("nunique") > 1, "one alias names two teams", "Alias"
        )
        return dict(zip(alias.tolist(), teams.tolist(), strict=True))
