"""The `mmkit` command. Each subcommand is a module of its own, imported only when it runs."""

import logging
from importlib import import_module
from typing import Any

import click

from mmkit import __version__
from mmkit.errors import MmkitError
from mmkit.notes import gathering

COMMANDS = {
    "submit": "Forecast a season; write the submission and its report.",
    "score": "Check and score anybody's submissions.",
    "explain": "Show the ratings, one team or one matchup, with the reasons.",
    "entries": "List your entries, the earlier ones too.",
    "compare": "Show where two submissions differ.",
    "blend": "Write the weighted mean of submissions.",
    "gamble": "Turn a submission into the one likeliest to win a Kaggle prize.",
    "backtest": "Compare recipes, models and submissions over past seasons.",
    "tune": "Run a longer, resumable search for one model.",
    "models": "List, show and compare tuned models.",
    "audit": "Find tournament results hidden in outside ratings.",
    "decontaminate": "Take tournament results out of outside ratings.",
    "bracket": "Advancement odds and picks from a submission.",
    "pool": "Find the entry most likely to win a pool.",
    "plugins": "List, start and test plugins.",
    "data": "Describe, download or simulate the data.",
}
MODULES = {
    c: m
    for m, cs in {
        "forecasting": "submit explain backtest tune models",
        "submissions": "score compare blend entries",
        "contests": "bracket pool gamble",
        "outside": "audit decontaminate",
        "data": "data",
        "plugins": "plugins",
    }.items()
    for c in cs.split()
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"mmkit.cli.{MODULES[cmd_name]}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        log = logging.getLogger("mmkit")
        log.disabled = True
        if "--json" in ctx.args:
            import_module("mmkit.cli.output").reserve_stdout(ctx)
        try:
            with gathering():
                return super().invoke(ctx)
        except MmkitError as error:
            raise click.ClickException(str(error)) from error
        finally:
            log.disabled = False


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="mmkit")
def main() -> None:
    """Forecast the NCAA basketball tournaments for Kaggle's March Machine Learning Mania."""
