"""The manifest of an entry or a gamble: all that is needed to make its files again."""

from __future__ import annotations

import platform
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from mmkit import storage
from mmkit.cache import digest
from mmkit.data.conventions import Gender, parse_genders
from mmkit.data.dataset import Dataset
from mmkit.entry.kept import data_copy_places
from mmkit.errors import MmkitError
from mmkit.forecasting.run import Fit
from mmkit.kaggle.archive import fingerprint
from mmkit.kaggle.competitions import Format
from mmkit.recipes.kept import KeptFiles, checksum
from mmkit.recipes.schema import Recipe
from mmkit.report.markup import without_time
from mmkit.tables.files import read_stored, split_columns

FORMAT = 3

# An entry is a folder with these beside its submission.
MANIFEST = "manifest.json"
REPORT = "report.html"
CHANCES = "forecast.csv"  # those behind a portfolio, for `bracket`, `pool` and `backtest`

# A gamble may share its folder, so its files are named after it: bold.csv, bold.manifest.json.
GAMBLE_MANIFEST = f".{MANIFEST}"
GAMBLE_REPORT = f".{REPORT}"
GAMBLE_SOURCE = ".source.csv"
GAMBLE_SECOND = "-2.csv"

SAME = "Reproduced byte for byte."

# mmkit did not yet read these tables, so they are no part of an entry's fingerprints in format 1.
UNREAD_IN_FORMAT_1 = ("secondary_teams", "seed_round_slots", "conference_names")


class GambleSettings(msgspec.Struct, frozen=True, kw_only=True):
    """How a gamble was made. The first six fields are the keywords of `gamble`."""

    entries: int | None
    payout: list[float] | str | None
    metric: str
    finals: int
    play_ins: bool
    effort: float
    rival_paths: list[str]
    source: str | None
    """The submission that it was made from, if that was a file: by name alone if beside it."""
    checksums: dict[str, str]
    """Of the "source" and the "rivals", as they were read."""
    rivals_year: int = 2015
    """The year that the modelled rivals were fitted to."""
    opening_winners: dict[Gender, dict[str, int]] = {}
    """The TeamID that was known to have won each opening game, by its slot."""


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    """What was written, from what, and how. An entry's has a `recipe`, and a gamble's a `gamble`.

    Attributes
    ----------
    format : int
        The version of this layout.
    seasons, genders : list
        What the files cover.
    files : dict
        The SHA-256 of each submission file, by its name.
    seed : int
        For the random numbers.
    versions : dict
        Of Python and the libraries that took part.
    data : str
        Where the data came from, in words.
    simulated : bool
        Whether the data was simulated.
    data_fingerprints : dict
        For each gender, a digest of its tables.
    data_paths, plugin_files : list of str
        What opens the same data again: its paths, and the plugins whose sources added to it.
    data_copies : dict
        Where each of those is kept.
    inputs : KeptFiles
        The user's files and plugins, which an entry keeps in its folder.
    recipe : Recipe or None
        An entry's, with any changes that options made.
    fits : list of Fit
        Each of an entry's models, with its tuned parameters.
    submission_format : {"field", "all-pairs", "brackets"} or None
        An entry's rows.
    leave_one_out, allow_leaks : bool
        Whether the entry knew what no real one could.
    gamble : GambleSettings or None
        A gamble's contest and source.
    """

    format: int
    seasons: list[int]
    genders: list[Gender]
    files: dict[str, str]

    # What the files were made from.
    seed: int
    versions: dict[str, str]
    data: str
    simulated: bool
    data_fingerprints: dict[Gender, str]
    data_paths: list[str] = []
    plugin_files: list[str] = []
    data_copies: dict[str, str] = {}
    inputs: KeptFiles = msgspec.field(default_factory=KeptFiles)

    # How they were made: by `submit`...
    recipe: Recipe | None = None
    fits: list[Fit] = []
    submission_format: Format | None = None
    leave_one_out: bool = False
    allow_leaks: bool = False
    # ...or by `gamble`.
    gamble: GambleSettings | None = None

    def __post_init__(self) -> None:
        if not self.seasons or not self.genders:
            raise ValueError("it names no season or no gender")
        if (self.recipe is None) == (self.gamble is None):
            raise ValueError("it must have either a recipe or a gamble")

    def fits_data(self, data: Dataset) -> bool:
        """Whether the files were made from this data."""
        found = {gender: self._fingerprint(data, gender) for gender in data.leagues}
        return self.data_fingerprints.items() <= found.items()

    def has_same_files(self, other: Manifest) -> bool:
        """Whether the two submissions have the same bytes, whatever they are called."""
        return list(self.files.values()) == list(other.files.values())

    def find(self, paths: Iterable[str], folder: Path) -> list[str]:
        """Where each path of the data is now: in a copy, or else where it was.

        The manifest is in `folder`. A path that is gone, and has no copy, is left out.
        """
        found = []
        for named in paths:
            path, columns = split_columns(named)
            copies = data_copy_places(self.data_copies.get(named), folder)
            copies += self.inputs.copies_of(path, folder)
            places = [place for place in [*copies, path] if _may_be_read(place)]
            if places:
                found.append(f"{places[0].absolute()}{columns}")
        return found

    def _fingerprint(self, data: Dataset, gender: Gender) -> str:
        tables = {name: files for (own, name), files in data.table_files.items() if own == gender}
        if self.format > 1 or not tables:
            return data[gender].fingerprint
        read_then = {name: tables[name] for name in tables if name not in UNREAD_IN_FORMAT_1}
        return digest(gender, fingerprint(read_then))


