"""What a table's rows say about absences: whose they are, how likely, and for how long."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np
import pandas as pd

import mmkit

REPORT = {
    "Player": ("PlayerName", "Players", "Athlete", "Name"),
    "Status": ("InjuryStatus", "GameStatus", "CurrentStatus", "Availability", "Designation"),
    "Chance": ("ChanceOfPlaying", "Probability", "Prob"),
    "Injury": ("InjuryType",),
    "Opponent": ("Opp",),  # it shows that a Date is the game's
}
# The chance of playing, by the words with which a status begins.
STATUSES = {
    0.0: "out|o|ofs|ruled out|inactive|ir|injured reserve|suspended|suspension|ineligible|redshirt(ing)?"
    "|dismissed|left( the)? (team|program)|transferred|season ending|will not play|not playing"
    "|unavailable|not available",
    0.25: "doubtful|doub|d",
    0.5: "questionable|ques|q|game ?time( decision)?|g ?t ?d|day to day|d ?t ?d",
    0.75: "probable|prob|p",
    1.0: "available|active|healthy|cleared|playing|will play",
}
_FOR_THE_SEASON = (
    r"\b(?:ofs|season ending|dismissed|left (?:the )?(?:team|program)"
    r"|(?:out|done|lost|miss|suspended|ineligible)(?: for)?(?: the)?(?: (?:rest|remainder) of)?(?: the)?"
    r" (?:season|year)(?! opener))\b"
)
# A status in a note ends its clause, or says when or why: "probable tear" and "out of form" are none.
_IN_A_NOTE = re.compile(
    rf"\b(?P<status>{'|'.join(STATUSES.values())})"
    r"(?:$| (?:for|vs|against|with|to play|indefinitely|today|tonight|\w+day)\b)"
)
_HEDGE = r"\b(?:not|no|never|\w+n t|be|was|were|if|unless|until|once|when)\b"
_YES_OR_NO = {"yes": "Available", "y": "Available", "no": "Out", "n": "Out"}

# Other columns go by the words of their headings.
_PLAYING = {"play", "plays", "playing", "avail", "available", "availability"}
_MISSING = {"out", "miss", "missing", "absent", "absence", "absences", "suspended"}
_INJURED = {"injury", "injuries", "injured", "hurt"}
_PLAYER = {"player", "players", "athlete", "who"}
_STATUS = {"status", "designation", "avail", "availability"}
_LIKELY = {"chance", "probability", "prob", "likelihood"}
_SHARE = _LIKELY | {"%", "pct", "percent", "percentage", "p"}
_FILLER = {
    "of",
    "to",
    "the",
    "will",
    "be",
    "being",
    "is",
    "est",
    "estimated",
    "next",
    "game",
    "player",
}


def with_report_columns(sheet: mmkit.Sheet, read: list[str]) -> mmkit.Sheet:
    """Find a Status, Chance and Player under other headings than those in `read`."""
    sheet = _with_chance(sheet, read)
    sheet = _with_status(sheet, read)
    for column, words in _unread(sheet, read).items():
        is_players = bool(words) and words <= _PLAYER | _MISSING | _INJURED | {"name", "full"}
        if "Player" not in sheet.cells and is_players and words & (_PLAYER | {"name"}):
            sheet = sheet.renamed(column, "Player")
        elif words & (_STATUS | _LIKELY) and not {"Status", "Chance"} & set(sheet.cells):
            mmkit.notice(f"{sheet.name}: {column} is not read as a Status or a Chance of playing.")
    return sheet


def _unread(sheet: mmkit.Sheet, read: list[str]) -> dict[str, set[str]]:
    columns = [str(column) for column in sheet.cells if column not in read]
    return {column: sheet.heading_words(column) for column in columns}


def _with_chance(sheet: mmkit.Sheet, read: list[str]) -> mmkit.Sheet:
    found = []
    for column, words in _unread(sheet, read).items():
        topic = words - _SHARE - _FILLER
        is_share = words & _SHARE or sheet.text(column).str.endswith("%").any()
        if is_share and topic and (topic <= _PLAYING or topic <= _MISSING):
            found.append(column)
    if "Chance" in sheet.cells or not found:
        return sheet
    column = _only_one(sheet, found, "Chance")
    chances = sheet.numbers(column, required=False)
    if (chances > 1).any():
        chances = chances.where(sheet.text(column).str.endswith("%"), chances / 100)
    if sheet.heading_words(column) & _MISSING:
        chances = 1 - chances
    sheet = sheet.renamed(column, "Chance")
    return replace(sheet, cells=sheet.cells.assign(Chance=chances))


def _with_status(sheet: mmkit.Sheet, read: list[str]) -> mmkit.Sheet:
    found = {}
    for column, words in _unread(sheet, read).items():
        cells = sheet.text(column)
        asks_if_playing = bool(words & _PLAYING) and words <= _PLAYING | _FILLER
        if asks_if_playing:
            cells = cells.str.lower().map(_YES_OR_NO).fillna(cells)
        if (asks_if_playing or words & _STATUS) and _status_chances(cells).notna().any():
            found[column] = cells
    if "Status" in sheet.cells or not found:
        return sheet
    column = _only_one(sheet, list(found), "Status")
    sheet = sheet.renamed(column, "Status")
    return replace(sheet, cells=sheet.cells.assign(Status=found[column]))


def _only_one(sheet: mmkit.Sheet, columns: list[str], name: str) -> str:
    if len(columns) > 1:
        raise mmkit.MmkitError(
            f"In {sheet.name}, {' and '.join(columns)} may each be the {name}. Head the one that "
            f"counts {name}."
        )
    return columns[0]


def with_noted_statuses(
    sheet: mmkit.Sheet, notes: list[str], gains: pd.Series[bool]
) -> mmkit.Sheet:
    """Give a row that has no Status or Chance the status in its `notes`, as in "Wrist (probable)".

    Beside points that a team `gains`, "healthy" is only the reason for them.
    """
    unstated = ~_filled(sheet, ["Status", "Chance"])
    about_a_player = _filled(sheet, ["Player", "Injury"])
    texts = pd.DataFrame({column: sheet.text(column) for column in notes}, sheet.cells.index)
    noted = {}
    for row, *cells in texts[unstated].itertuples():
        found = pd.Series(_noted(";".join(cells), about_a_player[row]), dtype=str)
        chances = _status_chances(found)
        if found.empty or (gains[row] and chances.min() == 1):
            continue
        if chances.notna().all() and chances.nunique() == 1:
            noted[row] = found[0].capitalize()
        elif not gains[row]:
            mmkit.warn(f"{sheet.name}, row {row}: its notes give no clear status. Add a Status.")
    if not noted:
        return sheet
    statuses = pd.Series(noted).combine_first(_text(sheet, "Status"))
    return replace(sheet, cells=sheet.cells.assign(Status=statuses))


def _noted(note: str, about_a_player: bool) -> list[str]:
    """The statuses in a note, with '' for one that is denied or only hoped for."""
    found = []
    for clause in re.split(r"[;,:.()\[\]|/\u2013\u2014]| - ", note.lower()):
        words = re.sub(r"[\W_]+", " ", clause).strip()
        for match in _IN_A_NOTE.finditer(words):
            before = words[: match.start()]
            # A letter may be an initial, and Redshirt a class. A note on a team may be about anybody.
            if (
                len(match["status"]) == 1
                or match["status"] == "redshirt"
                or (before and not about_a_player)
            ):
                continue
            found.append("" if re.search(_HEDGE, before) else words[match.start() :])
    return found


def tells_of_absence(sheet: mmkit.Sheet, notes: list[str]) -> pd.Series[bool]:
    """The rows with a Status, a Chance, or anything under a heading about injuries or absences."""
    told = _filled(sheet, ["Status", "Chance"])
    for column in notes:
        words = sheet.heading_words(column)
        if words & (_INJURED | _MISSING) and not words & {"opponent", "opponents", "opp"}:
            denied = sheet.text(column).str.lower().isin(["0", "0.0", "no", "n", "false"])
            told |= ~sheet.empty(column) & ~denied
    return told


def ends_the_season(sheet: mmkit.Sheet, notes: list[str]) -> pd.Series[bool]:
    """The rows whose player will not be back this season."""
    status = _text(sheet, "Status")
    ends = _words(status).str.match("redshirt|transferred")
    for column in ["Status", *notes]:
        words = _words(_text(sheet, column))
        hedged = words.str.contains(
            rf"(?:{_HEDGE}|\b(?:may|might|could|possibly)\b).*{_FOR_THE_SEASON}"
        )
        ends |= words.str.contains(_FOR_THE_SEASON) & ~hedged
    return ends & ~(_status_chances(status) > 0)


def chances_of_playing(sheet: mmkit.Sheet, required: bool = True) -> pd.DataFrame:
    """Each row's Chance of playing, which is the user's own if there is one, and its Status in words.

    Unless it is `required`, a row with neither has a Chance of NaN.
    """
    if required and not {"Status", "Chance"} & set(sheet.cells):
        raise sheet.missing("Status", "Chance", "Points")
    sheet = replace(sheet, cells=sheet.cells.reindex(columns=["Status", "Chance"]))
    own = sheet.numbers("Chance", required=False)
    sheet.refuse(
        (own < 0) | (own > 1), "Chance must lie between 0 and 1, or be written as 30%", "Chance"
    )
    usual = _status_chances(sheet.text("Status"))
    opposed = (own - 0.5) * (usual - 0.5) < 0
    cause = "the Chance, which is of playing, contradicts the Status; correct or clear one of them"
    sheet.refuse(opposed, cause, "Status")
    chances = own.fillna(usual)
    unknown = chances.isna()
    if not required:
        unknown &= ~sheet.empty("Status")
    cause = "Status must be Out, Doubtful, Questionable, Probable or Available, unless the row has a Chance"
    sheet.refuse(unknown, cause, "Status")
    status = sheet.text("Status").where(own.isna(), own.map("{:.0%} to play".format))
    return pd.DataFrame({"Chance": chances, "Status": status})


def _status_chances(statuses: pd.Series[str]) -> pd.Series[float]:
    """The chance of playing that each status stands for; NaN for words that we do not know."""
    words = _words(statuses)
    chances = pd.Series(np.nan, words.index)
    for chance, known in STATUSES.items():
        chances[words.str.match(rf"(?:{known})\b")] = chance
    return chances


def _words(cells: pd.Series[str]) -> pd.Series[str]:
    return cells.str.lower().str.replace(r"[\W_]+", " ", regex=True).str.strip()


def _text(sheet: mmkit.Sheet, column: str) -> pd.Series[str]:
    return sheet.text(column) if column in sheet.cells else pd.Series("", sheet.cells.index, str)


def _filled(sheet: mmkit.Sheet, columns: list[str]) -> pd.Series[bool]:
    """The rows that have something in any of these columns."""
    filled = pd.Series(False, sheet.cells.index)
    for column in sheet.cells.columns.intersection(columns):
        filled |= ~sheet.empty(column)
    return filled
