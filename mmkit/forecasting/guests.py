"""Members of an ensemble that learn nothing: somebody's submission, or this season's ratings."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from mmkit.data.conventions import DEADLINE, Gender
from mmkit.data.dataset import Dataset
from mmkit.data.forecast import Floats, from_log_odds, log_odds
from mmkit.errors import MmkitError, some
from mmkit.forecasting.cautions import warn_if_too_good
from mmkit.forecasting.features import Column
from mmkit.forecasting.games import Slate
from mmkit.forecasting.inputs import columns_of
from mmkit.forecasting.matchups import Matchups
from mmkit.kaggle.submissions import read_forecast
from mmkit.notes import notice, warn
from mmkit.recipes.schema import ModelSpec, OutsideSpec

NEAREST = 0.001  # to 0 and 1; a certainty would outweigh every other member
LEAST_AGREEMENT = 0.3


class Guests:
    def __init__(self, data: Dataset, matchups: Matchups) -> None:
        self._data, self._matchups, self._read = data, matchups, lru_cache(read_forecast)

    def check(self, spec: ModelSpec, slate: Slate) -> None:
        if slate.regular:
            raise MmkitError(
                f"'{spec.title}' is dated at the deadline, so it cannot forecast the regular season."
            )
        if spec.ratings:
            self._rating(spec.ratings, slate)
        elif slate.season not in (file := self._read(spec.file)).seasons:
            raise MmkitError(
                f"{file.name} has no forecasts for {slate.season}, only for {some(file.seasons)}."
            )

    def chances(self, spec: ModelSpec, slate: Slate, ours: Floats) -> Floats:
        """NaN for a pair that it lacks. `ours` are the models' chances."""
        seeded = self._seeded(slate)
        if spec.ratings:
            chances = self._from_rating(spec.ratings, slate, ours)
        else:
            chances = self._read(spec.file).found(slate.pairs)
        if lacking := int(np.isnan(chances[seeded]).sum()):
            pairs = f"{lacking:,} of the {seeded.sum():,} pairs that matter"
            notice(f"{slate}: '{spec.title}' lacks {pairs}; the other members forecast those.")
        if certain := int(np.isin(chances[seeded], (0, 1)).sum()):
            warn(
                f"{slate}: '{spec.title}' has {certain:,} chances of exactly 0 or 1. It may be a gamble."
            )
        return chances if spec.ratings else chances.clip(NEAREST, 1 - NEAREST)

    def history(self, spec: ModelSpec, gender: Gender, games: pd.DataFrame) -> Floats:
        """A submission's chances for those of `games` that were in tournaments."""
        found = self._read(spec.file).found(games).clip(NEAREST, 1 - NEAREST)
        chances = np.where(games.Day == DEADLINE, found, np.nan)
        warn_if_too_good(spec.title, gender, games.assign(Pred=chances).dropna())
        return chances

    def _rating(self, spec: OutsideSpec, slate: Slate) -> Column:
        columns = columns_of(self._matchups.table(spec, slate.season), slate.season)
        if not columns:
            raise MmkitError(
                f"The ratings '{spec.name}' have no rows for {slate.gender} {slate.season}."
            )
        if len(columns) > 1:
            example = f'{{ ratings = {{ file = "FILE", columns = "{next(iter(columns))}" }}, weight = 0.3 }}'
            raise MmkitError(
                f"The ratings '{spec.name}' have several columns ({some(columns)}). Choose one: {example}"
            )
        return next(iter(columns.values()))

    def _from_rating(self, spec: OutsideSpec, slate: Slate, ours: Floats) -> Floats:
        """A rating with no history has no known scale, so its gaps are made as wide as the models' log-odds."""
        column = self._rating(spec, slate)
        gaps = column.of(slate.pairs.TeamA.to_numpy()) - column.of(slate.pairs.TeamB.to_numpy())
        rows = self._seeded(slate) & ~np.isnan(gaps)
        theirs, edges = gaps[rows], log_odds(ours[rows])
        squares, product = np.sum(theirs**2), np.sum(theirs * edges)
        if abs(product) <= LEAST_AGREEMENT * np.sqrt(squares * np.sum(edges**2)):
            raise MmkitError(
                f"{slate}: '{spec.name}' hardly agrees with the models on who is better. Is it a rating?"
            )
        return from_log_odds(gaps * np.sign(product) * np.sqrt(np.sum(edges**2) / squares))

    def _seeded(self, slate: Slate) -> Any:
        if (field := self._data[slate.gender].field(slate.season)) is None:
            return np.ones(len(slate.pairs), bool)
        return np.isin(slate.pairs.TeamA, field.teams) & np.isin(slate.pairs.TeamB, field.teams)
