import json
import math
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

import mmkit
from mmkit.data.forecast import all_pairs
from mmkit.data.metrics import Metrics, reliability
from mmkit.evaluation.comparison import Comparison
from mmkit.kaggle.submissions import forecast_csv
from mmkit.tables.files import File


@pytest.fixture
def table(simulated):
    pairs = all_pairs(2016, simulated["men"].field(2016).teams)
    return pairs.assign(Pred=np.random.default_rng(0).random(len(pairs)).round(3))


def save(table, name="entry.csv"):
    Path(name).write_text(forecast_csv(table))
    return name


@given(
    st.lists(st.tuples(st.integers(1, 19).filter(lambda n: n != 10), st.booleans()), max_size=30)
)
def test_metrics_agree_with_scikit_learn(games):
    twentieths, won = zip(*games, (3, True), (4, False), strict=True)
    chance = np.array(twentieths) / 20
    ours = Metrics.of(chance, won)
    assert ours.log_loss == pytest.approx(metrics.log_loss(won, chance))
    assert ours.brier == pytest.approx(metrics.brier_score_loss(won, chance))
    assert ours.accuracy == pytest.approx(metrics.accuracy_score(won, chance > 0.5))
    assert ours.auc == pytest.approx(metrics.roc_auc_score(won, chance))


def test_certainty_is_clipped_as_kaggle_does():
    assert Metrics.of([0.0, 0.5], [1, 0]).log_loss == pytest.approx(
        (15 * math.log(10) + math.log(2)) / 2
    )
    assert Metrics.of([0.0, 0.5], [1, 0]).accuracy == 0.25


def test_play_ins_are_left_out_unless_asked_for(table, simulated):
    games = simulated["men"].table("tourney_games", 2016).query("DayNum > 135")
    chances = table.set_index(["TeamA", "TeamB"]).Pred
    misses = [
        1 - chances[w, x] if w < x else chances[x, w]
        for w, x in zip(games.WTeamID, games.LTeamID, strict=True)
    ]
    score = mmkit.score(save(table), simulated)
    assert (score.games, score.brier) == (63, pytest.approx(np.mean(np.square(misses))))
    assert mmkit.score("entry.csv", simulated, play_ins=True).games == 67


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("2016_50001_50002,0.5\n2016_50001_50002,0.6", r"repeated IDs: 2016_50001_50002 \(row 3\)"),
        ("2016_50002_50001,0.5", "reversed IDs.*2016_50002_50001"),
        ("2016_50001_50002,1.3", r"outside \[0, 1\]: 2016_50001_50002"),
        ("2016-50001-50002,0.5", "row 2: an ID looks like"),
        ("2016_50001_50002,0.5", "missing IDs that are needed: 2016_"),
        ("2016_1112_1114,0.5", "real teams, and there is no real data"),
        ("", "no forecasts"),
    ],
)
def test_faults_are_named(simulated, rows, message):
    Path("entry.csv").write_text(f"ID,Pred\n{rows}\n")
    with pytest.raises(mmkit.MmkitError, match=message):
        mmkit.score("entry.csv", simulated)


def test_a_file_with_only_the_games_played_is_scored_and_says_so(table, simulated):
    played = table.merge(simulated["men"].results(2016)[["TeamA", "TeamB"]])
    stray = pd.DataFrame([(2016, 50001, 59999, 0.5)], columns=table.columns)
    score = mmkit.score(save(pd.concat([played, stray])), simulated)
    assert score.log_loss == mmkit.score(save(table), simulated).log_loss
    assert "Kaggle would want 2,278 rows, and 2,211 IDs are missing" in score.warnings[1]
    assert "extra (2016_50001_59999)" in score.warnings[2]


def test_an_unfinished_tournament_is_scored_so_far(table, simulated):
    league = simulated["men"].edited(
        lambda name, t: t[t.DayNum < 140] if name == "tourney_games" else t
    )
    score = mmkit.score(save(table), mmkit.Dataset("first weekend", {"men": league}), outlook=False)
    assert score.games == 48
    assert "unfinished" in score.notices[-1]


def test_listed_results_score_and_condition_like_the_datas_own(table, simulated):
    league = simulated["men"]
    games = league.table("tourney_games", 2016).query("DayNum < 140")
    listed = pd.DataFrame({"winner": games.WTeamID.map(league.names), "loser": games.LTeamID})
    listed.to_csv("played.csv", index=False)
    score = mmkit.score(save(table), simulated, results="played.csv", outlook=False)
    early = mmkit.score("entry.csv", simulated).played.query("Round <= 2")
    assert (score.games, score.brier) == (48, pytest.approx(np.mean((early.Pred - early.Won) ** 2)))
    conditioned = mmkit.bracket("entry.csv", simulated, results="played.csv")
    assert conditioned.advancement.equals(
        mmkit.bracket("entry.csv", simulated, after_round=2).advancement
    )
    assert "48 games" in mmkit.write_report(score, "score.html").read_text()

    pd.concat([listed, listed[-1:].set_axis(["loser", "winner"], axis=1)]).to_csv(
        "played.csv", index=False
    )
    with pytest.raises(mmkit.MmkitError, match=r"row 53: .*already out"):
        mmkit.score("entry.csv", simulated, results="played.csv")


def test_several_files_are_ranked_and_a_bad_one_hides_none(cli, table):
    Path("bad.csv").write_text("nothing")
    tame = table.assign(Pred=0.5)
    files = (save(table, "wild.csv"), save(tame, "tame.csv"), save(tame, "same.csv"), "bad.csv")
    result = cli("score", *files, "--report", "scores.html", fails=True)
    assert re.findall(r"^ +(\d) +(\w+)\.csv", result.stdout, re.MULTILINE) == [
        ("1", "tame"),
        ("1", "same"),
        ("3", "wild"),
    ]
    assert "bad.csv has no column for ID" in result.stderr
    assert "bad.csv has no column for ID" in Path("scores.html").read_text()


