"""The pages and the JSON of finished submissions, scored and ranked.

An entry's page uses the public sentences and sections of a score too, once it has results.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from functools import partial
from math import isnan, nan
from typing import Any

import pandas as pd

from mmkit.brackets.results import results_so_far
from mmkit.data.conventions import span_of
from mmkit.data.field import round_name
from mmkit.data.metrics import FENCES, Metrics, fenced, reliability
from mmkit.evaluation.leaderboards import KaggleScore, RoughPlace
from mmkit.evaluation.portfolio import PortfolioScore
from mmkit.evaluation.score import Ranking, Score
from mmkit.kaggle.competitions import FINAL_SCORES, competition
from mmkit.report import teams
from mmkit.report.brackets import TITLES, bracket_section, data_of
from mmkit.report.outlook import outlook_answer, outlook_json, outlook_sections
from mmkit.report.page import Grid, Page, Section, as_detail
from mmkit.report.words import (
    METRIC_NAMES,
    SCORE,
    capitalised,
    counted,
    in_words,
    labelled,
    linked,
    percent,
    short_names,
    whose,
)

SHORT_TABLE = 10  # rows

BENCHMARKS = {"seed benchmark": "Going by seeds", "coin flip": "Flipping a coin"}
NOT_YET = "Nothing is scored yet, since Kaggle does not count the opening games."
LUCK = "Any one tournament is mostly luck. `mmkit backtest` tells whether a lead is real."
CALIBRATION = (
    "A forecast is as confident as it should be when the last two columns agree over many games."
)
AUC = "Its AUC is {:.3f}. That is 1 if it ranks every winner above every loser, and 0.5 by luck."
FENCING = (
    "This is the log loss if every chance had been kept so far from 0% and 100%, as the step "
    "`fence` does. Choosing a distance from this table would be hindsight."
)
PORTFOLIO = (
    "The share of brackets that pick a team to win a round is its chance of doing so. The score is "
    "the mean squared miss of those chances, over every team and round."
)


def score_page(score: Score) -> Page:
    """One file's score, its prospects if games remain, and how it did game by game."""
    if not score.games:
        return _unscored_page(score)

    title = f"The {span_of(score.played.Season)} score of {score.forecast.name}"
    lines = [headline(score), *on_kaggle(score)]
    sections = list(result_sections(score, {"This file": score.metrics}))
    if score.outlooks:
        lines = [*map(outlook_answer, score.outlooks), *(f"  {line}" for line in lines)]
        sections = [*_prospects(score), *as_detail(sections)]

    sections += [reliability_section({"this file": score.played}, score.auc), *fencing(score)]
    latest = [
        replace(bracket, given=results_so_far(bracket.league, bracket.season))
        for bracket in score.brackets
        if bracket.season == score.brackets[-1].season
    ]
    if latest:
        sections += [*map(bracket_section, latest), *map(teams.field_section, latest), teams.GAME]
    return Page(
        labelled(title, score.data.simulated),
        "\n".join(lines),
        [*sections, *every_game(score)],
        score.notes,
        partial(_score_json, score),
        data=partial(data_of, latest) if latest else None,
    )


def _unscored_page(score: Score) -> Page:
    """Between the opening games and the first round, a file has only prospects."""
    seasons = [outlook.contest.games.season for outlook in score.outlooks]
    title = f"The {span_of(seasons)} outlook for {score.forecast.name}"
    return Page(
        labelled(title, score.data.simulated),
        "\n".join([NOT_YET, *map(outlook_answer, score.outlooks)]),
        _prospects(score),
        score.notes,
        partial(_score_json, score),
    )


def _prospects(score: Score) -> list[Section]:
    return [section for outlook in score.outlooks for section in outlook_sections(outlook)]


def _score_json(score: Score) -> dict[str, object]:
    brackets = [
        {"season": bracket.season, "gender": bracket.gender, "points": bracket.points}
        for bracket in score.brackets
    ]
    return {
        "file": score.forecast.name,
        "metric": score.metric,
        **asdict(score.metrics),
        "brackets": brackets,
        "rank": score.place.rank if score.place else None,
        "rank_is_rough": isinstance(score.place, RoughPlace),
        "outlooks": [outlook_json(outlook) for outlook in score.outlooks],
        "simulated": score.data.simulated,
        "warnings": score.warnings,
    }


def headline(score: Score) -> str:
    """The score in that year's metric, against the seed benchmark's."""
    ours = getattr(score, score.metric)
    by_seeds = getattr(score.benchmarks["seed benchmark"], score.metric)
    metric = capitalised(METRIC_NAMES[score.metric])
    games = counted(score.games, "game")
    if score.unfinished:
        games += " so far"
    return (
        f"{metric} {ours:{SCORE}} on {games} (lower is better): {_against_seeds(ours, by_seeds)}. "
        f"It picked {percent(score.accuracy, 0)} of the winners."
    )


def _against_seeds(ours: float, by_seeds: float) -> str:
    verdict = "better than" if ours < by_seeds else "worse than"
    if ours == by_seeds:
        verdict = "level with"
    return f"{verdict} going by seeds alone, which scores {by_seeds:{SCORE}}"


