"""The same prices must give the same forecast, however a site lays them out."""

import json
from pathlib import Path

import pandas as pd
import pytest
from forecasts import built_in
from hypothesis import given, settings
from hypothesis import strategies as st
from market_files import HERE, Tournament
from scipy.stats import norm

import mmkit
from mmkit import MmkitError

odds = built_in(mmkit.Postprocessor, "odds").function

GAMES = [("W02", "W15"), ("X03", "X14")]
CONTENDERS = ["W01", "X01", "Y01"]
TIP_OFF = "2016-03-18T23:00:00Z"
WEDNESDAY = "2016-03-16"


@pytest.fixture(scope="module")
def men(simulated):
    return Tournament(simulated["men"])


def forecast_from(men, table):
    file = table
    if not isinstance(table, pd.DataFrame):
        file = Path("odds.json")
        file.write_text(json.dumps(table))
    men.run_on(odds, file, weight=1, **HERE)
    return men.forecast.table.Pred.to_numpy()


def sides_of(games):
    home = games.rename(columns={"Home": "Team", "Away": "Opponent", "HomeML": "ML"})
    away = games.rename(columns={"Away": "Team", "Home": "Opponent", "AwayML": "ML"})
    sides = pd.concat([away.assign(Spread=-games.Spread), home]).sort_index(kind="stable")
    return sides[["Book", "Team", "Opponent", "ML", "Spread"]].assign(Game=sides.index)


def events_of(games):
    """As The Odds API nests them."""

    def bookmaker(row):
        moneylines = [
            {"name": row.Away, "price": row.AwayML},
            {"name": row.Home, "price": row.HomeML},
        ]
        spreads = [
            {"name": row.Home, "price": -110, "point": row.Spread},
            {"name": row.Away, "price": -110, "point": -row.Spread},
        ]
        totals = [{"name": name, "price": -110, "point": 140.5} for name in ("Over", "Under")]
        markets = {"spreads": spreads, "totals": totals}
        if pd.notna(row.HomeML):
            markets["h2h"] = moneylines
        listed = [{"key": key, "outcomes": outcomes} for key, outcomes in markets.items()]
        return {"key": row.Book, "title": row.Book.title(), "markets": listed}

    return [
        {
            "commence_time": TIP_OFF,
            "home_team": home,
            "away_team": away,
            "bookmakers": [bookmaker(row) for row in rows.itertuples()],
        }
        for (home, away), rows in games.groupby(["Home", "Away"])
    ]


def outcomes_of(games):
    around = ["home_team", "away_team", ["bookmakers", "key"], ["bookmakers", "markets", "key"]]
    rows = pd.json_normalize(events_of(games), ["bookmakers", "markets", "outcomes"], around)
    return rows.rename(columns={"bookmakers.markets.key": "market_key"})


def history_of(table, earlier, later):
    """The table's prices on the day before the deadline, between others."""
    days = [earlier.assign(Updated="2016-03-14"), table.assign(Updated=WEDNESDAY)]
    return pd.concat(
        [*days, later.assign(Updated="2016-03-17"), later.assign(Updated="2016-03-18")]
    )


@settings(max_examples=6)
@given(
    st.lists(st.tuples(st.integers(400, 700), st.booleans()), min_size=4, max_size=4),
    st.randoms(use_true_random=False),
)
def test_lines_give_one_forecast_in_every_layout(men, prices, random):
    rows = []
    offers = [(*game, book) for game in GAMES for book in ("north", "south")]
    for (home, away, book), (price, has_moneyline) in zip(offers, prices, strict=True):
        row = {"Book": book, "Home": men.names[home], "Away": men.names[away]}
        row["Spread"] = -price / 50
        row["HomeML"] = -price if has_moneyline or book == "north" else None
        row["AwayML"] = price - 100 if has_moneyline or book == "north" else None
        rows.append(row)
    games = pd.DataFrame(rows)
    expected = forecast_from(men, games)
    assert men.changed == len(GAMES)

    def shuffled(table):
        return table.sample(frac=1, random_state=random.randrange(100))

    sides = sides_of(games)
    other_prices = games.assign(HomeML=-900, AwayML=600, Spread=-13)
    layouts = {
        "two rows running": sides.drop(columns=["Opponent", "Game"]),
        "by opponent": shuffled(sides.drop(columns="Game")),
        "by game": shuffled(sides.drop(columns="Opponent")),
        "a row an outcome": shuffled(outcomes_of(games)),
        "nested": events_of(games),
        "wrapped": {"timestamp": f"{WEDNESDAY}T12:00:00Z", "data": events_of(games)},
        "a row a day": shuffled(history_of(games, other_prices, other_prices)),
    }
    for name, table in layouts.items():
        assert forecast_from(men, table) == pytest.approx(expected), name


