"""The `mmkit` program."""

from __future__ import annotations

import gc
import os
import sys

from mmkit.cli import main
from mmkit.notes import divert_stdout


def run() -> None:
    """Run the command line in a process of its own."""
    # Importing pandas makes many objects and no garbage. Sweeping them, now or at exit, is wasted.
    gc.set_threshold(700_000)
    if "pool" not in sys.argv:  # no other command uses OpenBLAS's threads, which are slow to start
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    json_stream = divert_stdout() if "--json" in sys.argv else None
    try:
        main(prog_name="mmkit", obj=json_stream)
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
