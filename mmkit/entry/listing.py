"""List the entries under a folder, the earlier ones included."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import pandas as pd

from mmkit import storage
from mmkit.data.conventions import span_of
from mmkit.entry import gamble
from mmkit.entry.kept import checksum
from mmkit.entry.manifest import NAME, Manifest
from mmkit.entry.submit import MARK, SUBMISSIONS
from mmkit.errors import MmkitError, some
from mmkit.notes import Result, noted
from mmkit.report.page import Grid, Page, Section, command_line
from mmkit.tables.files import read_stored

COLUMNS = ["folder", "written", "state", "season", "recipe", "post", "inputs", "mark"]


@dataclass(frozen=True, eq=False)
class Entries(Result):
    folder: Path
    table: pd.DataFrame
    """A row an entry, newest first. Its `folder` is what `reproduce` takes; a gamble's is its manifest."""

    @property
    def page(self) -> Page:
        title = f"Entries in {self.folder}"
        if self.table.empty:
            return Page(title, "There are none. `mmkit submit` makes one.", [], self.notes)
        shown = self.table.loc[:, (self.table != "").any()].rename(columns=str.capitalize)
        sections = [Section("", [Grid(shown)])]
        again: dict[str, str] = {}
        for path in self.table.folder[self.table.recipe != ""]:
            command = "gamble" if path.endswith(gamble.MANIFEST) else "submit"
            again.setdefault(command, command_line("mmkit", command, "--manifest", path))
        if again:
            sections.append(Section("To make one again", [*again.values()]))
        answer = "Newest first. The mark also ends the description of an upload made with the printed command."
        return Page(title, answer, sections, self.notes)


@noted
def entries(folder: str | Path | None = None) -> Entries:
    """Every entry in or under a folder, `submissions` by default, and whatever else was kept from there."""
    root = storage.expanded(folder or SUBMISSIONS)
    if folder and not root.is_dir():
        raise MmkitError(f"{folder} is not a folder. Name one that `submit --out` wrote to.")
    kept = {own for found in root.rglob(storage.EARLIER) for own in storage.earlier(found.parent)}
    manifests = [path for path in root.rglob(f"*{NAME}") if path.parent.suffix != ".tmp"]
    latest = {path.parent for path in manifests if path.name == NAME} - kept
    rows = []
    for path in (path for path in manifests if path.name.endswith(gamble.MANIFEST)):
        with suppress(MmkitError):  # some other file of that name
            rows.append(_describe_gamble(path, "earlier" if path.parent in kept else "latest"))
    rows += [
        _describe(own, "earlier") for own in kept - {Path(row["folder"]).parent for row in rows}
    ]
    rows += [_describe(own, "latest") for own in latest if Manifest.found_in(own)]
    table = pd.DataFrame(
        sorted(rows, key=lambda row: row["written"], reverse=True), columns=COLUMNS
    )
    return Entries(root, table.fillna("").assign(written=[moment[:19] for moment in table.written]))


def _describe(folder: Path, state: str) -> dict[str, str]:
    manifest = Manifest.found_in(folder)
    files = [folder / NAME] if manifest else sorted(folder.iterdir())
    written = datetime.fromtimestamp(max(path.stat().st_mtime for path in files or [folder]))
    row = {"folder": str(folder), "written": str(written)}
    if not manifest:
        return row | {"state": f"{state} {some(path.name for path in files)}"}
    marks = {name: checksum(folder / name) for name in manifest.files if (folder / name).is_file()}
    steps = [step.name for gender in manifest.genders for step in manifest.recipe[gender].post]
    return row | {
        "state": state if marks == manifest.files else f"{state}, edited",
        "season": span_of(manifest.seasons),
        "recipe": f"{manifest.recipe.name} (SIMULATED)"
        if manifest.simulated
        else manifest.recipe.name,
        "post": some(dict.fromkeys(steps)),
        "inputs": some((Path(path).name for path in manifest.inputs.files), 3),
        "mark": some(mark[:MARK] for mark in marks.values()),
    }


def _describe_gamble(path: Path, state: str) -> dict[str, str]:
    manifest = read_stored(path, gamble.GambleManifest, gamble.FORMAT)
    if state == "latest" and (source := gamble.replaced_source(path)):
        state = f"outdated: {source.name} has changed"
    return {
        "folder": str(path),
        "written": str(datetime.fromtimestamp(path.stat().st_mtime)),
        "state": state,
        "season": str(manifest.options.season),
        "recipe": "gamble (SIMULATED)" if manifest.simulated else "gamble",
        "mark": some(mark[:MARK] for mark in manifest.files),
    }
