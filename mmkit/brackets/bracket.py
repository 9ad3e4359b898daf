"""One tournament under one forecast: the odds, the picks, and the points that they have earned."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd

from mmkit.brackets.results import known_results, results_so_far, with_results
from mmkit.brackets.tree import Allowed, Picks, Tree, Winners, best, favourites
from mmkit.data.conventions import Gender, listed, parse_genders
from mmkit.data.field import PLAY_IN, SEMIFINALS, STAGES, round_name
from mmkit.data.forecast import Floats, Forecast
from mmkit.data.league import League
from mmkit.errors import MmkitError, some
from mmkit.kaggle.submissions import read_forecast
from mmkit.loading.fields import how_to_pair_regions
from mmkit.loading.load import Data, data_for
from mmkit.notes import Result, noted, notice, warn
from mmkit.tables.files import TableSource
from mmkit.tables.names import TeamNames

ESPN = (10, 20, 40, 80, 160, 320)
MAX_POINTS = 1_000_000
UNTIL_REGIONS_ARE_PAIRED = (
    "Until then no semi-final is picked, and the chances in the last two rounds are the mean over "
    "the three ways to pair them."
)

T = TypeVar("T")
Teams = Iterable[str | int] | str
"""Names or IDs, each with an optional round that the team wins: "Duke", "Duke:4", 1181."""


@dataclass(frozen=True)
class Scoring:
    """A right pick earns its round's `points`, plus the round's `seed_bonus` times the seed."""

    points: Sequence[float] = ESPN
    seed_bonus: Sequence[float] | float = 0

    def check(self, rounds: int) -> None:
        """Refuse values that cannot score a tournament of so many rounds."""
        points = np.array(self.points, float).ravel()
        bonus = np.array(self.seed_bonus, float).ravel()
        if len(points) != rounds or len(bonus) not in (1, rounds):
            raise MmkitError(f"Give {rounds} round values, and either one seed bonus or {rounds}.")
        if not all(0 <= value <= MAX_POINTS for value in (*points, *bonus)):
            raise MmkitError(f"Round values and seed bonuses must be from 0 to {MAX_POINTS:,}.")
        if not points.any() and not bonus.any():
            raise MmkitError("No pick would earn anything. Give some round a value.")

    def worth(self, tree: Tree) -> Floats:
        """The points for a right pick, by round and place."""
        self.check(tree.field.rounds)
        points = np.array(self.points, float).reshape(-1, 1)
        bonus = np.array(self.seed_bonus, float).reshape(-1, 1)
        return np.asarray(points + bonus * tree.lines)

    def __str__(self) -> str:
        by_round = f"{_numbers(self.points)} points by round"
        if np.any(self.seed_bonus):
            return f"{by_round}, plus the seed times {_numbers(self.seed_bonus)}"
        return f"{by_round} (ESPN)" if tuple(self.points) == ESPN else by_round


@dataclass(frozen=True, eq=False)
class Bracket(Result):
    """One tournament's exact chances under a forecast, and picks for it. `bracket` returns it.

    The chances and the picks know only the `given` games. `results` just count points.

    Attributes
    ----------
    league : League
        The data of the tournament's gender.
    season : int
        The tournament's year.
    tree : Tree
        Its games, and its 64 places. The two teams of an opening game share a place.
    forecast_matrix : ndarray
        The chance that each of `tree.field.teams` beats each other one, by the forecast.
    scoring : Scoring
        The points for a right pick.
    results : dict
        The TeamID that won each decided game, by its slot.
    given : dict
        Those of `results` that are taken as played.
    locks : dict
        The TeamID that must be picked, by slot.
    named_winners : tuple of int
        The teams whose `given` wins the user named.
    """

    league: League
    season: int
    tree: Tree
    forecast_matrix: Floats
    scoring: Scoring
    results: Winners
    given: Winners = field(default_factory=dict)
    locks: Winners = field(default_factory=dict)
    named_winners: tuple[int, ...] = ()

    @property
    def gender(self) -> Gender:
        """Whose tournament it is: "men" or "women"."""
        return self.league.gender

    @property
    def stages(self) -> tuple[str, ...]:
        """What a team reaches by surviving the opening games, and then each round."""
        count = self.tree.field.rounds + 1
        return STAGES[-count:]

    @cached_property
    def matrix(self) -> Floats:
        """`forecast_matrix`, with 1 and 0 for the `given` games."""
        return self.tree.given(self.forecast_matrix, self.given)

    @cached_property
    def out(self) -> list[int]:
        """The TeamIDs that have lost, by `given` or in a tournament that is being played."""
        is_being_played = bool(results_so_far(self.league, self.season))
        winners = self.results if is_being_played else self.given
        has_lost = self.tree.out(winners)
        return [int(team) for team in self.tree.field.teams[has_lost]]

    @cached_property
    def advancement(self) -> pd.DataFrame:
        """Each team's chance of reaching each stage, by TeamID, the likeliest champion first."""
        seeds = self.tree.field.labels
        table = pd.DataFrame(self._alive.T, seeds.index, list(self.stages))
        table.insert(0, "Seed", seeds)
        table.insert(0, "Team", list(self.names.values()))
        return table.sort_values(list(reversed(self.stages)), ascending=False)

    @cached_property
    def first_round(self) -> pd.DataFrame:
        """Each game that the first round may hold.

        TeamA is the better seed, and Chance is its chance against TeamB. Played is the chance that
        the opening games bring these two together.
        """
        teams = self.tree.field.teams
        lines = self.tree.field.lines.to_numpy()
        may_meet = (self.tree.rounds == 1) & (self.meetings > 0)
        first, second = np.nonzero(np.triu(may_meet))
        in_order = lines[first] <= lines[second]
        better = np.where(in_order, first, second)
        worse = np.where(in_order, second, first)
        columns = {
            "TeamA": teams[better],
            "TeamB": teams[worse],
            "Chance": self.matrix[better, worse],
            "Played": self.meetings[better, worse],
        }
        return pd.DataFrame(columns)

    @cached_property
    def picks(self) -> dict[str, Picks]:
        """The "favourites", and the "best" bracket, which has the highest expected score."""
        return {
            "favourites": favourites(self.tree, self.matrix, self.allowed),
            "best": best(self.tree, self.chances * self.worth, self.allowed),
        }

    @property
    def points(self) -> dict[str, float] | None:
        """The points so far of each of `picks`; None until a game that counts has been played."""
        if not self.played:
            return None
        return {name: self.earned(picks) for name, picks in self.picks.items()}

    @property
    def expected_points(self) -> dict[str, float]:
        """The expected final score of each of `picks`."""
        return {name: self.expected(picks) for name, picks in self.picks.items()}

    def sheet(self, picks: Picks) -> pd.DataFrame:
        """List a bracket's picks by name, in printed order.

        Parameters
        ----------
        picks : ndarray
            One of `picks`, or of a pool's.

        Returns
        -------
        DataFrame
            Slot, Round, Seed, Team, TeamIDs, the Chance that the pick is right, and whether it
            is Right, which is missing while it may yet be.
        """
        order = self.picked_games
        places = picks[order]
        rows = self.tree.rows[order]
        columns = {
            "Slot": [self.tree.games[game].slot.name for game in order],
            "Round": rows + 1,
            "Seed": [self.tree.places[place] for place in places],
            "Team": [self.label(place) for place in places],
            "TeamIDs": [self._teams_in(place) for place in places],
            "Chance": self.chances[rows, places],
            "Right": pd.array([self._is_right(game, picks[game]) for game in order], "boolean"),
        }
        return pd.DataFrame(columns)

    def expected(self, picks: Picks) -> float:
        """Give a bracket's expected final score.

        Parameters
        ----------
        picks : ndarray
            One of `picks`, or of a pool's.

        Returns
        -------
        float
        """
        expected_points = self.chances * self.worth
        return float(expected_points[self.tree.rows, picks].sum())

    def earned(self, picks: Picks) -> float:
        """Give a bracket's points so far.

        Parameters
        ----------
        picks : ndarray
            One of `picks`, or of a pool's.

        Returns
        -------
        float
        """
        right = [game for game, place in self.played.items() if picks[game] == place]
        return float(self.worth[self.tree.rows[right], picks[right]].sum())

    def champion(self, picks: Picks) -> str:
        """Name a bracket's champion.

        Parameters
        ----------
        picks : ndarray
            One of `picks`, or of a pool's.

        Returns
        -------
        str
        """
        return self.label(picks[-1])

    def label(self, place: int) -> str:
        """Name the team in a place, or both teams of its opening game unless that is given.

        Parameters
        ----------
        place : int
            A position in `tree.places`, as each pick is.

        Returns
        -------
        str
        """
        return " / ".join(self.names[team] for team in self._teams_in(place))

    @cached_property
    def seeding(self) -> pd.DataFrame:
        """Each team's name, seed line and region, by TeamID."""
        return self.league.seeding(self.season)

    @cached_property
    def names(self) -> dict[int, str]:
        """Each team's name, by TeamID."""
        return dict(zip(self.tree.field.teams.tolist(), self.seeding.Team.tolist(), strict=True))

    @cached_property
    def meetings(self) -> Floats:
        """The chance that two teams play each other, laid out as `matrix` is."""
        return self.tree.meetings(self.matrix)

    @cached_property
    def still_to_meet(self) -> Floats:
        """`meetings`, with 0 for the `given` games."""
        is_open = self.tree.given(self.tree.coin_flips, self.given) == self.tree.coin_flips
        return np.where(is_open, self.meetings, 0)

    @cached_property
    def picked_games(self) -> list[int]:
        """The games of a `sheet`. It has no semi-finals until it is known which regions meet."""
        order = self.tree.printed()
        if self.tree.field.final_four_known:
            return order
        return [game for game in order if self.tree.games[game].slot.round != SEMIFINALS]

    @cached_property
    def chances(self) -> Floats:
        """The chance of winning, by round and place."""
        return self.tree.by_place(self._alive[1:])

    @cached_property
    def worth(self) -> Floats:
        """The points for a right pick, by round and place."""
        return self.scoring.worth(self.tree)

    @cached_property
    def allowed(self) -> Allowed:
        """Whether a pick agrees with the locks and the given games, by round and place."""
        fixed = {**self.given, **self.locks}
        return self.tree.possible(fixed) if fixed else np.ones(self.tree.shape, bool)

    @cached_property
    def played(self) -> dict[int, int]:
        """The place that won each decided game, by the game's position in `tree.games`."""
        return self.tree.winning_places(self.results)

    @cached_property
    def _alive(self) -> Floats:
        return self.tree.advancement(self.matrix)

    @cached_property
    def _still_possible(self) -> Allowed:
        return self.tree.possible(self.results)

    def _is_right(self, game: int, place: int) -> bool | None:
        if game in self.played:
            return bool(self.played[game] == place)
        return None if self._still_possible[self.tree.rows[game], place] else False

    def _teams_in(self, place: int) -> list[int]:
        seed = self.tree.places[place]
        if seed in self.given:
            return [self.given[seed]]
        teams = self.tree.field.teams[self.tree.field.span[seed]]
        return [int(team) for team in teams]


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
    """Give each team's exact chance of reaching each round, and fill in a bracket.

    While a tournament is being played, these are the present chances. In one that the data has to
    its end, they are those before the first game, and the results only count points.

    Parameters
    ----------
    forecast : Forecast, path or DataFrame
        It must cover every pair of seeded teams.
    data : Dataset, path or list of them, optional
        As for `load_data`.
    season : int, optional
        Needed if the forecast has several.
    gender : {"men", "women"}, optional
        Needed if the forecast has both.
    points : list of float, default ESPN's
        For a right pick in each round, from the round of 64 to the final.
    seed_bonus : float or list of float, default 0
        Extra points times the winner's seed: one value, or one a round. For round value times
        seed, give the round values here and zeros as `points`.
    locks : list of str or int, optional
        Names or IDs of teams to pick, such as "Duke:4" to win in round 4, or "Duke" for the title.
        The chances do not change.
    won : list of str or int, optional
        Teams that are taken to have won in the round named, or else their next game. The other
        games stay as forecast.
    after_round : int, optional
        Take only the results through this round as played. The opening games are round 0.
    results : path or DataFrame, optional
        Games played that the data lacks, as Winner and Loser.
    aliases : path or DataFrame, optional
        A table of Alias and Team, for names that Kaggle does not know.

    Returns
    -------
    Bracket

    Examples
    --------
    >>> data = mmkit.simulate()
    >>> run = mmkit.forecast(2016, data, gender="men")
    >>> found = mmkit.bracket(run.forecast, data, after_round=2)
    >>> int((found.advancement.Champion > 0).sum())
    16
    >>> found.sheet(found.picks["best"]).Round.tail(3).tolist()
    [5, 5, 6]
    """
    forecast = read_forecast(forecast)
    chosen = only_one(forecast, "gender", forecast.genders, parse_genders(gender or "both"))
    seasons = forecast.only(chosen).seasons
    season = only_one(forecast, "season", seasons, seasons if season is None else [season])

    data = data_for(forecast, data)
    league = with_results(data, results, forecast, aliases)[chosen]

    found = build_bracket(forecast, league, season, Scoring(points, seed_bonus))
    found.scoring.check(found.tree.field.rounds)
    found = _with_games_played(found, after_round, won, aliases)
    found = _with_locks(found, locks, aliases)

    who = f"{chosen.capitalize()}'s {season}"
    if found.tree.winning_places(found.given):
        notice(f"{who}: the points of games taken as played count for every bracket.")
    elif found.results and not found.given:
        notice(
            f"{who}: the results in the data only count points; the odds and picks do not use them."
        )
    if not found.tree.field.final_four_known:
        warn(f"{how_to_pair_regions(league, season)} {UNTIL_REGIONS_ARE_PAIRED}")
    return found


