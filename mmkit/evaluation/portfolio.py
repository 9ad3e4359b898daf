"""Check and score a portfolio of brackets."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit.brackets.bracket import known_results
from mmkit.brackets.portfolio import LETTERS
from mmkit.brackets.tree import Picks, Tree, shares_of
from mmkit.data.conventions import Gender
from mmkit.data.dataset import Dataset
from mmkit.data.league import League
from mmkit.data.metrics import seed_benchmark
from mmkit.errors import MmkitError, some
from mmkit.kaggle.competitions import MARKS, competition
from mmkit.kaggle.submissions import PORTFOLIO_COLUMNS
from mmkit.loading.load import Data, load_data
from mmkit.notes import Result, noted
from mmkit.tables.files import TableSource
from mmkit.tables.reader import read_sheet
from mmkit.tables.sheet import Sheet

MAX_BRACKETS = 100_000  # Kaggle's limit for each gender


@dataclass(frozen=True)
class PortfolioScore(Result):
    """`brier` is the mean of `by_gender`; `brackets` counts each gender's brackets."""

    season: int
    brier: float
    by_gender: dict[Gender, float]
    by_seeds: float
    """What Kaggle's seed benchmark would score."""
    brackets: dict[Gender, int]
    simulated: bool

    @property
    def winner(self) -> float | None:
        """The best score on Kaggle, in the year that asked for portfolios."""
        asked = competition(self.season).format == "brackets" and len(self.by_gender) == len(
            LETTERS
        )
        return MARKS[self.season][1]["winner"] if asked and not self.simulated else None

    def summary(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "notes"}


@noted
def score_portfolio(
    file: TableSource, data: Data = None, season: int | None = None
) -> PortfolioScore:
    """The mean over genders and rounds of the Brier score over the 64 places."""
    sheet = read_sheet(file, PORTFOLIO_COLUMNS)
    season = season or _season_of(Path(sheet.file))
    if sheet.cells.empty:
        raise MmkitError(f"{sheet.name} has a header but no brackets.")
    dataset = load_data(data)
    tournament = _positions(
        sheet, "Tournament", list(LETTERS.values()), "Tournament must be M or W"
    )
    portfolio = {}
    for position, gender in enumerate(LETTERS):
        if (rows := tournament == position).any():
            tree = Tree(dataset[gender].require_field(season))
            portfolio[gender] = _read_picks(replace(sheet, cells=sheet.cells[rows]), tree)
    return score_brackets(portfolio, dataset, season)


def score_brackets(portfolio: Mapping[Gender, Picks], data: Dataset, season: int) -> PortfolioScore:
    by_gender, by_seeds = {}, []
    for gender, picks in portfolio.items():
        tree = Tree(data[gender].require_field(season))
        outcome, lines = (
            shares_of(tree, _outcome(data[gender], season, tree)),
            tree.field.lines.to_numpy(),
        )
        benchmark = tree.by_place(tree.advancement(seed_benchmark(lines[:, None] - lines))[1:])
        by_gender[gender] = float(np.mean((shares_of(tree, picks) - outcome) ** 2))
        by_seeds.append(np.mean((benchmark - outcome) ** 2))
    brier, counts = (
        fmean(by_gender.values()),
        {gender: picks.shape[1] for gender, picks in portfolio.items()},
    )
    return PortfolioScore(season, brier, by_gender, fmean(by_seeds), counts, data.simulated)


def _season_of(file: Path) -> int:
    """A portfolio does not name its season. Only 2024 asked for one, unless the manifest beside it differs."""
    manifest = file.with_name("manifest.json")
    stated = (
        re.search(r'"seasons":\s*\[\s*(\d+)', manifest.read_text("latin-1"))
        if manifest.is_file()
        else None
    )
    return int(stated[1]) if stated else 2024


def _outcome(league: League, season: int, tree: Tree) -> Picks:
    played = tree.winning_places(known_results(league, season))
    if len(played) < len(tree.games):
        raise MmkitError(
            f"The portfolio is valid so far, but its score needs all {len(tree.games)} results of the "
            f"{league.gender}'s {season} tournament, and the data has {len(played)}. Use a later edition."
        )
    return np.array([[played[game]] for game in range(len(tree.games))], np.uint8)


def _positions(sheet: Sheet, column: str, known: list[str], cause: str) -> NDArray[np.intp]:
    """Each cell's position in `known`. There may be millions of cells, but few distinct ones."""
    codes, distinct = sheet.cells[column].factorize(use_na_sentinel=False)
    positions = pd.Index(known).get_indexer(
        pd.Index([str(cell).strip().upper() for cell in distinct])
    )[codes]
    sheet.refuse(pd.Series(positions < 0, sheet.cells.index), cause, column)
    return np.asarray(positions)


def _read_picks(sheet: Sheet, tree: Tree) -> Picks:
    def refuse(bad: NDArray[np.bool_], cause: str, column: str) -> None:
        sheet.refuse(pd.Series(bad, sheet.cells.index), cause, column)

    game = _positions(sheet, "Slot", list(tree.index), "Slot must be a game from R1W1 to R6CH")
    place = _positions(
        sheet, "Team", tree.places, "Team must be a seed such as W01, with no a or b"
    )
    bracket, numbers = sheet.integers("Bracket").factorize()
    if len(numbers) > MAX_BRACKETS:
        raise MmkitError(
            f"{sheet.name} has {len(numbers):,} brackets; Kaggle's limit is {MAX_BRACKETS:,}."
        )
    refuse(
        pd.Index(bracket * len(tree.games) + game).duplicated(),
        "the bracket repeats this slot",
        "Slot",
    )
    picks = np.full((len(tree.games), len(numbers)), -1, np.int16)
    picks[game, bracket] = place
    if (picks < 0).any():
        slots, gaps = list(tree.index), np.argwhere(picks.T < 0)[:6]
        lacking = some((f"{slots[slot]} in bracket {numbers[number]}" for number, slot in gaps[:5]))
        more = " and more" if len(gaps) > 5 else ""
        raise MmkitError(
            f"{sheet.name} lacks {lacking}{more}. Each bracket needs all {len(slots)} slots."
        )
    holder = dict(zip([*tree.index, *tree.places], [*picks, *range(len(tree.places))], strict=True))
    arrived = np.empty(picks.shape, bool)
    for number, each in enumerate(tree.games):
        arrived[number] = (picks[number] == holder[each.slot.strong]) | (
            picks[number] == holder[each.slot.weak]
        )
    refuse(
        ~arrived[game, bracket],
        "the bracket's earlier picks do not bring this team to this slot",
        "Team",
    )
    return picks.astype(np.uint8)
