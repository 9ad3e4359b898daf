"""An injury report's players, and what their absences are worth in points."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import replace
from difflib import get_close_matches

import numpy as np
import pandas as pd

import mmkit

from ..features.lineup import Lineups
from ..features.squads import ON_COURT
from ..features.strength_model import Floats
from .statuses import chances_of_playing

_SUFFIXES = {"jr", "sr", "ii", "iii", "iv"}


def overtaken(
    sheet: mmkit.Sheet, teams: pd.Series[int], snapshot: mmkit.Snapshot
) -> pd.Series[bool]:
    """The rows whose player has later news from before the data's last game."""
    if "Player" not in sheet.cells:
        return pd.Series(False, sheet.cells.index)
    days = mmkit.markets.known_on(sheet, snapshot)
    past = days.where((days <= snapshot.games.DayNum.max()) & ~sheet.empty("Player"))
    return past < past.groupby([teams, _identities(sheet, teams)]).transform("max")


def _identities(sheet: mmkit.Sheet, teams: pd.Series[int]) -> pd.Series[str]:
    """One spelling for each player. "A. Guard" and "Guard" are the team's Ann Guard, if it lists no other."""
    names = sheet.text("Player").map(_words)
    identities = pd.Series("", names.index, str)
    for _, own in names.groupby(teams[names.index]):
        for name in set(own):
            fuller = {other for other in set(own) if _is_short_for(name, other)}
            fullest = {
                each for each in fuller if not any(_is_short_for(each, other) for other in fuller)
            }
            meant = fullest.pop() if len(fullest) == 1 else name
            identities[own.index[own.isin([name])]] = "".join(meant)
    return identities


def _is_short_for(short: tuple[str, ...], full: tuple[str, ...]) -> bool:
    if len(full) < 2 or short == full:
        return False
    first_name, *surname = full
    initial = first_name[0]
    return list(short) in (surname, [initial, *surname])


def latest_rows(sheet: mmkit.Sheet, teams: pd.Series[int], snapshot: mmkit.Snapshot) -> mmkit.Sheet:
    """One row for each player, so that nobody is missed twice. The latest news replaces the rest."""
    if "Player" not in sheet.cells:
        return sheet
    sheet.refuse_errors("Player")
    named = sheet.only(~sheet.empty("Player"))
    rows = pd.DataFrame(
        {
            "TeamID": teams[named.cells.index],
            "Player": _identities(named, teams),
            "Day": mmkit.markets.known_on(named, snapshot),
            "Chance": chances_of_playing(named, required=False).Chance,
        }
    )
    if "Points" in sheet.cells:
        rows["Points"] = named.numbers("Points", required=False)
    player = ["TeamID", "Player"]
    replaced = rows.Day < rows.groupby(player).Day.transform("max")
    rows = rows[~replaced].drop(columns="Day")
    repeated = rows.duplicated()
    conflicting = rows[~repeated].duplicated(player, keep=False)
    sheet.refuse(conflicting, "one player has two statuses or values; keep one row", "Player")
    unused = {"the player has later news": replaced, "an earlier row says the same": repeated}
    sheet.name_unused(unused, "Player")
    return replace(sheet, cells=sheet.cells.drop(named.cells.index.difference(conflicting.index)))


def names_players(sheet: mmkit.Sheet, teams: pd.Series[int], found: Lineups) -> bool:
    """Whether any row has the full name of one of that team's players."""
    known = set(zip(found.roster.TeamID, map(_words, found.roster["Name"]), strict=True))
    return not known.isdisjoint(
        zip(teams.fillna(0), map(_words, sheet.text("Player")), strict=True)
    )


def absences(
    sheet: mmkit.Sheet,
    teams: pd.Series[int],
    snapshot: mmkit.Snapshot,
    found: Lineups,
    with_lineup: bool,
) -> pd.DataFrame:
    """Each row's Move, beyond the forecast's own idea of who will play, and its Reason."""
    listed = _without_old_news(sheet, _listed(sheet, teams, found), snapshot)
    if listed.empty:
        return pd.DataFrame({"Move": [], "Reason": []}, listed.index).astype({"Reason": str})
    at = listed.Row.to_numpy(), listed.Place.to_numpy()
    reported = found.squads.chances
    reported[at] = listed.Chance
    left = ((reported > 0) & (found.squads.roles > 0)).sum(axis=1)
    too_few = listed.Row.map(lambda row: left[row] < ON_COURT)
    sheet.refuse(too_few, "this leaves a team fewer than five players")

    held = found.squads.chances
    if not with_lineup:  # the rating alone takes a player to be there as often as in its games
        held[at] = found.squads.presence.mean[at]
    moves, believed = _moves(listed, found, held, reported)

    costs = found.gains(listed, believed, np.ones_like(held))
    had = costs - found.gains(listed, believed, held)
    worth = costs.map("costs {:z.1f}".format) + had.map(", where the forecast had {:z.1f}".format)
    worth[believed[at] != reported[at]] = (
        "is rated no better than the substitutes, and changes nothing"
    )
    worth[found.squads.roles[at] == 0] = "has not played this season, and changes nothing"
    reasons = listed["Name"] + " (" + listed.Status + ") " + worth
    return pd.DataFrame({"Move": moves, "Reason": reasons})


