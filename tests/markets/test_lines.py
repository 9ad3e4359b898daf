import re
from statistics import NormalDist

import numpy as np
import pytest
from forecasts import built_in
from hypothesis import given
from hypothesis import strategies as st
from market_files import HERE, Tournament
from scipy.optimize import brentq

import mmkit
from mmkit import MmkitError
from mmkit.markets.prices import fair_power

odds = built_in(mmkit.Postprocessor, "odds").function

NORMAL = NormalDist(sigma=11)
SPREADS = "Team,Opponent,Spread\n"
MONEYLINES = "Team,Opponent,Spread,ML,OpponentML\n"


@pytest.fixture
def men(simulated):
    return Tournament(simulated["men"])


def fair(own, other):
    return own ** brentq(lambda power: own**power + other**power - 1, 0.5, 5)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Team,Opponent,Spread\n{W02},{W15},-11\n", NORMAL.cdf(11)),
        ("Team,Opponent,Spread\n{W02},{W15},-2½\n", NORMAL.cdf(2.5)),
        ("Home,Away,Margin\n{W15},{W02},-5.5\n", NORMAL.cdf(5.5)),
        ("1,{W15},50,{W02},70,20160317,11\n1,{W14},50,{W03},70,20160317,NL\n", NORMAL.cdf(11)),
        ("Team,Opponent,Spread\n{W02},{W15},-3\n{W15},{W02},PK\n", (NORMAL.cdf(3) + 0.5) / 2),
        ("Favorite,Underdog,Spread\n{W02},{W15},3.5\n", NORMAL.cdf(3.5)),
        ("Favourite,Underdog,Margin\n{W02},{W15},-3.5\n", NORMAL.cdf(3.5)),
        ("Home,Away,Favorite,Spread\n{W15},{W02},{W02},-3.5\n", NORMAL.cdf(3.5)),
        ("Team,Opponent,Moneyline,Opponent moneyline\n{W02},{W15},-300,+250\n", fair(3 / 4, 2 / 7)),
        ("Team,Opponent,Spread,ML,OpponentML\n{W02},{W15},-7,-300,+250\n", fair(3 / 4, 2 / 7)),
        ("Team,Opponent,Spread,ML,OpponentML\n{W02},{W15},-19,OFF,+1500\n", NORMAL.cdf(19)),
        ("Team,Opponent,Odds,OpponentOdds\n{W02},{W15},1.25,4\n", fair(0.8, 0.25)),
        ("Team,Opponent,Odds,OpponentOdds\n{W02},{W15},1/4,3/1\n", fair(0.8, 0.25)),
        ("Team,Opponent,ML,OpponentML\n{W02},{W15},-120,EVEN\n", fair(6 / 11, 0.5)),
        ("Team,Opponent,Probability\n{W02},{W15},0.9\n", 0.9),
        ("Team,Opponent,Chance\n{W15},{W02},10%\n", 0.9),
        ("Team,Opponent,Chance\n{W02},{W15},90\n", 0.9),
        ("Team,Opponent,Chance,OpponentChance\n{W02},{W15},0.9,0.13\n", fair(0.9, 0.13)),
        ("Team,Opponent,Chance,OpponentChance\n{W02},{W15},,0.1\n", 0.9),
    ],
)
def test_prices_become_chances_without_the_bookmakers_margin(men, text, expected):
    assert men.run(odds, text, weight=1, **HERE)("W02", "W15") == pytest.approx(expected)
    assert men.changed == 1


def test_the_weight_blends_log_odds(men):
    men.forecasts["Pred"] = 0.5
    chance = men.run(odds, "Team,Opponent,Chance\n{W02},{W15},0.9\n", weight=0.5, **HERE)
    assert chance("W02", "W15") == pytest.approx(3 / 4)


def test_a_line_gets_three_quarters_of_the_weight_by_default(men):
    men.forecasts["Pred"] = 0.5
    chance = men.run(odds, f"Team,Opponent,Chance\n{{W02}},{{W15}},{16 / 17}\n", **HERE)
    assert chance("W02", "W15") == pytest.approx(8 / 9)  # odds of 16 to 1 become 8 to 1


def test_sigma_turns_a_spread_into_a_chance(men):
    chance = men.run(odds, "Team,Opponent,Spread\n{W02},{W15},-14\n", weight=1, sigma=14, **HERE)
    assert chance("W02", "W15") == pytest.approx(NormalDist().cdf(1))


