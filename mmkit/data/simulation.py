"""A seeded, fictional league in Kaggle's layout, since Kaggle's own data may not be shipped.

A seed must always give the same league, because entries made on it are reproduced from the seed.
So the random draws may be neither reordered nor added to.
"""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit.data.conventions import (
    CANCELLED_SEASON,
    DEADLINE,
    GENDERS,
    LAST_DAY,
    SELECTION_SUNDAY,
    SIMULATED_IDS,
    Gender,
    day_zero,
)
from mmkit.data.field import REGIONS, SEED_LINES, Field
from mmkit.data.forecast import Floats
from mmkit.data.league import League
from mmkit.data.ratings import FREE_THROWS_ENDING_A_POSSESSION
from mmkit.data.schema import BOX, TABLES, empty_table
from mmkit.errors import MmkitError

Ints = NDArray[np.int64]
Columns = dict[str, NDArray[Any]]

SEASONS = range(2005, 2028)
MIN_TEAMS = 80
MAX_TEAMS = 8000
CONFERENCE_SIZE = 8

# A team's strength is its conference's and its own form, whose variances add up to 1.
STRENGTH_SPREAD = {"men": 8.0, "women": 13.0}  # points; gives about the real share of upsets
CONFERENCE_SPREAD = 0.6
FORM_SPREAD = 0.8
CARRY_OVER = 0.8  # the correlation of a team's form with last season's

GAME_NOISE = 10.5  # points
HOME_ADVANTAGE = 3.3  # points
NEUTRAL_SHARE = 0.12  # of regular-season games
USUAL_PACE = 68  # possessions
PACE_SPREAD = 4
POINTS_A_POSSESSION = 1.02
SCORE_NOISE = 6  # points
LOWEST_SCORE = 25

GAME_DAYS = np.linspace(8, SELECTION_SUNDAY, 28).astype(int)
CONFERENCE_PLAY_AFTER = 60
ROUND_DAYS = [134, 136, 138, 143, 145, 152, 154]  # from the play-ins to the final
REGION_NAMES = {"RegionW": "East", "RegionX": "North", "RegionY": "South", "RegionZ": "West"}
PLAY_INS_OF_68 = ["W16", "X16", "Y11", "Z11"]
PLAY_INS_OF_76 = [*PLAY_INS_OF_68, "Y16", "Z16", "W15", "X15", "W12", "X12", "Y12", "Z12"]
COMMITTEE_ERROR = 3  # points by which the seeding misjudges a team
MOST_PASSED_OVER = 25  # teams that are better than the last one chosen
HOSTING_LINES = 4

ROSTER = 10
STARTERS = 5
NEVER_OUT = 5  # so that every team can take the floor
USUAL_VALUE = 1.5  # points a game that a team loses without one of its players
VALUE_SHAPE = 1.5  # of a gamma distribution, which has a few stars
LEAVING = 0.25  # shares of the players, each year
TRANSFERRING = 0.08
FALLING_OUT = 0.008  # chances each day; an absence lasts about four games
RETURNING = 0.05

_NAME_STARTS = "Alder Bram Cinder Dun Elder Fern Gorse Heath Ivy Juniper Kestrel Larch"
_NAME_ENDS = "brook combe dale fell gate holt marsh mere stead vale wick"
_SYLLABLES = "ba del fi go han jo ka lu mar no pe ri sa to ve zu"


def simulate_league(gender: Gender, seed: int, teams: int, players: bool) -> League:
    """One gender's league. Its games are played when a table is first asked for."""
    if not MIN_TEAMS <= teams <= MAX_TEAMS or teams % CONFERENCE_SIZE:
        raise MmkitError(
            f"A league needs {MIN_TEAMS} to {MAX_TEAMS:,} teams, "
            f"in conferences of {CONFERENCE_SIZE}."
        )

    simulator = _Simulator(gender, seed, teams, players)
    identity = f"simulated {seed} {teams}"
    by_season = {}
    if players:
        identity += " with players"
        by_season["players"] = simulator.players
    return League(gender, simulator.table, lambda: identity, by_season=by_season)


