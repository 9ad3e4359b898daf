"""What ESPN's files cost a `submit`, how they agree with Kaggle's, and which parquet reader to use.

Name a part (cost, growth, agreement, readers) to run only that. `readers` tries those that are
installed.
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
LAST_SIMULATED = 2027
READERS = {
    "duckdb": "duckdb.read_parquet(file).select(*columns).df()",
    "pyarrow": "pandas.read_parquet(file, 'pyarrow', columns)",
    "polars": (
        "pandas.DataFrame("
        "{column.name: column.to_numpy() for column in polars.read_parquet(file, columns=columns)})"
    ),
    "fastparquet": "pandas.read_parquet(file, 'fastparquet', columns)",
}


def submit(title, season, *data):
    """The best of three, each from an empty cache and then again."""
    arguments = ["submit", "--season", season]
    for path in data:
        arguments += ["--data", path]

    cold = []
    warm = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as folder:
            cold.append(command_line(folder, *arguments))
            warm.append(command_line(folder, *arguments))
    print(f"{title:42} cold {best_of(cold)}   warm {best_of(warm)}")


def best_of(runs):
    seconds, megabytes = min(runs)
    return f"{seconds:5.2f} s {megabytes:4.0f} MB"


def cost():
    submit("Kaggle", 2026, KAGGLE)
    submit("Kaggle, and six seasons of women's players", 2026, KAGGLE, ESPN)
    submit("Those six seasons alone", 2026, ESPN)


def growth():
    with tempfile.TemporaryDirectory() as folder:
        kaggle = Path(folder, "kaggle")
        command_line(
            folder, "data", "simulate", "--source", "espn", "--teams", 360, "--out", kaggle
        )
        espn = (kaggle / "espn").rename(Path(folder, "espn"))
        submit("SIMULATED, 360 teams, no players", LAST_SIMULATED, kaggle)

        for count in (20, 6):
            for file in espn.rglob("*.parquet"):
                season = int(file.stem[-4:])
                if season <= LAST_SIMULATED - count:
                    file.unlink()
            submit(f"SIMULATED, {count} seasons of both genders", LAST_SIMULATED, kaggle, espn)


def agreement():
    espn = mmkit.load_data(ESPN)["women"]
    kaggle = mmkit.load_data(KAGGLE)["women"]

    strength = mmkit.Registry().get(mmkit.Feature, "strength").plugin.function
    correlation = strength(espn.snapshot(2026)).corr(strength(kaggle.snapshot(2026)))
    print(f"Correlation of 2026's ratings: {correlation:.4f}")

    ours, theirs = counts(espn).align(counts(kaggle), join="inner")
    shares = (ours == theirs).mean(axis=1).groupby("Season").mean()
    print("Share of box-score counts that equal Kaggle's:", shares.round(3).to_dict())


def counts(league):
    key = ["Season", "DayNum", "WTeamID", "LTeamID"]
    return league.table("box_scores").set_index(key).drop(columns="WLoc")


def readers():
    """Installing a reader costs every command, if pandas or CatBoost imports it unasked."""
    columns = [*REQUIRED["player_box"], "athlete_display_name"]
    files = sorted(str(path) for path in ESPN.glob("player_box*"))
    importlib.import_module("catboost")

    for name, call in READERS.items():
        if importlib.util.find_spec(name):
            program = f"import pandas, {name}\ncolumns = {columns}\nfor file in {files}: {call}"
            runs = [measure(".", "-c", program) for _ in range(3)]
            print(f"{name:12} {best_of(runs)}; imported unasked: {name in sys.modules}")


PARTS = {"cost": cost, "growth": growth, "agreement": agreement, "readers": readers}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
