import pandas as pd
import pytest

import mmkit


@pytest.fixture(scope="module")
def february(small):
    def undrawn(name, table):
        return table[table.Season < 2016] if name in ("seeds", "slots", "tourney_games") else table

    return mmkit.Dataset("February", {"men": small["men"].edited(undrawn)})


@pytest.fixture
def typed(small):
    seeds = small["men"].table("seeds", 2016)
    regions = seeds.Seed.str[0].map({"W": "East", "X": "West", "Y": "Midwest", "Z": "South"})
    names = seeds.TeamID.map(small["men"].names)
    return pd.DataFrame({"Region": regions, "Seed": seeds.Seed.str[1:], "Team": names})


def with_first(column, value):
    return lambda table: table.assign(**{column: table[column].mask(table.index == 0, value)})


def test_a_typed_field_gives_a_bracket_before_selection_sunday(small, february, typed):
    typed.to_csv("field.csv", index=False)
    true = small["men"].field(2016)
    for given in ("field.csv", typed.sort_values("Seed", kind="stable")):
        data = mmkit.load_data([february, given])
        field = data["men"].field(2016)
        assert field.labels.str[:3].to_dict() == true.labels.str[:3].to_dict()
        assert "East meets West, and Midwest meets South" in data.notes.notices[0]
        assert not data.notes.routine
        again = mmkit.load_data([february, *data.paths])
        assert again["men"].fingerprint == data["men"].fingerprint
    assert data["men"].snapshot(2016, 131).field is None


def test_a_what_if_replaces_the_real_field_and_its_results(small, typed):
    typed["Gender"] = "men"
    assert mmkit.load_data([small, typed])["men"] is small["men"]
    typed.loc[[0, 1], "Team"] = typed.Team[[1, 0]].tolist()
    data = mmkit.load_data([small, typed])
    assert data["men"].field(2016).seeds["W01"] == small["men"].field(2016).seeds["W02"]
    assert data["men"].tournaments[-1] == 2015
    assert data.notes.warnings[0].startswith("WHAT IF")


def test_a_field_left_in_the_data_folder_is_not_used(small, typed):
    folder = mmkit.write_data(small, "league")
    another = typed.assign(Gender="men", Team=typed.Team[::-1].tolist())
    another.to_csv(folder / "field.csv", index=False)
    assert mmkit.load_data(folder)["men"].field(2016).seeds == small["men"].field(2016).seeds


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: t[1:], "East has 0 teams seeded 1"),
        (lambda t: with_first("Team", t.Team[1])(t), "rows 2, 3: a team is listed twice"),
        (with_first("Seed", "17"), "row 2: a seed is a number from 1 to 16"),
        (with_first("Region", "Eats"), "four regions are needed"),
        (with_first("Team", "Atlantis"), "Atlantis"),
        (lambda t: t.drop(columns="Seed"), "no column for Seed"),
        (lambda t: t.assign(Gender="women"), "no women's games"),
    ],
)
def test_a_faulty_field_is_refused_with_its_cause(february, typed, change, cause):
    change(typed).to_csv("field.csv", index=False)
    with pytest.raises(mmkit.MmkitError, match=cause):
        mmkit.load_data([february, "field.csv"])
