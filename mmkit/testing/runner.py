"""Run the contract checks on a plugin: on the simulated league, and a feature on real data too."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, Literal

from mmkit.data.conventions import Gender
from mmkit.data.dataset import Dataset
from mmkit.errors import MmkitError
from mmkit.experiment.leaks import LeakTest
from mmkit.experiment.schedules import LATEST, Schedule, late_weeks, tournaments
from mmkit.forecasting.game_sets import weeks
from mmkit.forecasting.pipeline import Setup
from mmkit.forecasting.training import MIN_SEASONS
from mmkit.loading.load import Data, load_data
from mmkit.notes import gathering, track
from mmkit.plugin.kinds import Feature, Plugin, Source
from mmkit.plugin.registry import Registered, Registry
from mmkit.recipes.reading import load_recipe
from mmkit.recipes.schema import Step
from mmkit.testing.checks import CHECKS, SOURCE_CHECKS, SourceSubject, Subject, output
from mmkit.testing.probes import Probe
from mmkit.workers import Workers

Check = Callable[[Any], str | None]

NEEDS_REAL_DATA = " If it looks up real teams or a source's tables, name your data with --data."
ONLY_SIMULATED = "it gives no answer on the simulated league, which symmetry and worker need."


@dataclass(frozen=True)
class CheckResult:
    """The outcome of one check of one plugin.

    Attributes
    ----------
    plugin, kind : str
        The plugin's name, and its kind.
    check : str
        Such as "determinism" or "look-ahead".
    outcome : {"passed", "failed", "skipped"}
        Once `output` or `determinism` has failed, the other checks are skipped.
    detail : str
        Why it failed or was skipped.
    data : str
        Where the real data came from, if the check used it.
    """

    plugin: str
    kind: str
    check: str
    outcome: Literal["passed", "failed", "skipped"]
    detail: str = ""
    data: str = ""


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

    Examples
    --------
    >>> halfway = mmkit.Postprocessor("halfway", lambda forecasts, history, snapshot: 0.5)
    >>> mmkit.testing.check_plugin(halfway)
    Traceback (most recent call last):
    AssertionError: output failed: ... it must give one chance for each of 2278 rows...
    """
    results = run_checks(plugin, data=data, **options)
    faults = [result for result in results if result.outcome == "failed"]
    if all(result.outcome == "skipped" for result in results):
        faults = results
    if faults:
        lines = [f"{fault.check} {fault.outcome}: {fault.detail}" for fault in faults]
        raise AssertionError("\n".join(lines))


def run_checks(plugin: Plugin | str, *, data: Data = None, **options: Any) -> list[CheckResult]:
    """Run the same checks as `check_plugin`, and give every outcome.

    Parameters
    ----------
    plugin, data, **options
        As for `check_plugin`.

    Returns
    -------
    list of CheckResult
    """
    if isinstance(plugin, str):
        registry = Registry()
        entries = registry.named(plugin)
    else:
        registry = Registry([plugin])
        entries = registry.plugins[-1:]  # it comes after the installed ones
    return check_registered([(entry, options) for entry in entries], registry, data)


def check_registered(
    plugins: Iterable[tuple[Registered[Plugin], Mapping[str, Any]]],
    registry: Registry,
    data: Data = None,
) -> list[CheckResult]:
    """Check several of a registry's plugins, each with its options."""
    probes = [Probe(entry, options, registry=registry) for entry, options in plugins]
    dataset = _real_data(data, registry) if any(map(_may_have_own_table, probes)) else None

    results: list[CheckResult] = []
    for probe in track(probes, "Checking", at_once=True):
        real = None
        if dataset and _may_have_own_table(probe):
            real = OnRealData(probe, registry, dataset)
        results += _check(probe, real)
    return results


def _may_have_own_table(probe: Probe) -> bool:
    """Only a feature can bring a table of real teams, and no built-in one does."""
    return isinstance(probe.entry.plugin, Feature) and not probe.entry.built_in


def _real_data(data: Data, registry: Registry) -> Dataset | None:
    with gathering(quietly=True):
        dataset = load_data(data, plugins=registry)
    nothing_found = data is None and not dataset.paths
    return None if nothing_found else dataset


