"""Tell a gain that an honest forecast could make from one that needs the results.

`default` is close to all that can be known before a game. So whatever foretells its errors much
better than the betting line does has probably seen the games. See docs/methods/verdicts.md.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from mmkit.data.conventions import GENDERS
from mmkit.data.forecast import Floats, keys_of, to_margins
from mmkit.data.metrics import squared_errors
from mmkit.experiment.comparison import Z_95
from mmkit.experiment.entrants import Default, Entrant
from mmkit.experiment.schedules import Schedule, name_weeks
from mmkit.forecasting.game_sets import WEEK, GameSet
from mmkit.forecasting.inputs import Inputs
from mmkit.forecasting.pipeline import Pipeline, SeasonRun, Setup
from mmkit.notes import gathering
from mmkit.recipes.reading import load_recipe
from mmkit.recipes.schema import TABLE_FEATURE, ModelSpec, Recipe, Step, distinct_steps

Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]

# How far honest knowledge correlates with the errors in `default`'s margins (benchmarks/leaks.py).
HONEST_IN_TOURNAMENTS = 0.08  # seeds, and other people's ratings
HONEST_IN_REGULAR_SEASONS = 0.13  # the betting line on the day of the game
HONEST_IF_STEADY = 0.06  # twice what Massey's composite of rankings reaches
HONEST_IF_UNCHANGING = 0.02  # last season's results

# How alike a feature's first and last weeks must be, to count as steady or as unchanging.
STEADY_CORRELATION = 0.9  # beyond what `default` knows
UNCHANGING_SHARE = 0.75  # of games; the stand-ins for missing teams do change

FALSE_ALARMS = 0.01  # for knowledge that is right at its limit
BEYOND_LUCK = 3  # standard errors
FEWEST_GAMES = 30

TRUE_STRENGTHS = ["seed", "massey"]
"""Features that, in the simulated league, are made from the teams' true strengths."""


def find_suspects(entrants: dict[str, Entrant], default: Default) -> dict[str, str]:
    """The entrants that know more than an honest forecast can, each with the likely cause."""
    if default.chances is None or not _needs_testing(list(entrants.values()), default):
        return {}

    test = LeakTest(default.schedule, default.setup, default.chances)
    suspects = {}
    for name, entrant in entrants.items():
        if default.setup.data.simulated and not _has_the_users_own(entrant):
            continue
        cause = None
        if entrant.pipeline:
            cause = test.of_recipe(entrant.pipeline, entrant.season_runs, entrant.chances)
        elif entrant.is_file:
            cause = test.of_file(entrant.chances)
        if cause:
            suspects[name] = cause
    return suspects


def _needs_testing(entrants: list[Entrant], default: Default) -> bool:
    """Built-in plugins see only snapshots. But real tables may have been added to."""
    if any(map(_has_the_users_own, entrants)):
        return True
    if default.setup.data.simulated or default.chances is None:
        return False
    won = default.schedule.games.Won
    to_beat = squared_errors(default.chances, won).mean()
    scores = [squared_errors(each.chances, won).mean() for each in entrants if each.pipeline]
    return default.is_an_entrant or bool(min(scores) < to_beat)


def _has_the_users_own(entrant: Entrant) -> bool:
    """Whether it has a file or a plugin of the user's."""
    return _uses_the_users_own(entrant.pipeline) if entrant.pipeline else entrant.is_file


def _uses_the_users_own(pipeline: Pipeline) -> bool:
    registry = pipeline.setup.registry
    for entry in registry.plugins:
        # A source adds to the data without being named in the recipe.
        is_used = entry.key in registry.used or entry.plugin.kind == "source"
        if is_used and not entry.built_in:
            return True
    for gender in GENDERS:
        settings = pipeline.recipe[gender]
        steps = [*settings.post, *pipeline.recipe.features_of(gender)]
        borrows = any(model.borrowed for model in settings.models)
        if borrows or settings.outside or any(step.files for step in steps):
            return True
    return any(map(_uses_the_users_own, pipeline.inner.values()))


@dataclass(frozen=True)
class Signal:
    """What one column of a feature says of each game of a schedule."""

    name: str
    edges: Floats
    """TeamA's, or NaN where it says nothing."""
    unchanging: Mask
    """Whether it stayed the same throughout the game's regular season."""
    steady: Mask
    """Whether it stayed nearly the same."""

    @classmethod
    def empty(cls, name: str, games: int) -> Signal:
        """One that says nothing yet."""
        return cls(name, np.full(games, np.nan), np.zeros(games, bool), np.zeros(games, bool))


