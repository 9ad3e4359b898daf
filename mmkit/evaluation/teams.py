"""A season's teams as a forecast sees them: their ratings, the parts of those, and their games.

There is one scale. A rating is the points by which the forecast has a team beat an average one.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mmkit import cache
from mmkit.brackets.results import results_so_far
from mmkit.brackets.tree import Tree
from mmkit.data.calendar import date_of
from mmkit.data.efficiency import efficiency
from mmkit.data.forecast import Floats, to_margins
from mmkit.data.league import League
from mmkit.data.ratings import HOME_EDGE, boxed_games, winner_at_home
from mmkit.data.snapshot import Snapshot
from mmkit.forecasting.attribution import shares_of_margin
from mmkit.forecasting.inputs import VENUE
from mmkit.forecasting.pipeline import SeasonRun
from mmkit.notes import optional
from mmkit.plugin.kinds import Feature
from mmkit.workers import one_thread

RECENT = 10  # games
MEMBERS_STEPS = "members' own steps"
CALIBRATION = "calibration"
NEGLIGIBLE = 1e-6  # points
MOST_PARTS = 6
LONGEST_INITIALS = 4  # letters, as in MAAC
EFFICIENCY = ["Offence", "Defence", "Tempo"]


@dataclass(frozen=True, eq=False)
class RatedTeams:
    """One gender's teams in one season. `rate` gives it.

    Attributes
    ----------
    season_run : SeasonRun
        The forecast that rates them.
    league : League
        Its data, with any results that were added since.
    from_models : DataFrame
        By TeamID, the points that each input of the models adds to the rating.
    later_moves : dict of DataFrame
        What came after the models: borrowed members, and each post-processing step. Each table has
        the Points that it added to TeamA's margin over TeamB.
    """

    season_run: SeasonRun = field(repr=False)
    league: League = field(repr=False)
    from_models: pd.DataFrame
    later_moves: dict[str, pd.DataFrame] = field(repr=False)

    @property
    def snapshot(self) -> Snapshot:
        """All that the forecast knew."""
        return self.season_run.snapshot

    @cached_property
    def later_parts(self) -> pd.DataFrame:
        """By TeamID, what each of `later_moves` adds to the rating."""
        steps = [change.step for change in self.season_run.changes]
        teams = self.from_models.index
        field = self.snapshot.field
        is_seeded = pd.Series(teams.isin(field.teams if field else []), teams)
        parts = pd.DataFrame(index=teams)
        for name, moves in self.later_moves.items():
            if name == CALIBRATION:  # which moves no team past another
                continue
            points = _mean_by_team(moves, self.season_run.table, is_seeded)
            if name in steps:  # a team does not get better when others are injured
                points -= points.groupby(is_seeded).transform("median")
            parts[name] = points.fillna(0)
        return parts

    @cached_property
    def parts(self) -> pd.DataFrame:
        """By TeamID, the points that add up to the rating."""
        namesakes = {name: f"{name} (step)" for name in self.from_models.columns}
        parts = self.from_models.join(self.later_parts.rename(columns=namesakes))
        return parts.loc[:, parts.abs().max() > NEGLIGIBLE]

    @cached_property
    def table(self) -> pd.DataFrame:
        """By TeamID, best first: some facts about each team, and its Rating.

        A new column here shows in `explain`'s JSON. `report/teams.py` picks those that pages show.
        """
        snapshot = self.snapshot
        teams = snapshot.teams
        results = self._results
        rating = self.parts.sum(axis=1)
        seeds = snapshot.field.lines if snapshot.field else pd.Series(dtype=int)

        conferences = pd.Series(dtype=str)
        efficiencies = {}
        with optional("The report has no conferences."):
            conferences = _conferences(snapshot)
        with optional("The report has no offence, defence or tempo."):
            efficiencies = self._remembered_efficiency()

        columns = {
            "Rank": rating.rank(ascending=False, method="first").astype(int),
            "Team": self.league.names.reindex(teams),
            "Seed": seeds.reindex(teams).astype("Int64"),
            "Record": _records(results, teams),
            f"Last {RECENT}": _records(results.groupby("TeamID").tail(RECENT), teams),
            "Conference": conferences,
            "Schedule": results.OpponentID.map(rating).groupby(results.TeamID).mean(),
            **efficiencies,
            "Rating": rating,
        }
        return pd.DataFrame(columns, teams).sort_values("Rank")

    @cached_property
    def games(self) -> pd.DataFrame:
        """Every game from each team's side, in order. Level is the rating that it suggests."""
        results = self._results
        opponents = self.table.loc[results.OpponentID]
        dates = {day: date_of(self.snapshot, day) for day in results.Day.unique()}
        margins = results.Scored - results.Allowed
        columns = {
            "TeamID": results.TeamID,
            "Day": results.Day,
            "Date": results.Day.map(dates),
            "OpponentID": results.OpponentID,
            "Opponent": opponents.Team.to_numpy(),
            "Rank": opponents.Rank.to_numpy(),
            "Where": results.Home.map({1: "home", -1: "away", 0: "neutral"}),
            "Scored": results.Scored,
            "Allowed": results.Allowed,
            "Level": margins + opponents.Rating.to_numpy() - HOME_EDGE * results.Home,
        }
        return pd.DataFrame(columns)

    @cached_property
    def news(self) -> dict[int, list[str]]:
        """By TeamID, what plugins said of the team, such as who is missing."""
        news: dict[int, list[str]] = {}
        for team, text in self.season_run.team_news:
            news.setdefault(team, []).append(text)
        return news

    @cached_property
    def out(self) -> list[int]:
        """The teams that have lost in a tournament that is being played."""
        season = self.snapshot.season
        seeded = self.league.field(season)
        if seeded is None:
            return []
        has_lost = Tree(seeded).out(results_so_far(self.league, season))
        return [int(team) for team in seeded.teams[has_lost]]

    @cached_property
    def features(self) -> dict[str, Feature]:
        """The plugins behind the models' inputs, by name."""
        inputs = [leaf.inputs for leaf in self.season_run.leaves if leaf.inputs]
        return {plugin.name: plugin for each in inputs for plugin in each.plugins()}

    def label(self, name: str) -> str:
        """What a fan would call one of the parts, inputs or steps."""
        labels = {VENUE: "home court", CALIBRATION: "fine-tuning of the chances"}
        labels |= {feature.name: feature.label for feature in self.features.values()}
        labels |= {change.step: change.label for change in self.season_run.changes}
        return labels.get(name) or name

    def labelled(self, parts: pd.DataFrame) -> pd.DataFrame:
        """Parts under their labels. The smallest of many share a column."""
        parts = parts.loc[:, parts.abs().max() > NEGLIGIBLE]
        labels = [self.label(name) for name in parts.columns]
        parts = parts.T.groupby(labels, sort=False).sum().T
        if parts.shape[1] <= MOST_PARTS:
            return parts
        largest = parts.abs().mean().nlargest(MOST_PARTS - 1).index
        small = parts.drop(columns=largest)
        return parts[largest].assign(**{f"{small.shape[1]} smaller things": small.sum(axis=1)})

    @cached_property
    def _results(self) -> pd.DataFrame:
        games = self.snapshot.games
        at_home = winner_at_home(games).astype(int)
        columns = {
            "TeamID": np.append(games.WTeamID, games.LTeamID),
            "Day": np.tile(games.DayNum, 2),
            "OpponentID": np.append(games.LTeamID, games.WTeamID),
            "Home": np.append(at_home, -at_home),
            "Scored": np.append(games.WScore, games.LScore),
            "Allowed": np.append(games.LScore, games.WScore),
        }
        return pd.DataFrame(columns).sort_values("Day", kind="stable", ignore_index=True)

    def _remembered_efficiency(self) -> cache.Arrays:
        """From the cache, so that a warm run need not read the box scores."""
        snapshot = self.snapshot
        key = cache.digest("efficiency", self.league.fingerprint, snapshot.season, snapshot.day)
        return cache.remember(key, partial(_efficiency, snapshot))


