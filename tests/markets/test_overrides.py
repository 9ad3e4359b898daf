from pathlib import Path

import pandas as pd
import pytest
from forecasts import built_in
from market_files import HERE, Tournament

import mmkit
from mmkit import MmkitError

odds = built_in(mmkit.Postprocessor, "odds").function
override = built_in(mmkit.Postprocessor, "override").function


@pytest.fixture
def men(simulated):
    return Tournament(simulated["men"])


def test_overrides_fix_a_game_or_a_champion(men):
    chance = men.run(override, "Winner,Loser,Chance\n{W01},,\n{W15},{W02},80%\n", **HERE)
    assert (chance("W01", "Z01"), chance("W02", "W01")) == (1, 0)
    assert chance("W15", "W02") == pytest.approx(0.8)
    assert men.changed == 67 + 1
    assert "row 2 has no Chance" in men.said


def test_a_champions_chance_holds_on_either_side_of_a_pair(men):
    seed = men.field.labels[sorted(men.field.teams)[30]]
    chance = men.run(override, f"Winner,Chance\n{{{seed}}},90%\n", **HERE)
    assert [chance(seed, other) for other in men.ids if other != seed] == pytest.approx([0.9] * 67)


def test_a_data_frame_serves_as_a_file(men):
    table = pd.DataFrame({"Winner": [men.ids["W15"]], "Loser": [men.ids["W02"]]})
    assert men.run_on(override, table, season=2016)("W15", "W02") == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Winner\n{W01}\n{X01}\n", "only one row"),
        ("Winner,Loser\n{W01},{W02}\n{W02},{W01}\n", "fixed twice"),
        ("Winner,Loser\n{W01},\n{W02},{W01}\n", "champion loses"),
        ("Winner,Loser,Chance\n{W01},,\n{W01},{W02},0.2\n", "champion loses"),
        ("Winner,Loser,Chance\n{W01},{W02},80\n", "between 0 and 1"),
        ("Winner,Loser,Chance\n{W01},{W02},0.6\n{X01},{X02},\n", "row 3: other rows have a Chance"),
        (
            "Winner,Loser,Chance\n{W01},{W02},n/a\n{X01},{X02},0.6\n",
            "row 2: other rows have a Chance",
        ),
        ("Winner,Beats\n{W01},{W02}\n", "@Loser=Beats"),
        ("Winner,Loser\n{W01},{OUT}\n", "row 2: a team is not in"),
        ("Winner,Loser\n,{W01}\n", "row 2: Winner needs a team"),
        ("Winner,Loser\nAlderbrok,Nowhere\n", "'Alderbrok', 'Nowhere'"),
        ("Winner,Loser,Chance\n{W01},{W02},#N/A\n", "row 2: Chance holds a spreadsheet's error"),
        ("Winner,Loser,Chance\n{W01},#N/A,0.6\n", "row 2: Loser holds a spreadsheet's error"),
        ("Winner,Loser,Odds\n{W01},{W02},-150\n", "Odds but no Chance"),
        ("Winner,Loser,Share\n{W01},{W02},#REF!\n", "Share but no Chance"),
    ],
)
def test_mistakes_in_overrides_are_named(men, text, message):
    with pytest.raises(MmkitError, match=message):
        men.run(override, text, **HERE)


@pytest.mark.parametrize(
    ("step", "header", "row"),
    [
        (override, "Winner", "{W02}"),
        (odds, "Team,Opponent,Spread", "{W02},{W15},-3"),
        (odds, "Team,Chance", "{W02},0.1"),
    ],
)
def test_a_file_never_reaches_the_wrong_gender_or_season(men, step, header, row):
    text = f"{header}\n{row}\n"
    with pytest.raises(MmkitError, match="men or women"):
        men.run(step, text, season=2016)
    with pytest.raises(MmkitError, match="which season"):
        men.run(step, text, gender="men")
    for elsewhere, options in [
        (text, {"gender": "women", "season": 2016}),
        (text, {"gender": "men", "season": 2015}),
        (f"{header},Gender,Season\n{row},W,2016\n{row},M,2014\n", {}),
        (text.format(W02=70001, W15=70002), {"season": 2016}),
    ]:
        men.run(step, elsewhere, **options)
        assert men.changed == 0
    men.run(step, text.format(**men.ids), season=2016)
    assert men.changed > 0


@pytest.mark.parametrize(
    ("step", "text"),
    [
        ("override", "Winner\n{W02}\n"),
        ("odds", "Team,Chance\n{W02},10%\n"),
        ("adjust", "Team,Points\n{W02},-3\n"),
    ],
)
def test_a_file_that_names_no_gender_is_the_runs(small, step, text):
    def changed(file, gender):
        Path(file).write_text(text.format(**Tournament(small["men"]).names))
        run = mmkit.forecast(2016, small, gender=gender, post=[{"name": step, "file": file}])
        return [part.gender for part in run.season_runs if len(part.changes[0].rows)]

    assert changed("tips2016.csv", "men") == ["men"]
    assert changed("mensTips2016.csv", "both") == ["men"]
    assert changed("womensTips2016.csv", "men") == []
    with pytest.raises(MmkitError, match="men or women"):
        changed("tips2016.csv", "both")
