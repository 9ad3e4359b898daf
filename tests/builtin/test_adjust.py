"""`adjust`: points that the user gives, and injury reports."""

from pathlib import Path
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from forecasts import built_in
from hypothesis import given, settings
from hypothesis import strategies as st
from player_league import SEASON, player_league, star, with_players, without_star

import mmkit
from mmkit import MmkitError
from mmkit.notes import gathering
from mmkit_plugins.features.lineup import RunningRidge

adjust = built_in(mmkit.Postprocessor, "adjust").function
lineup = built_in(mmkit.Feature, "lineup").function

NORMAL = NormalDist(sigma=11)
HERE = {"gender": "men", "season": SEASON}


class Adjuster:
    """Runs `adjust` on even forecasts.

    In a file, {A} and {B} are seeded teams, {O} is not, and {Star} is A's best player.
    """

    def __init__(self, league, day=133):
        self.snapshot = league.snapshot(SEASON, day)
        seeded = league.field(SEASON).teams
        self.a, self.star = star()
        self.b, self.c = np.setdiff1d(seeded, self.a)[:2]
        self.outsider = np.setdiff1d(self.snapshot.teams, seeded)[0]
        self.names = dict(zip("ABO", league.names[[self.a, self.b, self.outsider]], strict=True))
        self.names["Star"] = self.star

    def run(self, text, file="file.csv", features=("strength", "lineup"), **options):
        """The points by which A, B and O move against a team that the file leaves alone."""
        Path(file).write_text(text.format(**self.names), "utf-8")
        teams = [self.a, self.b, self.outsider]
        forecasts = pd.DataFrame({"TeamA": teams, "TeamB": self.c, "Pred": 0.5})
        options["recipe_features"] = features
        with gathering() as self.notes:
            chances = adjust(forecasts, pd.DataFrame(), self.snapshot, file, **options)
        return [NORMAL.inv_cdf(chance) for chance in chances]

    def star_moves(self, status, **options):
        return self.run(f"Player,Team,Status\n{{Star}},{{A}},{status}\n", **HERE, **options)[0]


@pytest.fixture(scope="module")
def men():
    return Adjuster(player_league())


@pytest.fixture(scope="module")
def no_players():
    return Adjuster(with_players(lambda rows: rows[:0]))


def test_points_add_up(no_players):
    moves = no_players.run("Team,Points\n{A},-3\n{A},-2.5\n{B},+2\n", **HERE)
    assert moves == pytest.approx([-5.5, 2, 0])


def test_half_the_sigma_makes_a_point_worth_twice_as_much(no_players):
    assert no_players.run("Team,Points\n{A},-3\n", sigma=5.5, **HERE)[0] == pytest.approx(-6)


def test_a_team_gains_as_much_on_either_side_of_a_pair(men):
    forecasts = pd.DataFrame(
        {"TeamA": [men.a, men.b], "TeamB": [men.b, men.a], "Pred": NORMAL.cdf(4)}
    )
    table = pd.DataFrame({"Team": [men.a], "Points": [3]})
    chances = adjust(forecasts, None, men.snapshot, table, **HERE)
    assert chances == pytest.approx([NORMAL.cdf(7), NORMAL.cdf(1)])


@pytest.mark.parametrize("text", ["Team,Points\n{O},-3\n", "Team,Player,Status\n{O},Any One,Out\n"])
def test_a_team_outside_the_field_is_named(men, text):
    assert men.run(text, **HERE) == [0, 0, 0]
    assert f"row 2 ({men.names['O']}): outside the men's 2007 field" in men.notes.notices[0]


