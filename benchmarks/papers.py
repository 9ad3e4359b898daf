"""Rebuild the two papers' tables beside the published figures, for docs/methods/papers.md.

Run with MMKIT_TEST_DATA set. Name parts (features, table-2, table-3, table-1) to run only those.
"""

import contextlib
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from measure import DATA, KAGGLE

import mmkit

PRE = DATA / "ratings/kenpom-pre.csv"
POST = DATA / "ratings/kenpom-post.csv"
FEATURES = "pomeroy moore massey rpi espn season-stats elo bradley-terry lrmc experience"

TABLE_2 = {"A": 0.67, "B": 0.61, "C": 0.71, "D": 0.98, "E": 0.84}
STACKS = {"ABCDE": 0.77, "ABC": 0.75, "BD": 0.63, "BE": 0.86}
BENCHMARKS = {"coin-flip": 0.69, "seed-benchmark": 0.60}
FENCES = [0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5]

POMEROY = ["AdjOE", "AdjDE", "AdjTempo", "AdjEM"]
STUDIED = [2004, 2005, 2006, 2007, 2008, 2009, 2010, 2012, 2013]
TABLE_3_SEASONS = [2009, 2010, 2012, 2013, 2014]
TABLE_3 = {
    ("A", "Pre"): [0.51, 0.57, 0.57, 0.62, 0.61],
    ("A", "Post"): [0.36, 0.36, 0.27, 0.19, 1.06],
    ("A", "I"): [0.72, 0.74, 0.70, 0.74, 1.50],
    ("A", "II"): [0.43, 0.41, 0.45, 0.66, 1.03],
    ("D", "Pre"): [0.51, 0.55, 0.59, 0.61, 0.63],
    ("D", "Post"): [0.40, 0.23, 0.40, 0.45, 0.89],
    ("D", "I"): [0.66, 0.56, 0.43, 0.61, 0.81],
    ("D", "II"): [0.42, 0.42, 0.36, 0.45, 0.75],
    ("E", "Pre"): [0.53, 0.55, 0.58, 0.61, 0.66],
    ("E", "Post"): [0.49, 0.29, 0.28, 0.41, 0.84],
    ("E", "I"): [0.80, 0.84, 0.53, 0.78, 0.78],
    ("E", "II"): [0.58, 0.57, 0.46, 0.47, 0.74],
}
# The same total step as the paper's.
QUICK_D = {"name": "D", "params": {"trees": 200, "learning_rate": 0.025}}

# Log loss, % right and ESPN points.
TABLE_1 = {
    "BLR": (1.682, 65.08, 360),
    "LR": (0.5613, 71.43, 870),
    "BLS": (0.6084, 71.43, 1380),
    "RF": (0.5873, 74.60, 1140),
    "GBM": (0.6770, 69.84, 590),
    "NNET": (0.5696, 73.02, 770),
}


def show(title, heading, rows):
    print(f"\n{title}\n")
    for row in (heading, ["---"] * len(heading), *rows):
        cells = [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row]
        print(f"| {' | '.join(cells)} |")


def run(data, season, recipe, **changes):
    return mmkit.forecast(season, data, mmkit.load_recipe(recipe, **changes), gender="men", jobs=1)


def feature(name):
    return mmkit.Registry().get(mmkit.Feature, name).plugin.function


def features(data):
    show_feature_times(data["men"])
    show_agreement_with_pomeroy(data["men"])


def show_feature_times(league):
    rows = []
    for name in FEATURES.split():
        function = feature(name)
        fresh = league.edited(lambda _, table: table)  # shares no work with the other features
        function(fresh.snapshot(2002))  # reads the tables, and fills what carries over

        seconds = []
        for season in range(2003, 2026):
            start = time.process_time()
            function(fresh.snapshot(season))
            seconds.append(time.process_time() - start)
        rows.append([name, np.median(seconds), max(seconds)])
    show("CPU seconds a season, men 2003-2025", ["Feature", "Median", "Slowest"], rows)


def show_agreement_with_pomeroy(league):
    pomeroy = feature("pomeroy")
    agreement = {}
    for season, theirs in read_pomeroy(PRE, league).groupby("Season"):
        ours = pomeroy(league.snapshot(season))
        ours = ours.assign(adj_em=ours.adj_o - ours.adj_d)[["adj_o", "adj_d", "adj_t", "adj_em"]]
        agreement[season] = ours.set_axis(POMEROY, axis=1).corrwith(theirs.droplevel("Season"))

    rows = []
    for name, by_season in pd.DataFrame(agreement).iterrows():
        rows.append([name, by_season.median(), f"{by_season.min():.3f} ({by_season.idxmin()})"])
    title = "Correlation with Pomeroy's pre-tournament ratings"
    show(title, ["Rating", "Median season", "Worst"], rows)


def read_pomeroy(file, league):
    return mmkit.read_outside(file, league).numbers[POMEROY]


