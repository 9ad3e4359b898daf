"""Draw a field from a list of region, seed and team: a typed field, or a source's `entrants`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from mmkit.cache import digest
from mmkit.data.conventions import Gender, spans
from mmkit.data.field import SEMIFINALS, Field
from mmkit.data.league import League
from mmkit.data.schema import TABLES
from mmkit.errors import MmkitError, some
from mmkit.notes import notice, warn
from mmkit.tables.files import File
from mmkit.tables.name_index import normalised
from mmkit.tables.names import TeamNames
from mmkit.tables.reader import SCOPE_COLUMNS, genders_of, read_sheet, seasons_of
from mmkit.tables.sheet import Sheet

REGION_COLUMN = {"Region": ("Regional",)}
MEETS_COLUMN = {"Meets": ("Plays", "Against", "Opponent")}
TEAM_COLUMNS = {"Seed": ("Line", "Seed Line"), "Team": ("TeamID", "TeamName", "School", "Name")}
RESULT_TABLES = ("tourney_games", "tourney_box_scores")
# In an order of regions, the first meets the second and the third meets the fourth.
# Kaggle's W meets X. Of regions numbered 1 to 4, as the women's are, 1 meets 4.
USUAL_ORDERS = ("WXYZ", "1423")
_SEED = r"^\D{0,4}(\d\d?)(?:\.0)?\D{0,2}$"  # such as 16, 16.0, W16a or No. 16


def with_fields(leagues: Mapping[Gender, League], typed: Sequence[File]) -> dict[Gender, League]:
    """Unseeded seasons follow their schedules. Typed fields complete or replace the data's own."""
    sheets: dict[tuple[Gender, int], Sheet] = {}
    for file in typed:
        for gender, season, sheet in _typed_fields(file, leagues):
            if (gender, season) in sheets:
                raise MmkitError(
                    f"{sheet.name} is a second {gender}'s field for {season}. Give one."
                )
            sheets[gender, season] = sheet

    drawn = {}
    for gender, league in leagues.items():
        for season in _unseeded(league):
            is_told = season == league.seasons[-1] and (gender, season) not in sheets
            league = _with_scheduled_field(league, season, is_told)
        drawn[gender] = league
    for (gender, season), sheet in sheets.items():
        drawn[gender] = _with_typed_field(drawn[gender], season, sheet)
    return {gender: _without_unseeded_results(league) for gender, league in drawn.items()}


def with_final_four(league: League, season: int, games: pd.DataFrame) -> League:
    """The league with its regions paired as some results show, unless that is already known."""
    if league.require_field(season).final_four_known:
        return league
    teams = _teams_of_field(league, season)
    order = _order_played(teams, games)
    if not order:
        return league
    _tell_which_meet(league, season, order, "the schedule and the results")
    return _with_draw(league, season, teams, order)


def how_to_pair_regions(league: League, season: int) -> str:
    """What to do about a Final Four that is not known. It offers no order to be copied."""
    region = league.seeding(season).Region.iloc[0]
    return (
        f"The schedule does not say which regions meet in the {league.gender}'s {season} Final "
        "Four. To say so, give as one more --data a file with the header Gender,Region,Meets and "
        f"the row {league.gender},{region},REGION, where REGION is the one that {region} meets."
    )


def _unseeded(league: League) -> list[int]:
    """The seasons that have a tournament, but no seeds for it."""
    with_a_tournament = {*league.table("entrants").Season, *league.tournaments}
    return sorted(with_a_tournament - set(league.table("seeds").Season))


