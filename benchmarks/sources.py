"""What ESPN's files cost a `submit`, how they agree with Kaggle's, and the choice of parquet reader.

Name a part (cost, growth, agreement, readers) to run only that. `readers` tries those that are installed.
"""

import importlib.util
import sys
import tempfile
from pathlib import Path

from measure import DATA, KAGGLE, measure
from measure import mmkit as command_line

import mmkit
from mmkit_plugins.sources.espn.files import REQUIRED

ESPN = DATA / "espn/women"


def submit(title, season, *data):
    """The best of three, each from an empty cache and then again."""
    arguments = [
        "submit",
        "--season",
        season,
        *(word for path in data for word in ("--data", path)),
    ]
    runs = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as folder:
            runs.append((command_line(folder, *arguments), command_line(folder, *arguments)))
    cold, warm = map(min, zip(*runs, strict=True))
    print(
        f"{title:42} cold {cold[0]:5.1f} s {cold[1]:5.0f} MB   warm {warm[0]:4.1f} s {warm[1]:4.0f} MB"
    )


def cost():
    submit("Kaggle", 2026, KAGGLE)
    submit("Kaggle, and six seasons of women's players", 2026, KAGGLE, ESPN)
    submit("Those six seasons alone", 2026, ESPN)


def growth():
    with tempfile.TemporaryDirectory() as folder:
        command_line(
            folder, "data", "simulate", "--source", "espn", "--teams", 360, "--out", "kaggle"
        )
        espn = Path(folder, "kaggle/espn").rename(Path(folder, "espn"))
        submit("SIMULATED, 360 teams, no players", 2027, Path(folder, "kaggle"))
        for seasons in (20, 6):
            for file in espn.rglob("*.parquet"):
                if int(file.stem[-4:]) <= 2027 - seasons:
                    file.unlink()
            submit(
                f"SIMULATED, {seasons} seasons of both genders", 2027, Path(folder, "kaggle"), espn
            )


def agreement():
    alone, kaggle = (mmkit.load_data(data)["women"] for data in (ESPN, KAGGLE))
    strength = mmkit.Registry().get(mmkit.Feature, "strength").plugin.function
    print(
        f"Correlation of 2026's ratings: {strength(alone.snapshot(2026)).corr(strength(kaggle.snapshot(2026))):.4f}"
    )
    key = ["Season", "DayNum", "WTeamID", "LTeamID"]
    ours, theirs = (
        league.table("box_scores").set_index(key).drop(columns="WLoc") for league in (alone, kaggle)
    )
    ours, theirs = ours.align(theirs, join="inner")
    print(
        "Share of box-score counts that equal Kaggle's:",
        (ours == theirs).mean(axis=1).groupby("Season").mean().round(3).to_dict(),
    )


def readers():
    """Installing a reader costs every command, if pandas or CatBoost imports it unasked."""
    columns, files = (
        [*REQUIRED["player_box"], "athlete_display_name"],
        sorted(map(str, ESPN.glob("player_box*"))),
    )
    calls = {
        "duckdb": "duckdb.read_parquet(file).select(*columns).df()",
        "pyarrow": "pandas.read_parquet(file, 'pyarrow', columns)",
        "polars": "pandas.DataFrame({c.name: c.to_numpy() for c in polars.read_parquet(file, columns=columns)})",
        "fastparquet": "pandas.read_parquet(file, 'fastparquet', columns)",
    }

    importlib.import_module("catboost")
    for name in filter(importlib.util.find_spec, calls):
        reading = f"import pandas, {name}\ncolumns = {columns}\nfor file in {files}: {calls[name]}"
        seconds, megabytes = min(measure(".", "-c", reading) for _ in range(3))
        print(
            f"{name:12} {seconds:.2f} s {megabytes:4.0f} MB; imported unasked: {name in sys.modules}"
        )


for part in sys.argv[1:] or ["cost", "growth", "agreement", "readers"]:
    globals()[part]()
