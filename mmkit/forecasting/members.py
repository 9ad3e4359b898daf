"""The members of an ensemble: trained models, other recipes, and borrowed forecasts."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit import cache
from mmkit.data.conventions import DEADLINE, Gender
from mmkit.data.dataset import Dataset
from mmkit.data.forecast import Floats, Forecast, from_log_odds, log_odds, pair_ids
from mmkit.data.league import League
from mmkit.data.metrics import Metrics
from mmkit.errors import MmkitError, some
from mmkit.forecasting.checks import warn_if_too_good
from mmkit.forecasting.features import TeamColumn
from mmkit.forecasting.folds import Fitted, Folds, fit
from mmkit.forecasting.game_sets import GameSet
from mmkit.forecasting.inputs import Inputs, season_of_table
from mmkit.forecasting.search import Trial, best_params
from mmkit.forecasting.training import Training
from mmkit.forecasting.tuned_models import FORMAT, OUT_OF_FOLD, Record
from mmkit.kaggle.submissions import read_forecast
from mmkit.notes import notice, warn
from mmkit.outside.safe_tables import AuditedTables
from mmkit.recipes.schema import Metric, ModelSpec, OutsideSpec, Recipe, SearchSpec, own_params
from mmkit.storage import file_name

if TYPE_CHECKING:
    from mmkit.forecasting.pipeline import SeasonRun

WITHIN = "/"  # between the title of a member that is a recipe, and those of its own members
BLOCK_ROWS = 100_000  # forecast at once; all pairs of a real league are fewer
NEAREST_TO_CERTAIN = 0.001  # for a file's chances; a certainty would outweigh every other member
LEAST_AGREEMENT = 0.3  # the correlation with the models that any real rating has


@dataclass(frozen=True, eq=False)
class Trained:
    """A model whose search is over, ready to forecast one season of one league."""

    spec: ModelSpec
    recipe: Recipe
    league: League
    season: int
    folds: Folds
    trials: list[Trial]

    @cached_property
    def params(self) -> dict[str, Any]:
        """The best that the search found, with the features' tuned options."""
        return best_params(self.trials, self.spec.params)

    @property
    def training(self) -> Training:
        """The games that it learns from."""
        return self.folds.rows.at(self.params)

    @property
    def fingerprint(self) -> str:
        """A hash of all that decides its forecasts."""
        return self.folds.fingerprint(self.params)

    @cached_property
    def out_of_fold(self) -> pd.DataFrame:
        """The training games, each with Pred: a forecast made without its season."""
        return self.folds.out_of_fold(self.params)

    @cached_property
    def fitted(self) -> Fitted:
        """On all the training games. It is never needed if the forecast is in the cache."""
        params = own_params(self.params)
        return fit(self.folds.model, params, self.folds.seed, self.training, self.season)

    def forecast(self, asked: Inputs) -> Floats:
        """TeamA's chance in each of a game set's pairs."""
        blocks = []
        for start in range(0, len(asked.game_set.pairs), BLOCK_ROWS):
            sides = asked.sides(self.training.columns, slice(start, start + BLOCK_ROWS))
            blocks.append(self._chances(sides))
        return np.concatenate(blocks)

    def _chances(self, sides: Floats) -> Floats:
        def compute() -> cache.Arrays:
            return {"chances": self.fitted.chances(sides)}

        key = cache.digest("forecast", self.fingerprint, sides)
        return cache.remember(key, compute, self.folds.model.plugin.cache)["chances"]

    @cached_property
    def record(self) -> Record:
        """What the model registry keeps of it."""
        gender = self.league.gender
        last_season = max(self.folds.seasons[-1], self.spec.tuned_through or 0)
        search = self.spec.search
        if self.trials:
            metric = cast(Metric, self.folds.metric)
            search = SearchSpec(
                len(self.trials), metric, self.folds.seed, self.spec.params, self.spec.tuned_through
            )
        spec = msgspec.structs.replace(
            self.spec,
            label="",
            weight=None,
            params=self.params,
            trials=0,
            tuned_through=last_season,
            search=search,
        )
        outside = self.recipe.tables_for(self.spec, gender)
        identity = cache.digest(self.fingerprint, msgspec.json.encode([spec, outside]))

        own_games = self.out_of_fold[self.out_of_fold.Gender == gender]
        scores = Metrics.of(own_games.Pred, own_games.Won)
        return Record(
            format=FORMAT,
            id=file_name(f"{spec.name}-{gender}-{last_season}-{identity[:6]}"),
            gender=gender,
            model=spec,
            outside=outside,
            plugin_files=self.recipe.plugins,
            distribution=self.folds.model.distribution,
            version=self.folds.model.version,
            columns=self.training.columns,
            seasons=self.folds.seasons,
            data_fingerprint=self.league.fingerprint,
            simulated=self.league.simulated,
            seed=self.folds.seed,
            cv_log_loss=scores.log_loss,
            cv_brier=scores.brier,
            metric=self.folds.metric,
            trials=self.trials,
            out_of_fold={name: own_games[name].tolist() for name in OUT_OF_FOLD},
            in_passing=True,
        )


