"""What recording adds to a backtest, how large a record is, and how long a long ranking takes."""

import contextlib
import logging
import shutil
import tempfile
import time
from pathlib import Path

import measure
import numpy as np
from measure import KAGGLE
from msgspec.structs import replace

import mmkit
from mmkit.experiment import records
from mmkit.experiment.luck import summary_of
from mmkit.experiment.recording import Recorder

SEASONS = "2015-2024"
STORED = 1000
REPEATS = 5
logging.getLogger("mmkit").disabled = True


def share_of_recording(games, **options):
    """The time that a backtest spends recording, as a share of the rest. Imports are left out."""
    recording = []
    record = Recorder.record

    def timed(*arguments):
        start = time.perf_counter()
        experiments = record(*arguments)
        recording.append(time.perf_counter() - start)
        return experiments

    Recorder.record = timed
    start = time.perf_counter()
    mmkit.backtest(SEASONS, KAGGLE, games=games, **options)
    whole = time.perf_counter() - start
    Recorder.record = record
    return sum(recording) / (whole - sum(recording))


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
        cold = share_of_recording(games, add_features="elo")
        shutil.rmtree(".mmkit/experiments")
        warm = share_of_recording(games, add_features="elo")
        print(f"{games}: recording adds {cold:.1%} from an empty cache, {warm:.1%} from a full one")

        (experiment,) = mmkit.experiments("with elo").records
        own = sum(path.stat().st_size for path in experiment.folder.iterdir())
        shared = Path(experiment.games.folder, records.GAMES).stat().st_size
        print(f"  a record takes {own / 1000:.0f} kB, and the shared games {shared / 1000:.0f} kB")

        store_copies(experiment)
        command = min(measure.mmkit(folder, "experiments")[0] for _ in range(REPEATS))
        python = min(seconds_in_python() for _ in range(REPEATS))
        print(f"  ranking {STORED:,} takes {command:.2f} s, or {python:.2f} s in Python")
