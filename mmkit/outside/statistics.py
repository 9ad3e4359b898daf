"""Our own versions of the statistics that people publish, as they stood at each stage of a season."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit.data import ratings
from mmkit.data.field import PLAY_IN
from mmkit.data.forecast import Floats
from mmkit.data.ratings import GAME, game_sides, plain_ratings
from mmkit.data.schema import BOX
from mmkit.data.snapshot import FinishedSeason, Snapshot

TOTAL = "total "
SHRINKAGE = 0.3  # games; published ratings hardly shrink, and this only keeps the system solvable
SOFTENING = 15  # points
MEMORY = 60  # days


def yardsticks(games: pd.DataFrame, teams: pd.Index[int], stages: int) -> dict[str, Floats]:
    """Adjusted ratings, averages and totals, by stage and team. Games count from their `Stage` on."""
    schedule = _Schedule(games, teams, stages)
    points = games[["WScore", "LScore"]].to_numpy(float).T
    margin = points[0] - points[1]
    won = np.stack([np.ones(len(games)), np.zeros(len(games))])
    softened = np.stack([SOFTENING * np.arcsinh(margin / SOFTENING), np.zeros(len(games))])
    stats = {"points": points, "wins": won, "softened margin": softened}
    found = {f"{TOTAL}games": schedule.played, f"{TOTAL}wins": schedule.total(won)}
    found[f"{TOTAL}losses"] = schedule.total(won[::-1])
    averaged = {"points": points}
    if "WFGA" in games:
        box = {name: np.array([games[f"W{name}"], games[f"L{name}"]], float) for name in BOX}
        possessions = _possessions(box, points)
        tempo = np.tile(possessions * 40 / (40 + 5 * games.NumOT.to_numpy()), (2, 1))
        stats |= {"efficiency": 100 * points / possessions, "tempo": tempo}
        averaged |= box | {"efficiency": stats["efficiency"], "tempo": tempo}
        for name, (part, whole) in _rates(box, possessions).items():
            found[name] = schedule.ratio(part, whole)
            found[f"opponents' {name}"] = schedule.ratio(part[::-1], whole[::-1])
    for name, values in averaged.items():
        found[f"average {name}"] = schedule.ratio(values)
        found[f"average {name} allowed"] = schedule.ratio(values[::-1])
        if name not in ("efficiency", "tempo"):
            found[f"{TOTAL}{name}"] = found[f"average {name}"] * schedule.played
            found[f"{TOTAL}{name} allowed"] = found[f"average {name} allowed"] * schedule.played
    found["share of games won"] = schedule.ratio(won)
    adjusted = schedule.adjusted(stats, np.ones(len(games)))
    recent = schedule.adjusted(stats, np.exp((games.DayNum.to_numpy() - 100) / MEMORY))
    opponents = np.stack(list(adjusted.values()), axis=2)
    for stage, own in enumerate(schedule.counted):
        opponents[stage] = opponent_shares(schedule.sides[:, own], len(teams)) @ opponents[stage]
    for number, name in enumerate(adjusted):
        found |= {f"adjusted {name}": adjusted[name], f"recent {name}": recent[name]}
        found[f"opponents' adjusted {name}"] = opponents[..., number]
    return found


def opponent_shares(sides: NDArray[np.intp], teams: int) -> Floats:
    """The share of each team's games that it played against each other team."""
    meetings = np.bincount((sides * teams + sides[::-1]).ravel(), minlength=teams**2).reshape(
        teams, teams
    )
    return np.asarray(meetings / meetings.sum(axis=1, keepdims=True).clip(1))


def _possessions(box: dict[str, Floats], points: Floats) -> Floats:
    """From the box score; for a game without one, from the points scored."""
    counted = ratings.possessions(box).mean(axis=0)
    known, scored = counted > 0, points.sum(axis=0)
    return np.where(
        known, counted, np.polyval(np.polyfit(scored[known], counted[known], 1), scored)
    )


def _rates(box: dict[str, Floats], possessions: Floats) -> dict[str, tuple[Floats, Floats]]:
    return {
        "effective shooting": (box["FGM"] + box["FGM3"] / 2, box["FGA"]),
        "shooting": (box["FGM"], box["FGA"]),
        "two-point shooting": (box["FGM"] - box["FGM3"], box["FGA"] - box["FGA3"]),
        "three-point shooting": (box["FGM3"], box["FGA3"]),
        "free-throw shooting": (box["FTM"], box["FTA"]),
        "free-throw rate": (box["FTA"], box["FGA"]),
        "three-point rate": (box["FGA3"], box["FGA"]),
        "turnover rate": (box["TO"], np.tile(possessions, (2, 1))),
        "offensive rebounding": (box["OR"], box["OR"] + box["DR"][::-1]),
    }


