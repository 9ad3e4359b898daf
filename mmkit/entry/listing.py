"""List the entries and gambles under a folder, and tell which gambles are outdated."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from mmkit import storage
from mmkit.data.conventions import span_of
from mmkit.entry.manifest import (
    GAMBLE_MANIFEST,
    GAMBLE_SOURCE,
    MANIFEST,
    Manifest,
    gamble_name,
    manifest_at,
)
from mmkit.errors import MmkitError, some
from mmkit.kaggle.submissions import read_forecast
from mmkit.notes import Result, gathering, noted, warn
from mmkit.recipes.kept import checksum, short_checksum
from mmkit.recipes.schema import Recipe
from mmkit.report.shell import command_line
from mmkit.tables.files import local_file

SUBMISSIONS = Path("submissions")
COLUMNS = ["folder", "written", "state", "season", "recipe", "post", "inputs", "mark"]
LAST_DECIMAL = 1e-6  # of a submission's chances

Row = dict[str, str | datetime]


@dataclass(frozen=True, eq=False)
class Entries(Result):
    """What `entries` returns.

    Attributes
    ----------
    folder : Path
        Where they were looked for.
    table : DataFrame
        A row for each entry or gamble, newest first, with these columns:

        - `folder`: what `reproduce` takes, or for a gamble what `reproduce_gamble` does.
        - `written`: the local time.
        - `state`: "latest" or "earlier", and whether it is edited or outdated.
        - `season`, `recipe`, `post`, `inputs`: what it covers, and what made it.
        - `mark`: the start of its checksum, which also ends its description on Kaggle.
    reproduce_commands : list of str
        The commands that make the newest entry and the newest gamble again.
    """

    folder: Path
    table: pd.DataFrame

    @property
    def reproduce_commands(self) -> list[str]:
        """The commands that make the newest entry and the newest gamble again."""
        commands: dict[str, str] = {}
        has_manifest = self.table.recipe != ""
        for path in self.table.folder[has_manifest]:
            name = "gamble" if path.endswith(GAMBLE_MANIFEST) else "submit"
            commands.setdefault(name, command_line("mmkit", name, "--manifest", path))
        return list(commands.values())


@noted
def entries(folder: str | Path | None = None) -> Entries:
    """List the entries and gambles in or under a folder, with those that later runs replaced.

    Parameters
    ----------
    folder : path, optional
        By default `submissions`, along with any that `out` put in the working folder or in a
        folder directly inside it.

    Returns
    -------
    Entries
        Its `table` has a row for each, newest first.

    Examples
    --------
    >>> data = mmkit.simulate()
    >>> first = mmkit.submit(2016, data, features="seed", out="mine")
    >>> second = mmkit.submit(2016, data, features="seed", post="fence", out="mine")
    >>> mmkit.entries("mine").table[["state", "post"]].to_dict("records")
    [{'state': 'latest', 'post': 'fence'}, {'state': 'earlier', 'post': ''}]
    """
    root = storage.expanded(folder or SUBMISSIONS)
    if folder and not root.is_dir():
        raise MmkitError(f"{folder} is not a folder. Name one that `submit --out` wrote to.")

    earlier = set()
    for found in root.rglob(storage.EARLIER):
        earlier.update(storage.earlier(found.parent))

    paths = set(root.rglob(f"*{MANIFEST}"))
    if not folder:
        paths.update(Path().glob(f"*{MANIFEST}"), Path().glob(f"*/*{MANIFEST}"))
    manifests = _manifests_among(paths)
    rows = [_row(path, manifest, path.parent in earlier) for path, manifest in manifests.items()]
    without_manifest = earlier - {path.parent for path in manifests}
    rows += map(_row_of_other_files, sorted(without_manifest))

    rows.sort(key=lambda row: row["written"], reverse=True)
    for row in rows:
        row["written"] = f"{row['written']:%Y-%m-%d %H:%M:%S}"
    cells = [[row.get(column, "") for column in COLUMNS] for row in rows]
    return Entries(root, pd.DataFrame(cells, columns=COLUMNS))


def warn_of_outdated_gambles(folder: Path) -> None:
    """Warn of each gamble, in the folder or the working folder, whose submission has changed."""
    places = {place.resolve(): place for place in (Path(), folder)}
    paths = [path for place in places.values() for path in place.glob(f"*{GAMBLE_MANIFEST}")]
    for path in sorted(paths):
        manifest = manifest_at(path)
        if manifest and (source := _changed_source(path, manifest)):
            warn(
                f"The gamble {path.parent / gamble_name(path)} is outdated: it was made from an "
                f"earlier {source.name}. Run `mmkit gamble` again before you upload one."
            )


def _manifests_among(paths: set[Path]) -> dict[Path, Manifest]:
    manifests = {}
    for path in sorted(paths):
        is_draft = path.parent.suffix == ".tmp"
        manifest = None if is_draft else manifest_at(path)
        if manifest is None:
            continue
        # A copy under another name, such as old-manifest.json, does not stand for its folder.
        is_gamble = manifest.gamble and path.name.endswith(GAMBLE_MANIFEST)
        is_entry = manifest.recipe and path.name == MANIFEST
        if is_gamble or is_entry:
            manifests[path] = manifest
    return manifests


def _row(path: Path, manifest: Manifest, is_earlier: bool) -> Row:
    state = "earlier" if is_earlier else "latest"
    name = manifest.recipe.name if manifest.recipe else "gamble"
    row: Row = {
        "written": _written(path),
        "season": span_of(manifest.seasons),
        "recipe": f"{name} (SIMULATED)" if manifest.simulated else name,
    }
    if manifest.recipe:
        return row | _entry_columns(path.parent, manifest, manifest.recipe, state)

    if not is_earlier and (source := _changed_source(path, manifest)):
        state = f"outdated: {source.name} has changed"
    mark = some(map(short_checksum, manifest.files.values()))
    return row | {"folder": str(path), "state": state, "mark": mark}


def _entry_columns(folder: Path, manifest: Manifest, recipe: Recipe, state: str) -> Row:
    checksums = {}
    for name in manifest.files:
        if (folder / name).is_file():
            checksums[name] = checksum((folder / name).read_bytes())

    steps = [step.name for gender in manifest.genders for step in recipe[gender].post]
    input_names = [Path(path).name for path in manifest.inputs.files]
    return {
        "folder": str(folder),
        "state": state if checksums == manifest.files else f"{state}, edited",
        "post": some(dict.fromkeys(steps)),
        "inputs": some(input_names, 3),
        "mark": some(map(short_checksum, checksums.values())),
    }


def _row_of_other_files(folder: Path) -> Row:
    """For what a run replaced that was no entry, such as a blend or the user's own file."""
    files = sorted(folder.iterdir())
    return {
        "folder": str(folder),
        "written": max(map(_written, files or [folder])),
        "state": f"earlier {some(file.name for file in files)}",
    }


