"""Check submissions against the data, and score them on the games played."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mmkit.brackets.bracket import Bracket, build_bracket
from mmkit.brackets.results import with_results
from mmkit.contests.outlook import Outlook, outlooks
from mmkit.data.conventions import Gender, OneOrMore, Seasons, parse_genders, parse_seasons
from mmkit.data.dataset import Dataset
from mmkit.data.field import PLAY_IN
from mmkit.data.forecast import Forecast, keys_of, pair_ids
from mmkit.data.league import League
from mmkit.data.metrics import LOSSES, Metrics, seed_benchmark
from mmkit.errors import MmkitError, some, unknown
from mmkit.kaggle.competitions import MARKS, competition
from mmkit.kaggle.submissions import read_forecast, submission_files, wanted_pairs
from mmkit.loading.load import Data, load_data
from mmkit.notes import Notes, Result, noted, notice, repeat, track, warn
from mmkit.tables.files import TableSource
from mmkit.tables.reader import read_sheet

FINAL = 6
DECIMALS = 6  # of a leaderboard's scores


@dataclass(frozen=True)
class Standing:
    """A score as Kaggle would have given it, and the known `marks` of that leaderboard, best first."""

    season: int
    genders: tuple[Gender, ...]
    metric: str
    score: float
    marks: Mapping[str, float]

    @property
    def reached(self) -> str | None:
        """The best mark that the score equals or beats."""
        return next(
            (name for name, mark in self.marks.items() if round(self.score, 5) <= mark), None
        )


def standings(played: pd.DataFrame) -> list[Standing]:
    """For each finished competition that the games cover, if any of its marks is known."""
    return [
        Standing(season, genders, competition(season).metric, ours, marks)
        for season, (genders, marks) in MARKS.items()
        if (ours := _as_kaggle_scored(played, season, genders)) is not None
    ]


class Leaderboard:
    """A table of final scores, with a Season column if it holds several years'."""

    def __init__(self, table: TableSource) -> None:
        sheet = read_sheet(
            table, {"Score": ("private score", "final score")}, {"Season": ("year",)}
        )
        sheet.refuse_overflow()
        self._name, self._scores = sheet.name, sheet.numbers("Score")
        self._seasons = sheet.integers("Season") if "Season" in sheet.cells else None

    def place(self, played: pd.DataFrame) -> tuple[int, int]:
        """The place that these games' score would take, and the number of entries."""
        season, *others = played.Season.unique().tolist()
        rules, genders = competition(season), played.Gender.unique().tolist()
        if others or (rules.separate and len(genders) > 1):
            raise MmkitError(
                "A leaderboard ranks one competition. Choose it with --season and --gender."
            )
        ours = _as_kaggle_scored(played, season, genders if rules.separate else rules.genders)
        if ours is None:
            raise MmkitError(
                f"This score is not over the games and in the metric of {season}'s final leaderboard."
            )
        scores = self._scores if self._seasons is None else self._scores[self._seasons == season]
        if scores.empty:
            raise MmkitError(f"{self._name} has no scores for {season}.")
        return int((scores < round(ours, DECIMALS)).sum()) + 1, len(scores)


def _as_kaggle_scored(
    played: pd.DataFrame, season: int, genders: Collection[Gender]
) -> float | None:
    """None unless the games cover that whole competition, and the competition was of chances."""
    rules = competition(season)
    games = played[
        (played.Season == season) & played.Gender.isin(genders) & (played.Round != PLAY_IN)
    ]
    if (games.Round == FINAL).sum() < len(genders) or rules.format == "brackets":
        return None
    return float(LOSSES[rules.metric](games.Pred, games.Won).mean())


CONTEST = {"entries", "payout", "rivals", "truth", "metric", "effort", "seed"}


class NoResultsError(MmkitError):
    """None of a forecast's games has been played, as far as the data knows."""


