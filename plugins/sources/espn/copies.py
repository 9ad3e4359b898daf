"""Which file is used for each table. Of two copies, each game comes from the one that has more of it."""

from __future__ import annotations

import io
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import PurePosixPath

import pandas as pd

import mmkit

from .files import MANY, NCAA_TOURNAMENT, SIDE, Feed, filled, kind_and_season, read, spliced
from .games import whole_boxes
from .genders import gender_of, gender_shown
from .status import CALLED_OFF, is_final, stopped_short


def feeds(files: Sequence[mmkit.File], gender: str, only: int | None = None) -> dict[int, Feed]:
    """One gender's files, by season: all of them, or only one."""
    folders = defaultdict(list)
    for file in files:
        if kind_and_season(file)[0]:
            folders[PurePosixPath(file.name).parent].append(file)

    found: dict[int, Feed] = defaultdict(dict)
    for neighbours in folders.values():
        for file in neighbours:
            kind, season = kind_and_season(file)
            if only in (None, season) and gender_of(file, neighbours) == gender:
                rival = found[season].get(kind)
                found[season][kind] = _joined(rival, file) if rival else file
    return dict(sorted(found.items()))


def verify(file: mmkit.File) -> None:
    """Refuse a download that is not the table that was asked for."""
    if read(file).empty:
        raise mmkit.MmkitError(f"{file.name} has no rows.")
    shown = gender_shown(file)
    if shown and shown != PurePosixPath(file.name).parent.name:
        raise mmkit.MmkitError(f"{file.name} holds the {shown}'s games.")


def merge(old: mmkit.File, new: mmkit.File) -> bytes:
    """What to keep of a download: the new file, with whatever only the old one has."""
    content, lost = _best_of(old, new)
    if lost:
        mmkit.warn(
            f"The newly published {new.name} has lost {' and '.join(lost)}, "
            "which are kept from your earlier copy."
        )
    return content


def _joined(first: mmkit.File, second: mmkit.File) -> mmkit.File:
    if first.fingerprint == second.fingerprint:
        return first
    smaller, larger = sorted([first, second], key=lambda copy: copy.size)  # a season only grows
    mmkit.notice(f"{smaller.name} and {larger.name} differ, so each game is from the fuller one.")
    content, _ = _best_of(smaller, larger)
    return mmkit.File(larger.name, len(content), partial(io.BytesIO, content))


def _best_of(old: mmkit.File, new: mmkit.File) -> tuple[bytes, list[str]]:
    """The content of the two together, and a description of what only the old one has."""
    kind, _ = kind_and_season(new)
    old_rows = read(old)
    new_rows = read(new)
    gains = _known(kind, new_rows).sub(_known(kind, old_rows), fill_value=0)
    if kind == "schedule":
        called_off = new_rows.game_id[new_rows.status_type_name.isin(CALLED_OFF)]
        annulled = gains.index.isin(called_off) & (gains < 0)
        if annulled.sum() < MANY:  # to take back a few results is a correction, and no loss
            gains[annulled] = 1

    games = gains.index[gains < 0].tolist()
    old_cells = filled(old)
    new_cells = filled(new)
    # A game whose teams are still to be decided has only placeholders to lose.
    undecided = old_rows.game_id[old_rows.filter(["home_id", "away_id"]).lt(0).any(axis=1)]
    cells = _emptied(old_cells, new_cells, ignored=undecided.tolist())
    lost = [f"all or part of {len(games):,} games"] if games else []
    for column, emptied in cells.items():
        if others := set(emptied).difference(games):
            lost.append(f"the values of {column} in {len(others):,} games")
    if not lost:
        return new.read(), []
    if _unrelated(old_rows, new_rows):
        rival = "its earlier copy" if new.name == old.name else old.name
        raise mmkit.MmkitError(
            f"{new.name} and {rival} have different games on the same days, so one may be the other "
            "gender's. If it is one that you have saved, delete it."
        )
    if not (gains > 0).any() and not _emptied(new_cells, old_cells):
        return old.read(), lost
    return spliced(new, old, games, cells), lost


def _emptied(
    before: pd.DataFrame, after: pd.DataFrame, ignored: Sequence[float] = ()
) -> dict[str, list[float]]:
    """By column, the games in which it was `filled` and no longer is. A few are only corrections."""
    shared = before.index.intersection(after.index)
    gone = before.loc[shared] & ~after.loc[shared].reindex(columns=before.columns, fill_value=False)
    gone = gone.groupby("game_id").any().drop(index=list(ignored), errors="ignore")
    columns = gone.columns[gone.sum() >= MANY]
    return {column: gone.index[gone[column]].tolist() for column in columns}


def _known(kind: str, rows: pd.DataFrame) -> pd.Series[float]:
    """By game_id, a count of what a file tells of the game. It only serves to compare two copies."""
    if kind == "schedule":
        final = is_final(rows)
        seeded = rows[["home_current_rank", "away_current_rank"]].le(16).any(axis=1)
        seeded &= rows.tournament_id == NCAA_TOURNAMENT
        facts = [
            final,
            final & (rows.home_score > 0) & (rows.away_score > 0),
            seeded,
            seeded & (rows.notes_headline.fillna("") != ""),  # it names the region
        ]
        return pd.concat(facts, axis=1).sum(axis=1).groupby(rows.game_id).max()

    rows = rows[~rows.game_id.isin(stopped_short(kind, rows))]
    if kind == "player_box":
        whole = whole_boxes(rows)
    else:
        whole = rows[(rows.team_score > 0) & (rows.field_goals_attempted > 0)]
    # A side counts once for being there, and again if its box score is whole.
    present = rows[SIDE].drop_duplicates()
    complete = whole[SIDE].drop_duplicates()
    sides = pd.concat([present, complete])
    return sides.game_id.value_counts().astype(float)


def _unrelated(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    """Whether two files share many days, and not one game."""
    shared_days = set(first.DayNum) & set(second.DayNum)
    return len(shared_days) > 1 and not first.game_id.isin(second.game_id).any()
