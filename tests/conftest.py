import gc
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import mmkit
from mmkit.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

REAL_DATA = (
    Path(os.environ["MMKIT_TEST_DATA"]).resolve() if os.environ.get("MMKIT_TEST_DATA") else None
)


gc.set_threshold(700_000)  # as the `mmkit` program does; sweeping pandas' objects is slow


def pytest_addoption(parser):
    parser.addoption(
        "--third",
        choices=["first", "second", "all"],
        default="all",
        help="Run every third test, to try an environment in less time.",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    thirds = {"first": items[::3], "second": items[1::3], "all": items}
    items[:] = thirds[config.getoption("--third")]
    for item in items:
        if "real_data" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    """Every test starts in an empty folder, with no data to find and nothing cached."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MMKIT_DATA", raising=False)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # workers start only where a test asks for them


@pytest.fixture(scope="session")
def real_data():
    if REAL_DATA is None:
        pytest.skip("needs real data: set MMKIT_TEST_DATA")
    return REAL_DATA


@pytest.fixture(scope="session")
def kaggle(real_data):
    return mmkit.load_data(real_data / "kaggle" / "2026.zip")


@pytest.fixture(scope="session")
def simulated():
    return mmkit.simulate()


@pytest.fixture
def cli():
    """Run a command, check its exit code, and return click's result (`.stdout`, `.stderr`)."""

    def run(*arguments, fails=False):
        result = CliRunner().invoke(
            main, [str(argument) for argument in arguments], catch_exceptions=False
        )
        assert (result.exit_code != 0) == fails, result.output
        return result

    return run


@pytest.fixture(scope="session")
def small():
    """A league of six tournaments, 2011-2016, for tests that run the whole pipeline."""

    def trim(name, table):
        return table[table.Season.between(2011, 2016)] if "Season" in table else table

    leagues = {
        gender: league.edited(trim) for gender, league in mmkit.simulate(teams=80).leagues.items()
    }
    return mmkit.Dataset("a small simulated league", leagues)


@pytest.fixture(scope="session")
def small_folder(small, tmp_path_factory):
    """The same league as CSV files. Copy it before changing it."""
    return mmkit.write_data(small, tmp_path_factory.mktemp("league") / "small")
