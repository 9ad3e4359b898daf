"""An entry's prospects on Kaggle while its tournaments are being played."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmkit.brackets.results import known_results, with_results
from mmkit.contests.competition import (
    KaggleContest,
    KagglePlacings,
    Payout,
    RivalFiles,
    kaggle_contest,
)
from mmkit.contests.contest import check_effort, estimate, gap_between, top
from mmkit.contests.games import ScoredGames, scored_games
from mmkit.contests.rivals import FITTED_TO_2026
from mmkit.data.conventions import Gender
from mmkit.data.dataset import Dataset
from mmkit.data.forecast import Floats, Forecast, all_pairs
from mmkit.errors import some
from mmkit.kaggle.competitions import competition
from mmkit.kaggle.submissions import read_forecast
from mmkit.loading.load import Data, data_for
from mmkit.notes import Result, noted, notice
from mmkit.tables.files import TableSource

TOURNAMENTS = 10_000  # at an effort of 1
BATCH_SIZE = 250  # small, since the rivals' luck in the games already played is much of the doubt
OUR_ENTRY = 0  # the only one that is played
NEXT_GAME_COLUMNS = (
    "gender",
    "winner",
    "winner_id",
    "loser",
    "likelihood",
    "forecast",
    "projected",
    "chance",
    "chance_error",
    "helps",
    "at_stake",
)
CLEAR = 2.5  # standard errors, by which two results must differ to be told apart


@dataclass(frozen=True, eq=False)
class Outlook(Result):
    """Where an entry is heading in an unfinished competition. `outlook` returns it.

    Attributes
    ----------
    contest : KaggleContest
        What is being played for: its `entries`, `prizes`, `metric` and `games`.
    played : int
        The scored games that have a result.
    projected : float
        The expected final score.
    likely : tuple of float
        Eight final scores in ten fall between these two.
    prospects : dict
        The figures in a row of `Gamble.prospects`.
    next_games : DataFrame
        A row for each result of each game whose teams are known, the game that matters most first.
        It has the `gender`, `winner` (and `winner_id`), `loser`, its `likelihood`, the entry's
        `forecast` of it, and the `projected` score and `chance` of a prize (with `chance_error`)
        that would follow. `helps` is True for the result to root for, and for neither if they
        cannot be told apart. Nor do their chances differ, unless they clearly do. `at_stake` is
        how much the game matters to the prize, and serves only to compare games.
    truth : str or None
        The name of the forecast that the remaining games follow. None for the crowd's.
    simulations : int
        The tournaments behind `prospects`.
    """

    contest: KaggleContest = field(repr=False)
    played: int
    projected: float
    likely: tuple[float, float]
    prospects: dict[str, float]
    next_games: pd.DataFrame = field(repr=False)
    truth: str | None
    simulations: int

    @property
    def chance(self) -> float:
        """The chance of a prize."""
        return self.prospects["chance"]


@noted
def outlook(
    forecast: Forecast | TableSource,
    data: Data = None,
    season: int | None = None,
    gender: str | None = None,
    *,
    results: TableSource | None = None,
    aliases: TableSource | None = None,
    play_ins: bool = False,
    truth: Forecast | TableSource | None = None,
    entries: int | None = None,
    payout: Payout | None = None,
    metric: str | None = None,
    rivals: RivalFiles = (),
    effort: float = 1,
    seed: int = 0,
) -> Outlook:
    """Project an entry's final score, and its chance of a prize, from the games played so far.

    Parameters
    ----------
    forecast : Forecast, path or DataFrame
        The entry. It must cover every pair of seeded teams.
    data : Dataset, path or list of them, optional
        As for `load_data`. Its results count as played.
    season : int, optional
        Needed if the entry has several.
    gender : {"men", "women", "both"}, optional
        By default, all that the year's competition scored.
    results : path or DataFrame, optional
        Games played that the data lacks, as Winner and Loser.
    aliases : path or DataFrame, optional
        A table of Alias and Team, for names in `results` that Kaggle does not know.
    play_ins : bool, default False
        Score the opening games too.
    truth : Forecast, path or DataFrame, optional
        The forecast that the remaining games follow. By default it is the crowd's, and not the
        entry, which may be a gamble.
    entries : int, optional
        The size of the contest, with ours. By default, that year's.
    payout : list of float or {"gold", "silver", "bronze"}, optional
        Prizes from first place down, or a medal. By default, that year's prizes.
    metric : {"brier", "log_loss"}, optional
        By default, that year's.
    rivals : Forecast, path, DataFrame or list of them, optional
        Submissions known to be entered. The other rivals are modelled.
    effort : float, default 1
        Scales the number of simulations, from 0.01 to 4.
    seed : int, default 0
        For the random numbers.

    Returns
    -------
    Outlook

    Examples
    --------
    >>> data = mmkit.simulate()
    >>> run = mmkit.forecast(2016, data, gender="men")
    >>> first_round = data["men"].table("tourney_games", 2016).query("DayNum <= 137")
    >>> so_far = first_round[["WTeamID", "LTeamID"]]
    >>> found = mmkit.outlook(run.forecast, data, results=so_far, entries=50, effort=0.01)
    >>> found.played
    32
    """
    forecast = read_forecast(forecast)
    data = data_for(forecast, data)
    data = with_results(data, results, forecast, aliases)
    games = scored_games(forecast, data, season, gender, play_ins)
    return _outlook(forecast, games, truth, entries, payout, metric, rivals, effort, seed)


def outlooks(
    forecast: Forecast,
    data: Dataset,
    seasons: Iterable[int],
    genders: Sequence[Gender],
    play_ins: bool = False,
    **options: Any,
) -> list[Outlook]:
    """One for each competition that is under way. `options` are `outlook`'s from `truth` on."""
    found = []
    for season in seasons:
        for together in _competitions(forecast, data, season, genders):
            if _under_way(data, season, together):
                gender = together[0] if len(together) == 1 else "both"
                games = scored_games(forecast, data, season, gender, play_ins)
                found.append(_outlook(forecast, games, **options))
    return found


