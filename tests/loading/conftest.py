import shutil
from pathlib import Path

import pytest

import mmkit


@pytest.fixture(scope="session")
def played():
    """Women with players, over two seasons."""

    def trim(name, table):
        return table[table.Season.between(2023, 2024)] if "Season" in table else table

    league = mmkit.simulate(teams=80, players=True)["women"]
    trimmed = league.amended(
        {name: lambda rows: trim("", rows) for name in league.tables}, "trimmed"
    )
    return mmkit.Dataset("a league with players", {"women": trimmed})


@pytest.fixture(scope="session")
def both_layouts(played, tmp_path_factory):
    """The same league as Kaggle's files and as ESPN's. Copy them before changing them."""
    folder = mmkit.write_data(played, tmp_path_factory.mktemp("layouts") / "kaggle", "espn")
    return folder, Path(folder / "espn").rename(folder.parent / "espn")


@pytest.fixture
def feed(both_layouts):
    """ESPN's files of 2024 alone."""
    return Path(
        shutil.copytree(both_layouts[1] / "women", "women", ignore=shutil.ignore_patterns("*2023*"))
    )
