"""What scikit-learn's solvers would cost in place of the models' own: `python benchmarks/solvers.py [ROUNDS]`.

Each row runs a command on an empty cache with each solver in turn, and gives the median ratio of the CPU times.
A model keeps its own solver only if some command's ratio is above 1.15.
Each rival is the quickest of scikit-learn's solvers for its job. It has none for RPROP+, for the search of every
subset, or for the Student's t of `bayesian-linear`.
"""

import os
import statistics
import sys
import tempfile

from measure import KAGGLE, measure

RIDGE = """
from sklearn.linear_model import Ridge
from mmkit_plugins.models import linear

linear.Ridge = lambda penalty: Ridge(penalty, fit_intercept=False, solver="cholesky")
"""
LOGISTIC = """
from sklearn.linear_model import LogisticRegression
from mmkit_plugins.models.logits import RidgeLogistic

def learn(self, design, won, games):
    return LogisticRegression(C=1 / self.penalty, fit_intercept=False, solver="liblinear").fit(design, won).coef_[0]

RidgeLogistic.learn = learn
"""
UNPENALISED = """
from sklearn.linear_model import LogisticRegression
from mmkit_plugins.models import selection

def fit_logits(design, won, start, games, ridge=0):
    fits = start.copy()
    for fit, used in zip(fits, np.broadcast_to(ridge, start.shape) == 0):
        model = LogisticRegression(C=1e5, fit_intercept=False, solver="newton-cholesky", warm_start=True)
        model.coef_ = fit[None, used]
        fit[used] = model.fit(design[:, used], won).coef_[0]
    return fits

selection.fit_logits = fit_logits
"""
PATH = """
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import PredefinedSplit
from mmkit_plugins.models import selection

def learn(self, design, won, games):
    path, solver = (selection.LASSO_PATH, "liblinear") if self.lasso else (selection.RIDGE_PATH, "newton-cholesky")
    folds = PredefinedSplit(np.random.default_rng(self.seed).permutation(len(won)) % 10)
    model = LogisticRegressionCV(
        Cs=1 / path / (0.9 * len(won)), l1_ratios=[int(self.lasso)], cv=folds, solver=solver, fit_intercept=False,
        scoring=lambda fit, rows, won: -selection.losses(rows, won, fit.coef_).mean(),
        refit=False, use_legacy_attributes=False,
    ).fit(design, won)
    scores = model.scores_.reshape(10, -1)
    means = scores.mean(axis=0)
    chosen = np.argmax(means >= means.max() - scores[:, means.argmax()].std() / 3)
    return model.coefs_paths_.reshape(10, len(path), -1)[:, chosen].mean(axis=0)

selection.CrossValidatedLogistic.learn = learn
"""
BOOTSTRAP = """
from sklearn.linear_model import ridge_regression
from mmkit_plugins.models import margins

def learn(self, design, margin, games):
    drawn = np.random.default_rng(self.seed).integers(len(margin), size=(self.resamples, len(margin)))
    fits = [ridge_regression(design[rows], margin[rows], 1e-6, check_input=False) for rows in drawn]
    weights = np.mean(fits, axis=0)
    self.typical_ = np.sqrt(np.mean((design @ weights) ** 2))
    return weights

margins.BootstrapLeastSquares.learn = learn
"""
NO_CHECKS = "import numpy as np, sklearn; sklearn.set_config(assume_finite=True, skip_parameter_validation=True)"

# Each command, and the code that gives its model scikit-learn's solver.
TRIALS = {
    "submit --season 2023": RIDGE,
    "submit --season 2023 --model logistic": LOGISTIC,
    "backtest --season 2015-2024 --model logistic": LOGISTIC,
    "submit --season 2023 --recipe yuan-2015 --model A": UNPENALISED,
    "submit --season 2023 --model backward-logistic --feature pomeroy --feature espn": UNPENALISED,
    "submit --season 2023 --recipe yuan-2015 --model B": PATH,
    "submit --season 2023 --recipe yuan-2015 --model C": PATH,
    "submit --season 2023 --recipe six-models --model aic-logistic": UNPENALISED,
    "submit --season 2023 --recipe six-models --model BLS": BOOTSTRAP,
}


def cpu_seconds(command: str, change: str) -> float:
    script = (
        f"import gc; gc.set_threshold(200_000)\n{change}\nfrom mmkit.__main__ import run; run()"
    )
    with tempfile.TemporaryDirectory() as folder:
        before = os.times()
        measure(folder, "-c", script, *command.split(), "--data", KAGGLE, "--jobs", 1)
        after = os.times()
    return (
        after.children_user + after.children_system - before.children_user - before.children_system
    )


if __name__ == "__main__":
    rounds = range(int(sys.argv[1]) if sys.argv[1:] else 3)
    print("| Command | CPU time with scikit-learn's solver, over ours |\n|---|---|")
    for command, rival in TRIALS.items():
        ratios = [
            cpu_seconds(command, NO_CHECKS + rival) / cpu_seconds(command, "") for _ in rounds
        ]
        print(f"| `{command}` | {statistics.median(ratios):.2f} |", flush=True)
