"""The weighted mean of submissions, against odds worked by hand."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mmkit


def table(*chances, first=1102):
    """A submission with team 1101's chances against teams numbered from `first`."""
    ids = [f"2016_1101_{first + number}" for number in range(len(chances))]
    return pd.DataFrame({"ID": ids, "Pred": chances})


def blended(*tables, weights=None):
    return mmkit.blend(tables, weights).forecast.table.Pred.tolist()


def test_odds_are_averaged_geometrically_by_id_in_the_first_files_order(cli):
    table(0.8, 0.5)[::-1].to_csv("a.csv", index=False)
    table(0.5, 1 / 28).to_csv("b.csv", index=False)
    blend = ("blend", "a.csv", "b.csv", "--out", "c.csv")
    printed = json.loads(cli(*blend, "--weights", "2,1", "--json").stdout)

    # Odds of 1 and 1/27 give 1/3; odds of 4 and 1 give 4 ** (2/3) = 2.519842.
    written = Path("c.csv").read_text()
    assert written == "ID,Pred\n2016_1101_1103,0.250000\n2016_1101_1102,0.715896\n"
    assert [member["weight"] for member in printed["members"]] == pytest.approx([2 / 3, 1 / 3])

    assert "earlier" in cli(*blend).stderr
    assert "0.715896" in next(Path("earlier").glob("*/c.csv")).read_text()


def test_only_unanimous_certainty_stays_certain():
    result = mmkit.blend([table(1, 0, 1, 1), table(1, 0, 0, 0.999999)])
    assert result.forecast.table.Pred.tolist() == [1, 0, 0.5, 0.999999]
    assert "0 or 1 in 1 of the rows" in result.warnings[0]


def test_a_row_that_some_lack_is_the_blend_of_the_rest_and_is_named():
    result = mmkit.blend([table(0.2, 0.9), table(0.1, 0.7, first=1103)])
    assert result.forecast.table.Pred.tolist() == [0.2, 0.5, 0.7]
    assert "2016_1101_1104" in result.warnings[0]
    assert blended(table(0.2), table(1.0, 0.5), weights=[3, 0]) == [0.2]


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0.01, 100)), min_size=2, max_size=4))
def test_a_blend_lies_among_its_members_and_treats_both_teams_alike(members):
    chances, weights = np.array(members).T
    pairs = pd.DataFrame({"Season": 2016, "TeamA": 1, "TeamB": [2, 3]})
    forecasts = [mmkit.Forecast(pairs.assign(Pred=[chance, 1 - chance])) for chance in chances]
    forward, backward = blended(*forecasts, weights=weights)
    assert chances.min() - 1.1e-6 <= forward <= chances.max() + 1.1e-6
    assert forward + backward == pytest.approx(1, abs=2e-6)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a.csv", "at least two"),
        ("a.csv a.csv --weights 1", "one weight for each"),
        ("a.csv a.csv --weights 2,-1", "not negative"),
        ("a.csv a.csv --weights 0,0", "above 0"),
        ("a.csv a.csv --weights nan,1", "finite"),
        ("a.csv a.csv --weights 3:2", "not a valid float"),
        ("a.csv other.csv", "shares no ID"),
    ],
)
def test_a_blend_that_makes_no_sense_is_refused(cli, arguments, cause):
    table(0.5).to_csv("a.csv", index=False)
    table(0.5, first=1200).to_csv("other.csv", index=False)
    assert cause in cli("blend", *arguments.split(), "--out", "c.csv", fails=True).stderr
    assert not Path("c.csv").exists()


def test_two_files_share_all_the_weight_where_a_third_lacks_a_row():
    result = mmkit.blend([table(0.5, 0.5), table(0.5, 0.9), table(0.5)])
    # Odds of 1 and 9 give 3.
    assert result.forecast.table.Pred.tolist() == [0.5, 0.75]
    assert result.members.distance.tolist() == pytest.approx([0.25 / 2, 0.15 / 2, 0])
