"""Rows that are too old or too late.

Here every day 0 is 1 November, so Selection Sunday is 13 March 2027 and the deadline the 17th.
"""

from datetime import date, timedelta
from pathlib import Path

import pytest
from forecasts import built_in
from market_files import Tournament

import mmkit

adjust = built_in(mmkit.Postprocessor, "adjust").function
odds = built_in(mmkit.Postprocessor, "odds").function
override = built_in(mmkit.Postprocessor, "override").function

NEWS = (adjust, "Team,Points", "{W02},-3")
REPORT = (adjust, "Team,Player,Status,Points", "{W02},Any One,Out,-3")
GAME_REPORT = (adjust, "Team,Opponent,Player,Status,Points", "{W02},{W15a},Any One,Out,-3")
TITLE = (odds, "Team,Chance", "{W02},4%")
LINE = (odds, "Team,Opponent,Spread", "{W02},{W15a},-11")
CHAMPION = (override, "Winner", "{W02}")
OPENER = (override, "Winner,Loser", "{W02},{W15a}")
FINAL = (override, "Winner,Loser", "{W02},{Z01}")


@pytest.fixture(scope="module")
def simulated(simulated):
    def from_november(seasons):
        return seasons.assign(DayZero=[f"11/01/{season - 1}" for season in seasons.Season])

    edits = {"seasons": from_november}
    leagues = {gender: own.amended(edits, "November") for gender, own in simulated.leagues.items()}
    return mmkit.Dataset("the simulated league", leagues)


@pytest.fixture(scope="module")
def latest(simulated):
    return {gender: Tournament(league, 2027) for gender, league in simulated.leagues.items()}


def is_used(tournament, kind, headings="", dates="", name="file.csv"):
    """Whether the row changes the forecast. If it does not, it must be named."""
    step, header, row = kind
    text = f"{header},{headings}\n{row},{dates}\n" if headings else f"{header}\n{row}\n"
    Path(name).write_text(text.format(**tournament.names))
    snapshot = tournament.snapshot
    tournament.run_on(step, name, gender=snapshot.gender, season=snapshot.season)
    assert ("left out row 2" in tournament.said) == (tournament.changed == 0)
    return tournament.changed > 0


@pytest.mark.parametrize("kind", [NEWS, REPORT, GAME_REPORT, TITLE, LINE, CHAMPION, OPENER])
@pytest.mark.parametrize("heading", ["Date", "Last updated", "timestamp"])
def test_every_kind_of_file_has_its_dates_checked(latest, kind, heading):
    dates = ["2026-11-03", "2027-02-10", "2027-03-13", "2027-03-17", "2027-04-02"]
    used = [is_used(latest["men"], kind, heading, day) for day in dates]
    assert used == [False, False, True, True, False]


@pytest.mark.parametrize(
    ("kind", "heading", "first", "last"),
    [
        (NEWS, "Date", "02-27", "03-17"),
        (NEWS, "Game date", "02-27", "03-18"),
        (GAME_REPORT, "Date", "02-27", "03-18"),
        (GAME_REPORT, "Updated", "02-27", "03-17"),
        (TITLE, "Date", "03-13", "03-17"),
        (TITLE, "commence_time", "03-13", "04-05"),
        (LINE, "Date", "03-13", "03-19"),
        (LINE, "last_update", "03-13", "03-19"),
        (OPENER, "Date", "02-27", "03-18"),
        (FINAL, "Date", "02-27", "04-05"),
        (FINAL, "Updated", "02-27", "03-17"),
        (CHAMPION, "GameDate", "02-27", "04-05"),
    ],
)
def test_the_first_and_last_day_that_count(latest, kind, heading, first, last):
    first = date.fromisoformat(f"2027-{first}")
    last = date.fromisoformat(f"2027-{last}")
    days = [first - timedelta(1), first, last, last + timedelta(1)]
    used = [is_used(latest["men"], kind, heading, day) for day in days]
    assert used == [False, True, True, False]


def test_the_womens_first_round_ends_a_day_later(latest):
    used = [is_used(latest["women"], GAME_REPORT, "Date", day) for day in ("3/19", "3/20")]
    assert used == [True, False]


@pytest.mark.parametrize(
    ("gender", "season", "last"), [("men", 2021, 19), ("women", 2021, 21), ("women", 2014, 20)]
)
def test_some_first_rounds_ended_later(simulated, gender, season, last):
    past = Tournament(simulated[gender], season)
    assert is_used(past, NEWS, "GameDate", f"3/{last}")
    assert not is_used(past, NEWS, "GameDate", f"3/{last + 1}")


