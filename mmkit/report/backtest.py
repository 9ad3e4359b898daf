"""The page and the JSON of a backtest."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mmkit.data.conventions import span_of
from mmkit.experiment.comparison import Comparison
from mmkit.experiment.records import Experiment
from mmkit.report.page import METRIC_NAMES, Grid, Page, Section

if TYPE_CHECKING:
    from mmkit.experiment.backtest import Backtest

COIN_FLIP = {"brier": "0.25", "log_loss": "0.69"}
SHORTER = {"good teams, neutral court": "good, neutral"}
ASK_THE_REGULAR_SEASON = (
    "Tournaments are too few to separate these recipes. Run the same backtest with --games regular "
    '(in Python, games="regular"), which has thirty times as many games.'
)
LIKE_WITH_LIKE = (
    "  Some earlier games lack a feature, so for this verdict both learnt only from the games that "
    "have it. The mean scores below are those of the recipes as they are."
)
INTERVAL = "Below zero is better. A difference within its +/- (a 95% interval) may be luck."
GROUPS = (
    "The intervals allow for games that share a team or a week. Good teams are the top third, and "
    "their games on neutral courts are the most like a tournament's."
)


def backtest_page(backtest: Backtest) -> Page:
    """Who did best, each entrant's verdict, and the scores behind those."""
    sections = comparison_sections(backtest.comparison, backtest.games == "regular")
    if backtest.experiments:
        sections.append(_recorded(backtest))
    answer = "\n".join(_answer(backtest))
    return Page(_title(backtest), answer, sections, backtest.notes, partial(_json, backtest))


def comparison_sections(comparison: Comparison, regular: bool) -> list[Section]:
    """The mean scores, the differences from the reference, and the scores by season."""
    # A file that covers only some of the games has no mean to set beside the others'.
    losses = comparison.losses.dropna(axis=1)
    return [
        _mean_scores(comparison, losses),
        *_differences(comparison, regular),
        _by_season(comparison, losses),
    ]


def comparison_lines(comparison: Comparison, tried: int) -> Iterator[str]:
    """Who did best, and each entrant's verdict, which allows for so many ideas `tried`."""
    differences = comparison.differences()
    overall = differences[differences.who == "all"]
    yield _headline(comparison, overall)
    for row in overall.to_dict("records"):
        yield _verdict(comparison, row["entrant"], row["games"], row["difference"], row["verdict"])
        if row["entrant"] in comparison.like_with_like:
            yield LIKE_WITH_LIKE
    if tried > 1:
        yield (
            f"The recipes' verdicts and intervals allow for the {tried:,} ideas that have been "
            "tried on these games, since the best of many gains by luck alone."
        )


def comparison_json(comparison: Comparison) -> dict[str, object]:
    """What a backtest's JSON shares with that of several experiments."""
    return {
        "metric": comparison.metric,
        "games": len(comparison.games),
        "overall": comparison.losses.mean().to_dict(),
        "by_gender": comparison.scores("Gender").to_dict(),
        "by_season": comparison.scores("Season").to_dict(),
        "differences": comparison.differences().to_dict("records"),
        "suspects": dict(comparison.suspects),
        "like_with_like": list(comparison.like_with_like),
    }


def standings(rows: pd.DataFrame) -> pd.DataFrame:
    """Experiments' rows, as pages show them."""
    table = rows[["id", "name", "score", "difference"]].copy()
    table["+/-"] = rows.high - rows.difference
    table["verdict"] = rows.verdict.mask(rows.is_default, "")
    table.loc[rows.is_default, ["difference", "+/-"]] = np.nan
    return table


def against_default(row: pd.Series[Any], experiment: Experiment) -> Iterator[str]:
    """An experiment's verdict, in words."""
    name = f"'{experiment.name}'"
    if experiment.is_default:
        return
    if experiment.gap is None:
        yield f"{name} has no verdict, since 'default' could not forecast these games."
        return
    if row.verdict == "untested":
        yield f"{name} is untested: it forecast every game as 'default' did."
        return

    direction = "behind" if row.difference > 0 else "ahead of"
    yield (
        f"{name} is {abs(row.difference):.5f} {direction} 'default', give or take "
        f"{row.high - row.difference:.5f}: {row.verdict}."
    )
    if experiment.suspect:
        yield f"  {experiment.suspect}"
    if experiment.like_with_like:
        yield "  Some earlier games lack a feature, so for this both learnt only from the others."


def _answer(backtest: Backtest) -> Iterator[str]:
    yield from comparison_lines(backtest.comparison, backtest.tried)
    differences = backtest.comparison.differences()
    of_recipes = differences[
        (differences.who == "all") & differences.entrant.isin(backtest.recipes)
    ]
    verdicts = list(of_recipes.verdict)

    # Unless `default` was the reference, the lines above do not say how an idea stands against it.
    experiments = list(backtest.experiments.values())
    if experiments and not experiments[0].is_default:
        for (_, row), experiment in zip(backtest.table.iterrows(), experiments, strict=True):
            yield from against_default(row, experiment)
        verdicts += list(backtest.table.verdict[~backtest.table.is_default])

    if backtest.games == "tournaments" and "within noise" in verdicts:
        yield ASK_THE_REGULAR_SEASON


