import itertools
import re

import numpy as np
import pandas as pd
import pytest
from forecasts import built_in
from hypothesis import given, settings
from hypothesis import strategies as st
from market_files import HERE, Tournament

import mmkit
from mmkit import Forecast, MmkitError, from_log_odds, log_odds
from mmkit.brackets.tree import Tree
from mmkit.markets.futures import ChanceRange, fit_to_market

odds = built_in(mmkit.Postprocessor, "odds").function

ROUNDS = [f"Round{number}" for number in range(1, 7)]


@pytest.fixture
def men(simulated):
    return Tournament(simulated["men"])


def futures(men):
    """The chances by seed and round, if teams were a little better or worse than we think."""
    teams = men.field.teams
    shifts = pd.Series(np.random.default_rng(1).normal(0, 0.3, len(teams)), teams)
    table = men.forecasts
    truth = from_log_odds(log_odds(table.Pred) + table.TeamA.map(shifts) - table.TeamB.map(shifts))
    chances = men.advancement(Forecast(table.assign(Pred=truth))).drop(columns=0)
    return chances.set_axis(ROUNDS, axis=1).assign(Team=chances.index.map(men.names))


def titles(men):
    return men.advancement()[6]


def shifts_of(men):
    """The change in the log-odds of each pair, as a matrix in bracket order."""
    before = Forecast(men.forecasts).matrix(2016, men.field.teams)
    after = men.forecast.matrix(2016, men.field.teams)
    return log_odds(after) - log_odds(before)


@settings(max_examples=10)
@given(st.lists(st.floats(0.1, 1), min_size=4, max_size=4))
def test_a_bracket_of_four_meets_its_prices_by_brute_force(weights):
    slots = {"R1A": ("W01", "W04"), "R1B": ("W02", "W03"), "R2": ("R1A", "R1B")}
    tree = Tree(mmkit.Field({f"W0{seed}": seed for seed in range(1, 5)}, slots))
    prices = np.array(weights) / sum(weights)
    beats = from_log_odds(fit_to_market(tree, np.zeros((4, 4)), {2: ChanceRange(prices, prices)}))

    first_opponent = {0: 1, 1: 0, 2: 3, 3: 2}
    titles = np.zeros(4)
    for a, b in itertools.product([0, 1], [2, 3]):
        this_final = beats[a, first_opponent[a]] * beats[b, first_opponent[b]]
        titles[a] += this_final * beats[a, b]
        titles[b] += this_final * beats[b, a]
    assert titles == pytest.approx(prices, abs=0.005)


@pytest.mark.parametrize(
    ("heading", "quote"),
    [
        ("Chance", lambda fair: fair),
        ("Probability", lambda fair: 100 * fair),
        ("Champion", lambda fair: f"{fair:.4%}"),
        ("Odds", lambda fair: fair),
        ("Odds", lambda fair: 1 / fair**0.8),
        ("Title odds", lambda fair: f"{100 / fair**0.8 - 100:+.0f}"),
        ("Odds", lambda fair: f"{100 / fair**0.8 - 100:.0f}/100"),
    ],
)
def test_at_weight_one_the_title_chances_are_the_markets_without_its_margin(men, heading, quote):
    market = futures(men)
    assert np.abs(titles(men) - market.Round6).max() > 0.02
    table = market[["Team"]].assign(**{heading: market.Round6.map(quote)})
    men.run_on(odds, table, weight=1, **HERE)
    assert np.abs(titles(men) - market.Round6).max() < 0.003


def test_a_forecast_of_coin_flips_is_moved_all_the_way_to_the_market(men):
    market = futures(men).nlargest(25, "Round6")
    men.forecasts["Pred"] = 0.5
    men.run_on(odds, market[["Team"]].assign(Odds=market.Round6**-0.8), weight=1, **HERE)
    assert np.abs(titles(men) - market.Round6).max() < 0.015


