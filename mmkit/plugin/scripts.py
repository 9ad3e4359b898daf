"""Write a plugin that was passed as an object, as from a notebook, out as a plugin file.

The file has the source of its functions and the values that they use, so it works in any later
session. Where that cannot be done exactly, the file only says why.
"""

from __future__ import annotations

import ast
import dataclasses
import dis
import inspect
import linecache
import math
import re
import sys
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from importlib.machinery import PathFinder
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mmkit.plugin.estimators import Copier, chosen_params, describe, is_estimator, is_secret
from mmkit.plugin.hooks import HOOKS
from mmkit.plugin.kinds import Plugin

Definition = ast.FunctionDef | ast.Lambda

MOST_VALUES = 500_000  # in all of a plugin's tables and lists
QUERY_VARIABLE = re.compile(r"@(\w+)")  # as in pandas' `query("DayNum > @start")`

TEMPLATE = """\
# mmkit wrote this file from a plugin that it was given as an object.
from __future__ import annotations

{definitions}


@mmkit.hookimpl
def {hook}():
    return [{plugin}]
"""
STAND_IN = """\
{source}
import mmkit


def missing(*arguments, **options):
    raise mmkit.MmkitError({message!r})"""


class Script(NamedTuple):
    """The text of a plugin file."""

    text: str
    obstacle: str | None
    """Why it is only a stand-in for the plugin, if it is."""


class _Obstacle(Exception):
    """Something that source code cannot hold."""


def script_of(plugin: Plugin) -> Script:
    """A plugin file that offers the same plugin, as far as one can."""
    hook = next(hook for hook, kind in HOOKS.items() if isinstance(plugin, kind))
    writer = _Writer()
    try:
        expression = writer.plugin(plugin)
        text = TEMPLATE.format(definitions=writer.text(), hook=hook, plugin=expression)
        compile(text, plugin.name, "exec")
    except _Obstacle as obstacle:
        return _stand_in(plugin, hook, str(obstacle))
    except (SyntaxError, RecursionError):  # as from `nonlocal`, or a list that holds itself
        return _stand_in(plugin, hook, "it cannot stand in a file of its own")
    return Script(text, None)


def _stand_in(plugin: Plugin, hook: str, obstacle: str) -> Script:
    """It has the function's source as a comment, and raises an error if it is used."""
    source = ""
    if isinstance(plugin.function, Copier):
        source = describe(plugin.function.estimator)
    elif isinstance(plugin.function, FunctionType):
        with suppress(_Obstacle):
            node = _definition(plugin.function)
            # One of them may be a secret.
            node.args.defaults = []
            node.args.kw_defaults = [None] * len(node.args.kwonlyargs)
            source = ast.unparse(node)

    kind = f"mmkit.{type(plugin).__name__}"
    message = (
        f"The {plugin.kind} '{plugin.name}' could not be kept, as {obstacle}. "
        f"Pass it again from Python, as a {kind} of that name in `plugins`."
    )
    definitions = STAND_IN.format(source=textwrap.indent(source, "# "), message=message)
    expression = f"{kind}({plugin.name!r}, missing)"
    return Script(TEMPLATE.format(definitions=definitions, hook=hook, plugin=expression), obstacle)


