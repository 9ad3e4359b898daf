"""Opening an edition of Kaggle's tables, sound or damaged."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import mmkit

GAMES = "MRegularSeasonCompactResults.csv"


@pytest.fixture
def copy(small_folder):
    return Path(shutil.copytree(small_folder, "copy"))


def append(path, line):
    path.write_text(path.read_text() + line + "\n")


def rows_of(data, table):
    return data["men"].table(table).to_numpy().tolist()


def test_written_tables_read_back_from_a_folder_a_zip_and_a_zip_in_a_folder(small, small_folder):
    archive = shutil.make_archive("outer/edition", "zip", small_folder.parent, small_folder.name)
    opened = [mmkit.load_data(path) for path in (small_folder, archive, "outer")]
    for name in small["men"].tables:
        expected = rows_of(small, name)
        assert all(rows_of(data, name) == expected for data in opened), name
    assert len({data["women"].fingerprint for data in opened}) == 1


def test_tables_survive_a_spreadsheet(small, copy):
    for path in copy.glob("M*.csv"):
        table = pd.read_csv(path).rename(columns=str.lower)
        text = table.to_csv(sep=";", lineterminator="\r\n")
        path.write_text(f"Kaggle\n\n{text};;\n", encoding="utf-16")
    opened = mmkit.load_data(copy)
    for name in ("games", "seeds", "slots", "teams"):
        assert rows_of(opened, name) == rows_of(small, name)


def test_the_later_stage_wins(small_folder):
    for stage in ("Stage1", "Stage2"):
        shutil.copytree(small_folder, f"both/MDataFiles_{stage}")
    append(Path("both/MDataFiles_Stage1", GAMES), "2017,5,50001,70,50002,60,N,0")
    assert mmkit.load_data("both")["men"].seasons[-1] == 2016


def test_two_editions_are_not_blended(copy):
    pd.read_csv(copy / GAMES).head(9).to_csv(copy / "RegularSeasonCompactResults.csv", index=False)
    with pytest.raises(mmkit.MmkitError, match="mixes two editions"):
        mmkit.load_data(copy)


def without_prefixes(folder):
    """As the editions before 2018 were named."""
    for path in folder.glob("W*.csv"):
        path.unlink()
    for path in folder.glob("M*.csv"):
        path.rename(folder / path.name[1:].removeprefix("NCAA"))


@pytest.mark.parametrize("old_edition", [False, True])
@pytest.mark.parametrize(
    "name",
    [
        "TourneyResults.csv",
        "tourney_results_2016.csv",
        "teams.xlsx",
        "m-teams.csv",
        "MTeams2016.csv",
        "notes/MTeams.csv",
        "notes/Cities.csv",
        "stage2/Seasons.csv",
    ],
)
def test_a_users_file_with_a_name_like_kaggles_is_named_and_ignored(copy, cli, name, old_edition):
    if old_edition:
        without_prefixes(copy)
    before = mmkit.load_data(copy)["men"].fingerprint
    (copy / name).parent.mkdir(exist_ok=True)
    own = pd.DataFrame({"Season": [2015], "Team": ["Alderbrook"], "Mascot": ["Owl"]})
    if name.endswith(".csv"):
        own.to_csv(copy / name, index=False)
    else:
        own.to_excel(copy / name, index=False)
    assert f"{name} is ignored" in cli("data", "--data", copy, "--check").output
    assert mmkit.load_data(copy)["men"].fingerprint == before


def test_an_entry_does_not_keep_a_file_that_was_ignored(copy):
    own = "Year,Champion\n2015,Alderbrook\n"
    (copy / "TourneyResults.csv").write_text(own)
    mmkit.submit(2016, copy.rename("data"), gender="men", features="seed", format="field")
    assert [path.read_text() for path in Path().rglob("TourneyResults.csv")] == [own]


def test_a_users_file_with_a_name_like_kaggles_does_not_hide_a_download(small_folder):
    shutil.make_archive(".mmkit/kaggle", "zip", small_folder)
    Path("data").mkdir()
    Path("data/Teams.csv").write_text("Team,Mascot\nAlderbrook,Owl\n")
    assert mmkit.load_data().origin == ".mmkit/kaggle.zip"


@pytest.mark.parametrize(
    "content", ["", "<html>Sorry</html>\n", "Season,Sead,TeamID\n2016,W01,50001\n"]
)
@pytest.mark.parametrize(
    "name", ["MNCAATourneySeeds.csv", "TourneySeeds.csv", "Stage2/MNCAATourneySeeds.csv"]
)
def test_a_damaged_table_is_not_taken_for_the_users_own(small_folder, copy, name, content):
    if name.startswith("Tourney"):
        without_prefixes(copy)
    if name.startswith("Stage2"):
        shutil.copytree(small_folder, copy / "Stage2")
    (copy / name).write_text(content)
    with pytest.raises(mmkit.MmkitError, match=f"{name} (is empty|has no column)"):
        mmkit.load_data(copy)["men"].table("seeds")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2016,5,50001,60,50002,70,N,0", "winner's score"),
        ("2016,5,50001,70,50001,60,N,0", "plays itself"),
        ("2016,5,50001,70,50002,60,Q,0", "WLoc must be H, A or N"),
        ("2016,five,50001,70,50002,60,N,0", "DayNum is not a number"),
        ("2016,5,50001,70", "LTeamID needs a number"),
    ],
)
def test_a_bad_row_is_named_with_its_file_and_cause(copy, row, cause):
    append(copy / GAMES, row)
    number = len((copy / GAMES).read_text().splitlines())
    with pytest.raises(mmkit.MmkitError, match=f"{GAMES}, row {number}: .*{cause}"):
        mmkit.load_data(copy)["men"].table("games")


def test_identical_repeats_count_once_and_conflicts_are_named(small, copy):
    first = (copy / GAMES).read_text().splitlines()[1]
    append(copy / GAMES, first)
    assert len(mmkit.load_data(copy)["men"].table("games")) == len(small["men"].table("games"))
    season, day, winner, high, loser, low, *_ = first.split(",")
    append(copy / GAMES, f"{season},{day},{loser},{high},{winner},{low},N,0")
    with pytest.raises(mmkit.MmkitError, match=r"row 2 and .*row \d+ are the same entry"):
        mmkit.load_data(copy)["men"].table("games")


@pytest.mark.parametrize("name", [GAMES, "MNCAATourneySeeds.csv"])
@pytest.mark.parametrize("first_swapped", [0, 100, -2])
def test_the_order_of_a_files_rows_does_not_matter(small, copy, name, first_swapped):
    header, *rows = (copy / name).read_text().splitlines()
    rows[first_swapped], rows[first_swapped + 1] = rows[first_swapped + 1], rows[first_swapped]
    (copy / name).write_text("\n".join([header, *rows]))
    table = "games" if name == GAMES else "seeds"
    assert rows_of(mmkit.load_data(copy), table) == rows_of(small, table)


def test_a_damaged_table_that_is_read_ahead_stops_only_a_run_that_needs_it(copy):
    append(copy / "MRegularSeasonDetailedResults.csv", "2016,5,50001,70")
    assert len(mmkit.forecast(2016, copy, features="seed").forecast.table) == 2278
    mmkit.clear_cache()
    with pytest.raises(mmkit.MmkitError, match=r"DetailedResults.csv, row \d+: LTeamID needs"):
        mmkit.forecast(2016, copy)


def test_only_the_tables_that_a_run_needs_are_read(copy):
    (copy / "MMasseyOrdinals.csv").write_text("broken")
    assert len(mmkit.forecast(2016, copy).forecast.table) == 2278
    with pytest.raises(mmkit.MmkitError, match="MMasseyOrdinals"):
        mmkit.load_data(copy)["men"].table("ordinals")


def test_where_data_is_looked_for(small_folder, monkeypatch):
    monkeypatch.setattr("mmkit.loading.notebook.NOTEBOOK_INPUT", Path("input"))
    Path("data").mkdir()
    Path("data/README.md").write_text("Put it here")
    assert mmkit.load_data().origin == "the simulated league"
    shutil.copytree(small_folder, "input/march-machine-learning-mania-2016")
    assert mmkit.load_data().origin == "input/march-machine-learning-mania-2016"
    shutil.copytree(small_folder, "data/edition")
    assert mmkit.load_data().origin == "data"
    monkeypatch.setenv("MMKIT_DATA", str(small_folder))
    assert mmkit.load_data().origin == str(small_folder)


def test_named_or_broken_data_is_never_replaced_by_a_simulation(cli):
    assert "does not exist" in cli("submit", "--data", "nowhere", fails=True).stderr
    Path("data").mkdir()
    Path("data/march.zip").write_text("half a download")
    assert "damaged" in cli("submit", "--season", 2016, fails=True).stderr
    assert not Path("submissions").exists()


def test_the_data_commands(cli):
    cli("data", "simulate", "--out", "league", "--teams", 80)
    assert "not empty" in cli("data", "simulate", "--out", "league", fails=True).stderr
    summary = json.loads(cli("data", "--data", "league", "--check", "--json").stdout)
    assert summary["simulated"]
    tables = summary["tables"]
    assert {"who": "women", "table": "teams", "rows": 80, "seasons": ""} in tables
    assert {"who": "women", "table": "ordinals", "rows": None, "seasons": "absent"} in tables


def test_the_list_of_tables_fits_on_a_screen(cli, small_folder):
    output = cli("data", "--data", small_folder).stdout
    assert len(output.splitlines()) < 25
    has, lacks = output.split("It also has:")[1].split("It lacks:")
    assert "coaches (men)" in has and "coaches (women)" in lacks


def test_a_league_in_the_usual_place_needs_no_option(cli, small, monkeypatch):
    monkeypatch.setattr(mmkit, "simulate", lambda *arguments, **keywords: small)
    assert cli("data", "simulate", "--out", "data").stdout == "Wrote a SIMULATED league to data.\n"
