import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mmkit
from mmkit.data.schema import TABLES

DAY_COLUMNS = ["DayNum", "RankingDayNum", "FirstDayNum", "LastDayNum"]


def with_tables(league, **tables):
    frames = {
        name: pd.DataFrame(rows, columns=TABLES[name].columns) for name, rows in tables.items()
    }
    return league.edited(lambda name, table: frames.get(name, table))


@given(st.integers(0, 160))
def test_a_snapshot_holds_all_that_was_known_by_its_day_and_no_more(small, day):
    league = small["men"]
    snapshot = league.snapshot(2015, day)
    for name in TABLES:
        assert not (snapshot.table(name).filter(DAY_COLUMNS) > day).any(axis=None), name
    assert len(snapshot.games) == (league.table("games", 2015).DayNum <= day).sum()
    drawn = [
        snapshot.field is not None,
        len(snapshot.table("seeds")) > 0,
        len(snapshot.table("slots")) > 0,
    ]
    assert [*drawn, snapshot.table("seasons").RegionW[0] != ""] == [day >= 132] * 4
    assert snapshot.previous is league.snapshot(2014)
    assert (snapshot.day, snapshot.previous.day, len(snapshot.teams)) == (day, 133, 80)


def test_every_table_with_seasons_says_how_it_is_dated():
    assert all(
        (table.dated is not None) == ("Season" in table.columns) for table in TABLES.values()
    )


def test_later_coaches_conference_games_and_secondary_fields_are_unknown(small):
    league = with_tables(
        small["men"],
        coaches=[(2015, 1, 0, 100, "first"), (2015, 1, 101, 154, "second")],
        conference_games=[(2015, 128, 1, 2, "a")],
        secondary_teams=[(2014, 1, "NIT"), (2015, 2, "NIT")],
    )
    assert league.snapshot(2015, 90).table("coaches").to_numpy().tolist() == [
        [2015, 1, 0, 90, "first"]
    ]
    assert [len(league.snapshot(2015, day).table("conference_games")) for day in (127, 128)] == [
        0,
        1,
    ]
    assert league.snapshot(2015).history("secondary_teams").Season.tolist() == [2014]


@pytest.mark.parametrize("day", [-1, 90.5, "90", None, 2016])
def test_a_day_must_be_a_day(small, day):
    with pytest.raises(mmkit.MmkitError, match="A day is a whole number"):
        small["men"].snapshot(2015, day)


def test_an_edit_to_a_table_does_not_reach_the_snapshot(small):
    snapshot = with_tables(small["men"]).snapshot(2016)
    readers = [
        lambda: snapshot.games,
        lambda: snapshot.table("teams"),
        lambda: snapshot.history("games"),
    ]
    for read in readers:
        before, edited = read().to_csv(), read()
        edited.iloc[:, 0] = 0
        assert read().to_csv() == before


def test_tables_read_through_a_remembered_result_count_as_used(small):
    snapshot = with_tables(small["men"]).snapshot(2015)

    def boxes(snapshot):
        return snapshot.box_scores

    for _ in range(2):
        with snapshot.watching() as used:
            snapshot.derive(lambda own: own.derive(boxes))
        assert used == {"box_scores"}
    with snapshot.watching() as used:
        snapshot.table("coaches")
    assert (used, snapshot.tables_used) == ({"coaches"}, {"box_scores", "coaches"})
