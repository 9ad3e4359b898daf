"""One plugin in use: its options, its files, and whose fault an error is."""

from __future__ import annotations

import inspect
import math
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from mmkit.cache import digest
from mmkit.data.conventions import listed
from mmkit.errors import MmkitError, PluginError, unknown
from mmkit.plugin.copies import require_as_copied
from mmkit.plugin.kinds import Plugin, files_among
from mmkit.storage import expanded
from mmkit.tables.files import local_file

if TYPE_CHECKING:
    from mmkit.plugin.registry import Neighbours

P = TypeVar("P", bound=Plugin, covariant=True)
Key = tuple[str, str]
"""A plugin's kind and name."""

# An annotation is text if the plugin's module has `from __future__ import annotations`.
NUMBER_ANNOTATIONS = (int, float, "int", "float")
FILLED_IN = {"recipe_features", "run_genders"}
"""Options by which mmkit tells a step about the run. They are not for a user to set."""


@dataclass(frozen=True)
class Registered(Generic[P]):
    """A plugin, and where it came from."""

    plugin: P
    distribution: str
    version: str
    code: str
    """A hash of the plugin's own source."""
    neighbours: Neighbours | None = None
    """For a plugin from a file, the modules beside it."""
    module: str = ""
    """For an installed plugin, the module that offers it."""

    @property
    def key(self) -> Key:
        """Its plugin's kind and name."""
        return self.plugin.key

    @property
    def built_in(self) -> bool:
        """Whether it ships with mmkit."""
        return self.distribution == "mmkit"

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        """Those of its function that follow the ones that mmkit passes."""
        parameters = list(inspect.signature(self.plugin.function).parameters.values())
        return parameters[self.plugin.arguments_before_options :]

    @cached_property
    def _options(self) -> dict[str, inspect.Parameter]:
        return {each.name: each for each in self._parameters if each.kind is not each.VAR_KEYWORD}

    @property
    def defaults(self) -> dict[str, Any]:
        """The options that have a default, with it."""
        options = self._options.values()
        return {each.name: each.default for each in options if each.default is not each.empty}

    @property
    def needs(self) -> list[str]:
        """The options that have no default."""
        return [each.name for each in self._options.values() if each.default is each.empty]

    def with_facts(self, options: Mapping[str, Any], facts: Mapping[str, Any]) -> dict[str, Any]:
        """The options, with each fact about the run that the plugin has an option for."""
        wanted = {name: value for name, value in facts.items() if name in self.defaults}
        return wanted | dict(options)

    def check_options(self, options: Mapping[str, Any]) -> None:
        """Raise an error for a wrong option. Every use starts here, so this reads its files too."""
        name = self.plugin.name
        kind = self.plugin.kind
        takes_any_option = len(self._options) < len(self._parameters)
        stray = sorted(options.keys() - self._options.keys())
        if stray and not takes_any_option:
            choices = self._options.keys() - FILLED_IN
            raise unknown(f"option of {kind} '{name}':", stray[0], choices)

        for option, parameter in self._options.items():
            if option in options and parameter.annotation in NUMBER_ANNOTATIONS:
                value = options[option]
                if not isinstance(value, Real) or not math.isfinite(value):
                    raise MmkitError(
                        f"The option '{option}' of '{name}' takes a number, not {value!r}."
                    )

        if kind == "feature" and "pairs" in self.needs:
            raise MmkitError(f"The feature '{name}' takes `pairs`, so make it a mmkit.PairFeature.")
        if lacking := [option for option in self.needs if option not in options]:
            raise MmkitError(f"The {kind} '{name}' needs the option '{lacking[0]}'.")
        self.read_files(options)

    def read_files(self, options: Mapping[str, Any]) -> None:
        """Read what the plugin declares, so that an entry keeps it even if it is never called."""
        declared = self._located(listed(self.plugin.reads))
        try:
            files = [local_file(path) for path in declared]
        except MmkitError as error:
            raise MmkitError(
                f"The {self.plugin.kind} '{self.plugin.name}' reads a file: {error}"
            ) from error
        for path in self._files_among(options):
            # It may be a pattern, or a file that the plugin can do without.
            with suppress(MmkitError):
                files.append(local_file(path))

        for file in files:
            if file.disk and not self.built_in:  # ours open nothing but through mmkit
                file.disk.opened_by_plugin = True
        if self.neighbours:
            require_as_copied(self.neighbours.folder, self.plugin.name, declared)

    def _files_among(self, options: Mapping[str, Any]) -> list[Path]:
        """Those that the options name, or else their defaults."""
        unset = {name: value for name, value in self.defaults.items() if name not in options}
        return [*self._located(files_among(unset)), *map(Path, files_among(options))]

    def _located(self, paths: list[Any]) -> list[Path]:
        """Paths that the plugin itself names start from where it runs."""
        folder = self.neighbours.working_folder if self.neighbours else None
        return [(folder or Path()) / expanded(path) for path in paths]

    @property
    def fingerprint(self) -> str:
        """A hash of its source, and of the files that it reads without being given an option."""
        return self.fingerprint_with({})

    def fingerprint_with(self, options: Mapping[str, Any]) -> str:
        """A hash of its source, and of the files that it reads when given these options."""
        files = []
        for path in [*self._located(listed(self.plugin.reads)), *self._files_among(options)]:
            with suppress(MmkitError):  # a missing file matters only if the plugin is used
                files.append(local_file(path, protected=False).fingerprint)
        return digest(self.code, files) if files else self.code

    @contextmanager
    def blamed(self, season: object) -> Iterator[None]:
        """Report whatever goes wrong inside as this plugin's doing, with its own traceback."""
        try:
            with self.neighbours.importable() if self.neighbours else nullcontext():
                yield
        except MmkitError:
            raise
        except SystemExit as error:
            raise self.fault(season, f"it called sys.exit({error.code!r}).") from error
        except Exception as error:
            raise self.fault(season, f"it raised an error.\n{_own_traceback(error)}") from error

    def fault(self, season: object, what: str) -> PluginError:
        """An error that names this plugin and its package."""
        origin = f"{self.distribution} {self.version}".strip()
        return PluginError(
            f"The {self.plugin.kind} plugin '{self.plugin.name}' ({origin}), "
            f"season {season}: {what}"
        )

    def chances(self, result: Any, count: int, season: object) -> NDArray[np.float64]:
        """What the plugin returned, checked to be `count` chances."""
        with self.blamed(season):
            chances = np.asarray(result, dtype=float)
        if chances.shape != (count,):
            what = f"it must give one chance for each of {count} rows, not shape {chances.shape}."
            raise self.fault(season, what)
        wrong = chances[~((chances >= 0) & (chances <= 1))]  # written so that NaN is wrong too
        if len(wrong):
            what = f"a forecast must lie between 0 and 1, but it gave {wrong[0]:.4g}."
            raise self.fault(season, what)
        return chances


def cause_of(error: BaseException) -> str:
    """What to tell the user of an error in a plugin."""
    return str(error) if isinstance(error, MmkitError) else _own_traceback(error)


def _own_traceback(error: BaseException) -> str:
    """The traceback without mmkit's frames, or those of Python's that only lead to the plugin."""
    machinery = (f"{Path(__file__).parents[1]}/", "<frozen", inspect.getfile(contextmanager))
    summary = traceback.TracebackException.from_exception(error)
    frames = []
    for frame in summary.stack:
        if not frame.filename.startswith(machinery) and "importlib" not in frame.filename:
            frames.append(frame)
    summary.stack = traceback.StackSummary.from_list(frames)
    return "".join(summary.format(chain=False)).rstrip()
