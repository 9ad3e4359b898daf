"""One edition of the data: a league for each gender."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from mmkit.data.conventions import GENDERS, SELECTION_SUNDAY, Gender, spans
from mmkit.data.league import League
from mmkit.data.simulation import simulate_league
from mmkit.errors import MmkitError, some
from mmkit.notes import Notes

if TYPE_CHECKING:
    from mmkit.storage import DiskFile
    from mmkit.tables.files import File


HOW_TO_GET_DATA = (
    "For real data run `mmkit data download` (with `--source espn` it needs no account), or put Kaggle's zip "
    "in ./data, or name it with --data."
)
SIMULATED = f"SIMULATED DATA: these teams and games are fictional, and Kaggle would reject them. {HOW_TO_GET_DATA}"


@dataclass(frozen=True)
class Dataset:
    """One edition: `data["men"]` and `data["women"]` are its leagues."""

    origin: str
    leagues: Mapping[Gender, League]
    sample_files: Sequence[File] = field(default=(), repr=False)
    table_files: Mapping[tuple[Gender, str], Sequence[File]] = field(
        default_factory=dict, repr=False
    )
    paths: tuple[str, ...] = ()
    """What `load_data` takes to open the same data again; empty for data made in memory."""
    notes: Notes = field(default_factory=Notes, repr=False)
    """What came from where, which every run on this data repeats."""
    added_files: Sequence[File] = field(default=(), repr=False)
    """The files of sources, and typed fields."""
    plugin_files: tuple[str, ...] = ()
    """Those whose sources added to it, which `load_data` needs beside `paths`."""
    inputs: Sequence[DiskFile] = field(default=(), repr=False)
    """The user's own files that were read for it: lone tables, plugin files and what those read."""

    @property
    def files_read(self) -> list[File]:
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
        "the simulated league",
        {gender: simulate_league(gender, seed, teams, players) for gender in GENDERS},
    )


# Since 2006, games have been played on Selection Sunday and on nearly every day but these.
REGULAR_SINCE = 2006
QUIET_DAYS = [*range(20), *range(45, 60)]  # the first weeks, and Christmas
GAP = 40  # games; no finished season of Kaggle's seems to lack so many
PANDEMIC = 2021  # it started late, and a third of its games were never played
SETTLED = 45  # by this day, it matters little in which week a season opened
FEWEST = 0.85  # of the games that the season before had by the same day
LATE = 100  # by this day, slow starters have caught up
FEWEST_A_DAY = 0.18  # games of the average team, from LATE on; real seasons have 0.2 or more
# Shares of the median team's games.
FEWEST_OF_A_TEAM = 0.25
FEWEST_OF_A_SEED = 0.75


def data_status(league: League, season: int) -> tuple[str, bool]:
    """The last day of data, games that are missing and whether seeds are out; and whether the season is whole."""
    days = league.snapshot(season).games.DayNum
    seeded = league.field(season) is not None
    seeds = "out" if seeded else "not out"
    status = f"{league.gender.title()} {season}: games through day {days.max()}; seeds are {seeds}."
    if season >= REGULAR_SINCE and (gap := _gap(league, season)):
        return f"{status} The season is unfinished: {gap}. Get the data again.", False
    last_day = SELECTION_SUNDAY if season >= REGULAR_SINCE else SELECTION_SUNDAY - 1
    if league.cancelled(season) or (seeded and days.max() >= last_day):
        return status, True
    return (
        f"{status} The season is unfinished: get the data again and rerun after Selection Sunday.",
        False,
    )


def _gap(league: League, season: int) -> str | None:
    """What is missing before the last day of data."""
    snapshot = league.snapshot(season)
    days = snapshot.games.DayNum
    if days.min() > _latest_opening(season):
        return f"its start is missing, with no games before day {days.min()}"
    if missing := _missing_days(days):
        return f"games are missing on day {spans(missing)}"
    if snapshot.previous and season != PANDEMIC and days.max() >= SETTLED:
        usual = (snapshot.previous.games.DayNum <= days.max()).sum()
        if len(days) < FEWEST * usual:
            return f"it has {len(days):,} games, where the season before had {usual:,} by that day"
    if season != PANDEMIC and days.max() >= LATE:
        return _short_teams(league, season)
    return None


def _short_teams(league: League, season: int) -> str | None:
    """Too few games for the average team, or for some teams. This needs no earlier season."""
    snapshot = league.snapshot(season)
    games = snapshot.games
    played = pd.concat([games.WTeamID, games.LTeamID]).value_counts()
    last_day = games.DayNum.max()
    if played.mean() < FEWEST_A_DAY * last_day:
        return f"teams average only {played.mean():.0f} games by day {last_day}"

    usual = played.median()
    teams = played.index
    if snapshot.previous:  # a newcomer may play few of its games in Division I
        teams = teams.intersection(snapshot.previous.teams)
    fewest = pd.Series(FEWEST_OF_A_TEAM * usual, teams)
    if field := league.field(season):
        fewest = pd.Series(FEWEST_OF_A_SEED * usual, field.teams).combine_first(fewest)
    played = played.reindex(fewest.index, fill_value=0)
    short = [f"{league.names[team]} has {played[team]}" for team in played.index[played < fewest]]
    return f"most teams have about {usual:.0f} games, but {some(short)}" if short else None


def _latest_opening(season: int) -> int:
    """No real season has started after this day."""
    if season == PANDEMIC:
        return 23
    return 8 if season >= 2019 else 11  # since 2019, play starts three days sooner


def _missing_days(days: pd.Series[int]) -> list[int]:
    """Days without a game, if those days of the week usually have many."""
    games = days.value_counts().reindex(range(days.min(), days.max() + 1), fill_value=0)
    usual = games.groupby(games.index % 7).transform("median")
    lost = usual[(games == 0) & (usual > 0) & ~games.index.isin(QUIET_DAYS)]
    return lost.index.tolist() if lost.sum() >= GAP else []
