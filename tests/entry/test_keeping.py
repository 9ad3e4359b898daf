"""Nothing that was in an output's place is lost, and no input is replaced."""

import errno
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import count, pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mmkit
from mmkit import storage

folders = (Path(f"out{number}") for number in count())


def held(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


def everything(folder):
    return [held(own) for own in [folder, *storage.earlier(folder)]]


def version(text):
    return {"a.csv": text, "b.json": f"about {text}"}


@given(st.lists(st.sampled_from("abc"), min_size=1, max_size=6))
def test_each_version_that_was_replaced_is_kept_once(texts):
    folder = next(folders)
    for text in texts:
        storage.publish(folder, version(text))
    replaced = {old for old, new in pairwise(texts) if old != new}
    latest, *kept = everything(folder)
    assert latest == version(texts[-1])
    assert sorted(kept, key=str) == [version(text) for text in sorted(replaced)]


def test_runs_at_once_lose_nothing_and_mix_nothing():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda text: storage.publish("out", version(text)), "abcd"))
    assert sorted(everything(Path("out")), key=str) == [version(text) for text in "abcd"]


@pytest.mark.parametrize("call", ["fsync", "replace"])
@pytest.mark.parametrize("successes", range(4))
def test_a_fault_at_any_step_leaves_the_old_set_whole(monkeypatch, call, successes):
    folder = storage.publish("out", version("old"))
    real = getattr(os, call)
    calls = count()

    def failing(*arguments):
        if next(calls) >= successes:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments)

    monkeypatch.setattr(os, call, failing)
    with pytest.raises(mmkit.MmkitError, match="No space left"):
        storage.publish(folder, version("new"))
    assert version("old") in everything(folder)
    assert call == "replace" or held(folder) == version("old")
    assert not list(folder.rglob("*.tmp"))


def litter(folder="."):
    return [path for path in Path(folder).rglob("*") if path.suffix in (".tmp", ".lock")]


@pytest.mark.parametrize("call", ["fsync", "replace"])
@pytest.mark.parametrize("successes", range(4))
def test_ctrl_c_at_any_step_leaves_no_draft_and_no_lock(monkeypatch, call, successes):
    folder = storage.publish("out", version("old"))
    real = getattr(os, call)
    calls = count()

    def interrupted(*arguments):
        if next(calls) == successes:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(os, call, interrupted)
    with pytest.raises(KeyboardInterrupt):
        storage.publish(folder, version("new"))
    assert version("old") in everything(folder)
    assert litter() == []
    with storage.locked(folder, wait=False):
        pass


