"""Show declared keys as keywords in a function's signature and in its help."""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeVar, get_args, get_origin

from mmkit.recipes.schema import Key, ModelSpec, Step

F = TypeVar("F", bound=Callable[..., Any])

FEATURES = "str, dict, DataFrame, function, Feature or a list of them"
FEATURES_IN_PYTHON = (
    "A function takes a snapshot; if its second parameter is called `pairs`, it is a "
    '`PairFeature`. Give its options as ``{"name": function, "days": 20}``. A DataFrame has Season '
    "and TeamID, or Team and Gender in place of TeamID."
)
RETURNS = "Returns\n-------"


def takes_keywords(keys: Mapping[str, Key]) -> Callable[[F], F]:
    """For a function whose `**` parameter takes these keys: name and document each of them."""

    def decorate(function: F) -> F:
        signature = inspect.signature(function)
        named = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        added = [key for key in keys.values() if key.name not in signature.parameters]
        keywords = [
            inspect.Parameter(key.name, inspect.Parameter.KEYWORD_ONLY, default=None)
            for key in added
        ]
        function.__signature__ = signature.replace(parameters=[*named, *keywords])  # type: ignore[attr-defined]

        entries = "\n".join(map(_documented, added))
        section = f"Other Parameters\n----------------\n{entries}\n\n"
        docstring = inspect.getdoc(function) or ""
        function.__doc__ = docstring.replace(RETURNS, section + RETURNS)
        return function

    return decorate


def _documented(key: Key) -> str:
    text = f"{key.help} {FEATURES_IN_PYTHON}" if key.name == "features" else key.help
    meaning = textwrap.fill(text, 96, initial_indent="    ", subsequent_indent="    ")
    kind = FEATURES if key.name.endswith("features") else _in_words(key.type)
    return f"{key.name} : {kind}, optional\n{meaning}"


def _in_words(kind: Any) -> str:
    if isinstance(kind, str):
        return kind
    if get_origin(kind) is Literal:
        return "{" + ", ".join(map(repr, get_args(kind))) + "}"
    if get_args(kind) == (ModelSpec,):
        return "str, dict, estimator, Model, Recipe or a list of them"
    if get_origin(kind) is list:
        return "str, dict or a list of them"
    if kind is Step:
        return "str or dict"
    return str(kind.__name__)
