import errno
import os
import py_compile
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.linear_model import Ridge

import mmkit
from mmkit import cache, workers
from mmkit.forecasting import folds, members

PLUGIN = """
import mmkit

def wins(snapshot):
    return snapshot.games.WTeamID.value_counts() ** 1

def forest(seed, depth=2):
    from sklearn.ensemble import RandomForestClassifier
    return RandomForestClassifier(5, max_depth=depth, random_state=seed)

@mmkit.hookimpl
def mmkit_features():
    return [mmkit.Feature("wins", wins)]

@mmkit.hookimpl
def mmkit_models():
    space = lambda trial: {"depth": trial.suggest_int("depth", 1, 5)}
    return [mmkit.Model("forest", forest, space)]
"""


@pytest.fixture
def submit(small):
    Path("mine.py").write_text(PLUGIN)

    def run(data=small, model="ridge", **options):
        recipe = mmkit.load_recipe(
            features=["wins", "strength"], models=[model], trials=3, plugins=["mine.py"]
        )
        return mmkit.submit(2016, data, recipe, out="out", **options).files[0].read_bytes()

    return run


def test_a_warm_run_fits_nothing_and_gives_the_same_bytes(submit, monkeypatch):
    cold = submit()
    monkeypatch.setattr(folds, "fit_fold", None)
    monkeypatch.setattr(members, "fit", None)
    assert submit() == cold


def test_one_line_of_a_plugin_changes_the_result(submit):
    before = submit()
    Path("mine.py").write_text(PLUGIN.replace("** 1", "** 2"))
    assert submit() != before


@pytest.mark.parametrize("where", ["import mmkit\n", "def wins(snapshot):\n    "])
def test_a_helper_edited_within_its_size_and_time_changes_the_result(submit, where):
    indent = "\n" + where.rpartition("\n")[2]
    Path("mine.py").write_text(
        PLUGIN.replace(where, f"{where}import powers{indent}").replace("** 1", "** powers.N")
    )

    def with_power(power):
        Path("powers.py").write_text(f"N = {power}\n")
        os.utime("powers.py", (1e9, 1e9))
        if power == 1:
            py_compile.compile("powers.py")
        return submit()

    assert with_power(1) != with_power(2)
    assert "powers" not in sys.modules


@pytest.mark.parametrize("through", ["option", "nothing", "derive", "model"])
def test_a_plugin_that_reads_a_file_in_any_way_sees_it_change(small, through):
    def wins(snapshot, path="power.txt"):
        return snapshot.games.WTeamID.value_counts() ** int(Path(path).read_text())

    plugin, changes = {
        "option": (mmkit.Feature("x", wins), {"features": {"name": "x", "path": "power.txt"}}),
        "nothing": (mmkit.Feature("x", wins), {"features": "x"}),
        "derive": (mmkit.Feature("x", lambda snapshot: snapshot.derive(wins)), {"features": "x"}),
        "model": (
            mmkit.Model(
                "x", lambda seed: Ridge(1000 ** int(Path("power.txt").read_text())), target="margin"
            ),
            {"models": "x"},
        ),
    }[through]

    def with_power(power):
        Path("power.txt").write_text(str(power))
        return mmkit.forecast(2016, small, plugins=plugin, **changes).forecast.table

    assert not with_power(1).equals(with_power(2))


def test_a_feature_that_asks_is_cached_by_its_options_and_files(small):
    def wins(snapshot, file, power=1):
        Path("called").touch()
        return snapshot.games.WTeamID.value_counts() ** (power * int(Path(file).read_text()))

    def forecast(text, power):
        Path("power.txt").write_text(text)
        Path("called").unlink(missing_ok=True)
        feature = {"name": "x", "file": "power.txt", "power": power}
        run = mmkit.forecast(
            2016, small, features=feature, plugins=mmkit.Feature("x", wins, cache=True)
        )
        return run.forecast.table.Pred.tolist(), Path("called").exists()

    first, again, by_option, by_file = (
        forecast("1", 1),
        forecast("1", 1),
        forecast("1", 2),
        forecast("2", 1),
    )
    assert again == (first[0], False)
    assert by_option == by_file != first


@pytest.mark.parametrize("params", [{}, {"power_file": "power.txt"}])
def test_a_cached_model_sees_its_file_change(small, params):
    def penalised(seed, power_file="power.txt"):
        return Ridge(1000 ** int(Path(power_file).read_text()), fit_intercept=False)

    def forecast(power, cache):
        Path("power.txt").write_text(str(power))
        model = mmkit.Model("x", penalised, target="margin", cache=cache, quick=True)
        run = mmkit.forecast(2016, small, models={"name": "x", "params": params}, plugins=model)
        return run.forecast.table.Pred.tolist(), run.training().Pred.tolist()

    assert forecast(1, cache=True) != forecast(2, cache=True) == forecast(2, cache=False)


@pytest.mark.parametrize("kind", ["post-processor", "cached feature"])
def test_nothing_that_a_plugin_derives_survives_into_the_next_run(small, kind):
    def read_power(snapshot):
        return int(Path("power.txt").read_text())

    def sharpen(forecasts, history, snapshot, file):
        return mmkit.from_log_odds(mmkit.log_odds(forecasts.Pred) * snapshot.derive(read_power))

    def wins(snapshot, file):
        return snapshot.games.WTeamID.value_counts() ** snapshot.derive(read_power)

    plugin, key = {
        "post-processor": (mmkit.Postprocessor("x", sharpen), "post"),
        "cached feature": (mmkit.Feature("x", wins, cache=True), "features"),
    }[kind]

    def forecast(power):
        Path("power.txt").write_text(str(power))
        changes = {key: {"name": "x", "file": "power.txt"}}
        return mmkit.forecast(2016, small, plugins=plugin, **changes).forecast.table.Pred.tolist()

    assert forecast(1) != forecast(2)


