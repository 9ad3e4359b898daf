"""The ratings, one team's season, or one matchup."""

from dataclasses import replace
from typing import Any

import pandas as pd

from mmkit.data.field import round_name
from mmkit.evaluation.explain import Explanation, Matchup
from mmkit.forecasting.attribution import ABOUT
from mmkit.report.page import Chart, Grid, Page, Section, in_words, percent

SHOWN, MOST_PARTS, MOST_INPUTS = 25, 5, 7
POINTS_A_MARK = 3
RATING = "A rating is the points by which a team would beat an average one on a neutral court."
PARTS = "The columns after Rating are its parts, in points."
GAP = "Ratings are measured against an average team. This game's margin is forecast directly, so it is not their gap."


def explain_page(explanation: Explanation) -> Page:
    ratings, run = explanation.ratings, explanation.run
    if explanation.matchup:
        first, second = ratings.Team
        subject, answer = f"{first} and {second}", _verdict(explanation.matchup, first, second)
        why, *members = _reasons(explanation.matchup, first, second)
        sections = [why, _profiles(ratings), *members]
        if abs(explanation.matchup.margin + ratings.Rating.diff().iloc[1]) > 1:
            sections.append(Section("", [GAP]))
    elif explanation.games is not None:
        subject, answer = ratings.Team.iloc[0], _standing(ratings.iloc[0], explanation.games)
        sections = [_profiles(ratings), *_season(explanation.games, ratings.Rating.iloc[0])]
    else:
        subject, answer, sections = "Ratings", _leaders(ratings), _rankings(ratings)
    title = f"{subject}: {run.layout.seasons[0]} {' and '.join(run.layout.genders)}, recipe {run.recipe.name}"
    return Page(
        f"{title} (SIMULATED)" if run.data.simulated else title, answer, sections, explanation.notes
    )


def _leaders(ratings: pd.DataFrame) -> str:
    lines = []
    for gender, own in ratings.groupby("Gender"):
        best = [
            f"{team} ({rating:+.1f})"
            for team, rating in zip(own.Team[:3], own.Rating, strict=False)
        ]
        lines.append(f"The best {gender}'s teams are {in_words(best)}.")
    return "\n".join([*lines, RATING])


def _rankings(ratings: pd.DataFrame) -> list[Section]:
    tops, rests = [], []
    for gender, own in ratings.groupby("Gender"):
        table = ratings_table(own)
        top, rest = (replace(table, rows=rows) for rows in (table.rows[:SHOWN], table.rows[SHOWN:]))
        tops.append(Section(f"The top {len(top.rows)} {gender}'s teams", [top, PARTS]))
        if len(rest.rows):
            rests.append(Section(f"The other {gender}'s teams", [rest], detail=True))
    return [*tops, *rests]


def _profiles(ratings: pd.DataFrame) -> Section:
    """A column for each team, which fits a phone."""
    table = ratings_table(ratings)
    names = [name if name in ABOUT else f"from {name}" for name in table.rows.columns[1:]]
    rows = pd.DataFrame(
        table.columns[1:], pd.Index(names, name=""), ratings.Team.tolist()
    ).reset_index()
    return Section("At a glance", [Grid(rows), f"{RATING} Its parts follow it."])


def _standing(team: "pd.Series[Any]", games: pd.DataFrame) -> str:
    seed = "" if pd.isna(team.Seed) else f", and is the No. {team.Seed} seed in its region"
    lines = [
        f"{team.Team} ({team.Record}) ranks No. {team.Rank}{seed}. On a neutral court it would "
        f"{'beat' if team.Rating >= 0 else 'lose to'} an average team by {abs(team.Rating):.1f} points."
    ]
    won, ranked = games.Scored > games.Allowed, games.sort_values("Rank")
    for what, rows in {
        "Best win": ranked.loc[won][:1],
        "Worst loss": ranked.loc[~won][-1:],
    }.items():
        lines += [
            f"{what}: {g.Scored}-{g.Allowed} against No. {g.Rank} {g.Opponent}."
            for g in rows.itertuples()
        ]
    return "\n".join(lines)


