"""One rule: an entry keeps exactly what mmkit read for it, as it was read."""

import os
import shutil
import subprocess
import sys
import zipfile
from contextlib import chdir
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import mmkit

SAME = "Reproduced byte for byte."
QUICK = {"features": "seed", "models": "ridge", "trials": 0, "jobs": 1, "out": "out"}
SEEDS = "MNCAATourneySeeds.csv"
TRAVEL = """
from pathlib import Path
import pandas as pd
import mmkit

COLUMNS = ("Season", "DayNum", "TeamID", "Miles")

def read(file):
    sheet = mmkit.read_sheet(file, dict.fromkeys(COLUMNS, ()))
    return pd.DataFrame({name: sheet.numbers(name) for name in COLUMNS})

def travel(files, league):
    rows = pd.concat(map(read, files))
    # As ESPN's source does, it goes by the folder that a file is in.
    power = 2 if "/long/" in files[0].name else 1
    return {"travel": rows.assign(Miles=rows.Miles**power % int(Path("modulus.txt").read_text()))}

@mmkit.hookimpl
def mmkit_sources():
    tables = {"travel": mmkit.Table(COLUMNS, dated="DayNum")}
    return [mmkit.Source("travel", travel, "travel*.csv", tables, reads="modulus.txt", cache=True)]
"""
MILES = mmkit.Feature("miles", lambda snapshot: snapshot.table("travel").set_index("TeamID").Miles)


@pytest.fixture
def submit(small):
    return partial(mmkit.submit, 2016, data=small, **QUICK)


@pytest.fixture
def points(small):
    team = small["men"].field(2016).teams[0]

    def write(amount):
        Path("a.csv").write_text(f"Season,Team,Points\n2016,{team},{amount}\n")
        return {"name": "adjust", "file": "a.csv"}

    return write


@pytest.fixture
def travel(small):
    """Writes a source plugin, and returns a function that writes a file for it."""
    Path("travel.py").write_text(TRAVEL)
    Path("modulus.txt").write_text("11")

    def write(file):
        rows = small["men"].table("seeds")[["Season", "TeamID"]]
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        rows.assign(DayNum=1, Miles=rows.TeamID % 100).to_csv(file, index=False)

    return write


def kept(entry):
    """Without the files that stand for these tests' own plugin objects."""
    texts = {path.name: path.read_text() for path in Path(entry.folder, "inputs").glob("*/*")}
    return {name: text for name, text in texts.items() if not text.startswith("# mmkit wrote")}


def reproduces(entry, *data, **options):
    again = mmkit.reproduce(entry.folder, *data, out="again", jobs=1, **options)
    return SAME in again.notices and again.files[0].read_bytes() == entry.files[0].read_bytes()


def meanwhile(action):
    """A step that stands for whatever the user does while a run is under way."""

    def step(forecasts, history, snapshot):
        action()
        return forecasts.Pred

    return mmkit.Postprocessor("meanwhile", step)


def nothing():
    pass


def by_modulus(snapshot, modulus):
    return pd.Series(snapshot.teams % int(modulus), snapshot.teams)


def reseeded(folder):
    """Turn a league's folder into another edition, which forecasts otherwise."""
    seeds = pd.read_csv(Path(folder, SEEDS))
    seeds["TeamID"] = seeds.groupby("Season").TeamID.transform(lambda teams: teams.to_numpy()[::-1])
    seeds.to_csv(Path(folder, SEEDS), index=False)
    return folder


# The data


@pytest.fixture(scope="module")
def undisturbed(small_folder, tmp_path_factory):
    """The submission's bytes when nothing happens to the data."""
    with chdir(tmp_path_factory.mktemp("undisturbed")):
        return mmkit.submit(2016, small_folder, **QUICK).files[0].read_bytes()


@pytest.mark.parametrize("when", ["during the run", "after loading", "after the run"])
@pytest.mark.parametrize("place", [".mmkit/kaggle.zip", "data", "anywhere", "anywhere.zip"])
def test_the_data_that_was_used_is_kept_whenever_newer_data_arrives(
    submit, small_folder, undisturbed, place, when
):
    def arrive(folder):
        if place.endswith(".zip"):
            shutil.make_archive(place.removesuffix(".zip"), "zip", folder)
        else:
            shutil.copytree(folder, place, dirs_exist_ok=True)

    later = reseeded(shutil.copytree(small_folder, "later"))
    arrive(small_folder)
    data = place if place.startswith("anywhere") else None
    if when == "after loading":
        data = mmkit.load_data(data)
        arrive(later)
    action = partial(arrive, later) if when == "during the run" else nothing
    entry = submit(data=data, post="meanwhile", plugins=meanwhile(action))
    arrive(later)

    assert reproduces(entry, plugins=meanwhile(nothing))
    assert entry.files[0].read_bytes() == undisturbed


