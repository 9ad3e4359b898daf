"""Ratings worked out in ways that the audit's own statistics are not, from any set of games."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression


def home_made(games: pd.DataFrame, teams: pd.Index) -> pd.DataFrame:
    """Seven ratings of each team."""
    # A row for each game: 1 for its winner and -1 for its loser.
    each = np.eye(len(teams))
    design = each[teams.get_indexer(games.WTeamID)] - each[teams.get_indexer(games.LTeamID)]

    def ridge(totals: np.ndarray, penalty: float) -> np.ndarray:
        return np.linalg.solve(design.T @ design + penalty * each, totals)

    wins_less_losses = design.sum(axis=0)
    capped_margins = (games.WScore - games.LScore).clip(upper=20)
    log_ratio = ridge(design.T @ np.log(games.WScore / games.LScore), penalty=0.1)
    ratings = {
        "Elo": _elo(games, teams),
        "Colley": ridge(1 + wins_less_losses / 2, penalty=2),
        "RPI": _rpi(design),
        "Bradley-Terry": _bradley_terry(design),
        "Capped margin": ridge(design.T @ capped_margins, penalty=2),
        "Pythagorean": 1 / (1 + np.exp(-10 * log_ratio)),  # with an exponent of 10
        "Rank": pd.Series(-log_ratio).rank(method="first").to_numpy(),
    }
    return pd.DataFrame(ratings, index=teams)


def records(games: pd.DataFrame, teams: pd.Index, rating: pd.Series) -> pd.DataFrame:
    """Wins and losses against strong and weak teams, as Sagarin's and the NET's tables have."""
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


def _elo(games: pd.DataFrame, teams: pd.Index) -> list[float]:
    rating = dict.fromkeys(teams, 1500.0)
    for game in games.sort_values("DayNum").itertuples():
        surprise = 1 / (1 + 10 ** ((rating[game.WTeamID] - rating[game.LTeamID]) / 400))
        step = 12 * np.log1p(game.WScore - game.LScore) * surprise
        rating[game.WTeamID] += step
        rating[game.LTeamID] -= step
    return list(rating.values())


def _rpi(design: np.ndarray) -> np.ndarray:
    """A quarter is a team's share of wins, half its opponents', and a quarter their opponents'."""
    played = abs(design).sum(axis=0)
    meetings = np.diag(played) - design.T @ design
    opponents = meetings / played[:, None]
    won = (design > 0).sum(axis=0) / played
    return won / 4 + opponents @ won / 2 + opponents @ opponents @ won / 4


def _bradley_terry(design: np.ndarray) -> np.ndarray:
    # Every other game is seen from the loser's side, so that there are two classes.
    signs = np.resize([1, -1], len(design))
    model = LogisticRegression(fit_intercept=False).fit(design * signs[:, None], signs)
    return model.coef_[0]
