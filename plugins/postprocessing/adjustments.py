"""Points for or against a team, as the user gives them or from an injury report."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

import mmkit

from ..features.lineup import Lineups, lineups
from .injuries import (
    counted_absences,
    has_known_players,
    has_later_news,
    latest_rows,
    value_absences,
)
from .statuses import (
    chances_of_playing,
    ends_the_season,
    tells_of_absence,
    with_noted_statuses,
    with_report_columns,
    without_exempt_players,
)
from .user_files import DATES_AND_SCOPE, assumed_season, check_sigma, gender_of_run, own_rows

REQUIRED = {"Team": ("TeamName", "TeamID", "School", "TeamsName")}
OPTIONAL = {
    "Points": ("Adjustment", "Adjust", "Pts", "Change"),
    "Player": ("PlayerName", "Players", "Athlete", "Name"),
    "Status": ("InjuryStatus", "GameStatus", "CurrentStatus", "Availability", "Designation"),
    "Chance": ("ChanceOfPlaying", "Probability", "Prob"),
    "Injury": ("InjuryType",),
    "Opponent": ("Opp",),  # it shows that a Date is the game's
}
KNOWN = [*REQUIRED, *OPTIONAL, *DATES_AND_SCOPE]
MAY_HOLD_NOTES = ("Player", "Injury", "Updated")  # one headed Update often does
OF_A_PLAYER = ["Player", "Status", "Chance", "Injury"]
NOBODY = r"(?i)no (injur|players|absences)"
POSITIVE = r"\+?[0.,]*[1-9]"

# Points a game. It turns an even game into a 97% one, and `odds` allows a line no further out.
LARGEST_MOVE = 20
LARGEST_HUNCH = 5  # points; more than this beside a Name may well be a scoring average


def adjust(
    forecasts: pd.DataFrame,
    history: pd.DataFrame,
    snapshot: mmkit.Snapshot,
    file: str,
    gender: str | None = None,
    season: int | None = None,
    sigma: float = mmkit.markets.MARGIN_SD,
    aliases_file: str | None = None,
    *,
    run_genders: Sequence[str] = (),
    recipe_features: Sequence[str] = ("lineup",),
) -> ArrayLike:
    """Make teams better or worse by some points a game, or by an injury report's absences.

    An absence that the forecast already has is not counted again.

    Parameters
    ----------
    forecasts, history, snapshot
        As for every `Postprocessor`. The parameters below are its options.
    file : path or DataFrame
        Team and Points, which are negative for an absence. Or Team, Player and Status, if the data
        has players to value them by.
    gender : {"men", "women"}, optional
        For a file that does not say. By default the run's, if it has only one. The players of a
        report without Points show their own.
    season : int, optional
        For a file that does not say. By default the data's latest; a past one is never assumed.
    sigma : float, default 11
        The standard deviation of a game's margin in points, which turns points into chances.
    aliases_file : path, optional
        A table of Alias and Team, for names that Kaggle does not know.
    run_genders : list of str
        The genders that are being forecast. mmkit gives this.
    recipe_features : list of str
        The names of the recipe's features, which tell whether it has `lineup`. mmkit gives this.
    """
    check_sigma(sigma)
    sheet = mmkit.markets.read_dated_sheet(file, REQUIRED, OPTIONAL)
    sheet = _without_class_years(with_report_columns(sheet, KNOWN))
    sheet = _with_a_player_a_row(sheet)
    names = mmkit.TeamNames(snapshot, aliases_file)

    if "Points" in sheet.cells:
        sheet = own_rows(sheet, "Team", snapshot, gender, season, gender_of_run(run_genders))
    elif "Player" in sheet.cells:
        sheet = _own_report(sheet, snapshot, names, gender, season)
    else:
        raise sheet.missing("Points")

    moves = _team_moves(sheet, snapshot, names, with_lineup="lineup" in recipe_features)
    shift = forecasts.TeamA.map(moves).fillna(0) - forecasts.TeamB.map(moves).fillna(0)
    moved = mmkit.from_margins(mmkit.to_margins(forecasts.Pred, sigma) + shift, sigma)
    return np.where(shift == 0, forecasts.Pred, moved)


def _team_moves(
    sheet: mmkit.Sheet, snapshot: mmkit.Snapshot, names: mmkit.TeamNames, with_lineup: bool
) -> pd.Series[float]:
    """The points by which each team moves, from the rows that count."""
    sheet = without_exempt_players(sheet)
    sheet = with_noted_statuses(sheet, _note_columns(sheet), _gains(sheet))
    news = mmkit.markets.News(sheet, snapshot)
    sheet = news.current(lasting=_lasting(sheet, news.known_on, snapshot, names))

    if "Player" in sheet.cells:  # a site reports on every team, while a typed list means each row
        sheet = _without_strangers(sheet, names)
    teams = names.ids(sheet, "Team")
    points = _given_points(sheet)
    sheet = _in_the_field(sheet, teams, snapshot)
    sheet = latest_rows(sheet, teams, news.known_on)

    points = points[sheet.cells.index]
    given = sheet.only(points.notna())
    moves = _given_moves(given, points.dropna())
    if with_lineup:
        moves = _beyond_the_forecast(moves, counted_absences(given, teams, snapshot))
    if points.isna().any():
        report = sheet.only(points.isna())
        players = _lineups(report, snapshot)
        valued = value_absences(report, teams, news.known_on, snapshot, players, with_lineup)
        moves = pd.concat([moves, valued]).sort_index()
    return _totals(sheet, moves.assign(TeamID=teams[moves.index]), names)


def _without_class_years(sheet: mmkit.Sheet) -> mmkit.Sheet:
    """Beside players, a column called Year may hold Fr. and Sr., and then it is no Season."""
    heading = sheet.headings.get("Season", "").lower()
    if "Player" not in sheet.cells or heading not in ("year", "yr"):
        return sheet
    if sheet.text("Season").str.contains(r"\d\d").any():
        return sheet
    return replace(sheet, cells=sheet.cells.drop(columns="Season"))


def _with_a_player_a_row(sheet: mmkit.Sheet) -> mmkit.Sheet:
    """A report may name a team only in its first row, and lists teams that miss nobody."""
    if "Player" not in sheet.cells or "Points" in sheet.cells:
        return sheet
    teams = sheet.text("Team").mask(sheet.empty("Team")).ffill().fillna("")
    sheet = replace(sheet, cells=sheet.cells.assign(Team=teams))

    about_players = sheet.cells.columns.intersection(OF_A_PLAYER)
    says_nothing = pd.concat(map(sheet.empty, about_players), axis=1).all(axis=1)
    nobody = says_nothing | sheet.text("Player").str.match(NOBODY)
    return sheet.leave_out(nobody, "no player is listed", "Team")


def _own_report(
    sheet: mmkit.Sheet,
    snapshot: mmkit.Snapshot,
    names: mmkit.TeamNames,
    gender: str | None,
    season: int | None,
) -> mmkit.Sheet:
    """An injury report's rows for this forecast. Unless it states a gender, its players show it."""
    season = assumed_season(snapshot, season)
    # `own_rows` raises these errors below. That the data has no players must be said first.
    with suppress(mmkit.MmkitError):
        sheet = sheet.only(mmkit.seasons_of(sheet, season) == snapshot.season)
    try:
        sheet = sheet.only(mmkit.genders_of(sheet, "Team", gender) == snapshot.gender)
        states_gender = True
    except mmkit.MmkitError:
        states_gender = False

    if not sheet.cells.empty:
        players = _lineups(sheet, snapshot)
        if not states_gender and not has_known_players(sheet, names, players):
            reason = f"no such player is on these {snapshot.gender}'s teams in {snapshot.season}"
            every_row = pd.Series(True, sheet.cells.index)
            sheet = sheet.leave_out(every_row, reason, "Player", "Team")
    return own_rows(sheet, "Team", snapshot, gender, season, default_gender=snapshot.gender)


