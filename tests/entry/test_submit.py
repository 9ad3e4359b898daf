"""What `submit` writes and says, in each year's format."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import mmkit

QUICK = ("--trials", 0, "--feature", "seed")
HOOK = "import mmkit\n@mmkit.hookimpl\ndef mmkit_features():\n    return []\n"


def test_with_no_data_it_simulates_says_so_and_can_score_the_result(cli):
    result = cli("submit", "--season", 2016)
    folder = Path("submissions/2016-default-simulated")
    assert "SIMULATED" in result.stdout
    assert "mmkit data download" in result.stderr
    assert "kaggle competitions" not in result.stdout
    assert "gamble" not in result.stdout
    written = {path.name for path in folder.iterdir()}
    assert written == {"manifest.json", "report.html", "submission.csv"}
    scored = json.loads(cli("score", folder / "submission.csv", "--json").stdout)
    assert (scored["games"], scored["simulated"]) == (63, True)
    assert f"Log loss {scored['log_loss']:.5f}" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "rows"),
    [
        (["--season", 2016], {"submission.csv": 2278}),
        (["--season", 2019], {"submission-men.csv": 2278, "submission-women.csv": 2016}),
        (["--season", 2023], {"submission.csv": 2 * 128 * 127 // 2}),
        (["--season", 2027, "--format", "field"], {"submission.csv": 2 * 76 * 75 // 2}),
    ],
)
def test_files_and_rows_follow_the_year(cli, arguments, rows):
    cli("submit", *arguments, *QUICK, "--out", "out")
    assert {path.name: len(pd.read_csv(path)) for path in Path("out").glob("submission*")} == rows


def test_2024_is_a_portfolio_that_scores_as_reported(cli):
    printed = cli("submit", "--season", 2024, *QUICK, "--out", "out").stdout
    header = list(pd.read_csv("out/submission.csv", nrows=1))
    assert header == ["RowId", "Tournament", "Bracket", "Slot", "Team"]
    scored = json.loads(cli("score", "out/submission.csv", "--json").stdout)
    assert f"{scored['brier']:.5f}" in printed
    assert json.loads(cli("score", "out/forecast.csv", "--json").stdout)["games"] == 126


def test_2020_is_skipped_in_a_range_and_explained_alone(cli, simulated):
    entry = mmkit.submit("2019-2021", simulated, gender="men", features="seed", trials=0)
    assert entry.run.forecast.seasons == [2019, 2021]
    assert (entry.score.games, len(entry.files)) == (126, 1)
    assert "cancelled" in cli("submit", "--season", 2020, fails=True).stderr
    Path("2020.csv").write_text("ID,Pred\n2020_50001_50002,0.5\n")
    assert "cancelled" in cli("score", "2020.csv", fails=True).stderr


def test_the_sample_gives_rows_order_and_header(cli, small, small_folder):
    teams = sorted(small["men"].field(2016).teams)
    ids = [f"2016_{a}_{b}" for a in teams for b in teams if a < b][::-1]
    shutil.copytree(small_folder, "data")
    pd.DataFrame({"id": ids, "pred": 0.5}).to_csv("data/Warmup.csv", index=False)
    rival = pd.DataFrame({"id": ids[:9], "pred": [0.1, 0.2, 0.3] * 3})
    rival.to_csv("data/A rival.csv", index=False)
    cli("submit", *QUICK, "--out", "out")
    assert pd.read_csv("out/submission.csv")["id"].tolist() == ids


def test_a_manifest_alone_reproduces_its_submission(cli, small_folder, monkeypatch):
    shutil.copytree(small_folder, "league")
    options = "--model ridge --model logistic --post fence:distance=0.1 --trials 3"
    cli("submit", "--data", "league", *options.split(), "--out", "first")
    shutil.rmtree(".mmkit")

    monkeypatch.setattr("mmkit.forecasting.trials.run_trials", None)  # so that a search would fail
    again = cli("submit", "--manifest", "first/manifest.json", "--out", "again")
    assert "byte for byte" in again.stderr
    assert Path("again/submission.csv").read_bytes() == Path("first/submission.csv").read_bytes()

    Path("league/MRegularSeasonDetailedResults.csv").unlink()
    assert "the data has changed" in cli("submit", "--manifest", "first/manifest.json").stderr


def test_a_simulated_run_never_overwrites_a_real_entry(cli):
    cli("submit", "--season", 2008, *QUICK, "--out", "out")
    manifest = Path("out/manifest.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"simulated": False}))
    refused = cli("submit", "--season", 2008, *QUICK, "--out", "out", fails=True)
    assert "holds a real entry" in refused.stderr


@pytest.mark.parametrize("season", ["20x6", "2020-2016", "16"])
def test_a_mistyped_season_is_explained(cli, season):
    assert "is not a season" in cli("submit", "--season", season, fails=True).stderr


def test_a_real_entry_says_how_to_upload_and_select_it(cli, small_folder, monkeypatch):
    monkeypatch.setattr(mmkit.Dataset, "simulated", False)
    printed = cli("submit", "--data", small_folder, *QUICK, "--out", "my entry").stdout
    checksum = mmkit.entries("my entry").table.mark.item()
    slug = "march-machine-learning-mania-2016"
    upload = f'submit -c {slug} -f "my entry/submission.csv" -m mmkit-custom-{checksum}'
    address = f"https://www.kaggle.com/competitions/{slug}/submissions"
    assert f"kaggle competitions {upload}" in printed
    assert "SELECT it as your final submission" in printed
    assert address in printed
    assert 'mmkit gamble "my entry/submission.csv" --data' in printed


def test_python_callers_see_warnings(small, caplog):
    mmkit.submit(2016, small, trials=0, features="seed")
    assert "SIMULATED" in caplog.text


@pytest.mark.slow
def test_json_survives_whatever_a_plugin_prints(small_folder):
    noise = "import os\nprint(1)\nos.write(1, b'2')\nos.system('echo 3')\n"
    Path("loud.py").write_text(noise + HOOK)
    options = ["--data", small_folder, "--plugin", "loud.py", *QUICK, "--json"]
    command = [sys.executable, "-m", "mmkit", "submit", *map(str, options)]
    done = subprocess.run(command, capture_output=True)
    assert json.loads(done.stdout)["simulated"] is True
    assert b"1\n23" in done.stderr


def test_an_override_with_a_misspelt_chance_is_not_taken_as_certain(small):
    first, second = small["men"].field(2016).teams[-2:]
    Path("bets.csv").write_text(f"Season,Winner,Loser,Win %\n2016,{first},{second},0.6\n")
    with pytest.raises(mmkit.MmkitError, match="Win % but no Chance"):
        mmkit.submit(2016, small, trials=0, post={"name": "override", "file": "bets.csv"})


def test_a_portfolio_is_scored_against_its_manifests_season(small):
    entry = mmkit.submit(2016, small, format="brackets", features="seed", trials=0)
    assert mmkit.score_portfolio(entry.files[0], small).season == 2016
    with pytest.raises(mmkit.MmkitError, match="is a portfolio"):
        mmkit.bracket(entry.files[0], small)


@pytest.mark.parametrize("command", [("score", "mine.csv", "--results"), ("submit", "--recipe")])
def test_a_second_file_never_displaces_the_first_in_silence(cli, command):
    assert "only once" in cli(*command, "a", command[-1], "b", fails=True).stderr


@pytest.mark.parametrize("wrong", [{"gender": 3}, {"season": ["a"]}])
def test_a_gender_or_season_of_the_wrong_type_is_explained(small, wrong):
    with pytest.raises(mmkit.MmkitError, match=next(iter(wrong))):
        mmkit.submit(data=small, **wrong)


def test_a_rerun_at_another_time_keeps_no_earlier_copy(small):
    report = mmkit.submit(2016, small, features="seed", trials=0, out="entry").report_file
    written = report.read_text()
    assert "from the regular season through 13 March 2016" in written
    report.write_text(written.replace("<time>", "<time>1"))
    mmkit.submit(2016, small, features="seed", trials=0, out="entry")
    assert not Path("entry/earlier").exists()

    report.write_text(written.replace("<h1>", "<h1>My "))
    mmkit.submit(2016, small, features="seed", trials=0, out="entry")
    assert Path("entry/earlier").exists()
