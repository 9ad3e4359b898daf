"""Why teams are rated as they are, and why one is favoured over another."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from datetime import date as Date
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from mmkit.brackets.results import results_so_far, with_results
from mmkit.brackets.tree import Tree
from mmkit.data.conventions import (
    DEADLINE,
    SELECTION_SUNDAY,
    Gender,
    day_zero,
    gender_of,
    id_in,
    listed,
    parse_genders,
    parse_seasons,
)
from mmkit.data.dataset import Dataset
from mmkit.data.forecast import Floats, all_pairs, to_margins
from mmkit.data.league import League
from mmkit.data.ratings import HOME_EDGE, winner_at_home
from mmkit.data.snapshot import Snapshot
from mmkit.errors import MmkitError
from mmkit.forecasting.attribution import shares_of_margin
from mmkit.forecasting.forecast import KEYWORDS, game_sets_of, make_run, reusable
from mmkit.forecasting.game_sets import GameSet
from mmkit.forecasting.pipeline import SeasonRun
from mmkit.forecasting.run import Run
from mmkit.kaggle.submissions import DECIMALS, plan
from mmkit.loading.load import Data, load_data
from mmkit.notes import Result, noted, notice, warn
from mmkit.recipes.keywords import takes_keywords
from mmkit.recipes.reading import RecipeSource, load_recipe, short_name
from mmkit.recipes.schema import Step
from mmkit.tables.dates import one_day, season_of_day
from mmkit.tables.files import TableSource
from mmkit.tables.names import TeamNames

RECENT = 10  # games
MEMBERS_STEPS = "members' own steps"
NEGLIGIBLE = 1e-6  # points

LONGEST_BREAK = 5  # days without a game, as at Christmas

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
        In which they would meet, if both are in the tournament.
    home : str or None
        The name of the team that was given the court.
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
    home: str | None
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
    date : date or None
        The morning on which all this stood so, if one was asked for.
    out : list of str
        Any of the named teams that are out of a tournament that is being played.
    """

    run: Run = field(repr=False)
    ratings: pd.DataFrame
    games: pd.DataFrame | None = None
    matchup: Matchup | None = None
    date: Date | None = None
    out: list[str] = field(default_factory=list)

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
    home: str | int | None = None,
    date: Date | str | None = None,
    results: TableSource | None = None,
    aliases: TableSource | None = None,
    **options: Any,
) -> Explanation:
    """Show a recipe's ratings, one team's season, or one matchup with its reasons.

    Parameters
    ----------
    *teams : str or int
        None, one or two, by name or ID.
    season : int, optional
        That of `date`, or else the latest in the data.
    data : path, Dataset or a list of them, optional
        Found in the usual places by default.
    recipe : str, path or Recipe, default "default"
        The name of an installed recipe, or a TOML file.
    gender : {"men", "women", "both"}, optional
        Names are taken as the men's by default.
    home : str or int, optional
        The one of two teams that has the court, in a game outside the tournament.
    date : date or str, optional
        Know only the games before this day, such as "2027-02-06". With this or `home`, models
        learn from regular seasons.
    results : path or DataFrame, optional
        Tournament games played that the data lacks, as in `score`. They tell who is out.
    aliases : path or DataFrame, optional
        A table of Alias and Team, for names that Kaggle does not know.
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
    if home is not None and len(teams) != 2:
        raise MmkitError("--home gives one of two teams the court. Name both teams too.")
    season, morning = _season_and_date(season, date)
    options = reusable(options)
    options["plugins"] = listed(options.get("plugins") or ())
    dataset = load_data(data, plugins=[*load_recipe(recipe).plugins, *options["plugins"]])

    ids = []
    host = None
    if teams:
        gender = _gender(dataset, teams, gender)
        season = season or dataset[gender].seasons[-1]
        snapshot = dataset[gender].snapshot(season)
        ids = _ids(snapshot, teams, aliases)
        host = None if home is None else _host(snapshot, home, ids, aliases)

    game_sets = _game_sets(dataset, season, gender, ids, host, morning)
    run = make_run(season, dataset, recipe, gender, None, options, game_sets=game_sets)
    by_gender = {season_run.gender: team_ratings(season_run) for season_run in run.season_runs}
    ratings = pd.concat(by_gender, names=["Gender"]).reset_index("Gender")

    played = with_results(run.data, results, run.forecast, aliases)
    if not ids:
        return Explanation(run, ratings, date=morning)

    snapshot = run.season_run().snapshot
    league = played[snapshot.gender]
    beaten = _beaten(league, snapshot.season, ids)
    out = [] if morning else beaten  # they may have lost since that morning
    found = Explanation(run, ratings.loc[ids], date=morning, out=out)
    if len(ids) == 1:
        return replace(found, games=_season(snapshot, ids[0], ratings))

    may_meet = snapshot.day == DEADLINE and not beaten
    meeting = _round_of_meeting(league, snapshot.season, ids) if may_meet else None
    return replace(found, matchup=_matchup(run, ids, meeting, host))


def _season_and_date(season: int | None, date: Date | str | None) -> tuple[int | None, Date | None]:
    """Each as far as the user has given it, or the other tells."""
    if season is not None:
        season, *later = parse_seasons(season)
        if later:
            raise MmkitError("Choose one season to explain.")
    if date is None:
        return season, None

    morning = one_day(str(date), season)
    if season not in (None, season_of_day(morning)):
        raise MmkitError(f"{morning} is in the season of {season_of_day(morning)}, not {season}.")
    return season_of_day(morning), morning


def _game_sets(
    data: Dataset,
    season: int | None,
    gender: str | None,
    ids: list[int],
    host: int | None,
    morning: Date | None,
) -> list[GameSet]:
    """The submission's pairs, if they will do. Or else every pair, on the day that is asked for."""
    layout = plan(data, season, gender, None)
    game_sets = []
    for game_set in game_sets_of(layout):
        league = data[game_set.gender]
        day = _last_day_known(league, game_set.season, morning)
        if host is not None:
            day = min(day, SELECTION_SUNDAY)

        has_the_pair = len(ids) < 2 or len(_rows_of_pair(game_set.pairs, ids)) > 0
        if day == DEADLINE and has_the_pair:
            game_sets.append(game_set)
            continue

        pairs = all_pairs(game_set.season, league.snapshot(game_set.season).teams)
        if day < DEADLINE:
            pairs = pairs.assign(DayNum=day + 1, Home=0)
        if host is not None:
            pairs.loc[_rows_of_pair(pairs, ids), "Home"] = 1 if host == min(ids) else -1
        game_sets.append(GameSet(game_set.gender, game_set.season, pairs, day))
    return game_sets


