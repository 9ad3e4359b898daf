"""Apply a recipe's post-processing steps, and note what each one changed."""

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
    step: str
    rows: pd.DataFrame
    """The pairs that moved, with Before and After."""
    calibrates: bool


def apply_postprocessor(
    registered: Registered[Postprocessor],
    forecasts: pd.DataFrame,
    history: pd.DataFrame,
    snapshot: Snapshot,
    spread: float,
    options: Mapping[str, object],
) -> Floats:
    """`history` has each past game once, with its real Margin."""
    past = history[[*PAIR, "Won", "Pred"]].assign(ActualMargin=history.Margin)
    mirrored = past.assign(
        TeamA=past.TeamB,
        TeamB=past.TeamA,
        Won=1 - past.Won,
        Pred=1 - past.Pred,
        ActualMargin=-past.ActualMargin,
    )
    frames = [forecasts[[*PAIR, "Pred"]], pd.concat([past, mirrored], ignore_index=True)]
    # Margins follow from chances, so that a step which uses them keeps what earlier steps did.
    given = [frame.assign(Margin=to_margins(frame.Pred, spread)) for frame in frames]
    with registered.blamed(snapshot.season), one_thread():
        result = registered.plugin.function(*given, snapshot, **options)
    if isinstance(result, pd.Series) and not result.index.equals(forecasts.index):
        raise registered.fault(
            snapshot.season, "a Series that it returns must keep the index of `forecasts`."
        )
    return registered.chances(result, len(forecasts), snapshot.season)


def post_process(
    steps: Sequence[Step],
    registry: Registry,
    forecasts: pd.DataFrame,
    history: pd.DataFrame,
    snapshot: Snapshot,
    spread: float,
    metric: str,
    days: "pd.Series[int] | None" = None,
) -> tuple[pd.DataFrame, list[Change]]:
    """`days` gives each forecast's DayNum, in a regular season."""
    changes = []
    for number, step in enumerate(steps, 1):
        registered = registry.get(Postprocessor, step.name)
        rest = (history, snapshot, spread, registered.with_metric(step.options, metric))
        # A team's later games tell that it won its earlier ones. Built-in steps are checked not to look.
        if days is None or registered.built_in:
            after = apply_postprocessor(registered, forecasts, *rest)
        else:
            after = np.empty(len(forecasts))
            for day in days.unique():
                today = (days == day).to_numpy()
                after[today] = apply_postprocessor(registered, forecasts.loc[today], *rest)
        moved = np.abs(after - forecasts.Pred.to_numpy()) > NOTICEABLE
        rows = forecasts[PAIR].assign(Before=forecasts.Pred, After=after).loc[moved]
        changes.append(Change(step.name, rows, registered.plugin.calibrates))
        forecasts = forecasts.assign(Pred=after)
        if registered.plugin.calibrates and number < len(steps):
            history = history.assign(Pred=apply_postprocessor(registered, history, *rest))
    return forecasts, changes
