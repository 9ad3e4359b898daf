"""Messages give dates, and not Kaggle's numbers for days."""

import pytest

from mmkit.data.calendar import name_day, name_days
from mmkit.data.dataset import data_status
from mmkit.experiment.schedules import name_weeks


def with_day_zero(league, written):
    return league.amended({"seasons": lambda rows: rows.assign(DayZero=written)}, written)


@pytest.mark.parametrize(
    ("season", "day", "date"),
    [
        (2015, 0, "3 November"),
        (2015, 132, "15 March"),
        (2016, 119, "29 February"),
        (2016, 154, "4 April"),
    ],
)
def test_a_day_is_named_by_its_date(small, season, day, date):
    assert name_day(small["men"].snapshot(season), day) == date


def test_runs_of_days_are_named_by_their_ends(small):
    named = name_days(small["men"].snapshot(2016), [120, 68, 118, 119])
    assert named == "9 January, 28 February to 1 March"


@pytest.mark.parametrize(
    ("written", "date"), [("11/03/2015", "14 March"), ("", "13 March"), ("autumn", "13 March")]
)
def test_the_datas_own_calendar_counts_if_it_can_be_read(small, written, date):
    status = data_status(with_day_zero(small["men"], written), 2016)
    assert status.text == f"Men 2016: games through {date}; seeds are out."


def test_weeks_of_many_seasons_are_counted():
    assert name_weeks([125]) == "week 6 of the regular season's last 6"
    assert name_weeks([90, 97, 97, 111]) == "weeks 1-2, 4 of the regular season's last 6"
