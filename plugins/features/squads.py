"""Follow every team's players through a season, a game at a time, knowing only the games before.

Arrays have a row for each team, and a column for each place on its roster. A player's share is
of the team's minutes, scaled so that playing a whole game is 1.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .strength_model import Floats, Integers

# John Hollinger's weights. The score is one trait of a player, and each count in it is another.
GAME_SCORE = {
    "Points": 1.0,
    "FGM": 0.4,
    "FGA": -0.7,
    "FTM": 0.4,
    "FTA": -0.4,
    "OR": 0.7,
    "DR": 0.3,
    "Ast": 0.7,
    "TO": -1.0,
    "Stl": 1.0,
    "Blk": 0.7,
    "PF": -0.4,
}
LAST_SEASON = ("played", "game score above teammates", "share", "team's strength")
TERMS = ("game score", *GAME_SCORE, "minutes", "crowding", "upheaval", *LAST_SEASON)

ON_COURT = 5
GAME_MINUTES = 40
WHOLE_BOX_MINUTES = 180  # with fewer, rows are missing, and nobody can be called absent
AVERAGE_MINUTES = 40  # of average play, added to each player's own
ROLE_MEMORY = 0.6  # what is left of a game's weight one game later
REGULAR = 0.3  # the share that makes a player one
LONG_ABSENCE = 6  # games; longer ones are counted with these
# One game missed and one played of each kind, so that no rate starts as 0 / 0.
NO_ATTENDANCE = np.ones((2, LONG_ABSENCE + 1, 2))


class BoxScores(NamedTuple):
    """One game of each team."""

    minutes: Floats
    counts: Floats
    """By team, place and GAME_SCORE's keys: above what an average player has in those minutes."""

    @property
    def whole(self) -> NDArray[np.bool_]:
        """Whether each team's rows are all there."""
        return np.asarray(self.minutes.sum(axis=1) >= WHOLE_BOX_MINUTES)


class RunningMean:
    """A weighted mean for each team and place, which is zero until it is given a value."""

    def __init__(self, teams: int, places: int) -> None:
        self._total = np.zeros((teams, places))
        self._weight = np.zeros((teams, 1))

    @property
    def mean(self) -> Floats:
        """Of the values so far."""
        return _ratio(self._total, self._weight)

    def add(self, values: Floats, weight: Floats) -> None:
        """Give each team's new values its `weight`, and the older ones the rest."""
        weight = weight[:, np.newaxis]
        self._total += weight * (values - self._total)
        self._weight += weight * (1 - self._weight)


