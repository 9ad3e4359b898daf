"""The season of 2027 as ESPN's files give it, from November to the final."""

import json
import shutil
import threading
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from espn_files import said
from forecasts import by_seed

import mmkit
from mmkit.data.simulation import as_it_stood
from mmkit_plugins.sources.espn.files import addresses
from mmkit_plugins.sources.espn.writing import to_parquet, write

SELECTION_SUNDAY = 132
THURSDAY = 135  # the last day known on that morning
QUICK = ("--feature", "strength", "--trials", 0, "--jobs", 1)
SCHEDULES = {"men": "mbb_schedule_2027.parquet", "women": "wbb_schedule_2027.parquet"}


@cache
def true_league(gender):
    return mmkit.simulate(teams=96, players=True)[gender]


def since(league, first):
    return league.amended({"games": lambda games: games[games.Season >= first]}, f"since {first}")


@cache
def published(gender, day, first=2027):
    """ESPN's files at the end of a day, by name."""
    return dict(write(since(as_it_stood(true_league(gender), day), first)))


def feed_on(day, gender="men", change=None):
    folder = Path(gender)
    folder.mkdir(exist_ok=True)
    for name, content in published(gender, day).items():
        if not name.startswith("player_box"):
            (folder / name).write_bytes(content)
    if change:
        path = folder / SCHEDULES[gender]
        path.write_bytes(to_parquet(change(duckdb.read_parquet(str(path)).df())))
    return folder


def places(league):
    """Each team's region and seed, by its name."""
    seeding = league.seeding(2027)
    return sorted(zip(seeding.Team, seeding.Region.str[:4], seeding.Seed, strict=True))


def is_opening(schedule):
    return schedule.notes_headline.str.contains("Opening")


def without_regions(schedule):
    headlines = schedule.notes_headline.mask(is_opening(schedule), "NCAA - Opening Round")
    return schedule.assign(notes_headline=headlines)


def test_february_has_placeholders_and_no_word_of_a_field():
    folder = feed_on(105)
    schedule = duckdb.read_parquet(str(folder / SCHEDULES["men"])).df()
    assert (schedule.home_location == "TBD").sum() == 75

    data = mmkit.load_data(folder)
    assert data["men"].field(2027) is None
    assert "field" not in said(data)


def test_named_regions_give_all_but_the_final_four():
    league = mmkit.load_data(feed_on(THURSDAY))["men"]
    assert places(league) == places(true_league("men"))
    assert len(league.results(2027)) == 12
    assert not league.field(2027).final_four_known


def test_the_last_two_rounds_are_the_mean_over_the_ways_to_pair_the_regions():
    data = mmkit.load_data(feed_on(THURSDAY))
    forecast = by_seed(data, 2027)
    unpaired = mmkit.bracket(forecast, data)

    paired = []
    for region in ("North", "South Region", "west"):
        meets = pd.DataFrame({"Region": ["East"], "Meets": [region]})
        paired.append(mmkit.bracket(forecast, [data, meets]))
    stages = list(unpaired.stages)
    mean = sum(bracket.advancement[stages] for bracket in paired) / 3
    assert unpaired.advancement[stages].sort_index().to_numpy() == pytest.approx(mean.to_numpy())
    assert all(len(bracket.given) == 12 for bracket in paired)

    def meetings(bracket):
        order = np.argsort(bracket.tree.field.teams)
        return bracket.meetings[np.ix_(order, order)]

    assert meetings(unpaired) == pytest.approx(sum(map(meetings, paired)) / 3)
    assert 5 not in set(unpaired.sheet(unpaired.picks["best"]).Round)
    assert "men,East,REGION" in unpaired.warnings[-1]
    assert "South" not in unpaired.warnings[-1]  # no list of regions, to be pasted in that order


def test_simulations_pair_the_regions_by_lot():
    data = mmkit.load_data(feed_on(THURSDAY))
    bracket = mmkit.bracket(by_seed(data, 2027), data)
    regions = np.array([seed[0] for seed in bracket.tree.field.labels])
    *_, (_, winners, losers), _ = bracket.tree.play(bracket.matrix, 3000, np.random.default_rng(0))
    semifinals = pd.Series(map(frozenset, zip(regions[winners], regions[losers], strict=True)))
    assert semifinals.value_counts().tolist() == pytest.approx([500] * 6, abs=80)