def test_frames_are_scored_and_shared_files_are_read_once(table, simulated, monkeypatch):
    opened = []
    monkeypatch.setattr(
        File,
        "read",
        lambda file, *most, read=File.read: opened.append(file.name) or read(file, *most),
    )
    games = simulated["men"].table("tourney_games", 2016)
    games[["WTeamID", "LTeamID"]].to_csv("played.csv", index=False)
    Path("board.csv").write_text("Score\n0.5\n0.7\n")
    frames = [pd.read_csv(save(table.assign(Pred=chance))) for chance in (0.9, 0.5)]
    options = {"results": "played.csv", "leaderboard": "board.csv"}
    mmkit.score(frames[0], simulated, **options)
    once = [opened.count(name) for name in options.values()]
    scores, refused = mmkit.score_files(frames, simulated, **options)
    assert [opened.count(name) for name in options.values()] == [2 * count for count in once]
    assert ([score.place for score in scores], refused) == ([(3, 2), (2, 2)], [])


@pytest.mark.parametrize(
    ("season", "start"), [(2016, "Log loss 0.693147"), (2023, "Brier score 0.250000")]
)
def test_the_headline_is_in_the_years_metric(simulated, season, start):
    even = mmkit.Forecast(all_pairs(season, simulated["men"].field(season).teams).assign(Pred=0.5))
    answer = str(mmkit.score(even, simulated)).split("\n\n")[1]
    assert answer.startswith(start) and "worse than" in answer


def test_a_tournament_under_way_has_an_outlook(cli, table, simulated):
    games = simulated["men"].table("tourney_games", 2016).query("DayNum < 145")
    games[["WTeamID", "LTeamID"]].to_csv("played.csv", index=False)
    arguments = ("score", save(table.assign(Pred=0.5)), "--entries", 20, "--payout", 1)
    (outlook,) = json.loads(cli(*arguments, "--results", "played.csv", "--json").stdout)["outlooks"]
    assert (outlook["entries"], outlook["projected"]) == (20, pytest.approx(math.log(2)))
    assert "Not used: entries, payout" in cli(*arguments).stderr


def test_one_game_has_no_auc(table, simulated):
    game = simulated["men"].table("tourney_games", 2016).query("DayNum == 136").head(1)
    text = str(
        mmkit.score(save(table), simulated, results=game[["WTeamID", "LTeamID"]], outlook=False)
    )
    assert "on 1 game so far" in text and "AUC" not in text and "nan" not in text.split()


@pytest.mark.parametrize(
    ("season", "words"),
    [
        (2016, "0.69315 would have been behind the median"),
        (2017, "No marks"),
        (2024, "portfolios of brackets"),
    ],
)
def test_kaggles_marks_are_given_or_said_to_be_unknown(kaggle, season, words):
    even = mmkit.Forecast(all_pairs(season, kaggle["men"].field(season).teams).assign(Pred=0.5))
    assert words in str(mmkit.score(even, kaggle))


def test_calibration_bands_by_hand():
    games = pd.DataFrame({"Pred": [0.55, 0.41, 0.05, 1.0], "Won": [1, 1, 0, 1]})
    bands = reliability(games)
    assert bands.index.tolist() == [50, 90]
    assert bands[["Games", "Chance", "Won"]].to_numpy().ravel() == pytest.approx(
        [2, 0.57, 0.5, 2, 0.975, 1]
    )


def test_a_leaderboard_gives_an_exact_rank(cli, table):
    Path("board.csv").write_text("Year,Score\n2016,0.5\n2016,0.6\n2016,0.7\n2015,0.1\n")
    assert (
        json.loads(
            cli(
                "score", save(table.assign(Pred=0.5)), "--leaderboard", "board.csv", "--json"
            ).stdout
        )["rank"]
        == 3
    )


def test_paired_differences_match_a_t_interval():
    random = np.random.default_rng(1)
    won = random.random(4000) < 0.7
    games = pd.DataFrame({"Season": 2016, "Gender": "men", "Won": won})
    forecasts = pd.DataFrame({"true": 0.7, "near": random.normal(0.7, 0.001, 4000), "far": 0.4})
    rows = Comparison(games, forecasts).differences().set_index("entrant")
    interval = stats.ttest_rel((0.4 - won) ** 2, (0.7 - won) ** 2).confidence_interval()
    assert (rows.low["far"], rows.high["far"]) == pytest.approx(tuple(interval), abs=1e-5)
    assert rows.verdict.to_dict() == {"near": "within noise", "far": "worse"}


def test_a_backtest_compares_on_shared_games_and_matches_submit(cli, small_folder):
    data = ("--data", small_folder)
    entry = mmkit.submit("2015-2016", small_folder, out="mine")
    arguments = (
        "backtest",
        "--season",
        "2014-2016",
        *data,
        "--model",
        "logistic",
        "mine/submission.csv",
    )
    summary = json.loads(cli(*arguments, "--json").stdout)
    assert summary["games"] == 126
    assert list(summary["overall"]) == ["default", "logistic", "mine", "seed benchmark"]
    assert (
        summary["overall"]["default"]
        == summary["overall"]["mine"]
        == pytest.approx(entry.score.brier)
    )
    assert "within noise" in cli(*arguments).stdout
    later = cli("backtest", "--season", 2011, *data, "--gender", "men", "--leave-one-out")
    assert later.stdout.startswith("Leave-one-season-out")
