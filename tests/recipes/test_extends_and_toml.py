import json
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mmkit


def recipe(text, name="mine.toml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")
    return mmkit.load_recipe(name)


def unnamed(recipe):
    return msgspec.structs.replace(recipe, name="")


def test_keys_replace_those_of_the_recipe_that_is_extended():
    recipe(
        'features = ["seed"]\nmodels = ["ridge"]\nhalf_life = 3\nplugins = ["a.py"]\nseed = 4\n'
        'post = [{ name = "odds", file = "odds.csv" }]\n[men]\nfeatures = ["massey"]',
        "base/base.toml",
    )
    extended = recipe(
        'extends = "base/base.toml"\nfeatures = ["elo"]\nadd_features = ["rpi"]\n'
        'plugins = ["b.py"]\n[women]\nhalf_life = 5'
    )
    written_out = recipe(
        'features = ["elo", "rpi"]\nmodels = ["ridge"]\nplugins = ["base/a.py", "b.py"]\nseed = 4\n'
        'post = [{ name = "odds", file = "base/odds.csv" }]\n'
        "[men]\nhalf_life = 3\n[women]\nhalf_life = 5"
    )
    assert extended == written_out


def test_extending_default_changes_only_what_is_written():
    assert unnamed(recipe('extends = "default"')) == unnamed(mmkit.load_recipe())
    tuned = recipe('extends = "default"\ntrials = 3')
    assert tuned == mmkit.load_recipe(trials=3, name="mine")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('extends = "mine.toml"', "Does one extend itself"),
        ('models = [{ recipe = "mine" }]', "Does one extend itself"),
        ('extends = "defualt"', "Did you mean 'default'"),
        ('extends = ["default"]', "one recipe in quotes"),
        ('models = [{ recipe = "default", trials = 3 }]', "but no 'trials'"),
    ],
)
def test_a_wrong_reference_is_refused(text, message):
    with pytest.raises(mmkit.MmkitError, match=message):
        recipe(text)


def test_every_installed_recipe_prints_as_itself(cli):
    names = cli("recipes").stdout.split()
    assert {"default", "ensemble"} <= set(names)
    for name in names:
        assert unnamed(recipe(cli("recipes", name).stdout)) == unnamed(mmkit.load_recipe(name))
    assert recipe(cli("recipes", "--half-life", 2).stdout).men.half_life == 2


WORDS = st.text(min_size=1, max_size=8)
OPTIONS = st.dictionaries(st.sampled_from("abc"), WORDS | st.integers(0, 9) | st.floats(0, 9))
STEPS = st.lists(st.builds(lambda name, more: {"name": name} | more, WORDS, OPTIONS), max_size=2)
MEMBERS = [
    "ridge",
    {"name": "logistic", "params": {"penalty": 2}, "features": [], "pooled": False},
    {"name": "ridge", "label": "x", "features": [{"name": "elo", "tune": {"k": [1, 9]}}]},
    {"file": "a.csv", "weight": 0.2},
    {"ratings": {"file": "r.csv", "columns": "x", "gender": "women"}},
    {"recipe": "ensemble"},
]
CHANGES = st.fixed_dictionaries(
    {},
    optional={
        "features": STEPS | st.just([{"name": "elo", "tune": "k", "columns": "a"}]),
        "post": STEPS,
        "models": st.lists(st.sampled_from(MEMBERS), max_size=3),
        "outside": st.sampled_from(["k.csv", {"file": ["a.csv", "b.csv"], "gender": "men"}]),
        "ensemble": st.sampled_from(["mean", {"name": "stack", "penalty": 1}]),
        "metric": st.sampled_from(["brier", "log_loss"]),
        "trials": st.integers(0, 9),
        "impute": st.booleans(),
        "seed": st.integers(0, 9),
    },
)


def reaches_a_model(changes):
    models = changes.get("models", ["ridge"])
    learners = [model for model in models if model in MEMBERS[:3]]
    return learners or MEMBERS[-1] not in models or not changes.keys() & {"features", "impute"}


@given(CHANGES.filter(reaches_a_model), CHANGES.filter(reaches_a_model))
def test_any_recipe_reads_back_from_its_toml(for_men, for_women):
    women = mmkit.load_recipe(**for_women).women
    original = msgspec.structs.replace(mmkit.load_recipe(**for_men), women=women)
    assert unnamed(recipe(original.to_toml())) == unnamed(original)


def test_the_ensembles_report_has_each_search_and_weight(cli, small_folder):
    options = ["--recipe", "ensemble", "--trials", 2, "--data", small_folder, "--out", "entry"]
    cli("submit", *options)
    assert Path("entry/report.html").read_text().count("(the best of 2 trials)") == 3
    fits = json.loads(Path("entry/manifest.json").read_text())["fits"]
    assert [fit["model"] for fit in fits] == ["ridge", "logistic", "catboost-margins"]
    assert sum(fit["weight"] for fit in fits) == pytest.approx(1)
    assert "Tuning history" in Path("entry/report.html").read_text()