def ratings_section(gender: str, ratings: pd.DataFrame) -> Section:
    return Section(
        f"{gender.title()}'s ratings", [f"{RATING} {PARTS}", ratings_table(ratings)], detail=True
    )


def ratings_table(ratings: pd.DataFrame) -> Grid:
    parts = ratings.drop(columns=[*ABOUT, "Gender"], errors="ignore").dropna(axis=1, how="all")
    if parts.shape[1] > MOST_PARTS:
        largest = parts.abs().mean().nlargest(MOST_PARTS - 1).index
        parts = parts[largest].assign(others=parts.drop(columns=largest).sum(axis=1))
    about = ratings[["Team", *(name for name in ABOUT if name != "Team")]].dropna(axis=1, how="all")
    return Grid(about.join(parts), dict.fromkeys(["Rating", *map(str, parts)], "+z.1f"))


def _verdict(matchup: Matchup, first: str, second: str) -> str:
    favourite = first if matchup.margin >= 0 else second
    lines = [
        f"{first} has a {percent(matchup.chance)} chance against {second}.",
        f"{favourite} is favoured by {abs(matchup.margin):.1f} points.",
    ]
    if matchup.round is not None:
        lines.append(f"They would meet in the {round_name(matchup.round)}.")
    return " ".join(lines)


def _reasons(matchup: Matchup, first: str, second: str) -> list[Section]:
    points = f"Points for {first}"
    table = _largest(matchup.reasons)[["Reason", "Points", "First", "Second"]].set_axis(
        ["Reason", points, first, second], axis=1
    )
    note = "The points add up to the margin. Beside them is each team's own figure."
    legend = [f"{name}: {meaning}" for name, meaning in matchup.meanings.items()]
    sections = [
        Section("Why", [Grid(table, {first: ".4g", second: ".4g", points: "+z.1f"}), note, *legend])
    ]
    if len(matchup.members) > 1:
        members = Grid(matchup.members, {"Weight": ".2f", "Chance": ".1%"})
        sections.append(Section(f"Each model's own chance for {first}", [members]))
    return sections


def _largest(reasons: pd.DataFrame) -> pd.DataFrame:
    """The smallest of many inputs share a row."""
    small = reasons[reasons.Kind == "input"][MOST_INPUTS:]
    if len(small) < 2:
        return reasons
    others = pd.DataFrame({"Reason": [f"{len(small)} other inputs"], "Points": small.Points.sum()})
    return pd.concat([reasons.drop(small.index), others], ignore_index=True)


def _season(games: pd.DataFrame, rating: float) -> list[Section]:
    if games.empty:
        return []
    won = games.Scored > games.Allowed
    marks = ((games.Level - rating) / POINTS_A_MARK).round().clip(-12, 12).astype(int)
    table = pd.DataFrame(
        {
            "Opponent": games.Opponent,
            "Its rank": games.Rank,
            "Day": games.Day,
            "Where": games.Where,
            "Result": won.map({True: "W ", False: "L "})
            + games.Scored.astype(str)
            + "-"
            + games.Allowed.astype(str),
            "Played like": games.Level,
            "Against its rating": ["+" * mark or "-" * -mark for mark in marks],
        }
    )
    series = {
        name: (rows.Day.tolist(), rows.Level.tolist())
        for name, rows in {"won": games[won], "lost": games[~won]}.items()
    }
    chart = Chart(
        "day of the season", "the rating that it played like, in points", series, "points"
    )
    note = (
        '"Played like" is the margin, plus the opponent\'s rating, less home court. '
        f"Each mark is {POINTS_A_MARK} points above or below the team's own rating."
    )
    return [
        Section("Its season", [chart], detail=True),
        Section("Its games", [Grid(table, {"Played like": "+z.0f"}), note]),
    ]
