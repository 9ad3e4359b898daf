"""The hooks that a plugin module may implement. Each returns the plugins that the module offers."""

from __future__ import annotations

from collections.abc import Iterable

import pluggy

from mmkit.plugin.kinds import Decontaminator, Ensemble, Feature, Model, Postprocessor, Source

hookspec = pluggy.HookspecMarker("mmkit")
hookimpl = pluggy.HookimplMarker("mmkit")


class Hooks:
    """A module implements any of these as a function with `@mmkit.hookimpl`."""

    @hookspec
    def mmkit_sources(self) -> Iterable[Source]:
        """Tables found among the user's files, each declaring how its rows are dated."""
        return ()

    @hookspec
    def mmkit_features(self) -> Iterable[Feature]:
        """Numbers about teams, or pairs of teams, as of a season's deadline."""
        return ()

    @hookspec
    def mmkit_decontaminators(self) -> Iterable[Decontaminator]:
        """Ways to take tournament results back out of outside ratings."""
        return ()

    @hookspec
    def mmkit_models(self) -> Iterable[Model]:
        """Estimators of wins or margins, with their search spaces."""
        return ()

    @hookspec
    def mmkit_ensembles(self) -> Iterable[Ensemble]:
        """Ways to combine the models' forecasts."""
        return ()

    @hookspec
    def mmkit_postprocessors(self) -> Iterable[Postprocessor]:
        """Last changes to the ensemble's forecasts."""
        return ()


HOOKS = {
    "mmkit_sources": Source,
    "mmkit_features": Feature,
    "mmkit_decontaminators": Decontaminator,
    "mmkit_models": Model,
    "mmkit_ensembles": Ensemble,
    "mmkit_postprocessors": Postprocessor,
}