def test_files_in_the_data_folder_are_kept_beside_a_download(submit, small_folder, travel):
    shutil.make_archive(".mmkit/kaggle", "zip", small_folder)
    travel("data/long/travel.csv")
    entry = submit(data=None, features="miles", plugins=["travel.py", MILES])
    shutil.rmtree("data")
    assert reproduces(entry, plugins=MILES)


@pytest.mark.parametrize("packed", [False, True])
def test_the_same_files_in_another_layout_are_other_data(submit, small_folder, travel, packed):
    entries = []
    for layout in ("short", "long"):
        shutil.copytree(small_folder, "data")
        travel(f"data/{layout}/travel.csv")
        data = shutil.make_archive("all", "zip", "data") if packed else None
        entry = submit(data=data, features="miles", plugins=["travel.py", MILES], out=layout)
        entries.append(entry)
        shutil.rmtree("data")
    assert entries[0].files[0].read_bytes() != entries[1].files[0].read_bytes()
    assert all(reproduces(entry, plugins=MILES) for entry in entries)


def test_a_sources_file_in_a_zip_is_kept_beside_a_download(submit, small_folder, travel):
    shutil.make_archive(".mmkit/kaggle", "zip", small_folder)
    travel("more/travel.csv")
    shutil.make_archive("data/more", "zip", "more")
    entry = submit(data=None, features="miles", plugins=["travel.py", MILES])
    shutil.rmtree("data")
    assert reproduces(entry, plugins=MILES)


def test_only_the_datas_own_files_are_kept_and_a_sample_is_one(submit, small, small_folder):
    shutil.copytree(small_folder, "data")
    teams = sorted(small["men"].field(2016).teams, reverse=True)
    ids = [f"2016_{low}_{high}" for low in teams for high in teams if low < high]
    pd.DataFrame({"id": ids, "pred": 0.5}).to_csv("data/Warmup.csv", index=False)
    for name in ("kaggle.json", "keys.csv", "sample_customers.csv"):
        Path("data", name).write_text("name,key\nme,secret\nyou,secret\n")
    not_a_sample = "ID,Pred\n2016_1_2,0.4\n2016_1_3,0.7\n2016_2_3,0.2\n"
    Path("data/sample_of_mine.csv").write_text(not_a_sample)
    with zipfile.ZipFile("data/backup.zip", "w") as backup:
        backup.write("data/sample_customers.csv", "sample_customers.csv")
        backup.writestr("keys.txt", "secret")
    entry = submit(data=None)
    names = {path.name for path in Path(".mmkit/kept").rglob("*") if path.is_file()}
    assert names == {"Warmup.csv", *(path.name for path in small_folder.iterdir())}
    shutil.rmtree("data")
    assert reproduces(entry)


def test_an_unreadable_table_that_is_none_of_the_data_is_named_and_not_kept(submit, small_folder):
    shutil.copytree(small_folder, "data")
    with zipfile.ZipFile("data/backup.zip", "w") as backup:
        backup.writestr("sample.csv", "name,key\nme,secret\n")
    damaged = Path("data/backup.zip").read_bytes().replace(b"secret", b"sacred")
    Path("data/backup.zip").write_bytes(damaged)
    assert any("sample.csv is ignored" in notice for notice in submit(data=None).notices)
    assert not list(Path(".mmkit/kept").rglob("backup.zip"))


def test_data_loaded_earlier_brings_its_source_plugin_and_that_ones_files(
    submit, small_folder, travel
):
    travel("travel.csv")
    for _ in ("afresh", "from the cache"):
        data = mmkit.load_data([small_folder, "travel.csv"], plugins="travel.py")
    names = ("travel.py", "travel.csv", "modulus.txt")
    originals = {name: Path(name).read_text() for name in names}
    for name in originals:
        Path(name).write_text("3")
    entry = submit(data=data, features="miles", plugins=MILES)
    assert kept(entry) == originals
    assert reproduces(entry, plugins=MILES)


