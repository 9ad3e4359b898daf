"""Whether one column of one season knows the tournament.

A column may be a record of the whole season, the round that each team reached, a record of some
games, or a rating. Each has its own test, and `examine` tries them in that order.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit.data.field import PLAY_IN
from mmkit.data.ratings import plain_ratings
from mmkit.data.snapshot import FinishedSeason
from mmkit.outside.statistics import TOO_EARLY, TOTAL
from mmkit.outside.tracing import MIN_TEAMS, Trace, choose_terms, trace
from mmkit.outside.verdicts import (
    FOLLOWS_THE_WINS,
    SOME_SHARE,
    SURE_ERRORS,
    TELLS_THE_ROUND,
    Finding,
)
from mmkit.tables.headers import plain

# Ratings.
UNRELATED_FIT = 0.5
EXACT_FIT = 0.95
MOST_SHARE = 2.5  # to move further than this is more often a fault of the imitation
TOO_UNLIKE = "is too unlike our own statistics to tell"

# Rounds.
MOST_MISSES = 0.2  # of those that the commonest label alone would make
IN_ORDER = 0.97  # of the pairs of teams that went unequally far, less those out of order
TOLD_BY_WINS = 0.3  # of the variance of a column's order, beyond seeds; a rating has under 0.15

# Records of some games.
TOP_RANKS = (10, 25, 50, 75, 100, 150, 200)
MOST_GAMES = 42
SURE_RECORD_ERRORS = 4.5

# Records of the whole season. A team is ahead if it has more than it had at the deadline.
NEARLY_ALL = 0.9
FEWEST_SHORT = 3  # teams; fewer can be slips in a source
FEWEST_SEEDED = 10
FEWEST_ADDING = 6  # teams that added one in a round, or on a day
# Of the teams that added one on the first day, the share that may be ahead for another reason.
# Kaggle lacks games against teams outside Division I. They are common, and nearly always won.
FEW_AHEAD = {"games": 0.75, "wins": 0.75, "losses": 0.2}
# The same of the whole field, if the data has no results. On the first day half of it plays.
FEW_AHEAD_OF_FIELD = {"games": 0.45, "losses": 0.12}
FIRST_DAY_LOSERS = 0.2  # of the field; a quarter, less any errors
# The share of teams that must be short. Sources disagree on who is in Division I, and so on many
# teams' games, but on few teams' losses.
MANY_SHORT = {"games": 0.25, "losses": 0.04}
RECORD = r"^\(?\d{1,2}\s*[-\u2013]\s*(?P<losses>\d{1,2})\b"
RECORD_HEADINGS = ("record", "rec", "wl", "winloss", "overall", "overallrecord")
COUNT_HEADINGS = {"games": ("g", "gp", "games", "gamesplayed"), "losses": ("l", "losses")}


def examine(numbers: pd.DataFrame, text: pd.DataFrame, season: FinishedSeason) -> list[Finding]:
    """What each of a season's columns shows, if anything. They are indexed by TeamID."""
    whole_records = _WholeRecords(season)
    rounds = _Rounds(season)
    partial_records = _PartialRecords(season)

    findings = []
    for heading, values in [*numbers.items(), *text.items()]:
        column = str(heading)
        finding = whole_records.judge(column, values)
        if finding is None and rounds.told_by(values):
            finding = _outcome(column, TELLS_THE_ROUND)
        if finding is None and values.dtype.kind == "f":
            finding = _judge_numbers(column, values, season, rounds, partial_records)
        if finding is not None:
            findings.append(finding)
    return findings


def _outcome(column: str, what_it_does: str) -> Finding:
    return Finding(column, "contaminated", what_it_does, outcome=what_it_does)