@dataclass(frozen=True)
class Score(Metrics, Result):
    forecast: Forecast = field(repr=False)
    data: Dataset = field(repr=False)
    played: pd.DataFrame = field(repr=False)
    """The games scored, as from `played_games`, with Pred."""
    place: tuple[int, int] | None = None
    """On the leaderboard that was given, and the number of its entries."""
    outlooks: Sequence[Outlook] = field(default=(), repr=False)
    """For each competition that is under way: the projected score and the chance of a prize."""

    @property
    def metric(self) -> str:
        """The one that Kaggle used in the latest of the seasons."""
        return competition(self.tournaments[-1][0]).metric

    @property
    def standings(self) -> list[Standing]:
        return [] if self.data.simulated else standings(self.played)

    @property
    def by_tournament(self) -> pd.DataFrame:
        groups = self.played.groupby(["Season", "Gender"])
        rows = [asdict(Metrics.of(games.Pred, games.Won)) for _, games in groups]
        return pd.DataFrame(rows, groups.size().index).reset_index()

    @property
    def metrics(self) -> Metrics:
        return Metrics(self.log_loss, self.brier, self.accuracy, self.auc, self.games)

    @property
    def tournaments(self) -> list[tuple[int, Gender]]:
        return sorted(
            set(zip(self.played.Season.tolist(), self.played.Gender.tolist(), strict=True))
        )

    @property
    def unfinished(self) -> bool:
        return any(_progress(self.data[gender], season) for season, gender in self.tournaments)

    @property
    def benchmarks(self) -> dict[str, Metrics]:
        won = self.played.Won
        return {
            "seed benchmark": Metrics.of(self.played.BySeed, won),
            "coin flip": Metrics.of(np.full(len(won), 0.5), won),
        }

    @cached_property
    def brackets(self) -> list[Bracket]:
        """One for each tournament whose whole field the forecast covers."""
        return [
            build_bracket(self.forecast, self.data[gender], season)
            for season, gender in self.tournaments
            if self.forecast.covers(self.data[gender].derive(wanted_pairs, season, "field"))
        ]


@noted
def score(
    forecast: Forecast | TableSource,
    data: Data = None,
    *,
    season: Seasons | None = None,
    gender: str | None = None,
    play_ins: bool = False,
    results: TableSource | None = None,
    aliases: TableSource | None = None,
    leaderboard: Leaderboard | TableSource | None = None,
    check_rows: bool = True,
    outlook: bool = True,
    **contest: Any,
) -> Score:
    """Score a forecast or submission file on every game of its seasons that the data has a result for.

    While a tournament is being played, the score has an `outlook`, whose options `contest` holds.
    """
    if strange := contest.keys() - CONTEST:
        raise unknown("option", min(strange), CONTEST)
    forecast = read_forecast(forecast)
    data = load_data(data, forecast.table.TeamA)
    if results is not None:
        data = with_results(data, results, forecast, aliases)
    seasons = [year for year in forecast.seasons if season is None or year in parse_seasons(season)]
    genders = [own for own in forecast.genders if own in parse_genders(gender or "both")]
    if not seasons or not genders:
        covered = f"{some(forecast.seasons, 12)} for {' and '.join(forecast.genders)}"
        raise MmkitError(
            f"{forecast.name} has no forecasts for that season and gender; it covers {covered}."
        )
    tournaments = [
        (data[own], year) for year in seasons for own in genders if forecast.has(own, year)
    ]
    games = [league.derive(played_games, year, play_ins) for league, year in tournaments]
    unplayed = [reason for league, year in tournaments if (reason := _progress(league, year))]
    faults = list(row_faults(forecast, data)) if check_rows else []
    if not sum(map(len, games)):
        if any(len(league.results(year)) for league, year in tournaments):
            unplayed.insert(
                0, "Only opening games have been played, which count only with --play-ins."
            )
        checked = faults or [f"Its {len(forecast.table):,} rows are well formed."]
        raise NoResultsError(" ".join([f"{forecast.name} cannot be scored.", *unplayed, *checked]))
    played = pd.concat([part for part in games if len(part)], ignore_index=True)
    played["Pred"] = forecast.chance(played.Season, played.TeamA, played.TeamB)
    doubts = [
        f"{forecast.name}: {fault} Only games played count toward the score." for fault in faults
    ]
    repeat(Notes(unplayed, doubts))
    metrics = asdict(Metrics.of(played.Pred, played.Won))
    if not isinstance(leaderboard, Leaderboard | None):
        leaderboard = Leaderboard(leaderboard)
    place = leaderboard.place(played) if leaderboard else None
    ahead = (
        outlooks(forecast, data, seasons, genders, play_ins, **contest)
        if outlook and unplayed
        else []
    )
    if contest and not ahead:
        notice(
            f"Not used: {some(contest)}. They are for one file, while its tournament is being played."
        )
    return Score(
        **metrics, forecast=forecast, data=data, played=played, place=place, outlooks=ahead
    )


def played_games(league: League, season: int, play_ins: bool = False) -> pd.DataFrame:
    """`League.results` with Gender and BySeed, the seed benchmark's forecast."""
    games = league.results(season)
    games = games.loc[play_ins | (games.Round != PLAY_IN)].reset_index(drop=True)
    lines = league.require_field(season).lines if len(games) else pd.Series(dtype=int)
    gap = lines.reindex(games.TeamA).to_numpy() - lines.reindex(games.TeamB).to_numpy()
    return games.assign(Gender=league.gender, BySeed=seed_benchmark(gap))