class Squads:
    """What is known of each player so far."""

    def __init__(self, last_season: Floats, attendance: Floats) -> None:
        teams, places, _ = last_season.shape
        self.last_season = last_season
        """By team, place and LAST_SEASON."""
        self.attendance = attendance.copy()
        """Games missed and played, by being a regular and by the games missed just before."""

        self.games = np.zeros((teams, places))
        self.minutes = np.zeros((teams, places))
        self.counts = np.zeros((teams, places, len(GAME_SCORE)))
        self.missed = np.zeros((teams, places), np.intp)
        """Games in a row, up to the last whole box score."""
        self._games_unseen = np.zeros((teams, 1), np.intp)  # since that box score

        self.roles = np.zeros((teams, places))
        """Each player's recent share when playing. Teammates take over in proportion to it."""
        self._recent_shares = RunningMean(teams, places)
        self._recent_presence = RunningMean(teams, places)

        self.presence = RunningMean(teams, places)
        """Of each player, in the games that the rating rests on and with their weights."""
        self._rated_shares = RunningMean(teams, places)
        self._rated_crowding = RunningMean(teams, 1)
        self._preseason_weight = np.ones((teams, 1))  # the part of a rating that rests on no game

    @property
    def chances(self) -> Floats:
        """Of playing the next game: how often players did after missing as many.

        In each game that the feed lacks, an absent player may have come back, but nobody starts
        an absence.
        """
        games_played = self.attendance[..., 1]
        rates = games_played / self.attendance.sum(axis=-1)
        rate_once_back = rates[:, :1]
        # An absence of each length, one game on. Those who had none still have none.
        longer = [0, *range(2, LONG_ABSENCE + 1), LONG_ABSENCE]

        unseen = self._games_unseen.clip(max=LONG_ABSENCE)
        rates_by_unseen = [rates]
        for _ in range(unseen.max()):
            rate_if_still_out = rates_by_unseen[-1][:, longer]
            rates_by_unseen.append(rates * rate_once_back + (1 - rates) * rate_if_still_out)

        regular, missed = self._attendance_keys()
        return np.asarray(np.array(rates_by_unseen)[unseen, regular, missed])

    def terms(self, chances: Floats) -> Floats:
        """By team and TERMS, how the players to expect differ from those who earned the rating."""
        shares = _shares(chances * self.roles)
        change = shares - self._rated_shares.mean
        counts = _sum_over_players(change * self._to_a_game(), self.counts)
        minutes = (change * _ratio(self.minutes, self.games)).sum(axis=1)

        squares = _crowding(shares, chances)
        crowding = squares - self._rated_crowding.mean
        # The expected squared change: the square of the mean one, plus the shares' variance.
        upheaval = squares + (change**2 - shares**2).sum(axis=1, keepdims=True)

        columns = [_game_score(counts), counts, minutes, crowding, upheaval, self._carried_over()]
        return np.column_stack(columns)

    def add_game(self, box: BoxScores, weight: Floats) -> None:
        """Take in a game that has this weight in each team's rating."""
        self._preseason_weight *= 1 - weight[:, np.newaxis]
        # Until a team has had a whole box score, nothing is known of its players.
        weight = np.where(box.whole | self.games.any(axis=1), weight, 0)

        # A game without a whole box score is taken to have gone as expected.
        whole = box.whole[:, np.newaxis]
        present = np.where(whole, box.minutes > 0, self.chances)
        shares = _shares(np.where(whole, box.minutes, present * self.roles))
        self.presence.add(present, weight)
        self._rated_shares.add(shares, weight)
        self._rated_crowding.add(_crowding(shares, present), weight)

        self._games_unseen[weight > 0] += 1
        self._count(box)

        recent_weight = np.where(box.whole, 1 - ROLE_MEMORY, 0)
        self._recent_shares.add(shares, recent_weight)
        self._recent_presence.add(present, recent_weight)
        self.roles = _ratio(self._recent_shares.mean, self._recent_presence.mean)

    def for_next_season(self, strength: Floats) -> Floats:
        """By team, place and LAST_SEASON, what the players take with them."""
        shares = _shares(self.minutes)
        scores = _game_score(self.counts) * self._to_a_game()
        teams_score = (scores * shares).sum(axis=1, keepdims=True) / ON_COURT

        played = np.ones_like(shares)
        teams_strength = np.broadcast_to(strength[:, np.newaxis], shares.shape)
        return np.stack([played, scores - teams_score, shares, teams_strength], axis=-1)

    def _count(self, box: BoxScores) -> None:
        """Add the whole box scores to the attendance, and to each player's totals."""
        whole = box.whole
        played = box.minutes > 0

        # A player who has yet to appear is not absent.
        counted = whole[:, np.newaxis] & (self.games > 0)
        regular, missed = self._attendance_keys()
        cells = (regular[counted], missed[counted], played[counted].astype(int))
        np.add.at(self.attendance, cells, 1)

        self.missed[whole] = np.where(played, 0, self.missed + 1)[whole]
        self._games_unseen[whole] = 0
        self.games[whole] += played[whole]
        self.minutes[whole] += box.minutes[whole]
        self.counts[whole] += box.counts[whole]

    def _carried_over(self) -> Floats:
        """By team and LAST_SEASON, its players' pasts, as far as no game has yet shown them."""
        totals = _sum_over_players(self._rated_shares.mean, self.last_season)
        known = totals.any(axis=1)
        if known.any():
            totals[known] -= totals[known].mean(axis=0)
        return totals * self._preseason_weight

    def _to_a_game(self) -> Floats:
        """What turns a player's totals into rates for a whole game, shrunk toward average."""
        return GAME_MINUTES / (self.minutes + AVERAGE_MINUTES)

    def _attendance_keys(self) -> tuple[Integers, Integers]:
        """Whether each player is a regular, and the games just missed."""
        return (self.roles > REGULAR).astype(np.intp), np.minimum(self.missed, LONG_ABSENCE)


def _sum_over_players(weights: Floats, values: Floats) -> Floats:
    """By team, each of its players' values, weighted and summed."""
    return np.asarray(np.einsum("tp,tpk->tk", weights, values))


def _game_score(counts: Floats) -> Floats:
    return np.asarray(np.einsum("...k,k", counts, list(GAME_SCORE.values())))


def _shares(minutes: Floats) -> Floats:
    return ON_COURT * _ratio(minutes, minutes.sum(axis=1, keepdims=True))


def _crowding(shares: Floats, chances: Floats) -> Floats:
    """The expected sum of squared shares: 5 if five take all the minutes, 2.5 if ten split them."""
    # One who plays with chance c has a share of s / c then, so the expected square is s^2 / c.
    return np.asarray(_ratio(shares**2, chances).sum(axis=1, keepdims=True))


def _ratio(part: Floats, whole: Floats) -> Floats:
    """Zero where `whole` is."""
    return np.divide(part, whole, out=np.zeros_like(part), where=whole > 0)