def test_before_the_seeds_any_team_can_be_adjusted():
    men = Adjuster(player_league(), day=100)
    assert men.run("Team,Points\n{O},-3\n", **HERE) == pytest.approx([0, 0, -3])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Team,Points\nAlderbrok,1\n", "(?s)row 2.*Alderbrok,Alderbrook"),
        ("Team,Points\n{A},-2,5\n", "decimal commas"),
        ("Team,Points\n{A},-300\n", "row 2: .* would move by -300.0 points"),
        ("Team,Points\n{A},-12\n{B},-12\n{A},-12\n", "rows 2, 4: .* would move by -24.0 points"),
        ("Team,Points\n{A},21\n", r"would move by \+21.0 points"),
        (
            "Team,Player,Status,Points\n{A},{Star},Out,\n{A},,,-19.9\n",
            "rows 2, 3: .* would move by -2",
        ),
        ("Team,Points\n{A},-5%\n", "not a percentage"),
        ("Player,Team,Injury,PTS\nAny One,{A},Wrist (out),11.4\n", "an absence cannot add Points"),
        ("Player,Team,Points\nAny One,{A},11.4\n", "an absence cannot add Points"),
        ("Team,Injury,Points\n{A},Wrist,3\n", "an absence cannot add Points"),
        ("Team,Chance,Points\n{A},0.2,3\n", "an absence cannot add Points"),
        ("Team,Player,Status,PTS\n{A},Any One,Probable,9\n", "an absence cannot add Points"),
        ("Team,Player,Status,Points\n{A},Any One,Sore,-2\n", "Status must be.*Sore"),
        ("Team,Player,Chance,Points\n{A},Any One,30,-2\n", "between 0 and 1"),
        ("Team,Player,Points\n{A},Any One,-2\n{A},any one,-3\n", "rows 2, 3: one player has two"),
        ("Team,Player,Status,Points\n{A},{Star},Out,\n{A},{Star},Out,-3\n", "one player has two"),
        ("Team,Points\n{A},\n", "Points needs a number"),
        ("Team,Points\n{A},#N/A\n", "row 2"),
        ("Team,Delta\n{A},1\n", "no column for Points"),
        ("Team,Player\n{A},{Star}\n", "no column for Status or Chance or Points"),
        ("Team,Player,Status\n{A},{Star},Sore\n", "Status must be.*Sore"),
        ("Team,Player,Status\n{A},,Out\n", "needs a Player"),
        ("Team,Player,Chance\n{A},{Star},30\n", "between 0 and 1"),
        (
            "Team,Player,Status\n{A},{Star},Out\n{A},{Star},Probable\n",
            "rows 2, 3: one player has two",
        ),
        ("Team,Player,Status,PTS\n{A},{Star},Out,15.2\n", "an absence cannot add Points"),
    ],
)
def test_mistakes_in_a_file_are_named(men, text, message):
    with pytest.raises(MmkitError, match=message):
        men.run(text, **HERE)


def test_a_team_needs_five_players(men):
    rows = men.snapshot.table("players")
    six = rows["Name"][rows.TeamID == men.a].unique()[:6]
    with pytest.raises(MmkitError, match="fewer than five"):
        men.run("Team,Player,Status\n" + "".join(f"{{A}},{name},Out\n" for name in six), **HERE)


def test_points_never_reach_the_wrong_gender_or_season(men):
    text = "Team,Points\n{A},-3\n"
    with pytest.raises(MmkitError, match="men or women"):
        men.run(text, season=SEASON)
    assert men.run(text, gender="men")[0] == pytest.approx(-3)  # the data's latest season
    with pytest.raises(MmkitError, match="which season"):
        adjust(None, None, player_league().snapshot(SEASON - 1), "file.csv", gender="men")
    assert men.run(text, gender="women", season=SEASON)[0] == 0
    assert men.run(text, gender="men", season=2006)[0] == 0
    assert men.run("Team,Points,Gender,Season\n{A},-3,W,2007\n{A},-3,M,2006\n")[0] == 0
    assert men.run(f"Team,Points\n{men.a},-3\n", season=SEASON)[0] == pytest.approx(-3)


def test_without_players_a_report_is_refused_for_that_reason(no_players):
    text = "Player,Team,Pos,Status\n{Star},{A},F,Out\n"
    with pytest.raises(MmkitError, match=r"^The data has no men's players.*--source espn"):
        no_players.run(text)
    assert no_players.run(text, gender="women", season=SEASON)[0] == 0
    assert no_players.run(text, file="injuries-2006.csv")[0] == 0


def test_a_status_is_a_chance_of_playing(men):
    out = men.star_moves("Out For Season")
    doubtful = men.star_moves("DOUBTFUL")
    toss_up = men.star_moves("Game Time Decision")
    probable = men.star_moves("Probable - ankle")
    fit = men.star_moves("Available")
    assert -8 < out < doubtful < toss_up < probable < 0 < fit < 1
    assert toss_up == pytest.approx((out + fit) / 2, rel=0.15)
    assert men.star_moves("Day-To-Day") == men.star_moves("GTD") == toss_up
    assert men.run("Player,Team,Status,Chance\n{Star},{A},Out,50%\n", **HERE)[0] == toss_up


