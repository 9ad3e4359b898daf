"""Pages that list plugins and the results of their checks."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from mmkit.contracts import Plugin
from mmkit.notes import Notes
from mmkit.registry import Registered, Registry
from mmkit.report.page import Page, Section, Table

if TYPE_CHECKING:
    from mmkit.testing import Result


def describe(entry: Registered[Plugin]) -> dict[str, object]:
    plugin = entry.plugin
    about = {
        "version": entry.version,
        "summary": plugin.summary,
        "options": entry.defaults,
        "needs": entry.needs,
    }
    return {"name": plugin.name, "kind": plugin.kind, "distribution": entry.distribution, **about}


def plugins_page(registry: Registry, recipes: Sequence[str]) -> Page:
    table = pd.DataFrame(map(describe, registry.plugins), columns=["kind", "name", "distribution", "summary"])
    sections = [
        Section("", [Table(table.sort_values("kind", kind="stable"))]),
        Section("Recipes", [", ".join(recipes)]),
    ]
    sections += [
        Section(f"FAILED TO LOAD: {f.module} ({f.distribution})", [f.error]) for f in registry.failures
    ]
    return Page("Plugins", f"{len(table)} are installed.", sections, Notes(warnings=registry.clashes()))


def checks_page(results: Sequence["Result"]) -> Page:
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for result in results:
        row = rows.setdefault((result.kind, result.plugin), {"plugin": result.plugin})
        row[result.check] = {"passed": "ok", "failed": "FAILED", "skipped": "-"}[result.outcome]
    outcomes = [result.outcome for result in results]
    answer = ", ".join(f"{outcomes.count(outcome)} {outcome}" for outcome in ("passed", "failed", "skipped"))
    skipped = dict.fromkeys(
        f"Checks of {r.plugin} were skipped: {r.detail}"
        for r in results
        if r.outcome == "skipped" and r.detail
    )
    section = Section("", [Table(pd.DataFrame(rows.values())), *skipped])
    title = "Contract checks, on the SIMULATED league"
    for origin in dict.fromkeys(result.data for result in results if result.data):
        title += f" and on {origin}"
    return Page(title, f"Checks: {answer}.", [section])
