"""Chances from a user's table: a betting market's to blend in, or the user's own to impose."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

import mmkit

from .user_files import DATES_AND_SCOPE, check_sigma, gender_of_run, own_rows

# The market's share of a blend, as chosen by benchmarks/markets.py.
LINES_WEIGHT = 0.75
FUTURES_WEIGHT = 0.25

# In a file of overrides. The headings in files of odds are in mmkit/markets/headings.py.
REQUIRED = {"Winner": ("Team", "TeamName", "TeamID", "Champion")}
OPTIONAL = {"Loser": ("Opponent",), "Chance": ("Pred", "Probability")}
STARTS_AS_NUMBER = r"[-+\u2212<>~$]?[\d.#]"
EVERYONE = 0  # the champion's Loser
FINAL = 6


def odds(
    forecasts: pd.DataFrame,
    history: pd.DataFrame,
    snapshot: mmkit.Snapshot,
    file: str,
    gender: str | None = None,
    season: int | None = None,
    weight: float | None = None,
    sigma: float = mmkit.markets.MARGIN_SD,
    aliases_file: str | None = None,
    *,
    run_genders: Sequence[str] = (),
) -> ArrayLike:
    """Blend in betting lines for the opening games, title odds, or chances in each round.

    Whatever order they are listed in, `adjust` runs before prices on teams, and both before lines.

    Parameters
    ----------
    forecasts, history, snapshot
        As for every `Postprocessor`. The parameters below are its options.
    file : path or DataFrame
        Either lines, as Team, Opponent and a price, or prices on teams, as Team and Odds or Chance.
    gender : {"men", "women"}, optional
        For a file that does not say. By default the run's, if it has only one.
    season : int, optional
        For a file that does not say. By default the data's latest; a past one is never assumed.
    weight : float, optional
        The market's share of the blend in log-odds, from 0 to 1. By default it is 0.75 for lines
        and 0.25 for prices on teams.
    sigma : float, default 11
        The standard deviation of a game's margin in points, which turns a spread into a chance.
    aliases_file : path, optional
        A table of Alias and Team, for names that Kaggle does not know.
    run_genders : list of str
        The genders that are being forecast. mmkit gives this.
    """
    check_sigma(sigma)
    if weight is not None and not 0 <= weight <= 1:
        raise mmkit.MmkitError(f"The weight of the odds lies between 0 and 1, not {weight}.")

    sheet = mmkit.markets.read_market(file)
    names = mmkit.TeamNames(snapshot, aliases_file)
    has_lines = "Opponent" in sheet.cells
    default_gender = gender_of_run(run_genders)
    if not has_lines:
        genders = mmkit.genders_of(sheet, "Team", gender, default_gender)
        sheet = mmkit.markets.by_final_year(sheet.only(genders == snapshot.gender), snapshot, names)

    sheet = own_rows(sheet, "Team", snapshot, gender, season, default_gender)
    if sheet.cells.empty:
        return forecasts.Pred

    if has_lines:
        lines = mmkit.markets.opening_lines(sheet, snapshot, names, sigma)
        market = _for_pairs(forecasts, lines.Team, lines.Opponent, lines.Chance)
    else:
        market = mmkit.markets.futures_chances(sheet, forecasts, snapshot, names)

    if weight is None:
        weight = LINES_WEIGHT if has_lines else FUTURES_WEIGHT
    ours = mmkit.log_odds(forecasts.Pred)
    theirs = mmkit.log_odds(market)
    blend = mmkit.from_log_odds(ours + weight * (theirs - ours))
    return np.where(market.isna(), forecasts.Pred, blend)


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
    """Fix the chance of a game, or of all of a champion's games.

    Parameters
    ----------
    forecasts, history, snapshot
        As for every `Postprocessor`. The parameters below are its options.
    file : path or DataFrame
        Winner, Loser and the Winner's Chance, which is 1 by default. One row may have no Loser,
        and then stands for all of that Winner's games.
    gender : {"men", "women"}, optional
        For a file that does not say. By default the run's, if it has only one.
    season : int, optional
        For a file that does not say. By default the data's latest; a past one is never assumed.
    aliases_file : path, optional
        A table of Alias and Team, for names that Kaggle does not know.
    run_genders : list of str
        The genders that are being forecast. mmkit gives this.
    """
    sheet = mmkit.markets.read_dated_sheet(file, REQUIRED, OPTIONAL)
    sheet = own_rows(sheet, "Winner", snapshot, gender, season, gender_of_run(run_genders))
    rows = _read_overrides(sheet, mmkit.TeamNames(snapshot, aliases_file))

    sheet = mmkit.markets.News(sheet, snapshot).current(_last_rounds(rows, snapshot))
    rows = rows.loc[sheet.cells.index]
    _refuse_unplayable(sheet, rows, snapshot)

    champion = rows[rows.Loser == EVERYONE]
    games = rows[rows.Loser != EVERYONE]
    _refuse_conflicts(sheet, champion, games)

    chances = forecasts.Pred
    for team, chance in zip(champion.Winner, champion.Chance, strict=True):
        chances = chances.mask(forecasts.TeamA == team, chance)
        chances = chances.mask(forecasts.TeamB == team, 1 - chance)
    return _for_pairs(forecasts, games.Winner, games.Loser, games.Chance).fillna(chances)


def _for_pairs(
    forecasts: pd.DataFrame, teams: ArrayLike, opponents: ArrayLike, chances: ArrayLike
) -> pd.Series[float]:
    """TeamA's mean chance in each of `forecasts`, from games listed in either order; else NaN."""
    listed = pd.DataFrame({"TeamA": teams, "TeamB": opponents, "Chance": chances})
    swapped = listed.assign(TeamA=listed.TeamB, TeamB=listed.TeamA, Chance=1 - listed.Chance)
    means = pd.concat([listed, swapped]).groupby(["TeamA", "TeamB"]).Chance.mean()
    return forecasts.join(means, on=["TeamA", "TeamB"]).Chance


