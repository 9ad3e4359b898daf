"""Team names to Kaggle's IDs. Only exact names match; near ones are offered as guesses."""

from __future__ import annotations

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pandas as pd

from mmkit.cache import digest, remember_text
from mmkit.data.conventions import gender_of, id_in
from mmkit.data.league import League
from mmkit.data.schema import empty_table
from mmkit.data.snapshot import Snapshot
from mmkit.errors import MmkitError, some
from mmkit.notes import notice, optional
from mmkit.tables.files import TableSource
from mmkit.tables.headers import spaced
from mmkit.tables.reader import read_sheet
from mmkit.tables.sheet import Sheet, row_numbers

Words = tuple[str, ...]

UNSTATED = 0  # in place of a season or a seed
MAX_UNMATCHED = 400  # names in one error; all of Division I is fewer
MAX_SUGGESTIONS = 3
LONGEST_MASCOT = 3  # words
SHORTEST_MISTYPED = 4  # letters; in a shorter word, one slip makes another word
LIKENESS = 0.8  # about one slip in five letters
ALIAS_COLUMNS = {
    "Alias": ("TeamNameSpelling", "name_spelling", "Spelling", "From", "Name"),
    "Team": ("TeamID", "TeamName", "Kaggle", "To", "ID"),
}

_WORD = re.compile(r"[^\W_]+")
# "#3" is a place in a poll, and "24-8" a record.
_SEED = r"(?<![#\d])(?<!\d-)0?(1[0-6]|[1-9])(?!-?\d)"
_DECORATION = re.compile(
    r"^(?:[(#]|No\.\s*)?\d{1,3}[).]?\s*(?=[^\W\d])"  # a number before the name: "(1) Duke"
    r"|\s+\(\d+-\d+\)$"  # a record after it
    r"|\s+(\(?\d{1,2}\)?\**|NCAA)$",  # or a seed: "Akron 13**"; or Sports Reference's "NCAA"
    re.IGNORECASE,
)
_SAME_WORD = {"state": "st", "saint": "st", "mount": "mt", "fort": "ft", "and": "", "the": ""}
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
_COMMON_WORDS = {word for short, long in _LONG_FORMS.items() for word in (short, *long)}
_SAYS_NOTHING = {"u", "univ", "university", "college", "men", "mens", "women", "womens", "lady"}


