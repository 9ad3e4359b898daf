"""Pages for `score`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict

import pandas as pd

from mmkit.data.conventions import span_of
from mmkit.data.field import round_name
from mmkit.data.metrics import FENCES, Metrics, fenced, reliability
from mmkit.evaluation.portfolio import PortfolioScore
from mmkit.evaluation.score import Ranking, Score, Standing
from mmkit.kaggle.competitions import MARKS, competition
from mmkit.report.brackets import bracket_details
from mmkit.report.contests import outlook_answer, outlook_sections
from mmkit.report.page import (
    METRIC_NAMES,
    Grid,
    Page,
    Section,
    counted,
    in_words,
    percent,
    short_names,
)


def every_game(score: Score, members: pd.DataFrame | None = None) -> Section:
    """With each of the `members`' chances beside the forecast's."""
    games, won = score.played, score.played.Won == 1
    names = {
        team: name
        for gender in games.Gender.unique()
        for team, name in score.data[gender].names.items()
    }
    winners, losers = games.TeamA.where(won, games.TeamB), games.TeamB.where(won, games.TeamA)
    chances = pd.concat([games.Pred.rename("chance"), members], axis=1)
    chances = chances.where(won, 1 - chances, axis=0)
    teams = pd.DataFrame({"winner": winners.map(names), "loser": losers.map(names)})
    table = pd.concat([teams, chances], axis=1)
    table["stage"] = games.Round.map(round_name)
    if len(score.tournaments) > 1:
        table["tournament"] = games.Season.astype(str) + " " + games.Gender
    shown = Grid(
        table.sort_values("chance", kind="stable"),
        dict.fromkeys(chances.columns, ".1%"),
        list(chances.columns),
    )
    return Section(
        "Every game, the costliest first", ["The chance that the winner was given.", shown], True
    )


def reliability_section(forecasts: Mapping[str, pd.DataFrame]) -> Section:
    rows = [
        (label, f"{start}-{start + 10}%", *band)
        for label, games in forecasts.items()
        for start, *band in reliability(games)[["Games", "Chance", "Won"]].itertuples()
    ]
    table = pd.DataFrame(
        rows, columns=["forecast", "favourite given", "games", "on average", "won"]
    )
    shares = ["on average", "won"]
    note = "A forecast is as confident as it should be when the last two columns agree over many games."
    return Section(
        "Calibration: do favourites win as often as forecast?",
        [Grid(table, dict.fromkeys(shares, ".0%") | {"games": ","}, shares), note],
        detail=True,
    )


def fencing(score: Score, members: pd.DataFrame | None = None) -> Iterator[Section]:
    """Only log loss punishes confidence enough for a fence to matter."""
    if score.metric == "log_loss":
        chances = pd.concat([score.played.Pred.rename("this forecast"), members], axis=1).dropna(
            axis=1
        )
        rows = [(name, *fenced(column, score.played.Won)) for name, column in chances.items()]
        table = pd.DataFrame(
            rows, columns=["forecast", *(f"{100 * f:g}%" if f else "no fence" for f in FENCES)]
        )
        note = "Log loss had chances been kept this far from 0% and 100%. A fence chosen here would be hindsight."
        yield Section("Fencing", [Grid(table), note], detail=True)


HEADINGS = {"log_loss": "log loss", "brier": "Brier", "accuracy": "winners picked", "auc": "AUC"}
FORMATS = {"winners picked": ".1%", "AUC": ".3f", "games": ",", "ESPN points": ",.0f"}


def metrics_table(rows: pd.DataFrame, metric: str, decimals: int = 4) -> Grid:
    """The year's `metric` comes straight after the columns that name a row."""
    columns = [column for column in rows if column != metric]
    columns.insert(min(columns.index(other) for other in HEADINGS if other in columns), metric)
    shown = rows[columns].dropna(axis=1, how="all").rename(columns=HEADINGS)
    return Grid(shown, FORMATS | dict.fromkeys(["log loss", "Brier"], f".{decimals}f"))


def headline(score: Score) -> str:
    ours, seeds = (
        getattr(each, score.metric) for each in (score, score.benchmarks["seed benchmark"])
    )
    name, games = METRIC_NAMES[score.metric], counted(score.games, "game")
    if score.unfinished:
        games += " so far"
    return (
        f"{name[0].upper()}{name[1:]} {ours:.6f} on {games} (lower is better): {_against_seeds(ours, seeds)}. "
        f"It picked {percent(score.accuracy, 0)} of the winners."
    )


def _against_seeds(ours: float, seeds: float) -> str:
    verdict = "level with" if ours == seeds else "better than" if ours < seeds else "worse than"
    return f"{verdict} going by seeds alone, the benchmark of {seeds:.4f}"


