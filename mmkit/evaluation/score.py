"""Check submissions against the data, and score them on the games played: one file, or many."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mmkit.brackets.bracket import Bracket, build_bracket
from mmkit.brackets.results import is_over, with_results
from mmkit.contests.outlook import Outlook, outlooks
from mmkit.data.conventions import Gender, OneOrMore, Seasons, listed, parse_genders, parse_seasons
from mmkit.data.dataset import Dataset
from mmkit.data.field import PLAY_IN
from mmkit.data.forecast import PAIR, Forecast, keys_of, pair_ids
from mmkit.data.league import League
from mmkit.data.metrics import Metrics, seed_benchmark
from mmkit.errors import MmkitError, some, unknown
from mmkit.evaluation.leaderboards import (
    KaggleScore,
    Leaderboard,
    Place,
    kaggle_scores,
    rough_place,
)
from mmkit.kaggle.competitions import competition
from mmkit.kaggle.submissions import read_forecast, submission_files, wanted_pairs
from mmkit.loading.load import Data, data_for, load_data
from mmkit.notes import Result, noted, notice, track, warn
from mmkit.tables.files import TableSource

OUTLOOK_OPTIONS = {"entries", "payout", "rivals", "truth", "metric", "effort", "seed"}
IDS_NAMED = 3  # in a message about missing or extra rows


class NoResultsError(MmkitError):
    """None of a forecast's games has been played, as far as the data knows."""


@dataclass(frozen=True)
class Score(Metrics, Result):
    """What `score` returns: how a forecast did on the games that have been played.

    Attributes
    ----------
    log_loss : float
        With chances clipped at 1e-15, as Kaggle does. Lower is better.
    brier : float
        The mean squared error of the chances. Lower is better.
    accuracy : float
        The share of winners picked. A chance of exactly 0.5 counts as half right.
    auc : float
        The area under the ROC curve. NaN if TeamA won every game, or none.
    games : int
        How many were scored. If only opening games have been played it is 0, and the metrics are
        NaN.
    forecast : Forecast
        What was scored.
    data : Dataset
        What it was scored on, with any `results` added.
    played : DataFrame
        A row for each game scored: Season, Gender, Round, TeamA (the lower ID), TeamB, whether
        TeamA Won, its chance by the forecast (Pred) and by the seed benchmark (BySeed).
    place : tuple of int, or None
        The `rank` on the leaderboard that was given, and the number of its `entries`. Without
        one, a whole entry for 2026 has a rough place.
    outlooks : list of Outlook
        The projected score and the chance of a prize, for each competition that is under way.
    """

    forecast: Forecast = field(repr=False)
    data: Dataset = field(repr=False)
    played: pd.DataFrame = field(repr=False)
    place: Place | None = None
    outlooks: Sequence[Outlook] = field(default=(), repr=False)

    @property
    def metric(self) -> str:
        """The metric that Kaggle used in the latest of the seasons: "log_loss" or "brier"."""
        season = self.played.Season.max() if self.games else self.outlooks[-1].contest.games.season
        return competition(int(season)).metric

    @property
    def metrics(self) -> Metrics:
        """Only `log_loss`, `brier`, `accuracy`, `auc` and `games`."""
        return Metrics(self.log_loss, self.brier, self.accuracy, self.auc, self.games)

    @property
    def benchmarks(self) -> dict[str, Metrics]:
        """The metrics of the "seed benchmark" and of a "coin flip", on the same games."""
        won = self.played.Won
        return {
            "seed benchmark": _metrics(self.played.BySeed, won),
            "coin flip": _metrics(np.full(len(won), 0.5), won),
        }

    @property
    def tournaments(self) -> list[tuple[int, Gender]]:
        """The season and gender of each tournament that has a game scored, in order."""
        seasons = self.played.Season.tolist()
        genders = self.played.Gender.tolist()
        return sorted(set(zip(seasons, genders, strict=True)))

    @property
    def by_tournament(self) -> pd.DataFrame:
        """A row for each tournament, with its Season, Gender and metrics."""
        rows = []
        for (season, gender), games in self.played.groupby(["Season", "Gender"]):
            metrics = Metrics.of(games.Pred, games.Won)
            rows.append({"Season": season, "Gender": gender, **asdict(metrics)})
        return pd.DataFrame(rows)

    @property
    def unfinished(self) -> bool:
        """Whether any of the tournaments still lacks results."""
        reasons = [_why_unplayed(self.data[gender], season) for season, gender in self.tournaments]
        return any(reasons) or not self.games

    @property
    def on_kaggle(self) -> list[KaggleScore]:
        """The score in each whole competition covered, beside its known thresholds."""
        return [] if self.data.simulated else kaggle_scores(self.played)

    @cached_property
    def brackets(self) -> list[Bracket]:
        """The forecast as a `Bracket`, for each tournament whose whole field it covers."""
        brackets = []
        for season, gender in self.tournaments:
            league = self.data[gender]
            if self.forecast.covers(league.derive(wanted_pairs, season, "field")):
                brackets.append(build_bracket(self.forecast, league, season))
        return brackets


