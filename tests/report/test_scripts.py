"""What a page's scripts work out or draw, held to Python's answers."""

import numpy as np
import pandas as pd
import pytest
from forecasts import by_seed, without

import mmkit
from mmkit.report.words import percent
from mmkit.tables.name_index import _packaged

pytestmark = pytest.mark.slow


def rows_of(page, selector):
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    return page.locator(f"{selector} tbody tr").evaluate_all(cells)


def assert_same_chances(page, bracket):
    """Those in the table of teams, for the last five rounds."""
    values = (
        "rows => rows.map(row => [row.id, ...[...row.cells].slice(-5).map(c => +c.dataset.value)])"
    )
    rows = page.locator(".teams tbody tr").evaluate_all(values)
    shown = {int(row[0].removeprefix("team-")): row[1:] for row in rows}
    expected = bracket.advancement.iloc[:, -5:]
    assert np.array([shown[team] for team in expected.index]) == pytest.approx(expected, abs=1e-5)


def pick(page, bracket, team, stage):
    label = f"{bracket.names[team]} ({bracket.seeding.Seed[team]})"
    page.get_by_label("Team to follow").select_option(label=label)
    page.locator(".rounds").get_by_role("button").filter(has_text=stage).first.click()


def unplayed(data, pairing_known):
    league = without(data, lambda table: table.Season == 2027)["men"]

    def edit(name, table):
        if name != "slots" or pairing_known:
            return table
        return table[(table.Season < 2027) | ~table.Slot.str.match("R[56]")]

    return mmkit.Dataset("edited", {"men": league.edited(edit)})


@pytest.mark.parametrize("pairing_known", [True, False])
def test_picks_change_the_odds_as_won_does_and_can_be_undone(opened, simulated, pairing_known):
    data = unplayed(simulated, pairing_known)
    forecast = by_seed(data, 2027)
    seeds = data["men"].field(2027).seeds
    given = [f"{seeds['Y09']}:1"]

    def python(*won):
        wins = [f"{seeds[seed]}:{round_}" for seed, round_ in won]
        return mmkit.bracket(forecast, data, won=[*given, *wins])

    bracket = python()
    assert bracket.tree.field.final_four_known == pairing_known
    page = opened(bracket)
    assert_same_chances(page, bracket)

    pick(page, bracket, seeds["W16b"], "Elite 8")
    pick(page, bracket, seeds["X02"], "Final 4")
    assert_same_chances(page, python(("W16b", 3), ("X02", 4)))
    assert page.locator("[data-slot=R3W1] b").inner_text() == bracket.names[seeds["W16b"]]

    # A pick that contradicts an earlier one takes its place, from their game on.
    pick(page, bracket, seeds["W08"], "Sweet 16")
    assert_same_chances(page, python(("W16b", 1), ("W08", 2), ("X02", 4)))

    page.get_by_role("button", name="Undo").click()
    assert_same_chances(page, python(("W16b", 3), ("X02", 4)))
    page.get_by_role("button", name="Clear picks").click()
    assert_same_chances(page, bracket)

    # A team that has lost cannot be picked, nor a semi-final whose teams are in doubt.
    for seed, stage, allowed in [("Y08", 2, False), ("Z01", -1, pairing_known)]:
        page.locator(f"[data-slot={seed}]").click()
        assert page.locator(".rounds button").nth(stage).is_enabled() == allowed


def test_the_bracket_follows_a_team_and_picks_it_by_keyboard_alone(opened, simulated):
    bracket = mmkit.bracket(by_seed(simulated, 2016), simulated)
    team = bracket.tree.field.seeds["W12"]
    page = opened(bracket)
    last_game = page.locator("[data-slot=R4W1]")
    place = last_game.bounding_box()

    page.locator("[data-slot=W12]").focus()
    page.keyboard.press("Enter")
    chances = bracket.advancement.loc[team].iloc[-6:]
    assert page.locator(".rounds b:visible").all_inner_texts() == list(map(percent, chances))
    assert set(page.locator(".followed b").all_inner_texts()) == {bracket.names[team]}
    assert last_game.bounding_box()["height"] == place["height"]

    last_game.focus()
    page.keyboard.press("Enter")
    assert page.locator(".picked").count() == 4
    page.keyboard.press("Enter")
    assert page.locator(".picked").count() == 3
    page.keyboard.press("Escape")
    assert page.locator(".followed").count() == 0


