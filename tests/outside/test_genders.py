"""An outside table's gender comes from the table, its name or the run."""

import json
from pathlib import Path

import pandas as pd
import pytest
from outside_tables import DEADLINE, FINAL, KEY, said, save, saved_after, verdicts

import mmkit

SEASONS = range(2014, 2017)  # the fewest that can train a model
MODEL = {"features": "seed", "models": "logistic", "trials": 0, "first_season": 2014}


@pytest.fixture(scope="module")
def tables(small):
    """Each gender's clean ratings, with both IDs and names."""
    found = {}
    for gender, league in small.leagues.items():
        table = pd.concat(saved_after(league, season, DEADLINE) for season in SEASONS)
        found[gender] = table[[*KEY, "Power"]].assign(Team=table.TeamID.map(league.names))
    return found


def by_name(table):
    return table.drop(columns="TeamID")


def run(data, gender="both", **keys):
    return mmkit.forecast(2016, data, gender=gender, **MODEL | keys)


def users(found):
    """The genders whose model has the table as an input."""
    return [fit.gender for fit in found.fits if len(fit.columns) > 1]


def write_both(tables, layout):
    men = by_name(tables["men"])
    women = by_name(tables["women"])
    if layout == "ids":
        return pd.concat(tables.values()).drop(columns="Team")
    if layout == "column":
        return save(pd.concat([men.assign(Gender="M"), women.assign(Gender="W")]))
    if layout == "sheets":
        with pd.ExcelWriter("ratings.xlsx") as book:
            men.to_excel(book, sheet_name="Men", index=False)
            women.to_excel(book, sheet_name="Women", index=False)
        return "ratings.xlsx"
    save(women, f"{layout}-womens.csv")
    save(men, f"{layout}-mens.csv" if layout == "names" else f"{layout}-plain.csv")
    return f"{layout}-*.csv"


def test_a_table_of_both_genders_serves_both(small, tables):
    apart = [{"name": "theirs", "file": by_name(tables[own]), "gender": own} for own in tables]
    expected = run(small, outside=apart).forecast.table
    for layout in ("ids", "column", "sheets", "names", "one name"):
        found = run(small, outside={"name": "theirs", "file": write_both(tables, layout)})
        assert users(found) == ["men", "women"], layout
        assert found.forecast.table.equals(expected), layout


@pytest.mark.parametrize("says", ["ids", "column", "name", "nothing"])
@pytest.mark.parametrize("gender", ["men", "women"])
def test_a_table_of_one_gender_serves_that_one(small, tables, gender, says):
    table = tables[gender] if says == "ids" else by_name(tables[gender])
    if says == "column":
        table["Gender"] = gender
    file = save(table, f"{gender}.csv" if says == "name" else "ratings.csv")
    found = run(small, outside=file)
    assert users(found) == [gender]
    assert said(found.notices, f"is read as the {gender}'s") == (says == "nothing")
    assert mmkit.audit(file, small).league.gender == gender


def test_a_file_that_cannot_say_goes_with_those_named_with_it(small, tables):
    table = by_name(tables["women"]).assign(Power=lambda rows: rows.Team.str.len() + 0.5)
    files = [
        save(table.query("Season < 2016"), "womens.csv"),
        save(table.query("Season == 2016"), "new.csv"),
    ]
    found = mmkit.audit(files, small)
    assert (found.league.gender, list(found.seasons)) == ("women", list(SEASONS))


def test_model_2_refuses_the_other_genders_copy(small, tables):
    given = saved_after(small["women"], 2016, FINAL)[[*KEY, "Power"]]
    options = {"pre_file": save(by_name(tables["men"]))}
    with pytest.raises(mmkit.MmkitError, match="is not an earlier copy of the women's"):
        mmkit.decontaminate(given, method="model-2", options=options, data=small)


def test_the_run_decides_for_a_table_that_cannot(small, tables):
    table = by_name(tables["women"]).assign(Power=lambda rows: rows.Team.str.len() + 0.5)
    assert users(run(small, "women", outside=table)) == ["women"]
    assert users(run(small, "both", outside=table)) == ["men"]


@pytest.mark.parametrize("name", ["mens.csv", "ratings.csv"])
def test_the_run_does_not_turn_the_mens_table_into_the_womens(small, tables, name):
    found = run(small, "women", outside=save(by_name(tables["men"]), name))
    assert users(found) == []
    assert said(found.warnings, "is not used, as it is taken to be the men's")


