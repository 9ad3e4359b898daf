import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import mmkit
from mmkit.testing import check_plugin, run_checks
from mmkit.testing.checks import CHECKS

pytestmark = pytest.mark.slow


def broken_plugins():
    """Defined in a function, so that they travel to workers by value."""
    home = os.getpid()

    def overwrites(forecasts, history, snapshot):
        history["Pred"] = 0.5
        return forecasts.Pred

    class Scribbles(LogisticRegression):
        def fit(self, inputs, won):
            inputs *= 2
            return super().fit(inputs, won)

    class Centres(LogisticRegression):
        def predict_proba(self, inputs):
            return super().predict_proba(inputs / inputs.std(axis=0))

    def peeks(snapshot):
        later = snapshot._league.table("tourney_games", snapshot.season)
        return later.WTeamID.value_counts().reindex(snapshot.teams, fill_value=0)

    def counts_games(snapshot, pairs):
        games = pairs.TeamA.value_counts()
        return pairs.TeamA.map(games) - pairs.TeamB.map(games)

    def sharpens_if_many(forecasts, history, snapshot):
        return mmkit.from_log_odds(mmkit.log_odds(forecasts.Pred) * len(forecasts) / 2000)

    def sure_of_itself(model, inputs):
        return np.full(len(inputs), 0.9)

    return [
        ("output", mmkit.Postprocessor("x", lambda forecasts, *_: forecasts.Pred + 0.5)),
        ("output", mmkit.Decontaminator("x", lambda table, seasons: table.head())),
        ("output", mmkit.Model("x", lambda seed: LogisticRegression(), target="margin")),
        ("output", mmkit.Model("x", lambda seed: LogisticRegression(), lambda trial: None)),
        ("output", mmkit.Model("x", lambda seed: LogisticRegression(), lambda trial: {"trees": 5})),
        (
            "determinism",
            mmkit.Feature("x", lambda s: pd.Series(np.random.default_rng().random(), s.teams)),
        ),
        ("inputs-unchanged", mmkit.Postprocessor("x", overwrites)),
        ("inputs-unchanged", mmkit.Model("x", lambda seed: Scribbles())),
        ("row-order", mmkit.Feature("x", lambda s: s.games.groupby("WTeamID").WScore.last())),
        ("symmetry", mmkit.Postprocessor("x", lambda forecasts, *_: forecasts.Pred**2)),
        ("symmetry", mmkit.PairFeature("x", lambda s, pairs: pairs.TeamA < pairs.TeamB)),
        ("symmetry", mmkit.Model("x", lambda seed: LogisticRegression(), chance=sure_of_itself)),
        ("worker", mmkit.Feature("x", lambda s: pd.Series(float(os.getpid() == home), s.teams))),
        ("look-ahead", mmkit.Feature("x", peeks)),
        ("look-ahead", mmkit.Model("x", lambda seed: Centres())),
        ("look-ahead", mmkit.PairFeature("x", counts_games)),
        ("look-ahead", mmkit.Postprocessor("x", sharpens_if_many, calibrates=True)),
    ]


@pytest.mark.parametrize(("check", "plugin"), broken_plugins())
def test_each_check_fails_on_a_plugin_written_to_break_it(check, plugin):
    assert [result.check for result in run_checks(plugin) if result.outcome == "failed"] == [check]


def test_every_check_has_such_a_plugin():
    assert {check for check, _ in broken_plugins()} == set(CHECKS)


@pytest.mark.parametrize(
    "name", [entry.plugin.name for entry in mmkit.Registry().plugins if not entry.needs]
)
def test_built_ins_pass(name):
    assert {result.outcome for result in run_checks(name)} == {"passed"}


