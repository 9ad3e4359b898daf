"""One tournament under one forecast: the odds, the picks, and the points that they have earned."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit.brackets.results import with_results
from mmkit.brackets.tree import Picks, Tree, Winners
from mmkit.data.conventions import Gender, listed, parse_genders
from mmkit.data.field import PLAY_IN, STAGES, Slot, round_name, seeding
from mmkit.data.forecast import Floats, Forecast
from mmkit.data.league import League
from mmkit.errors import MmkitError, some
from mmkit.kaggle.submissions import read_forecast
from mmkit.loading.load import Data, load_data
from mmkit.notes import Result, noted, notice
from mmkit.tables.files import TableSource
from mmkit.tables.names import TeamNames

ESPN = (10, 20, 40, 80, 160, 320)
MAX_POINTS = 1_000_000


@dataclass(frozen=True)
class Rules:
    """A right pick earns its round's `points`, plus the round's `seed_bonus` times the team's seed."""

    points: Sequence[float] = ESPN
    seed_bonus: Sequence[float] | float = 0

    def worth(self, tree: Tree) -> Floats:
        """The points for a right pick, by round and place."""
        rounds = tree.field.rounds
        points, bonus = (
            np.array(values, float).reshape(-1, 1) for values in (self.points, self.seed_bonus)
        )
        if len(points) != rounds or len(bonus) not in (1, rounds):
            raise MmkitError(f"Give {rounds} round values, and either one seed bonus or {rounds}.")
        if not all(0 <= value <= MAX_POINTS for value in (*points.flat, *bonus.flat)):
            raise MmkitError(f"Round values and seed bonuses must be from 0 to {MAX_POINTS:,}.")
        if not points.any() and not bonus.any():
            raise MmkitError("No pick would earn anything. Give some round a value.")
        return np.asarray(points + bonus * tree.lines)

    def __str__(self) -> str:
        points, bonus = (
            ", ".join(f"{value:g}" for value in np.ravel(values))
            for values in (self.points, self.seed_bonus)
        )
        if np.any(self.seed_bonus):
            return f"{points} points by round, plus the seed times {bonus}"
        return (
            f"{points} points by round (ESPN)"
            if tuple(self.points) == ESPN
            else f"{points} points by round"
        )


def favourites(tree: Tree, matrix: Floats, allowed: NDArray[np.bool_]) -> Picks:
    """The likelier winner of each game that the earlier picks set up; the better seed in a toss-up."""
    fills = tree.advancement(matrix)[0]
    between = tree.by_place(tree.by_place(fills[:, None] * matrix * fills).T).T
    holder = {name: place for place, name in enumerate(tree.places)}
    for game in tree.games:
        a, b = sorted(
            (holder[game.slot.strong], holder[game.slot.weak]), key=tree.lines.__getitem__
        )
        holder[game.slot.name] = max(
            a, b, key=lambda p: (allowed[game.row, p], round(between[p, a + b - p], 12))
        )
    return np.array([holder[name] for name in tree.index], np.uint8)


def best(tree: Tree, expected: Floats, allowed: NDArray[np.bool_]) -> Picks:
    """The bracket with the highest sum of `expected` points, found exactly."""
    gain = np.where(allowed, expected, -np.inf)
    total = np.zeros(
        len(tree.places)
    )  # the most that a place's part of the bracket earns if it wins it
    totals = np.empty(tree.shape)
    for game in tree.games:
        strong, weak = game.sides
        beaten = total[weak].max(), total[strong].max()
        for side, other in zip(game.sides, beaten, strict=True):
            total[side] += other + gain[game.row, side]
        totals[game.row, game.places] = total[game.places]
    picks = [-1] * len(tree.games)
    for number, game in reversed(list(enumerate(tree.games))):
        if picks[number] < 0:
            picks[number] = game.places.start + int(totals[game.row, game.places].argmax())
        for feeder in game.feeders:
            if tree.games[feeder].places.start <= picks[number] < tree.games[feeder].places.stop:
                picks[feeder] = picks[number]
    return np.array(picks, np.uint8)