def _judge_numbers(
    column: str,
    values: pd.Series[float],
    season: FinishedSeason,
    rounds: _Rounds,
    partial_records: _PartialRecords,
) -> Finding | None:
    """Judge them as a rating, unless they are better explained as prizes or a partial record."""
    found = trace(values, season)
    as_rating = _judge_rating(column, found) if found else None
    if found and as_rating and as_rating.outcome and found.fit > EXACT_FIT:
        return as_rating
    if rounds.followed_by(values):
        return _outcome(column, FOLLOWS_THE_WINS)
    if found is None or as_rating is None:
        return None

    unrelated = found.fit < UNRELATED_FIT
    rounded_rating = found.fit > EXACT_FIT and not found.like.startswith(TOTAL)
    if partial_records.resemble(values) and not rounded_rating:
        if not partial_records.know_the_winners(values):
            reason = "may count only some games, so it cannot date the table"
            return Finding(column, "unknown", reason)
        if unrelated:
            return _outcome(column, FOLLOWS_THE_WINS)
        return _outcome(column, "counts some games, the tournament's included")

    needs_confirming = as_rating.suspect and (unrelated or found.share > MOST_SHARE)
    if needs_confirming and not partial_records.know_the_winners(values):
        return Finding(column, "unknown", TOO_UNLIKE)
    if as_rating.verdict == "contaminated" and unrelated:
        return _outcome(column, FOLLOWS_THE_WINS)
    return as_rating


def _judge_rating(column: str, found: Trace) -> Finding:
    """By how far it moved with the games after the deadline, or with the last ones before it."""
    cutoff = found.cutoff
    moved = found.excess > SURE_ERRORS * found.error
    moved_far = moved and found.share > SOME_SHARE
    if moved_far and cutoff.leaks:
        reason = f"moved with the results up to {cutoff.name}"
        outcome = "is a total that grows with each tournament game" if _is_total(found) else ""
        return Finding(column, "contaminated", reason, outcome=outcome, trace=found)
    if not found.close:
        return Finding(column, "unknown", TOO_UNLIKE, trace=found)
    if moved_far and cutoff.round == TOO_EARLY:
        reason = "was saved before the regular season ended"
        return Finding(column, "clean", reason, trace=found, behind=-found.share * found.more_games)

    # A movement that is beyond doubt must be all the smaller to be harmless.
    harmless_share = SOME_SHARE / 2 if moved else SOME_SHARE
    harmless = not cutoff.leaks or found.share < harmless_share
    if not (harmless and found.ceiling < 1):
        reason = "may or may not have moved with the tournament's results"
        return Finding(column, "unknown", reason, trace=found)
    if moved_far:
        return Finding(column, "clean", "moved only with the play-ins", trace=found)
    return Finding(column, "clean", "did not move with the tournament's results", trace=found)


def _is_total(found: Trace) -> bool:
    whole = not (found.values % 1).any()
    return whole and found.scale == "linear" and found.like.startswith(TOTAL)


def _count(listed: pd.Series[int], teams: pd.Index[int]) -> pd.Series[int]:
    """How often each of the teams is listed."""
    return listed.value_counts().reindex(teams, fill_value=0)


def _has_results(season: FinishedSeason) -> bool:
    return bool((season.rounds > 1).any())