def test_a_run_cannot_use_two_versions_of_a_plugin_file(submit, small_folder, travel):
    travel("travel.csv")
    data = mmkit.load_data([small_folder, "travel.csv"], plugins="travel.py")
    Path("travel.py").write_text(TRAVEL.replace("power = 2", "power = 3"))
    with pytest.raises(mmkit.MmkitError, match=r"travel\.py has changed since the data was loaded"):
        submit(data=data, plugins="travel.py")
    assert not Path("out").exists()


def test_kept_data_that_has_been_damaged_is_mended_by_the_next_run(submit, small_folder):
    submit(data=small_folder)
    next(Path(".mmkit/kept").rglob("MTeams.csv")).unlink()
    next(Path(".mmkit/kept").rglob(SEEDS)).write_text("")
    assert reproduces(submit(data=small_folder))


def test_a_reproduction_on_other_data_keeps_that_data(submit, small_folder):
    submit(data=small_folder)
    other = mmkit.reproduce("out", reseeded(shutil.copytree(small_folder, "later")), out="other")
    shutil.rmtree("later")
    assert reproduces(other)


# The recipe's files


def test_nothing_is_kept_for_its_name_or_because_a_plugin_opened_it(submit, small):
    for name in ("weights", "raw", "default", "seed", "ridge", "men", "api_key.txt", "label.txt"):
        Path(name).write_text("7")

    def opens_a_key(snapshot, label):
        return by_modulus(snapshot, Path("api_key.txt").read_text())

    feature = mmkit.Feature("x", opens_a_key)
    entry = submit(features=["seed", {"name": "x", "label": "label.txt"}], plugins=feature)
    assert kept(entry) == {}
    assert reproduces(entry, small, plugins=feature)


def test_a_rerun_that_lacks_an_undeclared_file_says_how_to_declare_one(submit, small, points):
    Path("m.txt").write_text("7")
    feature = mmkit.Feature("x", lambda snapshot: by_modulus(snapshot, Path("m.txt").read_text()))
    entry = submit(features="x", plugins=feature, post=points(3))
    points(4)
    with pytest.raises(mmkit.PluginError, match=r"(?s)m\.txt.*lists in `reads`"):
        reproduces(entry, small, plugins=feature)


def opens(snapshot, file="m.csv"):
    return by_modulus(snapshot, Path(file).read_text().split()[1])


def through_mmkit(snapshot, path="m.csv"):
    return by_modulus(snapshot, mmkit.read_sheet(path, {"Modulus": ()}).numbers("Modulus").iloc[0])


WAYS = {
    "option": lambda **more: (mmkit.Feature("x", opens, **more), {"file": "m.csv"}),
    "whole path": lambda **more: (
        mmkit.Feature("x", opens, **more),
        {"file": Path("m.csv").absolute()},
    ),
    "default": lambda **more: (mmkit.Feature("x", opens, **more), {}),
    "reads": lambda **more: (mmkit.Feature("x", lambda s: opens(s), reads="m.csv", **more), {}),
    "reader": lambda **more: (mmkit.Feature("x", through_mmkit, **more), {}),
    "reader, whole path": lambda **more: (
        mmkit.Feature("x", partial(through_mmkit, path=Path("m.csv").absolute()), **more),
        {},
    ),
}


def set_modulus(modulus):
    Path("m.csv").write_text(f"Modulus\n{modulus}\n")


@pytest.mark.parametrize("way", WAYS)
def test_a_cached_plugins_file_is_kept_and_renews_the_cache(submit, small, way):
    feature, options = WAYS[way](cache=True)
    submit = partial(submit, features={"name": "x", **options}, plugins=feature)
    set_modulus(7)
    submit(out="first")
    from_the_cache = submit()
    assert kept(from_the_cache) == {"m.csv": "Modulus\n7\n"}
    set_modulus(5)
    assert submit(out="new").files[0].read_bytes() != from_the_cache.files[0].read_bytes()
    assert reproduces(from_the_cache, small, plugins=feature)


@pytest.mark.parametrize("way", WAYS)
def test_a_file_that_changes_between_two_reads_is_used_and_kept_as_first_read(submit, small, way):
    feature, options = WAYS[way](cache=True)
    submit = partial(submit, gender="both", features={"name": "x", **options}, post="meanwhile")
    # It comes between the men's forecast and the women's.
    edit = partial(Path("m.csv").absolute().write_text, "Modulus\n5\n")
    set_modulus(7)
    entry = submit(plugins=[feature, meanwhile(edit)])
    assert kept(entry) == {"m.csv": "Modulus\n7\n"}
    assert any("m.csv has changed since it was read" in warning for warning in entry.warnings)
    set_modulus(7)
    for _ in ("from the cache", "afresh"):
        calm = submit(plugins=[feature, meanwhile(nothing)], out="calm")
        assert calm.files[0].read_bytes() == entry.files[0].read_bytes()
        mmkit.clear_cache()


