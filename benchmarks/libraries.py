"""What a library would cost a command that does without it: `python benchmarks/libraries.py`.

Each row runs a command with and without the library, in turn, and gives the ratio of the least CPU
times. It takes the number of rounds as an argument, and needs rich.
"""

import resource
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from measure import KAGGLE, measure, mmkit

ROUNDS = 11
SUBMIT = "submit --season 2016 --out entry"
FILE = "entry/submission.csv"

# Both sides start alike, since the order of imports alone changes a short command's time.
START = """
import gc, os
gc.set_threshold(700_000)
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import mmkit.report.terminal, mmkit.data.metrics
"""
RUN = "from mmkit.__main__ import run; run()"

SKLEARN_RIDGE = """
from sklearn.linear_model import Ridge
from mmkit_plugins.models import linear
linear.Ridge = lambda penalty: Ridge(penalty, fit_intercept=False, solver="cholesky")
"""
SCIPY_CG = """
from scipy.sparse.linalg import LinearOperator, cg
from mmkit_plugins.features import strength_model as model
def solve(walks, surprise, noise, start):
    count = len(surprise)
    system = LinearOperator((count, count), lambda x: walks.gaps(x) + noise * x, dtype=float)
    return cg(system, surprise, start, rtol=0, atol=model.TOLERANCE * count**0.5)[0]
model._RandomWalks.solve = solve
"""
SKLEARN_AUC = """
from sklearn.metrics import roc_auc_score
mmkit.data.metrics.auc = lambda chance, won: roc_auc_score(won, chance)
"""
RICH_TABLES = """
import io, rich.console, rich.table, rich.text
def draw(grid):
    table = rich.table.Table(*map(str, grid.rows), box=None)
    for row in zip(*grid.columns):
        table.add_row(*map(rich.text.Text, row))
    text = io.StringIO()
    rich.console.Console(file=text, width=200).print(table)
    return text.getvalue()
mmkit.report.terminal._table = draw
"""
ONE_CHART = """
from mmkit.report import charts, page
charts._draw(page.Chart("x", "y", {"line": ([1, 2], [1, 2])}))
"""


class Swap(NamedTuple):
    library: str
    code: str
    """It puts the library to use."""
    command: str
    cached: bool = True


SWAPS = [
    Swap("scikit-learn's ridge regression", SKLEARN_RIDGE, SUBMIT, cached=False),
    Swap("SciPy's conjugate gradients", SCIPY_CG, SUBMIT, cached=False),
    Swap("scikit-learn's AUC", SKLEARN_AUC, SUBMIT),
    Swap("scikit-learn's AUC", SKLEARN_AUC, f"score {FILE}"),
    Swap("rich's tables", RICH_TABLES, f"bracket {FILE}"),
    Swap("one Matplotlib chart", ONE_CHART, SUBMIT),
]


def cpu_seconds_so_far():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cpu_seconds(folder, swap, code):
    if not swap.cached:
        shutil.rmtree(Path(folder, ".mmkit"))
    before = cpu_seconds_so_far()
    measure(folder, "-c", "\n".join([START, code, RUN]), *swap.command.split(), "--data", KAGGLE)
    return cpu_seconds_so_far() - before


def main(rounds):
    print("| Library | Command | CPU time with it, over without |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        mmkit(folder, *SUBMIT.split(), "--data", KAGGLE)
        for swap in SWAPS:
            with_it = []
            without = []
            for _ in range(rounds):
                with_it.append(cpu_seconds(folder, swap, swap.code))
                without.append(cpu_seconds(folder, swap, ""))

            name, *_ = swap.command.split()
            command = f"`{name}`" if swap.cached else f"`{name}`, from an empty cache"
            print(f"| {swap.library} | {command} | {min(with_it) / min(without):.2f} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else ROUNDS)
