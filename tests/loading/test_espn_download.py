"""`data download --source espn` against a loopback mock of the site."""

import shutil
import threading
import zlib
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest
from espn_files import BOXES, KINDS, SCHEDULE, assert_same, remove, rewrite

import mmkit

SAVED = Path(".mmkit/downloads/espn/women")
FOLDERS = {SCHEDULE: "schedules", "team_box": "team_boxscores", "player_box": "player_boxscores"}


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        fault = self.server.faults.pop() if self.server.faults else None
        if fault == "silent":
            self.rfile.read()  # until the client gives up
            return

        content = self.server.files.get(self.path, b"")
        tag = f'"{zlib.crc32(content)}"'
        status = self.status(fault, content, tag)
        self.server.answers.append(status)

        body = content if status == 200 else b""
        self.send_response(status)
        self.send_header("ETag", tag)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body[:100] if fault == "broken" else body)

    def status(self, fault, content, tag):
        if fault == "busy":
            return 503
        if fault == "forbidden":
            return 403
        if not content:
            return 404
        return 304 if self.headers["If-None-Match"] == tag else 200

    def log_message(self, *arguments):
        pass


def address(name):
    kind = name.removesuffix("_2024.parquet")
    return f"/espn_womens_college_basketball_{FOLDERS[kind]}/{name}"


def contents(folder):
    """The files of 2024, by their addresses."""
    return {address(path.name): path.read_bytes() for path in folder.glob("*2024.parquet")}


@pytest.fixture
def server(as_espn, monkeypatch):
    SAVED.mkdir(parents=True)
    shutil.copy(as_espn / "team-ids.csv", SAVED)  # the simulated teams are not in the shipped table
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr("mmkit.loading.download.PAUSES", (0, 0))

    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as mock:
        mock.files = contents(as_espn)
        mock.faults = []
        mock.answers = []
        monkeypatch.setenv("MMKIT_ESPN_URL", f"http://127.0.0.1:{mock.server_port}")
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        yield mock
        mock.shutdown()


def download():
    return mmkit.download("2024-2025", "women", "espn")


def publish_and_download(server, folder):
    server.files = contents(folder)
    return download()["women"]


def test_a_download_is_found_and_only_changes_are_fetched_again(server, as_kaggle, cli, caplog):
    result = cli("data", "download", "--source", "espn", "--season", 2024, "--gender", "women")
    assert "Women 2024: games through 17 March" in result.stdout
    assert "CC BY 4.0" in result.output
    assert result.output.count("Data:") == 1
    assert sorted(server.answers) == [200] * 3 + [404] * 15

    server.answers.clear()
    (SAVED / "team_box_2024.parquet").write_text("damaged")
    data = download()
    assert "Not published: women/wbb_schedule_2025.parquet" in caplog.text
    assert not data.notes.warnings  # or every run on this data would repeat it
    assert server.answers == [304, 200, 304, 404, 404, 404]

    shutil.make_archive(".mmkit/kaggle", "zip", as_kaggle)
    both = mmkit.load_data()
    assert both["women"].seasons == [2023, 2024]
    assert both["women"].snapshot(2024).has("players")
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
    team_box = server.files[address("team_box_2024.parquet")]
    server.files[address("player_box_2024.parquet")] = team_box
    server.files[address("wbb_schedule_2024.parquet")] = b"<html>Sorry</html>"
    with pytest.raises(mmkit.MmkitError, match=r"(?s)is damaged.*not the table that its name says"):
        download()
    assert {path: path.read_bytes() for path in SAVED.iterdir()} == before


@pytest.mark.parametrize(
    ("kinds", "damage"),
    [
        (KINDS, lambda t: t[t.day >= 115]),
        (KINDS, lambda t: t[t.day <= 30]),
        ([SCHEDULE], lambda t: t.assign(status_type_name="STATUS_SCHEDULED")),
        ([SCHEDULE], lambda t: t.assign(status_type_name="STATUS_CANCELED")),
        ([SCHEDULE], lambda t: t.assign(neutral_site=False)),
        ([SCHEDULE], lambda t: t.assign(home_current_rank=99, away_current_rank=99)),
        ([SCHEDULE], lambda t: t.assign(home_score=0)),
        ([SCHEDULE], lambda t: t.assign(neutral_site=t.neutral_site & (t.day > 132))),
        ([SCHEDULE], lambda t: t.assign(notes_headline=None)),
        ([SCHEDULE], lambda t: t.drop(columns="home_conference_id")),
        (["team_box"], lambda t: t.assign(steals=t.steals.mask(t.team_home_away == "home"))),
        (["player_box"], lambda t: t.assign(turnovers=0, offensive_rebounds=0)),
        (["player_box"], lambda t: t.assign(starter=t.starter & (t.day < 120))),
        (["team_box"], lambda t: t.assign(team_score=0)),
        (["player_box"], lambda t: t.assign(minutes=0)),
        (["player_box"], lambda t: t.assign(points=0)),
        (["player_box"], lambda t: t[t.starter == 1]),
    ],
)
def test_a_worse_download_does_not_replace_the_better_copy(server, feed, caplog, kinds, damage):
    def with_a_cancelled_game(schedule):
        cancelled = schedule.head(1).assign(game_id=1, status_type_name="STATUS_CANCELED")
        return pd.concat([schedule, cancelled])

    rewrite(feed, with_a_cancelled_game, SCHEDULE)
    better = contents(feed)
    shutil.copytree(feed, SAVED, dirs_exist_ok=True)

    rewrite(feed, damage, *kinds)
    publish_and_download(server, feed)
    assert contents(SAVED) == better
    assert caplog.text.count("kept from your earlier copy") == len(kinds)


