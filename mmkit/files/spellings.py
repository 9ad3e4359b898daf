"""Every exact way to write a team's name. There are no near matches: one sends Michigan State to Michigan."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from pathlib import Path

import pandas as pd

from mmkit.files.guesses import Words, resembled, words_of

_SAME_WORD = {"state": "st", "saint": "st", "mount": "mt", "fort": "ft", "and": "", "the": ""}
# A seed before or after the name, as in "(1) Duke" and "Akron 13**", or Sports Reference's mark.
_DECORATION = re.compile(
    r"^(?:[(#]|No\.\s*)?\d{1,2}[).]?\s*(?=[^\W\d])|\s+(\(?\d{1,2}\)?\**|NCAA)$", re.IGNORECASE
)
_ID = re.compile(r"([0-9]{3,6})(\.0)?")


@lru_cache(maxsize=20_000)
def normalised(name: str) -> str:
    """Without case, accents, punctuation or spaces, and with State and Saint as St."""
    unmarked = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return "".join(_SAME_WORD.get(word, word) for word in re.findall(r"[^\W_]+", unmarked.casefold()))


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
        spelt = _unambiguous(zip(spellings.TeamNameSpelling.tolist(), spellings.TeamID.tolist(), strict=True))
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
        return self._teams.get(normalised(name)) or self._teams.get(_bare(name)) or self._with_mascot(name)

    def sharing(self, name: str) -> list[int]:
        """The teams that go by a name such as Miami, unless Kaggle or the user has given it to one."""
        return [] if self._certain & {normalised(name), _bare(name)} else self._shared.get(_bare(name), [])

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
        listed = {normalised(name): map(normalised, teams.split("|")) for name, teams in _packaged(file)}
        return {name: [self._teams[k] for k in keys if k in self._teams] for name, keys in listed.items()}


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
