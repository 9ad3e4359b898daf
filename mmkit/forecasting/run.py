"""A finished run: its forecast, and what went into it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from mmkit.data.conventions import Gender, parse_genders
from mmkit.data.dataset import Dataset
from mmkit.data.forecast import Forecast
from mmkit.errors import MmkitError, some, unknown
from mmkit.forecasting.attribution import importances
from mmkit.forecasting.inputs import Inputs
from mmkit.forecasting.members import Member, Trained
from mmkit.forecasting.pipeline import SeasonRun
from mmkit.kaggle.submissions import DECIMALS, Layout
from mmkit.notes import Result
from mmkit.recipes.schema import Recipe


class Fit(msgspec.Struct, frozen=True):
    """What a manifest keeps of one model in one season."""

    season: int
    gender: Gender
    model: str
    params: dict[str, Any]
    columns: list[str]
    training_seasons: list[int]
    cv_log_loss: float
    weight: float | None


@dataclass(frozen=True)
class Run(Result):
    """The accessors need a `model`'s label, a `gender` or a `season` only if the run has several."""

    recipe: Recipe = field(repr=False)
    data: Dataset = field(repr=False)
    layout: Layout = field(repr=False)
    parts: list[SeasonRun] = field(repr=False)

    @cached_property
    def forecast(self) -> Forecast:
        """Rounded as in a submission, so that it scores as the file does."""
        table = pd.concat([part.table for part in self.parts], ignore_index=True)
        table["Pred"] = table.Pred.round(DECIMALS)
        return Forecast(table, self.recipe.name, self.data)

    @cached_property
    def members(self) -> dict[str, Forecast]:
        """Each member's own forecast, by label. Where a file has none, the ensemble's stands in."""
        tables: dict[str, list[pd.DataFrame]] = {}
        for part in self.parts:
            for member in part.members:
                chances = np.where(np.isnan(member.chances), part.table.Pred, member.chances)
                tables.setdefault(member.title, []).append(part.table.assign(Pred=chances))
        return {
            title: Forecast(pd.concat(own, ignore_index=True), title, self.data)
            for title, own in tables.items()
        }

    @property
    def fits(self) -> list[Fit]:
        fits = []
        for part in self.parts:
            for member in part.members:
                if record := member.record:
                    learnt = (
                        record.model.params,
                        record.columns,
                        record.seasons,
                        record.cv_log_loss,
                    )
                    fits.append(Fit(part.season, part.gender, member.title, *learnt, member.weight))
        return fits

    @property
    def versions(self) -> dict[str, str]:
        """Of the distributions that the models came from."""
        models = [
            member.trained.folds.model
            for part in self.parts
            for member in part.members
            if member.trained
        ]
        return {model.distribution: model.version for model in models if model.version}

    def features(self, gender: str | None = None, season: int | None = None) -> pd.DataFrame:
        """The models' features, with a row for each team."""
        part = self.part(gender, season)
        teams = self.data[part.gender].snapshot(part.season).teams
        inputs: list[Inputs] = [member.inputs for member in part.members if member.inputs]
        columns = {
            name: column.of(teams.to_numpy())
            for each in inputs
            for name, column in each.columns.items()
        }
        return pd.DataFrame({"Team": self.data[part.gender].names.reindex(teams), **columns}, teams)

    def training(
        self, model: str | None = None, gender: str | None = None, season: int | None = None
    ) -> pd.DataFrame:
        """The games that a model learnt from, each with its inputs and its out-of-fold forecast, Pred."""
        trained = self._trained(model, gender, season)
        return pd.concat([trained.out_of_fold, trained.training.inputs], axis=1)

    def estimator(
        self, model: str | None = None, gender: str | None = None, season: int | None = None
    ) -> Any:
        """A model's estimator, fitted on all its training games."""
        return self._trained(model, gender, season).fitted.estimator

    def importances(
        self, model: str | None = None, gender: str | None = None, season: int | None = None
    ) -> "pd.Series[float]":
        """How many points each input moves a model's forecast of a past game, on average."""
        return importances(self._trained(model, gender, season))

    def part(self, gender: str | None = None, season: int | None = None) -> SeasonRun:
        genders = parse_genders(gender or "both")
        parts = [
            part for part in self.parts if part.gender in genders and season in (None, part.season)
        ]
        if len(parts) != 1:
            covered = some((f"{part.gender} {part.season}" for part in self.parts), 8)
            raise MmkitError(f"This run covers {covered}. Choose one with `gender` and `season`.")
        return parts[0]

    def _trained(self, model: str | None, gender: str | None, season: int | None) -> Trained:
        members: list[Member] = self.part(gender, season).members
        trained = {member.title: member.trained for member in members if member.trained}
        if model is None and len(trained) > 1:
            raise MmkitError(
                f"This run has the models {some(trained, 12)}. Choose one with `model`."
            )
        if model is not None and model not in trained:
            raise unknown("model", str(model), trained)
        return trained[model or next(iter(trained))]
