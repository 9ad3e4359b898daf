"""The pages and the JSON of an audit and of a repair."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import pandas as pd

from mmkit.data.conventions import spans
from mmkit.outside.repair import Decontaminated
from mmkit.outside.verdicts import Audit, Finding, JointAudit, SeasonAudit, Verdict
from mmkit.report.next_steps import next_steps
from mmkit.report.page import Chart, Grid, Page, Section, Tiles
from mmkit.report.words import labelled

ROUND = "Round lost in (0: opening game, 7: champion)"
MEANINGS: dict[Verdict, str] = {
    "contaminated": (
        "the ratings were saved after the tournament began, so they already know who won. mmkit "
        "repairs them before it learns from them, but they cannot be forecast or backtested"
    ),
    "clean": "the ratings do not know the tournament's results",
    "unknown": "we cannot tell whether the ratings know the tournament's results",
}
UNKNOWN = (
    "  Use {} only if you know that the ratings were saved before the first round. A column with "
    "each team's record, such as 29-5, usually settles it."
)
REPAIRED = "mmkit has repaired {} before. That is safe to train on, but not to forecast."
ABOUT_OUTCOMES = (
    "These columns give away the tournament's results. mmkit leaves them out; do so in your own "
    "models."
)
ABOUT_COLUMNS = (
    "We rebuild each column from game results. Fit is how well that works: 100% is exactly, and "
    "below 80% is too rough to trust. Moved is how far the column went with the tournament's "
    "games, against how far our copy did: near 0% if it was saved before them, and near 100%, or a "
    "little over, if it was saved after."
)
NOTHING_REPAIRED = (
    "No season could be shown to hold its tournament and be repaired, so no number was changed."
)
FOUR_DIGITS = {"Mean change": ".4g", "Largest": ".4g"}


def audit_page(audit: Audit | JointAudit) -> Page:
    """Each season's verdict, what to do about it, and the evidence."""
    answer = []
    sections = []
    evidence = []
    for part in audit.parts:
        whose = _whose(audit, part)
        answer += _verdicts(part, whose)
        sections += _of_whom([_at_a_glance(part)], whose)

        own = _findings(part)
        ratings = part.by_column.index
        if len(ratings):
            own += _details(part, ratings[0])
        evidence += _of_whom(own, whose)

    if request := audit.parts[0].request:
        sections.append(Section("What to do next", [next_steps(audit, request)]))
    sections += evidence
    title = _title("Audit", audit)
    return Page(title, "\n".join(answer), sections, audit.notes, partial(_audit_json, audit))


def repair_page(result: Decontaminated) -> Page:
    """Which seasons were repaired, by how much, and the evidence."""
    repaired = []
    sections = []
    for part in result.audit.parts:
        whose = _whose(result.audit, part)
        if part.repairable:
            repaired.append(spans(part.repairable) + whose)
            sections += _of_whom(_changes(result, part), whose)
        else:
            sections += _of_whom(_findings(part), whose)

    answer = NOTHING_REPAIRED
    if repaired:
        answer = (
            f"Repaired by {result.method}: {'; '.join(repaired)}. These seasons can now train a "
            "model, but not test one, since a little of each tournament stays in them."
        )
    title = _title("Repair", result.audit)
    return Page(title, answer, sections, result.notes, partial(_repair_json, result))


def _repair_json(result: Decontaminated) -> dict[str, object]:
    repair = {"out": result.out, "method": result.method, "repaired": result.repaired}
    return _audit_json(result.audit) | repair


def _audit_json(audit: Audit | JointAudit) -> dict[str, object]:
    league = audit.parts[0].league
    json: dict[str, object] = {
        "seasons": {str(season): _season_json(found) for season, found in audit.seasons.items()},
        "outcome_columns": audit.outcome_columns,
        "gender": league.gender,
        "simulated": league.simulated,
    }
    if isinstance(audit, JointAudit):
        json["gender"] = "both"
        json["genders"] = {part.league.gender: _audit_json(part) for part in audit.parts}
    return json


def _season_json(found: SeasonAudit) -> dict[str, object]:
    return {
        "verdict": found.verdict,
        "evidence": found.evidence,
        "saved_after": found.saved.name if found.saved else None,
        "games_behind": found.behind,
        "columns": {finding.column: _column_json(finding) for finding in found.findings},
    }


def _column_json(finding: Finding) -> dict[str, object]:
    json: dict[str, object] = {"verdict": finding.verdict, "reason": finding.reason}
    if trace := finding.trace:
        json |= {"like": trace.like, "fit": trace.fit, "share": trace.share, "error": trace.error}
    return json


