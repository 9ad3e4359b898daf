"""Why teams are rated as they are, and why one is favoured over another."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from mmkit.data.conventions import Gender, gender_of, id_in, listed, parse_genders, parse_seasons
from mmkit.data.dataset import Dataset
from mmkit.data.forecast import to_margins
from mmkit.data.ratings import HOME_EDGE, winner_at_home
from mmkit.errors import MmkitError
from mmkit.forecasting.attribution import shares_of_margin, team_ratings
from mmkit.forecasting.forecast import KEYWORDS, make_run
from mmkit.forecasting.pipeline import SeasonRun
from mmkit.forecasting.run import Run
from mmkit.kaggle.submissions import DECIMALS
from mmkit.loading.load import Data, load_data
from mmkit.notes import Result, noted, notice
from mmkit.recipes.keywords import takes_keywords
from mmkit.recipes.reading import RecipeSource, load_recipe, short_name
from mmkit.recipes.schema import Step
from mmkit.tables.names import TeamNames

Reason = tuple[str, str, float, float, float]
REASON_COLUMNS = ["Reason", "Kind", "First", "Second", "Points"]


@dataclass(frozen=True, eq=False)
class Matchup:
    """Two teams' game, all from the first team's side.

    Attributes
    ----------
    chance : float
        That it wins.
    margin : float
        By how many points it is favoured.
    round : int or None
        In which they would meet, if both are seeded.
    reasons : DataFrame
        Each input, borrowed member and post-processing step, with the Points that it adds to the
        margin. For an input, First and Second are the two teams' own values.
    members : DataFrame
        Each member's own Chance, and its Weight.
    meanings : dict of str to str
        Of the features among the reasons.
    """

    chance: float
    margin: float
    round: int | None
    reasons: pd.DataFrame
    members: pd.DataFrame
    meanings: dict[str, str]


@dataclass(frozen=True, eq=False)
class Explanation(Result):
    """What `explain` returns.

    Attributes
    ----------
    ratings : DataFrame
        By TeamID: each team's Rank, Record and Rating, and then the parts of that rating. A
        rating is the points by which a team would beat an average one. If teams were named, it
        has only those.
    games : DataFrame or None
        For one team: its season, a game a row.
    matchup : Matchup or None
        For two teams: the margin between them, and the reasons.
    run : Run
        The forecast that is explained.
    """

    run: Run = field(repr=False)
    ratings: pd.DataFrame
    games: pd.DataFrame | None = None
    matchup: Matchup | None = None

    @property
    def chance(self) -> float | None:
        """For two teams, the chance that the first wins."""
        return self.matchup.chance if self.matchup else None


@takes_keywords(KEYWORDS)
@noted
def explain(
    *teams: str | int,
    season: int | None = None,
    data: Data = None,
    recipe: RecipeSource = "default",
    gender: str | None = None,
    **options: Any,
) -> Explanation:
    """Show a recipe's ratings, one team's season, or one matchup with its reasons.

    Parameters
    ----------
    *teams : str or int
        None, one or two, by name or ID.
    season : int, optional
        The latest in the data by default.
    data : path, Dataset or a list of them, optional
        Found in the usual places by default.
    recipe : str, path or Recipe, default "default"
        The name of an installed recipe, or a TOML file.
    gender : {"men", "women", "both"}, optional
        Names are taken as the men's by default.
    **options
        The other parameters below. With the same ones as `submit`, the chance is the submission's.

    Returns
    -------
    Explanation

    Examples
    --------
    >>> data = mmkit.simulate()
    >>> ratings = mmkit.explain(season=2016, data=data, gender="men").ratings
    >>> best, worst = ratings.Team.iloc[[0, -1]]
    >>> mmkit.explain(best, worst, season=2016, data=data).chance > 0.9
    True
    """
    if len(teams) > 2:
        raise MmkitError("Name one team or two. Put a name of several words in quotes.")
    if season is not None:
        season, *later = parse_seasons(season)
        if later:
            raise MmkitError("Choose one season to explain.")
    options["plugins"] = listed(options.get("plugins") or ())
    dataset = load_data(data, plugins=[*load_recipe(recipe).plugins, *options["plugins"]])

    ids = []
    if teams:
        gender = _gender(dataset, teams, gender)
        ids = _ids(dataset, gender, season or dataset[gender].seasons[-1], teams)

    run = make_run(season, dataset, recipe, gender, None, options)
    # That year's submission may have only seeded teams.
    if len(ids) == 2 and not len(_rows_of_pair(run.parts[0], ids)):
        run = make_run(season, dataset, recipe, gender, "all-pairs", options)

    by_gender = {}
    for part in run.parts:
        by_gender[part.gender] = team_ratings(part, dataset[part.gender].snapshot(part.season))
    ratings = pd.concat(by_gender, names=["Gender"]).reset_index("Gender")

    if len(ids) == 2:
        return Explanation(run, ratings.loc[ids], matchup=_matchup(run, ids))
    if len(ids) == 1:
        return Explanation(run, ratings.loc[ids], games=_season(run, ids[0], ratings))
    return Explanation(run, ratings)


def _gender(data: Dataset, teams: tuple[str | int, ...], gender: str | None) -> Gender:
    given_ids = [id for team in teams if (id := id_in(str(team)))]
    if gender:
        possible = list(parse_genders(gender))
    elif given_ids:
        possible = [gender_of(given_ids[0])]
    else:
        possible = list(data.leagues)
    if len(possible) > 1:
        notice(
            "Men's and women's teams share names, so these are taken as the men's. "
            "--gender women changes that."
        )
    return possible[0]


def _ids(data: Dataset, gender: Gender, season: int, teams: tuple[str | int, ...]) -> list[int]:
    snapshot = data[gender].snapshot(season)
    names = TeamNames(snapshot)
    ids = names.match(pd.Series([str(team) for team in teams])).tolist()
    for team, id in zip(teams, ids, strict=True):
        if pd.isna(id):
            raise MmkitError(f"No {gender}'s team is called {names.describe(str(team))}.")
        if id not in snapshot.teams:
            raise MmkitError(f"{names.names[id]} has no {gender}'s games in {season}.")
    if len(set(ids)) < len(ids):
        raise MmkitError("A team cannot play itself.")
    return ids


def _season(run: Run, team: int, ratings: pd.DataFrame) -> pd.DataFrame:
    part = run.part()
    games = run.data[part.gender].snapshot(part.season).games
    games = games[(games.WTeamID == team) | (games.LTeamID == team)].sort_values("DayNum")
    won = (games.WTeamID == team).to_numpy()
    opponents = ratings.loc[np.where(won, games.LTeamID, games.WTeamID)]
    scored = np.where(won, games.WScore, games.LScore)
    allowed = np.where(won, games.LScore, games.WScore)
    at_home = np.where(won, 1, -1) * winner_at_home(games)
    return pd.DataFrame(
        {
            "Day": games.DayNum.to_numpy(),
            "Opponent": opponents.Team.to_numpy(),
            "Rank": opponents.Rank.to_numpy(),
            "Where": np.select([at_home > 0, at_home < 0], ["home", "away"], "neutral"),
            "Scored": scored,
            "Allowed": allowed,
            # The rating that this game alone suggests.
            "Level": scored - allowed + opponents.Rating.to_numpy() - HOME_EDGE * at_home,
        }
    )


def _rows_of_pair(part: SeasonRun, ids: list[int]) -> np.ndarray:
    """Its place in the forecast, if it is there."""
    return np.flatnonzero((part.table.TeamA == min(ids)) & (part.table.TeamB == max(ids)))


@dataclass(frozen=True)
class _Pair:
    """One row of a forecast, seen from the side of the team that the user named first."""

    part: SeasonRun
    ids: list[int]
    row: int

    @property
    def is_swapped(self) -> bool:
        first, second = self.ids
        return first > second  # TeamA has the lower ID

    def chance(self, team_a_wins: float) -> float:
        return float(1 - team_a_wins if self.is_swapped else team_a_wins)

    def margin(self, team_a_wins: float) -> float:
        return float(to_margins(self.chance(team_a_wins), self.part.spread))


def _matchup(run: Run, ids: list[int]) -> Matchup:
    part = run.part()
    first, second = ids
    pair = _Pair(part, ids, int(_rows_of_pair(part, ids)[0]))
    before_steps = _reasons_of_members(pair)
    reasons = [*before_steps, *_reasons_of_steps(pair, run.recipe[part.gender].post)]

    members = []
    meanings: dict[str, str] = {}
    for member in part.members:
        members.append((member.title, member.weight, pair.chance(member.chances[pair.row])))
        if member.inputs:
            meanings |= member.inputs.meanings()
    features_used = {name.partition(".")[0] for name, *_ in before_steps}

    seeded = run.data[part.gender].field(part.season)
    meeting = int(seeded.round_of([first], [second])[0]) if seeded else -1
    return Matchup(
        chance=round(float(run.forecast.chance(part.season, first, second)[0]), DECIMALS),
        margin=pair.margin(part.table.Pred.iloc[pair.row]),
        round=meeting if meeting >= 0 else None,
        reasons=pd.DataFrame(reasons, columns=REASON_COLUMNS),
        members=pd.DataFrame(members, columns=["Member", "Weight", "Chance"]),
        meanings={name: text for name, text in meanings.items() if text and name in features_used},
    )


def _reasons_of_members(pair: _Pair) -> list[Reason]:
    """Each input and each borrowed member, the weightiest first."""
    sides = {}
    borrowed = {}
    own_values = {}
    for member in pair.part.members:
        if member.trained and member.inputs:
            columns = member.trained.training.columns
            both = member.inputs.sides(columns, slice(pair.row, pair.row + 1))
            sides[member.title] = both[::-1] if pair.is_swapped else both
            for name, column in member.inputs.team_columns.items():
                own_values[name] = column.of(np.array(pair.ids)).tolist()
        elif not np.isnan(member.chances[pair.row]):
            borrowed[member.title] = pair.chance(member.chances[pair.row])

    shares = shares_of_margin(pair.part, sides, borrowed).iloc[0]
    reasons = []
    for name in shares.sort_values(key=abs, ascending=False).index:
        kind = "member" if name in borrowed else "input"
        first, second = own_values.get(name, (np.nan, np.nan))
        reasons.append((name, kind, first, second, shares[name]))
    return reasons


def _reasons_of_steps(pair: _Pair, steps: list[Step]) -> list[Reason]:
    label = pair.part.table.index[pair.row]
    names = [step.name for step in steps]
    reasons = []
    for step, change in zip(steps, pair.part.changes, strict=True):
        points = 0.0
        if label in change.rows.index:
            points = pair.margin(change.rows.After[label]) - pair.margin(change.rows.Before[label])
        name = step.name
        if names.count(name) > 1 and step.files:
            name += f" ({short_name(step.files[0])})"
        reasons.append((name, "step", np.nan, np.nan, points))
    return reasons
