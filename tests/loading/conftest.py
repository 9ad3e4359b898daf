import shutil
from pathlib import Path

import pytest

import mmkit


@pytest.fixture(scope="session")
def played():
    """Women with players, over two seasons."""

    def trim(table):
        return table[table.Season.between(2023, 2024)] if "Season" in table else table

    league = mmkit.simulate(teams=80, players=True)["women"]
    return league.amended(dict.fromkeys(league.tables, trim), "trimmed")


@pytest.fixture(scope="session")
def both_layouts(played, tmp_path_factory):
    root = tmp_path_factory.mktemp("layouts")
    data = mmkit.Dataset("a league with players", {"women": played})
    mmkit.write_data(data, root / "kaggle", "espn")
    (root / "kaggle/espn").rename(root / "espn")
    return root


@pytest.fixture(scope="session")
def as_kaggle(both_layouts):
    """That league as Kaggle's files. Copy them before changing them."""
    return both_layouts / "kaggle"


@pytest.fixture(scope="session")
def as_espn(both_layouts):
    """That league as ESPN's files. Copy them before changing them."""
    return both_layouts / "espn/women"


@pytest.fixture
def feed(as_espn):
    """A copy of ESPN's files of 2024 alone."""
    return Path(shutil.copytree(as_espn, "women", ignore=shutil.ignore_patterns("*2023*")))


@pytest.fixture
def two_seasons(as_espn):
    """A copy of ESPN's files of 2023 and 2024."""
    return Path(shutil.copytree(as_espn, "women"))


@pytest.fixture
def status_of(cli):
    """What `mmkit data` says of a folder, on one line."""
    return lambda folder: " ".join(cli("data", "--data", folder).stdout.split())
