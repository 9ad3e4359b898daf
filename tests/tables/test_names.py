"""Matching team names, and guessing at those that match no team."""

from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mmkit
from mmkit import MmkitError, TeamNames

TEAMS = {
    1101: "Ohio",
    1102: "Ohio St",
    1103: "Michigan",
    1104: "Michigan St",
    1105: "St Mary's CA",
    1106: "San Jose St",
    1107: "VA Commonwealth",
    1108: "Miami FL",
    1109: "Miami OH",
    1110: "North Carolina",
    1111: "NC Central",
    1112: "San Diego St",
    1113: "S Dakota St",
    1114: "Duke",
}
JOINING_AFTER_2026 = {"West Florida"}


@pytest.fixture
def league(simulated):
    tables = {
        "teams": pd.DataFrame({"TeamID": list(TEAMS), "TeamName": list(TEAMS.values())}),
        "spellings": pd.DataFrame(
            {"TeamNameSpelling": ["buckeyes", "u-m", "um"], "TeamID": [1102, 1103, 1108]}
        ),
        "seeds": pd.DataFrame(
            [
                (2015, "W02", 1108),
                (2016, "W11", 1109),
                (2016, "X05", 1112),
                (2016, "Y15", 1113),
                (2016, "Z01", 1104),
            ],
            columns=["Season", "Seed", "TeamID"],
        ),
    }
    return simulated["men"].edited(lambda name, table: tables.get(name, table))


def match(names, *cells, **context):
    return names.match(pd.Series(cells, dtype=object), **context).fillna(0).tolist()


@pytest.mark.parametrize(
    ("cell", "team"),
    [
        ("OHIO", 1101),
        ("Ohio St.", 1102),
        ("Ohio State 2", 1102),
        ("Ohio\xa0NCAA", 1101),
        ("Michigan State 13**", 1104),
        ("(5) Michigan", 1103),
        ("7Saint Mary's", 1105),
        ("San Jos\xe9 State", 1106),
        ("Miami (OH)", 1109),
        ("Buckeyes", 1102),
        (1104, 1104),
        ("1104.0", 1104),
        ("VCU", 1107),
        ("Virginia Commonwealth", 1107),
    ],
)
def test_spellings_of_one_name_match_exactly(league, cell, team):
    assert match(TeamNames(league), cell) == [team]


@pytest.mark.parametrize(
    ("cell", "team"),
    [
        ("Duke Blue Devils", 1114),
        ("Michigan State Spartans", 1104),
        ("(3) Michigan Wolverines", 1103),
        ("Miami RedHawks", 1109),
        ("Miami Hurricanes", 1108),
        ("North Carolina Central Eagles", 1111),
        ("North Carolina Central", 1111),
        ("SDSU Jackrabbits", 1113),
        ("Ohio Lady Bobcats", 1101),
        ("Michigan Spartans", 0),
        ("Ohio Buckeyes", 0),
        ("Ohio Dominican", 0),
        ("Blue Devils", 0),
    ],
)
def test_a_mascot_counts_only_after_its_own_school(league, cell, team):
    assert match(TeamNames(league), cell) == [team]


def test_the_field_and_the_seed_settle_a_shared_name(league):
    names = TeamNames(league)
    assert match(names, "Miami", "Miami", season=pd.Series([2015, 2016])) == [1108, 1109]
    assert match(names, "SDSU", "15 SDSU", "(5) SDSU", "#5 SDSU", season=2016) == [0, 1113, 1112, 0]
    assert match(names, "SDSU", season=2016, seeds=pd.Series(["Y15"])) == [1113]
    assert match(names, "SDSU", "San Diego St", season=2016) == [1113, 1112]


@pytest.mark.parametrize(("other", "team"), [("Miami OH", 1109), ("Duke", 1114)])
def test_a_table_that_goes_beyond_the_field_keeps_a_names_usual_owner(league, other, team):
    assert match(TeamNames(league), "Miami", other, season=2016) == [1108, team]


