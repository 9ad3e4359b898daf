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
    # mmkit gives its sums one thread each, so OpenBLAS would start its others for nothing.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    json_stream = divert_stdout() if "--json" in sys.argv else None
    try:
        main(prog_name="mmkit", obj=json_stream)
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
