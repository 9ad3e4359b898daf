"""The rows that a model learns from: which earlier games, with which inputs and weights."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import product
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit.cache import digest
from mmkit.data.conventions import GENDERS, spans
from mmkit.data.dataset import Dataset
from mmkit.data.forecast import Floats
from mmkit.errors import MmkitError, some
from mmkit.forecasting.features import Features
from mmkit.forecasting.game_sets import GameSet, GameSetKey, tournament, weeks
from mmkit.forecasting.inputs import VENUE, Inputs
from mmkit.notes import notice, track
from mmkit.outside.safe_tables import JOIN_FILES, AuditedTables
from mmkit.recipes.schema import ModelSpec, Recipe
from mmkit.workers import one_thread

MIN_SEASONS = 2  # one to hold out, and one to learn from
MOST_HALVINGS = 40  # a weight of 0 would leave some folds nothing to learn from
REGULAR_SEASONS = 4  # some 7,000 games, unless the recipe has a first_season


@dataclass(frozen=True, eq=False)
class Training:
    """The games that a model learns from, each as TeamA saw it.

    A `Model` with its own `fit` is given one. Every array has a value for each game.

    Attributes
    ----------
    columns : list of str
        The names of the inputs.
    sides : ndarray of shape (2, games, inputs)
        The inputs as TeamA saw them, and as TeamB did. `inputs` is the first as a DataFrame.
    teams : ndarray of shape (2, games)
        The IDs of TeamA and of TeamB.
    seasons, genders : ndarray
        Whose game it was, and when.
    days : ndarray
        The day on which the inputs were known.
    margins : ndarray
        TeamA's points less TeamB's, as they really were.
    weights : ndarray
        With a mean of 1. They are all 1 unless the recipe has a `half_life`.
    """

    columns: list[str]
    sides: Floats
    teams: NDArray[np.int64]
    seasons: NDArray[np.int64]
    days: NDArray[np.int64]
    genders: NDArray[np.str_]
    margins: Floats
    weights: Floats

    @property
    def inputs(self) -> pd.DataFrame:
        """A row for each game, and a named column for each input."""
        return pd.DataFrame(self.sides[0], columns=self.columns, copy=True)

    @property
    def won(self) -> NDArray[np.int64]:
        """1 where TeamA won, and otherwise 0."""
        return (self.margins > 0).astype(np.int64)

    @property
    def games(self) -> pd.DataFrame:
        """Season, Day, Gender, TeamA, TeamB, Margin, Won and Weight."""
        team_a, team_b = self.teams
        return pd.DataFrame(
            {
                "Season": self.seasons,
                "Day": self.days,
                "Gender": self.genders,
                "TeamA": team_a,
                "TeamB": team_b,
                "Margin": self.margins,
                "Won": self.won,
                "Weight": self.weights,
            }
        )

    @cached_property
    def game_sets(self) -> frozenset[GameSetKey]:
        """The gender, season and day of each tournament or week that the games come from."""
        keys = zip(self.genders.tolist(), self.seasons.tolist(), self.days.tolist(), strict=True)
        return frozenset(keys)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of every field, by which forecasts are cached."""
        return digest(*(getattr(self, each.name) for each in fields(self)))

    @cached_property
    def spread(self) -> float:
        """The standard deviation of margins about a straight line through the inputs.

        A flexible model's own residuals would be too small to trust. It turns a run's chances
        into points, for ratings and post-processing.
        """
        both = self.in_both_orders()
        return spread_of(both.sides[0], both.margins, both.weights)

    def take(self, rows: NDArray[Any]) -> Training:
        """Some of the games.

        Parameters
        ----------
        rows : ndarray
            Their positions, or a mask.
        """
        return replace(
            self,
            sides=self.sides[:, rows],
            teams=self.teams[:, rows],
            seasons=self.seasons[rows],
            days=self.days[rows],
            genders=self.genders[rows],
            margins=self.margins[rows],
            weights=self.weights[rows],
        )

    def in_both_orders(self) -> Training:
        """Each game twice: as it is, and then with the teams swapped."""
        return replace(
            self,
            sides=np.concatenate([self.sides, self.sides[::-1]], axis=1),
            teams=np.concatenate([self.teams, self.teams[::-1]], axis=1),
            seasons=np.tile(self.seasons, 2),
            days=np.tile(self.days, 2),
            genders=np.tile(self.genders, 2),
            margins=np.concatenate([self.margins, -self.margins]),
            weights=np.tile(self.weights, 2),
        )