def _typed_fields(
    file: File, leagues: Mapping[Gender, League]
) -> Iterator[tuple[Gender, int, Sheet]]:
    """The rows of each tournament in a file."""
    sheet = read_sheet(file, REGION_COLUMN, TEAM_COLUMNS | MEETS_COLUMN | SCOPE_COLUMNS)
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

    _tell_which_meet(league, season, order, sheet.name)
    drawn = _with_draw(league, season, teams, order)

    real = league.field(season)
    if real and _are_alike(real, drawn.require_field(season)):
        return league if real.final_four_known else drawn
    if real:
        warn(
            f"WHAT IF: {sheet.name} differs from the {league.gender}'s real {season} field, "
            "and replaces it. Any games that have been played are left out."
        )

    played = league.table("tourney_games", season)[["WTeamID", "LTeamID"]]
    results_fit = played.isin(teams.TeamID.tolist()).all(axis=None)
    if real or not results_fit:
        return without_rows(drawn, season, (*RESULT_TABLES, "entrants"))
    return drawn


def _read_typed_field(league: League, season: int, sheet: Sheet) -> tuple[pd.DataFrame, list[str]]:
    """The Region, Line and TeamID of each team, and the order of the regions."""
    typed = sheet.text("Region")
    sheet.refuse(typed == "", "each row needs its region")
    keys = typed.map(normalised)

    has_only_regions = TEAM_COLUMNS.keys().isdisjoint(sheet.cells)
    if has_only_regions and league.field(season):
        teams = _teams_of_field(league, season)
        regions = _regions_in(sheet, "Region", teams)
    else:
        regions = typed.groupby(keys).transform("first")  # one spelling for each
        teams = _typed_teams(league, season, sheet).assign(Region=regions)

    if "Meets" in sheet.cells:
        return teams, _order_by_meets(sheet, teams)
    return teams, _usual_order(regions) or regions.unique().tolist()


def _teams_of_field(league: League, season: int) -> pd.DataFrame:
    return league.seeding(season).rename(columns={"Seed": "Line"}).reset_index()


def _regions_in(sheet: Sheet, column: str, teams: pd.DataFrame) -> pd.Series[str]:
    """A column's regions, as `teams` spells them."""
    known = {normalised(name): name for name in teams.Region}
    typed = sheet.text(column).str.replace(r"(?i)\s+region(al)?$", "", regex=True)
    regions = typed.map(normalised).map(known)
    sheet.refuse(regions.isna(), f"the regions are {some(sorted(known.values()))}", column)
    return regions


def _order_by_meets(sheet: Sheet, teams: pd.DataFrame) -> list[str]:
    """The order of the regions, from rows that each say which one a region meets."""
    sheet = sheet.only(~sheet.empty("Meets"))
    if sheet.cells.empty:
        raise MmkitError(f"{sheet.name} needs a region under Meets.")
    regions = _regions_in(sheet, "Region", teams)
    opponents = _regions_in(sheet, "Meets", teams)
    sheet.refuse(regions == opponents, "a region cannot meet itself")

    half = [regions.iloc[0], opponents.iloc[0]]
    sheet.refuse(regions.isin(half) != opponents.isin(half), "this contradicts the first row")
    return _order_from(half, teams)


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


def _with_scheduled_field(league: League, season: int, is_told: bool) -> League:
    """The league with the schedule's field, if that is whole."""
    teams = league.table("entrants", season)
    if _fault(teams, teams.Region.unique().tolist()):
        return league

    results = league.table("tourney_games", season)
    order = (
        _usual_order(teams.Region)
        or _order_scheduled(teams, league.table("fixtures", season))
        or _order_played(teams, results)
    )
    if order and is_told:
        _tell_which_meet(league, season, order, "the schedule", routine=True)
    return _with_draw(league, season, teams, order)


def _without_unseeded_results(league: League) -> League:
    """A game has no round without a field. A notice says why there is none."""
    remedy = "Add Kaggle's data, or give a file of Region, Seed and Team as one more --data."
    without_seeds = []
    for season in _unseeded(league):
        teams = league.table("entrants", season)
        if teams.empty:
            without_seeds.append(season)
        else:
            cause = _fault_in_schedule(league, teams)
            notice(f"The {league.gender}'s {season} field is not known: {cause}. {remedy}")
        league = without_rows(league, season, RESULT_TABLES)

    if without_seeds:
        notice(
            f"The {league.gender}'s tournament games of {spans(without_seeds)} are left out, since "
            "the schedule has no seeds for them. Kaggle's data has them.",
            routine=True,
        )
    return league


