"""Team names as betting and injury sites write them."""

import pandas as pd
import pytest

from mmkit import TeamNames


def team_of(names, cell, season=None):
    return names.names.get(names.match(pd.Series([cell]), season).fillna(0).item())


@pytest.fixture(scope="module", params=["with Kaggle's spellings", "without"])
def names(kaggle, request):
    """Those who have only ESPN's files have no spellings."""
    league = kaggle["men"]
    if request.param == "without":
        league = league.edited(lambda name, table: table[:0] if name == "spellings" else table)
    return TeamNames(league)


@pytest.mark.parametrize(
    ("cell", "team"),
    [
        ("Tenn-Martin Skyhawks", "TN Martin"),
        ("GW Revolutionaries", "G Washington"),
        ("Army Knights", "Army"),
        ("Loyola (Chi) Ramblers", "Loyola-Chicago"),
        ("Miss Valley St Delta Devils", "MS Valley St"),
        ("Texas A&M-CC Islanders", "TAM C. Christi"),
        ("St. Mary's (CAL)", "St Mary's CA"),
        ("Cal-Santa Barbara", "UC Santa Barbara"),
        ("UNC-Charlotte", "Charlotte"),
        ("Queens Charlotte", "Queens NC"),
        ("University at Albany", "SUNY Albany"),
        ("LSU New Orleans", "New Orleans"),
        ("NW State", "Northwestern LA"),
        ("S Carolina", "South Carolina"),
        ("S Car State", "S Carolina St"),
        # Words that run together.
        ("OhioState", "Ohio St"),
        ("(2) OhioState", "Ohio St"),
        ("MountStMarys", "Mt St Mary's"),
        ("EastTennState", "ETSU"),
        ("IndianaU", "Indiana"),
        # Names that two schools share.
        ("GW", None),
        ("SDState", None),
        ("WashingtonU", None),
        # Other schools.
        ("Pacific University", None),
        ("University of Charleston", None),
        ("BuffaloState", None),
        ("Navy Knights", None),
        ("West Florida Argonauts", None),
    ],
)
def test_a_sites_spelling_is_the_right_team_or_none(names, cell, team):
    assert team_of(names, cell) == team


def test_the_field_settles_a_sites_shared_name(names):
    assert team_of(names, "GW", 2014) == "G Washington"
    assert team_of(names, "GW", 2019) == "Gardner Webb"
    assert team_of(names, "WashingtonU", 2019) == "Washington"


@pytest.mark.parametrize("official", ["West Florida", "W Florida"])
@pytest.mark.parametrize("cell", ["West Florida Argonauts", "W Florida", "WestFlorida"])
def test_west_florida_matches_whatever_kaggle_calls_it(simulated, official, cell):
    teams = pd.DataFrame({"TeamID": [1482], "TeamName": [official]})
    league = simulated["men"].edited(lambda name, table: teams if name == "teams" else table)
    assert team_of(TeamNames(league), cell) == official