def _last_day_known(league: League, season: int, morning: Date | None) -> int:
    if morning is None:
        return DEADLINE
    written = league.snapshot(season).table("seasons").DayZero
    start = day_zero(season)
    if len(written):
        start = pd.Timestamp(written.iloc[0]).date()
    day = (morning - start).days - 1
    days = league.table("games", season).DayNum
    if days.max() < min(day, SELECTION_SUNDAY) - LONGEST_BREAK:
        last = start + timedelta(days=int(days.max()))
        warn(f"The data's last {league.gender}'s games of {season} were on {last}.")
    if day > DEADLINE:
        notice("Ratings learn nothing from the tournament, so these are as it found them.")
    if day >= SELECTION_SUNDAY:
        return DEADLINE

    if day < days.min():
        opening = start + timedelta(days=int(days.min()))
        raise MmkitError(f"The {league.gender}'s first games of {season} were on {opening}.")
    return day


def team_ratings(season_run: SeasonRun) -> pd.DataFrame:
    """By TeamID, best first: some facts about each team, its Rating, and the parts of that.

    A team's rating is its margin over an average team. A new column before Rating shows in
    `explain`, in its JSON and in an entry's report.
    """
    snapshot = season_run.snapshot
    teams = snapshot.teams
    parts = pd.concat([_from_inputs(season_run, teams), _from_files(season_run, teams)], axis=1)
    parts = parts.loc[:, parts.abs().max() > NEGLIGIBLE]
    rating = parts.sum(axis=1)

    games = snapshot.games
    wins = pd.DataFrame({"Day": games.DayNum, "Team": games.WTeamID, "Won": True})
    losses = pd.DataFrame({"Day": games.DayNum, "Team": games.LTeamID, "Won": False})
    results = pd.concat([wins, losses]).sort_values("Day", kind="stable")
    seeds = snapshot.field.lines if snapshot.field else pd.Series(dtype=int)

    about = pd.DataFrame(
        {
            "Rank": rating.rank(ascending=False, method="first").astype(int),
            "Team": snapshot.table("teams").set_index("TeamID").TeamName.reindex(teams),
            "Seed": seeds.reindex(teams).astype("Int64"),
            "Record": _records(results, teams),
            f"Last {RECENT}": _records(results.groupby("Team").tail(RECENT), teams),
            "Rating": rating,
        }
    )
    # A feature may be called, say, Rating.
    parts = parts.rename(columns={name: f"{name} " for name in about.columns})
    return about.join(parts).sort_values("Rank")


