"""Tell a gain that an honest forecast could make from one that needs the results.

`default` is close to all that can be known before a game. So whatever foretells its errors much
better than the betting line does has probably seen the games. docs/recipes.md gives the method.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit.contracts import Feature, Plugin
from mmkit.data.forecast import Floats, keys_of, to_margins
from mmkit.forecasting.inputs import Inputs
from mmkit.forecasting.pipeline import Pipeline, SeasonRun
from mmkit.forecasting.slates import WEEK, Slate
from mmkit.recipe import ModelSpec, Step
from mmkit.registry import Registered, Registry

# How far honest knowledge correlates with the errors in `default`'s margins (benchmarks/leaks.py).
HONEST_IN_TOURNAMENTS = 0.08  # seeds, and other people's ratings
HONEST_IN_REGULAR_SEASONS = 0.13  # the betting line on the day of the game
HONEST_BEFORE_THE_SEASON = 0.02  # last season's results

FALSE_ALARMS = 0.01  # for knowledge that is right at its limit
SURE = 3  # standard errors
FEWEST_GAMES = 30


@dataclass(frozen=True)
class Signal:
    """What one input says of each game: TeamA's edge, or NaN where it says nothing."""

    name: str
    edges: Floats
    unchanging: NDArray[np.bool_]
    """Whether it stayed the same throughout the game's regular season."""


class LeakTest:
    """The games of some slates, and what `default` made of them.

    `games` has Season, Gender, TeamA, TeamB, Margin and Won; and for regular seasons DayNum and
    Week, in the order of the slates.
    """

    def __init__(self, slates: Sequence[Slate], games: pd.DataFrame, by_default: Floats) -> None:
        self._slates = slates
        self._games = games
        self._by_default = by_default
        self._expected = to_margins(by_default, spread=1)  # a correlation ignores the scale
        self._regular = slates[0].regular
        self._limit = HONEST_IN_REGULAR_SEASONS if self._regular else HONEST_IN_TOURNAMENTS

    def of_features(self, pipeline: Pipeline, steps: Sequence[list[Step]]) -> str | None:
        """The likely leak among the features that are listed for each slate, or None."""
        signals = self._signals(pipeline, steps)
        findings = []
        for signal in signals:
            for rows, limit, cause in self._trials(signal):
                excess = self._excess(signal.edges, rows, limit, len(signals))
                if excess > 0:
                    findings.append((excess, cause))
                    break
        if not findings:
            return None
        _, cause = max(findings)
        return cause

    def too_good(self, chances: Floats) -> bool:
        """Whether a forecast knows too much. It has NaN for the games that it does not cover."""
        covered = ~np.isnan(chances)
        if covered.sum() < FEWEST_GAMES:
            return False
        if self._excess(to_margins(chances, spread=1), covered, self._limit, 1) > 0:
            return True
        # Who won shows little in the margins if it is known of a few games only, as a champion's.
        won = self._games.Won.to_numpy()[covered]
        usual_losses = (self._by_default[covered] - won) ** 2
        gains = usual_losses - (chances[covered] - won) ** 2
        least_gain = gains.mean() - SURE * gains.std() / np.sqrt(len(gains))
        # A correlation takes its square's share off the squared error.
        return bool(least_gain > self._limit**2 * usual_losses.mean())

    def _trials(self, signal: Signal) -> Iterator[tuple[NDArray[np.bool_], float, str]]:
        """The games in which to look for a leak, the honest limit there, and what a leak means."""
        name = f"'{signal.name}'"
        everywhere = np.ones(len(self._games), bool)
        if not self._regular:
            cause = (
                f"{name} probably holds the tournament's own games. Use values that were saved "
                "before it, or give its table as --outside, which is audited and repaired."
            )
            yield everywhere, self._limit, cause
            return

        cause = (
            f"{name} never changes during a season, yet it foretells the season's games. Unless it "
            "was known before the first of them, it is made from the whole season. Work it out "
            "from the snapshot's games, or return nothing before the day on which it was known."
        )
        yield signal.unchanging, HONEST_BEFORE_THE_SEASON, cause

        remedy = "Let it use only games up to snapshot.day."
        yield everywhere, self._limit, f"{name} probably knows games after the snapshot's day. {remedy}"

        # A table that is misdated by a day or two tells only the start of each week.
        days_ahead = (self._games.DayNum - self._games.Week).to_numpy()
        for days in range(1, WEEK):
            cause = f"{name} probably knows the games just after the snapshot's day. {remedy}"
            yield days_ahead <= days, self._limit, cause

        # Who goes far in a conference tournament tells only the last weeks.
        for week in self._games.Week.unique():
            cause = f"{name} probably knows the games of the week after day {week}. {remedy}"
            yield (self._games.Week == week).to_numpy(), self._limit, cause

    def _excess(self, edges: Floats, rows: NDArray[np.bool_], limit: float, tried: int) -> float:
        """By how much, beyond luck, `edges` foretell `default`'s errors better than `limit`."""
        rows = rows & ~np.isnan(edges)
        count = int(rows.sum())
        if count < FEWEST_GAMES:
            return 0.0
        margins = self._games.Margin.to_numpy(float)
        correlation = partial_correlation(edges[rows], margins[rows], self._expected[rows])
        luck = NormalDist().inv_cdf(1 - FALSE_ALARMS / (2 * tried)) / np.sqrt(count)
        # On Fisher's scale, a correlation's standard error depends on the count alone.
        highest_honest = np.tanh(np.arctanh(limit) + luck)
        return float(abs(correlation) - highest_honest)

    def _signals(self, pipeline: Pipeline, steps: Sequence[list[Step]]) -> list[Signal]:
        count = len(self._games)
        signals: dict[str, Signal] = {}
        seasons: dict[tuple[str, int], list[tuple[Slate, list[Step]]]] = {}
        for slate, own in zip(self._slates, steps, strict=True):
            seasons.setdefault((slate.gender, slate.season), []).append((slate, own))

        for (gender, season), slates in seasons.items():
            in_season = ((self._games.Gender == gender) & (self._games.Season == season)).to_numpy()
            first_days: dict[str, int] = {}
            for slate, own in slates:
                rows, pairs = self._places(slate, in_season)
                for name, edges in edges_of(pipeline, own, slate).items():
                    blank = Signal(name, np.full(count, np.nan), np.zeros(count, bool))
                    signals.setdefault(name, blank).edges[rows] = edges[pairs]
                    first_days.setdefault(name, slate.day)
            last_slate, own = slates[-1]
            for name in _unchanging(pipeline, own, last_slate, first_days):
                signals[name].unchanging[in_season] = True
        return list(signals.values())

    def _places(
        self, slate: Slate, in_season: NDArray[np.bool_]
    ) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Where the slate's games stand among all the games, and among its own pairs."""
        if slate.regular:
            rows = np.flatnonzero(in_season & (self._games.Week == slate.day).to_numpy())
            return rows, np.arange(len(rows))
        rows = np.flatnonzero(in_season)
        return rows, keys_of(slate.pairs).get_indexer(keys_of(self._games.iloc[rows]))


