import numpy as np
import pandas as pd
import pytest
from forecasts import by_seed

import mmkit
from mmkit.brackets.by_round import read_shares
from mmkit.notes import gathering

ROUNDS = ["Round of 64", "Round of 32", "Sweet 16", "Elite 8", "Final 4", "Championship Game"]


def even_bracket(data, season):
    teams = np.sort(data["men"].field(season).teams)
    ids = [f"{season}_{a}_{b}" for a in teams for b in teams if a < b]
    return mmkit.bracket(mmkit.read_forecast(pd.DataFrame({"ID": ids, "Pred": 0.5})), data)


@pytest.fixture(scope="module")
def bracket(simulated):
    return even_bracket(simulated, 2016)


@pytest.fixture
def table(bracket):
    """Every game is a toss-up, so a place wins round r with a chance of 2 ** -r."""
    teams = [bracket.label(place) for place in range(64)]
    shares = {name: 0.5**number for number, name in enumerate(ROUNDS, 1)}
    return pd.DataFrame({"Team": teams, **shares})


def assert_even(shares):
    assert shares == pytest.approx(np.tile(0.5 ** np.arange(1, 7), (64, 1)).T, abs=1e-3)


def test_espns_table_is_known_by_its_cells_whatever_its_headings(bracket, table):
    names = bracket.tree.lines.astype(str) + (" " + table.Team)
    cells = {heading: names + table[heading].map(" - {:.1%}".format) for heading in ROUNDS}
    assert_even(read_shares(pd.DataFrame(cells), bracket))


def test_a_place_may_go_by_its_seed(bracket, table):
    assert_even(read_shares(table.assign(Team=bracket.tree.places), bracket))


def test_unused_columns_refuse_nothing(bracket, table):
    lopsided = [0.9] * 32 + [0.1] * 32  # adds up like round 1, though not game by game
    extras = {"Seed": "16a", "Net": range(-32, 32), "Luck": ["#REF!", *[9] * 63], "Form": lopsided}
    assert_even(read_shares(table.assign(**extras), bracket))


def test_the_user_chooses_between_two_columns_for_a_round(bracket, table):
    table.assign(Yesterday=0.45).rename(columns={"Team": "player"}).to_csv("shares.csv")
    with pytest.raises(mmkit.MmkitError, match=r"no column for Team.*'player'"):
        read_shares("shares.csv", bracket)
    with pytest.raises(mmkit.MmkitError, match=r"several .*@Round1="):
        read_shares("shares.csv@Team=player", bracket)
    assert_even(read_shares("shares.csv@Team=player@Round1=RoundOf64", bracket))


def test_another_seasons_rows_are_named(bracket, table):
    both = pd.concat([table.head(1).assign(Year=2015), table.assign(Year=2016)])
    with gathering() as notes:
        assert_even(read_shares(both, bracket))
    assert notes.notices == ["the DataFrame: left out row 2: not about the men's 2016 tournament."]


def test_an_error_cell_is_no_share_of_zero(simulated, table):
    table["Final 4"] = ["#N/A", *table["Final 4"][1:]]
    with pytest.raises(mmkit.MmkitError, match=r"row 2: Final 4 holds a spreadsheet's error"):
        mmkit.pool(by_seed(simulated, 2016), simulated, shares=table)


def test_all_unmatched_teams_come_with_guesses_from_the_field(simulated, table):
    meant = table.Team[~table.Team.str.contains("/")][:7]
    table.loc[meant.index, "Team"] += " U"
    with pytest.raises(mmkit.MmkitError) as refusal:
        mmkit.pool(by_seed(simulated, 2016), simulated, shares=table)
    assert str(refusal.value).splitlines()[1:] == [
        "Alias,Team",
        *(f"{team} U,{team}" for team in meant),
    ]


@pytest.mark.parametrize("case", ["shares-sd-state-2024.csv", "shares-long-headings-2024.csv"])
def test_tables_of_real_teams_are_read(real_data, kaggle, case):
    assert_even(read_shares(real_data / "cases" / case, even_bracket(kaggle, 2024)))
