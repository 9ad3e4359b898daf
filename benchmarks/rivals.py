"""Fit the model of Kaggle's rivals to 2015's 613 entries, and check it on other years' scores.

The fit sees no tournament result. It prints FITTED_TO_2015, for mmkit/contests/rivals.py.
"""

from dataclasses import asdict, replace
from itertools import product

import numpy as np
import pandas as pd
from measure import DATA, KAGGLE
from scipy.stats import iqr

import mmkit
from mmkit.contests.competition import ENTRIES_A_TEAM
from mmkit.contests.games import ScoredGames, indicator
from mmkit.contests.rivals import RivalModel, Rivals, team_traits
from mmkit.data.conventions import GENDERS
from mmkit.kaggle.competitions import FINAL_SCORES, stakes
from mmkit.kaggle.submissions import submission_files

ENTRIES = DATA / "field" / "entries-2015.zip"
# A bet is a forecast above SURE, in a game that the crowd puts below OPEN.
SURE = 0.985
OPEN = 0.8
PLACES = np.array([1, 3, 8, 30, 60, 150])
QUANTILES = {"winner": 0, "top 10%": 0.1, "top 25%": 0.25, "median": 0.5}
OWN_ERRORS = [0.1, 0.125, 0.15, 0.175, 0.2, 0.25, 0.3]
OWN_ERROR_SPREADS = [0.6, 0.8, 1.0, 1.2]


def real_entries(games: ScoredGames) -> np.ndarray:
    """By entry and outcome."""
    files = submission_files(ENTRIES)
    return np.array([games.chances(mmkit.read_forecast(file)) for file in files])


def regress(
    columns: list[np.ndarray], values: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, float]:
    """The coefficients, and the spread of what is left for each of a game's two teams."""
    design = np.column_stack(columns)
    roots = np.sqrt(weights)
    coefficients = np.linalg.lstsq(design * roots[:, None], values * roots, rcond=None)[0]
    variance = np.average((values - design @ coefficients) ** 2, weights=weights)
    return coefficients, np.sqrt(variance / 2)


def fit(games: ScoredGames, entries: np.ndarray, forecast: np.ndarray) -> RivalModel:
    median = np.median(entries, axis=0)
    consensus = mmkit.log_odds(median)
    meetings = games.meetings(median) * games.scored
    # Games count as far as they are likely to be played and are in doubt.
    weights = meetings * median * (1 - median)
    rating, seed, insight = map(games.gaps, team_traits(games, forecast))
    formula, shared_error = regress([rating, seed, insight], consensus, weights)

    teams = len(games.teams)
    sure_wins = (entries > SURE).reshape(-1, teams, teams).sum(axis=2)
    champions = sure_wins == teams - 1  # by entry and team
    title_bets = champions[:, games.winner]  # by entry and outcome
    bets = (entries > SURE) & (median < OPEN)
    game_bets = (bets & ~title_bets & (games.rounds == 1)) @ meetings

    # An entry's style shows in the games that it does not bet on.
    styles = []
    for entry, its_bets in zip(entries, bets | title_bets, strict=True):
        honest_weights = np.where(its_bets | its_bets[games.opposite], 1e-12, weights)
        log_odds = mmkit.log_odds(entry.clip(0.005, 0.995))
        style, _ = regress([consensus, seed - rating], log_odds, honest_weights)
        styles.append(style)
    boldness, lean = np.transpose(styles)

    by_rating, by_seed, by_insight = formula
    model = RivalModel(
        year=2015,
        # Only men played that year.
        by_rating=dict.fromkeys(GENDERS, by_rating),
        by_seed=dict.fromkeys(GENDERS, by_seed),
        insight=by_insight,
        shared_error=shared_error,
        boldness=np.median(boldness),
        boldness_spread=iqr(boldness, scale="normal"),
        weak=0,
        lean_spread=iqr(lean, scale="normal"),
        own_error=0,
        own_error_spread=0,
        title_bets=champions.any(axis=1).mean(),
        game_bets=tuple((game_bets > count - 0.5).mean() for count in (1, 2, 3)),
    )
    return with_own_errors(model, games, entries, forecast)


def with_own_errors(
    model: RivalModel, games: ScoredGames, entries: np.ndarray, forecast: np.ndarray
) -> RivalModel:
    """The model with the errors that best match the top of the real entries' leaderboard.

    Real rivals' errors are alike, so independent ones of the same size would be too hard to beat.
    """
    target = leads_at_the_top(Rivals(games, "brier", 0, entries))

    def misfit(candidate: RivalModel) -> float:
        rivals = Rivals(games, "brier", len(entries), forecast=forecast, model=candidate)
        return np.square(leads_at_the_top(rivals) - target).sum()

    candidates = [
        replace(model, own_error=error, own_error_spread=spread)
        for error, spread in product(OWN_ERRORS, OWN_ERROR_SPREADS)
    ]
    return min(candidates, key=misfit)


def leads_at_the_top(rivals: Rivals) -> np.ndarray:
    """The mean lead of each of PLACES over the crowd's own forecast, if that is right."""
    leads = []
    for seed in range(40):
        playing, drawing = np.random.default_rng(seed).spawn(2)
        consensus = rivals.draw_consensus(drawing)
        truth = rivals.crowd(consensus)
        outcomes = rivals.games.play(truth, 200, playing)
        crowds = indicator(outcomes, rivals.games.size) @ rivals.losses(truth)
        leaderboard = np.sort(rivals.total_losses(outcomes, consensus, drawing))
        leads.append(crowds[:, None] - leaderboard[:, PLACES - 1])
    return np.vstack(leads).mean(axis=0)


def check(data: mmkit.Dataset, season: int) -> dict[str, str]:
    """The model's leaderboard on the real results, with its 90% range, beside Kaggle's.

    Kaggle lists each team's better entry. The model has no teams, and lists all.
    """
    games = ScoredGames([data["men"]], season)
    random = np.random.default_rng(season)
    as_played = games.play(games.settled(), 1, random)
    forecast = mmkit.forecast(season, data, gender="men", jobs=1).forecast
    entries = round(stakes(season, "men").teams * ENTRIES_A_TEAM)
    rivals = Rivals(games, "log_loss", entries, forecast=games.chances(forecast))

    leaderboards = []
    for _ in range(400):
        (totals,) = rivals.total_losses(as_played, rivals.draw_consensus(random), random)
        leaderboards.append(np.quantile(totals / games.count, list(QUANTILES.values())))
    modelled = pd.DataFrame(leaderboards, columns=list(QUANTILES))

    cells = {}
    for name, score in FINAL_SCORES[season].by_place.items():
        low, middle, high = modelled[name].quantile([0.05, 0.5, 0.95])
        cells[name] = f"{score:.3f} | {middle:.3f} ({low:.3f}-{high:.3f})"
    return cells


def main() -> None:
    data = mmkit.load_data(KAGGLE)
    games = ScoredGames([data["men"]], 2015)
    forecast = games.chances(mmkit.forecast(2015, data, jobs=1).forecast)
    for name, value in asdict(fit(games, real_entries(games), forecast)).items():
        figures = value["men"] if isinstance(value, dict) else value
        print(f"{name} = {np.round(figures, 3)}")

    print("\nLog loss on the real results: Kaggle | the model (2015 is in sample)")
    table = pd.DataFrame({season: check(data, season) for season in (2014, 2015, 2016, 2019)})
    print(table.T.fillna("").to_string())


if __name__ == "__main__":
    main()
