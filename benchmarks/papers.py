"""Rebuild the two papers' tables beside the published figures. docs/papers.md explains the differences.

Run with MMKIT_TEST_DATA set. Name parts (features, table-2, table-3, table-1) to run only those.
"""

import contextlib
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measure import DATA as SOURCE

import mmkit

PRE, POST = (SOURCE / "ratings" / f"kenpom-{copy}.csv" for copy in ("pre", "post"))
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
QUICK_D = {
    "name": "D",
    "params": {"trees": 200, "learning_rate": 0.025},
}  # the same total step as the paper's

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
        print(
            "| "
            + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
            + " |"
        )


def run(data, season, recipe, **changes):
    return mmkit.forecast(season, data, mmkit.load_recipe(recipe, **changes), gender="men", jobs=1)


def features(data):
    league, registry, rows = data["men"], mmkit.Registry(), []
    for name in FEATURES.split():
        function, seconds = registry.get(mmkit.Feature, name).plugin.function, []
        fresh = league.edited(lambda _, table: table)  # shares no work with the other features
        function(fresh.snapshot(2002))  # reads the tables, and fills what carries over
        for season in range(2003, 2026):
            start = time.process_time()
            function(fresh.snapshot(season))
            seconds.append(time.process_time() - start)
        rows.append([name, np.median(seconds), max(seconds)])
    show("CPU seconds a season, men 2003-2025", ["Feature", "Median", "Slowest"], rows)

    agreement = {}
    for season, theirs in mmkit.read_outside(PRE, league).numbers[POMEROY].groupby("Season"):
        ours = registry.get(mmkit.Feature, "pomeroy").plugin.function(league.snapshot(season))
        ours = ours.assign(adj_em=ours.adj_o - ours.adj_d)[["adj_o", "adj_d", "adj_t", "adj_em"]]
        agreement[season] = ours.set_axis(POMEROY, axis=1).corrwith(theirs.droplevel("Season"))
    rows = [
        [name, r.median(), f"{r.min():.3f} ({r.idxmin()})"]
        for name, r in pd.DataFrame(agreement).iterrows()
    ]
    show(
        "Correlation with Pomeroy's pre-tournament ratings",
        ["Rating", "Median season", "Worst"],
        rows,
    )


def table_2(data):
    members = run(data, 2014, "yuan-2015").members
    forecasts = {f"Model {label}": (members[label], paper) for label, paper in TABLE_2.items()}
    for labels, paper in STACKS.items():
        forecasts[f"Stack {labels}"] = (
            run(data, 2014, "yuan-2015", models=list(labels)).forecast,
            paper,
        )
    for name, paper in BENCHMARKS.items():
        benchmark = run(data, 2014, "yuan-2015", models=[name], features=["seed"], ensemble="mean")
        forecasts[name] = benchmark.forecast, paper
    others = run(
        data, 2014, "yuan-2015", models=[QUICK_D, {"name": "platt-svm", "scale": "season"}]
    ).members
    forecasts |= {
        "Model D, 200 trees": (others["D"], None),
        "platt-svm": (others["platt-svm"], None),
    }
    rows = []
    for name, (forecast, paper) in forecasts.items():
        score = mmkit.score(forecast, data)
        rows.append(
            [
                name,
                f"{paper:.2f}" if paper else "",
                score.log_loss,
                1 - score.accuracy,
                1 - score.auc,
            ]
        )
    show(
        "Yuan et al., Table 2: men, 2014", ["Model", "Paper", "Ours", "Error rate", "1 - AUC"], rows
    )

    def fenced(label, distance):
        post = [{"name": "fence", "distance": distance}]
        forecast = run(data, 2014, "yuan-2015", models=[label], ensemble="mean", post=post).forecast
        return mmkit.score(forecast, data).log_loss

    rows = [[label, *(fenced(label, distance) for distance in FENCES)] for label in TABLE_2]
    show("Yuan et al., Figure 4: log loss by fence", ["Model", *map(str, FENCES)], rows)