def test_entries_and_searches_leave_no_lock_files(small, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    mmkit.submit(2016, small, features="seed", trials=0)
    mmkit.tune(2016, "ridge", small, features="seed", trials=1)
    assert litter() == []


KILLED = """
import os
from mmkit import storage
os.fsync = lambda descriptor: os._exit(9)
storage.publish("out", {"a.csv": "lost", "inputs/1/b.csv": "lost"})
"""


@pytest.mark.skipif(os.name != "posix", reason="elsewhere a draft is cleared by its age")
@pytest.mark.parametrize("before", [{}, {"a.csv": "old"}])
def test_the_next_run_clears_the_drafts_of_a_killed_one(before):
    storage.write_together({Path("made", name): text for name, text in before.items()})
    if before:
        Path("made").rename("out")
    assert subprocess.run([sys.executable, "-c", KILLED]).returncode == 9
    assert litter()
    storage.publish("out", version("new"))
    assert litter() == []


def test_only_drafts_that_nobody_is_writing_are_cleared():
    Path("made").mkdir()
    being_written = storage._draft(Path("made")).name
    elsewhere = f".{'a' * 32}-00000000-1.tmp"
    old_release = f".{'b' * 32}.tmp"
    for name in (being_written, elsewhere, old_release, ".mine.tmp"):
        Path("made", name).touch()
    for name in (old_release, ".mine.tmp"):
        os.utime(Path("made", name), (1e9, 1e9))
    storage.publish(Path("made").rename("out"), version("new"))
    assert {path.name for path in litter()} == {being_written, elsewhere, ".mine.tmp"}


@pytest.mark.parametrize("direct", [True, False])
def test_a_lock_has_one_holder_at_a_time(monkeypatch, tmp_path, direct):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    if not direct:
        monkeypatch.setattr(storage, "_lock_directly", lambda *arguments: False)

    def take():
        with storage.locked(tmp_path, wait=False):
            return "taken"

    with ThreadPoolExecutor(1) as other:
        with storage.locked(tmp_path), pytest.raises(BlockingIOError):
            other.submit(take).result()
        assert other.submit(take).result() == "taken"


def test_a_tilde_in_an_output_is_the_home_folder(monkeypatch, tmp_path):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    storage.write("~/report.html", "a")
    storage.publish("~/entry", {"b.csv": "b"})
    storage.write("~draft.csv", "c")
    written = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.*")}
    assert written == {"home/report.html", "home/entry/b.csv", "~draft.csv"}


@pytest.fixture(scope="module")
def submission(small):
    teams = sorted(small["men"].field(2016).teams)
    return "ID,Pred\n" + "".join(f"2016_{a}_{b},0.6\n" for a in teams for b in teams if a < b)


@pytest.mark.parametrize(
    ("command", "victim"),
    [
        ("score mine --data league --report mine", "mine"),
        ("score link --data league --report mine", "mine"),
        ("score mine --data league --report out/../link", "mine"),
        ("compare mine out/submission.csv --data league --report mine", "mine"),
        ("blend mine out/submission.csv --out link", "mine"),
        ("bracket mine --data packed.zip --report alias", "packed.zip"),
        ("score mine --data league --report league/notes.html", "league/notes.html"),
        ("backtest --season 2016 --data league --recipe quick.toml --report recipe", "quick.toml"),
        (
            "backtest --season 2016 --data league --recipe quick.toml --plugin code --report code",
            "code",
        ),
        (
            "submit --data league --recipe quick.toml --post adjust:file=out/report.html --out out",
            "out/report.html",
        ),
        ("submit --data league --recipe quick.toml --out mine", "mine"),
    ],
)
def test_no_output_replaces_an_input(cli, small, small_folder, submission, command, victim):
    shutil.copytree(small_folder, "league")
    team = small["men"].field(2016).teams[0]
    files = {
        "mine": submission,
        "out/submission.csv": submission,
        "out/report.html": f"Season,Team,Points\n2016,{team},-3\n",
        "league/notes.html": "Only looked at",
        "quick.toml": 'features = ["seed"]\nmodels = ["ridge"]\ntrials = 0\n',
        "code": "import mmkit\n@mmkit.hookimpl\ndef mmkit_features():\n    return []\n",
    }
    storage.write_together({Path(name): text for name, text in files.items()})
    if "packed.zip" in command:
        shutil.make_archive("packed", "zip", "league")
    for link, target in {"link": "mine", "alias": "packed.zip", "recipe": "quick.toml"}.items():
        Path(link).symlink_to(target)
    before = Path(victim).read_bytes()
    said = cli(*command.split(), fails=True).stderr
    assert "one of this run's inputs" in said or "mine is a file" in said
    assert Path(victim).read_bytes() == before


def test_what_is_kept_still_shows_when_it_was_written():
    folder = storage.publish("out", version("old"))
    for path in folder.iterdir():
        os.utime(path, (1e9, 1e9))  # in September 2001
    storage.publish(folder, version("new"))
    (kept,) = storage.earlier(folder)
    assert kept.name.startswith("2001-09-")
    assert {path.stat().st_mtime for path in kept.iterdir()} == {1e9}


@pytest.mark.parametrize("text", ["..", "../up", ".hidden", "-option", "a/b\\c"])
def test_users_text_in_a_name_is_one_visible_part_of_a_path(text):
    name = storage.file_name(text)
    assert not name.startswith((".", "-"))
    assert not set(name) & set("/\\")
