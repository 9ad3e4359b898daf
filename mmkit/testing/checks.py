"""The contract that plugins keep, as checks. Each returns what is wrong, or None."""

from __future__ import annotations

import io
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from mmkit.cache import digest
from mmkit.data.conventions import DEADLINE, Gender
from mmkit.data.dataset import Dataset, simulate
from mmkit.data.league import League
from mmkit.data.snapshot import FinishedSeason, Snapshot
from mmkit.loading.sources import Sources
from mmkit.plugin.kinds import PairFeature, Source
from mmkit.plugin.registry import Registered, Registry
from mmkit.tables.files import File
from mmkit.testing.probes import SEASON, Probe

Edit = Callable[[str, pd.DataFrame], pd.DataFrame]
"""Takes a table's name and its rows, and gives other rows."""

TOLERANCE = 1e-5
MOST_BIAS = 0.2  # by which a model's chances for the two sides may miss 1, on average
MID_SEASON = 100
TEAM_COLUMNS = ("TeamID", "OpponentID", "TeamA", "TeamB")
OTHER_GAMES = (
    "its answer for a game depends on the other games that it is asked about, though a team's "
    "later games tell that it won its earlier ones. Judge each game alone."
)


@dataclass(frozen=True)
class Subject:
    """A plugin under test, and the data that it is tried on."""

    probe: Probe
    real_data: Dataset | None = None
    """Without it, the simulated league."""

    @property
    def kind(self) -> str:
        """The plugin's."""
        return str(self.probe.entry.plugin.kind)

    @property
    def data(self) -> Dataset:
        """Only features can use players, who take time to simulate."""
        return self.real_data or _simulated(players=self.kind == "feature")

    def league(self, gender: Gender, edit: Edit = lambda name, table: table) -> League:
        """A fresh copy, so that nothing remembered from another call can hide a fault."""
        return self.data[gender].edited(edit)

    @cached_property
    def expected(self) -> dict[Gender, pd.DataFrame]:
        """Its answers when nothing is disturbed."""
        self.probe.entry.check_options(self.probe.options)
        # Models never see a league, so one gender is enough for them.
        genders: list[Gender] = ["men"] if self.kind == "model" else list(self.data.leagues)
        return {gender: self.probe.answers(self.league(gender)) for gender in genders}

    def differs(
        self, answers: Callable[[Gender], pd.DataFrame], tolerance: float = TOLERANCE
    ) -> bool:
        """Whether other answers, got for each gender in turn, are not as expected."""
        for gender, expected in self.expected.items():
            if not _same(expected, answers(gender), tolerance):
                return True
        return False


@cache
def _simulated(players: bool) -> Dataset:
    data = simulate(players=players)
    # A copy keeps its players, where the simulator would play them again for each fresh league.
    copies = {gender: each.edited(lambda _, table: table) for gender, each in data.leagues.items()}
    return replace(data, leagues=copies)


def _same(expected: pd.DataFrame, found: pd.DataFrame, tolerance: float = TOLERANCE) -> bool:
    """Whether the rows that were found are as expected."""
    if expected.empty or found.empty:
        return expected.empty and found.empty
    wanted = expected.reindex(index=found.index, columns=found.columns)
    return np.allclose(wanted, found, rtol=tolerance, atol=tolerance, equal_nan=True)


def output(subject: Subject) -> str | None:
    """It returns the right shape, type and range; a model, at a point of its search space too."""
    if all(table.empty for table in subject.expected.values()):
        return "it returned nothing for either gender."
    if subject.kind != "model":
        return None

    from mmkit.forecasting.trials import draw_params, scratch_trial

    trial = scratch_trial()
    params = draw_params(subject.probe.entry, trial, SEASON)
    for name, value in params.items():
        if name not in trial.params and value in trial.params.values():
            return (
                f"its search space draws '{name}' under another name, "
                "so its default would never be tried."
            )
    with_drawn_params = replace(subject.probe, options=params | dict(subject.probe.options))
    with_drawn_params.answers(subject.league("men"))  # a fault raises an error
    return None


