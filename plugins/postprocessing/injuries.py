"""An injury report's players: who is meant, which news counts, and what an absence is worth."""

from __future__ import annotations

import re
import unicodedata
from difflib import get_close_matches

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import mmkit

from ..features.lineup import Lineups
from ..features.lineup import lineups as find_lineups
from ..features.squads import ON_COURT
from .statuses import chances_of_playing

Floats = NDArray[np.float64]
Name = tuple[str, ...]  # its words, as `_name_words` gives them

SUFFIXES = {"jr", "sr", "ii", "iii", "iv"}
ACCENTS_AND_APOSTROPHES = r"[\u0300-\u036f'\u2019]"
# As conferences write a player: "F #21 Ann Guard", or "G/F #3 Amy Wing".
POSITION_AND_NUMBER = r"(?:^\s*[A-Z]{1,2}(?:[/-][A-Z]{1,2})*\s*)?#\s*\d+|^\d+\s"
ONE_SLIP = 0.9  # how alike two names are if a letter or so is mistyped
NO_MATCH = -1


def value_absences(
    sheet: mmkit.Sheet,
    teams: pd.Series[int],
    known_on: pd.Series[float],
    snapshot: mmkit.Snapshot,
    lineups: Lineups,
    with_lineup: bool,
) -> pd.DataFrame:
    """Each row's Move, beyond the forecast's own idea of who will play, and its Reason."""
    players = _reported_players(sheet, teams, lineups)
    players = _without_old_news(sheet, players, known_on, snapshot)
    if players.empty:
        return pd.DataFrame({"Move": [], "Reason": []}, players.index).astype({"Reason": str})

    # Chances of playing are arrays by team and place in the squad. `at` picks out these players.
    squads = lineups.squads
    at = (players.Row.to_numpy(), players.Place.to_numpy())
    reported = squads.chances.copy()
    reported[at] = players.Chance

    available = ((reported > 0) & (squads.roles > 0)).sum(axis=1)
    too_few = pd.Series(available[players.Row] < ON_COURT, players.index)
    sheet.refuse(too_few, "this leaves a team fewer than five players")

    assumed = squads.chances.copy()
    if not with_lineup:  # the rating alone takes a player to be there as often as in its games
        assumed[at] = squads.presence.mean[at]
    moves, counted = _moves(players, lineups, assumed, reported)

    costs = lineups.gains(players, counted, np.ones_like(assumed))
    already = costs - lineups.gains(players, counted, assumed)
    effects = costs.map("costs {:z.1f}".format)
    effects += already.map(", where the forecast had {:z.1f}".format)
    ignored = counted[at] != reported[at]
    effects[ignored] = "is rated no better than the substitutes, and changes nothing"
    effects[squads.roles[at] == 0] = "has not played this season, and changes nothing"

    reasons = players["Name"] + " (" + players.Status + ") " + effects
    return pd.DataFrame({"Move": moves, "Reason": reasons})


def counted_absences(
    sheet: mmkit.Sheet, teams: pd.Series[int], snapshot: mmkit.Snapshot
) -> pd.Series[float]:
    """By row, the points that `lineup` already takes off for a player who missed the last game.

    Other rows are left out. Beside Points a name may be any label, so an unknown one is no mistake.
    """
    has_names = "Player" in sheet.cells and not sheet.cells.empty
    lineups = snapshot.derive(find_lineups) if has_names else None
    if lineups is None:
        return pd.Series(dtype=float)

    squads = lineups.squads
    matches = {}
    names = sheet.text("Player")
    for row in names.index:
        fitting = _fitting_players(names[row], _squad(lineups.roster, teams[row]))
        if len(fitting) == 1:
            matches[row] = fitting[0]
    players = lineups.roster.loc[list(matches.values())].set_axis(list(matches))
    absent = players[squads.missed[players.Row, players.Place] > 0]

    costs = lineups.gains(absent, squads.chances, np.ones_like(squads.chances))
    return costs[costs > 0]


