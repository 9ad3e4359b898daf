"""The forecast that a market for the title, or for each round, implies."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit.brackets.tree import Tree
from mmkit.data.field import Field
from mmkit.data.forecast import Floats, Forecast, from_log_odds, from_margins, log_odds
from mmkit.data.snapshot import Snapshot
from mmkit.errors import MmkitError, some
from mmkit.markets.lines import require_field
from mmkit.markets.prices import (
    FRACTION,
    GAME_SPREAD,
    break_even,
    fair_power,
    plain_chances,
    points_ratings,
    quoted,
    refuse_wrong_unit,
)
from mmkit.markets.reading import ROUNDS
from mmkit.markets.timing import current_prices
from mmkit.notes import notice, warn
from mmkit.tables.names import TeamNames
from mmkit.tables.scope import seasons_of
from mmkit.tables.sheet import Sheet

HIGHEST_FLOOR = 0.02
ROUNDED_TO_ZERO = 0.005
LONG_SHOT = 0.01
MOST_OUTSIDE = 0.1
THE_REST = r"(the )?(field|rest|any other( team)?|(all )?others?)"


@dataclass(frozen=True)
class Board:
    """By row of the file and column of prices. A price that is `bounded` says only "at most"."""

    prices: pd.DataFrame
    bounded: pd.DataFrame
    odds: list[str]
    """The columns that hold a bookmaker's odds, which always have a margin."""

    def share_outside(self, inside: pd.Series[bool]) -> float:
        """How much of the last round's firm prices is on other teams than these."""
        firm = self.prices.mask(self.bounded).iloc[:, -1][inside.index]
        return float(firm[~inside].sum() / firm.sum()) if firm.sum() else 1


def read_board(sheet: Sheet) -> Board:
    columns = [column for column in ROUNDS if column in sheet.cells]
    if not {"Round6", "Round7"} & set(columns):
        columns += [column for column in ("Odds", "Chance") if column in sheet.cells][:1]
    odds = [column for column in columns if _holds_odds(sheet, column)]
    chances = plain_chances(sheet, [column for column in columns if column not in odds])
    if columns == ["Round6"] and not odds and quoted(sheet, "Round6").min() > 1:
        heading = sheet.headings["Round6"]
        raise MmkitError(
            f"In {sheet.name}, {heading} may hold percentages or decimal odds. Call it Chance or Odds."
        )
    prices = pd.concat([chances, *(break_even(sheet, [column]) for column in odds)], axis=1)[
        columns
    ]

    # A market has a longest price, at which it lumps every team that is no better.
    least = prices[prices > 0].min()
    floor = (prices == least) & ((prices == least).sum() >= 3) & (least <= HIGHEST_FLOOR)
    below = pd.DataFrame({column: sheet.text(column).str.startswith("<") for column in columns})
    zero = prices == 0
    prices = prices.mask(zero, least.clip(upper=ROUNDED_TO_ZERO).fillna(ROUNDED_TO_ZERO), axis=1)
    return Board(prices, floor | below | zero, odds)


def _holds_odds(sheet: Sheet, column: str) -> bool:
    text = sheet.text(column)
    if column == "Chance" or text.str.endswith("%").any():
        return False
    if text.str.match(FRACTION).any():
        return True
    numbers = quoted(sheet, column)
    if column == "Odds":
        return bool((numbers.abs() > 1).any())
    return bool(((numbers > 101) | (numbers < 0) | text.str.startswith("+")).any())


def places_of(sheet: Sheet, board: Board, tree: Tree, names: TeamNames) -> pd.Series[int]:
    """The place in the bracket of each row that has one and a price. The other rows are named."""
    field = tree.field
    sheet = sheet.leave_out(board.prices.isna().all(axis=1), "no price", "Team")
    sheet.refuse(sheet.empty("Team") | sheet.errors("Team"), "a price needs a team", "Team")
    the_rest = sheet.text("Team").str.fullmatch(THE_REST, case=False)
    sheet = sheet.leave_out(the_rest, "a bet on all the other teams", "Team")
    text = sheet.text("Team")
    # A play-in's place goes by its seed, such as W16.
    seeded = {seed: field.teams[field.span[seed].start] for seed in [*tree.places, *field.seeds]}
    teams = (
        text.str.upper().map({seed.upper(): team for seed, team in seeded.items()}).astype("Int64")
    )
    teams = teams.fillna(names.match(text))
    lost, best = teams.isna(), board.prices.loc[text.index].max(axis=1)
    if (lost & (best > LONG_SHOT)).any():
        raise names.unmatched(sheet.name, text[~text.isin(seeded)])
    if lost.any():
        unknown = some(text[lost].map(names.describe), 10)
        warn(f"{sheet.name}: these long shots are left out, as no team has their name: {unknown}.")
    sheet, teams = sheet.only(~lost), teams[~lost].astype("int64")

    inside = teams.isin(field.teams)
    if not inside.all() and (share := board.share_outside(inside)) > MOST_OUTSIDE:
        outside = some(sheet.text("Team")[~inside])
        raise MmkitError(
            f"In {sheet.name}, teams outside the field have {share:.0%} of the chances: {outside}. "
            "Is it for another season or gender, or from before Selection Sunday?"
        )
    sheet, teams = sheet.leave_out(~inside, "outside the field", "Team"), teams[inside]
    sheet.refuse(
        teams.duplicated(keep=False), "one team has several prices; keep one row for it", "Team"
    )
    return pd.Series(tree.place_of[field.positions(teams)], teams.index, "int64")