class TeamNames:
    """Finds one gender's teams by their names.

    A name must match exactly, apart from case, accents, punctuation, St for State or Saint, a seed
    beside it and the school's own mascot after it. The user's aliases are tried first, and then
    Kaggle's names, Kaggle's spellings and mmkit's aliases. An ID stands for itself.

    Parameters
    ----------
    source : League or Snapshot
        Whose teams. A snapshot's season is the default for every `season` below.
    aliases : path or DataFrame, optional
        The user's own names: a table of Alias and Team.

    Attributes
    ----------
    gender : {"men", "women"}
        That of `source`.
    names : dict of int to str
        Kaggle's name for each ID.

    Examples
    --------
    >>> import pandas as pd
    >>> names = mmkit.TeamNames(mmkit.simulate(teams=80)["men"])
    >>> names.match(pd.Series(["(3) ALDERBROOK", "50002", "Alderdael"])).tolist()
    [50001, 50002, <NA>]
    >>> print(names.describe("Aldercomb"))
    'Aldercomb' (did you mean Aldercombe?)
    """

    def __init__(self, source: League | Snapshot, aliases: TableSource | None = None) -> None:
        teams = source.table("teams")
        self.gender = source.gender
        self.names = dict(zip(teams.TeamID.tolist(), teams.TeamName.tolist(), strict=True))
        self._source = source
        self._season = source.season if isinstance(source, Snapshot) else UNSTATED
        self._index = _NameIndex(self.names, source.table("spellings"))
        if aliases is not None:
            self._index.add(self._read_aliases(aliases))

    def match(
        self,
        names: pd.Series[Any],
        season: int | pd.Series[int] | None = None,
        seeds: pd.Series[Any] | None = None,
    ) -> pd.Series[Any]:
        """Find the teams of some names, without refusing any.

        Parameters
        ----------
        names : Series
            Names or IDs.
        season : int or Series of int, optional
            For all names, or for each. Its field settles a name that teams share, such as Miami.
        seeds : Series, optional
            Each name's seed, which helps to settle one. By default, any that the name has in it.

        Returns
        -------
        Series of Int64
            On the index of `names`, with NA where no team matches.
        """
        # A long column has few distinct names, so each is looked up once.
        codes, distinct = names.factorize()
        cells = [str(name).strip() for name in distinct]
        found = pd.array([self._index.team(cell) for cell in cells], dtype="Int64")
        teams = found.take(codes, allow_fill=True)

        shared_codes = [code for code, cell in enumerate(cells) if self._index.sharing(cell)]
        if shared_codes:
            is_shared = np.isin(codes, shared_codes)
            rows = self._rows(names, season, seeds).assign(Team=teams)
            named = rows[~is_shared].dropna().groupby("Season").Team.agg(set)
            for _, alike in rows[is_shared].groupby(["Name", "Season", "Seed"]):
                name, year, seed, _ = alike.iloc[0]
                team = self._settle(name, year, seed, named.get(year, set()))
                teams[alike.index.to_numpy()] = team
        return pd.Series(teams, index=names.index, name="TeamID")

    def ids(
        self, sheet: Sheet, column: str, season: int | pd.Series[int] | None = None
    ) -> pd.Series[int]:
        """Read a column of teams, refusing any cell that is empty or matches no team.

        Parameters
        ----------
        sheet : Sheet
            The user's table.
        column : str
            One of its `cells`.
        season : int or Series of int, optional
            As for `match`. `seasons_of(sheet)` gives each row's.

        Returns
        -------
        Series of int
        """
        sheet.refuse(sheet.empty(column), f"{column} needs a team", column)
        teams = self.ids_of(sheet, [column], season)[column]
        return teams.astype("int64").rename("TeamID")

    def ids_of(
        self, sheet: Sheet, columns: Sequence[str], season: int | pd.Series[int] | None = None
    ) -> pd.DataFrame:
        """Read several columns of teams. One error lists all the names that match no team.

        Parameters
        ----------
        sheet : Sheet
            The user's table.
        columns : sequence of str
            Some of its `cells`.
        season : int or Series of int, optional
            As for `match`. `seasons_of(sheet)` gives each row's.

        Returns
        -------
        DataFrame of Int64
            With those columns, and NA for an empty cell.
        """
        cells = {}
        for column in columns:
            sheet.refuse_errors(column)
            cells[column] = sheet.text(column).mask(sheet.empty(column))

        # They are matched as one, since a team that is named in any helps to settle the others.
        names = pd.concat(cells, names=["column", "row"])
        if isinstance(season, pd.Series):
            season = pd.concat([season[sheet.cells.index]] * len(cells))
        teams = self.match(names, season)

        lost = teams.isna() & names.notna()
        if lost.any():
            rows = sorted(set(names.index[lost].get_level_values("row")))
            raise self.unmatched(f"{sheet.name}, {row_numbers(rows)}", names, season)
        source = names.index.get_level_values("column")
        by_column = {column: teams[source == column].array for column in columns}
        return pd.DataFrame(by_column, sheet.cells.index)

    def strangers(self, names: pd.Series[str]) -> pd.Series[bool]:
        """Find the names that match no team, and cannot be a slip for one in the field.

        Parameters
        ----------
        names : Series of str
            All of a file's names. Until there is a field, any team may come to be in it.

        Returns
        -------
        Series of bool
            On the index of `names`. Such a row can be left out, where another unknown one must
            be put right.
        """
        teams = self.match(names)
        field = self._seeded(self._season) or set(self.names)
        if field <= set(teams.dropna()):
            return teams.isna()

        unknown = names[teams.isna()].unique()
        unlike = [name for name in unknown if not self._index.may_be_one_of(name, field)]
        return names.isin(unlike)

    def unmatched(
        self,
        file: str,
        names: pd.Series[Any],
        season: int | pd.Series[int] | None = None,
        seeds: pd.Series[Any] | None = None,
    ) -> MmkitError:
        """Make the error for names that match no team.

        Parameters
        ----------
        file : str
            What the message calls their file.
        names : Series
            All of the file's names, since those that match help to guess the rest.
        season, seeds : optional
            As for `match`.

        Returns
        -------
        MmkitError
            To raise. It ends with the rows of an aliases file, with a guess where one team fits.
        """
        teams = self.match(names, season, seeds)
        rows = self._rows(names, season, seeds).assign(Team=teams.array)
        lost = _lost(rows).drop_duplicates("Name")

        guesses = []
        for name, year, seed, _ in lost.head(MAX_UNMATCHED).to_numpy():
            team = self._guess(name, year, seed, rows[rows.Season == year])
            guesses.append({"Alias": name, "Team": self.names[team] if team else ""})
        aliases = pd.DataFrame(guesses, columns=list(ALIAS_COLUMNS))
        listing = aliases.to_csv(index=False, lineterminator="\n")
        if len(lost) > MAX_UNMATCHED:
            listing += f"and {len(lost) - MAX_UNMATCHED:,} more"

        return MmkitError(
            f"{file}: no {self.gender}'s team is called {some(map(repr, lost.Name), 3)}. "
            "Correct the names, or check these guesses and save them as an aliases file "
            "(--aliases, an outside table's FILE:aliases=PATH, or a step's aliases_file)"
            f":\n{listing.rstrip()}"
        )

    def describe(self, name: str) -> str:
        """Quote an unmatched name for a message, with up to three teams that it may mean.

        Parameters
        ----------
        name : str
            As the user wrote it.

        Returns
        -------
        str
            Teams in the season's field are suggested first.
        """
        field = self._seeded(self._season)
        teams = sorted(self._index.near(name), key=lambda team: (team not in field, team))
        if not teams:
            return f"'{name}'"
        suggestions = " or ".join(self.names[team] for team in teams[:MAX_SUGGESTIONS])
        return f"'{name}' (did you mean {suggestions}?)"

    def _rows(
        self,
        names: pd.Series[Any],
        season: int | pd.Series[int] | None,
        seeds: pd.Series[Any] | None,
    ) -> pd.DataFrame:
        """Name, Season and Seed, by position."""
        cells = names.astype(str).where(names.notna(), "").str.strip()
        with_seeds = cells if seeds is None else seeds.astype(str)
        lines = pd.to_numeric(with_seeds.str.extract(_SEED, expand=False)).fillna(UNSTATED)
        seasons = np.broadcast_to(self._season if season is None else season, len(cells))
        columns = {"Name": cells.to_numpy(), "Season": seasons, "Seed": lines.to_numpy(int)}
        return pd.DataFrame(columns)

    def _seeded(self, season: int, seed: int = UNSTATED) -> set[int]:
        """The season's field, or those of it that have this seed."""
        seeds = self._source.table("seeds")
        fitting = seeds.Season == season
        if seed:
            fitting &= seeds.Seed.str[1:3] == f"{seed:02}"
        return set(seeds.TeamID[fitting].tolist())

    def _settle(self, name: str, season: int, seed: int, named: set[int]) -> int | None:
        """A shared name's usual owner, unless just one team fits that is not `named` otherwise."""
        usual = self._index.team(name)
        seeded = self._seeded(season, seed)
        fitting = seeded.intersection(self._index.sharing(name)) - named
        # A table that goes beyond the field may well list the usual owner.
        goes_beyond = not seed and not named <= seeded
        if usual in seeded or len(fitting) != 1 or goes_beyond:
            return usual

        team = fitting.pop()
        field = f"the {self.gender}'s {season} field"
        notice(f"'{name}' is read as {self.names[team]}, which fits {field}.")
        return team

    def _guess(self, name: str, season: int, seed: int, rows: pd.DataFrame) -> int | None:
        """The one team that an unmatched name can be, given all of the season's `rows`."""
        named = set(rows.Team.dropna())
        field = self._seeded(season)
        lists_only_the_field = bool(field) and named <= field
        lists_each_team_once = rows.Team.dropna().is_unique

        teams = self._index.near(name)
        if not teams:
            # A name like no team's is known only as the last one left in the field or on its seed.
            lost = _lost(rows)
            if seed:
                lost = lost[lost.Seed.isin([UNSTATED, seed])]
            if lost["Name"].nunique() == 1 and (seed or lists_only_the_field):
                teams = self._seeded(season, seed) - named
        elif seed and field:
            teams &= self._seeded(season, seed)

        if len(teams) > 1 or lists_each_team_once:
            teams -= named
        if len(teams) > 1 and lists_only_the_field:
            teams &= field
        return teams.pop() if len(teams) == 1 else None

    def _read_aliases(self, file: TableSource) -> dict[str, int]:
        sheet = read_sheet(file, ALIAS_COLUMNS, headerless=list(ALIAS_COLUMNS))
        sheet.refuse_overflow()
        sheet.refuse_errors("Alias")
        sheet.refuse(sheet.text("Alias").map(normalised) == "", "the alias is empty")
        sheet.refuse(sheet.empty("Team"), "say which team the alias stands for", "Alias")

        # One file may serve both genders, so leave the other's IDs.
        ids = sheet.text("Team").map(lambda cell: id_in(cell) or 0)
        sheet = sheet.only((ids == 0) | (ids.map(gender_of) == self.gender))

        teams = self.match(sheet.text("Team"), season=UNSTATED)
        lost = some(map(self.describe, sheet.text("Team")[teams.isna()].head(20)), 20)
        sheet.refuse(teams.isna(), f"Kaggle has no {self.gender}'s team {lost}")

        aliases = sheet.text("Alias").map(normalised)
        is_ambiguous = teams.groupby(aliases).transform("nunique") > 1
        sheet.refuse(is_ambiguous, "one alias names two teams", "Alias")
        return dict(zip(aliases.tolist(), teams.tolist(), strict=True))


