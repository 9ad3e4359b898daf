"""Futures: the forecast that a market for the title, or for each round, implies.

The prices are read, set on the bracket and freed of the bookmaker's vig. Teams are then made
stronger or weaker until the bracket's exact chances are the market's.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit.brackets.by_round import NO_PLACE, RoundTable
from mmkit.brackets.tree import Tree
from mmkit.data.field import PLAY_IN, SEMIFINALS, Field
from mmkit.data.forecast import Floats, Forecast, from_log_odds, from_margins, log_odds
from mmkit.data.ratings import plain_ratings
from mmkit.data.snapshot import Snapshot
from mmkit.errors import MmkitError, some
from mmkit.markets.columns import labels
from mmkit.markets.headings import ROUND_COLUMNS
from mmkit.markets.prices import (
    FRACTIONAL_ODDS,
    LARGEST_CHANCE,
    MARGIN_SD,
    break_even,
    fair_power,
    heading,
    plain_chances,
    quoted,
    refuse_wrong_unit,
    require_field,
)
from mmkit.markets.timing import FINAL, SUPERSEDED, current_futures, superseded
from mmkit.notes import notice, warn
from mmkit.tables.names import TeamNames
from mmkit.tables.reader import seasons_of
from mmkit.tables.sheet import Sheet

# A market has a floor, a longest price at which it lumps every team that is no better.
HIGHEST_FLOOR = 0.02
FEWEST_AT_FLOOR = 3
ROUNDED_TO_ZERO = 0.005  # the most that a printed 0% can stand for

THE_REST = r"(the )?(field|rest|any other( team)?|(all )?others?)"
LONG_SHOT = 0.01  # an unknown name with no better chance is left out
MOST_OUTSIDE = 0.1  # of the chances, on teams outside the field
WHOLE_FIELD = 0.9  # of the places; with prices for this many, a column's total tells its round
LARGEST_RISE = 0.005  # from one round to the next, as rounding may cause

# What the prices of teams of which only one can win may add up to. In 2005 it was 2.4.
LOWEST_TOTAL = 0.75
HIGHEST_TOTAL = 3.0
MOST_ROOM = 5  # a short list may leave this many times what the scores give the unlisted teams
# For a list too short to show its vig. The title odds of 2014-2022 had 1.05 to 1.25.
USUAL_POWER = 1.1
# Of the rating that values teams without an exact price. It decides how much vig comes off
# the others, so with another penalty no stored entry that used futures would reproduce.
UNPRICED_PENALTY = 0.5

CONTENDER = 0.05
# How many times a contender's price may be above, or below, its chance by the season's scores.
MOST_TIMES_ABOVE = 200
MOST_TIMES_BELOW = 20

# The bracket may miss a price by this much for each unit of log-odds that the team has moved.
# Otherwise a long shot priced at 1 in 2,000 for a true 1 in a million would become a good team.
SLACK = 0.003
CLOSE_ENOUGH = 3e-5
LONGEST_STEP = 0.5  # in log-odds
MOST_STEPS = 1_000


@dataclass(frozen=True)
class Futures:
    """A file's prices as break-even chances, by its rows and its columns of prices."""

    prices: pd.DataFrame
    exact: pd.DataFrame
    """The same, but NaN where a price says only "at most"."""
    odds_columns: list[str]
    """Those that held a bookmaker's odds, which always have a vig."""

    def by_team(self, teams: pd.Series[str]) -> Futures:
        """With each team's mean prices in all its rows, which may be by bookmaker or by round."""
        prices = self.prices.groupby(teams).transform("mean")
        exact = self.exact.groupby(teams).transform("mean")
        return replace(self, prices=prices, exact=exact)

    def share_outside(self, inside: pd.Series[bool]) -> float:
        """How much of the last round's exact prices is on the rows that are not `inside`."""
        prices = self.exact.iloc[:, -1][inside.index]
        if prices.sum() == 0:
            return 1
        return float(prices[~inside].sum() / prices.sum())


@dataclass(frozen=True)
class ChanceRange:
    """What a market says of each place's chance in one round. Without a price, it is 0 to 1."""

    low: Floats
    high: Floats