def build_bracket(
    forecast: Forecast, league: League, season: int, scoring: Scoring | None = None
) -> Bracket:
    """The bracket as it stood before any game."""
    tree = Tree(league.require_field(season))
    results = league.derive(known_results, season)  # once for all the files of a ranking
    matrix = tree.matrix(forecast, season)
    return Bracket(league, season, tree, matrix, scoring or Scoring(), results)


def present_bracket(forecast: Forecast, league: League, season: int) -> Bracket:
    """The bracket with the `results_so_far` taken as played."""
    return replace(build_bracket(forecast, league, season), given=results_so_far(league, season))


def only_one(forecast: Forecast, what: str, present: Sequence[T], wanted: Sequence[T]) -> T:
    """The one season or gender that is both `present` in the forecast and `wanted`."""
    found = [item for item in present if item in wanted]
    if not found:
        raise MmkitError(
            f"{forecast.name} has no forecasts for {some(wanted)}, only for {some(present)}."
        )
    if len(found) > 1:
        raise MmkitError(
            f"{forecast.name} covers several {what}s ({some(found)}). Choose one with --{what}."
        )
    return found[0]


def require_final_four(bracket: Bracket) -> None:
    """Raise an error that gives the remedy, unless it is known which regions meet."""
    if not bracket.tree.field.final_four_known:
        raise MmkitError(how_to_pair_regions(bracket.league, bracket.season))


