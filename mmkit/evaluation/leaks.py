"""Tell a gain that an honest forecast could make from one that needs the results.

`default` is close to all that can be known before a game. So whatever foretells its errors much
better than the betting line does has probably seen the games. docs/recipes.md gives the method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit.data.forecast import Floats, keys_of, to_margins
from mmkit.evaluation.comparison import Z_95
from mmkit.forecasting.games import WEEK, Slate
from mmkit.forecasting.inputs import Inputs
from mmkit.forecasting.matchups import MIN_SEASONS
from mmkit.forecasting.members import Trained
from mmkit.forecasting.pipeline import Pipeline, SeasonRun
from mmkit.forecasting.training import SlateKey
from mmkit.notes import gathering
from mmkit.recipes.reading import load_recipe
from mmkit.recipes.schema import ModelSpec, Step

Mask = NDArray[np.bool_]
SlateAndFeatures = tuple[Slate, list[Step]]

# How far honest knowledge correlates with the errors in `default`'s margins (benchmarks/leaks.py).
HONEST_IN_TOURNAMENTS = 0.08  # seeds, and other people's ratings
HONEST_IN_REGULAR_SEASONS = 0.13  # the betting line on the day of the game
HONEST_IF_STEADY = 0.06  # twice what Massey's composite of rankings reaches
HONEST_IF_UNCHANGING = 0.02  # last season's results

STEADY = (
    0.9  # the correlation between a feature's first and last weeks, beyond what `default` knows
)
UNCHANGING = 0.75  # the share of games for which they agree; stand-ins for missing teams do not
FALSE_ALARMS = 0.01  # for knowledge that is right at its limit
SURE = 3  # standard errors
FEWEST_GAMES = 30


@dataclass(frozen=True)
class Signal:
    """What one column of a feature says of each game: TeamA's edge, or NaN where it says nothing."""

    name: str
    edges: Floats
    unchanging: Mask
    """Whether it stayed the same throughout the game's regular season."""
    steady: Mask
    """Whether it stayed nearly the same."""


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

    def of_file(self, chances: Floats) -> str | None:
        """Why a forecast is suspect, or None. It has NaN for the games that it does not cover."""
        return "It has probably seen these games' results." if self._too_good(chances) else None

    def of_recipe(
        self, pipeline: Pipeline, parts: Sequence[SeasonRun], chances: Floats
    ) -> str | None:
        """Why a recipe is suspect, or None. `parts` are its forecasts of the slates."""
        default = load_recipe("default")
        steps = [_features_to_test(part, default[part.gender].features) for part in parts]
        simulated = pipeline.data.simulated
        if simulated:  # its rankings know the teams' true strengths
            built_in = {entry.plugin.name for entry in pipeline.registry.plugins if entry.built_in}
            steps = [[step for step in own if step.name not in built_in] for own in steps]
        signals = self._signals(pipeline, steps)
        if cause := self._leak_among(signals):
            return cause
        beats_the_market = not simulated and self._beats_the_market(chances)
        if not beats_the_market and not self._too_good(chances):
            return None
        cause = (
            "It gains more than any honest forecast, so it has seen the results or been very lucky."
        )
        if not signals:
            return f"{cause} Check its plugins and files."
        likeliest = max(signals, key=lambda signal: self._excess(signal.edges, self._limit))
        return f"{cause} Check '{likeliest.name}' first."

    def of_feature(self, pipeline: Pipeline, step: Step) -> str | None:
        """Why a feature is suspect, or None."""
        return self._leak_among(self._signals(pipeline, [[step]] * len(self._slates)))

    def _too_good(self, chances: Floats) -> bool:
        if self._excess(to_margins(chances, spread=1), self._limit) > 0:
            return True
        # Who won shows little in the margins if it is known of a few games only, as a champion's.
        gain, error = self._gain(chances)
        # A correlation takes its square's share off the squared error.
        return gain - SURE * error > self._limit**2

    def _beats_the_market(self, chances: Floats) -> bool:
        """Tournaments are too few to prove a leak, but no gain beyond the betting line's is believed."""
        gain, error = self._gain(chances)
        return not self._regular and gain > max(Z_95 * error, HONEST_IN_REGULAR_SEASONS**2)

    def _gain(self, chances: Floats) -> tuple[float, float]:
        """The share of `default`'s Brier score that a forecast saves, and its standard error."""
        covered = ~np.isnan(chances)
        if covered.sum() < FEWEST_GAMES:
            return 0.0, np.inf
        won = self._games.Won.to_numpy()[covered]
        usual_losses = (self._by_default[covered] - won) ** 2
        losses = (chances[covered] - won) ** 2
        gains = (usual_losses - losses) / usual_losses.mean()
        return float(gains.mean()), float(gains.std(ddof=1) / np.sqrt(len(gains)))

    def _leak_among(self, signals: list[Signal]) -> str | None:
        findings = []
        for signal in signals:
            for rows, limit, cause in self._places_to_look(signal):
                excess = self._excess(np.where(rows, signal.edges, np.nan), limit, len(signals))
                if excess > 0:
                    findings.append((excess, cause))
                    break
        if not findings:
            return None
        _, cause = max(findings)
        return cause

    def _places_to_look(self, signal: Signal) -> Iterator[tuple[Mask, float, str]]:
        """Sets of games, each with the honest limit there and what it means to pass that."""
        name = f"'{signal.name}'"
        everywhere = np.ones(len(self._games), bool)
        if not self._regular:
            cause = (
                f"{name} probably holds the tournament's own games. Use values that were saved "
                "before it, or give its table as --outside, which is audited and repaired."
            )
            yield everywhere, self._limit, cause
            return

        whole_season = (
            "changes during a season, yet it foretells the season's games. Unless it was known "
            "before the first of them, it is made from the whole season. Work it out from the "
            "snapshot's games, or return nothing before the day on which it was known."
        )
        yield signal.unchanging, HONEST_IF_UNCHANGING, f"{name} never {whole_season}"

        remedy = "Let it use only games up to snapshot.day."
        yield (
            everywhere,
            self._limit,
            f"{name} probably knows games after the snapshot's day. {remedy}",
        )
        yield signal.steady, HONEST_IF_STEADY, f"{name} hardly {whole_season}"

        # A table that is misdated by a day or two tells only the start of each week.
        days_ahead = (self._games.DayNum - self._games.Week).to_numpy()
        for days in range(1, WEEK):
            cause = f"{name} probably knows the games just after the snapshot's day. {remedy}"
            yield days_ahead <= days, self._limit, cause

        # Who goes far in a conference tournament tells only the last weeks.
        weeks = self._games.Week.to_numpy()
        for week in np.unique(weeks):
            cause = f"{name} probably knows the games of the week after day {week}. {remedy}"
            yield weeks == week, self._limit, cause

    def _excess(self, edges: Floats, limit: float, tried: int = 1) -> float:
        """By how much `edges` foretell `default`'s errors better than `limit` and luck allow."""
        rows = ~np.isnan(edges)
        count = int(rows.sum())
        if count < FEWEST_GAMES:
            return -np.inf
        margins = self._games.Margin.to_numpy(float)
        correlation = partial_correlation(edges[rows], margins[rows], self._expected[rows])
        luck = NormalDist().inv_cdf(1 - FALSE_ALARMS / (2 * tried)) / np.sqrt(count)
        # On Fisher's scale, a correlation's standard error depends on the count alone.
        highest_honest = np.tanh(np.arctanh(limit) + luck)
        return float(abs(correlation) - highest_honest)

    def _signals(self, pipeline: Pipeline, steps: Sequence[list[Step]]) -> list[Signal]:
        """Every column of the features, which are listed for each slate."""
        count = len(self._games)
        signals: dict[str, Signal] = {}
        seasons: dict[tuple[str, int], list[SlateAndFeatures]] = {}
        for slate, own in zip(self._slates, steps, strict=True):
            if own:
                seasons.setdefault((slate.gender, slate.season), []).append((slate, own))

        for (gender, season), slates in seasons.items():
            in_season = ((self._games.Gender == gender) & (self._games.Season == season)).to_numpy()
            first_days: dict[str, int] = {}
            for slate, own in slates:
                rows, pairs = self._rows_of(slate, in_season)
                for name, edges in _edges(pipeline, own, slate).items():
                    if name not in signals:
                        never = np.zeros(count, bool)
                        signals[name] = Signal(name, np.full(count, np.nan), never, never.copy())
                    signals[name].edges[rows] = edges[pairs]
                    first_days.setdefault(name, slate.day)

            last_slate, own = slates[-1]
            rows, _ = self._rows_of(last_slate, in_season)
            for name, earliest in _earliest_edges(pipeline, own, last_slate, first_days):
                signal = signals[name]
                latest = np.nan_to_num(signal.edges[rows])
                same = np.isclose(earliest, latest)[earliest != 0]
                signal.unchanging[in_season] = same.mean() > UNCHANGING
                signal.steady[in_season] = (
                    partial_correlation(earliest, latest, self._expected[rows]) > STEADY
                )
        return list(signals.values())

    def _rows_of(self, slate: Slate, in_season: Mask) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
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
    rests = []
    for values in (first, second):
        slope = np.sum(values * known) / np.sum(known**2)
        rest = values - slope * known
        if np.sum(rest**2) <= 1e-9 * np.sum(values**2):  # all that is left is rounding
            return 0.0
        rests.append(rest / np.sqrt(np.sum(rest**2)))
    return float(np.sum(rests[0] * rests[1]))