def latest_rows(
    sheet: mmkit.Sheet, teams: pd.Series[int], known_on: pd.Series[float]
) -> mmkit.Sheet:
    """One row for each player, so that nobody is missed twice. Later news replaces earlier."""
    if "Player" not in sheet.cells:
        return sheet
    sheet.refuse_errors("Player")

    named = sheet.only(~sheet.empty("Player"))
    rows = pd.DataFrame({"TeamID": teams[named.cells.index], "Player": _identities(named, teams)})
    rows["Chance"] = chances_of_playing(named, required=False).Chance
    if "Points" in sheet.cells:
        rows["Points"] = named.numbers("Points", required=False)

    days = known_on[rows.index]
    replaced = days < days.groupby([rows.TeamID, rows.Player]).transform("max")
    latest = rows[~replaced]
    repeated = latest.duplicated()
    kept = latest[~repeated]

    conflicting = kept.duplicated(["TeamID", "Player"], keep=False)
    sheet.refuse(conflicting, "one player has two statuses or values; keep one row", "Player")
    unused = {"the player has later news": replaced, "an earlier row says the same": repeated}
    sheet.name_unused(unused, "Player")
    return sheet.only(sheet.empty("Player") | sheet.cells.index.isin(kept.index))


def has_later_news(
    sheet: mmkit.Sheet, teams: pd.Series[int], known_on: pd.Series[float], snapshot: mmkit.Snapshot
) -> pd.Series[bool]:
    """The rows whose player has later news from before the data's last game."""
    if "Player" not in sheet.cells:
        return pd.Series(False, sheet.cells.index)
    is_past = known_on <= snapshot.games.DayNum.max()
    days = known_on.where(is_past & ~sheet.empty("Player"))
    return days < days.groupby([teams, _identities(sheet, teams)]).transform("max")


def has_known_players(sheet: mmkit.Sheet, names: mmkit.TeamNames, lineups: Lineups) -> bool:
    """Whether the report is about these teams: a full name fits, or most initialled ones do."""
    roster = lineups.roster
    known = set(zip(roster.TeamID, map(_name_words, roster["Name"]), strict=True))
    initialled = {(team, _initialled(name)) for team, name in known if name}

    teams = names.match(sheet.text("Team")).fillna(0)
    reported = set(zip(teams, map(_name_words, sheet.text("Player")), strict=True))
    return bool(reported & known) or len(reported & initialled) > len(reported) / 2


def _moves(
    players: pd.DataFrame, lineups: Lineups, assumed: Floats, reported: Floats
) -> tuple[pd.Series[float], Floats]:
    """What each row adds to the rows before it, and the chances of playing after them all.

    The fitted values say that a team gains by losing a weak player. But its coach could have
    benched that player at any time, so an absence never helps, and a return never hurts.
    """
    # The order is by minutes, so that the file's order changes nothing.
    players = players.assign(Role=lineups.squads.roles[players.Row, players.Place])
    players = players.sort_values(["Role", "Place"], ascending=False)
    turn_in_team = players.groupby("Row").cumcount()

    moves = pd.Series(0.0, players.index)
    counted = assumed.copy()
    for _, one_of_each_team in players.groupby(turn_in_team):
        gains = lineups.gains(one_of_each_team, counted, reported)
        before = assumed[one_of_each_team.Row, one_of_each_team.Place]
        rise = one_of_each_team.Chance - before

        credible = one_of_each_team[gains * rise >= 0]
        moves[credible.index] = gains[credible.index]
        counted[credible.Row, credible.Place] = credible.Chance
    return moves.sort_index(), counted


def _without_old_news(
    sheet: mmkit.Sheet, players: pd.DataFrame, known_on: pd.Series[float], snapshot: mmkit.Snapshot
) -> pd.DataFrame:
    """A player's own game is later news than a report from before it."""
    boxes = snapshot.table("players")
    last_played = boxes[boxes.Minutes > 0].groupby("PlayerID").DayNum.max()
    old = known_on[players.index] < players.PlayerID.map(last_played)
    sheet.name_unused({"the player has played since": old}, "Player")
    return players[~old]


def _reported_players(sheet: mmkit.Sheet, teams: pd.Series[int], lineups: Lineups) -> pd.DataFrame:
    """By the file's rows: the roster's row for each player, with the Status and Chance."""
    sheet.refuse(sheet.empty("Player"), "a row needs a Player or Points")
    rows = chances_of_playing(sheet)
    rows["Match"] = _roster_matches(sheet, teams, lineups.roster)
    rows = rows[rows.Match != NO_MATCH]

    statuses = rows.groupby("Match").Chance.transform("nunique")
    sheet.refuse(statuses > 1, "one player has two statuses", "Player")
    roster = lineups.roster[["TeamID", "PlayerID", "Name", "Row", "Place"]]
    return rows.drop_duplicates("Match").join(roster, on="Match")


