"""Lines for single games: spreads, moneylines and plain chances.

Every kind of price becomes the points by which it favours its row's first team. So prices can be
checked against each other, and against the margin that the season's scores suggest.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from mmkit.data.calendar import name_day
from mmkit.data.field import PLAY_IN, Field
from mmkit.data.forecast import from_margins, to_margins
from mmkit.data.league import League
from mmkit.data.ratings import plain_ratings
from mmkit.data.snapshot import Snapshot
from mmkit.errors import MmkitError, some
from mmkit.markets.columns import labels
from mmkit.markets.headings import FAVOURITE
from mmkit.markets.prices import (
    MARGIN_SD,
    break_even,
    fair_power,
    plain_chances,
    quoted,
    refuse_wrong_unit,
    require_field,
)
from mmkit.markets.reading import read_market
from mmkit.markets.timing import SUPERSEDED, day_numbers, live_lines, superseded, untimely_lines
from mmkit.notes import notice, warn
from mmkit.tables.files import TableSource
from mmkit.tables.headers import plain
from mmkit.tables.names import TeamNames
from mmkit.tables.reader import genders_of, seasons_of
from mmkit.tables.sheet import Sheet

# These are all in points.
WIDEST_SPREAD = 80
WIDEST_MONEYLINE = 20  # moneylines stop growing at about this
CLEAR_FAVOURITE = 1.5
SAME_GAME = 6  # bookmakers and days differ by less
WRONG_SIGN_GAP = 12  # between a line and a forecast that favour opposite teams
ABSURD_GAP = 20  # between any line and a forecast
BLOWOUT = 25  # beyond this margin, a chance no longer tells how many points it stands for

# The two sides' break-even chances add up to the usual total, give or take the leeway.
USUAL_TOTAL = 1.1
TOTAL_LEEWAY = 0.2
# A file's signs are reversed if its lines times the expected margins add up to less than this,
# and also to less than this share of what they would be if all had the right sign.
REVERSED_TOTAL = -40
REVERSED_SHARE = -0.8
MOST_WRONG_SIGNS = 0.02  # of a season's lines; a stray typo or two is far below this
# Men's and women's teams share names, and two schools' teams sometimes meet on the same day.
MOST_COINCIDENCES = 0.25  # of one gender's lines, which match a game of the other's

GAME = ["Season", "DayNum", "TeamA", "TeamB"]
PLAY_IN_WINNER = r"(?i)^(?:winner of )?(?P<First>[^/]+)/(?P<Second>[^/]+?)(?: winner)?$"
UNDECIDED = r"(?i)tb[ad]|.*\bwinner\b.*"
SIGNS = "A negative Spread or a positive Margin favours the first team"


def opening_lines(sheet: Sheet, snapshot: Snapshot, names: TeamNames, sigma: float) -> pd.DataFrame:
    """Find the market's chances in the play-ins and the first round.

    A line for a later round was set once the games before it were over, so it knows how they
    went. A line against a play-in's winner tells who won that, but moves only the first-round
    pair, so it cannot help the forecast of any game already played.

    Parameters
    ----------
    sheet : Sheet
        From `read_market`, with only the snapshot's season and gender.
    snapshot : Snapshot
        It gives the field, the calendar, and the scores by which absurd lines are refused.
    names : TeamNames
        The snapshot's, with any aliases.
    sigma : float
        The standard deviation of a margin, such as `MARGIN_SD`.

    Returns
    -------
    DataFrame
        Team and Opponent as IDs, and Team's Chance, for each line. A notice names any other row.
    """
    field = require_field(sheet, snapshot)
    untimely = untimely_lines(sheet, snapshot)
    timely = sheet.only(~untimely)
    timely.refuse(timely.empty("Team") | timely.empty("Opponent"), "a team is missing")
    timely, second_teams = _split_play_ins(timely, names, field)

    points = _points_by_kind(timely, names, sigma)
    unpriced = points.isna().all(axis=1)
    strangers = _between_strangers(timely.only(~unpriced), names, field)
    known = timely.only(_among(timely, strangers.index[~strangers]))
    teams = names.ids_of(known, ["Team", "Opponent"]).astype("int64")
    timely.refuse(teams.Team == teams.Opponent, "a team plays itself")

    rounds = pd.Series(field.round_of(teams.Team, teams.Opponent), teams.index)
    games = teams.min(axis=1).astype(str) + " " + teams.max(axis=1).astype(str)
    is_old = superseded(known, snapshot, games)
    unused = {
        "not dated between Selection Sunday and the start of its opening game": untimely,
        "no line": unpriced,
        "no team in the field has such a name": strangers,
        f"a team is outside the {snapshot.season} field": rounds < PLAY_IN,
        "the teams do not meet in a play-in or round 1": rounds > 1,
        SUPERSEDED: is_old,
    }
    sheet.name_unused(unused, "Team", "Opponent")
    teams = teams[rounds.between(PLAY_IN, 1) & ~is_old]
    points = points.loc[teams.index]
    sheet = sheet.only(_among(sheet, teams.index))

    margins = _most_exact(points)
    _refuse_contradictions(sheet, teams, points)
    _refuse_unlike_scores(sheet, teams, margins, snapshot)

    lines = teams.assign(Chance=from_margins(margins, sigma))
    if "Market" in sheet.cells:
        lines = lines[_is_most_exact_of_its_book(sheet, points, games)]
    if priced := games[lines.index].nunique():
        notice(
            f"{sheet.name}: lines are used for {priced} of the {snapshot.gender}'s games of "
            f"{snapshot.season}."
        )
    copies = [lines.assign(**{side: second}).dropna() for side, second in second_teams.items()]
    return pd.concat([lines, *copies]).astype(teams.dtypes)


def game_lines(
    file: TableSource, league: League, games: pd.DataFrame, aliases: TableSource | None = None
) -> pd.Series[float]:
    """Find the market's chance in each of some games, from a file of dated lines.

    No result is looked at. A notice names the rows of the games' seasons that go unused.

    Parameters
    ----------
    file : path or DataFrame
        With Team, Opponent, Date and a price.
    league : League
        One gender's data.
    games : DataFrame
        Season, DayNum, TeamA, TeamB, and Pred: a forecast by which to notice wrong signs.
    aliases : path or DataFrame, optional
        Your own names for teams.

    Returns
    -------
    Series of float
        TeamA's chance, with the index of `games`. It is NaN where no line can be trusted.

    Examples
    --------
    >>> import pandas as pd
    >>> league = mmkit.simulate()["men"]
    >>> played = league.table("games").query("Season == 2027").tail(1)
    >>> games = played.assign(TeamA=played.WTeamID, TeamB=played.LTeamID, Pred=0.5)
    >>> lines = pd.DataFrame(
    ...     {"Team": games.TeamA, "Opponent": games.TeamB, "Date": "2027-03-14", "Spread": -11}
    ... )
    >>> mmkit.markets.game_lines(lines, league, games).round(2).tolist()
    [0.84]
    """
    sheet = read_market(file)
    for column in ("Opponent", "Date"):
        if column not in sheet.cells:
            raise sheet.missing(column)
    if "Gender" in sheet.cells:
        sheet = sheet.only(genders_of(sheet, "Team") == league.gender)

    seasons = seasons_of(sheet)
    sheet = sheet.only(seasons.isin(games.Season))
    names = TeamNames(league, aliases)
    lines = _dated_lines(sheet, seasons[sheet.cells.index], league, names)
    identified = lines.dropna(subset=GAME)
    if not _fit_the_league(identified, league):
        notice(f"{sheet.name} has no lines for these {league.gender}'s games.")
        return pd.Series(np.nan, games.index)

    usable = _in_both_orders(identified[~identified.Live]).dropna()
    numbered = games[[*GAME, "Pred"]].assign(Game=range(len(games)))
    found = numbered.merge(usable)

    first = games.DayNum.min()
    last = games.DayNum.max()
    latest = league.snapshot(games.Season.max())  # the dates shift a little from year to year
    scored = f"{name_day(latest, first)} to {name_day(latest, last)} in {latest.season}"
    unused = {
        f"not on the days scored ({scored})": ~lines.DayNum.between(first, last),
        "updated after the game began": lines.Live,
        "no line": lines.Points.isna(),
        "a name is no Division I team's": lines.TeamA.isna() | lines.TeamB.isna(),
        "no such game is scored on that day": ~lines.Row.isin(found.Row),
    }
    sheet.name_unused(unused, "Team", "Opponent")

    found = found.assign(Expected=to_margins(found.Pred, MARGIN_SD))
    trusted = _without_doubtful_lines(sheet, _without_seasons_of_wrong_signs(sheet, found))
    points = trusted.groupby("Game").Points.mean().reindex(numbered.Game)
    return pd.Series(from_margins(points, MARGIN_SD), games.index)


# From a row's prices to points.


def _points_by_kind(sheet: Sheet, names: TeamNames, sigma: float) -> pd.DataFrame:
    """The points by which each kind of price favours Team, with the most exact kind first."""
    for column in sheet.cells.columns.intersection(["Margin", "Spread"]):
        percent = sheet.text(column).str.endswith("%")
        sheet.refuse(percent, f"{column} is in points. Head a column of chances Chance", column)
    margin = quoted(sheet, "Margin")
    spread = -quoted(sheet, "Spread")

    points = pd.DataFrame(index=sheet.cells.index)
    points["Chance"] = to_margins(_stated_chances(sheet), sigma)
    points["Moneyline"] = to_margins(_moneyline_chances(sheet), sigma)

    sign = _sign_of_favourite(sheet, names)
    if sign is not None:
        for_favourite = points.mul(sign, axis=0).min(axis=1)
        sheet.refuse(for_favourite < -CLEAR_FAVOURITE, "the price makes the favourite an underdog")
        margin = sign * margin.abs()
        spread = sign * spread.abs()
    return points.assign(Margin=margin, Spread=spread)


def _most_exact(points: pd.DataFrame) -> pd.Series[float]:
    """Each row's first kind of price that is not missing."""
    return points.bfill(axis=1).iloc[:, 0]