class LeakTest:
    """A schedule's games, and what `default` made of them."""

    def __init__(self, schedule: Schedule, setup: Setup, by_default: Floats | None = None) -> None:
        """Without `default`'s chances, they are worked out on the setup's data."""
        if by_default is None:
            by_default = _chances_of(load_recipe("default"), schedule, setup)
        self._schedule = schedule
        self._setup = setup
        self._game_sets = schedule.game_sets
        self._games = schedule.games
        self._regular = schedule.regular
        self._by_default = by_default
        self._expected = to_margins(by_default, spread=1)  # a correlation ignores the scale
        self._limit = HONEST_IN_REGULAR_SEASONS if self._regular else HONEST_IN_TOURNAMENTS

    def of_file(self, chances: Floats) -> str | None:
        """Why a forecast is suspect, or None. It has NaN for the games that it does not cover."""
        return "It has probably seen these games' results." if self._too_good(chances) else None

    def of_feature(self, pipeline: Pipeline, step: Step) -> str | None:
        """Why a feature is suspect, or None."""
        steps = {game_set: [step] for game_set in self._game_sets}
        return self._leak_among(self._signals(pipeline, steps))

    def of_recipe(
        self, pipeline: Pipeline, season_runs: Sequence[SeasonRun], chances: Floats
    ) -> str | None:
        """Why a recipe is suspect, or None. It has a season run for each game set."""
        runs = dict(zip(self._game_sets, season_runs, strict=True))
        signals = self._signals_of_runs(pipeline, runs)
        if cause := self._leak_among(signals):
            return cause

        beats_the_market = not pipeline.setup.data.simulated and self._beats_the_market(chances)
        if not beats_the_market and not self._too_good(chances):
            return None
        cause = (
            "It gains more than any honest forecast, so it has seen the results or been very lucky."
        )
        if not signals:
            return f"{cause} Check its plugins and files."
        likeliest = max(signals, key=lambda signal: self._excess(signal.edges, self._limit))
        return f"{cause} Check '{likeliest.name}' first."

    def _too_good(self, chances: Floats) -> bool:
        if not self._knows_much_more(chances):
            return False
        # In the simulated league, honest features know much more than `default` does.
        return not self._setup.data.simulated or self._with_true_strengths._knows_much_more(chances)

    @cached_property
    def _with_true_strengths(self) -> LeakTest:
        """The same test, against all that can honestly be known of the simulated league."""
        recipe = load_recipe("default", add_features=TRUE_STRENGTHS)
        chances = _chances_of(recipe, self._schedule, self._setup)
        return LeakTest(self._schedule, self._setup, chances)

    def _knows_much_more(self, chances: Floats) -> bool:
        if self._excess(to_margins(chances, spread=1), self._limit) > 0:
            return True
        # Who won shows little in the margins if it is known of a few games only, as a champion's.
        gain, error = self._gain(chances)
        # A correlation takes its square's share off the squared error.
        return gain - BEYOND_LUCK * error > self._limit**2

    def _beats_the_market(self, chances: Floats) -> bool:
        """Tournaments are too few to prove a leak, but no gain beyond the line's is believed."""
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
        """The cause of the plainest leak, if there is any."""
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
                "before it. --outside can repair the seasons that a model learns from, but not "
                "one that it forecasts."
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
        cause = f"{name} probably knows games after the snapshot's day. {remedy}"
        yield everywhere, self._limit, cause
        yield signal.steady, HONEST_IF_STEADY, f"{name} hardly {whole_season}"

        # A table that is misdated by a day or two tells only the start of each week.
        days_ahead = (self._games.DayNum - self._games.Week).to_numpy()
        cause = f"{name} probably knows the games just after the snapshot's day. {remedy}"
        for days in range(1, WEEK):
            yield days_ahead <= days, self._limit, cause

        # Who goes far in a conference tournament tells only the last weeks.
        weeks = self._games.Week.to_numpy()
        for week in np.unique(weeks):
            cause = f"{name} probably knows the games of {name_weeks([week])}. {remedy}"
            yield weeks == week, self._limit, cause

    def _excess(self, edges: Floats, limit: float, tried: int = 1) -> float:
        """By how much `edges` foretell `default`'s errors better than `limit` and luck allow."""
        rows = ~np.isnan(edges)
        count = int(rows.sum())
        if count < FEWEST_GAMES:
            return -np.inf
        margins = self._games.Margin.to_numpy(float)
        correlation = partial_correlation(edges[rows], margins[rows], self._expected[rows])
        # The false alarms are shared among all the signals tried, and their two signs.
        standard_errors = NormalDist().inv_cdf(1 - FALSE_ALARMS / (2 * tried))
        # On Fisher's scale, a correlation's standard error depends on the count alone.
        highest_honest = np.tanh(np.arctanh(limit) + standard_errors / np.sqrt(count))
        return float(abs(correlation) - highest_honest)

    def _signals_of_runs(self, pipeline: Pipeline, runs: dict[GameSet, SeasonRun]) -> list[Signal]:
        """Those of a recipe's own models, and of each member that is a recipe."""
        steps = dict(zip(runs, _features_to_test(pipeline, runs.values()), strict=True))
        signals = self._signals(pipeline, steps)

        inner_runs: dict[Pipeline, dict[GameSet, SeasonRun]] = {}
        for game_set, season_run in runs.items():
            for member in season_run.members:
                if member.inner:
                    inner = pipeline.inner[game_set.gender, member.title]
                    inner_runs.setdefault(inner, {})[game_set] = member.inner
        for inner, own_runs in inner_runs.items():
            signals += self._signals_of_runs(inner, own_runs)
        return signals

    def _signals(self, pipeline: Pipeline, steps: dict[GameSet, list[Step]]) -> list[Signal]:
        """Every column of the features, which are listed for each game set."""
        seasons: dict[tuple[str, int], list[GameSet]] = {}
        for game_set, own_steps in steps.items():
            if own_steps:
                seasons.setdefault((game_set.gender, game_set.season), []).append(game_set)

        signals: dict[str, Signal] = {}
        for game_sets in seasons.values():
            self._add_season(signals, pipeline, {each: steps[each] for each in game_sets})
        return list(signals.values())

    def _add_season(
        self, signals: dict[str, Signal], pipeline: Pipeline, steps: dict[GameSet, list[Step]]
    ) -> None:
        """Fill in the signals for the game sets of one gender's season."""
        *_, last = steps
        games = self._games
        in_season = ((games.Gender == last.gender) & (games.Season == last.season)).to_numpy()

        first_days: dict[str, int] = {}
        for game_set, own_steps in steps.items():
            rows, pairs = self._rows_of(game_set, in_season)
            for name, edges in _edges(pipeline, own_steps, game_set).items():
                if name not in signals:
                    signals[name] = Signal.empty(name, len(games))
                signals[name].edges[rows] = edges[pairs]
                first_days.setdefault(name, game_set.day)

        # A column that said the same of the last games on its first day has learnt nothing since.
        rows, _ = self._rows_of(last, in_season)
        for name, earliest in _earliest_edges(pipeline, steps[last], last, first_days):
            signal = signals[name]
            latest = np.nan_to_num(signal.edges[rows])
            same = np.isclose(earliest, latest)[earliest != 0]
            correlation = partial_correlation(earliest, latest, self._expected[rows])
            signal.unchanging[in_season] = same.mean() > UNCHANGING_SHARE
            signal.steady[in_season] = correlation > STEADY_CORRELATION

    def _rows_of(self, game_set: GameSet, in_season: Mask) -> tuple[Rows, Rows]:
        """Where a game set's scored games stand among all the games, and among its own pairs."""
        if game_set.regular:
            rows = np.flatnonzero(in_season & (self._games.Week == game_set.day).to_numpy())
            return rows, np.arange(len(rows))
        rows = np.flatnonzero(in_season)
        return rows, keys_of(game_set.pairs).get_indexer(keys_of(self._games.iloc[rows]))


