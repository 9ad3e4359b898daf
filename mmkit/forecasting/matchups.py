"""Choose the earlier games and the inputs that a model learns from, and say what had to be left out."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit.data.conventions import GENDERS, Gender, spans
from mmkit.data.dataset import Dataset
from mmkit.data.forecast import Floats
from mmkit.errors import MmkitError, some
from mmkit.forecasting.features import Features
from mmkit.forecasting.games import Slate, tournament, weeks
from mmkit.forecasting.inputs import VENUE, Inputs, OutsideTables
from mmkit.forecasting.training import SlateKey, Training
from mmkit.notes import notice, track, warn
from mmkit.outside.repair import OutsideTable
from mmkit.plugin.registry import Registry
from mmkit.recipes.schema import ModelSpec, OutsideSpec, Recipe

MIN_SEASONS = 2
MOST_HALVINGS = 40  # a weight of 0 would leave some folds nothing to learn from
REGULAR_SEASONS = 4  # some 7,000 games, unless the recipe has a first_season
JOIN_FILES = (
    "Files of different seasons make one table if named together: --outside past.csv,current.csv"
)


class Matchups:
    """One recipe's inputs on one dataset, each worked out once."""

    def __init__(
        self,
        data: Dataset,
        recipe: Recipe,
        registry: Registry,
        allow_leaks: bool,
        leave_one_out: bool,
    ) -> None:
        self.features = {
            gender: Features(league, registry) for gender, league in data.leagues.items()
        }
        self._data, self.recipe, self._registry = data, recipe, registry
        self._allow_leaks, self._leave_one_out = allow_leaks, leave_one_out
        self._tables: dict[bytes, OutsideTable] = {}
        self._repaired: dict[tuple[bytes, int], pd.DataFrame] = {}
        self._inputs: dict[object, Inputs] = {}

    def table(self, spec: OutsideSpec, season: int) -> pd.DataFrame:
        """As audited and repaired for forecasting this season."""
        if (key := msgspec.json.encode(spec)) not in self._tables:
            self._tables[key] = OutsideTable.of(spec, self._data, self._registry, self._allow_leaks)
        if (key, season) not in self._repaired:
            self._repaired[key, season] = self._tables[key].for_season(season, self._leave_one_out)
        return self._repaired[key, season]

    def outside(self, gender: Gender, season: int) -> OutsideTables:
        """The recipe's tables, by name."""
        tables = {spec.name: self.table(spec, season) for spec in self.recipe[gender].outside}
        for name, table in tables.items():
            if season not in table.Season.to_numpy():
                warn(f"'{name}' has no rows for {season}, so it is not used. {JOIN_FILES}")
        return tables

    def feasible(self, model: ModelSpec, slate: Slate) -> ModelSpec:
        """Data with too few tournaments, such as ESPN's alone, still has regular seasons to learn from."""
        earlier = [
            season for season in self._data[slate.gender].tournaments if season < slate.season
        ]
        tables = self.recipe.tables_for(model, slate.gender)
        if (
            len(earlier) >= MIN_SEASONS
            or model.train_on != "tournaments"
            or tables
            or self._leave_one_out
        ):
            return model
        notice(
            f"{slate}: the data has too few earlier tournaments, so models learn from regular seasons."
        )
        return msgspec.structs.replace(model, train_on="regular")

    def asked(self, model: ModelSpec, slate: Slate) -> Inputs:
        outside = self.outside(slate.gender, slate.season)
        inputs = Inputs(self.features[slate.gender], outside, model, slate, tell=True)
        if not inputs.names:
            lacking = (
                f"this season lacks {some(inputs.absent)}"
                if inputs.absent
                else "it names no features"
            )
            raise MmkitError(
                f"{slate}: model '{model.title}' has no inputs, as {lacking}. Give it another feature."
            )
        return inputs

    def training(
        self, model: ModelSpec, asked: Inputs, within: frozenset[SlateKey] | None = None
    ) -> Training:
        """Use the inputs that the forecast season has, and the earlier games that have all of those.

        `within` limits the games further.
        """
        slate = asked.slate
        specs = self.recipe.tables_for(model, slate.gender)
        past = [
            self._known(model, each, specs, slate.season)
            for each in track(self._slates(model, slate), "Features")
        ]
        wanted = [
            name for name in asked.names if name != VENUE or not _tells_the_venue(asked, past)
        ]
        for gender in {each.slate.gender for each in past} - {slate.gender}:
            theirs = {name for each in past if each.slate.gender == gender for name in each.names}
            if lacking := [name for name in wanted if name not in theirs]:
                notice(
                    f"The pooled model '{model.title}' leaves out what the {gender} lack: {some(lacking, 12)}."
                )
            wanted = [name for name in wanted if name in theirs]
        usable = [each for each in past if set(each.names) >= set(wanted)]
        if within is not None:
            usable = [
                each
                for each in usable
                if (each.slate.gender, each.slate.season, each.slate.day) in within
            ]
        if len({each.slate.season for each in usable}) < MIN_SEASONS:
            raise self._too_few(model, slate, wanted, past)
        sides = np.stack(
            [np.hstack([each.whole[name] for each in usable]) for name in wanted], axis=-1
        )
        varies = np.ptp(sides, axis=(0, 1)) > 0
        if not varies.any():
            raise MmkitError(
                f"{slate}: the inputs of model '{model.title}' never vary. Add a feature."
            )
        for shortfall in _shortfalls(model, asked, past, usable):
            notice(shortfall)
        columns = [name for name, kept in zip(wanted, varies, strict=True) if kept]
        return _training(
            columns, sides[..., varies], [each.slate for each in usable], model, slate.season
        )

    def _slates(self, model: ModelSpec, asked: Slate) -> list[Slate]:
        def wanted(seasons: list[int]) -> list[int]:
            others = [
                s
                for s in seasons
                if s < asked.season or (self._leave_one_out and s != asked.season)
            ]
            return [season for season in others if season >= (model.first_season or 0)]

        slates = []
        for league in self._data.leagues.values() if model.pooled else [self._data[asked.gender]]:
            if model.train_on != "regular":
                slates += [
                    each
                    for s in wanted(league.tournaments)
                    for each in league.derive(tournament, s)
                ]
            if model.train_on != "tournaments":
                nearest = sorted(
                    wanted(league.seasons), key=lambda season: abs(season - asked.season)
                )
                seasons = sorted(nearest if model.first_season else nearest[:REGULAR_SEASONS])
                slates += [each for season in seasons for each in league.derive(weeks, season)]
        return slates

    def _known(
        self, model: ModelSpec, slate: Slate, specs: list[OutsideSpec], target: int
    ) -> Inputs:
        key = (
            msgspec.json.encode([model, specs]),
            slate,
            target if specs else None,
        )  # repairs differ by target
        if key not in self._inputs:
            outside = {
                spec.name: self.table(spec, target) for spec in specs if spec.gender == slate.gender
            }
            self._inputs[key] = Inputs(self.features[slate.gender], outside, model, slate)
        return self._inputs[key]

    def _too_few(
        self, model: ModelSpec, slate: Slate, wanted: list[str], past: list[Inputs]
    ) -> MmkitError:
        what = "tournaments" if model.train_on == "tournaments" else "seasons"
        needs = f"{slate}: model '{model.title}' needs {MIN_SEASONS} earlier {what} to learn from"
        if (seasons := len({each.slate.season for each in past})) < MIN_SEASONS:
            return MmkitError(f"{needs}, but the data gives it {seasons}.")
        rarest = min(wanted, key=lambda name: sum(name in each.names for each in past))
        remedy = ""
        if rarest.partition(".")[0] in self.outside(slate.gender, slate.season):
            member = '{ ratings = "FILE", weight = 0.3 }'
            remedy = (
                f" {JOIN_FILES}. With no history, list it among the recipe's models as {member}."
            )
        return MmkitError(f"{needs}, but too few have '{rarest}'.{remedy}")


