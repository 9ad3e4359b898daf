"""What a report says before a game is played."""

import re

import numpy as np
import pandas as pd
import pytest
from forecasts import all_pairs, by_seed, without

import mmkit
from mmkit.brackets.preview import Preview, reseeded, upsets


def rated(ratings, season):
    pairs = all_pairs(season, ratings.index)
    gaps = pairs.TeamA.map(ratings) - pairs.TeamB.map(ratings)
    return mmkit.Forecast(pairs.assign(Pred=mmkit.from_log_odds(gaps)))


def rating_step(ratings):
    """A post-processing step that replaces the forecast with that of these ratings."""

    def step(forecasts, history, snapshot):
        return mmkit.from_log_odds(forecasts.TeamA.map(ratings) - forecasts.TeamB.map(ratings))

    return mmkit.Postprocessor("mine", step)


def headline(result):
    _title, answer, *_sections = str(result).split("\n\n")
    return answer


def test_each_play_in_winner_has_its_own_first_round_game(simulated):
    field = simulated["men"].field(2027)
    forecast = rated(pd.Series(np.random.default_rng(0).normal(size=76), field.teams), 2027)
    bracket = mmkit.bracket(forecast, simulated)
    games = bracket.first_round.set_index(["TeamA", "TeamB"])
    top, a, b = (field.seeds[seed] for seed in ("W01", "W16a", "W16b"))
    assert len(games) == 32 + 12 and games.Played.sum() == pytest.approx(32)
    for team, rival in ((a, b), (b, a)):
        by_hand = [
            forecast.chance(2027, top, team).item(),
            forecast.chance(2027, team, rival).item(),
        ]
        assert games.loc[top, team].tolist() == pytest.approx(by_hand)
    assert bracket.meetings.sum() / 2 == pytest.approx(75)


def test_a_strong_twelve_is_the_upset_and_the_underseeded_team(simulated):
    field = simulated["men"].field(2016)
    ratings = -0.2 * field.lines
    twelve = field.seeds["W12"]
    ratings[twelve] = -0.2 * 2.5
    preview = Preview(rated(ratings, 2016), simulated["men"], 2016)
    upset = upsets(preview.bracket).iloc[0]
    assert (upset.TeamA, upset.TeamB) == (twelve, field.seeds["W05"])
    assert upset.Chance == pytest.approx(1 / (1 + np.exp(-0.5)))
    assert reseeded(preview.bracket).Deserved.head(1).to_dict() == {twelve: 3}


def test_a_step_is_shown_against_the_forecast_before_it(simulated):
    field = simulated["men"].field(2016)
    ratings = -0.2 * field.lines
    team = field.seeds["X03"]
    ours = rated(ratings, 2016)
    market = rated(ratings.mask(ratings.index == team, 0.5), 2016)
    fenced = mmkit.Forecast(market.table.assign(Pred=market.table.Pred.clip(0.2, 0.8)))

    def change(before, after):
        rows = before.table.assign(Before=before.table.Pred, After=after.table.Pred)
        return rows[rows.Before != rows.After]

    changes = [("odds", change(ours, market)), ("fence", change(market, fenced))]
    odds = Preview(fenced, simulated["men"], 2016, changes).moves[0]
    chances = [mmkit.bracket(each, simulated).advancement.Champion[team] for each in (ours, market)]
    assert odds.titles.index[0] == team
    assert odds.titles.iloc[0].tolist() == pytest.approx(chances)
    assert set(odds.games.TeamA) == {team}
    assert field.round_of([team], odds.games.TeamB.head(1)) <= 3


def test_before_seeds_the_strongest_teams_lead(small):
    def february(name, table):
        return table[table.Season < 2016] if name in ("seeds", "tourney_games", "slots") else table

    league = small["men"].edited(february)
    teams = league.names.index
    ratings = pd.Series(np.arange(len(teams)) / 50, teams)
    contenders = Preview(rated(ratings, 2016), league, 2016).contenders
    assert contenders.index.tolist() == teams[::-1][:64].tolist()

    data = mmkit.Dataset("", {"men": league})
    options = {"features": "rpi", "trials": 0, "post": "mine", "plugins": rating_step(ratings)}
    run = mmkit.forecast(2016, data, format="all-pairs", **options)
    assert f"strongest teams so far are {league.names[teams[-1]]}, " in headline(run)


def test_an_entry_leads_with_its_favourites_and_its_steps_and_draws_no_chart(small):
    league = small["men"]
    field = league.field(2016)
    ratings = -0.2 * field.lines
    twelve = field.seeds["W12"]
    ratings[twelve] = 2.0
    unplayed = without(small, lambda table: table.Season == 2016)
    steps = ["mine", {"name": "fence", "distance": 0.1}]
    options = {"features": "seed", "trials": 0, "plugins": rating_step(ratings)}
    entry = mmkit.submit(2016, unplayed, post=steps, out=".", **options)

    answer = headline(entry)
    name = league.names[twelve]
    title_chance = mmkit.bracket(entry.files[0], small).advancement.Champion[twelve]
    assert answer.startswith(f"Men: {name} is the likeliest champion, at {title_chance:.1%}")
    assert f"Mine: the biggest change is for (12) {name} as champion" in answer
    assert "Fence" not in answer  # it only calibrates
    assert len(str(entry).splitlines()) < 24

    page = entry._repr_html_()
    assert f"<tr><td>(12) {name}</td>" in page  # among the upsets
    assert re.search(f"{name}</td>.*?>12<.*?>1<.*?better than its seed", page)
    assert "Fence: what changed" in page
    assert "<svg" not in entry.report_file.read_text()


@pytest.mark.parametrize(
    ("title", "shown"), [("FortWorth1", "Fort Worth 1"), ("East", "East"), ("NA1", "Region W")]
)
def test_regions_have_their_everyday_names(simulated, title, shown):
    def renamed(name, table):
        return table.assign(RegionW=title) if name == "seasons" else table

    league = simulated["men"].edited(renamed)
    team = league.field(2016).seeds["W07"]
    assert league.seeding(2016).loc[team].tolist() == [league.names[team], 7, shown]


def test_locks_and_wins_are_in_the_headline(simulated):
    seeds = simulated["men"].field(2016).seeds
    names = simulated["men"].names
    options = {"locks": [f"{seeds['W03']}:4"], "won": [f"{seeds['X12']}:2"]}
    forecast = by_seed(simulated, 2016)
    for result in (
        mmkit.bracket(forecast, simulated, **options),
        mmkit.pool(forecast, simulated, effort=0.01, **options),
    ):
        answer = headline(result)
        assert f"2 games as played, with {names[seeds['X12']]} in the Sweet 16" in answer
        assert f"locked, with {names[seeds['W03']]} in the Final 4" in answer
        assert "W03" not in str(result)


def test_a_ten_over_a_seven_is_the_mildest_upset(simulated):
    lines = simulated["men"].field(2016).lines
    underdogs = upsets(mmkit.bracket(by_seed(simulated, 2016), simulated)).TeamA
    assert set(lines[underdogs]) == set(range(10, 17))


def test_a_contenders_chance_is_its_mean_against_the_other_contenders(simulated):
    ratings = pd.Series(np.log([4, 2, 1]), simulated["men"].names.index[:3])
    preview = Preview(rated(ratings, 2016), simulated["men"], 2016)
    by_hand = [(4 / 6 + 4 / 5) / 2, (2 / 6 + 2 / 3) / 2, (1 / 5 + 1 / 3) / 2]
    assert preview.contenders.tolist() == pytest.approx(by_hand)
