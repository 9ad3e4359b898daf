"""Each year's competition: its genders, format, metric, size, prizes and final scores."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from mmkit.data.conventions import GENDERS, Gender

Format = Literal["field", "all-pairs", "brackets"]

# Public copies of Kaggle's pages confirm the teams of 2014-2019 and 2025, and the total prize of
# each year but 2021 and 2024. The other sizes, and how the totals were split, are assumed.
KNOWN_YEAR = 2026  # the only one whose size and prizes are both known in full
ONE_FINAL_SINCE = 2026  # until then, a team could select two final entries
_TEAMS = {
    2014: 248,
    2015: 341,
    2016: 598,
    2017: 442,
    2018: 934,
    2019: 866,
    2021: 700,
    2022: 930,
    2023: 1_030,
    2024: 820,
    2025: 1_727,
    2026: 3_480,
}
_TEAMS_IN_WOMENS_COMPETITION = {2018: 505, 2019: 500, 2021: 450, 2022: 650}
_EIGHT_PRIZES = (10_000, 8_000, 7_000, 5_000, 5_000, 5_000, 5_000, 5_000)
_PRIZES = {
    2014: (15_000,),
    2015: (10_000, 5_000),
    2016: (10_000, 6_000, 4_000, 3_000, 2_000),
    2017: (1, 1, 1),
    2018: (25_000, 15_000, 10_000),
    2019: (10_000, 7_000, 5_000, 2_000, 1_000),
    2021: (1, 1, 1, 1, 1),
    2022: (5_000, 5_000, 5_000, 5_000, 5_000),
    2023: _EIGHT_PRIZES,
    2024: _EIGHT_PRIZES,
    2025: _EIGHT_PRIZES,
    2026: _EIGHT_PRIZES,
}


class FinalScores(NamedTuple):
    """Whose games a final leaderboard covered, and the scores of some places on it."""

    genders: tuple[Gender, ...]
    by_place: dict[str, float]


# 2014-2016 are from Kaggle's full leaderboards, and the others from competitors' reports.
FINAL_SCORES = {
    2014: FinalScores(
        ("men",), {"winner": 0.52951, "top 10%": 0.56095, "top 25%": 0.57254, "median": 0.60021}
    ),
    2015: FinalScores(
        ("men",), {"winner": 0.43893, "top 10%": 0.47064, "top 25%": 0.4816, "median": 0.50875}
    ),
    2016: FinalScores(
        ("men",), {"winner": 0.48131, "top 10%": 0.5441, "top 25%": 0.56352, "median": 0.58965}
    ),
    2019: FinalScores(("men",), {"winner": 0.41477}),
    2024: FinalScores(GENDERS, {"winner": 0.05313}),
    2025: FinalScores(GENDERS, {"winner": 0.10411, "median": 0.15463}),
    2026: FinalScores(
        GENDERS, {"winner": 0.10975, "top 10%": 0.12761, "top 25%": 0.13285, "median": 0.14343}
    ),
}
# Enough of a final leaderboard to tell roughly where any score would have come: from the prizes
# and the medals down to last place.
SCORES_BY_RANK = {
    2026: {
        1: 0.10975,
        2: 0.11499,
        8: 0.11845,
        16: 0.11976,
        174: 0.12562,
        348: 0.12761,
        870: 0.13285,
        1731: 0.14343,
        2200: 0.15810,
        2600: 0.18423,
        3200: 0.25,
        3462: 0.66885,
    },
}


@dataclass(frozen=True)
class Competition:
    """What Kaggle asked for in one year, and how it scored that."""

    slugs: Mapping[Gender, str]
    """Kaggle's name for each gender's competition; empty in a year that had none."""
    format: Format = "field"
    metric: str = "log_loss"

    @property
    def genders(self) -> tuple[Gender, ...]:
        """Those that it covered, or the men in a year that had no competition."""
        return tuple(self.slugs) or ("men",)

    @property
    def separate(self) -> bool:
        """Whether the men and the women each had a competition of their own."""
        return len(set(self.slugs.values())) > 1


@dataclass(frozen=True)
class Stakes:
    """How many teams entered a competition, and what they could win."""

    teams: int
    prizes: tuple[float, ...]
    """In dollars from first place down, or 1 for each place where no money was paid."""
    finals: int
    """How many final entries a team may select."""


def competition(year: int) -> Competition:
    """That year's rules. Those of 2027 are not out, so they are taken to follow 2026."""
    mania = f"march-machine-learning-mania-{year}"
    if 2014 <= year <= 2017:
        return Competition({"men": mania})
    if year in (2018, 2019):
        name = f"machine-learning-competition-{year}"
        return Competition({"men": f"mens-{name}", "women": f"womens-{name}"})
    if year == 2021:
        return Competition({"men": "ncaam-march-mania-2021", "women": "ncaaw-march-mania-2021"})
    if year == 2022:
        return Competition({"men": "mens-march-mania-2022", "women": "womens-march-mania-2022"})
    if year == 2024:
        return Competition({"men": mania, "women": mania}, "brackets", "brier")
    if year >= 2023:
        return Competition({"men": mania, "women": mania}, "all-pairs", "brier")
    return Competition({})


def stakes(year: int, gender: Gender) -> Stakes:
    """That year's size and prizes, or the nearest year's if it has no figures of its own."""
    nearest = min(_TEAMS, key=lambda known: abs(known - year))
    teams = _TEAMS[nearest]
    if gender == "women":
        teams = _TEAMS_IN_WOMENS_COMPETITION.get(nearest, teams)
    finals = 1 if nearest >= ONE_FINAL_SINCE else 2
    return Stakes(teams, _PRIZES[nearest], finals)


def medals(teams: int) -> dict[str, int]:
    """The last place that earns each medal, by Kaggle's rule."""
    if teams < 250:  # the top 10%, but at most ten; the top 20%; the top 40%
        gold = min(teams // 10, 10)
        silver = teams // 5
        bronze = 2 * teams // 5
    else:  # the top ten and 0.2%; the top 5%, but at least 50; the top 10%, but at least 100
        gold = 10 + teams // 500
        silver = max(teams // 20, 50)
        bronze = max(teams // 10, 100)
    return {"gold": max(gold, 1), "silver": max(silver, 1), "bronze": max(bronze, 1)}
