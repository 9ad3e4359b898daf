from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from outside_tables import KEY, miss, ratings, save

import mmkit
from mmkit import MmkitError, read_outside
from mmkit.notes import gathering
from mmkit.outside.audit import Auditor
from mmkit.outside.reading import write_outside
from mmkit.outside.repair import OutsideTable
from mmkit.recipes.schema import OutsideSpec, Step
from mmkit.tables.scope import season_in


@pytest.fixture
def men(simulated):
    return simulated["men"]


@pytest.fixture(scope="module")
def registry():
    return mmkit.Registry()


def read(league, text, name="ratings-2016.csv", **options):
    Path(name).write_text(text)
    return read_outside(name, league, **options).table.to_numpy().tolist()


@pytest.mark.parametrize(
    ("label", "season"),
    [
        *[
            ("2016", 2016),
            ("2016.0", 2016),
            ("sr-2015-16.csv", 2016),
            ("2015/2016", 2016),
            ("1999-00", 2000),
        ],
        *[
            ("net 2016-03-13", 2016),
            ("20151201", 2016),
            ("2016/03/17", 2016),
            ("all-2003-2024.csv", None),
            ("summary16", None),
        ],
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
    names = [men.names[men.field(season).teams[season % 2]] for season in (2015, 2016)]
    for season, name in zip((2015, 2016), names, strict=True):
        table.loc[(table.Season == season) & (table.Team == name), "Team"] = f"{name} Univ"
    with pytest.raises(
        MmkitError, match=rf"no row for {names[0]} \(2015\), {names[1]} \(2016\)"
    ) as error:
        mmkit.audit(table, simulated)
    Path("aliases.csv").write_text(str(error.value)[str(error.value).index("Alias,Team") :])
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
def test_written_headings_are_not_formulas_and_read_back(men, mark, values):
    table = pd.DataFrame({"Season": 2016, "TeamID": [50001, 50002], f"{mark}1+1": values})
    assert write_outside(table, "out.csv").read_text().startswith(f"Season,TeamID,'{mark}1+1\n")
    pd.testing.assert_frame_equal(read_outside("out.csv", men).table, table)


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


def prepare(table, league, registry, target=2016, spec=None, later=False, **options):
    spec = OutsideSpec("mine", [save(table)], **spec or {})
    with gathering() as notes:
        prepared = OutsideTable(spec, league, registry, **options).for_season(target, later)
    return SimpleNamespace(table=prepared, notices=notes.notices[::-1], warnings=notes.warnings)


def test_training_seasons_are_repaired_without_being_asked(men, registry):
    table = ratings(men, clean=[2013, 2016], leaky=[2014, 2015, 2017])
    given = read_outside(save(table), men).table
    prepared = prepare(table, men, registry)
    assert list(prepared.table) == [*KEY, "Power", "Rank"]
    assert "clean in 2013, 2016; repaired by replay in 2014-2015" in prepared.notices[0]
    assert "outcome in disguise: W" in prepared.notices[1]
    assert not prepared.warnings
    truth = read_outside(save(ratings(men, [2014, 2015])), men).table
    assert miss(prepared.table, truth, men, "Power") < 0.3 * miss(given, truth, men, "Power")
    for season in (2013, 2016):
        assert (
            prepared.table.query(f"Season == {season}").Power
            == given.query(f"Season == {season}").Power
        ).all()
    assert prepared.table.Season.max() == 2016


def test_a_contaminated_target_and_a_named_outcome_are_refused(men, registry):
    with pytest.raises(MmkitError, match="contaminated in 2016"):
        prepare(ratings(men, [2015], [2016]), men, registry, spec={"columns": ["power"]})
    with pytest.raises(MmkitError, match="W is the outcome in disguise"):
        prepare(ratings(men, [2016], [2015]), men, registry, spec={"columns": ["Power", "w"]})


def test_a_doubtful_season_of_a_leaky_table_is_neither_trained_on_nor_forecast(men, registry):
    table = ratings(men, [2017], [2014, 2015, 2016])[["Season", "Team", "Power"]]
    table["Power"] += (table.Season == 2015) * 3 * (table.index * 7 % 5)
    prepared = prepare(table, men, registry, target=2017)
    assert "left out as doubtful in 2015" in prepared.notices[0]
    assert 2015 not in prepared.table.Season.to_numpy()
    with pytest.raises(MmkitError, match="may well be contaminated in 2015"):
        prepare(table, men, registry, target=2015)


@pytest.mark.parametrize("method", ["replay", "model-1"])
def test_the_result_does_not_depend_on_the_targets_tournament_or_later(men, registry, method):
    spec = {"decontaminate": Step(method)}
    table = ratings(men, [2016], [2014, 2015, 2017])
    table["New"] = table.Power.where(table.Season == 2017)
    whole = prepare(table, men, registry, spec=spec, later=True).table
    before = men.edited(
        lambda name, rows: rows[rows.Season < 2016] if name.startswith("tourney") else rows
    )
    then = prepare(table[table.Season <= 2016], before, registry, spec=spec)
    pd.testing.assert_frame_equal(whole[whole.Season <= 2016], then.table)
    assert "could not be audited for 2016" in then.warnings[0]
    assert (whole.Power != table.Power)[table.Season == 2017].mean() > 0.9


def test_later_seasons_show_that_a_table_was_saved_after_the_tournament(men, registry):
    table = ratings(men, [2016, 2017], [2014, 2015])[["Season", "Team", "Power"]]
    before = men.edited(
        lambda name, rows: rows[rows.Season < 2016] if name.startswith("tourney") else rows
    )
    with pytest.raises(MmkitError, match="may well be contaminated in 2016"):
        prepare(table, before, registry)


def test_leaky_figures_need_asking_for_and_are_labelled(men, registry):
    table, spec = ratings(men, leaky=[2015, 2016]), {"decontaminate": Step("none")}
    with pytest.raises(MmkitError, match="cannot go untreated"):
        prepare(table, men, registry, spec=spec)
    prepared = prepare(table, men, registry, spec=spec, allow_leaks=True)
    assert prepared.warnings[0].startswith("LEAKY")
    assert prepared.table[["Power", "W"]].to_numpy() == pytest.approx(
        table[["Power", "W"]].to_numpy()
    )


def test_the_other_genders_ratings_do_not_pass_silently(simulated, men, registry):
    table = ratings(men, [2015, 2016])
    assert "other gender's" in prepare(table, simulated["women"], registry).warnings[0]
    with pytest.raises(MmkitError, match="follows the men's results"):
        prepare(table, simulated["women"], registry, other=men)


def test_a_table_without_history_passes_less_its_round_column(men, registry):
    table = ratings(men, [2016])[["Season", "Team", "Power"]]
    table["Round"] = table.Team.map(mmkit.FinishedSeason.of(men, 2016).rounds.rename(men.names))
    prepared = prepare(table, men, registry).table
    assert list(prepared) == [*KEY, "Power"]
    assert prepared.Power.to_numpy() == pytest.approx(table.Power.to_numpy())
    assert prepare(table, men, registry, target=2015).table.empty


def test_a_backtest_reads_the_table_and_examines_each_season_once(men, registry, monkeypatch):
    examined, examine = [], Auditor._examine
    monkeypatch.setattr(
        Auditor, "_examine", lambda self, year: examined.append(year) or examine(self, year)
    )
    file = save(ratings(men, [2014, 2015, 2016]))
    table = OutsideTable(OutsideSpec("mine", [file]), men, registry)
    Path(file).unlink()
    assert [table.for_season(target).Season.max() for target in (2016, 2015)] == [2016, 2015]
    assert examined == [2014, 2015, 2016]


def test_forecasts_and_decontaminate_keep_the_same_columns_for_the_same_reasons(
    simulated, men, registry
):
    table = ratings(men, [2016], [2014, 2015])
    table["Budget"] = np.random.default_rng(0).normal(size=len(table))
    prepared, repaired = (
        prepare(table, men, registry),
        mmkit.decontaminate("ratings.csv", data=simulated),
    )
    assert list(prepared.table) == list(repaired.table)[:-1] == [*KEY, "Power", "Rank"]
    left_out = {notice for notice in prepared.notices if "left out as" in notice}
    assert len(left_out) == 2
    assert left_out <= set(repaired.notices)
