import json
from datetime import timedelta
from itertools import combinations
from math import comb
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from running import edited, run
from scipy.stats import norm
from sklearn.neighbors import KNeighborsRegressor

import mmkit
from mmkit.forecasting.attribution import shapley
from mmkit_plugins.features.strength import strength_parts


def test_shares_are_shapley_values():
    worth = np.random.default_rng(0).normal(size=16)

    def value(players):
        return worth[sum(2**player for player in players)]

    expected = [
        sum(
            (value((*others, player)) - value(others)) / (4 * comb(3, size))
            for size in range(4)
            for others in combinations(set(range(4)) - {player}, size)
        )
        for player in range(4)
    ]
    assert shapley(4, lambda masks: worth[masks @ 2 ** np.arange(4)][:, None], 24)[
        :, 0
    ] == pytest.approx(expected)


def test_a_linear_models_ratings_are_its_slope_times_the_feature(small):
    found = mmkit.explain(season=2016, data=small)
    strength, ratings = found.run.features().strength, found.ratings
    expected = found.run.estimator().coef_[0] * (strength - strength.mean())
    assert ratings.Rating.to_dict() == pytest.approx(expected.to_dict())
    parts = ratings[["expected in November", "change since November"]]
    assert parts.sum(axis=1).tolist() == pytest.approx(ratings.Rating.tolist())
    best, games = ratings.iloc[0], small["men"].table("games", 2016)
    own = games[(games.WTeamID == best.name) | (games.LTeamID == best.name)]
    wins, recent = (own.WTeamID == best.name).sum(), (own.WTeamID[-10:] == best.name).sum()
    assert (best.Rank, best.Record, best["Last 10"]) == (
        1,
        f"{wins}-{len(own) - wins}",
        f"{recent}-{10 - recent}",
    )
    assert best.Seed == small["men"].field(2016).lines[best.name]


@pytest.mark.parametrize("order", [1, -1])
def test_a_matchups_chance_is_the_submissions_and_its_reasons_add_up(small, order):
    teams = small["men"].field(2016).teams[[0, 9]].tolist()[::order]
    hurt = pd.DataFrame({"Season": [2016], "Team": teams[0], "Points": -4})
    options = {
        "features": ["strength", "seed", "espn"],
        "models": [
            "ridge",
            {"name": "near", "inputs": "all"},
            {"file": run(small).forecast, "weight": 0.2},
        ],
        "ensemble": "mean",
        "post": ["temperature", {"name": "adjust", "file": hurt}],
        "plugins": mmkit.Model("near", lambda seed: KNeighborsRegressor(30), target="margin"),
    }
    found = mmkit.explain(*teams, season=2016, data=small, **options)
    submitted = mmkit.read_forecast(mmkit.submit(2016, small, **options).files[0])
    assert found.chance == pytest.approx(submitted.chance(2016, *teams)[0], abs=1e-12)
    points = found.matchup.reasons.set_index("Reason").Points
    assert points.sum() == pytest.approx(found.matchup.margin)
    assert points["adjust"] == pytest.approx(-4, rel=0.15)
    assert found.ratings["adjust"].iloc[0] == pytest.approx(-4, rel=0.15)
    assert found.matchup.members.Weight.tolist() == pytest.approx([0.4, 0.4, 0.2])


def test_it_works_before_seeds_and_outside_the_field(small):
    february = edited(
        small,
        lambda name, t: t[t.Season < 2016] if name in ("seeds", "slots", "tourney_games") else t,
    )
    outsiders = np.setdiff1d(small["women"].names.index, small["women"].field(2016).teams)[
        :2
    ].tolist()
    for data in (small, february):
        found = mmkit.explain(*outsiders, season=2016, data=data)
        assert found.matchup.round is None
        assert found.matchup.margin == pytest.approx(-found.ratings.Rating.diff().iloc[1])


def test_the_command_shows_ratings_a_team_and_a_matchup(cli, small, small_folder):
    ask = ("explain", "--data", small_folder)
    teams = json.loads(cli(*ask, "--json").stdout)["teams"]
    assert len(teams) == 80
    first, second = teams[0], teams[1]
    assert small["men"].names[first["team_id"]] == first["team"]
    assert (
        f"{first['team']} ({first['record']}) ranks No. 1"
        in cli(*ask, first["team"], "--report", "team.html").stdout
    )
    assert "<svg" in Path("team.html").read_text()
    assert json.loads(cli(*ask, first["team"], second["team"], "--json").stdout)["chance"] > 0.5
    assert "did you mean" in cli(*ask, first["team"] + "x", fails=True).stderr
    assert "cannot play itself" in cli(*ask, first["team"], first["team_id"], fails=True).stderr


