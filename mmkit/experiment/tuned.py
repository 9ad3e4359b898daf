"""List tuned models, and judge them: against their defaults, or against one another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from mmkit.data.conventions import DEADLINE, OneOrMore, listed
from mmkit.data.metrics import Metrics
from mmkit.errors import MmkitError
from mmkit.experiment.comparison import Comparison
from mmkit.forecasting.ensembles import side_by_side
from mmkit.forecasting.tuned_models import Record, as_record, read_record, record_ids
from mmkit.notes import Result, noted, notice, warn

DEFAULTS = "its defaults"
ROUNDING = 1e-7  # another release's solver may move a loss by this much
VERDICT_COLUMNS = ["id", "against", "games", "difference", "low", "high", "verdict"]


@dataclass(frozen=True)
class Models(Result):
    """What `models` returns.

    Attributes
    ----------
    records : list of Record
        Pass any of them to `submit` or `backtest` as `tuned`.
    verdicts : DataFrame
        For each model's id: what it is set against, which is its defaults or the first model
        named; the difference in loss, with an interval from low to high; and a verdict.
    named : bool
        Whether they were asked for by ID.
    compared : DataFrame or None
        If several were named, what `compare_records` gives.
    """

    records: list[Record]
    verdicts: pd.DataFrame = field(repr=False)
    named: bool = False
    compared: pd.DataFrame | None = field(default=None, repr=False)


@noted
def models(ids: OneOrMore[str | Record] = (), *, everything: bool = False) -> Models:
    """List the tuned models of the working folder; or show or compare some.

    Parameters
    ----------
    ids : str, Record or a list of them, optional
        One to show, or several to compare with the first. Part of an ID is enough.
    everything : bool, default False
        As for `tuned_models`.

    Returns
    -------
    Models

    Examples
    --------
    >>> tuned = mmkit.tune(2016, "ridge", mmkit.simulate(), gender="men", features="seed", trials=5)
    >>> mmkit.models().verdicts[["against", "verdict"]]
            against       verdict
    0  its defaults  within noise
    """
    named = [as_record(each) for each in listed(ids)]
    records = list({record.id: record for record in named}.values())
    if len(records) > 1:
        compared = compare_records(records)
        return Models(records, _against_the_first(records), named=True, compared=compared)

    records = records or tuned_models(everything)
    return Models(records, against_defaults(records), named=bool(named))


def tuned_models(everything: bool = False) -> list[Record]:
    """List the tuned models of the working folder, oldest first.

    A damaged record is left out, with a warning.

    Parameters
    ----------
    everything : bool, default False
        Also list the earlier stages of a search that was extended, and the short searches that
        `submit` and `backtest` made in passing. Those are otherwise listed only if `tune` has
        made none.

    Returns
    -------
    list of Record

    Examples
    --------
    >>> tuned = mmkit.tune(2016, "ridge", mmkit.simulate(), gender="men", features="seed", trials=5)
    >>> [record.model.name for record in mmkit.tuned_models()]
    ['ridge']
    """
    records = []
    for id in record_ids():
        try:
            records.append(read_record(id))
        except MmkitError as error:
            warn(str(error))

    own = [record for record in records if not record.in_passing]
    if everything or not own:
        return records
    latest = _latest_stages(own)
    if hidden := len(records) - len(latest):
        notice(
            f"Not listed: {hidden:,} more, from searches that were made in passing or have since "
            "been extended. --all lists them (in Python, everything=True)."
        )
    return latest


def compare_records(records: Sequence[Record]) -> pd.DataFrame:
    """Compare tuned models on the games that they all learnt from.

    Parameters
    ----------
    records : list of Record
        Such as some of `tuned_models()`.

    Returns
    -------
    DataFrame
        By ID: games, log_loss, brier, and the correlation with each model's forecasts.
    """
    if not records or not all(isinstance(record, Record) for record in records):
        raise MmkitError("Give a list of records, such as some of `tuned_models()`.")
    games, chances = side_by_side({record.id: record.forecasts for record in records})
    if chances.isna().any(axis=None):
        raise MmkitError("These models share no training games, so they cannot be compared.")

    metrics = [Metrics.of(chances[id], games.Won) for id in chances]
    scores = pd.DataFrame(metrics, chances.columns)[["games", "log_loss", "brier"]]
    return pd.concat([scores, chances.corr()], axis=1)


def against_defaults(records: Sequence[Record]) -> pd.DataFrame:
    """A verdict for each record that has the forecasts of its defaults."""
    rows = []
    for record in records:
        if record.by_defaults:
            games = record.forecasts
            chances = pd.DataFrame({DEFAULTS: record.by_defaults, record.id: games.Pred})
            rows.append(_verdict(games, chances, record, len(record.trials)))
    return pd.DataFrame(rows, columns=VERDICT_COLUMNS)


def _against_the_first(records: list[Record]) -> pd.DataFrame:
    first, *others = records
    games, chances = side_by_side({record.id: record.forecasts for record in records})
    rows = []
    for record in others:
        trials = len(first.trials) + len(record.trials)
        rows.append(_verdict(games, chances[[first.id, record.id]], record, trials))
    return pd.DataFrame(rows, columns=VERDICT_COLUMNS)


def _verdict(
    games: pd.DataFrame, chances: pd.DataFrame, record: Record, trials: int
) -> dict[str, object]:
    """Of the second column against the first. Each trial had its chance to be the lucky one."""
    games = games.assign(Gender=record.gender)
    if (games.Day < DEADLINE).any():
        games = games.assign(Week=games.Day)
    comparison = Comparison(games, chances, record.metric, recipes=[record.id], tried=trials)
    (row,) = comparison.differences().to_dict("records")
    # A search that keeps the defaults has tested them, and found nothing better.
    verdict = "within noise" if row["verdict"] == "untested" else row["verdict"]
    numbers = {name: row[name] for name in ("games", "difference", "low", "high")}
    return {"id": record.id, "against": chances.columns[0], **numbers, "verdict": verdict}


def _latest_stages(records: list[Record]) -> list[Record]:
    """Without those whose trials are only the start of another's, or an older copy of them."""
    latest: list[Record] = []
    newest_first = records[::-1]
    for record in sorted(newest_first, key=lambda each: len(each.trials), reverse=True):
        if not any(_starts_with(other, record) for other in latest):
            latest.append(record)
    ids = {record.id for record in latest}
    return [record for record in records if record.id in ids]


def _starts_with(record: Record, start: Record) -> bool:
    if (record.gender, record.model.name) != (start.gender, start.model.name):
        return False
    for ours, theirs in zip(record.trials, start.trials, strict=False):
        same_loss = abs((ours.loss or 0) - (theirs.loss or 0)) < ROUNDING
        if ours.params != theirs.params or not same_loss:
            return False
    return True
