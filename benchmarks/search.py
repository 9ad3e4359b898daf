"""A 50-trial search against a plain Optuna and cross_val_score script: the same games and space.

Both start from finished features. Name models (logistic, catboost) to run only those.
"""

import contextlib
import sys
import tempfile
import time

import numpy as np
import optuna
from measure import KAGGLE
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score

import mmkit

SEASON = 2023
TRIALS = 50
FEATURES = ["strength", "seed", "elo", "rpi"]


class PlainScript:
    """What a competitor would write: every game in both orders, and a fold for each season."""

    def __init__(self, model, games, columns):
        inputs = np.concatenate([games[columns], -games[columns]])
        self.inputs = inputs / inputs.std(axis=0)
        self.won = np.concatenate([games.Won, 1 - games.Won])
        self.seasons = np.tile(games.Season, 2)
        self.model = model

    def estimator(self, params):
        if self.model.name == "catboost":  # on every core, which is CatBoost's own default
            return self.model.function(0, **params).set_params(thread_count=-1)
        if "alpha" in LogisticRegression().get_params():  # from scikit-learn 1.10
            return LogisticRegression(alpha=params["penalty"], fit_intercept=False)
        return LogisticRegression(C=1 / params["penalty"], fit_intercept=False)

    def loss(self, params):
        scores = cross_val_score(
            self.estimator(params),
            self.inputs,
            self.won,
            groups=self.seasons,
            cv=LeaveOneGroupOut(),
            scoring="neg_log_loss",
        )
        return -scores.mean()

    def search(self):
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
        study.optimize(lambda trial: self.loss(self.model.space(trial)), n_trials=TRIALS)
        return study.best_value


def timed(work):
    """Its result, its seconds, and the seconds of CPU time in this process."""
    start = time.perf_counter()
    cpu_start = time.process_time()
    result = work()
    return result, time.perf_counter() - start, time.process_time() - cpu_start


def compare(name, data):
    recipe = mmkit.load_recipe(features=FEATURES, pooled=False, metric="log_loss")
    # A model that learns nothing readies the features, and caches no fit for the search to find.
    run = mmkit.forecast(SEASON, data, recipe, gender="men", models="coin-flip")
    model = mmkit.Registry().get(mmkit.Model, name).plugin
    model.function(0)  # neither side pays for the import
    script = PlainScript(model, run.training(), run.fits[0].columns)

    plain_loss, plain_seconds, plain_cpu = timed(script.search)
    tuned, seconds, cpu = timed(
        lambda: mmkit.tune(SEASON, name, data, recipe, trials=TRIALS, gender="men")
    )

    (record,) = tuned.records
    print(f"{name}: {plain_seconds / seconds:.1f}x")
    if model.quick:  # any other is fitted by workers, whose time this process cannot see
        print(f"  by CPU time, {plain_cpu / cpu:.1f}x")
    print(f"  plain: {plain_seconds:.1f} s, loss {plain_loss:.5f}")
    print(
        f"  mmkit: {seconds:.1f} s, loss {record.cv_log_loss:.5f} "
        f"({script.loss(record.model.params):.5f} by the plain script's measure)"
    )


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in sys.argv[1:] or ["logistic", "catboost"]:
            compare(name, mmkit.load_data(KAGGLE))