def _tells_the_venue(asked: Inputs, past: list[Inputs]) -> bool:
    """Whether a feature already says where regular-season games are played."""
    weeks = [each.whole for each in past if each.slate.regular and each.names]
    return any(
        all(np.array_equal(week.get(name, []), week[VENUE]) for week in weeks)
        for name in asked.pair_columns
    )


def _training(
    columns: list[str], sides: Floats, slates: list[Slate], model: ModelSpec, target: int
) -> Training:
    def repeated(values: list[Any]) -> NDArray[Any]:
        return np.repeat(values, [len(slate.pairs) for slate in slates])

    def joined(column: str) -> NDArray[Any]:
        return np.concatenate([slate.pairs[column].to_numpy() for slate in slates])

    seasons = repeated([slate.season for slate in slates])
    ages = np.abs(seasons - target)
    halvings = (ages - ages.min()) / (model.half_life or np.inf)
    weights = 0.5 ** halvings.clip(max=MOST_HALVINGS)
    return Training(
        columns,
        sides,
        teams=np.stack([joined("TeamA"), joined("TeamB")]),
        seasons=seasons,
        days=repeated([slate.day for slate in slates]),
        genders=repeated([slate.gender for slate in slates]),
        margins=joined("Margin").astype(float),
        weights=weights / weights.mean(),
    )


def _shortfalls(
    model: ModelSpec, asked: Inputs, past: list[Inputs], usable: list[Inputs]
) -> Iterator[str]:
    own = [each for each in past if each.slate.gender == asked.slate.gender]
    if model.pooled and len(own) == len(past):
        yield f"'{model.title}' is not pooled, since the data has earlier games of the {asked.slate.gender} alone."
    earlier = {
        name
        for each in own
        for name in [*each.columns, *each.pair_columns]
        if name.partition(".")[0] not in asked.absent
    }
    absent = sorted({*asked.absent, *(earlier - {*asked.columns, *asked.pair_columns})})
    if absent and not asked.slate.regular:  # one week says little; a backtest sums them up
        yield f"{asked.slate}: not available, so left out of training too: {some(absent, 12)}."
    for gaps in sorted(set(asked.gaps.values())):
        names = some(name for name, count in asked.gaps.items() if count == gaps)
        yield f"{asked.slate}: {gaps} of the seeded teams lack {names}, and are taken as average there."
    kept = {each.slate for each in usable}
    for gender, regular in product(GENDERS, (False, True)):
        slates = [
            each.slate
            for each in past
            if (each.slate.gender, each.slate.regular) == (gender, regular)
        ]
        lost = {slate.season for slate in slates if slate not in kept}
        learnt = {slate.season for slate in slates if slate in kept}
        if lost & learnt:
            yield f"'{model.title}' does not learn from the weeks that lack some of its inputs."
        if lost - learnt:
            kind = "regular seasons" if regular else "tournaments"
            what = f"the {gender}'s {kind} of {spans(lost - learnt)}"
            yield f"'{model.title}' does not learn from {what}, which lack some of its inputs."