def futures_chances(
    sheet: Sheet, forecasts: pd.DataFrame, snapshot: Snapshot, names: TeamNames
) -> pd.Series[float]:
    """Move a forecast's strengths until the bracket agrees with a market's futures.

    Parameters
    ----------
    sheet : Sheet
        From `read_market`, with only the snapshot's season and gender.
    forecasts : DataFrame
        Season, TeamA, TeamB and Pred, for at least every pair in the field.
    snapshot : Snapshot
        It gives the field, the calendar, and the scores by which absurd prices are refused.
    names : TeamNames
        The snapshot's, with any aliases.

    Returns
    -------
    Series of float
        The new Pred, with the index of `forecasts`. It is NaN for a pair that does not move.
    """
    field = require_field(sheet, snapshot)
    tree = Tree(field)
    ours = log_odds(Forecast(forecasts).matrix(snapshot.season, field.teams))

    teams = _identities(sheet, names)
    sheet = current_futures(_without_history(sheet, snapshot, teams), snapshot)
    futures = _read_futures(sheet)
    sheet = _priced_teams(sheet, futures)
    futures = futures.by_team(teams)
    sheet = _one_row_a_team(sheet, teams)
    table = RoundTable(sheet.text("Team"), tree, names, snapshot.season)
    sheet = _in_the_field(sheet, futures, table, names)
    if sheet.cells.empty:
        return pd.Series(np.nan, forecasts.index)

    market = _fair_market(sheet, futures, table, snapshot)
    before = from_log_odds(ours)
    after = from_log_odds(fit_to_market(tree, ours, market))

    team_a = field.positions(forecasts.TeamA)
    team_b = field.positions(forecasts.TeamB)
    in_field = (team_a >= 0) & (team_b >= 0)
    moved = after[team_a, team_b] != before[team_a, team_b]
    return pd.Series(after[team_a, team_b], forecasts.index).where(in_field & moved)


def by_final_year(sheet: Sheet, snapshot: Snapshot, names: TeamNames) -> Sheet:
    """Renumber futures from an archive that names a season for the year in which it began.

    Its teams give that away: those under last year's number are this year's field.

    Parameters
    ----------
    sheet : Sheet
        From `read_market`, with all its seasons but only the snapshot's gender.
    snapshot : Snapshot
        It gives this season's field, and the one before.
    names : TeamNames
        The snapshot's, with any aliases.

    Returns
    -------
    Sheet
        With each Season named as Kaggle does. A notice says if that changed it.
    """
    if "Season" not in sheet.cells or snapshot.field is None:
        return sheet
    seasons = seasons_of(sheet)
    this_year = sheet.only(seasons == snapshot.season)
    last_year = sheet.only(seasons == snapshot.season - 1)
    last_field = snapshot.previous.field if snapshot.previous else None

    misfit_as_written = min(
        _misfit(this_year, snapshot.field, names), _misfit(last_year, last_field, names)
    )
    misfit_if_renumbered = _misfit(last_year, snapshot.field, names)
    if misfit_if_renumbered >= min(misfit_as_written, MOST_OUTSIDE):
        return sheet

    notice(f"{sheet.name} names each season for the year in which it began, as its teams show.")
    return replace(sheet, cells=sheet.cells.assign(Season=seasons + 1))


def fit_to_market(tree: Tree, odds: Floats, market: Mapping[int, ChanceRange]) -> Floats:
    """New log-odds for every pair, under which each priced round's chances are the market's.

    The rounds are fitted in turn, each by moving strengths in the games after the last one. Two
    teams can meet in only one round, so earlier ones stay fitted. The two teams of a play-in move
    together: prices quoted after that game must not tell who won it.
    """
    last_fitted = PLAY_IN
    for round_, wanted in sorted(market.items()):
        odds = _fit_round(tree, odds, wanted, round_, last_fitted)
        last_fitted = round_
    return odds


