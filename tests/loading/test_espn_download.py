import shutil
import threading
import zlib
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest
from espn_files import BOXES, KINDS, rewrite, rows

import mmkit
from mmkit.notes import gathering

SAVED = Path(".mmkit/downloads/espn/women")
RELEASES = {"wbb": "schedules", "team": "team_boxscores", "player": "player_boxscores"}


class Releases(BaseHTTPRequestHandler):
    def do_GET(self):
        content, faults = self.server.files.get(self.path), self.server.faults
        fault = faults.pop() if faults else None
        if fault == "silent":
            self.rfile.read()  # until the client gives up
            return
        tag = f'"{zlib.crc32(content or b"")}"'
        if fault in ("busy", "forbidden"):
            status = 503 if fault == "busy" else 403
        elif not content:
            status = 404
        else:
            status = 304 if self.headers["If-None-Match"] == tag else 200
        self.server.answers.append(status)
        body = content if status == 200 else b""
        self.send_response(status)
        self.send_header("ETag", tag)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body[:100] if fault == "broken" else body)

    def log_message(self, *arguments):
        pass


def address(name):
    return f"/espn_womens_college_basketball_{RELEASES[name.split('_')[0]]}/{name}"


@pytest.fixture
def server(both_layouts, monkeypatch):
    published = both_layouts[1] / "women"
    with ThreadingHTTPServer(("127.0.0.1", 0), Releases) as mock:
        mock.files = {
            address(path.name): path.read_bytes() for path in published.glob("*2024.parquet")
        }
        mock.faults, mock.answers = [], []
        monkeypatch.setenv("MMKIT_ESPN_URL", f"http://127.0.0.1:{mock.server_port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr("mmkit.loading.download.PAUSES", (0, 0))
        SAVED.mkdir(parents=True)
        shutil.copy(
            published / "team-ids.csv", SAVED
        )  # the simulated teams are not in the shipped table
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        yield mock
        mock.shutdown()


def download():
    return mmkit.download("2024-2025", "women", "espn")


def test_a_download_is_found_and_only_changes_are_fetched_again(server, both_layouts, cli):
    result = cli("data", "download", "--source", "espn", "--season", 2024, "--gender", "women")
    assert "Women 2024: games through day 132" in result.stdout
    assert "CC BY 4.0" in result.output
    assert result.output.count("Data:") == 1
    assert sorted(server.answers) == [200] * 3 + [404] * 15
    server.answers.clear()
    (SAVED / "team_box_2024.parquet").write_text("damaged")
    with gathering() as said:
        data = download()
    assert "wbb_schedule_2025.parquet" in said.warnings[0]
    assert not data.notes.warnings  # or every run on this data would repeat it
    assert server.answers == [304, 200, 304, 404, 404, 404]
    shutil.make_archive(".mmkit/kaggle", "zip", both_layouts[0])
    both = mmkit.load_data()
    assert (both["women"].seasons, both["women"].snapshot(2024).has("players")) == (
        [2023, 2024],
        True,
    )
    assert mmkit.load_data(both.paths)["women"].fingerprint == both["women"].fingerprint


def test_errors_and_broken_transfers_are_tried_again(server):
    server.faults = ["busy", "broken"]
    assert download()["women"].seasons == [2024]


@pytest.mark.parametrize("fault", ["busy", "silent"])
def test_it_gives_up_after_three_tries(server, fault, monkeypatch):
    monkeypatch.setattr("mmkit.loading.download.SILENT_SECONDS", 0.05)
    server.faults = [fault] * 3
    with pytest.raises(mmkit.MmkitError, match=r"Cannot fetch .*3 tries"):
        download()
    assert not list(SAVED.glob("*.parquet"))


def test_a_file_is_replaced_only_by_one_that_reads(server):
    download()
    before = {path: path.read_bytes() for path in SAVED.iterdir()}
    server.files[address("player_box_2024.parquet")] = server.files[
        address("team_box_2024.parquet")
    ]
    server.files[address("wbb_schedule_2024.parquet")] = b"<html>Sorry</html>"
    with pytest.raises(mmkit.MmkitError, match=r"(?s)is damaged.*not the table that its name says"):
        download()
    assert {path: path.read_bytes() for path in SAVED.iterdir()} == before


def publish(server, folder):
    server.files = {address(path.name): path.read_bytes() for path in folder.glob("*.parquet")}


def saved():
    return {path.name: path.read_bytes() for path in SAVED.glob("*.parquet")}


@pytest.mark.parametrize(
    ("kinds", "damage"),
    [
        (KINDS, lambda t: t[t.day >= 115]),
        (KINDS, lambda t: t[t.day <= 30]),
        (["wbb_schedule"], lambda t: t.assign(status_type_name="STATUS_SCHEDULED")),
        (["wbb_schedule"], lambda t: t.assign(status_type_name="STATUS_CANCELED")),
        (["wbb_schedule"], lambda t: t.assign(neutral_site=False)),
        (["wbb_schedule"], lambda t: t.assign(home_current_rank=99, away_current_rank=99)),
        (["wbb_schedule"], lambda t: t.assign(home_score=0)),
        (["wbb_schedule"], lambda t: t.assign(neutral_site=t.neutral_site & (t.day > 132))),
        (["wbb_schedule"], lambda t: t.assign(notes_headline=None)),
        (["wbb_schedule"], lambda t: t.drop(columns="home_conference_id")),
        (["team_box"], lambda t: t.assign(steals=t.steals.mask(t.team_home_away == "home"))),
        (["player_box"], lambda t: t.assign(turnovers=0, offensive_rebounds=0)),
        (["player_box"], lambda t: t.assign(starter=t.starter & (t.day < 120))),
        (["team_box"], lambda t: t.assign(team_score=0)),
        (["player_box"], lambda t: t.assign(minutes=0)),
        (["player_box"], lambda t: t.assign(points=0)),
        (["player_box"], lambda t: t[t.starter == 1]),
    ],
)
def test_a_worse_download_does_not_replace_the_better_copy(server, feed, kinds, damage):
    def with_a_cancelled_game(schedule):
        return pd.concat(
            [schedule, schedule.head(1).assign(game_id=1, status_type_name="STATUS_CANCELED")]
        )

    rewrite(feed, with_a_cancelled_game, ["wbb_schedule"])
    publish(server, feed)
    download()
    before = saved()
    rewrite(feed, damage, kinds)
    publish(server, feed)
    with gathering() as said:
        download()
    assert saved() == before
    assert sum("kept from your earlier copy" in warning for warning in said.warnings) == len(kinds)


def test_a_download_that_has_lost_old_games_still_brings_its_new_ones(server, played, feed):
    whole = server.files
    early = Path(shutil.copytree(feed, "early"))
    rewrite(early, lambda t: t[t.day <= 100])
    rewrite(feed, lambda t: t[t.day >= 60].assign(column_of_the_future=1))
    for folder in (early, feed):
        publish(server, folder)
        league = download()["women"]
    for name in ("games", "box_scores", "tourney_games", "players"):
        assert rows(league, name) == rows(played["women"], name), name
    server.files = whole
    download()
    assert {address(name): content for name, content in saved().items()} == whole


def test_only_a_lost_column_comes_from_the_earlier_copy(server, played, feed):
    def as_of_day_100(schedule):
        later = schedule.day > 100
        schedule.loc[later, ["home_score", "away_score"]] = 0
        schedule.loc[later, "status_type_name"] = "STATUS_SCHEDULED"
        return schedule

    for kind in BOXES:
        (feed / f"{kind}_2024.parquet").unlink()
    early = Path(shutil.copytree(feed, "early"))
    rewrite(early, as_of_day_100, ["wbb_schedule"])
    rewrite(feed, lambda t: t.assign(neutral_site=False, notes_headline=None), ["wbb_schedule"])
    for folder in (early, feed):
        publish(server, folder)
        league = download()["women"]
    for name in ("games", "tourney_games"):
        assert rows(league, name) == rows(played["women"], name), name
    assert sorted(league.field(2024).teams) == sorted(played["women"].field(2024).teams)


def test_two_copies_that_have_lost_different_columns_make_a_whole_one(server, played, feed):
    early = Path(shutil.copytree(feed, "early"))
    rewrite(early, lambda t: t.assign(assists=0), BOXES)
    rewrite(feed, lambda t: t.drop(columns="turnovers").assign(turnovers=None), BOXES)
    for folder in (early, feed):
        publish(server, folder)
        league = download()["women"]
    for name in ("box_scores", "players"):
        assert rows(league, name) == rows(played["women"], name), name


def test_games_between_undecided_teams_have_nothing_to_lose(server, feed):
    def undecided(schedule):
        later = schedule.day > 120
        schedule.loc[later, ["home_id", "away_id", "home_score", "away_score"]] = [-1, -2, 0, 0]
        schedule.loc[later, "status_type_name"] = "STATUS_SCHEDULED"
        schedule.loc[later, "neutral_site"] = True
        return schedule

    whole = server.files
    rewrite(feed, undecided, ["wbb_schedule"])
    publish(server, feed)
    download()
    server.files = whole
    download()
    assert {address(name): content for name, content in saved().items()} == whole


def test_corrections_are_taken(server, feed):
    def call_off_and_move(schedule):
        schedule.loc[0, "status_type_name"] = "STATUS_FORFEIT"
        schedule.loc[1, "neutral_site"] = not schedule.neutral_site[1]
        return schedule

    download()
    rewrite(feed, call_off_and_move, ["wbb_schedule"])
    rewrite(feed, lambda t: t.assign(assists=t.assists + 1), BOXES)
    rewrite(feed, lambda t: t.assign(steals=t.steals.mask(t.game_id % 1000 < 5, 0)), BOXES)
    publish(server, feed)
    with gathering() as said:
        download()
    assert saved() == {path.name: path.read_bytes() for path in feed.glob("*.parquet")}
    assert not any("earlier copy" in warning for warning in said.warnings)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: t.assign(game_id=t.game_id + 500_000), "different games on the same days"),
        (lambda t: t.assign(team_uid="s:40~l:41~t:150"), "holds the men's games"),
        (
            lambda t: t.assign(athlete_headshot_href="/mens-college-basketball/1.png"),
            "holds the men's games",
        ),
        (lambda t: t[:0], "has no rows"),
    ],
)
def test_another_leagues_games_or_none_are_never_taken(server, feed, change, cause):
    download()
    before = saved()
    rewrite(feed, change, ["team_box"])
    publish(server, feed)
    with pytest.raises(mmkit.MmkitError, match=cause):
        download()
    assert saved() == before


