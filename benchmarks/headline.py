"""mmkit's main timings, and how they grow with the league.

To set a change beside another version, name the Python of an environment that has that installed.
Runs alternate, so both meet the same machine. With no argument, it times simulated leagues.
"""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from measure import KAGGLE, measure, mmkit

SUBMIT = "submit --season 2023"
REGULAR = "backtest --season 2015-2024 --games regular --recipe default"
IDEA = """
features = ["strength", { name = "lineup", add_to = "strength" }, "home-court", "elo"]
models = [{ name = "ridge", trials = 0 }]
"""


class Job(NamedTuple):
    command: str
    repeats: int
    after: str = ""
    """A command that fills the cache first."""


JOBS = {
    "submit, empty cache": Job(SUBMIT, 9),
    "submit again": Job(SUBMIT, 9, after=SUBMIT),
    "submit 2016, empty cache": Job("submit --season 2016", 9),
    "backtest, empty cache": Job("backtest --season 2015-2023", 3),
    "an idea on regular seasons, empty cache": Job(f"{REGULAR} --recipe idea.toml", 3),
    "the same, once default is scored": Job(f"{REGULAR} --recipe idea.toml", 3, after=REGULAR),
}


def timed(python, job, data=KAGGLE):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "idea.toml").write_text(IDEA)
        for command in filter(None, [job.after, job.command]):
            found = measure(folder, "-m", "mmkit", *command.split(), "--data", data, python=python)
    return found


def side_by_side(other):
    for label, job in JOBS.items():
        runs = [(*timed(sys.executable, job), *timed(other, job)) for _ in range(job.repeats)]
        ours, our_memory, theirs, their_memory = map(statistics.median, zip(*runs, strict=True))
        print(
            f"{label}: {ours:.2f} s, {our_memory:.0f} MB; "
            f"the other {theirs:.2f} s, {their_memory:.0f} MB; {theirs / ours:.2f} times as fast",
            flush=True,
        )


def growth():
    with tempfile.TemporaryDirectory() as folder:
        for teams in (360, 1280, 3600):
            mmkit(folder, "data", "simulate", "--teams", teams, "--out", "league")
            for format in ("field", "all-pairs"):
                job = Job(f"{SUBMIT} --format {format}", repeats=1)
                seconds, megabytes = timed(sys.executable, job, Path(folder, "league"))
                print(
                    f"SIMULATED, {teams} teams a gender, {format}: "
                    f"{seconds:.1f} s, {megabytes:.0f} MB",
                    flush=True,
                )
            shutil.rmtree(Path(folder, "league"))


if len(sys.argv) > 1:
    side_by_side(sys.argv[1])
else:
    growth()
