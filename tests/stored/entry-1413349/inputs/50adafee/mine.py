from pathlib import Path

import pandas as pd

import mmkit


def bonus(snapshot, table):
    files = [table, "unnamed.txt", Path(__file__).with_name("beside.txt")]
    step = sum(int(Path(file).read_text()) for file in files)
    return pd.Series(snapshot.teams % step, snapshot.teams)


@mmkit.hookimpl
def mmkit_features():
    return [mmkit.Feature("bonus", bonus)]