def study_losses(data, seasons, table, inputs):
    """Each model's log loss in each season, trained on the table's other seasons as they stand."""
    table.to_csv(file := f"{len(list(Path().glob('*.csv')))}.csv")
    models = [{"features": inputs} | model for model in ({"name": "A"}, QUICK_D, {"name": "E"})]
    outside = [{"name": "kenpom", "file": file, "decontaminate": "none"}]
    recipe = mmkit.load_recipe("yuan-2015", models=models, outside=outside)
    study = mmkit.forecast(
        seasons, data, recipe, gender="men", jobs=1, allow_leaks=True, leave_one_out=True
    )
    return {
        label: [mmkit.score(forecast, data, season=season).log_loss for season in seasons]
        for label, forecast in study.members.items()
    }


def table_3(data):
    pre, post = (mmkit.read_outside(file, data["men"]).numbers[POMEROY] for file in (PRE, POST))
    post.loc[STUDIED].to_csv("post.csv")
    tables = {"Pre": pre.loc[STUDIED], "Post": post.loc[STUDIED]}
    for name, method in {"I": "model-1", "II": "model-2", "Replay": "replay"}.items():
        options = {"pre_file": str(PRE)} if method == "model-2" else {}
        repaired = mmkit.decontaminate("post.csv", method=method, options=options, data=data)
        tables[name] = repaired.table.set_index(["Season", "TeamID"])

    studies = {name: (table, ["kenpom"]) for name, table in tables.items()}
    ranks = {"name": "massey", **mmkit.load_recipe("yuan-2015").men.features[-1].options}
    studies["Post and ranks"] = tables["Post"], ["kenpom", ranks]
    losses = {}
    for name, (table, inputs) in studies.items():
        # As in the paper, earlier seasons are forecast from the treated ratings, and 2014 from clean ones.
        earlier = study_losses(data, TABLE_3_SEASONS[:-1], table, inputs)
        last = study_losses(data, [2014], pd.concat([table, pre.loc[[2014]]]), inputs)
        losses |= {(label, name): earlier[label] + last[label] for label in earlier}
    rows = []
    for key in sorted(losses, key=lambda key: key[0]):
        papers = (
            [f" ({loss:.2f})" for loss in TABLE_3[key]]
            if key in TABLE_3
            else [""] * len(TABLE_3_SEASONS)
        )
        rows.append(
            [*key, *(f"{ours:.2f}{paper}" for ours, paper in zip(losses[key], papers, strict=True))]
        )
    title = "Yuan et al., Table 3: ours (paper's). LEAKY before 2014, but for Pre"
    show(title, ["Model", "Ratings", *TABLE_3_SEASONS], rows)

    rows = [
        [name, *(cell for label in "ADE" for cell in past_and_new(losses, label, name))]
        for name in studies
    ]
    heading = [f"{label}, {when}" for label in "ADE" for when in ("past", 2014)]
    show("The same, with the seasons before 2014 averaged", ["Ratings", *heading], rows)


def past_and_new(losses, label, name):
    ours, paper = losses[label, name], TABLE_3.get((label, name))
    cells = [f"{np.mean(ours[:-1]):.2f}", f"{ours[-1]:.2f}"]
    if not paper:
        return cells
    return [f"{cells[0]} ({np.mean(paper[:-1]):.2f})", f"{cells[1]} ({paper[-1]:.2f})"]


def table_1(data):
    members, rows = run(data, 2016, "six-models").members, []
    for label, (loss, right, points) in TABLE_1.items():
        score = mmkit.score(members[label], data)
        ours = score.brackets[0].points["favourites"]
        rows.append(
            [
                label,
                f"{score.log_loss:.3f} ({loss:.3f})",
                f"{100 * score.accuracy:.1f} ({right:.1f})",
                f"{ours:.0f} ({points})",
            ]
        )
    show(
        "The 2016 study, Table 1: ours (study's)",
        ["Model", "Log loss", "% right", "ESPN points"],
        rows,
    )


PARTS = {"features": features, "table-2": table_2, "table-3": table_3, "table-1": table_1}

if __name__ == "__main__":
    kaggle = mmkit.load_data(SOURCE / "kaggle" / "2026.zip")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for part in sys.argv[1:] or PARTS:
            PARTS[part](kaggle)
    print(f"\n{time.process_time():.0f} s of CPU time")