def test_built_ins_that_read_a_file_pass(simulated):
    league = simulated["men"]
    field = league.field(2016)
    top, bottom = (league.names[field.seeds[seed]] for seed in ("W02", "W15"))
    ratings = {}
    for gender, own in simulated.leagues.items():
        for season in range(2011, 2016):
            games = own.snapshot(season).games
            prior = pd.Series(0.0, own.snapshot(season).teams)
            rating = mmkit.rate_teams(games, games.WScore - games.LScore, prior, penalty=1)
            ratings[gender, season] = rating.rename(own.names)
    pre = pd.concat(ratings, names=["Gender", "Season", "Team"]).rename("Rating").reset_index()
    files = {
        "odds": ("file", f"Season,Gender,Team,Opponent,Spread\n2016,men,{top},{bottom},-12.5\n"),
        "adjust": ("file", f"Season,Gender,Team,Points\n2016,men,{top},-3\n"),
        "override": ("file", f"Season,Gender,Winner,Loser\n2016,men,{bottom},{top}\n"),
        "from-table": ("file", pre.assign(DayNum=0, Season=pre.Season + 1).to_csv(index=False)),
        "model-2": ("pre_file", pre.to_csv(index=False)),
    }
    assert set(files) == {entry.plugin.name for entry in mmkit.Registry().plugins if entry.needs}
    for name, (option, text) in files.items():
        Path(f"{name}.csv").write_text(text)
        check_plugin(name, **{option: str(Path(f"{name}.csv").resolve())})


OWN_TABLE = """
import pandas as pd
import mmkit

TABLE = pd.read_csv("table.csv").set_index(["Season", "TeamID"]).Margin

@mmkit.hookimpl
def mmkit_features():
    return [mmkit.Feature("own", lambda snapshot: TABLE[snapshot.season])]
"""


@pytest.mark.parametrize(("seasons_late", "look_ahead"), [(0, "failed"), (1, "passed")])
def test_a_feature_with_its_own_table_is_checked_on_the_users_data(
    cli, small, seasons_late, look_ahead
):
    """The table has the men of some seasons, under IDs that the built-in league lacks."""

    def renumber(name, table):
        return table.assign(
            **{column: table[column] + 500 for column in table if column.endswith("TeamID")}
        )

    leagues = {gender: league.edited(renumber) for gender, league in small.leagues.items()}
    mmkit.write_data(mmkit.Dataset("mine", leagues), "mine")
    games = pd.concat(
        mmkit.team_games(leagues["men"].snapshot(season)).assign(Season=season + seasons_late)
        for season in range(2011, 2016)
    )
    margins = (
        games.assign(Margin=games.Score - games.Allowed).groupby(["Season", "TeamID"]).Margin.mean()
    )
    margins.to_csv("table.csv")
    Path("own.py").write_text(OWN_TABLE)

    assert "name your data with --data" in cli("plugins", "check", "own.py", fails=True).stderr
    found = cli(
        "plugins", "check", "own.py", "--data", "mine", "--json", fails=look_ahead == "failed"
    )
    outcomes = {check["check"]: check["outcome"] for check in json.loads(found.stdout)["checks"]}
    assert outcomes == {
        **dict.fromkeys(CHECKS, "passed"),
        "symmetry": "skipped",
        "worker": "skipped",
        "look-ahead": look_ahead,
    }
    assert ("never changes during a season" in found.stderr) == (look_ahead == "failed")


def test_the_command_fails_with_the_cause(cli):
    Path("mine.py").write_text(
        "import mmkit\n@mmkit.hookimpl\ndef mmkit_features():\n"
        "    return [mmkit.Feature('id', lambda snapshot: snapshot.teams.to_series())]\n"
    )
    assert "id fails symmetry" in cli("plugins", "check", "mine.py", fails=True).stderr


@pytest.mark.parametrize(
    ("days", "write", "outcome"),
    [(1, True, "passed"), (0.5, True, "failed"), (1, False, "skipped")],
)
def test_a_source_is_tried_on_the_files_that_it_writes(days, write, outcome):
    def read(files, league):
        return {"trips": pd.DataFrame({"Season": [int(files[0].read())], "DayNum": days})}

    tables = {"trips": mmkit.Table(("Season", "DayNum"), dated="DayNum")}
    sample = (lambda league: [("trips.txt", b"2016")]) if write else None
    result = run_checks(mmkit.Source("trips", read, "trips*", tables, write=sample))[0]
    assert (result.outcome, bool(result.detail)) == (outcome, outcome != "passed")


def test_nothing_passes_unchecked_because_it_is_not_one_plugin():
    broken = mmkit.Postprocessor("broken", lambda forecasts, history, snapshot: 0.5)
    with pytest.raises(mmkit.MmkitError, match="A plugin is"):
        check_plugin([broken])
