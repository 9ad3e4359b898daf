import json
import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import optuna
import pytest
from optuna.storages.journal import JournalFileBackend, JournalStorage
from sklearn.linear_model import Ridge

import mmkit
from mmkit.forecasting.trials import open_study
from mmkit.forecasting.tuned_models import load_record

STORED = Path(__file__).parent.parent / "stored"


def trials_in(path):
    study = optuna.load_study(
        study_name=None, storage=JournalStorage(JournalFileBackend(str(path)))
    )
    return [(trial.params, trial.state, trial.value) for trial in study.trials]


def test_a_search_starts_at_the_defaults_prunes_and_keeps_the_best(simulated):
    def build(seed, penalty=1.0):
        return Ridge(alpha=penalty)

    model = mmkit.Model(
        "wide",
        build,
        lambda trial: {"penalty": trial.suggest_float("penalty", 1, 1e9, log=True)},
        "margin",
    )
    tuned = mmkit.tune(2019, "wide", simulated, trials=13, gender="men", plugins=[model])
    record = tuned.records[0]
    losses = [trial.loss for trial in record.trials]
    assert record.trials[0].params == {"penalty": 1.0}
    assert None in losses
    assert record.cv_log_loss == pytest.approx(min(filter(None, losses)))
    assert len(trials_in(tuned.studies[0])) == 13


def test_resuming_gives_the_trials_of_an_unbroken_search(small):
    unbroken = trials_in(mmkit.tune(2016, "ridge", small, trials=12).studies[0])
    shutil.rmtree(".mmkit")
    for total in (1, 3, 7, 7):
        study = mmkit.tune(2016, "ridge", small, trials=total).studies[0]
        study.write_bytes(study.read_bytes() + b'{"op_code": 4, "half a li')
    assert trials_in(mmkit.tune(2016, "ridge", small, trials=12).studies[0]) == unbroken
    assert len({str(params) for params, *_ in unbroken}) == 12


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_search_loses_and_repeats_nothing(small_folder, stop):
    command = [sys.executable, "-m", "mmkit", "tune", "--model", "logistic", "--data", small_folder]
    # A job that a shell starts in the background ignores Ctrl-C, and so would its children.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        [*command, "--trials", "5000"], stderr=subprocess.PIPE, preexec_fn=heed
    ) as search:
        while (
            sum(path.read_bytes().count(b"\n") for path in Path().glob(".mmkit/studies/*.log")) < 8
        ):
            assert search.poll() is None
            time.sleep(0.02)
        search.send_signal(stop)
        assert b"Traceback" not in search.stderr.read()
    before = trials_in(next(Path().glob(".mmkit/studies/*.log")))
    resumed = trials_in(
        mmkit.tune(None, "logistic", small_folder, trials=len(before) + 6).studies[0]
    )
    shutil.rmtree(".mmkit")
    assert resumed[: len(before)] == before
    assert resumed == trials_in(
        mmkit.tune(None, "logistic", small_folder, trials=len(resumed)).studies[0]
    )


def test_one_search_has_one_writer(small):
    study = mmkit.tune(2016, "ridge", small, trials=1).studies[0]
    with open_study(study), pytest.raises(mmkit.MmkitError, match="Another run"):
        mmkit.tune(2016, "ridge", small, trials=2)


def test_tuned_models_are_listed_compared_and_reused(cli, small_folder, monkeypatch):
    data = ("--data", small_folder)
    ids = [
        json.loads(
            cli("tune", "--season", 2015, "--model", model, "--trials", 3, *data, "--json").stdout
        )["models"][0]["id"]
        for model in ("ridge", "logistic")
    ]
    cli("data", "clear-cache")
    assert all(id in cli("models").stdout for id in ids)
    assert "2011-2014" in cli("models", "ridge").stdout
    compared = json.loads(cli("models", *ids, "--json").stdout)["models"]
    forecasts = [load_record(id).forecasts.Pred for id in ids]
    assert compared[ids[0]][ids[1]] == pytest.approx(forecasts[0].corr(forecasts[1]))

    monkeypatch.setattr("mmkit.forecasting.trials.run_trials", None)
    tuned = ("--tuned", ids[0], "--tuned", ids[1])
    cli("submit", "--season", 2015, *data, *tuned, "--out", "out")
    fits = json.loads(Path("out/manifest.json").read_text())["fits"]
    assert [fit["params"] for fit in fits] == [load_record(id).model.params for id in ids]
    assert (
        "cannot honestly forecast 2014"
        in cli("submit", "--season", 2014, *data, *tuned, fails=True).stderr
    )