def _check(probe: Probe, real: OnRealData | None) -> Iterator[CheckResult]:
    plugin = probe.entry.plugin
    is_source = isinstance(plugin, Source)
    checks: Mapping[str, Check] = SOURCE_CHECKS if is_source else CHECKS
    subject = SourceSubject(probe.entry) if is_source else Subject(probe)
    why_skipped = _why_it_cannot_be_checked(probe)

    # A feature that looks up real teams has nothing to say of the simulated ones.
    origin = ""
    if real and not why_skipped and _fault(output, subject) and real.subject:
        subject = real.subject
        origin = real.data.origin

    for name, check in checks.items():
        if why_skipped is not None:
            yield CheckResult(plugin.name, plugin.kind, name, "skipped", why_skipped)
            continue
        if origin and name in ("symmetry", "worker"):
            yield CheckResult(plugin.name, plugin.kind, name, "skipped", ONLY_SIMULATED)
            continue

        fault = _fault(check, subject)
        if real and name == "look-ahead" and not fault:
            fault = _fault(OnRealData.leak, real)
            origin = real.data.origin
        if not fault:
            yield CheckResult(plugin.name, plugin.kind, name, "passed", data=origin)
            continue

        if name == "output" and plugin.kind == "feature" and not real:
            fault += NEEDS_REAL_DATA
        yield CheckResult(plugin.name, plugin.kind, name, "failed", fault, origin)
        if name in ("output", "determinism"):  # the other checks compare outputs
            why_skipped = ""


def _why_it_cannot_be_checked(probe: Probe) -> str | None:
    plugin = probe.entry.plugin
    if isinstance(plugin, Source):
        return None if plugin.write else "it has no `write`, so there are no files to try it on"
    if lacking := [option for option in probe.entry.needs if option not in probe.options]:
        return f"it needs an option; check it as {plugin.name}:{lacking[0]}=VALUE"
    return None


def _fault(check: Check, subject: object) -> str | None:
    try:
        with gathering(quietly=True):  # what it says of made-up inputs is no news
            return check(subject)
    except MmkitError as error:
        return str(error)


@dataclass(frozen=True)
class OnRealData:
    """A feature, and the user's data. Its own table may cover one gender and a few seasons only."""

    probe: Probe
    registry: Registry
    data: Dataset

    @cached_property
    def seasons(self) -> dict[Gender, list[int]]:
        """The latest seasons for which the feature has values, of each gender that has any."""
        found = {}
        for gender, league in self.data.leagues.items():
            answered = (each for each in reversed(league.seasons) if self._answers(gender, each))
            if latest := sorted(islice(answered, LATEST)):
                found[gender] = latest
        return found

    @cached_property
    def subject(self) -> Subject | None:
        """The feature in the last of those seasons, for the checks that compare its answers."""
        if not self.seasons:
            return None
        season = max(seasons[-1] for seasons in self.seasons.values())
        genders = [gender for gender, seasons in self.seasons.items() if season in seasons]
        leagues = {gender: self.data[gender] for gender in genders}
        return Subject(replace(self.probe, season=season), replace(self.data, leagues=leagues))

    def leak(self) -> str | None:
        """Deleting the future cannot show a leak in the feature's own table, but its gain can."""
        step = Step(self.probe.entry.plugin.name, dict(self.probe.options))
        with Workers(jobs=1) as workers:
            setup = Setup(load_recipe("default"), self.data, self.registry, workers)
            for schedule in self._schedules():
                if cause := LeakTest(schedule, setup).of_feature(schedule.pipeline(setup), step):
                    return cause
        return None

    def _answers(self, gender: Gender, season: int) -> bool:
        try:
            with gathering(quietly=True):
                answers = replace(self.probe, season=season).answers(self.data[gender])
        except MmkitError:
            return False
        return not answers.empty

    def _schedules(self) -> Iterator[Schedule]:
        for gender, seasons in self.seasons.items():
            league = self.data[gender]
            # `default` needs earlier seasons to learn from.
            later = [season for season in seasons if season in league.seasons[MIN_SEASONS:]]
            if regular := [season for season in later if league.derive(weeks, season)]:
                yield late_weeks([league], regular)
            if played := [season for season in later if season in league.tournaments]:
                yield tournaments([league], played)
