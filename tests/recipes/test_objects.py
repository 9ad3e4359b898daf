"""A notebook's DataFrames, functions and estimators."""

import shutil
from functools import partial
from pathlib import Path
from runpy import run_path

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import pandas as frames
from running import chances, run
from scipy.stats import norm
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import mmkit
from mmkit.plugin.scripts import script_of

WEIGHTS = {"win": 1.5, "loss": np.float32(-0.5)}
API_KEY = "hunter2"


def count(snapshot, column):
    return snapshot.games[column].value_counts().reindex(snapshot.teams, fill_value=0)


def elo(snapshot, power=1):
    points = WEIGHTS["win"] * count(snapshot, "WTeamID")
    points += WEIGHTS["loss"] * count(snapshot, "LTeamID")
    return points * norm.cdf(1) * scipy.stats.norm.cdf(power)


def lower_id(snapshot, pairs):
    return np.sign(pairs.TeamA - pairs.TeamB)


def wins_by(league, days):
    tables = {
        (season, day): count(league.snapshot(season, day), "WTeamID")
        for season in league.seasons
        for day in days
    }
    return pd.concat(tables, names=["Season", "DayNum", "TeamID"]).rename("wins").reset_index()


def wins(snapshot):
    return count(snapshot, "WTeamID")


@pytest.fixture(scope="module")
def table(small):
    return wins_by(small["men"], [133]).drop(columns="DayNum")


def test_a_frame_is_the_same_feature_in_any_shape(small, table):
    expected = chances(small, features=wins)
    names = small["men"].names[table.TeamID].to_numpy()
    shapes = [
        table.sample(frac=1, random_state=0),
        table.set_index(["Season", "TeamID"]).wins,
        table.groupby(["Season", "TeamID"]).agg({"wins": ["max"]}),
        table.assign(Team=names, Gender="men", League="A").drop(columns="TeamID"),
        {"name": table.assign(TeamID=names, Saved=pd.Timestamp("2016-03-14")), "gender": "men"},
    ]
    for shape in shapes:
        assert np.array_equal(chances(small, features=shape), expected)


def test_a_dated_frame_is_cut_at_each_snapshots_day(small):
    dated = wins_by(small["men"], range(90, 134, 7))
    late = dated.head(1).assign(DayNum=140, wins=1000)
    ideas = [wins, pd.concat([dated, late])]
    result = mmkit.backtest(2016, small, games="regular", gender="men", add_features=ideas)
    forecasts = result.comparison.forecasts
    assert forecasts["with wins"].tolist() == forecasts["with wins_2"].tolist()
    assert any("dated after the deadline" in text for text in result.notices)


def test_a_frame_without_days_is_refused_for_the_regular_season(small, table):
    with pytest.raises(mmkit.MmkitError, match=r"has no DayNum.*Add that column"):
        mmkit.backtest(2016, small, games="regular", gender="men", add_features=table)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.drop(columns="Season"), "an index called Season"),
        (lambda table: table.drop(columns="TeamID"), "an index called TeamID"),
        (lambda table: table.drop(columns="wins"), "no column of numbers"),
        (lambda table: pd.concat([table, table.tail(1)]), "same Season, TeamID"),
        (lambda table: table.assign(wins=np.inf), "must be finite"),
    ],
)
def test_a_bad_frame_is_refused_with_its_cause(small, table, spoil, message):
    with pytest.raises(mmkit.MmkitError, match=message):
        run(small, features=spoil(table))


def test_a_frame_that_lacks_the_season_gets_a_warning(small, table):
    (warning,) = run(small, features=["seed", table[table.Season < 2016]]).warnings[1:]
    assert "'wins' has too few values for the men of 2016" in warning


def test_estimators_are_told_apart_by_their_parameters(small):
    recipes = [mmkit.load_recipe(features="seed", models=Ridge(alpha)) for alpha in (2, 500)]
    result = mmkit.backtest(2016, small, recipes, gender="men")
    assert result.table.name.tolist() == ["Ridge(alpha=2) on seed", "Ridge(alpha=500) on seed"]
    first, second = mmkit.experiments(result.table.id).changes.loc["lines of kept-Ridge.py"]
    assert "alpha=2" in first
    assert "alpha=500" in second


def test_an_experiment_that_does_not_repeat_says_so(small):
    def unseeded(snapshot):
        return pd.Series(np.random.default_rng().random(len(snapshot.teams)), snapshot.teams)

    (id,) = mmkit.backtest(2016, small, gender="men", features=unseeded).table.id
    again = mmkit.backtest(2016, small, id, gender="men")
    assert any(f"{id} now forecasts its games differently" in text for text in again.warnings)


def test_functions_get_names_that_are_free(small):
    features = ["elo", elo, lambda s: wins(s) ** 2, lambda s: wins(s) ** 3, lower_id]
    inputs = run(small, features=features).training().columns[-5:]
    assert inputs.tolist() == ["elo", "elo-2", "function", "function-2", "lower_id"]