def determinism(subject: Subject) -> str | None:
    """The same inputs give the same answer."""
    if subject.differs(lambda gender: subject.probe.answers(subject.league(gender)), tolerance=0):
        return "two calls gave different answers. Seed every source of randomness."
    return None


def inputs_unchanged(subject: Subject) -> str | None:
    """It leaves what it is given as it was."""
    changes: list[bool] = []

    def watched(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        before = list(map(_state, arguments))
        result = function(*arguments, **options)
        changes.append(before != list(map(_state, arguments)))
        # A model's first call only makes the estimator, whose methods get the data.
        is_estimator = subject.kind == "model" and len(changes) == 1
        return _WatchedEstimator(result, watched) if is_estimator else result

    for gender in subject.expected:
        subject.probe.through(watched).answers(subject.league(gender))
    return "it changed one of its arguments in place. Work on a copy." if any(changes) else None


@dataclass(frozen=True)
class _WatchedEstimator:
    _estimator: Any
    _watched: Callable[..., Any]

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._estimator, name)
        return partial(self._watched, member) if callable(member) else member

    def __getitem__(self, step: object) -> Any:
        """A model's own `chance` may reach into a Pipeline."""
        return self._estimator[step]


def _state(value: object) -> object:
    """A hash of all that a plugin could change in an argument."""
    if isinstance(value, Snapshot) and (field := value.field):
        of_the_field = (field.lines.to_frame(), field.teams, field.seeds)
        return digest(*of_the_field, value.games, value.teams.to_numpy())
    if isinstance(value, FinishedSeason):
        before = _state(value.snapshot)
        return digest(value.games, value.box_scores, value.rounds.to_frame(), before)
    if isinstance(value, dict):
        return {key: _state(item) for key, item in value.items()}
    if isinstance(value, pd.DataFrame | np.ndarray):
        return digest(value)
    return None


def row_order(subject: Subject) -> str | None:
    """Shuffling the rows changes nothing."""

    def shuffled(table: pd.DataFrame) -> pd.DataFrame:
        return table.sample(frac=1, random_state=0, ignore_index=True)

    def edit(name: str, table: pd.DataFrame) -> pd.DataFrame:
        return shuffled(table) if subject.kind == "feature" else table

    probe = replace(subject.probe, arrange=shuffled)
    if subject.differs(lambda gender: probe.answers(subject.league(gender, edit))):
        return (
            "its answer depends on the order of rows. "
            "Sort them, or match by team and not by position."
        )
    return None


def symmetry(subject: Subject) -> str | None:
    """It does not matter which team has the lower ID."""
    if subject.kind == "model":
        team_a, team_b = subject.expected["men"].to_numpy().T
        is_biased = abs(np.mean(team_a + team_b) - 1) > MOST_BIAS
        rise_together = np.cov(team_a, team_b)[0, 1] > TOLERANCE
        if is_biased or rise_together:
            return "the chances that it gives the two sides of a game are far from adding up to 1."
        return None

    if subject.differs(partial(_answers_with_ids_reversed, subject)):
        return "its answer changed when the teams were numbered in reverse. IDs are only labels."
    return None


def _answers_with_ids_reversed(subject: Subject, gender: Gender) -> pd.DataFrame:
    ids = subject.league(gender).names.index

    def renumbered(table: pd.DataFrame) -> pd.DataFrame:
        columns = [name for name in table.columns if name.endswith(TEAM_COLUMNS)]
        return table.assign(**{name: ids.min() + ids.max() - table[name] for name in columns})

    answers = subject.probe.answers(subject.league(gender, lambda _, table: renumbered(table)))
    if answers.empty:
        return answers
    return renumbered(answers.reset_index()).set_index(answers.index.names)