class _Rounds:
    """How far each team went in one tournament, to hold against columns."""

    def __init__(self, season: FinishedSeason) -> None:
        field = season.snapshot.field
        self._teams = season.rounds.index
        self._has_results = _has_results(season)
        if field is None or not self._has_results:
            return

        wins = _count(season.games.WTeamID, self._teams)
        self._rounds = season.rounds.to_numpy()
        self._wins = wins.to_numpy()
        # For each pair of teams. A play-in makes rounds and wins disagree, so both must say so.
        later_round = np.greater.outer(self._rounds, self._rounds)
        self._went_further = later_round & np.greater.outer(self._wins, self._wins)

        order = wins.rank().to_numpy()
        order_by_seed = np.polyval(np.polyfit(field.lines, order, 1), field.lines)
        self._surprise = order - order_by_seed

    def told_by(self, values: pd.Series[Any]) -> bool:
        """Whether teams that went equally far share a value, or the values are final places."""
        if not self._has_results:
            return False

        labels, _ = values.reindex(self._teams).factorize(use_na_sentinel=False)
        misses = min(_misses(labels, self._rounds), _misses(labels, self._wins))
        misses_unaided = _misses(labels, np.zeros(len(labels)))
        if misses < MOST_MISSES * misses_unaided:
            return True

        for order in self._orders(values):
            gaps = np.subtract.outer(order, order)[self._went_further]
            if abs(np.sign(gaps).mean()) > IN_ORDER:
                return True
        return False

    def followed_by(self, values: pd.Series[float]) -> bool:
        """Whether tournament wins put the teams in order, as they do prizes and pool points."""
        correlations = [np.corrcoef(order, self._surprise)[0, 1] for order in self._orders(values)]
        return any(correlation**2 > TOLD_BY_WINS for correlation in correlations)

    def _orders(self, values: pd.Series[Any]) -> list[NDArray[Any]]:
        """The tournament teams' ranks, twice: a blank may stand for the least or for the most."""
        seeded = values.reindex(self._teams)
        if not self._has_results or seeded.dtype.kind != "f" or seeded.nunique() < 2:
            return []
        return [seeded.rank(na_option="top").to_numpy(), seeded.rank(na_option="bottom").to_numpy()]


def _misses(labels: NDArray[np.intp], groups: NDArray[Any]) -> int:
    """How many labels are not the commonest of their group."""
    hits = [np.bincount(labels[groups == group]).max() for group in np.unique(groups)]
    return len(labels) - int(sum(hits))


class _PartialRecords:
    """Records of some games, such as wins over the top 50, to hold against columns."""

    def __init__(self, season: FinishedSeason) -> None:
        self._season = season

    def resemble(self, values: pd.Series[float]) -> bool:
        """Whether the values are whole numbers, none larger than a season's games."""
        known = values.dropna()
        return bool((known % 1 == 0).all() and known.abs().max() <= MOST_GAMES)

    def know_the_winners(self, values: pd.Series[float]) -> bool:
        """Whether the values tell who won more tournament games than seed and season foretold."""
        field = self._season.snapshot.field
        if field is None:
            return False
        known = values.reindex(self._ours.index).dropna()
        seeded = known.index.intersection(field.lines.index)
        wins = _count(self._season.games.WTeamID, seeded)
        if len(seeded) < MIN_TEAMS or wins.max() == 0:
            return False

        # What a clean column could know: the seed, a rating, and the records that it is most like.
        ours = self._ours.loc[known.index].to_numpy(float)
        no_totals = np.zeros(ours.shape[1], bool)
        terms = choose_terms(ours, np.asarray(known, np.float64), no_totals)
        seeds = field.lines[seeded].to_numpy(float)
        records = self._ours.loc[seeded, ["rating", *self._ours.columns[terms]]]
        controls = np.column_stack([np.ones(len(seeded)), seeds, np.log(seeds), records])

        # Regress the rest of the column on the rest of the wins.
        targets = np.column_stack([known[seeded], wins])
        unexplained, surprise = (targets - controls @ np.linalg.lstsq(controls, targets)[0]).T
        size = max(surprise @ surprise, 1e-9)
        slope = surprise @ unexplained / size
        residuals = unexplained - slope * surprise

        # The few teams that went far have the largest records, and the largest errors in them.
        where_it_counts = surprise**2 @ residuals**2 / size
        noise = max(np.mean(residuals**2), where_it_counts, 1e-9 * known.var())
        degrees_of_freedom = len(seeded) - controls.shape[1] - 1
        noise *= len(seeded) / degrees_of_freedom
        return bool(abs(slope) > SURE_RECORD_ERRORS * np.sqrt(noise / size))

    @cached_property
    def _ours(self) -> pd.DataFrame:
        """A plain rating, and wins and losses by the opponent's rank and by venue."""
        snapshot = self._season.snapshot
        games = snapshot.games
        rating = plain_ratings(games, snapshot.teams)
        rank = rating.rank(ascending=False)

        columns: dict[str, pd.Series[Any]] = {"rating": rating}
        for team, opponent in (("WTeamID", "LTeamID"), ("LTeamID", "WTeamID")):
            opponents_rank = games[opponent].map(rank)
            for top in (*TOP_RANKS, len(rank)):
                columns[f"{team} top {top}"] = games[team][opponents_rank <= top].value_counts()
            for venue in "HAN":
                columns[f"{team} {venue}"] = games[team][games.WLoc == venue].value_counts()
        return pd.DataFrame(columns).reindex(rating.index).fillna(0)


