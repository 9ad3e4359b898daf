import json
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from sklearn.linear_model import Ridge

import mmkit

FOLDER = Path(".mmkit/experiments")
PLUGIN = """
import pathlib, pandas as pd, mmkit
from helper import POWER

def wins(snapshot, file="day.csv"):
    day = pd.read_csv(file).Day[0]
    extra = int(pathlib.Path("extra.txt").read_text())
    games = snapshot.games[snapshot.games.DayNum > day + extra]
    return games.WTeamID.value_counts().reindex(snapshot.teams, fill_value=0) ** POWER

mmkit_features = mmkit.hookimpl(lambda: [mmkit.Feature("wins", wins, reads="extra.txt")])
"""
FILES = {"mine.py": PLUGIN, "helper.py": "POWER = 1", "day.csv": "Day\n50\n", "extra.txt": "0"}


def write(files):
    for name, text in files.items():
        Path(name).write_text(text)


@pytest.fixture
def backtest(small):
    def run(seasons="2015-2016", **options):
        return mmkit.backtest(seasons, small, **{"gender": "men"} | options)

    return run


@pytest.fixture
def chances(small):
    def run(recipe="default", **options):
        forecast = mmkit.forecast(2016, small, recipe, gender="men", **options).forecast
        return forecast.table.Pred.to_numpy()

    return run


def last(result):
    return list(result.experiments.values())[-1]


def listed(cli, *arguments):
    return json.loads(cli("experiments", *arguments, "--json").stdout)


def test_a_record_has_the_backtests_forecasts_score_and_verdict(backtest, small):
    result = backtest(add_features="seed", note="do  seeds\nhelp?")
    row = mmkit.experiments().table.set_index("name").loc["with seed"]
    (experiment,) = mmkit.experiments(row.id).records
    games = experiment.forecasts

    assert games.Pred.tolist() == result.comparison.forecasts["with seed"].tolist()
    assert row.score == pytest.approx(((games.Pred - games.Won) ** 2).mean())
    expected = result.comparison.differences().iloc[0]
    for column in ("games", "difference", "low", "high", "verdict"):
        assert row[column] == pytest.approx(expected[column])
    assert (row.note, experiment.commit) == ("do seeds help?", None)
    assert experiment.data_fingerprints == {"men": small["men"].fingerprint}


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_commit_is_recorded(backtest):
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "first"], check=True)
    head = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    assert last(backtest()).commit == head


def test_the_same_experiment_is_one_record_however_it_is_asked_for(backtest):
    write(FILES | {"a.toml": 'extends = "default"\nadd_features = ["seed"]'})
    first = last(backtest(add_features="seed", note="one"))
    assert last(backtest(recipes="a.toml", note="two", plugins="mine.py")).id == first.id
    assert last(backtest(recipes=first.id)).id == first.id
    backtest(trials=0)

    ranking = mmkit.experiments(sort="name")
    assert ranking.table.name.tolist() == ["default", "with seed"]
    assert ranking.records[1].notes == ["one", "two"]
    assert ranking.records[1].time == first.time


def test_scores_from_different_games_are_never_mixed(backtest, cli):
    for options in [{}, {"seasons": 2016}, {"metric": "log_loss"}, {"leave_one_out": True}]:
        backtest(features="seed", **options)
    table = mmkit.experiments().table
    groups = [rows for _, rows in table.groupby("scored_on", sort=False)]
    assert [rows.index.tolist() for rows in groups] == [[0, 1], [2, 3], [4, 5], [6, 7]]
    for rows in groups:  # `default` was run for each, though it was no entrant
        assert rows.score.is_monotonic_increasing
        default = rows.score[rows.is_default].item()
        assert rows.difference.tolist() == pytest.approx((rows.score - default).tolist())
    assert cli("experiments").stdout.count("(SIMULATED)") == 8