@pytest.mark.parametrize("prices", ["-20000,+3000", '"-20,000","+3,000"', "1.005,31", "1.006,101"])
def test_a_long_shots_moneyline_is_worth_about_its_spread(men, prices):
    chance = men.run(odds, "Team,Opponent,ML,OpponentML\n{W01},{W16a}," + prices, weight=1, **HERE)
    assert chance("W01", "W16a") == pytest.approx(NORMAL.cdf(28.5), abs=0.004)


@given(st.floats(0.001, 0.999), st.floats(0.8, 1))
def test_a_margin_added_by_a_power_comes_off_exactly(chance, power):
    prices = np.array([[chance, 1 - chance]]) ** power
    assert prices[0, 0] ** fair_power(prices)[0] == pytest.approx(chance)


def test_each_row_is_used_or_named(men):
    rows = {
        "{W16a},{W16b},-3,2016-03-15": None,
        "{W01},{W16a},-20,3/17": None,
        "{W02},{W15},-9,": None,
        "{W02},{W07},-4,2016-03-18": "do not meet in a play-in or round 1",
        "{W03},{W14},-9,2016-03-01": "not dated between Selection Sunday and",
        "{W04},{W13},NL,2016-03-17": "no line",
        "{W05},{OUT},-9,2016-03-17": "outside the 2016 field",
    }
    men.run(odds, "\n".join(["Team,Opponent,Spread,Date", *rows]), **HERE)
    assert (men.changed, len(men.said.splitlines())) == (3, 5)
    assert "lines are used for 3 of the men's games" in men.said
    for number, reason in enumerate(rows.values(), 2):
        if reason:
            assert re.search(f"row {number}.*{reason}", men.said)


def test_dates_are_ignored_where_the_data_has_no_calendar(small):
    league = small["men"].edited(lambda name, table: table[:0] if name == "seasons" else table)
    men = Tournament(league)
    men.run(odds, "Team,Opponent,Spread,Date\n{W08},{W09},-1,2016-03-17\n", gender="men")
    assert men.changed == 1


def test_a_file_whose_rows_are_all_left_out_changes_nothing(men):
    for row in [
        "{W02},{W15},-9,,,2016-01-05",
        "{W02},{W15},OFF,OFF,OFF,2016-03-17",
        "{W02},{W07},-1,,,3/19/16",
    ]:
        men.run(odds, "Favorite,Underdog,Spread,ML,OpponentML,Date\n" + row, gender="men")
        assert men.changed == 0
        assert "left out row 2" in men.said


def test_a_line_against_a_play_ins_winner_tells_the_play_in_nothing(men):
    chance = men.run(odds, "Team,Opponent,Spread\n{W01},{W16b},-20\n", weight=1, **HERE)
    assert chance("W01", "W16b") == pytest.approx(NORMAL.cdf(20))
    assert men.changed == 1


def test_a_field_of_76_takes_a_line_for_every_first_round_game(simulated):
    men = Tournament(simulated["men"], 2027)
    games = men.forecasts[men.field.round_of(men.forecasts.TeamA, men.forecasts.TeamB) == 1]
    men.run_on(odds, games.assign(Pred=0.05 + 0.9 * games.Pred), weight=1)
    assert men.changed == 32 + 12


