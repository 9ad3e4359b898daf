import json
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_bracket import by_seed, save, without
from threadpoolctl import threadpool_limits

import mmkit
from mmkit.contests.contest import places_to_aim_at, prize
from mmkit.contests.rivals import HABITS, Crowd, Rivals, ScoredGames
from mmkit.data.metrics import LOSSES
from mmkit.kaggle.competitions import competition, medals, stakes
from mmkit.kaggle.submissions import submission_files

QUICK = {"entries": 30, "payout": [1], "effort": 0.01}


def with_open_games(data, chances):
    """The better seed is sure to win, except that the first few 8 seeds have these `chances`."""
    table, seeds = by_seed(data, 2016).table.round({"Pred": 0}), data["men"].field(2016).seeds
    for region, chance in zip("WXYZ", chances, strict=False):
        eight, nine = seeds[f"{region}08"], seeds[f"{region}09"]
        row = (table.TeamA == min(eight, nine)) & (table.TeamB == max(eight, nine))
        table.loc[row, "Pred"] = chance if eight < nine else 1 - chance
    return mmkit.Forecast(table)


def winnings(entries, rivals, truth, metric, payout):
    """Each entry's exact expected prize, over every result of the open games."""
    expected = 0
    for won in product([True, False], repeat=len(truth)):
        ours, theirs = (LOSSES[metric](each, won).sum(axis=1) for each in (entries, rivals))
        ahead = (theirs <= ours[:, None]).sum(axis=1)
        expected += (
            np.where(won, truth, 1 - truth).prod() * np.array([*payout, *[0] * len(rivals)])[ahead]
        )
    return expected


@pytest.mark.parametrize(
    ("seed", "metric", "payout"), [(0, "brier", [1]), (1, "log_loss", [1]), (2, "brier", [3, 1])]
)
def test_a_small_contest_matches_brute_force(simulated, seed, metric, payout):
    rivals = np.random.default_rng(seed).uniform(0.1, 0.9, (6, 3))
    truth = np.median(rivals, axis=0)  # so the forecast and the crowd agree
    found = mmkit.gamble(
        with_open_games(simulated, truth),
        simulated,
        rivals=[with_open_games(simulated, rival) for rival in rivals],
        entries=7,
        payout=payout,
        metric=metric,
        effort=0.04,
    )
    seeds = simulated["men"].field(2016).seeds
    entry = found.forecast.chance(
        2016, *([seeds[region + line] for region in "WXY"] for line in ("08", "09"))
    )
    grid = np.array([*product(np.linspace(0, 1, 41), repeat=3)])
    exact = winnings(entry[None], rivals, truth, metric, payout)[0]
    assert exact >= 0.98 * winnings(grid, rivals, truth, metric, payout).max()
    claimed = found.prospects["forecast"].loc["gamble"]
    assert claimed.prize == pytest.approx(exact, abs=5 * claimed.prize_error)


@pytest.mark.parametrize("metric", LOSSES)
def test_rivals_totals_are_kaggles_scores(simulated, metric):
    """Rivals without habits of their own enter the consensus, which is scored here one game at a time."""
    march, random = (
        ScoredGames([simulated["men"], simulated["women"]], 2027, True),
        np.random.default_rng(0),
    )
    plain = replace(HABITS, boldness=(1, 0), lean=0, error=(0, 0), title_bets=0, game_bets=())
    crowd = Crowd(march, habits=plain)
    chances = crowd.chances(crowd.strengths)
    outcomes = march.play(chances, 2000, random)
    totals = Rivals(crowd, metric, 300, [march.tosses]).totals(outcomes, crowd.strengths, random)
    assert outcomes.shape[1] == march.games == 150
    assert totals[:, 0] == pytest.approx(150 * LOSSES[metric](0.5, True), rel=1e-5)
    assert totals[:, -1] == pytest.approx(
        LOSSES[metric](chances[outcomes], True).sum(axis=1), rel=1e-4
    )
    assert totals[:, 1].mean() / 150 == pytest.approx(
        march.expected_score(metric, chances, chances), rel=0.01
    )


@given(
    st.lists(st.integers(1, 9), min_size=1, max_size=6),
    st.lists(st.integers(0, 3), min_size=7, max_size=7),
)
def test_prizes_are_all_paid_whatever_the_ties(amounts, scores):
    payout, scores = np.sort(amounts)[::-1].astype(float), np.array(scores)
    ahead, level = (
        (scores < scores[:, None]).sum(axis=1),
        (scores == scores[:, None]).sum(axis=1) - 1,
    )
    assert prize(payout, ahead, level).sum() == pytest.approx(payout.sum())
    aims = places_to_aim_at(payout, 7, 2520)
    assert [(aims > place).mean() for place in range(len(payout))] == pytest.approx(
        payout / payout[0]
    )


