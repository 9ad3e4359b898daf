"""The pages and the JSON of `data`, `plugins` and `plugins check`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import pandas as pd

from mmkit.data.conventions import spans
from mmkit.data.dataset import Dataset, data_status
from mmkit.data.schema import EVERY_SEASON, table_in_words
from mmkit.notes import Notes, gathered
from mmkit.report.page import Grid, Page, Section

if TYPE_CHECKING:
    from mmkit.plugin.kinds import Plugin
    from mmkit.plugin.registry import Registered, Registry
    from mmkit.testing import CheckResult

MAIN_TABLES = ("teams", "games", "seeds", "slots", "tourney_games")
OUTCOME_CELLS = {"passed": "ok", "failed": "FAILED", "skipped": "-"}


def data_page(data: Dataset, read_all: bool = False) -> Page:
    """What a dataset holds. Only its main tables are read and counted, unless `read_all`."""
    rows = []
    for gender, league in data.leagues.items():
        for name in league.tables:
            row: dict[str, object] = {"who": gender, "table": name, "rows": None}
            if not data.has(gender, name):
                row["seasons"] = "absent"
            elif read_all and name in league.by_season:
                sizes = {season: len(league.table(name, season)) for season in league.seasons}
                row["rows"] = sum(sizes.values())
                row["seasons"] = spans(season for season, size in sizes.items() if size)
            elif read_all or name in MAIN_TABLES:
                table = league.table(name)
                row["rows"] = len(table)
                row["seasons"] = spans(set(table.get("Season", [])) - {EVERY_SEASON})
            else:
                row["seasons"] = "present"
            rows.append(row)
    tables = pd.DataFrame(rows).astype({"rows": "Int64"})

    statuses = []
    for league in data.leagues.values():
        status, _ = data_status(league, league.seasons[-1])
        statuses.append(status)

    # Reading a table may have noted more than loading the data did.
    notes = gathered()
    notes.add(data.notes)

    def json() -> dict[str, object]:
        about = {"origin": data.origin, "simulated": data.simulated}
        return about | {"tables": tables.to_dict("records"), "notices": notes.notices}

    named = tables.assign(table=tables.table.map(table_in_words))
    sections = [Section("", [Grid(named[named.rows.notna()], {"rows": ","})])]
    for title, state in {"It also has": "present", "It lacks": "absent"}.items():
        if listed := _table_names(named[named.seasons == state], len(data.leagues)):
            sections.append(Section("", [f"{title}: {listed}."]))
    if notes.routine:  # the terminal prints the other notices by itself
        sections.append(Section("", notes.routine))
    return Page(f"Data: {data.origin}", "\n".join(statuses), sections, data.notes, json)


def _table_names(tables: pd.DataFrame, genders: int) -> str:
    """Each once, with its gender unless it is listed for all of them."""
    names = []
    for name, rows in tables.groupby("table", sort=False):
        whose = "" if len(rows) == genders else f" ({rows.who.iloc[0]})"
        names.append(f"{name}{whose}")
    return ", ".join(names)


def plugins_page(registry: Registry, recipes: Sequence[str]) -> Page:
    """The plugins and recipes that are installed, and any that failed to load."""
    plugins = [_described(entry) for entry in registry.plugins]
    table = pd.DataFrame(plugins, columns=["kind", "name", "distribution", "summary"])
    sections = [
        Section("", [Grid(table.sort_values("kind", kind="stable"))]),
        Section("Recipes", [", ".join(recipes)]),
    ]
    for failure in registry.failures:
        title = f"FAILED TO LOAD: {failure.module} ({failure.distribution})"
        sections.append(Section(title, [failure.error]))

    def json() -> dict[str, object]:
        return {
            "plugins": plugins,
            "recipes": recipes,
            "errors": [asdict(failure) for failure in registry.failures],
            "clashes": registry.clashes(),
        }

    notes = Notes(warnings=registry.clashes())
    return Page("Plugins", f"{len(plugins)} are installed.", sections, notes, json)


def _described(entry: Registered[Plugin]) -> dict[str, object]:
    return {
        "name": entry.plugin.name,
        "kind": entry.plugin.kind,
        "distribution": entry.distribution,
        "version": entry.version,
        "summary": entry.plugin.summary,
        "options": entry.defaults,
        "needs": entry.needs,
    }


def checks_page(results: Sequence[CheckResult]) -> Page:
    """A row for each plugin, and a column for each check."""
    rows: dict[tuple[str, str], dict[str, str]] = {}
    skipped = []
    for result in results:
        row = rows.setdefault((result.kind, result.plugin), {"plugin": result.plugin})
        row[result.check] = OUTCOME_CELLS[result.outcome]
        if result.outcome == "skipped" and result.detail:
            skipped.append(f"Checks of {result.plugin} were skipped: {result.detail}")
    section = Section("", [Grid(pd.DataFrame(rows.values())), *dict.fromkeys(skipped)])

    title = "Contract checks, on the SIMULATED league"
    for origin in dict.fromkeys(result.data for result in results if result.data):
        title += f" and on {origin}"
    counts = Counter[str](result.outcome for result in results)
    answer = "Checks: " + ", ".join(f"{counts[outcome]} {outcome}" for outcome in OUTCOME_CELLS)
    return Page(title, f"{answer}.", [section], json=lambda: {"checks": list(map(asdict, results))})