def test_the_notice_says_who_is_missing_and_at_what_cost(men):
    fit = men.star_moves("Available")
    out = men.star_moves("Out")
    assert men.notes.notices == [
        f"file.csv: {men.names['A']} moves by {out:.1f} points. "
        f"{men.star} (Out) costs {fit - out:.1f}, where the forecast had {fit:.1f}."
    ]


def test_an_absence_is_counted_once(men):
    fresh = men.star_moves("Out")
    recent = Adjuster(without_star(3))
    old = Adjuster(without_star(24))
    in_lineup = (lineup(recent.snapshot) - lineup(men.snapshot))[men.a]
    assert in_lineup < fresh / 3 < recent.star_moves("Out") < 0
    assert recent.star_moves("Out", features=["strength"]) < 0.6 * fresh
    assert abs(old.star_moves("Out", features=["strength"])) < 0.25 * abs(fresh)
    assert recent.star_moves("Available") > 0.3 * abs(fresh)


def test_names_are_read_as_people_write_them():
    _, name = star()
    renaming = {"Name": {name: "D'Andr\xe9 Van-Dyke Jr."}}
    men = Adjuster(with_players(lambda rows: rows.replace(renaming)))
    forms = [
        "D'Andr\xe9 Van-Dyke Jr.",
        "dandre van dyke",
        '"Van-Dyke, Jr., D\u2019Andre"',
        "D. Van-Dyke",
    ]
    [move] = {men.run(f"Player,Team,Status\n{form},{{A}},Out\n", **HERE)[0] for form in forms}
    assert move < 0


def test_unmatched_players_are_named_and_never_guessed(men):
    with pytest.raises(mmkit.MmkitError, match=f"row 2.*probably {men.star}"):
        men.run("Player,Team,Status\n{Star}x,{A},Out\n", **HERE)

    moves = men.run("Player,Team,Status\n{Star}-Jones,{A},Out\n{Star},{B},Out\n", **HERE)
    assert moves == [0, 0, 0]
    [warning] = men.notes.warnings
    assert f"row 2; did you mean {men.star}?" in warning
    assert f"{men.star} ({men.names['B']}, row 3" in warning


def test_a_downloaded_report_needs_no_gender_or_year(men):
    header = "\ufeffPlayer,Team,Year,Injury,Status,Est. Return\n"
    assert men.run(header + "{Star},{A},Jr.,Knee,Out,\n" * 2)[0] == men.star_moves("Out")
    assert men.run(header + "Some One,{A},Sr.,Knee,Out,\n", file="report-2007.csv")[0] == 0
    assert "(Some One, " in men.notes.notices[0]


def test_the_users_points_replace_a_players_value(men):
    moves = men.run(
        "Team,Player,Status,Points\n{A},{Star},Out,\n{B},Any One,Out,-2\n{A},,,1\n", **HERE
    )
    assert moves == pytest.approx([men.star_moves("Out") + 1, -2, 0])


def test_a_report_reaches_the_entry_and_knows_its_recipe():
    league = without_star(3)
    men = Adjuster(league)
    data = mmkit.Dataset("simulated", {"men": league})
    Path("report-2007.csv").write_text(f"Player,Team,Status\n{men.star},{men.names['A']},Out\n")
    post = 'models = ["ridge"]\npost = [{ name = "adjust", file = "report-2007.csv" }]\n'
    for features in (["strength"], ["strength", "lineup"]):
        Path("mine.toml").write_text(f"features = {features}\n{post}")
        run = mmkit.forecast(SEASON, data, "mine.toml", gender="men")
        move = men.star_moves("Out", features=features)
        assert any(f"moves by {move:.1f} points. {men.star} (Out)" in line for line in run.notices)


def test_a_player_who_has_not_played_changes_nothing():
    def listed(rows):
        _, name = star()
        unused = rows[rows["Name"] == name].assign(PlayerID=0, Name="Red Shirt", Minutes=0.0)
        return pd.concat([rows, unused])

    men = Adjuster(with_players(listed))
    assert men.run("Player,Team,Status\nRed Shirt,{A},Out\n", **HERE)[0] == 0
    assert "Red Shirt (Out) has not played this season" in men.notes.notices[0]