def _title(what: str, audit: Audit | JointAudit) -> str:
    names = " and ".join(dict.fromkeys(part.outside.name for part in audit.parts))
    genders = " and ".join(part.league.gender for part in audit.parts)
    return labelled(f"{what} of {names} ({genders})", audit.parts[0].league.simulated)


def _whose(audit: Audit | JointAudit, part: Audit) -> str:
    return f" ({part.league.gender})" if isinstance(audit, JointAudit) else ""


def _of_whom(sections: list[Section], whose: str) -> list[Section]:
    return [replace(section, title=section.title + whose) for section in sections]


def _verdicts(audit: Audit, whose: str) -> list[str]:
    lines = []
    for verdict, meaning in MEANINGS.items():
        if seasons := audit.having(verdict):
            lines.append(f"{verdict.capitalize()} in {spans(seasons)}{whose}: {meaning}.")
    played = [season for season in audit.having("clean") if not audit.league.cancelled(season)]
    if usable := set(played).difference(audit.outside.repaired, audit.behind):
        lines.append(f"  Use {spans(usable)} freely, to train a model or to test one.")
    if unknown := audit.having("unknown"):
        lines.append(UNKNOWN.format(spans(unknown)))
    if audit.outside.repaired:
        lines.append(REPAIRED.format(spans(audit.outside.repaired)))
    if audit.behind:
        lines.append(
            f"Out of date in {spans(audit.behind)}{whose}: the ratings were saved before the "
            "regular season ended."
        )
    return lines


def _at_a_glance(audit: Audit) -> Section:
    verdicts = {
        str(season): "out of date" if found.behind else found.verdict
        for season, found in audit.seasons.items()
    }
    return Section("The seasons at a glance", [Tiles(verdicts)], detail=True)


def _findings(audit: Audit) -> list[Section]:
    sections = []
    if audit.outcome_columns:
        outcomes = pd.DataFrame(audit.outcome_columns.items(), columns=["Column", "What it does"])
        sections.append(
            Section("The outcome in disguise", [ABOUT_OUTCOMES, Grid(outcomes, brief=5)])
        )

    rows = [(season, found.verdict, found.evidence) for season, found in audit.seasons.items()]
    seasons = pd.DataFrame(rows, columns=["Season", "Verdict", "Evidence"])
    return [*sections, Section("The evidence, season by season", [Grid(seasons)], folded=True)]


def _changes(result: Decontaminated, part: Audit) -> list[Section]:
    taken_out = result.taken_out
    own_rows = taken_out.index.isin(part.outside.numbers.index)
    sizes = taken_out[own_rows].dropna(axis=1, how="all").abs()
    table = pd.DataFrame(
        {"Column": sizes.columns, "Mean change": sizes.mean(), "Largest": sizes.max()}
    )
    sections = [Section("What changed, in each column's own units", [Grid(table, FOUR_DIGITS)])]
    sections += _findings(part)

    ratings = part.by_column.index.intersection(sizes.columns, sort=False)
    if len(ratings):
        sections += _details(part, ratings[0], result)
    return sections


def _details(audit: Audit, column: str, result: Decontaminated | None = None) -> list[Section]:
    """Every rating's figures, and one of them by round, with any repair."""
    table = audit.by_column.reset_index().set_axis(["Column", "Most like", "Fit", "Moved"], axis=1)
    grid = Grid(table, {"Fit": ".0%", "Moved": "z.0%"})
    return [
        Section("How each column was judged", [ABOUT_COLUMNS, grid], folded=True),
        _by_round(audit, column, result),
    ]


def _by_round(audit: Audit, column: str, result: Decontaminated | None) -> Section:
    every_round = audit.rounds
    given = audit.outside.numbers[column].reindex(every_round.index).dropna()
    rounds = every_round[given.index].tolist()

    series = {"As given": (rounds, given.tolist())}
    differences = []
    if result:
        taken_out = result.taken_out[column][given.index]
        series[f"After {result.method}"] = (rounds, (given - taken_out).tolist())
        difference = {"Taken out": (rounds, taken_out.tolist())}
        differences.append(Chart(ROUND, "As given, less repaired", difference, "boxes"))

    seasons = spans(given.index.unique("Season"))
    note = f"Tournament teams of {seasons}. Better teams go further in clean ratings too."
    charts = [Chart(ROUND, column, series, "boxes"), *differences]
    return Section(f"{column}, by how far each team went", [*charts, note], folded=True)
