"""Which files a submission consists of, and which rows each has."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast, get_args

import pandas as pd

from mmkit.data.dataset import Dataset
from mmkit.data.forecast import PAIR, Forecast, all_pairs
from mmkit.data.league import League
from mmkit.data.seasons import Seasons, parse_seasons
from mmkit.data.teams import GENDERS, Gender, parse_genders
from mmkit.errors import MmkitError, unknown
from mmkit.kaggle.competitions import Competition, Format, competition
from mmkit.kaggle.editions import stage_of
from mmkit.kaggle.samples import sample_start
from mmkit.kaggle.submissions import read_forecast

MAX_FIELD = 128  # a sample with more teams than this asks for all pairs


@dataclass(frozen=True)
class Target:
    """One file to write. `slug` is the competition that would accept it."""

    name: str
    rows: Forecast
    header: tuple[str, ...] = ("ID", "Pred")
    slug: str | None = None


@dataclass(frozen=True)
class Layout:
    seasons: list[int]
    genders: tuple[Gender, ...]
    format: Format
    targets: list[Target]

    def pairs(self, gender: Gender, season: int) -> pd.DataFrame:
        tables = [target.rows.only(gender, season).table[PAIR] for target in self.targets]
        return pd.concat([table for table in tables if len(table)], ignore_index=True)


def wanted_pairs(league: League, season: int, format: Format) -> pd.DataFrame:
    return all_pairs(
        season, league.snapshot(season).teams if format == "all-pairs" else league.require_field(season).teams
    )


def plan(data: Dataset, seasons: Seasons | None, gender: str | None, format: str | None) -> Layout:
    """Follow the data's sample for exactly these seasons, or else that year's competition."""
    if format is not None and format not in get_args(Format):
        raise unknown("format", format, get_args(Format))
    any_league = next(iter(data.leagues.values()))
    years = any_league.seasons[-1:] if seasons is None else parse_seasons(seasons)
    if len(years) > 1:
        years = [year for year in years if not any_league.cancelled(year)]
    samples = list(_samples(data, years))
    rules = competition(any_league.seasons[-1] if samples else years[-1])
    usual_genders, usual_format = _usual(rules, samples, years)
    genders = parse_genders(gender) if gender else tuple(g for g in usual_genders if g in data.leagues)
    genders = genders or tuple(data.leagues)
    chosen = _format([data[own] for own in genders], years, format, usual_format)

    had_a_competition = bool(samples) or len(years) == 1
    separate = rules.separate and (len(years) == 1 or len(samples) > 1)
    targets = []
    for group in [(own,) for own in genders] if separate else [genders]:
        as_asked = had_a_competition and chosen == usual_format and (separate or {*group} == {*usual_genders})
        slug = rules.slugs.get(group[0]) if as_asked else None
        name = f"submission-{group[0]}.csv" if separate else "submission.csv"
        fitting = (s for s in samples if tuple(s.rows.genders) == group and chosen == _format_of(s.rows))
        if sample := next(fitting, None):
            targets.append(Target(name, sample.rows, sample.header, slug))
        else:
            rows = [wanted_pairs(data[own], year, chosen) for year in years for own in group]
            targets.append(Target(name, Forecast(pd.concat(rows, ignore_index=True)), slug=slug))
    return Layout(years, genders, chosen, targets)


def _usual(rules: Competition, samples: list[Target], years: list[int]) -> tuple[tuple[Gender, ...], Format]:
    """Whom and what Kaggle asked for."""
    if not samples:
        return rules.genders, rules.format
    sampled = {gender for sample in samples for gender in sample.rows.genders}
    if len(years) == 1:  # the download may lack one competition's sample
        sampled.update(rules.genders)
    return tuple(gender for gender in GENDERS if gender in sampled), _format_of(samples[0].rows)


def _format(leagues: list[League], years: list[int], asked: str | None, usual: Format) -> Format:
    snapshots = [(league.snapshot(year), league.cancelled(year)) for league in leagues for year in years]
    if asked == "brackets" and len(years) > 1:
        raise MmkitError("A portfolio of brackets covers one season. Give one, or use --format field.")
    if asked:
        return cast(Format, asked)
    if any(snapshot.field is None and not cancelled for snapshot, cancelled in snapshots):
        return "all-pairs"
    return "field" if usual == "brackets" and len(years) > 1 else usual


def _samples(data: Dataset, years: Sequence[int]) -> Iterator[Target]:
    """The samples for exactly these seasons, the latest stage first."""
    for file in sorted(data.sample_files, key=stage_of, reverse=True):
        start = sample_start(file)
        if start and start.season in years:
            sample = read_forecast(file)
            if sample.seasons == years and sample.table.Pred.nunique() == 1:
                yield Target(file.name, sample, start.header)


def _format_of(sample: Forecast) -> Format:
    teams = sample.only(sample.genders[0], sample.seasons[-1]).table.TeamA.nunique()
    return "all-pairs" if teams > MAX_FIELD else "field"
