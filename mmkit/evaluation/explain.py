"""Why teams are rated as they are, and why one is favoured over another."""

from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np
import pandas as pd

from mmkit.data.conventions import Gender, gender_of, listed, parse_genders, parse_seasons
from mmkit.data.dataset import Dataset
from mmkit.data.forecast import to_margins
from mmkit.data.ratings import winner_at_home
from mmkit.errors import MmkitError
from mmkit.forecasting.attribution import shares_of_margin, team_ratings
from mmkit.forecasting.forecast import Options, make_run
from mmkit.forecasting.pipeline import SeasonRun
from mmkit.forecasting.run import Run
from mmkit.kaggle.submissions import DECIMALS
from mmkit.loading.load import Data, load_data
from mmkit.notes import Result, noted, notice
from mmkit.recipes.reading import RecipeSource, load_recipe, short_name
from mmkit.tables.names import TeamNames, id_in

HOME_EDGE = 3.0  # points


@dataclass(frozen=True, eq=False)
class Matchup:
    """All from the first team's side."""

    chance: float
    margin: float
    round: int | None
    """In which they would meet, if both are seeded."""
    reasons: pd.DataFrame
    """Each input, other member and post-processing step, with the Points that it adds to the margin."""
    members: pd.DataFrame
    """Each member's own Chance, and its Weight."""
    meanings: dict[str, str]
    """Of the features among the reasons."""


@dataclass(frozen=True, eq=False)
class Explanation(Result):
    run: Run = field(repr=False)
    ratings: pd.DataFrame
    """The `standings` of each gender, with Gender; of the named teams alone, if there are any."""
    games: pd.DataFrame | None = None
    """One team's season."""
    matchup: Matchup | None = None

    @property
    def chance(self) -> float | None:
        return self.matchup.chance if self.matchup else None

    def summary(self) -> dict[str, Any]:
        about = {
            "Team": "team",
            "Gender": "gender",
            "Rank": "rank",
            "Seed": "seed",
            "Record": "record",
            "Rating": "rating",
        }
        parts = self.ratings.iloc[:, self.ratings.columns.tolist().index("Rating") + 1 :]
        table = self.ratings[list(about)].rename(columns=about)
        table["seed"] = table.seed.astype(object).where(table.seed.notna(), None)
        rows = zip(
            table.reset_index(names="team_id").to_dict("records"),
            parts.fillna(0).to_dict("records"),
            strict=True,
        )
        found: dict[str, Any] = {
            "season": self.run.layout.seasons[0],
            "simulated": self.run.data.simulated,
        }
        found["teams"] = [team | {"parts": own} for team, own in rows]
        if self.games is not None:
            found["games"] = self.games.rename(columns=str.lower).to_dict("records")
        if matchup := self.matchup:
            tables = {"reasons": matchup.reasons, "members": matchup.members}
            found |= {"chance": matchup.chance, "margin": matchup.margin}
            found |= {
                name: rows.rename(columns=str.lower).to_dict("records")
                for name, rows in tables.items()
            }
        return found


@noted
def explain(
    *teams: str | int,
    season: int | None = None,
    data: Data = None,
    recipe: RecipeSource = "default",
    gender: str | None = None,
    **options: Unpack[Options],
) -> Explanation:
    """With no team, the ratings; with one, its season; with two, their matchup. The rest is as for `forecast`."""
    if len(teams) > 2:
        raise MmkitError("Name one team or two. Put a name of several words in quotes.")
    if season is not None:
        season, *later = parse_seasons(season)
        if later:
            raise MmkitError("Choose one season to explain.")
    options["plugins"] = listed(options.get("plugins") or ())
    dataset, ids = load_data(data, (), [*load_recipe(recipe).plugins, *options["plugins"]]), []
    if teams:
        gender = own = _gender(dataset, teams, gender)
        ids = _ids(dataset, own, season or dataset[own].seasons[-1], teams)
    run = make_run(season, dataset, recipe, gender, None, options)
    if (
        len(ids) == 2 and _row(run.parts[0], ids) < 0
    ):  # that year's submission has only seeded teams
        run = make_run(season, dataset, recipe, gender, "all-pairs", options)
    tables = {
        part.gender: team_ratings(part, dataset[part.gender].snapshot(part.season))
        for part in run.parts
    }
    ratings = pd.concat(tables, names=["Gender"]).reset_index("Gender")
    if len(ids) == 2:
        return Explanation(run, ratings.loc[ids], matchup=_matchup(run, ids))
    if ids:
        return Explanation(run, ratings.loc[ids], games=_season(run, ids[0], ratings))
    return Explanation(run, ratings)


