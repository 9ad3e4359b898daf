"""Make an experiment of each recipe in a backtest, with all that it takes to run it again."""

from __future__ import annotations

import re
import subprocess
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import cast

import msgspec
import numpy as np
import pandas as pd
from msgspec.structs import replace

from mmkit import __version__
from mmkit.cache import digest
from mmkit.data.conventions import GENDERS
from mmkit.data.forecast import Floats
from mmkit.data.metrics import LOSSES
from mmkit.errors import MmkitError, some
from mmkit.experiment.comparison import Comparison, Gap
from mmkit.experiment.entrants import Default, Entrant, like_with_like
from mmkit.experiment.luck import summary_of
from mmkit.experiment.records import Experiment, Games, packed, read_experiment, save, save_games
from mmkit.forecasting.pipeline import Setup
from mmkit.notes import Files, notice, warn
from mmkit.plugin.copies import EXPERIMENTS
from mmkit.plugin.estimators import Copier, describe
from mmkit.plugin.kinds import Plugin
from mmkit.plugin.registry import PluginFile
from mmkit.recipes.kept import KeptFiles, targets_of, with_paths
from mmkit.recipes.reading import CUSTOM
from mmkit.recipes.recorded import FORMAT, ID, Installed, copy_package
from mmkit.recipes.schema import Metric, Recipe
from mmkit.storage import expanded

GIT_SECONDS = 5
LEAKS_ALLOWED = "It was allowed to use tables that hold the games' results."


@dataclass(frozen=True)
class AsRun:
    """A recipe, with the files and the installed plugins that it used."""

    recipe: Recipe
    read: Files
    plugins: list[Plugin]
    """Those that it used."""
    installed: list[Installed]
    packages: dict[Path, bytes]
    """The files of the `installed` plugins, by their places among the copies."""

    @classmethod
    def of(cls, setup: Setup, read: Files) -> AsRun:
        """It names only the plugin files that it needs, since every entrant is given them all."""
        offered = [*setup.registry.files, *setup.registry.object_files]
        needed = [file for file in offered if _is_needed(file, setup)]
        paths = {file.path.resolve() for file in needed}
        plugins = [path for path in setup.recipe.plugins if expanded(path).resolve() in paths]

        members = list(setup.member_registries.values())
        plugin_files = [*needed, *(file for registry in members for file in registry.files)]
        code = {disk.path: disk for file in plugin_files for disk in file.read}

        used = []
        for registry in [setup.registry, *members]:
            used += [entry for entry in registry.plugins if entry.key in registry.used]
        modules = {entry.module: entry for entry in used if entry.module and not entry.built_in}
        installed = []
        packages: dict[Path, bytes] = {}
        for entry in modules.values():
            package, files = copy_package(entry)
            installed.append(package)
            packages |= files
        recipe = replace(setup.recipe, plugins=plugins)
        return cls(recipe, read | code, [entry.plugin for entry in used], installed, packages)

    @cached_property
    def inputs(self) -> KeptFiles:
        """The list of its files."""
        return KeptFiles.of(self.recipe, self.read)

    @property
    def contents(self) -> dict[str, bytes]:
        """Each file's content, by its checksum."""
        return {file.checksum: file.hold() for file in self.read.values()}

    @property
    def identity(self) -> str:
        """A hash of what it does, wherever its files lie and whatever it is called."""
        names = {path: Path(path).name for path in targets_of(self.inputs, self.recipe)}
        recipe = with_paths(self.recipe, names)
        meaning = [recipe.meaning(gender) for gender in GENDERS]
        checksums = sorted(set(self.inputs.files.values()))
        code = sorted(package.code for package in self.installed)
        return digest(msgspec.to_builtins(meaning), recipe.seed, checksums, code)


