"""The pages and the JSON of finished submissions: scored, ranked, compared and blended.

An entry's page uses the public sentences and sections of a score too, once it has results.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from mmkit.data.conventions import span_of
from mmkit.data.field import round_name
from mmkit.data.metrics import FENCES, Metrics, fenced, reliability
from mmkit.evaluation.leaderboards import KaggleScore, RoughPlace
from mmkit.evaluation.portfolio import PortfolioScore
from mmkit.evaluation.score import Ranking, Score
from mmkit.kaggle.competitions import FINAL_SCORES, competition
from mmkit.report.brackets import bracket_details
from mmkit.report.contests import outlook_answer, outlook_json, outlook_sections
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

if TYPE_CHECKING:
    from mmkit.evaluation.blend import Blend
    from mmkit.evaluation.compare import Disagreement

# How many games or teams of a comparison are in its short tables, its long one and its JSON.
SHORT_TABLE = 10
LONG_TABLE = 200
JSON_ROWS = 100

LUCK = "Any one tournament is mostly luck; `mmkit backtest` tells a real lead from noise."
CALIBRATION = (
    "A forecast is as confident as it should be when the last two columns agree over many games."
)
FENCING = (
    "Log loss had chances been kept this far from 0% and 100%. A fence chosen here would be "
    "hindsight."
)
PORTFOLIO = (
    "The share of brackets that pick a team to win a round is its chance of doing so. The score is "
    "the mean squared miss of those chances, over every team and round."
)
GAMES_THAT_MATTER = (
    "A and B are the first team's chances. Games are ranked by that gap times the chance that they "
    "meet."
)


def score_page(score: Score) -> Page:
    """One file's score, its prospects if games remain, and how it did game by game."""
    title = _title(f"{score.forecast.name}: {span_of(score.played.Season)}", score.data.simulated)
    lines = [headline(score), *on_kaggle(score)]
    sections: list[Section] = []
    for outlook in score.outlooks:
        lines.append(outlook_answer(outlook))
        sections += outlook_sections(outlook)

    latest = [bracket for bracket in score.brackets if bracket.season == score.brackets[-1].season]
    sections += [
        *result_sections(score, {"this file": score.metrics}),
        every_game(score),
        *bracket_details(latest),
        reliability_section({"this file": score.played}),
        *fencing(score),
    ]
    return Page(title, "\n".join(lines), sections, score.notes, partial(_score_json, score))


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


def _title(title: str, simulated: bool) -> str:
    return f"{title} (simulated)" if simulated else title


def headline(score: Score) -> str:
    """The score in that year's metric, against the seed benchmark's."""
    ours = getattr(score, score.metric)
    by_seeds = getattr(score.benchmarks["seed benchmark"], score.metric)
    metric = METRIC_NAMES[score.metric].capitalize()
    games = counted(score.games, "game")
    if score.unfinished:
        games += " so far"
    return (
        f"{metric} {ours:.6f} on {games} (lower is better): {_against_seeds(ours, by_seeds)}. "
        f"It picked {percent(score.accuracy, 0)} of the winners."
    )


