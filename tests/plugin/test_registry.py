import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor

import mmkit

PLUGIN = """
import mmkit

def wins(snapshot):
    return snapshot.games.WTeamID.value_counts()

@mmkit.hookimpl
def mmkit_features():
    return [mmkit.Feature("wins", wins)]
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lay out a distribution as pip would."""

    def add(name, source):
        module = f"{name}_{tmp_path.name}"
        info = tmp_path / "site" / f"{name}-1.2.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1.2\n")
        (info / "entry_points.txt").write_text(f"[mmkit]\n{name} = {module}\n")
        (info.parent / f"{module}.py").write_text(source)
        monkeypatch.syspath_prepend(info.parent)

    return add


def run(data, **changes):
    plugins = changes.pop("plugins", ())
    return mmkit.forecast(2016, data, mmkit.load_recipe(trials=0, **changes), plugins=plugins)


def test_a_broken_plugin_is_listed_and_stops_only_runs_that_need_it(install, cli, small):
    install("good", PLUGIN)
    install("broken", "import no_such_library")
    listing = json.loads(cli("plugins", "--json").stdout)
    assert ("wins", "feature", "good") in [
        (p["name"], p["kind"], p["distribution"]) for p in listing["plugins"]
    ]
    assert "no_such_library" in listing["errors"][0]["error"]
    assert "FAILED TO LOAD" in cli("plugins").stdout
    assert run(small, features=["wins"]).season_runs[0].members[0].record.columns == ["wins"]
    with pytest.raises(mmkit.MmkitError, match=r"(?s)may be in broken.*no_such_library"):
        run(small, features=["its-feature"])


def test_two_plugins_with_one_name_are_both_named(install, small):
    install("first", PLUGIN)
    install("second", PLUGIN)
    with pytest.raises(mmkit.PluginError, match="'wins', from first and second"):
        run(small, features=["wins"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("def mmkit_features", "def mmkit_feature", "Did you mean 'mmkit_features'"),
        ("def mmkit_features", "def features", "Unknown hook 'features'"),
        ("@mmkit.hookimpl", "", "lacks the @mmkit.hookimpl"),
        ("mmkit.Feature(", "mmkit.Model(", "must return a list of mmkit.Feature"),
        ("return [mmkit", "[mmkit", "must return a list of mmkit.Feature"),
    ],
)
def test_a_faulty_hook_is_reported(old, new, message):
    Path("mine.py").write_text(PLUGIN.replace(old, new))
    with pytest.raises(mmkit.PluginError, match=message):
        mmkit.Registry(["mine.py"])


def test_extra_plugins_may_come_from_an_iterator():
    Path("mine.py").write_text(PLUGIN)
    assert mmkit.Registry(Path().glob("*.py")).get(mmkit.Feature, "wins").distribution == "mine.py"


def test_an_error_names_the_plugin_its_distribution_the_season_and_its_own_lines(install, small):
    install("faulty", PLUGIN.replace("WTeamID", "Winner"))
    with pytest.raises(mmkit.PluginError, match=r"'wins' \(faulty 1.2\), season 2016") as caught:
        run(small, features=["wins"])
    assert "snapshot.games.Winner" in str(caught.value)
    assert "registry.py" not in str(caught.value)


class Endless(DummyRegressor):
    def predict(self, inputs):
        return np.where(inputs[:, 0] > 0, np.inf, -np.inf)


@pytest.mark.parametrize(
    ("key", "plugin", "rule"),
    [
        ("features", mmkit.Feature("bad", lambda s: pd.Series([1.0, 2.0])), "indexed by TeamID"),
        ("features", mmkit.Feature("bad", lambda s: pd.Series(np.nan, s.teams)), "NaN"),
        ("features", mmkit.Feature("bad", lambda s: pd.Series("a", s.teams)), "not numeric"),
        ("features", mmkit.Feature("bad", lambda s: [1]), "Series or DataFrame"),
        (
            "features",
            mmkit.PairFeature("bad", lambda s, pairs: pairs.TeamA[:5]),
            "one row for each",
        ),
        (
            "post",
            mmkit.Postprocessor("bad", lambda f, h, s: f.Pred * 0 + 1.3),
            "between 0 and 1.*1.3",
        ),
        (
            "post",
            mmkit.Postprocessor("bad", lambda f, h, s: f.Pred.sort_values()),
            "keep the index",
        ),
        ("models", mmkit.Model("bad", lambda seed: DummyRegressor()), "predict_proba"),
        ("models", mmkit.Model("bad", lambda seed: Endless(), target="margin"), "margin of -?inf"),
        ("models", mmkit.Model("bad", lambda seed: sys.exit()), "sys.exit"),
        ("features", mmkit.Feature("bad", lambda s: sys.exit(0)), "sys.exit"),
        ("post", mmkit.Postprocessor("bad", lambda f, h, s: sys.exit()), "sys.exit"),
    ],
)
def test_nonsense_is_blamed_on_its_plugin(small, key, plugin, rule):
    with pytest.raises(mmkit.PluginError, match=f"(?s)'bad'.*season 201.*{rule}"):
        run(small, plugins=[plugin], **{key: ["bad"]})


def test_each_built_in_ensemble_has_its_own_description(cli):
    plugins = json.loads(cli("plugins", "--json").stdout)["plugins"]
    summaries = [each["summary"] for each in plugins if each["kind"] == "ensemble"]
    assert len(set(summaries)) == len(summaries) > 1