def _recorded(backtest: Backtest) -> Section:
    table = pd.DataFrame({"id": backtest.table.id, "entrant": list(backtest.experiments)})
    how_to_use = "`mmkit experiments` ranks them with the rest, and `--recipe ID` runs one again."
    return Section("Recorded as", [Grid(table), how_to_use])


def _json(backtest: Backtest) -> dict[str, object]:
    rows = backtest.table.assign(entrant=list(backtest.experiments))
    return comparison_json(backtest.comparison) | {
        "method": _method(backtest),
        "simulated": backtest.simulated,
        "experiments": rows.to_dict("records"),
        "tried": backtest.tried,
        "warnings": backtest.warnings,
    }


def _method(backtest: Backtest) -> str:
    return "leave-one-season-out" if backtest.leave_one_out else "walk-forward"


def _title(backtest: Backtest) -> str:
    games = "late regular seasons" if backtest.games == "regular" else "tournaments"
    seasons = span_of(backtest.comparison.games.Season)
    title = f"{_method(backtest).capitalize()} backtest, {games} {seasons}"
    return f"{title} (SIMULATED)" if backtest.simulated else title


def _mean_scores(comparison: Comparison, losses: pd.DataFrame) -> Section:
    means = {SHORTER.get(who, who): losses[rows].mean() for who, rows in comparison.groups.items()}
    table = pd.DataFrame(means).reset_index(names="entrant")
    return Section(f"Mean {METRIC_NAMES[comparison.metric]}", [Grid(table)])


def _differences(comparison: Comparison, regular: bool) -> list[Section]:
    reference = comparison.forecasts.columns[0]
    how_to_read = [INTERVAL, GROUPS] if regular else [INTERVAL]
    sections = []
    for entrant, rows in comparison.differences().groupby("entrant", sort=False):
        title = f"'{entrant}' against '{reference}'"
        if entrant in comparison.like_with_like:
            title += ", both learning from the same games"
        table = pd.DataFrame(
            {
                "who": rows.who.replace(SHORTER),
                "difference": rows.difference,
                "+/-": rows.high - rows.difference,
                "verdict": rows.verdict,
                "games": rows.games,
            }
        )
        grid = Grid(table, {"difference": "+z.4f", "games": ","})
        sections.append(Section(title, [grid, *how_to_read]))
        how_to_read = []  # once is enough
    return sections


def _by_season(comparison: Comparison, losses: pd.DataFrame) -> Section:
    scores = comparison.scores("Season", "Gender")[losses.columns]
    table = scores.rename_axis(["season", "who"]).reset_index(allow_duplicates=True)
    return Section("By season", [Grid(table)])


def _headline(comparison: Comparison, overall: pd.DataFrame) -> str:
    """Who did best of those that can be trusted, counting lines on the games that they cover."""
    # Such an entrant may have the lowest score only because it learnt from fewer seasons.
    no_gain = (overall.verdict == "untested") | (overall.difference > 0)
    flattered = overall.entrant[no_gain & overall.entrant.isin(list(comparison.like_with_like))]
    losses = comparison.losses.drop(columns=[*comparison.suspects, *flattered])

    aside = ""
    if comparison.suspects:
        aside = "Leaving aside what is suspect, "
    elif len(flattered):
        aside = "Comparing like with like, "
    metric = METRIC_NAMES[comparison.metric]
    scale = f"Lower is better, and a coin flip scores {COIN_FLIP[comparison.metric]}."

    on_every_game = losses.dropna(axis=1).mean()
    best = str(on_every_game.idxmin())
    for name in losses.columns.drop(on_every_game.index):
        covered = losses[[name, best]].dropna()
        means = covered.mean()
        if means[name] < means[best]:
            return (
                f"{aside}'{name}' did best on the {len(covered):,} games that it covers, with a "
                f"{metric} of {means[name]:.4f} against {means[best]:.4f} for '{best}'. {scale}"
            )
    return (
        f"{aside}'{best}' did best on {len(losses):,} games, "
        f"with a {metric} of {on_every_game.min():.4f}. {scale}"
    )


def _verdict(comparison: Comparison, name: str, games: int, gap: float, verdict: str) -> str:
    first = comparison.forecasts.columns[0]
    reference = f"'{first}'"
    entrant = f"'{name}'"
    if games < len(comparison.games):
        entrant = f"On the {games:,} games that it covers, the {name}"
    direction = "behind" if gap > 0 else "ahead of"
    standing = f"{abs(gap):.4f} {direction} {reference}"

    if verdict == "untested":
        return (
            f"{entrant} is untested: it forecast every game as {reference} did, so its change was "
            "never used. A feature is left out where it is empty, adds nothing new or gives no "
            "team an edge. An option such as --half-life changes every entrant, so to test one, "
            "compare two recipe files."
        )
    if verdict == "suspect" and gap < 0:
        return f"{entrant} is {standing}, but is suspect. {comparison.suspects[name]}"
    if verdict == "suspect":
        return f"{entrant} is {standing}, which is suspect. {comparison.suspects[first]}"
    if verdict != "within noise":
        size = f"{abs(gap):.4f}" if round(gap, 4) else "less than 0.0001"
        return f"{entrant} is clearly {verdict} than {reference}, by {size}."
    if round(gap, 4):
        return f"{entrant} is {standing}, which may be luck."
    return f"{entrant} is level with {reference}."