class KnownNames(NamedTuple):
    """All that a team goes by, `normalised`. A mascot may follow any of its names."""

    names: list[str]
    shared: list[str]
    """Those that usually mean another team, as Miami does."""
    mascots: list[str]


def known_names(league: League) -> dict[int, KnownNames]:
    """By TeamID, the names that `TeamNames` matches, for a search that cannot call it."""

    def as_json() -> str:
        names = dict(zip(league.names.index.tolist(), league.names.tolist(), strict=True))
        spellings = empty_table("spellings")
        with optional("The report's search lacks Kaggle's spellings."):
            spellings = league.table("spellings")
        known = _NameIndex(names, spellings).by_team()
        return msgspec.json.encode(known).decode()

    stored = remember_text(digest("known names", league.fingerprint), as_json)
    return msgspec.json.decode(stored, type=dict[int, KnownNames])


@lru_cache(maxsize=20_000)
def normalised(name: str) -> str:
    """A name without case, accents, punctuation or spaces, and with State and Saint as St."""
    letters = unicodedata.normalize("NFKD", name)
    unaccented = "".join(letter for letter in letters if not unicodedata.combining(letter))
    words = _WORD.findall(unaccented.casefold().replace("s&t", "sandt"))  # S&T is no State
    return "".join(_SAME_WORD.get(word, word) for word in words)


