"""Discover plugins, installed or in files, and keep a broken one from stopping the rest."""

from __future__ import annotations

import inspect
import marshal
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from contextlib import chdir, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import CodeType, ModuleType
from typing import cast

import cloudpickle
import pluggy

from mmkit.cache import digest, source_digest
from mmkit.data.conventions import OneOrMore, listed
from mmkit.errors import MmkitError, PluginError, unknown
from mmkit.notes import recording, warn
from mmkit.plugin.copies import (
    is_a_copy,
    is_object_folder,
    object_behind,
    unkept_name,
    working_folder_of,
    write_object,
)
from mmkit.plugin.hooks import HOOKS, Hooks
from mmkit.plugin.kinds import Feature, Plugin, Source
from mmkit.plugin.registered import Key, P, Registered, cause_of
from mmkit.storage import DiskFile
from mmkit.tables.files import local_file

__all__ = ["PluginSource", "Registered", "Registry"]

PluginSource = str | Path | Plugin
"""A plugin that is not installed: the path of a Python file, or the object itself."""

_INSTALLED_LIBRARIES = [sysconfig.get_path("purelib"), sysconfig.get_path("platlib")]


@dataclass(frozen=True)
class Failure:
    """A plugin module that did not load."""

    module: str
    distribution: str
    error: str


@dataclass(frozen=True)
class PluginFile:
    """A Python file of plugins that the user named."""

    path: Path
    plugins: list[Registered[Plugin]]
    read: list[DiskFile]
    """The file itself, and the modules and tables that were read to load it."""

    @property
    def keys(self) -> set[Key]:
        """The kind and name of each of its plugins."""
        return {entry.key for entry in self.plugins}


class Registry:
    """The plugins that are installed, and any others that are given. Each run has its own.

    Parameters
    ----------
    extra : path, plugin or a list of them, optional
        Python files of plugins, or plugin objects such as a `Feature`.

    Attributes
    ----------
    plugins : list of Registered
        Each has the `plugin` itself, its `distribution`, and its options' `defaults`.
    failures : list of Failure
        The installed modules that did not load, each with its `error`.
    files : list of PluginFile
        The Python files among `extra`.
    objects : list of Plugin
        The plugin objects among `extra`.
    object_files : list of PluginFile
        The files that `keep_objects` has written for those.
    used : set of (str, str)
        The kind and name of each plugin that `get` has been asked for.

    Examples
    --------
    >>> mmkit.Registry().get(mmkit.Model, "ridge").distribution
    'mmkit'
    """

    def __init__(self, extra: OneOrMore[PluginSource] = ()) -> None:
        self.plugins: list[Registered[Plugin]] = []
        self.failures: list[Failure] = []
        self.files: list[PluginFile] = []
        self.objects: list[Plugin] = []
        self.object_files: list[PluginFile] = []
        self.used: set[Key] = set()
        for point in sorted(entry_points(group="mmkit"), key=lambda point: point.value):
            self._add_installed(point)

        for source in _distinct(extra):
            if isinstance(source, Plugin):
                self.objects.append(source)
                self.plugins.append(Registered(source, "this program", "", _object_digest(source)))
            else:
                file = _load_file(source)
                self.files.append(file)
                self.plugins += file.plugins
        self._settle_copies()
        self._warn_of_unkept_objects()

    def _settle_copies(self) -> None:
        """A plugin that mmkit kept wins over an installed one, and loses to an object."""
        copies = [entry for file in self.files if is_a_copy(file.path) for entry in file.plugins]
        copied = {entry.key for entry in copies}
        given = {plugin.key for plugin in self.objects}
        losers = [entry for entry in self.plugins if entry.module and entry.key in copied]
        losers += [entry for entry in copies if entry.key in given]
        self.plugins = [each for each in self.plugins if not any(each is one for one in losers)]

    def _warn_of_unkept_objects(self) -> None:
        given = {plugin.key for plugin in self.objects}
        for file in self.files:
            alive = object_behind(file.path)
            if alive and alive.key not in given:
                warn(
                    f"'{alive.name}' could not be kept, so the latest such object of this session "
                    "is used, as it is now. It may have changed since."
                )

    def keep_objects(self) -> list[Path]:
        """Write each plugin object out as a file, for entries and experiments to keep.

        This run goes on using the object itself. A source is not kept, as its data is not either.
        """
        for place, entry in enumerate(self.plugins):
            plugin = entry.plugin
            if isinstance(plugin, Source) or not any(plugin is each for each in self.objects):
                continue
            path = write_object(plugin)
            if not unkept_name(path) and not plugin.cache:
                # Unlike a pickle's, this hash is the same in the next session, so studies go on.
                entry = replace(entry, code=path.parent.name)
                self.plugins[place] = entry
            file = PluginFile(path, plugins=[entry], read=[DiskFile(path)])
            self.object_files.append(file)
        return [file.path for file in self.object_files]

    def has_used(self, file: PluginFile) -> bool:
        """Whether any plugin of a file has been used. Every source is tried, so none counts."""
        keys = {entry.key for entry in file.plugins if not isinstance(entry.plugin, Source)}
        return bool(keys & self.used)

    def _add_installed(self, point: EntryPoint) -> None:
        distribution = point.dist.name if point.dist else point.name
        version = point.dist.version if point.dist else ""
        try:
            module = point.load()
            plugins = _offered(module)
        except (Exception, SystemExit) as error:
            self.failures.append(Failure(point.value, distribution, cause_of(error)))
            return
        code = _package_digest(module)
        for plugin in plugins:
            entry = Registered(plugin, distribution, version, code, module=module.__name__)
            self.plugins.append(entry)

    def get(self, kind: type[P], name: str) -> Registered[P]:
        """Find one plugin, or raise an error that suggests another name.

        Parameters
        ----------
        kind : type
            Such as `mmkit.Feature`.
        name : str
            What recipes call it.

        Returns
        -------
        Registered
        """
        found = self.named(name, kind)[0]
        self.used.add(found.key)
        return cast(Registered[P], found)

    def named(self, name: str, kind: type[Plugin] = Plugin) -> list[Registered[Plugin]]:
        """The plugins with this name: at least one, and at most one of each kind."""
        of_kind = [entry for entry in self.plugins if isinstance(entry.plugin, kind)]
        found = [entry for entry in of_kind if entry.plugin.name == name]
        if clashes := _clashes(found):
            raise PluginError(clashes[0])
        if found:
            return found

        what = getattr(kind, "kind", "plugin")
        message = str(unknown(what, name, {entry.plugin.name for entry in of_kind}))
        for failure in self.failures:
            message += f"\nIt may be in {failure.distribution}, which failed to load:\n"
            message += failure.error
        raise MmkitError(message)

    def clashes(self) -> list[str]:
        """A sentence for each name that two plugins of one kind share."""
        return _clashes(self.plugins)