def test_cached_ratings_follow_the_weights_and_need_no_fit(small, monkeypatch):
    def best(weight):
        models = [{"name": "ridge", "weight": weight}, {"name": "coin-flip", "weight": 1}]
        return mmkit.explain(
            season=2016, data=small, features="seed", models=models
        ).ratings.Rating.max()

    half, most = best(1), best(9)
    assert most / half == pytest.approx(1.8, rel=0.05)
    monkeypatch.setattr("mmkit.forecasting.members.fit", None)
    assert best(9) == most


def test_many_small_reasons_share_a_row(small):
    teams = small["men"].field(2016).teams[[0, 9]]
    found = mmkit.explain(*teams, season=2016, data=small, features=["seed", "espn", "rpi"])
    assert f"{len(found.matchup.reasons) - 5} smaller things" in str(found)
    assert f"{len(found.matchup.reasons) - 7} other inputs" in found._repr_html_()
    assert "seed: The seed line" in found._repr_html_()


def test_each_game_of_a_teams_season_is_told_from_its_side(small):
    ratings = mmkit.explain(season=2016, data=small).ratings
    team = ratings.index[40]  # a middling team, which wins and loses on every kind of court
    expected = []
    for game in small["men"].table("games", 2016).sort_values("DayNum").itertuples():
        if game.WTeamID == team:
            where = {"H": "home", "A": "away", "N": "neutral"}[game.WLoc]
            expected.append((where, game.WScore, game.LScore, game.LTeamID))
        elif game.LTeamID == team:
            where = {"H": "away", "A": "home", "N": "neutral"}[game.WLoc]
            expected.append((where, game.LScore, game.WScore, game.WTeamID))

    games = mmkit.explain(team, season=2016, data=small).games
    for game, (where, scored, allowed, opponent) in zip(games.itertuples(), expected, strict=True):
        assert (game.Where, game.Scored, game.Allowed) == (where, scored, allowed)
        assert (game.Opponent, game.Rank) == (ratings.Team[opponent], ratings.Rank[opponent])
        court = {"home": 3, "away": -3, "neutral": 0}[where]
        assert game.Level == pytest.approx(ratings.Rating[opponent] + scored - allowed - court)


@pytest.mark.parametrize("seeds", [("W02", "X14"), ("X14", "W02")])
def test_a_matchup_is_told_from_the_first_teams_side(small, seeds):
    teams = [small["men"].field(2016).seeds[seed] for seed in seeds]
    lines = [int(seed[1:]) for seed in seeds]
    matchup = mmkit.explain(*teams, season=2016, data=small, features="seed").matchup
    reason = matchup.reasons.iloc[0]
    assert [reason.First, reason.Second] == lines
    assert (matchup.chance > 0.5) == (lines[0] < lines[1])
    assert matchup.members.Chance.tolist() == pytest.approx([matchup.chance], abs=1e-6)


def test_an_input_that_is_not_yet_counted_stands_at_the_teams_mean(small):
    teams = small["men"].field(2016).teams[:2].tolist()

    def feature(name, first, second):
        def values(snapshot):
            found = pd.Series(snapshot.teams % 3, snapshot.teams, dtype=float)
            found[teams] = [first, second]
            return found

        return mmkit.Feature(name, values)

    def chance(estimator, inputs):
        margin = (
            inputs["a (own)"] * inputs["b (own)"] - inputs["a (opponent)"] * inputs["b (opponent)"]
        )
        return norm.cdf(margin / 10)

    product = mmkit.Model(
        "product", lambda seed: None, fit=lambda estimator, training: None, chance=chance
    )
    options = {
        "features": ["a", "b"],
        "models": {"name": "product", "inputs": "both"},
        "plugins": [feature("a", 4, 1), feature("b", 3, 1), product],
    }
    matchup = mmkit.explain(*teams, season=2016, data=small, **options).matchup
    shares = matchup.reasons.set_index("Reason").Points / matchup.margin
    # Of 4 * 3 - 1 * 1, each input earns its own gap times the other's mean: 3 * 2, and 2 * 2.5.
    assert shares.to_dict() == pytest.approx({"a": 6 / 11, "b": 5 / 11})