class _WholeRecords:
    """Each team's games, wins and losses by the deadline, and what the tournament added to them.

    In the methods, `stated` is a column's count for each team, and `what` is the one of the three
    that it is taken to be.
    """

    def __init__(self, season: FinishedSeason) -> None:
        field = season.snapshot.field
        self._regular = season.snapshot.games
        self._teams = season.snapshot.teams
        self._has_results = _has_results(season)

        round_1 = season.games[:0]
        self._seeded = season.rounds.index
        if field is not None:
            if self._has_results:
                rounds = field.round_of(season.games.WTeamID, season.games.LTeamID)
                round_1 = season.games[rounds == 1]
            # A clean table may count the play-ins, so their teams are no evidence.
            for slot in field.slots:
                if slot.round == PLAY_IN:
                    self._seeded = self._seeded.difference(field.lines.index[field.span[slot.name]])

        self._by_deadline = self._records(self._regular)
        self._post_season = self._records(season.games)
        self._round_1 = self._records(round_1)
        self._first_day = self._records(round_1[round_1.DayNum == round_1.DayNum.min()])

    def judge(self, column: str, values: pd.Series[Any]) -> Finding | None:
        """None unless the column counts a whole season. A record like 32-4 is judged by losses."""
        heading = plain(column)
        if values.dtype.kind == "f":
            could_be = ["losses", "games", "wins"]
            headed_as = [what for what, names in COUNT_HEADINGS.items() if heading in names]
        else:
            values = values.dropna().astype(str).str.extract(RECORD)["losses"].astype(float)
            could_be = ["losses"]
            headed_as = ["losses"] if heading in RECORD_HEADINGS else []

        stated = values.reindex(self._teams).dropna()
        if stated.empty or (stated % 1 == 0).mean() < 0.5:
            return None
        if self._are_earlier_losses(stated):
            return self._out_of_date(column, stated, "losses", proof=True)

        finding = None
        for what in could_be:
            finding = finding or self._against_the_tournament(column, stated, what)
        if finding and finding.verdict == "contaminated":
            return finding

        # Only its heading tells a rough early count from one of conference or home games.
        for what in headed_as:
            short = self._extra(stated, what) < 0
            if short.sum() >= FEWEST_SHORT and short.mean() >= MANY_SHORT[what]:
                return self._out_of_date(column, stated, what, proof=finding is not None)
        return finding

    def _records(self, games: pd.DataFrame) -> pd.DataFrame:
        wins = _count(games.WTeamID, self._teams)
        losses = _count(games.LTeamID, self._teams)
        return pd.DataFrame({"games": wins + losses, "wins": wins, "losses": losses})

    def _extra(self, stated: pd.Series[float], what: str) -> pd.Series[float]:
        """How many more each team has than it had at the deadline."""
        return stated - self._by_deadline[what][stated.index]

    def _are_earlier_losses(self, stated: pd.Series[float]) -> bool:
        """Whether these are nearly every team's losses on some day before the deadline."""
        extra = self._extra(stated, "losses")
        if (extra < 0).sum() < FEWEST_SHORT or (extra > 0).mean() > 1 - NEARLY_ALL:
            return False

        extra_by_day = extra.to_numpy() + self._losses_to_come[stated.index].to_numpy()
        right_on_best_day = (extra_by_day == 0).sum(axis=1).max()
        right_at_deadline = (extra == 0).sum()
        needed = max(NEARLY_ALL * len(stated), right_at_deadline + FEWEST_SHORT)
        return bool(right_on_best_day >= needed)

    @cached_property
    def _losses_to_come(self) -> pd.DataFrame:
        """A row for each day of the season's second half: each team's losses from then on.

        The first half is no use, since a record outside the conference is much like the New Year's.
        """
        late = self._regular[self._regular.DayNum >= self._regular.DayNum.median()]
        by_day = pd.crosstab(late.DayNum, late.LTeamID).reindex(columns=self._teams, fill_value=0)
        return by_day.sort_index(ascending=False).cumsum()

    def _out_of_date(
        self, column: str, stated: pd.Series[float], what: str, proof: bool
    ) -> Finding:
        due = self._by_deadline.loc[stated.index]
        share_missing = (due[what] - stated).clip(lower=0).sum() / due[what].sum()
        behind = max(float(share_missing * due.games.mean()), 1)
        reason = "stops short of the deadline"
        return Finding(column, "clean", reason, behind=behind, counts=what, proof=proof)

    def _against_the_tournament(
        self, column: str, stated: pd.Series[float], what: str
    ) -> Finding | None:
        everyone = self._extra(stated, what)
        extra = everyone[everyone.index.isin(self._seeded)]
        if len(extra) < FEWEST_SEEDED or not self._is_that_count(stated, extra, what):
            return None

        # A count of some games, such as losses to the top 150, falls short for many teams. That
        # would hide the tournament's.
        whole = (everyone >= 0).mean() >= NEARLY_ALL and (extra >= 0).mean() >= NEARLY_ALL
        if self._has_results:
            holds, lacks = self._with_results(extra > 0, what, whole)
        else:
            holds, lacks = self._without_results(extra > 0, what, whole)

        if holds:
            reason = f"counts the tournament's {what}"
            outcome = f"counts {what}, the tournament's included"
            return Finding(column, "contaminated", reason, outcome, counts=what, proof=True)
        if lacks and whole:
            reason = f"does not count the tournament's {what}"
            return Finding(column, "clean", reason, counts=what, proof=True)
        return None

    def _is_that_count(self, stated: pd.Series[float], extra: pd.Series[float], what: str) -> bool:
        """Whether the seeded teams' values are near our count, with or without the tournament."""
        added = self._post_season[what][extra.index]
        # A source may lack one game, or have three against teams outside Division I.
        near = extra.between(-1, added.clip(lower=1) + 3)
        # Small numbers are near by chance. Taking our count from a true one leaves less spread.
        most_spread = 0.9 * np.std(stated[extra.index]) + 0.5 * np.std(added)
        return bool(near.mean() >= 0.75 and np.std(extra) <= most_spread)

    def _with_results(self, ahead: pd.Series[bool], what: str, whole: bool) -> tuple[bool, bool]:
        """Whether the count holds the tournament, and whether it lacks even the first day."""
        in_round_1 = ahead[self._round_1[what][ahead.index] > 0]
        on_first_day = ahead[self._first_day[what][ahead.index] > 0]
        if len(in_round_1) < FEWEST_ADDING:
            return False, False
        if len(on_first_day) < FEWEST_ADDING:
            on_first_day = in_round_1

        holds = in_round_1.mean() >= NEARLY_ALL
        if what == "losses" and whole:
            holds = holds or on_first_day.mean() >= NEARLY_ALL
        lacks = on_first_day.mean() <= FEW_AHEAD[what]
        return holds, lacks

    def _without_results(self, ahead: pd.Series[bool], what: str, whole: bool) -> tuple[bool, bool]:
        """The same, knowing only that in round 1 every team plays and every other team loses."""
        if what == "wins":
            return False, False
        if what == "games":
            enough = NEARLY_ALL
        elif whole:
            enough = FIRST_DAY_LOSERS
        else:
            enough = NEARLY_ALL / 2
        return ahead.mean() >= enough, ahead.mean() <= FEW_AHEAD_OF_FIELD[what]
