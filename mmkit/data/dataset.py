"""One edition of the data, with a league for each gender, and whether a season of it is whole."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from mmkit.data.calendar import name_day, name_days
from mmkit.data.conventions import GENDERS, LAST_DAY, SELECTION_SUNDAY, Gender, day_zero
from mmkit.data.league import League
from mmkit.data.simulation import SEASONS, as_it_stood, simulate_league
from mmkit.errors import MmkitError, some
from mmkit.notes import Notes

if TYPE_CHECKING:
    from mmkit.storage import DiskFile
    from mmkit.tables.files import File

HOW_TO_GET_DATA = (
    "For real data run `mmkit data download` (with `--source espn` it needs no account), "
    "or put Kaggle's zip in ./data, or name it with --data."
)
SIMULATED = (
    "SIMULATED DATA: these teams and games are fictional, and Kaggle would reject them. "
    + HOW_TO_GET_DATA
)

# Since 2006, games have been played on Selection Sunday and on nearly every day but the quiet ones.
DAILY_GAMES_SINCE = 2006
QUIET_DAYS = [*range(20), *range(45, 60)]  # the first weeks, and Christmas
PANDEMIC_SEASON = 2021  # it started late, and a third of its games were never played
MISSING_GAMES = 40  # no finished season of Kaggle's seems to lack so many

COMPARABLE_FROM_DAY = 45  # by then, it matters little in which week a season opened
FEWEST_OF_LAST_SEASON = 0.85  # of the games that the season before had by the same day

CAUGHT_UP_BY_DAY = 100  # by then, slow starters have played their share
FEWEST_A_DAY = 0.18  # games of the average team; real seasons have 0.2 or more
FEWEST_OF_A_TEAM = 0.25  # of the median team's games
FEWEST_OF_A_SEED = 0.75


@dataclass(frozen=True)
class Dataset:
    """One edition of the data. `data["men"]` and `data["women"]` are its leagues.

    `load_data` and `simulate` give one, and it goes wherever `data` is asked for.

    Attributes
    ----------
    origin : str
        What messages call it, such as its path.
    leagues : mapping of str to League
        By gender. An edition may have only one.
    sample_files : sequence of File
        Kaggle's sample submissions.
    table_files : mapping of (gender, table) to sequence of File
        The files that hold each of Kaggle's tables.
    paths : tuple of str
        What `load_data` takes to open the same data again. Empty for data made in memory.
    notes : Notes
        What came from where. Every run on this data repeats it.
    added_files : sequence of File
        The files of sources, and typed fields.
    plugin_files : tuple of str
        The plugin files whose sources added to it, which `load_data` needs beside `paths`.
    inputs : sequence of DiskFile
        The user's own files that were read for it: lone tables, plugin files and what those read.

    Examples
    --------
    >>> data = mmkit.simulate(teams=80)
    >>> list(data.leagues)
    ['men', 'women']
    >>> data.has("women", "ordinals")
    False
    """

    origin: str
    leagues: Mapping[Gender, League]
    sample_files: Sequence[File] = field(default=(), repr=False)
    table_files: Mapping[tuple[Gender, str], Sequence[File]] = field(
        default_factory=dict, repr=False
    )
    paths: tuple[str, ...] = ()
    notes: Notes = field(default_factory=Notes, repr=False)
    added_files: Sequence[File] = field(default=(), repr=False)
    plugin_files: tuple[str, ...] = ()
    inputs: Sequence[DiskFile] = field(default=(), repr=False)

    def __getitem__(self, gender: Gender) -> League:
        if gender not in self.leagues:
            raise MmkitError(
                f"{self.origin} has no {gender}'s tables. Use another edition or another --gender."
            )
        return self.leagues[gender]

    @property
    def simulated(self) -> bool:
        """Whether its teams and games are fictional."""
        return any(league.simulated for league in self.leagues.values())

    @property
    def files_read(self) -> list[File]:
        """The files read so far, without those that were only glanced at to see what they are."""
        tables = [file for parts in self.table_files.values() for file in parts]
        files = [*tables, *self.added_files, *self.sample_files]
        return [file for file in files if file.disk and file.disk.read_whole]

    def has(self, gender: Gender, table: str) -> bool:
        """Tell whether the edition includes a table. A file of Kaggle's is not read to find out.

        Parameters
        ----------
        gender : {"men", "women"}
            Whose table.
        table : str
            Its name, such as "box_scores".

        Returns
        -------
        bool
        """
        return (gender, table) in self.table_files or self[gender].has(table)

    def other(self, gender: Gender) -> League | None:
        """Get the league of the other gender.

        Parameters
        ----------
        gender : {"men", "women"}
            The one that is not wanted.

        Returns
        -------
        League or None
            None if the edition has no other.
        """
        others = (league for own, league in self.leagues.items() if own != gender)
        return next(others, None)


def simulate(
    seed: int = 0, teams: int = 128, players: bool = False, date: date | str | None = None
) -> Dataset:
    """Make fictional data for men and women, in Kaggle's layout.

    The seasons are 2005 to 2027. As in life, 2020 has no tournament and 2027 has a field of 76.

    Parameters
    ----------
    seed : int, default 0
        The same seed always gives the same games.
    teams : int, default 128
        Of each gender: a multiple of 8, from 80 to 8,000.
    players : bool, default False
        Add the table "players". The games are then other ones, which depend on who plays.
    date : date or str, optional
        Stop on the morning of this day of the last season, such as "2027-03-18".

    Returns
    -------
    Dataset
        A league's games are played when one of its tables is first asked for.

    Examples
    --------
    >>> men = mmkit.simulate(teams=80)["men"]
    >>> men.seasons[0], men.seasons[-1]
    (2005, 2027)
    >>> len(men.results(2016))
    67
    """
    leagues = {gender: simulate_league(gender, seed, teams, players) for gender in GENDERS}
    if date is not None:
        last_day = _day_before(date)
        leagues = {gender: as_it_stood(league, last_day) for gender, league in leagues.items()}
    return Dataset("the simulated league", leagues)


def _day_before(morning: date | str) -> int:
    """As a DayNum of the simulated league's last season."""
    start = day_zero(SEASONS[-1])
    try:
        day = (date.fromisoformat(str(morning)) - start).days - 1
    except ValueError:
        day = -1
    if not 0 <= day <= LAST_DAY:
        raise MmkitError(f"'{morning}' is not a day of {SEASONS[-1]}'s season, such as 2027-03-18.")
    return day


