"""Each year's competition: who it covered, its format, metric, size and prizes, and its final leaderboard."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from mmkit.data.conventions import GENDERS, Gender

Format = Literal["field", "all-pairs", "brackets"]


@dataclass(frozen=True)
class Competition:
    slugs: Mapping[Gender, str]
    """Kaggle's name for each gender's competition; empty in a year that had none."""
    format: Format = "field"
    metric: str = "log_loss"

    @property
    def genders(self) -> tuple[Gender, ...]:
        return tuple(self.slugs) or ("men",)

    @property
    def separate(self) -> bool:
        return len(set(self.slugs.values())) > 1


def competition(year: int) -> Competition:
    mania = f"march-machine-learning-mania-{year}"
    match year:
        case 2014 | 2015 | 2016 | 2017:
            return Competition({"men": mania})
        case 2018 | 2019:
            return Competition(
                {gender: f"{gender}s-machine-learning-competition-{year}" for gender in GENDERS}
            )
        case 2021:
            return Competition({gender: f"ncaa{gender[0]}-march-mania-2021" for gender in GENDERS})
        case 2022:
            return Competition({gender: f"{gender}s-march-mania-2022" for gender in GENDERS})
        case _ if year >= 2023:  # 2027's rules are not out, so it is taken to follow 2026
            return Competition(
                dict.fromkeys(GENDERS, mania), "brackets" if year == 2024 else "all-pairs", "brier"
            )
    return Competition({})


@dataclass(frozen=True)
class Stakes:
    teams: int
    prizes: tuple[float, ...]
    """In dollars from first place down, or 1 for each place where no money was paid."""
    finals: int
    """How many final entries a team may select."""


_EIGHT_PRIZES = (10_000, 8_000, 7_000, *[5_000] * 5)
KNOWN_YEAR = 2026  # the only one whose size and prizes are both known in full
# The teams in the men's (or only) competition and in the women's, and the prizes in each. Public copies of
# Kaggle's pages confirm the teams of 2014-2019 and 2025, and the total prize of each year but 2021 and 2024.
# The other sizes, and how the totals were split, are assumed.
_STAKES: dict[int, tuple[int, int, tuple[float, ...]]] = {
    2014: (248, 248, (15_000,)),
    2015: (341, 341, (10_000, 5_000)),
    2016: (598, 598, (10_000, 6_000, 4_000, 3_000, 2_000)),
    2017: (442, 442, (1, 1, 1)),
    2018: (934, 505, (25_000, 15_000, 10_000)),
    2019: (866, 500, (10_000, 7_000, 5_000, 2_000, 1_000)),
    2021: (700, 450, (1,) * 5),
    2022: (930, 650, (5_000,) * 5),
    2023: (1_030, 1_030, _EIGHT_PRIZES),
    2024: (820, 820, _EIGHT_PRIZES),
    2025: (1_727, 1_727, _EIGHT_PRIZES),
    2026: (3_480, 3_480, _EIGHT_PRIZES),
}


def stakes(year: int, gender: Gender) -> Stakes:
    """A year without figures of its own borrows the nearest year's."""
    nearest = min(_STAKES, key=lambda known: abs(known - year))
    men, women, prizes = _STAKES[nearest]
    return Stakes(women if gender == "women" else men, prizes, 2 if nearest < 2026 else 1)


def medals(teams: int) -> dict[str, int]:
    """The last place that earns each medal, by Kaggle's rule."""
    if teams < 250:
        places = (min(teams // 10, 10), teams // 5, 2 * teams // 5)
    else:
        places = (10 + teams // 500, max(teams // 20, 50), max(teams // 10, 100))
    return {
        name: max(place, 1)
        for name, place in zip(("gold", "silver", "bronze"), places, strict=True)
    }


# Final scores of the winner and of other places. 2014-2016 are from Kaggle's full leaderboards, the others from
# competitors' reports.
MARKS: dict[int, tuple[tuple[Gender, ...], dict[str, float]]] = {
    2014: (("men",), {"winner": 0.52951, "top 10%": 0.5609, "top 25%": 0.5725, "median": 0.6002}),
    2015: (("men",), {"winner": 0.43893, "top 10%": 0.4706, "top 25%": 0.4816, "median": 0.5087}),
    2016: (("men",), {"winner": 0.48131, "top 10%": 0.5441, "top 25%": 0.5635, "median": 0.5896}),
    2019: (("men",), {"winner": 0.41477}),
    2024: (GENDERS, {"winner": 0.05313}),
    2025: (GENDERS, {"winner": 0.10411, "median": 0.15463}),
    2026: (GENDERS, {"winner": 0.10975, "median": 0.14343}),
}
