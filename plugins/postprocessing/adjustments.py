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
from .injuries import absences, latest_rows, names_players, overtaken
from .statuses import (
    REPORT,
    chances_of_playing,
    ends_the_season,
    tells_of_absence,
    with_noted_statuses,
    with_report_columns,
)
from .user_files import GAME_SPREAD, check_spread, gender_of_run, own_rows, season_of_download

TEAM = {"Team": ("TeamName", "TeamID", "School")}
POINTS = {"Points": ("Adjustment", "Adjust", "Pts", "Change")}
OPTIONAL = POINTS | REPORT | mmkit.markets.DATE_COLUMNS | mmkit.SCOPE_COLUMNS
READ = [*TEAM, *OPTIONAL]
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
    sigma: float = GAME_SPREAD,
    aliases_file: str | None = None,
    *,
    run_genders: Sequence[str] = (),
    recipe_features: Sequence[str] = ("lineup",),
) -> ArrayLike:
    """Make teams better or worse by some points a game, or by what an injury report's players are worth."""
    check_spread(sigma)
    sheet = mmkit.read_sheet(file, TEAM, OPTIONAL)
    sheet = mmkit.markets.with_date_columns(sheet, READ)
    sheet = _without_class_years(with_report_columns(sheet, READ))
    names = mmkit.TeamNames(snapshot, aliases_file)
    default_gender = gender_of_run(run_genders)
    if "Points" not in sheet.cells:
        if "Player" not in sheet.cells:
            raise sheet.missing("Points")
        season = season_of_download(snapshot, season)
        sheet = _own_report(sheet, snapshot, names, gender, season)
        default_gender = snapshot.gender
    sheet = own_rows(sheet, "Team", snapshot, gender, season, default_gender)
    sheet = _current_rows(sheet, snapshot, names)
    teams = names.ids(sheet, "Team")
    given = _given_points(sheet)
    sheet = _in_play(sheet, teams, snapshot)
    sheet = latest_rows(sheet, teams, snapshot)

    given = given[sheet.cells.index]
    moves = _given_moves(sheet.only(given.notna()), given.dropna())
    if given.isna().any():
        report = sheet.only(given.isna())
        with_lineup = "lineup" in recipe_features
        valued = absences(report, teams, snapshot, _lineups(report, snapshot), with_lineup)
        moves = pd.concat([moves, valued]).sort_index()
    points = _team_totals(sheet, moves.assign(TeamID=teams[moves.index]), names)
    shift = forecasts.TeamA.map(points).fillna(0) - forecasts.TeamB.map(points).fillna(0)
    moved = mmkit.from_margins(mmkit.to_margins(forecasts.Pred, sigma) + shift, sigma)
    return np.where(shift == 0, forecasts.Pred, moved)


def _current_rows(
    sheet: mmkit.Sheet, snapshot: mmkit.Snapshot, names: mmkit.TeamNames
) -> mmkit.Sheet:
    """The rows that are in time, with any status that their notes give."""
    gains = pd.Series(False, sheet.cells.index)
    if "Points" in sheet.cells:
        gains = sheet.text("Points").str.match(r"\+?[0.,]*[1-9]")
    sheet = with_noted_statuses(sheet, _notes(sheet), gains)
    lasting = ends_the_season(sheet, _notes(sheet))
    if lasting.any():
        lasting &= ~overtaken(sheet, names.match(sheet.text("Team")).fillna(0), snapshot)
    return mmkit.markets.current_news(sheet, snapshot, lasting=lasting)


def _notes(sheet: mmkit.Sheet) -> list[str]:
    """The columns that may hold remarks. One headed Update often does."""
    remarks = ("Player", "Injury", "Updated")
    return [str(column) for column in sheet.cells if column in remarks or column not in READ]


def _without_class_years(sheet: mmkit.Sheet) -> mmkit.Sheet:
    """Beside players, a column called Year may hold Fr. and Sr."""
    if "Player" not in sheet.cells or sheet.headings.get("Season", "").lower() not in (
        "year",
        "yr",
    ):
        return sheet
    dated = sheet.text("Season").str.contains(r"\d\d").any()
    return sheet if dated else replace(sheet, cells=sheet.cells.drop(columns="Season"))