def _written(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime)


def _changed_source(path: Path, manifest: Manifest) -> Path | None:
    """The submission that a gamble was made from, if that file now holds another forecast."""
    if manifest.gamble is None:
        return None
    if manifest.gamble.source is None:
        sources = _entry_written_after(path, manifest.seasons[0])
    else:
        sources = [path.parent / manifest.gamble.source]

    copy = path.with_name(gamble_name(path) + GAMBLE_SOURCE)
    with gathering(quietly=True), suppress(MmkitError):  # a file that is gone outdates nothing
        if sources and not any(_agree(copy, source) for source in sources):
            return sources[0]
    return None


def _entry_written_after(path: Path, season: int) -> list[Path]:
    """A gamble that does not name its source is taken to be of the entry whose folder it is in."""
    entry = manifest_at(path.with_name(MANIFEST))
    if entry is None or season not in entry.seasons:
        return []
    files = [path.parent / name for name in entry.files]
    is_newer = any(file.exists() and _written(file) > _written(path) for file in files)
    return files if is_newer else []


def _agree(copy: Path, source: Path) -> bool:
    """Whether a source has the chances of its copy. Neither becomes an input of the run."""
    then = read_forecast(local_file(copy, protected=False))
    now = read_forecast(local_file(source, protected=False))
    return bool(np.allclose(then.table.Pred, now.found(then.table), rtol=0, atol=LAST_DECIMAL))
