"""Whose ratings an outside table holds: the men's, the women's, or both."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import msgspec
import pandas as pd
from msgspec.structs import replace

from mmkit.data.conventions import GENDERS, Gender, OneOrMore, listed, parse_genders
from mmkit.data.dataset import SIMULATED, Dataset
from mmkit.data.league import League
from mmkit.data.ratings import plain_ratings
from mmkit.errors import MmkitError, some
from mmkit.notes import gathering, notice, warn
from mmkit.outside.reading import Ratings, expand_patterns, read_outside, stated_genders
from mmkit.recipes.schema import ModelSpec, OutsideSpec, Recipe
from mmkit.tables.files import TableSource, table_file

# A rating's rank correlation with its own league's margins is about 0.97. With those of the
# same schools' other teams it is about 0.65.
CLOSE_AGREEMENT = 0.85
FEWEST_TEAMS = 30


def settle_genders(recipe: Recipe, data: Dataset, genders: Sequence[Gender]) -> Recipe:
    """The recipe, with a gender for every outside table and every member that is ratings.

    A table of both genders becomes two, one for each. `genders` are those of the run. Tables that
    have a gender stay as they are, so a stored recipe means the same in any later run.
    """
    settled: dict[bytes, list[OutsideSpec]] = {}

    def settle(table: OutsideSpec) -> list[OutsideSpec]:
        # Both halves of a recipe often name the same table, and once is enough to read it.
        key = msgspec.json.encode(table)
        if key not in settled:
            settled[key] = _for_each_gender(table, data, genders)
        return settled[key]

    halves = {}
    for gender in GENDERS:
        settings = recipe.as_written(gender)
        tables: list[OutsideSpec] = []
        for table in settings.outside:
            tables += settle(table)

        models: list[ModelSpec] = []
        for model in settings.models:
            if model.ratings is None:
                models.append(model)
            else:
                models += [replace(model, ratings=table) for table in settle(model.ratings)]
        halves[gender] = replace(settings, outside=tables, models=models)
    return replace(recipe, men=halves["men"], women=halves["women"])


def read_each_gender(
    files: OneOrMore[TableSource],
    data: Dataset,
    gender: str | None,
    columns: Sequence[str],
    season: int | None,
    aliases: TableSource | None,
) -> list[Ratings]:
    """A command's table: the ratings of the gender that was asked for, or of each that it has."""
    asked_for = parse_genders(gender or "both")
    sources = listed(files)
    try:
        if len(asked_for) == 1:
            by_gender = {asked_for[0]: sources}
        else:
            by_gender = _by_gender(sources, data, list(data.leagues), season, aliases, columns)

        # If the data has none of the table's genders, `data[own]` says so below.
        if by_gender.keys() & data.leagues.keys():
            for lacking in by_gender.keys() - data.leagues.keys():
                warn(f"The {lacking}'s ratings are left out, as the data has no {lacking}'s games.")
                del by_gender[lacking]

        tables = []
        for own, own_files in by_gender.items():
            tables.append(read_outside(own_files, data[own], season, aliases, columns))
    except MmkitError as error:
        if data.simulated:  # whose teams no real table names
            raise MmkitError(f"{error}\n{SIMULATED}") from None
        raise
    return tables


def _for_each_gender(
    table: OutsideSpec, data: Dataset, genders: Sequence[Gender]
) -> list[OutsideSpec]:
    if table.gender is not None:
        return [table]
    try:
        by_gender = _by_gender(
            table.files, data, genders, table.season, table.aliases, table.columns
        )
    except MmkitError:
        # It is raised again when the run reads the table, after the recipe's own mistakes.
        return [replace(table, gender=_presumed(set(), genders))]

    every_file = expand_patterns(table.files)
    tables = []
    for gender, files in by_gender.items():
        as_named = table.files if files == every_file else [str(file) for file in files]
        tables.append(replace(table, gender=gender, files=as_named))
    return tables


def _by_gender(
    files: Sequence[TableSource],
    data: Dataset,
    genders: Sequence[Gender],
    season: int | None,
    aliases: TableSource | None,
    columns: Sequence[str],
) -> dict[Gender, list[TableSource]]:
    """The files that have rows about each gender, in a run of `genders`."""
    sources = expand_patterns(files)
    stated = [stated_genders(source, data, season) for source in sources]

    silent = [source for source, own in zip(sources, stated, strict=True) if not own]
    if silent:
        presumed = _presumed(set().union(*stated), genders)
        read = partial(read_outside, silent, season=season, aliases=aliases, columns=columns)
        theirs = _gender_of_numbers(read, data, presumed)
        stated = [own or {theirs} for own in stated]
        if len(data.leagues) > 1 and list(genders) != [theirs]:
            names = some((Path(table_file(source).label).name for source in silent), 3)
            notice(
                f"{names} does not say whether it is about men or women, and is read as the "
                f"{theirs}'s."
            )

    by_gender = {}
    for gender in GENDERS:
        own_files = [source for source, own in zip(sources, stated, strict=True) if gender in own]
        if own_files:
            by_gender[gender] = own_files
    return by_gender


def _presumed(companions: set[Gender], genders: Sequence[Gender]) -> Gender:
    """For files that do not say: the gender of the files named with them, or else of the run."""
    for candidates in (companions, set(genders)):
        if len(candidates) == 1:
            return next(iter(candidates))
    return "men"  # as nearly all published ratings are


def _gender_of_numbers(
    read: Callable[[League], Ratings], data: Dataset, presumed: Gender
) -> Gender:
    """The presumed gender, unless the numbers follow the other's results and not its own."""
    other = data.other(presumed)
    if other is None or presumed not in data.leagues:
        return presumed
    if not _follow(read, data[presumed]) and _follow(read, other):
        return other.gender
    return presumed


def _follow(read: Callable[[League], Ratings], league: League) -> bool:
    """Whether any column ranks the teams as a plain rating does, in the table's latest season."""
    try:
        with gathering(quietly=True):
            ratings = read(league)
    except MmkitError:  # it is raised again if the table is used for this league
        return False

    seasons = set(ratings.seasons) & set(league.seasons)
    if not seasons:
        return False
    snapshot = league.snapshot(max(seasons))
    ours = plain_ratings(snapshot.games, snapshot.teams)
    theirs, _ = ratings.in_season(snapshot.season)

    for _, values in theirs.items():
        both = pd.DataFrame({"ours": ours, "theirs": values})
        correlation = both.corr("spearman", min_periods=FEWEST_TEAMS)["ours"]["theirs"]
        if abs(correlation) >= CLOSE_AGREEMENT:
            return True
    return False
