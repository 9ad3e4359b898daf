"""What `odds`, `adjust` and `override` share: which of a user's rows are for this forecast."""

from __future__ import annotations

from collections.abc import Sequence

import mmkit

DATES_AND_SCOPE = ["Date", "Updated", *mmkit.SCOPE_COLUMNS]  # what `read_dated_sheet` adds


def own_rows(
    sheet: mmkit.Sheet,
    team_column: str,
    snapshot: mmkit.Snapshot,
    gender: str | None,
    season: int | None,
    default_gender: str | None,
) -> mmkit.Sheet:
    """The rows for the snapshot's gender and season."""
    sheet.refuse_overflow()
    genders = mmkit.genders_of(sheet, team_column, gender, default_gender)
    seasons = mmkit.seasons_of(sheet, assumed_season(snapshot, season))
    return sheet.only((genders == snapshot.gender) & (seasons == snapshot.season))


def gender_of_run(genders: Sequence[str]) -> str | None:
    """The run's gender, if it has only one. A file that does not say is about that."""
    return genders[0] if len(genders) == 1 else None


def assumed_season(snapshot: mmkit.Snapshot, season: int | None) -> int | None:
    """A file that gives no year is taken to be for the present.

    A past season assumes none, so that such a file is refused there and cannot leak into it.
    """
    if season is None and snapshot.latest:
        return snapshot.season
    return season


def check_sigma(sigma: float) -> None:
    """Refuse what cannot be the standard deviation of a margin."""
    if not 0 < sigma < 100:
        raise mmkit.MmkitError(
            f"sigma is the spread of a game's margin in points, about 11, not {sigma}."
        )
