"""A seeded, fictional league in Kaggle's layout, since Kaggle's own data may not be shipped."""

from __future__ import annotations

from collections import defaultdict
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit.data.conventions import GENDERS, LAST_DAY, SIMULATED_IDS, Gender
from mmkit.data.field import Field, standard_slots
from mmkit.data.league import League
from mmkit.data.schema import BOX, TABLES, empty_table
from mmkit.errors import MmkitError

ROSTER = 10
NEVER_OUT = 5  # so that every team can take the floor
LEAVING, TRANSFERRING = 0.25, 0.08  # shares of the players, each year
FALLING_OUT, RETURNING = 0.008, 0.05  # chances each day; an absence lasts about four games
USUAL_VALUE = 1.5  # points a game that a team loses without one of its players
_SYLLABLES = (
    "ba",
    "del",
    "fi",
    "go",
    "han",
    "jo",
    "ka",
    "lu",
    "mar",
    "no",
    "pe",
    "ri",
    "sa",
    "to",
    "ve",
    "zu",
)


class Rosters:
    """One season's players, in arrays of teams by places. Each season follows from the one before."""

    def __init__(self, seed: list[int], teams: int, before: Rosters | None) -> None:
        self.seed = seed
        random, shape = np.random.default_rng(seed), (teams, ROSTER)
        first_id = before.ids.max() + 1 if before else 1
        self.ids: NDArray[np.int64] = first_id + np.arange(teams * ROSTER).reshape(shape)
        self.values: NDArray[np.float64] = random.gamma(1.5, USUAL_VALUE / 1.5, shape)
        if before:
            staying = random.random(shape) > LEAVING
            self.ids[staying], self.values[staying] = before.ids[staying], before.values[staying]
            moving = np.flatnonzero(random.random(shape) < TRANSFERRING)
            places = random.permutation(moving)
            self.ids.flat[places], self.values.flat[places] = (
                self.ids.flat[moving],
                self.values.flat[moving],
            )
        self.out = np.zeros((LAST_DAY, *shape), bool)
        for day in range(1, LAST_DAY):
            self.out[day] = random.random(shape) < np.where(
                self.out[day - 1], 1 - RETURNING, FALLING_OUT
            )
        self.out[..., :NEVER_OUT] = False

    def edge(self, day: Any, teams: Any) -> Any:
        """Points by which those who can play are better than a usual roster."""
        return (
            np.where(self.out[day, teams], 0, self.values[teams]).sum(axis=1) - ROSTER * USUAL_VALUE
        )

    def lines(self, games: pd.DataFrame, first_team: int) -> pd.DataFrame:
        """Share out each side's box score among those who played."""
        random = np.random.default_rng([*self.seed, 1])
        sides = pd.concat([_side(games, "W", "L"), _side(games, "L", "W")], ignore_index=True)
        teams = sides.TeamID.to_numpy() - first_team
        playing, values = ~self.out[sides.DayNum.to_numpy(), teams], self.values[teams]

        def share(counts: Any, weights: Any) -> Any:
            weights = np.where(playing, weights, 0)
            return random.multinomial(
                np.maximum(counts, 0), weights / weights.sum(axis=1, keepdims=True)
            )

        time = 1 + np.minimum(values, 3) / 2
        skill = time * (1 + values / 4)
        minutes = playing + share(200 + 25 * sides.NumOT - playing.sum(axis=1), time)
        box = {
            name: share(sides[name], skill)
            for name in ("FGM3", "FTM", "OR", "DR", "Ast", "Stl", "Blk")
        }
        box |= {name: share(sides[name], time) for name in ("TO", "PF")}
        box["FGM"] = box["FGM3"] + share(sides.FGM - sides.FGM3, skill)
        missed_threes = share(sides.FGA3 - sides.FGM3, time)
        box["FGA3"] = box["FGM3"] + missed_threes
        box["FGA"] = (
            box["FGM"]
            + missed_threes
            + share(sides.FGA - sides.FGM - sides.FGA3 + sides.FGM3, time)
        )
        box["FTA"] = box["FTM"] + share(sides.FTA - sides.FTM, time)
        box |= {
            "PlayerID": self.ids[teams],
            "Name": np.vectorize(_name, otypes=[object])(self.ids)[teams],
            "Minutes": minutes.astype(float),
            "Starter": (np.argsort(np.argsort(np.where(playing, -values, 1))) < 5).astype(int),
            "Points": 2 * box["FGM"] + box["FGM3"] + box["FTM"],
        }
        rows = sides.loc[sides.index.repeat(ROSTER), ["Season", "DayNum", "TeamID", "OpponentID"]]
        rows = rows.assign(**{name: column.ravel() for name, column in box.items()})
        layout = TABLES["players"]
        return rows[list(layout.columns)].sort_values(list(layout.key), ignore_index=True)


