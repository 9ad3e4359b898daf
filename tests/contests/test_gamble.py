import json
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from forecasts import by_seed, game_losses, save, with_open_games, without
from threadpoolctl import threadpool_limits

import mmkit
from mmkit.contests.contest import Estimate
from mmkit.kaggle.competitions import competition, medals, stakes
from mmkit.kaggle.submissions import submission_files

QUICK = {"entries": 30, "payout": [1], "effort": 0.01}


@pytest.fixture(scope="module")
def forecast(simulated):
    return by_seed(simulated, 2016)


def ids(forecast):
    return [f"{season}_{a}_{b}" for season, a, b, _ in forecast.table.itertuples(index=False)]


def winnings(entries, rivals, truth, metric, payout):
    """Each entry's exact expected prize, over every result of the open games."""
    prize_by_rivals_ahead = np.append(payout, np.zeros(len(rivals)))
    expected = 0
    for won in product([True, False], repeat=len(truth)):
        ours = game_losses(entries, won, metric).sum(axis=1)
        theirs = game_losses(rivals, won, metric).sum(axis=1)
        ahead = (theirs <= ours[:, None]).sum(axis=1)
        expected += np.where(won, truth, 1 - truth).prod() * prize_by_rivals_ahead[ahead]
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
    eights = [seeds[f"{region}08"] for region in "WXY"]
    nines = [seeds[f"{region}09"] for region in "WXY"]
    entry = found.forecast.chance(2016, eights, nines)

    (exact,) = winnings(entry[None], rivals, truth, metric, payout)
    grid = np.array(list(product(np.linspace(0, 1, 41), repeat=3)))
    assert exact >= 0.98 * winnings(grid, rivals, truth, metric, payout).max()
    claimed = found.prospects["forecast"].loc["gamble"]
    assert claimed.prize == pytest.approx(exact, abs=5 * claimed.prize_error)


def test_the_years_terms():
    latest = stakes(2027, "men")
    assert (sum(latest.prizes), latest.finals) == (50_000, 1)
    assert medals(latest.teams) == {"gold": 16, "silver": 174, "bronze": 348}
    assert medals(505) == {"gold": 11, "silver": 50, "bronze": 100}
    assert competition(2014).slugs == {"men": "march-machine-learning-mania-2014"}


@pytest.mark.parametrize("metric", ["brier", "log_loss"])
def test_the_gamble_beats_the_trick_and_costs_score(forecast, simulated, metric):
    found = mmkit.gamble(forecast, simulated, metric=metric, entries=200, payout=[1], effort=0.06)
    figures = found.prospects["forecast"]
    assert figures.chance["gamble"] > figures.chance["trick"] + 2 * figures.chance_error["gamble"]
    assert figures.score["gamble"] > figures.score["unchanged"]


def test_the_same_seed_gives_the_same_entry_whatever_the_results_and_threads(forecast, simulated):
    found = mmkit.gamble(forecast, simulated, **QUICK)
    blind = without(simulated, lambda table: table.Season == 2016)
    as_table = pd.DataFrame({"ID": ids(forecast), "Pred": forecast.table.Pred})
    with threadpool_limits(3):
        again = mmkit.gamble(as_table, blind, **QUICK)
    assert found.forecast.table.equals(again.forecast.table)
    assert found.chance == again.chance

    other = mmkit.gamble(forecast, blind, seed=1, **QUICK)
    assert not found.forecast.table.equals(other.forecast.table)


def test_two_final_entries_cover_each_other(forecast, simulated):
    found = mmkit.gamble(forecast, simulated, payout="gold", effort=0.02, out="pair.csv")
    chance = found.prospects["forecast"].chance
    assert chance["pair"] > 0.9 * (chance["gamble"] + chance["second"])
    assert found.chance == chance["pair"]
    assert chance.equals(found.prospects["forecast"].gold)
    assert found.contest.entries == 1076
    assert "The second entry's bets" in str(found)
    assert [file.name for file in found.files] == ["pair.csv", "pair-2.csv"]

    mmkit.gamble(forecast, simulated, out="pair.csv", **QUICK)
    assert not Path("pair-2.csv").exists()
    assert len(list(Path("earlier").glob("*/pair-2.csv"))) == 1


def test_a_pair_in_a_small_contest_is_no_worse_than_the_trick_both_ways(forecast, simulated):
    found = mmkit.gamble(forecast, simulated, entries=8, payout=[1], finals=2, effort=0.05)
    chance = found.prospects["forecast"].chance + found.prospects["crowd"].chance
    assert chance["pair"] > 0.98 * chance["trick pair"]


def test_copies_split_the_prize(forecast, simulated):
    found = mmkit.gamble(forecast, simulated, rivals=[forecast] * 3, **QUICK | {"entries": 2})
    assert (found.contest.entries, found.honest_chance) == (4, 0.25)


def test_a_files_own_bets_are_not_believed(forecast, simulated):
    champion = simulated["men"].field(2016).seeds["W12"]
    table = forecast.table.copy()
    table.loc[table.TeamA == champion, "Pred"] = 1
    table.loc[table.TeamB == champion, "Pred"] = 0
    found = mmkit.gamble(mmkit.Forecast(table), simulated, **QUICK)
    assert found.honest_chance < 0.05
    assert any("already bets" in text for text in found.notices)