def _fit_round(
    tree: Tree, odds: Floats, wanted: ChanceRange, round_: int, last_fitted: int
) -> Floats:
    may_move = tree.rounds > last_fitted
    games = round_ - last_fitted  # in which a shift counts
    shifts = np.zeros(len(tree.places))
    for _ in range(MOST_STEPS):
        by_team = shifts[tree.place_of]
        moved = np.where(may_move, odds + by_team[:, None] - by_team, odds)
        chances = _chances_of_winning(tree, moved)[round_].clip(1e-12, 1)

        # Twice the most that a chance can gain from a unit of shift, as its rivals move too.
        slope = 2 * chances * np.minimum(games, -np.log(chances))
        # A place that would be within its range with no shift gets none.
        unshifted = chances - slope * shifts
        needed = np.clip(unshifted, wanted.low, wanted.high) - unshifted
        miss = needed - (slope + SLACK) * shifts
        if np.abs(miss).max() < CLOSE_ENOUGH:
            break
        shifts += np.clip(miss / (slope + SLACK), -LONGEST_STEP, LONGEST_STEP)
    return moved


def _chances_of_winning(tree: Tree, odds: Floats) -> Floats:
    """By round and place, from the log-odds that each team beats each other."""
    return tree.by_place(tree.advancement(from_log_odds(odds)))


# From cells to prices.


def _read_futures(sheet: Sheet) -> Futures:
    columns = _price_columns(sheet)
    odds_columns = [column for column in columns if _holds_odds(sheet, column)]
    prices = plain_chances(sheet, [column for column in columns if column not in odds_columns])
    # Beside other rounds, a column's unit is plain. Alone, a Title of 5 may be 5% or 4 to 1.
    if columns == ["Round6"] and not odds_columns and quoted(sheet, "Round6").min() > 1:
        raise MmkitError(
            f"In {sheet.name}, {heading(sheet, 'Round6')} may hold percentages or decimal odds. "
            "Call it Chance or Odds."
        )
    for column in odds_columns:
        prices[column] = break_even(sheet, [column])[column]
    prices = prices[columns]

    longest = prices[prices > 0].min()
    is_longest = prices == longest
    at_floor = is_longest & (is_longest.sum() >= FEWEST_AT_FLOOR) & (longest <= HIGHEST_FLOOR)
    below = pd.DataFrame({column: sheet.text(column).str.startswith("<") for column in columns})
    is_zero = prices == 0

    most_for_zero = longest.clip(upper=ROUNDED_TO_ZERO).fillna(ROUNDED_TO_ZERO)
    prices = prices.mask(is_zero, most_for_zero, axis=1)
    return Futures(prices, prices.mask(at_floor | below | is_zero), odds_columns)


def _price_columns(sheet: Sheet) -> list[str]:
    """In the order of their rounds. Odds, or else Chance, stands in for the last."""
    columns = [column for column in ROUND_COLUMNS if column in sheet.cells]
    if "Round6" in columns or "Round7" in columns:
        return columns
    for column in ("Odds", "Chance"):
        if column in sheet.cells:
            return [*columns, column]
    return columns


def _holds_odds(sheet: Sheet, column: str) -> bool:
    text = sheet.text(column)
    if column == "Chance" or text.str.endswith("%").any():
        return False
    if text.str.match(FRACTIONAL_ODDS).any():
        return True

    numbers = quoted(sheet, column)
    if column == "Odds":
        return bool((numbers.abs() > 1).any())
    is_no_percentage = (numbers > 100 * LARGEST_CHANCE) | (numbers < 0) | text.str.startswith("+")
    return bool(is_no_percentage.any())


# From rows to places.


def _misfit(sheet: Sheet, field: Field | None, names: TeamNames) -> float:
    """The share of the chances that is on teams outside the field."""
    if field is None or sheet.cells.empty:
        return 1
    futures = _read_futures(sheet)
    inside = names.match(sheet.text("Team")).isin(field.teams)
    return futures.share_outside(inside)


def _identities(sheet: Sheet, names: TeamNames) -> pd.Series[str]:
    """What each row's team goes by, however it is spelt there."""
    written = sheet.text("Team")
    teams = names.match(written)
    return teams.astype(str).where(teams.notna(), written)


def _without_history(sheet: Sheet, snapshot: Snapshot, teams: pd.Series[str]) -> Sheet:
    blank = pd.DataFrame({column: sheet.empty(column) for column in _price_columns(sheet)})
    is_old = superseded(sheet.only(~blank.all(axis=1)), snapshot, teams)
    return sheet.leave_out(is_old.reindex(blank.index, fill_value=False), SUPERSEDED, "Team")


