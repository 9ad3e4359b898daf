"""Writing, checking and scoring a portfolio of brackets."""

import contextlib
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from forecasts import by_seed, hindsight, without

import mmkit


def portfolio(forecast, data, season=2024, gender="men"):
    """What `submit` writes when a last step replaces its model's forecast with this one."""

    def replace(forecasts, history, snapshot):
        return forecast.chance(snapshot.season, forecasts.TeamA, forecasts.TeamB)

    step = mmkit.Postprocessor("replace", replace)
    recipe = {"features": "seed", "trials": 0, "post": "replace", "plugins": step}
    entry = mmkit.submit(season, data, gender=gender, format="brackets", **recipe)
    return pd.read_csv(entry.files[0])


def both_by_seed(data):
    tables = [by_seed(data, 2024, gender).table for gender in ("men", "women")]
    return mmkit.Forecast(pd.concat(tables))


@pytest.fixture(scope="module")
def table(simulated, tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("portfolio")):
        return portfolio(both_by_seed(simulated), simulated, gender="both")


def test_shares_are_the_exact_chances(simulated, table):
    teams = mmkit.bracket(by_seed(simulated, 2024), simulated).advancement
    # The two teams of an opening game, such as W16a and W16b, share a place.
    exact = teams.iloc[:, 3:].groupby(teams.Seed.str[:3]).sum()

    men = table[table.Tournament == "M"]
    picks_by_round = pd.crosstab(men.Team, men.Slot.str[1]).reindex(exact.index, fill_value=0)
    errors = picks_by_round.to_numpy() / men.Bracket.max() - exact.to_numpy()
    assert np.abs(errors).max() < 0.004
    assert np.mean(errors**2) < 1e-6


def brier_by_counting(league, rows):
    places = league.table("seeds", 2024).set_index("TeamID").Seed.str[:3]
    games = league.table("tourney_games", 2024).query("DayNum >= 136")
    wins = games.WTeamID.map(places).value_counts()
    picks = rows.assign(Round=rows.Slot.str[1].astype(int)).value_counts(["Team", "Round"])

    errors = []
    for place in set(places):
        for number in range(1, 7):
            share = picks.get((place, number), 0) / 1000
            won = wins.get(place, 0) >= number
            errors.append(share - won)
    return np.mean(np.square(errors))


def test_the_score_agrees_with_counting_wins(simulated, table):
    men = brier_by_counting(simulated["men"], table[table.Tournament == "M"])
    women = brier_by_counting(simulated["women"], table[table.Tournament == "W"])

    table.to_csv("portfolio.csv", index=False)
    score = mmkit.score_portfolio("portfolio.csv", simulated)
    assert score.by_gender == pytest.approx({"men": men, "women": women})
    assert score.brier == pytest.approx((men + women) / 2)
    assert score.brackets == {"men": 1000, "women": 1000}
    assert score.simulated


def test_an_entrys_portfolio_scores_as_its_page_says_in_its_manifests_season(small):
    entry = mmkit.submit(2016, small, features="seed", format="brackets", out="entry")
    score = mmkit.score_portfolio("entry/submission.csv", small)
    assert score.season == 2016
    assert f"bracket Brier score is {score.brier:.5f} (men " in str(entry)


def test_a_manifest_that_gives_no_season_is_named(simulated, table):
    table.head(63).to_csv("portfolio.csv", index=False)
    Path("manifest.json").write_text('{"somebody": {"seasons": [2016]}}')
    score = mmkit.score_portfolio("portfolio.csv", simulated)
    assert score.season == 2024
    assert any("manifest.json does not give" in notice for notice in score.notices)


def test_a_perfect_portfolio_scores_zero(simulated):
    perfect = portfolio(hindsight(simulated, 2027), simulated, 2027)
    assert mmkit.score_portfolio(perfect, simulated, 2027).brier == 0


def test_a_portfolio_of_the_seed_benchmark_is_level_with_it(simulated):
    pairs = by_seed(simulated, 2024).table
    seeds = simulated["men"].field(2024).lines
    chances = 0.5 + 0.03 * (pairs.TeamB.map(seeds) - pairs.TeamA.map(seeds))
    benchmark = portfolio(mmkit.Forecast(pairs.assign(Pred=chances)), simulated)

    score = mmkit.score_portfolio(benchmark, simulated)
    assert score.by_seeds == pytest.approx(score.brier, abs=1e-4)
    assert "by seeds alone" in str(score)


def test_results_do_not_shape_the_portfolio_and_scoring_needs_them(simulated, table):
    forecast = by_seed(simulated, 2024)
    unplayed = without(simulated, lambda games: games.Season == 2024)
    beforehand = portfolio(forecast, unplayed)
    assert beforehand.equals(table[table.Tournament == "M"])
    with pytest.raises(mmkit.MmkitError, match="the data has 0"):
        mmkit.score_portfolio(beforehand, unplayed)


def test_columns_and_slots_follow_kaggles_sample(real_data):
    edition = real_data / "kaggle" / "2024.zip"
    with zipfile.ZipFile(edition) as archive:
        (name,) = [name for name in archive.namelist() if "sample_submission" in name]
        sample = pd.read_csv(archive.open(name))
    data = mmkit.load_data(edition)
    ours = portfolio(both_by_seed(data), data, gender="both")

    first = ours[ours.Bracket == 1].reset_index(drop=True)
    assert list(ours) == list(sample)
    assert first[["Tournament", "Slot"]].equals(sample[["Tournament", "Slot"]])
    assert ours.RowId.tolist() == list(range(len(ours)))


def test_other_ways_of_saving_score_alike(cli, small_folder, table):
    # Picks name seeds and not teams, so they suit any season.
    few = table.query("Tournament == 'M' and Bracket <= 3")
    few.to_csv("clean.csv", index=False)
    few.to_excel("book.xlsx")
    shuffled = few.sample(frac=1, random_state=0)
    untidy = shuffled.assign(Team=few.Team.str.lower() + " ").rename(columns=str.upper)
    untidy.to_csv("odd.csv", sep=";", encoding="utf-16")

    def scored(name):
        options = ("--data", small_folder, "--season", 2016, "--json")
        return json.loads(cli("score", name, *options).stdout)

    clean = scored("clean.csv")
    assert clean["brackets"] == {"men": 3}
    assert scored("odd.csv") == clean
    assert scored("book.xlsx") == clean


@pytest.mark.parametrize(
    ("row", "column", "value", "message"),
    [
        (62, "Team", "W16", "row 64: the bracket's earlier picks do not bring"),
        (7, "Team", "Z01", r"rows? 9\b.*do not bring"),
        (0, "Team", "W16a", "row 2: Team must be a seed"),
        (1, "Slot", "R1W1", "row 3: the bracket repeats"),
        (1, "Slot", "R7", "row 3: Slot must be"),
        (1, "Tournament", "X", "row 3: Tournament must be"),
        (1, "Bracket", 2, "lacks R1W8 in bracket 1"),
    ],
)
def test_bad_rows_are_named(simulated, table, row, column, value, message):
    spoilt = table.head(63).copy()
    spoilt.loc[row, column] = value
    spoilt.to_csv("portfolio.csv", index=False)
    with pytest.raises(mmkit.MmkitError, match=message):
        mmkit.score_portfolio("portfolio.csv", simulated)
