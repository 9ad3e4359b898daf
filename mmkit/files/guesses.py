"""The teams that an unknown name may stand for. These are only ever offered, never used.

Names are compared word by word, as people shorten and mistype them. Likeness of the whole text
would not do: "N Iowa" is one letter from "Iowa", and "JMU" from "SMU".
"""

import re
import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import lru_cache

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
