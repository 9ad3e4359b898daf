"""An audit's numbered steps, followed to the letter."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from forecasts import without

import mmkit


def power(league, seasons, with_tournament):
    tables = []
    for season in seasons:
        games = league.table("games", season)
        if with_tournament:
            games = pd.concat([games, league.table("tourney_games", season)])
        prior = pd.Series(0.0, league.names.index)
        ratings = mmkit.rate_teams(games, games.WScore - games.LScore, prior, penalty=1)
        tables.append(pd.DataFrame({"Season": season, "Team": league.names, "Power": ratings}))
    return pd.concat(tables)


@pytest.mark.parametrize("past", [range(2012, 2016), [2015]], ids=["history", "one season"])
def test_the_steps_lead_to_a_forecast_with_this_seasons_ratings(cli, small, past):
    league = small["men"]
    mmkit.write_data(without(small, lambda table: table.Season == 2016), "my data")
    power(league, past, with_tournament=True).to_csv("my ratings.csv", index=False)
    printed = cli("audit", "my ratings.csv", "--data", "my data").stdout
    assert "Save them as `ratings-2016.csv`" in printed

    power(league, [2016], with_tournament=False).to_csv("ratings-2016.csv", index=False)
    if recipe := re.search(r"lines as `(.*?)`:\n(.*?)\n\d\. ", printed, re.DOTALL):
        Path(recipe[1]).write_text(recipe[2])
    commands = [shlex.split(line) for line in printed.splitlines() if line.startswith("mmkit ")]
    assert [words[1] for words in commands] == ["audit", "submit", "decontaminate"]
    for words in commands:
        cli(*words[1:])

    (entry,) = Path("submissions").iterdir()
    plain = mmkit.forecast(2016, "my data").forecast.table.Pred
    assert (mmkit.read_forecast(entry / "submission.csv").table.Pred - plain).abs().max() > 1e-3


def test_after_the_datas_last_tournament_the_steps_are_for_the_next(small):
    text = str(mmkit.audit(power(small["men"], [2016], with_tournament=True), small))
    assert "1. Save your table as `ratings.csv`" in text
    assert "mmkit data download" in text
    assert "mmkit submit --season 2017" in text


def test_of_this_seasons_columns_the_overall_rating_is_chosen(small):
    table = power(small["men"], [2016], with_tournament=False)
    table.insert(2, "Noise", np.random.default_rng(0).normal(size=len(table)))
    table.insert(2, "Rank", table.Power.rank(ascending=False))
    text = str(mmkit.audit(table, without(small, lambda table: table.Season == 2016)))
    assert re.search(r'columns = \[\s*"Power",?\s*\]', text)
