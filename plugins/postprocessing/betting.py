"""Blend in the betting market's chances."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

import mmkit

from .user_files import (
    GAME_SPREAD,
    check_spread,
    for_pairs,
    gender_of_run,
    own_rows,
    season_of_download,
)

# Chosen by benchmarks/markets.py.
LINES_WEIGHT = 0.75
FUTURES_WEIGHT = 0.25


def odds(
    forecasts: pd.DataFrame,
    history: pd.DataFrame,
    snapshot: mmkit.Snapshot,
    file: str,
    gender: str | None = None,
    season: int | None = None,
    weight: float | None = None,
    sigma: float = GAME_SPREAD,
    aliases_file: str | None = None,
    *,
    run_genders: Sequence[str] = (),
) -> ArrayLike:
    """Blend in betting lines for the opening games, title odds, or chances of winning each round."""
    check_spread(sigma)
    if weight is not None and not 0 <= weight <= 1:
        raise mmkit.MmkitError(f"The weight of the odds lies between 0 and 1, not {weight}.")
    sheet, names = mmkit.markets.read_market(file), mmkit.TeamNames(snapshot, aliases_file)
    season = season_of_download(snapshot, season)
    default_gender = gender_of_run(run_genders)
    has_games = "Opponent" in sheet.cells
    if not has_games:
        sheet = sheet.only(
            mmkit.genders_of(sheet, "Team", gender, default_gender) == snapshot.gender
        )
        sheet = mmkit.markets.by_final_year(sheet, snapshot, names)
    sheet = own_rows(sheet, "Team", snapshot, gender, season, default_gender)
    if sheet.cells.empty:
        return forecasts.Pred
    if has_games:
        lines = mmkit.markets.opening_lines(sheet, snapshot, names, sigma)
        market = for_pairs(forecasts, lines.Team, lines.Opponent, lines.Chance)
    else:
        market = mmkit.markets.futures_chances(sheet, forecasts, snapshot, names)
    if weight is None:
        weight = LINES_WEIGHT if has_games else FUTURES_WEIGHT
    ours, theirs = mmkit.log_odds(forecasts.Pred), mmkit.log_odds(market)
    return np.where(
        market.isna(), forecasts.Pred, mmkit.from_log_odds(ours + weight * (theirs - ours))
    )