def by_final_year(sheet: Sheet, snapshot: Snapshot, names: TeamNames) -> Sheet:
    """Some archives name a season for the year in which it began. Their teams give that away."""
    if "Season" not in sheet.cells or snapshot.field is None:
        return sheet
    season, seasons = snapshot.season, seasons_of(sheet)

    def misfit(label: int, field: Field | None) -> float:
        rows = sheet.only(seasons == label)
        if field is None or rows.cells.empty:
            return 1
        return read_board(rows).share_outside(names.match(rows.text("Team")).isin(field.teams))

    last_field = snapshot.previous.field if snapshot.previous else None
    as_labelled = min(misfit(season, snapshot.field), misfit(season - 1, last_field))
    if misfit(season - 1, snapshot.field) >= min(as_labelled, MOST_OUTSIDE):
        return sheet
    notice(f"{sheet.name} names each season for the year in which it began, as its teams show.")
    return replace(sheet, cells=sheet.cells.assign(Season=seasons + 1))


# The bracket may miss a price by this much for each unit of log-odds that the team has moved. Without it, a
# long shot priced at 1 in 2,000 for a true 1 in a million would be made a far better team.
SLACK = 0.003
CLOSE_ENOUGH = 3e-5
MOST_STEPS = 1_000


@dataclass(frozen=True)
class Range:
    """What a market says of each place's chance of winning one round. An unpriced place has 0 to 1."""

    low: Floats
    high: Floats


def chances_of_winning(tree: Tree, odds: Floats) -> Floats:
    """By round and place, from the log-odds that each team beats each other."""
    return tree.by_place(tree.advancement(from_log_odds(odds)))


def agree(tree: Tree, odds: Floats, market: Mapping[int, Range]) -> Floats:
    """New log-odds for every pair, under which the chances of winning each priced round are the market's.

    The rounds are met in turn, each by moving strengths in the games after the last one. Two teams can meet
    in only one round, so earlier ones stay met. The two teams of a play-in move together: prices quoted
    after that game must not tell who won it.
    """
    rounds = np.array([slot.round for slot in tree.field.slots])[tree.field.meeting]
    settled = 0
    for round_, wanted in sorted(market.items()):
        odds = _meet(tree, odds, rounds > settled, round_, round_ - settled, wanted)
        settled = round_
    return odds


def _meet(
    tree: Tree, odds: Floats, free: NDArray[np.bool_], round_: int, games: int, wanted: Range
) -> Floats:
    shifts = np.zeros(len(tree.places))
    for _ in range(MOST_STEPS):
        by_team = shifts[tree.place_of]
        moved = np.where(free, odds + by_team[:, None] - by_team, odds)
        chances = chances_of_winning(tree, moved)[round_].clip(1e-12, 1)
        # Twice the most that a chance can gain from a unit of shift, as rivals move at the same time.
        slope = 2 * chances * np.minimum(games, -np.log(chances))
        # A place that would be within its range with no shift gets none.
        unshifted = chances - slope * shifts
        miss = np.clip(unshifted, wanted.low, wanted.high) - unshifted - (slope + SLACK) * shifts
        if np.abs(miss).max() < CLOSE_ENOUGH:
            break
        shifts += np.clip(miss / (slope + SLACK), -0.5, 0.5)
    return moved


USUAL_POWER = (
    1.1  # for a list too short to show its margin; the title odds of 2014-2022 had 1.05 to 1.25
)
SANE_TOTALS = (0.75, 3.0)  # the title odds of 2005 add up to 2.4
CONTENDER = 0.05
# How many times a contender's price may be above, or below, the chance that the season's scores give.
MOST_ABOVE, MOST_BELOW = 200, 20


