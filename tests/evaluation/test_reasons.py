"""The facts about teams, and the reasons for a game in a fan's terms."""

import shutil
from datetime import date
from pathlib import Path

import pandas as pd
import pytest
from running import run
from sklearn.neighbors import KNeighborsRegressor

import mmkit


def reasons_of(found):
    return found.head_to_head[0].reasons(*found.ratings.index).Points


def test_a_hosts_reasons_are_the_two_ratings_and_the_models_home_court(small):
    seeds = small["women"].field(2016).seeds
    found = mmkit.explain(seeds["X14"], seeds["X03"], season=2016, data=small)
    reasons = reasons_of(found)
    guest, host = found.ratings.Rating
    _, home_court = found.run.estimator().coef_
    assert list(reasons.index) == ["expected in November", "change since November", "home court"]
    assert reasons["home court"] == pytest.approx(-home_court)
    assert reasons.iloc[:2].sum() == pytest.approx(guest - host)
    assert f"{found.run.features().strength[seeds['X03']]:.4g}" not in str(found)


def test_whatever_moves_a_chance_is_listed_and_it_all_adds_up(small):
    seeds = small["men"].field(2016).seeds
    teams = [seeds["W09"], seeds["W08"]]
    line = pd.DataFrame({"Season": [2016], "Team": teams[0], "Opponent": teams[1], "Spread": -12})
    coin = mmkit.Forecast(run(small).forecast.table.assign(Pred=0.5))
    options = {
        "models": [{"name": "near"}, {"file": coin, "label": "coin", "weight": 0.2}],
        "post": [{"name": "odds", "file": line}],
        "plugins": mmkit.Model("near", lambda seed: KNeighborsRegressor(30), target="margin"),
    }
    found = mmkit.explain(*teams, season=2016, data=small, **options)
    reasons = reasons_of(found)
    by_input = found.matchup.reasons.set_index("Reason").Points
    assert reasons["betting markets"] == pytest.approx(by_input["odds"])
    assert reasons["betting markets"] > 1
    assert reasons.sum() == pytest.approx(found.matchup.margin, abs=0.1)

    elsewhere = mmkit.explain(teams[0], seeds["Z01"], season=2016, data=small, **options)
    assert "betting markets" not in reasons_of(elsewhere)
    assert reasons_of(elsewhere)["coin"] > 0


def test_a_pair_that_the_submission_lacks_goes_by_the_two_ratings(small):
    hurt = small["men"].field(2016).seeds["W01"]
    step = {"name": "adjust", "file": pd.DataFrame({"Season": [2016], "Team": hurt, "Points": -8})}
    found = mmkit.explain(season=2016, data=small, gender="men", post=[step])
    assert (found.ratings.adjust.drop(hurt).abs() < 1e-9).all()

    (games,) = found.head_to_head
    outsider = games.teams[-1]
    assert games.is_forecast.sum() == 68
    assert not games.is_forecast[-1]
    asked = mmkit.explain(hurt, outsider, season=2016, data=small, post=[step])
    assert games.chances[games.teams.get_loc(hurt), -1] == pytest.approx(asked.chance, abs=1e-4)
    assert games.reasons(hurt, outsider).Points.to_dict() == pytest.approx(
        reasons_of(asked).to_dict(), abs=1e-3
    )


def test_a_fault_in_a_table_that_only_the_page_needs_stops_no_entry(small_folder):
    folder = Path(shutil.copytree(small_folder, "league"))
    (folder / "MTeamSpellings.csv").write_text("TeamNameSpelling,TeamID\nduke,none\n")
    boxes = folder / "MRegularSeasonDetailedResults.csv"
    pd.read_csv(boxes).assign(WFGA="many").to_csv(boxes, index=False)
    entry = mmkit.submit(2016, folder, features="seed", trials=0)
    assert any("has no offence, defence or tempo" in notice for notice in entry.notices)
    assert any("lacks Kaggle's spellings" in notice for notice in entry.notices)


def test_espn_alone_names_the_conferences(real_data):
    found = mmkit.explain("UConn", season=2026, data=real_data / "espn/women", features="strength")
    assert found.ratings.Conference.item() == "Big East"


def test_a_schedule_is_the_mean_rating_of_the_opponents(small):
    ratings = mmkit.explain(season=2016, data=small, gender="men").ratings
    team = ratings.index[5]
    games = small["men"].table("games", 2016)
    opponents = [*games.LTeamID[games.WTeamID == team], *games.WTeamID[games.LTeamID == team]]
    assert ratings.Schedule[team] == pytest.approx(ratings.Rating[opponents].mean())


def test_dukes_facts_are_those_that_were_published(real_data, kaggle):
    found = mmkit.explain("Duke", season=2016, data=kaggle)
    duke = found.ratings.iloc[0]
    assert (duke.Record, duke.Conference, duke.Seed) == ("23-10", "ACC", 4)
    opener = found.games.iloc[0]
    assert (opener.Date, opener.Opponent, opener.Scored) == (date(2015, 11, 13), "Siena", 92)

    ours = found.rated[0].table
    kenpom = mmkit.read_outside(real_data / "ratings/summary16_pt.csv", kaggle["men"])
    theirs = kenpom.numbers.droplevel("Season")
    for own, other in {"Offence": "AdjOE", "Defence": "AdjDE", "Tempo": "AdjTempo"}.items():
        assert ours[own].corr(theirs[other]) > 0.97
        assert (ours[own] - theirs[other]).abs().mean() < 2