@dataclass(frozen=True, eq=False)
class Bracket(Result):
    """Odds and picks know only the `given` games. `results` serve to count points and nothing else."""

    league: League
    season: int
    tree: Tree
    matrix: Floats
    rules: Rules
    given: Winners
    locks: Winners
    results: Winners
    supposed: tuple[int, ...] = ()
    """The teams whose `given` wins the user named."""

    @property
    def gender(self) -> Gender:
        return self.league.gender

    @property
    def stages(self) -> tuple[str, ...]:
        """What a team reaches by surviving the opening games, and then each round."""
        return STAGES[-self.tree.field.rounds - 1 :]

    @cached_property
    def advancement(self) -> pd.DataFrame:
        """Each team's chance of reaching each stage, by TeamID, the likeliest champion first."""
        field = self.tree.field
        table = pd.DataFrame(self._alive.T, field.labels.index, list(self.stages))
        table.insert(0, "Seed", field.labels)
        table.insert(0, "Team", list(self.names.values()))
        return table.sort_values(list(self.stages[::-1]), ascending=False)

    @cached_property
    def seeding(self) -> pd.DataFrame:
        return seeding(self.league, self.season)

    @cached_property
    def meetings(self) -> Floats:
        return self.tree.meetings(self.matrix)

    @cached_property
    def first_round(self) -> pd.DataFrame:
        """Each game that the first round may hold: TeamA (the better seed), TeamB, and TeamA's Chance in it.

        Played is the chance that the opening games bring these two together."""
        field, lines = self.tree.field, self.tree.field.lines.to_numpy()
        first, second = np.nonzero(np.triu((self.tree.rounds == 1) & (self.meetings > 0)))
        a, b = np.where(lines[first] <= lines[second], (first, second), (second, first))
        teams = {"TeamA": field.teams[a], "TeamB": field.teams[b]}
        return pd.DataFrame(teams | {"Chance": self.matrix[a, b], "Played": self.meetings[a, b]})

    @cached_property
    def picks(self) -> dict[str, Picks]:
        """The "favourites" and the "best" bracket, which has the highest expected score."""
        return {
            "favourites": favourites(self.tree, self.matrix, self.allowed),
            "best": best(self.tree, self.chances * self.worth, self.allowed),
        }

    @property
    def points(self) -> dict[str, float] | None:
        """The points so far of each set of picks; None until a game that counts has been played."""
        return (
            {name: self.earned(picks) for name, picks in self.picks.items()}
            if self.played
            else None
        )

    @property
    def expected_points(self) -> dict[str, float]:
        return {name: self.expected(picks) for name, picks in self.picks.items()}

    def expected(self, picks: Picks) -> float:
        return float((self.chances * self.worth)[self.tree.rows, picks].sum())

    def earned(self, picks: Picks) -> float:
        right = [game for game, place in self.played.items() if picks[game] == place]
        return float(self.worth[self.tree.rows[right], picks[right]].sum())

    def sheet(self, picks: Picks) -> pd.DataFrame:
        """Picks by name, in printed order. Chance is that of the pick being right."""
        tree, order = self.tree, self.tree.printed()
        places, rows = picks[order], tree.rows[order]
        return pd.DataFrame(
            {
                "Slot": [tree.games[game].slot.name for game in order],
                "Round": rows + 1,
                "Seed": [tree.places[place] for place in places],
                "Team": [self.label(place) for place in places],
                "TeamIDs": [self.holders(place) for place in places],
                "Chance": self.chances[rows, places],
                "Right": pd.array([self.verdict(game, picks[game]) for game in order], "boolean"),
            }
        )

    def verdict(self, game: int, place: int) -> bool | None:
        """Whether a pick is right; None while it may yet be."""
        if game in self.played:
            return bool(self.played[game] == place)
        return None if self._standing[self.tree.rows[game], place] else False

    def holders(self, place: int) -> list[int]:
        """The team in a place, or both teams of its opening game unless that is given."""
        name, field = self.tree.places[place], self.tree.field
        return [self.given[name]] if name in self.given else field.teams[field.span[name]].tolist()

    def label(self, place: int) -> str:
        return " / ".join(self.names[team] for team in self.holders(place))

    @cached_property
    def names(self) -> dict[int, str]:
        return dict(zip(self.tree.field.teams.tolist(), self.seeding.Team.tolist(), strict=True))

    @cached_property
    def chances(self) -> Floats:
        """The chance that each place wins in each round."""
        return self.tree.by_place(self._alive[1:])

    @cached_property
    def worth(self) -> Floats:
        return self.rules.worth(self.tree)

    @cached_property
    def allowed(self) -> NDArray[np.bool_]:
        """The picks that agree with the locks and the given games."""
        fixed = {**self.given, **self.locks}
        return self.tree.possible(fixed) if fixed else np.ones(self.tree.shape, bool)

    @cached_property
    def played(self) -> dict[int, int]:
        return self.tree.winning_places(self.results)

    @cached_property
    def _standing(self) -> NDArray[np.bool_]:
        return self.tree.possible(self.results)

    @cached_property
    def _alive(self) -> Floats:
        return self.tree.advancement(self.matrix)


def known_results(league: League, season: int) -> dict[str, int]:
    """The winner of each slot that the data has decided."""
    if league.results(season).empty:
        return {}
    return league.require_field(season).winners(league.table("tourney_games", season))


def build_bracket(
    forecast: Forecast, league: League, season: int, rules: Rules | None = None
) -> Bracket:
    """The bracket as it stood before any game. The forecast must cover every pair of seeded teams."""
    tree = Tree(league.require_field(season))
    results = league.derive(known_results, season)  # once for all the files of a ranking
    return Bracket(
        league, season, tree, tree.matrix(forecast, season), rules or Rules(), {}, {}, results
    )


T = TypeVar("T")
Teams = Iterable[str | int] | str
"""Names or IDs, each with an optional round that the team wins: "Duke", "Duke:4", 1181."""


