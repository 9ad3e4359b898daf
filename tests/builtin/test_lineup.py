"""`lineup`: what a team gains or loses by who is playing."""

import math

import numpy as np
import pandas as pd
import pytest
from forecasts import built_in
from hypothesis import given
from hypothesis import strategies as st
from player_league import SEASON, player_league, star, with_players, without_star
from sklearn.linear_model import Ridge

import mmkit
from mmkit_plugins.features.lineup import PENALTIES, RunningRidge, lineups
from mmkit_plugins.features.squads import (
    GAME_SCORE,
    LAST_SEASON,
    NO_ATTENDANCE,
    TERMS,
    BoxScores,
    Squads,
)
from mmkit_plugins.features.strength_model import CONSTANTS, HOME_POINTS

lineup = built_in(mmkit.Feature, "lineup").function
strength = built_in(mmkit.Feature, "strength").function
strength_parts = built_in(mmkit.Feature, "strength").parts

# Six players' minutes in a game.
EVERYONE = [34] * 6
WITHOUT_THE_FIRST = [0, 40, 40, 40, 40, 40]
NOT_IN_THE_FEED = [0] * 6


def points(league, day=133):
    return lineup(league.snapshot(SEASON, day))


def one_team(*games, weight=0.5):
    """After games given as each player's minutes. The first is a point a minute above average."""
    places = len(games[0])
    squads = Squads(np.zeros((1, places, len(LAST_SEASON))), NO_ATTENDANCE)
    for minutes in games:
        counts = np.zeros((1, places, len(GAME_SCORE)))
        counts[0, 0, 0] = minutes[0]
        squads.add_game(BoxScores(np.array([minutes], float), counts), np.array([weight]))
    return squads


def test_the_terms_of_an_absence_worked_by_hand():
    squads = one_team([40, 32, 32, 32, 32, 32])
    terms = dict(zip(TERMS, squads.terms(np.array([[0.0, 1, 1, 1, 1, 1]]))[0], strict=True))
    expected = {
        "game score": -20,  # 40 points in 40 minutes, and none in 40 average ones
        "Points": -20,
        "minutes": -40 + 5 * 0.2 * 32,
        "crowding": 5 - (1 + 5 * 0.8**2),
        "upheaval": 1 + 5 * 0.2**2,
    }
    assert terms == pytest.approx(dict.fromkeys(TERMS, 0) | expected)


@given(st.lists(st.integers(26, 40), min_size=7, max_size=12), st.integers(1, 6))
def test_a_team_that_never_changes_is_as_good_as_its_rating(minutes, games):
    squads = one_team(*[minutes] * games)
    assert squads.terms(np.ones((1, len(minutes)))) == pytest.approx(0, abs=1e-9)


def test_chances_of_playing_are_counted():
    squads = one_team(EVERYONE, WITHOUT_THE_FIRST, EVERYONE, WITHOUT_THE_FIRST)
    # Regulars played 15 of 17 games after playing, and 1 of 1 after a miss. One of each is added.
    assert squads.chances[0] == pytest.approx([2 / 3, *[16 / 19] * 5])
    assert squads.presence.mean[0, 0] == pytest.approx((1 + 4) / (1 + 2 + 4 + 8))


def test_a_player_may_have_come_back_in_games_that_the_feed_lacks():
    games = [EVERYONE, WITHOUT_THE_FIRST, EVERYONE, WITHOUT_THE_FIRST]
    back = 2 / 3 * 16 / 19 + 1 / 3 * 1 / 2  # as above; nobody has yet missed two games
    assert one_team(*games, NOT_IN_THE_FEED).chances[0] == pytest.approx([back, *[16 / 19] * 5])