def test_a_past_season_is_checked_as_the_latest_is(simulated):
    past = Tournament(simulated["men"], 2015)
    used = [is_used(past, NEWS, "Date", day) for day in ("11/20", "3/16", "3/24")]
    assert used == [False, True, False]


@pytest.mark.parametrize(
    ("time", "used"),
    [
        ("2027-03-17T15:59:00Z", True),
        ("2027-03-17T16:01:00Z", False),
        ("2027-03-17 11:30-04:00", True),
        ("2027-03-17 12:30-04:00", False),
        ("1805198400", True),  # Unix time, on 16 March
        ("1793707200000", False),  # in milliseconds, on 3 November
    ],
)
def test_a_time_is_held_against_the_deadline(latest, time, used):
    assert is_used(latest["men"], TITLE, "Updated", time) == used


@pytest.mark.parametrize(
    ("kind", "dates", "used"),
    [
        (LINE, "3/17,3/16", True),
        (LINE, "3/17,11/23", False),
        (LINE, "3/17,3/19", False),
        (GAME_REPORT, "3/18,3/16", True),
        (GAME_REPORT, "3/18,11/23", False),
        (GAME_REPORT, "3/20,3/16", False),
    ],
)
def test_a_row_with_two_dates_needs_both_to_be_in_time(latest, kind, dates, used):
    assert is_used(latest["men"], kind, "GameDate,Updated", dates) == used


@pytest.mark.parametrize("kind", [NEWS, TITLE, LINE, CHAMPION])
def test_a_table_without_dates_has_the_one_in_its_name(latest, kind):
    names = ["a-2026-11-03.csv", "a_20270316.csv", "a-2027-04-02.csv", "a-2027.csv"]
    assert [is_used(latest["men"], kind, name=name) for name in names] == [False, True, False, True]
    assert is_used(latest["men"], kind, "Date", "3/16", name=names[0])


def test_an_update_that_is_no_date_is_used_with_a_warning(latest):
    assert is_used(latest["men"], NEWS, "Updated", "2 hours ago")
    assert "check that their rows are current: 2 hours ago" in latest["men"].said


def test_in_midseason_news_is_as_old_as_the_data_makes_it(simulated):
    men = Tournament(simulated["men"], 2027)
    men.snapshot = simulated["men"].snapshot(2027, day=100)  # 9 February
    days = ["1/15", "2027-02-01", "2027-02-09", "2027-02-10"]
    used = [is_used(men, NEWS, "Date", day) for day in days]
    assert used == [False, True, True, False]


@pytest.mark.parametrize("kind", [NEWS, GAME_REPORT, TITLE, LINE, CHAMPION])
@pytest.mark.parametrize(
    "heading",
    [
        "Updated (ET)",
        "Date (ET)",
        "Status Date",
        "Snapshot Date",
        "Report Time",
        "Last Modified",
        "scraped_at",
        "createdAt",
        "fetched_at",
        "Time",
        "Injury Report Date",
        "book.last_update",
    ],
)
def test_a_column_of_dates_is_known_by_its_cells_and_its_headings_words(latest, kind, heading):
    dates = ["2026-11-03", "3/16/2027", "Apr 2"]
    assert [is_used(latest["men"], kind, heading, day) for day in dates] == [False, True, False]


@pytest.mark.parametrize(
    "heading", ["Est. Return", "Injury return date", "Born", "close_time", "Last game"]
)
@pytest.mark.parametrize("day", ["2005-01-20", "2027-04-06"])
def test_other_dates_are_named_and_leave_a_row_alone(latest, heading, day):
    assert is_used(latest["men"], REPORT, heading, day)
    assert f"the dates under {heading} are not checked" in latest["men"].said


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("Record", "12-3"),
        ("Opening odds", "5/2"),
        ("Price volume", "46101"),
        ("Time", "12.5"),
        ("Day", "319"),
    ],
)
def test_numbers_are_not_taken_for_dates(latest, heading, cell):
    assert is_used(latest["men"], TITLE, heading, cell)
    assert heading not in latest["men"].said


