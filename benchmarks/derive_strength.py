"""Fit the constants of `strength` on regular seasons up to 2014, and weigh each of its parts on later ones.

No tournament game is read. docs/rating.md explains the loss.
"""

from dataclasses import asdict, replace
from functools import lru_cache

import numpy as np
import pandas as pd
from measure import KAGGLE
from scipy.optimize import least_squares

import mmkit
from mmkit.evaluation.comparison import Comparison
from mmkit.evaluation.schedules import with_plain_forecast
from mmkit.forecasting.game_sets import LATE_WEEKS, weeks
from mmkit_plugins.features.ridge_rating import ridge_rating
from mmkit_plugins.features.strength import advance, expect, read_season
from mmkit_plugins.features.strength_model import CONSTANTS, Constants, rate

FITTED = {"men": range(1995, 2015), "women": range(2003, 2015)}
CHECKED = range(2015, 2027)
WHOLE_SEASON = range(27, 132, 21)  # only early games tell much about the weight of past seasons
BLUR = 6  # points; counting a narrow win as little more than half a win takes much noise out of the loss
PER_GENDER = ["spread", "drift", "carry_over", "conference", "newcomer", "win_bonus"]
SHOOTING = ["own_threes", "own_free_throws", "own_twos"]
COUNTS = [
    "offensive_rebounds",
    "assists",
    "steals",
    "blocks",
    "three_attempts",
    "free_throw_attempts",
]
ZERO = Constants(**dict.fromkeys(asdict(Constants()), 0.0))
# Far from the answer, so that the search owes nothing to the constants in use.
START = replace(
    ZERO, spread=0.5, drift=0.2, carry_over=0.8, last_season=0.5, average_update=0.5, softening=25
)
PARTS = {
    "drift within the season": {"drift": 0},
    "past seasons": {
        "carry_over": 0,
        "conference": 0,
        "newcomer": 0,
        "new_coach_reversion": 0,
        "spread": 1,
    },
    "long-run average": {"last_season": 1},
    "conference mean": {"conference": 0},
    "newcomers' handicap": {"newcomer": 0},
    "coach changes": {"new_coach": 0, "new_coach_reversion": 0},
    "softening": {"softening": 1e6},
    "win bonus": {"win_bonus": 0},
    "pace": {"pace": 0},
    "shooter's credit": dict.fromkeys(SHOOTING, 0),
    "shooting luck and credit": dict.fromkeys(["three_luck", "free_throw_luck", *SHOOTING], 0),
    "box-score counts": dict.fromkeys(COUNTS, 0),
}


class Trial:
    """One gender's games after each cut, and the forecasts that a rating makes of them."""

    def __init__(self, league, years, cuts):
        slates = [slate for year in years for slate in weeks(league, year, cuts)]
        self.games = pd.concat(
            [with_plain_forecast(league, slate) for slate in slates], ignore_index=True
        )
        self.snapshots = [league.snapshot(slate.season, slate.day) for slate in slates]
        self.sides = [
            [snapshot.teams.get_indexer(slate.pairs[side]) for side in ("TeamA", "TeamB")]
            for snapshot, slate in zip(self.snapshots, slates, strict=True)
        ]
        self.earlier = [league.snapshot(year) for year in league.seasons if year < years[-1]]

    def strengths(self, constants):
        past, pasts = None, {}
        for snapshot in self.earlier:
            past = pasts[snapshot.season + 1] = advance(
                snapshot.derive(read_season), past, constants
            )[1]
        for snapshot in self.snapshots:
            season = snapshot.derive(read_season)
            yield rate(season.games, expect(season, pasts[snapshot.season], constants), constants)

    def chances(self, ratings, blur=0):
        """As in `default`: a straight line from the gap and the court to the margin."""
        gaps = [rating[a] - rating[b] for rating, (a, b) in zip(ratings, self.sides, strict=True)]
        inputs, margins = (
            np.column_stack([np.concatenate(gaps), self.games.Home]),
            self.games.Margin,
        )
        expected = inputs @ np.linalg.lstsq(inputs, margins)[0]
        return mmkit.from_margins(expected, np.hypot(np.std(margins - expected), blur))

    def errors(self, constants):
        """A game counts once for each of a backtest's groups that it is in, so those like a tournament's count most."""
        weights = sum(Comparison(self.games, pd.DataFrame()).groups.values())
        outcomes = mmkit.from_margins(self.games.Margin, BLUR)
        return np.sqrt(weights.to_numpy()) * (
            outcomes - self.chances(self.strengths(constants), BLUR)
        )


def derive(trials):
    slots = [
        (name, g) for name in asdict(START) for g in (trials if name in PER_GENDER else [None])
    ]
    start = np.array([getattr(START, name) for name, _ in slots])
    scale = np.array([{"softening": 50, "newcomer": 20}.get(name, 1) for name, _ in slots])

    def unpack(values, gender):
        return Constants(
            **{n: v for (n, g), v in zip(slots, values, strict=True) if g in (None, gender)}
        )

    @lru_cache(len(slots))  # a step in one gender's constant leaves the other's errors alone
    def errors(gender, constants):
        return trials[gender].errors(constants)

    def residuals(values):
        return np.concatenate([errors(gender, unpack(values, gender)) for gender in trials])

    def jacobian(values):
        here = residuals(values)
        steps = np.diag(0.01 * scale)  # long enough that the solver's tolerance does not show
        return np.column_stack([(residuals(values + step) - here) / step.sum() for step in steps])

    best = least_squares(residuals, start, jacobian, x_scale=scale, ftol=1e-5, max_nfev=15).x
    return {gender: unpack(best, gender) for gender in trials}


def entrants(trial, in_use, fitted):
    ratings = {
        "strength": trial.strengths(in_use),
        "constants fitted afresh": trial.strengths(fitted),
        "ridge-rating instead": (ridge_rating(snapshot).to_numpy() for snapshot in trial.snapshots),
    }
    ratings |= {
        f"no {part}": trial.strengths(replace(in_use, **off)) for part, off in PARTS.items()
    }
    return pd.DataFrame({name: trial.chances(each) for name, each in ratings.items()})


def main():
    data = mmkit.load_data(KAGGLE)
    fitted = derive(
        {gender: Trial(data[gender], years, WHOLE_SEASON) for gender, years in FITTED.items()}
    )
    kinds = {"in use": CONSTANTS, "fitted": fitted}
    print(
        pd.DataFrame({(g, kind): asdict(kinds[kind][g]) for g in FITTED for kind in kinds}).round(2)
    )

    trials = {gender: Trial(data[gender], CHECKED, LATE_WEEKS) for gender in FITTED}
    games = pd.concat([trial.games for trial in trials.values()], ignore_index=True)
    forecasts = pd.concat(
        [entrants(trials[g], CONSTANTS[g], fitted[g]) for g in trials], ignore_index=True
    )
    comparison = Comparison(games, forecasts)
    print(
        f"\n{len(games):,} games. Brier score of strength: {comparison.losses.strength.mean():.4f}"
    )
    print("Its rise, in units of 0.0001, with 95% intervals:")
    rows = comparison.differences()
    rows["rise"] = [
        f"{1e4 * r.difference:+.1f} ± {1e4 * (r.high - r.difference):.1f}"
        for r in rows.itertuples()
    ]
    print(rows.pivot_table("rise", "entrant", "who", aggfunc="first", sort=False).to_string())


if __name__ == "__main__":
    main()
