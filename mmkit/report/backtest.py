"""The page and the JSON of a backtest."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import pandas as pd

from mmkit.data.conventions import span_of
from mmkit.experiment.backtest import Backtest
from mmkit.experiment.comparison import Comparison
from mmkit.report.page import METRIC_NAMES, Grid, Page, Section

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
    comparison = backtest.comparison
    differences = comparison.differences()
    # A file that covers only some of the games has no mean to set beside the others'.
    losses = comparison.losses.dropna(axis=1)
    sections = [
        _mean_scores(comparison, losses),
        *_differences(backtest, differences, reference=losses.columns[0]),
        _by_season(comparison, losses),
    ]
    answer = "\n".join(_answer(backtest, differences))
    return Page(_title(backtest), answer, sections, backtest.notes, partial(_json, backtest))


def _json(backtest: Backtest) -> dict[str, object]:
    comparison = backtest.comparison
    return {
        "metric": comparison.metric,
        "method": _method(backtest),
        "simulated": backtest.simulated,
        "games": len(comparison.games),
        "overall": comparison.losses.mean().to_dict(),
        "by_gender": comparison.scores("Gender").to_dict(),
        "by_season": comparison.scores("Season").to_dict(),
        "differences": comparison.differences().to_dict("records"),
        "suspects": dict(comparison.suspects),
        "like_with_like": list(comparison.like_with_like),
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


def _differences(backtest: Backtest, differences: pd.DataFrame, reference: str) -> list[Section]:
    how_to_read = [INTERVAL, GROUPS] if backtest.games == "regular" else [INTERVAL]
    sections = []
    for entrant, rows in differences.groupby("entrant", sort=False):
        title = f"'{entrant}' against '{reference}'"
        if entrant in backtest.comparison.like_with_like:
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


def _answer(backtest: Backtest, differences: pd.DataFrame) -> Iterator[str]:
    comparison = backtest.comparison
    overall = differences[differences.who == "all"]
    yield _headline(comparison, overall)
    for row in overall.to_dict("records"):
        yield _verdict(comparison, row["entrant"], row["games"], row["difference"], row["verdict"])
        if row["entrant"] in comparison.like_with_like:
            yield LIKE_WITH_LIKE

    undecided = (overall.verdict == "within noise") & overall.entrant.isin(backtest.recipes)
    if backtest.games == "tournaments" and undecided.any():
        yield ASK_THE_REGULAR_SEASON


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
