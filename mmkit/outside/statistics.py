"""Our own versions of published team statistics, as they stood at each cutoff of a season."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit.data.field import PLAY_IN
from mmkit.data.forecast import Floats
from mmkit.data.ratings import GAME, game_sides, plain_ratings, possessions, rate_many
from mmkit.data.schema import BOX
from mmkit.data.snapshot import FinishedSeason, Snapshot

TOTAL = "total "  # how the name of a statistic starts if it grows with every game
SHRINKAGE = 0.3  # games; published ratings hardly shrink, and this only keeps the system solvable
BLOWOUT = 15  # points; a softened margin grows ever more slowly beyond this
RECENT_DAYS = 60  # in a recent rating, a game this much older weighs 1/e as much
UNIT_WEIGHT_DAY = 100  # and a game on this day weighs 1
GAME_MINUTES = 40
OVERTIME_MINUTES = 5
ENOUGH_BOX_SCORES = 0.9  # of the regular season's games
NEW_TEAM_QUANTILE = 0.1  # a team that did not play last season is taken to have been weak
TINY = 1e-9  # stands in for a divisor of 0

TOO_EARLY = PLAY_IN - 1  # the `round` of a cutoff within the regular season
EARLY_SHARE = 0.75  # of the regular season's games, which have been played by that cutoff

# A stage is the games since the cutoff before. Those of the post-season follow these two.
EARLY_STAGE = 0
DEADLINE_STAGE = 1


@dataclass(frozen=True, order=True)
class Cutoff:
    """A time at which ratings may have been saved.

    Attributes
    ----------
    day : float
        The last day whose games count.
    round : int
        The round that was played on that day: 0 for the play-ins, and -1 for the regular season.
    name : str
        Such as "round 2".
    """

    day: float
    round: int
    name: str

    @property
    def leaks(self) -> bool:
        """Whether ratings saved then know games that are scored, which the play-ins are not."""
        return self.round > PLAY_IN

    def cut(self, season: FinishedSeason) -> FinishedSeason:
        """The season as it stood then. Teams still playing count as lost in the next round."""
        return replace(
            season,
            games=season.games[season.games.DayNum <= self.day],
            box_scores=season.box_scores[season.box_scores.DayNum <= self.day],
            rounds=season.rounds.clip(upper=self.round + 1),
        )


class Timeline:
    """A season's statistics at the deadline, and how they differed at each cutoff.

    Attributes
    ----------
    teams : Index
        Those that played in the regular season. Every array has a row for each.
    seeds : Series
        The seed of each team in the field.
    seeded : ndarray of bool
        Which teams are in the field.
    opponents : ndarray of shape (teams, teams)
        The share of each team's regular season that it played against each other team.
    names : list of str
        The statistics.
    totals : ndarray of bool
        Which of them grow with every game.
    at_deadline : ndarray of shape (teams, statistics)
        Each with a mean of 0 and a standard deviation of 1.
    played : ndarray
        Each team's games by the deadline.
    change, more_games : dict of Cutoff to ndarray
        What must be added to `at_deadline`, and to `played`, to get their values at each cutoff.
        The cutoffs are in order of time.
    """

    def __init__(self, season: FinishedSeason) -> None:
        snapshot = season.snapshot
        regular = snapshot.games
        self.teams = pd.Index(np.union1d(regular.WTeamID, regular.LTeamID))
        self.seeds = snapshot.field.lines if snapshot.field else pd.Series(dtype=int)
        self.seeded = self.teams.isin(self.seeds.index)
        self.opponents = _opponent_shares(game_sides(regular, self.teams), len(self.teams))

        early = Cutoff(float(regular.DayNum.quantile(EARLY_SHARE)), TOO_EARLY, "the regular season")
        later = _tournament_cutoffs(season)
        stages = {early: EARLY_STAGE}
        for stage, cutoff in enumerate(later, start=DEADLINE_STAGE + 1):
            stages[cutoff] = stage

        games = _staged_games(season, self.teams, early, later)
        statistics = team_statistics(games, self.teams, len(stages) + 1)
        played = statistics[f"{TOTAL}games"]
        if snapshot.previous:  # many ratings start from last season's
            margins = _margins(snapshot.previous, self.teams)
            statistics["last season's margin"] = np.broadcast_to(margins, played.shape)

        table = np.stack(list(statistics.values()), axis=2)
        table -= table[DEADLINE_STAGE].mean(axis=0)
        table /= table[DEADLINE_STAGE].std(axis=0, ddof=1).clip(TINY)

        self.names = list(statistics)
        self.totals = np.char.startswith(self.names, TOTAL)
        self.at_deadline = table[DEADLINE_STAGE]
        self.played = played[DEADLINE_STAGE]
        self.change = {cutoff: table[stage] - self.at_deadline for cutoff, stage in stages.items()}
        self.more_games = {cutoff: played[stage] - self.played for cutoff, stage in stages.items()}


def team_statistics(games: pd.DataFrame, teams: pd.Index[int], stages: int) -> dict[str, Floats]:
    """Totals, averages and adjusted ratings, by stage and team. Games count from their `Stage` on.

    Each is made from a figure of single games, which has two rows: the winners' and the losers'.
    """
    so_far = _GamesSoFar(games, teams, stages)
    zeros = np.zeros(len(games))
    points = games[["WScore", "LScore"]].to_numpy(float).T
    won = np.stack([np.ones(len(games)), zeros])
    margin = (games.WScore - games.LScore).to_numpy(float)
    softened = np.stack([BLOWOUT * np.arcsinh(margin / BLOWOUT), zeros])

    statistics = {
        f"{TOTAL}games": so_far.played,
        f"{TOTAL}wins": so_far.total(won),
        f"{TOTAL}losses": so_far.total(_opponents(won)),
    }
    counts = {"points": points}
    rates = {}
    if "WFGA" in games:
        box = {name: np.array([games[f"W{name}"], games[f"L{name}"]], float) for name in BOX}
        trips = _possessions(box, points)
        minutes = GAME_MINUTES + OVERTIME_MINUTES * games.NumOT.to_numpy()
        counts |= box
        rates = {"efficiency": 100 * points / trips, "tempo": trips * GAME_MINUTES / minutes}
        statistics |= _percentages(so_far, box, trips)

    for name, figure in (counts | rates).items():
        average = so_far.ratio(figure)
        allowed = so_far.ratio(_opponents(figure))
        statistics[f"average {name}"] = average
        statistics[f"average {name} allowed"] = allowed
        if name in counts:
            # By way of the average, so that a game without a box score does not count as 0.
            statistics[f"{TOTAL}{name}"] = average * so_far.played
            statistics[f"{TOTAL}{name} allowed"] = allowed * so_far.played
    statistics["share of games won"] = so_far.ratio(won)

    to_adjust = {"points": points, "wins": won, "softened margin": softened} | rates
    return statistics | _adjusted_ratings(so_far, to_adjust, games.DayNum.to_numpy())


def _tournament_cutoffs(season: FinishedSeason) -> list[Cutoff]:
    """The end of each round, and of the first day of round 1, in order."""
    field = season.snapshot.field
    games = season.games
    if field is None or games.empty:
        return []

    names = {PLAY_IN: "the play-ins", field.rounds: "the final"}
    days = games.DayNum.groupby(field.round_of(games.WTeamID, games.LTeamID)).agg(["min", "max"])
    cutoffs = []
    for round_, first_day, last_day in days.loc[PLAY_IN:].itertuples():
        if round_ == 1 and first_day < last_day:
            cutoffs.append(Cutoff(first_day, round_, "the first day of round 1"))
        cutoffs.append(Cutoff(last_day, round_, names.get(round_, f"round {round_}")))

    if cutoffs:  # a lesser tournament may end after the final
        cutoffs[-1] = replace(cutoffs[-1], day=games.DayNum.max())
    return cutoffs


def _staged_games(
    season: FinishedSeason, teams: pd.Index[int], early: Cutoff, later: list[Cutoff]
) -> pd.DataFrame:
    """The season's games, each with its `Stage`, and with box scores if nearly all have one."""
    regular = season.snapshot.games
    regular = regular.assign(
        Stage=np.where(regular.DayNum > early.day, DEADLINE_STAGE, EARLY_STAGE)
    )

    post = season.games[season.games.WTeamID.isin(teams) & season.games.LTeamID.isin(teams)]
    cutoffs_passed = np.searchsorted([cutoff.day for cutoff in later], post.DayNum)
    staged = post.assign(Stage=DEADLINE_STAGE + 1 + cutoffs_passed)
    games = pd.concat([regular, staged[cutoffs_passed < len(later)]])

    boxes = season.snapshot.box_scores
    regular_is_boxed = len(boxes) >= ENOUGH_BOX_SCORES * len(regular)
    post_is_boxed = post.empty or not season.box_scores.empty
    if not (regular_is_boxed and post_is_boxed):
        return games
    boxes = pd.concat([boxes, season.box_scores]).drop_duplicates(GAME)
    return games.merge(boxes, how="left", on=GAME, suffixes=("", " again"))


