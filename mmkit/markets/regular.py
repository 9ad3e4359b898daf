"""The market's chances in regular-season games, as a benchmark for a backtest."""

import numpy as np
import pandas as pd

from mmkit.data.forecast import from_margins
from mmkit.data.league import League
from mmkit.errors import some
from mmkit.files.cells import Sheet
from mmkit.files.locations import TableSource
from mmkit.files.names import TeamNames
from mmkit.files.scope import genders_of, seasons_of
from mmkit.markets import sense
from mmkit.markets.columns import read_market
from mmkit.markets.lines import SAME_GAME, SIGNS, best_quote, quotes
from mmkit.markets.timing import day_numbers, set_in_play
from mmkit.notes import notice, warn

GAME = ["Season", "DayNum", "TeamA", "TeamB"]
MOST_MIRRORED = 0.02  # of a season's lines; a stray typo or two is far below this


def game_lines(
    file: TableSource, league: League, games: pd.DataFrame, aliases: TableSource | None = None
) -> "pd.Series[float]":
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
    found = games[[*GAME, "Pred"]].assign(Game=range(len(games))).merge(_both_orders(named).dropna())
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
    return pd.Series(from_margins(points, sense.GAME_SPREAD), games.index)


def _lines(sheet: Sheet, seasons: "pd.Series[int]", league: League, names: TeamNames) -> pd.DataFrame:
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
            "Points": best_quote(quotes(sheet, names, sense.GAME_SPREAD)),
        }
    )


def _both_orders(lines: pd.DataFrame) -> pd.DataFrame:
    reverse = lines.assign(TeamA=lines.TeamB, TeamB=lines.TeamA, Points=-lines.Points)
    return pd.concat([lines, reverse]).astype(dict.fromkeys(GAME, "int64"))


def _trusted(sheet: Sheet, found: pd.DataFrame) -> pd.DataFrame:
    """Leave out whole seasons with wrong signs: in their close games, nothing tells which lines are wrong."""
    expected = sense.to_points(found.Pred)
    mirrored = sense.mirrored(found.Points, expected)
    shares = mirrored.groupby(found.Season).mean()
    for season in shares.index[shares > MOST_MIRRORED]:
        own = found.Season == season
        warn(
            f"{sheet.name}: {season} is left out, as {shares[season]:.0%} of its lines plainly have the wrong "
            f"sign (rows {some(found.Row[own & mirrored].sort_values())}). {SIGNS}."
        )
        found, mirrored = found[~own], mirrored[~own]
    same_game = found.groupby("Game").Points
    at_odds = same_game.transform("max") - same_game.transform("min") > SAME_GAME
    absurd = sense.absurd(found.Points, expected[found.index]) & ~at_odds
    for wrong, reason in [(at_odds, "lines for one game disagree"), (absurd, "far from any sane line")]:
        sheet.leave_out(sheet.cells.index.to_series().isin(found.Row[wrong]), reason)
    return found[~at_odds & ~absurd]
