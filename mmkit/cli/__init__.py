"""The `mmkit` command. A subcommand's module is imported only when it runs."""

from __future__ import annotations

import logging
from importlib import import_module
from typing import Any

import click

from mmkit import __version__
from mmkit.errors import MmkitError
from mmkit.notes import gathering

COMMANDS = {
    # The name of each: its module, and its line in `mmkit --help`.
    "submit": ("entry", "Forecast a season; write the submission and its report."),
    "score": ("submissions", "Check and score anybody's submissions."),
    "explain": ("experiments", "Show the ratings, one team or one matchup, with the reasons."),
    "entries": ("entry", "List your entries, the earlier ones too."),
    "compare": ("submissions", "Show where two submissions differ."),
    "blend": ("submissions", "Write the weighted mean of submissions."),
    "gamble": ("entry", "Turn a submission into the one likeliest to win a Kaggle prize."),
    "backtest": ("experiments", "Compare recipes, models and submissions over past seasons."),
    "experiments": ("experiments", "Rank every recipe that has been backtested; compare some."),
    "recipes": ("experiments", "List the installed recipes, or print any recipe as TOML."),
    "tune": ("tuning", "Run a longer, resumable search for one model."),
    "models": ("tuning", "List, show and compare tuned models."),
    "audit": ("data", "Find tournament results hidden in outside ratings."),
    "decontaminate": ("data", "Take tournament results out of outside ratings."),
    "bracket": ("submissions", "Advancement odds and picks from a submission."),
    "pool": ("submissions", "Find the entry most likely to win a pool."),
    "plugins": ("plugins", "List, start and test plugins."),
    "data": ("data", "Describe, download or simulate the data."),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _ = COMMANDS[cmd_name]
        command: click.Command = getattr(import_module(f"mmkit.cli.{module}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, line) for name, (_, line) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        log = logging.getLogger("mmkit")
        log.disabled = True  # warnings are printed with the result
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