def _against_seeds(ours: float, by_seeds: float) -> str:
    verdict = "better than" if ours < by_seeds else "worse than"
    if ours == by_seeds:
        verdict = "level with"
    return f"{verdict} going by seeds alone, the benchmark of {by_seeds:.4f}"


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
    who = in_words([f"{gender}'s" for gender in kaggle.genders])
    thresholds = in_words(
        [f"{name} {threshold:g}" for name, threshold in kaggle.thresholds.items()]
    )
    return (
        f"In Kaggle's {kaggle.season} {who} competition, {kaggle.score:.5f} would have {outcome} "
        f"({thresholds})."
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
    named = [*forecasts.items(), *score.benchmarks.items()]
    rows = pd.DataFrame([{"name": name, **asdict(metrics)} for name, metrics in named])
    columns = {"forecast": rows["name"], **_metric_columns(rows, score.metric)}
    yield Section("Against the benchmarks", [_metrics_grid(columns), LUCK])

    if len(score.tournaments) > 1:
        rows = score.by_tournament
        columns = {"season": rows.Season, "who": rows.Gender, **_metric_columns(rows, score.metric)}
        yield Section("By tournament", [_metrics_grid(columns)])
    yield from _espn_points(score)


def _metric_columns(metrics: pd.DataFrame, years_metric: str) -> dict[str, Any]:
    """The columns of every table of scores, by heading. The year's own metric comes first."""
    losses = {"log loss": metrics.log_loss, "Brier": metrics.brier}
    if years_metric == "brier":
        losses = {"Brier": metrics.brier, "log loss": metrics.log_loss}
    return {
        **losses,
        "winners picked": metrics.accuracy,
        "AUC": metrics.get("auc"),
        "games": metrics.games,
    }


def _metrics_grid(columns: Mapping[str, Any], decimals: int = 4) -> Grid:
    """A column with nothing in it is left out, such as the AUC of one game."""
    formats = {
        "log loss": f".{decimals}f",
        "Brier": f".{decimals}f",
        "winners picked": ".1%",
        "AUC": ".3f",
        "games": ",",
        "ESPN points": ",.0f",
    }
    return Grid(pd.DataFrame(columns).dropna(axis=1, how="all"), formats)


def _espn_points(score: Score) -> Iterator[Section]:
    rows = []
    for bracket in score.brackets:
        if points := bracket.points:
            row = {
                "season": bracket.season,
                "who": bracket.gender,
                "picking favourites": points["favourites"],
                "highest expected score": points["best"],
            }
            rows.append(row)
    if rows:
        formats = {"picking favourites": ",.0f", "highest expected score": ",.0f"}
        guide = "A perfect bracket earns 1,920 points."
        yield Section("As a bracket, in ESPN points", [Grid(pd.DataFrame(rows), formats), guide])


def every_game(score: Score, members: pd.DataFrame | None = None) -> Section:
    """The chance that each winner was given, by the forecast and by each of its `members`."""
    games = score.played
    a_won = games.Won == 1
    names = pd.concat([score.data[gender].names for gender in games.Gender.unique()]).to_dict()
    chances_of_a = pd.concat([games.Pred.rename("chance"), members], axis=1)
    chances = chances_of_a.where(a_won, 1 - chances_of_a, axis=0)

    teams = {
        "winner": games.TeamA.where(a_won, games.TeamB).map(names),
        "loser": games.TeamB.where(a_won, games.TeamA).map(names),
    }
    table = pd.concat([pd.DataFrame(teams), chances], axis=1)
    table["stage"] = games.Round.map(round_name)
    if len(score.tournaments) > 1:
        table["tournament"] = games.Season.astype(str) + " " + games.Gender

    table = table.sort_values("chance", kind="stable")
    grid = Grid(table, dict.fromkeys(chances.columns, ".1%"), shade=list(chances.columns))
    guide = "The chance that the winner was given."
    return Section("Every game, the costliest first", [guide, grid], detail=True)


def reliability_section(forecasts: Mapping[str, pd.DataFrame]) -> Section:
    """How often favourites won, in bands of their chances. Each table has Pred and Won."""
    tables = []
    for name, games in forecasts.items():
        bands = reliability(games)
        columns = {
            "forecast": name,
            "favourite given": [f"{start}-{start + 10}%" for start in bands.index],
            "games": bands.Games,
            "on average": bands.Chance,
            "won": bands.Won,
        }
        tables.append(pd.DataFrame(columns))

    formats = {"games": ",", "on average": ".0%", "won": ".0%"}
    grid = Grid(pd.concat(tables, ignore_index=True), formats, shade=["on average", "won"])
    title = "Calibration: do favourites win as often as forecast?"
    return Section(title, [grid, CALIBRATION], detail=True)


def fencing(score: Score, members: pd.DataFrame | None = None) -> Iterator[Section]:
    """The score under each fence. Only log loss punishes confidence enough for one to matter."""
    if score.metric != "log_loss":
        return
    forecasts = pd.concat([score.played.Pred.rename("this forecast"), members], axis=1)
    rows = []
    for name, chances in forecasts.dropna(axis=1).items():
        row: dict[str, object] = {"forecast": name}
        for fence, loss in zip(FENCES, fenced(chances, score.played.Won), strict=True):
            row[f"{100 * fence:g}%" if fence else "no fence"] = loss
        rows.append(row)
    yield Section("Fencing", [Grid(pd.DataFrame(rows)), FENCING], detail=True)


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
        "rank": rows["rank"],
        "file": files,
        **_metric_columns(rows, ranking.scores[0].metric),
        "ESPN points": rows.get("points"),
        "place on Kaggle": rows.get("place"),
    }
    sections = [Section("Scores, best first", [_metrics_grid(columns, decimals=6)]), *not_scored]
    return Page(_title(title, best.data.simulated), "\n".join(lines), sections, ranking.notes, json)


def _ranking_json(ranking: Ranking) -> dict[str, object]:
    return {"files": [_score_json(score) for score in ranking.scores], "errors": ranking.refused}