def test_several_are_compared_on_their_common_games_without_any_fit(backtest, cli, monkeypatch):
    one = last(backtest("2014-2016", features="seed"))
    other = last(backtest(features=["seed", "elo"], half_life=2))
    weeks = last(backtest(2016, games="regular"))
    recipes = [mmkit.load_recipe(each.id) for each in (one, other)]
    expected = backtest(recipes=recipes).comparison

    monkeypatch.setattr("mmkit.forecasting.pipeline.Pipeline.__init__", None)
    found = listed(cli, one.id, other.id[:6])
    assert found["games"] == 126
    assert found["overall"] == pytest.approx(expected.losses.mean()[:2].to_dict())
    assert found["differences"][0]["difference"] == pytest.approx(
        expected.differences().difference[0]
    )
    assert found["changes"] == {
        "features": {one.id: "seed", other.id: "seed, elo"},
        "half_life": {one.id: "", other.id: "2.0"},
    }
    assert "no games in common" in cli("experiments", one.id, weeks.id, fails=True).stderr


def test_search_sort_annotate_and_delete(backtest, cli):
    ids = backtest(add_features=["seed", "elo"]).table.set_index("name").id
    cli("experiments", ids["with elo"], "--note", "<b>Momentum</b>")
    cli("experiments", ids["with elo"], "--note", "<i>later</i>")

    def names(*arguments):
        return [row["name"] for row in listed(cli, *arguments)["experiments"]]

    assert names("--search", "MOMENTUM elo") == ["with elo"]
    assert names("--sort", "name") == ["default", "with elo", "with seed"]
    assert names("--sort", "time") == ["with elo", "with seed", "default"]
    for arguments in [(), (ids["with elo"],), ("default", "with elo")]:
        cli("experiments", *arguments, "--report", "page.html")
        assert "&lt;i&gt;later" in Path("page.html").read_text()

    assert "Name an experiment" in cli("experiments", "--delete", fails=True).stderr
    cli("experiments", ids["with elo"], "x000000000", "--delete", fails=True)
    assert len(names()) == 3
    cli("experiments", ids["with elo"], ids["default"], "--delete")
    (row,) = listed(cli)["experiments"]
    assert (row["name"], row["tried"], row["verdict"]) == ("with seed", 2, "within noise")


@pytest.mark.parametrize("name", ["experiment.json", "forecasts.npy"])
@pytest.mark.parametrize("content", [b"", b'{"format": 1}', b'{"format": 99}', b"\xff\x00["])
def test_a_damaged_record_is_named_and_mended_by_its_backtest(backtest, cli, name, content):
    damaged = last(backtest(2016, features="seed"))
    (damaged.folder / name).write_bytes(content)
    shown = cli("experiments", "--json")
    assert damaged.id in shown.stderr
    assert [row["name"] for row in json.loads(shown.stdout)["experiments"]] == ["default"]

    backtest(2016, features="seed")
    assert len(mmkit.experiments().table) == 2


def test_a_record_with_a_wrong_checksum_is_mended_and_keeps_its_notes(backtest):
    experiment = last(backtest(2016, features="seed", note="mine"))
    record = experiment.folder / "experiment.json"
    record.write_text(record.read_text().replace(str(experiment.checksum), "1"))
    assert len(mmkit.experiments().warnings) == 1
    backtest(2016, features="seed")
    assert mmkit.experiments(experiment.id).records[0].notes == ["mine"]


def test_damaged_games_and_summaries_do_not_stop_the_ranking(backtest):
    experiment = last(backtest(add_features="seed"))
    for path in experiment.games.folder.iterdir():
        path.write_text("x")
    ranking = mmkit.experiments()
    assert (len(ranking.table), len(ranking.warnings)) == (2, 2)
    backtest(add_features="seed")
    assert mmkit.experiments().warnings == []


def test_a_backtest_goes_on_where_nothing_can_be_recorded(backtest):
    Path(".mmkit").mkdir()
    FOLDER.write_text("in the way")
    result = backtest(add_features="seed")
    assert any("not recorded" in text for text in result.notices)
    assert "with seed" in str(result)


def test_notes_given_at_the_same_time_are_all_kept(backtest):
    experiment = last(backtest())
    notes = [f"note {number}" for number in range(12)]
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda note: mmkit.annotate_experiments(experiment, note), notes))
    assert sorted(mmkit.experiments().records[0].notes) == sorted(notes)


