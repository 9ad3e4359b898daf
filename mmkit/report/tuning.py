"""The pages and the JSON of `tune` and `models`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

import msgspec
import pandas as pd

from mmkit.data.conventions import span_of
from mmkit.data.metrics import log_loss_by_season
from mmkit.forecasting.training import MIN_SEASONS
from mmkit.forecasting.tuned_models import Record
from mmkit.report.page import Chart, Grid, Page, Part, Section
from mmkit.report.shell import Command
from mmkit.report.words import (
    METRIC_NAMES,
    SCORE,
    ahead_or_behind,
    counted,
    gap_and_margin,
    labelled,
)

if TYPE_CHECKING:
    from mmkit.experiment.tune import Tuned
    from mmkit.experiment.tuned import Models

LATEST = 10  # seasons, for the backtest that is suggested
TUNING_SCORES = "These are tuning scores: the parameters were chosen on the same held-out seasons."
CORRELATIONS = (
    "Numbered columns are correlations of out-of-fold forecasts: "
    "the lower, the more an ensemble can gain."
)


def tuned_page(tuned: Tuned) -> Page:
    """What a search found, whether that beats the defaults, and how to use it."""
    lines = []
    for record in tuned.records:
        best = record.cv_brier if record.metric == "brier" else record.cv_log_loss
        lines.append(
            f"For the {record.gender}, the best of {counted(len(record.trials), 'trial')} has "
            f"{describe_params(record.model.params)}. Its {METRIC_NAMES[record.metric]} is "
            f"{best:{SCORE}}."
        )
        lines += _verdict_lines(tuned.verdicts[tuned.verdicts.id == record.id])

    by_gender: dict[str, Record] = {record.gender: record for record in tuned.records}
    sections = [
        Section("", [_records_grid(tuned.records, tuned.verdicts)]),
        *_importances(by_gender),
        *(Section(title, commands) for title, commands in _next_steps(tuned).items()),
        *tuning_history(by_gender),
    ]
    title = labelled(f"{tuned.model}, tuned for {tuned.season}", tuned.records[0].simulated)
    answer = "\n".join([*lines, TUNING_SCORES])
    return Page(title, answer, sections, tuned.notes, partial(_tuned_json, tuned))


def _next_steps(tuned: Tuned) -> dict[str, list[Part]]:
    ids = [record.id for record in tuned.records]
    options = [*tuned.options, *(word for id in ids for word in ("--tuned", id))]
    # A backtest takes both genders unless it is told which.
    if len(ids) == 1 and "--gender" not in options:
        options += ["--gender", tuned.records[0].gender]
    with_a_past = tuned.records[0].seasons[MIN_SEASONS:]
    searched = with_a_past[-LATEST:] or [tuned.season]
    backtest = Command("mmkit", "backtest", "--season", span_of(searched), *options)
    submit = Command("mmkit", "submit", "--season", tuned.season, *options)
    studies = dict.fromkeys(tuned.studies)  # the genders of a pooled model share one
    return {
        "For an honest score, which runs the search again for each past season": [backtest],
        "To see every trial (pip install optuna-dashboard)": [
            Command("optuna-dashboard", study) for study in studies
        ],
        "To enter it": [submit, f"From Python, give `submit` or `backtest` tuned={ids}"],
    }


def _tuned_json(tuned: Tuned) -> dict[str, object]:
    models = [
        {
            "id": record.id,
            "params": record.model.params,
            "cv_log_loss": record.cv_log_loss,
            "trials": len(record.trials),
            "study": study,
            "importances": record.importances,
            **_verdict_json(record, tuned.verdicts),
        }
        for record, study in zip(tuned.records, tuned.studies, strict=True)
    ]
    return {"models": models, "simulated": tuned.records[0].simulated}


def models_page(found: Models) -> Page:
    """The list of tuned models; or one of them; or several, compared."""
    if found.compared is not None:
        return _comparison_page(found, found.compared)
    if found.named:
        return _record_page(found)

    json = partial(_list_json, found)
    if not found.records:
        return Page("Tuned models", "None yet. `mmkit tune` makes one.", [], found.notes, json)
    sections = [Section("", [_records_grid(found.records, found.verdicts)])]
    return Page("Tuned models", TUNING_SCORES, sections, found.notes, json)


def _list_json(found: Models) -> dict[str, object]:
    models = []
    for record in found.records:
        fields = msgspec.structs.asdict(record) | _verdict_json(record, found.verdicts)
        fields["trials"] = len(record.trials)
        del fields["out_of_fold"], fields["by_defaults"]
        models.append(fields)
    return {"models": models}


def _verdict_json(record: Record, verdicts: pd.DataFrame) -> dict[str, object]:
    """Against its defaults. Each is None if the record lacks their forecasts."""
    keys = ["difference", "low", "high", "verdict"]
    rows = verdicts[verdicts.id == record.id]
    return {key: rows[key].iloc[0] if len(rows) else None for key in keys}


def _verdict_lines(verdicts: pd.DataFrame) -> Iterator[str]:
    for row in verdicts.to_dict("records"):
        if row["difference"] == 0:
            yield f"  {row['id']} gains nothing: its forecasts are those of {row['against']}."
            continue
        direction = ahead_or_behind(row["difference"])
        gap, luck = gap_and_margin(row["difference"], row["high"])
        yield (
            f"  {row['id']} is {gap} {direction} {row['against']}. With so "
            f"many trials, luck alone could give up to {luck}: {row['verdict']}."
        )


def _importances(records: Mapping[str, Record]) -> list[Section]:
    shares = {
        label: pd.Series(record.importances, dtype=float) for label, record in records.items()
    }
    table = pd.DataFrame(shares).dropna(axis=1, how="all")
    if len(table) < 2:  # a lone parameter has all the importance, however little it matters
        return []
    headings = list(table.columns)
    grid = Grid(table.reset_index(names="parameter"), dict.fromkeys(headings, ".0%"), headings)
    note = "Each parameter's share in what told good trials from bad, as Optuna estimates it."
    return [Section("Which parameters mattered", [grid, note])]


def _records_grid(records: Sequence[Record], verdicts: pd.DataFrame) -> Grid:
    verdict_of = dict(zip(verdicts.id, verdicts.verdict, strict=True))
    rows = [
        {
            "id": record.id,
            "saved": _time_saved(record),
            "data": "simulated" if record.simulated else "real",
            "seasons": span_of(record.seasons),
            "trials": len(record.trials),
            "CV log loss": record.cv_log_loss,
            "CV Brier": record.cv_brier,
            "against defaults": verdict_of.get(record.id, ""),
            "features": ", ".join(step.title for step in record.model.features or []),
            "parameters": describe_params(record.model.params),
        }
        for record in records
    ]
    return Grid(pd.DataFrame(rows))


def _time_saved(record: Record) -> str:
    if not record.path.exists():
        return ""
    return f"{datetime.fromtimestamp(record.path.stat().st_mtime):%Y-%m-%d %H:%M}"


def _record_page(found: Models) -> Page:
    (record,) = found.records
    games = record.forecasts
    outside_files = [file for table in record.outside for file in table.files]
    origin = f"{record.distribution} {record.version}".strip()
    facts = [
        f"plugin: {record.model.name} ({origin})",
        f"parameters: {describe_params(record.model.params)}",
        f"inputs: {', '.join(record.columns)} ({record.model.inputs}, {record.model.scale})",
        f"outside files: {', '.join(outside_files) or 'none'}",
        f"training: {record.gender} {span_of(record.seasons)}, {len(games):,} games",
        f"search: {len(record.trials)} trials, seed {record.seed}",
        f"data: {_labelled(record.data_fingerprint, record)}",
    ]
    by_season = log_loss_by_season(games)
    table = pd.DataFrame({"season": by_season.index, "log loss": by_season.to_numpy()})
    sections = [
        Section("", facts),
        *_importances({"share": record}),
        Section("CV by season", [Grid(table)]),
        *tuning_history({record.gender: record}),
    ]
    answer = [
        f"CV log loss {record.cv_log_loss:{SCORE}}, Brier {record.cv_brier:{SCORE}}.",
        TUNING_SCORES,
        *_verdict_lines(found.verdicts),
    ]

    def json() -> dict[str, object]:
        return msgspec.structs.asdict(record) | _verdict_json(record, found.verdicts)

    return Page(record.id, "\n".join(answer), sections, found.notes, json)


def _comparison_page(found: Models, compared: pd.DataFrame) -> Page:
    numbered = {str(number): record for number, record in enumerate(found.records, 1)}
    table = compared.set_axis(["games", "log loss", "Brier", *numbered], axis=1)
    names = [_labelled(f"{number} {record.id}", record) for number, record in numbered.items()]
    table.insert(0, "model", names)

    def json() -> dict[str, object]:
        differences = found.verdicts.to_dict("records")
        return {"models": compared.to_dict("index"), "differences": differences}

    title = "Tuned models, on the games that they share"
    answer = "\n".join([TUNING_SCORES, *_verdict_lines(found.verdicts)])
    return Page(title, answer, [Section("", [Grid(table), CORRELATIONS])], found.notes, json)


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
    note = (
        "Trial 0 is the model's defaults, where its space holds them. Pruned trials are not shown."
    )
    return [Section("Tuning history", [chart, note], folded=True)]


def _labelled(text: str, record: Record) -> str:
    return f"{text} (simulated)" if record.simulated else text