def _margins(snapshot: Snapshot, teams: pd.Index[int]) -> pd.Series[float]:
    rating = plain_ratings(snapshot.games, snapshot.teams)
    return rating.reindex(teams, fill_value=rating.quantile(NEW_TEAM_QUANTILE))


def _opponents(figure: Floats) -> Floats:
    """The same figure for the other side of each game."""
    return np.flip(figure, axis=0)


def _opponent_shares(sides: NDArray[np.intp], teams: int) -> Floats:
    """The share of each team's games that it played against each other team."""
    winners, losers = sides
    wins = np.zeros((teams, teams))
    np.add.at(wins, (winners, losers), 1)
    meetings = wins + wins.T
    return np.asarray(meetings / meetings.sum(axis=1, keepdims=True).clip(1))


def _possessions(box: dict[str, Floats], points: Floats) -> Floats:
    """The same for both sides: from the box score, or else from the points that were scored."""
    counted = possessions(box).mean(axis=0)
    known = counted > 0
    scored = points.sum(axis=0)
    estimated = np.polyval(np.polyfit(scored[known], counted[known], 1), scored)
    each_side = np.where(known, counted, estimated)
    return np.stack([each_side, each_side])


def _percentages(so_far: _GamesSoFar, box: dict[str, Floats], trips: Floats) -> dict[str, Floats]:
    """The four factors and their kin, for each team and for its opponents."""
    fractions = {
        "effective shooting": (box["FGM"] + box["FGM3"] / 2, box["FGA"]),
        "shooting": (box["FGM"], box["FGA"]),
        "two-point shooting": (box["FGM"] - box["FGM3"], box["FGA"] - box["FGA3"]),
        "three-point shooting": (box["FGM3"], box["FGA3"]),
        "free-throw shooting": (box["FTM"], box["FTA"]),
        "free-throw rate": (box["FTA"], box["FGA"]),
        "three-point rate": (box["FGA3"], box["FGA"]),
        "turnover rate": (box["TO"], trips),
        "offensive rebounding": (box["OR"], box["OR"] + _opponents(box["DR"])),
    }
    statistics = {}
    for name, (part, whole) in fractions.items():
        statistics[name] = so_far.ratio(part, whole)
        statistics[f"opponents' {name}"] = so_far.ratio(_opponents(part), _opponents(whole))
    return statistics


