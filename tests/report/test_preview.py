import numpy as np
import pandas as pd
import pytest
from test_bracket import by_seed, without

import mmkit
from mmkit.brackets.preview import Preview, reseeded, upsets
from mmkit.data.field import seeding
from mmkit.data.forecast import all_pairs
from mmkit.report.entry import preview_lines


def rated(ratings, season):
    pairs = all_pairs(season, ratings.index)
    return mmkit.Forecast(
        pairs.assign(Pred=mmkit.from_log_odds(pairs.TeamA.map(ratings) - pairs.TeamB.map(ratings)))
    )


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
    ratings, twelve = -0.2 * field.lines, field.seeds["W12"]
    ratings[twelve] = -0.2 * 2.5
    preview = Preview(rated(ratings, 2016), simulated["men"], 2016)
    upset = upsets(preview.bracket).iloc[0]
    assert (upset.TeamA, upset.TeamB) == (twelve, field.seeds["W05"])
    assert upset.Chance == pytest.approx(1 / (1 + np.exp(-0.5)))
    assert reseeded(preview.bracket).Deserved.head(1).to_dict() == {twelve: 3}
    assert "a No. 12 that rates as a No. 3" in " ".join(preview_lines(preview))


def test_a_market_is_shown_against_the_forecast_before_it(simulated):
    league, field = simulated["men"], simulated["men"].field(2016)
    ratings, team = -0.2 * field.lines, field.seeds["X03"]
    ours, market = rated(ratings, 2016), rated(ratings.mask(ratings.index == team, 0.5), 2016)
    fenced = mmkit.Forecast(market.table.assign(Pred=market.table.Pred.clip(0.2, 0.8)))

    def change(before, after):
        return before.table.assign(Before=before.table.Pred, After=after.table.Pred).query(
            "Before != After"
        )

    preview = Preview(
        fenced, league, 2016, [("odds", change(ours, market)), ("fence", change(market, fenced))]
    )
    odds = preview.moves[0]
    chances = [mmkit.bracket(each, simulated).advancement.Champion[team] for each in (ours, market)]
    assert (odds.titles.index[0], odds.titles.iloc[0].tolist()) == (team, pytest.approx(chances))
    assert set(odds.games.TeamA) == {team} and field.round_of([team], odds.games.TeamB.head(1)) <= 3
    assert f"disagrees most on (3) {league.names[team]} as champion" in " ".join(
        preview_lines(preview)
    )


def test_before_seeds_the_strongest_teams_lead(simulated):
    league = simulated["men"].edited(
        lambda name, t: t[t.Season < 2027] if name in ("seeds", "tourney_games") else t
    )
    teams = league.names.index
    preview = Preview(rated(pd.Series(np.arange(len(teams)) / 50, teams), 2027), league, 2027)
    assert preview.contenders.index.tolist() == teams[::-1][:64].tolist()
    assert f"strongest teams so far are {league.names[teams[-1]]}, " in next(preview_lines(preview))


def test_an_entry_leads_with_its_favourites_and_draws_no_chart(small):
    entry = mmkit.submit(2016, without(small, lambda table: table.Season == 2016), out=".")
    favourite = mmkit.bracket(entry.files[0], small).advancement.iloc[0]
    assert entry.page.answer.startswith(
        f"Men: {favourite.Team} is the likeliest champion, at {favourite.Champion:.1%}"
    )
    assert str(entry).index("Likeliest upset") < str(entry).index("ridge")
    assert "<svg" not in (entry.folder / "report.html").read_text()


@pytest.mark.parametrize(
    ("title", "shown"), [("FortWorth1", "Fort Worth 1"), ("East", "East"), ("NA1", "Region W")]
)
def test_regions_have_their_everyday_names(simulated, title, shown):
    league = simulated["men"].edited(
        lambda name, t: t.assign(RegionW=title) if name == "seasons" else t
    )
    team = league.field(2016).seeds["W07"]
    assert seeding(league, 2016).loc[team].tolist() == [league.names[team], 7, shown]


def test_locks_and_wins_are_in_the_headline(simulated):
    seeds, names = simulated["men"].field(2016).seeds, simulated["men"].names
    options = {"locks": [f"{seeds['W03']}:4"], "won": [f"{seeds['X12']}:2"]}
    forecast = by_seed(simulated, 2016)
    for result in (
        mmkit.bracket(forecast, simulated, **options),
        mmkit.pool(forecast, simulated, effort=0.01, **options),
    ):
        answer = str(result).split("\n\n")[1]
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