def on_kaggle(score: Score) -> list[str]:
    """How it would have stood, or why that cannot be said."""
    if score.place:
        rank = "It would have ranked No. {:,} among the {:,} entries on that leaderboard."
        return [*map(_standing, score.standings), rank.format(*score.place)]
    seasons = sorted({season for season, _ in score.tournaments})
    if score.standings or score.data.simulated or score.unfinished:
        return list(map(_standing, score.standings))
    if len(seasons) == 1 and competition(seasons[0]).format == "brackets":
        return [
            f"Kaggle scored portfolios of brackets in {seasons[0]}, so it has no marks for this score."
        ]
    if len(seasons) == 1 and seasons[0] in MARKS:
        return [
            f"Kaggle's known marks for {seasons[0]} cover the {in_words(MARKS[seasons[0]][0])}, unlike this score."
        ]
    return [f"No marks from Kaggle's leaderboard are known for {span_of(seasons)}."]


def _standing(standing: Standing) -> str:
    marks = in_words([f"{name} {mark:g}" for name, mark in standing.marks.items()])
    if standing.reached is None:
        outcome = f"been behind the {list(standing.marks)[-1]}"
    else:
        outcome = {"winner": "won", "median": "been in the top half"}.get(
            standing.reached, f"been in the {standing.reached}"
        )
    who = in_words([f"{gender}'s" for gender in standing.genders])
    return f"In Kaggle's {standing.season} {who} competition, {standing.score:.5f} would have {outcome} ({marks})."


def result_sections(score: Score, forecasts: Mapping[str, Metrics]) -> Iterator[Section]:
    rows = [
        {"forecast": name, **asdict(each)}
        for name, each in [*forecasts.items(), *score.benchmarks.items()]
    ]
    luck = "Any one tournament is mostly luck; `mmkit backtest` tells a real lead from noise."
    yield Section("Against the benchmarks", [metrics_table(pd.DataFrame(rows), score.metric), luck])
    if len(score.tournaments) > 1:
        table = score.by_tournament.rename(columns={"Season": "season", "Gender": "who"})
        yield Section("By tournament", [metrics_table(table, score.metric)])
    if points := [
        {"season": b.season, "who": b.gender, **b.points} for b in score.brackets if b.points
    ]:
        names = {"favourites": "picking favourites", "best": "highest expected score"}
        brackets = Grid(
            pd.DataFrame(points).rename(columns=names), dict.fromkeys(names.values(), ",.0f")
        )
        yield Section(
            "As a bracket, in ESPN points", [brackets, "A perfect bracket earns 1,920 points."]
        )


def score_page(score: Score) -> Page:
    latest = [bracket for bracket in score.brackets if bracket.season == score.brackets[-1].season]
    sections = [
        *(section for outlook in score.outlooks for section in outlook_sections(outlook)),
        *result_sections(score, {"this file": score.metrics}),
        every_game(score),
        *bracket_details(latest),
        reliability_section({"this file": score.played}),
        *fencing(score),
    ]
    title = f"{score.forecast.name}: {span_of(score.played.Season)}"
    answer = "\n".join([headline(score), *on_kaggle(score), *map(outlook_answer, score.outlooks)])
    return Page(
        f"{title} (simulated)" if score.data.simulated else title, answer, sections, score.notes
    )


def ranking_page(ranking: Ranking) -> Page:
    left_out = [Section("Not scored", ranking.refused, detail=True)] if ranking.refused else []
    if not ranking.scores:
        return Page(
            counted(ranking.files, "submission"), "None could be scored.", left_out, ranking.notes
        )
    table = ranking.table.assign(file=short_names(ranking.table.file.tolist()))
    best = ranking.scores[table.index[0]]
    lines = [f"First of {len(table):,}: {table.file.iloc[0]}. {headline(best)}", *on_kaggle(best)]
    if left_out:
        lines.append(f"{counted(ranking.files - len(table), 'other file')} could not be scored.")
    table = table.rename(columns={"points": "ESPN points", "place": "place on Kaggle"})
    ranked = Section("Scores, best first", [metrics_table(table, ranking.scores[0].metric, 6)])
    title = counted(ranking.files, "submission") + (" (simulated)" if best.data.simulated else "")
    return Page(title, "\n".join(lines), [ranked, *left_out], ranking.notes)


def portfolio_line(score: PortfolioScore) -> str:
    halves = ", ".join(f"{gender} {brier:.5f}" for gender, brier in score.by_gender.items())
    line = f"The portfolio's bracket Brier score is {score.brier:.5f} ({halves}; lower is better): "
    line += f"{_against_seeds(score.brier, score.by_seeds)}."
    return f"{line} Kaggle's winner scored {score.winner}." if score.winner else line


def portfolio_page(score: PortfolioScore) -> Page:
    counts = [counted(count, f"{gender}'s bracket") for gender, count in score.brackets.items()]
    answer = f"{portfolio_line(score)}\nIt has {in_words(counts)}, all consistent."
    meaning = (
        "The share of brackets that pick a team to win a round is its chance of doing so. The score is the mean "
        "squared miss of those chances, over every team and round."
    )
    title = f"Portfolio of brackets: {score.season}" + (" (simulated)" if score.simulated else "")
    return Page(title, answer, [Section("What the score means", [meaning])], score.notes)
