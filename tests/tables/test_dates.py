"""Dates in cells, and the season and gender of a table's rows."""

from datetime import date
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mmkit


def sheet_of(*cells):
    return mmkit.read_sheet(pd.DataFrame({"Team": "Elm", "Date": cells}), {"Date": ()})


def days(*cells):
    return sheet_of(*cells).dates("Date", 2026).dt.strftime("%Y-%m-%d").fillna("").tolist()


@pytest.mark.parametrize(
    "cell",
    [
        "3/20",
        "20/3",
        "3/20/26",
        "20.03.2026",
        "20.03.",
        "03-20-2026",
        "2026/03/20",
        20260320,
        46101,
        "20-Mar",
        "Fri, March 20th",
        "Fri 3/20 7:10 PM ET",
        "2026-03-20 00:00:00",
        "2026-03-21T01:25:00Z",
    ],
)
def test_spellings_of_one_day(cell):
    assert days(cell, None) == ["2026-03-20", ""]


@given(
    st.dates(date(2025, 11, 1), date(2026, 4, 30)),
    st.sampled_from(
        ["%Y-%m-%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%y", "%m/%d", "%b %d", "%d %B %Y", "%Y%m%d"]
    ),
)
def test_one_plain_date_settles_the_column(day, form):
    assert days(day.strftime(form), date(2026, 3, 20).strftime(form)) == [str(day), "2026-03-20"]


def test_only_one_reading_may_fall_in_the_playing_season():
    assert days("4/6") == days("6/4") == ["2026-04-06"]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("03/04/2026", "day or its month"),
        ("soon", "not a date"),
        (322, "not a date"),
        ("#N/A", "not a date"),
    ],
)
def test_a_doubtful_date_is_refused(cell, cause):
    with pytest.raises(mmkit.MmkitError, match=f"row 2.*{cause}"):
        days(cell)


def test_a_date_gives_its_season_if_it_has_a_year():
    sheet = sheet_of("11/20/2015", "3/17/16", "3/20")
    assert mmkit.seasons_of(sheet, 2019).tolist() == [2016, 2016, 2019]
    with pytest.raises(mmkit.MmkitError, match="row 3: Date needs a year"):
        mmkit.seasons_of(sheet_of("2016-03-17", "3/20"))


def test_a_files_name_gives_its_gender_unless_an_option_does():
    Path("odds-women-2016.csv").write_text("Team\nElm\n")
    sheet = mmkit.read_sheet("odds-women-2016.csv", {"Team": ()})
    assert mmkit.genders_of(sheet, "Team").item() == "women"
    assert mmkit.genders_of(sheet, "Team", "men").item() == "men"


GENDER_IN_NAME = {
    **dict.fromkeys(["mensTitleOdds2026", "TitleOddsMen", "NCAAMensOdds", "mensodds"], "men"),
    **dict.fromkeys(["MBBodds", "ncaam_2026", "Men's odds", "odds2026men"], "men"),
    **dict.fromkeys(["womensTitleOdds", "titleoddswomen", "WBBOdds", "NCAAW-2026"], "women"),
    **dict.fromkeys(["tournaments", "Dimensions", "mentions", "ncaawinners", "MenAndWomen"], None),
}


@pytest.mark.parametrize(("name", "gender"), GENDER_IN_NAME.items())
def test_a_runs_gender_counts_only_where_the_name_has_none(name, gender):
    Path(f"{name}.csv").write_text("Team\nElm\n")
    sheet = mmkit.read_sheet(f"{name}.csv", {"Team": ()})
    for default in ("men", "women"):
        assert mmkit.genders_of(sheet, "Team", default=default).item() == (gender or default)