@pytest.mark.slow
def test_runs_at_the_same_time_and_a_killed_one_leave_whole_records(small_folder):
    def start(*features):
        options = [word for name in features for word in ("--add-feature", name)]
        command = [sys.executable, "-m", "mmkit", "backtest", "--data", small_folder, *options]
        return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    with start(*(f"elo:k={k}" for k in range(30, 36))) as killed:
        while len(list(FOLDER.glob("x*"))) < 2 and killed.poll() is None:
            time.sleep(0.001)
        killed.send_signal(signal.SIGKILL)
    runs = [start("seed", "rpi"), start("rpi", "seed")]
    assert [run.wait() for run in runs] == [0, 0]

    ranking = mmkit.experiments()
    assert ranking.warnings == []
    assert ranking.table.name.is_unique
    assert {"default", "with seed", "with rpi"} <= set(ranking.table.name)


@pytest.mark.parametrize("changed", [*FILES, "all deleted"])
def test_an_entry_is_made_from_a_record_whatever_became_of_its_files(backtest, chances, changed):
    write(FILES)
    idea = {"features": ["seed", "wins"], "plugins": "mine.py"}
    expected = chances(**idea)
    experiment = last(backtest(**idea))

    edits = {
        "mine.py": PLUGIN.replace("day + extra", "day - 20"),
        "helper.py": "POWER = 2",
        "day.csv": "Day\n90\n",
        "extra.txt": "30",
    }
    if changed in edits:
        write({changed: edits[changed]})
        assert not np.array_equal(chances(**idea), expected)
        assert np.array_equal(chances(experiment.id, plugins="mine.py"), expected)
    else:
        for name in FILES:
            Path(name).unlink()
    assert np.array_equal(chances(experiment.id), expected)
    assert last(backtest(recipes=experiment.id)) == experiment


def test_a_changed_file_that_cannot_be_led_to_its_copy_is_refused(backtest, chances):
    whole_path = repr(str(Path("extra.txt").absolute()))
    write(FILES | {"mine.py": PLUGIN.replace('"extra.txt"', whole_path)})
    experiment = last(backtest(features="wins", plugins="mine.py"))
    write({"extra.txt": "30"})
    with pytest.raises(mmkit.MmkitError, match="put back its copy"):
        chances(experiment.id)


def test_todays_plugin_is_used_only_if_it_is_named_again(backtest, chances, small):
    write(FILES)
    experiment = last(backtest(features="wins", plugins="mine.py"))
    write({"helper.py": "POWER = 2"})
    today = {"features": "wins", "plugins": "mine.py"}
    assert np.array_equal(chances(experiment.id, **today), chances(**today))
    renewed = last(backtest(recipes=experiment.id, **today))
    expected = chances(**today)
    write({"helper.py": "POWER = 3"})
    assert np.array_equal(chances(renewed.id), expected)
    old = mmkit.forecast(2016, small, experiment.id, plugins="mine.py")
    assert any("uses its own copy of wins" in warning for warning in old.warnings)


def test_a_members_adjustment_is_not_applied_twice(backtest, chances, small):
    team = small["men"].field(2016).teams[0]
    write({"news.csv": f"Season,Team,Points\n2016,{team},-3\n"})
    post = {"name": "adjust", "file": "news.csv"}
    id = last(backtest(post=post)).id
    assert chances(id, models=id) == pytest.approx(chances(id), abs=1e-6)
    twice = mmkit.forecast(2016, small, models=id, post=post)
    assert any("a second time" in warning for warning in twice.warnings)
    mixed = mmkit.load_recipe(id, models=[id, {"recipe": "default"}])
    assert [step.name for step in mixed.men.post] == ["adjust"]  # since one member lacks it


def test_an_edited_copy_is_refused(backtest, chances):
    write(FILES)
    experiment = last(backtest(features="wins", plugins="mine.py"))
    write({"helper.py": "POWER = 2", experiment.copy_of("helper.py"): "POWER = 3"})
    with pytest.raises(mmkit.MmkitError, match="has been changed or deleted"):
        chances(experiment.id)


