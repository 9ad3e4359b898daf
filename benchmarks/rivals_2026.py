"""Fit the rivals of Brier years, and check the outlook that rests on them.

The consensus is fitted to the tournaments of 2003-2024, and the rivals' scatter about it to 2026's
final leaderboard. It prints FITTED_TO_2026, for mmkit/contests/rivals.py. No forecast uses it.
"""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from measure import DATA, KAGGLE
from rivals import regress
from sklearn.linear_model import LogisticRegression

import mmkit
from mmkit.brackets.results import with_results
from mmkit.contests.games import ScoredGames
from mmkit.contests.rivals import FITTED_TO_2026, RivalModel, Rivals, team_traits
from mmkit.data.metrics import LOSSES
from mmkit.kaggle.submissions import submission_files
from mmkit.loading.fields import without_rows

FINAL = DATA / "final-2026"
FIRST_SEASON = 2003  # the first with box scores
RANKS = np.array([8, 16, 174, 348, 870, 1731, 2600, 3200])
WEIGHTS = np.where(RANKS < 1731, 1, 4)  # a miss matters less at the top, which is largely luck
GRID = {
    "boldness": [1.1, 1.25, 1.4],
    "boldness_spread": [0.15, 0.35],
    "weak": [0.45, 0.6, 0.75],
    "own_error": [0.25, 0.3, 0.35],
}
SMALL_CONTEST = {"metric": "brier", "entries": 20, "effort": 0.05}
SEEDS = range(8)


def fit_consensus(league: mmkit.League) -> np.ndarray:
    """The log-odds for a point of rating and of seed, under which past games were likeliest."""
    gaps = []
    for season in [season for season in league.tournaments if season >= FIRST_SEASON]:
        games = ScoredGames([league], season)
        played = games.listed()
        played = played[games.scored[played]]
        rating, seed, _ = team_traits(games, None)
        gaps.append(np.column_stack([games.gaps(rating), games.gaps(seed)])[played])

    winners_gaps = np.vstack(gaps)
    won = np.repeat([1, 0], len(winners_gaps))
    model = LogisticRegression(fit_intercept=False)
    return model.fit(np.vstack([winners_gaps, -winners_gaps]), won).coef_[0]


def insight_of_entries(games: ScoredGames, forecast: np.ndarray) -> float:
    """The median share that the eight known entries have of what `default` adds."""
    traits = list(map(games.gaps, team_traits(games, forecast)))
    weights = games.meetings(forecast) * games.scored * forecast * (1 - forecast)
    shares = []
    for file in submission_files(FINAL / "entries.zip"):
        entry = games.chances(mmkit.read_forecast(file))
        (_, _, share), _ = regress(traits, mmkit.log_odds(entry.clip(0.005, 0.995)), weights)
        shares.append(share)
    return float(np.median(shares))


def places(games: ScoredGames, model: RivalModel, forecast: np.ndarray | None) -> np.ndarray:
    """Where the real scores of RANKS come among modelled rivals, on the real results."""
    leaderboard = pd.read_csv(FINAL / "leaderboard.csv").set_index("Rank").Score
    rivals = Rivals(games, "brier", leaderboard.index.max(), forecast=forecast, model=model)
    random = np.random.default_rng(0)
    as_played = games.play(games.settled(), 1, random)

    found = []
    for _ in range(100):
        (totals,) = rivals.total_losses(as_played, rivals.draw_consensus(random), random)
        found.append(1 + np.sort(totals / games.count).searchsorted(leaderboard[RANKS]))
    return np.median(found, axis=0)


def fit_scatter(games: ScoredGames, forecast: np.ndarray) -> RivalModel:
    """A gamble's rivals share its forecast's insight and an outlook's may not, so both must fit."""

    def misfit(model: RivalModel) -> float:
        modelled = np.array([places(games, model, honest) for honest in (forecast, None)])
        return (np.log(modelled / RANKS) ** 2 * WEIGHTS).sum()

    settings = [dict(zip(GRID, values, strict=True)) for values in product(*GRID.values())]
    candidates = [replace(FITTED_TO_2026, **setting) for setting in settings]
    return min(candidates, key=misfit)


def ranges_that_held(league: mmkit.League, forecast: mmkit.Forecast) -> pd.DataFrame:
    """For each past tournament, whether the outlook's 80% range held the final score."""
    rows = []
    for season in forecast.seasons:
        entry = forecast.only(league.gender, season)
        results = league.results(season).query("Round > 0")
        games = league.table("tourney_games", season)
        rounds = league.field(season).round_of(games.WTeamID, games.LTeamID)
        before = without_rows(league, season, ["tourney_games"])
        unplayed = mmkit.Dataset("", {league.gender: before})

        for when, so_far in {"before round 1": None, "after it": games[rounds <= 1]}.items():
            found = mmkit.outlook(entry, unplayed, results=so_far, **SMALL_CONTEST)
            score = LOSSES["brier"](entry.found(results), results.Won).mean()
            low, high = found.likely
            rows.append((when, low <= score <= high, found.projected, score))
    return pd.DataFrame(rows, columns=["when", "held", "projected", "score"])


def changes_of_side(entry: mmkit.Forecast, data: mmkit.Dataset) -> str:
    """How the advice on the games of round 1 varies with the seed."""
    advice = []
    for seed in SEEDS:
        games = mmkit.outlook(entry, data, seed=seed).next_games
        advice.append(games.set_index(["winner", "loser"]).helps.sort_index())
    ever = pd.concat(advice, axis=1).any(axis=1)
    both_sides = (ever & ever.swaplevel().reindex(ever.index)).sum() // 2
    advised = np.mean([own.sum() for own in advice])
    return f"{advised:.0f} of {len(ever) // 2} games get advice; {both_sides} ever change sides"


def main() -> None:
    data = mmkit.load_data(KAGGLE)
    for gender, league in data.leagues.items():
        print(f"{gender}: by_rating, by_seed = {fit_consensus(league).round(3)}")

    entry = mmkit.forecast(2026, data, jobs=1).forecast
    played = with_results(data, FINAL / "results.csv", entry)
    games = ScoredGames(list(played.leagues.values()), 2026)
    forecast = games.chances(entry)
    print(f"insight = {insight_of_entries(games, forecast):.1f}")
    model = fit_scatter(games, forecast)
    for name in GRID:
        print(f"{name} = {getattr(model, name)}")

    print("\nThe modelled places of 2026's real ranks (in sample)")
    table = {
        "with a forecast": places(games, FITTED_TO_2026, forecast),
        "without": places(games, FITTED_TO_2026, None),
    }
    print(pd.DataFrame(table, RANKS).T.astype(int).to_string())

    print("\nThe outlook's 80% range, for `default` up to 2024")
    for gender, league in data.leagues.items():
        seasons = league.tournaments[2:]  # the first two are only to learn from
        past = mmkit.forecast(seasons, data, gender=gender, format="field", jobs=1).forecast
        by_time = ranges_that_held(league, past).groupby("when", sort=False)
        print(gender, by_time.mean().assign(tournaments=by_time.size()).round(3), sep="\n")

    print(f"\nWhom to root for in 2026's first round, over {len(SEEDS)} seeds")
    bold = mmkit.gamble(entry, data).forecast
    for name, file in {"default": entry, "its gamble": bold}.items():
        print(f"{name}: {changes_of_side(file, data)}")


if __name__ == "__main__":
    main()
