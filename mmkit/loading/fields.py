"""Draw a field from a list of region, seed and team: a typed field, or a source's `entrants`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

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
from mmkit.tables.reader import SCOPE_COLUMNS, genders_of, read_sheet, seasons_of
from mmkit.tables.sheet import Sheet

REGION_COLUMN = {"Region": ("Regional",)}
TEAM_COLUMNS = {"Seed": ("Line", "Seed Line"), "Team": ("TeamID", "TeamName", "School", "Name")}
RESULT_TABLES = ("tourney_games", "tourney_box_scores")
# In an order of regions, the first meets the second and the third meets the fourth.
# Kaggle's W meets X. Of regions numbered 1 to 4, as the women's are, 1 meets 4.
USUAL_ORDERS = ("WXYZ", "1423")
_SEED = r"^\D{0,4}(\d\d?)(?:\.0)?\D{0,2}$"  # such as 16, 16.0, W16a or No. 16


def with_fields(leagues: Mapping[Gender, League], typed: Sequence[File]) -> dict[Gender, League]:
    """Let typed fields replace the data's own. Other unseeded seasons follow their schedules."""
    leagues = dict(leagues)

    done = set()
    for file in typed:
        for gender, season, sheet in _typed_fields(file, leagues):
            if (gender, season) in done:
                raise MmkitError(
                    f"{sheet.name} is a second {gender}'s field for {season}. Give one."
                )
            done.add((gender, season))
            leagues[gender] = _with_typed_field(leagues[gender], season, sheet)

    for gender, league in leagues.items():
        with_a_tournament = {*league.table("entrants").Season, *league.tournaments}
        seeded = set(league.table("seeds").Season)
        for season in sorted(with_a_tournament - seeded):
            leagues[gender] = _with_scheduled_field(leagues[gender], season)
    return leagues


def _typed_fields(
    file: File, leagues: Mapping[Gender, League]
) -> Iterator[tuple[Gender, int, Sheet]]:
    """The rows of each tournament in a file."""
    sheet = read_sheet(file, REGION_COLUMN, TEAM_COLUMNS | SCOPE_COLUMNS)
    if sheet.cells.empty:
        raise MmkitError(f"{sheet.name} has a header but no teams.")

    only_gender = next(iter(leagues)) if len(leagues) == 1 else None
    column = "Team" if "Team" in sheet.cells else "Region"
    genders = genders_of(sheet, column, default=only_gender)

    for gender in genders.unique():
        if gender not in leagues:
            raise MmkitError(
                f"{sheet.name} lists {gender}'s teams, and the data has no {gender}'s games."
            )
        own = sheet.only(genders == gender)
        seasons = seasons_of(own, leagues[gender].seasons[-1])
        for season in seasons.unique().tolist():
            yield gender, season, own.only(seasons == season)


def _with_typed_field(league: League, season: int, sheet: Sheet) -> League:
    teams, order = _read_typed_field(league, season, sheet)
    if fault := _fault(teams, order):
        raise MmkitError(f"{sheet.name} is not a whole field: {fault}.")

    regions = _lettered(order)
    _tell_which_meet(league, season, regions, sheet.name)
    drawn = _with_draw(league, season, teams, regions)

    real = league.field(season)
    if real and _are_alike(real, drawn.require_field(season)):
        return league
    if real:
        warn(
            f"WHAT IF: {sheet.name} differs from the {league.gender}'s real {season} field, "
            "and replaces it."
        )

    played = league.table("tourney_games", season)[["WTeamID", "LTeamID"]]
    results_fit = played.isin(teams.TeamID.tolist()).all(axis=None)
    if real or not results_fit:
        return _emptied(drawn, season, (*RESULT_TABLES, "entrants"))
    return drawn


def _read_typed_field(league: League, season: int, sheet: Sheet) -> tuple[pd.DataFrame, list[str]]:
    """The Region, Line and TeamID of each team, and the order of the regions."""
    typed = sheet.text("Region")
    sheet.refuse(typed == "", "each row needs its region")
    keys = typed.map(normalised)

    scheduled = league.table("entrants", season)
    has_only_regions = TEAM_COLUMNS.keys().isdisjoint(sheet.cells)
    if has_only_regions and len(scheduled):
        teams = scheduled
        regions = keys.map({normalised(name): name for name in scheduled.Region})
        sheet.refuse(regions.isna(), f"the regions are {some(scheduled.Region.unique())}", "Region")
    else:
        regions = typed.groupby(keys).transform("first")  # one spelling for each
        teams = _typed_teams(league, season, sheet).assign(Region=regions)

    return teams, _usual_order(regions) or regions.unique().tolist()


def _typed_teams(league: League, season: int, sheet: Sheet) -> pd.DataFrame:
    for column in TEAM_COLUMNS:
        if column not in sheet.cells:
            raise sheet.missing(column)

    lines = sheet.text("Seed").str.extract(_SEED, expand=False).map(float)
    sheet.refuse(~lines.between(1, 16), "a seed is a number from 1 to 16", "Seed")

    teams = TeamNames(league).ids(sheet, "Team", season)
    sheet.refuse(teams.duplicated(keep=False), "a team is listed twice", "Team")
    has_played = teams.isin(league.snapshot(season).teams)
    sheet.refuse(~has_played, f"the team did not play in {season}", "Team")
    return pd.DataFrame({"Line": lines.astype(int), "TeamID": teams})


