"""The pages and the JSON of `explain`: the ratings, one team's season, or one matchup."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from mmkit.data.field import Field
from mmkit.evaluation.explain import Explanation, Matchup, about_and_parts
from mmkit.report.page import Chart, Grid, Page, Section, in_words, percent

TOP_TEAMS = 25
MOST_PARTS = 5  # columns of a table of ratings
MOST_INPUTS = 7  # rows of a matchup's reasons
POINTS_A_SIGN = 3
MOST_SIGNS = 12

RATING = "A rating is the points by which a team would beat an average one on a neutral court."
PARTS = "The columns after Rating are its parts, in points."
GAP = (
    "Ratings are measured against an average team. "
    "This game's margin is forecast directly, so it is not their gap."
)


def explain_page(explanation: Explanation) -> Page:
    """The page for however many teams were named."""
    ratings = explanation.ratings
    if explanation.matchup:
        first, second = ratings.Team
        subject = f"{first} and {second}"
        seeded = explanation.run.season_run().snapshot.field
        answer = _verdict(explanation.matchup, first, second, seeded)
        sections = _matchup_sections(explanation.matchup, ratings)
    elif explanation.games is not None:
        team = ratings.iloc[0]
        subject = team.Team
        answer = _standing(team, explanation.games)
        sections = [_profiles(ratings), *_season(explanation.games, team.Rating)]
    else:
        subject = "Ratings"
        answer = _leaders(ratings)
        sections = _rankings(ratings)

    if explanation.out:
        verb = "is" if len(explanation.out) == 1 else "are"
        answer += f"\n{in_words(explanation.out)} {verb} out of the tournament."

    run = explanation.run
    genders = " and ".join(run.layout.genders)
    title = f"{subject}: {run.layout.seasons[0]} {genders}, recipe {run.recipe.name}"
    if explanation.date:
        title += f", on the morning of {explanation.date.day} {explanation.date:%B %Y}"
    if run.data.simulated:
        title += " (SIMULATED)"
    return Page(title, answer, sections, explanation.notes, partial(_json, explanation))


def _json(explanation: Explanation) -> dict[str, object]:
    about, parts = about_and_parts(explanation.ratings)
    about = about.assign(Seed=about.Seed.astype(object).where(about.Seed.notna(), None))
    teams = _rows(about.reset_index(names="team_id"))
    for team, own_parts in zip(teams, parts.fillna(0).to_dict("records"), strict=True):
        team["parts"] = own_parts

    run = explanation.run
    json = {"season": run.layout.seasons[0], "simulated": run.data.simulated, "teams": teams}
    if explanation.games is not None:
        json["games"] = _rows(explanation.games)
    if matchup := explanation.matchup:
        json["chance"] = matchup.chance
        json["margin"] = matchup.margin
        json["reasons"] = _rows(matchup.reasons)
        json["members"] = _rows(matchup.members)
    return json


def _rows(table: pd.DataFrame) -> list[dict[Any, Any]]:
    keys = [heading.lower().replace(" ", "_") for heading in table.columns]
    return table.set_axis(keys, axis=1).to_dict("records")


def ratings_section(gender: str, ratings: pd.DataFrame) -> Section:
    """Every team's rating, as a detail of an entry's page."""
    title = f"{gender.title()}'s ratings"
    return Section(title, [f"{RATING} {PARTS}", _ratings_grid(ratings)], detail=True)


def _ratings_grid(ratings: pd.DataFrame) -> Grid:
    about, parts = about_and_parts(ratings.dropna(axis=1, how="all"))
    if parts.shape[1] > MOST_PARTS:
        largest = parts.abs().mean().nlargest(MOST_PARTS - 1).index
        parts = parts[largest].assign(others=parts.drop(columns=largest).sum(axis=1))

    others = about.columns.drop(["Team", "Gender"], errors="ignore")
    about = about[["Team", *others]]
    in_points = ["Rating", *map(str, parts.columns)]
    return Grid(about.join(parts), dict.fromkeys(in_points, "+z.1f"))


def _leaders(ratings: pd.DataFrame) -> str:
    lines = []
    for gender, own in ratings.groupby("Gender"):
        best = [f"{team.Team} ({team.Rating:+.1f})" for team in own.head(3).itertuples()]
        lines.append(f"The best {gender}'s teams are {in_words(best)}.")
    return "\n".join([*lines, RATING])


def _rankings(ratings: pd.DataFrame) -> list[Section]:
    tops = []
    rests = []
    for gender in ratings.Gender.unique():
        grid = _ratings_grid(ratings[ratings.Gender == gender])
        top = replace(grid, rows=grid.rows[:TOP_TEAMS])
        rest = replace(grid, rows=grid.rows[TOP_TEAMS:])
        tops.append(Section(f"The top {len(top.rows)} {gender}'s teams", [top, PARTS]))
        if len(rest.rows):
            rests.append(Section(f"The other {gender}'s teams", [rest], detail=True))
    return [*tops, *rests]


def _profiles(ratings: pd.DataFrame) -> Section:
    """A column for each team, which fits a phone."""
    grid = _ratings_grid(ratings)
    teams, *cells = grid.columns
    about, parts = about_and_parts(grid.rows.drop(columns="Team"))
    names = [*about.columns, *(f"from {name}" for name in parts.columns)]
    table = pd.DataFrame(cells, index=pd.Index(names, name=""), columns=teams).reset_index()
    return Section("At a glance", [Grid(table), f"{RATING} Its parts follow it."])


def _standing(team: pd.Series[Any], games: pd.DataFrame) -> str:
    seed = "" if pd.isna(team.Seed) else f", and is the No. {team.Seed} seed in its region"
    verb = "beat" if team.Rating >= 0 else "lose to"
    lines = [
        f"{team.Team} ({team.Record}) ranks No. {team.Rank}{seed}. "
        f"On a neutral court it would {verb} an average team by {abs(team.Rating):.1f} points."
    ]

    def described(game: pd.Series[Any]) -> str:
        return f"{game.Scored}-{game.Allowed} against No. {game.Rank} {game.Opponent}"

    hardest_first = games.sort_values("Rank")
    wins = hardest_first[hardest_first.Scored > hardest_first.Allowed]
    losses = hardest_first.drop(wins.index)
    if len(wins):
        lines.append(f"Best win: {described(wins.iloc[0])}.")
    if len(losses):
        lines.append(f"Worst loss: {described(losses.iloc[-1])}.")
    return "\n".join(lines)


def _season(games: pd.DataFrame, rating: float) -> list[Section]:
    if games.empty:
        return []
    won = games.Scored > games.Allowed
    scores = games.Scored.astype(str) + "-" + games.Allowed.astype(str)
    signs = ((games.Level - rating) / POINTS_A_SIGN).round().clip(-MOST_SIGNS, MOST_SIGNS)
    table = pd.DataFrame(
        {
            "Opponent": games.Opponent,
            "Its rank": games.Rank,
            "Day": games.Day,
            "Where": games.Where,
            "Result": won.map({True: "W ", False: "L "}) + scores,
            "Played like": games.Level,
            "Against its rating": [_signs(int(count)) for count in signs],
        }
    )
    note = (
        '"Played like" is the margin, plus the opponent\'s rating, less home court. '
        f"Each sign is {POINTS_A_SIGN} points above or below the team's own rating."
    )

    series = {
        "won": (games.Day[won].tolist(), games.Level[won].tolist()),
        "lost": (games.Day[~won].tolist(), games.Level[~won].tolist()),
    }
    chart = Chart(
        "day of the season", "the rating that it played like, in points", series, "points"
    )
    return [
        Section("Its season", [chart], detail=True),
        Section("Its games", [Grid(table, {"Played like": "+z.0f"}), note]),
    ]


def _signs(count: int) -> str:
    sign = "+" if count > 0 else "-"
    return sign * abs(count)


def _verdict(matchup: Matchup, first: str, second: str, seeded: Field | None) -> str:
    court = f", on {matchup.home}'s court" if matchup.home else ""
    favourite = first if matchup.margin >= 0 else second
    sentences = [
        f"{first} has a {percent(matchup.chance)} chance against {second}{court}.",
        f"{favourite} is favoured by {abs(matchup.margin):.1f} points.",
    ]
    if seeded and matchup.round is not None:
        sentences.append(f"They would meet in the {seeded.meeting_in_words(matchup.round)}.")
    return " ".join(sentences)


def _matchup_sections(matchup: Matchup, ratings: pd.DataFrame) -> list[Section]:
    first, second = ratings.Team
    sections = [_why(matchup, first, second), _profiles(ratings)]
    if len(matchup.members) > 1:
        members = Grid(matchup.members, {"Weight": ".2f", "Chance": ".1%"})
        sections.append(Section(f"Each model's own chance for {first}", [members]))

    first_rating, second_rating = ratings.Rating
    if not matchup.home and abs(matchup.margin - (first_rating - second_rating)) > 1:
        sections.append(Section("", [GAP]))
    return sections


def _why(matchup: Matchup, first: str, second: str) -> Section:
    points = f"Points for {first}"
    reasons = _largest(matchup.reasons)[["Reason", "Points", "First", "Second"]]
    table = reasons.set_axis(["Reason", points, first, second], axis=1)
    grid = Grid(table, {first: ".4g", second: ".4g", points: "+z.1f"})
    note = "The points add up to the margin. Beside them is each team's own figure."
    legend = [f"{name}: {meaning}" for name, meaning in matchup.meanings.items()]
    return Section("Why", [grid, note, *legend])


def _largest(reasons: pd.DataFrame) -> pd.DataFrame:
    """The smallest of many inputs share a row."""
    small = reasons[reasons.Kind == "input"][MOST_INPUTS:]
    if len(small) < 2:
        return reasons
    others = pd.DataFrame({"Reason": [f"{len(small)} other inputs"], "Points": small.Points.sum()})
    return pd.concat([reasons.drop(small.index), others], ignore_index=True)