def on_kaggle(score: Score) -> list[str]:
    """Where the score would have come on Kaggle, or why that cannot be said."""
    lines = [_against_thresholds(kaggle) for kaggle in score.on_kaggle]
    if score.place and score.place.rank > score.place.entries:
        lines.append(f"It is behind No. {score.place.entries:,}, the last on that leaderboard.")
    elif score.place:
        about = "about " if isinstance(score.place, RoughPlace) else ""
        lines.append(
            f"It would have ranked {about}No. {score.place.rank:,} among the "
            f"{score.place.entries:,} entries on that leaderboard."
        )
    if lines or score.data.simulated or score.unfinished:
        return lines
    return [_why_no_thresholds(score.played.Season.unique().tolist())]


def _against_thresholds(kaggle: KaggleScore) -> str:
    match kaggle.reached:
        case "winner":
            outcome = "won"
        case "median":
            outcome = "been in the top half"
        case None:
            outcome = f"been behind the {list(kaggle.thresholds)[-1]}"
        case top_share:
            outcome = f"been in the {top_share}"
    who = whose(kaggle.genders).lower()
    thresholds = in_words(
        [f"{name} {threshold:{SCORE}}" for name, threshold in kaggle.thresholds.items()]
    )
    return (
        f"In Kaggle's {kaggle.season} {who} competition, {kaggle.score:{SCORE}} would have "
        f"{outcome} ({thresholds})."
    )


def _why_no_thresholds(seasons: list[int]) -> str:
    span = span_of(seasons)
    if len(seasons) == 1 and competition(seasons[0]).format == "brackets":
        return f"Kaggle scored portfolios of brackets in {span}, so no threshold fits this score."
    if len(seasons) == 1 and seasons[0] in FINAL_SCORES:
        genders = in_words(FINAL_SCORES[seasons[0]].genders)
        return f"Kaggle's known thresholds for {span} cover the {genders}, unlike this score."
    return f"No thresholds from Kaggle's leaderboard are known for {span}."


def result_sections(score: Score, forecasts: Mapping[str, Metrics]) -> Iterator[Section]:
    """The `forecasts`' metrics beside the benchmarks', each tournament's, and ESPN points."""
    benchmarks = {BENCHMARKS[name]: metrics for name, metrics in score.benchmarks.items()}
    named = [*forecasts.items(), *benchmarks.items()]
    rows = pd.DataFrame([{"name": name, **asdict(metrics)} for name, metrics in named])
    columns = {"Forecast": rows["name"], **_metric_columns(rows, score.metric)}
    yield Section("Against simpler forecasts", [_metrics_grid(columns), LUCK])

    if len(score.tournaments) > 1:
        rows = score.by_tournament
        columns = {"Season": rows.Season, "Who": rows.Gender, **_metric_columns(rows, score.metric)}
        yield Section("By tournament", [_metrics_grid(columns)], detail=True)
    yield from _espn_points(score)


def _metric_columns(metrics: pd.DataFrame, years_metric: str) -> dict[str, Any]:
    """The columns of every table of scores, by heading. The year's own metric comes first."""
    losses = {"Log loss": metrics.log_loss, "Brier score": metrics.brier}
    if years_metric == "brier":
        losses = dict(reversed(losses.items()))
    return {**losses, "Winners picked": metrics.accuracy, "Games": metrics.games}


def _metrics_grid(columns: Mapping[str, Any], brief: int | None = None) -> Grid:
    """A column with nothing in it is left out."""
    formats = {"Winners picked": ".1%", "Games": ",", "ESPN points": ",.0f"}
    return Grid(pd.DataFrame(columns).dropna(axis=1, how="all"), formats, brief=brief)


def _espn_points(score: Score) -> Iterator[Section]:
    rows = []
    for bracket in score.brackets:
        if points := bracket.points:
            row = {
                "Season": bracket.season,
                "Who": bracket.gender,
                **{TITLES[name]: earned for name, earned in points.items()},
            }
            rows.append(row)
    if rows:
        formats = dict.fromkeys(TITLES.values(), ",.0f")
        grid = Grid(pd.DataFrame(rows), formats, brief=SHORT_TABLE)
        guide = "These are two ways to fill in a bracket from it. A perfect one earns 1,920 points."
        yield Section("As a bracket, in ESPN points", [grid, guide])


def every_game(score: Score, members: pd.DataFrame | None = None) -> Iterator[Section]:
    """The chance that each winner was given, by the forecast and by each of its `members`."""
    games = score.played
    a_won = games.Won == 1
    names = pd.concat([score.data[gender].names for gender in games.Gender.unique()]).to_dict()
    chances_of_a = pd.concat([games.Pred.rename("Its chance"), members], axis=1)
    chances = chances_of_a.where(a_won, 1 - chances_of_a, axis=0)

    def named(ids: pd.Series[int]) -> pd.Series[str]:
        links = ids.map(lambda team: linked(team, names[team]))
        # A link leads to the latest season.
        return links.where(games.Season == score.forecast.seasons[-1], ids.map(names))

    sides = {
        "Winner": named(games.TeamA.where(a_won, games.TeamB)),
        "Loser": named(games.TeamB.where(a_won, games.TeamA)),
    }
    table = pd.concat([pd.DataFrame(sides), chances], axis=1)
    table["Round"] = games.Round.map(round_name)
    if games.Season.nunique() > 1:
        table["Season"] = games.Season

    table = table.sort_values("Its chance", kind="stable")
    guide = "Beside each game is the chance that the forecast gave its winner."
    for gender in games.Gender.unique():
        own = table[games.Gender[table.index] == gender]
        grid = Grid(own, dict.fromkeys(chances.columns, ".1%"), shade=list(chances.columns))
        title = f"{whose([gender])} results, the biggest surprise first"
        yield Section(title, [guide, grid], detail=True, view="Results", gender=gender)