def _lineups(sheet: mmkit.Sheet, snapshot: mmkit.Snapshot) -> Lineups:
    if found := snapshot.derive(lineups):
        return found
    raise mmkit.MmkitError(
        f"The data has no {snapshot.gender}'s players of {snapshot.season}, so the absences in "
        f"{sheet.name} cannot be valued. Get the players with `mmkit data download --source espn`, "
        "or give each row's cost under Points, such as -3. If the file is about the other gender, "
        "say so with the option `gender`."
    )


def _note_columns(sheet: mmkit.Sheet) -> list[str]:
    columns = map(str, sheet.cells)
    return [column for column in columns if column in MAY_HOLD_NOTES or column not in KNOWN]


def _gains(sheet: mmkit.Sheet) -> pd.Series[bool]:
    """The rows with positive Points. As text, since a row that is out of date may hold anything."""
    if "Points" not in sheet.cells:
        return pd.Series(False, sheet.cells.index)
    return sheet.text("Points").str.match(POSITIVE)


def _lasting(
    sheet: mmkit.Sheet, known_on: pd.Series[float], snapshot: mmkit.Snapshot, names: mmkit.TeamNames
) -> pd.Series[bool]:
    """The rows that hold for the rest of the season, however old they are."""
    lasting = ends_the_season(sheet, _note_columns(sheet))
    if lasting.any():
        teams = names.match(sheet.text("Team")).fillna(0)
        lasting &= ~has_later_news(sheet, teams, known_on, snapshot)
    return lasting


