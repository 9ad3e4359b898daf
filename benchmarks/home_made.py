"""Ratings worked out in ways that the audit's own statistics are not, from any set of games."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression


def _design(games: pd.DataFrame, teams: "pd.Index[int]") -> np.ndarray:
    """A row for each game: 1 for its winner and -1 for its loser."""
    each = np.eye(len(teams))
    return each[teams.get_indexer(games.WTeamID)] - each[teams.get_indexer(games.LTeamID)]


def _elo(games: pd.DataFrame, teams: "pd.Index[int]") -> list[float]:
    rating = dict.fromkeys(teams, 1500.0)
    for game in games.sort_values("DayNum").itertuples():
        surprise = 1 / (1 + 10 ** ((rating[game.WTeamID] - rating[game.LTeamID]) / 400))
        step = 12 * np.log1p(game.WScore - game.LScore) * surprise
        rating[game.WTeamID] += step
        rating[game.LTeamID] -= step
    return list(rating.values())


def home_made(games: pd.DataFrame, teams: "pd.Index[int]") -> pd.DataFrame:
    design = _design(games, teams)
    meetings, ridge = design.T @ design, np.eye(len(teams))
    played = meetings.diagonal()
    opponents = (np.diag(played) - meetings) / played[:, None]
    won = (design > 0).sum(axis=0) / played
    capped = np.linalg.solve(
        meetings + 2 * ridge, design.T @ (games.WScore - games.LScore).clip(upper=20)
    )
    ratio = np.linalg.solve(meetings + 0.1 * ridge, design.T @ np.log(games.WScore / games.LScore))
    signs = np.resize([1, -1], len(games))
    logistic = LogisticRegression(fit_intercept=False).fit(design * signs[:, None], signs)
    ratings = {
        "Elo": _elo(games, teams),
        "Colley": np.linalg.solve(meetings + 2 * ridge, 1 + design.sum(axis=0) / 2),
        "RPI": won / 4 + opponents @ won / 2 + opponents @ opponents @ won / 4,
        "Bradley-Terry": logistic.coef_[0],
        "Capped margin": capped,
        "Pythagorean": 1 / (1 + np.exp(-10 * ratio)),
        "Rank": pd.Series(-ratio).rank(method="first").to_numpy(),
    }
    return pd.DataFrame(ratings, index=teams)


def records(games: pd.DataFrame, teams: "pd.Index[int]", rating: pd.Series) -> pd.DataFrame:
    """Wins and losses against strong and weak teams, as Sagarin's and the NET's tables give them."""
    rank = rating.rank(ascending=False, method="first")
    kinds = {
        "top 25": rank <= 25,
        "top 50": rank <= 50,
        "top 100": rank <= 100,
        "the rest": rank > 100,
    }
    columns = {}
    for kind, among in kinds.items():
        opponents = rank.index[among]
        columns[f"Wins v {kind}"] = games.WTeamID[games.LTeamID.isin(opponents)].value_counts()
        columns[f"Losses v {kind}"] = games.LTeamID[games.WTeamID.isin(opponents)].value_counts()
    return pd.DataFrame(columns).reindex(teams).fillna(0)