@dataclass(frozen=True, eq=False)
class Member:
    """One member's forecast of a game set.

    A model has `trained` and `inputs`, a recipe has its `inner` run, and a borrowed one has none.
    """

    title: str
    chances: Floats
    """NaN where a borrowed forecast has none."""
    trained: Trained | None = None
    inputs: Inputs | None = None
    weight: float | None = None
    """None if the ensemble does not work by weights."""
    inner: SeasonRun | None = None

    @property
    def leaves(self) -> list[Member]:
        """Itself; or for a recipe its own members, with their share of its weight."""
        if not self.inner:
            return [self]
        leaves = []
        for leaf in self.inner.leaves:
            weight = None
            if self.weight is not None and leaf.weight is not None:
                weight = self.weight * leaf.weight
            leaves.append(replace(leaf, title=self.title + WITHIN + leaf.title, weight=weight))
        return leaves

    @property
    def out_of_fold(self) -> pd.DataFrame:
        """Of a model or a recipe: its training games, each forecast without its season."""
        if self.inner:
            return self.inner.history
        assert self.trained
        return self.trained.out_of_fold

    @property
    def spread(self) -> float:
        """Of a model or a recipe: how far margins stray from its forecasts, in points."""
        if self.inner:
            return self.inner.spread
        assert self.trained
        return self.trained.training.spread

    @property
    def record(self) -> Record | None:
        """What the model registry keeps of a model."""
        return self.trained.record if self.trained else None