def _fault_in_schedule(league: League, teams: pd.DataFrame) -> str:
    unplaced = teams.TeamID[teams.Region == ""]
    if len(unplaced):
        return f"the schedule does not yet give the region of {some(league.names[unplaced])}"
    return f"in the schedule, {_fault(teams, teams.Region.unique().tolist())}"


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


def _order_scheduled(teams: pd.DataFrame, fixtures: pd.DataFrame) -> list[str] | None:
    """The order that a schedule shows: its first game between two regions is a semi-final."""
    games = _between_regions(teams, fixtures[["HomeTeamID", "AwayTeamID"]])
    return _order_from(games.iloc[0].tolist(), teams) if len(games) else None


def _order_played(teams: pd.DataFrame, results: pd.DataFrame) -> list[str] | None:
    """The order that results show. A typed list may have the final anywhere."""
    games = _between_regions(teams, results[["WTeamID", "LTeamID"]])
    semifinals = games[~games.LTeamID.isin(games.WTeamID)]  # the final's loser has won one
    return _order_from(semifinals.iloc[0].tolist(), teams) if len(semifinals) else None


def _between_regions(teams: pd.DataFrame, games: pd.DataFrame) -> pd.DataFrame:
    """The games whose two teams are from different regions, with those in place of the teams."""
    region_of = dict(zip(teams.TeamID, teams.Region, strict=True))
    regions = games.map(region_of.get)
    return regions[regions.nunique(axis=1) == 2]


def _order_from(half: list[str], teams: pd.DataFrame) -> list[str]:
    """Two regions that meet, and then the other two."""
    return half + [region for region in teams.Region.unique() if region not in half]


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


def _tell_which_meet(
    league: League, season: int, order: list[str], origin: str, routine: bool = False
) -> None:
    regions = _lettered(order)
    notice(
        f"The {league.gender}'s {season} field is from {origin}: "
        f"{regions['W']} meets {regions['X']}, and {regions['Y']} meets {regions['Z']}.",
        routine,
    )


def _with_draw(league: League, season: int, teams: pd.DataFrame, order: list[str] | None) -> League:
    """The league with the field in its tables, as Kaggle would give it.

    Without an `order` of the regions, the slots stop before the Final Four.
    """
    regions = _lettered(order or sorted(set(teams.Region)))
    seeds = _seeds(teams, regions)
    slots = [slot for slot in Field(seeds).slots if order or slot.round < SEMIFINALS]
    seed_rows = {"Season": season, "Seed": list(seeds), "TeamID": list(seeds.values())}
    slot_rows = sorted((season, slot.name, slot.strong, slot.weak) for slot in slots)
    region_names = {f"Region{letter}": region for letter, region in regions.items()}
    tables = {
        "seeds": pd.DataFrame(seed_rows),
        "slots": pd.DataFrame(slot_rows, columns=list(TABLES["slots"].columns)),
        "seasons": league.table("seasons", season).assign(**region_names),
    }
    return with_rows(league, season, tables)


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


def _are_alike(real: Field, typed: Field) -> bool:
    """Whether teams have the same seeds and meet in the same rounds, however they are lettered."""
    if real.lines.to_dict() != typed.lines.to_dict():
        return False
    teams = np.repeat(real.teams, len(real.teams))
    opponents = np.tile(real.teams, len(real.teams))
    last_known = real.rounds if real.final_four_known else SEMIFINALS
    real_rounds = real.round_of(teams, opponents).clip(max=last_known)
    typed_rounds = typed.round_of(teams, opponents).clip(max=last_known)
    return np.array_equal(real_rounds, typed_rounds)


def without_rows(league: League, season: int, names: Sequence[str]) -> League:
    """The league without one season of some tables."""
    return with_rows(league, season, {name: TABLES[name].empty() for name in names})


def with_rows(league: League, season: int, tables: Mapping[str, pd.DataFrame]) -> League:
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