def _is_most_exact_of_its_book(
    sheet: Sheet, points: pd.DataFrame, games: pd.Series[str]
) -> pd.Series[bool]:
    """Where a bookmaker's kinds of price have a row each, they rank as they do within a row."""
    kinds = pd.Series(points.notna().to_numpy().argmax(axis=1), points.index)
    return kinds == kinds.groupby([games, labels(sheet, "Book")]).transform("min")


def _stated_chances(sheet: Sheet) -> pd.Series[float]:
    if "Chance" not in sheet.cells:
        return pd.Series(np.nan, sheet.cells.index)
    if "OpponentChance" not in sheet.cells:
        return plain_chances(sheet, ["Chance"]).Chance

    both = plain_chances(sheet, ["Chance", "OpponentChance"])
    fair = _fair_chances(sheet, both, "chances")
    return fair.fillna(both.Chance).fillna(1 - both.OpponentChance)


def _moneyline_chances(sheet: Sheet) -> pd.Series[float]:
    own = "Moneyline" if "Moneyline" in sheet.cells else "Odds"
    others = [column for column in ("Spread", "Margin", "Chance") if column in sheet.cells]
    if own not in sheet.cells or "OpponentMoneyline" not in sheet.cells:
        if own in sheet.cells and not others:
            raise sheet.missing("OpponentMoneyline")
        return pd.Series(np.nan, sheet.cells.index)

    both = break_even(sheet, [own, "OpponentMoneyline"])
    # Books stop offering a big favourite's moneyline, but leave the spread.
    alone = both.count(axis=1) == 1
    for column in others:
        alone &= quoted(sheet, column).isna()
    sheet.refuse(alone, "a moneyline needs the other team's too, or a spread")
    return _fair_chances(sheet, both, "moneylines")