@pytest.mark.parametrize(
    ("columns", "cells", "move"),
    [
        ("Status", "Available", 0),
        ("Status", "Probable", -1),
        ("Status", "Questionable", -2),
        ("Status", "D-T-D", -2),
        ("Status", "Doubtful", -3),
        ("Status", "Out", -4),
        ("Status", "", -4),
        ("Chance", "90%", -0.4),
        ("Chance of playing", "0.25", -3),
        ("Status,Chance", "Doubtful,0.4", -2.4),
        ("Status,Chance", "Probable,", -1),
    ],
)
def test_points_count_as_far_as_the_player_is_likely_to_be_missing(
    no_players, columns, cells, move
):
    text = f"Team,Player,Points,{columns}\n{{A}},Any One,-4,{cells}\n"
    assert no_players.run(text, **HERE) == pytest.approx([move, 0, 0])


def test_each_teams_total_is_listed_with_its_parts(no_players):
    rows = "{A},Ann,Available,-4\n{B},,,20\n{A},Bea,Probable,-2\n{A},Cat,,-1\n"
    no_players.run("Team,Player,Status,Points\n" + rows, **HERE)
    assert no_players.notes.notices == [
        f"file.csv: {no_players.names['A']} moves by -1.5 points. "
        "Ann (Available) costs 0.0 of 4.0; Bea (Probable) costs 0.5 of 2.0; Cat gives -1.0.",
        f"file.csv: {no_players.names['B']} moves by +20.0 points. Row 3 gives +20.0.",
    ]


def test_a_player_counts_once_by_the_latest_news_in_time(no_players):
    rows = [
        "{A},Ann Guard,Out,-4,3/12",
        "{A},Ann Guard,Probable,-4,3/15",
        "{A},ANN GUARD,Probable,-4,3/15",
        "{A},Ann Guard,Available,-4,3/25",
        "{B},Ann Guard,Out,-4,3/12",
    ]
    moves = no_players.run("\n".join(["Team,Player,Status,Points,Date", *rows]), **HERE)
    assert moves == pytest.approx([-1, -4, 0])
    said = " ".join(no_players.notes.notices)
    assert "row 2 (Ann Guard): the player has later news" in said
    assert "row 4 (ANN GUARD): an earlier row says the same" in said


def test_a_report_from_before_the_players_last_game_is_left_out(men):
    games = men.snapshot.games
    last_day = games.DayNum[(games.WTeamID == men.a) | (games.LTeamID == men.a)].max()
    last_game = pd.Timestamp(mmkit.day_zero(2007)) + pd.Timedelta(days=last_day)
    text = "Player,Team,Status,Updated\n{Star},{A},Out,"
    assert men.run(f"{text}{last_game:%F}", **HERE)[0] == men.star_moves("Out")
    assert men.run(f"{text}{last_game - pd.Timedelta(days=1):%F}", **HERE)[0] == 0
    assert "the player has played since" in men.notes.notices[0]


def test_a_files_name_dates_no_row_of_a_table_with_dates(men):
    """Not even when every row with a date has been left out."""
    text = "Player,Team,Status,Updated\n{Star},{A},Out,\nAny One,{B},Out,2006-11-20\n"
    assert men.run(text, file="report-2006-12-01.csv", **HERE)[0] == men.star_moves("Out")


def squad(men, team):
    """The team's players, those with the most minutes first."""
    rows = men.snapshot.table("players")
    minutes = rows[rows.TeamID == team].groupby("Name").Minutes.sum()
    return minutes.sort_values(ascending=False).index.tolist()


def test_a_player_whom_the_fit_calls_harmful_is_worth_nothing(men, monkeypatch):
    fitted = RunningRidge.fit
    monkeypatch.setattr(RunningRidge, "fit", lambda evidence: -fitted(evidence))
    for status in ("Available", "Doubtful", "Out"):
        assert men.star_moves(status) == 0
    assert "(Out) is rated no better than the substitutes" in men.notes.notices[0]


def test_no_real_players_absence_helps_her_team(real_women):
    snapshot = real_women.snapshot(2024)
    players = snapshot.table("players")[["TeamID", "Name"]].drop_duplicates()
    players = players[players.TeamID.isin(snapshot.field.teams)].assign(Status="Out")
    forecasts = pd.DataFrame({"TeamA": snapshot.field.teams, "TeamB": 0, "Pred": 0.5})
    for _, one_of_each_team in players.groupby(players.groupby("TeamID").cumcount()):
        assert adjust(forecasts, None, snapshot, one_of_each_team, season=2024).max() <= 0.5


