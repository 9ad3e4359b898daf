"""Discover plugins, and keep a broken one from stopping the rest."""

from __future__ import annotations

import inspect
import marshal
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, cast

import cloudpickle
import pluggy

from mmkit.cache import digest, source_digest
from mmkit.data.conventions import OneOrMore, listed
from mmkit.errors import MmkitError, PluginError, unknown
from mmkit.notes import recording
from mmkit.plugin.hooks import HOOKS, Hooks
from mmkit.plugin.kinds import Feature, Plugin
from mmkit.plugin.registered import Neighbours, P, Registered, cause_of
from mmkit.storage import DiskFile

__all__ = ["PluginSource", "Registered", "Registry"]

PluginSource = str | Path | Plugin
"""A plugin that is not installed: the path of a Python file, or the object itself."""


@dataclass(frozen=True)
class Failure:
    """A plugin module that did not load."""

    module: str
    distribution: str
    error: str


@dataclass(frozen=True)
class PluginFile:
    path: Path
    plugins: list[Registered[Plugin]]
    read: list[DiskFile]
    """The file itself, and the modules and tables that were read to load it."""


class Registry:
    """The installed plugins, and any `extra` ones. Each run has its own."""

    def __init__(self, extra: OneOrMore[PluginSource] = ()) -> None:
        self.plugins: list[Registered[Plugin]] = []
        self.failures: list[Failure] = []
        self.files: list[PluginFile] = []
        for point in sorted(entry_points(group="mmkit"), key=lambda point: point.value):
            name, version = (
                (point.dist.name, point.dist.version) if point.dist else (point.name, "")
            )
            try:
                module = point.load()
                plugins = _offered(module)
            except (Exception, SystemExit) as error:
                self.failures.append(Failure(point.value, name, cause_of(error)))
            else:
                self.plugins += [
                    Registered(p, name, version, _package_digest(module)) for p in plugins
                ]
        sources = [source for source in listed(extra) if source is not None]
        if not all(isinstance(source, PluginSource) for source in sources):
            raise MmkitError(
                'A plugin is a Python file, or a function with its kind and name: mmkit.Feature("name", function).'
            )
        named = (
            source if isinstance(source, Plugin) else Path(source).expanduser().resolve()
            for source in sources
        )
        for source in dict.fromkeys(named):
            if isinstance(source, Plugin):
                self.plugins.append(Registered(source, "this program", "", _object_digest(source)))
            else:
                self.files.append(_from_file(source))
                self.plugins += self.files[-1].plugins

    def get(self, kind: type[P], name: str) -> Registered[P]:
        found: list[Any] = self.named(name, kind)
        return cast(Registered[P], found[0])

    def named(self, name: str, kind: type[Plugin] = Plugin) -> list[Registered[Plugin]]:
        """The plugins with this name: at least one, and at most one of each kind."""
        of_kind = [entry for entry in self.plugins if isinstance(entry.plugin, kind)]
        found = [entry for entry in of_kind if entry.plugin.name == name]
        if clashes := self.clashes(found):
            raise PluginError(clashes[0])
        if not found:
            error = unknown(
                getattr(kind, "kind", "plugin"), name, {entry.plugin.name for entry in of_kind}
            )
            suspects = (
                f"\nIt may be in {f.distribution}, which failed to load:\n{f.error}"
                for f in self.failures
            )
            raise MmkitError(f"{error}{''.join(suspects)}")
        return found

    def clashes(self, among: list[Registered[Plugin]] | None = None) -> list[str]:
        owners: dict[tuple[str, str], list[str]] = {}
        for entry in self.plugins if among is None else among:
            owners.setdefault((entry.plugin.kind, entry.plugin.name), []).append(entry.distribution)
        return [
            f"Two {kind} plugins are called '{name}', from {' and '.join(both)}. Remove or rename one."
            for (kind, name), both in owners.items()
            if len(both) > 1
        ]


def _offered(module: ModuleType) -> list[Plugin]:
    manager = pluggy.PluginManager("mmkit")
    manager.add_hookspecs(Hooks)
    manager.register(module)
    marked = [caller.name for caller in manager.get_hookcallers(module) or []]
    for name in [*marked, *(name for name in dir(module) if name.startswith("mmkit_"))]:
        if inspect.isroutine(getattr(module, name, None)):
            if name not in HOOKS:
                raise unknown("hook", name, HOOKS)
            if name not in marked:
                raise PluginError(f"{name} lacks the @mmkit.hookimpl decorator.")
    if not marked:
        raise PluginError(
            f"It implements no hook. Add one of {', '.join(HOOKS)}, with @mmkit.hookimpl."
        )
    plugins: list[Any] = []
    for hook, kind in HOOKS.items():
        for result in getattr(manager.hook, hook)() or [None] * (hook in marked):
            offered = list(result) if isinstance(result, Iterable) else [None]
            if not all(isinstance(plugin, kind) for plugin in offered):
                raise PluginError(f"{hook} must return a list of mmkit.{kind.__name__}.")
            plugins += offered
    return plugins


def _from_file(path: Path) -> PluginFile:
    try:
        with recording() as read:
            neighbours = Neighbours(path.parent)
            module = neighbours.run(path)
            with neighbours.importable():
                plugins = _offered(module)
    except (Exception, SystemExit) as error:
        raise PluginError(f"The plugin file {path} failed to load.\n{cause_of(error)}") from error
    code = digest([file.checksum for file in read.values()])
    registered = [Registered(plugin, path.name, "", code, neighbours) for plugin in plugins]
    return PluginFile(path, registered, list(read.values()))


def _package_digest(module: ModuleType) -> str:
    """Of the source as it was when first seen, which is the code that this process goes on running."""
    file = Path(
        getattr(sys.modules.get(module.__name__.partition(".")[0]), "__file__", None)
        or module.__file__
        or ""
    )
    hooks = tuple(getattr(module, hook, None) for hook in HOOKS)  # a reload makes new ones
    return _first_digest(file.parent if file.name == "__init__.py" else file, hooks)


@cache
def _first_digest(source: Path, hooks: object) -> str:
    return source_digest(source)


def _object_digest(plugin: Plugin) -> str:
    if isinstance(plugin, Feature) and not plugin.cache:
        return digest(
            plugin.name
        )  # it is neither stored nor sent to a worker, so it may hold anything
    code = getattr(plugin.function, "__code__", None)
    try:
        return digest(cloudpickle.dumps(plugin), code and marshal.dumps(code, 2))
    except Exception as error:
        raise PluginError(
            f"The plugin '{plugin.name}' cannot be sent to a worker process: {error}"
        ) from error