@dataclass(frozen=True, eq=False)
class Ranking(Result):
    """What `score_files` returns.

    Attributes
    ----------
    scores : list of Score
        Of the files that could be scored, in the order given.
    refused : list of str
        Why the others could not. Files with the same fault share a message.
    files : int
        How many files were found.
    table : DataFrame
        A row for each score, best first in that year's metric, and indexed by its position in
        `scores`. It has the rank, the file and the metrics; and where they are known, the ESPN
        points for picking the file's favourites, and its place on the leaderboard.
    """

    scores: list[Score] = field(repr=False)
    refused: list[str]
    files: int
    table: pd.DataFrame = field(repr=False)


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
    leaderboard: TableSource | None = None,
    check_rows: bool = True,
    outlook: bool = True,
    **contest: Any,
) -> Score:
    """Check a submission, and score it on every game of its seasons that has a result.

    Parameters
    ----------
    forecast : path, DataFrame or Forecast
        Anybody's submission.
    data : path, Dataset or a list of them, optional
        Found in the usual places by default.
    season : int, str or list of int, optional
        Score only these, such as 2016 or "2015-2019". All of the forecast's by default.
    gender : {"men", "women", "both"}, optional
        All of the forecast's by default.
    play_ins : bool, default False
        Score the opening games too, which Kaggle does not.
    results : path or DataFrame, optional
        Games played that the data lacks: a table of Winner and Loser.
    aliases : path or DataFrame, optional
        A table of Alias and Team, for unknown names in `results`.
    leaderboard : path or DataFrame, optional
        One competition's final scores, for an exact rank: a table of Score, with Season if it
        holds several years, and Rank if it lists only some entries. Without it, a whole entry for
        2026 gets a rough place.
    check_rows : bool, default True
        Warn if the rows are not those that Kaggle asked for.
    outlook : bool, default True
        While a tournament is being played, simulate the rest of it. Without an outlook, a forecast
        that has no game to score is an error.
    **contest
        For that: `entries`, `payout`, `rivals`, `truth`, `metric`, `effort` and `seed`, as in
        the function `outlook`.

    Returns
    -------
    Score

    Examples
    --------
    >>> data = mmkit.simulate()
    >>> run = mmkit.forecast(2016, data, gender="men", features="seed")
    >>> scored = mmkit.score(run.forecast, data)
    >>> scored.games
    63
    >>> scored.brier < scored.benchmarks["coin flip"].brier
    True
    """
    if misspelt := contest.keys() - OUTLOOK_OPTIONS:
        raise unknown("option", min(misspelt), OUTLOOK_OPTIONS)
    forecast = read_forecast(forecast)
    data = data_for(forecast, data)
    data = with_results(data, results, forecast, aliases)

    seasons, genders = _chosen(forecast, season, gender)
    tournaments = []
    for year in seasons:
        tournaments += [(data[own], year) for own in genders if forecast.has(own, year)]
    faults = list(row_faults(forecast, data)) if check_rows else []
    played = _scored_games(forecast, tournaments, play_ins)
    reasons = [_why_unplayed(league, year) for league, year in tournaments]
    unplayed = [reason for reason in reasons if reason]

    under_way = []
    if outlook and unplayed:
        under_way = outlooks(forecast, data, seasons, genders, play_ins, **contest)
    if played.empty and not under_way:
        raise _nothing_to_score(forecast, tournaments, unplayed, faults)

    for reason in unplayed:
        notice(reason)
    for fault in faults:
        warn(f"{forecast.name}: {fault} Only games played count toward the score.")
    if played.empty and check_rows and not faults:
        notice(f"{forecast.name}: its {len(forecast.table):,} rows are well formed.")
    if contest and not under_way:
        notice(
            f"Not used: {some(contest)}. "
            "They are for one file, while its tournament is being played."
        )

    place = _place(played, leaderboard, data)
    metrics = asdict(_metrics(played.Pred, played.Won))
    return Score(
        **metrics, forecast=forecast, data=data, played=played, place=place, outlooks=under_way
    )