def _fair_chances(sheet: Sheet, both: pd.DataFrame, kind: str) -> pd.Series[float]:
    """The first side's chance without the bookmaker's vig; NaN unless both have a price."""
    total = both.sum(axis=1, skipna=False)
    unlikely = (total - USUAL_TOTAL).abs() > TOTAL_LEEWAY
    sheet.refuse(unlikely, f"the two {kind} cannot be for one game")

    fair = both.iloc[:, 0] ** fair_power(both.to_numpy())
    return fair.where(total.notna())


def _sign_of_favourite(sheet: Sheet, names: TeamNames) -> pd.Series[int] | None:
    """Where a column names the favourite: 1 if that is Team, -1 if Opponent, and 0 if neither."""
    column = _column_of_favourites(sheet)
    if column is None:
        return None

    favourite = names.match(sheet.text(column)).fillna(0)
    is_team = favourite == names.match(sheet.text("Team")).fillna(0)
    is_opponent = favourite == names.match(sheet.text("Opponent")).fillna(0)

    is_level = quoted(sheet, "Spread").fillna(quoted(sheet, "Margin")).fillna(0) == 0
    neither = ~is_team & ~is_opponent
    sheet.refuse(neither & ~is_level, "the favourite is neither of the teams", column)
    return pd.Series(-1, sheet.cells.index).mask(is_team, 1).mask(neither, 0)


