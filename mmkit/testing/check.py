"""Run the contract checks on a plugin."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import islice
from typing import Any, Literal

from mmkit.data.conventions import Gender
from mmkit.data.dataset import Dataset
from mmkit.errors import MmkitError
from mmkit.evaluation.leaks import LeakTest
from mmkit.evaluation.schedules import LATEST, Schedule, late_weeks, tournaments
from mmkit.forecasting.game_sets import weeks
from mmkit.forecasting.pipeline import Setup
from mmkit.forecasting.training import MIN_SEASONS
from mmkit.loading.load import Data, load_data
from mmkit.notes import gathering, track
from mmkit.plugin.kinds import Feature, Plugin, Source
from mmkit.plugin.registry import Registered, Registry
from mmkit.recipes.reading import load_recipe
from mmkit.recipes.schema import Step
from mmkit.testing.checks import CHECKS, Subject
from mmkit.testing.probes import Probe
from mmkit.testing.sources import SOURCE_CHECKS, Sample
from mmkit.workers import Workers


@dataclass(frozen=True)
class RealData:
    """A feature, and the user's data. Its own table may cover one gender and a few seasons only."""

    entry: Registered[Any]
    options: Mapping[str, Any]
    registry: Registry
    data: Dataset

    @property
    def origin(self) -> str:
        return self.data.origin

    @cached_property
    def seasons(self) -> dict[Gender, list[int]]:
        """The latest seasons for which the feature has values, of each gender that has any."""
        found = {}
        for gender, league in self.data.leagues.items():
            answered = (season for season in league.seasons[::-1] if self._answers(gender, season))
            if latest := sorted(islice(answered, LATEST)):
                found[gender] = latest
        return found

    @cached_property
    def subject(self) -> Subject | None:
        """The feature in the last of those seasons, for the checks that compare its answers."""
        if not self.seasons:
            return None
        season = max(seasons[-1] for seasons in self.seasons.values())
        leagues = {
            gender: self.data[gender] for gender, own in self.seasons.items() if season in own
        }
        return Subject(self.entry, self.options, replace(self.data, leagues=leagues), season)

    def leak(self) -> str | None:
        """Deleting the future from the data cannot show one in the feature's own table. Its gain can."""
        step = Step(self.entry.plugin.name, dict(self.options))
        with Workers(jobs=1) as workers:
            setup = Setup(load_recipe("default"), self.data, self.registry, workers)
            for schedule in self._schedules():
                test = LeakTest(schedule, setup)
                pipeline = schedule.pipeline(setup)
                if cause := test.of_feature(pipeline, step):
                    return cause
        return None

    def _answers(self, gender: Gender, season: int) -> bool:
        try:
            with gathering(quietly=True):
                return (
                    not Probe(self.entry, self.options, season=season)
                    .answers(self.data[gender])
                    .empty
                )
        except MmkitError:
            return False

    def _schedules(self) -> Iterator[Schedule]:
        for gender, seasons in self.seasons.items():
            league = self.data[gender]
            # `default` needs earlier seasons to learn from.
            later = [season for season in seasons if season in league.seasons[MIN_SEASONS:]]
            if regular := [season for season in later if league.derive(weeks, season)]:
                yield late_weeks([league], regular)
            if played := [season for season in later if season in league.tournaments]:
                yield tournaments([league], played)


Check = Callable[[Any], str | None]
NEEDS_REAL_DATA = " If it looks up real teams or a source's tables, name your data with --data."
ONLY_SIMULATED = "it gives no answer on the simulated league, which symmetry and worker need."


@dataclass(frozen=True)
class CheckResult:
    """The outcome of one check of one plugin. `detail` says why it failed or was skipped."""

    plugin: str
    kind: str
    check: str
    outcome: Literal["passed", "failed", "skipped"]
    detail: str = ""
    data: str = ""
    """Where the real data came from, if the check used it."""


def check_plugin(plugin: Plugin | str, *, data: Data = None, **options: Any) -> None:
    """For a test: raise AssertionError if a plugin fails a check, or cannot be checked at all.

    Parameters
    ----------
    plugin : Plugin or str
        The plugin, or the name of an installed one.
    data : path, Dataset or a list of them, optional
        Real data, on which a feature is tried too. Found in the usual places by default.
    **options
        The plugin's options.
    """
    results = run_checks(plugin, data=data, **options)
    faults = [result for result in results if result.outcome == "failed"]
    if all(result.outcome == "skipped" for result in results):
        faults = results
    if faults:
        raise AssertionError(
            "\n".join(f"{each.check} {each.outcome}: {each.detail}" for each in faults)
        )


def run_checks(plugin: Plugin | str, *, data: Data = None, **options: Any) -> list[CheckResult]:
    """As `check_plugin`, but return every check's `Result`."""
    registry = Registry() if isinstance(plugin, str) else Registry([plugin])
    entries = registry.named(plugin) if isinstance(plugin, str) else registry.plugins[-1:]
    return check_registered([(entry, options) for entry in entries], registry, data)


def check_registered(
    plugins: Iterable[tuple[Registered[Plugin], Mapping[str, Any]]],
    registry: Registry,
    data: Data = None,
) -> list[CheckResult]:
    """Check several of a registry's plugins, each with its options."""

    @cache
    def real_data() -> Dataset | None:
        with gathering(quietly=True):
            dataset = load_data(data, plugins=registry)
        nothing_found = data is None and not dataset.paths
        return None if nothing_found else dataset

    results: list[CheckResult] = []
    for entry, options in track(list(plugins), "Checking", at_once=True):
        # Only a feature can bring a table of its own, and no built-in one does.
        own_feature = isinstance(entry.plugin, Feature) and not entry.built_in
        dataset = real_data() if own_feature else None
        real = RealData(entry, options, registry, dataset) if dataset else None
        results += _check(entry, options, real)
    return results


def _check(
    entry: Registered[Any], options: Mapping[str, Any], real: RealData | None
) -> Iterator[CheckResult]:
    name, kind = entry.plugin.name, entry.plugin.kind
    lacking = [option for option in entry.needs if option not in options]
    skip = f"it needs an option; check it as {name}:{lacking[0]}=VALUE" if lacking else None
    subject: Any = Subject(entry, options)
    checks: Mapping[str, Check] = CHECKS
    if isinstance(entry.plugin, Source):
        subject, checks = Sample(entry), SOURCE_CHECKS
        skip = (
            None if entry.plugin.write else "it has no `write`, so there are no files to try it on"
        )

    origin = ""
    if real and not skip and _fault(CHECKS["output"], subject) and real.subject:
        subject = real.subject
        origin = real.origin

    for check, run in checks.items():
        if skip is not None:
            yield CheckResult(name, kind, check, "skipped", skip)
            continue
        if origin and check in ("symmetry", "worker"):
            yield CheckResult(name, kind, check, "skipped", ONLY_SIMULATED)
            continue
        fault = _fault(run, subject)
        if real and check == "look-ahead" and not fault:
            fault = _fault(RealData.leak, real)
            origin = real.origin
        if fault and check == "output" and kind == "feature" and not real:
            fault += NEEDS_REAL_DATA
        yield CheckResult(name, kind, check, "failed" if fault else "passed", fault or "", origin)
        if fault and check in ("output", "determinism"):  # the other checks compare outputs
            skip = ""


def _fault(check: Check, subject: object) -> str | None:
    try:
        with gathering(quietly=True):  # what it says of made-up inputs is no news
            return check(subject)
    except MmkitError as error:
        return str(error)
