"""Draw a field from a list of region, seed and team: the one that the user typed, or a source's `entrants`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from mmkit.cache import digest
from mmkit.data.conventions import Gender
from mmkit.data.field import Field
from mmkit.data.league import League
from mmkit.data.schema import TABLES
from mmkit.errors import MmkitError, some
from mmkit.notes import notice, warn
from mmkit.tables.files import File
from mmkit.tables.names import TeamNames, normalised
from mmkit.tables.reader import read_sheet
from mmkit.tables.scope import SCOPE_COLUMNS, genders_of, seasons_of
from mmkit.tables.sheet import Sheet

REGION = {"Region": ("Regional",)}
ENTRANT = {"Seed": ("Line", "Seed Line"), "Team": ("TeamID", "TeamName", "School", "Name")}
SCHEDULE = "the schedule"
RESULTS = ("tourney_games", "tourney_box_scores")


def with_fields(leagues: Mapping[Gender, League], typed: Sequence[File]) -> dict[Gender, League]:
    """A typed field replaces the data's own. Any other season without seeds gets them from its entrants."""
    leagues, done = dict(leagues), set()
    for file in typed:
        for gender, season, sheet in _typed_fields(file, leagues):
            if (gender, season) in done:
                raise MmkitError(
                    f"{sheet.name} is a second {gender}'s field for {season}. Give one."
                )
            done.add((gender, season))
            leagues[gender] = _with_typed(leagues[gender], season, sheet)
    for gender, league in leagues.items():
        listed = {*league.table("entrants").Season, *league.tournaments}
        for season in sorted(listed - set(league.table("seeds").Season)):
            leagues[gender] = _with_entrants(leagues[gender], season)
    return leagues


def _typed_fields(
    file: File, leagues: Mapping[Gender, League]
) -> Iterator[tuple[Gender, int, Sheet]]:
    sheet = read_sheet(file, REGION, ENTRANT | SCOPE_COLUMNS)
    if sheet.cells.empty:
        raise MmkitError(f"{sheet.name} has a header but no teams.")
    only = next(iter(leagues)) if len(leagues) == 1 else None
    genders = genders_of(sheet, "Team" if "Team" in sheet.cells else "Region", default=only)
    for gender in genders.unique():
        if gender not in leagues:
            raise MmkitError(
                f"{sheet.name} lists {gender}'s teams, and the data has no {gender}'s games."
            )
        own = sheet.only(genders == gender)
        seasons = seasons_of(own, leagues[gender].seasons[-1])
        for season in seasons.unique().tolist():
            yield gender, season, own.only(seasons == season)


def _with_typed(league: League, season: int, sheet: Sheet) -> League:
    regions = sheet.text("Region")
    sheet.refuse(regions == "", "each row needs its region")
    regions = regions.groupby(regions.map(normalised)).transform("first")
    known = league.table("entrants", season)
    if len(known) and ENTRANT.keys().isdisjoint(sheet.cells):
        entrants, regions = known, _known_regions(sheet, regions, known.Region)
    else:
        entrants = _typed_entrants(league, season, sheet).assign(Region=regions)
    order = _usual_order(regions) or regions.unique().tolist()
    if flaw := _flaw(entrants, order):
        raise MmkitError(f"{sheet.name} is not a whole field: {flaw}.")
    drawn = _drawn(league, season, entrants, order, sheet.name)
    before = league.field(season)
    if before and _same(before, drawn.require_field(season)):
        return league
    if before:
        warn(
            f"WHAT IF: {sheet.name} differs from the {league.gender}'s real {season} field, and replaces it."
        )
    played = league.table("tourney_games", season)[["WTeamID", "LTeamID"]]
    if before or not played.isin(entrants.TeamID.tolist()).all(axis=None):
        return _replaced(
            drawn, season, {name: TABLES[name].empty() for name in (*RESULTS, "entrants")}
        )
    return drawn


def _typed_entrants(league: League, season: int, sheet: Sheet) -> pd.DataFrame:
    if lacking := [column for column in ENTRANT if column not in sheet.cells]:
        raise sheet.missing(lacking[0])
    lines = sheet.text("Seed").str.extract(r"^\D{0,4}(\d\d?)(?:\.0)?\D{0,2}$")[0].map(float)
    sheet.refuse(~lines.between(1, 16), "a seed is a number from 1 to 16", "Seed")
    teams = TeamNames(league).ids(sheet, "Team", season)
    sheet.refuse(teams.duplicated(keep=False), "a team is listed twice", "Team")
    sheet.refuse(
        ~teams.isin(league.snapshot(season).teams), f"the team did not play in {season}", "Team"
    )
    return pd.DataFrame({"Line": lines.astype(int), "TeamID": teams})