class _Writer:
    """Gives a Python expression for a value, and gathers the statements that those need."""

    def __init__(self) -> None:
        self._imports: set[str] = set()
        self._statements: list[str] = []
        self._bound: dict[str, object] = {}
        self._values_written = 0
        # A fitted estimator is more than its parameters, so only those of `Model.of` are written.
        self._takes_estimators = False

    def text(self) -> str:
        return "\n\n\n".join(["\n".join(sorted(self._imports)), *self._statements])

    def plugin(self, plugin: Plugin) -> str:
        kind = self._installed(type(plugin), plugin.name)
        self._import("mmkit")
        if isinstance(plugin.function, Copier):
            space = self._expression(plugin.function.space, "space")
            self._takes_estimators = True
            estimator = self._expression(plugin.function.estimator, plugin.name)
            return f"{kind}.of({estimator}, space={space}, name={plugin.name!r})"

        given = {}
        for field in dataclasses.fields(plugin):
            value = getattr(plugin, field.name)
            if value is not field.default and value != {}:
                given[field.name] = value
        return f"{kind}({self._keywords(given)})"

    def _expression(self, value: Any, name: str) -> str:
        """`name` is that of the variable or the key that holds the value."""
        self._values_written += 1
        if self._values_written > MOST_VALUES:
            raise _Obstacle(f"it uses more than {MOST_VALUES:,} values")

        kind = type(value)
        if kind is float and not math.isfinite(value):
            return f'float("{value}")'
        if value is None or kind in (bool, int, float, str, bytes, range):
            return repr(value)
        if kind in (list, tuple, set, frozenset, dict):
            return self._collection(value, name)
        if isinstance(value, np.generic | np.ndarray | pd.Index | pd.Series | pd.DataFrame):
            return self._table(value, name)
        if isinstance(value, PurePath):
            return f"{self._import('pathlib')}.Path({str(value)!r})"
        if kind is partial:
            arguments = [self._expression(each, name) for each in (value.func, *value.args)]
            arguments.append(self._keywords(value.keywords))
            return f"{self._import('functools')}.partial({', '.join(arguments)})"
        if kind is FunctionType and not _is_installed(value.__module__):
            return self._function(value)
        if kind.__module__ == "optuna.distributions":
            return f"{self._import(kind.__module__)}.{value!r}"
        if is_estimator(value) and not isinstance(value, type) and self._takes_estimators:
            return self._estimator(value)
        return self._installed(value, name)

    def _named(self, name: str, value: object) -> str:
        if is_secret(name, value):
            raise _Obstacle(f"it uses `{name}`, which may be a secret")
        return self._expression(value, name)

    def _keywords(self, values: dict[str, Any]) -> str:
        return ", ".join(f"{name}={self._named(name, value)}" for name, value in values.items())

    def _collection(self, value: Any, name: str) -> str:
        if isinstance(value, dict):
            pairs = []
            for key, item in value.items():
                written = self._named(key if isinstance(key, str) else name, item)
                pairs.append(f"{self._expression(key, name)}: {written}")
            return "{" + ", ".join(pairs) + "}"

        items = [self._named(name, item) for item in value]
        if isinstance(value, set | frozenset):  # their order changes from one session to the next
            items.sort()
        as_list = f"[{', '.join(items)}]"
        return as_list if isinstance(value, list) else f"{type(value).__name__}({as_list})"

    def _table(self, value: Any, name: str) -> str:
        """Of NumPy or pandas."""
        if isinstance(value, np.generic | np.ndarray):
            array = f"{self._import('numpy')}.array({self._values(value, name)})"
            return array if isinstance(value, np.ndarray) else f"{array}[()]"

        pandas = self._import("pandas")
        label = "" if isinstance(value, pd.DataFrame) else self._expression(value.name, name)
        if isinstance(value, pd.MultiIndex):
            levels = [value.get_level_values(level) for level in range(value.nlevels)]
            return f"{pandas}.MultiIndex.from_arrays({self._expression(levels, name)})"
        if isinstance(value, pd.RangeIndex):
            ends = f"{value.start}, {value.stop}, {value.step}"
            return f"{pandas}.RangeIndex({ends}, name={label})"
        if isinstance(value, pd.Index):
            return f"{pandas}.Index({self._values(value, name)}, name={label})"

        index = self._table(value.index, name)
        if isinstance(value, pd.Series):
            values = self._values(value, name)
            return f"{pandas}.Series({values}, name={label}, index={index})"
        columns = [f"{pandas}.Series({self._values(each, name)})" for _, each in value.items()]
        side_by_side = f"{pandas}.DataFrame(dict(enumerate([{', '.join(columns)}])))"
        headings = self._table(value.columns, name)
        return f"{side_by_side}.set_axis({headings}, axis=1).set_axis({index})"

    def _values(self, array: Any, name: str) -> str:
        """The arguments that make an array's values again."""
        if array.dtype.kind not in "biufOU" or array.dtype.name == "category":
            raise _Obstacle(f"it uses `{name}`, which holds {array.dtype}")
        return f"{self._expression(array.tolist(), name)}, dtype={str(array.dtype)!r}"

    def _estimator(self, estimator: Any) -> str:
        kind = type(estimator)
        # `set_output` and `set_fit_request` leave settings that are not among the parameters.
        if vars(estimator).keys() & {"_sklearn_output_config", "_metadata_request"}:
            raise _Obstacle(f"its {kind.__name__} has settings besides its parameters")
        return f"{self._installed(kind, kind.__name__)}({self._keywords(chosen_params(estimator))})"

    def _installed(self, value: Any, name: str) -> str:
        """The shortest path to something that an installed library offers."""
        if value is pd.NA:
            return f"{self._import('pandas')}.NA"
        if isinstance(value, ModuleType):
            if not _is_installed(value.__name__):
                raise _Obstacle(f"it uses the module `{value.__name__}`, which is not installed")
            return self._import(value.__name__)

        module = getattr(value, "__module__", None) or type(value).__module__
        own_name = str(getattr(value, "__name__", name))
        parts = module.split(".") if _is_installed(module) else []
        for count in range(1, len(parts) + 1):
            package = ".".join(parts[:count])
            if getattr(sys.modules.get(package), own_name, None) is value:
                return f"{self._import(package)}.{own_name}"
        what = "class of your own" if isinstance(value, type) else type(value).__name__
        raise _Obstacle(f"it uses `{name}`, a {what}")

    def _import(self, module: str) -> str:
        top, _, _ = module.partition(".")
        self._claim(top, sys.modules[top])
        self._imports.add(f"import {module}")
        return module

    def _claim(self, name: str, value: object) -> bool:
        """Whether the name is new. The file has one namespace, where the functions had several."""
        if name not in self._bound:
            self._bound[name] = value
            return True
        if self._bound[name] is not value:
            raise _Obstacle(f"it uses two things called `{name}`")
        return False

    def _function(self, function: FunctionType) -> str:
        node = _definition(function)
        if isinstance(node, ast.FunctionDef) and not self._claim(node.name, function):
            return node.name

        _require_plain(function)
        for name, value in _variables(function).items():
            self._bind(name, value, function.__code__)
        self._fix_defaults(node, function)
        if isinstance(node, ast.Lambda):
            return f"({ast.unparse(node)})"
        node.decorator_list = []  # this is the function beneath them
        self._statements.append(ast.unparse(node))
        return node.name

    def _bind(self, name: str, value: object, code: CodeType) -> None:
        if isinstance(value, ModuleType):
            # `scipy.stats` works only once it has been imported.
            attributes = {each for inner in _nested(code) for each in inner.co_names}
            for attribute in attributes:
                if f"{value.__name__}.{attribute}" in sys.modules:
                    self._import(f"{value.__name__}.{attribute}")
        if name in self._bound and self._bound[name] is value:
            return
        expression = self._named(name, value)
        if self._claim(name, value):
            self._statements.append(f"{name} = {expression}")

    def _fix_defaults(self, node: Definition, function: FunctionType) -> None:
        """Write their values. In `lambda snapshot, k=k: ...`, the variable may since have moved."""
        written = {}
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.default is not parameter.empty:
                expression = self._named(name, parameter.default)
                written[name] = ast.parse(expression, mode="eval").body

        arguments = node.args
        positional = [each.arg for each in [*arguments.posonlyargs, *arguments.args]]
        arguments.defaults = [written[name] for name in positional if name in written]
        arguments.kw_defaults = [written.get(each.arg) for each in arguments.kwonlyargs]