@settings(max_examples=4)
@given(st.lists(st.integers(400, 1200), min_size=3, max_size=3))
def test_title_odds_give_one_forecast_in_every_layout(men, prices):
    teams = pd.DataFrame({"Team": [men.names[seed] for seed in CONTENDERS], "Odds": prices})
    expected = forecast_from(men, teams)
    assert men.changed > 0

    history = history_of(teams, teams.assign(Odds=1500), teams.assign(Odds=300))
    outcomes = [{"name": team, "price": price} for team, price in teams.to_numpy().tolist()]
    markets = [{"key": "outrights", "outcomes": outcomes}]
    bookmakers = [{"key": key, "markets": markets} for key in ("north", "south")]
    layouts = {
        "a row a team and day": history,
        "a row a day": history.pivot(index="Updated", columns="Team", values="Odds"),
        "a row a market": teams.assign(Market="Champion"),
        "nested": [{"home_team": None, "away_team": None, "bookmakers": bookmakers}],
        "wrapped twice": {"result": {"cursor": "", "markets": teams.to_dict("records")}},
    }
    for name, table in layouts.items():
        assert forecast_from(men, table) == pytest.approx(expected), name


def test_a_market_may_name_the_round(men):
    wide = pd.DataFrame({"Team": [men.names["W01"]], "Final Four": ["40%"], "Champion": ["9%"]})
    long = wide.melt("Team", var_name="Market", value_name="Chance")
    assert forecast_from(men, long) == pytest.approx(forecast_from(men, wide))


def test_a_price_from_thursday_morning_counts_if_the_history_ends_there(men):
    men.run(odds, "Date,Team,Chance\n3/16,{W01},20%\n3/17,{W01},10%\n", weight=1, **HERE)
    assert men.advancement()[6]["W01"] == pytest.approx(0.1, abs=0.005)
    assert "row 2" in men.said


def test_a_message_names_the_files_own_row_where_teams_are_columns(men):
    with pytest.raises(MmkitError, match="row 3: Price is not a number"):
        men.run(odds, "Date,{W01},{X01}\n3/15,0.1,0.1\n3/16,0.1,1..2\n", **HERE)


def test_a_column_of_winners_does_not_turn_a_spread_round(men):
    plain = men.run(odds, "Home,Away,Spread\n{W02},{W15},-11\n", **HERE)("W02", "W15")
    text = "Home,Away,Spread,Outcome\n{W02},{W15},-11,{W15}\n"
    assert men.run(odds, text, **HERE)("W02", "W15") == plain


def test_a_price_that_is_pointed_out_wins_over_one_that_is_found(men):
    Path("file.csv").write_text(f"Team,Champion,mine\n{men.names['W01']},30%,10%\n")
    men.run_on(odds, "file.csv@Chance=mine", weight=1, **HERE)
    assert men.advancement()[6]["W01"] == pytest.approx(0.1, abs=0.005)


def test_an_unknown_name_stops_nothing_unless_it_may_be_in_the_field(men):
    line = "Team,Opponent,Spread\n{W02},{W15},-11\n"
    men.run(odds, line + "Slippery Rock,{OUT},-3\n{W01},TBD,-20\n", **HERE)
    assert men.changed == 1
    assert "Slippery Rock" in men.said and "TBD" in men.said

    men.run(odds, "Team,Odds\n{W01},+500\nSlippery Rock,+4000\n", **HERE)
    assert "no team in the field has such a name: 'Slippery Rock'" in men.said
    for text in (line + "{W03},Slippery Rock,-9\n", "Team,Odds\n{W01} Wolves,+4000\n"):
        with pytest.raises(MmkitError, match="no men's team is called"):
            men.run(odds, text, **HERE)


@pytest.mark.parametrize("depth", [25, 100_000])
def test_json_that_is_nested_too_deeply_is_refused(depth):
    Path("deep.json").write_text("[" * depth + "]" * depth)
    with pytest.raises(MmkitError, match="limit of 20 deep"):
        mmkit.markets.read_market("deep.json")


def test_json_that_would_swell_past_the_limit_is_refused():
    swelling = [{"note": "x" * 100_000, "outcomes": [{"name": "A", "price": 2}] * 6000}]
    Path("wide.json").write_text(json.dumps(swelling))
    with pytest.raises(MmkitError, match="more than the limit of 512 MB"):
        mmkit.markets.read_market("wide.json")


def test_a_list_that_holds_nothing_sought_adds_no_rows():
    Path("t.json").write_text(json.dumps([{"Team": "Elm", "tags": [{"a": 1}, {"a": 2}]}]))
    assert mmkit.read_sheet("t.json", {"Team": ()}).text("Team").tolist() == ["Elm"]


