"""Built-in ensembles."""

from __future__ import annotations

import mmkit

from .weighing import equal, stack, weights


@mmkit.hookimpl
def mmkit_ensembles() -> list[mmkit.Ensemble]:
    return [
        mmkit.Ensemble("mean", equal, averages="chances"),
        mmkit.Ensemble("log-odds", equal),
        mmkit.Ensemble("weights", weights),
        mmkit.Ensemble("stack", stack),
    ]
