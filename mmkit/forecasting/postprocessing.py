"""Apply a recipe's post-processing steps, and note what each one changed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mmkit.data.forecast import PAIR, Floats, to_margins
from mmkit.data.snapshot import Snapshot
from mmkit.plugin.kinds import Postprocessor
from mmkit.plugin.registry import Registered, Registry
from mmkit.recipes.schema import Step
from mmkit.workers import one_thread

NOTICEABLE = 5e-7  # less would not show in a submission


@dataclass(frozen=True)
class Change:
    """What one step did to a forecast."""

    step: str
    rows: pd.DataFrame
    """The pairs that moved, with Before and After."""
    calibrates: bool
    label: str
    """What a report calls the step."""


def post_process(
    steps: Sequence[Step],
    registry: Registry,
    forecasts: pd.DataFrame,
    history: pd.DataFrame,
    snapshot: Snapshot,
    spread: float,
    facts: Mapping[str, object],
) -> tuple[pd.DataFrame, list[Change]]:
    """The pairs with their new Pred, and what each step changed.

    In a regular season, `forecasts` has DayNum. A step may ask for any of the run's `facts`.
    """
    changes = []
    for number, step in enumerate(steps, 1):
        registered = registry.get(Postprocessor, step.name)
        options = registered.with_facts(step.options, facts)

        after = np.empty(len(forecasts))
        for rows in _batches(forecasts, registered):
            batch = forecasts.loc[rows]
            after[rows] = apply_postprocessor(registered, batch, history, snapshot, spread, options)

        moved = np.abs(after - forecasts.Pred.to_numpy()) > NOTICEABLE
        moves = forecasts[PAIR].assign(Before=forecasts.Pred, After=after).loc[moved]
        plugin = registered.plugin
        changes.append(Change(step.name, moves, plugin.calibrates, plugin.label or step.name))
        forecasts = forecasts.assign(Pred=after)

        # The next step must learn from forecasts like those that it is given.
        if plugin.calibrates and number < len(steps):
            calibrated = apply_postprocessor(
                registered, history, history, snapshot, spread, options
            )
            history = history.assign(Pred=calibrated)
    return forecasts.drop(columns="DayNum", errors="ignore"), changes


def _batches(
    forecasts: pd.DataFrame, registered: Registered[Postprocessor]
) -> list[slice | np.ndarray]:
    """The rows that a step is shown together."""
    # A team's later games tell that it won its earlier ones. Built-in steps are tested not to look.
    if "DayNum" not in forecasts or registered.built_in:
        return [slice(None)]
    return [(forecasts.DayNum == day).to_numpy() for day in forecasts.DayNum.unique()]


def apply_postprocessor(
    registered: Registered[Postprocessor],
    forecasts: pd.DataFrame,
    history: pd.DataFrame,
    snapshot: Snapshot,
    spread: float,
    options: Mapping[str, object],
) -> Floats:
    """One step's new chances. `history` has each past game once, with its real Margin."""
    past = history[[*PAIR, "Won", "Pred"]].assign(ActualMargin=history.Margin)
    swapped = past.assign(
        TeamA=past.TeamB,
        TeamB=past.TeamA,
        Won=1 - past.Won,
        Pred=1 - past.Pred,
        ActualMargin=-past.ActualMargin,
    )
    past = pd.concat([past, swapped], ignore_index=True)

    # Margins follow from chances, so that a step which uses them keeps what earlier steps did.
    past = past.assign(Margin=to_margins(past.Pred, spread))
    asked = forecasts[[*PAIR, "Pred"]].assign(Margin=to_margins(forecasts.Pred, spread))
    with registered.blamed(snapshot.season), one_thread():
        result = registered.plugin.function(asked, past, snapshot, **options)

    if isinstance(result, pd.Series) and not result.index.equals(forecasts.index):
        raise registered.fault(
            snapshot.season, "a Series that it returns must keep the index of `forecasts`."
        )
    return registered.chances(result, len(forecasts), snapshot.season)
