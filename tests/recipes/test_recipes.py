import inspect
import json
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mmkit
from mmkit.recipes.schema import Settings, Step
from mmkit.recipes.short_forms import parse_model, parse_outside, parse_step


def load(text, **changes):
    Path("mine").mkdir(exist_ok=True)
    Path("mine/plan.toml").write_text(text)
    return mmkit.load_recipe("mine/plan.toml", **changes)


RECIPE = """
features = ["seed", {name = "massey", systems = ["POM"]}]
post = [{name = "odds", file = "lines.csv"}]
[[models]]
name = "ridge"
label = "A"
params = {penalty = 3}
[[models]]
name = "logistic"
[women]
features = "seed"
"""


def test_a_recipe_is_read_for_each_gender_with_paths_beside_it():
    recipe = load(RECIPE)
    assert recipe.name == "plan"
    assert recipe.men.features == [Step("seed"), Step("massey", {"systems": ["POM"]})]
    assert recipe.women.features == [Step("seed")]
    assert recipe.women.post[0].options == {"file": "mine/lines.csv"}


def test_changes_replace_keys_and_pick_labels():
    recipe = load(RECIPE, models=["A", "catboost"], features=["elo"])
    assert [(m.name, m.params) for m in recipe.women.models] == [
        ("ridge", {"penalty": 3}),
        ("catboost", {}),
    ]
    assert recipe.women.features == [Step("elo")]


def test_a_recipe_saved_by_notepad_reads_alike():
    Path("plan.toml").write_bytes(RECIPE.replace("\n", "\r\n").encode("utf-8-sig"))
    assert mmkit.load_recipe("plan.toml").men.models == load(RECIPE).men.models


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('modles = ["ridge"]', "Did you mean 'models'"),
        ('ensemble = "wieghts"', "Did you mean 'weights'"),
        ('[[models]]\nname = "ridge"\nparms = {}', "Did you mean 'params'"),
        ("trials = -1", "trials"),
        ("models = [", "not valid TOML"),
        ('models = ["rigde"]\nfeatures = ["seed"]', "Did you mean 'ridge'"),
        ('models = ["ridge"]\nfeatures = ["seeds"]', "Did you mean 'seed'"),
        ('models = ["ridge"]\npost = [{name = "fence", distanse = 1}]', "Did you mean 'distance'"),
        ('models = ["ridge", "ridge"]', "Two models are called 'ridge'"),
        ('models = ["ridge"]', "has no inputs"),
        ('models = ["ridge"]\npost = [{name = "fence", distance = "2%"}]', "takes a number"),
        (
            'models = ["ridge"]\nfeatures = ["elo"]\noutside = "elo.csv"',
            "both a feature and an outside table",
        ),
        ('models = [{name = "ridge", features = "seed"}]\noutside = "x.csv"', "No model uses"),
        ('models = [{name = "ridge", params = {half_life = 3}}]', "is a key of the recipe"),
        ("", "has no models"),
    ],
)
def test_mistakes_get_a_suggestion(small, text, message):
    with pytest.raises(mmkit.MmkitError, match=message):
        mmkit.forecast(2016, small, load(text))