def test_a_download_that_has_lost_old_games_still_brings_its_new_ones(server, played, feed):
    whole = server.files
    early = Path(shutil.copytree(feed, "early"))
    rewrite(early, lambda t: t[t.day <= 100])
    rewrite(feed, lambda t: t[t.day >= 60].assign(column_of_the_future=1))
    publish_and_download(server, early)
    league = publish_and_download(server, feed)
    assert_same(league, played, "games", "box_scores", "tourney_games", "players")
    server.files = whole
    download()
    assert contents(SAVED) == whole


def test_only_a_lost_column_comes_from_the_earlier_copy(server, played, feed):
    def as_of_day_100(schedule):
        later = schedule.day > 100
        schedule.loc[later, ["home_score", "away_score"]] = 0
        schedule.loc[later, "status_type_name"] = "STATUS_SCHEDULED"
        return schedule

    remove(feed, *BOXES)
    early = Path(shutil.copytree(feed, "early"))
    rewrite(early, as_of_day_100, SCHEDULE)
    rewrite(feed, lambda t: t.assign(neutral_site=False, notes_headline=None), SCHEDULE)
    publish_and_download(server, early)
    league = publish_and_download(server, feed)
    assert_same(league, played, "games", "tourney_games")
    assert sorted(league.field(2024).teams) == sorted(played.field(2024).teams)


def test_two_copies_that_have_lost_different_columns_make_a_whole_one(server, played, feed):
    early = Path(shutil.copytree(feed, "early"))
    rewrite(early, lambda t: t.assign(assists=0), *BOXES)
    rewrite(feed, lambda t: t.drop(columns="turnovers").assign(turnovers=None), *BOXES)
    publish_and_download(server, early)
    league = publish_and_download(server, feed)
    assert_same(league, played, "box_scores", "players")


def test_games_between_undecided_teams_have_nothing_to_lose(server, feed):
    def undecided(schedule):
        later = schedule.day > 120
        schedule.loc[later, ["home_id", "away_id"]] = [-1, -2]
        schedule.loc[later, ["home_score", "away_score"]] = 0
        schedule.loc[later, "status_type_name"] = "STATUS_SCHEDULED"
        schedule.loc[later, "neutral_site"] = True
        return schedule

    whole = server.files
    rewrite(feed, undecided, SCHEDULE)
    publish_and_download(server, feed)
    server.files = whole
    download()
    assert contents(SAVED) == whole


def test_corrections_are_taken(server, feed, caplog):
    def call_off_and_move(schedule):
        schedule.loc[0, "status_type_name"] = "STATUS_FORFEIT"
        schedule.loc[1, "neutral_site"] = not schedule.neutral_site[1]
        return schedule

    download()
    rewrite(feed, call_off_and_move, SCHEDULE)
    rewrite(feed, lambda t: t.assign(assists=t.assists + 1), *BOXES)
    rewrite(feed, lambda t: t.assign(steals=t.steals.mask(t.game_id % 1000 < 5, 0)), *BOXES)
    publish_and_download(server, feed)
    assert contents(SAVED) == contents(feed)
    assert "earlier copy" not in caplog.text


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
    before = contents(feed)
    shutil.copytree(feed, SAVED, dirs_exist_ok=True)
    rewrite(feed, change, "team_box")
    with pytest.raises(mmkit.MmkitError, match=cause):
        publish_and_download(server, feed)
    assert contents(SAVED) == before


def test_from_november_the_latest_season_is_next_years(server, monkeypatch):
    monkeypatch.setattr("mmkit.loading.download.date", Mock(today=lambda: date(2023, 11, 6)))
    assert mmkit.download(gender="women", source="espn")["women"].seasons == [2024]


def test_a_refusal_is_named_with_its_status(server):
    server.faults = ["forbidden"]
    refusal = r"wbb_schedule_2024\.parquet answered with error 403"
    with pytest.raises(mmkit.MmkitError, match=refusal):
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