def test_the_years_terms():
    assert medals(stakes(2027, "men").teams) == {"gold": 16, "silver": 174, "bronze": 348}
    assert (sum(stakes(2027, "men").prizes), stakes(2027, "men").finals) == (50_000, 1)
    assert medals(505) == {"gold": 11, "silver": 50, "bronze": 100}
    assert competition(2014).slugs == {"men": "march-machine-learning-mania-2014"}


@pytest.mark.parametrize("metric", LOSSES)
def test_the_gamble_beats_the_trick_and_costs_score(simulated, metric):
    options = QUICK | {"entries": 200, "effort": 0.06}
    figures = mmkit.gamble(by_seed(simulated, 2016), simulated, metric=metric, **options).prospects[
        "forecast"
    ]
    assert figures.chance["gamble"] > figures.chance["trick"] + 2 * figures.chance_error["gamble"]
    assert figures.score["gamble"] > figures.score["unchanged"]


def test_the_same_seed_gives_the_same_entry_whatever_the_results_and_threads(simulated):
    forecast, blind = (
        by_seed(simulated, 2016),
        without(simulated, lambda table: table.Season == 2016),
    )
    found = mmkit.gamble(forecast, simulated, **QUICK)
    with threadpool_limits(3):
        again = mmkit.gamble(
            forecast.table.assign(ID=ids(forecast))[["ID", "Pred"]], blind, **QUICK
        )
    assert found.forecast.table.equals(again.forecast.table) and found.chance == again.chance
    assert not found.forecast.table.equals(
        mmkit.gamble(forecast, blind, seed=1, **QUICK).forecast.table
    )


def ids(forecast):
    return [f"{season}_{a}_{b}" for season, a, b, _ in forecast.table.itertuples(index=False)]


def test_two_final_entries_cover_each_other(simulated):
    found = mmkit.gamble(
        by_seed(simulated, 2016), simulated, payout="gold", effort=0.02, out="pair.csv"
    )
    chance = found.prospects["forecast"].chance
    assert chance["pair"] > 0.9 * (chance["gamble"] + chance["second"])
    assert found.chance == chance["pair"] and "The second bets" in str(found)
    assert chance.equals(found.prospects["forecast"].gold) and found.terms.entries == 1076
    assert [file.name for file in found.files] == ["pair.csv", "pair-2.csv"]
    mmkit.gamble(by_seed(simulated, 2016), simulated, out="pair.csv", **QUICK)
    assert not Path("pair-2.csv").exists() and len([*Path("earlier").glob("*/pair-2.csv")]) == 1


def test_a_pair_in_a_small_contest_is_no_worse_than_the_trick_both_ways(simulated):
    found = mmkit.gamble(
        by_seed(simulated, 2016), simulated, **QUICK | {"entries": 8, "effort": 0.05}, finals=2
    )
    chance = found.prospects["forecast"].chance + found.prospects["crowd"].chance
    assert chance["pair"] > 0.98 * chance["trick pair"]


def test_a_copy_splits_the_prize_and_a_files_own_bets_are_not_believed(simulated):
    forecast, champion = by_seed(simulated, 2016), simulated["men"].field(2016).seeds["W12"]
    found = mmkit.gamble(forecast, simulated, rivals=[forecast] * 3, **QUICK | {"entries": 2})
    assert (found.terms.entries, found.honest_chance) == (4, 0.25)
    table = forecast.table.copy()
    table.loc[table.TeamA == champion, "Pred"], table.loc[table.TeamB == champion, "Pred"] = 1, 0
    found = mmkit.gamble(mmkit.Forecast(table), simulated, **QUICK)
    assert found.honest_chance < 0.05 and any("already bets" in text for text in found.notices)


