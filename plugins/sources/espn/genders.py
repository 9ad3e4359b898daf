"""Whose a file is. Men's and women's box scores have the same names and the same team IDs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

import mmkit

from .files import first_values

_WORD = re.compile(r"(?<![a-z])(?:(women|wbb|wehoop)|men|mbb|hoopr)s?(?![a-z])")
_LEAGUES = {"l:41": "men", "l:54": "women"}  # ESPN's numbers, as in the team "s:40~l:41~t:150"


def gender_of(file: mmkit.File, neighbours: Sequence[mmkit.File]) -> str:
    """From the file's name, the rows and names of the files in its folder, or a folder's name."""
    if named := _gender_in(file.basename):
        return named

    folders = PurePosixPath(file.name).parents
    schedules = {_gender_in(other.basename) for other in neighbours} - {None}
    beside = schedules.pop() if len(schedules) == 1 else None
    if beside and beside == _gender_of_folder(folders[0]):
        return beside  # as a download leaves them, so nothing need be read

    for other in [file, *neighbours]:
        if shown := gender_shown(other):
            return shown
    for gender in [beside, *map(_gender_of_folder, folders)]:
        if gender:
            return gender
    raise mmkit.MmkitError(
        f"{file.name} does not say whether it is about men or women. Put it in a folder called men or women."
    )


def gender_shown(file: mmkit.File) -> str | None:
    """The addresses of the players' photographs name the sport, and so do ESPN's codes for teams."""
    photograph, *teams = first_values(file, ["athlete_headshot_href", "team_uid", "home_uid"])
    if named := _gender_in(photograph):
        return named
    for team in teams:
        for part in team.split("~"):
            if part in _LEAGUES:
                return _LEAGUES[part]
    return None


def _gender_of_folder(folder: PurePosixPath) -> str | None:
    """Only a folder that is called nothing else: mens-bracket may well hold the women's files too."""
    return _gender_in(folder.name) if _WORD.fullmatch(folder.name.lower()) else None


def _gender_in(text: str) -> str | None:
    words = _WORD.findall(text.lower())
    if not words:
        return None
    return "women" if words[-1] else "men"
