"""Built-in models.

Each imports its library only when it is made, so that `default` never waits for scikit-learn.
The functions that make them are in `linear`, `boosting`, `baselines`, `yuan` and `six_models`.
The other modules hold the estimators that scikit-learn lacks, and import it at once.
"""

from __future__ import annotations

from dataclasses import replace

import mmkit

from . import baselines, boosting, linear, six_models, yuan


@mmkit.hookimpl
def mmkit_models() -> list[mmkit.Model]:
    """Every built-in model."""
    models = [*linear.MODELS, *boosting.MODELS, *baselines.MODELS]
    # P-values, inner folds, resamples, posteriors and summed losses all go wrong if each game
    # counts twice.
    for model in [*yuan.MODELS, *six_models.MODELS]:
        models.append(replace(model, both_orders=False))
    return [replace(model, cache=True) for model in models]
