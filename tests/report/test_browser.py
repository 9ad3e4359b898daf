"""Reports as a browser shows and prints them."""

import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from forecasts import by_seed, save, without

import mmkit
from mmkit.report.html import to_html
from mmkit.report.page import Grid, Page, Section

pytestmark = pytest.mark.slow
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("google-chrome")
    if not path or not shutil.which("pdftotext"):
        pytest.skip("needs Chromium and Poppler's pdftotext")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


def opened(browser, result, **options):
    page = browser.new_page(**options)
    page.goto(mmkit.write_report(result, "report.html").resolve().as_uri())
    return page


def write_every_report(cli, league):
    """Every team's name has markup in it, which must stay text."""

    def rename(name, table):
        return table.assign(TeamName=table.TeamName + " <b>") if name == "teams" else table

    mmkit.write_data(mmkit.Dataset("", {"men": league.edited(rename)}), "data")
    rating = mmkit.Registry().get(mmkit.Feature, "ridge-rating").plugin.function
    ratings = {season: rating(league.snapshot(season)) for season in league.seasons}
    pd.concat(ratings, names=["Season", "TeamID"]).rename("Rating").to_csv("ratings.csv")

    models = ("--model", "ridge", "--model", "logistic", "--trials", 3)
    cli("submit", *models, "--post", "fence", "--out", ".")
    cli("score", "submission.csv", "--report", "score.html")
    cli("backtest", "--season", "2015-2016", "--report", "backtest.html")
    cli("audit", "ratings.csv", "--report", "audit.html")
    cli("bracket", "submission.csv", "--report", "bracket.html")
    cli("pool", "submission.csv", "--entries", 10, "--effort", 0.1, "--report", "pool.html")
    return sorted(Path().resolve().glob("*.html"))


def test_every_report_loads_offline_without_errors_and_fits_a_phone(browser, cli, small):
    reports = write_every_report(cli, small["men"])
    assert len(reports) == 6
    assert "Tuning history" in Path("report.html").read_text()

    faults = []
    requests = []
    page = browser.new_page(viewport={"width": 375, "height": 700})
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: requests.append(request.url))
    for report in reports:
        page.goto(report.as_uri())
        assert page.locator(".answer").bounding_box()["y"] < 400
        assert page.locator("b:empty, td b, th:not(:visible)").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, report.name
        assert str(Path.cwd()) not in report.read_text()
    assert faults == []
    assert requests == [report.as_uri() for report in reports]


def test_tables_sort_and_search_and_any_game_can_be_looked_up(browser, simulated):
    forecast = by_seed(simulated, 2016)
    bracket = mmkit.bracket(forecast, simulated)
    page = opened(browser, bracket)
    section = page.locator("section", has_text="chance of reaching each round")
    names = section.locator("tbody tr:visible td:first-child")
    section.get_by_role("button", name="Team").click()
    assert names.all_inner_texts() == sorted(bracket.advancement.Team)
    section.get_by_role("button", name="Sweet 16").click()
    chances = bracket.advancement.set_index("Team")["Sweet 16"][names.all_inner_texts()]
    assert chances.round(6).is_monotonic_decreasing

    seeds = simulated["men"].field(2016).seeds
    top = seeds["W01"]
    second = seeds["W02"]
    section.get_by_role("searchbox").fill(bracket.names[top].upper())
    assert names.all_inner_texts() == [bracket.names[top]]

    page.get_by_label("Team", exact=True).select_option(label=f"{bracket.names[second]} (2)")
    page.get_by_label("Opponent").select_option(label=f"{bracket.names[top]} (1)")
    answer = page.locator("output").inner_text()
    assert f"{bracket.names[second]} (2) {forecast.chance(2016, second, top).item():.1%}" in answer
    assert "Elite 8" in answer


def test_a_report_reads_without_scripts(browser, simulated):
    bracket = mmkit.bracket(by_seed(simulated, 2016), simulated)
    page = opened(browser, bracket, java_script_enabled=False)
    text = page.locator("body").inner_text()
    assert "likeliest champion" in text
    assert "first round" in text
    assert "look up" not in text


def first_sheet(pdf):
    """The width and height of a PDF's first sheet, and the edges of each word on it."""
    text = subprocess.check_output(["pdftotext", "-bbox", "-l", "1", pdf, "-"], text=True)
    width, height = re.search(r'width="(.*?)" height="(.*?)"', text).groups()
    found = re.findall(r'xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)<', text)
    words = pd.DataFrame(found, columns=["left", "top", "right", "bottom", "text"])
    # A seed or a chance may run into the name beside it.
    words["text"] = words.text.str.strip("0123456789%")
    return float(width), float(height), words.set_index("text").astype(float)


@pytest.mark.parametrize(("season", "finished"), [(2016, False), (2027, False), (2027, True)])
def test_the_whole_bracket_fills_the_first_printed_page(browser, simulated, season, finished):
    data = simulated if finished else without(simulated, lambda table: table.Season == season)
    forecast = by_seed(simulated, season)
    pool = mmkit.pool(forecast, data, entries=10, payout=[70, 20, 10], effort=0.01)
    teams = set(pool.bracket.names.values())

    page = opened(browser, pool)
    for paper, landscape in [("Letter", False), ("Letter", True), ("A4", False), ("A4", True)]:
        page.pdf(path="pool.pdf", format=paper, landscape=landscape)
        width, height, words = first_sheet("pool.pdf")
        names = words[words.index.isin(teams)]
        assert set(names.index) == teams
        assert "earn" in words.index  # the note under the bracket
        assert abs(words.loc["CHAMPION", ["left", "right"]].mean() - width / 2) < 10
        assert (names.bottom - names.top).min() > 8.9  # the height of a line of 8 pt type
        assert names.bottom.max() > 0.9 * height
        assert names.right.max() > 0.85 * width


def test_a_second_bracket_has_a_printed_page_of_its_own(browser, cli, simulated):
    submission = save(by_seed(simulated, 2027, "men"), by_seed(simulated, 2027, "women"))
    cli("bracket", submission, "--report", "both.html")
    page = browser.new_page()
    page.goto(Path("both.html").resolve().as_uri())
    for landscape in (False, True):
        page.pdf(path="both.pdf", format="A4", landscape=landscape)
        sheets = subprocess.check_output(["pdftotext", "both.pdf", "-"], text=True).split("\f")
        assert all("CHAMPION" in sheet and "earn no points" in sheet for sheet in sheets[:2])
        assert "Expected points" in sheets[2]


def test_only_the_top_of_a_long_table_of_details_is_printed(browser):
    table = Grid(pd.DataFrame({"Team": range(360)}))
    sections = [Section("Answer", [table]), Section("Details", [table], detail=True)]
    page = browser.new_page()
    page.set_content(to_html(Page("Title", "", sections)))
    for media, rows in {"screen": 720, "print": 385}.items():
        page.emulate_media(media=media)
        assert page.locator("tbody tr:visible").count() == rows
        assert page.get_by_text("25 of its 360 rows").is_visible() == (media == "print")