def test_a_file_of_regions_beside_the_usual_data_keeps_the_results(monkeypatch):
    monkeypatch.setenv("MMKIT_DATA", str(feed_on(138)))
    Path("regions.csv").write_text("Region\nwest\nSouth\nEast\nNorth\n")
    data = mmkit.load_data("regions.csv")
    assert len(data["men"].results(2027)) == 60
    assert "East meets North, and South meets West" in said(data)
    assert "WHAT IF" not in said(data)


def test_semifinals_tell_which_regions_meet_once_they_are_scheduled_or_listed():
    assert "East meets North" in said(mmkit.load_data(feed_on(145)))

    data = mmkit.load_data(feed_on(THURSDAY))
    true = true_league("men")
    last_three = true.table("tourney_games", 2027).tail(3)[::-1]
    results = last_three[["WTeamID", "LTeamID"]].map(true.names.get)
    found = mmkit.bracket(by_seed(data, 2027), data, results=results)
    assert found.tree.field.final_four_known
    assert found.advancement.Team.iloc[0] == results.WTeamID.iloc[0]


@pytest.mark.parametrize("day", [SELECTION_SUNDAY, THURSDAY])
@pytest.mark.parametrize("sides", [["home"], ["home", "away"]])
def test_other_games_tell_the_seed_of_an_opening_side(day, sides):
    def unranked(schedule):
        first = schedule.index[is_opening(schedule)][0]
        schedule.loc[first, [f"{side}_current_rank" for side in sides]] = 99
        return schedule

    league = mmkit.load_data(feed_on(day, change=unranked))["men"]
    assert places(league) == places(true_league("men"))


@pytest.mark.parametrize(("gender", "day"), [("men", THURSDAY), ("women", SELECTION_SUNDAY)])
def test_other_games_tell_the_region_of_an_opening_game(gender, day):
    league = mmkit.load_data(feed_on(day, gender, without_regions))[gender]
    assert places(league) == places(true_league(gender))


def test_the_region_of_an_opening_game_is_never_guessed(status_of):
    folder = feed_on(SELECTION_SUNDAY, change=without_regions)
    assert "does not yet give the region of" in said(mmkit.load_data(folder))
    assert "seeds are out, but" in status_of(folder)


def test_old_seasons_without_seeds_are_named_once():
    Path("men").mkdir()
    for name, content in published("men", 0, first=2021).items():
        if "player_box" not in name and "202" not in name.replace("2021", "").replace("2022", ""):
            Path("men", name).write_bytes(content)
    data = mmkit.load_data("men")
    (note,) = [note for note in said(data).splitlines() if "seeds" in note]
    assert "tournament games of 2021-2022 are left out" in note


def test_no_upload_is_offered_while_a_newcomer_has_no_id(cli, monkeypatch):
    monkeypatch.setattr(mmkit.Dataset, "simulated", False)
    for gender in ("men", "women"):
        Path(gender).mkdir()
        for name, content in published(gender, THURSDAY, first=2025).items():
            if not name.startswith("player_box"):
                Path(gender, name).write_bytes(content)
    given = ("--data", "men", "--data", "women", "--json")

    entry = json.loads(cli("submit", *given, *QUICK).stdout)
    assert entry["upload"] == []
    assert "Kaggle would refuse this file" in entry["warnings"][-1]
    rows = mmkit.read_forecast(entry["files"][0]).table
    assert len(rows) == 2 * 96 * 95 // 2  # both newcomers are in the field, so they have rows

    bold = cli("gamble", entry["files"][0], "--entries", 9, "--effort", 0.01, *given)
    assert json.loads(bold.stdout)["upload"] == []


def test_a_notebooks_inputs_are_told_apart(small_folder, monkeypatch):
    monkeypatch.setattr("mmkit.loading.notebook.NOTEBOOK_INPUT", Path("input"))
    Path("input/romania-weather").mkdir(parents=True)
    Path("input/romania-weather/rain.csv").write_text("Day,Rain\n1,2\n")
    shutil.move(feed_on(THURSDAY), "input/espn-files")
    assert mmkit.load_data()["men"].seasons == [2027]

    shutil.rmtree("input/espn-files")
    shutil.copytree(small_folder, "input/competitions/march-machine-learning-mania-2016")
    shutil.copytree(small_folder, "input/my-mania-copy")
    assert mmkit.load_data().origin == "input/competitions/march-machine-learning-mania-2016"