def _one_row_a_team(sheet: Sheet, teams: pd.Series[str]) -> Sheet:
    """A team's first row now stands for all. Rows that nothing tells apart stay, to be refused."""
    offers = pd.DataFrame({column: labels(sheet, column) for column in ("Book", "Market")})
    offers["Team"] = teams[offers.index]
    return sheet.only(~offers.Team.duplicated() | offers.duplicated())


def _priced_teams(sheet: Sheet, futures: Futures) -> Sheet:
    sheet = sheet.leave_out(futures.prices.isna().all(axis=1), "no price", "Team")
    sheet.refuse(sheet.empty("Team") | sheet.errors("Team"), "a price needs a team", "Team")
    the_rest = sheet.text("Team").str.fullmatch(THE_REST, case=False)
    return sheet.leave_out(the_rest, "a bet on all the other teams", "Team")


def _in_the_field(sheet: Sheet, futures: Futures, table: RoundTable, names: TeamNames) -> Sheet:
    """The rows that have a place. The others are named, or refused if they matter."""
    unknown = table.teams.isna()
    best_chance = futures.prices.loc[sheet.cells.index].max(axis=1)
    # A contender is in the field whatever it is called, unless every place has its row already.
    has_whole_field = set(table.places) >= set(range(len(table.tree.places)))
    may_be_seeded = ~names.strangers(table.labels) | (best_chance > CONTENDER)
    if (unknown & may_be_seeded & (best_chance > LONG_SHOT)).any() and not has_whole_field:
        raise table.unmatched(sheet.name)
    if unknown.any():
        listed = some(table.labels[unknown].map(names.describe), 10)
        warn(f"{sheet.name}: left out, as no team in the field has such a name: {listed}.")
    sheet = sheet.only(~unknown)

    inside = table.places[~unknown] != NO_PLACE
    share = futures.share_outside(inside)
    if not inside.all() and share > MOST_OUTSIDE:
        outsiders = some(sheet.text("Team")[~inside])
        raise MmkitError(
            f"In {sheet.name}, teams outside the field have {share:.0%} of the chances: "
            f"{outsiders}. Is it for another season or gender, or from before Selection Sunday?"
        )
    sheet = sheet.leave_out(~inside, "outside the field", "Team")
    sheet.refuse(table.repeated, "one team has several prices; keep one row for it", "Team")
    return sheet


# From prices to fair chances.


def _fair_market(
    sheet: Sheet, futures: Futures, table: RoundTable, snapshot: Snapshot
) -> dict[int, ChanceRange]:
    """The fair chances in each round that has prices, checked against the season's scores."""
    rows = sheet.cells.index
    places = table.places[rows]
    prices = table.by_place(futures.prices.loc[rows])
    exact = table.by_place(futures.exact.loc[rows])

    # A price that says only "at most" adds nothing to its column's total.
    countable = exact.fillna(0).where(prices.notna())
    columns = _column_for_each_round(sheet, table, countable, bool(futures.odds_columns))
    rises = futures.exact.loc[rows, list(columns.values())].diff(axis=1).max(axis=1)
    sheet.refuse(rises > LARGEST_RISE, "the chances rise from one round to the next", "Team")

    # These go by the season's scores, since the forecast itself may be anything.
    ratings = plain_ratings(snapshot.games, snapshot.teams)
    by_scores = _chances_by_ratings(table.tree, ratings)
    unpriced_ratings = plain_ratings(snapshot.games, snapshot.teams, UNPRICED_PENALTY)
    if_unpriced = _chances_by_ratings(table.tree, unpriced_ratings)

    market = {}
    if not table.tree.field.final_four_known and SEMIFINALS in columns:
        del columns[SEMIFINALS]
        notice(f"{sheet.name}: prices for the semi-finals go unused until regions are paired.")
    for round_, column in columns.items():
        expected = by_scores[round_]
        are_odds = column in futures.odds_columns
        refuse_wrong_unit(sheet, column, pd.Series(expected[places], rows), are_odds)

        games = _Games.of(round_, prices[column], exact[column], if_unpriced[round_])
        games.refuse_wrong_totals(sheet, column)
        market[round_] = games.without_vig(are_odds)

        absurd = places.isin(_absurd_places(market[round_], expected))
        sheet.refuse(absurd, "far from any sane price, by the season's scores", column)

    read_as = [f"{heading(sheet, column)} (round {round_})" for round_, column in columns.items()]
    notice(
        f"{sheet.name}: {len(rows)} rows give the chances of winning in {snapshot.season}: "
        f"{some(read_as, FINAL)}."
    )
    return market


