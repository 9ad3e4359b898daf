"""What ESPN's files add to a league, season by season, and what they lack."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

import mmkit

from .copies import feeds
from .gaps import gaps
from .season import Season
from .teams import directory

CREDIT = "ESPN's tables are adapted from sportsdataverse.org, under CC BY 4.0 (creativecommons.org/licenses/by/4.0)."


def espn(files: Sequence[mmkit.File], league: mmkit.League) -> dict[str, pd.DataFrame]:
    """Games, box scores, players and the tournament's schedule, from sportsdataverse's daily files."""
    found = feeds(files, league.gender)
    if not found:
        return {}
    mmkit.notice(CREDIT)
    known = directory(files, league.gender)
    parts = defaultdict(list)
    years_with_gap = defaultdict(list)
    for year, feed in found.items():
        season = Season(league, year, feed, known)
        for name, rows in season.tables():
            parts[name].append(rows.assign(Season=year))
        for gap in gaps(season):
            if gap.serious and year == max(found):
                mmkit.warn(
                    f"ESPN's {league.gender}'s files of {year}: {gap.text}. Download them again."
                )
            else:
                years_with_gap[gap.text].append(str(year))
    for text, years in years_with_gap.items():
        mmkit.notice(f"ESPN's {league.gender}'s files of {', '.join(years)}: {text}.")

    filled = {name: [part for part in own if len(part)] or own for name, own in parts.items()}
    tables = {name: pd.concat(own, ignore_index=True) for name, own in filled.items()}
    teams = known[known.TeamID.isin(tables["teams"].TeamID)]
    new = teams[~teams.TeamID.isin(league.names.index)]
    return tables | {
        "teams": teams,
        "spellings": new.assign(TeamNameSpelling=new.Location.str.lower()),
    }
