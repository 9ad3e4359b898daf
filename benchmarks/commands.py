"""Time every command and built-in plugin, on a small input and a large one, from an empty cache.

The API column leaves out Python's start-up and imports. Name a part (commands, plugins) to run
only that.
"""

import contextlib
import shutil
import sys
import tempfile
import time
from functools import partial

import pandas as pd
from measure import DATA, KAGGLE
from measure import mmkit as command_line

import mmkit

SMALL = DATA / "kaggle/2016.zip"
ENTRIES = DATA / "field/entries-2015.zip"
ONE_SEASON, KENPOM = DATA / "ratings/summary16_pt.csv", DATA / "ratings/kenpom-post.csv"
FIELD, ALL_PAIRS = "field/submission.csv", "all/submission.csv"


def job(command, *files, call=None, **options):
    """The same work as command-line arguments and as a call."""
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    call = call or partial(getattr(mmkit, command), *files, **options)
    return [*command.split(), *files, *flags], call


def backtest(seasons, data, recipe="default", **options):
    call = partial(mmkit.backtest, seasons, data, recipe, **options)
    return job("backtest", season=seasons, data=data, recipe=recipe, **options, call=call)


def blend(file):
    files = [file, "other-" + file]
    return job("blend", *files, out="b.csv", call=lambda: mmkit.blend(files, out="b.csv"))


def outlook(entries):
    return job("score", FIELD, results="round-1.csv", entries=entries, data=KAGGLE)


def describe(data):
    def call():
        return [league.table("games") for league in mmkit.load_data(data).leagues.values()]

    return job("data", data=data, call=call)


JOBS = {
    "submit: 2016 edition": job("submit", season=2016, data=SMALL),
    "submit: 2026, all pairs": job("submit", season=2026, data=KAGGLE),
    "submit: 2024, portfolio": job("submit", season=2024, data=KAGGLE),
    "score: 2,278 rows": job("score", FIELD, data=KAGGLE),
    "score: 130,683 rows": job("score", ALL_PAIRS, data=KAGGLE),
    "score: 613 files": job(
        "score", ENTRIES, data=KAGGLE, call=lambda: mmkit.score_files([ENTRIES], KAGGLE)
    ),
    "score: an outlook in round 1, 100 entries": outlook(100),
    "score: an outlook in round 1, 3,500 entries": outlook(3500),
    "backtest: 2 seasons, men": backtest("2014-2015", SMALL),
    "backtest: 20 seasons, both": backtest("2004-2024", KAGGLE),
    "backtest: 1 regular season, men": backtest("2015", SMALL, games="regular"),
    "backtest: 10 regular seasons, both": backtest("2015-2024", KAGGLE, games="regular"),
    "backtest: boosted-margins, 8 seasons": backtest("2015-2023", KAGGLE, "boosted-margins"),
    "explain: 2016 edition, a matchup": job("explain", "Duke", "Yale", season=2016, data=SMALL),
    "explain: 2026, the ratings": job("explain", season=2026, data=KAGGLE),
    "explain: 2026, a matchup, after submit": job(
        "explain", "Duke", "Siena", season=2026, data=KAGGLE
    ),
    "compare: 2,278 rows": job("compare", FIELD, "other-" + FIELD, data=KAGGLE),
    "compare: 130,683 rows": job("compare", ALL_PAIRS, "other-" + ALL_PAIRS, data=KAGGLE),
    "blend: 2,278 rows": blend(FIELD),
    "blend: 130,683 rows": blend(ALL_PAIRS),
    "gamble: men, 100 entries": job(
        "gamble", FIELD, entries=100, payout=1, out="g.csv", data=KAGGLE
    ),
    "gamble: both, 3,500 entries": job("gamble", ALL_PAIRS, entries=3500, out="g.csv", data=KAGGLE),
    "entries": job("entries"),
    "tune: logistic, women, 50 trials": job(
        "tune", season=2019, model="logistic", gender="women", data=KAGGLE
    ),
    "tune: catboost, both, 50 trials": job("tune", season=2025, model="catboost", data=KAGGLE),
    "models": job("models"),
    "experiments": job("experiments"),
    "audit: 1 season": job("audit", ONE_SEASON, data=KAGGLE),
    "audit: 22 seasons": job("audit", KENPOM, data=KAGGLE),
    "decontaminate: 1 season": job(
        "decontaminate", DATA / "ratings/torvik-2019.csv", out="out.csv", data=KAGGLE
    ),
    "decontaminate: 22 seasons": job("decontaminate", KENPOM, out="out.csv", data=KAGGLE),
    "bracket: 2,278 rows": job("bracket", FIELD, data=KAGGLE),
    "bracket: 130,683 rows, women": job("bracket", ALL_PAIRS, gender="women", data=KAGGLE),
    "pool: 100 entries": job("pool", FIELD, entries=100, data=KAGGLE),
    "pool: 10,000 entries": job("pool", FIELD, entries=10_000, data=KAGGLE),
    "submit --manifest: all pairs": job(
        "submit", manifest="all", call=partial(mmkit.reproduce, "all")
    ),
    "recipes": job("recipes", "ensemble", call=lambda: mmkit.load_recipe("ensemble").to_toml()),
    "plugins": job("plugins", call=mmkit.Registry),
    "plugins check: one": job(
        "plugins check", "strength", call=lambda: mmkit.testing.check_plugin("strength")
    ),
    "data: 2016 edition": describe(SMALL),
    "data: 2026 edition": describe(KAGGLE),
}