def worker(subject: Subject) -> str | None:
    """It gives the same answer in another process."""
    import joblib

    try:
        calls = [joblib.delayed(_in_worker)(subject.probe, gender) for gender in subject.expected]
        results = joblib.Parallel(2, backend="loky")(calls)
    except Exception as error:  # pickling and dying workers raise all kinds
        return f"it could not run in a worker process: {error}"

    answers = dict(zip(subject.expected, results, strict=True))
    if subject.differs(lambda gender: answers[gender]):
        return (
            "it gave another answer in a worker process. It must not rely on state outside itself."
        )
    return None


def _in_worker(probe: Probe, gender: Gender) -> pd.DataFrame:
    return probe.answers(Subject(probe).league(gender))


def look_ahead(subject: Subject) -> str | None:
    """Deleting the future changes nothing, and nor does asking about fewer games."""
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
    is_for_pairs = isinstance(subject.probe.entry.plugin, PairFeature)
    for gender in subject.expected:
        expected = early.answers(subject.league(gender))
        if not _same(expected, early.answers(_known_by(subject, gender, MID_SEASON))):
            return f"its answer on DayNum {MID_SEASON} depends on something that came later."
        if is_for_pairs and not _same(expected, thinned.answers(subject.league(gender))):
            return OTHER_GAMES
    return None


def _some_games(pairs: pd.DataFrame) -> pd.DataFrame:
    """Still in both orders, but with more games for some teams than for others."""
    mean_ids = (pairs.TeamA + pairs.TeamB) / 2
    return pairs.loc[mean_ids.gt(pairs.TeamA.median())]


def _known_by(subject: Subject, gender: Gender, day: int) -> League:
    whole = subject.league(gender)

    def without_the_future(name: str, rows: pd.DataFrame) -> pd.DataFrame:
        return whole.declaration(name).known(rows, subject.probe.season, day)

    return subject.league(gender, without_the_future)


CHECKS: dict[str, Callable[[Subject], str | None]] = {
    "output": output,
    "determinism": determinism,
    "inputs-unchanged": inputs_unchanged,
    "row-order": row_order,
    "symmetry": symmetry,
    "worker": worker,
    "look-ahead": look_ahead,
}


@dataclass(frozen=True)
class SourceSubject:
    """A source under test, which reads back the files that it writes of the simulated league."""

    entry: Registered[Source]

    @cached_property
    def league(self) -> League:
        """One season of it."""

        def one_season(name: str, rows: pd.DataFrame) -> pd.DataFrame:
            return rows[rows.Season == SEASON] if "Season" in rows else rows

        return simulate()["men"].edited(one_season)

    @cached_property
    def files(self) -> list[File]:
        """Those that it writes and then claims."""
        source = self.entry.plugin
        with self.entry.blamed(SEASON):
            written = list(source.write(self.league)) if source.write else []
        files = [File(name, len(data), partial(io.BytesIO, data)) for name, data in written]
        return source.claim(files)

    def read(self) -> dict[str, str]:
        """A hash of each table that has rows."""
        with self.entry.blamed(SEASON):
            tables = self.entry.plugin.function(self.files, self.league)
            return {name: digest(rows) for name, rows in tables.items() if len(rows)}


def source_output(subject: SourceSubject) -> str | None:
    """It reads rows from its own files, and they can be added to a league."""
    if not subject.files:
        return "none of the files that it writes has a name that it claims."
    alone = Registry()
    alone.plugins = [subject.entry]
    league = Sources(alone).join({"men": subject.league}, subject.files)["men"]
    by_season = [league.table(name, SEASON) for name in subject.entry.plugin.by_season]
    if not subject.read() and not any(map(len, by_season)):
        return "it read no rows from the files that it wrote."
    return None


def source_determinism(subject: SourceSubject) -> str | None:
    """The same files give the same rows."""
    if subject.read() != subject.read():
        return "two readings of the same files gave different rows."
    return None


SOURCE_CHECKS: dict[str, Callable[[SourceSubject], str | None]] = {
    "output": source_output,
    "determinism": source_determinism,
}