def _side(games: pd.DataFrame, own: str, other: str) -> pd.DataFrame:
    names = {own + name: name for name in ("TeamID", *BOX)} | {f"{other}TeamID": "OpponentID"}
    return games[["Season", "DayNum", "NumOT", *names]].rename(columns=names)


def _name(player: int) -> str:
    sounds = [_SYLLABLES[int(digit, 16)] for digit in f"{player:05x}"]
    return f"{''.join(sounds[:-3:-1])} {''.join(sounds[:-2])}".title()


SEASONS = range(2005, 2028)
CONFERENCE_SIZE = 8
MIN_TEAMS, MAX_TEAMS = 80, 8000
STRENGTH_SPREAD = {"men": 8.0, "women": 13.0}  # points; gives about the real share of upsets
GAME_NOISE, HOME_EDGE, CARRY_OVER = 10.5, 3.3, 0.8
PLAY_INS = {68: ["W16", "X16", "Y11", "Z11"]}
PLAY_INS[76] = [*PLAY_INS[68], "Y16", "Z16", "W15", "X15", "W12", "X12", "Y12", "Z12"]
_STEMS = (
    "Alder",
    "Bram",
    "Cinder",
    "Dun",
    "Elder",
    "Fern",
    "Gorse",
    "Heath",
    "Ivy",
    "Juniper",
    "Kestrel",
)
_ENDINGS = (
    "brook",
    "combe",
    "dale",
    "fell",
    "gate",
    "holt",
    "marsh",
    "mere",
    "stead",
    "vale",
    "wick",
)

Columns = dict[str, NDArray[Any]]


def simulate_league(gender: Gender, seed: int, teams: int, players: bool) -> League:
    if not MIN_TEAMS <= teams <= MAX_TEAMS or teams % CONFERENCE_SIZE:
        raise MmkitError(
            f"A league needs {MIN_TEAMS} to {MAX_TEAMS:,} teams, in conferences of {CONFERENCE_SIZE}."
        )
    simulator = _Simulator(gender, seed, teams, players)
    tables = cache(simulator.run)

    def lines(season: int) -> pd.DataFrame:
        games = pd.concat(
            [league.table(name, season) for name in ("box_scores", "tourney_box_scores")]
        )
        return (
            simulator.rosters[season].lines(games, simulator.ids[0])
            if len(games)
            else empty_table("players")
        )

    identity = f"simulated {seed} {teams}{' with players' if players else ''}"
    by_season = {"players": lines} if players else {}
    league = League(gender, lambda name: tables()[name], lambda: identity, by_season=by_season)
    return league