@pytest.mark.parametrize(
    ("name", "chance"),
    [
        ("two-rows-a-game-men-2026.csv", 0.575),
        ("row-an-outcome-men-2026.csv", 0.590),
        ("nested-men-2026.json", 0.584),
    ],
)
def test_real_layouts_of_lines(real_data, kaggle, name, chance):
    real = Tournament(kaggle["men"], 2026)
    real.run_on(odds, real_data / "cases/0.2" / name, weight=1)
    assert real.forecast.chance(2026, 1326, 1395)[0] == pytest.approx(chance, abs=0.0005)


def test_real_layouts_of_futures(real_data, kaggle):
    real = Tournament(kaggle["men"], 2026)
    real.run_on(odds, real_data / "cases/0.2/daily-prices-men-2026.csv", weight=1)
    assert "rows 2 (Duke), 3 (Michigan), 4 (Arizona): not the last price" in real.said

    exchange = real_data / "cases/0.2/exchange-men-2026.csv"
    for file in (exchange, f"{exchange}@Team=yessubtitle@Chance=lastpricedollars"):
        real.run_on(odds, file, weight=1)
        assert real.advancement()[6][real.field.labels[1181]] == pytest.approx(0.21, abs=0.005)


@pytest.mark.parametrize(
    "text",
    [
        "Home,Away,HomeSpread,Selection\n{W02},{W15},-11,{W15}\n",
        "Home,Away,Line,Side\n{W02},{W15},-11,away\n",
        "Home,Away,Line,Value\n{W02},{W15},-11,0.7\n",
        "Team,Opponent,Home Team,Home Spread\n{W15},{W02},{W02},-11\n",
        "Home,Away,Spread,Home Odds,Away Odds\n{W02},{W15},-11,-110,-110\n",
        "Home,Away,Period,Spread\n{W02},{W15},Game,-11\n{W02},{W15},1st Half,-6\n",
        "Home,Away,Market,Spread\n{W02},{W15},NCAAB,-11\n{W02},{W15},spreads_h1,-6\n",
        "Home,Away,Line,is_main\n{W02},{W15},-11,True\n{W02},{W15},-14,False\n",
        "Market,Team,Points,Price\nspread,{W02},-11,1.9\nspread,{W15},11,1.9\n",
        "Away,Home,Line\n{W02},{W15},{W02} -11\n",
        "Matchup,Spread\n{W15} @ {W02},-11 (-110)\n",
        "Team,Spread\n701 {W15} (20-12),+11\n702 {W02} (28-4),-11\n",
    ],
)
def test_only_the_games_own_spread_counts_and_for_the_right_side(men, text):
    assert men.run(odds, text, weight=1, **HERE)("W02", "W15") == pytest.approx(norm.cdf(1))


@pytest.mark.parametrize(
    "text",
    [
        "Game,Team,Price\n1,{W02},84\n1,{W15},16\n",
        "title,yes_sub_title,yes_bid,yes_ask,last_price\n"
        "A at B: East Region?,{W02},83,85,0\nA at B: East Region?,{W15},10,12,16\n",
    ],
)
def test_an_exchange_prices_a_game_in_cents(men, text):
    assert men.run(odds, text, weight=1, **HERE)("W02", "W15") == pytest.approx(0.84)


@pytest.mark.parametrize(
    ("text", "round_"),
    [
        ("Team,Market,Chance\n{W01},To Make The Final Four,20%\n", 4),
        ("Team,Market,Chance\n{W01},East Region Winner,20%\n", 4),
        ("Team,title,Chance\n{W01},Will it reach the championship game?,20%\n", 5),
        ("Team,Outcome,Price\n{W01},Yes,0.2\n{W01},No,0.8\n", 6),
        ("Team,Chance,Round\n{W01},20%,E8\n{X01},10%,Champion\n", 6),  # how far each got
    ],
)
def test_a_price_is_for_the_round_that_its_words_say(men, text, round_):
    men.run(odds, text, weight=1, **HERE)
    assert men.advancement()[round_]["W01"] == pytest.approx(0.2, abs=0.005)


def test_the_price_of_a_spread_never_stands_in_for_it(men):
    with pytest.raises(MmkitError, match="no column for Spread"):
        men.run(odds, "Market,Team,Opponent,hcp,Price\nspread,{W02},{W15},-11,1.91\n", **HERE)


def test_a_teams_history_that_ends_on_thursday_may_know_that_it_lost(men):
    text = "Date,Team,Chance\n3/16,{W01},20%\n3/17,{W01},0.1%\n3/16,{X01},9%\n3/18,{X01},12%\n"
    men.run(odds, text, weight=1, **HERE)
    assert men.advancement()[6]["W01"] == pytest.approx(0.2, abs=0.005)
