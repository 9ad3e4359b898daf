"""mmkit's main timings beside an earlier release's, and how they grow with the league.

Name the Python of an environment that has the release installed. Runs alternate, so both meet the
same machine. With no argument, it times larger and larger simulated leagues.
"""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from measure import KAGGLE, measure, mmkit

SUBMIT = ("submit", "--season", 2023)
JOBS = {
    "submit, empty cache": (SUBMIT, True, 7),
    "submit again": (SUBMIT, False, 7),
    "backtest, empty cache": (("backtest", "--season", "2015-2023"), True, 3),
    "yuan-2015, men": ((*SUBMIT, "--gender", "men", "--recipe", "yuan-2015"), True, 1),
    "six-models, men": ((*SUBMIT, "--gender", "men", "--recipe", "six-models"), True, 1),
}


def timed(python, folder, arguments, cold):
    if cold:
        for made in (".mmkit", "submissions"):
            shutil.rmtree(Path(folder, made), ignore_errors=True)
    return measure(folder, "-m", "mmkit", *arguments, python=python)


def side_by_side(release):
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        for label, (arguments, cold, repeats) in JOBS.items():
            given = (*arguments, "--data", KAGGLE)
            runs = [
                (*timed(sys.executable, ours, given, cold), *timed(release, theirs, given, cold))
                for _ in range(repeats)
            ]
            now, memory, before, memory_before = map(statistics.median, zip(*runs, strict=True))
            print(
                f"{label}: {now:.2f} s, {memory:.0f} MB; "
                f"the release {before:.2f} s, {memory_before:.0f} MB; "
                f"{before / now:.2f} times as fast",
                flush=True,
            )


def growth():
    with tempfile.TemporaryDirectory() as folder:
        for teams in (360, 1280, 3600):
            mmkit(folder, "data", "simulate", "--teams", teams, "--out", teams)
            for format in ("field", "all-pairs"):
                arguments = (*SUBMIT, "--data", teams, "--format", format)
                seconds, megabytes = timed(sys.executable, folder, arguments, cold=True)
                print(
                    f"SIMULATED, {teams} teams a gender, {format}: "
                    f"{seconds:.1f} s, {megabytes:.0f} MB",
                    flush=True,
                )


if len(sys.argv) > 1:
    side_by_side(sys.argv[1])
else:
    growth()