def _with_games_played(
    bracket: Bracket, after_round: int | None, won: Teams, aliases: TableSource | None
) -> Bracket:
    given = results_so_far(bracket.league, bracket.season)
    if after_round is not None:
        given = _results_through(bracket, after_round)

    winners = list(_named_teams(bracket, won, aliases))
    for team, round_ in winners:
        if round_ is None:
            round_ = _next_round(bracket.tree, team, given)
        if round_ >= SEMIFINALS:
            require_final_four(bracket)
        given |= _wins_through(bracket, team, round_, given)

    # A what-if that contradicts the real results cannot be scored against them.
    what_if = any(bracket.results.get(slot, team) != team for slot, team in given.items())
    return replace(
        bracket,
        results=given if what_if else {**bracket.results, **given},
        given=given,
        named_winners=tuple(dict.fromkeys(team for team, _ in winners)),
    )


def _with_locks(bracket: Bracket, locks: Teams, aliases: TableSource | None) -> Bracket:
    locked: dict[str, int] = {}
    for team, round_ in _named_teams(bracket, locks, aliases):
        if round_ == PLAY_IN:
            raise MmkitError(
                "Opening games are not picked. Lock a later round, or name the winner with --won."
            )
        if round_ is None:
            round_ = bracket.tree.field.rounds
        if round_ == SEMIFINALS:
            require_final_four(bracket)
        locked |= _wins_through(bracket, team, round_, {**bracket.given, **locked})
    return replace(bracket, locks=locked)


