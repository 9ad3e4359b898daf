"""What recording adds to a backtest, how large a record is, and how long a long ranking takes."""

import contextlib
import logging
import shutil
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import measure
import numpy as np
from measure import KAGGLE
from msgspec.structs import replace

import mmkit
from mmkit.experiment import records
from mmkit.experiment.entrants import Default
from mmkit.experiment.luck import summary_of
from mmkit.experiment.recording import Recorder

SEASONS = "2015-2024"
STORED = 1000
REPEATS = 5
logging.getLogger("mmkit").disabled = True


def share_of_recording(games, **options):
    """The time that a backtest spends recording, as a share of the rest. Imports are left out.

    Running `default` counts as recording, if it was not asked for.
    """
    spent = []

    def timed(function):
        def run(*arguments):
            start = time.perf_counter()
            result = function(*arguments)
            spent.append(time.perf_counter() - start)
            return result

        return run

    with (
        patch.object(Recorder, "record", timed(Recorder.record)),
        patch.object(Default.chances, "func", timed(Default.chances.func)),
    ):
        start = time.perf_counter()
        mmkit.backtest(SEASONS, KAGGLE, games=games, **options)
        whole = time.perf_counter() - start
    return sum(spent) / (whole - sum(spent))


def print_shares(label, games, **options):
    shutil.rmtree(".mmkit", ignore_errors=True)
    cold = share_of_recording(games, **options)
    shutil.rmtree(".mmkit/experiments")
    warm = share_of_recording(games, **options)
    print(f"  {label}: recording adds {cold:.1%} from an empty cache, {warm:.1%} from a full one")


def store_copies(experiment):
    """Fill the registry with this record, under other IDs and as if each were another idea."""
    random = np.random.default_rng(0)
    forecasts = records.packed(experiment.forecasts.Pred.to_numpy())
    for number in range(STORED - len(mmkit.experiments().table)):
        copy = replace(experiment, id=f"x{number:09x}", score=random.uniform(0.17, 0.18))
        records.save(copy, forecasts, {}, {}, summary_of(random.normal(size=1000)))


def seconds_in_python():
    start = time.perf_counter()
    mmkit.experiments()
    return time.perf_counter() - start


for games in ("tournaments", "regular"):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        print(games)
        print_shares("`elo` alone", games, features="elo")
        print_shares("`default` with a half-life, alone", games, half_life=5)
        print_shares("`default`, and with `elo`", games, add_features="elo")

        (experiment,) = mmkit.experiments("with elo").records
        own = sum(path.stat().st_size for path in experiment.folder.iterdir())
        shared = Path(experiment.games.folder, records.GAMES).stat().st_size
        print(f"  a record takes {own / 1000:.0f} kB, and the shared games {shared / 1000:.0f} kB")

        store_copies(experiment)
        command = min(measure.mmkit(folder, "experiments")[0] for _ in range(REPEATS))
        python = min(seconds_in_python() for _ in range(REPEATS))
        print(f"  ranking {STORED:,} takes {command:.2f} s, or {python:.2f} s in Python")