def about_and_parts(ratings: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The columns of `team_ratings` up to Rating, and those after it."""
    about = ratings.loc[:, :"Rating"]
    return about, ratings.drop(columns=about.columns)


def _records(results: pd.DataFrame, teams: pd.Index[int]) -> pd.Series[str]:
    """Such as "27-6"."""
    by_team = results.groupby("Team").Won
    wins = by_team.sum().reindex(teams, fill_value=0)
    losses = by_team.size().reindex(teams, fill_value=0) - wins
    return wins.astype(str) + "-" + losses.astype(str)


def _from_inputs(season_run: SeasonRun, teams: pd.Index[int]) -> pd.DataFrame:
    sides = {}
    parts_of_sums: dict[str, pd.DataFrame] = {}
    for member in season_run.leaves:
        if member.trained and member.inputs:
            sides[member.title] = member.inputs.against_average(member.trained.training.columns)
            parts_of_sums |= member.inputs.parts()

    if not sides:
        return pd.DataFrame(index=teams)

    shares = shares_of_margin(season_run, sides, borrowed={}).set_axis(teams)
    columns = []
    for name in shares.columns:
        if name in parts_of_sums:
            columns.append(_split(shares[name], parts_of_sums[name]))
        else:
            columns.append(shares[[name]])
    return pd.concat(columns, axis=1)


def _split(share: pd.Series[float], parts: pd.DataFrame) -> pd.DataFrame:
    """Parts add up to a feature, so each gets the slope that the feature has."""
    parts = parts.reindex(share.index)
    parts = (parts - parts.mean()).fillna(0)
    total = parts.sum(axis=1)
    slope = float(total @ share / max(total @ total, NEGLIGIBLE))
    points = parts * slope
    # The model need not be a straight line, so the first part takes what is left.
    points.iloc[:, 0] += share - points.sum(axis=1)
    return points


def _from_files(season_run: SeasonRun, teams: pd.Index[int]) -> pd.DataFrame:
    """What borrowed members and post-processing did to each team's margins, on average."""
    pairs = season_run.table
    opponents = pairs.TeamA.value_counts().add(pairs.TeamB.value_counts(), fill_value=0)

    def mean_change(rows: pd.DataFrame, before: Floats, after: Floats) -> pd.Series[float]:
        for_team_a = to_margins(after, season_run.spread) - to_margins(before, season_run.spread)
        changes = pd.Series(np.append(for_team_a, -for_team_a))
        totals = changes.groupby(np.append(rows.TeamA, rows.TeamB)).sum()
        return (totals.reindex(teams) / opponents.reindex(teams)).fillna(0)

    columns = {}
    leaves = season_run.leaves
    chances = [leaf.chances for leaf in leaves]
    if borrowed := [leaf.title for leaf in leaves if not leaf.trained]:
        absent = np.full(len(pairs), np.nan if season_run.models else 0.5)
        alone = season_run.combine([leaf.chances if leaf.trained else absent for leaf in leaves])
        columns[" and ".join(borrowed)] = mean_change(pairs, alone, season_run.combine(chances))
    if any(member.inner for member in season_run.members):
        without = season_run.combine(chances)
        columns[MEMBERS_STEPS] = mean_change(pairs, without, _before_steps(season_run))

    for change in season_run.changes:
        if not change.calibrates:  # calibration moves no team past another
            rows = change.rows
            moved = mean_change(rows, rows.Before.to_numpy(), rows.After.to_numpy())
            columns[change.step] = moved + columns.get(change.step, 0)
    return pd.DataFrame(columns, teams)


def _before_steps(season_run: SeasonRun) -> Floats:
    """The ensemble's chances. A member that is a recipe has been through its own steps by then."""
    chances = np.column_stack([member.chances for member in season_run.members])
    return season_run.ensemble.combine(chances)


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


def _host(snapshot: Snapshot, home: str | int, ids: list[int], aliases: TableSource | None) -> int:
    (host,) = _ids(snapshot, (home,), aliases)
    if host not in ids:
        raise MmkitError(f"--home must be one of the two teams, and {home} is neither.")
    return host


def _ids(
    snapshot: Snapshot, teams: tuple[str | int, ...], aliases: TableSource | None
) -> list[int]:
    gender = snapshot.gender
    season = snapshot.season
    names = TeamNames(snapshot, aliases)
    ids = names.match(pd.Series([str(team) for team in teams])).tolist()
    for team, id in zip(teams, ids, strict=True):
        if pd.isna(id):
            raise MmkitError(f"No {gender}'s team is called {names.describe(str(team))}.")
        if id not in snapshot.teams:
            raise MmkitError(f"{names.names[id]} has no {gender}'s games in {season}.")
    if len(set(ids)) < len(ids):
        raise MmkitError("A team cannot play itself.")
    return ids


def _season(snapshot: Snapshot, team: int, ratings: pd.DataFrame) -> pd.DataFrame:
    games = snapshot.games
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


def _rows_of_pair(pairs: pd.DataFrame, ids: list[int]) -> np.ndarray:
    """Its place among the pairs, if it is there."""
    return np.flatnonzero((pairs.TeamA == min(ids)) & (pairs.TeamB == max(ids)))


@dataclass(frozen=True)
class _Pair:
    """One row of a forecast, seen from the side of the team that the user named first."""

    season_run: SeasonRun
    ids: list[int]
    row: int

    @property
    def is_swapped(self) -> bool:
        first, second = self.ids
        return first > second  # TeamA has the lower ID

    def chance(self, team_a_wins: float) -> float:
        return float(1 - team_a_wins if self.is_swapped else team_a_wins)

    def margin(self, team_a_wins: float) -> float:
        return float(to_margins(self.chance(team_a_wins), self.season_run.spread))


def _matchup(run: Run, ids: list[int], meeting: int | None, host: int | None) -> Matchup:
    season_run = run.season_run()
    first, second = ids
    pair = _Pair(season_run, ids, int(_rows_of_pair(season_run.table, ids)[0]))
    before_steps = _reasons_of_members(pair)
    reasons = [*before_steps, *_reasons_of_steps(pair, run.recipe[season_run.gender].post)]

    members = []
    meanings: dict[str, str] = {}
    for member in season_run.members:
        members.append((member.title, member.weight, pair.chance(member.chances[pair.row])))
        for leaf in member.leaves:
            if leaf.inputs:
                meanings |= leaf.inputs.meanings()
    features_used = {name.partition(".")[0] for name, *_ in before_steps}

    return Matchup(
        chance=round(float(run.forecast.chance(season_run.season, first, second)[0]), DECIMALS),
        margin=pair.margin(season_run.table.Pred.iloc[pair.row]),
        round=meeting,
        home=None if host is None else run.data[season_run.gender].names[host],
        reasons=pd.DataFrame(reasons, columns=REASON_COLUMNS),
        members=pd.DataFrame(members, columns=["Member", "Weight", "Chance"]),
        meanings={name: text for name, text in meanings.items() if text and name in features_used},
    )


def _beaten(league: League, season: int, ids: list[int]) -> list[str]:
    """The names of any of the teams that are out of a tournament that is being played."""
    seeded = league.field(season)
    if seeded is None:
        return []
    out = seeded.teams[Tree(seeded).out(results_so_far(league, season))]
    return [league.names[team] for team in ids if team in out]


def _round_of_meeting(league: League, season: int, ids: list[int]) -> int | None:
    seeded = league.field(season)
    round_ = int(seeded.round_of(*ids)) if seeded else -1
    return round_ if round_ >= 0 else None


def _reasons_of_members(pair: _Pair) -> list[Reason]:
    """Each input and each borrowed member, the weightiest first."""
    sides = {}
    borrowed = {}
    own_values = {}
    for member in pair.season_run.leaves:
        if member.trained and member.inputs:
            columns = member.trained.training.columns
            both = member.inputs.sides(columns, slice(pair.row, pair.row + 1))
            sides[member.title] = both[::-1] if pair.is_swapped else both
            for name, column in member.inputs.team_columns.items():
                own_values[name] = column.of(np.array(pair.ids)).tolist()
        elif not np.isnan(member.chances[pair.row]):
            borrowed[member.title] = pair.chance(member.chances[pair.row])

    shares = shares_of_margin(pair.season_run, sides, borrowed).iloc[0]
    reasons = []
    for name in shares.sort_values(key=abs, ascending=False).index:
        kind = "member" if name in borrowed else "input"
        first, second = own_values.get(name, (np.nan, np.nan))
        reasons.append((name, kind, first, second, shares[name]))

    if any(member.inner and member.inner.changes for member in pair.season_run.members):
        rest = pair.margin(_before_steps(pair.season_run)[pair.row]) - shares.sum()
        reasons.append((MEMBERS_STEPS, "step", np.nan, np.nan, rest))
    return reasons


def _reasons_of_steps(pair: _Pair, steps: list[Step]) -> list[Reason]:
    label = pair.season_run.table.index[pair.row]
    names = [step.name for step in steps]
    reasons = []
    for step, change in zip(steps, pair.season_run.changes, strict=True):
        points = 0.0
        if label in change.rows.index:
            points = pair.margin(change.rows.After[label]) - pair.margin(change.rows.Before[label])
        name = step.name
        if names.count(name) > 1 and step.files:
            name += f" ({short_name(step.files[0])})"
        reasons.append((name, "step", np.nan, np.nan, points))
    return reasons