def _without_strangers(sheet: mmkit.Sheet, names: mmkit.TeamNames) -> mmkit.Sheet:
    named = sheet.text("Team")[~sheet.empty("Team") & ~sheet.errors("Team")]
    strangers = named[names.strangers(named)]
    if len(strangers):
        rows = ", ".join(f"{name} (row {row})" for row, name in strangers.drop_duplicates().items())
        mmkit.warn(f"{sheet.name}: left out, as no team in the field has such a name: {rows}.")
    return sheet.only(~sheet.text("Team").isin(strangers))


def _in_the_field(
    sheet: mmkit.Sheet, teams: pd.Series[int], snapshot: mmkit.Snapshot
) -> mmkit.Sheet:
    whose = f"the {snapshot.gender}'s {snapshot.season}"
    if snapshot.field:
        return sheet.leave_out(~teams.isin(snapshot.field.teams), f"outside {whose} field", "Team")
    return sheet.leave_out(~teams.isin(snapshot.teams), f"not among {whose} teams", "Team")


def _given_points(sheet: mmkit.Sheet) -> pd.Series[float]:
    """Each row's Points; NaN where it names a player and leaves the points to us."""
    if "Points" not in sheet.cells:
        return pd.Series(np.nan, sheet.cells.index)

    points = sheet.numbers("Points", required="Player" not in sheet.cells)
    percent = sheet.text("Points").str.endswith("%")
    sheet.refuse(percent, "Points are points of margin a game, and not a percentage", "Points")

    is_absence = tells_of_absence(sheet, _note_columns(sheet)) | _names_a_player(sheet, points)
    cause = (
        "an absence cannot add Points. Give what the team loses without the player, such as -3, or "
        "rename the column if it holds averages. To make a team better, give only Team and Points"
    )
    sheet.refuse(is_absence & (points > 0), cause, "Points")
    return points


def _names_a_player(sheet: mmkit.Sheet, points: pd.Series[float]) -> pd.Series[bool]:
    """A Name may be a label, such as "hot streak", unless it or its points look like a player's."""
    if "Player" not in sheet.cells:
        return pd.Series(False, sheet.cells.index)

    named = ~sheet.empty("Player")
    if sheet.heading_words("Player") != {"name"} or sheet.heading_words("Points") == {"pts"}:
        return named
    like_a_person = sheet.text("Player").map(_capitalised_words) >= 2
    return named & (like_a_person | (points > LARGEST_HUNCH))


def _capitalised_words(text: str) -> int:
    return sum(word[0].isupper() for word in text.split())


def _given_moves(sheet: mmkit.Sheet, points: pd.Series[float]) -> pd.DataFrame:
    """Each row's Move and its Reason. Points count as far as the player is likely to be missing."""
    playing = chances_of_playing(sheet, required=False)
    moves = points * (1 - playing.Chance.fillna(0))

    reasons = pd.Series("", moves.index, str)
    for row in moves.index:
        who = f"Row {row}"
        if "Player" in sheet.cells:
            who = sheet.text("Player")[row] or who
        if pd.isna(playing.Chance[row]):
            reasons[row] = f"{who} gives {moves[row]:+z.1f}"
        else:
            cost = f"{-moves[row]:z.1f} of {-points[row]:z.1f}"
            reasons[row] = f"{who} ({playing.Status[row]}) costs {cost}"
    return pd.DataFrame({"Move": moves, "Reason": reasons})


def _beyond_the_forecast(moves: pd.DataFrame, counted: pd.Series[float]) -> pd.DataFrame:
    """The user's cost for an absence replaces the one that the forecast has `counted`."""
    moves = moves.copy()
    for row in counted.index:
        moves.loc[row, "Move"] += counted[row]
        moves.loc[row, "Reason"] += f", where the forecast had a cost of {counted[row]:.1f}"
    return moves


def _totals(sheet: mmkit.Sheet, moves: pd.DataFrame, names: mmkit.TeamNames) -> pd.Series[float]:
    """Add up the rows' moves by team. A notice lists each total, and an absurd one is refused."""
    totals = moves.groupby("TeamID", sort=False).Move.sum()
    for team, total in zip(totals.index, totals, strict=True):
        own = moves.TeamID == team
        name = names.names[team]
        # Rounded, so that parts which add up to exactly the limit are allowed.
        if round(abs(total), 6) > LARGEST_MOVE:
            sheet.refuse(
                own,
                f"{name} would move by {total:+.1f} points a game, and more than {LARGEST_MOVE} is "
                "beyond belief. Correct the rows, give smaller Points of your own, or fix the "
                "team's games with `override`",
            )
        reasons = "; ".join(moves.Reason[own])
        mmkit.notice(f"{sheet.name}: {name} moves by {total:+z.1f} points. {reasons}.")
        mmkit.team_news(team, f"From your file: {reasons}. In all that is {total:+z.1f} points.")
    return totals
