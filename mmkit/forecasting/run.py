"""A finished run: its forecast, and what went into it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from mmkit.data.conventions import Gender, parse_genders
from mmkit.data.dataset import Dataset
from mmkit.data.forecast import PAIR, Forecast
from mmkit.errors import MmkitError, some, unknown
from mmkit.forecasting.attribution import importances
from mmkit.forecasting.members import Trained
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
    """What `forecast` returns: the chances, and the features, games and models behind them.

    Attributes
    ----------
    forecast : Forecast
        The chances.
    members : dict of str to Forecast
        Those of each member of the ensemble.
    recipe : Recipe
        With any changes that keywords made.
    data : Dataset
        What it was made from.
    layout : Layout
        Its `seasons`, `genders` and `format`.
    season_runs : list of SeasonRun
        The details of each gender's season.
    leave_one_out, allow_leaks : bool
        Whether it knew what no real entry could.
    """

    recipe: Recipe = field(repr=False)
    data: Dataset = field(repr=False)
    layout: Layout = field(repr=False)
    season_runs: list[SeasonRun] = field(repr=False)
    leave_one_out: bool = field(default=False, repr=False)
    allow_leaks: bool = field(default=False, repr=False)

    @cached_property
    def forecast(self) -> Forecast:
        """The chances, rounded as in a submission, so that they score as the file does."""
        table = pd.concat([season_run.table for season_run in self.season_runs], ignore_index=True)
        planned = self.layout.files[0].rows.table[PAIR]
        if planned.equals(table[PAIR]):  # as is usual, and then one copy of the pairs will do
            table = planned.assign(Pred=table.Pred)
        table["Pred"] = table.Pred.round(DECIMALS)
        return Forecast(table, self.recipe.name, self.data)

    @cached_property
    def members(self) -> dict[str, Forecast]:
        """Each member's own forecast, by label. Where a file has none, the ensemble's stands in."""
        tables: dict[str, list[pd.DataFrame]] = {}
        for season_run in self.season_runs:
            for member in season_run.members:
                chances = np.where(np.isnan(member.chances), season_run.table.Pred, member.chances)
                tables.setdefault(member.title, []).append(season_run.table.assign(Pred=chances))
        return {
            title: Forecast(pd.concat(seasons, ignore_index=True), title, self.data)
            for title, seasons in tables.items()
        }

    @property
    def fits(self) -> list[Fit]:
        """Each model's parameters, inputs, CV score and weight, in each season."""
        fits = []
        for season_run in self.season_runs:
            for member in season_run.leaves:
                if record := member.record:
                    fit = Fit(
                        season=season_run.season,
                        gender=season_run.gender,
                        model=member.title,
                        params=record.model.params,
                        columns=record.columns,
                        training_seasons=record.seasons,
                        cv_log_loss=record.cv_log_loss,
                        weight=member.weight,
                    )
                    fits.append(fit)
        return fits

    @property
    def versions(self) -> dict[str, str]:
        """Of the distributions that the models came from."""
        plugins = [
            model.folds.model
            for season_run in self.season_runs
            for model in season_run.models.values()
        ]
        return {plugin.distribution: plugin.version for plugin in plugins if plugin.version}

    def features(self, gender: str | None = None, season: int | None = None) -> pd.DataFrame:
        """Give the models' features in the season that was forecast.

        Parameters
        ----------
        gender : {"men", "women"}, optional
            Needed only if the run has both.
        season : int, optional
            Needed only if the run has several.

        Returns
        -------
        DataFrame
            By TeamID: Team, and a column for each feature.
        """
        season_run = self.season_run(gender, season)
        league = self.data[season_run.gender]
        teams = league.snapshot(season_run.season).teams
        table: dict[str, Any] = {"Team": league.names.reindex(teams)}
        for member in season_run.leaves:
            if member.inputs:
                for name, column in member.inputs.team_columns.items():
                    table[name] = column.of(teams.to_numpy())
        return pd.DataFrame(table, teams)

    def training(
        self, model: str | None = None, gender: str | None = None, season: int | None = None
    ) -> pd.DataFrame:
        """Give the games that a model learnt from.

        Parameters
        ----------
        model, gender, season : optional
            The model's label, and which forecast. Each is needed only if the run has several.

        Returns
        -------
        DataFrame
            Each game with its result, its out-of-fold forecast (Pred) and its inputs.
        """
        trained = self._trained(model, gender, season)
        return pd.concat([trained.out_of_fold, trained.training.inputs], axis=1)

    def estimator(
        self, model: str | None = None, gender: str | None = None, season: int | None = None
    ) -> Any:
        """Give a model's estimator, fitted on all its training games.

        Parameters
        ----------
        model, gender, season : optional
            The model's label, and which forecast. Each is needed only if the run has several.

        Returns
        -------
        estimator
            What the model's plugin made. For most built-in linear models, that is a scikit-learn
            `Pipeline` of a scaler and the model.
        """
        return self._trained(model, gender, season).fitted.estimator

    def importances(
        self, model: str | None = None, gender: str | None = None, season: int | None = None
    ) -> pd.Series[float]:
        """Measure how much each input matters to a model.

        Parameters
        ----------
        model, gender, season : optional
            The model's label, and which forecast. Each is needed only if the run has several.

        Returns
        -------
        Series
            By input, the points by which it moves the forecast of a past game, on average.
        """
        return importances(self._trained(model, gender, season))

    def season_run(self, gender: str | None = None, season: int | None = None) -> SeasonRun:
        """Pick one of `season_runs`.

        Parameters
        ----------
        gender, season : optional
            Each is needed only if the run has several.

        Returns
        -------
        SeasonRun
        """
        genders = parse_genders(gender or "both")
        season_runs = [
            season_run for season_run in self.season_runs if season_run.gender in genders
        ]
        season_runs = [
            season_run for season_run in season_runs if season in (None, season_run.season)
        ]
        if len(season_runs) != 1:
            covered = some(
                (f"{season_run.gender} {season_run.season}" for season_run in self.season_runs), 8
            )
            raise MmkitError(f"This run covers {covered}. Choose one with `gender` and `season`.")
        return season_runs[0]

    def _trained(self, model: str | None, gender: str | None, season: int | None) -> Trained:
        models = self.season_run(gender, season).models
        if model is None:
            model, *others = models
            if others:
                raise MmkitError(
                    f"This run has the models {some(models, 12)}. Choose one with `model`."
                )
        if model not in models:
            raise unknown("model", str(model), models)
        return models[model]
