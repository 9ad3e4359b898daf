"""Pages that list what a dataset holds, and the plugins."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from mmkit.data.conventions import spans
from mmkit.data.dataset import Dataset, data_status
from mmkit.data.schema import EVERY_SEASON
from mmkit.notes import Notes
from mmkit.plugin.kinds import Plugin
from mmkit.plugin.registry import Registered, Registry
from mmkit.report.page import Grid, Page, Section

if TYPE_CHECKING:
    from mmkit.testing import CheckResult


QUICK = ("teams", "games", "seeds", "slots", "tourney_games")


def inventory(data: Dataset, check: bool) -> pd.DataFrame:
    """The main tables are read and counted; the others only if `check` is set."""
    rows: list[tuple[object, ...]] = []
    for gender, league in data.leagues.items():
        for name in league.tables:
            if not data.has(gender, name):
                rows.append((gender, name, None, "absent"))
            elif name in league.by_season and check:
                sizes = {season: len(league.table(name, season)) for season in league.seasons}
                rows.append((gender, name, sum(sizes.values()), spans(filter(sizes.get, sizes))))
            elif check or name in QUICK:
                table = league.table(name)
                seasons = set(table.get("Season", [])) - {EVERY_SEASON}
                rows.append((gender, name, len(table), spans(seasons)))
            else:
                rows.append((gender, name, None, "present"))
    return pd.DataFrame(rows, columns=["who", "table", "rows", "seasons"]).astype({"rows": "Int64"})


def data_page(data: Dataset, tables: pd.DataFrame) -> Page:
    answer = "\n".join(
        data_status(league, league.seasons[-1])[0] for league in data.leagues.values()
    )
    section = Section("", [Grid(tables, {"rows": ","})])
    return Page(f"Data: {data.origin}", answer, [section], notes=data.notes)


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
    table = pd.DataFrame(
        map(describe, registry.plugins), columns=["kind", "name", "distribution", "summary"]
    )
    sections = [
        Section("", [Grid(table.sort_values("kind", kind="stable"))]),
        Section("Recipes", [", ".join(recipes)]),
    ]
    sections += [
        Section(f"FAILED TO LOAD: {f.module} ({f.distribution})", [f.error])
        for f in registry.failures
    ]
    return Page(
        "Plugins", f"{len(table)} are installed.", sections, Notes(warnings=registry.clashes())
    )


def checks_page(results: Sequence[CheckResult]) -> Page:
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for result in results:
        row = rows.setdefault((result.kind, result.plugin), {"plugin": result.plugin})
        row[result.check] = {"passed": "ok", "failed": "FAILED", "skipped": "-"}[result.outcome]
    outcomes = [result.outcome for result in results]
    answer = ", ".join(
        f"{outcomes.count(outcome)} {outcome}" for outcome in ("passed", "failed", "skipped")
    )
    skipped = dict.fromkeys(
        f"Checks of {r.plugin} were skipped: {r.detail}"
        for r in results
        if r.outcome == "skipped" and r.detail
    )
    section = Section("", [Grid(pd.DataFrame(rows.values())), *skipped])
    title = "Contract checks, on the SIMULATED league"
    for origin in dict.fromkeys(result.data for result in results if result.data):
        title += f" and on {origin}"
    return Page(title, f"Checks: {answer}.", [section])
