"""The checks. Each returns what is wrong, or None."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from mmkit.cache import digest
from mmkit.data.conventions import DEADLINE, GENDERS, Gender
from mmkit.data.dataset import Dataset, simulate
from mmkit.data.league import League
from mmkit.data.snapshot import FinishedSeason, Snapshot
from mmkit.plugin.kinds import PairFeature, Plugin
from mmkit.plugin.registry import Registered
from mmkit.testing.probes import SEASON, Probe

Edit = Callable[[str, pd.DataFrame], pd.DataFrame]
TOLERANCE = 1e-5
MID_SEASON = 100
OTHER_GAMES = (
    "its answer for a game depends on the other games that it is asked about, though a team's later "
    "games tell that it won its earlier ones. Judge each game alone."
)
TEAM_COLUMNS = ("TeamID", "OpponentID", "TeamA", "TeamB")


@cache
def _simulated(players: bool) -> Dataset:
    return simulate(players=players)


class Subject:
    """A plugin under test, and the data that it is tried on: by default, the simulated league."""

    def __init__(
        self,
        entry: Registered[Plugin],
        options: Mapping[str, Any],
        data: Dataset | None = None,
        season: int = SEASON,
    ) -> None:
        self.probe = Probe(entry, options, season=season)
        self.kind = entry.plugin.kind
        self.data = data or _simulated(players=self.kind == "feature")

    def league(self, gender: Gender, edit: Edit = lambda name, table: table) -> League:
        """A fresh copy, so that nothing remembered from another call can hide a fault."""
        return self.data[gender].edited(edit)

    @cached_property
    def expected(self) -> dict[Gender, pd.DataFrame]:
        """Models never see a league, so one gender is enough for them."""
        self.probe.entry.check_options(self.probe.options)
        genders = GENDERS[:1] if self.kind == "model" else self.data.leagues
        return {gender: self.probe.answers(self.league(gender)) for gender in genders}

    def differs(
        self, answers: Callable[[Gender], pd.DataFrame], tolerance: float = TOLERANCE
    ) -> bool:
        return not all(
            _same(table, answers(gender), tolerance) for gender, table in self.expected.items()
        )


def _same(expected: pd.DataFrame, found: pd.DataFrame, tolerance: float) -> bool:
    """Whether the rows that were found are as expected."""
    if expected.empty or found.empty:
        return expected.empty and found.empty
    wanted = expected.reindex(index=found.index, columns=found.columns)
    return np.allclose(wanted, found, rtol=tolerance, atol=tolerance, equal_nan=True)


def output(subject: Subject) -> str | None:
    """It returns the right shape, type and range; for a model, at a point of its search space too."""
    if all(table.empty for table in subject.expected.values()):
        return "it returned nothing for either gender."
    if subject.kind == "model":
        from mmkit.forecasting.search import draw_params, scratch_trial

        trial = scratch_trial()
        params = draw_params(subject.probe.entry, trial, SEASON)
        if renamed := [
            name
            for name in params
            if name not in trial.params and params[name] in trial.params.values()
        ]:
            return f"its search space draws '{renamed[0]}' under another name, so its default would never be tried."
        replace(subject.probe, options=params | dict(subject.probe.options)).answers(
            subject.league("men")
        )
    return None


def determinism(subject: Subject) -> str | None:
    """The same inputs give the same answer."""
    if subject.differs(lambda gender: subject.probe.answers(subject.league(gender)), tolerance=0):
        return "two calls gave different answers. Seed every source of randomness."
    return None


def inputs_unchanged(subject: Subject) -> str | None:
    """It leaves what it is given as it was."""
    changed = []

    def watched(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        before = list(map(_state, arguments))
        result = function(*arguments, **options)
        changed.append(before != list(map(_state, arguments)))
        return (
            _WatchedEstimator(result, watched)
            if subject.kind == "model" and len(changed) == 1
            else result
        )

    for gender in subject.expected:
        subject.probe.through(watched).answers(subject.league(gender))
    return "it changed one of its arguments in place. Work on a copy." if any(changed) else None


class _WatchedEstimator:
    def __init__(self, estimator: Any, watched: Callable[..., Any]) -> None:
        self._estimator, self._watched = estimator, watched

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._estimator, name)
        return partial(self._watched, member) if callable(member) else member


def _state(value: object) -> object:
    if isinstance(value, Snapshot) and (field := value.field):
        return digest(
            field.lines.to_frame(), field.teams, field.seeds, value.games, value.teams.to_numpy()
        )
    if isinstance(value, FinishedSeason):
        return digest(
            value.games, value.box_scores, value.rounds.to_frame(), _state(value.snapshot)
        )
    if isinstance(value, dict):
        return {key: _state(item) for key, item in value.items()}
    return digest(value) if isinstance(value, pd.DataFrame | np.ndarray) else None


def row_order(subject: Subject) -> str | None:
    """Shuffling the rows changes nothing."""
    probe = replace(subject.probe, arrange=_shuffled)
    edit: Edit = (
        (lambda _, table: _shuffled(table))
        if subject.kind == "feature"
        else (lambda _, table: table)
    )
    if subject.differs(lambda gender: probe.answers(subject.league(gender, edit))):
        return "its answer depends on the order of rows. Sort them, or match by team and not by position."
    return None


def _shuffled(table: pd.DataFrame) -> pd.DataFrame:
    return table.sample(frac=1, random_state=0, ignore_index=True)


def symmetry(subject: Subject) -> str | None:
    """It does not matter which team has the lower ID."""
    if subject.kind == "model":
        own, opposed = subject.expected["men"].to_numpy().T
        if abs(np.mean(own + opposed) - 1) > 0.2 or np.cov(own, opposed)[0, 1] > TOLERANCE:
            return "the chances that it gives the two sides of a game are far from adding up to 1."
        return None

    def with_ids_reversed(gender: Gender) -> pd.DataFrame:
        ids = subject.league(gender).names.index

        def flip(table: pd.DataFrame) -> pd.DataFrame:
            columns = [name for name in table.columns if name.endswith(TEAM_COLUMNS)]
            return table.assign(**{name: ids.min() + ids.max() - table[name] for name in columns})

        answers = subject.probe.answers(subject.league(gender, lambda _, table: flip(table)))
        return (
            answers if answers.empty else flip(answers.reset_index()).set_index(answers.index.names)
        )

    if subject.differs(with_ids_reversed):
        return "its answer changed when the teams were numbered in reverse. IDs are only labels."
    return None


def worker(subject: Subject) -> str | None:
    """It gives the same answer in another process."""
    import joblib

    try:
        calls = [joblib.delayed(_in_worker)(subject.probe, gender) for gender in subject.expected]
        answers = dict(
            zip(subject.expected, joblib.Parallel(2, backend="loky")(calls), strict=True)
        )
    except Exception as error:  # pickling and dying workers raise all kinds
        return f"it could not run in a worker process: {error}"
    if subject.differs(answers.__getitem__):
        return (
            "it gave another answer in a worker process. It must not rely on state outside itself."
        )
    return None


def _in_worker(probe: Probe, gender: Gender) -> pd.DataFrame:
    return probe.answers(Subject(probe.entry, probe.options).league(gender))


def look_ahead(subject: Subject) -> str | None:
    """Deleting the future changes nothing, and nor does leaving out other games that it is asked about."""
    probe = subject.probe
    if subject.differs(lambda gender: probe.answers(_known_by(subject, gender, DEADLINE))):
        return "its answer depends on something that was not known at the deadline."
    if subject.kind == "feature":
        return _looks_ahead_in_mid_season(subject)
    # Both are used in regular seasons, where the list of games tells who won.
    if subject.kind == "model" or getattr(probe.entry.plugin, "calibrates", False):
        thinned = replace(probe, arrange=lambda pairs: pairs[pairs.RatingGap > 5])
        if subject.differs(lambda gender: thinned.answers(subject.league(gender))):
            return OTHER_GAMES
    return None


def _looks_ahead_in_mid_season(subject: Subject) -> str | None:
    early = replace(subject.probe, day=MID_SEASON)
    thinned = replace(early, arrange=_some_games)
    for gender in subject.expected:
        expected = early.answers(subject.league(gender))
        if not _same(expected, early.answers(_known_by(subject, gender, MID_SEASON)), TOLERANCE):
            return (
                f"its answer on day {MID_SEASON} of a season depends on something that came later."
            )
        paired = isinstance(subject.probe.entry.plugin, PairFeature)
        if paired and not _same(expected, thinned.answers(subject.league(gender)), TOLERANCE):
            return OTHER_GAMES
    return None


def _some_games(pairs: pd.DataFrame) -> pd.DataFrame:
    """Still in both orders, but with more games for some teams than for others."""
    middle = pairs.TeamA.median()
    kept = (pairs.TeamA + pairs.TeamB).gt(2 * middle)
    return pairs.loc[kept]


def _known_by(subject: Subject, gender: Gender, day: int) -> League:
    whole = subject.league(gender)
    season = subject.probe.season
    return subject.league(
        gender, lambda name, rows: whole.declaration(name).known(rows, season, day)
    )


CHECKS: dict[str, Callable[[Subject], str | None]] = {
    check.__name__.replace("_", "-"): check
    for check in (output, determinism, inputs_unchanged, row_order, symmetry, worker, look_ahead)
}
