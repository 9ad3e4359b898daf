"""Change ESPN's files of 2024, and read what becomes of them."""

import duckdb

from mmkit_plugins.sources.espn.files import day_zero, to_parquet

BOXES = ("team_box", "player_box")
KINDS = ("wbb_schedule", *BOXES)


def rewrite(feed, change, kinds=KINDS):
    for kind in kinds:
        path = feed / f"{kind}_2024.parquet"
        rows = duckdb.read_parquet(str(path)).df()
        rows = change(rows.assign(day=(rows.game_date - day_zero(2024)).dt.days))
        path.write_bytes(to_parquet(rows.drop(columns="day")))


def rows(league, name, season=2024):
    return league.table(name, season).to_numpy().tolist()


def said(data):
    return "\n".join(data.notes.notices + data.notes.warnings)
