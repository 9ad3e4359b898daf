from pathlib import Path

import pandas as pd
import pytest
from forecasts import by_seed

import mmkit


@pytest.fixture
def bracket_after(simulated):
    """The bracket after rows of Season, Winner and Loser, in which a seed stands for its team."""
    league = simulated["men"]
    names = {seed: league.names[team] for seed, team in league.field(2016).seeds.items()}

    def bracket_after(*rows):
        table = pd.DataFrame(rows, columns=["Season", "Winner", "Loser"]).replace(names)
        return mmkit.bracket(by_seed(simulated, 2016), simulated, results=table)

    return bracket_after


def test_each_row_is_used_or_named(bracket_after, simulated):
    game = (2016, "W09", "W08")
    bracket = bracket_after(game, game, (2015, "A", "B"), (2016, None, None))
    assert bracket.results == {"R1W8": simulated["men"].field(2016).seeds["W09"]}
    assert [notice for notice in bracket.notices if "left out" in notice] == [
        "the DataFrame: left out row 5: no result yet.",
        "the DataFrame: left out row 4: the forecast is about another season or gender.",
        "the DataFrame: left out row 3: an earlier row has this game.",
    ]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([(2016, "Qq", "W08"), (2016, "W01", "Zz")], "(?s)rows 2, 3.*\nQq,.*\nZz,"),
        ([(2016, "W09", None)], "row 2: Loser needs a team"),
        ([(2016, "#N/A", "#N/A")], "row 2: Winner holds a spreadsheet's error"),
        ([(2015, "W09", "W08")], "not about the men's 2015 season"),
    ],
)
def test_a_faulty_row_is_refused(bracket_after, rows, cause):
    with pytest.raises(mmkit.MmkitError, match=cause):
        bracket_after(*rows)


def test_a_file_named_for_the_other_gender_is_refused(simulated):
    Path("womensResults.csv").write_text("Winner,Loser\nAlderbrook,Bramstead\n")
    with pytest.raises(mmkit.MmkitError, match="not about the women's 2016 season"):
        mmkit.bracket(by_seed(simulated, 2016), simulated, results="womensResults.csv")