def test_an_installed_plugin_is_kept_too(backtest, chances, monkeypatch):
    Path("site/pack-1.dist-info").mkdir(parents=True)
    Path("site/pack").mkdir()
    write(
        FILES
        | {
            "site/pack-1.dist-info/METADATA": "Name: pack\nVersion: 1\n",
            "site/pack-1.dist-info/entry_points.txt": "[mmkit]\npack = pack.hooks\n",
            "site/pack/__init__.py": "",
            "site/pack/helper.py": "POWER = 1",
            "site/pack/hooks.py": PLUGIN.replace("from helper", "from .helper"),
        }
    )
    monkeypatch.syspath_prepend("site")
    expected = chances(features="wins")
    experiment = last(backtest(features="wins"))

    for name in ("pack", "pack.hooks", "pack.helper"):
        del sys.modules[name]
    shutil.rmtree("site")
    assert np.array_equal(chances(experiment.id), expected)


def test_an_ensemble_of_two_versions_of_one_plugin(backtest, chances, cli, small_folder, small):
    ids = []
    alone = []
    for power, post in [(1, []), (3, "temperature")]:
        write(FILES | {"helper.py": f"POWER = {power}"})
        idea = {"features": "wins", "plugins": "mine.py", "post": post}
        ids.append(last(backtest(**idea)).id)
        alone.append(mmkit.log_odds(chances(**idea)))
    for name in FILES:
        Path(name).unlink()

    data = ["--data", small_folder, "--gender", "men"]
    members = ["--model", f"{ids[0]}:weight=0.25", "--model", f"{ids[1]}:weight=0.75"]
    cli("submit", "--season", 2016, *data, *members, "--out", "entry")
    entered = mmkit.read_forecast("entry/submission.csv").table.Pred
    expected = mmkit.from_log_odds(0.25 * alone[0] + 0.75 * alone[1])
    assert entered.to_numpy() == pytest.approx(expected, abs=1e-5)

    fitted = ["--model", ids[0], "--model", ids[1]]
    names = mmkit.experiments().table.set_index("id").name
    result = json.loads(cli("backtest", "--season", 2016, *data, *fitted, "--json").stdout)
    assert list(result["overall"])[:2] == ["default", " + ".join(names[id] for id in sorted(ids))]
    together = chances(models=sorted(ids))
    teams = small["men"].field(2016).teams[:2]
    matchup = mmkit.explain(*teams, season=2016, data=small, models=ids).matchup
    assert matchup.reasons.Points.sum() == pytest.approx(matchup.margin)

    mmkit.backtest(2016, small_folder, gender="men", models=ids)
    assert mmkit.experiments(search="2016").table.groupby("scored_on").is_default.sum().max() == 1

    mmkit.delete_experiments(ids)
    assert np.array_equal(chances(result["experiments"][1]["id"]), together)
    shutil.rmtree(FOLDER)
    assert "Reproduced byte for byte." in mmkit.reproduce("entry").notices


def test_a_leak_is_suspect_in_the_ranking_and_in_any_ensemble(backtest, small):
    results = small["men"].table("tourney_games")
    wins = results.groupby(["Season", "WTeamID"]).size().rename_axis(["Season", "TeamID"])
    seeds = small["men"].table("seeds").set_index(["Season", "TeamID"])
    leak = wins.reindex(seeds.index, fill_value=0).rename("went_far")
    leaky = last(backtest(add_features=leak))

    assert mmkit.experiments().table.verdict.tolist() == ["within noise", "suspect"]
    together = backtest(models=[leaky, {"recipe": "default"}])
    assert together.table.verdict.tolist() == ["suspect"]
    assert any(leaky.id in warning for warning in together.warnings)


