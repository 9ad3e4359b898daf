"""Follow every team's players through a season, one game at a time, knowing only the games before."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .strength_model import Floats, Integers

# John Hollinger's weights. The score is one trait of a player, and each count in it is another.
GAME_SCORE = {
    **{"Points": 1.0, "FGM": 0.4, "FGA": -0.7, "FTM": 0.4, "FTA": -0.4, "OR": 0.7, "DR": 0.3},
    **{"Ast": 0.7, "TO": -1.0, "Stl": 1.0, "Blk": 0.7, "PF": -0.4},
}
LAST_SEASON = ("played", "game score above teammates", "share", "team's strength")
TERMS = ("game score", *GAME_SCORE, "minutes", "crowding", "upheaval", *LAST_SEASON)
ON_COURT = 5
GAME_MINUTES = 40
WHOLE_BOX_MINUTES = 180  # with fewer, rows are missing, and nobody can be called absent
AVERAGE_MINUTES = 40  # of average play, added to each player's own
ROLE_MEMORY = 0.6  # what is left of a game's weight one game later
REGULAR = 0.3  # the share that makes a player one
LONG_ABSENCE = 6  # games
NO_ATTENDANCE = np.ones((2, LONG_ABSENCE + 1, 2))


class Box(NamedTuple):
    """One game of each team. Arrays are by team, place in the squad and, for `counts`, GAME_SCORE's keys."""

    minutes: Floats
    counts: Floats
    """Above what an average player has in those minutes."""

    @property
    def whole(self) -> NDArray[np.bool_]:
        return np.asarray(self.minutes.sum(axis=1) >= WHOLE_BOX_MINUTES)


class Average:
    """A running weighted mean for each team, which is zero until it is given a value."""

    def __init__(self, teams: int, places: int) -> None:
        self._total, self._weight = np.zeros((teams, places)), np.zeros((teams, 1))

    @property
    def mean(self) -> Floats:
        return _ratio(self._total, self._weight)

    def add(self, values: Floats, weight: Floats) -> None:
        self._total += weight[:, None] * (values - self._total)
        self._weight += weight[:, None] * (1 - self._weight)


class Squads:
    """What is known of each player. Arrays are by team and place in the squad; a share of 1 is a whole game."""

    def __init__(self, last_season: Floats, attendance: Floats) -> None:
        teams, places, _ = last_season.shape
        self.last_season = last_season
        self.attendance = attendance.copy()
        """Games missed and played, by whether the player was a regular and by games missed just before."""
        self.counts = np.zeros((teams, places, len(GAME_SCORE)))
        self.minutes, self.games = np.zeros((2, teams, places))
        self.missed = np.zeros((teams, places), np.intp)
        self._unseen = np.zeros((teams, 1), np.intp)  # games since the last whole box
        self.roles = np.zeros((teams, places))
        """The share that each player has lately had when playing. Teammates take over in proportion to it."""
        self.presence = Average(teams, places)
        """Of each player, in the games that the rating rests on and with their weights."""
        self._shares, self._crowding = Average(teams, places), Average(teams, 1)
        self._recent_shares, self._recent_presence = Average(teams, places), Average(teams, places)
        self._preseason = np.ones((teams, 1))  # the part of a rating that rests on no game

    @property
    def chances(self) -> Floats:
        """Of playing the next game: how often players did after missing as many.

        In each game that the feed lacks, an absent player may have come back, but nobody starts an absence.
        """
        rates = self.attendance[..., 1] / self.attendance.sum(axis=-1)
        ahead, one_more = [rates], [0, *range(2, LONG_ABSENCE + 1), LONG_ABSENCE]
        for _ in range(min(self._unseen.max(), LONG_ABSENCE)):
            ahead.append(rates * rates[:, :1] + (1 - rates) * ahead[-1][:, one_more])
        return np.asarray(np.array(ahead)[self._unseen.clip(max=LONG_ABSENCE), *self._standing()])

    def terms(self, chances: Floats) -> Floats:
        """By team and TERMS, how the players to be expected differ from those whom the rating describes."""
        now, earned = _shares(chances * self.roles), self._shares.mean
        change = now - earned
        counts = np.einsum("tp,tpk->tk", change * self._per_game(), self.counts)
        minutes = (change * _ratio(self.minutes, self.games)).sum(axis=1)
        squares = _crowding(now, chances)
        crowding = squares - self._crowding.mean
        upheaval = squares + (change**2 - now**2).sum(
            axis=1, keepdims=True
        )  # the expected squared change
        summer = np.einsum("tp,tpk->tk", earned, self.last_season)
        if (known := summer.any(axis=1)).any():
            summer[known] -= summer[known].mean(axis=0)
        summer *= self._preseason
        return np.column_stack([_game_score(counts), counts, minutes, crowding, upheaval, summer])

    def watch(self, box: Box, weight: Floats) -> None:
        """Take in a game that has this weight in the rating. One without a whole box went as expected."""
        whole, played = box.whole, box.minutes > 0
        self._preseason *= 1 - weight[:, None]
        weight = np.where(whole | self.games.any(axis=1), weight, 0)
        present = np.where(whole[:, None], played, self.chances)
        shares = _shares(np.where(whole[:, None], box.minutes, present * self.roles))
        self.presence.add(present, weight)
        self._shares.add(shares, weight)
        self._crowding.add(_crowding(shares, present), weight)

        counted = whole[:, None] & (self.games > 0)
        regular, missed = self._standing()
        np.add.at(
            self.attendance, (regular[counted], missed[counted], played[counted].astype(int)), 1
        )
        self.missed[whole] = np.where(played, 0, self.missed + 1)[whole]
        self._unseen[weight > 0] += 1
        self._unseen[whole] = 0
        self.games[whole] += played[whole]
        self.minutes[whole] += box.minutes[whole]
        self.counts[whole] += box.counts[whole]
        recent = np.where(whole, 1 - ROLE_MEMORY, 0)
        self._recent_shares.add(shares, recent)
        self._recent_presence.add(present, recent)
        self.roles = _ratio(self._recent_shares.mean, self._recent_presence.mean)

    def summary(self, strength: Floats) -> Floats:
        """By team, place and LAST_SEASON, what the players take into the next season."""
        shares = _shares(self.minutes)
        scores = _game_score(self.counts) * self._per_game()
        above = scores - (scores * shares).sum(axis=1, keepdims=True) / ON_COURT
        return np.stack(np.broadcast_arrays(1.0, above, shares, strength[:, None]), axis=-1)

    def _per_game(self) -> Floats:
        return GAME_MINUTES / (self.minutes + AVERAGE_MINUTES)

    def _standing(self) -> tuple[Integers, Integers]:
        return (self.roles > REGULAR).astype(np.intp), np.minimum(self.missed, LONG_ABSENCE)


def _game_score(counts: Floats) -> Floats:
    return np.asarray(np.einsum("...k,k", counts, list(GAME_SCORE.values())))


def _shares(minutes: Floats) -> Floats:
    return ON_COURT * _ratio(minutes, minutes.sum(axis=1, keepdims=True))


def _crowding(shares: Floats, chances: Floats) -> Floats:
    """The expected sum of squared shares: 5 if five players take all the minutes, 2.5 if ten split them."""
    return np.asarray(_ratio(shares**2, chances).sum(axis=1, keepdims=True))


def _ratio(part: Floats, whole: Floats) -> Floats:
    return np.divide(part, whole, out=np.zeros_like(part), where=whole > 0)