def _column_for_each_round(
    sheet: Sheet, table: RoundTable, prices: pd.DataFrame, has_odds: bool
) -> dict[int, str]:
    prices = prices.dropna(axis=1, how="all")
    has_whole_field = prices.count().min() >= WHOLE_FIELD * len(prices)
    # A bookmaker's vig may double a total.
    by_total = has_whole_field and len(prices.columns) > 1 and not has_odds

    found = table.columns_by_round(prices, by_total)
    if by_total:
        found.pop(PLAY_IN, None)
    for round_, columns in found.items():
        if not 1 <= round_ <= FINAL or len(columns) > 1:
            raise MmkitError(
                f"{sheet.name} does not show which round each column is for. List the whole "
                "field, or head the chances of winning each round Round1 to Round6."
            )
    return {round_: columns[0] for round_, columns in found.items()}


@dataclass(frozen=True)
class _Games:
    """One round's prices, with a row for each game and a column for each place that can win it."""

    prices: Floats
    """The exact price or else the most that it can be, which is 1 for a place without any."""
    is_exact: NDArray[np.bool_]
    by_scores: Floats

    @classmethod
    def of(
        cls, round_: int, prices: pd.Series[float], exact: pd.Series[float], by_scores: Floats
    ) -> _Games:
        shape = (-1, 2**round_)  # places are in the bracket's order, so a game's are together
        return cls(
            prices=exact.fillna(prices).fillna(1).to_numpy().reshape(shape),
            is_exact=exact.notna().to_numpy().reshape(shape),
            by_scores=by_scores.reshape(shape),
        )

    @property
    def listed(self) -> Floats:
        """Each game's total of exact prices."""
        return np.asarray(np.where(self.is_exact, self.prices, 0).sum(axis=1))

    @property
    def rest(self) -> Floats:
        """What each game's other places are worth, by the scores."""
        worth = np.minimum(self.by_scores, self.prices)
        return np.asarray(np.where(self.is_exact, 0, worth).sum(axis=1))

    @property
    def is_partial(self) -> NDArray[np.bool_]:
        """Where a short list leaves room for the other teams, so its total shows no vig."""
        room = 1 - self.listed
        is_explained = (room <= MOST_ROOM * self.rest) | (self.is_exact.sum(axis=1) <= 1)
        return np.asarray((room > 0) & is_explained)

    def refuse_wrong_totals(self, sheet: Sheet, column: str) -> None:
        totals = self.listed + self.rest
        for total in totals[~self.is_partial]:
            if not LOWEST_TOTAL <= total <= HIGHEST_TOTAL:
                raise MmkitError(
                    f"In {sheet.name}, the chances under {heading(sheet, column)} add up to "
                    f"{total:.0%} among teams of which only one can win. Lines for single games "
                    "need an Opponent, or a Game that both teams' rows share."
                )

    def without_vig(self, are_odds: bool) -> ChanceRange:
        power = fair_power(self.prices, limits=np.where(self.is_exact, 1, self.by_scores))
        if are_odds:
            # No bookmaker pays a vig, and a list of under half of the chances shows none.
            if_partial = np.where(self.rest > 0.5, USUAL_POWER, np.maximum(power, 1))
        else:
            if_partial = np.ones(len(power))
        power = np.where(self.is_partial, if_partial, power)

        fair = self.prices ** power[:, None]
        return ChanceRange(low=np.where(self.is_exact, fair, 0).ravel(), high=fair.ravel())


def _chances_by_ratings(tree: Tree, ratings: pd.Series[float]) -> Floats:
    """By round and place."""
    points = ratings[tree.field.teams].to_numpy()
    chances = from_margins(points[:, None] - points, MARGIN_SD)
    return _chances_of_winning(tree, log_odds(chances))


def _absurd_places(market: ChanceRange, by_scores: Floats) -> list[int]:
    too_short = (market.low > CONTENDER) & (market.low > MOST_TIMES_ABOVE * by_scores)
    too_long = (by_scores > CONTENDER) & (by_scores > MOST_TIMES_BELOW * market.high)
    return np.flatnonzero(too_short | too_long).tolist()