def test_an_estimator_is_copied_seeded_and_never_fitted_itself(small):
    forest = RandomForestRegressor(3)
    first, again, other = (chances(small, models=forest, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert not hasattr(forest, "estimators_")
    plain = chances(small, models=Ridge(1.0, fit_intercept=False))
    assert plain == pytest.approx(chances(small, models="ridge"), abs=1e-6)


def test_catboost_is_quiet_and_writes_nothing(small, capfd):
    from catboost import CatBoostClassifier

    run(small, models=CatBoostClassifier(iterations=2))
    assert capfd.readouterr().out == ""
    assert not Path("catboost_info").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"models": Ridge}, r"not its class: Ridge\(\)"),
        ({"models": SVC()}, "no predict_proba"),
        ({"models": wins}, "an estimator or a mmkit.Model"),
        ({"features": Ridge()}, "a function of a snapshot"),
    ],
)
def test_a_wrong_object_is_refused(changes, message):
    with pytest.raises(mmkit.MmkitError, match=message):
        mmkit.load_recipe(**changes)


def test_objects_are_kept_with_entries_and_experiments(small_folder, table, cli):
    squares = table.set_index(["Season", "TeamID"]).wins ** 2
    powers = [lambda s, power=power: wins(s) ** power for power in (0.5, 3)]
    idea = {
        "features": [table, partial(elo, power=2), lambda s: squares[s.season], *powers, lower_id],
        "models": [
            make_pipeline(StandardScaler(), LogisticRegression(solver="newton-cg")),
            Ridge(3),
        ],
        "post": mmkit.Postprocessor("mild", lambda rows, history, snapshot: 0.1 + 0.8 * rows.Pred),
        "gender": "men",
    }
    entry = mmkit.submit(2016, small_folder, out="entry", **idea)
    (id,) = mmkit.backtest(2016, small_folder, **idea).table.id
    assert mmkit.backtest(2016, small_folder, **idea).table.id.item() == id

    for folder in ("plugins", "tables", "cache"):
        shutil.rmtree(Path(".mmkit", folder))
    cli("submit", "--recipe", id, "--data", small_folder, "--gender", "men", "--out", "again")
    assert Path("again/submission.csv").read_bytes() == entry.files[0].read_bytes()
    assert "Reproduced byte for byte." in mmkit.reproduce("entry").notices


def test_what_cannot_be_kept_is_named_and_can_be_passed_again(small, monkeypatch):
    def secretive(snapshot):
        return wins(snapshot) * len(API_KEY)

    result = mmkit.backtest(2016, small, gender="men", features=secretive)
    assert any("`API_KEY`, which may be a secret" in text for text in result.notices)
    stored = [path.read_bytes() for path in Path(".mmkit").rglob("*") if path.is_file()]
    assert not any(API_KEY.encode() in content for content in stored)

    id = result.table.id.item()
    assert "runs only from Python" in str(mmkit.experiments(id))
    assert any("as it is now" in text for text in mmkit.forecast(2016, small, id).warnings)
    monkeypatch.setattr("mmkit.plugin.copies._unkept", {})  # as in a new session
    with pytest.raises(mmkit.MmkitError, match="Pass it again"):
        mmkit.forecast(2016, small, id)
    again = mmkit.forecast(2016, small, id, plugins=mmkit.Feature("secretive", secretive))
    assert "secretive" in again.features()

    # It does not replace another member's function of the same name.
    namesake = mmkit.load_recipe(features=mmkit.Feature("secretive", elo), name="other")
    both = mmkit.forecast(
        2016, small, models=[id, namesake], plugins=mmkit.Feature("secretive", secretive)
    )
    kept = both.members["default (features: secretive)"]
    assert not kept.table.equals(both.members["other"].table)


def test_a_secret_among_parameters_is_not_written_down():
    class Remote(Ridge):
        def __init__(self, api_key=None):
            self.api_key = api_key

    for plugin in [
        mmkit.Model.of(Remote("hunter2")),
        mmkit.Feature("x", lambda s, token="hunter2": 1),
    ]:
        assert "hunter2" not in script_of(plugin).text


def test_a_fitted_estimator_and_an_edited_source_are_not_mistaken_for_kept():
    fitted = LinearRegression().fit([[0], [1]], [0, 1])
    script = script_of(mmkit.Feature("x", lambda s: fitted))
    assert "`fitted`" in script.obstacle

    Path("ideas.py").write_text("def idea(snapshot):\n    return snapshot.season + 1\n")
    feature = mmkit.Feature("x", run_path("ideas.py")["idea"])
    assert script_of(feature).obstacle is None
    Path("ideas.py").write_text("def idea(snapshot):\n    return snapshot.season  - 1\n")
    assert "has been edited" in script_of(feature).obstacle


def imports_a_neighbour(snapshot):
    import running

    return running


def with_an_attribute(snapshot):
    return with_an_attribute.power


with_an_attribute.power = 2
AUTH = ("me", "hunter2")
START = 3


