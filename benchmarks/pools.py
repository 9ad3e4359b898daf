"""The pool entry's chance of winning beside simpler entries, and the command's time and memory.

It needs ESPN's pick shares in the folder of real data, as field/espn-picks-2017.csv to -2019.csv.
"""

import tempfile
from pathlib import Path

import measure
import numpy as np
import pandas as pd

import mmkit
from mmkit.brackets.by_round import read_shares
from mmkit.contests.contest import Batches
from mmkit.contests.pool import PoolContest

YEARS = (2017, 2018, 2019)
REPEATS = 10
TOURNAMENTS = 1_000_000


def shares_file(year: int) -> Path:
    return measure.DATA / "field" / f"espn-picks-{year}.csv"


def best_of_100(contest: PoolContest, random: np.random.Generator) -> dict[str, np.ndarray]:
    """mRchmadness's method: of 100 brackets drawn from the forecast, the best in 1,000 pools.

    Best is by mean percentile, which is its default, and by wins.
    """
    candidates = contest.bracket.tree.simulate(contest.bracket.matrix, 100, random)
    points = contest.points(candidates)
    by_pool = []
    for rivals, (played,) in contest.draw(Batches(count=1000, size=1), random):
        ours = points @ played
        theirs = rivals @ played
        by_pool.append((ours[:, None] >= theirs).mean(axis=1))

    percentiles = np.array(by_pool)  # by pool and candidate
    return {
        "percentile": candidates[:, percentiles.mean(axis=0).argmax()],
        "wins": candidates[:, (percentiles == 1).sum(axis=0).argmax()],
    }


def compare(file: Path, shares: Path, data: mmkit.Dataset) -> dict[str, str]:
    pool = mmkit.pool(file, data, shares=shares)
    contest = pool.contest
    random = np.random.default_rng(1)
    entries = dict(pool.picks)
    for repeat in range(REPEATS):
        for criterion, picks in best_of_100(contest, random).items():
            entries[criterion, repeat] = picks

    columns = np.column_stack(list(entries.values()))
    placings = contest.play(columns, contest.batches(TOURNAMENTS), random)
    found = dict(zip(entries, contest.prospects(placings), strict=True))

    ours = found["entry"]
    best = found["best"]
    row = {
        "champion": pool.bracket.champion(pool.picks["entry"]),
        "entry": f"{ours.win:.2%} +/- {ours.win_error:.2%}",
        "highest expected score": f"{best.win:.2%}",
        "lead over it": f"{ours.win - best.win:.2%} +/- {best.gap_error:.2%}",
        "favourites": f"{found['favourites'].win:.2%}",
    }
    for criterion in ("percentile", "wins"):
        wins = np.array([found[criterion, repeat].win for repeat in range(REPEATS)])
        mean = f"{wins.mean():.2%} ({ours.win / wins.mean():.2f}x)"
        row[f"best of 100 by {criterion}"] = f"{mean}, top {wins.max():.2%}"
    change = np.abs(contest.shares - read_shares(shares, pool.bracket)).max()
    row["largest change to a share"] = f"{change:.1%}"
    return row


def cost(folder: str, *arguments: object) -> str:
    seconds, megabytes = measure.mmkit(folder, *arguments, "--data", measure.KAGGLE)
    return f"{seconds:.1f} s, {megabytes:.0f} MB"


def main(folder: str) -> None:
    files = {}
    for year in YEARS:
        cost(folder, "submit", "--season", year, "--gender", "men", "--out", year)
        files[year] = next(Path(folder, str(year)).glob("submission*.csv"))

    # A child's peak memory starts from its parent's, so measure before loading any data here.
    print("bracket:", cost(folder, "bracket", files[2019]))
    for entries in (100, 10_000):
        options = ["--shares", shares_file(2019), "--entries", entries]
        print(f"pool of {entries:,}:", cost(folder, "pool", files[2019], *options))

    data = mmkit.load_data(measure.KAGGLE)
    table = pd.DataFrame({year: compare(files[year], shares_file(year), data) for year in YEARS})
    print(table.to_string())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