class _NameIndex:
    """One gender's teams by normalised name. It knows nothing of seasons or files."""

    def __init__(self, names: dict[int, str], spellings: pd.DataFrame) -> None:
        self._ids = set(names)
        self._written = [*names.values(), *spellings.TeamNameSpelling.tolist()]

        official = _unambiguous((name, team) for team, name in names.items())
        known = spellings[spellings.TeamID.isin(names)]
        spelt = zip(known.TeamNameSpelling.tolist(), known.TeamID.tolist(), strict=True)
        self._teams = _unambiguous(_our_aliases(official)) | _unambiguous(spelt) | official
        self._certain = set(official)
        self._mascots = self._owners("mascots.csv")
        self._shared = self._owners("shared_names.csv")

    def add(self, aliases: dict[str, int]) -> None:
        """Add the user's names, which come before all others."""
        self._teams |= aliases
        self._certain |= set(aliases)

    def by_team(self) -> dict[int, KnownNames]:
        """Each team's names."""
        known = {team: KnownNames([], [], []) for team in self._ids}
        for name, team in self._teams.items():
            known[team].names.append(name)
        for name, teams in self._shared.items():
            for team in set(teams) - {self._teams.get(name)}:
                known[team].shared.append(name)
        for mascot, teams in self._mascots.items():
            for team in teams:
                known[team].mascots.append(mascot)
        return known

    def team(self, name: str) -> int | None:
        """The team that an ID or an exact name usually means."""
        if id_in(name) in self._ids:
            return id_in(name)
        team = self._teams.get(normalised(name)) or self._teams.get(normalised(_bare(name)))
        parted = normalised(spaced(_bare(name)))  # as in "OhioState"
        if not team and parted not in self._shared:  # the field would not settle "SDState"
            team = self._teams.get(parted)
        return team or self._with_mascot(name)

    def sharing(self, name: str) -> list[int]:
        """The teams that go by a name such as Miami, unless Kaggle or the user gave it to one."""
        bare = normalised(_bare(name))
        if normalised(name) in self._certain or bare in self._certain:
            return []
        return self._shared.get(bare, [])

    def near(self, name: str) -> set[int]:
        """The teams whose name this may be, if it is shared, shortened or mistyped."""
        if shared := self.sharing(name):
            return set(shared)

        words = _words_of(_bare(name))
        teams = self._resembling(words)
        for school, mascot in _schools_and_mascots(words):
            if owners := self._mascots.get(mascot):
                teams |= self._resembling(school).intersection(owners)
        return teams

    def may_be_one_of(self, name: str, teams: set[int]) -> bool:
        """Whether the name is near one of these teams', or made of its words in any order."""
        if near := self.near(name):
            return not near.isdisjoint(teams)

        without_remark = re.sub(r"\(.*?\)", "", _bare(name))
        words = [word for word in _words_of(without_remark) if word not in _SAYS_NOTHING]
        if len(words) > 1 and words[-1].endswith("s"):  # a mascot, by any name
            words.pop()
        if set(words) <= _COMMON_WORDS:
            return False
        return any(_is_made_of(words, self._vocabularies[team]) for team in teams)

    @cached_property
    def _vocabularies(self) -> dict[int, set[str]]:
        """By team, the words of all its spellings and of its mascot."""
        words: dict[int, set[str]] = defaultdict(set)
        for spelling, team in self._spellings:
            words[team].update(spelling)
        for mascot, _ in _packaged("mascots.csv"):
            for team in self._mascots[normalised(mascot)]:
                words[team].update(_words_of(mascot))
        return words

    def _with_mascot(self, name: str) -> int | None:
        """The team of a school's name followed by that school's own mascot."""
        words = tuple(word for word in _bare(name).split() if word.lower() != "lady")
        for school_words, mascot in _schools_and_mascots(words):
            school = normalised(" ".join(school_words))
            schools = {self._teams.get(school), *self._shared.get(school, [])}
            teams = schools.intersection(self._mascots.get(mascot, []))
            if len(teams) == 1:
                return teams.pop()
        return None

    def _resembling(self, typed: Words) -> set[int]:
        """The teams that have a spelling of which `typed` is a short or mistyped form."""
        teams = set()
        for words, team in self._spellings:
            # Kaggle leaves out the U of JMU and UNI.
            forms = [words, (*words, "university"), ("university", *words)]
            if typed and any(_stands_for(typed, form) for form in forms):
                teams.add(team)
        return teams

    @cached_property
    def _spellings(self) -> list[tuple[Words, int]]:
        """The words of every spelling, with its team."""
        ours = [alias for alias, _ in _packaged("aliases.csv")]
        teams = {name: self._teams.get(normalised(name)) for name in self._written + ours}
        return [(_words_of(name), team) for name, team in teams.items() if team]

    def _owners(self, file: str) -> dict[str, list[int]]:
        """The teams that one of our files lists for each mascot or shared name."""
        owners = {}
        for name, listed in _packaged(file):
            schools = map(normalised, listed.split("|"))
            owners[normalised(name)] = [self._teams[own] for own in schools if own in self._teams]
        return owners


