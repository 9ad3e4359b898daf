"""All that an entry's page says: what the forecast expects and, once there are results, how it did."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from mmkit.brackets.portfolio import deal
from mmkit.brackets.preview import Preview
from mmkit.data.conventions import Gender
from mmkit.data.forecast import keys_of
from mmkit.data.metrics import Metrics
from mmkit.evaluation.portfolio import PortfolioScore, score_brackets
from mmkit.evaluation.score import NoResultsError, Score, score
from mmkit.forecasting.attribution import team_ratings
from mmkit.forecasting.pipeline import SeasonRun
from mmkit.forecasting.run import Run
from mmkit.tables.files import TableSource


@dataclass(frozen=True, eq=False)
class Review:
    run: Run
    previews: list[Preview]
    """Of the latest season, one for each gender."""
    ratings: dict[Gender, pd.DataFrame]
    score: Score | None
    portfolio: PortfolioScore | None
    members: pd.DataFrame
    """Each member's Pred for the games scored, or NaN where it has none."""
    member_scores: dict[str, Metrics]


def review(run: Run, play_ins: bool = False, leaderboard: TableSource | None = None) -> Review:
    season = run.layout.seasons[-1]
    latest = [part for part in run.parts if part.season == season]
    ratings = {
        part.gender: team_ratings(part, run.data[part.gender].snapshot(season)) for part in latest
    }
    previews = [
        Preview(
            run.forecast, run.data[part.gender], season, [(c.step, c.rows) for c in part.changes]
        )
        for part in latest
    ]
    try:
        scored = score(
            run.forecast,
            run.data,
            play_ins=play_ins,
            leaderboard=leaderboard,
            check_rows=False,
            outlook=False,
        )
    except NoResultsError:
        return Review(run, previews, ratings, None, None, pd.DataFrame(), {})
    portfolio = None
    if run.layout.format == "brackets" and not scored.unfinished:
        portfolio = score_brackets(
            deal(run.forecast, run.data, season, run.recipe.seed), run.data, season
        )
    members = pd.concat([_member_chances(part, scored.played) for part in run.parts])
    members = members.reindex(scored.played.index)
    known = {
        str(title): chances.dropna() for title, chances in members.items() if chances.notna().any()
    }
    member_scores = {
        title: Metrics.of(own, scored.played.Won[own.index]) for title, own in known.items()
    }
    return Review(run, previews, ratings, scored, portfolio, members, member_scores)


def _member_chances(part: SeasonRun, played: pd.DataFrame) -> pd.DataFrame:
    games = played[(played.Season == part.season) & (played.Gender == part.gender)]
    rows = keys_of(part.table).get_indexer(keys_of(games))
    return pd.DataFrame(
        {member.title: member.chances[rows] for member in part.members}, games.index
    )
