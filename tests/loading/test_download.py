"""`data download` against a loopback mock of the one route that kagglehub calls."""

import json
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pandas as pd
import pytest

import mmkit
from mmkit import storage

ROUTE = "/v1/competitions.CompetitionApiService/DownloadDataFiles"
DOWNLOAD = ("data", "download", "--season", 2016)


class Kaggle(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.asked.append(
            json.loads(self.rfile.read(int(self.headers["Content-Length"])))["competitionName"]
        )
        if self.server.silent:
            self.rfile.read()  # until the client hangs up
            return
        busy = len(self.server.asked) <= self.server.busy
        self.send_response(400 if self.path != ROUTE else 503 if busy else self.server.status)
        self.send_header(
            "Content-Type", "application/json" if self.server.archive[:1] == b"{" else "text/plain"
        )
        self.send_header("Content-Length", len(self.server.archive) + self.server.cut_short)
        self.end_headers()
        self.wfile.write(self.server.archive)

    def log_message(self, *arguments):
        pass


def zipped(folder):
    return Path(shutil.make_archive("release", "zip", folder)).read_bytes()


@pytest.fixture
def server(monkeypatch, tmp_path, small_folder):
    look_up = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        assert host == "127.0.0.1"
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    for name, value in {
        "HOME": tmp_path,
        "KAGGLE_CONFIG_DIR": tmp_path,
        "KAGGLE_API_TOKEN": "token",
        "no_proxy": "*",
    }.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.delenv("KAGGLE_KEY", raising=False)
    monkeypatch.setattr("mmkit.loading.download.PAUSES", (0, 0))
    from kagglesdk import kaggle_env

    with HTTPServer(("127.0.0.1", 0), Kaggle) as mock:
        mock.status, mock.archive, mock.cut_short, mock.asked = 200, zipped(small_folder), 0, []
        mock.silent, mock.busy = False, 0
        for environment in kaggle_env._env_to_endpoint:
            monkeypatch.setitem(
                kaggle_env._env_to_endpoint, environment, f"http://127.0.0.1:{mock.server_port}"
            )
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        yield mock
        mock.shutdown()


def test_a_download_is_found_and_a_newer_release_replaces_it(server, cli, small, small_folder):
    shutil.copytree(small_folder, "february")
    games = small["men"].table("games").query("Season < 2016 or DayNum <= 95")
    games.to_csv("february/MRegularSeasonCompactResults.csv", index=False)
    final, server.archive = server.archive, zipped("february")
    assert "day 95" in cli(*DOWNLOAD).stdout
    early = json.loads(cli("submit", "--trials", 0, "--out", "early", "--json").stdout)["manifest"]
    shutil.copytree("february", "data")
    server.archive = final
    assert json.loads(cli(*DOWNLOAD, "--json").stdout)["origin"] == ".mmkit/kaggle.zip"
    assert "day 132" in cli("submit", "--trials", 0).stderr
    assert server.asked == ["march-machine-learning-mania-2016"] * 2
    shutil.rmtree("data")
    mmkit.download(2016)
    assert "byte for byte" in cli("submit", "--manifest", early).stderr


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("MRegularSeasonCompactResults.csv", "Season < 2016 or DayNum > 100"),
        ("WRegularSeasonCompactResults.csv", "Season < 2016"),
        ("MRegularSeasonDetailedResults.csv", "Season != 2013"),
        ("WNCAATourneySeeds.csv", "Season < 2016"),
        ("MMasseyOrdinals.csv", "Season < 2013"),
        ("MTeamCoaches.csv", None),
    ],
)
def test_a_release_that_has_lost_rows_does_not_replace_the_last(
    server, cli, small_folder, name, kept
):
    mmkit.download(2016)
    before = Path(".mmkit/kaggle.zip").read_bytes()
    path = Path(shutil.copytree(small_folder, "worse"), name)
    if kept:
        pd.read_csv(path).query(kept).to_csv(path, index=False)
    else:
        path.unlink()
    server.archive = zipped("worse")
    assert name in cli(*DOWNLOAD, fails=True).stderr
    assert Path(".mmkit/kaggle.zip").read_bytes() == before


@pytest.mark.parametrize(("season", "lost"), [(2016, 3), (2015, 1000)])
def test_a_correction_or_another_edition_replaces_the_last(server, small_folder, season, lost):
    before = len(mmkit.download(2016)["men"].table("games"))
    path = Path(shutil.copytree(small_folder, "other"), "MRegularSeasonCompactResults.csv")
    pd.read_csv(path)[:-lost].to_csv(path, index=False)
    server.archive = zipped("other")
    assert len(mmkit.download(season)["men"].table("games")) == before - lost


def test_a_damaged_download_is_replaced(server):
    storage.write(".mmkit/kaggle.zip", "half a zip")
    assert mmkit.download(2016)["men"].seasons[-1] == 2016


def test_the_users_own_files_do_not_hide_a_download(server):
    Path("data").mkdir()
    Path("data/injuries.csv").write_text("Team,Points\n")
    mmkit.download(2016)
    assert mmkit.load_data().origin == ".mmkit/kaggle.zip"


def test_a_year_with_two_competitions_fetches_both(server):
    mmkit.download(2022)
    assert server.asked == ["mens-march-mania-2022", "womens-march-mania-2022"]


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        ({"status": 401}, "rejected your credentials"),
        ({"status": 403}, "march-machine-learning-mania-2016/rules"),
        ({"status": 404}, "no competition called"),
        ({"status": 500}, "Try again later"),
        (
            {"status": 403, "archive": b'{"error": {"message": "Verify your phone"}}'},
            '403: "Verify your phone"',
        ),
        (
            {"archive": b'{"code": 404, "message": "Not open"}'},
            '404: "Not open"\nIt has no competition',
        ),
        ({"silent": True}, "Cannot reach Kaggle"),
        (".kaggle/credentials.json", "`kaggle` command's login"),
        (".config/kaggle/kaggle.json", "`kaggle` command's login"),
        ({"cut_short": 100}, "Cannot reach Kaggle"),
        ({"archive": b"not a zip"}, "your data is as it was"),
        ("no credentials", "No Kaggle credentials"),
        ("no network", "Cannot reach Kaggle"),
    ],
)
def test_each_failure_has_its_remedy_and_loses_nothing(server, cli, monkeypatch, fault, remedy):
    before = storage.write(".mmkit/kaggle.zip", server.archive).read_bytes()
    if isinstance(fault, dict):
        vars(server).update(fault)
    elif fault == "no network":
        server.shutdown()
        server.server_close()
    else:
        monkeypatch.delenv("KAGGLE_API_TOKEN")
        storage.write(fault, "{}")
    if server.silent:
        monkeypatch.setattr("mmkit.loading.download.SILENT_SECONDS", 0.05)
    assert remedy in cli(*DOWNLOAD, fails=True).stderr
    assert Path(".mmkit/kaggle.zip").read_bytes() == before


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
@pytest.mark.parametrize(("busy", "status", "attempts"), [(2, 200, 3), (9, 200, 3), (0, 403, 1)])
def test_only_passing_faults_are_retried_and_only_twice(server, cli, busy, status, attempts):
    server.busy, server.status = busy, status
    cli(*DOWNLOAD, fails=busy != 2)
    assert len(server.asked) == attempts