@pytest.mark.parametrize("recipes", [["default", "short"], ["short"]])
def test_the_ranking_compares_like_with_like(backtest, small, recipes):
    teams = small["men"].table("seeds").query("Season >= 2013")[["Season", "TeamID"]]
    short = mmkit.load_recipe(add_features=teams.assign(same=1.0))
    backtest(recipes=[short if name == "short" else name for name in recipes])
    table = mmkit.experiments().table
    assert table.score.nunique() == 2
    assert table.verdict[~table.is_default].item() == "untested"


def test_imputing_is_tested_against_not_imputing(backtest, small):
    seeds = small["men"].table("seeds").query("Season >= 2013")
    short = mmkit.load_recipe(add_features=seeds.assign(Seed=seeds.Seed.str[1:3].astype(int)))
    result = backtest(recipes=[short, mmkit.load_recipe(short, impute=True)])
    assert result.comparison.differences().verdict[0] != "untested"


def test_a_backtest_allows_for_earlier_ideas_before_it_says_better(backtest):
    recipes = [mmkit.load_recipe(features="rpi", models="coin-flip", name="coin"), "default"]
    first = backtest(recipes=recipes)
    backtest(add_features=["seed", "elo", "rpi"])
    later = backtest(recipes=recipes)

    widths = pd.DataFrame([each.comparison.differences().high for each in (first, later)])
    assert (first.tried, later.tried) == (1, 4)
    assert widths[0].iloc[0] < widths[0].iloc[1]  # the recipe's
    assert widths[1].iloc[0] == widths[1].iloc[1]  # the benchmark's
    assert "4 ideas" in str(later)


def test_the_first_format_still_opens(small, chances):
    """stored/experiments was written by the release that brought it, and must never be edited."""
    shutil.copytree(Path(__file__).parent.parent / "stored/experiments", FOLDER)
    ranking = mmkit.experiments(sort="name")
    assert (ranking.table.name.tolist(), ranking.warnings) == (["default", "with wins"], [])
    experiment = ranking.records[1]
    again = mmkit.backtest(2016, small, experiment, gender="men")
    assert last(again).score == pytest.approx(experiment.score, abs=1e-5)
    assert len(experiment.forecasts) == 63


def test_a_note_is_about_the_ideas_and_not_about_default(backtest):
    backtest(2016, add_features="seed", note="committee")
    assert mmkit.experiments(search="committee").table.name.tolist() == ["with seed"]


def test_members_go_by_their_names_and_a_name_leads_to_its_id(backtest, small):
    ids = backtest(2016, add_features=["seed", "elo"]).table.id.tolist()[1:]
    (season_run,) = mmkit.forecast(2016, small, gender="men", models=ids).season_runs
    assert [member.title for member in season_run.members] == ["with seed", "with elo"]
    with pytest.raises(mmkit.MmkitError, match=f"Give its ID: {ids[0]}"):
        mmkit.load_recipe("with seed")


def test_the_first_row_is_the_best_that_can_be_trusted(backtest):
    def rewrite(experiment, **changes):
        record = experiment.folder / "experiment.json"
        record.write_text(json.dumps(json.loads(record.read_text()) | changes))

    default, lucky, leaky = backtest(2016, add_features=["seed", "elo"]).experiments.values()
    behind = {"games": 63, "difference": 0.01, "error": 0.01, "freedom": None, "unchanged": False}
    rewrite(lucky, score=0.01, like_with_like=True, gap=behind)
    rewrite(leaky, score=0.0, suspect="It leaks.", gap=behind | {"difference": -0.1})

    assert mmkit.experiments().table.id.tolist() == [default.id, lucky.id, leaky.id]
    assert f"submit --recipe {default.id}" in str(mmkit.experiments(sort="time"))
    assert "submit" not in str(mmkit.experiments(search="with elo"))


def test_ideas_count_on_every_set_of_games_that_overlaps_theirs(backtest):
    wide = backtest(add_features=["seed", "elo"])
    mmkit.delete_experiments(wide.table.id.tolist())
    backtest(2014, add_features="seed")
    backtest(2016, add_features="seed", gender="women")
    narrow = last(backtest(2016, add_features="seed"))

    table = mmkit.experiments(search="with seed").table.set_index("id")
    assert table.tried[narrow.id] == 3
    assert table.tried.drop(narrow.id).tolist() == [1, 1]
    for other_kind in [{"regular": True}, {"simulated": False}]:
        assert not narrow.games.overlaps(replace(narrow.games, **other_kind))


