"""Fit the model of Kaggle's rivals to the 613 entries of 2015, and check it on other years' leaderboards.

The fit sees no tournament result. It prints the constants for mmkit/tournament/prize/crowd.py.
"""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from measure import DATA, KAGGLE
from scipy.stats import iqr

import mmkit
from mmkit.brackets.bracket import known_results
from mmkit.contests.competition import ENTRIES_A_TEAM
from mmkit.contests.rivals import Crowd, Habits, Rivals, ScoredGames, indicator, team_traits
from mmkit.kaggle.competitions import MARKS, stakes
from mmkit.kaggle.submissions import submission_files

ENTRIES = DATA / "field" / "entries-2015.zip"
SURE, OPEN = (
    0.985,
    0.8,
)  # a bet is a forecast above the first, in a game that the crowd puts below the second
PLACES = np.array([1, 3, 8, 30, 60, 150])
SHARES = {"winner": 0, "top 10%": 0.1, "top 25%": 0.25, "median": 0.5}


def real_entries(march: ScoredGames) -> np.ndarray:
    return np.array(
        [march.chances(mmkit.read_forecast(file)) for file in submission_files(ENTRIES)]
    )


def regress(
    columns: list[np.ndarray], values: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, float]:
    """The coefficients, and the spread of what is left for each of a game's two teams."""
    design, roots = np.column_stack(columns), np.sqrt(weights)
    fitted = np.linalg.lstsq(design * roots[:, None], values * roots, rcond=None)[0]
    return fitted, np.sqrt(np.average((values - design @ fitted) ** 2, weights=weights) / 2)


def fit(march: ScoredGames, entries: np.ndarray, forecast: np.ndarray) -> Habits:
    """Games count as far as they are likely to be played and are in doubt."""
    median = np.median(entries, axis=0)
    meetings, consensus = march.meetings(median), mmkit.log_odds(median)
    weights = meetings * median * (1 - median)
    rated, seeded, added = map(march.gaps, team_traits(march, forecast))
    formula, shared_error = regress([rated, seeded, added], consensus, weights)

    teams = len(march.teams)
    champions = (entries > SURE).reshape(-1, teams, teams).sum(axis=2) == teams - 1
    titles, bets = champions[:, march.winner], (entries > SURE) & (median < OPEN)
    game_bets = (bets & ~titles & (march.rounds == 1)) @ meetings
    styles = [
        regress(
            [consensus, seeded - rated],
            mmkit.log_odds(entry.clip(0.005, 0.995)),
            np.where(bet | bet[march.reverse], 1e-12, weights),
        )[0]
        for entry, bet in zip(entries, bets | titles, strict=True)
    ]
    boldness, lean = np.transpose(styles)
    habits = Habits(
        *formula,
        shared_error,
        (np.median(boldness), iqr(boldness, scale="normal")),
        iqr(lean, scale="normal"),
        (0, 0),
        champions.any(axis=1).mean(),
        tuple((game_bets > count - 0.5).mean() for count in (1, 2, 3)),
    )
    # Real rivals' errors are alike, so independent ones of the same size would make too hard a field.
    # Their size is therefore the one that best matches the top of the real entries' leaderboard.
    target = top_of(Rivals(Crowd(march), "brier", 0, entries))

    def misfit(trial: Habits) -> float:
        board = Rivals(Crowd(march, forecast, trial), "brier", len(entries))
        return np.square(top_of(board) - target).sum()

    sizes = product([0.1, 0.125, 0.15, 0.175, 0.2, 0.25, 0.3], [0.6, 0.8, 1.0, 1.2])
    return min((replace(habits, error=size) for size in sizes), key=misfit)


def top_of(board: Rivals) -> np.ndarray:
    """The mean lead of several places over the crowd's own forecast, if that is right."""
    leads = []
    for seed in range(40):
        playing, drawing = np.random.default_rng(seed).spawn(2)
        consensus = board.crowd.consensus(drawing)
        truth = board.opinion(consensus)
        outcomes = board.march.play(truth, 200, playing)
        own = indicator(outcomes, board.march.size) @ board.losses(truth)
        leads.append(
            own[:, None] - np.sort(board.totals(outcomes, consensus, drawing))[:, PLACES - 1]
        )
    return np.vstack(leads).mean(axis=0)


def check(data: mmkit.Dataset, season: int) -> dict[str, str]:
    """The model's leaderboard on the real results, with its 90% range, beside Kaggle's.

    Kaggle lists each team's better entry. The model has no teams, and lists all.
    """
    march, random = ScoredGames([data["men"]], season), np.random.default_rng(season)
    real = march.play(march.given(march.tosses, [known_results(data["men"], season)]), 1, random)
    teams = stakes(season, "men").teams
    crowd = Crowd(march, march.chances(mmkit.forecast(season, data, gender="men", jobs=1).forecast))
    board, marks = Rivals(crowd, "log_loss", round(teams * ENTRIES_A_TEAM)), []
    for _ in range(400):
        scores = board.totals(real, crowd.consensus(random), random)[0] / march.games
        marks.append(np.quantile(scores, list(SHARES.values())))
    low, middle, high = np.quantile(marks, [0.05, 0.5, 0.95], axis=0)
    kaggle = MARKS[season][1]
    return {
        name: f"{kaggle[name]:.3f} | {middle[at]:.3f} ({low[at]:.3f}-{high[at]:.3f})"
        for at, name in enumerate(SHARES)
        if name in kaggle
    }


if __name__ == "__main__":
    data = mmkit.load_data(KAGGLE)
    march = ScoredGames([data["men"]], 2015)
    forecast = march.chances(mmkit.forecast(2015, data, jobs=1).forecast)
    for name, value in vars(fit(march, real_entries(march), forecast)).items():
        print(f"{name} = {np.round(value, 3)}")
    print("\nLog loss on the real results: Kaggle | the model (2015 is in sample)")
    print(
        pd.DataFrame({season: check(data, season) for season in (2014, 2015, 2016, 2019)})
        .T.fillna("")
        .to_string()
    )
