"""What a table's rows say about absences: whose they are, how likely, and for how long."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np
import pandas as pd

import mmkit

# The chance of playing, by the words with which a status begins.
STATUSES = {
    0.0: (
        "out|o|ofs|ruled out|inactive|ir|injured reserve|suspended|suspension|ineligible"
        "|redshirt(ing)?|dismissed|left( the)? (team|program)|transferred|season ending"
        "|will not play|not playing|unavailable|not available"
    ),
    0.25: "doubtful|doub|d",
    0.5: "questionable|ques|q|game ?time( decision)?|g ?t ?d|day to day|d ?t ?d",
    0.75: "probable|prob|p",
    1.0: "available|active|healthy|cleared|playing|will play",
}
ANSWERS = {"yes": "Available", "y": "Available", "no": "Out", "n": "Out"}  # to "Playing?"
DENIALS = ["0", "0.0", "no", "n", "false"]  # under "Injured?"

FOR_THE_SEASON = (
    r"\b(?:ofs|season ending|dismissed|left (?:the )?(?:team|program)"
    r"|(?:out|done|lost|miss|suspended|ineligible)"
    r"(?: for)?(?: the)?(?: (?:rest|remainder) of)?(?: the)? (?:season|year)(?! opener))\b"
)
# A status in a note ends its clause, or says when or why: "probable tear" and "out of form" do not.
STATUS_IN_A_NOTE = re.compile(
    rf"\b(?P<status>{'|'.join(STATUSES.values())})"
    r"(?:$| (?:for|vs|against|with|to play|indefinitely|today|tonight|\w+day)\b)"
)
BETWEEN_CLAUSES = r"[;,:.()\[\]|/\u2013\u2014]| - "
BETWEEN_WORDS = r"[\W_]+"
HEDGE = r"\b(?:not|no|never|\w+n t|be|was|were|if|unless|until|once|when)\b"
MAYBE = r"\b(?:may|might|could|possibly)\b"
UNCLEAR = ""  # a status that is denied, or only hoped for

# A column with a heading that we do not know goes by the heading's words.
PLAYING_WORDS = {"play", "plays", "playing", "avail", "available", "availability"}
MISSING_WORDS = {"out", "miss", "missing", "absent", "absence", "absences", "suspended"}
INJURY_WORDS = {"injury", "injuries", "injured", "hurt"}
PLAYER_WORDS = {"player", "players", "athlete", "who", "name"}
STATUS_WORDS = {"status", "designation", "avail", "availability"}
CHANCE_WORDS = {"chance", "probability", "prob", "likelihood"}
PERCENT_WORDS = CHANCE_WORDS | {"%", "pct", "percent", "percentage", "p"}
OPPONENT_WORDS = {"opponent", "opponents", "opp"}
# fmt: off
FILLER_WORDS = {"of", "to", "the", "will", "be", "being", "is", "est", "estimated", "next",
                "game", "player"}
# fmt: on


def with_report_columns(sheet: mmkit.Sheet, known: list[str]) -> mmkit.Sheet:
    """Find a Chance, Status and Player among the columns that are not `known` by their headings."""
    sheet = _with_chance(sheet, known)
    sheet = _with_status(sheet, known)

    has_status = "Status" in sheet.cells or "Chance" in sheet.cells
    for column, words in _unknown_headings(sheet, known).items():
        if "Player" not in sheet.cells and _heads_players(words):
            sheet = sheet.renamed(column, "Player")
        elif words & (STATUS_WORDS | CHANCE_WORDS) and not has_status:
            mmkit.notice(f"{sheet.name}: {column} is not read as a Status or a Chance of playing.")
    return sheet


def without_exempt_players(sheet: mmkit.Sheet) -> mmkit.Sheet:
    """A conference lists as Exempt a player of whom it reports nothing."""
    exempt = _plain_words(_text(sheet, "Status")).str.match("exempt") & ~_filled(sheet, ["Chance"])
    quoted = sheet.cells.columns.intersection(["Player", "Team"])
    return sheet.leave_out(exempt, "Exempt does not say whether a player will play", *quoted)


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
        found = _statuses_in(";".join(cells), about_a_player[row])
        if not found:
            continue
        chances = _usual_chances(pd.Series(found, dtype=str))
        if gains[row] and chances.min() == 1:
            continue

        if chances.notna().all() and chances.nunique() == 1:
            noted[row] = found[0].capitalize()
        elif not gains[row]:
            mmkit.warn(f"{sheet.name}, row {row}: its notes give no clear status. Add a Status.")

    if not noted:
        return sheet
    statuses = pd.Series(noted).combine_first(_text(sheet, "Status"))
    return replace(sheet, cells=sheet.cells.assign(Status=statuses))


def chances_of_playing(sheet: mmkit.Sheet, required: bool = True) -> pd.DataFrame:
    """Each row's Chance of playing, the user's own if there is one, and its Status in words.

    Unless it is `required`, a row with neither has a Chance of NaN.
    """
    if required and "Status" not in sheet.cells and "Chance" not in sheet.cells:
        raise sheet.missing("Status", "Chance", "Points")
    sheet = replace(sheet, cells=sheet.cells.reindex(columns=["Status", "Chance"]))

    own = sheet.numbers("Chance", required=False)
    cause = "Chance must lie between 0 and 1, or be written as 30%"
    sheet.refuse((own < 0) | (own > 1), cause, "Chance")

    usual = _usual_chances(sheet.text("Status"))
    opposed = ((own > 0.5) & (usual < 0.5)) | ((own < 0.5) & (usual > 0.5))
    cause = "the Chance, which is of playing, contradicts the Status; correct or clear one of them"
    sheet.refuse(opposed, cause, "Status")

    chances = own.fillna(usual)
    unknown = chances.isna()
    if not required:
        unknown &= ~sheet.empty("Status")
    cause = (
        "Status must be Out, Doubtful, Questionable, Probable or Available, "
        "unless the row has a Chance"
    )
    sheet.refuse(unknown, cause, "Status")

    statuses = sheet.text("Status").where(own.isna(), own.map("{:.0%} to play".format))
    return pd.DataFrame({"Chance": chances, "Status": statuses})


def tells_of_absence(sheet: mmkit.Sheet, notes: list[str]) -> pd.Series[bool]:
    """The rows with a Status, a Chance, or anything under a heading about injuries or absences."""
    told = _filled(sheet, ["Status", "Chance"])
    for column in notes:
        words = sheet.heading_words(column)
        if words & (INJURY_WORDS | MISSING_WORDS) and not words & OPPONENT_WORDS:
            denied = sheet.text(column).str.lower().isin(DENIALS)
            told |= ~sheet.empty(column) & ~denied
    return told


def ends_the_season(sheet: mmkit.Sheet, notes: list[str]) -> pd.Series[bool]:
    """The rows whose player will not be back this season."""
    statuses = _text(sheet, "Status")
    # In a note, these words may only tell a player's class or past.
    ends = _plain_words(statuses).str.match("redshirt|transferred")
    for column in ["Status", *notes]:
        words = _plain_words(_text(sheet, column))
        hedged = words.str.contains(rf"(?:{HEDGE}|{MAYBE}).*{FOR_THE_SEASON}")
        ends |= words.str.contains(FOR_THE_SEASON) & ~hedged

    may_play = _usual_chances(statuses) > 0
    return ends & ~may_play


def _unknown_headings(sheet: mmkit.Sheet, known: list[str]) -> dict[str, set[str]]:
    columns = [column for column in map(str, sheet.cells) if column not in known]
    return {column: sheet.heading_words(column) for column in columns}


def _heads_players(words: set[str]) -> bool:
    """As "Injured Player" and "Full Name" do."""
    allowed = PLAYER_WORDS | MISSING_WORDS | INJURY_WORDS | {"full"}
    return bool(words & PLAYER_WORDS) and words <= allowed


def _with_chance(sheet: mmkit.Sheet, known: list[str]) -> mmkit.Sheet:
    """Read a column such as "Play %" or "Chance Out" as the Chance of playing."""
    if "Chance" in sheet.cells:
        return sheet

    found = []
    for column, words in _unknown_headings(sheet, known).items():
        topic = words - PERCENT_WORDS - FILLER_WORDS
        is_chance = words & PERCENT_WORDS or sheet.text(column).str.endswith("%").any()
        if is_chance and topic and (topic <= PLAYING_WORDS or topic <= MISSING_WORDS):
            found.append(column)
    if not found:
        return sheet

    column = _only_one(sheet, found, "Chance")
    chances = sheet.numbers(column, required=False)
    if (chances > 1).any():
        already_divided = sheet.text(column).str.endswith("%")
        chances = chances.where(already_divided, chances / 100)
    if sheet.heading_words(column) & MISSING_WORDS:
        chances = 1 - chances

    sheet = sheet.renamed(column, "Chance")
    return replace(sheet, cells=sheet.cells.assign(Chance=chances))


def _with_status(sheet: mmkit.Sheet, known: list[str]) -> mmkit.Sheet:
    """Read a column such as "Report Status" or "Playing?" as the Status, if it holds any."""
    if "Status" in sheet.cells:
        return sheet

    found = {}
    for column, words in _unknown_headings(sheet, known).items():
        cells = sheet.text(column)
        asks_if_playing = bool(words & PLAYING_WORDS) and words <= PLAYING_WORDS | FILLER_WORDS
        if asks_if_playing:
            cells = cells.str.lower().map(ANSWERS).fillna(cells)
        if (asks_if_playing or words & STATUS_WORDS) and _usual_chances(cells).notna().any():
            found[column] = cells
    if not found:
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


def _statuses_in(note: str, about_a_player: bool) -> list[str]:
    """Each status in a note, with the rest of its clause."""
    found = []
    for clause in re.split(BETWEEN_CLAUSES, note.lower()):
        words = re.sub(BETWEEN_WORDS, " ", clause).strip()
        for match in STATUS_IN_A_NOTE.finditer(words):
            before = words[: match.start()]
            # A letter may be an initial, and Redshirt a class.
            if len(match["status"]) == 1 or match["status"] == "redshirt":
                continue
            # A note on a team may be about anybody: "their rival's star is out".
            if before and not about_a_player:
                continue
            found.append(UNCLEAR if re.search(HEDGE, before) else words[match.start() :])
    return found


def _usual_chances(statuses: pd.Series[str]) -> pd.Series[float]:
    """The chance of playing that each status stands for; NaN for words that we do not know."""
    words = _plain_words(statuses)
    chances = pd.Series(np.nan, words.index)
    # A later match replaces an earlier one, so that D-T-D is not left as D for Doubtful.
    for chance, beginnings in STATUSES.items():
        chances[words.str.match(rf"(?:{beginnings})\b")] = chance
    return chances


def _plain_words(cells: pd.Series[str]) -> pd.Series[str]:
    return cells.str.lower().str.replace(BETWEEN_WORDS, " ", regex=True).str.strip()


def _text(sheet: mmkit.Sheet, column: str) -> pd.Series[str]:
    if column not in sheet.cells:
        return pd.Series("", sheet.cells.index, str)
    return sheet.text(column)


def _filled(sheet: mmkit.Sheet, columns: list[str]) -> pd.Series[bool]:
    """The rows that have something in any of these columns."""
    filled = pd.Series(False, sheet.cells.index)
    for column in sheet.cells.columns.intersection(columns):
        filled |= ~sheet.empty(column)
    return filled