def spread_of(inputs: Floats, margins: Floats, weights: Floats) -> float:
    """The standard error of a weighted least-squares fit of margins to inputs."""
    with one_thread():
        weighted = inputs.T * weights
        slopes, *_ = np.linalg.lstsq(weighted @ inputs, weighted @ margins)
        residuals = margins - inputs @ slopes
    game_count, input_count = inputs.shape
    squares = np.average(residuals**2, weights=weights) * game_count
    degrees_of_freedom = max(game_count - input_count, 1)
    # A perfect fit must not make every forecast a certainty.
    return float(np.sqrt(squares / degrees_of_freedom)) or 1.0


@dataclass(frozen=True)
class PastGames:
    """The games that one recipe may learn from. Each game set's inputs are worked out once."""

    data: Dataset
    recipe: Recipe
    features: Features
    outside: AuditedTables
    leave_one_out: bool
    _inputs: dict[object, Inputs] = field(default_factory=dict, init=False, repr=False)

    def suited(self, model: ModelSpec, target: GameSet) -> ModelSpec:
        """The model, set to learn from regular seasons if the data has too few tournaments."""
        tournaments = self.data[target.gender].tournaments
        earlier = [season for season in tournaments if season < target.season]
        if len(earlier) >= MIN_SEASONS or model.train_on != "tournaments" or self.leave_one_out:
            return model
        if self.recipe.tables_for(model, target.gender):  # they already know the regular season
            return model
        notice(
            f"{target}: the data has too few earlier tournaments, "
            "so models learn from regular seasons."
        )
        return msgspec.structs.replace(model, train_on="regular")

    def inputs(self, model: ModelSpec, target: GameSet) -> list[Inputs]:
        """The model's inputs for each game set that it may learn from, to forecast `target`."""
        tables = self.recipe.tables_for(model, target.gender)
        # Outside tables are repaired afresh for each season that is forecast.
        settings = (msgspec.json.encode([model, tables]), target.season if tables else None)

        found = []
        for game_set in track(self._game_sets(model, target), "Features"):
            if (settings, game_set) not in self._inputs:
                own = [table for table in tables if table.gender == game_set.gender]
                outside = self.outside.by_name(own, target.season)
                self._inputs[settings, game_set] = Inputs(model, game_set, self.features, outside)
            found.append(self._inputs[settings, game_set])
        return found

    def _game_sets(self, model: ModelSpec, target: GameSet) -> list[GameSet]:
        leagues = self.data.leagues.values() if model.pooled else [self.data[target.gender]]
        game_sets = []
        for league in leagues:
            if model.train_on in ("tournaments", "both"):
                for season in self._allowed(league.tournaments, model, target.season):
                    game_sets += league.derive(tournament, season)
            if model.train_on in ("regular", "both"):
                seasons = self._allowed(league.seasons, model, target.season)
                if not model.first_season:
                    nearest = sorted(seasons, key=lambda season: abs(season - target.season))
                    seasons = sorted(nearest[:REGULAR_SEASONS])
                for season in seasons:
                    game_sets += league.derive(weeks, season)
        return game_sets

    def _allowed(self, seasons: list[int], model: ModelSpec, target: int) -> list[int]:
        recent = [season for season in seasons if season >= (model.first_season or 0)]
        if self.leave_one_out:
            return [season for season in recent if season != target]
        return [season for season in recent if season < target]