def partial_correlation(first: Floats, second: Floats, known: Floats) -> float:
    """The correlation of what `known` leaves unexplained of each.

    No mean is taken out, since all three change sign when a game's teams are swapped.
    """

    def unexplained(values: Floats) -> Floats:
        slope = np.sum(values * known) / np.sum(known**2)
        return np.asarray(values - slope * known)

    first_rest = unexplained(first)
    second_rest = unexplained(second)
    if np.sum(first_rest**2) <= 1e-9 * np.sum(first**2):  # all that is left is rounding
        return 0.0
    size = np.sqrt(np.sum(first_rest**2) * np.sum(second_rest**2))
    return float(np.sum(first_rest * second_rest) / size)


def edges_of(pipeline: Pipeline, steps: list[Step], slate: Slate) -> dict[str, Floats]:
    """TeamA's edge in each of a slate's pairs, by each column of the features that gives any."""
    if not steps:
        return {}
    apart = [Step(step.name, step.options, step.columns) for step in steps]  # none added to another
    model = ModelSpec("", features=apart, train_on="tournaments")
    outside = pipeline.matchups.outside(slate.gender, slate.season)
    inputs = Inputs(pipeline.matchups.features[slate.gender], outside, model, slate)
    edges = {name: sides[0] - sides[1] for name, sides in inputs.whole.items()}
    return {name: values for name, values in edges.items() if values.any()}


def _unchanging(
    pipeline: Pipeline, steps: list[Step], last_slate: Slate, first_days: dict[str, int]
) -> Iterator[str]:
    """The inputs that said the same of a season's last games on the first day that they had."""
    latest = edges_of(pipeline, steps, last_slate)
    for day in set(first_days.values()) - {last_slate.day}:
        earliest = edges_of(pipeline, steps, replace(last_slate, day=day))
        for name in latest.keys() & earliest.keys():
            if first_days[name] == day and np.allclose(earliest[name], latest[name]):
                yield name


def own_features(pipeline: Pipeline, part: SeasonRun) -> list[Step]:
    """The features behind a forecast that could leak: the user's plugins and outside tables."""
    tables = {table.name for table in pipeline.recipe[part.gender].outside}
    steps = {}
    for member in part.members:
        if not member.trained:
            continue
        model = member.trained.spec.with_options(member.trained.params)
        for step in model.features or []:
            if step.name in tables or not is_built_in(pipeline.registry.get(Feature, step.name)):
                steps[repr(step)] = step
    return list(steps.values())


def could_leak(pipeline: Pipeline, parts: Sequence[SeasonRun]) -> bool:
    """Whether a recipe has anything but built-in plugins, which see only snapshots."""
    others = _names_of_other_plugins(pipeline.registry)
    for gender in {part.gender for part in parts}:
        settings = pipeline.recipe[gender]
        models = [settings.resolved(model) for model in settings.models]
        steps = [settings.ensemble_step, *settings.post]
        for model in models:
            steps += model.features or []
        reads_files = any(step.files for step in steps) or not all(model.learns for model in models)
        names = {step.name for step in steps} | {model.name for model in models}
        if settings.outside or reads_files or names & others:
            return True
    return False


def _names_of_other_plugins(registry: Registry) -> set[str]:
    return {entry.plugin.name for entry in registry.plugins if not is_built_in(entry)}


def is_built_in(entry: Registered[Plugin]) -> bool:
    return entry.distribution == "mmkit"
