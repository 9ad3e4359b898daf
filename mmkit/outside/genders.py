"""Whose ratings an outside table holds: the men's, the women's, or both."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import msgspec
import pandas as pd

from mmkit.data.conventions import GENDERS, Gender
from mmkit.data.dataset import Dataset
from mmkit.data.league import League
from mmkit.data.ratings import plain_ratings
from mmkit.errors import MmkitError, some
from mmkit.notes import gathering, notice
from mmkit.outside.reading import expand_patterns, read_outside, stated_genders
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
    halves = {gender: recipe.as_written(gender) for gender in GENDERS}
    settled: dict[bytes, list[OutsideSpec]] = {}

    def settle(table: OutsideSpec) -> list[OutsideSpec]:
        if table.gender is not None:
            return [table]
        key = msgspec.json.encode(table)
        if key not in settled:
            settled[key] = _for_each_gender(table, data, genders)
        return settled[key]

    def members(model: ModelSpec) -> list[ModelSpec]:
        if model.ratings is None:
            return [model]
        return [msgspec.structs.replace(model, ratings=table) for table in settle(model.ratings)]

    for gender, settings in halves.items():
        halves[gender] = msgspec.structs.replace(
            settings,
            outside=[own for table in settings.outside for own in settle(table)],
            models=[own for model in settings.models for own in members(model)],
        )
    return msgspec.structs.replace(recipe, men=halves["men"], women=halves["women"])


def _for_each_gender(
    table: OutsideSpec, data: Dataset, genders: Sequence[Gender]
) -> list[OutsideSpec]:
    try:
        shares = files_by_gender(
            table.files, data, genders, table.season, table.aliases, table.columns
        )
    except (
        MmkitError
    ):  # it is raised again when the run reads the table, after the recipe's own mistakes
        return [msgspec.structs.replace(table, gender=_presumed(set(), genders))]
    whole = expand_patterns(table.files)
    tables = []
    for gender, files in shares.items():
        own = table.files if files == whole else [str(file) for file in files]
        tables.append(msgspec.structs.replace(table, gender=gender, files=own))
    return tables


def files_by_gender(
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
        companions = set().union(*stated)
        presumed = _presumed(companions, genders)
        theirs = _gender_of_numbers(silent, data, presumed, season, aliases, columns)
        stated = [own or {theirs} for own in stated]
        if len(data.leagues) > 1 and list(genders) != [theirs]:
            names = some((Path(table_file(source).label).name for source in silent), 3)
            notice(
                f"{names} does not say whether it is about men or women, and is read as the {theirs}'s."
            )
    shares = {}
    for gender in GENDERS:
        if own_files := [
            source for source, own in zip(sources, stated, strict=True) if gender in own
        ]:
            shares[gender] = own_files
    return shares


def _presumed(companions: set[Gender], genders: Sequence[Gender]) -> Gender:
    """For files that do not say: the gender of the files named with them, or else of the run."""
    for candidates in (companions, set(genders)):
        if len(candidates) == 1:
            return next(iter(candidates))
    return "men"  # as nearly all published ratings are


def _gender_of_numbers(
    files: Sequence[TableSource],
    data: Dataset,
    presumed: Gender,
    season: int | None,
    aliases: TableSource | None,
    columns: Sequence[str],
) -> Gender:
    """The presumed gender, unless the numbers follow the other's results and not its own."""
    other = data.other(presumed)
    if other is None or presumed not in data.leagues:
        return presumed

    def follow(league: League) -> bool:
        try:
            with gathering(quietly=True):
                numbers = read_outside(files, league, season, aliases, columns).numbers
        except MmkitError:  # it is raised again if the table is used for this league
            return False
        return _agreement(numbers, league) >= CLOSE_AGREEMENT

    if not follow(data[presumed]) and follow(other):
        return other.gender
    return presumed


def _agreement(numbers: pd.DataFrame, league: League) -> float:
    """The best rank correlation of any column with a plain rating, in the table's latest season."""
    seasons = numbers.index.unique("Season").intersection(league.seasons)
    if seasons.empty:
        return 0.0
    snapshot = league.snapshot(int(seasons.max()))
    ours = plain_ratings(snapshot.games, snapshot.teams)
    theirs = pd.DataFrame(numbers.loc[snapshot.season])
    correlations = (
        theirs.join(ours.rename(0)).corr("spearman", min_periods=FEWEST_TEAMS).iloc[-1, :-1]
    )
    return float(correlations.abs().fillna(0).max())
