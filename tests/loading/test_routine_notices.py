"""What every run would say stays out of the terminal, but for `mmkit data`."""

import json
from pathlib import Path

import pytest
from espn_files import remove

import mmkit

ROUTINE = (
    "CC BY 4.0",
    "Rows from espn, for the women",
    "ESPN's women's files of 2024: there are no players",
    "The women's 2024 field is from the schedule",
)


@pytest.fixture(scope="module")
def without_players(tmp_path_factory):
    """ESPN's files of enough seasons to learn from, with a slight gap in the last."""

    def trim(table):
        return table[table.Season.between(2022, 2024)] if "Season" in table else table

    league = mmkit.simulate(teams=80, players=True)["women"]
    league = league.amended(dict.fromkeys(league.tables, trim), "trimmed")
    root = tmp_path_factory.mktemp("routine") / "league"
    mmkit.write_data(mmkit.Dataset("three seasons", {"women": league}), root, "espn")
    remove(root / "espn/women", "player_box")
    return root / "espn/women"


def test_submit_leaves_them_to_its_report_on_a_cold_and_a_warm_cache(without_players, cli):
    for folder in ("cold", "warm"):
        told = cli("submit", "--data", without_players, "--out", folder).stderr
        assert "Data: " in told
        assert "Women 2024: games through 17 March; seeds are out." in told
        assert [text for text in ROUTINE if text in told] == []
        report = next(Path(folder).glob("*.html")).read_text(encoding="utf-8")
        assert "CC BY 4.0" in report


def test_a_result_keeps_them_on_a_cold_and_a_warm_cache(without_players):
    for _ in range(2):
        run = mmkit.forecast(2024, without_players)
        for text in ROUTINE:
            assert text in " ".join(run.notices)
            assert text in " ".join(run.notes.routine)


def test_the_data_command_gives_each_once(without_players, cli):
    for _ in range(2):
        output = cli("data", "--data", without_players).output
        assert [output.count(text) for text in ROUTINE] == [1] * len(ROUTINE)

    summary = json.loads(cli("data", "--data", without_players, "--json").stdout)
    assert all(text in " ".join(summary["notices"]) for text in ROUTINE)


def test_the_data_command_has_words_for_tables_and_its_json_has_their_names(feed, cli):
    output = cli("data", "--data", feed).output
    assert "tournament box scores" in output
    assert [name for name in ("_", "ordinals", "entrants", "fixtures") if name in output] == []

    summary = json.loads(cli("data", "--data", feed, "--json").stdout)
    assert "tourney_box_scores" in [row["table"] for row in summary["tables"]]