def as_it_stood(league: League, day: int) -> League:
    """The league without whatever came after this day of its last season."""

    def known(name: str, rows: pd.DataFrame) -> pd.DataFrame:
        return league.declaration(name).known(rows, SEASONS[-1], day)

    def known_of_season(name: str, season: int) -> pd.DataFrame:
        return known(name, league.table(name, season))

    edits = {name: partial(known, name) for name in league.tables}
    readers = {name: partial(known_of_season, name) for name in league.by_season}
    return league.amended(edits, f"through day {day}", by_season=readers)


class _Simulator:
    """Plays the seasons in order. Until rows are written, a team is its position in `ids`."""

    season: int  # the one being played
    strength: Floats  # each team's in that season, in points

    def __init__(self, gender: Gender, seed: int, teams: int, players: bool) -> None:
        self.gender = gender
        self.has_players = players
        self.seed = [seed, GENDERS.index(gender)]
        self.random = np.random.default_rng(self.seed)
        self.ids = SIMULATED_IDS[gender] + 1 + np.arange(teams)
        self.conferences = np.arange(teams) // CONFERENCE_SIZE
        self.rosters: dict[int, _Rosters] = {}
        self.rows: dict[str, list[Columns]] = defaultdict(list)

    def table(self, name: str) -> pd.DataFrame:
        return self._tables[name]

    def players(self, season: int) -> pd.DataFrame:
        boxes = pd.concat([self.table("box_scores"), self.table("tourney_box_scores")])
        games = boxes[boxes.Season == season]
        if games.empty:
            return empty_table("players")
        return self.rosters[season].box_scores(games, first_team=self.ids[0])

    @cached_property
    def _tables(self) -> dict[str, pd.DataFrame]:
        names = _team_names(len(self.ids))
        self._add("teams", TeamID=self.ids, TeamName=names)
        self._add("spellings", TeamNameSpelling=np.char.lower(names), TeamID=self.ids)

        conference_count = len(self.ids) // CONFERENCE_SIZE
        levels = self.random.normal(0, CONFERENCE_SPREAD, conference_count)[self.conferences]
        form = self._noise(FORM_SPREAD)
        for season in SEASONS:
            # The new part is just large enough to keep the spread the same from year to year.
            form = CARRY_OVER * form + self._noise(FORM_SPREAD * np.sqrt(1 - CARRY_OVER**2))
            self.season = season
            self.strength = STRENGTH_SPREAD[self.gender] * (levels + form)
            self._play_season()

        # Every game has a box score, so the results are just some of those columns.
        self.rows["games"] = self.rows["box_scores"]
        self.rows["tourney_games"] = self.rows["tourney_box_scores"]
        return {name: _joined(name, self.rows.pop(name, [])) for name in TABLES}

    def _add(self, table: str, **columns: Any) -> None:
        """Add rows to a table. A single value goes in every row."""
        arrays = np.broadcast_arrays(*map(np.atleast_1d, columns.values()))
        self.rows[table].append(dict(zip(columns, arrays, strict=True)))

    def _noise(self, spread: float) -> Floats:
        return self.random.normal(0, spread, len(self.ids))

    def _play_season(self) -> None:
        season = self.season
        if self.has_players:
            before = self.rosters.get(season - 1)
            self.rosters[season] = _Rosters([*self.seed, season], len(self.ids), before)

        self._add("seasons", Season=season, DayZero=f"{day_zero(season):%m/%d/%Y}", **REGION_NAMES)
        conferences = [f"conf_{number}" for number in self.conferences]
        self._add("conferences", Season=season, TeamID=self.ids, ConfAbbrev=conferences)
        if self.gender == "men":  # Kaggle has neither for women
            self._add_coaches()
            self._add_ordinals()

        self._play_regular_season()
        if season != CANCELLED_SEASON:
            self._play_tournament()

    def _add_coaches(self) -> None:
        # Each team changes its coach every seven years, and not all in the same year.
        coaches = [f"coach_{team}_{(self.season + team) // 7}" for team in self.ids]
        tenure = {"FirstDayNum": 0, "LastDayNum": ROUND_DAYS[-1]}
        self._add("coaches", Season=self.season, TeamID=self.ids, CoachName=coaches, **tenure)

    def _add_ordinals(self) -> None:
        for system, day in product(("AAA", "BBB", "CCC"), (90, DEADLINE)):
            errors = self._noise(500 / day)  # in points, and smaller as the season goes on
            self._add(
                "ordinals",
                Season=self.season,
                RankingDayNum=day,
                SystemName=system,
                TeamID=self.ids,
                OrdinalRank=_ranks(errors - self.strength) + 1,
            )

    def _play_regular_season(self) -> None:
        pairs = []
        for day in GAME_DAYS:
            lots = self.random.random(len(self.ids))
            if day > CONFERENCE_PLAY_AFTER:
                lots += self.conferences  # they are below 1, so each conference stays together
            pairs.append(np.argsort(lots).reshape(-1, 2))

        home, away = np.concatenate(pairs).T
        days = GAME_DAYS.repeat(len(self.ids) // 2)
        hosted = self.random.random(len(home)) > NEUTRAL_SHARE
        self._play("box_scores", days, home, away, hosted)

    def _play_tournament(self) -> None:
        field = self._select_field()
        holders = dict(field.seeds)  # the team that has each seed, or has won each slot
        for number, day in enumerate(ROUND_DAYS):
            slots = [slot for slot in field.slots if slot.round == number]
            if not slots:
                continue
            names = [slot.name for slot in slots]
            strong = [slot.strong for slot in slots]
            weak = [slot.weak for slot in slots]
            self._add("slots", Season=self.season, Slot=names, StrongSeed=strong, WeakSeed=weak)

            first = np.array([holders[name] for name in strong])
            second = np.array([holders[name] for name in weak])
            lines = field.lines.to_numpy()[field.positions(first)]
            hosted = self._top_seeds_host(number) & (lines <= HOSTING_LINES)
            winners = self._play("tourney_box_scores", day, first, second, hosted)
            holders |= dict(zip(names, winners.tolist(), strict=True))

    def _select_field(self) -> Field:
        play_ins = self._play_ins()
        seeds = []
        for line, region in product(SEED_LINES, REGIONS):
            seed = f"{region}{line:02}"
            seeds += [f"{seed}a", f"{seed}b"] if seed in play_ins else [seed]

        # The last places go to champions of weak conferences, so they reach far down the table.
        size = len(seeds)
        most_passed_over = min(len(self.ids) - size, MOST_PASSED_OVER)
        passed_over = (np.linspace(0, 1, size) ** 4 * most_passed_over).astype(int)
        best_first = np.argsort(self._noise(COMMITTEE_ERROR) - self.strength)
        chosen = best_first[np.arange(size) + passed_over]

        self._add("seeds", Season=self.season, Seed=seeds, TeamID=self.ids[chosen])
        return Field(dict(zip(seeds, chosen.tolist(), strict=True)))

    def _play_ins(self) -> list[str]:
        if self.season >= 2027:
            return PLAY_INS_OF_76
        if self.gender == "men" or self.season >= 2022:
            return PLAY_INS_OF_68
        return []

    def _top_seeds_host(self, round_number: int) -> bool:
        """They have in the women's first two rounds since 2015, but for the pandemic's year."""
        is_hosted_season = self.season >= 2015 and self.season != 2021
        return self.gender == "women" and is_hosted_season and round_number in (1, 2)

    def _play(self, table: str, days: Any, first: Ints, second: Ints, hosted: Any) -> Ints:
        """Play games, in which the `first` team is at home if they are `hosted`. Return winners."""
        home_advantage = np.where(hosted, HOME_ADVANTAGE, 0)
        expected = self.strength[first] - self.strength[second] + home_advantage
        if rosters := self.rosters.get(self.season):
            expected += rosters.advantage(days, first) - rosters.advantage(days, second)
        leads = self.random.normal(expected, GAME_NOISE)
        first_won = leads > 0
        winners = np.where(first_won, first, second)
        losers = np.where(first_won, second, first)

        overtime = np.abs(leads) < 0.5  # the lead rounds to a tie
        overtime_margins = self.random.integers(1, 7, len(leads))
        margins = np.where(overtime, overtime_margins, np.abs(leads).round()).astype(int)
        length = np.where(overtime, 45 / 40, 1)  # five more minutes
        pace = self.random.normal(USUAL_PACE, PACE_SPREAD, len(leads)) * length
        scores = self.random.normal(POINTS_A_POSSESSION * pace - margins / 2, SCORE_NOISE)
        losing_scores = np.maximum(scores, LOWEST_SCORE).astype(int)

        self._add(
            table,
            Season=self.season,
            DayNum=days,
            WTeamID=self.ids[winners],
            LTeamID=self.ids[losers],
            WLoc=np.select([~hosted, first_won], ["N", "H"], "A"),
            NumOT=overtime.astype(int),
            **self._box_score("W", losing_scores + margins, pace),
            **self._box_score("L", losing_scores, pace),
        )
        return winners

    def _box_score(self, prefix: str, score: Ints, pace: Floats) -> Columns:
        """Counts that add up to the score and to about the pace. The rates are near real ones."""
        draw = self.random
        threes = draw.binomial(score // 3, 0.28)
        twos = draw.binomial((score - 3 * threes) // 2, 0.73)
        made = twos + threes
        free_throws = score - 3 * threes - 2 * twos
        free_throw_tries = free_throws + draw.poisson(0.42 * free_throws)
        turnovers = draw.poisson(0.18 * pace)
        offensive_rebounds = draw.poisson(pace / 7)

        # The usual estimate of possessions, solved for shots. Each rebound needs a miss.
        at_the_line = FREE_THROWS_ENDING_A_POSSESSION * free_throw_tries
        shots = pace - turnovers - at_the_line + offensive_rebounds
        misses = np.maximum(shots - made, offensive_rebounds).astype(int)

        box = {
            "FGM": made,
            "FGA": made + misses,
            "FGM3": threes,
            "FGA3": threes + draw.binomial(misses, 0.4),
            "FTM": free_throws,
            "FTA": free_throw_tries,
            "OR": offensive_rebounds,
            "DR": draw.poisson(pace / 3),
            "Ast": draw.binomial(made, 0.53),
            "TO": turnovers,
            "Stl": draw.poisson(pace / 11),
            "Blk": draw.poisson(pace / 20),
            "PF": draw.poisson(pace / 4),
        }
        counts = {prefix + name: count.astype(np.int32) for name, count in box.items()}
        return {f"{prefix}Score": score, **counts}


class _Rosters:
    """One season's players, in arrays of teams by places. It follows from the season before."""

    def __init__(self, seed: list[int], teams: int, before: _Rosters | None) -> None:
        self.seed = seed
        random = np.random.default_rng(seed)
        shape = (teams, ROSTER)

        first_id = before.ids.max() + 1 if before else 1
        self.ids: Ints = first_id + np.arange(teams * ROSTER).reshape(shape)
        self.values: Floats = random.gamma(VALUE_SHAPE, USUAL_VALUE / VALUE_SHAPE, shape)
        if before:
            staying = random.random(shape) > LEAVING
            self.ids[staying] = before.ids[staying]
            self.values[staying] = before.values[staying]

            old_places = np.flatnonzero(random.random(shape) < TRANSFERRING)
            new_places = random.permutation(old_places)
            self.ids.flat[new_places] = self.ids.flat[old_places]
            self.values.flat[new_places] = self.values.flat[old_places]

        self.out = np.zeros((LAST_DAY, *shape), bool)  # who cannot play, day by day
        for day in range(1, LAST_DAY):
            chance_out = np.where(self.out[day - 1], 1 - RETURNING, FALLING_OUT)
            self.out[day] = random.random(shape) < chance_out
        self.out[..., :NEVER_OUT] = False

    def advantage(self, days: Any, teams: Ints) -> Any:
        """The points by which those who can play are better than a usual roster."""
        available = np.where(self.out[days, teams], 0, self.values[teams])
        return available.sum(axis=1) - ROSTER * USUAL_VALUE

    def box_scores(self, games: pd.DataFrame, first_team: int) -> pd.DataFrame:
        """The table "players" for some of the season's games."""
        totals = pd.concat([_totals(games, "W", "L"), _totals(games, "L", "W")], ignore_index=True)
        teams = totals.TeamID.to_numpy() - first_team
        playing = ~self.out[totals.DayNum.to_numpy(), teams]
        values = self.values[teams]

        columns = self._share_out(totals, playing, values)
        columns["PlayerID"] = self.ids[teams]
        columns["Name"] = np.vectorize(_player_name, otypes=[object])(self.ids)[teams]
        absent_last = np.where(playing, -values, 1)
        columns["Starter"] = (_ranks(absent_last) < STARTERS).astype(int)

        rows = totals.loc[totals.index.repeat(ROSTER), ["Season", "DayNum", "TeamID", "OpponentID"]]
        rows = rows.assign(**{name: column.ravel() for name, column in columns.items()})
        table = TABLES["players"]
        return rows[list(table.columns)].sort_values(list(table.key), ignore_index=True)

    def _share_out(self, totals: pd.DataFrame, playing: Any, values: Floats) -> Columns:
        """Divide each team's minutes and counts among those who played."""
        random = np.random.default_rng([*self.seed, 1])

        def share(counts: Any, weights: Floats) -> Any:
            weights = np.where(playing, weights, 0)
            shares = weights / weights.sum(axis=1, keepdims=True)
            return random.multinomial(np.maximum(counts, 0), shares)

        # Better players play longer, up to a point, and do more good in each minute.
        by_time = 1 + np.minimum(values, 3) / 2
        by_skill = by_time * (1 + values / 4)

        # Five are on the court for 40 minutes and 5 of each overtime. All who play get a minute.
        team_minutes = STARTERS * (40 + 5 * totals.NumOT)
        minutes = playing + share(team_minutes - playing.sum(axis=1), by_time)
        box = {"Minutes": minutes.astype(float)}
        for name in ("FGM3", "FTM", "OR", "DR", "Ast", "Stl", "Blk"):
            box[name] = share(totals[name], by_skill)
        for name in ("TO", "PF"):
            box[name] = share(totals[name], by_time)

        # Hits and misses are shared apart, so that nobody makes more shots than were taken.
        twos = share(totals.FGM - totals.FGM3, by_skill)
        missed_threes = share(totals.FGA3 - totals.FGM3, by_time)
        missed_twos = share((totals.FGA - totals.FGM) - (totals.FGA3 - totals.FGM3), by_time)
        missed_free_throws = share(totals.FTA - totals.FTM, by_time)
        box["FGM"] = twos + box["FGM3"]
        box["FGA"] = box["FGM"] + missed_twos + missed_threes
        box["FGA3"] = box["FGM3"] + missed_threes
        box["FTA"] = box["FTM"] + missed_free_throws
        box["Points"] = 2 * twos + 3 * box["FGM3"] + box["FTM"]
        return box


def _joined(name: str, parts: list[Columns]) -> pd.DataFrame:
    if not parts:
        return empty_table(name)
    table = TABLES[name]
    columns = {column: np.concatenate([part[column] for part in parts]) for column in table.columns}
    return pd.DataFrame(columns, copy=False).sort_values(list(table.key), ignore_index=True)


def _totals(games: pd.DataFrame, own: str, other: str) -> pd.DataFrame:
    """The winners' or the losers' box scores, without their W or L."""
    names = {own + name: name for name in ("TeamID", *BOX)} | {f"{other}TeamID": "OpponentID"}
    return games[["Season", "DayNum", "NumOT", *names]].rename(columns=names)


def _ranks(values: Floats) -> Ints:
    """Along the last axis, with 0 for the smallest."""
    return np.argsort(np.argsort(values))


def _team_names(count: int) -> list[str]:
    towns = [start + end for start, end in product(_NAME_STARTS.split(), _NAME_ENDS.split())]
    names = []
    for team in range(count):
        campus, town = divmod(team, len(towns))
        names.append(f"{towns[town]} Campus {campus}" if campus else towns[town])
    return names


def _player_name(player: int) -> str:
    """A syllable for each hexadecimal digit of the ID, so that no two players share a name."""
    syllables = _SYLLABLES.split()
    *surname, second, first = (syllables[int(digit, 16)] for digit in f"{player:05x}")
    return f"{first}{second} {''.join(surname)}".title()