@pytest.mark.parametrize("event", ["edited", "deleted"])
def test_a_steps_file_may_change_or_go_during_the_run(submit, small, points, event):
    step = points(3)
    original = Path("a.csv").read_text()
    calm = submit(post=step, out="calm")
    action = partial(points, -6) if event == "edited" else Path("a.csv").unlink
    entry = submit(post=["meanwhile", step], plugins=meanwhile(action))
    assert kept(entry) == {"a.csv": original}
    assert entry.files[0].read_bytes() == calm.files[0].read_bytes()


def test_a_file_that_is_saved_again_unchanged_is_no_change(submit, points):
    entry = submit(post=[points(3), "meanwhile"], plugins=meanwhile(partial(points, 3)))
    assert not [warning for warning in entry.warnings if "changed" in warning]


def test_a_file_that_cannot_be_put_back_is_never_passed_over(submit, small):
    path = Path("m.csv").absolute()
    feature = mmkit.Feature("x", lambda snapshot: opens(snapshot, path), reads=path)
    set_modulus(7)
    submit(features="x", plugins=feature)
    with pytest.raises(mmkit.MmkitError, match=r"m\.csv changed during this run"):
        edit = partial(path.write_text, "Modulus\n5\n")
        submit(features="x", post="meanwhile", plugins=[feature, meanwhile(edit)], out="refused")
    assert not Path("refused").exists()
    warnings = mmkit.reproduce("out", small, plugins=feature).warnings
    assert any(f"opens {path}" in text for text in warnings)


def test_a_default_file_is_not_kept_if_another_is_given(submit):
    set_modulus(7)
    shutil.copy("m.csv", "other.csv")
    entry = submit(features={"name": "x", "file": "other.csv"}, plugins=mmkit.Feature("x", opens))
    assert list(kept(entry)) == ["other.csv"]


def test_a_declared_file_must_exist_but_only_if_its_plugin_is_used(submit):
    feature = mmkit.Feature("x", opens, reads="gone.csv")
    assert kept(submit(plugins=feature)) == {}
    with pytest.raises(mmkit.MmkitError, match=r"'x' reads a file: gone\.csv does not exist"):
        submit(features="x", plugins=feature)
    with pytest.raises(mmkit.PluginError, match="a path or a list of paths"):
        mmkit.Feature("x", opens, reads=3)


MODEL_AND_ENSEMBLE = """
from pathlib import Path
import mmkit

def model(seed, penalty_file):
    from sklearn.linear_model import Ridge
    return Ridge(float(Path(penalty_file).read_text()))

def ensemble(history, won, share_file):
    share = float(Path(share_file).read_text())
    return [share, 1 - share]

@mmkit.hookimpl
def mmkit_models():
    return [mmkit.Model("mine", model, target="margin", cache=True, quick=True)]

@mmkit.hookimpl
def mmkit_ensembles():
    return [mmkit.Ensemble("mine", ensemble)]
"""


@pytest.mark.parametrize("whole_path", [False, True])
def test_the_files_of_a_model_and_an_ensemble_are_kept_and_restored(small, whole_path):
    files = {"mine.py": MODEL_AND_ENSEMBLE, "penalty.txt": "5000", "share.txt": "0.8"}
    for name, text in files.items():
        Path(name).write_text(text)
    recipe = Path("recipes/mine.toml")
    recipe.parent.mkdir()
    recipe.write_text(
        'plugins = ["../mine.py"]\nfeatures = ["seed"]\ntrials = 0\n'
        'models = [{ name = "mine", params = { penalty_file = "../penalty.txt" } }, "ridge"]\n'
        'ensemble = { name = "mine", share_file = "../share.txt" }\n'
    )
    if whole_path:
        recipe = recipe.absolute()
    for _ in ("afresh", "from the cache"):
        entry = mmkit.submit(2016, small, recipe, out="out", jobs=1)
        assert kept(entry) == files
    Path("penalty.txt").write_text("1")
    Path("share.txt").unlink()
    assert reproduces(entry, small)
    assert mmkit.reproduce("again", small, jobs=1).manifest.fits == entry.manifest.fits


