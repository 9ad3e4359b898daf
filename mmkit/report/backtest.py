"""The page and the JSON of a backtest."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mmkit.data.conventions import GENDERS, span_of
from mmkit.experiment.comparison import Comparison
from mmkit.experiment.records import Experiment
from mmkit.recipes.schema import Recipe
from mmkit.report.page import Grid, Page, Section
from mmkit.report.words import (
    METRIC_NAMES,
    SCORE,
    ahead_or_behind,
    capitalised,
    decimals_to_tell,
    gap_and_margin,
    in_words,
    labelled,
)

if TYPE_CHECKING:
    from mmkit.experiment.backtest import Backtest

COIN_FLIP = {"brier": "0.25", "log_loss": "0.69"}
KINDS_OF_GAME = {
    "all": "All games",
    "men": "Men's games",
    "women": "Women's games",
    "good teams": "Between top teams",
    "good teams, neutral court": "Top teams on a neutral court",
}
ASK_THE_REGULAR_SEASON = (
    'Run the same backtest with `--games regular` (in Python, games="regular"), which has thirty '
    "times as many games."
)
WHY_UNTESTED = "A feature is left out where it is empty, adds nothing new or gives no team an edge."
WHY_THE_SAME = "An option such as --half-life replaces that key in every recipe of a backtest."
LIKE_WITH_LIKE = (
    "  Some earlier games lack a feature, so for this verdict both learnt only from the games that "
    "have it. The mean scores below are those of the recipes as they are."
)
INTERVAL = (
    'Below zero is better. A difference that is smaller than its "give or take" is within noise: '
    "it may be luck."
)
METHOD = (
    'A score measures how far the chances were from what happened. "Give or take" is half the '
    "width of a 95% interval for the difference, from the two forecasts of each game."
)
BY_KIND = (
    "The intervals by kind of game are wider, since among several kinds one may stand out by luck."
)
GROUPS = (
    "The intervals allow for games that share a team or a week. Top teams are the best third, and "
    "their games on neutral courts are the most like a tournament's."
)
FORWARD = "Each season was forecast from earlier ones alone, as a real entry is (walk-forward)."
LEAVE_ONE_OUT = "Each season was forecast from all the others, so from later ones too."


def backtest_page(backtest: Backtest) -> Page:
    """Who did best, each entrant's verdict, and the scores behind those."""
    how = LEAVE_ONE_OUT if backtest.leave_one_out else FORWARD
    sections = comparison_sections(backtest.comparison, backtest.games == "regular", [how])
    if _is_one_idea(backtest):
        if len(backtest.comparison.forecasts.columns) == 2:  # the other is only the benchmark
            sections = [replace(section, detail=True) for section in sections]
        sections.insert(0, _against_default_section(backtest))
    if backtest.experiments:
        sections.append(_recorded(backtest))
    answer = "\n".join(_answer(backtest))
    return Page(_title(backtest), answer, sections, backtest.notes, partial(_json, backtest))


def comparison_sections(
    comparison: Comparison, regular: bool, method: Sequence[str] = ()
) -> list[Section]:
    """The differences from the reference, the scores behind them, and the method."""
    # A file that covers only some of the games has no mean to set beside the others'.
    losses = comparison.losses.dropna(axis=1)
    method = [*method, METHOD, GROUPS] if regular else [*method, METHOD]
    if len(comparison.groups) > 1:
        method.append(BY_KIND)
    return [
        *_differences(comparison),
        _mean_scores(comparison, losses),
        _by_season(comparison, losses),
        Section("How this was judged", method, folded=True),
    ]


def differences_grid(labels: pd.DataFrame, rows: pd.DataFrame, more: pd.DataFrame) -> Grid:
    """A chart of the `rows`' differences and intervals, between `labels` and `more` columns."""
    margins = rows.high - rows.difference
    decimals = decimals_to_tell(rows.difference, margins)
    figures = {"Verdict": rows.verdict, "Difference": rows.difference, "Give or take": margins}
    table = pd.concat([labels, pd.DataFrame(figures), more], axis=1)
    table["Give or take"] = margins.where(np.isfinite(margins))  # one game has no interval
    formats = {"Difference": f"+z.{decimals}f", "Give or take": f".{decimals}f", "Games": ","}
    return Grid(table, formats, intervals=rows)


def comparison_lines(
    comparison: Comparison, tried: int, twins: Collection[str] = ()
) -> Iterator[str]:
    """Each entrant's verdict, which allows for so many ideas `tried`, and who did best.

    The `twins` are the same recipe as the reference.
    """
    yield from _verdict_lines(comparison, twins)
    yield f"  {_headline(comparison)}"
    yield from _luck_line(tried)