def test_the_command_keeps_the_layout_and_can_be_reproduced(simulated, cli):
    men = by_seed(simulated, 2027, "men")
    women = by_seed(simulated, 2027, "women")
    parts = [men, women, by_seed(simulated, 2026)]
    rows = pd.concat(pd.DataFrame({"Id": ids(part), "pred": part.table.Pred}) for part in parts)
    rows = rows.sample(frac=1, random_state=0).reset_index(drop=True)
    rows.to_csv("mine.csv", index=False)

    options = ["--season", 2027, "--entries", 40, "--payout", "3,1", "--effort", 0.01, "--play-ins"]
    result = cli("gamble", "mine.csv", *options, "--rivals", save(*parts), "--json")
    found = json.loads(result.stdout)
    assert found["chance"] == found["prospects"]["forecast"]["gamble"]["chance"]
    assert found["honest_chance"] == found["prospects"]["forecast"]["unchanged"]["chance"]
    assert (found["metric"], found["genders"], found["upload"]) == ("brier", ["men", "women"], [])
    # It would want all pairs, and not just the field's.
    assert any("Kaggle would want" in text for text in found["warnings"])
    report = Path(found["report"]).read_text()
    assert all(words in report for words in ("SIMULATED", "It bets on", "usual trick"))

    written = pd.read_csv("mine-gamble.csv")
    other_season = rows.Id.str.startswith("2026")
    assert written.Id.tolist() == rows.Id.tolist()
    assert written.pred.between(0, 1).all()
    assert (written.pred - rows.pred)[other_season].abs().max() <= 1e-12

    Path("mine.csv").unlink()
    assert "byte for byte" in cli("gamble", "--manifest", found["manifest"]).stderr
    assert Path("mine-gamble-reproduced.csv").read_bytes() == Path("mine-gamble.csv").read_bytes()
    save(men, mmkit.Forecast(women.table.assign(Pred=0.5)))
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
        ({"gender": "both"}, "no forecasts for women, only for men"),
        ({"out": "submission.csv"}, "inputs"),
        ({"out": "entry.xlsx"}, "CSV file"),
        (
            {"rivals": pd.DataFrame({"ID": ["2016_1101_1102"], "Pred": [0.5]})},
            "every pair of seeded teams",
        ),
    ],
)
def test_impossible_gambles_are_refused(forecast, simulated, options, message):
    with pytest.raises(mmkit.MmkitError, match=message):
        mmkit.gamble(save(forecast), simulated, **options)


def test_the_gamble_wins_among_the_real_entries_of_2015(kaggle, real_data):
    """Scored apart from the gamble's own simulation, on the entries that its rivals imitate."""
    forecast = mmkit.forecast(2015, kaggle, jobs=1).forecast
    found = mmkit.gamble(forecast, kaggle, entries=613, payout=[1], metric="brier", effort=0.3)
    games = found.contest.games
    files = submission_files(real_data / "field" / "entries-2015.zip")
    real = np.array([games.chances(mmkit.read_forecast(file)) for file in files])
    honest = games.chances(forecast)
    tricks = [games.certain(honest, way) for way in (found.trick, games.opposite[found.trick])]
    entries = np.vstack([games.chances(found.forecast), *tricks, real])
    losses = np.ascontiguousarray((1 - entries.T) ** 2, np.float32)  # by outcome and entry

    random = np.random.default_rng(1)
    for right, truth in {"forecast": honest, "crowd": np.median(real, axis=0)}.items():
        totals = sum(losses[outcomes] for outcomes in games.play(truth, 20_000, random).T)
        ours, theirs = np.hsplit(totals, [3])
        gamble, *trick = (ours < theirs.min(axis=1, keepdims=True)).mean(axis=0)
        assert gamble > 3 * np.mean(trick)
        assert 1 / 1.5 < found.prospects[right].chance["gamble"] / gamble < 1.5


def test_terms_that_nobody_gave_are_called_assumed(simulated):
    def text(season, **options):
        forecast = by_seed(simulated, season)
        found = mmkit.gamble(forecast, simulated, effort=0.01, finals=1, **options)
        return found._repr_html_()

    guessed = text(2016)
    assert "Among an assumed 1,076 entries" in guessed
    assert "assumed to be $10,000, $6,000" in guessed
    assert "assumed" not in text(2016, entries=5, payout=[3, 2])
    assert "assumed" not in text(2026, entries=20)


def answer_in(printed):
    """The first line below the notices and the title."""
    _, below_title, *_ = printed.split("\n\n")
    return below_title.splitlines()[0]


def test_the_page_first_says_what_a_gamble_gains_over_the_honest_file(simulated, forecast):
    found = mmkit.gamble(forecast, simulated, out="bold.csv", **QUICK)
    prizes = {right: table.prize for right, table in found.prospects.items()}
    gains = {right: prize["gamble"] - prize["unchanged"] for right, prize in prizes.items()}
    assert found.gain.mean == pytest.approx((2 * gains["forecast"] + gains["crowd"]) / 3)

    within_noise = str(replace(found, gain=Estimate(0.01, 0.01)))
    assert answer_in(within_noise).startswith(f"Keep your honest file, {forecast.name}.")
    assert "Your submission" not in within_noise

    figures = found.prospects["forecast"].assign(chance=0.3, prize=[13.0, 12.0, 11.0])
    prospects = {**found.prospects, "forecast": figures}
    larger_prizes = str(replace(found, gain=Estimate(1, 0.01), prospects=prospects))
    assert "no more often, but it wins larger ones" in answer_in(larger_prizes)
    assert "Your submission is bold.csv" in larger_prizes
