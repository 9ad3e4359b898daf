"""Which file to use for each gender, season and kind, and how to make one of two copies."""

from __future__ import annotations

import io
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import PurePosixPath

import pandas as pd

import mmkit

from .box_scores import CALLED_OFF, is_final, stopped_short, whole_sides
from .files import (
    MANY,
    NCAA_TOURNAMENT,
    OPTIONAL,
    REQUIRED,
    SIDE,
    FilesByKind,
    kind_of,
    on_disk,
    read,
    season_of,
    typed_column,
)

GENDER_WORD = re.compile(r"(?<![a-z])(women|wbb|wehoop|men|mbb|hoopr)s?(?![a-z])")
WOMENS_WORDS = ("women", "wbb", "wehoop")
LEAGUE_CODES = {"l:41": "men", "l:54": "women"}  # ESPN's, as in the team "s:40~l:41~t:150"
ROW_KEY = {"schedule": ["game_id"], "team_box": SIDE, "player_box": [*SIDE, "athlete_id"]}


def files_by_season(
    files: Sequence[mmkit.File], gender: str, only: int | None = None
) -> dict[int, FilesByKind]:
    """One gender's files, for every season in order or for `only` one."""
    folders = defaultdict(list)
    for file in files:
        if kind_of(file):
            folders[PurePosixPath(file.name).parent].append(file)

    by_season: dict[int, FilesByKind] = defaultdict(dict)
    for neighbours in folders.values():
        for file in neighbours:
            if only not in (None, season_of(file)) or _gender_of(file, neighbours) != gender:
                continue
            chosen = by_season[season_of(file)]
            kind = kind_of(file)
            chosen[kind] = _as_one_file(chosen[kind], file) if kind in chosen else file
    return dict(sorted(by_season.items()))


def verify(file: mmkit.File) -> None:
    """Refuse a download that is not the table that was asked for."""
    if read(file).empty:
        raise mmkit.MmkitError(f"{file.name} has no rows.")

    asked = PurePosixPath(file.name).parent.name
    shown = _gender_in_rows(file)
    if shown and shown != asked:
        raise mmkit.MmkitError(f"{file.name} holds the {shown}'s games.")


def merge(old: mmkit.File, new: mmkit.File) -> bytes:
    """What to keep of a download: the new file, with whatever only the old one has."""
    content, losses = _best_of(old, new)
    if losses:
        mmkit.warn(
            f"The newly published {new.name} has lost {' and '.join(losses)}, "
            "which are kept from your earlier copy."
        )
    return content


# Whose a file is. Men's and women's box scores have the same names and the same team IDs.


def _gender_of(file: mmkit.File, neighbours: Sequence[mmkit.File]) -> str:
    """From the file's name, the rows and names of the files in its folder, or a folder's name."""
    if by_name := _gender_in_text(file.basename):
        return by_name

    path = PurePosixPath(file.name)
    named_beside = {_gender_in_text(other.basename) for other in neighbours} - {None}
    by_schedules = named_beside.pop() if len(named_beside) == 1 else None
    if by_schedules and by_schedules == _gender_of_folder(path.parent):
        return by_schedules  # as a download leaves them, so nothing need be read

    for other in [file, *neighbours]:
        if by_rows := _gender_in_rows(other):
            return by_rows
    if by_schedules:
        return by_schedules
    for folder in path.parents:
        if by_folder := _gender_of_folder(folder):
            return by_folder
    raise mmkit.MmkitError(
        f"{file.name} does not say whether it is about men or women. "
        "Put it in a folder called men or women."
    )


def _gender_in_text(text: str) -> str | None:
    words = GENDER_WORD.findall(text.lower())
    if not words:
        return None
    return "women" if words[-1] in WOMENS_WORDS else "men"


def _gender_of_folder(folder: PurePosixPath) -> str | None:
    """Only if it is called nothing else: mens-bracket may well hold the women's files too."""
    if GENDER_WORD.fullmatch(folder.name.lower()):
        return _gender_in_text(folder.name)
    return None


def _gender_in_rows(file: mmkit.File) -> str | None:
    """The addresses of the players' photographs name the sport, and so do the teams' codes."""
    photograph, *teams = _first_values(file, ["athlete_headshot_href", "team_uid", "home_uid"])
    if by_photograph := _gender_in_text(photograph):
        return by_photograph

    for team in teams:
        for code in team.split("~"):
            if code in LEAGUE_CODES:
                return LEAGUE_CODES[code]
    return None


