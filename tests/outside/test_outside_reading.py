"""Outside ratings are read as they were downloaded."""

from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from outside_tables import ratings, save

import mmkit
from mmkit import MmkitError, read_outside
from mmkit.outside.reading import write_outside
from mmkit.tables.dates import season_in


@pytest.fixture
def men(simulated):
    return simulated["men"]


def read(league, text, name="ratings-2016.csv", **options):
    Path(name).write_text(text)
    return read_outside(name, league, **options).table.to_numpy().tolist()


@pytest.mark.parametrize(
    ("label", "season"),
    [
        ("2016", 2016),
        ("2016.0", 2016),
        ("sr-2015-16.csv", 2016),
        ("2015/2016", 2016),
        ("1999-00", 2000),
        ("net 2016-03-13", 2016),
        ("20151201", 2016),
        ("2016/03/17", 2016),
        ("all-2003-2024.csv", None),
        ("summary16", None),
    ],
)
def test_seasons_in_labels(label, season):
    assert season_in(label) == season


def test_the_season_comes_from_a_column_an_option_or_the_file_name(men):
    assert read(men, "Team,R\nAlderbrook,1\n") == [[2016, 50001, 1]]
    assert read(men, "Team,R\nAlderbrook,1\n", "ratings.csv", season=2014) == [[2014, 50001, 1]]
    with pytest.raises(MmkitError, match=r"no rows .* in 2014"):
        read(men, "Team,R\nAlderbrook,1\n", season=2014)
    text = "Year,School,R\n2011-12,Alderbrook,1\n2012-13,Alderbrook,2\n"
    assert read(men, text) == [[2012, 50001, 1], [2013, 50001, 2]]
    assert read(men, text, season=2013) == [[2013, 50001, 2]]
    with pytest.raises(MmkitError, match="which season"):
        read(men, "Team,R\nAlderbrook,1\n", "ratings.csv")


def test_a_set_of_files_shares_its_columns_whatever_their_case(men):
    Path("r2015.csv").write_text("Team,Power\nAlderbrook,1.5\n")
    Path("r2016.csv").write_text("TEAM;POWER\nALDERBROOK;2,5\n")
    assert read_outside("r*.csv", men).table.to_dict("list") == {
        "Season": [2015, 2016],
        "TeamID": [50001, 50001],
        "Power": [1.5, 2.5],
    }


def test_ids_and_a_gender_column_pick_one_genders_rows(simulated):
    for text in ("TeamID,R\n50001,1\n70001,2\n", "Team,Gender,R\nAlderbrook,M,1\nAlderbrook,W,2\n"):
        assert read(simulated["men"], text) == [[2016, 50001, 1]]
        assert read(simulated["women"], text) == [[2016, 70001, 2]]
    with pytest.raises(MmkitError, match="no rows for women's"):
        read(simulated["women"], "TeamID,Team,R\n50001,Alderbrook,1\n")


def test_another_sites_ids_give_way_to_names(men):
    assert read(men, "TeamID,Team,R\n2,Alderbrook,1\n") == [[2016, 50001, 1]]


def test_two_headings_quoted_as_one_are_split_and_other_surplus_cells_refused(men):
    Path("t2016.csv").write_text('team,"Fun Rk, adjt"\nAlderbrook,195,70.3\n')
    assert read_outside("t2016.csv", men).numbers.iloc[0].to_dict() == {"Fun Rk": 195, "adjt": 70.3}
    with pytest.raises(MmkitError, match="more cells than the header"):
        read(men, "Team,A,B\nAlderbrook,1,5,2\n")


def test_a_stray_word_among_numbers_is_reported(men):
    table = ratings(men, [2016]).astype(str)
    table.loc[3, "Power"] = "n0ne"
    with pytest.raises(MmkitError, match="row 5: Power is not a number"):
        read_outside(save(table), men)


@pytest.mark.parametrize("cell", ["(2.5)", "2.5-"])
def test_an_accountants_minus_does_not_turn_a_rating_into_text(men, cell):
    with pytest.raises(MmkitError, match="row 3: R is not a number"):
        read(men, f"Team,R,S\nAlderbrook,1.5,1\nDundale,{cell},2\n")