def _gender(data: Dataset, teams: tuple[str | int, ...], gender: str | None) -> Gender:
    numbered = [gender_of(id) for team in teams if (id := id_in(str(team)))]
    first, *others = (parse_genders(gender) if gender else numbered[:1]) or tuple(data.leagues)
    if others:
        notice(
            "Men's and women's teams share names, so these are taken as the men's. --gender women changes that."
        )
    return first


def _ids(data: Dataset, gender: Gender, season: int, teams: tuple[str | int, ...]) -> list[int]:
    snapshot = data[gender].snapshot(season)
    names = TeamNames(snapshot)
    ids = names.match(pd.Series(list(map(str, teams)))).tolist()
    for team, id in zip(teams, ids, strict=True):
        if pd.isna(id):
            raise MmkitError(f"No {gender}'s team is called {names.describe(str(team))}.")
        if id not in snapshot.teams:
            raise MmkitError(f"{names.names[id]} has no {gender}'s games in {season}.")
    if len(set(ids)) < len(ids):
        raise MmkitError("A team cannot play itself.")
    return ids


def _row(part: SeasonRun, ids: list[int]) -> int:
    """Of the pair in the forecast, or -1."""
    rows = np.flatnonzero((part.table.TeamA == min(ids)) & (part.table.TeamB == max(ids)))
    return int(rows[0]) if len(rows) else -1


def _season(run: Run, team: int, ratings: pd.DataFrame) -> pd.DataFrame:
    """Level is the rating that a game alone suggests: its margin, plus the opponent's rating, less home court."""
    (part,) = run.parts
    games = run.data[part.gender].snapshot(part.season).games
    games = games[(games.WTeamID == team) | (games.LTeamID == team)].sort_values("DayNum")
    won = games.WTeamID == team
    opponents = ratings.loc[games.LTeamID.where(won, games.WTeamID)]
    home = np.where(won, 1, -1) * winner_at_home(games)
    scored, allowed = np.where(won, [games.WScore, games.LScore], [games.LScore, games.WScore])
    return pd.DataFrame(
        {
            "Day": games.DayNum.to_numpy(),
            "Opponent": opponents.Team.to_numpy(),
            "Rank": opponents.Rank.to_numpy(),
            "Where": np.select([home > 0, home < 0], ["home", "away"], "neutral"),
            "Scored": scored,
            "Allowed": allowed,
            "Level": scored - allowed + opponents.Rating.to_numpy() - HOME_EDGE * home,
        }
    )


def _matchup(run: Run, ids: list[int]) -> Matchup:
    (part,) = run.parts
    row, flipped = _row(part, ids), ids[0] > ids[1]

    def own(chance: float) -> float:
        return float(1 - chance if flipped else chance)

    def points(chance: float) -> float:
        return float(to_margins(own(chance), part.spread))

    sides, guests = {}, {}
    values: dict[str, Any] = {}
    for member in part.members:
        if member.trained and member.inputs:
            pair = member.inputs.sides(member.trained.training.columns, slice(row, row + 1))
            sides[member.title] = pair[::-1] if flipped else pair
            values |= {n: c.of(np.array(ids)) for n, c in member.inputs.columns.items()}
        elif not np.isnan(member.chances[row]):
            guests[member.title] = own(member.chances[row])
    shares = shares_of_margin(part, sides, guests).iloc[0].sort_values(key=abs, ascending=False)
    reasons = [
        (
            name,
            "member" if name in guests else "input",
            *values.get(str(name), (np.nan, np.nan)),
            share,
        )
        for name, share in shares.items()
    ]
    for step, change in zip(run.recipe[part.gender].post, part.changes, strict=True):
        moved = change.rows[change.rows.index == part.table.index[row]]
        shift = points(moved.After.iloc[0]) - points(moved.Before.iloc[0]) if len(moved) else 0.0
        repeated = sum(other.step == step.name for other in part.changes) > 1
        name = (
            f"{step.name} ({short_name(step.files[0])})" if repeated and step.files else step.name
        )
        reasons.append((name, "step", np.nan, np.nan, shift))
    members = [(member.title, member.weight, own(member.chances[row])) for member in part.members]
    seeded = run.data[part.gender].field(part.season)
    used = {str(name).partition(".")[0] for name in shares.index}
    meanings = {
        name: text for m in part.members if m.inputs for name, text in m.inputs.meanings().items()
    }
    meeting = int(seeded.round_of([ids[0]], [ids[1]])[0]) if seeded else -1
    return Matchup(
        round(float(run.forecast.chance(part.season, ids[0], ids[1])[0]), DECIMALS),
        points(part.table.Pred.iloc[row]),
        meeting if meeting >= 0 else None,
        pd.DataFrame(reasons, columns=["Reason", "Kind", "First", "Second", "Points"]),
        pd.DataFrame(members, columns=["Member", "Weight", "Chance"]),
        {name: text for name, text in meanings.items() if text and name in used},
    )
