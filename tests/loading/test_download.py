"""`data download` against a loopback mock of the one route that kagglehub calls."""

import json
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pandas as pd
import pytest
import requests

import mmkit

ROUTE = "/v1/competitions.CompetitionApiService/DownloadDataFiles"
DOWNLOAD = ("data", "download", "--season", 2016)
SUBMIT = ("submit", "--feature", "seed", "--model", "ridge", "--trials", 0)
SAVED = Path(".mmkit/kaggle.zip")

# kagglehub leaves the connection of a failed request open.
unclosed_sockets = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)


class Kaggle(BaseHTTPRequestHandler):
    def do_POST(self):
        mock = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        mock.asked.append(request["competitionName"])
        if mock.silent:
            self.rfile.read()  # until the client hangs up
            return

        is_json = mock.archive.startswith(b"{")
        self.send_response(self.status())
        self.send_header("Content-Type", "application/json" if is_json else "text/plain")
        self.send_header("Content-Length", len(mock.archive) + mock.cut_short)
        self.send_header("X-Kaggle-HubVersion", "999.0")
        self.end_headers()
        self.wfile.write(mock.archive)

    def status(self):
        if self.path != ROUTE:
            return 400
        if len(self.server.asked) <= self.server.busy:
            return 503
        return self.server.status

    def log_message(self, *arguments):
        pass


def zipped(folder):
    return Path(shutil.make_archive(f"{folder}-zipped", "zip", folder)).read_bytes()


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content)


@pytest.fixture(scope="module")
def small_zip(small_folder):
    return zipped(small_folder)


@pytest.fixture
def server(monkeypatch, tmp_path, small_zip):
    look_up = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        assert host == "127.0.0.1"
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KAGGLE_CONFIG_DIR", str(tmp_path))
    monkeypatch.setenv("KAGGLE_API_TOKEN", "token")
    monkeypatch.delenv("KAGGLE_KEY", raising=False)
    monkeypatch.setattr("mmkit.loading.download.PAUSES", (0, 0))
    from kagglesdk import kaggle_env

    with HTTPServer(("127.0.0.1", 0), Kaggle) as mock:
        mock.archive = small_zip
        mock.status = 200
        mock.cut_short = 0  # bytes that it promises and does not send
        mock.busy = 0  # requests that it turns away first
        mock.silent = False
        mock.asked = []

        address = f"http://127.0.0.1:{mock.server_port}"
        for environment in kaggle_env._env_to_endpoint:
            monkeypatch.setitem(kaggle_env._env_to_endpoint, environment, address)
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        yield mock
        mock.shutdown()


@pytest.fixture
def failed_download(server, small_zip, cli):
    """Run a download that must fail and leave the last one as it was. Return its message."""

    def run():
        write(SAVED, small_zip)
        message = cli(*DOWNLOAD, fails=True).stderr
        assert SAVED.read_bytes() == small_zip
        return message

    return run


def test_a_download_is_found_and_a_newer_one_replaces_it(server, cli, small, small_folder):
    shutil.copytree(small_folder, "february")
    games = small["men"].table("games").query("Season < 2016 or DayNum <= 95")
    games.to_csv("february/MRegularSeasonCompactResults.csv", index=False)
    final = server.archive
    server.archive = zipped("february")
    assert "through 5 February" in cli(*DOWNLOAD).stdout
    early = json.loads(cli(*SUBMIT, "--out", "early", "--json").stdout)["manifest"]

    shutil.copytree("february", "data")
    server.archive = final
    assert json.loads(cli(*DOWNLOAD, "--json").stdout)["origin"] == ".mmkit/kaggle.zip"
    assert "through 13 March" in cli(*SUBMIT).stderr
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
def test_a_download_that_has_lost_rows_is_refused(server, cli, small_folder, name, kept):
    mmkit.download(2016)
    before = SAVED.read_bytes()
    path = Path(shutil.copytree(small_folder, "worse"), name)
    if kept:
        pd.read_csv(path).query(kept).to_csv(path, index=False)
    else:
        path.unlink()
    server.archive = zipped("worse")
    assert name in cli(*DOWNLOAD, fails=True).stderr
    assert SAVED.read_bytes() == before


@pytest.mark.parametrize(("season", "lost"), [(2016, 3), (2015, 1000)])
def test_a_correction_or_another_edition_replaces_the_last(server, small_folder, season, lost):
    before = len(mmkit.download(2016)["men"].table("games"))
    path = Path(shutil.copytree(small_folder, "other"), "MRegularSeasonCompactResults.csv")
    pd.read_csv(path)[:-lost].to_csv(path, index=False)
    server.archive = zipped("other")
    assert len(mmkit.download(season)["men"].table("games")) == before - lost


def test_a_damaged_download_is_replaced(server):
    write(SAVED, b"half a zip")
    assert mmkit.download(2016)["men"].seasons[-1] == 2016


def test_the_users_own_files_do_not_hide_a_download(server):
    Path("data").mkdir()
    Path("data/injuries.csv").write_text("Team,Points\n")
    mmkit.download(2016)
    assert mmkit.load_data().origin == ".mmkit/kaggle.zip"


def test_kagglehub_cannot_spoil_the_output_and_requests_is_left_as_it_was(server, cli, monkeypatch):
    monkeypatch.setattr("kagglehub.clients.already_printed_version_warning", False, raising=False)
    send = requests.Session.send
    result = cli(*DOWNLOAD, "--json")
    assert json.loads(result.stdout)["origin"] == ".mmkit/kaggle.zip"
    assert requests.Session.send is send


def test_a_year_with_two_competitions_fetches_both(server):
    mmkit.download(2022)
    assert server.asked == ["mens-march-mania-2022", "womens-march-mania-2022"]


@unclosed_sockets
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
        ({"cut_short": 100}, "Cannot reach Kaggle"),
        ({"archive": b"not a zip"}, "your data is as it was"),
    ],
)
def test_each_bad_answer_has_its_remedy(server, failed_download, monkeypatch, fault, remedy):
    vars(server).update(fault)
    if server.silent:
        monkeypatch.setattr("mmkit.loading.download.SILENT_SECONDS", 0.05)
    assert remedy in failed_download()


@pytest.mark.parametrize(
    ("file", "remedy"),
    [
        (".kaggle/credentials.json", "`kaggle` command's login"),
        (".config/kaggle/kaggle.json", "`kaggle` command's login"),
        ("unrelated.json", "No Kaggle credentials"),
    ],
)
def test_having_no_token_has_its_remedy(failed_download, monkeypatch, file, remedy):
    monkeypatch.delenv("KAGGLE_API_TOKEN")
    write(file, b"{}")  # the working folder is also the home folder
    assert remedy in failed_download()


@unclosed_sockets
def test_having_no_network_has_its_remedy(server, failed_download):
    server.shutdown()
    server.server_close()
    assert "Cannot reach Kaggle" in failed_download()


@unclosed_sockets
@pytest.mark.parametrize(("busy", "status", "attempts"), [(2, 200, 3), (9, 200, 3), (0, 403, 1)])
def test_only_transient_faults_are_retried_and_only_twice(server, cli, busy, status, attempts):
    server.busy = busy
    server.status = status
    cli(*DOWNLOAD, fails=busy != 2)
    assert len(server.asked) == attempts