def test_rows_of_a_gender_that_is_not_wanted_are_named(small, tables):
    both = write_both(tables, "ids")
    found = run(small, outside={"file": both, "gender": "men"})
    assert users(found) == ["men"]
    assert said(found.notices, f"leave out {len(tables['women'])} rows")
    alone = run(small, "women", outside=both)
    assert users(alone) == ["women"]
    assert not said(alone.warnings, "not used")


def test_a_table_under_one_genders_heading_is_that_genders(small):
    Path("plan.toml").write_text('[women]\noutside = "ratings.csv"')
    assert [table.gender for table in mmkit.load_recipe("plan.toml").women.outside] == ["women"]


def test_ratings_of_both_genders_join_both_ensembles(small, tables):
    member = {"ratings": write_both(tables, "ids").query("Season == 2016"), "weight": 0.3}
    for part in run(small, models=["logistic", member]).season_runs:
        assert [member.weight for member in part.members] == [0.7, 0.3]


def test_a_pooled_model_is_tuned_with_both_halves(small, tables):
    keys = {"features": "seed", "pooled": True, "trials": 1, "gender": "women"}
    tuned = mmkit.tune(2016, "logistic", small, outside=write_both(tables, "column"), **keys)
    (record,) = tuned.records
    assert sorted(table.gender for table in record.outside) == ["men", "women"]


def test_a_backtest_uses_the_womens_table(small, tables):
    def score(**table):
        outside = {"file": by_name(tables["women"]), **table}
        backtest = mmkit.backtest(2016, small, gender="women", outside=outside, **MODEL)
        return backtest.comparison.forecasts

    unstated = score()
    assert unstated.equals(score(gender="women"))
    assert not unstated.equals(score(gender="men"))


@pytest.mark.parametrize("layout", ["sheets", "one name"])
def test_a_manifest_states_each_tables_gender_and_reproduces(small_folder, tables, layout):
    outside = write_both(tables, layout)
    entry = mmkit.submit(2016, small_folder, gender="both", outside=outside, **MODEL)
    stored = json.loads((entry.folder / "manifest.json").read_text())["recipe"]
    assert [table["gender"] for table in stored["men"]["outside"]] == ["men", "women"]
    assert "Reproduced byte for byte." in mmkit.reproduce(entry.folder).notices


def test_both_genders_are_audited_and_repaired(cli, small, small_folder):
    men = small["men"]
    women = small["women"]
    parts = [saved_after(men, 2015, DEADLINE), saved_after(men, 2016, DEADLINE)]
    parts += [saved_after(women, 2015, FINAL), saved_after(women, 2016, DEADLINE)]
    given = pd.concat(parts)[[*KEY, "Power"]]
    assert verdicts(mmkit.audit(given, small)) == {2015: "contaminated", 2016: "clean"}
    assert verdicts(mmkit.audit(given, small, "men")) == {2015: "clean", 2016: "clean"}
    printed = json.loads(cli("audit", save(given), "--data", small_folder, "--json").stdout)
    assert printed["seasons"]["2015"]["verdict"] == "contaminated"
    assert printed["genders"]["men"]["seasons"]["2015"]["verdict"] == "clean"
    assert "Contaminated in 2015 (women)" in str(mmkit.audit(given, small))

    arguments = ["ratings.csv", "--data", small_folder, "--out", "out.csv", "--report", "out.html"]
    assert "Repaired by replay: 2015 (women)" in cli("decontaminate", *arguments).stdout
    after = given.merge(pd.read_csv("out.csv"), on=KEY, suffixes=(" given", ""))
    assert len(after) == len(given)
    repaired = after.TeamID.isin(women.names.index) & (after.Season == 2015)
    assert after.RepairedByMmkit.equals(repaired)
    moved = (after.Power - after["Power given"]).abs() > 1e-6
    assert moved[repaired].mean() > 0.9
    assert not moved[~repaired].any()


def test_a_gender_that_the_data_lacks_is_named(small, tables):
    found = mmkit.audit(write_both(tables, "ids"), mmkit.Dataset("men", {"men": small["men"]}))
    assert found.having("clean") == list(SEASONS)
    assert said(found.warnings, "women's ratings are left out")


@pytest.mark.parametrize("gender", ["men", "women", "both"])
def test_a_table_whose_gender_cannot_be_read_is_refused(small, tables, gender):
    with pytest.raises(mmkit.MmkitError, match="Gender must be men or women"):
        run(small, gender, outside=by_name(tables["men"]).assign(Gender="boys"))
