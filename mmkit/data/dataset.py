"""One edition of the data: a league for each gender."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from mmkit.data.league import League
from mmkit.data.simulation import simulate_league
from mmkit.data.teams import GENDERS, Gender
from mmkit.errors import MmkitError
from mmkit.notes import Notes

if TYPE_CHECKING:
    from mmkit.files.locations import File
    from mmkit.reading import DiskFile

HOW_TO_GET_DATA = (
    "For real data run `mmkit data download` (with `--source espn` it needs no account), or put Kaggle's zip "
    "in ./data, or name it with --data."
)
SIMULATED = (
    f"SIMULATED DATA: these teams and games are fictional, and Kaggle would reject them. {HOW_TO_GET_DATA}"
)


@dataclass(frozen=True)
class Dataset:
    """One edition: `data["men"]` and `data["women"]` are its leagues."""

    origin: str
    leagues: Mapping[Gender, League]
    sample_files: "Sequence[File]" = field(default=(), repr=False)
    table_files: "Mapping[tuple[Gender, str], Sequence[File]]" = field(default_factory=dict, repr=False)
    paths: tuple[str, ...] = ()
    """What `load_data` takes to open the same data again; empty for data made in memory."""
    notes: Notes = field(default_factory=Notes, repr=False)
    """What came from where, which every run on this data repeats."""
    added_files: "Sequence[File]" = field(default=(), repr=False)
    """The files of sources, and typed fields."""
    plugin_files: tuple[str, ...] = ()
    """Those whose sources added to it, which `load_data` needs beside `paths`."""
    inputs: "Sequence[DiskFile]" = field(default=(), repr=False)
    """The user's own files that were read for it: lone tables, plugin files and what those read."""

    @property
    def files_read(self) -> "list[File]":
        """What it is made of. A file that was only glanced at, to see what it is, does not count."""
        tables = [file for parts in self.table_files.values() for file in parts]
        files = [*tables, *self.added_files, *self.sample_files]
        return [file for file in files if file.disk and file.disk.read_whole]

    def __getitem__(self, gender: Gender) -> League:
        if gender not in self.leagues:
            raise MmkitError(
                f"{self.origin} has no {gender}'s tables. Use another edition or another --gender."
            )
        return self.leagues[gender]

    def other(self, gender: Gender) -> League | None:
        return next((league for own, league in self.leagues.items() if own != gender), None)

    def has(self, gender: Gender, table: str) -> bool:
        """Whether the edition includes a table, without reading it."""
        return (gender, table) in self.table_files or self[gender].has(table)

    @property
    def simulated(self) -> bool:
        return any(league.simulated for league in self.leagues.values())


def simulate(seed: int = 0, teams: int = 128, players: bool = False) -> Dataset:
    """A fictional league with seasons 2005-2027; the last has a field of 76.

    With `players` it is another league, whose games depend on who plays in them.
    """
    return Dataset(
        "the simulated league", {gender: simulate_league(gender, seed, teams, players) for gender in GENDERS}
    )