def test_one_error_lists_every_unmatched_name_as_an_aliases_file(league):
    games = pd.DataFrame(
        {"A": ["Michigan S", "Duke", "Xyzzy"], "B": ["Ohio", "Dook, NC", "Michigan S"]}
    )
    sheet = mmkit.read_sheet(games, {"A": (), "B": ()})
    with pytest.raises(MmkitError, match="rows 2, 3, 4") as refusal:
        TeamNames(league).ids_of(sheet, ["A", "B"], 2016)
    _, *rows = str(refusal.value).splitlines()
    assert rows == ["Alias,Team", "Michigan S,Michigan St", "Xyzzy,", '"Dook, NC",']
    Path("aliases.csv").write_text("\n".join([*rows[:2], rows[2] + "Ohio St", rows[3] + "Duke"]))
    teams = TeamNames(league, "aliases.csv").ids_of(sheet, ["A", "B"])
    assert teams.to_numpy().tolist() == [[1104, 1101], [1114, 1114], [1102, 1104]]


@pytest.fixture
def lookalikes(simulated):
    """Teams with names that are easily confused. The first five are the 2016 field.

    Ball St alone is the field of 2015.
    """
    names = ["Iowa", "Northern Iowa", "SMU", "Boise St", "Connecticut"]
    names += ["Ball St", "James Madison", "N Illinois", "Michigan", "Fairfield"]
    teams = pd.DataFrame({"TeamID": range(1101, 1111), "TeamName": names})
    labels = ["W09", "W12", "X11", "Y12", "Z02"]
    seeds = pd.DataFrame({"Season": 2016, "Seed": labels, "TeamID": teams.TeamID[:5]})
    seeds.loc[len(seeds)] = [2015, "W01", 1106]
    tables = {"teams": teams, "seeds": seeds}
    return simulated["men"].edited(lambda name, table: tables.get(name, table))


@pytest.mark.parametrize(
    ("name", "others", "guess"),
    [
        # Short words, initials and slips.
        ("No Iowa", [], "Northern Iowa"),
        ("Nrn Iowa Panthers", [], "Northern Iowa"),
        ("JMU", [], "James Madison"),
        ("Univ. of Michigan", [], "Michigan"),
        ("Conneticut", [], "Connecticut"),
        ("North Illinois", [], "N Illinois"),
        # Other schools, and other words.
        ("W Michigan", [], ""),
        ("Iowa Wesleyan", [], ""),
        ("Iona", [], ""),
        ("TMU", [], ""),
        ("Field", [], ""),
        # The field and the seed.
        ("BSU", [], "Boise St"),
        ("BSU", ["Michigan"], ""),
        ("(12) BSU", ["Michigan"], "Boise St"),
        ("(3) No Iowa", [], ""),
        # Who is left unnamed.
        ("BSU", ["Michigan", "Boise St"], "Ball St"),
        ("Mich", ["Michigan"], ""),
        ("Mich", ["Michigan", "Michigan"], "Michigan"),
        ("Storrs", ["Iowa", "Northern Iowa", "SMU", "Boise St"], "Connecticut"),
        ("Storrs", ["Iowa", "Northern Iowa", "SMU"], ""),
        ("Storrs", ["Iowa", "Northern Iowa", "SMU", "Boise St", "Xyzzy"], ""),
        ("Storrs", ["Iowa", "Northern Iowa", "SMU", "Boise St", "Michigan"], ""),
        ("12 Cedar Falls", ["Boise St", "2 Storrs"], "Northern Iowa"),
        ("12 Cedar Falls", [], ""),
    ],
)
def test_a_guess_is_the_right_team_or_none(lookalikes, name, others, guess):
    error = TeamNames(lookalikes).unmatched("file.csv", pd.Series([name, *others]), 2016)
    assert str(error).splitlines()[2] == f"{name},{guess}"


def test_a_suggestion_is_never_a_mere_lookalike(lookalikes):
    names = TeamNames(lookalikes.snapshot(2015))
    assert names.describe("No Iowa") == "'No Iowa' (did you mean Northern Iowa?)"
    assert names.describe("BSU") == "'BSU' (did you mean Ball St or Boise St?)"