@pytest.mark.parametrize(
    ("plugin", "cause"),
    [
        (mmkit.Feature("x", imports_a_neighbour), "not installed"),
        (mmkit.Feature("x", with_an_attribute), "attributes"),
        (mmkit.Feature("x", lambda s: AUTH), "secret"),
        (mmkit.Feature("x", lambda s: globals()["START"]), "calls `globals`"),
        (
            mmkit.Model.of(make_pipeline(StandardScaler(), Ridge()).set_output(transform="pandas")),
            "settings besides",
        ),
    ],
)
def test_what_a_file_would_get_wrong_is_not_called_kept(plugin, cause):
    assert cause in script_of(plugin).obstacle


def test_a_querys_variables_and_a_rows_name_survive_the_file():
    frame = pd.DataFrame({"a": [1, 5]}, index=[2015, 2016])
    row = frame.iloc[1]
    kept = through_a_file(lambda: frame.query("a > @START").loc[row.name].a)
    assert kept() == 5


def test_a_model_may_have_the_name_of_its_library(small):
    model = mmkit.Model.of(Ridge(), name="sklearn")
    assert run(small, recipe=run(small, models=model).recipe, models="sklearn").estimator()


def through_a_file(function):
    script = script_of(mmkit.Feature("x", function))
    assert script.obstacle is None
    names = {}
    exec(script.text, names)
    (feature,) = names["mmkit_features"]()
    return feature.function


def test_lambdas_on_one_line_are_told_apart():
    functions = [lambda x: x + 1, lambda x: (lambda y: y * 2)(x), (lambda: lambda x: x - 5)()]
    assert [through_a_file(function)(10) for function in functions] == [11, 20, 5]


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
        lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.integers(), inner),
    )
)
def test_plain_values_survive_the_file(value):
    kept = through_a_file(lambda: value)
    assert repr(kept()) == repr(value)


@given(frames.data_frames([frames.column(name, dtype=name) for name in ("f4", "f8", "i2", "?")]))
def test_frames_survive_the_file(frame):
    frame = frame.assign(text="a").set_index(["i2", "text"])
    pd.testing.assert_frame_equal(through_a_file(lambda: frame)(), frame, check_exact=True)


def test_a_feature_can_use_another(small):
    snapshot = small["men"].snapshot(2016)
    assert snapshot.feature("seed").to_dict().items() >= snapshot.field.lines.to_dict().items()
    assert snapshot.previous.feature("box-means").columns.size > 1
    assert small["men"].snapshot(2016, 100).feature("seed").empty

    features = [{"name": "elo", "k": 40}, lambda s: 2 * s.feature("elo", k=40)]
    values = run(small, features=features).features()
    assert values.function.tolist() == (2 * values.elo).tolist()


def test_a_cached_feature_follows_the_users_feature_that_it_uses(small):
    outer = mmkit.Feature("outer", lambda s: s.feature("inner"), cache=True)
    found = []
    for power in (1, 2):
        inner = mmkit.Feature("inner", lambda s, power=power: wins(s) ** power)
        found.append(run(small, features=outer, plugins=inner).features().outer)
    assert found[1].tolist() == (found[0] ** 2).tolist()


@pytest.mark.parametrize(
    ("name", "message"),
    [("loop", "needs its own values"), ("home-court", "about pairs"), ("sead", "mean 'seed'")],
)
def test_a_feature_that_cannot_be_used_is_refused(small, name, message):
    with pytest.raises(mmkit.MmkitError, match=message):
        run(small, features=mmkit.Feature("loop", lambda s: s.feature(name)))


def test_impute_keeps_the_seasons_that_lack_a_feature(small, table):
    features = ["elo", table[table.Season >= 2014]]
    short = run(small, features=features).training()
    whole = run(small, features=features, impute=True).training()
    assert (short.Season.min(), whole.Season.min()) == (2014, 2011)

    late = whole.Season >= 2014
    assert whole["wins"][late].tolist() == short["wins"].tolist()
    line = LinearRegression(fit_intercept=False).fit(short[["elo"]], short["wins"])
    estimates = line.predict(whole[["elo"]][~late])
    assert whole["wins"][~late].to_numpy() == pytest.approx(estimates)


def test_the_manuals_ten_lines_go_from_an_idea_to_an_entry(small_folder, monkeypatch, capsys):
    pytest.importorskip("xgboost")
    monkeypatch.setenv("MMKIT_DATA", str(small_folder))
    page = (Path(__file__).parents[2] / "docs/how-to/work-in-a-notebook.md").read_text()
    code = page.split("```python\n")[1].split("```")[0].replace("2009-2010", "2015")
    assert len([line for line in code.splitlines() if line]) <= 10

    names = {}
    exec(code, names)
    assert "'default', give or take" in capsys.readouterr().out
    assert type(names["entry"].run.estimator()).__name__ == "XGBClassifier"
    assert names["entry"].run.training().columns[-1] == "wins"


def test_a_dataframe_among_the_steps_is_told_to_name_its_step():
    with pytest.raises(mmkit.MmkitError, match='"name": "odds", "file": table'):
        mmkit.load_recipe(post=[pd.DataFrame({"Team": ["Duke"]})])
