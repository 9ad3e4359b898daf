import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from test_bracket import by_seed, hindsight, save, without

import mmkit
from mmkit.brackets.portfolio import deal, portfolio_csv
from mmkit.evaluation.portfolio import score_brackets, score_portfolio
from mmkit.kaggle.submissions import is_portfolio
from mmkit.tables.files import list_files, local_file


def portfolio(forecast, data, season=2024):
    return pd.read_csv(io.StringIO(portfolio_csv(forecast, data, season, 0)))


def both(data):
    return mmkit.Forecast(
        pd.concat([by_seed(data, 2024, gender).table for gender in ("men", "women")])
    )


@pytest.fixture(scope="module")
def table(simulated):
    return portfolio(both(simulated), simulated)


def test_shares_are_the_exact_chances(simulated, table):
    exact = mmkit.bracket(by_seed(simulated, 2024), simulated).advancement
    exact = exact.iloc[:, 3:].groupby(exact.Seed.str[:3]).sum()
    men = table[table.Tournament == "M"]
    shares = (
        pd.crosstab(men.Team, men.Slot.str[1]).reindex(exact.index, fill_value=0)
        / men.Bracket.max()
    )
    errors = shares.to_numpy() - exact.to_numpy()
    assert np.abs(errors).max() < 0.004 and np.mean(errors**2) < 1e-6


def test_the_score_agrees_with_counting_wins(simulated, table):
    table.to_csv("portfolio.csv", index=False)
    expected = {}
    for gender, letter in (("men", "M"), ("women", "W")):
        seeds = simulated[gender].table("seeds", 2024).set_index("TeamID").Seed.str[:3]
        games = simulated[gender].table("tourney_games", 2024).query("DayNum >= 136")
        wins = games.WTeamID.map(seeds).value_counts()
        counts = table[table.Tournament == letter].assign(Round=lambda t: t.Slot.str[1].astype(int))
        counts = counts.value_counts(["Team", "Round"])
        errors = [
            counts.get((seed, round_), 0) / 1000 - (wins.get(seed, 0) >= round_)
            for seed in set(seeds)
            for round_ in range(1, 7)
        ]
        expected[gender] = np.mean(np.square(errors))
    score = score_portfolio("portfolio.csv", simulated)
    assert score.by_gender == pytest.approx(expected) and score.brier == pytest.approx(
        sum(expected.values()) / 2
    )
    assert score.brackets == {"men": 1000, "women": 1000} and score.simulated
    assert score_brackets(deal(both(simulated), simulated, 2024), simulated, 2024) == score


def test_a_perfect_portfolio_scores_zero(simulated):
    portfolio(hindsight(simulated, 2027), simulated, 2027).to_csv("portfolio.csv")
    assert score_portfolio("portfolio.csv", simulated, 2027).brier == 0


def test_results_do_not_shape_the_portfolio_and_scoring_needs_them(simulated):
    forecast, blind = (
        by_seed(simulated, 2024),
        without(simulated, lambda table: table.Season == 2024),
    )
    Path("portfolio.csv").write_text(portfolio_csv(forecast, blind, 2024, 0))
    assert Path("portfolio.csv").read_text() == portfolio_csv(forecast, simulated, 2024, 0)
    with pytest.raises(mmkit.MmkitError, match="the data has 0"):
        score_portfolio("portfolio.csv", blind)


def test_columns_and_slots_follow_kaggles_sample(real_data):
    data = mmkit.load_data(real_data / "kaggle" / "2024.zip")
    file = next(
        file for file in list_files(real_data / "kaggle" / "2024.zip") if is_portfolio(file)
    )
    sample, ours = pd.read_csv(io.BytesIO(file.read())), portfolio(both(data), data)
    first = ours[ours.Bracket == 1].reset_index(drop=True)
    assert list(ours) == list(sample) and first[["Tournament", "Slot"]].equals(
        sample[["Tournament", "Slot"]]
    )
    assert ours.RowId.tolist() == list(range(len(ours)))


def test_other_ways_of_saving_score_alike(simulated, table):
    few = table[table.Bracket <= 3]
    few.to_csv("clean.csv", index=False)
    odd = (
        few.sample(frac=1, random_state=0)
        .assign(Team=few.Team.str.lower() + " ")
        .rename(columns=str.upper)
    )
    odd.to_csv("odd.csv", sep=";", encoding="utf-16")
    few.to_excel("book.xlsx")
    for name in ("odd.csv", "book.xlsx"):
        assert is_portfolio(local_file(name))
        assert score_portfolio(name, simulated) == score_portfolio("clean.csv", simulated)
    assert not is_portfolio(local_file(save(by_seed(simulated, 2024))))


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
        score_portfolio("portfolio.csv", simulated)


def test_a_portfolio_of_the_seed_benchmark_is_level_with_it(simulated):
    pairs, lines = by_seed(simulated, 2024).table, simulated["men"].field(2024).lines
    forecast = mmkit.Forecast(
        pairs.assign(Pred=0.5 + 0.03 * (pairs.TeamB.map(lines) - pairs.TeamA.map(lines)))
    )
    scored = score_brackets(deal(forecast, simulated, 2024), simulated, 2024)
    assert scored.by_seeds == pytest.approx(scored.brier, abs=1e-4) and "by seeds alone" in str(
        scored
    )