def _first_values(file: mmkit.File, columns: Sequence[str]) -> list[str]:
    """One value of each column, or "" if the file has none."""
    values = []
    with on_disk(file) as (database, path):
        present = database.read_parquet(str(path)).columns
        for name in columns:
            query = f"SELECT {name} FROM read_parquet(?) WHERE {name} IS NOT NULL LIMIT 1"
            row = database.execute(query, [str(path)]).fetchone() if name in present else None
            values.append(str(row[0]) if row else "")
    return values


# Two copies of a file. Each game comes from the one that has more of it.


def _as_one_file(first: mmkit.File, second: mmkit.File) -> mmkit.File:
    if first.fingerprint == second.fingerprint:
        return first

    smaller, larger = sorted([first, second], key=lambda copy: copy.size)
    mmkit.notice(f"{smaller.name} and {larger.name} differ, so each game is from the fuller one.")
    content, _ = _best_of(old=smaller, new=larger)  # a season only grows
    return mmkit.File(larger.name, len(content), partial(io.BytesIO, content))


def _best_of(old: mmkit.File, new: mmkit.File) -> tuple[bytes, list[str]]:
    """The content of the two together, and a description of what only the old one has."""
    old_rows = read(old)
    new_rows = read(new)
    gains = _gains(kind_of(new), old_rows, new_rows)
    lost_games = gains.index[gains < 0].tolist()

    old_filled = _filled(old)
    new_filled = _filled(new)
    # A game whose teams are still to be decided has negative IDs, and only placeholders to lose.
    is_undecided = (old_rows.filter(["home_id", "away_id"]) < 0).any(axis=1)
    lost_cells = _emptied(old_filled, new_filled, ignored=old_rows.game_id[is_undecided].tolist())

    if not lost_games and not lost_cells:
        return new.read(), []
    _refuse_if_unrelated(old, new, old_rows, new_rows)

    losses = _describe(lost_games, lost_cells)
    has_gained = (gains > 0).any() or _emptied(new_filled, old_filled)
    if not has_gained:
        return old.read(), losses
    return _spliced(new, old, lost_games, lost_cells), losses


def _gains(kind: str, old: pd.DataFrame, new: pd.DataFrame) -> pd.Series[float]:
    """By game_id, how many more facts the new rows have. It is negative where they have fewer."""
    if kind != "schedule":
        return _facts_in_box_scores(kind, new).sub(_facts_in_box_scores(kind, old), fill_value=0)

    gains = _facts_in_schedule(new).sub(_facts_in_schedule(old), fill_value=0)
    called_off = new.game_id[new.status_type_name.isin(CALLED_OFF)]
    is_annulled = gains.index.isin(called_off) & (gains < 0)
    if is_annulled.sum() < MANY:  # to take back a few results is a correction, and no loss
        gains[is_annulled] = 1
    return gains


def _facts_in_schedule(games: pd.DataFrame) -> pd.Series[float]:
    """By game_id, how many are known of these: that it is over, its score, seeds and region."""
    is_over = is_final(games)
    has_score = is_over & (games.home_score > 0) & (games.away_score > 0)
    is_ranked = (games.home_current_rank <= 16) | (games.away_current_rank <= 16)
    has_seeds = is_ranked & (games.tournament_id == NCAA_TOURNAMENT)
    has_region = has_seeds & (games.notes_headline.fillna("") != "")

    facts = pd.concat([is_over, has_score, has_seeds, has_region], axis=1)
    return facts.sum(axis=1).groupby(games.game_id).max()


def _facts_in_box_scores(kind: str, rows: pd.DataFrame) -> pd.Series[float]:
    """By game_id. A side counts once for being there, and again if its box score is whole."""
    rows = rows[~rows.game_id.isin(stopped_short(kind, rows))]
    if kind == "player_box":
        whole = whole_sides(rows)
    else:
        whole = rows[(rows.team_score > 0) & (rows.field_goals_attempted > 0)]

    present = rows[SIDE].drop_duplicates()
    complete = whole[SIDE].drop_duplicates()
    return pd.concat([present, complete]).game_id.value_counts().astype(float)