def _own_report(
    sheet: mmkit.Sheet,
    snapshot: mmkit.Snapshot,
    names: mmkit.TeamNames,
    gender: str | None,
    season: int | None,
) -> mmkit.Sheet:
    """The rows that may be the snapshot's. A report as downloaded states no gender, but its players show it."""
    stated = False
    with suppress(
        mmkit.MmkitError
    ):  # `own_rows` raises these later, if no lack of Points comes first
        sheet = sheet.only(mmkit.seasons_of(sheet, season) == snapshot.season)
    with suppress(mmkit.MmkitError):
        sheet, stated = sheet.only(mmkit.genders_of(sheet, "Team", gender) == snapshot.gender), True
    if sheet.cells.empty:
        return sheet
    found = _lineups(sheet, snapshot)
    if stated or names_players(sheet, names.match(sheet.text("Team")), found):
        return sheet
    reason = f"no such player is on these {snapshot.gender}'s teams in {snapshot.season}"
    return sheet.leave_out(pd.Series(True, sheet.cells.index), reason, "Player", "Team")


def _given_points(sheet: mmkit.Sheet) -> pd.Series[float]:
    """NaN where a row names a player and leaves the points to us."""
    if "Points" not in sheet.cells:
        return pd.Series(np.nan, sheet.cells.index)
    points = sheet.numbers("Points", required="Player" not in sheet.cells)
    percent = sheet.text("Points").str.endswith("%")
    sheet.refuse(percent, "Points are points of margin a game, and not a percentage", "Points")
    is_absence = tells_of_absence(sheet, _notes(sheet)) | _names_a_player(sheet, points)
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
    capitals = sheet.text("Player").map(
        lambda name: sum(word[0].isupper() for word in name.split())
    )
    return named & ((capitals >= 2) | (points > LARGEST_HUNCH))


def _given_moves(sheet: mmkit.Sheet, points: pd.Series[float]) -> pd.DataFrame:
    """Each row's Move and its Reason. Points count as far as the player is likely to be missing."""
    playing = chances_of_playing(sheet, required=False)
    moves = points * (1 - playing.Chance.fillna(0))
    reasons: list[str] = []
    for row, move in zip(moves.index, moves, strict=True):
        who = f"Row {row}"
        if "Player" in sheet.cells:
            who = sheet.text("Player")[row] or who
        if pd.isna(playing.Chance[row]):
            reasons.append(f"{who} gives {move:+z.1f}")
        else:
            reasons.append(
                f"{who} ({playing.Status[row]}) costs {-move:z.1f} of {-points[row]:z.1f}"
            )
    return pd.DataFrame({"Move": moves, "Reason": pd.Series(reasons, moves.index, str)})


def _team_totals(
    sheet: mmkit.Sheet, moves: pd.DataFrame, names: mmkit.TeamNames
) -> pd.Series[float]:
    """Add up the rows' moves by team. A notice lists each total, and an absurd one is refused."""
    totals = moves.groupby("TeamID", sort=False).Move.sum()
    for team, total in zip(totals.index, totals, strict=True):
        own = moves.TeamID == team
        name = names.names[team]
        if round(abs(total), 6) > LARGEST_MOVE:
            sheet.refuse(
                own,
                f"{name} would move by {total:+.1f} points a game, and more than {LARGEST_MOVE} is "
                "beyond belief. Correct the rows, give smaller Points of your own, or fix the "
                "team's games with `override`",
            )
        reasons = "; ".join(moves.Reason[own])
        mmkit.notice(f"{sheet.name}: {name} moves by {total:+z.1f} points. {reasons}.")
    return totals


def _in_play(sheet: mmkit.Sheet, teams: pd.Series[int], snapshot: mmkit.Snapshot) -> mmkit.Sheet:
    whose = f"the {snapshot.gender}'s {snapshot.season}"
    if snapshot.field:
        return sheet.leave_out(~teams.isin(snapshot.field.teams), f"outside {whose} field", "Team")
    return sheet.leave_out(~teams.isin(snapshot.teams), f"not among {whose} teams", "Team")


def _lineups(sheet: mmkit.Sheet, snapshot: mmkit.Snapshot) -> Lineups:
    if found := snapshot.derive(lineups):
        return found
    lack = (
        f"{sheet.name} has rows without Points."
        if "Points" in sheet.cells
        else sheet.missing("Points")
    )
    raise mmkit.MmkitError(
        f"{lack}\nTo have the absences valued for you, the data needs the {snapshot.gender}'s players of "
        f"{snapshot.season}: `mmkit data download --source espn`. If the file is about the other gender, say so "
        "with the option `gender`."
    )