@settings(max_examples=8)
@given(st.lists(st.integers(0, 7), min_size=2, max_size=3, unique=True))
def test_several_absences_never_help_and_their_order_changes_nothing(men, places):
    rows = [f"{{B}},{squad(men, men.b)[place]},Out" for place in places]
    move = men.run("\n".join(["Team,Player,Status", *rows]), **HERE)[1]
    assert move <= 0
    backwards = men.run("\n".join(["Team,Player,Status", *rows[::-1]]), **HERE)[1]
    assert backwards == pytest.approx(move)


def test_an_absurd_move_is_refused_when_it_was_valued_for_the_user(men, monkeypatch):
    fitted = RunningRidge.fit
    monkeypatch.setattr(RunningRidge, "fit", lambda evidence: 30 * fitted(evidence))
    with pytest.raises(MmkitError, match=f"row 2: {men.names['A']} would move by -"):
        men.star_moves("Out")


@pytest.mark.parametrize(
    ("columns", "cells"),
    [
        ("Injured Player,Notes,PTS", "Al B,out,11.4"),
        ("Player Out,PTS", "Al B,11.4"),
        ("Starter,Notes,Points", "Al B,out,3"),
        ("Injuries,Points", "Al B,3"),
        ("Name,Points", "Al Bee,3"),
        ("Name,Points", "Bee,11.4"),
        ("Name,PTS", "bee,3"),
    ],
)
def test_an_absence_adds_no_points_under_any_heading(no_players, columns, cells):
    with pytest.raises(MmkitError, match="an absence cannot add Points"):
        no_players.run(f"Team,{columns}\n{{A}},{cells}\n", **HERE)


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("Name", "hot streak"),
        ("Notes", "healthy"),
        ("Notes", "out of a slump"),
        ("Notes", "their rival's star is out"),
        ("Injuries", "none"),
        ("Opponent injuries", "Al B"),
        ("Bid status", "At large"),
        ("Division", "D-I"),
    ],
)
def test_a_team_may_gain_for_a_stated_reason(no_players, column, cell):
    assert no_players.run(f"Team,{column},Points\n{{A}},{cell},2\n", **HERE)[0] == pytest.approx(2)


@pytest.mark.parametrize(
    ("columns", "cells", "move"),
    [
        ("Player Status", "Probable", -1),
        ("Status (3/18)", "Probable", -1),
        ("Game Designation", "Probable", -1),
        ("Report Status", "Available", 0),
        ("Avail", "Available", 0),
        ("Outlook", "Available", 0),
        ("Update", "Available", 0),
        ("Play %", "90%", -0.4),
        ("Play Probability", "90%", -0.4),
        ("% to play", "90%", -0.4),
        ("P(play)", "90%", -0.4),
        ("Play %", "90", -0.4),
        ("Chance Out", "90%", -3.6),
        ("Playing time %", "90%", -4),
        ("Playing?", "Yes", 0),
        ("Report Status", "Q", -2),
        ("Injury", "Wrist (probable)", -1),
        ("Injury", "Probable ACL tear", -4),
        ("Notes", "Knee - day-to-day", -2),
        ("Notes", "He is doubtful for Thursday", -3),
        ("Status,Notes", "Out,Questionable", -4),
        ("Status,Notes", ",Questionable", -2),
    ],
)
def test_a_status_or_chance_counts_wherever_it_is_written(no_players, columns, cells, move):
    text = f"Team,Player,Points,{columns}\n{{A}},Any One,-4,{cells}\n"
    assert no_players.run(text, **HERE)[0] == pytest.approx(move)


@pytest.mark.parametrize(
    "note", ["Not cleared", "Hopes to be available", "Out for Thursday; probable Saturday"]
)
def test_an_unclear_note_is_named_and_the_points_stand(no_players, note):
    text = f"Team,Player,Points,Notes\n{{A}},Any One,-4,{note}\n"
    assert no_players.run(text, **HERE)[0] == pytest.approx(-4)
    assert "row 2: its notes give no clear status" in no_players.notes.warnings[0]