@noted
def score_files(
    files: OneOrMore[Forecast | TableSource],
    data: Data = None,
    *,
    results: TableSource | None = None,
    aliases: TableSource | None = None,
    leaderboard: TableSource | None = None,
    **options: Any,
) -> Ranking:
    """Score and rank submissions. One that is refused hides none of the others.

    Parameters
    ----------
    files : path, DataFrame, Forecast or a list of them
        Submissions, or folders and zips of them. One that is not a file is named by its position,
        as in "DataFrame 2".
    data : path, Dataset or a list of them, optional
        Found in the usual places by default.
    results, aliases, leaderboard : path or DataFrame, optional
        As in `score`.
    **options
        `season`, `gender` and `play_ins`, as in `score`.

    Returns
    -------
    Ranking

    Examples
    --------
    >>> data = mmkit.simulate()
    >>> by_seed = mmkit.forecast(2016, data, gender="men", features="seed").forecast
    >>> coin_flips = by_seed.table.assign(Pred=0.5)
    >>> ranking = mmkit.score_files([coin_flips, by_seed], data)
    >>> ranking.table.file.tolist()
    ['DataFrame 2', 'DataFrame 1']
    """
    shared_leaderboard = None if leaderboard is None else Leaderboard(leaderboard)
    shared_data = _SharedData(None if data is None else load_data(data), results, aliases)
    found = submission_files([_as_table(source) for source in listed(files)])

    scores = []
    rows = []
    files_by_fault = defaultdict(list)
    for file in track(found, "Scoring"):
        try:
            forecast = read_forecast(file)
            scored = score(forecast, shared_data.data_for(forecast), outlook=False, **options)
            if shared_leaderboard:
                scored = replace(scored, place=shared_leaderboard.place(scored.played))
            rows.append(_ranking_row(scored))
            scores.append(scored)
        except MmkitError as error:
            files_by_fault[str(error)].append(file.name)

    if len({tuple(scored.tournaments) for scored in scores}) > 1:
        warn("These files cover different games, so their scores are not comparable.")
    table = _ranked(rows, scores[0].metric) if scores else pd.DataFrame()
    refused = [_refusal(fault, names) for fault, names in files_by_fault.items()]
    return Ranking(scores, refused, len(found), table)


def played_games(league: League, season: int, play_ins: bool = False) -> pd.DataFrame:
    """`League.results` with Gender and BySeed, the seed benchmark's forecast."""
    games = league.results(season)
    if not play_ins:
        games = games[games.Round != PLAY_IN]
    games = games.reset_index(drop=True)

    # A tournament that has no results may have no field either.
    seeds = league.require_field(season).lines if len(games) else pd.Series(dtype=int)
    gaps = seeds.reindex(games.TeamA).to_numpy() - seeds.reindex(games.TeamB).to_numpy()
    return games.assign(Gender=league.gender, BySeed=seed_benchmark(gaps))


def row_faults(forecast: Forecast, data: Dataset) -> Iterator[str]:
    """How a forecast's rows differ from those that Kaggle asked for."""
    tournaments = list(_wanted_rows(forecast, data))
    if not tournaments:
        return
    wanted = pd.concat(tournaments)
    given = forecast.table[forecast.table.Season.isin(wanted.Season.unique())]

    missing = wanted[~keys_of(wanted).isin(keys_of(given))]
    extra = given[~keys_of(given).isin(keys_of(wanted))]
    for fault, pairs in {"missing": missing, "extra": extra}.items():
        if pairs.empty:
            continue
        ids = ", ".join(pair_ids(pairs.head(IDS_NAMED)))
        if len(pairs) > IDS_NAMED:
            ids += ", ..."
        yield f"Kaggle would want {len(wanted):,} rows, and {len(pairs):,} IDs are {fault} ({ids})."


def _wanted_rows(forecast: Forecast, data: Dataset) -> Iterator[pd.DataFrame]:
    """The pairs that Kaggle asked for in each tournament, as far as the data can tell."""
    rules = competition(forecast.seasons[-1])
    all_pairs = rules.format == "all-pairs"
    genders = rules.genders if all_pairs else forecast.genders
    leagues = [data[gender] for gender in genders if gender in data.leagues]
    for season in forecast.seasons:
        for league in leagues:
            if all_pairs and season in league.seasons:
                yield league.derive(wanted_pairs, season, "all-pairs")
            elif not all_pairs and league.field(season):
                yield league.derive(wanted_pairs, season, "field")