def test_the_fit_is_a_ridge_regression():
    random = np.random.default_rng(0)
    terms = random.normal(size=(3000, len(TERMS))) * random.uniform(1, 9, len(TERMS))
    surprises = terms.sum(axis=1) + random.normal(size=3000)
    scale = np.sqrt(PENALTIES * (terms**2).mean(axis=0))
    expected = Ridge(1, fit_intercept=False).fit(terms / scale, surprises).coef_ / scale
    regression = RunningRidge().plus(terms[:1000], surprises[:1000])
    regression = regression.plus(terms[1000:], surprises[1000:])
    assert regression.fit() == pytest.approx(expected)


def weight_of_lineup(league, season, days):
    """In a regression of the next week's margins on strength, lineup and court; 1 is points."""
    games = league.table("games", season)
    inputs = []
    margins = []
    for day in days:
        snapshot = league.snapshot(season, day)
        week = games[games.DayNum.between(day + 1, day + 7)]
        known = pd.concat([strength(snapshot), lineup(snapshot)], axis=1)
        gaps = known.loc[week.WTeamID].to_numpy() - known.loc[week.LTeamID].to_numpy()
        inputs.append(np.column_stack([gaps, mmkit.winner_at_home(week)]))
        margins.append(week.WScore - week.LScore)

    slopes, *_ = np.linalg.lstsq(np.concatenate(inputs), np.concatenate(margins))
    _strength, of_lineup, _court = slopes
    return of_lineup


def test_it_explains_margins_that_the_rating_misses():
    assert 0.5 < weight_of_lineup(player_league(), SEASON, range(62, 132, 7)) < 3


def test_an_absence_costs_most_before_the_rating_has_learnt_it():
    team, _ = star()
    usual = points(player_league())
    one, three, most = ((points(without_star(games)) - usual)[team] for games in (1, 3, 24))
    assert max(one, three) < -1
    assert abs(most) < abs(three) / 2


@pytest.mark.parametrize("lost", ["the last games", "one player's rows", "every game"])
def test_missing_rows_are_not_absences(lost):
    team, name = star()

    def lose(rows):
        own = (rows.Season == SEASON) & (rows.TeamID == team)
        if lost != "every game":
            own &= rows.DayNum > 110
        if lost == "one player's rows":
            by_game = rows.Minutes.groupby([rows.DayNum, own])
            own &= by_game.rank(ascending=False, method="first") <= 2
        return rows[~own]

    league = with_players(lose)
    if lost == "every game":
        assert points(league)[team] == 0
    else:
        found = league.snapshot(SEASON).derive(lineups)
        [at] = found.roster[found.roster["Name"] == name][["Row", "Place"]].to_numpy()
        assert found.squads.chances[tuple(at)] > 0.9
        assert abs(points(league)[team]) < abs(points(player_league(), 110)[team]) + 0.1


def test_what_a_stopped_feed_last_showed_fades():
    stopped = with_players(lambda rows: rows[(rows.Season < SEASON) | (rows.DayNum <= 80)])
    assert points(stopped).std() < 0.7 * points(player_league(), 80).std()


def test_later_rows_change_nothing():
    earlier = with_players(lambda rows: rows[(rows.Season < SEASON) | (rows.DayNum <= 100)])
    assert points(earlier, 100).equals(points(player_league(), 100))


def test_the_order_of_rows_does_not_matter():
    shuffled = with_players(lambda rows: rows.sample(frac=1, random_state=0))
    assert points(shuffled).to_numpy() == pytest.approx(points(player_league()).to_numpy())