def _read_overrides(sheet: mmkit.Sheet, names: mmkit.TeamNames) -> pd.DataFrame:
    """Each row's Winner, Loser and Chance."""
    _refuse_missed_headings(sheet)
    sheet.refuse(sheet.empty("Winner"), "Winner needs a team")

    sides = ["Winner", "Loser"]
    teams = names.ids_of(sheet, [side for side in sides if side in sheet.cells])
    rows = teams.reindex(columns=sides).fillna(EVERYONE).astype("int64")
    if "Chance" not in sheet.cells:
        return rows.assign(Chance=1.0)

    given = sheet.numbers("Chance", required=False)
    # Among chances, a gap may be one that was forgotten, and a lost certainty ruins an entry.
    if given.notna().any():
        cause = "other rows have a Chance, so this game needs one; write 100% if it is certain"
        sheet.refuse(given.isna() & (rows.Loser != EVERYONE), cause)

    chances = given.fillna(1.0)
    sheet.refuse(~chances.between(0, 1), "Chance must lie between 0 and 1, or end in %", "Chance")
    for row in given.index[given.isna()]:
        mmkit.notice(f"{sheet.name}, row {row} has no Chance, so it is taken as certain.")
    return rows.assign(Chance=chances)


def _refuse_missed_headings(sheet: mmkit.Sheet) -> None:
    """Under a heading that we missed, a loser would make a champion, and a chance a certainty."""
    unread = list(sheet.cells.columns.difference([*REQUIRED, *OPTIONAL, *DATES_AND_SCOPE]))
    numeric = [column for column in unread if sheet.text(column).str.match(STARTS_AS_NUMBER).any()]
    for column, suspects in {"Loser": unread, "Chance": numeric}.items():
        if column not in sheet.cells and suspects:
            raise mmkit.MmkitError(
                f"{sheet.name} has the column {suspects[0]} but no {column}. Rename it, add "
                f"{column}, or write @{column}={suspects[0]} after the file's name."
            )


def _last_rounds(rows: pd.DataFrame, snapshot: mmkit.Snapshot) -> pd.Series[int]:
    """The last round that each override can be about."""
    if snapshot.field is None:
        return pd.Series(FINAL, rows.index)
    rounds = pd.Series(snapshot.field.round_of(rows.Winner, rows.Loser), rows.index)
    return rounds.mask(rows.Loser == EVERYONE, FINAL)


def _refuse_unplayable(sheet: mmkit.Sheet, rows: pd.DataFrame, snapshot: mmkit.Snapshot) -> None:
    teams = snapshot.field.teams if snapshot.field else snapshot.teams
    absent = ~rows.Winner.isin(teams) | ~rows.Loser.isin([EVERYONE, *teams])
    sheet.refuse(absent, f"a team is not in the {snapshot.season} {snapshot.gender}'s tournament")
    sheet.refuse(rows.Winner == rows.Loser, "a team plays itself")


def _refuse_conflicts(sheet: mmkit.Sheet, champion: pd.DataFrame, games: pd.DataFrame) -> None:
    several = champion.Loser.duplicated(keep=False)
    sheet.refuse(several, "only one row, the champion's, may lack a Loser")

    pairs = pd.DataFrame(np.sort(games[["Winner", "Loser"]]), index=games.index)
    sheet.refuse(pairs.duplicated(keep=False), "one game is fixed twice")

    underdogs = games.Loser.where(games.Chance > 0.5, games.Winner)
    upset = underdogs.isin(champion.Winner) & (games.Chance != 0.5)
    sheet.refuse(upset, "the champion loses a game")