class _Simulator:
    def __init__(self, gender: Gender, seed: int, teams: int, players: bool) -> None:
        self.seed, self.players = [seed, GENDERS.index(gender)], players
        self.rosters: dict[int, Rosters] = {}
        self.gender = gender
        self.random = np.random.default_rng(self.seed)
        self.ids = SIMULATED_IDS[gender] + 1 + np.arange(teams)
        self.conference = np.arange(teams) // CONFERENCE_SIZE
        self.rows: dict[str, list[Columns]] = defaultdict(list)

    def run(self) -> dict[str, pd.DataFrame]:
        stems = ["".join(parts) for parts in product((*_STEMS, "Larch"), _ENDINGS)]
        copies = (divmod(team, len(stems)) for team in range(len(self.ids)))
        names = [f"{stems[stem]} Campus {copy}" if copy else stems[stem] for copy, stem in copies]
        self.add("teams", TeamID=self.ids, TeamName=names)
        self.add("spellings", TeamNameSpelling=np.char.lower(names), TeamID=self.ids)
        standing = self.random.normal(0, 0.6, self.conference[-1] + 1)[self.conference]
        form = self.noise(0.8)
        for season in SEASONS:
            form = CARRY_OVER * form + self.noise(0.8 * np.sqrt(1 - CARRY_OVER**2))
            self.season, self.strength = season, STRENGTH_SPREAD[self.gender] * (standing + form)
            if self.players:
                self.rosters[season] = Rosters(
                    [*self.seed, season], len(self.ids), self.rosters.get(season - 1)
                )
            self.describe_season()
            self.regular_season()
            if season != 2020:
                self.tournament()
        self.rows["games"], self.rows["tourney_games"] = (
            self.rows["box_scores"],
            self.rows["tourney_box_scores"],
        )
        return {name: self.table(name) for name in TABLES}

    def table(self, name: str) -> pd.DataFrame:
        if not (parts := self.rows.pop(name, None)):
            return empty_table(name)
        columns = {c: np.concatenate([part[c] for part in parts]) for c in TABLES[name].columns}
        table = pd.DataFrame(columns, copy=False)
        return table.sort_values(list(TABLES[name].key), ignore_index=True)

    def add(self, table: str, **columns: Any) -> None:
        arrays = np.broadcast_arrays(*map(np.atleast_1d, columns.values()))
        self.rows[table].append(dict(zip(columns, arrays, strict=True)))

    def noise(self, spread: float) -> NDArray[np.float64]:
        return self.random.normal(0, spread, len(self.ids))

    def describe_season(self) -> None:
        regions = dict(RegionW="East", RegionX="North", RegionY="South", RegionZ="West")  # noqa: C408
        self.add("seasons", Season=self.season, DayZero=f"11/01/{self.season - 1}", **regions)
        each = {"Season": self.season, "TeamID": self.ids}
        self.add("conferences", **each, ConfAbbrev=[f"conf_{number}" for number in self.conference])
        if self.gender == "men":
            coaches = [f"coach_{team}_{(self.season + team) // 7}" for team in self.ids]
            self.add("coaches", **each, FirstDayNum=0, LastDayNum=154, CoachName=coaches)
            for system, day in product(("AAA", "BBB", "CCC"), (90, 133)):
                ranks = np.argsort(np.argsort(-self.strength + self.noise(500 / day))) + 1
                self.add(
                    "ordinals", **each, RankingDayNum=day, SystemName=system, OrdinalRank=ranks
                )

    def regular_season(self) -> None:
        days = np.linspace(8, 132, 28).astype(int)
        # Anybody plays anybody at first; later, shuffling within conferences pairs their members.
        groups = [self.conference if day > 60 else 0 for day in days]
        order = [np.argsort(self.random.random(len(self.ids)) + group) for group in groups]
        home, away = np.reshape(order, (-1, 2)).T
        day = days.repeat(len(self.ids) // 2)
        self.play("box_scores", day, home, away, hosted=self.random.random(len(home)) > 0.12)

    def tournament(self) -> None:
        size = (
            76 if self.season >= 2027 else 68 if self.gender == "men" or self.season >= 2022 else 64
        )
        lines = [f"{region}{line:02}" for line in range(1, 17) for region in "WXYZ"]
        labels = [
            line + half
            for line in lines
            for half in ("ab" if line in PLAY_INS.get(size, []) else [""])
        ]
        # The last places go to champions of weak conferences, so they reach far down the table.
        places = np.arange(size) + (
            np.linspace(0, 1, size) ** 4 * min(len(self.ids) - size, 25)
        ).astype(int)
        chosen = np.argsort(-self.strength + self.noise(3))[places]
        self.add("seeds", Season=self.season, Seed=labels, TeamID=self.ids[chosen])
        field = Field(dict(zip(labels, chosen.tolist(), strict=True)), standard_slots())
        holder = dict(field.seeds)
        for round_, day in enumerate([134, 136, 138, 143, 145, 152, 154]):
            if games := [(s.name, s.strong, s.weak) for s in field.slots if s.round == round_]:
                names, strong, weak = zip(*games, strict=True)
                self.add("slots", Season=self.season, Slot=names, StrongSeed=strong, WeakSeed=weak)
                first, second = (
                    np.array([holder[name] for name in side]) for side in (strong, weak)
                )
                hosting = (
                    self.gender == "women"
                    and round_ in (1, 2)
                    and self.season >= 2015
                    and self.season != 2021
                )
                hosted = hosting & (field.lines.to_numpy()[field.positions(first)] <= 4)
                winners = self.play("tourney_box_scores", day, first, second, hosted)
                holder |= dict(zip(names, winners.tolist(), strict=True))

    def play(self, table: str, day: Any, first: Any, second: Any, hosted: Any) -> Any:
        edge = self.strength[first] - self.strength[second] + np.where(hosted, HOME_EDGE, 0)
        if rosters := self.rosters.get(self.season):
            edge += rosters.edge(day, first) - rosters.edge(day, second)
        lead = self.random.normal(edge, GAME_NOISE)
        won, overtime = lead > 0, np.abs(lead) < 0.5
        margin = np.where(
            overtime, self.random.integers(1, 7, len(lead)), np.abs(lead).round()
        ).astype(int)
        pace = self.random.normal(68, 4, len(lead)) * np.where(overtime, 1.125, 1)
        losing = np.maximum(self.random.normal(1.02 * pace - margin / 2, 6), 25).astype(int)
        winner, loser = np.where(won, first, second), np.where(won, second, first)
        self.add(
            table,
            Season=self.season,
            DayNum=day,
            WTeamID=self.ids[winner],
            LTeamID=self.ids[loser],
            WLoc=np.where(hosted, np.where(won, "H", "A"), "N"),
            NumOT=overtime.astype(int),
            **self.box_score("W", losing + margin, pace),
            **self.box_score("L", losing, pace),
        )
        return winner

    def box_score(self, side: str, score: NDArray[np.int64], pace: NDArray[np.float64]) -> Columns:
        draw = self.random
        threes = draw.binomial(score // 3, 0.28)
        twos = draw.binomial((score - 3 * threes) // 2, 0.73)
        free = score - 3 * threes - 2 * twos
        free_tries, turnovers, rebounds = (
            free + draw.poisson(0.42 * free),
            draw.poisson(0.18 * pace),
            draw.poisson(pace / 7),
        )
        made = twos + threes
        misses = np.maximum(
            pace - turnovers - 0.475 * free_tries + rebounds - made, rebounds
        ).astype(int)
        values = (
            *(
                made,
                made + misses,
                threes,
                threes + draw.binomial(misses, 0.4),
                free,
                free_tries,
                rebounds,
            ),
            *(draw.poisson(pace / 3), draw.binomial(made, 0.53), turnovers),
            *(draw.poisson(pace / every) for every in (11, 20, 4)),
        )
        return {
            side + name: value.astype(np.int32 if name in BOX else int)
            for name, value in zip(("Score", *BOX), (score, *values), strict=True)
        }