def new_manifest(
    submissions: Mapping[str, bytes],
    data: Dataset,
    seasons: Sequence[int],
    genders: Sequence[Gender],
    **fields: Any,
) -> Manifest:
    """The manifest of these submission files. `fields` are those that the others do not give."""
    return Manifest(
        format=FORMAT,
        seasons=list(seasons),
        genders=list(genders),
        files={name: checksum(content) for name, content in submissions.items()},
        data=data.origin,
        simulated=data.simulated,
        data_fingerprints={gender: data[gender].fingerprint for gender in genders},
        data_paths=list(data.paths),
        plugin_files=list(data.plugin_files),
        **fields,
    )


def read_manifest(path: Path) -> Manifest:
    """Open the manifest of an entry or a gamble, in any format."""
    return read_stored(path, Manifest, FORMAT, partial(_migrated, path))


def manifest_at(path: Path) -> Manifest | None:
    """None if there is no such file, or if it is some other file of that name."""
    try:
        return read_manifest(path)
    except MmkitError:
        return None


def publish(
    path: Path,
    manifest: Manifest,
    files: Mapping[str, str | bytes],
    replaceable: Collection[Path] = (),
) -> None:
    """Write a manifest to `path`, with its files beside it. What they replace goes to `earlier`."""
    as_json = msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"
    contents = {**files, path.name: as_json}
    storage.publish(path.parent, contents, lambda _: files_beside(path), replaceable, without_time)


def files_beside(path: Path) -> list[str]:
    """The names of the files that belong with the manifest at `path`, and must go when it does."""
    manifest = manifest_at(path)
    if manifest is None:
        return []
    if manifest.gamble:
        # The next gamble replaces all the others.
        has_second = manifest.gamble.finals == 2
        return [gamble_name(path) + GAMBLE_SECOND] if has_second else []

    submissions = [Path(name).name for name in manifest.files]
    names = [MANIFEST, REPORT, *submissions, *manifest.inputs.copies.values()]
    if manifest.submission_format == "brackets":
        names.append(CHANCES)
    return names


def gamble_name(path: Path) -> str:
    """What a gamble's files start with, given its manifest's path."""
    return path.name.removesuffix(GAMBLE_MANIFEST)


def gender_option(genders: Sequence[Gender]) -> str:
    """The value of `gender` that asks for these."""
    return "both" if len(genders) > 1 else genders[0]


def versions_of(libraries: Iterable[str]) -> dict[str, str]:
    """Python's version, and those of these installed distributions."""
    return {"python": platform.python_version()} | {name: version(name) for name in libraries}


def changed_in(before: Mapping[Any, str], after: Mapping[Any, str]) -> list[str]:
    """The keys of a manifest's table, such as `versions`, whose values a rerun does not share."""
    return [key for key, value in before.items() if after.get(key) != value]


def _may_be_read(place: Path) -> bool:
    leads_into_a_zip = any(parent.is_file() for parent in place.parents)
    return place.exists() or leads_into_a_zip


def _migrated(path: Path, stored: dict[str, Any]) -> dict[str, Any]:
    """A manifest of format 1 or 2, in the present layout."""
    if "made_from" not in stored:
        # An entry's lacks only fields whose defaults are what it meant.
        return stored

    # A gamble's had a layout of its own, with all that it was made from in one table.
    options = msgspec.convert(stored["options"], dict[str, Any])
    made_from = msgspec.convert(stored["made_from"], dict[str, str])
    genders = parse_genders(options.pop("gender"))
    fingerprints = {gender: made_from.pop(f"{gender}'s data") for gender in genders}
    checksums = {name: made_from.pop(name) for name in ("source", "rivals")}
    names = [gamble_name(path) + ending for ending in (".csv", GAMBLE_SECOND)]
    return {
        **stored,
        "format": FORMAT,
        "seasons": [options.pop("season")],
        "genders": genders,
        "files": dict(zip(names, stored["files"], strict=False)),
        "seed": options.pop("seed"),
        "versions": made_from,
        "data": "",
        "data_fingerprints": fingerprints,
        "gamble": {
            **options,
            "rival_paths": stored["rival_paths"],
            "source": stored.get("source"),
            "checksums": checksums,
        },
    }
