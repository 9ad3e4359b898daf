"""A recipe's keys as options."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any, Literal, TypeVar, get_args, get_origin

import click

from mmkit.recipes.reading import ADD_FEATURES
from mmkit.recipes.schema import KEYS, Key, ModelSpec, OutsideSpec, Step
from mmkit.recipes.short_forms import parse_model, parse_outside, parse_step

F = TypeVar("F", bound=Callable[..., Any])

OPTIONS = {"features": KEYS["features"], "add_features": ADD_FEATURES} | KEYS
"""The changes to a recipe that have an option, in the order of the help."""


def recipe_keys(leave_out: Collection[str] = ()) -> Callable[[F], F]:
    """Give a command an option for each key of a recipe."""

    def decorate(command: F) -> F:
        for key in reversed(OPTIONS.values()):
            if key.name not in leave_out:
                command = _option_for(key)(command)
        return command

    return decorate


def without_unset_keys(options: Mapping[str, Any]) -> dict[str, Any]:
    """A command's options, without the recipe's keys that the user left alone."""
    unset = [name for name in OPTIONS if options.get(name) is None]
    return {name: value for name, value in options.items() if name not in unset}


def _option_for(key: Key) -> Callable[[F], F]:
    settings: dict[str, Any] = {"help": key.help, "metavar": key.metavar}
    if get_origin(key.type) is list:
        (item_type,) = get_args(key.type)
        parse = {Step: parse_step, ModelSpec: parse_model, OutsideSpec: parse_outside}[item_type]
        settings["multiple"] = True
        settings["metavar"] = f"{key.metavar}[:KEY=VALUE,...]"
        settings["callback"] = lambda _, __, texts: [parse(text) for text in texts] or None
    elif key.type is Step:
        settings["type"] = lambda text: parse_step(text) if ":" in text else text
    elif get_origin(key.type) is Literal:
        settings["type"] = click.Choice(get_args(key.type))
    elif key.type is bool:
        settings["is_flag"] = True
        settings["default"] = None
    else:
        settings["type"] = key.type

    flag = key.option or "--" + key.name.replace("_", "-")
    return click.option(flag, key.name, **settings)
