"""Read `NAME:KEY=VALUE,...`, the short form of a step, a model or an outside table."""

from __future__ import annotations

import re
import tomllib
from typing import Any, TypeGuard

from mmkit.data.conventions import listed
from mmkit.errors import MmkitError
from mmkit.plugin.kinds import names_a_file
from mmkit.tables.files import split_columns
from mmkit.tables.reader import WORKBOOKS

TEXT_KEYS = ("name", "label", "aliases")
"""Options of a table or a submission that are text, even if they look like a number or a list."""
# An extension or a pattern's star, and then perhaps which column is which.
_END_OF_FILE = re.compile(r"(\.[A-Za-z]\w*|\*)(@[^@=]+=[^@]+)*$")
# A path may have a colon of its own, as in C:/ratings.csv.
_START_OF_OPTIONS = re.compile(r":(?=\w+=)")


def has_options(item: object) -> TypeGuard[str]:
    """Whether it is text with options after a colon."""
    return isinstance(item, str) and bool(_START_OF_OPTIONS.search(item))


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
            raise MmkitError(f"Write options as NAME:KEY=VALUE,KEY=VALUE, not '{text}'.")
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
    file, *rest = _START_OF_OPTIONS.split(text, maxsplit=1)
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