def _known_regions(sheet: Sheet, typed: pd.Series[str], known: pd.Series[str]) -> pd.Series[str]:
    regions = typed.map(normalised).map({normalised(name): name for name in known})
    sheet.refuse(regions.isna(), f"the regions are {some(known.unique())}", "Region")
    return regions


def _with_entrants(league: League, season: int) -> League:
    entrants = league.table("entrants", season)
    order = _usual_order(entrants.Region) or _order_played(
        entrants, league.table("tourney_games", season)
    )
    title = f"The {league.gender}'s {season} field is not known"
    if flaw := _flaw(entrants, entrants.Region.unique().tolist()):
        notice(
            f"{title}: in the schedule, {flaw}. Give a file of Region, Seed and Team as one more --data."
        )
    elif order:
        return _drawn(league, season, entrants, order, SCHEDULE)
    else:
        warn(
            f"{title}: the schedule does not say which regions meet in the Final Four. Give as one more --data a "
            f"file with the columns Gender and Region that lists {some(sorted(set(entrants.Region)))} so that "
            "the first meets the second and the third the fourth."
        )
    return _replaced(league, season, {name: TABLES[name].empty() for name in RESULTS})


def _usual_order(regions: pd.Series[str]) -> list[str] | None:
    """Kaggle's W meets X. Of regions numbered 1 to 4, as the women's are, 1 meets 4."""
    marks = {"".join(re.findall(r"\d", name)) or name.upper(): name for name in regions.unique()}
    usual = next((order for order in ("WXYZ", "1423") if set(order) == set(marks)), "")
    return [marks[mark] for mark in usual] or None


def _order_played(entrants: pd.DataFrame, games: pd.DataFrame) -> list[str] | None:
    """The first game between two regions is a semi-final."""
    region = entrants.set_index("TeamID").Region
    met = pd.DataFrame({side: games[side].map(region) for side in ("WTeamID", "LTeamID")}).dropna()
    across = met[met.WTeamID != met.LTeamID]
    return list(dict.fromkeys([*across.iloc[0], *region])) if len(across) else None


def _flaw(entrants: pd.DataFrame, regions: list[str]) -> str | None:
    if not len(regions) == entrants.Region.nunique() == 4:
        return f"four regions are needed, not {some(regions) or 'none'}"
    seeded = Counter(zip(entrants.Region, entrants.Line, strict=True))
    wrong = [
        f"{region} has {seeded[region, line]} teams seeded {line}"
        for region, line in product(regions, range(1, 17))
        if seeded[region, line] not in (1, 2)
    ]
    return f"{some(wrong)}; each seed needs one team, or two that play in" if wrong else None


def _drawn(
    league: League, season: int, entrants: pd.DataFrame, order: list[str], origin: str
) -> League:
    """Regions and play-in teams are lettered as Kaggle letters them."""
    (w, x), (y, z) = sorted([sorted(order[:2]), sorted(order[2:])])
    if origin != SCHEDULE or season == league.seasons[-1]:
        notice(
            f"The {league.gender}'s {season} field is from {origin}: {w} meets {x}, and {y} meets {z}."
        )
    regions = dict(zip("WXYZ", (w, x, y, z), strict=True))
    seeds: dict[str, int] = {}
    for letter, region in regions.items():
        for line, teams in entrants[entrants.Region == region].groupby("Line").TeamID:
            for half, team in zip("ab" if len(teams) > 1 else [""], sorted(teams), strict=True):
                seeds[f"{letter}{line:02}{half}"] = team
    slots = sorted((season, slot.name, slot.strong, slot.weak) for slot in Field(seeds).slots)
    named = {f"Region{letter}": region for letter, region in regions.items()}
    tables = {
        "seeds": pd.DataFrame(
            {"Season": season, "Seed": list(seeds), "TeamID": list(seeds.values())}
        ),
        "slots": pd.DataFrame(slots, columns=list(TABLES["slots"].columns)),
        "seasons": league.table("seasons", season).assign(**named),
    }
    return _replaced(league, season, tables)


def _same(first: Field, second: Field) -> bool:
    a, b = (teams.ravel() for teams in np.meshgrid(first.teams, first.teams))
    seeded_alike = first.lines.to_dict() == second.lines.to_dict()
    return seeded_alike and np.array_equal(first.round_of(a, b), second.round_of(a, b))


def _replaced(league: League, season: int, tables: Mapping[str, pd.DataFrame]) -> League:
    def swap(new: pd.DataFrame, old: pd.DataFrame) -> pd.DataFrame:
        parts = [part for part in (old[old.Season != season], new) if len(part)] or [new]
        return pd.concat(parts).sort_values("Season", kind="stable", ignore_index=True)

    edits = {name: partial(swap, rows) for name, rows in tables.items()}
    return league.amended(edits, digest(season, list(tables), *tables.values()))