def test_an_error_cell_is_no_team_and_an_empty_one_is_none(league):
    games = pd.DataFrame({"A": ["Duke", "#N/A"], "B": [None, "Ohio"]})
    sheet = mmkit.read_sheet(games, {"A": (), "B": ()})
    assert TeamNames(league).ids_of(sheet, ["B"]).B.fillna(0).tolist() == [0, 1101]
    with pytest.raises(MmkitError, match=r"row 3.*#N/A"):
        TeamNames(league).ids_of(sheet, ["A", "B"])


def test_near_matches_are_only_suggested(league):
    names = TeamNames(league)
    assert match(names, "Michigan Stat", "Michigan Tech", "UM", "", None, 3104) == [0] * 6
    assert "did you mean Michigan St" in names.describe("Michigan Stat")


@pytest.mark.parametrize("header", ["Alias,Team\n", "TeamNameSpelling,TeamID\n", ""])
def test_the_users_aliases_come_first(league, header):
    Path("aliases.csv").write_text(header + "Miami,Miami OH\nSparty,1104\nSparty,3104\n")
    assert match(TeamNames(league), "Miami") == [1108]
    assert match(TeamNames(league, "aliases.csv"), "Miami", "sparty 4") == [1109, 1104]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("MSU,Michigan Stat", "did you mean Michigan St"),
        ("X,Ohio\nx,Ohio St", "two teams"),
        ("X,", "which team"),
    ],
)
def test_a_faulty_alias_is_named(league, rows, message):
    Path("aliases.csv").write_text(f"Alias,Team\n{rows}\n")
    with pytest.raises(MmkitError, match=message):
        TeamNames(league, "aliases.csv")


@given(
    st.sampled_from(sorted(TEAMS)),
    st.sampled_from([str.upper, str.lower, str.title]),
    st.integers(1, 16),
)
def test_case_spaces_and_seeds_never_change_the_team(league, team, case, seed):
    assert match(TeamNames(league), f"  {case(TEAMS[team]).replace(' ', '  ')} {seed} ") == [team]


def test_shipped_aliases_agree_with_kaggles_spellings(kaggle):
    shipped = pd.read_csv(Path(mmkit.__file__).parent / "tables" / "aliases.csv")
    for league in kaggle.leagues.values():
        names = TeamNames(league)
        assert match(names, *shipped.Alias) == match(names, *shipped.Team)
    assert 0 not in match(TeamNames(kaggle["men"]), *set(shipped.Team) - JOINING_AFTER_2026)


def test_every_shipped_mascot_leads_to_its_school(kaggle):
    listed = pd.read_csv(Path(mmkit.__file__).parent / "tables" / "mascots.csv")
    listed = listed.assign(Team=listed.Teams.str.split("|")).explode("Team")
    listed = listed[~listed.Team.isin(JOINING_AFTER_2026)]
    names = TeamNames(kaggle["men"])
    teams = match(names, *(listed.Team + " " + listed.Mascot))
    assert [names.names[team] for team in teams] == list(listed.Team)


def test_an_edition_without_spellings_matches_the_same_teams(real_data, kaggle):
    old = TeamNames(mmkit.load_data(real_data / "kaggle" / "2016.zip")["men"])
    lines = pd.read_csv(real_data / "field" / "spreads-2011-2024.csv", header=None)
    picks = pd.concat(map(pd.read_csv, (real_data / "field").glob("espn-picks-*.csv"))).R64
    picks = picks[~picks.str.contains("/")]  # a play-in's two teams share a cell
    picked = picks.str.rsplit("-", n=1).str[0]  # the share follows the name
    cells = pd.concat([lines[1], lines[3], picked])
    teams = match(TeamNames(kaggle["men"]), *cells)
    assert 0 not in teams
    assert match(old, *cells) == [team if team in old.names else 0 for team in teams]
