from pathlib import Path

import numpy as np

from mmkit.brackets.tree import Tree
from mmkit.data.forecast import Forecast, all_pairs, from_margins
from mmkit.markets.prices import points_ratings
from mmkit.notes import gathering

HERE = {"gender": "men", "season": 2016}


class Tournament:
    """Runs a step on a file in which `{W01}` stands for that seed's name, over forecasts from scores."""

    def __init__(self, league, season=2016):
        self.snapshot = league.snapshot(season)
        self.field = self.snapshot.field
        self.ids = self.field.seeds
        self.names = {seed: league.names[team] for seed, team in self.ids.items()}
        self.names["OUT"] = league.names[self.snapshot.teams.difference(self.field.teams)[0]]
        pairs, ratings = all_pairs(season, self.field.teams), points_ratings(self.snapshot)
        self.forecasts = pairs.assign(
            Pred=from_margins(pairs.TeamA.map(ratings) - pairs.TeamB.map(ratings), 11)
        )
        self.forecast = Forecast(self.forecasts)

    def run(self, step, text, **options):
        Path("file.csv").write_text(text.format(**self.names), encoding="utf-8")
        return self.run_on(step, "file.csv", **options)

    def run_on(self, step, file, **options):
        with gathering() as notes:
            chances = np.asarray(step(self.forecasts, None, self.snapshot, file, **options))
        self.said = "\n".join(notes.notices + notes.warnings)
        self.changed = (np.abs(chances - self.forecasts.Pred) > 1e-9).sum()
        self.forecast = Forecast(self.forecasts.assign(Pred=chances))
        return lambda a, b: self.forecast.chance(self.snapshot.season, self.ids[a], self.ids[b])[0]

    def advancement(self, forecast=None):
        """Each seed's chances of being alive after the play-ins and each round."""
        matrix = (forecast or self.forecast).matrix(self.snapshot.season, self.field.teams)
        return dict(zip(self.field.labels, Tree(self.field).advancement(matrix).T, strict=True))