def _chosen(
    forecast: Forecast, season: Seasons | None, gender: str | None
) -> tuple[list[int], list[Gender]]:
    """Those of the forecast's seasons and genders that were asked for."""
    seasons = forecast.seasons
    if season is not None:
        seasons = [year for year in parse_seasons(season) if year in seasons]
    genders = [own for own in forecast.genders if own in parse_genders(gender or "both")]
    if not seasons or not genders:
        covered = f"{some(forecast.seasons, 12)} for {' and '.join(forecast.genders)}"
        raise MmkitError(
            f"{forecast.name} has no forecasts for that season and gender; it covers {covered}."
        )
    return seasons, genders


def _scored_games(
    forecast: Forecast, tournaments: list[tuple[League, int]], play_ins: bool
) -> pd.DataFrame:
    """The games played, with the forecast's Pred."""
    games = [league.derive(played_games, season, play_ins) for league, season in tournaments]
    games = [table for table in games if len(table)]
    if not games:
        return pd.DataFrame(columns=[*PAIR, "Gender", "Round", "Won", "Pred", "BySeed"])

    played = pd.concat(games, ignore_index=True)
    played["Pred"] = forecast.chance(played.Season, played.TeamA, played.TeamB)
    return played


def _nothing_to_score(
    forecast: Forecast,
    tournaments: list[tuple[League, int]],
    unplayed: list[str],
    faults: list[str],
) -> NoResultsError:
    """Why there is no score and, on lines of its own, what the check of the rows found."""
    causes = [f"{forecast.name} cannot be scored."]
    if any(len(league.results(season)) for league, season in tournaments):
        causes.append("Only opening games have been played, which count only with --play-ins.")
    checked = faults or [f"Its {len(forecast.table):,} rows are well formed."]
    return NoResultsError("\n".join([" ".join([*causes, *unplayed]), *checked]))


def _metrics(chances: ArrayLike, won: pd.Series[int]) -> Metrics:
    if won.empty:
        return Metrics(log_loss=np.nan, brier=np.nan, accuracy=np.nan, auc=np.nan, games=0)
    return Metrics.of(chances, won)


def _place(played: pd.DataFrame, leaderboard: TableSource | None, data: Dataset) -> Place | None:
    if leaderboard is None:
        return None if played.empty or data.simulated else rough_place(played)
    if played.empty:
        raise MmkitError("A leaderboard ranks final scores, and no game has been scored yet.")
    return Leaderboard(leaderboard).place(played)


def _why_unplayed(league: League, season: int) -> str | None:
    """Why a tournament lacks results. None if it has its final."""
    name = f"{league.gender}'s {season} tournament"
    if league.cancelled(season):
        return f"The {name} was cancelled."
    results = league.results(season)
    if results.empty:
        return f"No results of the {name} are known; list those played with --results."
    if not is_over(league, season):
        return f"The {name} is unfinished, with {len(results)} of its games played."
    return None


@dataclass
class _SharedData:
    """The data for many files, loaded once, with the listed results added once."""

    data: Dataset | None
    results: TableSource | None
    aliases: TableSource | None
    by_scope: dict[object, Dataset] = field(default_factory=dict)

    def data_for(self, forecast: Forecast) -> Dataset:
        if self.data is None:
            # Only a forecast's teams tell whether to look for real data or simulated.
            self.data = load_data(None, forecast.table.TeamA)
        if self.results is None:
            return self.data

        # Results that name no season or gender are about the forecast's.
        scope = (*forecast.seasons, *forecast.genders)
        if scope not in self.by_scope:
            self.by_scope[scope] = with_results(self.data, self.results, forecast, self.aliases)
        return self.by_scope[scope]


def _as_table(source: Forecast | Result | TableSource) -> TableSource:
    """A forecast in memory as the table, with Kaggle's IDs, that its file would hold."""
    if isinstance(source, Forecast | Result):
        source = read_forecast(source).table
    if isinstance(source, pd.DataFrame) and "ID" not in source and set(PAIR) <= set(source.columns):
        return source.assign(ID=pair_ids(source))
    return source


def _ranking_row(scored: Score) -> dict[str, object]:
    points = [earned["favourites"] for bracket in scored.brackets if (earned := bracket.points)]
    return {
        "file": scored.forecast.name,
        **asdict(scored.metrics),
        "points": sum(points) if points else None,
        "place": scored.place.rank if scored.place else None,
    }


def _ranked(rows: list[dict[str, object]], metric: str) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    table.insert(0, "rank", table[metric].rank(method="min").astype(int))
    return table.sort_values("rank", kind="stable").dropna(axis=1, how="all")


def _refusal(fault: str, names: list[str]) -> str:
    """A fault with its files, unless it names its file already."""
    return fault if names[0] in fault else f"{some(names)}: {fault}"