@pytest.mark.parametrize(
    ("kind", "headings", "dates", "used"),
    [
        (REPORT, "Injury Date", "2026-11-20", True),
        (REPORT, "Injury Date", "2027-04-02", False),
        (REPORT, "Date of injury,Status date", "2026-11-20,2026-11-21", False),
        (REPORT, "Update,scraped_at", "Had an operation,2027-04-02", False),
        (REPORT, "Updated,scraped_at", "2027-03-16,2027-04-02", True),
        (REPORT, "Game date (ET)", "2027-03-18", True),
        (TITLE, "Date,fetched_at", "2026-11-03,2027-03-16", False),
        (TITLE, "created_at,modified_at", "2026-11-03,2027-03-16", True),
        (TITLE, "created_time,close_time", "2026-11-03,2027-04-06", True),
        (TITLE, "Updated (ET)", "3/17/2027 11:30 AM", True),
        (TITLE, "Updated (ET)", "3/17/2027 12:30 PM", False),
        (TITLE, "Updated", "Mar 17 9:30 AM PT", False),
    ],
)
def test_each_date_counts_for_what_it_is_the_date_of(latest, kind, headings, dates, used):
    assert is_used(latest["men"], kind, headings, dates) == used


def test_a_name_may_spell_its_date_in_any_usual_way(latest):
    for name in ["Apr-2-2027", "04-02-2027", "2April2027", "nov_3_2026", "2027-4-2"]:
        assert not is_used(latest["men"], NEWS, name=f"news-{name}.csv"), name
    for name in ["Mar-16-2027", "03-12-2027", "16.03.2027", "march-2027", "2026-27"]:
        assert is_used(latest["men"], NEWS, name=f"news-{name}.csv"), name


@pytest.mark.parametrize(
    ("day", "used"),
    [("3/12/2027", True), ("12/3/2027", True), ("3/12", True), ("12/3", False), ("4/3", False)],
)
def test_a_date_with_two_readings_has_the_seasons_or_else_its_month_first(latest, day, used):
    assert is_used(latest["men"], REPORT, "Updated", day) == used
    assert ("month first" in latest["men"].said) == ("2027" not in day)


def test_a_row_that_is_left_out_still_shows_the_order_of_the_others_dates(latest):
    text = "Team,Points,Updated\n{W01},-3,25/11\n{W02},-3,4/3\n"
    latest["men"].run(adjust, text, gender="men", season=2027)
    assert "moves by -3.0 points. Row 3" in latest["men"].said


@pytest.mark.parametrize(
    ("cells", "used"),
    [
        ("Out for season,,2026-11-20", True),
        ("OFS,,2027-01-20", True),
        ("Left the team,,2027-01-20", True),
        ("Out,Season-ending surgery,2027-01-20", True),
        (",Knee (out for the year),2027-01-20", True),
        ("Out,Not season-ending,2027-01-20", False),
        ("Out,May miss the rest of the season,2027-01-20", False),
        ("Out for season opener,,2026-11-01", False),
        ("Out,,2026-11-20", False),
        ("Questionable,,2026-11-20", False),
        ("Out for season,,2026-02-20", False),
        ("Out for season,,2027-04-02", False),
    ],
)
def test_news_that_ends_a_season_lasts_for_that_season(latest, cells, used):
    kind = (adjust, "Team,Player,Points", "{W02},Any One,-3")
    assert is_used(latest["men"], kind, "Status,Notes,Updated", cells) == used


@pytest.mark.parametrize("back", ["2027-01-20", "2027-03-16"])
def test_later_news_ends_even_that(latest, back):
    rows = f"{{W02}},Any One,OFS,-3,2026-11-20\n{{W02}},A. One,Available,-3,{back}\n"
    latest["men"].run(adjust, "Team,Player,Status,Points,Date\n" + rows, gender="men", season=2027)
    assert latest["men"].changed == 0


@pytest.mark.parametrize(
    ("headings", "dates", "used"),
    [
        ("commence_time,last_update", "2027-03-17T16:15:00Z,2027-03-17T16:14:00Z", True),
        ("commence_time,last_update", "2027-03-17T16:15:00Z,2027-03-17T17:50:00Z", False),
        ("commence_time,last_update", "2027-03-18T00:00:00Z,2027-03-18T00:30:00Z", False),
        ("commence_time,last_update", "2027-03-17T16:15:00Z,2027-03-17", True),
        ("commence_time,last_update", "2027-03-17T16:15:00Z,2027-03-18", False),
        ("Start (ET),fetched_at", "3/17 12:15 PM,2027-03-17T16:00:00Z", True),
        ("Start (ET),fetched_at", "3/17 12:15 PM,2027-03-17T16:30:00Z", False),
        ("Date,Updated", "2027-03-17 00:00:00,2027-03-18T01:00:00Z", True),
        ("Date,Updated", "2027-03-17,2027-03-18T15:00:00Z", False),
    ],
)
def test_a_line_taken_in_play_is_left_out(latest, headings, dates, used):
    assert is_used(latest["men"], LINE, headings, dates) == used
