"""The registry of experiments: plain files under `.mmkit/experiments`.

    x3f2a1c9b0/experiment.json   the record, which is written last
    x3f2a1c9b0/forecasts.npy     TeamA's chance in each game, in billionths
    x3f2a1c9b0/files/            copies of the recipe's tables and plugins
    games/ID/games.npz           the games, which many experiments share
    games/ID/x3f2a1c9b0.npy      that an idea was tried on them, which outlasts its record

Every name is a hash of the content, so runs at the same time can only write the same thing. Notes
are the exception, and are changed under a lock.
"""

from __future__ import annotations

import io
import shutil
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pandas as pd
from msgspec.structs import replace
from numpy.typing import NDArray

from mmkit import storage
from mmkit.cache import digest
from mmkit.data.conventions import Gender, is_simulated, is_woman, spans
from mmkit.data.forecast import Floats
from mmkit.errors import MmkitError
from mmkit.experiment.comparison import Gap
from mmkit.experiment.luck import BATCHES, Summary, independent_ideas
from mmkit.notes import warn
from mmkit.plugin.copies import EXPERIMENTS, FILES, unkept_name
from mmkit.recipes.recorded import FORMAT, RECORD, Recorded
from mmkit.recipes.schema import Metric
from mmkit.tables.files import read_stored

FORECASTS = "forecasts.npy"
GAMES = "games.npz"
SETS_OF_GAMES = EXPERIMENTS / "games"
BILLION = 10**9
LONGEST_NOTE = 2000  # characters

GAME = ["Season", "TeamA", "TeamB", "Margin"]
REGULAR_GAME = [*GAME, "DayNum", "Week", "Home"]
"""The columns that tell games apart. The margin tells two leagues' games apart, too."""
UNREADABLE = (OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile, zlib.error)


class Games(msgspec.Struct, frozen=True):
    """The games on which an experiment was scored."""

    id: str
    """A hash of them, with their results."""
    regular: bool
    seasons: list[int]
    genders: list[Gender]
    count: int
    simulated: bool

    @classmethod
    def of(cls, table: pd.DataFrame, simulated: bool) -> Games:
        """Describe the games of a backtest."""
        regular = "Week" in table
        columns = table[REGULAR_GAME if regular else GAME].to_numpy(np.int64)
        seasons = sorted(table.Season.unique().tolist())
        genders = sorted(table.Gender.unique().tolist())
        return cls(digest(columns)[:12], regular, seasons, genders, len(table), simulated)

    def __str__(self) -> str:
        kind = "late regular seasons" if self.regular else "tournaments"
        text = f"{kind} {spans(self.seasons)}, {' and '.join(self.genders)}"
        return f"{text} (SIMULATED)" if self.simulated else text

    @property
    def folder(self) -> Path:
        """Where they are kept, with a summary of each idea that was tried on them."""
        return SETS_OF_GAMES / self.id

    def overlaps(self, other: Games) -> bool:
        """Whether the two have games in common, so that luck in one is luck in the other."""
        if (self.regular, self.simulated) != (other.regular, other.simulated):
            return False
        shared_seasons = set(self.seasons) & set(other.seasons)
        shared_genders = set(self.genders) & set(other.genders)
        return bool(shared_seasons and shared_genders)

    def read(self) -> pd.DataFrame:
        """As in a `Comparison`."""
        path = self.folder / GAMES
        try:
            return _read_games(path)
        except UNREADABLE as error:
            raise MmkitError(
                f"{path} is damaged or missing. Any backtest of the {self} writes it again."
            ) from error


