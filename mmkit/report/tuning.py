"""The pages and the JSON of `tune` and `models`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import pandas as pd

from mmkit.data.conventions import span_of
from mmkit.data.metrics import log_loss_by_season
from mmkit.forecasting.tuned_models import Record
from mmkit.notes import Notes
from mmkit.report.page import METRIC_NAMES, Chart, Grid, Page, Section, command_line, counted

if TYPE_CHECKING:
    from mmkit.experiment.tune import Tuned

TUNING_SCORES = "These are tuning scores: the parameters were chosen on the same held-out seasons."
CORRELATIONS = (
    "Numbered columns are correlations of out-of-fold forecasts: "
    "the lower, the more an ensemble can gain."
)


def tuned_page(tuned: Tuned, options: Sequence[str | Path] = ()) -> Page:
    """What a search found, and how to use it. `options` are those that `submit` needs too."""
    lines = []
    submit = ["mmkit", "submit", "--season", str(tuned.season), *options]
    for record in tuned.records:
        best = min(trial.loss for trial in record.trials if trial.loss is not None)
        lines.append(
            f"For the {record.gender}, the best of {counted(len(record.trials), 'trial')} has "
            f"{describe_params(record.model.params)}. Its {METRIC_NAMES[record.metric]} is "
            f"{best:.4f}, against {record.trials[0].loss:.4f} for the defaults."
        )
        submit += ["--tuned", record.id]

    studies = dict.fromkeys(tuned.studies)  # the genders of a pooled model share one
    commands = [command_line("optuna-dashboard", study) for study in studies]
    sections = [
        Section("", [_records_grid(tuned.records)]),
        Section("To inspect or use it", [*commands, command_line(*submit)]),
        *tuning_history({record.gender: record for record in tuned.records}),
    ]
    title = f"{tuned.model}, tuned for {tuned.season}"
    if tuned.records[0].simulated:
        title += " (SIMULATED)"
    answer = "\n".join([*lines, TUNING_SCORES])
    return Page(title, answer, sections, tuned.notes, partial(_tuned_json, tuned))


def _tuned_json(tuned: Tuned) -> dict[str, object]:
    models = [
        {
            "id": record.id,
            "params": record.model.params,
            "cv_log_loss": record.cv_log_loss,
            "trials": len(record.trials),
            "study": study,
        }
        for record, study in zip(tuned.records, tuned.studies, strict=True)
    ]
    return {"models": models, "simulated": tuned.records[0].simulated}


def records_page(records: Sequence[Record], unreadable: Sequence[str] = ()) -> Page:
    """The list of tuned models, with a warning for each file that could not be read."""
    notes = Notes(warnings=list(unreadable))
    json = partial(_records_json, records)
    if not records:
        answer = "None yet. `mmkit submit` and `mmkit tune` record them."
        return Page("Tuned models", answer, [], notes, json)
    return Page("Tuned models", TUNING_SCORES, [Section("", [_records_grid(records)])], notes, json)


def _records_json(records: Sequence[Record]) -> dict[str, object]:
    models = []
    for record in records:
        fields = msgspec.structs.asdict(record)
        fields["trials"] = len(record.trials)
        del fields["out_of_fold"]
        models.append(fields)
    return {"models": models}


def _records_grid(records: Sequence[Record]) -> Grid:
    rows = [
        {
            "id": record.id,
            "saved": _time_saved(record),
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


def _time_saved(record: Record) -> str:
    if not record.path.exists():
        return ""
    return f"{datetime.fromtimestamp(record.path.stat().st_mtime):%Y-%m-%d %H:%M}"


def record_page(record: Record) -> Page:
    """One tuned model."""
    games = record.forecasts
    outside_files = [file for table in record.outside for file in table.files]
    facts = [
        f"plugin: {record.model.name} ({record.distribution} {record.version})",
        f"parameters: {describe_params(record.model.params)}",
        f"inputs: {', '.join(record.columns)} ({record.model.inputs}, {record.model.scale})",
        f"outside files: {', '.join(outside_files) or 'none'}",
        f"training: {record.gender} {span_of(record.seasons)}, {len(games):,} games",
        f"search: {len(record.trials)} trials, seed {record.seed}",
        f"data: {_labelled(record.data_fingerprint, record)}",
    ]
    by_season = log_loss_by_season(games)
    table = pd.DataFrame({"season": by_season.index, "log loss": by_season.to_numpy()})
    sections = [Section("", facts), Section("CV by season", [Grid(table)])]
    answer = f"CV log loss {record.cv_log_loss:.4f}, Brier {record.cv_brier:.4f}. {TUNING_SCORES}"
    return Page(record.id, answer, sections, json=partial(msgspec.structs.asdict, record))


def comparison_page(records: Sequence[Record], compared: pd.DataFrame) -> Page:
    """Several tuned models, as `compare_records` compared them."""
    numbered = {str(number): record for number, record in enumerate(records, 1)}
    table = compared.set_axis(["games", "log loss", "Brier", *numbered], axis=1)
    names = [_labelled(f"{number} {record.id}", record) for number, record in numbered.items()]
    table.insert(0, "model", names)
    return Page(
        "Tuned models, on the games that they share",
        TUNING_SCORES,
        [Section("", [Grid(table), CORRELATIONS])],
        json=lambda: {"models": compared.to_dict("index")},
    )


def describe_params(params: Mapping[str, object]) -> str:
    """Such as "depth=4, learning_rate=0.03"."""
    words = []
    for name, value in params.items():
        words.append(f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}")
    return ", ".join(words)


def tuning_history(records: Mapping[str, Record]) -> list[Section]:
    """A chart of each labelled record's trials, if any has some."""
    series = {}
    for label, record in records.items():
        losses = pd.Series([trial.loss for trial in record.trials], dtype=float).dropna()
        if len(losses):
            above_the_best = 1000 * (losses - losses.min())
            series[label] = (losses.index.tolist(), above_the_best.tolist())
    if not series:
        return []
    chart = Chart("trial", "CV loss above the best, x 1000", series)
    note = "Trial 0 is the model's defaults. Pruned trials are not shown."
    return [Section("Tuning history", [chart, note], detail=True)]


def _labelled(text: str, record: Record) -> str:
    return f"{text} (simulated)" if record.simulated else text