def futures_chances(
    sheet: Sheet, forecasts: pd.DataFrame, snapshot: Snapshot, names: TeamNames
) -> pd.Series[float]:
    """`forecasts.Pred`, with strengths moved until the bracket agrees with one season's prices.

    Pairs that do not move are NaN.
    """
    tree = Tree(field := require_field(sheet, snapshot))
    odds = log_odds(Forecast(forecasts).matrix(snapshot.season, field.teams))
    sheet = current_prices(sheet, snapshot)
    board = read_board(sheet)
    places = places_of(sheet, board, tree, names)
    if places.empty:
        return pd.Series(np.nan, forecasts.index)
    prices, bounded = board.prices.loc[places.index], board.bounded.loc[places.index]
    sheet = sheet.only(sheet.cells.index.to_series().isin(places.index))

    def by_place(table: pd.DataFrame) -> pd.DataFrame:
        return table.groupby(places).sum(min_count=1).reindex(range(len(tree.places)))

    firm, any_price = by_place(prices.mask(bounded)), by_place(prices)
    rounds = _rounds(sheet, firm.fillna(0).where(any_price.notna()), board.odds)
    rising = prices.mask(bounded)[list(rounds)].diff(axis=1).max(axis=1) > 0.005
    sheet.refuse(rising, "the chances rise from one round to the next", "Team")
    market, sane = {}, _by_scores(tree, snapshot)
    for column, round_ in rounds.items():
        sane_by_row = pd.Series(sane[round_][places], places.index)
        refuse_wrong_unit(sheet, column, sane_by_row, read_as_odds=column in board.odds)
        by_game = np.reshape([firm[column], any_price[column], sane[round_]], (3, -1, 2**round_))
        market[round_] = _without_margin(sheet, column, by_game, column in board.odds)
        absurd = places.isin(_absurd_places(market[round_], sane[round_]))
        sheet.refuse(absurd, "far from any sane price, by the season's scores", column)

    moved = from_log_odds(agree(tree, odds, market))
    read_as = some(
        (f"{sheet.headings[column]} (round {round_})" for column, round_ in rounds.items()), 6
    )
    notice(
        f"{sheet.name}: {len(places)} rows give the chances of winning in {snapshot.season}: {read_as}."
    )
    a, b = field.positions(forecasts.TeamA), field.positions(forecasts.TeamB)
    changed = (a >= 0) & (b >= 0) & (moved[a, b] != from_log_odds(odds)[a, b])
    return pd.Series(moved[a, b], forecasts.index).where(changed)


def _rounds(sheet: Sheet, prices: pd.DataFrame, odds: list[str]) -> dict[str, int]:
    """The round that each column is about. S16 may mean reaching or winning it, so in a full table totals decide."""
    prices = prices.dropna(axis=1, how="all")
    rounds = {
        str(column): list(ROUNDS).index(column) if column in ROUNDS else 6 for column in prices
    }
    if len(rounds) > 1 and not odds and prices.count().min() >= 0.9 * len(prices):
        rounds = {str(column): 6 - round(np.log2(total)) for column, total in prices.sum().items()}
        rounds = {
            column: round_ for column, round_ in rounds.items() if round_ != 0
        }  # reaching round 1
    if not set(rounds.values()) <= set(range(1, 7)) or len(set(rounds.values())) < len(rounds):
        raise MmkitError(
            f"{sheet.name} does not show which round each column is for. List the whole field, or head the "
            "chances of winning each round Round1 to Round6."
        )
    return dict(sorted(rounds.items(), key=lambda item: item[1]))


def _without_margin(sheet: Sheet, column: str, by_game: Floats, odds: bool) -> Range:
    """Fair chances, from firm prices, all prices, and the chances by scores at which other places count."""
    firm, prices, sane = by_game
    is_firm = ~np.isnan(firm)
    prices = np.where(is_firm, firm, np.nan_to_num(prices, nan=1))
    listed, rest = (
        np.nansum(firm, axis=1),
        np.where(is_firm, 0, np.minimum(sane, prices)).sum(axis=1),
    )
    # Part of a board leaves room for the other teams, and cannot show its margin by its total.
    partial = (listed < 1) & ((1 - listed <= 5 * rest) | (is_firm.sum(axis=1) <= 1))
    for total in (listed + rest)[~partial]:
        if not SANE_TOTALS[0] <= total <= SANE_TOTALS[1]:
            raise MmkitError(
                f"In {sheet.name}, the chances under {sheet.headings[column]} add up to {total:.0%} among teams of "
                "which only one can win. Lines for single games need a column called Opponent."
            )
    power = fair_power(prices, np.where(is_firm, 1, sane))
    if odds:
        power = np.where(partial, np.where(rest > 0.5, USUAL_POWER, np.maximum(power, 1)), power)
    else:
        power = np.where(partial, 1, power)
    fair = prices ** power[:, None]
    return Range(np.where(is_firm, fair, 0).ravel(), fair.ravel())


def _by_scores(tree: Tree, snapshot: Snapshot) -> Floats:
    ratings = points_ratings(snapshot)[tree.field.teams].to_numpy()
    return chances_of_winning(tree, log_odds(from_margins(ratings[:, None] - ratings, GAME_SPREAD)))


def _absurd_places(market: Range, sane: Floats) -> list[int]:
    too_likely = (market.low > CONTENDER) & (market.low > MOST_ABOVE * sane)
    too_long = (sane > CONTENDER) & (sane > MOST_BELOW * market.high)
    return np.flatnonzero(too_likely | too_long).tolist()
