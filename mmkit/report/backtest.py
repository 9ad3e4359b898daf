"""The page that `backtest` prints and writes."""

from collections.abc import Iterator

import pandas as pd

from mmkit.data.conventions import span_of
from mmkit.evaluation.backtest import Backtest
from mmkit.evaluation.comparison import Comparison
from mmkit.report.page import METRIC_NAMES, Grid, Page, Section

COIN_FLIP = {"brier": "0.25", "log_loss": "0.69"}
SHORTER = {"good teams, neutral court": "good, neutral"}
ASK_THE_REGULAR_SEASON = (
    "Tournaments are too few to separate these recipes. Run the same backtest with --games regular "
    '(in Python, games="regular"), which has thirty times as many games.'
)
LIKE_WITH_LIKE = (
    "  Some earlier games lack a feature, so for this verdict both learnt only from the games that have it. "
    "The mean scores below are those of the recipes as they are."
)
INTERVAL = "Below zero is better. A difference within its +/- (a 95% interval) may be luck."
GROUPS = (
    "The intervals allow for games that share a team or a week. Good teams are the top third, and their games on "
    "neutral courts are the most like a tournament's."
)


def backtest_page(backtest: Backtest) -> Page:
    comparison, regular = backtest.comparison, backtest.games == "regular"
    whole, differences = comparison.losses.dropna(axis=1), comparison.differences()
    scores = pd.DataFrame(
        {SHORTER.get(who, who): whole[rows].mean() for who, rows in comparison.groups.items()}
    )
    by_season = comparison.scores("Season", "Gender")[whole.columns].rename_axis(["season", "who"])
    notes = [INTERVAL, GROUPS] if regular else [INTERVAL]
    sections = [
        Section(
            f"Mean {METRIC_NAMES[comparison.metric]}", [Grid(scores.reset_index(names="entrant"))]
        )
    ]
    for place, (entrant, rows) in enumerate(differences.groupby("entrant", sort=False)):
        title = f"'{entrant}' against '{whole.columns[0]}'"
        if entrant in comparison.like_with_like:
            title += ", both learning from the same games"
        sections.append(Section(title, [_paired(rows), *(notes if place == 0 else [])]))
    sections.append(Section("By season", [Grid(by_season.reset_index(allow_duplicates=True))]))
    title = "Leave-one-season-out" if backtest.leave_one_out else "Walk-forward"
    title += f" backtest, {'late regular seasons' if regular else 'tournaments'} {span_of(comparison.games.Season)}"
    if backtest.simulated:
        title += " (SIMULATED)"
    return Page(title, "\n".join(_answer(backtest, differences)), sections, backtest.notes)


def _paired(rows: pd.DataFrame) -> Grid:
    columns = {
        "who": rows.who.replace(SHORTER),
        "difference": rows.difference,
        "+/-": rows.high - rows.difference,
    }
    table = pd.DataFrame(columns | {"verdict": rows.verdict, "games": rows.games})
    return Grid(table, {"difference": "+z.4f", "games": ","})


def _answer(backtest: Backtest, differences: pd.DataFrame) -> Iterator[str]:
    comparison = backtest.comparison
    rows = differences[differences.who == "all"]
    yield _headline(comparison, rows)
    for name, games, gap, verdict in zip(
        rows.entrant, rows.games, rows.difference, rows.verdict, strict=True
    ):
        yield _verdict(comparison, name, games, gap, verdict)
        if name in comparison.like_with_like:
            yield LIKE_WITH_LIKE
    undecided = rows[(rows.verdict == "within noise") & rows.entrant.isin(backtest.recipes)]
    if backtest.games == "tournaments" and len(undecided):
        yield ASK_THE_REGULAR_SEASON


def _headline(comparison: Comparison, rows: pd.DataFrame) -> str:
    """Who did best of those that can be trusted, counting the lines on the games that they cover."""
    # Such an entrant may have the lowest score only because it learnt from fewer seasons.
    no_gain = (rows.verdict == "untested") | (rows.difference > 0)
    flattered = rows.entrant[no_gain & rows.entrant.isin(list(comparison.like_with_like))]
    losses = comparison.losses.drop(columns=[*comparison.suspects, *flattered])
    metric = METRIC_NAMES[comparison.metric]
    scale = f"Lower is better, and a coin flip scores {COIN_FLIP[comparison.metric]}."
    aside = ""
    if comparison.suspects:
        aside = "Leaving aside what is suspect, "
    elif len(flattered):
        aside = "Comparing like with like, "
    overall = losses.dropna(axis=1).mean()
    best = str(overall.idxmin())
    for name in losses.columns.drop(overall.index):
        covered = losses[[name, best]].dropna()
        means = covered.mean()
        if means[name] < means[best]:
            return (
                f"{aside}'{name}' did best on the {len(covered):,} games that it covers, with a "
                f"{metric} of {means[name]:.4f} against {means[best]:.4f} for '{best}'. {scale}"
            )
    return f"{aside}'{best}' did best on {len(losses):,} games, with a {metric} of {overall.min():.4f}. {scale}"


def _verdict(comparison: Comparison, name: str, games: int, gap: float, verdict: str) -> str:
    first = comparison.forecasts.columns[0]
    reference = f"'{first}'"
    entrant = f"'{name}'"
    if games < len(comparison.games):
        entrant = f"On the {games:,} games that it covers, the {name}"
    standing = f"{abs(gap):.4f} {'behind' if gap > 0 else 'ahead of'} {reference}"

    if verdict == "untested":
        return (
            f"{entrant} is untested: it forecast every game as {reference} did, so its change was never "
            "used. A feature is left out where it is empty, adds nothing new or gives no team an edge."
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