class Borrowed:
    """A recipe's members that learn nothing: somebody's submission, or this season's ratings."""

    def __init__(self, data: Dataset, outside: AuditedTables) -> None:
        self._data = data
        self._outside = outside
        self._files: dict[str | None, Forecast] = {}

    def check(self, spec: ModelSpec, game_set: GameSet) -> None:
        """Raise an error if the member has nothing to say of this season."""
        if spec.ratings:
            self._rating(spec.ratings, game_set)
            return
        file = self._file(spec)
        if game_set.season not in file.seasons:
            raise MmkitError(
                f"{file.name} has no forecasts for {game_set.season}, "
                f"only for {some(file.seasons)}."
            )

    def whole(self, spec: ModelSpec, game_set: GameSet) -> Member:
        """A submission that is the only member, exactly as it is."""
        return Member(spec.title, self._file(spec).found(game_set.pairs))

    def member(self, spec: ModelSpec, game_set: GameSet, models: list[Member]) -> Member:
        """Its forecast of a game set. The `models` give a rating its scale."""
        if spec.ratings:
            chances = self._from_rating(spec.ratings, game_set, models)
        else:
            chances = self._file(spec).found(game_set.pairs)

        that_matter = chances[self._both_seeded(game_set)]
        if lacking := int(np.isnan(that_matter).sum()):
            notice(
                f"{game_set}: '{spec.title}' lacks {lacking:,} of the {len(that_matter):,} pairs "
                "that matter; the other members forecast those."
            )
        if certain := int(np.isin(that_matter, (0, 1)).sum()):
            warn(
                f"{game_set}: '{spec.title}' has {certain:,} chances of exactly 0 or 1. "
                "It may be a gamble."
            )
        return Member(spec.title, chances if spec.ratings else _short_of_certain(chances))

    def past_chances(self, spec: ModelSpec, gender: Gender, games: pd.DataFrame) -> Floats:
        """A submission's chances for those of `games` that were in tournaments; else NaN."""
        in_the_file = _short_of_certain(self._file(spec).found(games))
        chances = np.where(games.Day == DEADLINE, in_the_file, np.nan)
        warn_if_too_good(spec.title, gender, games.assign(Pred=chances).dropna())
        return chances

    def _file(self, spec: ModelSpec) -> Forecast:
        if spec.file not in self._files:
            self._files[spec.file] = read_forecast(str(spec.file))
        return self._files[spec.file]

    def _rating(self, spec: OutsideSpec, game_set: GameSet) -> TeamColumn:
        season = game_set.season
        columns = season_of_table(self._outside.table(spec, season), season)
        if not columns:
            raise MmkitError(
                f"The ratings '{spec.name}' have no rows for {game_set.gender} {season}."
            )
        first, *others = columns
        if others:
            example = f'{{ ratings = {{ file = "FILE", columns = "{first}" }}, weight = 0.3 }}'
            raise MmkitError(
                f"The ratings '{spec.name}' have several columns ({some(columns)}). "
                f"Choose one: {example}"
            )
        return columns[first]

    def _from_rating(self, spec: OutsideSpec, game_set: GameSet, models: list[Member]) -> Floats:
        """With no history it has no known scale, so its gaps are made as wide as the models'."""
        rating = self._rating(spec, game_set)
        pairs = game_set.pairs
        gaps = rating.of(pairs.TeamA.to_numpy()) - rating.of(pairs.TeamB.to_numpy())
        models_edges = np.mean([log_odds(model.chances) for model in models], axis=0)

        compared = self._both_seeded(game_set) & ~np.isnan(gaps)
        theirs = gaps[compared]
        ours = models_edges[compared]
        their_width = np.sqrt(np.sum(theirs**2))
        our_width = np.sqrt(np.sum(ours**2))
        agreement = np.sum(theirs * ours)
        if abs(agreement) <= LEAST_AGREEMENT * their_width * our_width:
            raise MmkitError(
                f"{game_set}: '{spec.name}' hardly agrees with the models on who is better. "
                "Is it a rating?"
            )
        # The sign turns round a rating in which lower is better, such as a rank.
        return from_log_odds(gaps * np.sign(agreement) * our_width / their_width)

    def _both_seeded(self, game_set: GameSet) -> NDArray[np.bool_]:
        """Of each pair. Before the seeds are out, every pair may be."""
        pairs = game_set.pairs
        field = self._data[game_set.gender].field(game_set.season)
        if field is None:
            return np.ones(len(pairs), bool)
        return np.isin(pairs.TeamA, field.teams) & np.isin(pairs.TeamB, field.teams)


def require_every_pair(submissions: list[Member], game_set: GameSet) -> None:
    """Refuse an ensemble of submissions alone that has no chance for some pair."""
    chances = np.stack([member.chances for member in submissions])
    lacking = game_set.pairs.iloc[np.flatnonzero(np.isnan(chances).all(axis=0))]
    if lacking.empty:
        return
    titles = some(f"'{member.title}'" for member in submissions)
    if len(lacking) == len(game_set.pairs):
        raise MmkitError(f"{game_set}: there is no forecast in {titles}. Choose another --gender.")
    raise MmkitError(
        f"{game_set}: {len(lacking):,} pairs have no forecast in {titles}, such as "
        f"{some(pair_ids(lacking.head(3)))}. Add a --model that can forecast them, or ask for "
        "only the seeded teams with --format field."
    )


def _short_of_certain(chances: Floats) -> Floats:
    return chances.clip(NEAREST_TO_CERTAIN, 1 - NEAREST_TO_CERTAIN)
