"""A tournament on which to try the steps that read a user's file."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

import mmkit
from mmkit.notes import gathering

HERE = {"gender": "men", "season": 2016}


def ratings_of(snapshot):
    games = snapshot.games
    average = pd.Series(0.0, snapshot.teams)
    return mmkit.rate_teams(games, games.WScore - games.LScore, average, penalty=0.5)


class Tournament:
    """Runs a step over forecasts from scores.

    In a file, `{W01}` stands for that seed's name, and `{OUT}` for a team outside the field.
    After a run, `said` has its notices and warnings, and `changed` counts the pairs that moved.
    """

    def __init__(self, league, season=2016):
        self.data = mmkit.Dataset("one league", {league.gender: league})
        self.snapshot = league.snapshot(season)
        self.field = self.snapshot.field
        self.ids = self.field.seeds
        outsiders = self.snapshot.teams.difference(self.field.teams)
        self.names = {seed: league.names[team] for seed, team in self.ids.items()}
        self.names["OUT"] = league.names[outsiders[0]]

        pairs = pd.DataFrame(combinations(sorted(self.field.teams), 2), columns=["TeamA", "TeamB"])
        pairs.insert(0, "Season", season)
        ratings = ratings_of(self.snapshot)
        margins = pairs.TeamA.map(ratings) - pairs.TeamB.map(ratings)
        self.forecasts = pairs.assign(Pred=mmkit.from_margins(margins, 11))
        self.forecast = mmkit.Forecast(self.forecasts)

    def run(self, step, text, **options):
        Path("file.csv").write_text(text.format(**self.names), encoding="utf-8")
        return self.run_on(step, "file.csv", **options)

    def run_on(self, step, file, **options):
        """Return `chance`, for the forecast that the step gives."""
        with gathering() as notes:
            chances = np.asarray(step(self.forecasts, None, self.snapshot, file, **options))
        self.said = "\n".join(notes.notices + notes.warnings)
        self.changed = (np.abs(chances - self.forecasts.Pred) > 1e-9).sum()
        self.forecast = mmkit.Forecast(self.forecasts.assign(Pred=chances))
        return self.chance

    def chance(self, seed, other):
        return self.forecast.chance(self.snapshot.season, self.ids[seed], self.ids[other])[0]

    def advancement(self, forecast=None):
        """By seed, the chances of being alive after the play-ins (column 0) and each round."""
        bracket = mmkit.bracket(forecast or self.forecast, self.data)
        alive = bracket.advancement.loc[self.field.teams, list(bracket.stages)]
        return pd.DataFrame(alive.to_numpy(), index=self.field.labels.tolist())
