"""All that a run's page says: what its forecast expects and, given results, how it did."""

from __future__ import annotations

from dataclasses import dataclass, field

import pandas as pd

from mmkit.brackets.preview import Preview
from mmkit.brackets.results import with_results
from mmkit.data.forecast import keys_of
from mmkit.data.metrics import Metrics
from mmkit.evaluation.portfolio import PortfolioScore, deal, score_brackets
from mmkit.evaluation.reasons import HeadToHead, head_to_head
from mmkit.evaluation.score import NoResultsError, Score, score
from mmkit.evaluation.teams import RatedTeams, rate
from mmkit.forecasting.pipeline import SeasonRun
from mmkit.forecasting.run import Run
from mmkit.tables.files import TableSource


@dataclass(frozen=True, eq=False)
class Review:
    """The figures in a run's report. The last four are empty until the data has results.

    Attributes
    ----------
    run : Run
        What is reviewed.
    previews : list of Preview
        Of the latest season, one for each gender.
    rated : list of RatedTeams
        For each of those, the teams.
    head_to_head : list of HeadToHead
        And the games among them.
    score : Score or None
        Game by game.
    portfolio : PortfolioScore or None
        For a portfolio of brackets, once its tournaments are over.
    members : DataFrame
        Each member's Pred for the games scored, or NaN where it has none.
    member_scores : dict
        Each member's metrics, on the games that it covers.
    """

    run: Run
    previews: list[Preview]
    rated: list[RatedTeams]
    head_to_head: list[HeadToHead]
    score: Score | None = None
    portfolio: PortfolioScore | None = None
    members: pd.DataFrame = field(default_factory=pd.DataFrame)
    member_scores: dict[str, Metrics] = field(default_factory=dict)


def review(
    run: Run,
    play_ins: bool = False,
    leaderboard: TableSource | None = None,
    results: TableSource | None = None,
    aliases: TableSource | None = None,
) -> Review:
    """Preview the run's latest season, and score all those that have results."""
    season = run.layout.seasons[-1]
    data = with_results(run.data, results, run.forecast, aliases)
    previews = []
    rated = []
    for season_run in run.season_runs:
        if season_run.season == season:
            league = data[season_run.gender]
            changes = [(change.step, change.rows) for change in season_run.changes]
            previews.append(Preview(run.forecast, league, season, changes))
            rated.append(rate(season_run, league))
    games_among = [head_to_head(each) for each in rated]

    try:
        scored = score(
            run.forecast,
            data,
            play_ins=play_ins,
            leaderboard=leaderboard,
            check_rows=False,
            outlook=False,
        )
    except NoResultsError:
        return Review(run, previews, rated, games_among)

    portfolio = None
    if run.layout.format == "brackets" and not scored.unfinished:
        brackets = deal(run.forecast, data, season, run.recipe.seed)
        portfolio = score_brackets(brackets, data, season)

    members = pd.concat(
        [_member_chances(season_run, scored.played) for season_run in run.season_runs]
    )
    members = members.reindex(scored.played.index)
    member_scores = _member_scores(members, scored.played)
    return Review(run, previews, rated, games_among, scored, portfolio, members, member_scores)


def _member_chances(season_run: SeasonRun, played: pd.DataFrame) -> pd.DataFrame:
    games = played[(played.Season == season_run.season) & (played.Gender == season_run.gender)]
    rows = keys_of(season_run.table).get_indexer(keys_of(games))
    chances = {member.title: member.chances[rows] for member in season_run.members}
    return pd.DataFrame(chances, games.index)


def _member_scores(members: pd.DataFrame, played: pd.DataFrame) -> dict[str, Metrics]:
    scores = {}
    for title, chances in members.items():
        known = chances.dropna()
        if len(known):
            scores[str(title)] = Metrics.of(known, played.Won[known.index])
    return scores
