"""Kaggle's 2024 format: a portfolio of brackets, whose shares are its forecasts for each round."""

from __future__ import annotations

import numpy as np

from mmkit.brackets.bracket import build_bracket
from mmkit.brackets.tree import Picks, Tree, draw
from mmkit.data.conventions import Gender
from mmkit.data.dataset import Dataset
from mmkit.data.forecast import Forecast
from mmkit.kaggle.submissions import PORTFOLIO_COLUMNS

LETTERS: dict[Gender, str] = {"men": "M", "women": "W"}
BRACKETS = 1_000  # a 2 MB file, in which rounding costs under 0.000001 of Brier score


def deal(forecast: Forecast, data: Dataset, season: int, seed: int = 0) -> dict[Gender, Picks]:
    """Brackets whose shares are the forecast's exact chances of advancing, but for rounding."""
    random = np.random.default_rng(seed)
    portfolio = {}
    for gender in forecast.genders:
        bracket = build_bracket(forecast, data[gender], season)
        portfolio[gender] = draw(bracket.tree, bracket.chances, BRACKETS, random, evenly=True)
    return portfolio


def portfolio_csv(forecast: Forecast, data: Dataset, season: int, seed: int = 0) -> str:
    """The text of the submission, with a row for each pick of each bracket."""
    rows = []
    for gender, picks in deal(forecast, data, season, seed).items():
        tree = Tree(data[gender].require_field(season))
        order = tree.printed()
        slots = [tree.games[game].slot.name for game in order]
        for number, places in enumerate(picks[order].T.tolist(), 1):
            for slot, place in zip(slots, places, strict=True):
                rows.append(f"{LETTERS[gender]},{number},{slot},{tree.places[place]}")

    header = ",".join(["RowId", *PORTFOLIO_COLUMNS])
    return header + "\n" + "".join(f"{number},{row}\n" for number, row in enumerate(rows))