class DataStatus(NamedTuple):
    """How much of a season the data has, in words, and whether that is all of it."""

    text: str
    is_complete: bool


def data_status(league: League, season: int) -> DataStatus:
    """Tell the last day of data, whether seeds are out, and any games that are missing."""
    snapshot = league.snapshot(season)
    last_day = snapshot.games.DayNum.max()
    is_seeded = league.field(season) is not None
    seeds = _state_of_field(league, season)
    last_date = name_day(snapshot, last_day)
    text = f"{league.gender.title()} {season}: games through {last_date}; {seeds}."

    has_daily_games = season >= DAILY_GAMES_SINCE
    if has_daily_games and (gap := _gap(league, season)):
        return DataStatus(f"{text} The season is unfinished: {gap}. Get the data again.", False)

    closing_day = SELECTION_SUNDAY if has_daily_games else SELECTION_SUNDAY - 1
    if league.cancelled(season) or (is_seeded and last_day >= closing_day):
        return DataStatus(text, True)
    if last_day >= closing_day and season < league.seasons[-1] and not is_seeded:
        return DataStatus(f"{text} Kaggle's data has them.", False)
    advice = "get the data again and rerun after Selection Sunday"
    return DataStatus(f"{text} The season is unfinished: {advice}.", False)


def _state_of_field(league: League, season: int) -> str:
    field = league.field(season)
    if field and field.final_four_known:
        return "seeds are out"
    if field:
        return "seeds are out, but not which regions meet in the Final Four"
    if len(league.table("entrants", season)):
        return "seeds are out, but the schedule lacks part of the bracket"
    return "seeds are not out" if season == league.seasons[-1] else "the data has no seeds"


def _gap(league: League, season: int) -> str | None:
    """What is missing before the last day of data."""
    snapshot = league.snapshot(season)
    days = snapshot.games.DayNum
    if days.min() > _latest_opening_day(season):
        return f"its start is missing, with no games before {name_day(snapshot, days.min())}"
    if missing := _missing_days(days):
        return f"games are missing on {name_days(snapshot, missing)}"
    if season == PANDEMIC_SEASON:
        return None

    if snapshot.previous and days.max() >= COMPARABLE_FROM_DAY:
        usual = (snapshot.previous.games.DayNum <= days.max()).sum()
        if len(days) < FEWEST_OF_LAST_SEASON * usual:
            return f"it has {len(days):,} games, where the season before had {usual:,} by that day"
    if days.max() >= CAUGHT_UP_BY_DAY:
        return _teams_short_of_games(league, season)
    return None


def _latest_opening_day(season: int) -> int:
    """No real season has started after this day."""
    if season == PANDEMIC_SEASON:
        return 23
    return 8 if season >= 2019 else 11  # since 2019, play starts three days sooner


def _missing_days(days: pd.Series[int]) -> list[int]:
    """Days without a game, if those days of the week usually have many."""
    every_day = range(days.min(), days.max() + 1)
    games = days.value_counts().reindex(every_day, fill_value=0)
    weekdays = games.index % 7
    usual = games.groupby(weekdays).transform("median")
    is_daily = (games > 0).mean() > 0.5  # a simulated league plays only every few days
    lost = usual[is_daily & (games == 0) & (usual > 0) & ~games.index.isin(QUIET_DAYS)]
    return lost.index.tolist() if lost.sum() >= MISSING_GAMES else []


def _teams_short_of_games(league: League, season: int) -> str | None:
    """Too few games for the average team, or for some teams. This needs no earlier season."""
    snapshot = league.snapshot(season)
    games = snapshot.games
    played = pd.concat([games.WTeamID, games.LTeamID]).value_counts()
    last_day = games.DayNum.max()
    if played.mean() < FEWEST_A_DAY * last_day:
        return f"teams average only {played.mean():.0f} games by {name_day(snapshot, last_day)}"

    usual = played.median()
    teams = played.index
    if snapshot.previous:  # a newcomer may play few of its games in Division I
        teams = teams.intersection(snapshot.previous.teams)
    fewest = pd.Series(FEWEST_OF_A_TEAM * usual, teams)
    if seeded := league.field(season):
        fewest = pd.Series(FEWEST_OF_A_SEED * usual, seeded.teams).combine_first(fewest)

    played = played.reindex(fewest.index, fill_value=0)
    short = [f"{league.names[team]} has {played[team]}" for team in played.index[played < fewest]]
    return f"most teams have about {usual:.0f} games, but {some(short)}" if short else None
