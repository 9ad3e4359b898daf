from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import get_args

import click

import mmkit
from mmkit.cli import options
from mmkit.cli.output import show
from mmkit.cli.recipes import parse_step
from mmkit.plugin.kinds import Kind


class _Kinds(click.Choice[str]):
    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        """Also takes "post-processing", "features" and the like."""
        word = str(choice).lower().replace("-", "")
        return next((kind for kind in self.choices if kind[:4] == word[:4]), word)


@click.group(invoke_without_command=True)
@options.plugins
@options.as_json
@click.pass_context
def plugins(context: click.Context, plugins: tuple[Path, ...], as_json: bool) -> None:
    """List the plugins and recipes that are installed."""
    if context.invoked_subcommand is not None:
        return
    from mmkit.recipes.reading import named_recipes
    from mmkit.report.listings import describe, plugins_page

    registry, recipes = mmkit.Registry(plugins), list(named_recipes())
    summary = {
        "plugins": list(map(describe, registry.plugins)),
        "recipes": recipes,
        "errors": list(map(asdict, registry.failures)),
        "clashes": registry.clashes(),
    }
    show(plugins_page(registry, recipes), summary if as_json else None)


@plugins.command()
@click.argument("name")
@click.option("--kind", required=True, type=_Kinds(get_args(Kind)))
def new(name: str, kind: Kind) -> None:
    """Create the folder NAME: an installable package with a working plugin and its test."""
    mmkit.new_plugin(name, kind)
    steps = [f"pip install -e ./{name}", f"mmkit plugins check {name}"]
    if option := {"feature": "--add-feature", "model": "--model"}.get(kind):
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
    from mmkit.report.listings import checks_page
    from mmkit.testing.check import check_registered

    files = [*plugins, *(Path(target) for target in targets if target.endswith(".py"))]
    named = [parse_step(target) for target in targets if not target.endswith(".py")]
    registry = mmkit.Registry(files)
    chosen = [(entry, step) for step in named for entry in registry.named(step.pop("name"))]
    if not named:
        own = {file.name for file in files}
        chosen = [(entry, {}) for entry in registry.plugins if not own or entry.distribution in own]
    results = check_registered(chosen, registry, data)
    show(checks_page(results), {"checks": list(map(asdict, results))} if as_json else None)
    faults = [f"{r.plugin} fails {r.check}: {r.detail}" for r in results if r.outcome == "failed"]
    if not targets and not files:
        faults += [
            *registry.clashes(),
            *(f"{f.distribution} failed to load: {f.error}" for f in registry.failures),
        ]
    if faults:
        raise mmkit.PluginError("\n".join(faults))
