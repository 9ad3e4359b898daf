from pathlib import Path

import pandas as pd
import pytest

import mmkit

COLUMNS = ("Season", "DayNum", "TeamID", "Miles")
TRAVEL = pd.DataFrame(
    [(2016, 50, 50001, 9.5), (2016, 140, 50001, 2.0), (2016, 50, 70001, 4.0)], columns=COLUMNS
)


def load(data, rows, **options):
    Path("travel.csv").write_text("any")
    declared = {"travel": mmkit.Table(COLUMNS, dated="DayNum")}
    source = mmkit.Source("travel", lambda files, league: rows, "travel*.csv", declared, **options)
    return mmkit.load_data([data, "travel.csv"], plugins=source)


@pytest.mark.parametrize("cache", [False, True])
def test_a_sources_table_is_cut_like_any_other(small, cache):
    data = load(small, {"travel": TRAVEL}, cache=cache)
    for day, miles in {49: [], 133: [9.5], 140: [9.5, 2.0]}.items():
        assert data["men"].snapshot(2016, day).table("travel").Miles.tolist() == miles
    assert data["women"].snapshot(2016).table("travel").Miles.tolist() == [4.0]
    assert "Rows from travel, for the men: travel 2 (2016)." in data.notes.notices
    assert not data.notes.routine  # the file is the user's own
    assert data["men"].fingerprint != small["men"].fingerprint
    assert not small["men"].snapshot(2016).has("travel")


def test_a_sources_table_is_called_by_its_name_with_spaces(small):
    Path("trips.csv").write_text("any")
    declared = {"road_trips": mmkit.Table(COLUMNS, dated="DayNum")}
    source = mmkit.Source("trips", lambda *_: {"road_trips": TRAVEL}, "trips.csv", declared)
    data = mmkit.load_data([small, "trips.csv"], plugins=source)
    assert "Rows from trips, for the men: road trips 2 (2016)." in data.notes.notices


@pytest.mark.parametrize(
    "table",
    [mmkit.Table(COLUMNS), mmkit.Table(COLUMNS, "Date"), mmkit.Table(COLUMNS[1:], "DayNum")],
)
def test_a_table_that_cannot_be_cut_is_refused(table):
    with pytest.raises(mmkit.PluginError, match="cannot be cut at a day"):
        mmkit.Source("travel", dict, "*.csv", {"travel": table})


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ({"other": TRAVEL}, "does not say how the rows of 'other' are dated"),
        ({"travel": TRAVEL.drop(columns="Miles")}, "with the columns"),
        ({"travel": TRAVEL.assign(DayNum=[1, None, 2])}, "whole number as its DayNum"),
        ({"travel": TRAVEL.assign(DayNum="March")}, "whole number as its DayNum"),
        (TRAVEL, "dict of tables"),
    ],
)
def test_rows_that_break_the_contract_are_the_plugins_fault(small, rows, cause):
    with pytest.raises(mmkit.PluginError, match=f"source plugin 'travel'.*{cause}"):
        load(small, rows)


def test_kaggles_game_wins_even_over_one_with_the_other_winner(small):
    games = small["men"].table("games")
    first = games.head(1)
    with_other_winner = first.rename(columns={"WTeamID": "LTeamID", "LTeamID": "WTeamID"})
    offered = pd.concat([with_other_winner, first.assign(DayNum=1)])
    joined = load(small, {"games": offered})["men"].table("games")
    assert joined[1:].to_numpy().tolist() == games.to_numpy().tolist()
    assert joined.DayNum[0] == 1


def test_a_path_that_adds_nothing_is_refused(small_folder):
    Path("empty").mkdir()
    with pytest.raises(mmkit.MmkitError, match="empty holds none of"):
        mmkit.load_data([small_folder, "empty"])