def test_two_rows_for_one_team_are_an_error(men):
    with pytest.raises(MmkitError, match=r"Alderbrook has two rows for 2016.*row 2.*row 3"):
        read(men, "Team,R\nAlderbrook,1\nALDERBROOK 4,2\n")


def test_unmatched_names_of_every_season_come_in_one_error_as_an_aliases_file(simulated, men):
    table = ratings(men, [2015, 2016])
    first = men.names[men.field(2015).teams[1]]
    second = men.names[men.field(2016).teams[0]]
    table.loc[(table.Season == 2015) & (table.Team == first), "Team"] = f"{first} Univ"
    table.loc[(table.Season == 2016) & (table.Team == second), "Team"] = f"{second} Univ"
    both = rf"no row for {first} \(2015\), {second} \(2016\)"
    with pytest.raises(MmkitError, match=both) as error:
        mmkit.audit(table, simulated)

    message = str(error.value)
    Path("aliases.csv").write_text(message[message.index("Alias,Team") :])
    assert mmkit.audit(table, simulated, aliases="aliases.csv").having("clean") == [2015, 2016]


def test_a_bad_cell_refuses_only_a_column_in_use(men):
    table = ratings(men, [2016]).astype(str)
    table.loc[3, "Rank"] = "#N/A"
    assert list(read_outside(table, men, columns="power").numbers) == ["Power", "W"]
    for columns in ([], ["Rank"]):
        with pytest.raises(MmkitError, match=r"row 5: Rank.*#N/A"):
            read_outside(table, men, columns=columns)


def test_play_in_seeds_flags_and_thousands_are_read(men):
    assert read(men, "Team;team_seed;Host\nAlderbrook;16a;TRUE\n") == [[2016, 50001, 16, 1]]
    assert read(men, "Team;Elo;R\nAlderbrook;1,850;0.5\n") == [[2016, 50001, 1850, 0.5]]


def test_columns_can_be_named_after_a_pattern(men):
    Path("r2016.csv").write_text("Alderbrook,1.5,7,x\n")
    found = read_outside("r*.csv@Team=1@Power=2", men).table
    assert found.to_dict("list") == {"Season": [2016], "TeamID": [50001], "Power": [1.5]}


@given(st.sampled_from("=+-@"), st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=2))
def test_written_headings_are_not_formulas_and_read_back(men, sign, values):
    table = pd.DataFrame({"Season": 2016, "TeamID": [50001, 50002], f"{sign}1+1": values})
    written = write_outside(table, Path("out.csv"))
    assert written.read_text().startswith(f"Season,TeamID,'{sign}1+1\n")
    pd.testing.assert_frame_equal(read_outside(written, men).table, table)


@pytest.mark.parametrize(
    ("file", "season", "team", "column", "value"),
    [
        ("cbb.csv", 2016, "North Carolina", "ADJOE", 123.3),
        ("kenpom-page-2003-2024.csv", 2003, "Kentucky", "AdjD", 87.4),
        ("kenpom-pre.csv", 2006, "Duke", "AdjEM", 28.5656),
        ("moore.xlsx", 2002, "Duke", "PR", 102.2),
        ("sports-reference-2015-16.csv", 2016, "Air Force", "SRS", -5.51),
        ("summary16_pt.csv", 2016, "Florida A&M", "AdjOE", 83.558),
        ("torvik-2019.csv", 2019, "Virginia", "adjt", 59.2465),
        ("torvik-2024.csv", 2024, "Houston", "adjt", 63.4388),
    ],
)
def test_real_files_read_as_they_are(real_data, kaggle, file, season, team, column, value):
    outside = read_outside(real_data / "ratings" / file, kaggle["men"])
    outside.require_fields(kaggle["men"], outside.seasons)
    assert outside.unmatched.empty
    team = outside.names.match(pd.Series([team]))[0]
    assert outside.numbers.loc[(season, team), column] == pytest.approx(value, abs=1e-4)