def _with_scheduled_field(league: League, season: int) -> League:
    """The league with the schedule's field, or else without the results that would need one."""
    teams = league.table("entrants", season)
    unknown = f"The {league.gender}'s {season} field is not known"
    if fault := _fault(teams, teams.Region.unique().tolist()):
        notice(
            f"{unknown}: in the schedule, {fault}. "
            "Give a file of Region, Seed and Team as one more --data."
        )
        return _emptied(league, season, RESULT_TABLES)

    games = league.table("tourney_games", season)
    order = _usual_order(teams.Region) or _order_played(teams, games)
    if order is None:
        warn(
            f"{unknown}: the schedule does not say which regions meet in the Final Four. Give as "
            "one more --data a file with the columns Gender and Region that lists "
            f"{some(sorted(set(teams.Region)))} so that the first meets the second and the third "
            "the fourth."
        )
        return _emptied(league, season, RESULT_TABLES)

    regions = _lettered(order)
    if season == league.seasons[-1]:
        _tell_which_meet(league, season, regions, "the schedule")
    return _with_draw(league, season, teams, regions)


def _usual_order(regions: pd.Series[str]) -> list[str] | None:
    """The order of regions that are numbered or lettered."""
    by_symbol = {}
    for name in regions.unique():
        digits = re.sub(r"\D", "", name)
        by_symbol[digits or name.upper()] = name

    for order in USUAL_ORDERS:
        if set(order) == set(by_symbol):
            return [by_symbol[symbol] for symbol in order]
    return None


def _order_played(teams: pd.DataFrame, games: pd.DataFrame) -> list[str] | None:
    """The order that the results show: the first game between two regions is a semi-final."""
    region_of = dict(zip(teams.TeamID, teams.Region, strict=True))
    for winner, loser in zip(games.WTeamID, games.LTeamID, strict=True):
        if winner not in region_of or loser not in region_of:
            continue
        if region_of[winner] != region_of[loser]:
            met = [region_of[winner], region_of[loser]]
            others = [region for region in teams.Region.unique() if region not in met]
            return met + others
    return None


def _fault(teams: pd.DataFrame, regions: list[str]) -> str | None:
    """Why the teams are not a whole field."""
    if len(regions) != 4 or teams.Region.nunique() != 4:
        return f"four regions are needed, not {some(regions) or 'none'}"

    counts = Counter(zip(teams.Region, teams.Line, strict=True))
    wrong = []
    for region in regions:
        for line in range(1, 17):
            if counts[region, line] not in (1, 2):
                wrong.append(f"{region} has {counts[region, line]} teams seeded {line}")
    if wrong:
        return f"{some(wrong)}; each seed needs one team, or two that play in"
    return None


def _lettered(order: list[str]) -> dict[str, str]:
    """Kaggle's W is first in the alphabet and meets X. Y is the first of the other two."""
    one_half = sorted(order[:2])
    other_half = sorted(order[2:])
    first, second = sorted([one_half, other_half])
    return dict(zip("WXYZ", first + second, strict=True))


def _tell_which_meet(league: League, season: int, regions: dict[str, str], origin: str) -> None:
    notice(
        f"The {league.gender}'s {season} field is from {origin}: "
        f"{regions['W']} meets {regions['X']}, and {regions['Y']} meets {regions['Z']}."
    )


def _with_draw(league: League, season: int, teams: pd.DataFrame, regions: dict[str, str]) -> League:
    """The league with the field in its tables, as Kaggle would give it."""
    seeds = _seeds(teams, regions)
    seed_rows = {"Season": season, "Seed": list(seeds), "TeamID": list(seeds.values())}
    slot_rows = sorted((season, slot.name, slot.strong, slot.weak) for slot in Field(seeds).slots)
    region_names = {f"Region{letter}": region for letter, region in regions.items()}
    tables = {
        "seeds": pd.DataFrame(seed_rows),
        "slots": pd.DataFrame(slot_rows, columns=list(TABLES["slots"].columns)),
        "seasons": league.table("seasons", season).assign(**region_names),
    }
    return _replaced(league, season, tables)


def _seeds(teams: pd.DataFrame, regions: dict[str, str]) -> dict[str, int]:
    """Each team by its seed, such as W01. Of two that play in, the lower ID is X16a."""
    seeds = {}
    for letter, region in regions.items():
        own = teams[teams.Region == region]
        for line, ids in own.groupby("Line").TeamID:
            suffixes = ["a", "b"] if len(ids) > 1 else [""]
            for suffix, team in zip(suffixes, sorted(ids), strict=True):
                seeds[f"{letter}{line:02}{suffix}"] = team
    return seeds


def _are_alike(first: Field, second: Field) -> bool:
    """Whether teams have the same seeds and meet in the same rounds, however they are lettered."""
    if first.lines.to_dict() != second.lines.to_dict():
        return False
    teams = np.repeat(first.teams, len(first.teams))
    opponents = np.tile(first.teams, len(first.teams))
    return np.array_equal(first.round_of(teams, opponents), second.round_of(teams, opponents))


def _emptied(league: League, season: int, names: Sequence[str]) -> League:
    return _replaced(league, season, {name: TABLES[name].empty() for name in names})


def _replaced(league: League, season: int, tables: Mapping[str, pd.DataFrame]) -> League:
    """The league with other rows for one season of some tables."""
    edits = {name: partial(_with_season, season, rows) for name, rows in tables.items()}
    # This becomes part of the league's fingerprint, which manifests store.
    identity = digest(season, list(tables), *tables.values())
    return league.amended(edits, identity)


def _with_season(season: int, new: pd.DataFrame, old: pd.DataFrame) -> pd.DataFrame:
    other_seasons = old[old.Season != season]
    parts = [part for part in (other_seasons, new) if len(part)]  # pandas 2 warns of an empty one
    rows = pd.concat(parts) if parts else new
    return rows.sort_values("Season", kind="stable", ignore_index=True)
