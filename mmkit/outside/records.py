"""A whole season's games, wins, losses and records, held against the games that were really played."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mmkit.data.snapshot import FinishedSeason
from mmkit.outside.evidence import Finding
from mmkit.tables.headers import plain

MOST = 0.9
# Of the teams that added one on the first day, the share that may be ahead for another reason.
# Kaggle lacks games against teams outside Division I. They are common, and nearly always won.
FEW_AHEAD = {"games": 0.75, "wins": 0.75, "losses": 0.2}
# The same of the whole field, if the data has no results. On the first day half of it plays.
FEW_AHEAD_OF_FIELD = {"games": 0.45, "losses": 0.12}
FIRST_DAY_LOSERS = 0.2  # of the field; a quarter, less any errors
FEWEST_TEAMS = 3  # fewer can be slips in a source
# The share of teams that must be short. Sources disagree on who is in Division I, and so on many
# teams' games, but on few teams' losses.
MANY_SHORT = {"games": 0.25, "losses": 0.04}
_RECORD = r"^\(?(\d{1,2})\s*[-\u2013]\s*(\d{1,2})\b"
_WHOLE_RECORDS = ("record", "rec", "wl", "winloss", "overall", "overallrecord")
_WHOLE_HEADINGS = {"games": ("g", "gp", "games", "gamesplayed"), "losses": ("l", "losses")}


class Counts:
    """Each team's games, wins and losses by the deadline, and what the tournament added to them."""

    def __init__(self, season: FinishedSeason) -> None:
        field = season.snapshot.field
        self._regular = season.snapshot.games
        self._teams = season.snapshot.teams
        self._before = self._tally(self._regular)
        self._after = self._tally(season.games)
        self._seeded = season.rounds.index
        self._round_1 = self._first_day = self._after * 0
        self._played = bool((season.rounds > 1).any())
        if field is None:
            return
        if self._played:
            games = season.games[field.round_of(season.games.WTeamID, season.games.LTeamID) == 1]
            self._round_1 = self._tally(games)
            self._first_day = self._tally(games[games.DayNum == games.DayNum.min()])
        # A clean table may count the play-ins, so their teams are no evidence.
        for slot in field.slots:
            if slot.round == 0:
                self._seeded = self._seeded.difference(field.lines.index[field.span[slot.name]])

    def _tally(self, games: pd.DataFrame) -> pd.DataFrame:
        wins = games.WTeamID.value_counts().reindex(self._teams, fill_value=0)
        losses = games.LTeamID.value_counts().reindex(self._teams, fill_value=0)
        return pd.DataFrame({"games": wins + losses, "wins": wins, "losses": losses})

    def judge(self, column: str, values: pd.Series[Any]) -> Finding | None:
        """None unless the column counts a whole season. A record, such as 32-4, is judged by its losses."""
        if values.dtype.kind == "f":
            kinds = ["losses", "games", "wins"]
            headed = [what for what in _WHOLE_HEADINGS if plain(column) in _WHOLE_HEADINGS[what]]
        else:
            values = values.dropna().astype(str).str.extract(_RECORD)[1].astype(float)
            kinds = ["losses"]
            headed = kinds if plain(column) in _WHOLE_RECORDS else []
        stated = values.reindex(self._teams).dropna()
        if stated.empty or (stated % 1 == 0).mean() < 0.5:
            return None
        if self._dated_early(stated):
            return self._out_of_date(column, stated, "losses", proof=True)
        found = None
        for what in kinds:
            found = found or self._against_the_tournament(column, stated, what)
        if found and found.verdict == "contaminated":
            return found
        # Only its heading tells a rough early count from one of conference or home games.
        for what in headed:
            short = self._extra(stated, what) < 0
            if short.sum() >= FEWEST_TEAMS and short.mean() >= MANY_SHORT[what]:
                return self._out_of_date(column, stated, what, proof=found is not None)
        return found

    def _extra(self, stated: pd.Series[float], what: str) -> pd.Series[float]:
        return stated - self._before[what][stated.index]

    def _dated_early(self, stated: pd.Series[float]) -> bool:
        """Whether these are nearly every team's losses on some day before the deadline."""
        at_deadline = self._extra(stated, "losses")
        if (at_deadline < 0).sum() < FEWEST_TEAMS or (at_deadline > 0).mean() > 1 - MOST:
            return False
        since = self._late_losses[stated.index].to_numpy()
        best = (at_deadline.to_numpy() + since == 0).sum(axis=1).max()
        return bool(best >= MOST * len(stated) and best >= (at_deadline == 0).sum() + FEWEST_TEAMS)

    @cached_property
    def _late_losses(self) -> pd.DataFrame:
        """A row for each day of the season's second half: each team's losses from then on.

        The first half is no use, since a record outside the conference is much like the New Year's.
        """
        late = self._regular[self._regular.DayNum >= self._regular.DayNum.median()]
        by_day = pd.DataFrame(late.groupby(["DayNum", "LTeamID"]).size().unstack(fill_value=0))
        return by_day.reindex(columns=self._teams, fill_value=0)[::-1].cumsum()

    def _out_of_date(
        self, column: str, stated: pd.Series[float], what: str, proof: bool
    ) -> Finding:
        due = self._before.loc[stated.index]
        missing = (due[what] - stated).clip(lower=0).sum() / due[what].sum()
        behind = max(float(missing * due.games.mean()), 1)
        return Finding(
            column, "clean", "stops short of the deadline", behind=behind, counts=what, proof=proof
        )

    def _against_the_tournament(
        self, column: str, stated: pd.Series[float], what: str
    ) -> Finding | None:
        everyone = self._extra(stated, what)
        extra = everyone[everyone.index.isin(self._seeded)]
        if len(extra) < 10:
            return None
        later = self._after[what][extra.index]
        if extra.between(-1, later.clip(lower=1) + 3).mean() < 0.75:
            return None
        if np.std(extra) > 0.9 * np.std(stated[extra.index]) + 0.5 * np.std(later):
            return None
        # A count of some games, such as losses to the top 150, falls short for many teams. That
        # would hide the tournament's.
        whole = (everyone >= 0).mean() >= MOST and (extra >= 0).mean() >= MOST
        if self._played:
            holds, lacks = self._with_results(extra > 0, what, whole)
        else:
            holds, lacks = self._without_results(extra > 0, what, whole)
        if holds:
            outcome = f"counts {what}, the tournament's included"
            reason = f"counts the tournament's {what}"
            return Finding(column, "contaminated", reason, outcome, counts=what, proof=True)
        if lacks and whole:
            reason = f"does not count the tournament's {what}"
            return Finding(column, "clean", reason, counts=what, proof=True)
        return None

    def _with_results(self, ahead: pd.Series[bool], what: str, whole: bool) -> tuple[bool, bool]:
        """Whether the count holds the tournament, and whether it lacks even the first day."""
        in_round_1 = ahead[self._round_1[what][ahead.index] > 0]
        on_first_day = ahead[self._first_day[what][ahead.index] > 0]
        if len(in_round_1) <= 5:
            return False, False
        if len(on_first_day) <= 5:
            on_first_day = in_round_1
        holds = in_round_1.mean() >= MOST
        if what == "losses" and whole:
            holds = holds or on_first_day.mean() >= MOST
        return holds, on_first_day.mean() <= FEW_AHEAD[what]

    def _without_results(self, ahead: pd.Series[bool], what: str, whole: bool) -> tuple[bool, bool]:
        """Even so, in round 1 every team plays a game, and every other team loses it."""
        if what == "wins":
            return False, False
        enough = MOST
        if what == "losses":
            enough = FIRST_DAY_LOSERS if whole else MOST / 2
        return ahead.mean() >= enough, ahead.mean() <= FEW_AHEAD_OF_FIELD[what]
