"""Logistic regressions that choose their own inputs or their own penalty."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtr

from .estimator import Floats, WinEstimator, as_evidence
from .logits import TRACE_OF_RIDGE, fit_logits, losses

FOLDS = 10
RIDGE_PATH, LASSO_PATH = (
    np.geomspace(10, 1e-3, 25),
    np.geomspace(0.5, 1e-3, 25),
)  # per game, largest first
MOST_INPUTS_SEARCHED = 18
LEFT_OUT = 1e15  # a ridge penalty that holds a weight at zero


@dataclass(eq=False, repr=False)
class BackwardLogistic(WinEstimator):
    level: float = 0.1
    intercept = False

    def learn(self, design: Floats, target: Floats, games: Floats) -> Floats:
        return _eliminate(design, target, as_evidence(games), self.level, keep=0)


def _eliminate(
    design: Floats, won: Floats, games: Floats, level: float, keep: int, fixed: int = 0
) -> Floats:
    """Drop the input with the largest Wald p-value until none is above `level` or only `keep` remain."""
    weights, kept = np.zeros(design.shape[1]), list(range(design.shape[1]))
    while kept:
        inputs = design[:, kept]
        weights[kept] = fit_logits(inputs, won, weights[None, kept], games)[0]
        chance = expit(design @ weights)
        information = inputs.T * (games * chance * (1 - chance)) @ inputs + TRACE_OF_RIDGE * np.eye(
            len(kept)
        )
        p_values = 2 * ndtr(-np.abs(weights[kept]) / np.sqrt(np.linalg.inv(information).diagonal()))
        p_values[:fixed] = 0
        if p_values.max() <= level or len(kept) <= keep:
            break
        weights[kept.pop(p_values.argmax())] = 0
    return weights


@dataclass(eq=False, repr=False)
class CrossValidatedLogistic(WinEstimator):
    lasso: bool = False
    standard_errors: float = 1.0
    seed: int = 0
    intercept = False

    def learn(self, design: Floats, target: Floats, games: Floats) -> Floats:
        folds = min(FOLDS, len(target))
        fold = np.random.default_rng(self.seed).permutation(len(target)) % folds
        trained = fold != np.arange(folds + 1)[:, None]  # the last fit holds out nothing
        share, held_out = np.where(trained, games, 0), np.where(trained, 0, games)[:-1]
        share /= share.mean(axis=1, keepdims=True).clip(min=1e-9)
        path = LASSO_PATH if self.lasso else RIDGE_PATH
        weights, fits, scores = np.zeros((folds + 1, design.shape[1])), [], []
        for penalty in path * len(target):
            ridge, lasso = (0, penalty) if self.lasso else (penalty, 0)
            weights = fit_logits(design, target, weights, share, ridge, lasso)
            fits.append(weights[-1])
            scores.append(
                np.average(losses(design, target, weights[:-1]), axis=1, weights=held_out)
            )
        means = np.mean(scores, axis=1)
        error = np.std(scores[means.argmin()]) / np.sqrt(max(folds - 1, 1))
        chosen = np.argmax(means <= means.min() + self.standard_errors * error)
        self.penalty_ = path[chosen]
        return np.asarray(fits[chosen])


@dataclass(eq=False, repr=False)
class BestSubsetLogistic(WinEstimator):
    shortlist: int = 64
    cost: float = 2.0

    def learn(self, design: Floats, target: Floats, games: Floats) -> Floats:
        games, columns = as_evidence(games), np.arange(design.shape[1])
        if len(columns) > 1 + MOST_INPUTS_SEARCHED:
            start = _eliminate(
                design, target, games, level=0, keep=1 + MOST_INPUTS_SEARCHED, fixed=1
            )
            columns = np.union1d(0, np.flatnonzero(start))
        errors, sizes = _every_subset(design[:, columns], target, games)
        screen = games.sum() * np.log(errors.clip(min=1e-9)) + self.cost * sizes
        best = np.argsort(screen, kind="stable")[: self.shortlist]
        used = np.zeros((len(best), design.shape[1]), dtype=bool)
        used[:, columns] = (2 * best[:, None] + 1) >> np.arange(len(columns)) & 1
        fits = fit_logits(
            design, target, np.zeros(used.shape), games, ridge=np.where(used, 0, LEFT_OUT)
        )
        fits[~used] = 0
        aic = 2 * losses(design, target, fits) @ games + self.cost * sizes[best]
        return np.asarray(fits[aic.argmin()])


def _every_subset(
    design: Floats, target: Floats, games: Floats
) -> tuple[Floats, NDArray[np.int64]]:
    """The least-squares error and the size of each subset: bit k of its index stands for column k + 1.

    Taking an input is one step of Gaussian elimination, which all subsets that agree so far share.
    """
    table = np.column_stack([design, target])
    grams = (table.T * games @ table + TRACE_OF_RIDGE * np.eye(table.shape[1]))[None]
    sizes = np.zeros(1, dtype=np.int64)
    for column in range(design.shape[1]):
        without = grams[:, 1:, 1:]
        taken = without - grams[:, 1:, :1] * grams[:, :1, 1:] / grams[:, :1, :1]
        grams = np.concatenate([without, taken]) if column else taken  # the intercept always stays
        sizes = np.append(sizes, sizes + 1) if column else sizes
    return grams[:, 0, 0], sizes
