"""The pages and the JSON of `explain`: the ratings, one team's season, or one matchup."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from mmkit.data.calendar import day_and_month
from mmkit.data.conventions import Gender
from mmkit.evaluation.explain import Explanation, Matchup
from mmkit.evaluation.reasons import NOTICEABLE, THE_REST
from mmkit.evaluation.teams import RatedTeams
from mmkit.report import teams
from mmkit.report.explorers import (
    PLAYED_LIKE,
    RATING,
    ROUNDED,
    Data,
    about_parts,
    no_news,
    rated_data,
)
from mmkit.report.page import Chart, Grid, Page, Section
from mmkit.report.words import capitalised, in_words, labelled, linked, percent, short_date, whose

TOP_TEAMS = 25  # the terminal shares them among the genders
LATEST_GAMES = 8  # in the terminal
MOST_INPUTS = 7  # rows of a matchup's inputs
LARGE_REST = 0.5  # points; with more, the parts of two ratings do not explain their game
IN_POINTS = "+z.1f"


def explain_page(explanation: Explanation) -> Page:
    """The page for however many teams were named."""
    run = explanation.run
    ratings = explanation.ratings
    rated = explanation.rated[0]
    tournament = f"{whose(run.layout.genders)} {run.layout.seasons[0]}"
    if explanation.matchup:
        first, second = ratings.Team
        title = f"{first} against {second}, {tournament.lower()}"
        answer = _verdict(explanation.matchup, ratings, rated)
        sections = list(_matchup_sections(explanation, explanation.matchup))
    elif explanation.games is not None:
        title = f"{ratings.Team.iloc[0]}, {tournament.lower()}"
        answer = _standing(ratings, explanation.games)
        sections = list(_season(rated, ratings.index[0], explanation.games))
    else:
        title = f"{tournament} ratings"
        answer = _leaders(ratings)
        sections = [_top_teams(explanation, each) for each in explanation.rated]

    if explanation.out:
        verb = "is" if len(explanation.out) == 1 else "are"
        answer += f"\n{in_words(explanation.out)} {verb} out of the tournament."
    if date := explanation.date:
        title += f", on the morning of {day_and_month(date)} {date.year}"

    for each in explanation.rated:
        sections.append(teams.rated_section(each, None, _out(explanation, each)))
    return Page(
        labelled(title, run.data.simulated),
        answer,
        [*sections, teams.GAME, teams.SEASON],
        explanation.notes,
        partial(_json, explanation),
        data=partial(_data, explanation),
    )


def _data(explanation: Explanation) -> dict[Gender, Data]:
    leagues = zip(explanation.rated, explanation.head_to_head, strict=True)
    return {rated.league.gender: rated_data(rated, games, None) for rated, games in leagues}


def _out(explanation: Explanation, rated: RatedTeams) -> list[int]:
    return [] if explanation.date else rated.out  # they may have lost since that morning


def _json(explanation: Explanation) -> dict[str, object]:
    about = explanation.ratings.loc[:, :"Rating"]
    parts = explanation.ratings.drop(columns=about.columns)
    about = about.assign(Seed=about.Seed.astype(object).where(about.Seed.notna(), None))
    teams = _rows(about.reset_index(names="team_id"))
    parts_by_team = parts.fillna(0).to_dict("index")
    news = {team: texts for rated in explanation.rated for team, texts in rated.news.items()}
    for team in teams:
        team["parts"] = parts_by_team.get(team["team_id"], {})
        team["news"] = news.get(team["team_id"], [])

    run = explanation.run
    json = {"season": run.layout.seasons[0], "simulated": run.data.simulated, "teams": teams}
    if explanation.games is not None:
        json["games"] = _rows(explanation.games.rename(columns={"OpponentID": "opponent_id"}))
    if matchup := explanation.matchup:
        json["chance"] = matchup.chance
        json["margin"] = matchup.margin
        json["reasons"] = _rows(matchup.reasons)
        json["members"] = _rows(matchup.members)
    return json


def _rows(table: pd.DataFrame) -> list[dict[Any, Any]]:
    keys = [heading.lower().replace(" ", "_") for heading in table.columns]
    return table.set_axis(keys, axis=1).to_dict("records")


# All teams


def _leaders(ratings: pd.DataFrame) -> str:
    lines = []
    for gender, own in ratings.groupby("Gender"):
        top = own.head(3)
        best = teams.with_links(top.Team) + top.Rating.map(" ({:+.1f})".format)
        lines.append(f"The best {gender}'s teams are {in_words(best.tolist())}.")
    return "\n".join([*lines, f"  {RATING}"])


def _top_teams(explanation: Explanation, rated: RatedTeams) -> Section:
    top = rated.table.head(TOP_TEAMS)
    table = top[["Team", "Rank", "Seed", "Record", "Rating"]].dropna(axis=1, how="all")
    table["Team"] = teams.with_links(top.Team, _out(explanation, rated))
    parts = rated.labelled(rated.parts).rename(columns=capitalised)
    parts = parts.rename(columns={name: f"From {name.lower()}" for name in table.columns})
    if parts.shape[1] > 1:  # a lone part is the rating itself
        table = pd.concat([table, parts.loc[top.index]], axis=1)

    formats = dict.fromkeys(["Rating", *parts.columns], IN_POINTS)
    grid = Grid(table, formats, brief=TOP_TEAMS // len(explanation.rated))
    gender = rated.league.gender
    return Section(f"The top {gender}'s teams", [grid], gender=gender)


# One team


def _standing(ratings: pd.DataFrame, games: pd.DataFrame) -> str:
    team = ratings.iloc[0]
    seed = "" if pd.isna(team.Seed) else f", and is the No. {team.Seed} seed in its region"
    verb = "beat" if team.Rating >= 0 else "lose to"
    lines = [
        f"{team.Team} ({team.Record}) ranks No. {team.Rank}{seed}. "
        f"On a neutral court it would {verb} an average team by {abs(team.Rating):.1f} points."
    ]

    def described(game: pd.Series[Any]) -> str:
        opponent = linked(game.OpponentID, game.Opponent)
        return f"{game.Scored}-{game.Allowed} against No. {game.Rank} {opponent}"

    hardest_first = games.sort_values("Rank")
    wins = hardest_first[hardest_first.Scored > hardest_first.Allowed]
    losses = hardest_first.drop(wins.index)
    if len(wins):
        lines.append(f"  Best win: {described(wins.iloc[0])}.")
    if len(losses):
        lines.append(f"  Worst loss: {described(losses.iloc[-1])}.")
    return "\n".join(lines)


def _season(rated: RatedTeams, team: int, games: pd.DataFrame) -> Iterator[Section]:
    parts = rated.labelled(rated.parts).loc[team].rename(capitalised)
    rows = [(label, points) for label, points in parts.items() if abs(points) >= NOTICEABLE]
    rows.append(("Rating now", rated.table.Rating[team]))
    grid = Grid(pd.DataFrame(rows, columns=["", "Points"]), {"Points": IN_POINTS})
    yield Section("Its rating", [grid, *about_parts(rated)])
    news = rated.news.get(team)
    yield Section("Who is missing", news or [no_news(rated)], detail=not news)
    if games.empty:
        return

    won = games.Scored > games.Allowed
    series = {
        "won": (games.Date[won].tolist(), games.Level[won].tolist()),
        "lost": (games.Date[~won].tolist(), games.Level[~won].tolist()),
    }
    chart = Chart("", "played like, in points", series, "points")
    yield Section("How it played", [chart], detail=True)
    yield _at_a_glance(rated, [team])

    scores = games.Scored.astype(str) + "-" + games.Allowed.astype(str)
    opponents = games.Opponent.set_axis(games.OpponentID)
    columns = {
        "Opponent": teams.with_links(opponents).to_numpy(),
        "Rank": games.Rank,
        "Date": games.Date.map(short_date),
        "Where": games.Where,
        "Result": won.map({True: "W ", False: "L "}) + scores,
        "Played like": games.Level,
    }
    grid = Grid(pd.DataFrame(columns)[::-1], {"Played like": "+z.0f"}, brief=LATEST_GAMES)
    yield Section("Its games, the latest first", [grid, PLAYED_LIKE])


def _at_a_glance(rated: RatedTeams, ids: list[int]) -> Section:
    """A column for each team, which fits a phone."""
    facts = rated.table.loc[ids].dropna(axis=1, how="all")
    cells = Grid(facts.drop(columns="Team"), teams.FORMATS).columns
    table = pd.DataFrame(cells, facts.columns.drop("Team"), facts.Team.tolist())
    return Section("At a glance", [Grid(table.reset_index(names=""))], detail=True)


# Two teams


def _verdict(matchup: Matchup, ratings: pd.DataFrame, rated: RatedTeams) -> str:
    first, second = teams.with_links(ratings.Team)
    seeded = rated.snapshot.field
    court = f" on {matchup.home}'s court" if matchup.home else ""
    favourite = first if matchup.margin >= 0 else second
    sentences = [
        f"The chance that {first} beats {second}{court} is {percent(matchup.chance)}.",
        f"{favourite} is favoured by {abs(matchup.margin):.1f} points.",
    ]
    if seeded and matchup.round is not None:
        sentences.append(f"They would meet in the {seeded.meeting_in_words(matchup.round)}.")
    return " ".join(sentences)


def _matchup_sections(explanation: Explanation, matchup: Matchup) -> Iterator[Section]:
    (rated,) = explanation.rated
    (games,) = explanation.head_to_head
    ids = explanation.ratings.index.tolist()
    first, second = explanation.ratings.Team

    def edge(points: float) -> str:
        size = f"{abs(points):.1f}"
        return f"{first if points > 0 else second} by {size}" if float(size) else "level"

    reasons = games.reasons(*ids)
    rows = []
    for label, (own, other, points) in reasons.iterrows():
        rows.append((capitalised(str(label)), edge(points), own, other))
    rows.append(("In all", edge(matchup.margin), None, None))
    table = pd.DataFrame(rows, columns=["Why", "Edge, in points", first, second])
    grid = Grid(table, dict.fromkeys([first, second], IN_POINTS))
    yield Section("", [grid, f"{RATING} {ROUNDED}", *about_parts(rated)])

    news = [
        f"{rated.table.Team[team]}: {text}" for team in ids for text in rated.news.get(team, [])
    ]
    if news:
        yield Section("Who is missing", news)
    yield _at_a_glance(rated, ids)

    is_explained = abs(reasons.Points.get(THE_REST, 0)) < LARGE_REST
    yield _inputs(matchup, rated, first, second, folded=is_explained)
    if len(matchup.members) > 1:
        members = Grid(matchup.members, {"Weight": ".2f", "Chance": ".1%"})
        yield Section(f"Each model's own chance for {first}", [members], folded=True)


def _inputs(matchup: Matchup, rated: RatedTeams, first: str, second: str, folded: bool) -> Section:
    """The margin once more, shared among the inputs as the models take them in this very game."""
    reasons = _largest(matchup.reasons)[["Reason", "Points", "First", "Second"]]
    # The values of an input that has parts would pass for a second rating.
    has_parts = reasons.Reason.isin([name for name, each in rated.features.items() if each.parts])
    reasons.loc[has_parts, ["First", "Second"]] = float("nan")

    points = f"Points for {first}"
    table = reasons.set_axis(["Input", points, first, second], axis=1).dropna(axis=1, how="all")
    grid = Grid(table, {first: ".4g", second: ".4g", points: IN_POINTS})
    note = "The points add up to the margin. Any figures beside them are in the input's own units."
    legend = [f"{name}: {meaning}" for name, meaning in matchup.meanings.items()]
    return Section("The models' inputs", [grid, note, *legend], folded=folded)


def _largest(reasons: pd.DataFrame) -> pd.DataFrame:
    """The smallest of many inputs share a row."""
    small = reasons[reasons.Kind == "input"][MOST_INPUTS:]
    if len(small) < 2:
        return reasons
    others = pd.DataFrame({"Reason": [f"{len(small)} other inputs"], "Points": small.Points.sum()})
    return pd.concat([reasons.drop(small.index), others], ignore_index=True)