def _filled(file: mmkit.File) -> pd.DataFrame:
    """Whether each column that mmkit uses holds more than blanks, zeros and false.

    There is a row for each game of a schedule, or for each side of a box score.
    """
    kind = kind_of(file)
    key = ["game_id"] if kind == "schedule" else SIDE
    used = {*REQUIRED[kind], *OPTIONAL[kind], "game_date", "athlete_display_name"}
    used -= set(ROW_KEY[kind])

    with on_disk(file) as (database, path):
        table = database.read_parquet(str(path))
        columns = [typed_column(table, name) for name in key]
        for name in sorted(used.intersection(table.columns)):
            text = f"lower(COALESCE(CAST({name} AS VARCHAR), ''))"
            columns.append(f"{text} NOT IN ('', '0', '0.0', 'false', 'nan') AS {name}")
        cells: pd.DataFrame = table.select(", ".join(columns)).df()
    return cells.groupby(key).any()


def _emptied(
    before: pd.DataFrame, after: pd.DataFrame, ignored: Sequence[float] = ()
) -> dict[str, list[float]]:
    """By column, the games in which it was filled and no longer is. A few are only corrections."""
    shared = before.index.intersection(after.index)
    was_filled = before.loc[shared]
    is_filled = after.loc[shared].reindex(columns=before.columns, fill_value=False)

    emptied = (was_filled & ~is_filled).groupby("game_id").any()
    emptied = emptied.drop(index=list(ignored), errors="ignore")
    columns = emptied.columns[emptied.sum() >= MANY]
    return {column: emptied.index[emptied[column]].tolist() for column in columns}


def _refuse_if_unrelated(
    old: mmkit.File, new: mmkit.File, old_rows: pd.DataFrame, new_rows: pd.DataFrame
) -> None:
    shared_days = set(old_rows.DayNum) & set(new_rows.DayNum)
    share_a_game = old_rows.game_id.isin(new_rows.game_id).any()
    if len(shared_days) > 1 and not share_a_game:
        other = "its earlier copy" if new.name == old.name else old.name
        raise mmkit.MmkitError(
            f"{new.name} and {other} have different games on the same days, so one may be the "
            "other gender's. If it is one that you have saved, delete it."
        )


def _describe(lost_games: list[float], lost_cells: Mapping[str, list[float]]) -> list[str]:
    losses = []
    if lost_games:
        losses.append(f"all or part of {len(lost_games):,} games")
    for column, games in lost_cells.items():
        if others := set(games).difference(lost_games):
            losses.append(f"the values of {column} in {len(others):,} games")
    return losses


def _spliced(
    new: mmkit.File, old: mmkit.File, games: list[float], cells: Mapping[str, list[float]]
) -> bytes:
    """The new file's content, with parts taken from the old one. Every column is kept.

    `games` are taken whole. `cells` has, for some columns, the games in which to take that column.
    """
    same_row = f"PARTITION BY {', '.join(ROW_KEY[kind_of(new)])}"
    replacements = ["game_id AS game_id"]  # SQL allows no empty list
    for name in cells:
        old_value = f"any_value({name}) FILTER (is_old AND {_game_is_in(name)}) OVER ({same_row})"
        replacements.append(f"COALESCE({old_value}, {name}) AS {name}")

    # The old rows of `games` are kept, and the new rows of all other games.
    query = f"""
        WITH copies AS (
            SELECT *, false AS is_old, row_number() OVER () AS place FROM read_parquet($new)
            UNION ALL BY NAME
            SELECT *, true AS is_old, row_number() OVER () AS place FROM read_parquet($old)
        ), mended AS (SELECT * REPLACE ({", ".join(replacements)}) FROM copies)
        SELECT * EXCLUDE (is_old, place) FROM mended
        WHERE is_old = ({_game_is_in("games")}) ORDER BY is_old, place
    """
    with on_disk(new) as (database, new_path), on_disk(old) as (_, old_path):
        parameters = {"new": str(new_path), "old": str(old_path), "games": games, **cells}
        spliced_path = new_path.with_name("spliced.parquet")
        database.sql(query, params=parameters).write_parquet(str(spliced_path))
        return spliced_path.read_bytes()


def _game_is_in(parameter: str) -> str:
    """The SQL for whether a row's game is in the list that a query's parameter holds."""
    return f"TRY_CAST(game_id AS DOUBLE) IN (SELECT unnest(${parameter}::DOUBLE[]))"
