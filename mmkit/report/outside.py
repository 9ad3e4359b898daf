"""The pages of an audit and of a repair."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from mmkit.data.conventions import spans
from mmkit.outside.repair import Decontaminated
from mmkit.outside.verdicts import Audit, JointAudit
from mmkit.report.page import Chart, Grid, Page, Section

ROUND = "Round of elimination (0: play-in, 7: champion)"
MEANINGS = {
    "contaminated": "the ratings were saved after the tournament began, so they already know who won",
    "clean": "the ratings do not know the tournament's results",
    "unknown": "we cannot tell whether the ratings know the tournament's results",
}
ADVICE = {
    "clean": "Use {} freely, as in `mmkit submit --outside FILE`.",
    "contaminated": "Do not forecast or backtest {} from this file: the scores would be too good to be true. "
    "That needs ratings saved between Selection Sunday and the first round. You can still train on it: "
    "`mmkit submit --outside FILE` takes the results out by itself, and `mmkit decontaminate FILE --out "
    "repaired.csv` writes you a repaired copy.",
    "no results": "Replace {} with ratings saved before the first round. A repair would need data that has the "
    "tournament's results.",
    "unknown": "Use {} only if you know that the ratings were saved before the first round. A column with each "
    "team's record, such as 29-5, usually settles it.",
    "repaired": "mmkit has repaired {} before. That is safe to train on, but not to forecast.",
    "early": "Get a later copy of {}: this one lacks the last games of the regular season.",
}
COLUMNS = (
    "We rebuild each column from game results. Fit is how well that works: 100% is exactly, and below 80% is "
    "too rough to trust. Moved is how far the column went with the tournament's games, against how far our "
    "copy did: near 0% if it was saved before them, and near 100%, or a little over, if it was saved after."
)


def audit_page(audit: Audit | JointAudit) -> Page:
    answer = []
    sections = []
    for part in audit.parts:
        for verdict in ("contaminated", "clean", "unknown"):
            if seasons := part.having(verdict):
                line = f"{verdict.capitalize()} in {spans(seasons)}{_whose(audit, part)}"
                answer.append(f"{line}: {MEANINGS[verdict]}.")
        if behind := [season for season, found in part.seasons.items() if found.behind]:
            line = f"Out of date in {spans(behind)}{_whose(audit, part)}"
            answer.append(f"{line}: the ratings were saved before the regular season ended.")
        own = [Section("What to do next", _advice(part)), *_findings(part)]
        if len(columns := part.by_column):
            own += _details(part, columns.index[0])
        sections += _labelled(own, audit, part)
    return Page(_title("Audit", audit), "\n".join(answer), sections, audit.notes)


def repair_page(result: Decontaminated) -> Page:
    audit = result.audit
    sections = []
    repaired = []
    for part in audit.parts:
        own = _findings(part)
        if part.repairable:
            own = _changes(result, part)
            repaired.append(f"{spans(part.repairable)}{_whose(audit, part)}")
        sections += _labelled(own, audit, part)
    answer = (
        "No season could be shown to hold its tournament and be repaired, so no number was changed."
    )
    if repaired:
        answer = (
            f"Repaired by {result.method}: {'; '.join(repaired)}. These seasons can now train a model, "
            "but not test one, since a little of each tournament stays in them."
        )
    return Page(_title("Repair", audit), answer, sections, result.notes)


def _changes(result: Decontaminated, part: Audit) -> list[Section]:
    taken = result.taken_out
    sizes = taken[taken.index.isin(part.outside.numbers.index)].dropna(axis=1, how="all").abs()
    changes = pd.DataFrame(
        {"Column": sizes.columns, "Mean change": sizes.mean(), "Largest": sizes.max()}
    )
    sections = [
        Section("What changed, in each column's own units", [Grid(changes)]),
        *_findings(part),
    ]
    if len(drawn := part.by_column.index.intersection(sizes.columns, sort=False)):
        sections += _details(part, drawn[0], result)
    return sections


def _whose(audit: Audit | JointAudit, part: Audit) -> str:
    return f" ({part.league.gender})" if len(audit.parts) > 1 else ""


def _labelled(sections: list[Section], audit: Audit | JointAudit, part: Audit) -> list[Section]:
    return [replace(section, title=section.title + _whose(audit, part)) for section in sections]


def _title(what: str, audit: Audit | JointAudit) -> str:
    names = " and ".join(dict.fromkeys(part.outside.name for part in audit.parts))
    genders = " and ".join(part.league.gender for part in audit.parts)
    simulated = ", simulated" if audit.parts[0].league.simulated else ""
    return f"{what} of {names} ({genders}{simulated})"


def _advice(audit: Audit) -> list[str]:
    early = [season for season, found in audit.seasons.items() if found.behind]
    seasons = {
        "clean": {*audit.having("clean")} - {*audit.outside.repaired, *early},
        "contaminated": audit.repairable,
        "no results": {*audit.having("contaminated")} - {*audit.repairable},
        "unknown": audit.having("unknown"),
        "repaired": audit.outside.repaired,
        "early": early,
    }
    return [ADVICE[case].format(spans(own)) for case, own in seasons.items() if own]


def _findings(audit: Audit) -> list[Section]:
    seasons = pd.DataFrame(
        [(season, found.verdict, found.evidence) for season, found in audit.seasons.items()],
        columns=["Season", "Verdict", "Evidence"],
    )
    sections = [Section("Seasons", [Grid(seasons)])]
    if audit.outcome_columns:
        outcomes = pd.DataFrame(audit.outcome_columns.items(), columns=["Column", "What it does"])
        note = "These columns give away the tournament's results. mmkit leaves them out; do so in your own models."
        sections.insert(0, Section("The outcome in disguise", [note, Grid(outcomes)]))
    return sections


def _details(audit: Audit, column: str, result: Decontaminated | None = None) -> list[Section]:
    given = audit.outside.numbers[column].reindex((rounds := audit.rounds).index).dropna()
    places = rounds[given.index].tolist()
    series = {"As given": (places, given.tolist())}
    charts = [Chart(ROUND, column, series, "boxes")]
    note = f"Tournament teams of {spans(given.index.unique('Season'))}. Better teams go further in clean ratings too."
    if result:
        taken = result.taken_out[column][given.index]
        series[f"After {result.method}"] = places, (given - taken).tolist()
        charts.append(
            Chart(
                ROUND, "As given, less repaired", {"Taken out": (places, taken.tolist())}, "boxes"
            )
        )
    headings = ["Column", "Most like", "Fit", "Moved"]
    table = Grid(
        audit.by_column.reset_index().set_axis(headings, axis=1), {"Fit": ".0%", "Moved": "z.0%"}
    )
    return [
        Section("Columns, in a typical season", [COLUMNS, table], detail=True),
        Section(f"{column} by round of elimination", [*charts, note], detail=True),
    ]