def test_from_november_the_latest_season_is_next_years(server, monkeypatch):
    monkeypatch.setattr("mmkit.loading.download.date", Mock(today=lambda: date(2023, 11, 6)))
    assert mmkit.download(gender="women", source="espn")["women"].seasons == [2024]


def test_a_refusal_is_named_with_its_status(server):
    server.faults = ["forbidden"]
    with pytest.raises(
        mmkit.MmkitError, match=r"wbb_schedule_2024\.parquet answered with error 403"
    ):
        download()


def test_seasons_that_are_not_published_are_an_error(server):
    with pytest.raises(mmkit.MmkitError, match="None of the files is published"):
        mmkit.download("1990-1991", "women", "espn")


@pytest.mark.parametrize("links", [True, False])
def test_an_entry_is_reproduced_after_the_next_download(server, small_folder, links, monkeypatch):
    if not links:
        monkeypatch.setattr("os.link", Mock(side_effect=OSError))
    shutil.make_archive(".mmkit/kaggle", "zip", small_folder)
    players = server.files.pop(address("player_box_2024.parquet"))
    download()
    early = mmkit.submit(2024, gender="women", features="strength", format="field")
    server.files[address("player_box_2024.parquet")] = players
    assert not early.manifest.fits_data(download())
    again = mmkit.reproduce(early.folder)
    assert "Reproduced byte for byte." in again.notices
    assert early.manifest.fits_data(again.run.data)