def _is_installed(module: str | None) -> bool:
    top, _, _ = (module or "__main__").partition(".")
    if top == "__main__":
        return False
    if top in ("mmkit", "mmkit_plugins", *sys.stdlib_module_names):
        return True
    file = getattr(sys.modules.get(top), "__file__", None)
    if top not in sys.modules and (spec := PathFinder.find_spec(top)):
        file = spec.origin
    folders = Path(file or "").parts
    return "site-packages" in folders or "dist-packages" in folders


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _steps(function: FunctionType) -> list[dis.Instruction]:
    return [step for code in _nested(function.__code__) for step in dis.get_instructions(code)]


def _require_plain(function: FunctionType) -> None:
    """Refuse what a function may depend on besides its source and its variables."""
    name = function.__name__
    if vars(function):
        raise _Obstacle(f"`{name}` has attributes of its own")
    for step in _steps(function):
        if step.opname == "IMPORT_NAME" and not _is_installed(step.argval):
            raise _Obstacle(f"`{name}` imports `{step.argval}`, which is not installed")
        if step.opname == "LOAD_GLOBAL" and step.argval in ("eval", "exec", "globals"):
            raise _Obstacle(f"`{name}` calls `{step.argval}`")
        if step.opname == "STORE_GLOBAL":
            raise _Obstacle(f"`{name}` changes the global `{step.argval}`")


