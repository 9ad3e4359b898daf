"""Try a feature on the user's data, where a table of its own has teams to look up."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

from mmkit.data.dataset import Dataset
from mmkit.data.teams import Gender
from mmkit.errors import MmkitError
from mmkit.forecasting.matchups import MIN_SEASONS
from mmkit.forecasting.pipeline import Pipeline
from mmkit.forecasting.schedules import LATEST, Schedule, late_weeks, tournaments
from mmkit.forecasting.slates import weeks
from mmkit.forecasting.workers import Workers
from mmkit.notes import gathering
from mmkit.recipe import Step
from mmkit.recipe_files import load_recipe
from mmkit.registry import Registered, Registry
from mmkit.testing.checks import Subject
from mmkit.testing.probes import Probe


@dataclass(frozen=True)
class RealData:
    """A feature, and the user's data. Its own table may cover one gender and a few seasons only."""

    entry: Registered[Any]
    options: Mapping[str, Any]
    registry: Registry
    data: Dataset

    @property
    def origin(self) -> str:
        return self.data.origin

    @cached_property
    def seasons(self) -> dict[Gender, list[int]]:
        """The latest seasons for which the feature has values, of each gender that has any."""
        found = {}
        for gender, league in self.data.leagues.items():
            answered = (season for season in league.seasons[::-1] if self._answers(gender, season))
            if latest := sorted(islice(answered, LATEST)):
                found[gender] = latest
        return found

    @cached_property
    def subject(self) -> Subject | None:
        """The feature in the last of those seasons, for the checks that compare its answers."""
        if not self.seasons:
            return None
        season = max(seasons[-1] for seasons in self.seasons.values())
        leagues = {gender: self.data[gender] for gender, own in self.seasons.items() if season in own}
        return Subject(self.entry, self.options, replace(self.data, leagues=leagues), season)

    def leak(self) -> str | None:
        """Deleting the future from the data cannot show one in the feature's own table. Its gain can."""
        step = Step(self.entry.plugin.name, dict(self.options))
        with Workers(jobs=1) as workers:
            pipeline = Pipeline(self.data, load_recipe("default"), self.registry, workers)
            for schedule in self._schedules():
                test = schedule.leak_test(pipeline)
                if cause := test.of_feature(pipeline, step):
                    return cause
        return None

    def _answers(self, gender: Gender, season: int) -> bool:
        try:
            with gathering(quietly=True):
                return not Probe(self.entry, self.options, season=season).answers(self.data[gender]).empty
        except MmkitError:
            return False

    def _schedules(self) -> Iterator[Schedule]:
        for gender, seasons in self.seasons.items():
            league = self.data[gender]
            # `default` needs earlier seasons to learn from.
            later = [season for season in seasons if season in league.seasons[MIN_SEASONS:]]
            if regular := [season for season in later if league.derive(weeks, season)]:
                yield late_weeks([league], regular)
            if played := [season for season in later if season in league.tournaments]:
                yield tournaments([league], played)