def _competitions(
    forecast: Forecast, data: Dataset, season: int, genders: Sequence[Gender]
) -> list[list[Gender]]:
    """The genders whose fields the forecast covers, grouped as Kaggle scored them."""
    covered = []
    for gender in genders:
        seeded = data[gender].field(season)
        if seeded and forecast.covers(all_pairs(season, seeded.teams)):
            covered.append(gender)

    rules = competition(season)
    if len(rules.genders) > 1 and not rules.separate:
        return [covered]
    return [[gender] for gender in covered]


def _under_way(data: Dataset, season: int, genders: Sequence[Gender]) -> bool:
    decided = sum(len(known_results(data[gender], season)) for gender in genders)
    slots = sum(len(data[gender].require_field(season).slots) for gender in genders)
    return 0 < decided < slots


def _outlook(
    forecast: Forecast,
    games: ScoredGames,
    truth: Forecast | TableSource | None = None,
    entries: int | None = None,
    payout: Payout | None = None,
    metric: str | None = None,
    rivals: RivalFiles = (),
    effort: float = 1,
    seed: int = 0,
) -> Outlook:
    check_effort(effort, seed)
    entry = games.chances(forecast)
    settled = games.settled()
    games = _without_forfeits(games, settled)
    honest = None if truth is None else read_forecast(truth)
    believed = None if honest is None else games.chances(honest)
    contest = kaggle_contest(games, honest, entries, payout, metric, rivals)
    if believed is None and contest.rivals.model.year < FITTED_TO_2026.year:
        # Only that consensus was fitted to how games go. The older one is too timid.
        strengths = contest.rivals.consensus_of(FITTED_TO_2026)
        believed = contest.rivals.crowd(strengths)

    def from_now(crowd: Floats) -> Floats:
        remaining = crowd if believed is None else believed
        return np.where(settled == 0.5, remaining, settled)

    batches = contest.batches(effort * TOURNAMENTS * contest.extra_effort, BATCH_SIZE)
    random = np.random.default_rng(seed)
    label = "Playing the remaining games"
    placings = contest.play(entry[:, None], from_now, batches, random, label)

    chances = from_now(contest.rivals.crowd())
    low, high = np.quantile(placings.scores, [0.1, 0.9]).tolist()
    next_games = _next_games(contest, games.upcoming(settled), entry, chances, placings)
    return Outlook(
        contest=contest,
        played=int(games.scored[games.listed()].sum()),
        projected=games.expected_score(contest.metric, entry, chances),
        likely=(low, high),
        prospects=contest.prospects(placings, [[OUR_ENTRY]]),
        next_games=next_games,
        truth=None if honest is None else honest.name,
        simulations=batches.tournaments,
    )


def _without_forfeits(games: ScoredGames, settled: Floats) -> ScoredGames:
    """A game that was decided without a result is not scored."""
    unlisted = games.scored & (settled == 1) & (games.meetings(settled) > 0)
    unlisted[games.listed()] = False
    if unlisted.any():
        names = sorted({games.names[team] for team in games.winner[unlisted]})
        notice(
            f"Some wins have no result listed, so the projection leaves them out: {some(names)}."
        )
    return games.without(unlisted)


def _next_games(
    contest: KaggleContest,
    upcoming: Iterable[int],
    entry: Floats,
    chances: Floats,
    placings: KagglePlacings,
) -> pd.DataFrame:
    """`Outlook.next_games`: two rows for the game of each upcoming outcome."""
    games = contest.games
    paid = len(contest.prizes)
    in_the_prizes = placings.winnings(top(paid), OUR_ENTRY)
    # Prizes are too rare to show which result helps, so a near miss counts in part.
    places = 1 + placings.ahead[OUR_ENTRY] + placings.level[OUR_ENTRY] / 2
    nearness = np.sqrt(paid / places).clip(max=1)

    rows = []
    for game in upcoming:
        happened = (placings.outcomes == game).any(axis=2)
        gain = _clear_gap(nearness, happened)
        chances_differ = gain * _clear_gap(in_the_prizes, happened) > 0

        results = [(game, happened, gain > 0), (games.opposite[game], ~happened, gain < 0)]
        for outcome, among, helps in results:
            chance = estimate(in_the_prizes, among if chances_differ else None)
            afterwards = games.certain(chances, outcome)
            winner = games.winner[outcome]
            row = {
                "gender": games.genders[games.tournament[winner]],
                "winner": games.names[winner],
                "winner_id": int(games.teams[winner]),
                "loser": games.names[games.loser[outcome]],
                "likelihood": chances[outcome],
                "forecast": entry[outcome],
                "projected": games.expected_score(contest.metric, entry, afterwards),
                "chance": chance.mean,
                "chance_error": chance.error,
                "helps": helps,
                "at_stake": abs(gain) * happened.std(),
            }
            rows.append(row)

    table = pd.DataFrame(rows, columns=list(NEXT_GAME_COLUMNS))
    return table.sort_values("at_stake", ascending=False, kind="stable", ignore_index=True)


def _clear_gap(values: Floats, happened: NDArray[np.bool_]) -> float:
    """How much a result adds to the mean of `values`; 0 if the simulations cannot tell."""
    gap = gap_between(values, happened)
    return gap.mean if abs(gap.mean) > CLEAR * gap.error else 0.0
