"""All that one gender's teams are called, and which of them a spelling is, or is near."""

from __future__ import annotations

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec
import pandas as pd

from mmkit.cache import digest, remember_text
from mmkit.data.conventions import id_in
from mmkit.data.league import League
from mmkit.data.schema import empty_table
from mmkit.notes import optional
from mmkit.tables.headers import spaced

Words = tuple[str, ...]

LONGEST_MASCOT = 3  # words
SHORTEST_MISTYPED = 4  # letters; in a shorter word, one slip makes another word
LIKENESS = 0.8  # about one slip in five letters

_WORD = re.compile(r"[^\W_]+")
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
        known = NameIndex(names, spellings).by_team()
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


class NameIndex:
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
        known = {team: KnownNames(names=[], shared=[], mascots=[]) for team in self._ids}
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