class Experiment(Recorded, frozen=True, kw_only=True):
    """One recipe's backtest, as it was recorded.

    Attributes
    ----------
    id : str
        It goes wherever a recipe's name does, and among `models` it is a member of an ensemble.
    name : str
        What its backtest called it.
    notes : list of str
        Every note that it was given, the latest last. `note` is that one.
    recipe : Recipe
        The whole of it, with the paths that it had then.
    time : datetime
        When it was first run.
    commit : str or None
        That of the working folder's git repository.
    version : str
        Of mmkit.
    inputs : KeptFiles
        The user's tables and plugin files, of which it has copies.
    installed : list
        The other installed plugins that it used.
    data : str
        Where the data came from, in words.
    data_fingerprints : dict
        For each gender, a hash of its tables.
    games : Games
        Their `seasons`, `genders` and `count`. `forecasts` lists them.
    leave_one_out : bool
        Whether it learnt from later seasons too.
    metric : {"brier", "log_loss"}
        What `score` measures.
    score : float
        Its mean loss.
    is_default : bool
        Whether it is the recipe with which all are compared.
    gap : Gap or None
        Its `difference` from `default` on the same data, with the standard `error`. None if
        `default` could not forecast these games.
    like_with_like : bool
        Whether that difference is of the two when they learn from the same games.
    suspect : str or None
        Why it is too good to be honest, if it is.
    checksum : int
        The CRC-32 of its file of forecasts.
    format : int
        That of the record.
    """

    name: str
    notes: list[str]
    time: datetime
    commit: str | None
    version: str
    data: str
    data_fingerprints: dict[Gender, str]
    games: Games
    leave_one_out: bool
    metric: Metric
    score: float
    is_default: bool
    gap: Gap | None
    like_with_like: bool
    checksum: int

    def __repr__(self) -> str:
        return f"Experiment({self.id!r}, name={self.name!r}, {self.metric}={self.score:.4f})"

    @property
    def note(self) -> str:
        """The latest of its `notes`."""
        return self.notes[-1] if self.notes else ""

    @property
    def unkept(self) -> list[str]:
        """The plugin objects that it could not keep. A later session must pass them again."""
        return [name for name in map(unkept_name, self.inputs.files) if name]

    @property
    def forecasts(self) -> pd.DataFrame:
        """Each of its games, with TeamA's chance as Pred."""
        billionths = np.load(io.BytesIO(self._forecast_bytes()))
        return self.games.read().assign(Pred=billionths / BILLION)

    def _forecast_bytes(self) -> bytes:
        path = self.folder / FORECASTS
        content = path.read_bytes() if path.is_file() else b""
        if zlib.crc32(content) != self.checksum:
            raise MmkitError(f"{path} is damaged or missing.")
        return content


class Tried(NamedTuple):
    """The ideas that have been tried on some games or any that overlap them, even if deleted."""

    ideas: int
    independent: float
    """How many unrelated ideas they amount to; at least 1."""


def read_experiment(id: str) -> Experiment:
    """A record by its whole ID, checked together with its forecasts."""
    path = EXPERIMENTS / id / RECORD
    experiment = read_stored(path, Experiment, FORMAT, what="an experiment")
    if experiment.id != id:
        raise MmkitError(f"{path} is the record of {experiment.id}, in a folder of another name.")
    experiment._forecast_bytes()
    return experiment


def packed(chances: Floats) -> bytes:
    """The content of an experiment's file of forecasts."""
    return _npy(np.rint(chances * BILLION).astype("<u4"))


def save_games(games: Games, table: pd.DataFrame) -> None:
    """Write the games, unless they are there already."""
    with suppress(MmkitError):
        games.read()
        return
    columns: dict[str, Any] = {}
    for name in REGULAR_GAME if games.regular else GAME:
        columns[name] = pd.to_numeric(table[name], downcast="integer").to_numpy()
    if games.regular:
        columns["Good"] = table.Good.to_numpy(bool)
    content = io.BytesIO()
    np.savez_compressed(content, **columns)
    storage.write(games.folder / GAMES, content.getvalue())


def save(
    experiment: Experiment,
    forecasts: bytes,
    files: Mapping[str, bytes],
    packages: Mapping[Path, bytes],
    summary: Summary | None,
) -> Experiment:
    """Write a record. If it is there already, that one gains the note and is mended.

    `files` has the content of its inputs by their checksums, and `packages` by their places.
    """
    folder = experiment.folder
    folder.mkdir(parents=True, exist_ok=True)
    with storage.locked(folder):
        with suppress(MmkitError):
            experiment = _run_again(read_stored(folder / RECORD, Experiment, FORMAT), experiment)

        contents = {folder / FILES / place: content for place, content in packages.items()}
        for path, checksum in experiment.inputs.files.items():
            contents[experiment.copy_of(path)] = files[checksum]
        contents[folder / FORECASTS] = forecasts
        if summary is not None:
            contents[experiment.games.folder / f"{experiment.id}.npy"] = _npy(summary)
        contents[folder / RECORD] = _json(experiment)

        new = {path: each for path, each in contents.items() if not storage.holds(path, each)}
        storage.write_together(new)
    return experiment


