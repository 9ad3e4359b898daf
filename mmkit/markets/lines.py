"""Lines for single games: spreads, moneylines and plain chances."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from mmkit.data.field import Field
from mmkit.data.forecast import from_margins
from mmkit.data.league import League
from mmkit.data.snapshot import Snapshot
from mmkit.errors import MmkitError, some
from mmkit.markets.prices import (
    GAME_SPREAD,
    absurd,
    break_even,
    fair_power,
    mirrored,
    plain_chances,
    points_ratings,
    quoted,
    refuse_wrong_unit,
    to_points,
)
from mmkit.markets.reading import FAVOURITE, read_market
from mmkit.markets.timing import day_numbers, set_in_play, untimely_lines
from mmkit.notes import notice, warn
from mmkit.tables.files import TableSource
from mmkit.tables.headers import plain
from mmkit.tables.names import TeamNames
from mmkit.tables.scope import genders_of, seasons_of
from mmkit.tables.sheet import Sheet

WIDEST_SPREAD = 80
SAME_GAME = 6  # points; bookmakers and days differ by less
CLEAR_FAVOURITE = 1.5  # points
EITHER = r"(?i)^(?:winner of )?([^/]+)/([^/]+?)(?: winner)?$"
SIGNS = "A negative Spread or a positive Margin favours the first team"


def opening_lines(sheet: Sheet, snapshot: Snapshot, names: TeamNames, sigma: float) -> pd.DataFrame:
    """Team, Opponent and Chance for one season's play-ins and first round. Any other row is named.

    A line for a later round was set once the games before it were over, so it knows how they went. A line
    against a play-in's winner tells who won that, but moves only the first-round pair, so it cannot help
    the forecast of any game already played.
    """
    field = require_field(sheet, snapshot)
    untimely = untimely_lines(sheet, snapshot)
    dated = sheet.only(~untimely)
    dated.refuse(dated.empty("Team") | dated.empty("Opponent"), "a team is missing")
    dated, partners = _first_of_each_play_in(dated, names, field)
    points = quotes(dated, names, sigma)
    unpriced = points.isna().all(axis=1)
    teams = names.ids_of(dated.only(~unpriced), ["Team", "Opponent"]).astype("int64")
    dated.refuse(teams.Team == teams.Opponent, "a team plays itself")
    rounds = pd.Series(field.round_of(teams.Team, teams.Opponent), teams.index)
    unused = {
        "not dated between Selection Sunday and the start of its opening game": untimely,
        "no line": unpriced,
        f"a team is outside the {snapshot.season} field": rounds < 0,
        "the teams do not meet in a play-in or round 1": rounds > 1,
    }
    sheet.name_unused(unused, "Team", "Opponent")
    teams = teams[rounds.between(0, 1)]
    sheet, points = (
        sheet.only(sheet.cells.index.to_series().isin(teams.index)),
        points.loc[teams.index],
    )

    _refuse_contradictions(sheet, teams, points)
    ratings = points_ratings(snapshot)
    expected = teams.Team.map(ratings) - teams.Opponent.map(ratings)
    if "Chance" in sheet.cells:
        sane = pd.Series(from_margins(expected, GAME_SPREAD), expected.index)
        refuse_wrong_unit(sheet, "Chance", sane, read_as_odds=False)
    line = best_quote(points)
    _refuse_nonsense(sheet, line, expected)
    lines = teams.assign(Chance=from_margins(line, sigma))
    others = [lines.assign(**{side: partner}).dropna() for side, partner in partners.items()]
    return pd.concat([lines, *others]).astype(teams.dtypes)


def _first_of_each_play_in(
    sheet: Sheet, names: TeamNames, field: Field
) -> tuple[Sheet, dict[str, pd.Series[int]]]:
    """Books list a play-in's winner as "Texas/NC State". Keep the first name, and give the second's ID."""
    cells, partners = sheet.cells.copy(), {}
    for side in ("Team", "Opponent"):
        both = sheet.text(side).str.extract(EITHER).dropna()
        first, second = (names.match(both[half]).fillna(0).astype("int64") for half in both)
        if (meet := field.round_of(first, second) == 0).any():
            cells[side], partners[side] = (
                both[0][meet].combine_first(sheet.text(side)),
                second[meet],
            )
    return replace(sheet, cells=cells), partners


def require_field(sheet: Sheet, snapshot: Snapshot) -> Field:
    if snapshot.field is None:
        raise MmkitError(f"{sheet.name} needs the {snapshot.season} seeds, to tell who meets whom.")
    return snapshot.field


def quotes(sheet: Sheet, names: TeamNames, sigma: float) -> pd.DataFrame:
    """The points by which each kind of price in a row favours its first team, the most exact kind first."""
    for column in sheet.cells.columns.intersection(["Margin", "Spread"]):
        percent = sheet.text(column).str.endswith("%")
        sheet.refuse(percent, f"{column} is in points. Head a column of chances Chance", column)
    margin, spread = quoted(sheet, "Margin"), -quoted(sheet, "Spread")
    chances = {"chance": _chances(sheet), "moneylines": _moneylines(sheet)}
    points = pd.DataFrame({kind: to_points(chance, sigma) for kind, chance in chances.items()})
    if (side := _favoured_side(sheet, names)) is not None:
        upset = points.mul(side, axis=0).min(axis=1) < -CLEAR_FAVOURITE
        sheet.refuse(upset, "the price makes the favourite an underdog")
        margin, spread = side * margin.abs(), side * spread.abs()
    return points.assign(margin=margin, spread=spread)


def best_quote(points: pd.DataFrame) -> pd.Series[float]:
    return points.bfill(axis=1).iloc[:, 0]


def _favoured_side(sheet: Sheet, names: TeamNames) -> pd.Series[int] | None:
    """Where a column names the favourite: 1 if that is the first team, -1 if its opponent."""
    headings = {
        plain(sheet.headings.get(column, column)): column for column in map(str, sheet.cells)
    }
    column = next((headings[word] for word in map(plain, FAVOURITE) if word in headings), None)
    if column is None:
        return None
    favourite, team, opponent = (
        names.match(sheet.text(each)).fillna(0) for each in (column, "Team", "Opponent")
    )
    level = quoted(sheet, "Spread").fillna(quoted(sheet, "Margin")).fillna(0) == 0
    neither = (favourite != team) & (favourite != opponent)
    sheet.refuse(neither & ~level, "the favourite is neither of the teams", column)
    return pd.Series(np.select([neither, favourite == team], [0, 1], -1), sheet.cells.index)


def _moneylines(sheet: Sheet) -> pd.Series[float]:
    own = next((column for column in ("Moneyline", "Odds") if column in sheet.cells), None)
    if own is None or "OpponentMoneyline" not in sheet.cells:
        if own and not {"Spread", "Margin", "Chance"} & set(sheet.cells):
            raise sheet.missing("OpponentMoneyline")
        return pd.Series(np.nan, sheet.cells.index)
    prices = break_even(sheet, [own, "OpponentMoneyline"])
    # Books take a big favourite's moneyline off the board, and leave the spread.
    others = [quoted(sheet, column) for column in ("Spread", "Margin", "Chance")]
    alone = (prices.count(axis=1) == 1) & pd.concat(others, axis=1).isna().all(axis=1)
    sheet.refuse(alone, "a moneyline needs the other team's too, or a spread")
    return _fair(sheet, prices, "moneylines")


def _chances(sheet: Sheet) -> pd.Series[float]:
    if "Chance" not in sheet.cells:
        return pd.Series(np.nan, sheet.cells.index)
    if "OpponentChance" not in sheet.cells:
        return plain_chances(sheet, ["Chance"]).Chance
    both = plain_chances(sheet, ["Chance", "OpponentChance"])
    return _fair(sheet, both, "chances").fillna(both.Chance).fillna(1 - both.OpponentChance)


def _fair(sheet: Sheet, prices: pd.DataFrame, kind: str) -> pd.Series[float]:
    total = prices.sum(axis=1, skipna=False)
    sheet.refuse((total - 1.1).abs() > 0.2, f"the two {kind} cannot be for one game")
    return (prices.iloc[:, 0] ** fair_power(prices.to_numpy())).where(total.notna())


def _refuse_contradictions(sheet: Sheet, teams: pd.DataFrame, points: pd.DataFrame) -> None:
    """Compare all the prices for each game, within a row and between rows."""
    too_wide = points[["margin", "spread"]].abs().max(axis=1) > WIDEST_SPREAD
    sheet.refuse(too_wide, f"a spread is at most {WIDEST_SPREAD} points")
    # Moneylines stop growing at about 20 points.
    for_lower_id = points.clip(-20, 20).mul(np.sign(teams.Opponent - teams.Team), axis=0)
    game = [teams.min(axis=1), teams.max(axis=1)]
    least = for_lower_id.min(axis=1).groupby(game).transform("min")
    most = for_lower_id.max(axis=1).groupby(game).transform("max")
    opposite = (least <= -CLEAR_FAVOURITE) & (most >= CLEAR_FAVOURITE)
    sheet.refuse(opposite, f"prices for one game favour opposite teams. {SIGNS}")
    sheet.refuse(most - least > SAME_GAME, f"prices for one game are over {SAME_GAME} points apart")


def _refuse_nonsense(sheet: Sheet, line: pd.Series[float], expected: pd.Series[float]) -> None:
    agreement = line * expected
    if len(line) > 1 and agreement.sum() < min(-40, -0.8 * agreement.abs().sum()):
        raise MmkitError(
            f"The lines in {sheet.name} favour the underdogs, so their sign looks reversed. {SIGNS}: "
            "rename the column."
        )
    if (wrong := absurd(line, expected)).any():
        row = wrong.index[wrong][0]
        sheet.refuse(
            wrong,
            f"far from any sane line. It expects {sheet.text('Team')[row]} to finish {line[row]:+.1f} points "
            f"against {sheet.text('Opponent')[row]}, where the season's scores say {expected[row]:+.0f}. "
            f"{SIGNS}. If you mean it, use `override`",
        )


GAME = ["Season", "DayNum", "TeamA", "TeamB"]
MOST_MIRRORED = 0.02  # of a season's lines; a stray typo or two is far below this


def game_lines(
    file: TableSource, league: League, games: pd.DataFrame, aliases: TableSource | None = None
) -> pd.Series[float]:
    """The market's chance for TeamA in each of `games`; NaN where it has no line to be trusted.

    `games` has Season, DayNum, TeamA, TeamB and Pred, a forecast by which to notice wrong signs. No result
    is looked at. Rows of the games' seasons that go unused are named.
    """
    sheet = read_market(file)
    for column in ("Opponent", "Date"):
        if column not in sheet.cells:
            raise sheet.missing(column)
    if "Gender" in sheet.cells:
        sheet = sheet.only(genders_of(sheet, "Team") == league.gender)
    seasons, names = seasons_of(sheet), TeamNames(league, aliases)
    sheet = sheet.only(seasons.isin(games.Season))
    lines = _lines(sheet, seasons[sheet.cells.index], league, names)
    # Men's and women's teams share names, and two schools' teams sometimes meet on the same day.
    played = league.table("games").rename(columns={"WTeamID": "TeamA", "LTeamID": "TeamB"})[GAME]
    named = lines.dropna(subset=GAME)
    if len(_both_orders(named).merge(played)) <= len(named) / 4:
        notice(f"{sheet.name} has no lines for these {league.gender}'s games.")
        return pd.Series(np.nan, games.index)

    named = named[~named.InPlay]
    found = (
        games[[*GAME, "Pred"]].assign(Game=range(len(games))).merge(_both_orders(named).dropna())
    )
    first, last = games.DayNum.min(), games.DayNum.max()
    unused = {
        f"not on the days scored, {first}-{last}": ~lines.DayNum.between(first, last),
        "updated after the game began": lines.InPlay,
        "no line": lines.Points.isna(),
        "a name is no Division I team's": lines.TeamA.isna() | lines.TeamB.isna(),
        "no such game is scored on that day": ~lines.Row.isin(found.Row),
    }
    sheet.name_unused(unused, "Team", "Opponent")
    points = _trusted(sheet, found).groupby("Game").Points.mean().reindex(range(len(games)))
    return pd.Series(from_margins(points, GAME_SPREAD), games.index)


def _lines(sheet: Sheet, seasons: pd.Series[int], league: League, names: TeamNames) -> pd.DataFrame:
    days = pd.Series(np.nan, sheet.cells.index)
    in_play = pd.Series(False, sheet.cells.index)
    for season in seasons.unique().tolist():
        own = sheet.only(seasons == season)
        snapshot = league.snapshot(season)
        days.update(day_numbers(own, snapshot))
        in_play.loc[own.cells.index] = set_in_play(own, snapshot)
    return pd.DataFrame(
        {
            "Row": sheet.cells.index,
            "Season": seasons,
            "DayNum": days,
            "InPlay": in_play,
            "TeamA": names.match(sheet.text("Team"), seasons),
            "TeamB": names.match(sheet.text("Opponent"), seasons),
            "Points": best_quote(quotes(sheet, names, GAME_SPREAD)),
        }
    )


def _both_orders(lines: pd.DataFrame) -> pd.DataFrame:
    reverse = lines.assign(TeamA=lines.TeamB, TeamB=lines.TeamA, Points=-lines.Points)
    return pd.concat([lines, reverse]).astype(dict.fromkeys(GAME, "int64"))


def _trusted(sheet: Sheet, found: pd.DataFrame) -> pd.DataFrame:
    """Leave out whole seasons with wrong signs: in their close games, nothing tells which lines are wrong."""
    expected = to_points(found.Pred)
    wrong_sign = mirrored(found.Points, expected)
    shares = wrong_sign.groupby(found.Season).mean()
    for season in shares.index[shares > MOST_MIRRORED]:
        own = found.Season == season
        warn(
            f"{sheet.name}: {season} is left out, as {shares[season]:.0%} of its lines plainly have the wrong "
            f"sign (rows {some(found.Row[own & wrong_sign].sort_values())}). {SIGNS}."
        )
        found, wrong_sign = found[~own], wrong_sign[~own]
    same_game = found.groupby("Game").Points
    at_odds = same_game.transform("max") - same_game.transform("min") > SAME_GAME
    insane = absurd(found.Points, expected[found.index]) & ~at_odds
    for wrong, reason in [
        (at_odds, "lines for one game disagree"),
        (insane, "far from any sane line"),
    ]:
        sheet.leave_out(sheet.cells.index.to_series().isin(found.Row[wrong]), reason)
    return found[~at_odds & ~insane]
