"""How often the gamble comes first among the 613 real entries of 2015, and the command's time and memory.

The rivals model was fitted to those same entries, so the first table is in sample for it.
"""

import tempfile
from pathlib import Path

import measure
import numpy as np
import pandas as pd
from rivals import ENTRIES, real_entries

import mmkit
from mmkit.contests.rivals import Crowd, Rivals, ScoredGames, heats, indicator

TOURNAMENTS = 400_000


def firsts(board: Rivals, entries: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """How often each column of `entries` beats all the rivals, on random numbers that no search has seen."""
    random, losses, wins = np.random.default_rng(2015), board.losses(entries), []
    for each in heats(TOURNAMENTS):
        outcomes = board.march.play(truth, each, random)
        bar = board.totals(outcomes, board.crowd.strengths, random).min(axis=1, keepdims=True)
        wins.append(indicator(outcomes, board.march.size) @ losses < bar)
    return np.vstack(wins).mean(axis=0)


def against_2015(file: Path, data: mmkit.Dataset, metric: str) -> pd.DataFrame:
    march, contest = (
        ScoredGames([data["men"]], 2015),
        {"entries": 613, "payout": [1], "metric": metric},
    )
    forecast, real = march.chances(mmkit.read_forecast(file)), real_entries(march)
    gambles = {
        "gamble": mmkit.gamble(file, data, **contest),
        "with --rivals": mmkit.gamble(file, data, rivals=ENTRIES, **contest),
    }
    game = [gambles["gamble"].trick, march.reverse[gambles["gamble"].trick]]
    tricks = np.column_stack([forecast, forecast])
    tricks[game] = np.eye(2)
    entries = np.column_stack(
        [tricks, forecast, *(march.chances(each.forecast) for each in gambles.values())]
    )
    board, table = Rivals(Crowd(march), metric, 0, real), {}
    for right, truth in {"forecast": forecast, "crowd": np.median(real, axis=0)}.items():
        won, claims = (
            firsts(board, entries, truth),
            [each.prospects[right].chance for each in gambles.values()],
        )
        table[right, "real"] = [won[:2].mean(), *won[2:]]
        table[right, "claimed"] = [
            *claims[0][["trick", "unchanged"]],
            *(claim["gamble"] for claim in claims),
        ]
    return pd.DataFrame(table, ["usual trick", "unchanged", *gambles])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for year in (2015, 2026):
            measure.mmkit(
                folder, "submit", "--season", year, "--data", measure.KAGGLE, "--out", year
            )
        # A child's peak memory starts from its parent's, so measure before loading any data here.
        times = []
        for size in (3_500, 35_000):
            command = (
                "gamble",
                "2026/submission.csv",
                "--entries",
                size + 1,
                "--data",
                measure.KAGGLE,
            )
            seconds, megabytes = measure.mmkit(folder, *command)
            times.append(seconds)
            print(
                f"Both genders, {size:,} rivals: {seconds:.1f} s ({seconds / times[0]:.1f}x), {megabytes:.0f} MB"
            )
        data = mmkit.load_data(measure.KAGGLE)
        for metric in ("brier", "log_loss"):
            table = against_2015(Path(folder, "2015", "submission.csv"), data, metric)
            print(f"\nFirst place by {metric}, if the forecast is right and if the crowd is")
            print(table.to_string(float_format="{:.2%}".format))