def test_each_part_of_a_rating_has_the_models_slope(small):
    found = mmkit.explain(season=2016, data=small)
    parts = strength_parts(small["men"].snapshot(2016))
    expected = found.run.estimator().coef_[0] * (parts - parts.mean())
    for name in parts:
        assert found.ratings[name].to_dict() == pytest.approx(expected[name].to_dict())


def test_a_files_part_of_a_rating_is_what_it_adds_to_the_teams_margins(small):
    alone = run(small).forecast
    coin = mmkit.Forecast(alone.table.assign(Pred=0.5))
    models = ["logistic", {"file": coin, "label": "coin", "weight": 0.5}]
    found = mmkit.explain(season=2016, data=small, features="seed", models=models, trials=0)
    field = small["men"].field(2016)
    team = field.seeds["W01"]
    others = np.setdiff1d(field.teams, team)
    before = norm.ppf(alone.chance(2016, team, others))
    after = norm.ppf(found.run.forecast.chance(2016, team, others))
    expected = found.run.season_runs[0].spread * (after - before).sum() / len(field.teams)
    assert expected < -1
    assert found.ratings.coin[team] == pytest.approx(expected, abs=1e-3)


def test_a_half_life_weighs_the_spread_that_turns_a_chance_into_points(small):
    teams = [small["men"].field(2016).seeds[seed] for seed in ("W02", "X14")]
    options = {"features": "seed", "models": "logistic", "half_life": 1, "trials": 0}
    found = mmkit.explain(*teams, season=2016, data=small, **options)
    games = found.run.training()
    weights = 0.5 ** (2015 - games.Season)
    slope = (weights * games.seed) @ games.Margin / (weights @ games.seed**2)
    spread = np.sqrt(np.average((games.Margin - slope * games.seed) ** 2, weights=weights))
    assert found.matchup.margin == pytest.approx(spread * norm.ppf(found.chance), rel=0.002)


def test_tuned_models_in_an_iterator_explain_a_team_outside_the_field_too(small):
    records = mmkit.tune(2016, "ridge", small, gender="men", features="rpi", trials=1).records
    snapshot = small["men"].snapshot(2016)
    teams = int(snapshot.teams.difference(snapshot.field.teams)[0]), int(snapshot.field.teams[0])
    found = mmkit.explain(*teams, season=2016, data=small, tuned=iter(records))
    assert list(found.run.members) == [records[0].id]


def test_a_date_knows_only_the_games_before_it(small):
    day = 100
    morning = mmkit.day_zero(2016) + timedelta(days=day + 1)

    def cut(name, table):
        if "DayNum" not in table:
            return table
        return table[(table.Season < 2016) | (table.DayNum <= day)]

    mmkit.explain(season=2016, data=small, gender="men")  # which leaves later parts in the cache
    then = mmkit.Dataset("February", {"men": small["men"].edited(cut)})
    found = [mmkit.explain(data=data, gender="men", date=morning) for data in (small, then)]
    pd.testing.assert_frame_equal(found[0].ratings, found[1].ratings)
    assert f"on the morning of {morning.day} February 2016" in str(found[0])


def test_the_court_is_worth_about_what_the_simulator_gives_it(small):
    teams = small["men"].names.iloc[:2].tolist()
    first, second = [mmkit.explain(*teams, data=small, home=team).matchup for team in teams]
    assert (first.margin - second.margin) / 2 == pytest.approx(3.3, abs=1)
    assert first.round is None


@pytest.mark.parametrize(
    ("teams", "options", "cause"),
    [
        ([50001], {"home": 50001}, "Name both teams"),
        ([50001, 50002], {"home": 50003}, "one of the two teams"),
        ([], {"date": "soon"}, "not a whole date"),
        ([], {"date": "2015-10-01"}, "first games of 2016 were on 2015-11-10"),
        ([], {"date": "2016-02-01", "season": 2015}, "in the season of 2016"),
    ],
)
def test_a_wrong_court_or_date_is_named(small, teams, options, cause):
    with pytest.raises(mmkit.MmkitError, match=cause):
        mmkit.explain(*teams, data=small, gender="men", **options)
