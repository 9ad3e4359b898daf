"""The pool entry's chance of winning beside simpler entries, and the command's time and memory.

Run with MMKIT_TEST_DATA naming a folder that has kaggle/2026.zip and field/espn-picks-2017.csv to -2019.csv.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measure import DATA

import mmkit
from mmkit.brackets.by_round import read_shares
from mmkit.contests.contest import Contest

KAGGLE = DATA / "kaggle" / "2026.zip"
REPEATS = 10


def best_of_100(contest: Contest, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """mRchmadness's method: of 100 brackets drawn from the forecast, the best over 1,000 simulated pools.

    Best is by mean percentile, which is its default, and by wins.
    """
    candidates = contest.tree.simulate(contest.bracket.matrix, 100, random)
    ours = contest.scorers(candidates)
    beaten = np.array(
        [
            (ours @ played.T >= played @ rivals.T).mean(axis=1)
            for rivals, played in contest.pools(1000, 1, random)
        ]
    )
    return candidates[:, beaten.mean(axis=0).argmax()], candidates[
        :, (beaten == 1).sum(axis=0).argmax()
    ]


def compare(file: Path, shares: Path, data: mmkit.Dataset) -> dict[str, str]:
    pool = mmkit.pool(file, data, shares=shares)
    contest, random = (
        Contest(pool.bracket, pool.shares, pool.entries, pool.payout),
        np.random.default_rng(1),
    )
    by_percentile, by_wins = zip(
        *(best_of_100(contest, random) for _ in range(REPEATS)), strict=True
    )
    found = contest.prospects(
        np.column_stack([*pool.picks.values(), *by_percentile, *by_wins]), 10**6, random
    )
    entry, best, favourites = found[:3]
    randoms = np.reshape([each.win for each in found[3:]], (2, REPEATS))
    row = {
        "champion": pool.bracket.label(pool.picks["entry"][-1]),
        "entry": f"{entry.win:.2%} +/- {entry.win_error:.2%}",
        "highest expected score": f"{best.win:.2%}",
        "lead over it": f"{entry.win - best.win:.2%} +/- {best.gap_error:.2%}",
        "favourites": f"{favourites.win:.2%}",
    }
    for name, wins in zip(("percentile", "wins"), randoms, strict=True):
        row[f"best of 100 by {name}"] = (
            f"{wins.mean():.2%} ({entry.win / wins.mean():.2f}x), top {wins.max():.2%}"
        )
    row["largest change to a share"] = (
        f"{np.abs(pool.shares - read_shares(shares, pool.bracket)).max():.1%}"
    )
    return row


def cost(*arguments: object) -> str:
    command = [sys.executable, "-m", "mmkit", *map(str, arguments), "--data", str(KAGGLE)]
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, command
    elapsed, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return f"{elapsed:.1f} s ({cpu:.1f} s of CPU), {usage.ru_maxrss / 1024:.0f} MB"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        files, shares = {}, {}
        for year in (2017, 2018, 2019):
            cost("submit", "--season", year, "--gender", "men", "--out", year)
            files[year] = next(Path(str(year)).glob("submission*.csv"))
            shares[year] = DATA / "field" / f"espn-picks-{year}.csv"
        # A child's peak memory starts from its parent's, so measure before loading any data here.
        print("bracket:", cost("bracket", files[2019]))
        for entries in (100, 10_000):
            print(
                f"pool of {entries:,}:",
                cost("pool", files[2019], "--shares", shares[2019], "--entries", entries),
            )
        data = mmkit.load_data(KAGGLE)
        print(
            pd.DataFrame(
                {year: compare(files[year], shares[year], data) for year in files}
            ).to_string()
        )