class _Schedule:
    """Sums over each team's games up to each stage. A statistic has two rows: the winners' and the losers'."""

    def __init__(self, games: pd.DataFrame, teams: pd.Index[int], stages: int) -> None:
        self.shape, self.average = (stages, len(teams)), pd.Series(0.0, teams)
        self.sides = ratings.game_sides(games, teams)
        self.cells = (games.Stage.to_numpy() * len(teams) + self.sides).ravel()
        self.counted = [games.Stage.to_numpy() <= stage for stage in range(stages)]
        slim = games[["WTeamID", "LTeamID", "WLoc"]].astype({"WLoc": object})
        self.games = [slim[own] for own in self.counted]
        self.played = self.total(np.ones(self.sides.shape))

    def total(self, values: Floats) -> Floats:
        added = np.bincount(self.cells, values.ravel(), np.prod(self.shape)).reshape(self.shape)
        return added.cumsum(axis=0, dtype=float)

    def ratio(self, part: Floats, whole: Floats | float = 1.0) -> Floats:
        known = ~np.isnan(part + whole)
        above, below = (self.total(np.where(known, values, 0)) for values in (part, whole))
        return np.asarray(above / below.clip(1e-9))

    def adjusted(self, stats: dict[str, Floats], weights: Floats) -> dict[str, Floats]:
        """Least-squares margins, offences and defences, allowing for opponents and home court."""
        first, second = np.stack(list(stats.values()), axis=1)
        margins, levels = np.empty((2, len(stats), *self.shape))
        for stage, (games, own) in enumerate(zip(self.games, self.counted, strict=True)):
            rate = partial(
                ratings.rate_many,
                games,
                prior=self.average,
                penalty=SHRINKAGE,
                weights=weights[own],
            )
            leads, sums = (
                (first - second).compress(own, axis=1),
                (first + second).compress(own, axis=1),
            )
            margins[:, stage] = rate(list(leads))
            levels[:, stage] = rate(list(sums - sums.mean(axis=1, keepdims=True)), shared=True)
        found = {}
        for name, margin, level in zip(stats, margins, levels, strict=True):
            if name in ("points", "efficiency"):
                found[f"{name} margin"] = margin
                found |= {
                    f"{name} on offence": level + margin,
                    f"{name} on defence": level - margin,
                }
            else:
                found[name] = level if name == "tempo" else margin
        return found


TOO_EARLY = PLAY_IN - 1


@dataclass(frozen=True, order=True)
class Moment:
    """The end of a day on which games of `round` were played."""

    day: float
    round: int
    name: str

    @property
    def leaks(self) -> bool:
        """Kaggle's deadline comes after the play-ins, which are neither scored nor trained on."""
        return self.round > PLAY_IN

    def cut(self, season: FinishedSeason) -> FinishedSeason:
        """The season as it stood then. Teams that were still playing count as lost in the next round."""
        games, boxes = (
            table[table.DayNum <= self.day] for table in (season.games, season.box_scores)
        )
        return replace(
            season, games=games, box_scores=boxes, rounds=season.rounds.clip(upper=self.round + 1)
        )


def moments(season: FinishedSeason) -> list[Moment]:
    """In order, from one with a quarter of the regular season still to play to one after every game."""
    field, games = season.snapshot.field, season.games
    found = [
        Moment(float(season.snapshot.games.DayNum.quantile(0.75)), TOO_EARLY, "the regular season")
    ]
    if field is None or games.empty:
        return found
    names = {PLAY_IN: "the play-ins", field.rounds: "the final"}
    days = games.DayNum.groupby(field.round_of(games.WTeamID, games.LTeamID)).agg(["min", "max"])
    for round_, first, last in days.loc[PLAY_IN:].itertuples():
        if round_ == 1 and first < last:
            found.append(Moment(first, round_, "the first day of round 1"))
        found.append(Moment(last, round_, names.get(round_, f"round {round_}")))
    return [*found[:-1], replace(found[-1], day=games.DayNum.max())]


class Timeline:
    """A season's standardised yardsticks at the deadline, and how they differed at each other moment."""

    def __init__(self, season: FinishedSeason) -> None:
        regular, boxes = season.snapshot.games, season.snapshot.box_scores
        self.teams = pd.Index(np.union1d(regular.WTeamID, regular.LTeamID))
        field = season.snapshot.field
        self.seeds = field.lines if field else pd.Series(dtype=int)
        self.seeded = self.teams.isin(self.seeds.index)
        self.rivals = opponent_shares(game_sides(regular, self.teams), len(self.teams))
        later = season.games[
            season.games.WTeamID.isin(self.teams) & season.games.LTeamID.isin(self.teams)
        ]
        early, *after = points = moments(season)
        # Stage 0 is too early, 1 is the deadline, and the later moments follow.
        stages = np.searchsorted([moment.day for moment in after], later.DayNum) + 2
        games = pd.concat(
            [
                regular.assign(Stage=np.where(regular.DayNum <= early.day, 0, 1)),
                later.assign(Stage=stages),
            ]
        )
        games = games[games.Stage <= len(points)]
        if len(boxes) >= 0.9 * len(regular) and (later.empty or len(season.box_scores)):
            boxes = pd.concat([boxes, season.box_scores]).drop_duplicates(GAME)
            games = games.merge(boxes, how="left", on=GAME, suffixes=("", " again"))
        found = yardsticks(games, self.teams, len(points) + 1)
        played = found[f"{TOTAL}games"]
        if season.snapshot.previous:  # many ratings start from last season's
            last = _margins(season.snapshot.previous, self.teams)
            found["last season's margin"] = np.broadcast_to(last, played.shape)
        table = np.stack(list(found.values()), axis=2)
        table -= table[1].mean(axis=0)
        table /= table[1].std(axis=0, ddof=1).clip(1e-9)
        self.names, self.before, self.played = list(found), table[1], played[1]
        self.totals = np.char.startswith(self.names, TOTAL)
        self.change = dict(zip(points, np.delete(table, 1, axis=0) - self.before, strict=True))
        self.more_games = dict(zip(points, np.delete(played, 1, axis=0) - self.played, strict=True))


def _margins(snapshot: Snapshot, teams: pd.Index[int]) -> pd.Series[float]:
    rating = plain_ratings(snapshot.games, snapshot.teams)
    return rating.reindex(teams, fill_value=rating.quantile(0.1))
