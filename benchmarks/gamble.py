"""How often the gamble comes first among 2015's 613 real entries, and its time and memory.

The model of rivals was fitted to those same entries, so the tables are in sample for it.
"""

import tempfile
from pathlib import Path

import measure
import numpy as np
import pandas as pd
from rivals import ENTRIES

import mmkit

TOURNAMENTS = 400_000


def firsts(contest, entries: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """How often each column of `entries` beats every rival, in tournaments that no search saw."""
    random = np.random.default_rng(2015)
    batches = contest.batches(TOURNAMENTS)
    placings = contest.play(entries, lambda crowd: truth, batches, random, "Playing")
    alone_in_first = (placings.ahead == 0) & (placings.level == 0)
    return alone_in_first.mean(axis=(1, 2))


def against_2015(file: Path, data: mmkit.Dataset, metric: str) -> pd.DataFrame:
    terms = {"entries": 613, "payout": [1], "metric": metric}
    gamble = mmkit.gamble(file, data, **terms)
    informed = mmkit.gamble(file, data, rivals=ENTRIES, **terms)

    real = informed.contest  # whose rivals are just the real entries
    games = real.games
    honest = games.chances(mmkit.read_forecast(file))
    entries = {
        "trick": games.certain(honest, gamble.trick),
        "opposite trick": games.certain(honest, games.opposite[gamble.trick]),
        "unchanged": honest,
        "gamble": games.chances(gamble.forecast),
        "with --rivals": games.chances(informed.forecast),
    }
    columns = np.column_stack(list(entries.values()))

    table = {}
    for right, truth in {"forecast": honest, "crowd": real.rivals.crowd()}.items():
        won = pd.Series(firsts(real, columns, truth), list(entries))
        won["trick"] = won[["trick", "opposite trick"]].mean()
        claimed = gamble.prospects[right].chance.copy()
        claimed["with --rivals"] = informed.prospects[right].chance["gamble"]
        table[right, "real"] = won
        table[right, "claimed"] = claimed
    return pd.DataFrame(table, ["unchanged", "trick", "gamble", "with --rivals"])


def print_growth(folder: str) -> None:
    times = []
    for rivals in (3_500, 35_000):
        options = ["--entries", rivals + 1, "--data", measure.KAGGLE]
        seconds, megabytes = measure.mmkit(folder, "gamble", "2026/submission.csv", *options)
        times.append(seconds)
        cost = f"{seconds:.1f} s ({seconds / times[0]:.1f}x), {megabytes:.0f} MB"
        print(f"Both genders, {rivals:,} rivals: {cost}")


def main(folder: str) -> None:
    for year in (2015, 2026):
        measure.mmkit(folder, "submit", "--season", year, "--data", measure.KAGGLE, "--out", year)
    # A child's peak memory starts from its parent's, so measure before loading any data here.
    print_growth(folder)

    data = mmkit.load_data(measure.KAGGLE)
    for metric in ("brier", "log_loss"):
        table = against_2015(Path(folder, "2015", "submission.csv"), data, metric)
        print(f"\nFirst place by {metric}, if the forecast is right and if the crowd is")
        print(table.to_string(float_format="{:.2%}".format))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
