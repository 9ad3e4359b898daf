"""A recipe's keys as options, and the short forms in which the command line writes them."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from typing import Any, Literal, TypeVar, get_args, get_origin

import click

from mmkit.data.conventions import listed
from mmkit.plugin.kinds import names_a_file
from mmkit.recipes.schema import KEYS, Key, ModelSpec, OutsideSpec, Step
from mmkit.tables.files import split_columns
from mmkit.tables.reader import WORKBOOKS

F = TypeVar("F", bound=Callable[..., Any])

TEXT_KEYS = ("name", "label", "aliases")
"""Options of a table or a submission that are text, even if they look like a number or a list."""
# An extension or a pattern's star, and then perhaps which column is which.
_END_OF_FILE = re.compile(r"(\.[A-Za-z]\w*|\*)(@[^@=]+=[^@]+)*$")


def recipe_keys(leave_out: Collection[str] = ()) -> Callable[[F], F]:
    """Give a command an option for each key of a recipe."""

    def decorate(command: F) -> F:
        for key in reversed(KEYS.values()):
            if key.name not in leave_out:
                command = _option_for(key)(command)
        return command

    return decorate


def without_unset_keys(options: Mapping[str, Any]) -> dict[str, Any]:
    """A command's options, without the recipe's keys that the user left alone."""
    return {name: value for name, value in options.items() if name not in KEYS or value is not None}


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


def parse_step(text: str) -> dict[str, Any]:
    """Turn `fence:distance=0.05` into {"name": "fence", "distance": 0.05}.

    `systems=POM,SAG` is a list. The text alone decides, whatever files exist.
    """
    name, _, _ = text.partition(":")
    options = {key: _option(key, value) for key, value in _written_options(text).items()}
    return {"name": name} | options


def _written_options(text: str) -> dict[str, str]:
    """What follows the colon, with each value as it was typed."""
    options = {}
    _, _, written = text.partition(":")
    # A comma starts another option only if a key follows it.
    for option in filter(None, re.split(r",\s*(?=[\w-]+=)", written)):
        key, equals, value = option.partition("=")
        if not equals:
            raise click.BadParameter(f"write options as NAME:KEY=VALUE,KEY=VALUE, not '{text}'")
        options[key] = value
    return options


def _option(key: str, text: str) -> object:
    if names_a_file(key):
        return text
    if re.fullmatch(r"\"[^\"]*\"|'[^']*'", text):  # quotes keep a comma from making a list
        return _value(text)
    values = [_value(item) for item in text.strip("[]").split(",")]
    if len(values) > 1 or text.startswith("["):
        return values
    return values[0]


def _value(text: str) -> object:
    """A number or a truth value, if TOML would read it as one; else text."""
    with_zero = re.sub(r"^\.", "0.", text)  # TOML refuses .5
    try:
        return tomllib.loads(f"value = {with_zero}")["value"]
    except tomllib.TOMLDecodeError:
        return text.strip()


def parse_model(text: str) -> dict[str, Any]:
    """A submission file, or a model whose options are its parameters, but for `weight`."""
    file, options = _file_and_options(text)
    path, _ = split_columns(file)
    if path.suffix.lower() in (".csv", *WORKBOOKS):
        return {"file": file} | options

    params = parse_step(text)
    model = {"name": params.pop("name")}
    if "weight" in params:
        model["weight"] = params.pop("weight")
    return model | {"params": params}


def parse_outside(text: str) -> dict[str, Any]:
    """One outside table, which may be several files with commas between them."""
    named, options = _file_and_options(text)
    return {"file": _split_files(named)} | options


def _split_files(text: str) -> list[str]:
    """A comma after an extension parts two files. One before an extension is in a file's name."""
    files = []
    pieces = []
    for piece in text.split(","):
        pieces.append(piece)
        if _END_OF_FILE.search(piece):
            files.append(",".join(pieces))
            pieces = []
    return files + pieces


def _file_and_options(text: str) -> tuple[str, dict[str, Any]]:
    # A path may have a colon of its own, as in C:/ratings.csv.
    file, *rest = re.split(r":(?=\w+=)", text, maxsplit=1)
    options: dict[str, Any] = {}
    for key, value in _written_options(":" + "".join(rest)).items():
        if not value:
            continue
        if key in TEXT_KEYS:
            options[key] = value.strip("\"' ")
        elif key == "columns":  # a heading may be a number, such as 538
            options[key] = [str(column) for column in listed(_option(key, value))]
        else:
            options[key] = _option(key, value)
    return file, options
