"""An entry's prospects while its tournaments are being played."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from mmkit.brackets.bracket import known_results
from mmkit.brackets.results import with_results
from mmkit.contests.competition import (
    Finishes,
    Payout,
    RivalFiles,
    Terms,
    march_of,
    mean_and_error,
    terms_of,
)
from mmkit.contests.contest import Counts, check_effort
from mmkit.contests.rivals import ScoredGames, heats
from mmkit.data.conventions import Gender
from mmkit.data.dataset import Dataset
from mmkit.data.forecast import Floats, Forecast, all_pairs
from mmkit.errors import some
from mmkit.kaggle.competitions import competition
from mmkit.kaggle.submissions import read_forecast
from mmkit.loading.load import Data, load_data
from mmkit.notes import Result, noted, notice
from mmkit.tables.files import TableSource

TOURNAMENTS = 10_000
HEAT = 250  # small, since the rivals' luck in the games already played is much of the doubt


@dataclass(frozen=True, eq=False)
class Outlook(Result):
    terms: Terms = field(repr=False)
    played: int
    projected: float
    """The expected final score."""
    likely: tuple[float, float]
    """Eight final scores in ten fall between these."""
    prospects: dict[str, float]
    """See `Finishes.summary`."""
    next_games: pd.DataFrame = field(repr=False)
    """Two rows for each game whose teams are known: the result's `likelihood`, the entry's `forecast` of it, and
    the `projected` score and `chance` of a prize (with `chance_error`) that would follow."""
    truth: str | None
    """The name of the forecast that the remaining games follow. None for the crowd's."""
    simulations: int

    @property
    def chance(self) -> float:
        """Of a prize."""
        return self.prospects["chance"]

    def summary(self) -> dict[str, object]:
        march = self.terms.march
        games = (
            self.next_games.astype(object).where(self.next_games.notna(), None).to_dict("records")
        )
        return self.terms.summary() | {
            "played": self.played,
            "games": march.games,
            "projected": self.projected,
            **self.prospects,
            "next_games": games,
        }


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
    **options: Any,
) -> Outlook:
    """The projected final score and the chance of a prize, given the results in the data and in `results`.

    The remaining games follow the crowd's forecast, or the one given as `truth`. They never follow the entry
    itself, which may be a gamble. `entries`, `payout`, `metric`, `rivals`, `effort` and `seed` are as for `gamble`.
    """
    forecast = read_forecast(forecast)
    data = load_data(data, forecast.table.TeamA)
    if results is not None:
        data = with_results(data, results, forecast, aliases)
    return _outlook(forecast, march_of(forecast, data, season, gender, play_ins), **options)


def outlooks(
    forecast: Forecast,
    data: Dataset,
    seasons: Iterable[int],
    genders: Sequence[Gender],
    play_ins: bool = False,
    **options: Any,
) -> list[Outlook]:
    """One for each competition that is under way and whose fields the forecast covers."""
    found = []
    for season in seasons:
        fields = {own: data[own].field(season) for own in genders}
        covered = [
            own
            for own, seeded in fields.items()
            if seeded and forecast.covers(all_pairs(season, seeded.teams))
        ]
        together = len(competition(season).slugs) > 1 and not competition(season).separate
        for group in [covered] if together else [[own] for own in covered]:
            decided = sum(len(known_results(data[own], season)) for own in group)
            if 0 < decided < sum(len(data[own].require_field(season).slots) for own in group):
                march = march_of(
                    forecast, data, season, group[0] if len(group) == 1 else "both", play_ins
                )
                found.append(_outlook(forecast, march, **options))
    return found


def _outlook(
    forecast: Forecast,
    march: ScoredGames,
    truth: Forecast | TableSource | None = None,
    entries: int | None = None,
    payout: Payout | None = None,
    metric: str | None = None,
    rivals: RivalFiles = (),
    effort: float = 1,
    seed: int = 0,
) -> Outlook:
    check_effort(effort, seed)
    entry, terms = march.chances(forecast), terms_of(march, entries, payout, metric, rivals)
    honest = None if truth is None else read_forecast(truth)
    believed = None if honest is None else march.chances(honest)
    board = terms.leaderboard(believed)
    settled = march.given(
        march.tosses, [known_results(league, march.season) for league in march.leagues]
    )
    played = _keep_to_listed_games(march, settled)

    def from_now(crowd: Floats) -> Floats:
        return np.where(settled == 0.5, crowd if believed is None else believed, settled)

    sizes, random = heats(effort * TOURNAMENTS * board.ease, HEAT), np.random.default_rng(seed)
    finishes = Finishes(
        board, entry[:, None], from_now, sizes, "Playing the remaining games", random
    )
    chances = from_now(board.opinion())
    low, high = np.quantile(finishes.score, [0.1, 0.9]).tolist()
    upcoming = (settled == 0.5) & (march.meetings(settled) == 1) & (march.winner < march.loser)
    return Outlook(
        terms,
        played,
        march.expected_score(terms.metric, entry, chances),
        (low, high),
        finishes.summary(terms, [[0]]),
        _next_games(terms, np.flatnonzero(upcoming), entry, chances, finishes),
        None if honest is None else honest.name,
        finishes.count,
    )


def _keep_to_listed_games(march: ScoredGames, settled: Floats) -> int:
    """Stop scoring games that were decided without a result, as by forfeit. Returns the number with a result."""
    games = pd.concat([league.table("tourney_games", march.season) for league in march.leagues])
    teams = pd.Index(march.teams)
    listed = march.number[
        teams.get_indexer(pd.Index(games.WTeamID)), teams.get_indexer(pd.Index(games.LTeamID))
    ]
    unlisted = (settled == 1) & (march.meetings(settled) > 0)
    unlisted[listed] = False
    if unlisted.any():
        names = sorted({march.names[team] for team in march.winner[unlisted]})
        notice(
            f"Some wins have no result listed, so the projection leaves them out: {some(names)}."
        )
    march.scored &= ~(unlisted | unlisted[march.reverse])
    return int(march.scored[listed].sum())


def _next_games(
    terms: Terms, games: Counts, entry: Floats, chances: Floats, finishes: Finishes
) -> pd.DataFrame:
    march, rows = terms.march, []
    paid = finishes.earnings(np.ones(len(terms.prizes)), [0])
    for outcome in np.column_stack([games, march.reverse[games]]).ravel():
        after = chances.copy()
        after[[outcome, march.reverse[outcome]]] = 1, 0
        winner, loser = march.winner[outcome], march.loser[outcome]
        who = (
            march.leagues[march.tournament[winner]].gender,
            march.names[winner],
            march.names[loser],
        )
        projected = march.expected_score(terms.metric, entry, after)
        prize = mean_and_error(paid, (finishes.outcomes == outcome).any(axis=2))
        rows.append([*who, chances[outcome], entry[outcome], projected, *prize])
    columns = [
        "gender",
        "winner",
        "loser",
        "likelihood",
        "forecast",
        "projected",
        "chance",
        "chance_error",
    ]
    table = pd.DataFrame(rows, columns=columns)
    # A game matters as far as the entry differs from the rivals on it, and either result may come.
    at_stake = (table.forecast - table.likelihood) ** 2 * table.likelihood * (1 - table.likelihood)
    order = np.argsort(-at_stake.to_numpy(float)[::2].repeat(2), kind="stable")
    return table.iloc[order].reset_index(drop=True)