def _clashes(plugins: list[Registered[Plugin]]) -> list[str]:
    owners: dict[Key, list[str]] = {}
    for entry in plugins:
        owners.setdefault(entry.key, []).append(entry.distribution)
    return [
        f"Two {kind} plugins are called '{name}', from {' and '.join(both)}. Remove or rename one."
        for (kind, name), both in owners.items()
        if len(both) > 1
    ]


def _distinct(extra: OneOrMore[PluginSource]) -> list[Plugin | Path]:
    """Each plugin object and each file once, however its path was written."""
    sources: list[Plugin | Path] = []
    for source in listed(extra):
        if isinstance(source, Plugin):
            sources.append(source)
        elif isinstance(source, str | Path):
            sources.append(Path(source).expanduser().resolve())
        elif source is not None:
            raise MmkitError(
                "A plugin is a Python file, or a function with its kind and name: "
                'mmkit.Feature("name", function).'
            )
    return list(dict.fromkeys(sources))


def _offered(module: ModuleType) -> list[Plugin]:
    """What a module's hooks return. It has a manager of its own, so that a fault is its alone."""
    manager = pluggy.PluginManager("mmkit")
    manager.add_hookspecs(Hooks)
    manager.register(module)
    implemented = [caller.name for caller in manager.get_hookcallers(module) or []]
    _check_hook_names(module, implemented)

    plugins: list[Plugin] = []
    for hook, kind in HOOKS.items():
        if hook not in implemented:
            continue
        results = getattr(manager.hook, hook)()  # pluggy leaves out a result of None
        is_iterable = results and all(isinstance(result, Iterable) for result in results)
        offered = [plugin for result in results for plugin in result] if is_iterable else []
        if not is_iterable or not all(isinstance(plugin, kind) for plugin in offered):
            raise PluginError(f"{hook} must return a list of mmkit.{kind.__name__}.")
        plugins += offered
    return plugins


