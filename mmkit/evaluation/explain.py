"""Why teams are rated as they are, and why one is favoured over another."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from datetime import date as Date
from typing import Any

import numpy as np
import pandas as pd

from mmkit.brackets.results import with_results
from mmkit.data.calendar import date_of
from mmkit.data.conventions import (
    DEADLINE,
    SELECTION_SUNDAY,
    Gender,
    gender_of,
    id_in,
    listed,
    parse_genders,
    parse_seasons,
)
from mmkit.data.dataset import Dataset
from mmkit.data.forecast import all_pairs, to_margins
from mmkit.data.league import League
from mmkit.data.snapshot import Snapshot
from mmkit.errors import MmkitError
from mmkit.evaluation.reasons import HeadToHead, head_to_head
from mmkit.evaluation.teams import MEMBERS_STEPS, RatedTeams, before_steps, rate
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
        By TeamID: facts about each team, its Rating, and then the parts of that rating. A rating
        is the points by which a team would beat an average one. If teams were named, it has only
        those.
    games : DataFrame or None
        For one team: its season, a game a row.
    matchup : Matchup or None
        For two teams: the margin between them, and the reasons.
    run : Run
        The forecast that is explained.
    rated, head_to_head : list
        For each gender, what its page shows of all the teams and of the games among them.
    date : date or None
        The morning on which all this stood so, if one was asked for.
    out : list of str
        Any of the named teams that are out of a tournament that is being played.
    """

    run: Run = field(repr=False)
    ratings: pd.DataFrame
    rated: list[RatedTeams] = field(repr=False)
    head_to_head: list[HeadToHead] = field(repr=False)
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
        learn from regular seasons, and of your steps only calibration and `adjust` apply. But by
        itself, a date after Selection Sunday gives the tournament's forecast, with every step.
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
    played = with_results(run.data, results, run.forecast, aliases)
    rated = [rate(season_run, played[season_run.gender]) for season_run in run.season_runs]
    by_gender = {each.league.gender: _ratings(each) for each in rated}
    ratings = pd.concat(by_gender, names=["Gender"]).reset_index("Gender")
    games_among = [head_to_head(each, ids) for each in rated]
    found = Explanation(run, ratings, rated, games_among, date=morning)
    if not ids:
        return found

    (own,) = rated
    snapshot = own.snapshot
    beaten = [own.league.names[team] for team in ids if team in own.out]
    out = [] if morning else beaten  # they may have lost since that morning
    found = replace(found, ratings=ratings.loc[ids], out=out)
    if len(ids) == 1:
        games = own.games[own.games.TeamID == ids[0]]
        return replace(found, games=games.drop(columns="TeamID").reset_index(drop=True))

    may_meet = snapshot.day == DEADLINE and not beaten
    meeting = _round_of_meeting(own.league, snapshot.season, ids) if may_meet else None
    return replace(found, matchup=_matchup(run, own, ids, meeting, host))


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
    snapshot = league.snapshot(season)
    day = (morning - date_of(snapshot, 0)).days - 1
    days = league.table("games", season).DayNum
    if days.max() < min(day, SELECTION_SUNDAY) - LONGEST_BREAK:
        last = date_of(snapshot, days.max())
        warn(f"The data's last {league.gender}'s games of {season} were on {last}.")
    if day > DEADLINE:
        notice("Ratings learn nothing from the tournament, so these are as it found them.")
    if day >= SELECTION_SUNDAY:
        return DEADLINE

    if day < days.min():
        opening = date_of(snapshot, days.min())
        raise MmkitError(f"The {league.gender}'s first games of {season} were on {opening}.")
    return day


def _ratings(rated: RatedTeams) -> pd.DataFrame:
    # A feature may be called, say, Rating.
    parts = rated.parts.rename(columns={name: f"{name} " for name in [*rated.table, "Gender"]})
    return rated.table.join(parts)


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


def _matchup(
    run: Run, rated: RatedTeams, ids: list[int], meeting: int | None, host: int | None
) -> Matchup:
    season_run = run.season_run()
    first, second = ids
    pair = _Pair(season_run, ids, int(_rows_of_pair(season_run.table, ids)[0]))
    of_members = _reasons_of_members(pair)
    reasons = [*of_members, *_reasons_of_steps(pair, run.recipe[season_run.gender].post)]

    members = []
    for member in season_run.members:
        members.append((member.title, member.weight, pair.chance(member.chances[pair.row])))
    meanings = {name: feature.summary for name, feature in rated.features.items()}
    features_used = {name.partition(".")[0] for name, *_ in of_members}

    return Matchup(
        chance=round(float(run.forecast.chance(season_run.season, first, second)[0]), DECIMALS),
        margin=pair.margin(season_run.table.Pred.iloc[pair.row]),
        round=meeting,
        home=None if host is None else run.data[season_run.gender].names[host],
        reasons=pd.DataFrame(reasons, columns=REASON_COLUMNS),
        members=pd.DataFrame(members, columns=["Member", "Weight", "Chance"]),
        meanings={name: text for name, text in meanings.items() if text and name in features_used},
    )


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
        rest = pair.margin(before_steps(pair.season_run)[pair.row]) - shares.sum()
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