def add_note(id: str, note: str) -> Experiment:
    """Give a record a note. An empty one takes all of its notes away."""
    with storage.locked(EXPERIMENTS / id):
        experiment = read_experiment(id)
        notes = _with_notes(experiment.notes, [note]) if note else []
        experiment = replace(experiment, notes=notes)
        storage.write(experiment.folder / RECORD, _json(experiment))
    return experiment


def checked_note(note: object) -> str:
    """A user's note, on one line."""
    if not isinstance(note, str) or len(note) > LONGEST_NOTE:
        raise MmkitError(f"A note is text, of at most {LONGEST_NOTE:,} characters.")
    return " ".join(note.encode(errors="replace").decode().split())


def remove(id: str) -> None:
    """Delete a record, sound or not, with its forecasts and its copies of files."""
    folder = EXPERIMENTS / id
    try:
        with storage.locked(folder):
            (folder / RECORD).unlink()  # first, so that a kill leaves no half of an experiment
            shutil.rmtree(folder)
    except OSError as error:
        raise MmkitError(f"Cannot delete {folder}: {error.strerror}.") from error


def ideas_tried(sets: Sequence[Games]) -> dict[str, Tried]:
    """For the ID of each set of games, count the ideas on every set that overlaps it.

    The sets' counts are added up. That errs towards caution, since they may share some ideas.
    """
    ideas = dict.fromkeys((games.id for games in sets), 0)
    independent = dict.fromkeys(ideas, 0.0)
    for folder in sorted(SETS_OF_GAMES.glob("*")):
        overlapping = _overlapping(sets, folder)
        if not overlapping:
            continue
        number, unrelated = _count_ideas(folder)
        for games in overlapping:
            ideas[games.id] += number
            independent[games.id] += unrelated
    return {id: Tried(ideas[id], max(independent[id], 1)) for id in ideas}


def _overlapping(sets: Sequence[Games], folder: Path) -> Sequence[Games]:
    """Those of the sets that overlap the games in a folder; all, if those cannot be read."""
    try:
        table = _read_games(folder / GAMES)
    except UNREADABLE:
        return sets
    # Its experiments may all have been deleted, so only its teams tell which league it is.
    stored = Games.of(table, is_simulated(int(table.TeamA.max())))
    return [games for games in sets if games.overlaps(stored)]


def _count_ideas(folder: Path) -> tuple[int, float]:
    """How many were tried on one set of games, and how many unrelated ones they amount to."""
    summaries = []
    unknown = 0
    for path in folder.glob("x*.npy"):
        try:
            summaries.append(np.load(path).reshape(BATCHES))
        except UNREADABLE:
            warn(f"{path} is damaged, so that idea counts as unlike every other.")
            unknown += 1
    return len(summaries) + unknown, independent_ideas(summaries) + unknown


def _read_games(path: Path) -> pd.DataFrame:
    with path.open("rb") as file, np.load(file) as arrays:
        table = pd.DataFrame({name: arrays[name] for name in arrays})
    table = table.astype({name: int for name in table.columns if name != "Good"})
    table["Gender"] = np.where(is_woman(table["TeamA"]), "women", "men")
    table["Won"] = (table["Margin"] > 0).astype(int)
    return table


def _run_again(first: Experiment, again: Experiment) -> Experiment:
    """The first run describes it. The latest judges it, since `default` may have changed."""
    if _checksums(first) != _checksums(again):  # they are in its ID, so the first is damaged
        return replace(again, notes=_with_notes(first.notes, again.notes))
    return replace(
        first,
        notes=_with_notes(first.notes, again.notes),
        gap=again.gap,
        like_with_like=again.like_with_like,
        suspect=again.suspect,
    )


def _checksums(experiment: Experiment) -> set[object]:
    return {experiment.id, experiment.checksum, *experiment.inputs.files.values()}


def _with_notes(notes: list[str], new: list[str]) -> list[str]:
    return [*(note for note in notes if note not in new), *new]


def _json(experiment: Experiment) -> bytes:
    return msgspec.json.format(msgspec.json.encode(experiment), indent=1) + b"\n"


def _npy(array: NDArray[Any]) -> bytes:
    content = io.BytesIO()
    np.save(content, array)
    return content.getvalue()
