"""Scoring one submission or several, and placing a score on Kaggle's leaderboards."""

import json
import math
import re
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import mmkit
from mmkit.data.metrics import Metrics, reliability


def coin_flips(data, season, gender="men"):
    """A forecast's table, with even chances for every pair of seeded teams."""
    teams = sorted(data[gender].field(season).teams)
    rows = [(season, a, b, 0.5) for a, b in combinations(teams, 2)]
    return pd.DataFrame(rows, columns=["Season", "TeamA", "TeamB", "Pred"])


def save(table, name="entry.csv"):
    mmkit.write_submission(mmkit.Forecast(table), name)
    return name


@pytest.fixture
def table(simulated):
    """Random chances for the men's 2016 tournament."""
    pairs = coin_flips(simulated, 2016)
    return pairs.assign(Pred=np.random.default_rng(0).random(len(pairs)).round(3))


@pytest.fixture
def games(simulated):
    """That tournament's games."""
    return simulated["men"].table("tourney_games", 2016)


# An even chance counts as half right here, and not in scikit-learn.
UNEVEN_CHANCES = st.sampled_from([n / 20 for n in range(1, 20) if n != 10])


@given(st.lists(st.tuples(UNEVEN_CHANCES, st.booleans()), max_size=30))
def test_metrics_agree_with_scikit_learn(outcomes):
    one_of_each = [(0.15, True), (0.2, False)]
    chance, won = np.array(outcomes + one_of_each).T
    ours = Metrics.of(chance, won)
    assert ours.log_loss == pytest.approx(metrics.log_loss(won, chance))
    assert ours.brier == pytest.approx(metrics.brier_score_loss(won, chance))
    assert ours.accuracy == pytest.approx(metrics.accuracy_score(won, chance > 0.5))
    assert ours.auc == pytest.approx(metrics.roc_auc_score(won, chance))


def test_certainty_is_clipped_as_kaggle_does():
    ours = Metrics.of([0.0, 0.5], [1, 0])
    assert ours.log_loss == pytest.approx((15 * math.log(10) + math.log(2)) / 2)
    assert ours.accuracy == 0.25


def test_calibration_bands_by_hand():
    bands = reliability(pd.DataFrame({"Pred": [0.55, 0.41, 0.05, 1.0], "Won": [1, 1, 0, 1]}))
    assert bands.Games.to_dict() == {50: 2, 90: 2}
    assert bands.Chance.tolist() == pytest.approx([0.57, 0.975])
    assert bands.Won.tolist() == [0.5, 1]


def test_play_ins_are_left_out_unless_asked_for(table, games, simulated):
    chances = table.set_index(["TeamA", "TeamB"]).Pred
    misses = []
    for game in games.query("DayNum > 135").itertuples():
        if game.WTeamID < game.LTeamID:
            misses.append(1 - chances[game.WTeamID, game.LTeamID])
        else:
            misses.append(chances[game.LTeamID, game.WTeamID])

    score = mmkit.score(save(table), simulated)
    assert score.games == 63
    assert score.brier == pytest.approx(np.mean(np.square(misses)))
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
    assert score.log_loss == mmkit.score(table, simulated).log_loss
    assert "Kaggle would want 2,278 rows, and 2,211 IDs are missing" in score.warnings[1]
    assert "extra (2016_50001_59999)" in score.warnings[2]


def test_an_unfinished_tournament_is_scored_so_far(table, simulated):
    def first_weekend(name, rows):
        return rows[rows.DayNum < 140] if name == "tourney_games" else rows

    data = mmkit.Dataset("first weekend", {"men": simulated["men"].edited(first_weekend)})
    score = mmkit.score(table, data, outlook=False)
    assert score.games == 48
    assert "unfinished" in score.notices[-1]


def test_listed_results_score_and_condition_like_the_datas_own(table, games, simulated):
    games = games.query("DayNum < 140")
    names = simulated["men"].names
    listed = pd.DataFrame({"winner": games.WTeamID.map(names), "loser": games.LTeamID})
    listed.to_csv("played.csv", index=False)

    score = mmkit.score(save(table), simulated, results="played.csv", outlook=False)
    early = mmkit.score("entry.csv", simulated).played.query("Round <= 2")
    assert score.games == 48
    assert score.brier == pytest.approx(np.mean((early.Pred - early.Won) ** 2))
    assert "48 games" in mmkit.write_report(score, "score.html").read_text()

    from_list = mmkit.bracket("entry.csv", simulated, results="played.csv")
    from_data = mmkit.bracket("entry.csv", simulated, after_round=2)
    assert from_list.advancement.equals(from_data.advancement)

    last_reversed = listed.tail(1).set_axis(["loser", "winner"], axis=1)
    pd.concat([listed, last_reversed]).to_csv("played.csv", index=False)
    with pytest.raises(mmkit.MmkitError, match=r"row 53: .*already out"):
        mmkit.score("entry.csv", simulated, results="played.csv")


def test_one_game_has_no_auc(table, games, simulated):
    game = games.query("DayNum == 136").head(1)[["WTeamID", "LTeamID"]]
    one_file = str(mmkit.score(table, simulated, results=game, outlook=False))
    ranking = str(mmkit.score_files([table], simulated, results=game))
    for text in (one_file, ranking):
        assert "on 1 game so far" in text
        assert "AUC" not in text
        assert "nan" not in text.split()


@pytest.mark.parametrize(
    ("season", "start", "first_column"),
    [(2016, "Log loss 0.69315 ", "Log loss"), (2023, "Brier score 0.25000 ", "Brier")],
)
def test_the_years_metric_comes_first(simulated, season, start, first_column):
    text = str(mmkit.score(mmkit.Forecast(coin_flips(simulated, season)), simulated))
    answer = text.split("\n\n")[1]
    assert answer.startswith(start)
    assert "worse than" in answer
    assert re.search(f"^Forecast +{first_column}", text, re.MULTILINE)