def _results_through(bracket: Bracket, last_round: int) -> dict[str, int]:
    rounds = bracket.tree.field.rounds
    if not 0 <= last_round <= rounds:
        raise MmkitError(f"--after-round runs from 0 (the opening games) to {rounds}.")
    slots = [slot.name for slot in bracket.tree.field.slots if slot.round <= last_round]
    if slots and not bracket.results:
        raise MmkitError(
            f"The data has no results of the {bracket.gender}'s {bracket.season} tournament. "
            "List them with --results, or name winners with --won."
        )
    return {slot: bracket.results[slot] for slot in slots if slot in bracket.results}


def _named_teams(
    bracket: Bracket, teams: Teams, aliases: TableSource | None
) -> Iterator[tuple[int, int | None]]:
    """The TeamID and any round in each of the user's TEAM[:ROUND]."""
    texts = [str(team) for team in listed(teams)]
    if not texts:
        return
    names = TeamNames(bracket.league, aliases)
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
        yield int(team), int(round_) if round_ else None


def _next_round(tree: Tree, team: int, given: Winners) -> int:
    """That of the first game on the team's path that is not given, or else of the final."""
    open_rounds = [slot.round for slot in tree.path(team) if slot.name not in given]
    return min(open_rounds, default=tree.field.rounds)


def _wins_through(bracket: Bracket, team: int, last_round: int, fixed: Winners) -> dict[str, int]:
    """The team as the winner of all its games through that round, unless another is `fixed`."""
    slots = [slot for slot in bracket.tree.path(team) if slot.round <= last_round]
    for slot in slots:
        other = fixed.get(slot.name, team)
        if other != team:
            raise MmkitError(
                f"{bracket.names[team]} and {bracket.names[other]} cannot both win in round "
                f"{slot.round} (the {round_name(slot.round)}). "
                "Check --lock, --won and --after-round."
            )
    return {slot.name: team for slot in slots}


def _numbers(values: Sequence[float] | float) -> str:
    return ", ".join(f"{value:g}" for value in np.ravel(values))
