"""Order and apply a recipe's post-processing steps, and note what each one changed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from msgspec.structs import replace

from mmkit.data.conventions import GENDERS
from mmkit.data.forecast import PAIR, Floats, to_margins
from mmkit.data.snapshot import Snapshot
from mmkit.errors import MmkitError
from mmkit.markets.reading import read_market
from mmkit.notes import gathering, notice
from mmkit.plugin.kinds import Postprocessor
from mmkit.plugin.registry import Registered, Registry
from mmkit.recipes.schema import Recipe, Step
from mmkit.workers import one_thread

NOTICEABLE = 5e-7  # less would not show in a submission

# Each of these already knows what those before it say, so in another order that would count twice.
ADJUSTMENTS, FUTURES, LINES = range(3)


@dataclass(frozen=True)
class Change:
    """What one step did to a forecast."""

    step: str
    rows: pd.DataFrame
    """The pairs that moved, with Before and After."""
    calibrates: bool
    label: str
    """What a report calls the step."""


def with_markets_last(recipe: Recipe) -> Recipe:
    """The recipe with `adjust` before prices on teams, and both before lines.

    An entry's manifest then records the order in which its steps really ran.
    """
    halves = {}
    for gender in GENDERS:
        settings = recipe.as_written(gender)
        models = []
        for model in settings.models:
            if model.recipe:
                model = replace(model, recipe=with_markets_last(model.recipe))
            models.append(model)
        halves[gender] = replace(settings, models=models, post=_markets_last(settings.post))
    return replace(recipe, **halves)


def _markets_last(steps: Sequence[Step]) -> list[Step]:
    """A step moves ahead of the first market that knows its news. The others keep their order."""
    ordered: list[Step] = []
    for step in steps:
        markets = [earlier for earlier in ordered if _knows_the_news_of(earlier, step)]
        if not markets:
            ordered.append(step)
            continue
        ordered.insert(ordered.index(markets[0]), step)
        notice(
            "The steps are reordered: injuries first, then prices on teams, then lines. A market "
            "already allows for what comes before it, which would otherwise count twice."
        )
    return ordered


def _knows_the_news_of(market: Step, step: Step) -> bool:
    if market.name != "odds" or step.name not in ("adjust", "odds"):
        return False
    try:
        return _kind_of_news(market) > _kind_of_news(step)
    except (KeyError, MmkitError):  # a file is missing or wrong, as the step itself will say
        return False


def _kind_of_news(step: Step) -> int:
    if step.name == "adjust":
        return ADJUSTMENTS
    with gathering(quietly=True):  # the step says how it reads its file, if it is run
        sheet = read_market(step.options["file"])
    return LINES if "Opponent" in sheet.cells else FUTURES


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