def _check_hook_names(module: ModuleType, implemented: list[str]) -> None:
    named_like_hooks = [name for name in dir(module) if name.startswith("mmkit_")]
    for name in [*implemented, *named_like_hooks]:
        if not inspect.isroutine(getattr(module, name, None)):
            continue
        if name not in HOOKS:
            raise unknown("hook", name, HOOKS)
        if name not in implemented:
            raise PluginError(f"{name} lacks the @mmkit.hookimpl decorator.")
    if not implemented:
        raise PluginError(
            f"It implements no hook. Add one of {', '.join(HOOKS)}, with @mmkit.hookimpl."
        )


def _package_digest(module: ModuleType) -> str:
    """Of the source as it was when first seen, which is what this process goes on running."""
    hooks = tuple(getattr(module, hook, None) for hook in HOOKS)  # a reload makes new ones
    return _first_digest(source_of(module), hooks)


def source_of(module: ModuleType) -> Path:
    """The folder of the package that a module is in, or else its own file."""
    top_name, _, _ = module.__name__.partition(".")
    top_file = getattr(sys.modules.get(top_name), "__file__", None)
    file = Path(top_file or module.__file__ or "")
    return file.parent if file.name == "__init__.py" else file


@cache
def _first_digest(source: Path, hooks: object) -> str:
    return source_digest(source)


def _object_digest(plugin: Plugin) -> str:
    # Such a feature is neither stored nor sent to a worker, so it may hold anything.
    if isinstance(plugin, Feature) and not plugin.cache:
        return digest(plugin.name)
    # A function of an importable module is pickled by its name alone, so its code is added.
    code = getattr(plugin.function, "__code__", None)
    try:
        return digest(cloudpickle.dumps(plugin), code and marshal.dumps(code, 2))
    except Exception as error:
        raise PluginError(
            f"The plugin '{plugin.name}' cannot be sent to a worker process: {error}"
        ) from error


def _load_file(path: Path) -> PluginFile:
    try:
        with recording() as read:
            neighbours = Neighbours(path.parent)
            module = ModuleType(f"mmkit_file_{path.stem}")
            module.__file__ = str(path)
            with neighbours.importable():
                _FromSource(module.__name__, str(path)).exec_module(module)
                plugins = _offered(module)
    except (Exception, SystemExit) as error:
        raise PluginError(f"The plugin file {path} failed to load.\n{cause_of(error)}") from error
    code = digest([file.checksum for file in read.values()])
    if alive := object_behind(path):
        plugins = [alive]
        code = _object_digest(alive)
    registered = [Registered(plugin, path.name, "", code, neighbours) for plugin in plugins]
    return PluginFile(path, registered, list(read.values()))


class Neighbours:
    """The modules beside a plugin file, read afresh and kept apart from any other file's.

    They are in `sys.modules` only while the plugin runs, so workers get them by value.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._modules: dict[str, ModuleType] = {}
        names = {path.stem for path in folder.iterdir() if path.suffix == ".py" or path.is_dir()}
        # A stray file must not hide the standard library, or anything that is installed.
        names -= {*sys.stdlib_module_names, "mmkit", "mmkit_plugins", "__main__"}
        if not is_object_folder(folder):  # which may hold the copy of an installed package
            names = {name for name in names if not PathFinder.find_spec(name, _INSTALLED_LIBRARIES)}
        self._names = names
        self.working_folder = working_folder_of(folder)
        """Where the plugin runs, if that is not the user's working folder."""

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_modules": {}}

    @contextmanager
    def importable(self) -> Iterator[None]:
        """Inside the block, `import` finds these modules."""
        others = self._swap_in(self._modules)
        sys.meta_path.insert(0, self)
        try:
            with chdir(self.working_folder) if self.working_folder else nullcontext():
                yield
        finally:
            sys.meta_path.remove(self)
            self._modules = self._swap_in(others)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        """What Python asks of each finder in `sys.meta_path`."""
        if name.partition(".")[0] not in self._names:
            return None
        PathFinder.invalidate_caches()
        spec = PathFinder.find_spec(name, path or [str(self.folder)])
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _FromSource(name, spec.origin)
        return spec

    def _swap_in(self, modules: dict[str, ModuleType]) -> dict[str, ModuleType]:
        """Put these in `sys.modules`, and return those of the same names that were there."""
        clashing = [name for name in sys.modules if name.partition(".")[0] in self._names]
        removed = {name: sys.modules.pop(name) for name in clashing}
        sys.modules.update(modules)
        return removed


class _FromSource(SourceFileLoader):
    """Python would trust old bytecode after an edit that left the source's size and time alike."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(local_file(self.path).read(), self.path, "exec")
