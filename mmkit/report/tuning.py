"""Pages about tuned models."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from mmkit.data.conventions import span_of
from mmkit.data.metrics import log_loss_by_season
from mmkit.forecasting.tuned_models import Record
from mmkit.notes import Notes
from mmkit.report.page import METRIC_NAMES, Chart, Grid, Page, Section, command_line, counted

if TYPE_CHECKING:
    from mmkit.forecasting.tune import Tuned

TUNING_SCORES = "These are tuning scores: the parameters were chosen on the same held-out seasons."


def describe_params(params: Mapping[str, object]) -> str:
    return ", ".join(
        f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in params.items()
    )


def tuning_history(records: Mapping[str, Record]) -> Iterator[Section]:
    series = {}
    for label, record in records.items():
        losses = pd.Series([trial.loss for trial in record.trials], dtype=float).dropna()
        if len(losses):
            series[label] = (losses.index.tolist(), (1000 * (losses - losses.min())).tolist())
    if series:
        chart = Chart("trial", "CV loss above the best, x 1000", series)
        yield Section(
            "Tuning history",
            [chart, "Trial 0 is the model's defaults. Pruned trials are not shown."],
            True,
        )


def _labelled(text: str, record: Record) -> str:
    return f"{text} (simulated)" if record.simulated else text


def records_table(records: Sequence[Record]) -> Grid:
    rows = [
        {
            "id": record.id,
            "saved": f"{datetime.fromtimestamp(record.path.stat().st_mtime):%Y-%m-%d %H:%M}"
            if record.path.exists()
            else "",
            "data": "simulated" if record.simulated else "real",
            "seasons": span_of(record.seasons),
            "trials": len(record.trials),
            "CV log loss": record.cv_log_loss,
            "CV Brier": record.cv_brier,
            "features": ", ".join(step.name for step in record.model.features or []),
            "parameters": describe_params(record.model.params),
        }
        for record in records
    ]
    return Grid(pd.DataFrame(rows))


def tuned_page(tuned: "Tuned", options: Sequence[str | Path] = ()) -> Page:
    """`options` are those that `submit` must be given too."""
    lines = []
    for record in tuned.records:
        best = min(trial.loss for trial in record.trials if trial.loss is not None)
        lines.append(
            f"For the {record.gender}, the best of {counted(len(record.trials), 'trial')} has "
            f"{describe_params(record.model.params)}. Its {METRIC_NAMES[record.metric]} is {best:.4f}, against "
            f"{record.trials[0].loss:.4f} for the defaults."
        )
    ids = [word for record in tuned.records for word in ("--tuned", record.id)]
    commands = [
        *(command_line("optuna-dashboard", study) for study in dict.fromkeys(tuned.studies)),
        command_line("mmkit", "submit", "--season", str(tuned.season), *options, *ids),
    ]
    sections = [
        Section("", [records_table(tuned.records)]),
        Section("To inspect or use it", commands),
        *tuning_history({record.gender: record for record in tuned.records}),
    ]
    title = f"{tuned.model}, tuned for {tuned.season}"
    if tuned.records[0].simulated:
        title += " (SIMULATED)"
    return Page(title, "\n".join([*lines, TUNING_SCORES]), sections, tuned.notes)


def records_page(records: Sequence[Record], unreadable: Sequence[str] = ()) -> Page:
    notes = Notes(warnings=list(unreadable))
    if not records:
        return Page(
            "Tuned models", "None yet. `mmkit submit` and `mmkit tune` record them.", [], notes
        )
    return Page("Tuned models", TUNING_SCORES, [Section("", [records_table(records)])], notes)


def record_page(record: Record) -> Page:
    games = record.forecasts
    by_season = log_loss_by_season(games)
    facts = {
        "plugin": f"{record.model.name} ({record.distribution} {record.version})",
        "parameters": describe_params(record.model.params),
        "inputs": f"{', '.join(record.columns)} ({record.model.inputs}, {record.model.scale})",
        "outside files": ", ".join(file for table in record.outside for file in table.files)
        or "none",
        "training": f"{record.gender} {span_of(record.seasons)}, {len(games):,} games",
        "search": f"{len(record.trials)} trials, seed {record.seed}",
        "data": _labelled(record.data_fingerprint, record),
    }
    table = Grid(pd.DataFrame({"season": by_season.index, "log loss": by_season.to_numpy()}))
    sections = [
        Section("", [f"{name}: {fact}" for name, fact in facts.items()]),
        Section("CV by season", [table]),
    ]
    return Page(
        record.id,
        f"CV log loss {record.cv_log_loss:.4f}, Brier {record.cv_brier:.4f}. {TUNING_SCORES}",
        sections,
    )


def comparison_page(records: Sequence[Record], compared: pd.DataFrame) -> Page:
    table = compared.set_axis(
        ["games", "log loss", "Brier", *map(str, range(1, len(records) + 1))], axis=1
    )
    table.insert(
        0, "model", [_labelled(f"{number} {r.id}", r) for number, r in enumerate(records, 1)]
    )
    note = "Numbered columns are correlations of out-of-fold forecasts: the lower, the more an ensemble can gain."
    return Page(
        "Tuned models, on the games that they share",
        TUNING_SCORES,
        [Section("", [Grid(table), note])],
    )