def test_an_experiment_has_one_interval_whatever_its_verdict(backtest):
    backtest(2016, add_features=["seed", "rpi"])
    row = backtest(2016, add_features="elo").table.iloc[-1]
    ranked = mmkit.experiments(row.id).table.iloc[0]
    assert (row.verdict, row.tried, row.high) == ("within noise", 3, ranked.high)


def test_a_side_test_does_not_head_the_ranking(backtest):
    main = backtest(add_features=["seed", "elo"]).table.id.tolist()
    backtest(2016, add_features="seed")
    ranking = mmkit.experiments()
    assert set(ranking.table.id[:3]) == set(main)
    assert f"submit --recipe {ranking.table.id[0]}" in str(ranking)


def test_an_ensemble_of_experiments_is_tuned_by_its_members(backtest, small):
    ids = backtest(2016, add_features="seed").table.id.tolist()
    ensemble = last(backtest(2016, models=ids))
    with pytest.raises(mmkit.MmkitError, match=f"--recipe {ids[0]} or --recipe {ids[1]}"):
        mmkit.tune(2016, "ridge", small, ensemble.id)
    with pytest.raises(mmkit.MmkitError, match=f'recipe="{ids[1]}"'):
        mmkit.tune(2016, ids[1], small)
    with pytest.raises(mmkit.MmkitError, match="Choose which model"):
        mmkit.tune(2016, data=small, recipe="ensemble")


@pytest.mark.parametrize(("model", "param"), [(Ridge(), "alpha"), ("ridge", "penalty")])
def test_an_experiments_only_model_is_tuned_in_a_given_space(backtest, small, model, param):
    experiment = last(backtest(2016, models=model, features="seed", trials=0))
    for low in (50.0, 70.0):
        space = {param: (low, low + 1)}
        tuned = mmkit.tune(2016, None, small, experiment.id, gender="men", space=space, trials=2)
        assert low <= tuned.study.trials[-1].params[param] <= low + 1
    assert [step.name for step in tuned.records[0].model.features] == ["seed"]
    assert not last(backtest(2015, tuned=tuned.records)).unkept


def test_a_tuned_model_joins_an_ensemble_by_way_of_its_backtest(backtest, chances, small):
    (record,) = mmkit.tune(2016, "logistic", small, gender="men", trials=2).records
    default, tuned = backtest(2015, tuned=record.id).table.id
    with pytest.raises(mmkit.MmkitError, match=f"backtest --tuned {record.id}"):
        chances(models=[default, record.id])
    together = chances(models=[f"{default}:weight=0", f"{tuned}:weight=1"])
    assert together == pytest.approx(chances(tuned=record.id), abs=1e-5)


def test_a_change_that_reaches_no_member_is_refused(backtest, chances):
    ids = backtest(2016, add_features="elo").table.id.tolist()
    with pytest.raises(mmkit.MmkitError, match="'add_features' would change nothing"):
        chances(models=ids, add_features="seed")


def test_recipes_that_an_option_makes_the_same_are_told_of_once(backtest):
    id = last(backtest(2016, half_life=8)).id
    text = " ".join(str(backtest(2016, recipes=["default", id], half_life=3)).split())
    assert "is the same recipe as 'default (half_life: 3)'" in text
    assert "A feature is left out" not in text
    assert text.count("'default', give or take") == 1


def test_an_experiment_on_real_data_is_not_run_on_the_simulated_league(backtest, chances):
    experiment = last(backtest(2016, features="seed"))
    record = experiment.folder / "experiment.json"
    record.write_text(record.read_text().replace('"simulated": true', '"simulated": false'))
    for options in [{"recipe": experiment.id[:6], "half_life": 3}, {"models": experiment.id}]:
        with pytest.raises(mmkit.MmkitError, match="was scored on real data"):
            chances(**options)