def _moves(
    listed: pd.DataFrame, found: Lineups, held: Floats, reported: Floats
) -> tuple[pd.Series[float], Floats]:
    """What each row adds to the rows before it, and the chances of playing after them all.

    The fitted values say that a team gains by losing a weak player. But its coach could have
    benched that player at any time, so an absence never helps, and a return never hurts.
    """
    # The order is by minutes, so that the file's order changes nothing.
    listed = listed.assign(Role=found.squads.roles[listed.Row, listed.Place])
    listed = listed.sort_values(["Role", "Place"], ascending=False)
    moves = pd.Series(0.0, listed.index)
    believed = held.copy()
    for _, players in listed.groupby(
        listed.groupby("Row").cumcount()
    ):  # one of each team at a time
        gains = found.gains(players, believed, reported)
        more_likely = players.Chance - held[players.Row, players.Place]
        counted = players[gains * more_likely >= 0]
        moves[counted.index] = gains[counted.index]
        believed[counted.Row, counted.Place] = counted.Chance
    return moves.sort_index(), believed


def _without_old_news(
    sheet: mmkit.Sheet, listed: pd.DataFrame, snapshot: mmkit.Snapshot
) -> pd.DataFrame:
    """A player's own game is later news than a report from before it."""
    boxes = snapshot.table("players")
    last_played = boxes[boxes.Minutes > 0].groupby("PlayerID").DayNum.max()
    reported_on = mmkit.markets.known_on(sheet, snapshot)[listed.index]
    old = reported_on < listed.PlayerID.map(last_played)
    sheet.name_unused({"the player has played since": old}, "Player")
    return listed[~old]


def _listed(sheet: mmkit.Sheet, teams: pd.Series[int], found: Lineups) -> pd.DataFrame:
    """The roster's row for each player in the report, with Team, Status and Chance, by the file's rows."""
    sheet.refuse(sheet.empty("Player"), "a row needs a Player or Points")
    rows = chances_of_playing(sheet).assign(
        Player=sheet.text("Player"), Team=sheet.text("Team"), TeamID=teams, Match=-1
    )
    unmatched = []
    for team, own in rows.groupby("TeamID", sort=False):
        on_team = found.roster[found.roster.TeamID == team]
        squad = dict(zip(on_team.index, on_team["Name"], strict=True))
        for name, same in own.groupby("Player", sort=False):
            if len(matches := _matches(str(name), squad)) == 1:
                rows.loc[same.index, "Match"] = matches[0]
            else:
                close = [squad[each] for each in matches] or get_close_matches(
                    str(name), squad.values(), n=1
                )
                hint = f"; did you mean {' or '.join(close)}?" if close else ""
                unmatched.append(f"{name} ({same.Team.iloc[0]}, row {same.index[0]}{hint})")
    if unmatched:
        mmkit.warn(
            f"{sheet.name}: not found in their teams' box scores, so left out: {', '.join(unmatched)}. "
            "That is right for a player who has missed the whole season."
        )
    rows = rows[rows.Match >= 0]
    statuses = rows.groupby("Match").Chance.transform("nunique")
    sheet.refuse(statuses > 1, "one player has two statuses", "Player")
    return rows.drop_duplicates("Match").join(
        found.roster[["PlayerID", "Name", "Row", "Place"]], on="Match"
    )


def _matches(name: str, squad: dict[int, str]) -> list[int]:
    """Those with this name or, failing that, with this initial and surname. A near match is no match."""
    wanted, known = _words(name), {place: _words(each) for place, each in squad.items()}
    whole = [place for place, words in known.items() if "".join(words) == "".join(wanted)]
    short = [
        place for place, words in known.items() if words and (words[0][0], *words[1:]) == wanted
    ]
    return whole or short


def _words(name: str) -> tuple[str, ...]:
    """First name first, without case, accents, punctuation, a remark in brackets or a Jr."""
    name = re.sub(r"\(.*?\)", "", name)
    surname, _, given = unicodedata.normalize("NFKD", name).casefold().rpartition(",")
    words = re.findall(r"\w+", re.sub(r"[\u0300-\u036f'\u2019]", "", f"{given} {surname}"))
    return tuple(word for word in words if word not in _SUFFIXES)