def _variables(function: FunctionType) -> dict[str, object]:
    """The values that a function takes from outside itself, by name."""
    names = []
    for step in _steps(function):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            names.append(step.argval)
        elif step.opname == "LOAD_CONST" and isinstance(step.argval, str):
            names += QUERY_VARIABLE.findall(step.argval)

    outside = function.__globals__
    variables = {name: outside[name] for name in names if name in outside}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has no value yet
            variables[name] = cell.cell_contents
    return variables


def _definition(function: FunctionType) -> Definition:
    """Find a function in its file or its notebook's cell, as that was when it was run."""
    code = function.__code__
    if hasattr(function, "__wrapped__"):
        raise _Obstacle(f"`{function.__name__}` has a decorator")
    linecache.checkcache(code.co_filename)
    source = "".join(linecache.getlines(code.co_filename, function.__globals__))
    try:
        tree = ast.parse(source)
    except SyntaxError:
        tree = ast.parse("")

    # Several lambdas may share a line. The walk meets an outer one before those inside it.
    candidates = [node for node in ast.walk(tree) if _may_define(node, code)]
    if not candidates or not _compiles_to(tree, code):
        raise _Obstacle(f"the source of `{function.__name__}` is gone, or has been edited")
    node = candidates[0]
    assert isinstance(node, Definition)
    return node


def _may_define(node: ast.AST, code: CodeType) -> bool:
    if isinstance(node, ast.FunctionDef):
        first_line = min([node.lineno, *(each.lineno for each in node.decorator_list)])
        return node.name == code.co_name and first_line == code.co_firstlineno
    if not isinstance(node, ast.Lambda) or code.co_name != "<lambda>":
        return False

    body = node.body
    place = (body.lineno, body.end_lineno, body.col_offset, body.end_col_offset)
    return node.lineno == code.co_firstlineno and place in code.co_positions()


def _compiles_to(tree: ast.Module, code: CodeType) -> bool:
    """A script is compiled whole, and a notebook's cell a statement at a time."""
    line = code.co_firstlineno
    own_statement = [each for each in tree.body if line <= (each.end_lineno or 0)][:1]
    for statements in (tree.body, own_statement):
        module = ast.Module(statements, type_ignores=[])
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        compiled = compile(module, "", "exec", flags, dont_inherit=True)
        if any(_instructions(each) == _instructions(code) for each in _nested(compiled)):
            return True
    return False


def _instructions(code: CodeType) -> list[object]:
    steps: list[object] = [code.co_firstlineno]
    for inner in _nested(code):
        constants = [each for each in inner.co_consts if not isinstance(each, CodeType)]
        steps += [inner.co_code, inner.co_names, constants]
    return steps
