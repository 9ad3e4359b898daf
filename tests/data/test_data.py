import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mmkit
from mmkit.data.schema import TABLES
from mmkit.loading import load as dataset

GAMES = "MRegularSeasonCompactResults.csv"


@pytest.fixture
def copy(small_folder):
    return Path(shutil.copytree(small_folder, "copy"))


def append(path, line):
    path.write_text(path.read_text() + line + "\n")


def test_written_tables_read_back_from_a_folder_a_zip_and_a_zip_in_a_folder(small, small_folder):
    archive = shutil.make_archive("outer/edition", "zip", small_folder.parent, small_folder.name)
    opened = [mmkit.load_data(path) for path in (small_folder, archive, "outer")]
    for name in TABLES:
        expected = small["men"].table(name).to_numpy().tolist()
        assert all(data["men"].table(name).to_numpy().tolist() == expected for data in opened), name
    assert len({data["women"].fingerprint for data in opened}) == 1


def test_tables_survive_a_spreadsheet(small, copy):
    for path in copy.glob("M*.csv"):
        table = pd.read_csv(path).rename(columns=str.lower)
        path.write_text(
            "Kaggle\n\n" + table.to_csv(sep=";", lineterminator="\r\n") + ";;\n", encoding="utf-16"
        )
    for name in ("games", "seeds", "slots", "teams"):
        found = mmkit.load_data(copy)["men"].table(name)
        assert found.to_numpy().tolist() == small["men"].table(name).to_numpy().tolist()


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
    (copy / "TourneyResults.csv").write_text("Year,Champion\n2015,Alderbrook\n")
    mmkit.submit(2016, copy.rename("data"), gender="men", features="seed", format="field")
    assert [path.read_text() for path in Path().rglob("TourneyResults.csv")] == [
        "Year,Champion\n2015,Alderbrook\n"
    ]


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


def test_only_the_tables_that_a_run_needs_are_read(copy):
    (copy / "MMasseyOrdinals.csv").write_text("broken")
    assert len(mmkit.forecast(2016, copy).forecast.table) == 2278
    with pytest.raises(mmkit.MmkitError, match="MMasseyOrdinals"):
        mmkit.load_data(copy)["men"].table("ordinals")


def test_where_data_is_looked_for(small_folder, monkeypatch):
    monkeypatch.setattr(dataset, "NOTEBOOK_INPUT", Path("input"))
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


def test_a_snapshot_cuts_every_table(small):
    cities = pd.DataFrame(
        [
            (2016, 100, 1, 2, "Regular", 9),
            (2016, 133, 1, 3, "Secondary", 9),
            (2015, 140, 1, 2, "NCAA", 9),
        ],
        columns=TABLES["game_cities"].columns,
    )
    extra = {
        "game_cities": cities,
        "secondary_games": small["men"].table("tourney_games").assign(DayNum=133),
    }
    league = small["men"].edited(lambda name, table: extra.get(name, table))
    snapshot = league.snapshot(2015)
    for name in TABLES:
        assert max(snapshot.history(name).get("Season", []), default=0) <= 2015
    for name in ("tourney_games", "tourney_box_scores", "secondary_games", "game_cities"):
        assert snapshot.table(name).empty
    assert snapshot.history("tourney_games").Season.max() == 2014
    assert snapshot.history("coaches").groupby("Season").LastDayNum.max()[
        [2014, 2015]
    ].tolist() == [154, 133]
    assert league.snapshot(2016).history("game_cities").DayNum.tolist() == [100, 140]


def test_rankings_known_to_be_misdated_are_cut(small):
    league = small["men"].edited(
        lambda name, table: table.replace("AAA", "CPA") if name == "ordinals" else table
    )
    latest = league.snapshot(2015).table("ordinals").groupby("SystemName").RankingDayNum.max()
    assert latest.to_dict() == {"BBB": 133, "CCC": 133, "CPA": 90}


def test_rounds_come_from_the_slots_tree(simulated):
    league = simulated["men"].edited(
        lambda name, t: t.assign(DayNum=140) if name == "tourney_games" else t
    )
    assert np.bincount(league.results(2027).Round).tolist() == [12, 32, 16, 8, 4, 2, 1]
    field = league.field(2016)
    pairs = [
        ("W16a", "W16b"),
        ("W01", "W16a"),
        ("W01", "W08"),
        ("W01", "W02"),
        ("W01", "X01"),
        ("W01", "Y01"),
    ]
    first, second = ([field.seeds[seed] for seed in side] for side in zip(*pairs, strict=True))
    assert field.round_of(first, second).tolist() == [0, 1, 2, 4, 5, 6]
    assert field.round_of(int(first[1]), int(second[1])) == 1


def test_slots_that_do_not_fit_the_seeds_are_refused():
    with pytest.raises(mmkit.MmkitError, match="no team has seed W02"):
        mmkit.Field({"W01": 1}, {"R1": ("W01", "W02")})
    with pytest.raises(mmkit.MmkitError, match="no slot takes seed W03"):
        mmkit.Field({"W01": 1, "W02": 2, "W03": 3}, {"R1": ("W01", "W02")})


@pytest.mark.parametrize(("gender", "real_share"), [("men", 0.29), ("women", 0.215)])
def test_the_simulated_league_is_plausible(simulated, gender, real_share):
    league = simulated[gender]
    boxes = league.table("box_scores")
    assert (boxes.WScore == 2 * boxes.WFGM + boxes.WFGM3 + boxes.WFTM).all()
    assert (
        (boxes.LFGM3 <= boxes.LFGA3) & (boxes.LFGA3 <= boxes.LFGA) & (boxes.LFTM <= boxes.LFTA)
    ).all()
    assert league.names.index.min() > 9999
    games = league.table("tourney_games")
    lines = league.table("seeds").set_index(["Season", "TeamID"]).Seed.str[1:3].astype(int)
    winner, loser = (
        lines[list(zip(games.Season, games[c], strict=True))].to_numpy()
        for c in ("WTeamID", "LTeamID")
    )
    assert np.mean((winner > loser)[winner != loser]) == pytest.approx(real_share, abs=0.035)
    assert mmkit.simulate()[gender].table("games").equals(league.table("games"))


def test_the_data_commands(cli):
    cli("data", "simulate", "--out", "league", "--teams", 80)
    assert "not empty" in cli("data", "simulate", "--out", "league", fails=True).stderr
    summary = json.loads(cli("data", "--data", "league", "--check", "--json").stdout)
    assert summary["simulated"]
    assert {"who": "women", "table": "teams", "rows": 80, "seasons": ""} in summary["tables"]
    assert {"who": "women", "table": "ordinals", "rows": None, "seasons": "absent"} in summary[
        "tables"
    ]