def test_any_game_and_any_season_read_as_explain_has_them(opened, small):
    field = small["women"].field(2016)
    host, guest, far = (field.seeds[seed] for seed in ("W04", "W13", "Z02"))
    outsider = int(small["women"].names.index.difference(field.teams)[0])
    hurt = pd.DataFrame({"Season": [2016], "Team": host, "Player": "Ann Guard", "Points": -4})
    options = {"gender": "women", "post": [{"name": "adjust", "file": hurt}, "temperature"]}
    page = opened(mmkit.forecast(2016, small, format="all-pairs", **options))

    reasons = set()
    for teams in [(host, guest), (guest, host), (far, host), (outsider, far)]:
        found = mmkit.explain(*teams, season=2016, data=small, **options)
        page.evaluate(f"location.hash = 'head-to-head-{teams[0]}-{teams[1]}'")
        page.get_by_role("link", name=found.ratings.Team.iloc[0], exact=True).wait_for()
        chances = [percent(found.chance), percent(1 - found.chance)]
        assert page.locator(".chances b").all_inner_texts() == chances
        assert page.locator(".margin").inner_text().split(". ")[0] in str(found)

        in_terminal = [" ".join(line.split()) for line in str(found).splitlines()]
        for row in rows_of(page, ".game-explorer"):
            assert " ".join(row).strip() in in_terminal
            reasons.add(row[0])
    assert reasons > {"Expected in November", "Home court", "Injuries and your adjustments"}

    page.get_by_label("Opponent").fill("Hogwarts")
    assert "No women's team" in page.locator(".game-explorer").inner_text()
    page.get_by_label("Opponent").fill(small["women"].names[host].upper())
    page.get_by_role("link", name=small["women"].names[host], exact=True).click()
    assert "Ann Guard gives -4.0" in page.locator(".season-explorer").inner_text()
    assert f"Round of 64: beat {small['women'].names[guest]}" in page.inner_text(".season-explorer")
    expected = []
    for game in mmkit.explain(host, season=2016, data=small, **options).games.itertuples():
        result = f"{'W' if game.Scored > game.Allowed else 'L'} {game.Scored}-{game.Allowed}"
        date = f"{game.Date.day} {game.Date:%b}"
        opponent = f"{game.Opponent} No. {game.Rank}"
        expected.append([opponent, date, game.Where, result, f"{game.Level:+z.0f}"])
    assert rows_of(page, ".columns > div:last-child") == expected
    assert page.locator(".season-explorer circle").count() == len(expected)

    page.go_back()
    assert page.get_by_label("Opponent").input_value() == small["women"].names[host]


def test_search_knows_every_name_that_the_command_line_does(opened, kaggle):
    entry = mmkit.submit(2026, kaggle)
    assert entry.report_file.stat().st_size < 3_000_000
    page = opened(entry.report_file, "#teams")
    found = page.locator("tbody tr:visible td:first-child")
    for typed, teams in {
        "UConn": ["Connecticut"],
        "Michigan State": ["Michigan St"],
        "michigan sta": ["Michigan St"],
        "St. John's": ["St John's"],
        "(1) Duke Blue Devils": ["Duke"],
        "No. 1 Duke": ["Duke"],
        "Kentucky (7)": ["Kentucky", "N Kentucky", "E Kentucky"],
        "Miami": ["Miami FL", "Miami OH"],
        "Hogwarts": [],
    }.items():
        page.get_by_role("searchbox").fill(typed)
        assert set(found.all_inner_texts()) == set(teams)
    assert "Nothing here matches" in page.locator("output:visible").inner_text()

    page.get_by_role("button", name="Women").click()
    assert found.first.inner_text() == "Connecticut"

    snapshot = kaggle["men"].snapshot(2026)
    spellings = snapshot.table("spellings").TeamNameSpelling.tolist()
    names = pd.Series([*spellings, *(alias for alias, _ in _packaged("aliases.csv"))])
    teams = mmkit.TeamNames(kaggle["men"]).match(names)
    playing = teams.isin(snapshot.teams)
    first = "names => names.map(name => findTeams(leagues.men, name)[0]?.id)"
    assert page.evaluate(first, names[playing].tolist()) == teams[playing].tolist()


def test_a_click_on_the_winner_of_an_opening_game_follows_that_team(opened, simulated):
    bracket = mmkit.bracket(by_seed(simulated, 2027), simulated)
    seeds = bracket.tree.field.seeds
    slot = next(name for name, team in bracket.results.items() if seeds.get(f"{name}b") == team)
    page = opened(bracket)
    page.locator(f"[data-slot={slot}]").click()
    chosen = page.locator("option:checked").inner_text()
    assert chosen.startswith(f"{bracket.names[bracket.results[slot]]} (")