def _adjusted_ratings(
    so_far: _GamesSoFar, figures: dict[str, Floats], days: Floats
) -> dict[str, Floats]:
    """Each figure's ratings: over the season, with recent games weighing more, and of opponents."""
    adjusted = so_far.adjusted(figures, np.ones(len(days)))
    recent = so_far.adjusted(figures, np.exp((days - UNIT_WEIGHT_DAY) / RECENT_DAYS))
    opponents = so_far.mean_over_opponents(adjusted)

    statistics = {}
    for name in adjusted:
        statistics[f"adjusted {name}"] = adjusted[name]
        statistics[f"recent {name}"] = recent[name]
        statistics[f"opponents' adjusted {name}"] = opponents[name]
    return statistics


class _GamesSoFar:
    """Sums up figures of single games, giving a row for each stage and a column for each team."""

    def __init__(self, games: pd.DataFrame, teams: pd.Index[int], stages: int) -> None:
        self._teams = teams
        self._shape = (stages, len(teams))
        self._sides = game_sides(games, teams)
        self._stages = games.Stage.to_numpy()
        self._counted = [self._stages <= stage for stage in range(stages)]
        # Only what a rating needs, in the form that it is quickest to read.
        slim = games[["WTeamID", "LTeamID", "WLoc"]].astype({"WLoc": object})
        self._games = [slim[counted] for counted in self._counted]
        self._cells = np.ravel_multi_index((self._stages, self._sides), self._shape).ravel()
        self.played = self.total(np.ones(self._sides.shape))

    def total(self, figure: Floats) -> Floats:
        """The sum over each team's games."""
        by_stage = np.bincount(self._cells, figure.ravel(), minlength=np.prod(self._shape))
        return by_stage.reshape(self._shape).cumsum(axis=0, dtype=float)

    def ratio(self, part: Floats, whole: Floats | float = 1.0) -> Floats:
        """One total over another, in the games that have both. By default, the mean of `part`."""
        known = ~np.isnan(part + whole)
        parts = self.total(np.where(known, part, 0))
        wholes = self.total(np.where(known, whole, 0))
        return np.asarray(parts / wholes.clip(TINY))

    def adjusted(self, figures: dict[str, Floats], weights: Floats) -> dict[str, Floats]:
        """Least-squares margins, offences and defences, allowing for opponents and home court."""
        winners, losers = np.stack(list(figures.values()), axis=1)
        leads = winners - losers
        sums = winners + losers
        average_team = pd.Series(0.0, self._teams)

        # A margin is offence less defence, and a level is their sum. So two small systems, for the
        # games' leads and for their sums, give what one of twice the size would.
        margins = np.empty((len(figures), *self._shape))
        levels = np.empty_like(margins)
        for stage, counted in enumerate(self._counted):
            games = self._games[stage]
            own_leads = leads.compress(counted, axis=1)
            own_sums = sums.compress(counted, axis=1)
            own_sums -= own_sums.mean(axis=1, keepdims=True)
            margins[:, stage] = rate_many(
                games, list(own_leads), average_team, SHRINKAGE, weights[counted]
            )
            levels[:, stage] = rate_many(
                games, list(own_sums), average_team, SHRINKAGE, weights[counted], shared=True
            )

        ratings = {}
        for name, margin, level in zip(figures, margins, levels, strict=True):
            if name in ("points", "efficiency"):
                ratings[f"{name} margin"] = margin
                ratings[f"{name} on offence"] = level + margin
                ratings[f"{name} on defence"] = level - margin
            elif name == "tempo":
                ratings[name] = level
            else:
                ratings[name] = margin
        return ratings

    def mean_over_opponents(self, ratings: dict[str, Floats]) -> dict[str, Floats]:
        """Strength of schedule, by each of the ratings."""
        table = np.stack(list(ratings.values()), axis=2)
        for stage, counted in enumerate(self._counted):
            shares = _opponent_shares(self._sides[:, counted], len(self._teams))
            table[stage] = shares @ table[stage]
        return {name: table[:, :, number] for number, name in enumerate(ratings)}