def _column_of_favourites(sheet: Sheet) -> str | None:
    """It goes by the file's own heading, since we may have renamed it Team."""
    columns = map(str, sheet.cells)
    by_heading = {plain(sheet.headings.get(column, column)): column for column in columns}
    for heading in map(plain, FAVOURITE):
        if heading in by_heading:
            return by_heading[heading]
    return None


def _wrong_sign(lines: pd.Series[float], expected: pd.Series[float]) -> pd.Series[bool]:
    """The lines that are far from the expected margins, and would be nearer with the other sign."""
    opposite = lines * expected < 0
    return opposite & ((lines - expected).abs() > WRONG_SIGN_GAP)


def _absurd(lines: pd.Series[float], expected: pd.Series[float]) -> pd.Series[bool]:
    """The lines that no bookmaker would have set."""
    far = (lines - expected).abs() > ABSURD_GAP
    blowout = (lines.abs() > BLOWOUT) & (expected.abs() > BLOWOUT)
    return _wrong_sign(lines, expected) | (far & ~blowout)


def _among(sheet: Sheet, rows: pd.Index[int] | pd.Series[int]) -> pd.Series[bool]:
    return sheet.cells.index.to_series().isin(rows)


# The tournament's opening games, where a doubtful line is refused.


def _split_play_ins(
    sheet: Sheet, names: TeamNames, field: Field
) -> tuple[Sheet, dict[str, pd.Series[int]]]:
    """Where a side is "Texas/NC State", keep the first name. Give the second's ID, by side."""
    cells = sheet.cells.copy()
    second_teams = {}
    for side in ("Team", "Opponent"):
        halves = sheet.text(side).str.extract(PLAY_IN_WINNER).dropna()
        first = names.match(halves.First).fillna(0).astype("int64")
        second = names.match(halves.Second).fillna(0).astype("int64")
        is_play_in = field.round_of(first, second) == PLAY_IN
        if is_play_in.any():
            cells[side] = halves.First[is_play_in].combine_first(sheet.text(side))
            second_teams[side] = second[is_play_in]
    return replace(sheet, cells=cells), second_teams


def _between_strangers(sheet: Sheet, names: TeamNames, field: Field) -> pd.Series[bool]:
    """The rows that have an unknown name, and cannot be about a game of the tournament."""
    sides = ["Team", "Opponent"]
    for side in sides:
        sheet.refuse_errors(side)
    cells = pd.concat({side: sheet.text(side) for side in sides})
    teams = names.match(cells)
    is_outside = names.strangers(cells) | (teams.notna() & ~teams.isin(field.teams))
    is_undecided = cells.str.fullmatch(UNDECIDED) & teams.isna()

    def either(holds: pd.Series[bool]) -> pd.Series[bool]:
        return holds.groupby(level=1).any().reindex(sheet.cells.index).astype(bool)

    # Whoever a seeded team plays in these days is in the field, however the name is written.
    is_elsewhere = either(is_outside) & ~either(teams.isin(field.teams))
    return either(teams.isna()) & (is_elsewhere | either(is_undecided))


def _refuse_contradictions(sheet: Sheet, teams: pd.DataFrame, points: pd.DataFrame) -> None:
    """Compare all the prices for each game, within a row and between rows."""
    widest = points[["Margin", "Spread"]].abs().max(axis=1)
    sheet.refuse(widest > WIDEST_SPREAD, f"a spread is at most {WIDEST_SPREAD} points")

    # Two rows for a game may list its teams in opposite orders.
    comparable = points.clip(-WIDEST_MONEYLINE, WIDEST_MONEYLINE)
    for_lower_id = comparable.mul(np.sign(teams.Opponent - teams.Team), axis=0)
    game = [teams.min(axis=1), teams.max(axis=1)]
    least = for_lower_id.min(axis=1).groupby(game).transform("min")
    most = for_lower_id.max(axis=1).groupby(game).transform("max")

    opposite = (least <= -CLEAR_FAVOURITE) & (most >= CLEAR_FAVOURITE)
    sheet.refuse(opposite, f"prices for one game favour opposite teams. {SIGNS}")
    sheet.refuse(most - least > SAME_GAME, f"prices for one game are over {SAME_GAME} points apart")