def _features_to_test(part: SeasonRun, usual: list[Step]) -> list[Step]:
    """Those that `default` lacks. Even a built-in one may read a table that the user added to."""
    steps: dict[str, Step] = {}
    for member in part.members:
        if member.trained:
            model = member.trained.spec.with_options(member.trained.params)
            steps |= {repr(step): step for step in model.features or []}
    return [step for step in steps.values() if step not in usual]


def _edges(pipeline: Pipeline, steps: list[Step], slate: Slate) -> dict[str, Floats]:
    """TeamA's edge in each of a slate's pairs, by each column of the features that gives any."""
    apart = [Step(step.name, step.options, step.columns) for step in steps]  # none added to another
    model = ModelSpec("", features=apart, train_on="tournaments")
    outside = pipeline.matchups.outside(slate.gender, slate.season)
    inputs = Inputs(pipeline.matchups.features[slate.gender], outside, model, slate)
    edges = {name: sides[0] - sides[1] for name, sides in inputs.whole.items()}
    return {name: values for name, values in edges.items() if values.any()}


def _earliest_edges(
    pipeline: Pipeline, steps: list[Step], last_slate: Slate, first_days: dict[str, int]
) -> Iterator[tuple[str, Floats]]:
    """What each column would have said of a season's last games, on the first day that it had."""
    for day in sorted(set(first_days.values()) - {last_slate.day}):
        for name, edges in _edges(pipeline, steps, replace(last_slate, day=day)).items():
            if first_days.get(name) == day:
                yield name, edges