def forget():
    mmkit.clear_cache()
    shutil.rmtree(".mmkit/studies", ignore_errors=True)


def row(label, *jobs):
    cells = []
    prepare = (lambda: mmkit.submit(2026, KAGGLE)) if label.endswith("after submit") else forget
    for arguments, call in jobs:
        prepare()
        seconds, _ = command_line(".", *arguments)
        prepare()
        start = time.perf_counter()
        call()
        cells += [f"{seconds:.1f}", f"{time.perf_counter() - start:.1f}"]
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def commands():
    print("| Command | CLI s | API s |")
    for label, work in JOBS.items():
        row(label, work)


def as_typed(step):
    """A recipe's step as the command line writes it."""
    options = [f"{key}={value}" for key, value in step.items() if key != "name"]
    return ":".join([step["name"], *options])


def with_plugin(entry, season, data, gender):
    """A whole untuned `submit` that uses this plugin; for decontamination, a repair."""
    name = entry.plugin.name
    kind = entry.plugin.kind
    if kind == "decontamination":
        options = {"pre_file": str(DATA / "ratings/kenpom-pre.csv")} if entry.needs else {}
        call = partial(mmkit.decontaminate, KENPOM, "out.csv", name, options, data)
        method = as_typed({"name": name} | options)
        return job("decontaminate", KENPOM, out="out.csv", method=method, data=data, call=call)

    step = {"name": name}
    if "file" in entry.needs:
        step["file"] = f"{name}-{season}.csv"
    seed, strength, ridge = {"name": "seed"}, {"name": "strength"}, {"name": "ridge"}
    keys = {"features": [seed, strength], "models": [ridge], "post": []}
    ensemble = "weights"
    if kind == "feature":
        keys["features"] = [seed] if name == "seed" else [seed, step]
    elif kind == "model":
        keys["models"] = [step]
    elif kind == "ensemble":
        keys["models"] = [ridge, {"name": "logistic"}]
        ensemble = name
    else:
        keys["post"] = [step]

    words = []
    for key, steps in keys.items():
        for each in steps:
            words += [f"--{key.removesuffix('s')}", as_typed(each)]
    shared = {"season": season, "data": data, "gender": gender, "trials": 0, "ensemble": ensemble}
    return job("submit", *words, **shared, call=partial(mmkit.submit, **shared, **keys))


def plugins():
    for season, data in ((2016, SMALL), (2026, KAGGLE)):
        dataset = mmkit.load_data(data)
        games = pd.concat(league.table("games") for league in dataset.leagues.values())
        wins = games.groupby(["Season", games.WTeamID.rename("TeamID")]).size()
        wins.to_frame("wins").to_csv(f"from-table-{season}.csv")

        seeds = dataset["men"].field(season).seeds
        rows = {
            "odds": {"Team": seeds["W02"], "Opponent": seeds["W15"], "Spread": -15},
            "adjust": {"Team": seeds["W02"], "Points": -2},
            "override": {"Winner": seeds["W02"]},
        }
        for name, cells in rows.items():
            pd.DataFrame([cells]).to_csv(f"{name}-{season}.csv", index=False)
    print("| Plugin | 2016, men: CLI s | API s | 2026, all pairs: CLI s | API s |")
    for entry in (entry for entry in mmkit.Registry().plugins if entry.plugin.kind != "source"):
        row(
            entry.plugin.name,
            with_plugin(entry, 2016, SMALL, "men"),
            with_plugin(entry, 2026, KAGGLE, "both"),
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        mmkit.submit(2018, KAGGLE, gender="men", out="field").files[0].rename(FIELD)
        mmkit.submit(2023, KAGGLE, out="all")
        mmkit.forecast(2018, KAGGLE, gender="men", features="elo").forecast.write("other-" + FIELD)
        mmkit.submit(2023, KAGGLE, features="elo", out="other-all")
        games = mmkit.load_data(KAGGLE)["men"].table("tourney_games", 2018)
        first_day = games[games.DayNum <= 136]
        results = {"Winner": first_day.WTeamID, "Loser": first_day.LTeamID}
        pd.DataFrame(results).to_csv("round-1.csv", index=False)
        for part in sys.argv[1:] or ["commands", "plugins"]:
            {"commands": commands, "plugins": plugins}[part]()