def test_title_odds_move_strengths_in_proportion_to_the_weight(men):
    market = futures(men)[["Team", "Round6"]]
    men.run_on(odds, market, weight=1, **HERE)
    whole = shifts_of(men)
    scored = men.field.meeting >= 4  # the play-ins come first
    assert whole[scored] == pytest.approx((whole[:, :1] - whole[:, 0])[scored], abs=1e-6)
    men.run_on(odds, market, weight=0.25, **HERE)
    assert shifts_of(men) == pytest.approx(whole / 4, abs=1e-6)


def test_a_table_is_met_in_every_round_and_its_totals_tell_the_rounds(men):
    market = futures(men)
    # As where the first column is for the play-ins.
    table = market.set_axis([*(f"rd{number}_win" for number in range(2, 8)), "Team"], axis=1)
    men.run_on(odds, table.assign(rd1_win=men.advancement()[0]), weight=1, **HERE)
    misses = men.advancement().iloc[:, 1:].to_numpy() - market[ROUNDS]
    assert misses.groupby(market.index.str[:3]).sum().abs().max(axis=None) < 0.004


def test_a_table_rounded_for_print_is_read(men):
    market = futures(men)
    printed = market[ROUNDS].map(lambda chance: "<1%" if chance < 0.01 else f"{chance:.0%}")
    printed.columns = ["Round of 32", "Sweet 16", "Elite 8", "Final Four", "Final", "Champion"]
    men.run_on(odds, printed.assign(School=market.Team), weight=1, **HERE)
    assert np.abs(titles(men) - market.Round6).max() < 0.012


def test_prices_quoted_after_the_deadline_are_left_out(men):
    men.run(odds, "Team,Chance,Date\n{W01},0.3,2016-03-21\n", gender="men")
    assert men.changed == 0
    assert "row 2 (2016-03-21): dated after round 1 had begun" in men.said


def test_prices_set_after_a_play_in_do_not_tell_who_won_it(men):
    results = []
    for team in ["{W16a}", "{W16b}", "W16", "{W16a} / {W16b}"]:
        chance = men.run(odds, f"Team,Round1\n{team},0.15\n{{W01}},0.85\n", weight=1, **HERE)
        results.append(men.forecast.table.Pred.tolist())
        assert shifts_of(men)[1, 2] == 0
        assert chance("W01", "W16a") < 0.9
    assert results[0] == results[1] == results[2] == results[3]


def test_an_unknown_pair_is_not_taken_for_the_only_play_in_left(men):
    play_ins = sorted(seed[:3] for seed in men.ids if seed.endswith("a"))
    rows = [f"{seed},0.001" for seed in play_ins[1:]]
    men.run(odds, "\n".join(["Team,Chance", *rows, "AB / CD,0.001"]), **HERE)
    assert "has such a name: 'AB / CD'" in men.said


def test_a_round_with_no_exact_price_is_refused(men):
    table = futures(men)[["Team", "Round5"]].assign(Round6="<1%")
    with pytest.raises(MmkitError, match="which round each column is for"):
        men.run_on(odds, table, **HERE)


def test_unpriced_teams_are_valued_as_they_were_in_stored_entries(men):
    market = futures(men).nlargest(12, "Round6")
    table = market[["Team"]].assign(Odds=market.Round6**-0.8)
    chance = men.run_on(odds, table, weight=1, **HERE)
    assert chance("W01", "X01") == pytest.approx(0.5995254, abs=1e-7)


@pytest.mark.parametrize("floor", ["0.01", "<1%"])
def test_a_price_at_the_floor_is_a_bound(men, floor):
    before = titles(men)
    contender = before.nlargest(3).index[-1]
    hopeless = before.index[before < 1e-4]
    market = futures(men)
    at_floor = (market.Round6 < 0.01) | (market.index == contender)
    prices = market.Round6.astype(str).mask(at_floor, floor)
    men.run_on(odds, market[["Team"]].assign(Chance=prices), weight=1, **HERE)
    assert titles(men)[contender] < 0.015 < before[contender]
    places = men.field.positions([men.ids[seed] for seed in hopeless])
    assert np.abs(shifts_of(men)[np.ix_(places, places)]).max() < 1e-9


