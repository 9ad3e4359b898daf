"""The wording that pages share, so that a chance, a score or a list reads alike in them all."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path

import numpy as np

METRIC_NAMES = {"log_loss": "log loss", "brier": "Brier score"}
ROUNDING = 1e-12  # a sum of chances that is certain may fall this far short of 1
PLUS_OR_MINUS = "\u00b1"
UNBROKEN_SPACE = "\u00a0"

SCORE_DECIMALS = 5
SCORE = f".{SCORE_DECIMALS}f"
"""The format of every log loss and Brier score."""
MOST_DECIMALS = 12
COMMON = 0.3  # above this, "1 in 3" and "1 in 2" are too coarse

# A sentence is a plain string, so a link travels inside it, between Unicode's marks for annotation.
LINK = re.compile("\ufff9(?P<team>[0-9]+)\ufffa(?P<name>[^\ufff9-\ufffb]*)\ufffb")

# A path starts a text, or follows a space, a bracket, a quote or an equals sign.
PATH_START = r"""(?<![^\s("'=])"""
UPPER_FOLDERS = re.compile(
    PATH_START
    + r"(?:~|[A-Za-z]:)?[/\\]"  # the root
    + r"(?:[^\s/\\]+[/\\])*"  # any folders,
    + r"(?=[^\s/\\]+[/\\]\S)"  # so long as a folder and a name are left
)


def linked(team: int, name: str) -> str:
    """A team's name, which a page that has the team makes a link. Elsewhere it is just the name."""
    return f"\ufff9{team}\ufffa{name}\ufffb"


def without_links(text: str) -> str:
    """The text as it reads."""
    return LINK.sub(r"\g<name>", text)


def percent(chance: float, decimals: int = 1) -> str:
    """A chance as a percentage. 0% and 100% stand only for what is certain."""
    step = 0.01 / 10**decimals  # the least that can be written
    if 0 < chance <= step / 2:
        return f"<{step:.{decimals}%}"
    if 1 - step / 2 <= chance < 1 - ROUNDING:
        return f">{1 - step:.{decimals}%}"
    return f"{chance:z.{decimals}%}"


def one_in(chance: float) -> str:
    """Such as "about 1 in 16", for a chance that was estimated."""
    if chance <= 0:
        return "next to none"
    if chance >= 0.95:
        return "nearly certain"
    if chance > COMMON:
        return f"about {10 * chance:.0f} in 10"
    two_digits = float(f"{1 / chance:.2g}")
    return f"about 1 in {two_digits:,.0f}"


def decimals_to_tell(differences: Iterable[float], margins: Iterable[float]) -> int:
    """A score's decimals, or more if rounding would make a difference equal 0 or its margin."""
    sizes = np.abs(list(differences))
    limits = np.array(list(margins), float)
    is_notable = sizes > limits / 10  # anything less may as well be called level
    for decimals in range(SCORE_DECIMALS, MOST_DECIMALS):
        rounded = sizes.round(decimals)
        is_hidden = (rounded == limits.round(decimals)) | ((rounded == 0) & is_notable)
        if not is_hidden[sizes > ROUNDING].any():
            return decimals
    return MOST_DECIMALS


def gap_and_margin(difference: float, high: float) -> tuple[str, str]:
    """The size of a difference and half its interval's width, with digits to tell them apart."""
    margin = high - difference
    decimals = decimals_to_tell([difference], [margin])
    return f"{abs(difference):.{decimals}f}", f"{margin:.{decimals}f}"


def ahead_or_behind(difference: float) -> str:
    """For a difference between scores, of which the lower is better."""
    return "behind" if difference > 0 else "ahead of"


def short_date(day: date) -> str:
    """Such as "15 Mar"."""
    return f"{day.day} {day:%b}"


def capitalised(text: str) -> str:
    """With a capital first letter. The rest stays as it is."""
    return text[:1].upper() + text[1:]


def whose(genders: Iterable[str]) -> str:
    """Such as "Men's and women's"."""
    return capitalised(in_words([f"{gender}'s" for gender in genders]))


def labelled(title: str, simulated: bool) -> str:
    """The title, which says so if the league is fictional."""
    return f"{title} (SIMULATED)" if simulated else title


def in_words(items: Sequence[str]) -> str:
    """Such as "Duke, Houston and Florida"."""
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} and {items[-1]}"


def counted(number: int, thing: str) -> str:
    """Such as "1 game" or "2,278 games"."""
    return f"1 {thing}" if number == 1 else f"{number:,} {thing}s"


def short_names(paths: Sequence[str]) -> list[str]:
    """Paths without the folders that all of them share."""
    split_paths = [path.split("/") for path in paths]
    folders = [parts[:-1] for parts in split_paths]
    shared = len(os.path.commonprefix(folders))  # noqa: RUF071 (these are lists, not strings)
    return ["/".join(parts[shared:]) for parts in split_paths]


def without_full_paths(text: str) -> str:
    """Pages get passed around, so a full path keeps only its last folder."""
    if "/" not in text and "\\" not in text:
        return text
    text = _replace_folder(text, Path.cwd(), "")
    text = _replace_folder(text, Path.home(), "~/")
    return UPPER_FOLDERS.sub("", text)


def _replace_folder(text: str, folder: Path, short: str) -> str:
    is_root = folder == folder.parent
    if is_root:
        return text
    return re.sub(rf"{PATH_START}{re.escape(str(folder))}[/\\]", short, text)