Limits = dict[str, frozenset[SlateKey]]
"""By model, the slates that it may learn from."""


def on_shared_games(
    pipeline: Pipeline,
    slates: Sequence[Slate],
    parts: Sequence[SeasonRun],
    other_parts: Sequence[SeasonRun],
) -> list[SeasonRun] | None:
    """A recipe's forecasts when it learns only from games that another recipe learnt from too.

    None if it already does.
    """
    limits = [_limits(part, other) for part, other in zip(parts, other_parts, strict=True)]
    if not any(limits):
        return None
    genders = list(dict.fromkeys(slate.gender for slate in slates))
    limited = []
    with gathering(quietly=True):  # its notes are about a recipe that nobody asked for
        for slate, part, within in zip(slates, parts, limits, strict=True):
            limited.append(
                pipeline.forecast(slate, genders=genders, within=within) if within else part
            )
    return limited


def _limits(part: SeasonRun, other: SeasonRun) -> Limits:
    others = {member.title: member.trained for member in other.members if member.trained}
    limits = {}
    for member in part.members:
        twin = others.get(member.title)
        if not member.trained or not twin or _games_wanted(member.trained) != _games_wanted(twin):
            continue
        own = member.trained.training.slates
        shared = own & twin.training.slates
        seasons = {season for _, season, _ in shared}
        if shared != own and len(seasons) >= MIN_SEASONS:
            limits[member.title] = shared
    return limits


def _games_wanted(trained: Trained) -> tuple[object, ...]:
    """A recipe that asks for other games is meant to differ in them."""
    return trained.spec.train_on, trained.spec.pooled, trained.spec.first_season