def test_a_short_list_moves_only_its_teams_and_other_rows_are_named(men):
    rows = "{W01},0.2\n{X01},0.05\n{Y01},\n{OUT},0.005\nNowhere,0.001\nThe field,0.02\n"
    men.run(odds, "Team,Chance\n" + rows, weight=1, **HERE)
    assert titles(men)[["W01", "X01"]].tolist() == pytest.approx([0.2, 0.05], abs=0.004)
    assert men.changed == 67 + 66
    for text in [
        "row 4 .*no price",
        "row 5 .*outside the field",
        "'Nowhere'",
        "row 7 .*all the other teams",
    ]:
        assert re.search(text, men.said)


@pytest.mark.parametrize("label", [2016, 2015])
def test_a_season_may_be_named_for_the_year_in_which_it_began_or_ended(simulated, men, label):
    earlier = futures(Tournament(simulated["men"], 2015)).assign(Season=label - 1)
    market = futures(men).assign(Season=label)
    both = pd.concat([earlier, market]).rename(columns={"Round6": "Chance"})
    men.run_on(odds, both[["Team", "Chance", "Season"]], gender="men", weight=1)
    assert np.abs(titles(men) - market.Round6).max() < 0.003
    assert ("in which it began" in men.said) == (label == 2015)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Team,Odds\n{W01},+500\n{W01},+600\n", "rows 2, 3: one team has several prices"),
        ("Team,Odds\n{W01},+500\nNowhere,+600\n", "no men's team is called 'Nowhere'"),
        ("Team,Odds\n{W01},+500\n{OUT},+600\n", "another season or gender"),
        ("Team,Odds\n{W01},+500\n{W15},+400\n", "row 3: far from any sane price"),
        ("Team,Odds\n{W01},-150\n{X01},7.5\n", "do not mix with decimal"),
        ("Team,Odds\n{W01},500\n{X01},7.5\n", "row 2: far from any sane price"),
        (
            "Team,Odds\n{W01},-900\n{X01},-900\n{Y01},-900\n{Z01},-900\n",
            "add up to .*need an Opponent",
        ),
        ("Team,Chance\n{W01},0.1\n#N/A,0.001\n", "row 3: a price needs a team"),
        ("Team,Chance\n{W01},-0.1\n", "must be a chance"),
        ("Team,Chance\n{W01},#DIV/0!\n", "spreadsheet's error"),
        ("Team,Title\n{W01},5\n{X01},8\n", "percentages or decimal odds"),
        ("Team,Round4,Round6\n{W01},0.2,0.3\n", "row 2: the chances rise"),
        ("Team,R64,R32\n{W01},0.98,0.8\n", "which round each column is for"),
        ("Team,Rank\n{W01},1\n", "no column for Odds or Chance"),
    ],
)
def test_mistakes_in_futures_are_named(men, text, message):
    with pytest.raises(MmkitError, match=message):
        men.run(odds, text, **HERE)


@pytest.mark.parametrize("count", [3, 6, 12])
@pytest.mark.parametrize(
    ("heading", "round_", "quote", "message"),
    [
        ("Odds", "Round6", lambda fair: round(100 * fair, 1), "like percentages.*column Chance"),
        ("Chance", "Round6", lambda fair: round(1 / fair, 1), "like decimal odds"),
        ("Final Four", "Round4", lambda fair: round(1 / fair, 1), "like decimal odds"),
    ],
)
def test_percentages_and_decimal_odds_are_not_taken_for_each_other(
    men, count, heading, round_, quote, message
):
    market = futures(men).nlargest(count, round_).query(f"{round_} > 0.011")
    with pytest.raises(MmkitError, match=message):
        men.run_on(odds, market[["Team"]].assign(**{heading: market[round_].map(quote)}), **HERE)


@pytest.mark.parametrize(
    ("heading", "quote"),
    [("Chance", lambda fair: 100 * fair), ("Odds", lambda fair: fair ** (-1 / 1.1))],
)
def test_a_short_list_of_bare_numbers_is_read_in_its_headings_unit(men, heading, quote):
    market = futures(men).nlargest(2, "Round6")
    table = market[["Team"]].assign(**{heading: market.Round6.map(quote)})
    men.run_on(odds, table, weight=1, **HERE)
    assert titles(men)[market.index].tolist() == pytest.approx(market.Round6.tolist(), abs=0.003)


