"""One plugin in use: its file, its options, and whose fault an error is."""

from __future__ import annotations

import inspect
import math
import sys
import sysconfig
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from numbers import Real
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from mmkit.cache import digest
from mmkit.data.conventions import listed
from mmkit.errors import MmkitError, PluginError, unknown
from mmkit.plugin.kinds import Plugin, names_a_file
from mmkit.tables.files import local_file

_LIBRARIES = [sysconfig.get_path("purelib"), sysconfig.get_path("platlib")]


class _FromSource(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """Python trusts its bytecode if the source's size and time are unchanged, which an edit can leave them."""
        return compile(local_file(self.path).read(), self.path, "exec")


class Neighbours:
    """The modules in a folder. They are in `sys.modules` only while a plugin runs, so workers get them by value."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._modules: dict[str, ModuleType] = {}
        names = {path.stem for path in folder.iterdir() if path.suffix == ".py" or path.is_dir()}
        names -= {*sys.stdlib_module_names, "mmkit", "mmkit_plugins", "__main__"}
        self._names = {name for name in names if not PathFinder.find_spec(name, _LIBRARIES)}

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_modules": {}}

    def run(self, path: Path) -> ModuleType:
        module = ModuleType(f"mmkit_file_{path.stem}")
        module.__file__ = str(path)
        with self.importable():
            _FromSource(module.__name__, str(path)).exec_module(module)
        return module

    @contextmanager
    def importable(self) -> Iterator[None]:
        others = self._swap_in(self._modules)
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            self._modules = self._swap_in(others)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] not in self._names:
            return None
        PathFinder.invalidate_caches()
        spec = PathFinder.find_spec(name, path or [str(self._folder)])
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _FromSource(name, spec.origin)
        return spec

    def _swap_in(self, modules: dict[str, ModuleType]) -> dict[str, ModuleType]:
        clashing = [name for name in sys.modules if name.partition(".")[0] in self._names]
        removed = {name: sys.modules.pop(name) for name in clashing}
        sys.modules.update(modules)
        return removed


P = TypeVar("P", bound=Plugin, covariant=True)


@dataclass(frozen=True)
class Registered(Generic[P]):
    """A plugin and where it came from."""

    plugin: P
    distribution: str
    version: str
    code: str
    """A hash of the plugin's own source."""
    neighbours: Neighbours | None = None

    @property
    def built_in(self) -> bool:
        return self.distribution == "mmkit"

    @property
    def fingerprint(self) -> str:
        """Of its source, and of the files that it reads without being given an option."""
        return self.fingerprint_with({})

    def fingerprint_with(self, options: Mapping[str, Any]) -> str:
        """Of its source, and of the files that it reads when given these options."""
        files = []
        for path in [*listed(self.plugin.reads), *self._option_files(options)]:
            with suppress(MmkitError):  # a missing file matters only if the plugin is used
                files.append(local_file(path, protected=False).fingerprint)
        return digest(self.code, files) if files else self.code

    def read_files(self, options: Mapping[str, Any]) -> None:
        """Read what the plugin declares, so that an entry keeps it even if the plugin is never called."""
        try:
            files = [local_file(path) for path in listed(self.plugin.reads)]
        except MmkitError as error:
            raise MmkitError(
                f"The {self.plugin.kind} '{self.plugin.name}' reads a file: {error}"
            ) from error
        for path in self._option_files(options):
            with suppress(
                MmkitError
            ):  # it may be a pattern, or a file that the plugin can do without
                files.append(local_file(path))
        for file in files:
            if file.disk and not self.built_in:  # ours open nothing but through mmkit
                file.disk.opened_by_plugin = True

    def _option_files(self, options: Mapping[str, Any]) -> list[str | Path]:
        values = {**self.defaults, **options}
        return [
            path
            for name, path in values.items()
            if names_a_file(name) and isinstance(path, str | Path)
        ]

    @cached_property
    def _options(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.plugin.function).parameters.values())[
            self.plugin.given :
        ]

    @property
    def defaults(self) -> dict[str, Any]:
        return {
            option.name: option.default
            for option in self._options
            if option.default is not option.empty
        }

    @property
    def needs(self) -> list[str]:
        """The options that have no default."""
        return [
            o.name for o in self._options if o.default is o.empty and o.kind is not o.VAR_KEYWORD
        ]

    def with_facts(self, options: Mapping[str, Any], facts: Mapping[str, Any]) -> dict[str, Any]:
        """The options, with each fact about the run that the plugin has an option for."""
        wanted = {name: value for name, value in facts.items() if name in self.defaults}
        return wanted | dict(options)

    def check_options(self, options: Mapping[str, Any]) -> None:
        """Every use of a plugin starts here, so this also reads its files."""
        named = [option.name for option in self._options if option.kind is not option.VAR_KEYWORD]
        if len(named) == len(self._options) and (stray := sorted(set(options) - set(named))):
            raise unknown(f"option of {self.plugin.kind} '{self.plugin.name}':", stray[0], named)
        for name in (
            option.name
            for option in self._options
            if option.annotation in (int, float, "int", "float")
        ):
            if not isinstance(value := options.get(name, 0), Real) or not math.isfinite(value):
                raise MmkitError(
                    f"The option '{name}' of '{self.plugin.name}' takes a number, not {options[name]!r}."
                )
        if self.plugin.kind == "feature" and "pairs" in self.needs:
            raise MmkitError(
                f"The feature '{self.plugin.name}' takes `pairs`, so make it a mmkit.PairFeature."
            )
        if needed := [name for name in self.needs if name not in options]:
            raise MmkitError(
                f"The {self.plugin.kind} '{self.plugin.name}' needs the option '{needed[0]}'."
            )
        self.read_files(options)

    def fault(self, season: object, what: str) -> PluginError:
        origin = f"{self.distribution} {self.version}".strip()
        return PluginError(
            f"The {self.plugin.kind} plugin '{self.plugin.name}' ({origin}), season {season}: {what}"
        )

    def chances(self, result: Any, count: int, season: object) -> NDArray[np.float64]:
        """What the plugin returned, checked to be `count` chances."""
        with self.blamed(season):
            chances = np.asarray(result, dtype=float)
        if chances.shape != (count,):
            raise self.fault(
                season,
                f"it must give one chance for each of {count} rows, not shape {chances.shape}.",
            )
        if (bad := ~((chances >= 0) & (chances <= 1))).any():
            raise self.fault(
                season, f"a forecast must lie between 0 and 1, but it gave {chances[bad][0]:.4g}."
            )
        return chances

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
            raise self.fault(season, f"it raised an error.\n{_foreign_traceback(error)}") from error


def cause_of(error: BaseException) -> str:
    return str(error) if isinstance(error, MmkitError) else _foreign_traceback(error)


def _foreign_traceback(error: BaseException) -> str:
    """The traceback without mmkit's own frames and those that only lead to the plugin."""
    summary = traceback.TracebackException.from_exception(error)
    machinery = (f"{Path(__file__).parents[1]}/", "<frozen", inspect.getfile(contextmanager))
    frames = [
        f
        for f in summary.stack
        if not f.filename.startswith(machinery) and "importlib" not in f.filename
    ]
    summary.stack = traceback.StackSummary.from_list(frames)
    return "".join(summary.format(chain=False)).rstrip()
