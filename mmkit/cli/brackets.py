"""The commands for brackets: `bracket` and `pool`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import mmkit
from mmkit.brackets.bracket import Bracket
from mmkit.brackets.tree import Picks
from mmkit.cli import options
from mmkit.cli.options import numbers, tournament
from mmkit.cli.output import show
from mmkit.data.conventions import parse_genders
from mmkit.kaggle.submissions import read_forecast
from mmkit.loading.load import load_data
from mmkit.report.brackets import bracket_page
from mmkit.report.contests import pool_page

STAGE_KEYS = ("round_of_64", "round_of_32", "sweet_16", "elite_8", "final_4", "final", "champion")


@click.command("bracket")
@tournament
@click.option(
    "--picks",
    type=click.Choice(["best", "favourites"]),
    default="best",
    help="Which to draw and list.",
)
def bracket(
    file: Path,
    data: tuple[Path, ...] | None,
    gender: str | None,
    picks: str,
    report: Path | None,
    as_json: bool,
    **rest: Any,
) -> None:
    """Give each team's exact chance of reaching each round, and fill in a bracket, from a submission."""
    forecast = read_forecast(file)
    dataset = load_data(data, teams=forecast.table.TeamA)
    genders = [each for each in forecast.genders if each in parse_genders(gender or "both")]
    # A named team belongs to one tournament, so the user must then choose it.
    several = genders and not rest["locks"] and not rest["won"]
    brackets = [
        mmkit.bracket(forecast, dataset, gender=each, **rest)
        for each in (genders if several else [gender])
    ]
    summaries = {each.gender: _summary(each) for each in brackets} if as_json else {}
    summary = (
        summaries[brackets[0].gender]
        if len(summaries) == 1
        else summaries | {"simulated": dataset.simulated}
    )
    show(bracket_page(brackets, picks), summary if as_json else None, report)


def describe(bracket: Bracket) -> dict[str, Any]:
    return {
        "season": bracket.season,
        "gender": bracket.gender,
        "simulated": bracket.league.simulated,
    }


def describe_picks(bracket: Bracket, picks: Picks) -> dict[str, Any]:
    sheet = bracket.sheet(picks).rename(columns={"TeamIDs": "team_ids"}).rename(columns=str.lower)
    return {
        "champion": bracket.label(picks[-1]),
        "expected_points": bracket.expected(picks),
        "points": bracket.earned(picks) if bracket.played else None,
        "picks": sheet.to_dict("records"),
    }


def _summary(bracket: Bracket) -> dict[str, Any]:
    teams = bracket.advancement.reset_index().set_axis(
        ["team_id", "team", "seed", *STAGE_KEYS], axis=1
    )
    picks = {name: describe_picks(bracket, picks) for name, picks in bracket.picks.items()}
    return describe(bracket) | {"teams": teams.to_dict("records")} | picks


@click.command("pool")
@tournament
@click.option(
    "--entries",
    "--size",
    default=100,
    show_default=True,
    help="The size of the pool, with your entry.",
)
@numbers("--payout", "1", "Prizes from first place down.")
@click.option("--shares", type=options.PATH, help="The public's pick shares. [default: by seed]")
@click.option("--effort", default=1.0, show_default=True, help="Scales the number of simulations.")
@click.option("--seed", default=0, show_default=True, help="For the random numbers.")
def pool(file: Path, report: Path | None, as_json: bool, **rest: Any) -> None:
    """Find the entry most likely to win a pool, from a submission."""
    found = mmkit.pool(file, **rest)
    summary = describe(found.bracket)
    summary |= {key: getattr(found, key) for key in ("entries", "payout", "rivals", "simulations")}
    for name, picks in found.picks.items():
        summary[name] = asdict(found.prospects[name]) | describe_picks(found.bracket, picks)
    show(pool_page(found), summary if as_json else None, report)