@dataclass(frozen=True)
class TrainingRows:
    """One model's `Training`, which changes only where a search tunes a feature's options."""

    model: ModelSpec
    asked: Inputs
    """Those of the games to forecast. The model learns from the inputs that they have."""
    past: PastGames
    within: frozenset[GameSetKey] | None = None
    """If given, the only game sets to learn from."""
    _tables: dict[bytes, Training] = field(default_factory=dict, init=False, repr=False)

    def at(self, params: Mapping[str, Any]) -> Training:
        """The rows, when the features' options are as in `params`, such as {"elo.k": 20}."""
        model = self.model.with_options(params)
        key = msgspec.json.encode(model.features)
        if key not in self._tables:
            self._tables[key] = self._build(model)
        return self._tables[key]

    def lacks_games(self, params: Mapping[str, Any]) -> bool:
        """Whether a missing input has cost the model some of the games that it asked for."""
        offered = self.past.inputs(self.model.with_options(params), self.asked.game_set)
        return len(self.at(params).game_sets) < len(offered)

    def _build(self, model: ModelSpec) -> Training:
        target = self.asked.game_set
        past = self.past.inputs(model, target)
        names = _inputs_to_learn(model, self.asked, past)

        usable = [inputs for inputs in past if set(inputs.names) >= set(names)]
        if self.within is not None:
            usable = [inputs for inputs in usable if inputs.game_set.key in self.within]
        if _season_count(usable) < MIN_SEASONS:
            raise self._too_few_seasons(names, past)

        if model.impute and self.within is None:
            complete = usable
            usable = [inputs for inputs in past if set(inputs.names) & set(names)]
            sides = _imputed_sides(model, usable, complete, names)
        else:
            sides = _sides(usable, names)
        varies = np.ptp(sides, axis=(0, 1)) > 0
        if not varies.any():
            raise MmkitError(
                f"{target}: the inputs of model '{model.title}' never vary. Add a feature."
            )

        _name_lost_inputs(model, self.asked, past)
        _name_lost_games(model, past, usable)
        columns = [name for name, kept in zip(names, varies, strict=True) if kept]
        game_sets = [inputs.game_set for inputs in usable]
        return _as_training(columns, sides[..., varies], game_sets, model, target.season)

    def _too_few_seasons(self, names: list[str], past: list[Inputs]) -> MmkitError:
        target = self.asked.game_set
        what = "tournaments" if self.model.train_on == "tournaments" else "seasons"
        needs = (
            f"{target}: model '{self.model.title}' needs {MIN_SEASONS} earlier {what} to learn from"
        )
        if _season_count(past) < MIN_SEASONS:
            return MmkitError(f"{needs}, but the data gives it {_season_count(past)}.")

        rarest = min(names, key=lambda name: sum(name in inputs.names for inputs in past))
        message = f"{needs}, but too few have '{rarest}'."
        tables = [table.name for table in self.past.recipe[target.gender].outside]
        if _feature_of(rarest) in tables:
            message += (
                f" Leave it out of the table's `columns`, or give it a past. {JOIN_FILES}. "
                "With no history, list it among the recipe's models as "
                '{ ratings = "FILE", weight = 0.3 }.'
            )
        return MmkitError(message)


def _sides(past: list[Inputs], names: list[str]) -> Floats:
    by_name = [np.hstack([inputs.sides_by_name[name] for inputs in past]) for name in names]
    return np.stack(by_name, axis=-1)


def _imputed_sides(
    model: ModelSpec, past: list[Inputs], complete: list[Inputs], names: list[str]
) -> Floats:
    """An input that a game set lacks is what its others suggest, by a line through the `complete`.

    A linear model then learns the long history's inputs from every season, and from the complete
    ones what the rest add. Zeros would not do: they would hide any input that resembles another.
    """
    examples = np.concatenate(_sides(complete, names))
    blocks = []
    seasons: dict[str, set[int]] = {}
    for inputs in past:
        has = np.isin(names, inputs.names)
        known = _sides([inputs], [name for name in names if name in inputs.names])
        block = np.empty((*known.shape[:2], len(names)))
        block[..., has] = known
        if not has.all():
            means = examples.mean(axis=0)
            centred = examples - means
            with one_thread():
                slopes, *_ = np.linalg.lstsq(centred[:, has], centred[:, ~has])
                block[..., ~has] = means[~has] + (known - means[has]) @ slopes
        blocks.append(block)
        for name in set(names) - set(inputs.names):
            seasons.setdefault(_feature_of(name), set()).add(inputs.game_set.season)

    for feature, lacking in sorted(seasons.items()):
        notice(f"'{model.title}' learns from estimates of '{feature}' in {spans(lacking)}.")
    return np.concatenate(blocks, axis=1)


