"""The options that assemble a recipe on the command line."""

import re
import tomllib
from collections.abc import Callable
from typing import Any, TypeVar, get_args

import click

from mmkit.data.conventions import listed
from mmkit.plugin.kinds import names_a_file
from mmkit.recipes.schema import Metric, TrainOn
from mmkit.tables.files import split_columns
from mmkit.tables.reader import WORKBOOKS

F = TypeVar("F", bound=Callable[..., Any])
KEYS = (
    "features",
    "outside",
    "models",
    "ensemble",
    "post",
    "trials",
    "seed",
    "metric",
    "pooled",
    "half_life",
    "train_on",
)
TEXT_KEYS = ("name", "label", "aliases")
"""Options of a table or a submission that are text, even if they look like a number or a list."""
# An extension or a pattern's star, and then perhaps which column is which.
_END_OF_FILE = re.compile(r"(\.[A-Za-z]\w*|\*)(@[^@=]+=[^@]+)*$")


def parse_step(text: str) -> dict[str, Any]:
    """`fence:distance=0.05` becomes {"name": "fence", "distance": 0.05}; `systems=POM,SAG` is a list.

    The text alone decides. Whether a file of that name exists changes nothing.
    """
    name = text.partition(":")[0]
    options = {key: _option(key, value) for key, value in _written_options(text).items()}
    return {"name": name} | options


def _written_options(text: str) -> dict[str, str]:
    """What follows the colon, with each value as it was typed."""
    options = {}
    for option in filter(None, re.split(r",\s*(?=[\w-]+=)", text.partition(":")[2])):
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
    try:
        return tomllib.loads("value = " + re.sub(r"^\.", "0.", text))["value"]
    except tomllib.TOMLDecodeError:
        return text.strip()


def parse_model(text: str) -> dict[str, Any]:
    file, options = _file_and_options(text)
    if split_columns(file)[0].suffix.lower() in (".csv", *WORKBOOKS):
        return {"file": file} | options
    params = parse_step(text)
    return {key: params.pop(key) for key in ("name", "weight") if key in params} | {
        "params": params
    }


def parse_outside(text: str) -> dict[str, Any]:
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


def _many(
    flag: str, name: str, parse: Callable[[str], object], metavar: str, help: str
) -> Callable[[F], F]:
    def callback(
        context: click.Context, parameter: click.Parameter, values: tuple[str, ...]
    ) -> object:
        return [parse(value) for value in values] or None

    return click.option(
        flag,
        name,
        multiple=True,
        metavar=f"{metavar}[:KEY=VALUE,...]",
        help=help,
        callback=callback,
    )


def features(command: F) -> F:
    command = _many(
        "--outside", "outside", parse_outside, "FILE", "Outside ratings to audit and use."
    )(command)
    return _many("--feature", "features", parse_step, "NAME", "Use these features instead.")(
        command
    )


def training(command: F) -> F:
    for option in (
        click.option(
            "--train-on",
            type=click.Choice(get_args(TrainOn)),
            help="The games that models learn from.",
        ),
        click.option("--half-life", type=float, metavar="SEASONS", help="Weigh older games less."),
        click.option(
            "--pooled", is_flag=True, default=None, help="Train one model on men and women."
        ),
        click.option(
            "--metric",
            type=click.Choice(get_args(Metric)),
            help="What to minimise. [default: that year's]",
        ),
    ):
        command = option(command)
    return command


def all_but_models(command: F) -> F:
    for option in (
        click.option("--seed", type=int, help="The random seed."),
        click.option(
            "--trials", type=int, help="Optuna trials for each model; 0 keeps its defaults."
        ),
        _many("--post", "post", parse_step, "NAME", "Post-process with these steps, in order."),
        click.option("--ensemble", metavar="NAME", help="How to combine the models."),
    ):
        command = option(command)
    return features(training(command))


def whole_recipe(command: F) -> F:
    models = _many(
        "--model",
        "models",
        parse_model,
        "NAME",
        "Use these models, labels or submission files instead.",
    )
    return models(all_but_models(command))


def take_changes(options: dict[str, Any]) -> dict[str, Any]:
    """Remove the recipe's keys from a command's options, and return those that were given."""
    changes = {key: value for key in KEYS if (value := options.pop(key, None)) is not None}
    if ":" in changes.get("ensemble", ""):
        changes["ensemble"] = parse_step(changes["ensemble"])
    return changes
