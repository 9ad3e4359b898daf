"""What the benchmarks share: where the real data is, and a command's time and peak memory."""

import os
import subprocess
import sys
import time
from pathlib import Path

if not os.environ.get("MMKIT_TEST_DATA"):
    sys.exit(
        "Set MMKIT_TEST_DATA to the folder of real data; docs/architecture.md lists its files."
    )
DATA = Path(os.environ["MMKIT_TEST_DATA"]).resolve()
KAGGLE = DATA / "kaggle/2026.zip"


def measure(
    folder: str | Path, *arguments: object, python: str = sys.executable
) -> tuple[float, float]:
    """Seconds and megabytes of `python ARGUMENTS`."""
    command = [python, *map(str, arguments)]
    start = time.perf_counter()
    process = subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"failed: {' '.join(command)}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def mmkit(folder: str | Path, *arguments: object) -> tuple[float, float]:
    return measure(folder, "-m", "mmkit", *arguments)
