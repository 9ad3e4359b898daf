"""A manifest: everything needed to make a submission again, and to see whether that worked."""

from __future__ import annotations

import hashlib
import platform
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path

import msgspec

from mmkit.cache import digest
from mmkit.data.conventions import Gender
from mmkit.data.dataset import Dataset
from mmkit.entry.kept import KeptFiles
from mmkit.errors import MmkitError, some
from mmkit.forecasting.run import Fit, Run
from mmkit.kaggle.archive import fingerprint
from mmkit.kaggle.competitions import Format
from mmkit.recipes.schema import Recipe
from mmkit.tables.files import read_stored

FORMAT = 2
NAME, REPORT = "manifest.json", "report.html"
CHANCES = "forecast.csv"  # beside a portfolio: the chances behind it, for `bracket`, `pool` and `backtest`
NEWLY_READ = (
    "secondary_teams",
    "seed_round_slots",
    "conference_names",
)  # not in format 1's fingerprints
LIBRARIES = ("mmkit", "numpy", "pandas", "scipy", "scikit-learn", "catboost", "optuna")


class Manifest(msgspec.Struct, frozen=True):
    format: int
    seasons: list[int]
    genders: list[Gender]
    submission_format: Format
    recipe: Recipe
    seed: int
    fits: list[Fit]
    data: str
    simulated: bool
    data_fingerprints: dict[Gender, str]
    versions: dict[str, str]
    files: dict[str, str]
    """The SHA-256 of each submission file."""
    # Format 1 ends here.
    data_paths: list[str] = []
    inputs: KeptFiles = msgspec.field(default_factory=KeptFiles)
    leave_one_out: bool = False
    allow_leaks: bool = False
    data_copies: dict[str, str] = {}
    """Where each of `data_paths` is kept."""

    @classmethod
    def of(
        cls,
        run: Run,
        fits: list[Fit],
        files: Mapping[str, str],
        inputs: KeptFiles,
        leave_one_out: bool,
        allow_leaks: bool,
    ) -> Manifest:
        versions = {"python": platform.python_version()} | {
            name: version(name) for name in LIBRARIES
        }
        return cls(
            format=FORMAT,
            seasons=run.layout.seasons,
            genders=list(run.layout.genders),
            submission_format=run.layout.format,
            recipe=run.recipe,
            seed=run.recipe.seed,
            fits=fits,
            data=run.data.origin,
            simulated=run.data.simulated,
            data_fingerprints={
                gender: run.data[gender].fingerprint for gender in run.layout.genders
            },
            versions=versions | run.versions,
            files={name: hashlib.sha256(text.encode()).hexdigest() for name, text in files.items()},
            data_paths=list(run.data.paths),
            inputs=inputs,
            leave_one_out=leave_one_out,
            allow_leaks=allow_leaks,
        )

    @classmethod
    def read(cls, path: Path) -> Manifest:
        return read_stored(path, cls, FORMAT)

    @classmethod
    def found_in(cls, folder: Path) -> Manifest | None:
        """None if there is no manifest, or only some other file of that name."""
        try:
            return cls.read(folder / NAME)
        except MmkitError:
            return None

    @property
    def contents(self) -> list[str]:
        """The names of all the entry's files."""
        names = [
            NAME,
            REPORT,
            *(Path(name).name for name in self.files),
            *self.inputs.copies.values(),
        ]
        return [*names, CHANCES] if self.submission_format == "brackets" else names

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"

    def fits_data(self, data: Dataset) -> bool:
        found = {gender: self._fingerprint(data, gender) for gender in data.leagues}
        return self.data_fingerprints.items() <= found.items()

    def _fingerprint(self, data: Dataset, gender: Gender) -> str:
        tables = {name: files for (own, name), files in data.table_files.items() if own == gender}
        if self.format > 1 or not tables:
            return data[gender].fingerprint
        return digest(
            gender, fingerprint({name: tables[name] for name in tables.keys() - NEWLY_READ})
        )

    def causes(self, again: Manifest, data: Dataset) -> Iterator[str]:
        """What may have made a rerun's files differ from these."""
        if not self.fits_data(data):
            yield "the data has changed (if you have the original, name it with --data)"
        changed = [
            f"{name} {was}"
            for name, was in self.versions.items()
            if again.versions.get(name) != was
        ]
        if changed:
            yield f"the original used {some(changed, 10)}"