@dataclass(frozen=True)
class Recorder:
    """What the experiments of one backtest share."""

    comparison: Comparison
    default: Default
    note: str

    def record(self, entrants: Mapping[str, Entrant]) -> dict[str, Experiment]:
        """Record each recipe, and `default` too. If that cannot be done, the backtest goes on."""
        experiments = {}
        try:
            save_games(self._games, self.comparison.games)
            for name, entrant in entrants.items():
                if entrant.setup and self._is_repeatable(name, entrant):
                    experiments[name] = self._record(name, entrant)
            if not self.default.is_an_entrant and self.default.chances is not None:
                self._record_default(notes=[])
        except (MmkitError, OSError) as error:
            notice(f"The backtest is unaffected, but it is not recorded in {EXPERIMENTS}. {error}")
        return experiments

    def _is_repeatable(self, name: str, entrant: Entrant) -> bool:
        opened = [file for file in entrant.read.values() if file.opened_by_plugin]
        if changed := [file.named for file in opened if file.has_changed()]:
            warn(f"'{name}' is not recorded, since {some(changed)} changed while it ran.")
        return not changed

    def _record(self, name: str, entrant: Entrant) -> Experiment:
        notes = [self.note] if self.note else []
        if self.default.is_same_as(entrant):
            # Beside other recipes it is only the yardstick, and the note is about them.
            is_alone = len(self.comparison.recipes) == 1
            return self._record_default(notes if is_alone else [])

        assert entrant.setup
        as_run = AsRun.of(entrant.setup, entrant.read)
        experiment = self._new(_lasting_name(as_run), as_run, entrant.chances, notes)
        _warn_if_not_repeated(experiment, _experiment_called(entrant.name))

        suspect = self.comparison.suspects.get(name)
        if entrant.setup.allow_leaks:
            suspect = suspect or LEAKS_ALLOWED
        experiment = replace(experiment, suspect=suspect)

        summary = None
        if pair := self._beside_default(name, entrant):
            gaps = pair.gaps(name)
            gap = Gap.of(gaps, pair.games)
            experiment = replace(experiment, gap=gap, like_with_like=name in pair.like_with_like)
            summary = None if gap.unchanged else summary_of(np.asarray(gaps, np.float64))

        return save(experiment, packed(entrant.chances), as_run.contents, as_run.packages, summary)

    def _record_default(self, notes: list[str]) -> Experiment:
        chances = self.default.chances
        assert chances is not None
        as_run = AsRun.of(self.default.setup, read={})
        experiment = self._new("default", as_run, chances, notes)
        level = Gap(len(chances), difference=0, error=0, freedom=None, unchanged=True)
        experiment = replace(experiment, is_default=True, gap=level)
        return save(experiment, packed(chances), as_run.contents, as_run.packages, summary=None)

    def _beside_default(self, name: str, entrant: Entrant) -> Comparison | None:
        """A comparison in which `default` is the reference."""
        if self.default.is_first:
            return self.comparison
        if self.default.chances is None:
            return None

        reference = f"default, beside {name}"  # the entrant may be called default too
        forecasts = pd.DataFrame({reference: self.default.chances, name: entrant.chances})
        pairs = {}
        if entrant.lacks_games:  # only then must `default` really be run
            both = {reference: self.default.entrant, name: entrant}
            pairs = like_with_like(both, self.default.schedule)
        games = self.comparison.games
        return Comparison(games, forecasts, self.comparison.metric, like_with_like=pairs)

    def _new(self, name: str, as_run: AsRun, chances: Floats, notes: list[str]) -> Experiment:
        """An experiment that has yet to be judged.

        Its ID rests on its forecasts, and not on the data's fingerprint. So it outlasts a download
        that only adds later games, and changes with anything that mattered and was not kept.
        """
        setup = self.default.setup
        metric = self.comparison.metric
        forecasts = packed(chances)
        identity = digest(as_run.identity, self._games.id, metric, setup.leave_one_out, forecasts)
        return Experiment(
            format=FORMAT,
            id=f"x{identity[:9]}",
            name=name,
            notes=notes,
            recipe=replace(as_run.recipe, name=name),
            inputs=as_run.inputs,
            installed=as_run.installed,
            time=datetime.now(UTC),
            commit=self._commit,
            version=__version__,
            data=setup.data.origin,
            data_fingerprints={each: setup.data[each].fingerprint for each in self._games.genders},
            games=self._games,
            leave_one_out=setup.leave_one_out,
            metric=cast(Metric, metric),
            score=float(LOSSES[metric](chances, self.comparison.games.Won).mean()),
            checksum=zlib.crc32(forecasts),
            is_default=False,
            gap=None,
            like_with_like=False,
            suspect=None,
        )

    @cached_property
    def _games(self) -> Games:
        return Games.of(self.comparison.games, self.default.setup.data.simulated)

    @cached_property
    def _commit(self) -> str | None:
        command = ["git", "rev-parse", "--verify", "HEAD"]
        try:
            found = subprocess.run(command, capture_output=True, check=True, timeout=GIT_SECONDS)
        except (OSError, subprocess.SubprocessError):  # no git, no repository or no commit
            return None
        return found.stdout.decode().strip()


def _is_needed(file: PluginFile, setup: Setup) -> bool:
    adds_to_the_data = str(file.path) in setup.data.plugin_files
    return adds_to_the_data or setup.registry.has_used(file)


def _lasting_name(as_run: AsRun) -> str:
    """One that still says something next week, as an ID, "custom" or "Ridge" does not."""
    recipe = as_run.recipe
    name = recipe.name
    if name == CUSTOM:
        models = ", ".join(model.title for model in recipe["men"].models)
        features = ", ".join(step.title for step in recipe.features_of("men"))
        name = f"{models} on {features}"

    longer = {}
    for id in ID.findall(name):
        if source := _experiment_called(id):
            longer[id] = source.name
    for plugin in as_run.plugins:
        if isinstance(plugin.function, Copier):
            longer[plugin.name] = describe(plugin.function.estimator)
    # A word before a bracket is an estimator that a member's name has already described.
    return re.sub(r"[\w-]+\(?", lambda word: longer.get(word[0], word[0]), name)


def _experiment_called(name: str) -> Experiment | None:
    """The experiment that a recipe was loaded from, if it goes by an ID."""
    with suppress(MmkitError):
        if ID.fullmatch(name):
            return read_experiment(name)
    return None


def _warn_if_not_repeated(experiment: Experiment, source: Experiment | None) -> None:
    if source is None or source.games != experiment.games:
        return
    if source.checksum != experiment.checksum:
        warn(
            f"{source.id} now forecasts its games differently, and is recorded as {experiment.id}. "
            "An option, the data, a library or something that it did not keep has changed."
        )