def reliability_section(forecasts: Mapping[str, pd.DataFrame], auc: float = nan) -> Section:
    """How often favourites won, in bands of their chances. Each table has Pred and Won."""
    tables = []
    for name, games in forecasts.items():
        bands = reliability(games)
        columns = {
            "Forecast": name,
            "Favourite given": [f"{start}-{start + 10}%" for start in bands.index],
            "Games": bands.Games,
            "On average": bands.Chance,
            "Won": bands.Won,
        }
        tables.append(pd.DataFrame(columns))

    formats = {"Games": ",", "On average": ".0%", "Won": ".0%"}
    grid = Grid(pd.concat(tables, ignore_index=True), formats, shade=["On average", "Won"])
    title = "Do favourites win as often as forecast?"
    about_auc = [] if isnan(auc) else [AUC.format(auc)]
    return Section(title, [grid, CALIBRATION, *about_auc], folded=True)


def fencing(score: Score, members: pd.DataFrame | None = None) -> Iterator[Section]:
    """The score under each fence. Only log loss punishes confidence enough for one to matter."""
    if score.metric != "log_loss":
        return
    forecasts = pd.concat([score.played.Pred.rename("this forecast"), members], axis=1)
    rows = []
    for name, chances in forecasts.dropna(axis=1).items():
        row: dict[str, object] = {"Forecast": name}
        for fence, loss in zip(FENCES, fenced(chances, score.played.Won), strict=True):
            row[f"{100 * fence:g}%" if fence else "As it is"] = loss
        rows.append(row)
    yield Section(
        "Would less confidence have helped?", [Grid(pd.DataFrame(rows)), FENCING], folded=True
    )


def ranking_page(ranking: Ranking) -> Page:
    """The best of several files, a table of them all, and why any were not scored."""
    title = counted(ranking.files, "submission")
    json = partial(_ranking_json, ranking)
    not_scored = [Section("Not scored", ranking.refused, detail=True)] if ranking.refused else []
    if not ranking.scores:
        return Page(title, "None could be scored.", not_scored, ranking.notes, json)

    rows = ranking.table
    files = short_names(rows.file.tolist())
    best = ranking.scores[rows.index[0]]
    lines = [f"First of {len(rows):,}: {files[0]}. {headline(best)}", *on_kaggle(best)]
    if ranking.refused:
        lines.append(f"{counted(ranking.files - len(rows), 'other file')} could not be scored.")

    columns = {
        "Rank": rows["rank"],
        "File": files,
        **_metric_columns(rows, ranking.scores[0].metric),
        "ESPN points": rows.get("points"),
        "Place on Kaggle": rows.get("place"),
    }
    sections = [
        Section("Scores, best first", [_metrics_grid(columns, 2 * SHORT_TABLE)]),
        *not_scored,
    ]
    return Page(
        labelled(title, best.data.simulated), "\n".join(lines), sections, ranking.notes, json
    )


def _ranking_json(ranking: Ranking) -> dict[str, object]:
    return {"files": [_score_json(score) for score in ranking.scores], "errors": ranking.refused}


def portfolio_page(score: PortfolioScore) -> Page:
    """A portfolio's score, and what it means."""
    title = labelled(f"Portfolio of brackets: {score.season}", score.simulated)
    counts = [counted(count, f"{gender}'s bracket") for gender, count in score.brackets.items()]
    answer = f"{portfolio_line(score)}\nIt has {in_words(counts)}, all consistent."
    sections = [Section("What the score means", [PORTFOLIO])]
    return Page(title, answer, sections, score.notes, partial(_portfolio_json, score))


def _portfolio_json(score: PortfolioScore) -> dict[str, object]:
    return {
        "season": score.season,
        "brier": score.brier,
        "by_gender": score.by_gender,
        "by_seeds": score.by_seeds,
        "brackets": score.brackets,
        "simulated": score.simulated,
    }


def portfolio_line(score: PortfolioScore) -> str:
    """A portfolio's score, against the seed benchmark's and Kaggle's winner's."""
    by_gender = ", ".join(f"{gender} {brier:{SCORE}}" for gender, brier in score.by_gender.items())
    line = (
        f"The portfolio's bracket Brier score is {score.brier:{SCORE}} "
        f"({by_gender}; lower is better): {_against_seeds(score.brier, score.by_seeds)}."
    )
    return f"{line} Kaggle's winner scored {score.winner}." if score.winner else line
