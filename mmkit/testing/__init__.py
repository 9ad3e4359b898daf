"""Contract checks for plugin authors."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from mmkit.contracts import Feature, Plugin
from mmkit.data.dataset import Dataset
from mmkit.errors import MmkitError
from mmkit.loading import Data, load_data
from mmkit.notes import gathering
from mmkit.progress import track
from mmkit.registry import Registered, Registry
from mmkit.sources import Source
from mmkit.testing.checks import CHECKS, Subject
from mmkit.testing.real_data import RealData
from mmkit.testing.sources import SOURCE_CHECKS, Sample

__all__ = ["CHECKS", "Result", "check_plugin", "check_registered", "run_checks"]

Check = Callable[[Any], str | None]
NEEDS_REAL_DATA = " If it looks up real teams or a source's tables, name your data with --data."
ONLY_SIMULATED = "it gives no answer on the simulated league, which symmetry and worker need."


@dataclass(frozen=True)
class Result:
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
        raise AssertionError("\n".join(f"{each.check} {each.outcome}: {each.detail}" for each in faults))


def run_checks(plugin: Plugin | str, *, data: Data = None, **options: Any) -> list[Result]:
    """As `check_plugin`, but return every check's `Result`."""
    registry = Registry() if isinstance(plugin, str) else Registry([plugin])
    entries = registry.named(plugin) if isinstance(plugin, str) else registry.plugins[-1:]
    return check_registered([(entry, options) for entry in entries], registry, data)


def check_registered(
    plugins: Iterable[tuple[Registered[Plugin], Mapping[str, Any]]], registry: Registry, data: Data = None
) -> list[Result]:
    """Check several of a registry's plugins, each with its options."""

    @cache
    def real_data() -> Dataset | None:
        with gathering(quietly=True):
            dataset = load_data(data, plugins=registry)
        nothing_found = data is None and not dataset.paths
        return None if nothing_found else dataset

    results: list[Result] = []
    for entry, options in track(list(plugins), "Checking", at_once=True):
        # Only a feature can bring a table of its own, and no built-in one does.
        own_feature = isinstance(entry.plugin, Feature) and not entry.built_in
        dataset = real_data() if own_feature else None
        real = RealData(entry, options, registry, dataset) if dataset else None
        results += _check(entry, options, real)
    return results


def _check(entry: Registered[Any], options: Mapping[str, Any], real: RealData | None) -> Iterator[Result]:
    name, kind = entry.plugin.name, entry.plugin.kind
    lacking = [option for option in entry.needs if option not in options]
    skip = f"it needs an option; check it as {name}:{lacking[0]}=VALUE" if lacking else None
    subject: Any = Subject(entry, options)
    checks: Mapping[str, Check] = CHECKS
    if isinstance(entry.plugin, Source):
        subject, checks = Sample(entry), SOURCE_CHECKS
        skip = None if entry.plugin.write else "it has no `write`, so there are no files to try it on"

    origin = ""
    if real and not skip and _fault(CHECKS["output"], subject) and real.subject:
        subject = real.subject
        origin = real.origin

    for check, run in checks.items():
        if skip is not None:
            yield Result(name, kind, check, "skipped", skip)
            continue
        if origin and check in ("symmetry", "worker"):
            yield Result(name, kind, check, "skipped", ONLY_SIMULATED)
            continue
        fault = _fault(run, subject)
        if real and check == "look-ahead" and not fault:
            fault = _fault(RealData.leak, real)
            origin = real.origin
        if fault and check == "output" and kind == "feature" and not real:
            fault += NEEDS_REAL_DATA
        yield Result(name, kind, check, "failed" if fault else "passed", fault or "", origin)
        if fault and check in ("output", "determinism"):  # the other checks compare outputs
            skip = ""


def _fault(check: Check, subject: object) -> str | None:
    try:
        with gathering(quietly=True):  # what it says of made-up inputs is no news
            return check(subject)
    except MmkitError as error:
        return str(error)