@pytest.mark.parametrize(
    ("heading", "quote", "odd", "message"),
    [
        ("Odds", lambda fair: 100 * fair, "+5000", "like percentages"),
        ("Odds", lambda fair: 100 * fair, "50/1", "like percentages"),
        ("Odds", lambda fair: 1 / fair, "<1%", "like decimal odds"),
        ("Chance", lambda fair: 1 / fair, "0.5", "like decimal odds"),
    ],
)
def test_one_cell_does_not_vouch_for_the_unit_of_the_rest(men, heading, quote, odd, message):
    market = futures(men).nlargest(7, "Round6")
    cells = [*(f"{quote(fair):.1f}" for fair in market.Round6[:6]), odd]
    with pytest.raises(MmkitError, match=message):
        men.run_on(odds, market[["Team"]].assign(**{heading: cells}), **HERE)


def test_odds_too_few_to_show_their_margin_lose_the_usual_one(men):
    men.run(odds, "Team,Odds\n{W01},+300\n", weight=1, **HERE)
    # The bet breaks even at 25%, and 0.25 to the power of 1.1 is 0.2176.
    assert titles(men)["W01"] == pytest.approx(0.2176, abs=0.003)


def test_a_bookmakers_odds_never_stand_for_more_than_break_even(men):
    # With the other teams, these add up to less than 1, as if the book paid a margin to bettors.
    prices = 0.8 * titles(men).nlargest(6)
    assert prices.sum() > 0.4
    american = (100 / prices - 100).round()
    table = pd.DataFrame({"Team": prices.index.map(men.names), "Odds": american})
    men.run_on(odds, table, weight=1, **HERE)
    assert titles(men)[prices.index].tolist() == pytest.approx(prices.tolist(), abs=0.003)


@pytest.mark.parametrize(
    ("prices", "exact"), [([0.02] * 2, True), ([0.02] * 3, False), ([0, 0], False)]
)
def test_a_shared_longest_price_and_a_zero_lift_no_long_shot(men, prices, exact):
    before = titles(men)
    long_shots = before[before < 0.002].nlargest(len(prices)).index
    table = pd.DataFrame({"Team": long_shots.map(men.names), "Chance": prices})
    men.run_on(odds, table, weight=1, **HERE)
    assert (men.changed > 0) == exact


def test_title_odds_get_a_quarter_of_the_weight_by_default(men):
    men.run(odds, "Team,Chance\n{W01},30%\n", weight=1, **HERE)
    whole = shifts_of(men)
    men.run(odds, "Team,Chance\n{W01},30%\n", **HERE)
    assert shifts_of(men) == pytest.approx(whole / 4, abs=1e-6)


@pytest.mark.parametrize("gender", ["men", "women"])
def test_real_tables_give_their_own_title_chances(real_data, kaggle, gender):
    real = Tournament(kaggle[gender], 2024)
    file = real_data / "field" / f"advancement-{gender}-2024.csv"
    real.run_on(odds, file, weight=1)
    table = pd.read_csv(file)
    seeds = real.field.labels.str[:3]
    places = mmkit.TeamNames(real.snapshot).match(table.player).map(seeds).fillna(table.player)
    ours = titles(real).groupby(seeds.to_numpy()).sum()
    assert ours[places].tolist() == pytest.approx(table.rd6_win.tolist(), abs=0.001)


def test_real_title_prices_read_as_they_are(real_data, kaggle):
    for gender, season, name, team, low, high in [
        ("women", 2026, "kalshi-women-2026.csv", "Connecticut", 0.64, 0.685),
        ("men", 2026, "kalshi-men-2026.csv", "Michigan", 0.18, 0.205),
        ("men", 2015, "title-odds-2001-2022.csv", "Kentucky", 0.35, 1 / 2.1),
        ("men", 2021, "title-odds-2001-2022.csv", "Gonzaga", 0.2, 1 / 3),
    ]:
        real = Tournament(kaggle[gender], season)
        real.run_on(odds, real_data / "field" / name, gender=gender, weight=1)
        assert low < titles(real).rename(real.names)[team] < high