def test_the_command_keeps_the_layout_and_can_be_reproduced(simulated, cli):
    parts = [
        by_seed(simulated, *which) for which in [(2027, "men"), (2027, "women"), (2026, "men")]
    ]
    rows = pd.concat(pd.DataFrame({"Id": ids(part), "pred": part.table.Pred}) for part in parts)
    rows = rows.sample(frac=1, random_state=0).reset_index(drop=True)
    rows.to_csv("mine.csv", index=False)
    options = ["--season", 2027, "--entries", 40, "--payout", "3,1", "--effort", 0.01, "--play-ins"]
    found = json.loads(
        cli("gamble", "mine.csv", *options, "--rivals", save(*parts), "--json").stdout
    )
    assert found["chance"] == found["prospects"]["forecast"]["gamble"]["chance"]
    assert found["honest_chance"] == found["prospects"]["forecast"]["unchanged"]["chance"]
    assert any(
        "Kaggle would want" in text for text in found["warnings"]
    )  # all pairs, not just the field
    assert (found["metric"], found["genders"], found["upload"]) == ("brier", ["men", "women"], [])
    written, other = pd.read_csv("mine-gamble.csv"), rows.Id.str.startswith("2026")
    assert written.Id.tolist() == rows.Id.tolist() and written.pred.between(0, 1).all()
    assert written.pred[other].to_numpy() == pytest.approx(rows.pred[other], abs=1e-12)
    assert all(
        words in Path(found["report"]).read_text()
        for words in ("SIMULATED", "It bets on", "usual trick")
    )

    Path("mine.csv").unlink()
    assert "byte for byte" in cli("gamble", "--manifest", found["manifest"]).stderr
    assert Path("mine-gamble-reproduced.csv").read_bytes() == Path("mine-gamble.csv").read_bytes()
    save(by_seed(simulated, 2027), mmkit.Forecast(parts[1].table.assign(Pred=0.5)))
    assert "changed: rivals" in cli("gamble", "--manifest", found["manifest"]).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"entries": 1}, "from 2 to"),
        ({"entries": 10**7}, "from 2 to"),
        ({"payout": [1, 2]}, "first place down"),
        ({"payout": "platinum"}, "gold, silver, bronze"),
        ({"metric": "auc"}, "Unknown metric"),
        ({"finals": 3}, "one final entry or two"),
        ({"season": 2015}, "no forecasts for 2015"),
        ({"gender": "women"}, "no forecasts for women"),
        ({"out": "submission.csv"}, "inputs"),
        ({"out": "entry.xlsx"}, "CSV file"),
        (
            {"rivals": pd.DataFrame({"ID": ["2016_1101_1102"], "Pred": [0.5]})},
            "every pair of seeded teams",
        ),
    ],
)
def test_impossible_gambles_are_refused(simulated, options, message):
    with pytest.raises(mmkit.MmkitError, match=message):
        mmkit.gamble(save(by_seed(simulated, 2016)), simulated, **options)


def test_the_gamble_wins_among_the_real_entries_of_2015(kaggle, real_data):
    """Scored apart from the gamble's own simulation, on the entries that the rivals model was fitted to."""
    forecast = mmkit.forecast(2015, kaggle, jobs=1).forecast
    found = mmkit.gamble(forecast, kaggle, entries=613, payout=[1], metric="brier", effort=0.3)
    march, random = found.terms.march, np.random.default_rng(1)
    files = submission_files(real_data / "field" / "entries-2015.zip")
    real = np.array([march.chances(mmkit.read_forecast(file)) for file in files])
    honest = march.chances(forecast)
    tricks = np.array([honest, honest])
    tricks[:, [found.trick, march.reverse[found.trick]]] = np.eye(2)
    losses = ((1 - np.vstack([march.chances(found.forecast), tricks, real]).T) ** 2).astype(
        np.float32
    )
    for right, truth in {"forecast": honest, "crowd": np.median(real, axis=0)}.items():
        totals = sum(losses[game] for game in march.play(truth, 20_000, random).T)
        gamble, *trick = (totals[:, :3] < totals[:, 3:].min(axis=1, keepdims=True)).mean(axis=0)
        assert gamble > 3 * np.mean(trick)
        assert 1 / 1.5 < found.prospects[right].chance["gamble"] / gamble < 1.5


def test_terms_that_nobody_gave_are_called_assumed(simulated):
    def text(season, **options):
        found = mmkit.gamble(
            by_seed(simulated, season), simulated, effort=0.01, finals=1, **options
        )
        return str(found) + " ".join(found.notices)

    guessed = text(2016)
    assert (
        "Among an assumed 1,076 entries" in guessed and "assumed to be $10,000, $6,000" in guessed
    )
    assert "assumed" not in text(2016, entries=5, payout=[3, 2]) + text(2026, entries=20)


def test_a_gender_that_the_file_lacks_is_named(simulated):
    with pytest.raises(mmkit.MmkitError, match="no forecasts for women, only for men"):
        mmkit.gamble(by_seed(simulated, 2016), simulated, gender="both")
