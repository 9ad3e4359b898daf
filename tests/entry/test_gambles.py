"""A gamble beside an entry, and the commands that mmkit offers."""

import json
import shlex
import shutil
from functools import partial
from pathlib import Path

import pytest

import mmkit

STORED = Path(__file__).parents[1] / "stored"
SAME = "Reproduced byte for byte."
QUICK = ("--feature", "seed", "--model", "ridge", "--trials", 0, "--jobs", 1)
SMALL_CONTEST = ("--entries", 20, "--payout", 1, "--effort", 0.01)
SOURCE = """
import mmkit

@mmkit.hookimpl
def mmkit_sources():
    return [mmkit.Source("travel", lambda files, league: {}, "travel*.csv")]
"""


@pytest.fixture
def submit(small):
    return partial(mmkit.submit, 2016, small, features="seed", models="ridge", trials=0, out="out")


@pytest.fixture
def gamble(small):
    contest = {"entries": 20, "payout": [1], "effort": 0.01}
    return partial(mmkit.gamble, data=small, out="out/bold.csv", **contest)


@pytest.fixture
def real(monkeypatch):
    monkeypatch.setattr(mmkit.Dataset, "simulated", False)


@pytest.fixture
def with_a_source(small_folder):
    Path("my source.py").write_text(SOURCE)
    Path("travel.csv").write_text("Season\n")
    shutil.copytree(small_folder, "league")
    return ("--data", "league", "--data", "travel.csv", "--plugin", "my source.py")


def offered(result, command):
    lines = (line.strip() for line in result.stdout.splitlines())
    return [shlex.split(line)[1:] for line in lines if line.startswith(f"mmkit {command} ")]


def states_of_gambles():
    table = mmkit.entries(".").table
    return table.state[table.recipe.str.startswith("gamble")].tolist()


def outdated(entry):
    return [warning for warning in entry.warnings if "outdated" in warning]


@pytest.mark.parametrize("made_from", ["file", "entry", "format 1"])
def test_a_gamble_is_outdated_once_its_submission_changes(submit, gamble, made_from):
    entry = submit()
    gamble(entry if made_from == "entry" else entry.files[0])
    if made_from == "format 1":
        shutil.copy(STORED / "gamble-1413349.manifest.json", "out/bold.manifest.json")
    assert (outdated(submit()), states_of_gambles()) == ([], ["latest"])

    entry = submit(features="strength")
    assert "bold is outdated" in outdated(entry)[0]
    assert states_of_gambles() == ["outdated: submission.csv has changed"]

    gamble(entry.files[0])
    assert states_of_gambles() == ["latest", "earlier"]


def test_a_gamble_in_the_working_folder_is_listed_and_outdated_too(submit, small):
    file = submit().files[0]
    mmkit.gamble(file, small, entries=20, payout=[1], effort=0.01, out="bold.csv")
    assert "bold is outdated" in outdated(submit(features="strength"))[0]
    assert set(mmkit.entries().table.folder) >= {"out", "bold.manifest.json"}


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_a_stored_gamble_is_listed_and_made_again_from_the_same_things(simulated, name):
    """The search rounds differently on other processors, so the bytes themselves may differ."""
    shutil.copytree(STORED / "gambles", "old")
    path = Path(f"old/{name}.manifest.json")
    stored = json.loads(path.read_text())
    listed = mmkit.entries("old").table.set_index("folder").loc[str(path)]
    assert listed.mark == ", ".join(checksum[:8] for checksum in stored["files"])

    again = mmkit.reproduce_gamble(path, simulated)
    new = json.loads(Path(f"old/{name}-reproduced.manifest.json").read_text())
    options = {"season": new["seasons"][0], "gender": new["genders"][0], "seed": new["seed"]}
    assert stored["options"].items() <= (options | new["gamble"]).items()
    assert new["gamble"]["checksums"].items() <= stored["made_from"].items()
    assert new["data_fingerprints"] == {"men": stored["made_from"]["men's data"]}
    assert (SAME in again.notices) == (list(new["files"].values()) == stored["files"])


def test_one_gamble_in_place_of_a_pair_takes_the_second_file_away(submit, gamble):
    entry = submit()
    shutil.copy(STORED / "gambles/format-2.manifest.json", "out/bold.manifest.json")
    Path("out/bold-2.csv").write_text("ID,Pred\n")
    gamble(entry)
    assert [path.parts[1] for path in Path("out").rglob("bold-2.csv")] == ["earlier"]


def test_a_gamble_follows_its_own_source_wherever_that_is(submit, gamble):
    shutil.copy(submit().files[0], "theirs.csv")
    gamble("theirs.csv")
    gamble("out/submission.csv", out="elsewhere/bold.csv")
    assert outdated(submit(features="strength")) == []
    assert states_of_gambles() == ["outdated: submission.csv has changed", "latest"]


def test_a_later_gamble_of_a_table_in_memory_is_not_taken_for_the_entrys(submit, gamble):
    other = submit(features="strength", out="other")
    submit()
    gamble(other.forecast)
    assert states_of_gambles() == ["latest"]


def test_an_entry_for_another_season_does_not_outdate_a_gamble_of_a_table(submit, gamble, small):
    gamble(submit().forecast)
    assert outdated(mmkit.submit(2015, small, features="seed", trials=0, out="out")) == []


def test_the_offered_gamble_runs_and_outlives_its_data(cli, real, with_a_source):
    (command,) = offered(cli("submit", *with_a_source, *QUICK, "--out", "out"), "gamble")
    cli(*command, *SMALL_CONTEST)
    shutil.rmtree("league")
    for name in ("my source.py", "travel.csv"):
        Path(name).unlink()
    listing = cli("entries", "out")
    for command in [*offered(listing, "gamble"), *offered(listing, "submit")]:
        assert SAME in cli(*command).stderr
    assert len(offered(listing, "gamble")) == len(offered(listing, "submit")) == 1
    # What was read from the kept data is not kept again.
    assert len(list(Path(".mmkit/kept").iterdir())) == 1


def test_each_of_two_competitions_is_offered_a_gamble(cli, real):
    commands = offered(cli("submit", "--season", 2019, *QUICK, "--out", "out"), "gamble")
    assert commands == [
        ["gamble", "out/submission-men.csv"],
        ["gamble", "out/submission-women.csv"],
    ]


def test_no_gamble_is_offered_before_the_seeds_are_out(cli, real, small):
    def february(name, table):
        return table[table.Season < 2016] if name in ("seeds", "tourney_games", "slots") else table

    mmkit.write_data(mmkit.Dataset("", {"men": small["men"].edited(february)}), "data")
    assert "gamble" not in cli("submit", "--feature", "strength", "--trials", 0).stdout


def test_the_command_that_tune_offers_runs(cli, with_a_source):
    options = ("--season", 2016, "--model", "ridge", "--trials", 1, "--jobs", 1)
    tuned = cli("tune", *options, *with_a_source)
    (command,) = offered(tuned, "submit")
    assert "Wrote" in cli(*command, "--jobs", 1).stdout


def test_the_command_to_reproduce_a_reproduction_runs(cli, small_folder):
    cli("submit", "--data", small_folder, *QUICK)
    for _ in range(2):
        (command,) = offered(cli("entries"), "submit")
        assert SAME in cli(*command).stderr