def table_2(data):
    def yuan(**changes):
        return run(data, 2014, "yuan-2015", **changes)

    def row(name, forecast, papers=None):
        score = mmkit.score(forecast, data)
        published = f"{papers:.2f}" if papers else ""
        return [name, published, score.log_loss, 1 - score.accuracy, 1 - score.auc]

    members = yuan().members
    rows = [row(f"Model {label}", members[label], papers) for label, papers in TABLE_2.items()]
    for labels, papers in STACKS.items():
        rows.append(row(f"Stack {labels}", yuan(models=list(labels)).forecast, papers))
    for name, papers in BENCHMARKS.items():
        benchmark = yuan(models=[name], features=["seed"], ensemble="mean")
        rows.append(row(name, benchmark.forecast, papers))
    others = yuan(models=[QUICK_D, {"name": "platt-svm", "scale": "season"}]).members
    rows.append(row("Model D, 200 trees", others["D"]))
    rows.append(row("platt-svm", others["platt-svm"]))
    heading = ["Model", "Paper", "Ours", "Error rate", "1 - AUC"]
    show("Yuan et al., Table 2: men, 2014", heading, rows)

    def fenced(label, distance):
        post = [{"name": "fence", "distance": distance}]
        forecast = yuan(models=[label], ensemble="mean", post=post).forecast
        return mmkit.score(forecast, data).log_loss

    rows = [[label, *(fenced(label, distance) for distance in FENCES)] for label in TABLE_2]
    show("Yuan et al., Figure 4: log loss by fence", ["Model", *map(str, FENCES)], rows)


def study_losses(data, seasons, table, inputs):
    """Each model's log loss in each season, trained on the table's other seasons as they stand."""
    files_so_far = len(list(Path().glob("*.csv")))
    file = f"{files_so_far}.csv"
    table.to_csv(file)

    models = [{"features": inputs} | model for model in ({"name": "A"}, QUICK_D, {"name": "E"})]
    outside = [{"name": "kenpom", "file": file, "decontaminate": "none"}]
    recipe = mmkit.load_recipe("yuan-2015", models=models, outside=outside)
    study = mmkit.forecast(
        seasons, data, recipe, gender="men", jobs=1, allow_leaks=True, leave_one_out=True
    )

    losses = {}
    for label, forecast in study.members.items():
        losses[label] = [mmkit.score(forecast, data, season=year).log_loss for year in seasons]
    return losses


def studies(data, pre):
    """By name, each version of the ratings, and the features that go with it."""
    post = read_pomeroy(POST, data["men"]).loc[STUDIED]
    post.to_csv("post.csv")
    tables = {"Pre": pre.loc[STUDIED], "Post": post}
    for name, method in {"I": "model-1", "II": "model-2", "Replay": "replay"}.items():
        options = {"pre_file": str(PRE)} if method == "model-2" else {}
        repaired = mmkit.decontaminate("post.csv", method=method, options=options, data=data)
        tables[name] = repaired.table.set_index(["Season", "TeamID"])

    found = {name: (table, ["kenpom"]) for name, table in tables.items()}
    ranks = {"name": "massey", **mmkit.load_recipe("yuan-2015").men.features[-1].options}
    found["Post and ranks"] = (post, ["kenpom", ranks])
    return found


def table_3(data):
    pre = read_pomeroy(PRE, data["men"])
    versions = studies(data, pre)
    losses = {}
    for name, (table, inputs) in versions.items():
        # As in the paper, 2014 is forecast from clean ratings, and the rest from treated ones.
        earlier = study_losses(data, TABLE_3_SEASONS[:-1], table, inputs)
        last = study_losses(data, [2014], pd.concat([table, pre.loc[[2014]]]), inputs)
        for label in earlier:
            losses[label, name] = earlier[label] + last[label]

    rows = []
    for label, name in product("ADE", versions):
        rows.append([label, name, *beside(losses[label, name], TABLE_3.get((label, name)))])
    title = "Yuan et al., Table 3: ours (paper's). LEAKY before 2014, but for Pre"
    show(title, ["Model", "Ratings", *TABLE_3_SEASONS], rows)

    rows = []
    for name in versions:
        row = [name]
        for label in "ADE":
            papers = TABLE_3.get((label, name))
            row += beside(past_and_new(losses[label, name]), papers and past_and_new(papers))
        rows.append(row)
    heading = [f"{label}, {when}" for label, when in product("ADE", ("past", 2014))]
    show("The same, with the seasons before 2014 averaged", ["Ratings", *heading], rows)


def past_and_new(losses):
    *past, new = losses
    return [np.mean(past), new]


def beside(ours, papers):
    """Each of our losses, with the paper's in brackets if it has any."""
    if not papers:
        return [f"{loss:.2f}" for loss in ours]
    return [f"{loss:.2f} ({theirs:.2f})" for loss, theirs in zip(ours, papers, strict=True)]


def table_1(data):
    members = run(data, 2016, "six-models").members
    rows = []
    for label, (loss, right, points) in TABLE_1.items():
        score = mmkit.score(members[label], data)
        (bracket,) = score.brackets
        rows.append(
            [
                label,
                f"{score.log_loss:.3f} ({loss:.3f})",
                f"{100 * score.accuracy:.1f} ({right:.1f})",
                f"{bracket.points['favourites']:.0f} ({points})",
            ]
        )
    heading = ["Model", "Log loss", "% right", "ESPN points"]
    show("The 2016 study, Table 1: ours (study's)", heading, rows)


PARTS = {"features": features, "table-2": table_2, "table-3": table_3, "table-1": table_1}

if __name__ == "__main__":
    kaggle = mmkit.load_data(KAGGLE)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for part in sys.argv[1:] or PARTS:
            PARTS[part](kaggle)
    print(f"\n{time.process_time():.0f} s of CPU time")