def test_a_download_in_a_notebook_is_among_the_inputs(small_folder, monkeypatch):
    attached = shutil.copytree(small_folder, Path("input/mania").absolute())
    monkeypatch.setattr("kagglehub.competition_download", lambda *_, **options: str(attached))
    assert mmkit.download(2016)["men"].seasons[-1] == 2016
    assert mmkit.load_data().origin == ".mmkit/kaggle.zip"


def test_a_real_schedule_from_february_is_read(real_data):
    data = mmkit.load_data(real_data / "february-2026")
    final = mmkit.load_data(real_data / "final-2026/women")["women"].table("games")
    games = data["women"].table("games")
    assert games.DayNum.max() == 103
    assert len(games.merge(final, on=["DayNum", "WTeamID"])) > 0.995 * len(games)
    assert not data.notes.warnings
    assert "field" not in said(data)


@pytest.mark.slow
def test_the_real_womens_tournament_goes_round_by_round(real_data):
    final = real_data / "final-2026/women"
    schedule = duckdb.read_parquet(str(final / "wbb_schedule_2026.parquet")).df()
    Path("women").mkdir()
    forecast = by_seed(mmkit.load_data(final), 2026, "women")
    unplayed = {"status_type_name": "STATUS_SCHEDULED", "home_score": 0, "away_score": 0}

    for morning, played in {"03-20": 4, "03-22": 36, "03-24": 52, "03-31": 64, "04-04": 66}.items():
        so_far = schedule[schedule.game_date < f"2026-{morning}"]
        to_come = schedule[schedule.game_date.between(f"2026-{morning}", "2026-03-21")]
        listed = pd.concat([so_far, to_come.assign(**unplayed)])
        Path("women/wbb_schedule_2026.parquet").write_bytes(to_parquet(listed))

        bracket = mmkit.bracket(forecast, "women")
        assert len(bracket.out) == played
        assert (bracket.advancement.Champion > 0).sum() == 68 - played
        assert not bracket.warnings


class QuietFiles(SimpleHTTPRequestHandler):
    def send_header(self, keyword, value):
        if keyword != "Last-Modified":  # which is too coarse for files that change in a second
            super().send_header(keyword, value)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A function that publishes a day's files on a loopback server."""
    site = tmp_path / "site"

    def publish(day):
        for gender in ("men", "women"):
            files = published(gender, day, first=2024)
            ids = Path(".mmkit/downloads/espn", gender, "team-ids.csv")
            ids.parent.mkdir(parents=True, exist_ok=True)
            ids.write_bytes(files["team-ids.csv"])
            for season in range(2024, 2028):
                for name, address in addresses(gender, season).items():
                    path = site.joinpath(*address.split("/")[-2:])
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(files[name])

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietFiles, directory=site)) as server:
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("MMKIT_ESPN_URL", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield publish
        server.shutdown()


@pytest.mark.slow
@pytest.mark.parametrize("beside_kaggle", [False, True])
def test_a_season_goes_from_november_to_the_final(mirror, beside_kaggle):
    if beside_kaggle:  # its release of February, which has no seeds
        leagues = {gender: as_it_stood(true_league(gender), 99) for gender in ("men", "women")}

    for day, played in {20: 0, THURSDAY: 12, 154: 75}.items():
        if beside_kaggle and day == THURSDAY:
            mmkit.write_data(mmkit.Dataset("", leagues), "data")
        mirror(day)
        data = mmkit.download("2024-2027", source="espn")
        entry = mmkit.submit(data=data, features="strength", trials=0, jobs=1)

        expected = ["SIMULATED"]
        if day < SELECTION_SUNDAY:
            expected += ["seeds are not out"] * 2
        if not Path("data").exists():
            expected += ["Kaggle would refuse"]
        assert len(entry.warnings) == len(expected), entry.warnings
        assert all(part in warning for part, warning in zip(expected, entry.warnings, strict=True))
        assert [len(league.results(2027)) for league in data.leagues.values()] == [played] * 2
    assert entry.score.games == 126