def _progress(league: League, season: int) -> str | None:
    """Why a tournament has fewer results than it might."""
    name = f"{league.gender}'s {season} tournament"
    if league.cancelled(season):
        return f"The {name} was cancelled."
    results = league.results(season)
    if results.empty:
        return f"The data has no results of the {name}; list those played with --results."
    if results.Round.max() < league.require_field(season).rounds:
        return f"The {name} is unfinished: the data has {len(results)} of its results."
    return None


def row_faults(forecast: Forecast, data: Dataset) -> Iterator[str]:
    """How the file's rows differ from those that Kaggle asked for."""
    rules = competition(forecast.seasons[-1])
    format = "all-pairs" if rules.format == "all-pairs" else "field"
    genders = rules.genders if format == "all-pairs" else forecast.genders
    leagues = [data[gender] for gender in genders if gender in data.leagues]
    parts = [
        league.derive(wanted_pairs, season, format)
        for season in forecast.seasons
        for league in leagues
        if (season in league.seasons if format == "all-pairs" else league.field(season))
    ]
    if not parts:
        return
    wanted = pd.concat(parts)
    rows = forecast.table[forecast.table.Season.isin(wanted.Season.unique())]
    missing, extra = (
        wanted[~keys_of(wanted).isin(keys_of(rows))],
        rows[~keys_of(rows).isin(keys_of(wanted))],
    )
    for fault, pairs in {"missing": missing, "extra": extra}.items():
        if len(pairs):
            named = ", ".join(pair_ids(pairs.head(3))) + (", ..." if len(pairs) > 3 else "")
            yield f"Kaggle would want {len(wanted):,} rows, and {len(pairs):,} IDs are {fault} ({named})."


@dataclass(frozen=True, eq=False)
class Ranking(Result):
    """It unpacks as `scores, refused`: the scores in the order given, and why the other files have none."""

    scores: list[Score] = field(repr=False)
    refused: list[str]
    files: int
    table: pd.DataFrame = field(repr=False)
    """Best first in that year's metric, indexed by position in `scores`."""

    def __getitem__(self, position: int) -> Any:
        return (self.scores, self.refused)[position]


@noted
def score_files(
    files: OneOrMore[TableSource],
    data: Data = None,
    *,
    results: TableSource | None = None,
    aliases: TableSource | None = None,
    leaderboard: TableSource | None = None,
    **options: Any,
) -> Ranking:
    """Score and rank submissions; one that is refused hides none of the others. The options are `score`'s."""
    board = None if leaderboard is None else Leaderboard(leaderboard)
    dataset = None if data is None else load_data(data)
    updated: dict[object, Dataset] = {}

    def data_for(forecast: Forecast) -> Dataset:
        nonlocal dataset
        dataset = dataset or load_data(None, forecast.table.TeamA)
        if results is None:
            return dataset
        # Results that name no season or gender are about the forecast's.
        scope = (*forecast.seasons, *forecast.genders)
        if scope not in updated:
            updated[scope] = with_results(dataset, results, forecast, aliases)
        return updated[scope]

    found, scores, rows, causes = submission_files(files), [], [], defaultdict(list)
    for file in track(found, "Scoring"):
        try:
            forecast = read_forecast(file)
            scores.append(
                score(forecast, data_for(forecast), leaderboard=board, outlook=False, **options)
            )
            rows.append(_row(scores[-1]))
        except MmkitError as error:
            causes[str(error)].append(file.name)
    refused = [
        cause if names[0] in cause else f"{some(names)}: {cause}" for cause, names in causes.items()
    ]
    if len({tuple(each.tournaments) for each in scores}) > 1:
        warn("These files cover different games, so their scores are not comparable.")
    table = pd.DataFrame(rows)
    if scores:
        table.insert(0, "rank", table[scores[0].metric].rank(method="min").astype(int))
        table = table.sort_values("rank", kind="stable").dropna(axis=1, how="all")
    return Ranking(scores, refused, len(found), table)


def _row(scored: Score) -> dict[str, object]:
    points = [earned["favourites"] for bracket in scored.brackets if (earned := bracket.points)]
    return {
        "file": scored.forecast.name,
        **asdict(scored.metrics),
        "points": sum(points) if points else None,
        "place": scored.place and scored.place[0],
    }
