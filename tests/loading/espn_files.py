"""Change ESPN's files of 2024, and read what becomes of them."""

import duckdb
import pandas as pd

import mmkit
from mmkit_plugins.sources.espn.writing import to_parquet

SCHEDULE = "wbb_schedule"
BOXES = ("team_box", "player_box")
KINDS = (SCHEDULE, *BOXES)
DAY_ZERO = pd.Timestamp("2023-11-06")
FIRST_ID = 9_000_000  # a simulated team's ID in ESPN's files is its own plus this
UNFINISHED = "The season is unfinished"


def rewrite(feed, change, *kinds):
    """Pass the files of these kinds, or all three, through `change`. It also sees each `day`."""
    for kind in kinds or KINDS:
        path = feed / f"{kind}_2024.parquet"
        table = duckdb.read_parquet(str(path)).df()
        table = change(table.assign(day=(table.game_date - DAY_ZERO).dt.days))
        path.write_bytes(to_parquet(table.drop(columns="day")))


def remove(feed, *kinds):
    for kind in kinds:
        (feed / f"{kind}_2024.parquet").unlink()


def set_on_day(day, column, value):
    return lambda table: table.assign(**{column: table[column].mask(table.day == day, value)})


def move_day(day, to):
    return set_on_day(day, "game_date", DAY_ZERO + pd.Timedelta(days=to))


def women(*data):
    return mmkit.load_data(data)["women"]


def rows(league, name):
    return league.table(name, 2024).to_numpy().tolist()


def assert_same(league, true, *names):
    for name in names:
        assert rows(league, name) == rows(true, name), name


def said(data):
    return "\n".join(data.notes.notices + data.notes.warnings)


def warned(data):
    return "\n".join(data.notes.warnings)
