"""Fit the constants of `strength` on regular seasons up to 2014, and weigh its parts on later ones.

No tournament game is read. docs/methods/rating.md explains the loss.
"""

from dataclasses import asdict, replace
from functools import lru_cache

import numpy as np
import pandas as pd
from measure import KAGGLE
from scipy.optimize import least_squares

import mmkit
from mmkit.experiment.schedules import with_plain_forecast
from mmkit.forecasting.game_sets import LATE_WEEKS, weeks
from mmkit_plugins.features.power_ratings import ridge_rating
from mmkit_plugins.features.strength import expect, rate_season, read_season
from mmkit_plugins.features.strength_model import CONSTANTS, Constants, rate

FITTED = {"men": range(1995, 2015), "women": range(2003, 2015)}
CHECKED = range(2015, 2027)
WHOLE_SEASON = range(27, 132, 21)  # only early games tell much about the weight of past seasons
# Counting a narrow win as little more than half a win takes much noise out of the loss.
BLUR = 6  # points
SCALES = {"softening": 50, "newcomer": 20}  # the usual size of a constant, where that is not 1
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


class Seasons:
    """One gender's games after each cut, and the forecasts that a rating makes of them."""

    def __init__(self, league, years, cuts):
        self.weeks = [week for year in years for week in weeks(league, year, cuts)]
        games = [with_plain_forecast(league, week) for week in self.weeks]
        self.games = pd.concat(games, ignore_index=True)
        self.snapshots = [league.snapshot(week.season, week.day) for week in self.weeks]
        self.earlier = [league.snapshot(year) for year in league.seasons if year < years[-1]]

        self.positions = []  # of TeamA and of TeamB among each snapshot's teams
        for snapshot, week in zip(self.snapshots, self.weeks, strict=True):
            team_a = snapshot.teams.get_indexer(week.pairs.TeamA)
            team_b = snapshot.teams.get_indexer(week.pairs.TeamB)
            self.positions.append((team_a, team_b))

    def strengths(self, constants):
        """The ratings at each cut."""
        past = None
        past_of = {}
        for snapshot in self.earlier:
            past = rate_season(snapshot.derive(read_season), past, constants).past
            past_of[snapshot.season + 1] = past

        for snapshot in self.snapshots:
            season = snapshot.derive(read_season)
            prior = expect(season, past_of[snapshot.season], constants)
            yield rate(season.games, prior, constants)

    def chances(self, ratings, blur=0):
        """As in `default`: a straight line from the gap and the court to the margin."""
        gaps = []
        for rating, (team_a, team_b) in zip(ratings, self.positions, strict=True):
            gaps.append(rating[team_a] - rating[team_b])
        inputs = np.column_stack([np.concatenate(gaps), self.games.Home])

        slopes, *_ = np.linalg.lstsq(inputs, self.games.Margin)
        expected = inputs @ slopes
        spread = np.std(self.games.Margin - expected)
        return mmkit.from_margins(expected, np.hypot(spread, blur))

    def errors(self, constants):
        """A game counts once for each of a backtest's groups that has it, so good teams' most."""
        weights = sum(mmkit.Comparison(self.games, pd.DataFrame()).groups.values())
        outcomes = mmkit.from_margins(self.games.Margin, BLUR)
        chances = self.chances(self.strengths(constants), BLUR)
        return np.sqrt(weights.to_numpy()) * (outcomes - chances)


def derive(seasons):
    """Each gender's best constants, by least squares."""
    unknowns = []  # a constant's name, and the genders that share its value
    for name in asdict(START):
        if name in PER_GENDER:
            unknowns += [(name, [gender]) for gender in seasons]
        else:
            unknowns.append((name, list(seasons)))
    start = np.array([getattr(START, name) for name, _ in unknowns])
    scale = np.array([SCALES.get(name, 1) for name, _ in unknowns])

    def constants_of(gender, values):
        own = {}
        for (name, genders), value in zip(unknowns, values, strict=True):
            if gender in genders:
                own[name] = value
        return Constants(**own)

    @lru_cache(len(unknowns))  # a step in one gender's constant leaves the other's errors alone
    def errors(gender, constants):
        return seasons[gender].errors(constants)

    def residuals(values):
        return np.concatenate([errors(gender, constants_of(gender, values)) for gender in seasons])

    def jacobian(values):
        here = residuals(values)
        steps = np.diag(0.01 * scale)  # long enough that the solver's tolerance does not show
        return np.column_stack([(residuals(values + step) - here) / step.sum() for step in steps])

    best = least_squares(residuals, start, jacobian, x_scale=scale, ftol=1e-5, max_nfev=15).x
    return {gender: constants_of(gender, best) for gender in seasons}


def entrants(seasons, in_use, fitted):
    """A column of chances for `strength`, and one for each variant of it."""
    ratings = {
        "strength": seasons.strengths(in_use),
        "constants fitted afresh": seasons.strengths(fitted),
        "ridge-rating instead": (ridge_rating(each).to_numpy() for each in seasons.snapshots),
    }
    for part, switched_off in PARTS.items():
        ratings[f"no {part}"] = seasons.strengths(replace(in_use, **switched_off))
    return pd.DataFrame({name: seasons.chances(each) for name, each in ratings.items()})


def show_constants(fitted):
    columns = {}
    for gender in FITTED:
        columns[gender, "in use"] = asdict(CONSTANTS[gender])
        columns[gender, "fitted"] = asdict(fitted[gender])
    print(pd.DataFrame(columns).round(2))


def show_parts(data, fitted):
    games = []
    forecasts = []
    for gender in FITTED:
        seasons = Seasons(data[gender], CHECKED, LATE_WEEKS)
        games.append(seasons.games)
        forecasts.append(entrants(seasons, CONSTANTS[gender], fitted[gender]))
    games = pd.concat(games, ignore_index=True)
    comparison = mmkit.Comparison(games, pd.concat(forecasts, ignore_index=True))

    brier = comparison.losses.strength.mean()
    print(f"\n{len(games):,} games. Brier score of strength: {brier:.4f}")
    print("Its rise, in units of 0.0001, with 95% intervals:")
    rows = comparison.differences()
    rise = (1e4 * rows.difference).map("{:+.1f}".format)
    margin = (1e4 * (rows.high - rows.difference)).map("{:.1f}".format)
    rows["rise"] = rise + " ± " + margin
    print(rows.pivot_table("rise", "entrant", "who", aggfunc="first", sort=False).to_string())


def main():
    data = mmkit.load_data(KAGGLE)
    seasons = {gender: Seasons(data[gender], FITTED[gender], WHOLE_SEASON) for gender in FITTED}
    fitted = derive(seasons)
    show_constants(fitted)
    show_parts(data, fitted)


if __name__ == "__main__":
    main()
