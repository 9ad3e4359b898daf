"""Results that the user fixes in advance."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

import mmkit

from .user_files import for_pairs, gender_of_run, own_rows

WINNER = {"Winner": ("Team", "TeamName", "TeamID", "Champion")}
GAME = {"Loser": ("Opponent",), "Chance": ("Pred", "Probability")}
OPTIONAL = GAME | mmkit.markets.DATE_COLUMNS | mmkit.SCOPE_COLUMNS
KNOWN = [*WINNER, *OPTIONAL]
EVERYONE = 0  # the champion's Loser
FINAL = 6


def override(
    forecasts: pd.DataFrame,
    history: pd.DataFrame,
    snapshot: mmkit.Snapshot,
    file: str,
    gender: str | None = None,
    season: int | None = None,
    aliases_file: str | None = None,
    *,
    run_genders: Sequence[str] = (),
) -> ArrayLike:
    """Fix the chance of a game, or of all of a champion's games."""
    sheet = mmkit.read_sheet(file, WINNER, OPTIONAL)
    sheet = mmkit.markets.with_date_columns(sheet, KNOWN)
    sheet = own_rows(sheet, "Winner", snapshot, gender, season, gender_of_run(run_genders))
    rows = _rows(sheet, mmkit.TeamNames(snapshot, aliases_file))
    sheet = mmkit.markets.current_news(sheet, snapshot, _rounds(rows, snapshot))
    rows = rows.loc[sheet.cells.index]
    playing = [EVERYONE, *(snapshot.field.teams if snapshot.field else snapshot.teams)]
    absent = ~rows.Winner.isin(playing) | ~rows.Loser.isin(playing)
    sheet.refuse(absent, f"a team is not in the {snapshot.season} {snapshot.gender}'s tournament")
    sheet.refuse(rows.Winner == rows.Loser, "a team plays itself")

    champion, games = rows[rows.Loser == EVERYONE], rows[rows.Loser != EVERYONE]
    sheet.refuse(
        champion.Loser.duplicated(keep=False), "only one row, the champion's, may lack a Loser"
    )
    pairs = pd.DataFrame(np.sort(games[["Winner", "Loser"]]), index=games.index)
    sheet.refuse(pairs.duplicated(keep=False), "one game is fixed twice")
    underdogs = games.Loser.where(games.Chance > 0.5, games.Winner)
    sheet.refuse(
        underdogs.isin(champion.Winner) & (games.Chance != 0.5), "the champion loses a game"
    )
    chances = forecasts.Pred
    for team, chance in zip(champion.Winner, champion.Chance, strict=True):
        chances = chances.mask(forecasts.TeamA == team, chance).mask(
            forecasts.TeamB == team, 1 - chance
        )
    return for_pairs(forecasts, games.Winner, games.Loser, games.Chance).fillna(chances)


def _rounds(rows: pd.DataFrame, snapshot: mmkit.Snapshot) -> pd.Series[int]:
    """The last round that each row can be about."""
    if snapshot.field is None:
        return pd.Series(FINAL, rows.index)
    rounds = pd.Series(snapshot.field.round_of(rows.Winner, rows.Loser), rows.index)
    return rounds.mask(rows.Loser == EVERYONE, FINAL)


def _rows(sheet: mmkit.Sheet, names: mmkit.TeamNames) -> pd.DataFrame:
    """Winner, Loser and Chance."""
    # Under a heading that we missed, a loser would make a champion, and a chance would become a certainty.
    stray = list(sheet.cells.columns.difference(KNOWN))
    numeric = [
        column for column in stray if sheet.text(column).str.match(r"[-+\u2212<>~$]?[\d.#]").any()
    ]
    for column, suspects in {"Loser": stray, "Chance": numeric}.items():
        if column not in sheet.cells and suspects:
            raise mmkit.MmkitError(
                f"{sheet.name} has the column {suspects[0]} but no {column}. Rename it, add {column}, or write "
                f"@{column}={suspects[0]} after the file's name."
            )
    sheet.refuse(sheet.empty("Winner"), "Winner needs a team")
    teams = names.ids_of(sheet, [column for column in ("Winner", "Loser") if column in sheet.cells])
    rows = (
        teams.reindex(columns=["Winner", "Loser"])
        .fillna(EVERYONE)
        .astype("int64")
        .assign(Chance=1.0)
    )
    if "Chance" in sheet.cells:
        given = sheet.numbers("Chance", required=False)
        # Among chances, a gap may as well be one that was forgotten, and a lost certainty ruins an entry.
        if given.notna().any():
            cause = "other rows have a Chance, so this game needs one; write 100% if it is certain"
            sheet.refuse(given.isna() & (rows.Loser != EVERYONE), cause)
        rows["Chance"] = given.fillna(1.0)
        sheet.refuse(
            ~rows.Chance.between(0, 1), "Chance must lie between 0 and 1, or end in %", "Chance"
        )
        for row in rows.index[given.isna()]:
            mmkit.notice(f"{sheet.name}, row {row} has no Chance, so it is taken as certain.")
    return rows