def _overall(comparison: Comparison) -> pd.DataFrame:
    differences = comparison.differences()
    return differences[differences.who == "all"]


def _verdict_lines(comparison: Comparison, twins: Collection[str] = ()) -> Iterator[str]:
    reference = comparison.forecasts.columns[0]
    for _, row in _overall(comparison).iterrows():
        if row.entrant in twins:
            yield f"'{row.entrant}' is the same recipe as '{reference}'. {WHY_THE_SAME}"
        else:
            yield _verdict(comparison, row)
        if row.entrant in comparison.like_with_like:
            yield LIKE_WITH_LIKE


def _luck_line(tried: int) -> Iterator[str]:
    if tried > 1:
        yield (
            "  Try enough ideas, and one wins by luck. The verdicts allow for the "
            f"{tried:,} ideas that have been tried on any of these games."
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


def against_default(row: pd.Series[Any], experiment: Experiment) -> Iterator[str]:
    """An experiment's verdict, in words."""
    name = f"'{experiment.name}'"
    if experiment.is_default:
        return
    if experiment.gap is None:
        yield f"{name} has no verdict, since 'default' could not forecast these games."
        return
    if row.verdict == "untested":
        yield f"{name} is untested: it forecast every game as 'default' did. {WHY_UNTESTED}"
        return

    direction = ahead_or_behind(row.difference)
    gap, margin = gap_and_margin(row.difference, row.high)
    yield f"{name} is {gap} {direction} 'default', give or take {margin}: {row.verdict}."
    if experiment.suspect:
        yield f"  {experiment.suspect}"
    if experiment.like_with_like:
        yield "  Some earlier games lack a feature, so for this both learnt only from the others."


def _is_one_idea(backtest: Backtest) -> bool:
    """Whether its only recipe is not `default`. The question is then how the two compare."""
    if len(backtest.recipes) > 1 or not backtest.experiments:
        return False
    (experiment,) = backtest.experiments.values()
    return not experiment.is_default and experiment.gap is not None


def _answer(backtest: Backtest) -> Iterator[str]:
    comparison = backtest.comparison
    if _is_one_idea(backtest):
        yield from _lines_against_default(backtest)
        score = f"{METRIC_NAMES[comparison.metric]} is {backtest.table.score.item():{SCORE}}"
        yield f"  Its {score} on {len(comparison.games):,} games. {_scale(comparison)}"
        yield from _luck_line(backtest.tried)
        yield from _verdict_lines(comparison)
    else:
        # With one recipe the verdicts are about files and benchmarks, which are no ideas.
        tried = backtest.tried if len(backtest.recipes) > 1 else 1
        yield from comparison_lines(comparison, tried, _twins(backtest))
        yield from _lines_against_default(backtest)

    if names := _for_the_regular_season(backtest):
        yield f"  Tournaments are too few to judge {in_words(names)}. {ASK_THE_REGULAR_SEASON}"


def _twins(backtest: Backtest) -> list[str]:
    """The entrants that were recorded as the same experiment as the reference."""
    ids = {name: experiment.id for name, experiment in backtest.experiments.items()}
    reference = ids.get(backtest.recipes[0])
    return [name for name, id in ids.items() if id == reference]


def _lines_against_default(backtest: Backtest) -> Iterator[str]:
    """How each recipe stands against `default`, unless that was the reference anyway."""
    experiments = list(backtest.experiments.values())
    if experiments and not experiments[0].is_default:
        by_id = {experiment.id: experiment for experiment in experiments}
        for _, row in backtest.table.drop_duplicates("id").iterrows():
            yield from against_default(row, by_id[row.id])


def _for_the_regular_season(backtest: Backtest) -> list[str]:
    """The recipes that tournaments left in doubt, and that regular seasons could judge."""
    if backtest.games == "regular":
        return []
    overall = _overall(backtest.comparison)
    table = backtest.table
    is_idea_in_doubt = (table.verdict == "within noise") & ~table.is_default
    in_doubt = set(overall.entrant[overall.verdict == "within noise"])
    in_doubt |= set(compress(backtest.experiments, is_idea_in_doubt))
    return [
        f"'{name}'"
        for name, experiment in backtest.experiments.items()
        if name in in_doubt and not _needs_the_tournament(experiment.recipe)
    ]


def _needs_the_tournament(recipe: Recipe) -> bool:
    """Whether it uses seeds or a user's table, which are seldom known before the deadline."""
    for gender in GENDERS:
        settings = recipe[gender]
        steps = [*recipe.features_of(gender), *settings.post]
        if any(step.name == "seed" or step.files for step in steps):
            return True
        if settings.outside or any(model.borrowed for model in settings.models):
            return True
    return any(map(_needs_the_tournament, recipe.inner_recipes))


def _against_default_section(backtest: Backtest) -> Section:
    rows = backtest.table
    names = rows["name"].to_frame("Forecast")
    grid = differences_grid(names, rows, pd.DataFrame({"Score": rows.score, "Games": rows.games}))
    return Section("Against 'default'", [grid, INTERVAL])


def _recorded(backtest: Backtest) -> Section:
    table = pd.DataFrame({"ID": backtest.table.id, "Forecast": list(backtest.experiments)})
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
    title = f"Backtest on the {games} of {span_of(backtest.comparison.games.Season)}"
    if backtest.leave_one_out:
        title += ", leave-one-season-out"
    return labelled(title, backtest.simulated)


def _differences(comparison: Comparison) -> Iterator[Section]:
    rows = comparison.differences()
    if rows.empty:
        return
    reference = comparison.forecasts.columns[0]
    overall = rows[rows.who == "all"]
    names = overall.entrant.to_frame("Forecast")
    scores = overall.entrant.map(comparison.losses.mean())
    grid = differences_grid(names, overall, pd.DataFrame({"Score": scores, "Games": overall.games}))
    yield Section(f"Against '{reference}'", [grid, INTERVAL])

    ideas = set(comparison.recipes) - {reference}
    by_kind = rows[rows.who != "all"]
    for entrant, own in by_kind.groupby("entrant", sort=False):
        title = f"'{entrant}' against '{reference}', by kind of game"
        kinds = own.who.map(KINDS_OF_GAME).to_frame("Kind")
        grid = differences_grid(kinds, own, own.games.to_frame("Games"))
        # The terminal has room for one idea's.
        yield Section(title, [grid], detail=entrant not in ideas or len(ideas) > 1)


def _mean_scores(comparison: Comparison, losses: pd.DataFrame) -> Section:
    means = {KINDS_OF_GAME[who]: losses[rows].mean() for who, rows in comparison.groups.items()}
    table = pd.DataFrame(means).reset_index(names="Forecast")
    title = f"{capitalised(METRIC_NAMES[comparison.metric])} by kind of game"
    return Section(title, [Grid(table)], folded=True)


def _by_season(comparison: Comparison, losses: pd.DataFrame) -> Section:
    scores = comparison.scores("Season", "Gender")[losses.columns]
    table = scores.rename_axis(["Season", "Who"]).reset_index(allow_duplicates=True)
    return Section("The scores by season", [Grid(table)], folded=True)


def _scale(comparison: Comparison) -> str:
    return f"Lower is better, and a coin flip scores {COIN_FLIP[comparison.metric]}."


def _headline(comparison: Comparison) -> str:
    """Who did best of those that can be trusted, counting lines on the games that they cover."""
    overall = _overall(comparison)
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
    scale = _scale(comparison)

    on_every_game = losses.dropna(axis=1).mean()
    best = str(on_every_game.idxmin())
    for name in losses.columns.drop(on_every_game.index):
        covered = losses[[name, best]].dropna()
        means = covered.mean()
        if means[name] < means[best]:
            return (
                f"{aside}'{name}' did best on the {len(covered):,} games that it covers, with a "
                f"{metric} of {means[name]:{SCORE}} against {means[best]:{SCORE}} for '{best}'. "
                f"{scale}"
            )
    return (
        f"{aside}'{best}' did best on {len(losses):,} games, "
        f"with a {metric} of {on_every_game.min():{SCORE}}. {scale}"
    )


def _verdict(comparison: Comparison, row: pd.Series[Any]) -> str:
    name = row.entrant
    verdict = row.verdict
    first = comparison.forecasts.columns[0]
    reference = f"'{first}'"
    entrant = f"'{name}'"
    if row.games < len(comparison.games):
        entrant = f"On the {row.games:,} games that it covers, the {name}"
    size, _ = gap_and_margin(row.difference, row.high)
    direction = ahead_or_behind(row.difference)
    standing = f"{size} {direction} {reference}"

    if verdict == "untested":
        return (
            f"{entrant} is untested: it forecast every game as {reference} did, so its change was "
            f"never used. {WHY_UNTESTED}"
        )
    if verdict == "suspect" and row.difference < 0:
        return f"{entrant} is {standing}, but is suspect. {comparison.suspects[name]}"
    if verdict == "suspect":
        return f"{entrant} is {standing}, which is suspect. {comparison.suspects[first]}"
    if verdict != "within noise":
        return f"{entrant} is clearly {verdict} than {reference}, by {size}."
    if float(size):
        return f"{entrant} is {standing}, which may be luck."
    return f"{entrant} is level with {reference}."