def test_a_report_is_valued_by_the_status_in_its_notes(men):
    text = "Team,Injured Player,Injury\n{A},{Star},Wrist (doubtful)\n"
    assert men.run(text, **HERE)[0] == men.star_moves("Doubtful")


@pytest.mark.parametrize(
    ("columns", "cells", "message"),
    [
        ("Status,Probability", "Out,100%", "contradicts the Status"),
        ("Status,Play %", "Probable,25", "contradicts the Status"),
        ("Status (3/17),Status (3/18)", "Out,Probable", "may each be the Status"),
    ],
)
def test_a_row_that_says_two_things_is_refused(no_players, columns, cells, message):
    with pytest.raises(MmkitError, match=message):
        no_players.run(f"Team,Player,Points,{columns}\n{{A}},Any One,-4,{cells}\n", **HERE)


@pytest.mark.parametrize("short", ["A. Guard", "Guard", '"Guard, A."', "Ann Guard (G)"])
def test_a_player_counts_once_however_the_name_is_written(no_players, short):
    text = f"Team,Player,Status,Points\n{{A}},Ann Guard,Out,-4\n{{A}},{short},Out,"
    assert no_players.run(text + "-4\n", **HERE)[0] == pytest.approx(-4)
    with pytest.raises(MmkitError, match="rows 2, 3: one player has two"):
        no_players.run(text + "\n", **HERE)


def test_sisters_are_two_players(no_players):
    text = "Team,Player,Points\n{A},Ann Guard,-2\n{A},Amy Guard,-2\n"
    assert no_players.run(text, **HERE)[0] == pytest.approx(-4)


def test_a_conferences_report_is_read(men):
    text = "Player,Team,Status\nG/F #21 {Star},{A},Out\nG #3 Any One,{B},Exempt\n"
    assert men.run(text, **HERE) == [men.star_moves("Out"), 0, 0]
    men.run(text, **HERE)
    assert "row 3 (G #3 Any One" in men.notes.notices[0]
    assert not men.notes.warnings


def test_an_unknown_team_in_a_report_stops_nothing_unless_it_may_be_seeded(no_players):
    text = "Player,Team,Status,Points\nAny One,{A},Out,-2\n"
    assert no_players.run(text + "No One,Slippery Rock,Out,-1\n", **HERE)[0] == pytest.approx(-2)
    assert "Slippery Rock (row 3)" in no_players.notes.warnings[0]
    with pytest.raises(MmkitError, match="no men's team is called"):
        no_players.run(text + "No One,{B} Wolves,Out,-1\n", **HERE)


def test_a_real_sites_report_is_read(real_data, kaggle):
    forecasts = pd.DataFrame({"TeamA": [1181, 1388], "TeamB": 1276, "Pred": 0.5})
    file = real_data / "cases/0.2/injury-site-men-2026.csv"
    chances = adjust(forecasts, pd.DataFrame(), kaggle["men"].snapshot(2026), file)
    assert [NORMAL.inv_cdf(chance) for chance in chances] == pytest.approx([-1.5, -2])


def test_a_report_of_initials_shows_whose_it_is(men):
    first_name, surname = men.star.split(maxsplit=1)
    text = f"Team,Player,Status\n{{A}},{first_name[0]}. {surname},Out\n"
    assert men.run(text, season=SEASON)[0] == men.star_moves("Out")


def test_a_report_may_name_a_team_once_and_list_those_that_miss_nobody(men):
    text = "Team,Player,Status\n{B},No injuries to report,\n{A},None,\n,4 {Star},Out\n"
    assert men.run(text, **HERE)[:2] == [men.star_moves("Out"), 0]


def test_own_points_replace_the_cost_of_an_absence_that_the_forecast_has(men):
    text = "Team,Player,Status,Points\n{A},{Star},Out,-6\n"
    absent = Adjuster(without_star(3))
    # Listing the player as back undoes exactly what the forecast had counted.
    counted = absent.star_moves("Available")
    assert counted > 1
    assert absent.run(text, **HERE)[0] == pytest.approx(-6 + counted)
    assert f"where the forecast had a cost of {counted:.1f}" in absent.notes.notices[0]
    assert absent.run(text, features=["strength"], **HERE)[0] == pytest.approx(-6)
    assert men.run(text, **HERE)[0] == pytest.approx(-6)
