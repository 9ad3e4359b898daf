"""The wheel and the scaffolds, in a clean environment outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import mmkit

ROOT = Path(__file__).parent.parent
KINDS = ("feature", "model", "ensemble", "postprocessing", "decontamination", "source")


def run(*command, **options):
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in ("PYTHONPATH", "VIRTUAL_ENV")
    }
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=environment, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def uv(*arguments):
    return run(sys.executable, "-m", "uv", *arguments)


@pytest.fixture
def wheel():
    for name in ("mmkit", "plugins"):
        shutil.copytree(ROOT / name, f"source/{name}", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, "source")
    sources = {
        p.relative_to("source").as_posix() for p in Path("source").glob("*/**/*") if p.is_file()
    }
    uv("build", "--wheel", "source", "--out-dir", "dist", "--python", sys.executable)
    (wheel,) = Path("dist").glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert sources <= {name.removeprefix("mmkit_") for name in archive.namelist()}
    shutil.rmtree("source")
    return wheel.resolve()


@pytest.mark.slow
def test_the_example_notebook_installs_beside_kaggles_versions_and_makes_an_entry(
    wheel, monkeypatch
):
    pinned = ROOT / "tests" / "kaggle-versions.txt"
    uv("venv", "kaggle", "--python", sys.executable)
    uv("pip", "install", "--python", "kaggle", "-r", pinned, wheel, "pip", "ipykernel", "nbclient")
    before = uv("pip", "freeze", "--python", "kaggle").replace(f" @ {wheel.as_uri()}", "")
    uv("pip", "uninstall", "--python", "kaggle", "mmkit")
    monkeypatch.setenv("MMKIT_SOURCE", str(wheel))
    monkeypatch.setenv("PATH", f"{Path('kaggle/bin').resolve()}{os.pathsep}{os.environ['PATH']}")
    run("kaggle/bin/jupyter-execute", "--inplace", shutil.copy(ROOT / "docs" / "kaggle.ipynb", "."))
    assert re.sub(" @ .*", "", uv("pip", "freeze", "--python", "kaggle")) == before
    assert mmkit.read_forecast("submission.csv").seasons == [2027]
    assert Path("kaggle.ipynb").read_text().count('"text/html"') == 4


@pytest.mark.slow
def test_the_wheel_and_every_scaffold_work_in_a_clean_environment(wheel, small):

    uv("venv", "clean", "--python", sys.executable)
    uv("pip", "install", "--python", "clean", wheel, "pytest")
    command = Path("clean/bin/mmkit").resolve()
    for kind in KINDS:
        run(command, "plugins", "new", f"my-{kind}", "--kind", kind)
    uv("pip", "install", "--python", "clean", *(f"./my-{kind}" for kind in KINDS))
    listed = json.loads(run(command, "plugins", "--json"))["plugins"]
    assert {(f"my-{kind}", kind) for kind in KINDS} <= {
        (plugin["name"], plugin["kind"]) for plugin in listed
    }
    assert "6 passed" in run("clean/bin/pytest", *(f"my-{kind}" for kind in KINDS))
    assert "37 passed, 0 failed" in run(
        command, "plugins", "check", *(f"my-{kind}" for kind in KINDS)
    )

    league, ratings = small["men"], {}
    for season in league.seasons:  # every season but the last includes its tournament
        games = pd.concat(
            [
                league.table("games", season),
                league.table("tourney_games", season)[: 99 * (season < 2016)],
            ]
        )
        prior = pd.Series(0.0, league.snapshot(season).teams)
        ratings[season] = mmkit.rate_teams(games, games.WScore - games.LScore, prior, 1)
    pd.concat(ratings, names=["Season", "TeamID"]).rename("Rating").to_csv("ratings.csv")
    mmkit.write_data(small, "data")
    used = ("--feature", "my-feature", "--model", "my-model", "--post", "my-postprocessing")
    run(
        command,
        "submit",
        *used,
        "--outside",
        "ratings.csv:decontaminate=my-decontamination",
        "--out",
        "out",
    )
    assert "my-decontamination" in Path("out/report.html").read_text()
    assert json.loads(Path("out/manifest.json").read_text())["fits"][0]["columns"] == [
        "my-feature",
        "ratings.Rating",
    ]


@pytest.mark.parametrize(
    ("name", "cause"), [("../up", "cannot name"), ("seed", "is taken"), ("here", "already exists")]
)
def test_a_scaffold_overwrites_and_shadows_nothing(cli, name, cause):
    Path("here").mkdir()
    assert cause in cli("plugins", "new", name, "--kind", "feature", fails=True).stderr


def test_help_imports_nothing_heavy():
    code = "import sys, mmkit.cli; mmkit.cli.main(['--help'], standalone_mode=False)"
    code += "; print(sorted(sys.modules))"
    printed = run(sys.executable, "-c", code)
    assert "submit" in printed
    assert "'numpy'" not in printed