def _lost(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows that have a name, but no team."""
    return rows[rows.Team.isna() & (rows.Name != "")]


def _bare(name: str) -> str:
    return _DECORATION.sub("", name.strip())


def _schools_and_mascots(words: Words) -> Iterator[tuple[Words, str]]:
    """Each way to cut a name into a school and a normalised mascot, the longest mascot first."""
    for cut in range(max(1, len(words) - LONGEST_MASCOT), len(words)):
        yield words[:cut], normalised(" ".join(words[cut:]))


def _unambiguous(pairs: Iterable[tuple[str, int]]) -> dict[str, int]:
    """Teams by normalised name, without the names that would mean two."""
    teams = defaultdict(set)
    for name, team in pairs:
        teams[normalised(name)].add(team)
    return {name: found.pop() for name, found in teams.items() if name and len(found) == 1}


def _our_aliases(official: dict[str, int]) -> Iterator[tuple[str, int]]:
    """Kaggle has renamed a few teams, so any of a team's names may be this edition's own."""
    names_by_team = defaultdict(set)
    for alias, team in _packaged("aliases.csv"):
        names_by_team[team].update([normalised(alias), normalised(team)])

    for names in names_by_team.values():
        for own in names & official.keys():
            yield from ((name, official[own]) for name in names)


@cache
def _packaged(file: str) -> list[list[str]]:
    """The rows of one of the tables beside this module."""
    _, *rows = csv.reader(Path(__file__).with_name(file).read_text("utf-8").splitlines())
    return rows


def _words_of(name: str) -> Words:
    """A name's words, without case, accents, punctuation, or words such as "of"."""
    text = unicodedata.normalize("NFKD", name).casefold()
    text = re.sub(r"[\u0300-\u036f'\u2019]", "", text)  # accents and apostrophes part no words
    return tuple(word for word in _WORD.findall(text) if word not in _FILLERS)


def _is_made_of(typed: list[str], known: set[str]) -> bool:
    return all(any(_is_form_of(word, other) for other in known) for word in typed)


def _stands_for(typed: Words, known: Words) -> bool:
    """Whether each typed word is the next known word, or the initials of the next few."""
    if not typed or not known:
        return not typed and not known
    word = typed[0]
    if not known[0].startswith(word[0]):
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
    if min(len(typed), len(known)) < SHORTEST_MISTYPED or abs(len(typed) - len(known)) > 1:
        return False
    swapped = sorted(typed) == sorted(known)
    return swapped or SequenceMatcher(None, typed, known).ratio() >= LIKENESS