def test_a_pattern_is_rerun_on_the_files_that_it_matched(submit, small):
    teams = small["men"].table("seeds")[["Season", "TeamID"]]
    ratings = teams.assign(Rating=teams.TeamID % 9)
    Path("ratings").mkdir()
    for season, rows in ratings.groupby("Season"):
        rows.to_csv(f"ratings/{season}.csv", index=False)
    entry = submit(outside={"name": "theirs", "file": "ratings/*.csv"})
    assert len(kept(entry)) == 6
    shutil.copy("ratings/2016.csv", "ratings/2016-again.csv")
    assert reproduces(entry, small)


def test_of_a_zip_only_the_file_that_was_read_is_kept(submit, small, points):
    with zipfile.ZipFile("news.zip", "w") as archive:
        archive.write(points(-3)["file"])
        archive.writestr("key.txt", "secret")
    entry = submit(post={"name": "adjust", "file": "news.zip/a.csv"})
    assert [path.name for path in Path("out/inputs").rglob("*.*")] == ["a.csv"]
    assert "The entry keeps copies of news.zip/a.csv. Mind them if you share it." in entry.notices
    assert not entry.warnings[1:]  # the first says that the league is simulated

    in_place = mmkit.reproduce(entry.folder, small).notices
    assert SAME in in_place and not any("changed or moved" in notice for notice in in_place)
    Path("news.zip").unlink()
    assert SAME in mmkit.reproduce(entry.folder, small).notices


def test_a_file_that_two_cached_features_derive_from_counts_for_each(submit):
    def read_power(snapshot):
        return mmkit.read_sheet("power.csv", {"Power": ()}).numbers("Power").iloc[0]

    def wins(snapshot):
        return snapshot.games.WTeamID.value_counts() ** snapshot.derive(read_power)

    plugins = [mmkit.Feature(name, wins, cache=True) for name in ("one", "two")]
    Path("power.csv").write_text("Power\n1\n")
    submit(features=["one", "two"], plugins=plugins)
    before = submit(features="two", plugins=plugins)
    assert list(kept(before)) == ["power.csv"]
    Path("power.csv").write_text("Power\n2\n")
    assert submit(features="two", plugins=plugins).manifest.files != before.manifest.files


def test_a_file_in_a_zip_and_a_linked_plugin_are_restored(submit, small, points):
    points(3)
    with zipfile.ZipFile("news.zip", "w") as archive:
        archive.write("a.csv")
    Path("code").mkdir()
    Path("code/real.py").write_text(MODEL_AND_ENSEMBLE)
    Path("link.py").symlink_to("code/real.py")
    step = {"name": "adjust", "file": Path("news.zip/a.csv").absolute()}
    entry = submit(post=step, plugins="link.py")
    assert list(entry.manifest.inputs.files) == ["code/real.py", "news.zip/a.csv"]
    notices = mmkit.reproduce("out", small).notices
    assert notices.count(SAME) == 1
    assert not any("own copies" in text for text in notices)
    Path("news.zip").unlink()
    shutil.rmtree("code")
    assert reproduces(entry, small)


READ_ONLY = """
import ctypes, os, sys
import pandas as pd
import mmkit

if os.geteuid() == 0:  # give up the privilege of writing anywhere
    header, nothing = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert ctypes.CDLL(None).capset(header, nothing) == 0
try:
    os.mkdir("probe")
except PermissionError:
    step = {"name": "adjust", "file": pd.read_csv("../a.csv")}
    mmkit.submit(2016, sys.argv[1], features="seed", trials=0, jobs=1, post=step, out="../out")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's permissions")
def test_a_dataframe_serves_as_a_file_in_a_read_only_folder(small_folder, points, tmp_path):
    points(3)
    Path("read-only").mkdir(0o555)
    Path("temporary").mkdir()
    environment = os.environ | {"TMPDIR": str(tmp_path / "temporary")}
    command = [sys.executable, "-c", READ_ONLY, str(small_folder)]
    subprocess.run(command, cwd="read-only", env=environment, check=True)
    (copy,) = Path("out/inputs").glob("*/*")
    assert copy.read_text() == Path("a.csv").read_text()
    assert os.listdir("read-only") == os.listdir("temporary") == []  # noqa: PTH208
    assert SAME in mmkit.reproduce("out").notices