def test_a_transfer_brings_last_seasons_record():
    league = player_league()
    before = league.snapshot(SEASON - 1).derive(lineups)
    found = league.snapshot(SEASON).derive(lineups)
    both = found.roster.merge(before.roster, on="PlayerID", how="left", suffixes=("", "Before"))
    moved = both[both.TeamID != both.TeamIDBefore].dropna().iloc[0]
    new = both[both.TeamIDBefore.isna()]

    rows = league.snapshot(SEASON - 1).table("players")
    own_minutes = rows.Minutes[rows.PlayerID == moved.PlayerID].sum()
    teams_minutes = rows.Minutes[rows.TeamID == moved.TeamIDBefore].sum()
    carried = found.squads.last_season[moved.Row, moved.Place]
    assert carried[LAST_SEASON.index("share")] == pytest.approx(5 * own_minutes / teams_minutes)
    assert not found.squads.last_season[new.Row, new.Place].any()


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows[rows.Season < SEASON],
        lambda rows: rows.assign(Minutes=0.0),
        lambda rows: rows[::3],
    ],
)
def test_a_season_without_usable_players_has_no_lineup(change):
    assert points(with_players(change)).empty


def test_one_season_and_one_week_are_enough():
    first_day = player_league().table("games", SEASON).DayNum.min()
    alone = with_players(lambda rows: rows[rows.Season == SEASON])
    for day in (first_day, first_day + 7, 133):
        assert points(alone, int(day)).abs().max(skipna=False) < 5


def test_default_adds_it_to_strength_and_names_who_is_missing():
    def run(league):
        return mmkit.forecast(SEASON, mmkit.Dataset("simulated", {"men": league}), gender="men")

    team, name = star()
    benched = run(without_star(3))
    news = [text for about, text in benched.notes.team_news if about == team]
    assert news[0].startswith(f"{name} missed the last 3 games, which costs")
    assert news[0] in benched._repr_html_()

    others = np.setdiff1d(player_league().field(SEASON).teams, team)
    usual = run(player_league()).forecast.chance(SEASON, team, others)
    assert (benched.forecast.chance(SEASON, team, others) < usual).all()


def test_its_points_are_points_of_real_margins(real_women):
    assert 0.5 < weight_of_lineup(real_women, 2023, range(90, 132, 7)) < 2


