"""What the steps that read a user's file share."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd
from numpy.typing import ArrayLike

import mmkit

GAME_SPREAD = mmkit.markets.GAME_SPREAD


def gender_of_run(genders: Sequence[str]) -> str | None:
    """The run's gender, if it has only one. A file that does not say is about that."""
    return genders[0] if len(genders) == 1 else None


def own_rows(
    sheet: mmkit.Sheet,
    teams: str,
    snapshot: mmkit.Snapshot,
    gender: str | None,
    season: int | None,
    default_gender: str | None,
) -> mmkit.Sheet:
    """The rows for the snapshot's gender and season. A file that does not say is refused."""
    sheet.refuse_overflow()
    own = mmkit.genders_of(sheet, teams, gender, default_gender) == snapshot.gender
    own &= mmkit.seasons_of(sheet, season) == snapshot.season
    return sheet.only(own)


def season_of_download(snapshot: mmkit.Snapshot, season: int | None) -> int | None:
    """Odds and injury reports seldom give a year. They are for the present; the field or rosters check that."""
    return snapshot.season if season is None and snapshot.latest else season


def for_pairs(
    forecasts: pd.DataFrame, teams: ArrayLike, opponents: ArrayLike, chances: ArrayLike
) -> pd.Series[float]:
    """TeamA's mean chance in each row of `forecasts`, from chances listed in either order; else NaN."""
    listed = pd.DataFrame({"TeamA": teams, "TeamB": opponents, "Chance": chances})
    reverse = listed.assign(TeamA=listed.TeamB, TeamB=listed.TeamA, Chance=1 - listed.Chance)
    means = pd.concat([listed, reverse]).groupby(["TeamA", "TeamB"]).Chance.mean()
    return forecasts.join(means, on=["TeamA", "TeamB"]).Chance


def check_spread(sigma: float) -> None:
    if not 0 < sigma < 100:
        raise mmkit.MmkitError(
            f"sigma is the spread of a game's margin in points, about 11, not {sigma}."
        )