def rate(season_run: SeasonRun, league: League) -> RatedTeams:
    """Rate the teams of a forecast. This calls plugins, so it cannot wait until a page asks."""
    from_models = _from_inputs(season_run, season_run.snapshot.teams)
    return RatedTeams(season_run, league, from_models, _later_moves(season_run))


def _records(results: pd.DataFrame, teams: pd.Index[int]) -> pd.Series[str]:
    """Such as "27-6"."""
    by_team = (results.Scored > results.Allowed).groupby(results.TeamID)
    wins = by_team.sum().reindex(teams, fill_value=0)
    losses = by_team.size().reindex(teams, fill_value=0) - wins
    return wins.astype(str) + "-" + losses.astype(str)


def _conferences(snapshot: Snapshot) -> pd.Series[str]:
    members = snapshot.table("conferences").set_index("TeamID").ConfAbbrev
    described = snapshot.table("conference_names")
    descriptions = dict(zip(described.ConfAbbrev, described.Description, strict=True))
    names = {code: _conference_name(code, descriptions.get(code, "")) for code in members.unique()}
    return members.map(names)


def _conference_name(code: str, description: str) -> str:
    """As fans say it: "acc" is the ACC, "big_twelve" the Big 12 and "ivy" the Ivy League."""
    is_short = code.isalpha() and len(code) <= LONGEST_INITIALS
    if is_short and not description.lower().startswith(code):
        return code.upper()
    if numbered := re.fullmatch(r"\w+_(\d+)", description or code):
        return f"Conference {numbered[1]}"
    return description.removesuffix(" Conference") or code.replace("_", " ").title()