def test_a_damaged_or_newer_record_is_reported_and_kept(cli):
    folder = Path(".mmkit/models")
    folder.mkdir(parents=True)
    (folder / "a.json").write_text("{")
    (folder / "b.json").write_text('{"format": 99}')
    warnings = cli("models").stderr
    assert "a.json is damaged" in warnings
    assert "newer mmkit" in warnings
    assert len(list(folder.iterdir())) == 2


def test_files_stored_in_format_1_still_open(cli):
    """The files in stored/ were written on the simulated league, and must never be edited."""
    shutil.copytree(STORED / "models", ".mmkit/models")
    (record,) = mmkit.tuned_models()
    assert (record.seasons, len(record.forecasts), len(record.trials)) == ([2005, 2006], 126, 2)
    from_record = mmkit.submit(2007, tuned=[record.id])
    from_manifest = mmkit.reproduce(STORED / "manifest.json")
    assert from_manifest.run.recipe == mmkit.load_recipe(
        STORED / "recipe.toml", metric="log_loss", name="recipe"
    )
    assert "Reproduced byte for byte." in mmkit.reproduce(STORED / "manifest-499c83f.json").notices
    assert min(trial.loss for trial in record.trials if trial.loss) == pytest.approx(
        record.cv_log_loss
    )
    assert from_record.run.season_runs[0].members[0].record.model.params == record.model.params
    assert from_manifest.run.season_runs[0].members[0].record.model.params == record.model.params


def test_a_study_of_the_first_release_is_carried_on():
    shutil.copytree(STORED / "studies", ".mmkit/studies")
    before = trials_in(next(Path(".mmkit/studies").glob("*.log")))
    other = mmkit.tune(2008, "ridge", features="seed", trials=1).studies[0]
    study = mmkit.tune(2008, "ridge", trials=5).studies[0]
    assert set(Path(".mmkit/studies").glob("*.log")) == {other, study}
    assert (len(before), len(trials_in(other)), len(trials_in(study))) == (3, 1, 5)
    assert trials_in(study)[:3] == before


def test_a_study_is_not_resumed_once_its_scores_would_differ(small):
    def search(scale):
        Path("scale.txt").write_text(str(scale))
        return mmkit.tune(2016, "x", small, trials=2, plugins=model).studies

    def build(seed, penalty=1.0):
        return Ridge(penalty * float(Path("scale.txt").read_text()))

    model = mmkit.Model(
        "x", build, lambda trial: {"penalty": trial.suggest_float("penalty", 1, 9)}, "margin"
    )
    assert search(1) == search(1) != search(1000)


@pytest.mark.slow
def test_workers_end_when_their_run_is_killed(small_folder):
    Path("mine.py").write_text(
        "import os, pathlib, time, mmkit\n"
        "def stuck(seed):\n"
        "    pathlib.Path(f'{os.getpid()}.pid').touch()\n"
        "    time.sleep(60)\n"
        "mmkit_models = mmkit.hookimpl(lambda: [mmkit.Model('stuck', stuck)])\n"
    )
    options = ["--data", small_folder, "--plugin", "mine.py", "--model", "stuck", "--jobs", "2"]
    with subprocess.Popen(
        [sys.executable, "-m", "mmkit", "submit", *options], stderr=subprocess.PIPE
    ) as run:
        while not list(Path().glob("*.pid")):
            assert run.poll() is None
            time.sleep(0.05)
        run.kill()
        run.communicate(timeout=30)  # the workers hold the pipe open for as long as they live
    assert int(next(Path().glob("*.pid")).stem) != run.pid


def test_a_default_outside_the_space_is_drawn_instead(small):
    model = mmkit.Model(
        "narrow",
        lambda seed, penalty=100: Ridge(penalty),
        lambda t: {"penalty": t.suggest_int("penalty", 2, 5)},
        "margin",
    )
    (record,) = mmkit.tune(2016, "narrow", small, trials=2, plugins=model).records
    assert all(2 <= trial.params["penalty"] <= 5 for trial in record.trials)


def test_a_model_tuned_on_simulated_data_cannot_make_a_real_entry(small, kaggle):
    with pytest.raises(mmkit.MmkitError, match="tuned on simulated data"):
        mmkit.submit(2016, kaggle, tuned=mmkit.tune(2016, "ridge", small, trials=1).records)


def test_a_study_of_the_second_release_is_carried_on_with_the_same_seed_only():
    shutil.copytree(STORED / "studies-1413349", ".mmkit/studies")
    (stored,) = Path(".mmkit/studies").glob("*.log")
    before = trials_in(stored)

    mmkit.tune(2009, "ridge", features="seed", trials=2, seed=1)
    assert stored.exists()
    (study,) = mmkit.tune(2009, "ridge", features="seed", trials=4).studies
    assert not stored.exists()
    assert trials_in(study)[:3] == before
    assert len(trials_in(study)) == 4