def _roster_matches(
    sheet: mmkit.Sheet, teams: pd.Series[int], roster: pd.DataFrame
) -> pd.Series[int]:
    """Each row's index in the roster. A warning names the players who have none."""
    matches = pd.Series(NO_MATCH, sheet.cells.index)
    unmatched = []
    players = sheet.text("Player")
    for team, reported in players.groupby(teams[players.index], sort=False):
        squad = _squad(roster, team)
        for name in reported.unique():
            rows = reported.index[reported == name]
            fitting = _fitting_players(name, squad)
            if len(fitting) == 1:
                matches[rows] = fitting[0]
                continue

            slips = get_close_matches(name, squad.values(), n=1, cutoff=ONE_SLIP)
            if slips and not fitting:
                cause = f"this is probably {slips[0]}; correct the name, or delete the row"
                sheet.refuse(sheet.cells.index.to_series().isin(rows), cause, "Player")

            close = [squad[player] for player in fitting]
            close = close or get_close_matches(name, squad.values(), n=1)
            hint = f"; did you mean {' or '.join(close)}?" if close else ""
            unmatched.append(f"{name} ({sheet.text('Team')[rows[0]]}, row {rows[0]}{hint})")

    if unmatched:
        mmkit.warn(
            f"{sheet.name}: not found in their teams' box scores, so left out: "
            f"{', '.join(unmatched)}. That is right for a player who has missed the whole season."
        )
    return matches


def _squad(roster: pd.DataFrame, team: object) -> dict[int, str]:
    """The names of a team's players, by their index in the roster."""
    on_team = roster[roster.TeamID == team]
    return dict(zip(on_team.index, on_team["Name"], strict=True))


def _fitting_players(name: str, squad: dict[int, str]) -> list[int]:
    """Those with this name or, failing that, this initial and surname. A near match is none."""
    wanted = _name_words(name)
    known = {player: _name_words(full_name) for player, full_name in squad.items()}
    in_full = [player for player, words in known.items() if "".join(words) == "".join(wanted)]
    in_short = [player for player, words in known.items() if words and _initialled(words) == wanted]
    return in_full or in_short


def _identities(sheet: mmkit.Sheet, teams: pd.Series[int]) -> pd.Series[str]:
    """One spelling for each of a team's players, however its rows write the name."""
    names = sheet.text("Player").map(_name_words)
    identities = pd.Series("", names.index, str)
    for _, own in names.groupby(teams[names.index]):
        listed = set(own)
        for name in listed:
            identities[own.index[own.isin([name])]] = "".join(_fullest(name, listed))
    return identities


def _fullest(name: Name, listed: set[Name]) -> Name:
    """The name that is meant: "A. Guard" and "Guard" are Ann Guard, unless Amy Guard is listed."""
    fuller = {other for other in listed if _is_short_for(name, other)}
    fullest = {each for each in fuller if not any(_is_short_for(each, other) for other in fuller)}
    return fullest.pop() if len(fullest) == 1 else name


def _is_short_for(short: Name, full: Name) -> bool:
    if len(full) < 2 or short == full:
        return False
    surname = full[1:]
    return short in (surname, _initialled(full))


def _initialled(name: Name) -> Name:
    first_name, *surname = name
    return (first_name[0], *surname)


def _name_words(name: str) -> Name:
    """First name first, without case, accents, punctuation, a number, a remark or a Jr."""
    without_remark = re.sub(rf"{POSITION_AND_NUMBER}|\(.*?\)", "", name)
    # This form makes each accent a character of its own.
    letters = unicodedata.normalize("NFKD", without_remark).casefold()
    letters = re.sub(ACCENTS_AND_APOSTROPHES, "", letters)

    surname, _, first_name = letters.rpartition(",")
    words = re.findall(r"\w+", f"{first_name} {surname}")
    return tuple(word for word in words if word not in SUFFIXES)