KEYS = st.sampled_from(
    [*Settings.__struct_fields__, "seed", "men", "name", "label", "params", "file"]
)
VALUES = st.recursive(
    st.integers(-2, 9) | st.booleans() | st.sampled_from(["ridge", "seed", "mean", ""]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + "}"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)


@given(st.dictionaries(KEYS, VALUES, max_size=3))
def test_any_toml_loads_or_is_refused_by_name(keys):
    try:
        assert (
            load("\n".join(f"{key} = {toml(value)}" for key, value in keys.items())).name == "plan"
        )
    except mmkit.MmkitError as error:
        assert "plan.toml" in str(error)


def test_paths_on_the_command_line_may_hold_commas():
    assert parse_step("odds:file=x, y.csv,weight=1") == {
        "name": "odds",
        "file": "x, y.csv",
        "weight": 1,
    }
    assert parse_step('mine:path="a,b.csv"')["path"] == "a,b.csv"
    assert parse_outside("a,b.csv,c.csv:columns=X,Y") == {
        "file": ["a,b.csv", "c.csv"],
        "columns": ["X", "Y"],
    }
    assert parse_model("C:/a,b.csv:weight=0.4") == {"file": "C:/a,b.csv", "weight": 0.4}


@pytest.mark.parametrize(
    "on_disk", [[], ["2016", "0.5", "true", "X,Y", "538", "a.csv,b.csv", "x,y.csv"]]
)
def test_what_is_on_disk_does_not_change_how_an_option_is_read(on_disk):
    for name in on_disk:
        Path(name).mkdir()
    step = parse_step("mine:year=2016,share=0.5,on=true,systems=X,Y")
    assert step == {"name": "mine", "year": 2016, "share": 0.5, "on": True, "systems": ["X", "Y"]}
    assert parse_model("a.csv:weight=0.5,label=538") == {
        "file": "a.csv",
        "weight": 0.5,
        "label": "538",
    }
    assert parse_outside("a.csv,b.csv:season=2016,columns=538,name=2016,aliases=x,y.csv") == {
        "file": ["a.csv", "b.csv"],
        "season": 2016,
        "columns": ["538"],
        "name": "2016",
        "aliases": "x,y.csv",
    }
    assert parse_outside("old/*,a.csv@Team=1,x,y.csv")["file"] == [
        "old/*",
        "a.csv@Team=1",
        "x,y.csv",
    ]
    assert parse_outside("past,current")["file"] == ["past", "current"]


def test_a_models_files_are_beside_the_recipe():
    recipe = load(
        'models = [{name = "mine", params = {file = "a.csv", prior_file = "b.csv", kind = "c"}}]'
    )
    (model,) = recipe.men.models
    assert model.params == {"file": "mine/a.csv", "prior_file": "mine/b.csv", "kind": "c"}
    assert model.files == ["mine/a.csv", "mine/b.csv"]
    assert mmkit.load_recipe(recipe, models=["mine"]).men.models == [model]


def test_a_dataframe_can_be_a_models_file():
    table = pd.DataFrame({"Seed": [1, 2], "Prior": [0.9, 0.8]})
    recipe = mmkit.load_recipe(
        models={"name": "mine", "params": {"prior_file": table, "log_file": None}}
    )
    (file,) = recipe.men.models[0].files
    assert mmkit.read_sheet(file, {"Prior": ()}).numbers("Prior").tolist() == [0.9, 0.8]


def test_steps_on_the_command_line():
    assert parse_step("fence") == {"name": "fence"}
    assert parse_step("odds:file=a b.csv,weight=.5") == {
        "name": "odds",
        "file": "a b.csv",
        "weight": 0.5,
    }
    assert parse_step("massey:systems=POM,SAG,x=[1]") == {
        "name": "massey",
        "systems": ["POM", "SAG"],
        "x": [1],
    }


TAKE_KEYS = [mmkit.load_recipe, mmkit.forecast, mmkit.backtest, mmkit.tune, mmkit.explain]


@pytest.mark.parametrize("function", [*TAKE_KEYS, mmkit.submit])
def test_every_key_is_a_keyword_that_a_notebook_can_complete(function):
    keywords = inspect.signature(function).parameters
    assert {*Settings.__struct_fields__, "seed"} <= keywords.keys()
    assert "half_life : float, optional\n    Halve a game's weight" in function.__doc__


def test_a_key_means_the_same_in_toml_in_python_and_on_the_command_line(cli, small, small_folder):
    Path("plan.toml").write_text(
        'features = "seed"\nmodels = "ridge"\ntrials = 0\nfirst_season = 2013\nhalf_life = 1'
    )
    keys = {"features": "seed", "first_season": 2013, "half_life": 1}
    options = ["--feature", "seed", "--first-season", 2013, "--half-life", 1]
    cli("submit", "--data", small_folder, "--gender", "men", "--out", "out", *options)

    from_toml = mmkit.forecast(2016, small, "plan.toml", gender="men")
    from_python = mmkit.forecast(2016, small, gender="men", **keys)
    from_options = mmkit.read_forecast("out/submission.csv")
    assert from_toml.forecast.table.Pred.tolist() == from_python.forecast.table.Pred.tolist()
    assert from_options.table.Pred.tolist() == from_python.forecast.table.Pred.tolist()
    weights = from_python.training().groupby("Season").Weight.first()
    assert (weights / weights[2013]).to_dict() == pytest.approx({2013: 1, 2014: 2, 2015: 4})


def test_python_takes_the_command_lines_short_forms(cli):
    texts = {
        "add_features": ("--add-feature", "elo:k=30"),
        "post": ("--post", "odds:file=title.csv"),
        "models": ("--model", "logistic:penalty=5,weight=1"),
        "ensemble": ("--ensemble", "stack:penalty=1"),
        "outside": ("--outside", "a.csv,b.csv:columns=X"),
    }
    recipe = mmkit.load_recipe(**{key: text for key, (_, text) in texts.items()})
    assert recipe.men.features[-1].options == {"k": 30}
    options = [word for option in texts.values() for word in option]
    assert cli("recipes", *options).stdout == recipe.to_toml()


@pytest.mark.parametrize("command", ["submit", "explain", "tune"])
def test_a_feature_can_be_added_on_the_command_line(cli, small_folder, command):
    model = ["--model", "ridge"] if command == "tune" else []
    refused = cli(command, "--data", small_folder, *model, "--add-feature", "eloo", fails=True)
    assert "Did you mean 'elo'?" in refused.stderr


def test_a_recipe_with_an_unknown_option_is_not_printed(cli):
    assert "'kk'" in cli("recipes", "default", "--feature", "elo:kk=3", fails=True).stderr
    choices = cli("recipes", "--post", "odds:zzz=3", fails=True).stderr
    assert "weight" in choices
    assert "run_genders" not in choices
