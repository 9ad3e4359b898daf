"""Each built-in feature against a hand-worked case, brute force or somebody else's figures."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import norm

import mmkit

PAPERS = [
    "pomeroy",
    "moore",
    "massey",
    "rpi",
    "espn",
    "season-stats",
    "elo",
    "bradley-terry",
    "lrmc",
    "experience",
]
REGISTRY = mmkit.Registry()
RESULT = ["DayNum", "WTeamID", "WScore", "LTeamID", "LScore", "WLoc", "NumOT"]
ORDINAL = ["RankingDayNum", "SystemName", "TeamID", "OrdinalRank"]


def feature(name, *arguments, **options):
    return REGISTRY.get(mmkit.Feature, name).plugin.function(*arguments, **options)


def table(columns, *rows, season=2020):
    return pd.DataFrame(list(rows), columns=columns).assign(Season=season)


def snapshot_of(games, season=2020, **tables):
    tables["games"] = games
    league = mmkit.League.empty("men").edited(lambda name, empty: tables.get(name, empty))
    return league.snapshot(season)


def edited(league, season, **edits):
    def edit(name, rows):
        return edits[name](rows) if name in edits else rows

    return league.edited(edit).snapshot(season)


def dummies(ids, teams):
    return (np.asarray(ids)[:, None] == np.asarray(teams)).astype(float)


def design_of(snapshot):
    """Winner minus loser, then home court."""
    games = snapshot.games
    gap = dummies(games.WTeamID, snapshot.teams) - dummies(games.LTeamID, snapshot.teams)
    return np.column_stack([gap, games.WLoc.map({"H": 1, "A": -1, "N": 0})])


@pytest.fixture(scope="module")
def season(simulated):
    return simulated["men"].snapshot(2006)


@pytest.fixture
def two_games():
    """Team 1 beats 2 in a game of 69.5 possessions, then loses one that has no box score."""
    games = table(RESULT, (10, 1, 80, 2, 70, "H", 0), (20, 2, 64, 1, 60, "H", 0))
    winner = dict(zip(mmkit.BOX, (30, 60, 6, 20, 14, 20, 10, 25, 15, 12, 7, 3, 18), strict=True))
    loser = dict(zip(mmkit.BOX, (25, 56, 8, 22, 12, 20, 8, 22, 11, 10, 5, 2, 21), strict=True))
    counts = {f"W{name}": count for name, count in winner.items()}
    counts |= {f"L{name}": count for name, count in loser.items()}
    return snapshot_of(games, box_scores=games[:1].assign(**counts))


def test_espn_by_hand(two_games):
    assert feature("espn", two_games).loc[1].to_dict() == pytest.approx(
        {"points": 70, "margin": 3, "fouls": 18, "turnovers": 12, "rebounds": 35}
        | {"off_eff": 80 / 69.5, "def_eff": 70 / 69.5}
    )


def test_season_stats_by_hand(two_games):
    assert feature("season-stats", two_games).loc[1].to_dict() == pytest.approx(
        {"pyth": 140**11.5 / (140**11.5 + 134**11.5), "efg_pct": 33 / 60, "ppp": 80 / 69.5}
        | {"economy": 10, "ft_pct": 0.7, "win_pct": 0.5}
    )


def test_rpi_by_hand():
    results = [(1, 2), (1, 3), (2, 3), (3, 4), (4, 2)]
    rows = [(day, winner, 70, loser, 60, "N", 0) for day, (winner, loser) in enumerate(results)]
    # Without their games against it, team 1's opponents are 1-1 and 1-1; team 2's are 1-0, 1-1
    # and 0-1; team 3's are 1-0, 0-2 and 1-0; and team 4's are 0-2 and 1-1.
    opponents = {1: 1 / 2, 2: 1 / 2, 3: 2 / 3, 4: 1 / 4}
    theirs = (opponents[2] + opponents[3]) / 2  # both 1 and 4 played 2 and 3

    rpi = feature("rpi", snapshot_of(table(RESULT, *rows)))
    assert rpi[1] == pytest.approx(0.25 * 1 + 0.5 * opponents[1] + 0.25 * theirs)
    assert rpi[4] == pytest.approx(0.25 / 2 + 0.5 * opponents[4] + 0.25 * theirs)


def possessions_of(games):
    def of(side):
        counts = {name: games[side + name] for name in ("FGA", "OR", "TO", "FTA")}
        return counts["FGA"] - counts["OR"] + counts["TO"] + 0.475 * counts["FTA"]

    return (of("W") + of("L")) / 2


def test_pomeroy_is_a_regression_of_each_sides_efficiency(season):
    games = season.box_scores
    possessions = possessions_of(games)
    winner = dummies(games.WTeamID, season.teams)
    loser = dummies(games.LTeamID, season.teams)
    home = design_of(season)[:, -1:]

    # A row for each side's efficiency: its offence, the other's defence, and home court.
    design = np.block([[winner, loser, home], [loser, winner, -home]])
    efficiency = 100 * np.append(games.WScore / possessions, games.LScore / possessions)
    effects, *_ = np.linalg.lstsq(design, efficiency)
    offence, defence = effects[:-1].reshape(2, -1)
    pace, *_ = np.linalg.lstsq(winner + loser, possessions * 40 / (40 + 5 * games.NumOT))

    # Least squares has no penalty; ours has a slight one.
    ours = feature("pomeroy", season)
    assert ours.adj_o.to_numpy() == pytest.approx(offence + defence.mean(), abs=0.15)
    assert ours.adj_d.to_numpy() == pytest.approx(defence + offence.mean(), abs=0.15)
    assert ours.adj_t.to_numpy() == pytest.approx(pace + pace.mean(), abs=0.02)


def test_pomeroys_luck_and_schedule_for_one_team(season):
    ours = feature("pomeroy", season)
    team = season.teams[0]
    games = season.box_scores
    games = games[(games.WTeamID == team) | (games.LTeamID == team)]
    won = games.WTeamID == team
    margins = np.where(won, 1, -1) * (games.WScore - games.LScore) / possessions_of(games)
    faced = ours.loc[games.LTeamID.where(won, games.WTeamID)]
    strangers = faced[faced.index >= team + 8]  # its conference is the first eight teams

    expected = {
        "pyth": expit(11.5 * np.log(ours.adj_o[team] / ours.adj_d[team])),
        "luck": won.mean() - norm.cdf(margins.mean() / margins.std()),
        "sos_pyth": expit(11.5 * np.log(faced.adj_o.sum() / faced.adj_d.sum())),
        "sos_o": faced.adj_o.mean(),
        "sos_d": faced.adj_d.mean(),
        "nc_sos_pyth": expit(11.5 * np.log(strangers.adj_o.sum() / strangers.adj_d.sum())),
    }
    assert ours.loc[team, list(expected)].to_dict() == pytest.approx(expected)


def test_moore_by_hand():
    games = table(RESULT, (1, 1, 80, 2, 70, "H", 0), (2, 2, 65, 3, 60, "A", 0))
    rating = feature("moore", snapshot_of(games))
    assert rating[1] - rating[2] == pytest.approx(10 - 3.7, abs=0.1)
    assert rating[2] - rating[3] == pytest.approx(5 + 3.7, abs=0.1)


def test_bradley_terry_maximises_the_penalised_likelihood(season):
    design = design_of(season)
    penalty = np.append(np.full(len(season.teams), 0.5), 0)

    best = np.zeros(design.shape[1])
    for _ in range(10):  # Newton's method, on the whole matrix
        upset = expit(-design @ best)
        slope = penalty * best - design.T @ upset
        curvature = np.diag(penalty) + design.T * (upset * (1 - upset)) @ design
        best -= np.linalg.solve(curvature, slope)

    assert feature("bradley-terry", season).to_numpy() == pytest.approx(best[:-1], abs=1e-5)
    with pytest.raises(mmkit.MmkitError, match="penalty"):
        feature("bradley-terry", season, penalty=0)


def test_lrmc_by_hand():
    # In a chain of two states, each share is proportional to the chance of moving to it.
    games = table(RESULT, (1, 1, 90, 2, 70, "H", 0), (2, 1, 75, 2, 66, "A", 1))
    first_is_better = (expit(0.0292 * (20 - 10.5)) + expit(0.0292 * (0 + 10.5))) / 2
    shares = np.exp(feature("lrmc", snapshot_of(games))) / 2
    assert shares.tolist() == pytest.approx([first_is_better, 1 - first_is_better], abs=1e-5)


def test_elo_by_hand_carries_over_a_season_sat_out():
    first = table(RESULT, (1, 1, 70, 2, 60, "N", 0), (2, 2, 70, 1, 60, "H", 0), season=2018)
    others = table(RESULT, (1, 3, 70, 4, 60, "N", 0), season=2019)
    games = pd.concat([first, others, table(RESULT, (1, 1, 70, 5, 60, "N", 0))])
    first_end = 16 - 32 * (1 - 1 / (1 + 10 ** (-(100 - 32) / 400)))
    assert feature("elo", snapshot_of(games, 2018)).tolist() == pytest.approx(
        [1500 + first_end, 1500 - first_end]
    )
    start = 0.75**2 * first_end
    gain = 32 * (1 - 1 / (1 + 10 ** (-start / 400)))
    assert feature("elo", snapshot_of(games)).to_dict() == pytest.approx(
        {1: 1500 + start + gain, 5: 1500 - gain}
    )


def test_experience_by_hand_follows_a_coach_to_a_new_team():
    game = (1, 1, 70, 2, 60, "N", 0)
    coach = ["TeamID", "FirstDayNum", "LastDayNum", "CoachName"]
    years = (2009, 2019, 2020)
    snapshot = snapshot_of(
        table(RESULT, game, (2, 3, 70, 2, 60, "N", 0)),
        seeds=pd.concat(
            table(["Seed", "TeamID"], ("W01", 1), ("W02", 2), season=year) for year in years
        ),
        tourney_games=pd.concat(table(RESULT, (136, *game[1:]), season=year) for year in years),
        coaches=pd.concat(
            [
                table(coach, (1, 0, 154, "mover"), (2, 0, 154, "stayer"), season=2019),
                table(coach, (1, 0, 154, "novice"), (2, 0, 134, "stayer"), (2, 135, 154, "late")),
                table(coach, (3, 0, 50, "sacked"), (3, 51, 154, "mover")),
            ]
        ),
    )
    assert feature("experience", snapshot).to_dict("list") == {
        "appearances": [1, 1, 0],
        "wins": [1, 0, 0],
        "coach_appearances": [0, 1, 1],
        "coach_wins": [0, 0, 1],
    }
    assert feature("experience", snapshot, seasons=11).wins[1] == 2


def test_ridge_rating_is_weighted_ridge_regression_toward_past_seasons(simulated):
    def brute_force(year, prior):
        snapshot = simulated["women"].snapshot(year)
        games = snapshot.games
        design = design_of(snapshot)
        margin = 25 * np.arcsinh(np.where(games.NumOT, 1, games.WScore - games.LScore) / 25)
        rows = np.vstack([design, np.eye(len(prior), len(prior) + 1)])
        weights = np.append(np.exp((games.DayNum - 132) / 200), np.full(len(prior), 2))
        return sm.WLS(np.append(margin, prior), rows, weights).fit().params[:-1]

    first = brute_force(2005, np.zeros(128))
    second = brute_force(2006, 0.85 * first)
    third = brute_force(2007, 0.85 * (0.6 * second + 0.4 * first))
    ours = feature("ridge-rating", simulated["women"].snapshot(2007))
    assert ours.to_numpy() == pytest.approx(third, abs=1e-6)


def test_seed_is_the_number_in_the_label(simulated):
    snapshot = simulated["men"].snapshot(2027)
    seeds = snapshot.table("seeds")
    labelled = {row.TeamID: int(row.Seed.strip("WXYZab")) for row in seeds.itertuples()}
    assert feature("seed", snapshot).to_dict() == dict.fromkeys(snapshot.teams, 17) | labelled
    assert feature("seed", simulated["men"].snapshot(2020)).empty


@pytest.mark.parametrize(
    ("gender", "year", "hosting"),
    [("women", 2019, True), ("women", 2021, False), ("women", 2014, False), ("men", 2019, False)],
)
def test_hosts_come_from_seeds_and_slots(simulated, gender, year, hosting):
    snapshot = simulated[gender].snapshot(year)
    meetings = {("Y01", "Y16"): 1, ("Y05", "Y04"): -1, ("Y09", "Y01"): -1, ("Y05", "Y12"): 0}
    after_two_rounds = [("Y01", "Y05"), ("Y01", "Z16"), ("Y01", "Y02")]
    meetings |= dict.fromkeys(after_two_rounds, 0)
    teams = [[snapshot.field.seeds[label] for label in pair] for pair in meetings]
    home = feature("home-court", snapshot, table(["TeamA", "TeamB"], *teams, season=year))
    assert home.tolist() == [edge * hosting for edge in meetings.values()]


def test_hosts_agree_with_where_games_were_played(kaggle):
    league = kaggle["women"]
    years = [year for year in league.tournaments if year > 2015]  # Kaggle has 2015 as all neutral
    agree = []
    for year in years:
        games = league.table("tourney_games", year)
        pairs = games.assign(TeamA=games.WTeamID, TeamB=games.LTeamID)
        home = feature("home-court", league.snapshot(year), pairs)
        agree += (home == mmkit.winner_at_home(games))[home != 0].tolist()
    assert len(agree) == 7 * 32
    assert np.mean(agree) > 0.95  # a few top seeds could not host


def test_each_system_gives_its_latest_ranks_by_the_deadline():
    def ranking(day, system, *teams):
        return table(ORDINAL, *((day, system, team, rank + 1) for rank, team in enumerate(teams)))

    ordinals = [
        ranking(100, "NEW", 4, 3, 2, 1),
        ranking(133, "NEW", 1, 2, 3, 4),
        ranking(140, "NEW", 4, 1, 2, 3),
        ranking(128, "LATE", 2, 1, 3, 4),
        ranking(134, "LATE", 4, 3, 2, 1),
        ranking(30, "STALE", 4, 3, 2, 1),
        ranking(120, "POLL", 4, 1),
        ranking(133, "POLL", 3, 1),
    ]
    games = table(RESULT, (1, 1, 70, 2, 60, "N", 0), (1, 3, 70, 4, 60, "N", 0))
    snapshot = snapshot_of(games, ordinals=pd.concat(ordinals))
    ranks = feature("massey", snapshot, systems=["NEW", "late", "POLL", "ABSENT"])
    assert ranks.pop("ABSENT").isna().all()
    assert ranks.to_dict("list") == {
        "composite": [1.5, 1.5, 3, 4],
        "NEW": [1, 2, 3, 4],
        "LATE": [2, 1, 3, 4],
        "POLL": [2, 3, 1, 3],
    }
    assert feature("massey", snapshot, systems="STALE").STALE.tolist() == [4, 3, 2, 1]


def test_women_have_no_ranks_and_are_forecast_all_the_same(simulated):
    assert feature("massey", simulated["women"].snapshot(2010), systems=["AAA"]).empty

    def chances(*features):
        recipe = mmkit.load_recipe(
            "six-models", features=list(features), models=[{"name": "ridge"}]
        )
        return mmkit.forecast(2010, data=simulated, recipe=recipe, gender="women").forecast.table

    pd.testing.assert_frame_equal(chances("seed", "massey"), chances("seed"))


@pytest.mark.parametrize(
    "lose", [lambda rows: rows[rows.DayNum < 90], lambda rows: rows[:0]], ids=["some", "all"]
)
def test_ratings_fall_back_on_scores(simulated, lose):
    whole = feature("pomeroy", simulated["women"].snapshot(2010))
    gaps = edited(simulated["women"], 2010, box_scores=lose)
    ours = feature("pomeroy", gaps)
    assert ours[["pyth", "luck", "sos_pyth", "nc_sos_pyth"]].notna().all(axis=None)
    assert ours.pyth.corr(whole.pyth) > 0.999
    assert ours.adj_t.isna().any() == gaps.box_scores.empty

    averages = feature("espn", gaps)
    assert averages.fouls.isna().any() == gaps.box_scores.empty
    assert averages.points.equals(feature("espn", simulated["women"].snapshot(2010)).points)


def test_a_box_score_of_zeros_is_a_missing_one(simulated):
    def zeroed(rows):
        columns = [side + name for side in "WL" for name in mmkit.BOX]
        return rows.assign(**{column: rows[column] * (rows.DayNum < 90) for column in columns})

    zeros = edited(simulated["women"], 2010, box_scores=zeroed)
    gaps = edited(simulated["women"], 2010, box_scores=lambda rows: rows[rows.DayNum < 90])
    pd.testing.assert_frame_equal(feature("pomeroy", zeros), feature("pomeroy", gaps))


@pytest.mark.parametrize("gender", ["men", "women"])
@pytest.mark.parametrize("name", PAPERS)
def test_row_order_is_of_no_account(simulated, gender, name):
    shuffled = simulated[gender].edited(lambda _, rows: rows.sample(frac=1, random_state=0))
    usual = pd.DataFrame(feature(name, simulated[gender].snapshot(2007)))
    other = pd.DataFrame(feature(name, shuffled.snapshot(2007)))
    pd.testing.assert_frame_equal(usual, other, check_exact=True)
    assert np.isfinite(usual.dropna(axis="columns", how="all")).all(axis=None)


GAMES = st.tuples(st.permutations(range(6)), st.integers(1, 60), st.sampled_from("HAN"))


@given(st.lists(GAMES, min_size=1, max_size=8))
def test_any_short_schedule_gives_finite_ratings(schedule):
    rows = []
    for day, ((winner, loser, *_), margin, venue) in enumerate(schedule):
        rows.append((day, winner, 50 + margin, loser, 50, venue, 0))
    snapshot = snapshot_of(table(RESULT, *rows))
    for name in ("moore", "rpi", "elo", "bradley-terry", "lrmc"):
        assert np.isfinite(feature(name, snapshot).loc[snapshot.teams]).all()
    assert np.isfinite(feature("pomeroy", snapshot).pyth).all()


@pytest.mark.parametrize(
    ("name", "year", "system", "least"),
    [("rpi", 2004, "RPI", 0.9999), ("moore", 2014, "MOR", 0.97), ("lrmc", 2014, "LMC", 0.97)],
)
def test_ranks_agree_with_the_published_ones(kaggle, name, year, system, least):
    snapshot = kaggle["men"].snapshot(year)
    published = feature("massey", snapshot, systems=[system])[system]
    assert feature(name, snapshot).corr(-published, method="spearman") > least


def test_efficiency_margin_agrees_with_pomeroys_own(kaggle, real_data):
    spellings = kaggle["men"].table("spellings").drop_duplicates("TeamNameSpelling")
    theirs = pd.read_csv(real_data / "ratings" / "kenpom-pre.csv")
    theirs = (
        theirs.assign(TeamNameSpelling=theirs.TeamName.str.lower())
        .merge(spellings)
        .set_index("TeamID")
    )
    agreement = []
    for year, rows in theirs.groupby("Season"):
        ours = feature("pomeroy", kaggle["men"].snapshot(year))
        assert len(rows) > 0.9 * len(ours)
        agreement.append((ours.adj_o - ours.adj_d).corr(rows.AdjEM))
    assert np.median(agreement) > 0.99