def _refuse_unlike_scores(
    sheet: Sheet, teams: pd.DataFrame, lines: pd.Series[float], snapshot: Snapshot
) -> None:
    """Compare the lines with a plain rating. The forecast itself may be anything."""
    ratings = plain_ratings(snapshot.games, snapshot.teams)
    expected = teams.Team.map(ratings) - teams.Opponent.map(ratings)
    if "Chance" in sheet.cells:
        by_scores = pd.Series(from_margins(expected, MARGIN_SD), expected.index)
        refuse_wrong_unit(sheet, "Chance", by_scores, read_as_odds=False)

    agreement = lines * expected
    reversed_below = min(REVERSED_TOTAL, REVERSED_SHARE * agreement.abs().sum())
    if len(lines) > 1 and agreement.sum() < reversed_below:
        raise MmkitError(
            f"The lines in {sheet.name} favour the underdogs, so their sign looks reversed. "
            f"{SIGNS}: rename the column."
        )

    absurd = _absurd(lines, expected)
    if absurd.any():
        row = absurd.index[absurd][0]
        sheet.refuse(
            absurd,
            f"far from any sane line. It expects {sheet.text('Team')[row]} to finish "
            f"{lines[row]:+.1f} points against {sheet.text('Opponent')[row]}, where the season's "
            f"scores say {expected[row]:+.0f}. {SIGNS}. If you mean it, use `override`",
        )


# Whole seasons of dated lines, where a doubtful one is left out.


def _dated_lines(
    sheet: Sheet, seasons: pd.Series[int], league: League, names: TeamNames
) -> pd.DataFrame:
    """Each Row's game and Points, and whether it was taken Live."""
    days = pd.Series(np.nan, sheet.cells.index)
    live = pd.Series(False, sheet.cells.index)
    for season in seasons.unique().tolist():
        own = sheet.only(seasons == season)
        snapshot = league.snapshot(season)
        days.update(day_numbers(own, snapshot, "Date"))
        live.loc[own.cells.index] = live_lines(own, snapshot)

    return pd.DataFrame(
        {
            "Row": sheet.cells.index,
            "Season": seasons,
            "DayNum": days,
            "Live": live,
            "TeamA": names.match(sheet.text("Team"), seasons),
            "TeamB": names.match(sheet.text("Opponent"), seasons),
            "Points": _most_exact(_points_by_kind(sheet, names, MARGIN_SD)),
        }
    )


def _fit_the_league(lines: pd.DataFrame, league: League) -> bool:
    """Whether the lines are for this gender's games."""
    played = league.table("games").rename(columns={"WTeamID": "TeamA", "LTeamID": "TeamB"})
    matches = _in_both_orders(lines).merge(played[GAME])
    return len(matches) > MOST_COINCIDENCES * len(lines)


def _in_both_orders(lines: pd.DataFrame) -> pd.DataFrame:
    swapped = lines.assign(TeamA=lines.TeamB, TeamB=lines.TeamA, Points=-lines.Points)
    return pd.concat([lines, swapped]).astype(dict.fromkeys(GAME, "int64"))


def _without_seasons_of_wrong_signs(sheet: Sheet, lines: pd.DataFrame) -> pd.DataFrame:
    """Such a season goes whole: in its close games, nothing tells which lines are wrong."""
    wrong = _wrong_sign(lines.Points, lines.Expected)
    shares = wrong.groupby(lines.Season).mean()
    seasons = shares.index[shares > MOST_WRONG_SIGNS]
    for season in seasons:
        rows = lines.Row[wrong & (lines.Season == season)].sort_values()
        warn(
            f"{sheet.name}: {season} is left out, as {shares[season]:.0%} of its lines plainly "
            f"have the wrong sign (rows {some(rows)}). {SIGNS}."
        )
    return lines[~lines.Season.isin(seasons)]


def _without_doubtful_lines(sheet: Sheet, lines: pd.DataFrame) -> pd.DataFrame:
    same_game = lines.groupby("Game").Points
    disagree = same_game.transform("max") - same_game.transform("min") > SAME_GAME
    absurd = _absurd(lines.Points, lines.Expected) & ~disagree

    sheet.name_unused({"lines for one game disagree": _among(sheet, lines.Row[disagree])})
    sheet.name_unused({"far from any sane line": _among(sheet, lines.Row[absurd])})
    return lines[~disagree & ~absurd]
