"""A snapshot holds all that was known on its day, and nothing later."""

import pandas as pd
import pytest

import mmkit

DAY_COLUMNS = ["DayNum", "RankingDayNum", "FirstDayNum", "LastDayNum"]
SELECTION_SUNDAY = 132


def with_tables(league, **rows):
    def replaced(name, table):
        return pd.DataFrame(rows[name], columns=table.columns) if name in rows else table

    return league.edited(replaced)


# Either side of the first games, the first rankings, the bracket, the play-ins and the final.
@pytest.mark.parametrize("day", [0, 7, 8, 89, 90, 131, 132, 133, 134, 153, 154, 200])
def test_a_snapshot_holds_all_that_was_known_by_its_day_and_no_more(small, day):
    league = small["men"]
    snapshot = league.snapshot(2015, day)
    for name in league.tables:
        assert not (snapshot.table(name).filter(DAY_COLUMNS) > day).any(axis=None), name
    assert len(snapshot.games) == (league.table("games", 2015).DayNum <= day).sum()

    is_drawn = day >= SELECTION_SUNDAY
    assert (snapshot.field is not None) == is_drawn
    assert snapshot.has("seeds") == is_drawn
    assert snapshot.has("slots") == is_drawn
    assert (snapshot.table("seasons").RegionW[0] != "") == is_drawn

    assert snapshot.day == day
    assert len(snapshot.teams) == 80
    assert snapshot.previous is league.snapshot(2014)
    assert snapshot.previous.day == 133


def test_every_table_with_seasons_says_how_it_is_dated(small):
    for name, table in small["men"].tables.items():
        assert (table.dated is not None) == ("Season" in table.columns), name


def test_a_snapshot_cuts_every_table(small):
    cities = [
        (2016, 100, 1, 2, "Regular", 9),
        (2016, 133, 1, 3, "Secondary", 9),
        (2015, 140, 1, 2, "NCAA", 9),
    ]
    on_the_deadline = small["men"].table("tourney_games").assign(DayNum=133)
    league = with_tables(small["men"], game_cities=cities, secondary_games=on_the_deadline)

    snapshot = league.snapshot(2015)
    for name in league.tables:
        assert max(snapshot.history(name).get("Season", []), default=0) <= 2015
    for name in ("tourney_games", "tourney_box_scores", "secondary_games", "game_cities"):
        assert snapshot.table(name).empty
    assert snapshot.history("tourney_games").Season.max() == 2014

    last_days = snapshot.history("coaches").groupby("Season").LastDayNum.max()
    assert last_days[[2014, 2015]].tolist() == [154, 133]
    assert league.snapshot(2016).history("game_cities").DayNum.tolist() == [100, 140]


def test_later_coaches_conference_games_and_secondary_fields_are_unknown(small):
    league = with_tables(
        small["men"],
        coaches=[(2015, 1, 0, 100, "first"), (2015, 1, 101, 154, "second")],
        conference_games=[(2015, 128, 1, 2, "a")],
        secondary_teams=[(2014, 1, "NIT"), (2015, 2, "NIT")],
    )
    coaches = league.snapshot(2015, 90).table("coaches")
    assert coaches.to_numpy().tolist() == [[2015, 1, 0, 90, "first"]]
    assert len(league.snapshot(2015, 127).table("conference_games")) == 0
    assert len(league.snapshot(2015, 128).table("conference_games")) == 1
    assert league.snapshot(2015).history("secondary_teams").Season.tolist() == [2014]


def test_rankings_known_to_be_misdated_are_cut(small):
    ordinals = small["men"].table("ordinals").replace("AAA", "CPA")
    snapshot = with_tables(small["men"], ordinals=ordinals).snapshot(2015)
    latest = snapshot.table("ordinals").groupby("SystemName").RankingDayNum.max()
    assert latest.to_dict() == {"BBB": 133, "CCC": 133, "CPA": 90}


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
        before = read().copy()
        edited = read()
        edited.iloc[:, 0] = 0
        assert read().equals(before)


def test_tables_read_through_a_remembered_result_count_as_used(small):
    snapshot = small["men"].afresh().snapshot(2015)

    def boxes(snapshot):
        return snapshot.box_scores

    with snapshot.watching() as in_all:
        for _ in range(2):
            with snapshot.watching() as used:
                snapshot.derive(lambda own: own.derive(boxes))
            assert used == {"box_scores"}
        with snapshot.watching() as used:
            snapshot.table("coaches")
    assert used == {"coaches"}
    assert in_all == {"box_scores", "coaches"}
