"""Share a forecast's margin among its inputs, for any model: each gets its Shapley value."""

from collections.abc import Callable
from itertools import permutations
from math import factorial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit import cache
from mmkit.data.forecast import Floats, to_margins
from mmkit.data.snapshot import Snapshot
from mmkit.forecasting.inputs import OPPONENT, OWN, WOMEN
from mmkit.forecasting.members import Trained
from mmkit.forecasting.pipeline import SeasonRun

ORDERS, FEW_ORDERS = 24, 2  # in which inputs are revealed, for one game and for many
SAMPLE = 100  # games behind an importance
Masks = NDArray[np.bool_]


def input_of(column: str) -> str:
    """A team's own value and its opponent's are one input."""
    return column.removesuffix(OWN).removesuffix(OPPONENT)


def shapley(count: int, margins: Callable[[Masks], Floats], orders: int) -> Floats:
    """`margins` takes a row for each choice of the inputs that are revealed, and gives a row for each."""
    if factorial(count) <= orders:
        ranks = np.array(list(permutations(range(count))))
    else:
        drawn = np.random.default_rng(0).permuted(
            np.tile(np.arange(count), (orders // 2, 1)), axis=1
        )
        ranks = np.concatenate([drawn, count - 1 - drawn])
    gains = [
        np.diff(margins(order < np.arange(count + 1)[:, None]), axis=0)[order] for order in ranks
    ]
    return np.asarray(np.mean(gains, axis=0))


def chances_knowing(trained: Trained, sides: Floats, inputs: list[str], revealed: Masks) -> Floats:
    """By choice and pair. On an input that is not revealed, the two teams are taken to be level."""
    places = [inputs.index(input_of(column)) for column in trained.training.columns]
    masked = np.where(revealed[:, None, places], sides[:, None], sides.mean(axis=0))
    return trained.fitted.chances(masked.reshape(2, -1, len(places))).reshape(len(revealed), -1)


def shares_of_margin(
    part: SeasonRun, sides: dict[str, Floats], guests: dict[str, float]
) -> pd.DataFrame:
    """The points that each input adds to the ensemble's margin, in each row of its models' `sides`.

    A member that is not a model counts as one more input if its chance is among `guests`, and is otherwise absent.
    """
    columns = [name for m in part.members if m.trained for name in m.trained.training.columns]
    inputs = [*dict.fromkeys(map(input_of, columns)), *guests]
    rows = next(iter(sides.values())).shape[1]

    def margins(revealed: Masks) -> Floats:
        chances = np.full((len(revealed), rows, len(part.members)), np.nan)
        for place, member in enumerate(part.members):
            if member.trained:
                chances[..., place] = chances_knowing(
                    member.trained, sides[member.title], inputs, revealed
                )
            elif member.title in guests:
                chances[..., place] = np.where(
                    revealed[:, [inputs.index(member.title)]], guests[member.title], 0.5
                )
        blended = part.blend(chances.reshape(-1, len(part.members)))
        return to_margins(blended, part.spread).reshape(len(revealed), rows)

    def share() -> cache.Arrays:
        return {"points": shapley(len(inputs), margins, ORDERS if rows == 1 else FEW_ORDERS).T}

    # Kept if the forecast is, so that a warm run need not fit its models again.
    models, blend = [member.trained for member in part.members if member.trained], part.blend
    made_by = [
        (m.title, m.trained and m.trained.folds.fingerprint(m.trained.params)) for m in part.members
    ]
    key = cache.digest("shares", made_by, *sides.values(), guests, blend.weights, blend.in_log_odds)
    keep = not blend.merge and all(model.folds.model.plugin.cache for model in models)
    shares = pd.DataFrame(cache.remember(key, share, keep)["points"], columns=inputs)
    return shares.drop(columns=WOMEN, errors="ignore")  # it is the same for both teams


def importances(trained: Trained) -> "pd.Series[float]":
    training = trained.training
    inputs = list(dict.fromkeys(map(input_of, training.columns)))
    sides = training.sides[:, :: max(len(training.margins) // SAMPLE, 1)]

    def margins(revealed: Masks) -> Floats:
        return to_margins(chances_knowing(trained, sides, inputs, revealed), training.spread)

    points = np.abs(shapley(len(inputs), margins, FEW_ORDERS)).mean(axis=1)
    return pd.Series(points, inputs, name="Points").sort_values(ascending=False)


RECENT = 10  # games
ABOUT = ["Rank", "Team", "Seed", "Record", f"Last {RECENT}", "Rating"]
NEGLIGIBLE = 1e-6  # points


def team_ratings(part: SeasonRun, snapshot: Snapshot) -> pd.DataFrame:
    """By TeamID, best first: ABOUT, then the parts of Rating, the points by which it beats an average team."""
    teams = snapshot.teams
    parts = pd.concat([_from_inputs(part, teams), _from_files(part, teams)], axis=1)
    parts = parts.loc[:, parts.abs().max() > NEGLIGIBLE].rename(
        columns=lambda n: f"{n} " if n in ABOUT else n
    )
    games = snapshot.games
    sides = [
        pd.DataFrame({"Day": games.DayNum, "Team": games[f"{side}TeamID"], "Won": side == "W"})
        for side in "WL"
    ]
    results = pd.concat(sides).sort_values("Day", kind="stable")
    rating = parts.sum(axis=1)
    about = [
        rating.rank(ascending=False, method="first").astype(int),
        snapshot.table("teams").set_index("TeamID").TeamName.reindex(teams),
        (snapshot.field.lines if snapshot.field else pd.Series(dtype=int))
        .reindex(teams)
        .astype("Int64"),
        _records(results, teams),
        _records(results.groupby("Team").tail(RECENT), teams),
        rating,
    ]
    return pd.concat(about, axis=1, keys=ABOUT).join(parts).sort_values("Rank")


def _records(results: pd.DataFrame, teams: "pd.Index[int]") -> "pd.Series[str]":
    tally = results.groupby("Team").Won.agg(["sum", "size"]).reindex(teams, fill_value=0)
    return tally["sum"].astype(str) + "-" + (tally["size"] - tally["sum"]).astype(str)


def _from_inputs(part: SeasonRun, teams: "pd.Index[int]") -> pd.DataFrame:
    models = [(m.title, m.trained, m.inputs) for m in part.members if m.trained and m.inputs]
    sides = {
        title: inputs.against_average(trained.training.columns) for title, trained, inputs in models
    }
    shares = shares_of_margin(part, sides, {}).set_axis(teams)
    pieces = {name: table for _, _, inputs in models for name, table in inputs.pieces().items()}
    split = [
        _split(share, pieces[name]) if name in pieces else share.to_frame()
        for name, share in shares.items()
    ]
    return pd.concat(split, axis=1)


def _split(share: "pd.Series[float]", pieces: pd.DataFrame) -> pd.DataFrame:
    """Pieces add up to a feature, so each gets the slope that the feature has. The first takes what is left."""
    pieces = pieces.reindex(share.index)
    pieces = (pieces - pieces.mean()).fillna(0)
    total = pieces.sum(axis=1)
    scaled = pieces * float(total @ share / max(total @ total, NEGLIGIBLE))
    scaled.iloc[:, 0] += share - scaled.sum(axis=1)
    return scaled


def _from_files(part: SeasonRun, teams: "pd.Index[int]") -> pd.DataFrame:
    """What other members and users' files did to each team's margins, on average. Calibration moves no team."""
    pairs = part.table
    opponents = (
        pairs.TeamA.value_counts().add(pairs.TeamB.value_counts(), fill_value=0).reindex(teams)
    )

    def mean_change(rows: pd.DataFrame, before: Floats, after: Floats) -> "pd.Series[float]":
        change = to_margins(after, part.spread) - to_margins(before, part.spread)
        by_team = (
            pd.Series(np.append(change, -change)).groupby(np.append(rows.TeamA, rows.TeamB)).sum()
        )
        return by_team.reindex(teams).div(opponents).fillna(0)

    columns = {}
    if guests := [member.title for member in part.members if not member.trained]:
        chances = np.column_stack([member.chances for member in part.members])
        alone = np.where([member.trained is None for member in part.members], np.nan, chances)
        columns[" and ".join(guests)] = mean_change(pairs, part.blend(alone), part.blend(chances))
    for change in part.changes:
        if not change.calibrates:
            moved = mean_change(
                change.rows, change.rows.Before.to_numpy(), change.rows.After.to_numpy()
            )
            columns[change.step] = moved + columns.get(change.step, 0)
    return pd.DataFrame(columns, teams)