def _chances_of(recipe: Recipe, schedule: Schedule, setup: Setup) -> Floats:
    with gathering(quietly=True):  # its notes are about a recipe that nobody asked for
        pipeline = schedule.pipeline(replace(setup, recipe=recipe))
        return schedule.chances(list(map(pipeline.forecast, schedule.game_sets)))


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


def _features_to_test(pipeline: Pipeline, season_runs: Iterable[SeasonRun]) -> Iterator[list[Step]]:
    """For each, those that `default` lacks. Even a built-in may read rows of the user's."""
    default = load_recipe("default")
    trusted = set()
    if pipeline.setup.data.simulated:  # its rankings know the teams' true strengths
        trusted = {entry.plugin.name for entry in pipeline.setup.registry.plugins if entry.built_in}
        trusted.discard(TABLE_FEATURE)

    for season_run in season_runs:
        steps = []
        own_models = [member.trained for member in season_run.members if member.trained]
        for model in own_models:
            steps += model.spec.with_options(model.params).features or []
        usual = default[season_run.gender].features
        yield [
            step for step in distinct_steps(steps) if step not in usual and step.name not in trusted
        ]


def _edges(pipeline: Pipeline, steps: list[Step], game_set: GameSet) -> dict[str, Floats]:
    """TeamA's edge in each of a game set's pairs, by each column of the features that gives any."""
    apart = [Step(step.name, step.options, step.columns) for step in steps]  # none added to another
    model = ModelSpec("", features=apart, train_on="tournaments")
    outside = pipeline.outside.by_name(pipeline.recipe[game_set.gender].outside, game_set.season)
    inputs = Inputs(model, game_set, pipeline.features, outside)
    edges = {name: team_a - team_b for name, (team_a, team_b) in inputs.sides_by_name.items()}
    return {name: values for name, values in edges.items() if values.any()}


def _earliest_edges(
    pipeline: Pipeline, steps: list[Step], last_week: GameSet, first_days: dict[str, int]
) -> Iterator[tuple[str, Floats]]:
    """What each column would have said of a season's last games, on the first day that it had."""
    for day in sorted(set(first_days.values()) - {last_week.day}):
        for name, edges in _edges(pipeline, steps, replace(last_week, day=day)).items():
            if first_days.get(name) == day:
                yield name, edges