def test_each_recipes_plugin_runs_with_its_own_helper(small):
    for power in "12":
        Path(power).mkdir()
        Path(power, "helpers.py").write_text(f"N = {power}\n")
        Path(power, "mine.py").write_text(PLUGIN.replace("** 1", "** __import__('helpers').N"))
        Path(power, f"{power}.toml").write_text(
            'plugins = "mine.py"\nfeatures = "wins"\nmodels = "ridge"'
        )
    together = mmkit.backtest(2016, small, ["1/1.toml", "2/2.toml"], trials=0).comparison.forecasts
    alone = mmkit.backtest(2016, small, "2/2.toml", trials=0).comparison.forecasts
    assert together["2"].equals(alone["2"])
    assert not together["2"].equals(together["1"])


def test_the_oldest_of_a_full_cache_is_deleted(monkeypatch):
    cache.FOLDER.mkdir(parents=True)
    for age in range(4):
        (cache.FOLDER / f"{age}.old").write_bytes(b"x" * 100)
        os.utime(cache.FOLDER / f"{age}.old", (1e9 - age,) * 2)
    monkeypatch.setattr(cache, "MAX_BYTES", 250)
    cache.remember_text("new", lambda: "text")
    assert sorted(path.stem for path in cache.FOLDER.glob("?.old")) == ["0", "1"]


def test_a_run_carries_on_where_it_can_store_nothing(small):
    Path(".mmkit").write_text("in the way")
    entry = mmkit.submit(2016, small, trials=2)
    assert entry.files[0].exists()
    assert any("not recorded" in notice for notice in entry.notices)


def test_data_edited_after_opening_is_not_mistaken_for_what_was_opened(submit, small):
    data = mmkit.load_data(mmkit.write_data(small, "league"))
    with Path("league/MRegularSeasonCompactResults.csv").open("a") as games:
        games.write("2016,5,50001,70,50002,60,N,0\n")
    assert submit(data) == submit(mmkit.write_data(small, "unedited"))


def test_one_game_changes_the_result(submit, small):
    folder = mmkit.write_data(small, "league")
    before = submit(folder)
    games = folder / "MRegularSeasonCompactResults.csv"
    *rows, last = games.read_text().splitlines()
    season, day, winner, high, loser, low, *rest = last.split(",")
    games.write_text(
        "\n".join([*rows, ",".join([season, day, loser, high, winner, low, *rest])]) + "\n"
    )
    assert submit(folder) != before


def test_damaged_cache_files_are_computed_again(submit):
    before = submit()
    for number, path in enumerate(sorted(cache.FOLDER.iterdir())):
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 0xFF
        path.write_bytes(content[: len(content) // 3] if number % 2 else content)
    assert submit() == before


def test_a_full_disk_keeps_the_previous_entry(submit, monkeypatch):
    submit()
    before = {path: path.read_bytes() for path in Path("out").glob("[!.]*.*")}
    writes = []

    def fill_up(descriptor):
        writes.append(descriptor)
        if len(writes) > 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fill_up)
    with pytest.raises(mmkit.MmkitError, match="No space left"):
        submit(model="logistic")
    assert {path: path.read_bytes() for path in Path("out").glob("[!.]*.*")} == before


def test_a_cache_that_cannot_be_written_only_slows_the_run(submit):
    before = submit()
    mmkit.clear_cache()
    cache.FOLDER.write_text("in the way")
    assert submit() == before


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["os.replace", "os.fsync"])
def test_a_kill_during_a_write_spoils_neither_the_cache_nor_the_entry(small_folder, moment):
    before = mmkit.submit(data=small_folder, out="out").files[0].read_bytes()
    mmkit.clear_cache()
    code = f"import os, mmkit; {moment} = lambda *_: os.kill(os.getpid(), 9); "
    code += f"mmkit.submit(data={str(small_folder)!r}, out='out', trials=0, post='fence')"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == -9
    assert Path("out/submission.csv").read_bytes() == before
    assert mmkit.submit(data=small_folder, out="out").files[0].read_bytes() == before


@pytest.mark.slow
def test_two_runs_at_once_agree_with_one(small_folder):
    command = [sys.executable, "-m", "mmkit", "submit", "--data", small_folder, "--out"]
    runs = [subprocess.Popen([*command, "shared"], stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    mmkit.clear_cache()
    assert (
        mmkit.submit(data=small_folder).files[0].read_bytes()
        == Path("shared/submission.csv").read_bytes()
    )


@pytest.mark.slow
def test_two_jobs_give_the_same_bytes(submit, monkeypatch):
    alone = submit(model="forest", jobs=1)
    mmkit.clear_cache()
    sent = []
    on_joblib = workers.Workers._on_joblib
    monkeypatch.setattr(
        workers.Workers, "_on_joblib", lambda *given: sent.append(1) or on_joblib(*given)
    )

    assert submit(model="forest", jobs=2) == alone
    assert sent


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")  # Dask is noisy when its processes end
def test_a_dask_cluster_gives_the_same_bytes_and_its_death_is_an_error(submit):
    from distributed import LocalCluster

    alone = submit(model="forest", jobs=1)
    mmkit.clear_cache()
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        address = cluster.scheduler_address
        assert submit(model="forest", scheduler=address) == alone
        assert cluster.scheduler.n_tasks > 10
        with workers.Workers(scheduler=address) as pool:
            assert list(pool.map(abs, [(-1,)], True)) == [1]
            cluster.close()
            with pytest.raises(mmkit.MmkitError, match="is not working"):
                list(pool.map(abs, [(-1,)], True))
    with pytest.raises(mmkit.MmkitError, match="No Dask scheduler answers"):
        submit(scheduler=address)
