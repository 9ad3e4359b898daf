"""The pages and the JSON of `experiments`: the ranking, one experiment, and several compared."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

import msgspec
import pandas as pd

from mmkit.errors import MmkitError
from mmkit.experiment.comparison import Comparison
from mmkit.experiment.ranking import Experiments, merit
from mmkit.experiment.records import Experiment
from mmkit.recipes.kept import short_checksum
from mmkit.report import backtest
from mmkit.report.page import Grid, Page, Part, Section
from mmkit.report.shell import Code, Command
from mmkit.report.words import (
    METRIC_NAMES,
    SCORE,
    capitalised,
    counted,
    gap_and_margin,
    in_words,
    labelled,
)

ROWS_SHOWN = 20  # in the terminal, for each set of games
LIKE_WITH_LIKE = (
    "* A feature's short history cost it some seasons to learn from, so its difference is from "
    "'default' without them too."
)
HOW_TO_READ = (
    "  Lower is better. Each idea is set against 'default' on the same games. A difference that is "
    'smaller than its "give or take" is no more than luck could give the best of so many ideas.'
)


def experiments_page(found: Experiments) -> Page:
    """Whichever of the three the user asked for."""
    if not found.named:
        return _ranking_page(found)
    assert found.comparison
    if len(found.records) == 1:
        return _record_page(found, found.comparison)
    return _comparison_page(found, found.comparison)


def _rows_as_json(found: Experiments) -> dict[str, object]:
    return {"experiments": found.table.to_dict("records"), "warnings": found.warnings}


# The ranking


def _ranking_page(found: Experiments) -> Page:
    json = partial(_rows_as_json, found)
    if found.table.empty:
        answer = "None yet. A backtest records each recipe that it runs."
        if found.search:
            answer = f"None matches '{found.search}'."
        return Page("Experiments", answer, [], found.notes, json)

    table = _with_plain_games(found.table)
    groups = [rows for _, rows in table.groupby("scored_on", sort=False)]
    sections = [_group_section(rows) for rows in groups]
    in_first_table = [found.records[row] for row in groups[0].index]
    sections.append(_next_steps(in_first_table))

    title = counted(len(found.table), "experiment")
    if found.search:
        title += f" matching '{found.search}'"
    lines = [line for rows in groups for line in _standing(rows)]
    return Page(title, "\n".join([*lines, HOW_TO_READ]), sections, found.notes, json)


def _next_steps(on_the_same_games: list[Experiment]) -> Section:
    best = min(on_the_same_games, key=merit)
    see = Command("mmkit", "experiments", best.id)
    if best.suspect:
        return Section("To see one", [see])
    enter = Command("mmkit", "submit", "--recipe", best.id)
    return Section("To see one, or to enter it", [see, enter])


def _with_plain_games(table: pd.DataFrame) -> pd.DataFrame:
    """A set of games is named with a checksum, which is needed only where two read alike."""
    plain = table.scored_on.str.rpartition(" [")[0]
    if plain.nunique() < table.scored_on.nunique():
        return table
    return table.assign(scored_on=plain)


def _best_idea(rows: pd.DataFrame) -> pd.Series[Any] | None:
    """The row that does best against `default`, of those that can be trusted."""
    ideas = rows[rows.verdict.isin(["better", "within noise", "worse"]) & ~rows.is_default]
    return ideas.nsmallest(1, "difference").iloc[0] if len(ideas) else None


def _standing(rows: pd.DataFrame) -> Iterator[str]:
    """What one set of games says, in a line or two."""
    games = capitalised(rows.scored_on.iloc[0])
    if better := int((rows.verdict == "better").sum()):
        yield f"{games}: {counted(better, 'idea')} clearly better than 'default'."
    else:
        yield f"{games}: nothing here is clearly better than 'default'."

    best = _best_idea(rows)
    if best is not None:
        direction = "behind" if best.difference > 0 else "ahead"
        gap, margin = gap_and_margin(best.difference, best.high)
        standing = f"{gap} {direction}" if float(gap) else "level"
        yield (
            f"  The best, '{best['name']}' ({best.id}), is {standing}. With "
            f"{counted(best.tried, 'idea')} tried, luck alone could explain a lead of up "
            f"to {margin}."
        )


def _group_section(rows: pd.DataFrame) -> Section:
    first = rows.iloc[0]
    more = pd.DataFrame({"Score": rows.score, "ID": rows.id})
    more["Run"] = [_local(time.to_pydatetime()) for time in rows.time]
    has_several_data = rows.is_default.sum() > 1
    if has_several_data:
        more["Data"] = rows["data"]
    if rows.note.any():
        more["Note"] = rows.note

    names = rows["name"].mask(rows.like_with_like, rows["name"] + " *").to_frame("Idea")
    gaps = rows[["difference", "low", "high"]].astype(float).mask(rows.is_default, axis=0)
    gaps["verdict"] = rows.verdict.mask(rows.is_default, "")
    parts: list[Part] = [replace(backtest.differences_grid(names, gaps, more), brief=ROWS_SHOWN)]
    if rows.like_with_like.any():
        parts.append(LIKE_WITH_LIKE)
    if has_several_data:
        parts.append("The data differs, so each is compared with 'default' on its own.")
    return Section(f"{capitalised(first.scored_on)}, {first.games:,} games", parts)


def _local(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M}"


# One experiment


def _record_page(found: Experiments, comparison: Comparison) -> Page:
    (experiment,) = found.records
    row = found.table.iloc[0]
    answer = [
        *backtest.against_default(row, experiment),
        f"{capitalised(METRIC_NAMES[row.metric])} {row.score:{SCORE}} on {row.games:,} games: "
        f"{row.scored_on}.",
    ]
    by_season = comparison.scores("Season", "Gender").set_axis(["Score"], axis=1)
    by_season = by_season.rename_axis(["Season", "Who"]).reset_index()
    sections = [
        Section("", list(_facts(experiment))),
        Section("Recipe", [_recipe_text(experiment)]),
        Section("To enter it", [_how_to_enter(experiment)]),
        Section("The scores by season", [Grid(by_season)], folded=True),
    ]

    def json() -> dict[str, object]:
        return _rows_as_json(found) | {"record": msgspec.to_builtins(experiment)}

    title = f"{experiment.id}: {experiment.name}"
    return Page(title, "\n".join(answer), sections, found.notes, json)


def _how_to_enter(experiment: Experiment) -> Part:
    if not experiment.unkept:
        return Command("mmkit", "submit", "--recipe", experiment.id)
    names = in_words([f"'{name}'" for name in experiment.unkept])
    return (
        f"It could not keep {names}, so it runs only from Python. After the session that made it, "
        f"pass those again: mmkit.submit(recipe={experiment.id!r}, plugins=[...])"
    )


def _facts(experiment: Experiment) -> Iterator[str]:
    for note in reversed(experiment.notes):
        yield f"note: {note}"
    yield f"run: {_local(experiment.time)}, with mmkit {experiment.version}"
    if experiment.commit:
        yield f"git commit: {experiment.commit}"
    fingerprints = [
        f"{gender} {short_checksum(each)}" for gender, each in experiment.data_fingerprints.items()
    ]
    yield f"data: {experiment.data} ({', '.join(fingerprints)})"
    for path in experiment.inputs.files:
        yield f"kept: {path}, as {experiment.copy_of(path)}"
    for package in experiment.installed:
        yield f"installed plugin: {package.module} {package.version}"


def _recipe_text(experiment: Experiment) -> Part:
    try:
        return Code(experiment.recipe.to_toml().strip())
    except MmkitError as error:
        return f"{error} --json has it."


# Several experiments


def _with_names(comparison: Comparison, records: list[Experiment]) -> Comparison:
    """Entrants go by their names in place of their IDs, if those tell them apart."""
    names = {experiment.id: experiment.name for experiment in records}
    if len(set(names.values())) < len(names):
        return comparison
    return replace(
        comparison,
        forecasts=comparison.forecasts.rename(columns=names),
        recipes=list(names.values()),
        suspects={names[id]: cause for id, cause in comparison.suspects.items()},
    )


def _comparison_page(found: Experiments, comparison: Comparison) -> Page:
    regular = found.records[0].games.regular
    named = _with_names(comparison, found.records)
    names = found.table[["id", "name", "note"]].set_axis(["ID", "Idea", "Note"], axis=1)
    changes: str | Grid = "Nothing but the games that they were scored on."
    if len(found.changes):
        changes = Grid(found.changes.reset_index(names=""))
    sections = [
        *backtest.comparison_sections(named, regular),
        Section("What differs", [Grid(names), changes]),
    ]
    answer = list(backtest.comparison_lines(named, int(found.table.tried.max())))

    def json() -> dict[str, object]:
        changes = {"changes": found.changes.to_dict("index")}
        return backtest.comparison_json(comparison) | changes | _rows_as_json(found)

    title = f"{len(found.records)} experiments, on the games that they share"
    title = labelled(title, found.records[0].games.simulated)
    return Page(title, "\n".join(answer), sections, found.notes, json)