def _efficiency(snapshot: Snapshot) -> cache.Arrays:
    """For each of the snapshot's teams. A team without box scores has NaN."""
    games = boxed_games(snapshot)
    boxed = games[games.Possessions.notna()]
    if boxed.empty:
        return dict.fromkeys(EFFICIENCY, np.full(len(snapshot.teams), np.nan))

    with one_thread():
        found = efficiency(games)
    table = pd.DataFrame({"Offence": found.offence, "Defence": found.defence, "Tempo": found.tempo})
    table = table.loc[np.union1d(boxed.WTeamID, boxed.LTeamID)].reindex(snapshot.teams)
    return {name: table[name].to_numpy() for name in EFFICIENCY}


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


def _later_moves(season_run: SeasonRun) -> dict[str, pd.DataFrame]:
    pairs = season_run.table

    def moves(rows: pd.DataFrame, before: Floats, after: Floats) -> pd.DataFrame:
        points = to_margins(after, season_run.spread) - to_margins(before, season_run.spread)
        return rows[["TeamA", "TeamB"]].assign(Points=points)

    found = {}
    leaves = season_run.leaves
    chances = [leaf.chances for leaf in leaves]
    if borrowed := [leaf.title for leaf in leaves if not leaf.trained]:
        absent = np.full(len(pairs), np.nan if season_run.models else 0.5)
        alone = season_run.combine([leaf.chances if leaf.trained else absent for leaf in leaves])
        found[" and ".join(borrowed)] = moves(pairs, alone, season_run.combine(chances))
    if any(member.inner for member in season_run.members):
        found[MEMBERS_STEPS] = moves(pairs, season_run.combine(chances), before_steps(season_run))

    for change in season_run.changes:
        name = CALIBRATION if change.calibrates else change.step
        rows = change.rows
        moved = moves(rows, rows.Before.to_numpy(), rows.After.to_numpy())
        if len(moved):
            found[name] = pd.concat([found.get(name), moved])
    return found


def _mean_by_team(
    moves: pd.DataFrame, pairs: pd.DataFrame, is_seeded: pd.Series[bool]
) -> pd.Series[float]:
    """What the moves add to each team's margin, against the average of those in its `pairs`.

    Markets move only the tournament's games, so seeded teams and the others count apart.
    """

    def totals(rows: pd.DataFrame, for_a: ArrayLike, for_b: ArrayLike) -> pd.Series[float]:
        alike = np.tile(rows.TeamA.map(is_seeded) == rows.TeamB.map(is_seeded), 2)
        values = pd.Series(np.append(for_a, for_b) * alike)
        by_team = values.groupby(np.append(rows.TeamA, rows.TeamB)).sum()
        return by_team.reindex(is_seeded.index, fill_value=0)

    ones = np.ones(len(pairs))
    teams = totals(pairs, ones, ones) + 1  # an average team is the mean of them all, with itself
    return totals(moves, moves.Points, -moves.Points) / teams


def before_steps(season_run: SeasonRun) -> Floats:
    """The ensemble's chances. A member that is a recipe has been through its own steps by then."""
    chances = np.column_stack([member.chances for member in season_run.members])
    return season_run.ensemble.combine(chances)