def test_a_line_is_judged_by_scores_and_not_by_the_forecast(men):
    men.forecasts["Pred"] = np.where(men.forecasts.TeamA == men.ids["W02"], 0.0, 1.0)
    chance = men.run(odds, "Team,Opponent,Spread\n{W02},{W15},-11\n", weight=1, **HERE)
    assert chance("W02", "W15") == pytest.approx(NORMAL.cdf(11))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SPREADS + "{W02},{W15},-11\n{W15},{W02},-11\n", "rows 2, 3: .* opposite teams"),
        (SPREADS + "{W08},{W09},-2\n{W09},{W08},-2\n", "rows 2, 3: .* opposite teams"),
        (SPREADS + "{W02},{W15},-11\n{W02},{W15},-1\n", "rows 2, 3: .* points apart"),
        (MONEYLINES + "{W02},{W15},-7,+250,-300\n", "row 2: .* opposite teams"),
        (
            "Favorite,Underdog,ML,OpponentML\n{W02},{W15},+250,-300\n",
            "makes the favourite an underdog",
        ),
        ("Home,Away,Favorite,Spread\n{W15},{W02},{W03},-3\n", "neither of the teams"),
        (SPREADS + "{W02},{W15},11\n{X02},{X15},12\n", "sign looks reversed"),
        (
            SPREADS + "{X02},{X15},-12\n{W02},{W15},11\n{Y02},{Y15},-12\n",
            "row 3: far from any sane line",
        ),
        (SPREADS + "{W08},{W09},-35\n", "row 2: far from any sane line"),
        (SPREADS + "{W02},{W15},-140\n", "at most 80"),
        (SPREADS + "{W08},{W09},55%\n", "Spread is in points"),
        ("Team,Opponent,Chance\n{W02},{W15},1.1\n{W09},{W08},2.2\n", "look like decimal odds"),
        ("Team,Opponent,Odds,OpponentOdds\n{W02},{W15},90,10\n", "cannot be for one game"),
        (SPREADS + "{W02},{W15},#N/A\n", "spreadsheet's error"),
        (SPREADS + "{W02},{W02},-1\n", "plays itself"),
        (SPREADS + "{W02},,-1\n", "a team is missing"),
        (SPREADS + "Alderbrok,{W15},-1\n{W03},Nowhere,-1\n", "'Alderbrok', 'Nowhere'"),
        (MONEYLINES + "{W02},{W15},,300,250\n", "cannot be for one game"),
        (MONEYLINES + "{W02},{W15},,OFF,250\n", "needs the other team's too"),
        (MONEYLINES + "{W02},{W15},,-300,25\n", "do not mix with decimal"),
        ("Team,Opponent,Total\n{W02},{W15},140\n", "no column for Spread.*'Total'"),
        ("Team,Opponent,ML\n{W02},{W15},-300\n", "no column for OpponentMoneyline"),
        ("Team,ML\n{W02},-300\n", "row 2: a line needs two teams"),
    ],
)
def test_mistakes_in_lines_are_named(men, text, message):
    with pytest.raises(MmkitError, match=message):
        men.run(odds, text, **HERE)


@pytest.mark.parametrize("season", [2016, 2021, 2024])
def test_real_spreads_cover_the_opening_games_and_no_others(real_data, kaggle, season):
    real = Tournament(kaggle["men"], season)
    real.forecasts["Pred"] = 0.5
    real.run_on(odds, real_data / "field" / "spreads-2011-2024.csv", gender="men")
    moved = real.forecast.table.query("Pred != 0.5").merge(kaggle["men"].results(season))
    assert real.changed - len(moved) <= (season == 2021)  # Oregon's game against VCU was not played
    assert moved.Round.max() == 1
    assert (moved.Round == 1).sum() >= 30


def test_real_names_and_dates_as_people_type_them(real_data, kaggle):
    real = Tournament(kaggle["men"], 2026)
    real.run_on(odds, real_data / "cases" / "odds-dropped.csv")
    assert real.changed == 3
    assert "row 4 (Miami OH, Missouri)" in real.said
    real = Tournament(kaggle["men"], 2024)
    real.run_on(odds, real_data / "cases" / "odds-mascots-2024.csv", gender="men")
    assert real.changed == 2


def test_a_whole_seasons_unused_lines_are_counted_in_one_notice(men):
    rows = ["{W01},{OUT},-9,2016-01-05"] * 500
    rows += ["{W02},{W15},-11,2016-03-17", "{W02},{OUT},-3,2016-03-17"]
    men.run(odds, "\n".join(["Team,Opponent,Spread,Date", *rows]), gender="men")
    assert men.changed == 1
    assert men.said == (
        "file.csv: left out 501 of 502 rows; not dated between Selection Sunday and the start of "
        "its opening game: 500 (rows 2-501); a team is outside the 2016 field: 1 (row 503).\n"
        "file.csv: lines are used for 1 of the men's games of 2016."
    )


def test_lines_without_a_year_are_for_the_latest_season_alone(men, simulated):
    text = SPREADS + "{W08},{W09},-1\n"
    now = Tournament(simulated["men"], 2027)
    now.run(odds, text, gender="men")
    assert now.changed == 1
    with pytest.raises(MmkitError, match="which season"):
        men.run(odds, text, gender="men")


@pytest.mark.parametrize(
    "row",
    [
        "{W01},{W16a}/{W16b},-22",
        "Winner of {W16b} / {W16a},{W01},22",
        "{W01},{W16a}/{W16b} winner,-22",
    ],
)
def test_a_line_against_a_play_in_still_to_come_holds_for_both_teams(men, row):
    chance = men.run(odds, SPREADS + "{W08},{W09},-1\n" + row, weight=1, **HERE)
    assert chance("W01", "W16a") == pytest.approx(NORMAL.cdf(22))
    assert chance("W01", "W16b") == pytest.approx(NORMAL.cdf(22))
    assert men.changed == 3
    with pytest.raises(MmkitError, match="no men's team is called"):
        men.run(odds, "Team,Opponent,Spread\n{W01},{W08}/{W09},-9\n", **HERE)
