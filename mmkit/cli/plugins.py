"""`mmkit plugins`: list, start and check plugins."""

from __future__ import annotations

from pathlib import Path
from typing import Any, get_args

import click

import mmkit
from mmkit.cli import options
from mmkit.cli.output import show
from mmkit.plugin.kinds import Kind, Plugin
from mmkit.plugin.registry import Registered, Registry
from mmkit.recipes.reading import named_recipes
from mmkit.recipes.short_forms import parse_step
from mmkit.report.listings import checks_page, plugins_page

BACKTEST_OPTIONS = {"feature": "--add-feature", "model": "--model"}


class _Kinds(click.Choice[str]):
    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        """Four letters tell the kinds apart, so "post-processing" and "features" will do too."""
        word = str(choice).lower().replace("-", "")
        for kind in self.choices:
            if kind[:4] == word[:4]:
                return kind
        return word


@click.group(invoke_without_command=True)
@options.plugins
@options.as_json
@click.pass_context
def plugins(context: click.Context, plugins: tuple[Path, ...], as_json: bool) -> None:
    """List the plugins and recipes that are installed."""
    if context.invoked_subcommand is None:
        show(plugins_page(Registry(plugins), list(named_recipes())), as_json)


@plugins.command()
@click.argument("name")
@click.option("--kind", required=True, type=_Kinds(get_args(Kind)), help="What it adds.")
def new(name: str, kind: Kind) -> None:
    """Create the folder NAME: an installable package with a working plugin and its test."""
    mmkit.new_plugin(name, kind)
    steps = [f"pip install -e ./{name}", f"mmkit plugins check {name}"]
    if option := BACKTEST_OPTIONS.get(kind):
        steps.append(f"mmkit backtest --season 2015-2024 --games regular {option} {name}")
    click.echo("\n  ".join([f"Created {name}/. Next:", *steps]))


@plugins.command()
@click.argument("targets", metavar="[NAME[:KEY=VALUE,...] | FILE]...", nargs=-1)
@options.plugins
@options.data
@options.as_json
def check(
    targets: tuple[str, ...],
    plugins: tuple[Path, ...],
    data: tuple[Path, ...] | None,
    as_json: bool,
) -> None:
    """Run the contract checks on the named plugins or files, or else on all.

    They use the simulated league. Your own features are tried on your data too, if you have any.
    """
    from mmkit.testing.runner import check_registered

    files = [*plugins, *(Path(target) for target in targets if target.endswith(".py"))]
    names = [target for target in targets if not target.endswith(".py")]
    registry = Registry(files)
    results = check_registered(_chosen(registry, names), registry, data)
    show(checks_page(results), as_json)

    failed = [result for result in results if result.outcome == "failed"]
    faults = [f"{result.plugin} fails {result.check}: {result.detail}" for result in failed]
    if not names and not files:
        faults += registry.clashes()
        faults += [
            f"{each.distribution} failed to load: {each.error}" for each in registry.failures
        ]
    if faults:
        raise mmkit.PluginError("\n".join(faults))


def _chosen(
    registry: Registry, names: list[str]
) -> list[tuple[Registered[Plugin], dict[str, Any]]]:
    """The plugins that are named, with their options; else those of the files; else all."""
    chosen = []
    for step in map(parse_step, names):
        name = step.pop("name")
        chosen += [(entry, step) for entry in registry.named(name)]
    if names:
        return chosen
    in_files = [entry for file in registry.files for entry in file.plugins]
    return [(entry, {}) for entry in (in_files if registry.files else registry.plugins)]
