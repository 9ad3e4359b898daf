"""The forecast that a market for the title, or for each round, implies."""

import numpy as np
import pandas as pd

from mmkit.data.forecast import Floats, Forecast, from_log_odds, from_margins, log_odds
from mmkit.data.snapshot import Snapshot
from mmkit.errors import MmkitError, some
from mmkit.files.cells import Sheet
from mmkit.files.names import TeamNames
from mmkit.markets import sense
from mmkit.markets.boards import places_of, read_board
from mmkit.markets.columns import ROUNDS
from mmkit.markets.lines import require_field
from mmkit.markets.prices import fair_power, refuse_wrong_unit
from mmkit.markets.strengths import Range, agree, chances_of_winning
from mmkit.markets.timing import current_prices
from mmkit.notes import notice
from mmkit.tournament.tree import Tree

USUAL_POWER = 1.1  # for a list too short to show its margin; the title odds of 2014-2022 had 1.05 to 1.25
SANE_TOTALS = (0.75, 3.0)  # the title odds of 2005 add up to 2.4
CONTENDER = 0.05
# How many times a contender's price may be above, or below, the chance that the season's scores give.
MOST_ABOVE, MOST_BELOW = 200, 20


def futures_chances(
    sheet: Sheet, forecasts: pd.DataFrame, snapshot: Snapshot, names: TeamNames
) -> "pd.Series[float]":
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
    read_as = some((f"{sheet.headings[column]} (round {round_})" for column, round_ in rounds.items()), 6)
    notice(f"{sheet.name}: {len(places)} rows give the chances of winning in {snapshot.season}: {read_as}.")
    a, b = field.positions(forecasts.TeamA), field.positions(forecasts.TeamB)
    changed = (a >= 0) & (b >= 0) & (moved[a, b] != from_log_odds(odds)[a, b])
    return pd.Series(moved[a, b], forecasts.index).where(changed)


def _rounds(sheet: Sheet, prices: pd.DataFrame, odds: list[str]) -> dict[str, int]:
    """The round that each column is about. S16 may mean reaching or winning it, so in a full table totals decide."""
    prices = prices.dropna(axis=1, how="all")
    rounds = {str(column): list(ROUNDS).index(column) if column in ROUNDS else 6 for column in prices}
    if len(rounds) > 1 and not odds and prices.count().min() >= 0.9 * len(prices):
        rounds = {str(column): 6 - round(np.log2(total)) for column, total in prices.sum().items()}
        rounds = {column: round_ for column, round_ in rounds.items() if round_ != 0}  # reaching round 1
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
    listed, rest = np.nansum(firm, axis=1), np.where(is_firm, 0, np.minimum(sane, prices)).sum(axis=1)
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
    ratings = sense.points_ratings(snapshot)[tree.field.teams].to_numpy()
    return chances_of_winning(tree, log_odds(from_margins(ratings[:, None] - ratings, sense.GAME_SPREAD)))


def _absurd_places(market: Range, sane: Floats) -> list[int]:
    too_likely = (market.low > CONTENDER) & (market.low > MOST_ABOVE * sane)
    too_long = (sane > CONTENDER) & (sane > MOST_BELOW * market.high)
    return np.flatnonzero(too_likely | too_long).tolist()