def _as_training(
    columns: list[str], sides: Floats, game_sets: list[GameSet], model: ModelSpec, target: int
) -> Training:
    sizes = [len(game_set.pairs) for game_set in game_sets]

    def joined(column: str) -> NDArray[Any]:
        return np.concatenate([game_set.pairs[column].to_numpy() for game_set in game_sets])

    seasons = np.repeat([game_set.season for game_set in game_sets], sizes)
    return Training(
        columns,
        sides,
        teams=np.stack([joined("TeamA"), joined("TeamB")]),
        seasons=seasons,
        days=np.repeat([game_set.day for game_set in game_sets], sizes),
        genders=np.repeat([game_set.gender for game_set in game_sets], sizes),
        # Scores and ratings rest on these too. What a model learns of them is chosen in folds.py.
        margins=joined("Margin").astype(float),
        weights=_weights(seasons, model, target),
    )


def _weights(seasons: NDArray[np.int64], model: ModelSpec, target: int) -> Floats:
    """How much each game counts, when the season to forecast is `target`."""
    if not model.half_life:
        return np.ones(len(seasons))
    ages = np.abs(seasons - target)
    halvings = (ages - ages.min()) / model.half_life
    weights = 0.5 ** halvings.clip(max=MOST_HALVINGS)
    return np.asarray(weights / weights.mean())


def _inputs_to_learn(model: ModelSpec, asked: Inputs, past: list[Inputs]) -> list[str]:
    """Those of the games to forecast; for a pooled model, only if the other gender has them too."""
    names = list(asked.names)
    if VENUE in names and _a_feature_tells_the_venue(asked, past):
        names.remove(VENUE)

    other_genders = {inputs.game_set.gender for inputs in past} - {asked.game_set.gender}
    for gender in other_genders:
        theirs = {name for each in past if each.game_set.gender == gender for name in each.names}
        if lacking := [name for name in names if name not in theirs]:
            notice(
                f"The pooled model '{model.title}' leaves out what the {gender} lack: "
                f"{some(lacking, 12)}."
            )
        names = [name for name in names if name in theirs]
    return names


def _a_feature_tells_the_venue(asked: Inputs, past: list[Inputs]) -> bool:
    past_weeks = [each.sides_by_name for each in past if each.game_set.regular and each.names]
    for name in asked.pair_columns:
        if all(np.array_equal(week.get(name, []), week[VENUE]) for week in past_weeks):
            return True
    return False


def _name_lost_inputs(model: ModelSpec, asked: Inputs, past: list[Inputs]) -> None:
    target = asked.game_set
    own = [inputs for inputs in past if inputs.game_set.gender == target.gender]
    if model.pooled and len(own) == len(past):
        notice(
            f"'{model.title}' is not pooled, since the data has earlier games of the "
            f"{target.gender} alone."
        )

    earlier = {name for inputs in own for name in [*inputs.team_columns, *inputs.pair_columns]}
    gone = earlier - {*asked.team_columns, *asked.pair_columns}
    # A feature that is absent altogether is named once, and not column by column.
    absent = {*asked.absent, *(name for name in gone if _feature_of(name) not in asked.absent)}
    if absent and not target.regular:  # one week says little; a backtest sums them up
        notice(
            f"{target}: models do without inputs that the data lacks: {some(sorted(absent), 12)}."
        )

    for count in sorted(set(asked.gaps.values())):
        names = some(name for name, gaps in asked.gaps.items() if gaps == count)
        notice(
            f"{target}: {count} of the seeded teams lack {names}, and are taken as average there."
        )


def _name_lost_games(model: ModelSpec, past: list[Inputs], usable: list[Inputs]) -> None:
    kept = {inputs.game_set for inputs in usable}
    for gender, regular in product(GENDERS, (False, True)):
        offered = [each.game_set for each in past if each.game_set.gender == gender]
        offered = [game_set for game_set in offered if game_set.regular == regular]
        lost = {game_set.season for game_set in offered if game_set not in kept}
        learnt = {game_set.season for game_set in offered if game_set in kept}
        if lost & learnt:
            notice(f"'{model.title}' does not learn from the weeks that lack some of its inputs.")
        if lost - learnt:
            kind = "regular seasons" if regular else "tournaments"
            notice(
                f"'{model.title}' does not learn from the {gender}'s {kind} of "
                f"{spans(lost - learnt)}, which lack some of its inputs. "
                "The key `impute` would keep them."
            )


def _season_count(past: list[Inputs]) -> int:
    return len({inputs.game_set.season for inputs in past})


def _feature_of(column: str) -> str:
    feature, _, _ = column.partition(".")
    return feature
