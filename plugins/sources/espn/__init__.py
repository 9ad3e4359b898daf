"""ESPN's schedules and box scores, as sportsdataverse publishes them.

A season passes through the modules in this order:

- `copies` chooses its files: a schedule, the teams' box scores and the players'.
- `files` reads them. It also knows their addresses.
- `box_scores` repairs them, and drops games that are not over.
- `games` works out results and venues, and matches them with the games already known.
- `season` gives teams Kaggle's IDs, and puts each new row in its table.
- `tournament` finds each team's seed and region.
- `gaps` says what the files lack.

`writing` makes such files for a simulated league.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

import mmkit

from .copies import files_by_season, merge, verify
from .files import PATTERNS, addresses
from .gaps import find_gaps
from .season import EspnSeason, player_rows, team_directory
from .writing import write

CREDIT = (
    "ESPN's tables are adapted from sportsdataverse.org, under CC BY 4.0 "
    "(creativecommons.org/licenses/by/4.0)."
)


def espn(files: Sequence[mmkit.File], league: mmkit.League) -> dict[str, pd.DataFrame]:
    """Games, box scores, players and the tournament's schedule, from sportsdataverse's daily files.

    The players are too many to keep, so `players` reads them a season at a time.
    """
    by_season = files_by_season(files, league.gender)
    if not by_season:
        return {}
    mmkit.notice(CREDIT, routine=True)
    directory = team_directory(files, league.gender)
    whose = f"ESPN's {league.gender}'s files"

    parts = defaultdict(list)
    years_with_gap = defaultdict(list)
    for year, own_files in by_season.items():
        season = EspnSeason(league, year, own_files, directory)
        for name, rows in season.league_tables().items():
            parts[name].append(rows.assign(Season=year))
        for gap in find_gaps(season):
            if gap.serious and year == max(by_season):
                mmkit.warn(f"{whose} of {year}: {gap.text}. Download them again.")
            else:
                years_with_gap[gap.text].append(str(year))
    for text, years in years_with_gap.items():
        # These are slight, or in seasons whose files no download will mend.
        mmkit.notice(f"{whose} of {', '.join(years)}: {text}.", routine=True)

    tables = {name: _stacked(own) for name, own in parts.items()}
    teams = tables["teams"].drop_duplicates("TeamID", keep="last").copy()
    listed = directory.drop_duplicates("TeamID").set_index("TeamID")
    teams["Location"] = teams.TeamID.map(listed.Location).fillna(teams.Location)
    teams["TeamName"] = teams.TeamID.map(listed.TeamName).fillna(teams.Location)
    newcomers = teams[~teams.TeamID.isin(league.names.index)]
    tables["teams"] = teams
    tables["spellings"] = newcomers.assign(TeamNameSpelling=newcomers.Location.str.lower())
    return tables


def players(files: Sequence[mmkit.File], league: mmkit.League, season: int) -> pd.DataFrame:
    """One season of the `players` table."""
    own_files = files_by_season(files, league.gender, only=season).get(season, {})
    if "player_box" not in own_files:
        return league.tables["players"].empty()
    directory = team_directory(files, league.gender)
    return player_rows(league, season, own_files["player_box"], directory)


def _stacked(parts: list[pd.DataFrame]) -> pd.DataFrame:
    with_rows = [part for part in parts if len(part)]  # an empty one may have other types
    return pd.concat(with_rows or parts, ignore_index=True)


SOURCE = mmkit.Source(
    "espn",
    espn,
    PATTERNS,
    by_season={"players": players},
    standalone=True,
    addresses=addresses,
    verify=verify,
    merge=merge,
    write=write,
    cache=True,
)