def test_a_tournament_under_way_has_an_outlook(cli, games, simulated):
    games.query("DayNum < 145")[["WTeamID", "LTeamID"]].to_csv("played.csv", index=False)
    arguments = ("score", save(coin_flips(simulated, 2016)), "--entries", 20, "--payout", 1)

    printed = json.loads(cli(*arguments, "--results", "played.csv", "--json").stdout)
    (outlook,) = printed["outlooks"]
    assert outlook["entries"] == 20
    assert outlook["projected"] == pytest.approx(math.log(2))
    assert "Not used: entries, payout" in cli(*arguments).stderr


def test_several_files_are_ranked_and_a_bad_one_hides_none(cli, table):
    Path("bad.csv").write_text("nothing")
    tame = table.assign(Pred=0.5)
    files = (save(table, "wild.csv"), save(tame, "tame.csv"), save(tame, "same.csv"), "bad.csv")

    result = cli("score", *files, "--report", "scores.html", fails=True)
    ranks = re.findall(r"^ +(\d) +(\w+)\.csv", result.stdout, re.MULTILINE)
    assert ranks == [("1", "tame"), ("1", "same"), ("3", "wild")]
    assert "bad.csv has no column for ID" in result.stderr
    assert "bad.csv has no column for ID" in Path("scores.html").read_text()

    printed = json.loads(cli("score", "tame.csv", "bad.csv", "--json", fails=True).stdout)
    assert [file["brier"] for file in printed["files"]] == [0.25]
    assert len(printed["errors"]) == 1


def test_forecasts_and_their_tables_are_ranked_as_files_are(table, simulated):
    ranking = mmkit.score_files([save(table), table, mmkit.Forecast(table)], simulated)
    assert ranking.table.file.tolist() == ["entry.csv", "DataFrame 2", "DataFrame 3"]
    assert ranking.table["rank"].tolist() == [1, 1, 1]


def test_frames_are_scored_and_shared_files_are_read_once(table, games, simulated, monkeypatch):
    reads = Counter()
    read = mmkit.File.read

    def counted_read(file, *arguments):
        reads[file.name] += 1
        return read(file, *arguments)

    monkeypatch.setattr(mmkit.File, "read", counted_read)
    games[["WTeamID", "LTeamID"]].to_csv("played.csv", index=False)
    Path("final.csv").write_text("Score\n0.5\n0.7\n")
    frames = [pd.read_csv(save(table.assign(Pred=chance))) for chance in (0.9, 0.5)]
    shared = {"results": "played.csv", "leaderboard": "final.csv"}

    mmkit.score(frames[0], simulated, **shared)
    for_one = reads.copy()
    reads.clear()
    ranking = mmkit.score_files(frames, simulated, **shared)
    for name in shared.values():
        assert reads[name] == for_one[name] > 0
    assert [score.place for score in ranking.scores] == [(3, 2), (2, 2)]
    assert ranking.refused == []


def test_a_leaderboard_gives_an_exact_rank(cli, simulated):
    Path("final.csv").write_text("Year,Score\n2016,0.5\n2016,0.6\n2016,0.7\n2015,0.1\n")
    entry = save(coin_flips(simulated, 2016))
    printed = json.loads(cli("score", entry, "--leaderboard", "final.csv", "--json").stdout)
    assert printed["rank"] == 3

    Path("top.csv").write_text("Rank,Score\nT1,0.5\nT1,0.5\n3,0.6\n")
    assert "behind No. 3, the last" in cli("score", entry, "--leaderboard", "top.csv").stdout


@pytest.mark.parametrize(
    ("season", "words"),
    [
        (2016, "0.69315 would have been behind the median"),
        (2017, "No thresholds"),
        (2024, "portfolios of brackets"),
    ],
)
def test_kaggles_thresholds_are_given_or_said_to_be_unknown(kaggle, season, words):
    assert words in str(mmkit.score(mmkit.Forecast(coin_flips(kaggle, season)), kaggle))


def test_a_backtest_compares_on_shared_games_and_matches_submit(cli, small_folder):
    entry = mmkit.submit("2015-2016", small_folder, out="mine")
    backtest = ("backtest", "--data", small_folder)
    entrants = ("--season", "2014-2016", "--model", "logistic", "mine/submission.csv")

    printed = json.loads(cli(*backtest, *entrants, "--json").stdout)
    scores = printed["overall"]
    assert printed["games"] == 126
    assert list(scores) == ["default", "logistic", "mine", "seed benchmark"]
    assert scores["default"] == scores["mine"] == pytest.approx(entry.score.brier)
    assert "within noise" in cli(*backtest, *entrants).stdout

    first_season = cli(*backtest, "--season", 2011, "--gender", "men", "--leave-one-out")
    assert "leave-one-season-out" in first_season.stdout.splitlines()[0]


@pytest.mark.parametrize("rank", [139, 208, 1129, 2354, 2540])
def test_real_entries_get_about_their_ranks(real_data, kaggle, rank):
    final = real_data / "final-2026"
    entry = mmkit.read_forecast(final / f"entries.zip/rank-{rank}.csv")
    given = {"results": final / "results.csv", "check_rows": False}
    rough = mmkit.score(entry, kaggle, **given)
    assert rough.place.rank == pytest.approx(rank, rel=0.1)
    assert "ranked about No." in str(rough)

    listed = mmkit.score(entry, kaggle, leaderboard=final / "leaderboard.csv", **given).place
    assert listed.rank == pytest.approx(rank, abs=4)
    assert listed.entries == 3462