def two_teams(venues, margins):
    """Team 1101 plays 1102 once a day, and lacks its best player in the last game."""
    games = []
    players = []
    for day, (venue, margin) in enumerate(zip(venues, margins, strict=True), 1):
        # Every game has 140 points, so no margin is adjusted for pace.
        game = {"DayNum": day, "WScore": 70 + abs(margin) // 2, "LScore": 70 - abs(margin) // 2}
        if margin > 0:
            game |= {"WTeamID": 1101, "LTeamID": 1102, "WLoc": {1: "H", 0: "N", -1: "A"}[venue]}
        else:
            game |= {"WTeamID": 1102, "LTeamID": 1101, "WLoc": {1: "A", 0: "N", -1: "H"}[venue]}
        games.append(game)
        for team, opponent in [(1101, 1102), (1102, 1101)]:
            minutes = [40, 32, 32, 32, 32, 32]
            if team == 1101 and day == len(venues):
                minutes = WITHOUT_THE_FIRST
            for place, played in enumerate(minutes):
                player = {
                    "PlayerID": 10 * team + place,
                    "Name": f"Player {place}",
                    "Minutes": played,
                }
                players.append({"DayNum": day, "TeamID": team, "OpponentID": opponent, **player})
    tables = {
        "teams": pd.DataFrame({"TeamID": [1101, 1102], "TeamName": ["Ours", "Theirs"]}),
        "games": pd.DataFrame(games).assign(Season=SEASON, NumOT=0),
        "players": pd.DataFrame(players).assign(Season=SEASON, **dict.fromkeys(GAME_SCORE, 0)),
    }
    return mmkit.League.empty("men").edited(lambda name, empty: tables.get(name, empty))


def last_surprise(venues, margins, opponent):
    """By how much the last game beat what the earlier ones, the opponent and the court foretold."""
    constants = CONSTANTS["men"]

    def softened(margin):
        return constants.softening * math.asinh(margin / constants.softening)

    rating = 0.0
    variance = 1.0
    for venue, margin in zip(venues, margins, strict=True):
        deserved = softened(margin) + math.copysign(constants.win_bonus, margin)
        surprise = deserved - softened(rating - opponent + HOME_POINTS * venue)
        variance += constants.drift**2 / 30
        weight = variance / (variance + 1)
        rating += weight * surprise
        variance *= 1 - weight
    return surprise


@pytest.mark.parametrize("margins", [(10, 4, -20), (-6, 30, 2)])
def test_an_absence_is_judged_against_the_court_the_opponent_and_the_rating(margins):
    """Only one game had an absence, so `lineup` is a fixed share of that game's surprise."""
    shares = []
    for venues in [(0, 0, 0), (0, 0, 1), (0, 0, -1), (1, -1, 0)]:  # 1 is at home, and -1 away
        league = two_teams(venues, margins)
        opponent = strength(league.snapshot(SEASON))[1102]
        shares.append(points(league)[1101] / last_surprise(venues, margins, opponent))
    assert shares[0] > 0
    assert shares == pytest.approx([shares[0]] * 4)


def test_the_average_team_gains_nothing():
    found = points(player_league())
    assert found.std() > 0.1
    assert found.mean() == pytest.approx(0, abs=1e-9)


def test_a_role_follows_the_latest_games_most():
    squads = one_team([40, 32, 32, 32, 32, 32], [20, 36, 36, 36, 36, 36])
    # A whole game, which keeps 0.6 of its weight, and then half a game.
    assert squads.roles[0, 0] == pytest.approx((0.6 * 1 + 0.5) / 1.6)


def test_last_season_fades_as_the_rating_takes_in_games():
    played = LAST_SEASON.index("played")
    last_season = np.zeros((2, 5, len(LAST_SEASON)))
    last_season[0, :5, played] = 1
    last_season[1, :3, played] = 1
    squads = Squads(last_season, NO_ATTENDANCE)
    box = BoxScores(np.full((2, 5), 40.0), np.zeros((2, 5, len(GAME_SCORE))))
    for _ in range(2):
        squads.add_game(box, np.array([0.25, 0.25]))
    terms = squads.terms(np.ones((2, 5)))
    # Five and three returning players are one above and one below the mean.
    assert terms[:, TERMS.index("played")] == pytest.approx([0.75**2, -(0.75**2)])


def test_a_player_carries_a_game_score_and_the_old_teams_strength():
    snapshot = player_league().snapshot(SEASON)
    team, _ = star()
    found = snapshot.derive(lineups)
    rows = snapshot.previous.table("players")
    roster = found.roster
    player = roster[(roster.TeamID == team) & roster.PlayerID.isin(rows.PlayerID)].iloc[0]
    carried = pd.Series(found.squads.last_season[player.Row, player.Place], LAST_SEASON)

    # Hollinger's formula, as he writes it.
    shooting = rows.Points + 0.4 * rows.FGM - 0.7 * rows.FGA - 0.4 * (rows.FTA - rows.FTM)
    helping = 0.7 * rows.OR + 0.3 * rows.DR + rows.Stl + 0.7 * rows.Ast + 0.7 * rows.Blk
    score = (shooting + helping - 0.4 * rows.PF - rows.TO).astype(float)
    rows["Above"] = score - rows.Minutes * score.sum() / rows.Minutes.sum()
    old_team = rows.TeamID[rows.PlayerID == player.PlayerID].iloc[0]
    totals = rows[rows.TeamID == old_team].groupby("PlayerID")[["Above", "Minutes"]].sum()
    per_game = 40 * totals.Above / (totals.Minutes + 40)
    above = per_game[player.PlayerID] - np.average(per_game, weights=totals.Minutes)
    assert carried["game score above teammates"] == pytest.approx(above, abs=1e-4)

    expected = strength_parts(snapshot)["expected in November"]
    step_down = strength(snapshot.previous)[old_team] - (expected[team] - expected.mean())
    assert carried["team's strength"] == pytest.approx(step_down)
