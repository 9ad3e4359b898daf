from pathlib import Path

import pandas as pd
import pytest

import mmkit
from mmkit.brackets.results import with_results
from mmkit.notes import gathering


@pytest.fixture
def read(simulated):
    """Gives the games read from rows of Season, Winner and Loser, in which a seed stands for its team."""
    league = simulated["men"]
    names = {seed: league.names[team] for seed, team in league.field(2016).seeds.items()}
    forecast = mmkit.read_forecast(pd.DataFrame({"ID": ["2016_50001_50002"], "Pred": 0.5}))

    def read(*rows):
        table = pd.DataFrame(rows, columns=["Season", "Winner", "Loser"]).replace(names)
        games = with_results(simulated, table, forecast)["men"].table("tourney_games", 2016)
        return games[["WTeamID", "LTeamID"]].map(league.field(2016).labels.get).to_numpy().tolist()

    return read


def test_each_row_is_used_or_named(read):
    with gathering() as notes:
        games = read(
            (2016, "W09", "W08"), (2016, "W09", "W08"), (2015, "A", "B"), (2016, None, None)
        )
    assert games == [["W09", "W08"]]
    assert [notice.removeprefix("the DataFrame: left out ") for notice in notes.notices] == [
        "row 5: no result yet.",
        "row 4: the forecast is about another season or gender.",
        "row 3: an earlier row has this game.",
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
def test_a_faulty_row_is_refused(read, rows, cause):
    with pytest.raises(mmkit.MmkitError, match=cause):
        read(*rows)


def test_a_file_named_for_the_other_gender_is_refused(simulated):
    forecast = mmkit.read_forecast(pd.DataFrame({"ID": ["2016_50001_50002"], "Pred": 0.5}))
    Path("womensResults.csv").write_text("Winner,Loser\nAlderbrook,Bramstead\n")
    with pytest.raises(mmkit.MmkitError, match="not about the women's 2016 season"):
        with_results(simulated, "womensResults.csv", forecast)