def portfolio_page(score: PortfolioScore) -> Page:
    """A portfolio's score, and what it means."""
    title = _title(f"Portfolio of brackets: {score.season}", score.simulated)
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
    by_gender = ", ".join(f"{gender} {brier:.5f}" for gender, brier in score.by_gender.items())
    line = (
        f"The portfolio's bracket Brier score is {score.brier:.5f} ({by_gender}; lower is better): "
        f"{_against_seeds(score.brier, score.by_seeds)}."
    )
    return f"{line} Kaggle's winner scored {score.winner}." if score.winner else line


def disagreement_page(found: Disagreement) -> Page:
    """How far two submissions differ, and the games and teams on which that matters most."""
    a, b = short_names(found.names)
    title = f"A: {a} against B: {b}"
    if found.simulated:
        title += " (SIMULATED)"
    json = partial(_disagreement_json, found)
    games = found.games[found.games.Weighted > 0]
    if games.empty:
        answer = "They give the same chance in every game that can be played."
        return Page(title, answer, [], found.notes, json)

    top = games.iloc[0]
    answer = (
        f"In a game that is played, their chances differ by {100 * found.difference:.1f} "
        "percentage points on average. Expect them to favour different teams in "
        f"{found.different_winners:.1f} of {found.expected_games:.0f} games. If either is right, "
        f"the other's Brier score is worse by about {found.brier_gap:.4f}.\n"
        f"The game that matters most is {top.NameA} against {top.NameB}: A gives {top.NameA} "
        f"{percent(top.A, 0)}, and B {percent(top.B, 0)}."
    )
    first_games = _compared_games(found, games.head(SHORT_TABLE))
    sections = [
        Section("The games that matter most", [first_games, GAMES_THAT_MATTER]),
        Section("The teams that they see differently", [_compared_teams(found)]),
    ]
    if len(games) > SHORT_TABLE:
        more_games = _compared_games(found, games.iloc[SHORT_TABLE:LONG_TABLE])
        sections.append(Section("More games", [more_games], detail=True))
    return Page(title, answer, sections, found.notes, json)


def _disagreement_json(found: Disagreement) -> dict[str, object]:
    return {
        "files": found.names,
        "rows": len(found.games),
        "difference": found.difference,
        "brier_gap": found.brier_gap,
        "expected_games": found.expected_games,
        "different_winners": found.different_winners,
        "games": found.games.head(JSON_ROWS).to_dict("records"),
        "teams": found.teams.head(JSON_ROWS).to_dict("records"),
        "simulated": found.simulated,
        "warnings": found.warnings,
    }


def _compared_games(found: Disagreement, games: pd.DataFrame) -> Grid:
    columns = {
        "Game": games.NameA + " v " + games.NameB,
        "A": games.A,
        "B": games.B,
        "They meet": games.Played,
        **_tournament_columns(found, games),
    }
    return Grid(pd.DataFrame(columns), {"A": ".1%", "B": ".1%", "They meet": ".1%"})


def _compared_teams(found: Disagreement) -> Grid:
    teams = found.teams[found.teams.Wins != 0].head(SHORT_TABLE)
    columns = {
        "Team": teams.Team,
        "Higher in": teams.Wins.gt(0).map({True: "A", False: "B"}),
        "By how many wins": teams.Wins.abs(),
        "Expected games": teams.Games,
        **_tournament_columns(found, teams),
    }
    return Grid(pd.DataFrame(columns), {"By how many wins": ".2f", "Expected games": ".1f"})


def _tournament_columns(found: Disagreement, rows: pd.DataFrame) -> dict[str, pd.Series[Any]]:
    """The season and the gender, where the files cover several."""
    return {name: rows[name] for name in ("Season", "Gender") if found.games[name].nunique() > 1}


def blend_page(blend: Blend) -> Page:
    """What was written, and each file's part in it."""
    size = counted(len(blend.forecast.table), "row")
    answer = f"Wrote {size} to {blend.file}" if blend.file else f"The blend has {size}."

    members = blend.members
    gap = "Mean gap to the blend, percentage points"
    columns = {
        "File": short_names(members.name.tolist()),
        "Weight": members.weight,
        "Rows": members.rows,
        gap: 100 * members.distance,
    }
    grid = Grid(pd.DataFrame(columns), {"Weight": ".1%", "Rows": ",", gap: ".1f"})
    json = partial(_blend_json, blend)
    return Page("A weighted mean in log-odds", answer, [Section("", [grid])], blend.notes, json)


def _blend_json(blend: Blend) -> dict[str, object]:
    return {
        "file": blend.file,
        "rows": len(blend.forecast.table),
        "members": blend.members.to_dict("records"),
        "warnings": blend.warnings,
    }