@noted
def bracket(
    forecast: Forecast | TableSource,
    data: Data = None,
    season: int | None = None,
    gender: str | None = None,
    *,
    points: Sequence[float] = ESPN,
    seed_bonus: Sequence[float] | float = 0,
    locks: Teams = (),
    won: Teams = (),
    after_round: int | None = None,
    results: TableSource | None = None,
    aliases: TableSource | None = None,
) -> Bracket:
    """Exact advancement chances and picks for one tournament of a forecast.

    `locks` fix picks and leave the odds alone; without a round, the team is picked as champion. The odds
    take games as played only if asked: the data's results up to `after_round` (0 for the opening games), the
    games in a `results` file, and wins named in `won`, where a team without a round wins its next game.
    """
    forecast = read_forecast(forecast)
    chosen = only_one(forecast, "gender", forecast.genders, parse_genders(gender or "both"))
    seasons = forecast.only(chosen).seasons
    season = only_one(forecast, "season", seasons, seasons if season is None else [season])
    data = load_data(data, teams=forecast.table.TeamA)
    updated = data if results is None else with_results(data, results, forecast, aliases)
    league = updated[chosen]
    if after_round is None and not league.results(season).equals(data[chosen].results(season)):
        after_round = league.require_field(season).rounds
    plain = build_bracket(forecast, league, season, Rules(points, seed_bonus))
    plain.rules.worth(plain.tree)  # refuses bad rules now, not at first use

    given, winners = _played_through(plain, after_round), _named(plain, won, aliases)
    for team, round_ in winners:
        path = plain.tree.path(team)
        if round_ is None:
            round_ = next((slot.round for slot in path if slot.name not in given), path[-1].round)
        given |= _wins(plain, team, [slot for slot in path if slot.round <= round_], given)
    locked: dict[str, int] = {}
    for team, round_ in _named(plain, locks, aliases):
        if round_ == PLAY_IN:
            raise MmkitError(
                "Opening games are not picked. Lock a later round, or name the winner with --won."
            )
        slots = [slot for slot in plain.tree.path(team) if round_ is None or slot.round <= round_]
        locked |= _wins(plain, team, slots, given | locked)
    known = plain.results if _agree(plain.results, given) else {}
    matrix = plain.tree.given(plain.matrix, given)
    who = f"{chosen.capitalize()}'s {season}"
    if given:
        notice(f"{who}: the points of games taken as played count for every bracket.")
    elif known:
        notice(
            f"{who}: the results in the data only count points; the odds and picks do not use them."
        )
    supposed = tuple(dict.fromkeys(team for team, _ in winners))
    return replace(
        plain,
        matrix=matrix,
        given=given,
        locks=locked,
        results={**known, **given},
        supposed=supposed,
    )


def only_one(forecast: Forecast, what: str, present: Sequence[T], wanted: Sequence[T]) -> T:
    found = [item for item in present if item in wanted]
    if not found:
        raise MmkitError(
            f"{forecast.name} has no forecasts for {some(wanted)}, only for {some(present)}."
        )
    if len(found) > 1:
        raise MmkitError(
            f"{forecast.name} has forecasts for {some(found)}. Choose one with --{what}."
        )
    return found[0]


def _played_through(bracket: Bracket, last: int | None) -> dict[str, int]:
    if last is None:
        return {}
    field = bracket.tree.field
    if not 0 <= last <= field.rounds:
        raise MmkitError(f"--after-round runs from 0 (the opening games) to {field.rounds}.")
    slots = [slot.name for slot in field.slots if slot.round <= last]
    if slots and not bracket.results:
        raise MmkitError(
            f"The data has no results of the {bracket.gender}'s {bracket.season} tournament. "
            "List them with --results, or name winners with --won."
        )
    return {name: bracket.results[name] for name in slots if name in bracket.results}


def _named(
    bracket: Bracket, teams: Teams, aliases: TableSource | None
) -> list[tuple[int, int | None]]:
    texts = list(map(str, listed(teams)))
    if not texts:
        return []
    names, named = TeamNames(bracket.league, aliases), []
    for text in texts:
        name, _, round_ = (part.strip() for part in text.partition(":"))
        team = names.match(pd.Series([name])).iloc[0]
        if pd.isna(team):
            raise MmkitError(f"No {bracket.gender}'s team is called {names.describe(name)}.")
        if team not in bracket.names:
            raise MmkitError(
                f"{names.names[team]} is not in the {bracket.gender}'s {bracket.season} field."
            )
        rounds = [str(slot.round) for slot in bracket.tree.path(team)]
        if round_ and round_ not in rounds:
            raise MmkitError(
                f"In '{text}', the round that the team wins must be {rounds[0]} to {rounds[-1]}."
            )
        named.append((int(team), int(round_) if round_ else None))
    return named


def _wins(bracket: Bracket, team: int, slots: list[Slot], settled: Winners) -> dict[str, int]:
    for slot in slots:
        if (other := settled.get(slot.name, team)) != team:
            raise MmkitError(
                f"{bracket.names[team]} and {bracket.names[other]} cannot both win in round {slot.round} "
                f"(the {round_name(slot.round)}). Check --lock, --won and --after-round."
            )
    return {slot.name: team for slot in slots}


def _agree(results: Winners, given: Winners) -> bool:
    """A what-if that contradicts the real results cannot be scored against them."""
    return all(results.get(name, team) == team for name, team in given.items())
