"""Pages as a browser shows and prints them."""

import re
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from forecasts import by_seed, save, without

import mmkit

pytestmark = pytest.mark.slow
MARKUP = " </script><u>`"


def write_every_report(cli, league):
    """Every team's name has markup in it, which must stay text."""

    def rename(name, table):
        return table.assign(TeamName=table.TeamName + MARKUP) if name == "teams" else table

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
    cli("explain", 50001, 50002, "--report", "explain.html")
    cli("gamble", "submission.csv", "--entries", 10, "--payout", 1, "--effort", 0.01)
    return sorted(Path().resolve().glob("*.html"))


def test_every_view_of_every_page_loads_offline_and_fits_a_phone(opened, cli, small):
    reports = write_every_report(cli, small["men"])
    assert len(reports) == 8
    assert "Tuning history" in Path("report.html").read_text()

    page = opened(reports[0], viewport={"width": 375, "height": 700}, color_scheme="dark")
    requests = set()
    page.on("request", lambda request: requests.add(request.url))
    for report in reports:
        page.goto(report.as_uri())
        assert page.locator(".answer").bounding_box()["y"] < 400
        assert str(Path.cwd()) not in report.read_text()
        links = [*page.locator("nav a").all(), *page.locator("a[href^='#team-']").all()[:1]]
        for link in [page.locator("h1"), *links]:
            link.dispatch_event("click")
            assert page.locator("u").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") <= 375, page.url
    assert requests == {report.as_uri() for report in reports}

    page.goto(f"{Path('report.html').resolve().as_uri()}#team-50001")
    assert page.locator("h2:visible").inner_text() == f"Alderbrook{MARKUP}"


def test_a_table_sorts(opened, simulated):
    bracket = mmkit.bracket(by_seed(simulated, 2016), simulated)
    page = opened(bracket, "#teams")
    names = page.locator("tbody tr:visible td:first-child")
    page.get_by_role("button", name="Team").click()
    assert names.all_inner_texts() == sorted(bracket.advancement.Team)
    page.get_by_role("button", name="Sweet 16").click()
    chances = bracket.advancement.set_index("Team")["Sweet 16"][names.all_inner_texts()]
    assert chances.round(6).is_monotonic_decreasing


def test_a_page_reads_without_scripts(opened, small):
    run = mmkit.forecast(2016, small, gender="both", format="all-pairs")
    page = opened(run, java_script_enabled=False)
    text = page.locator("body").inner_text()
    for gender in ("Men's", "Women's"):
        for section in ("favourites", "2016 bracket", "teams", "results"):
            assert f"{gender} {section}" in text
    assert "Head to head" not in text
    assert page.locator("button:visible").count() == 0

    link = page.locator("td a").first
    link.click()
    assert page.locator("tr:target td").first.inner_text() == link.inner_text()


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
def test_the_whole_bracket_fills_the_first_printed_page(opened, simulated, season, finished):
    data = simulated if finished else without(simulated, lambda table: table.Season == season)
    forecast = by_seed(simulated, season)
    pool = mmkit.pool(forecast, data, entries=10, payout=[70, 20, 10], effort=0.01)
    teams = set(pool.bracket.names.values())

    page = opened(pool)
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


def sheets_of(page, **options):
    page.pdf(path="page.pdf", format="A4", **options)
    return subprocess.check_output(["pdftotext", "page.pdf", "-"], text=True).split("\f")[:-1]


def test_a_second_bracket_has_a_printed_page_of_its_own(opened, cli, simulated):
    submission = save(by_seed(simulated, 2027, "men"), by_seed(simulated, 2027, "women"))
    cli("bracket", submission, "--report", "both.html")
    page = opened(Path("both.html"))
    for landscape in (False, True):
        sheets = sheets_of(page, landscape=landscape)
        assert all("CHAMPION" in sheet and "earn no points" in sheet for sheet in sheets[:2])
        assert "favourites" in sheets[2]


def test_a_pools_sheet_prints_alone_and_ungraded(opened, simulated):
    page = opened(mmkit.pool(by_seed(simulated, 2016), simulated, entries=10, effort=0.01))
    assert page.locator(".wrong em:visible").count() > 0
    page.get_by_label("Mark right and wrong picks").uncheck()
    page.evaluate("window.print = () => {}")
    page.get_by_role("button", name="Print this bracket").click()

    assert page.locator(".wrong em:visible").count() == 0
    (sheet,) = sheets_of(page)
    assert "CHAMPION" in sheet
    assert "wrong" not in sheet


def test_a_long_table_prints_its_top_and_every_seeded_team(opened, simulated):
    found = mmkit.explain(season=2016, data=simulated, gender="men")
    ranked = found.ratings
    page = opened(found, "#teams")
    page.emulate_media(media="print")
    printed = page.locator("tbody tr:visible td:first-child").all_inner_texts()
    assert printed == ranked.Team[(ranked.Rank <= 80) | ranked.Seed.notna()].tolist()
    assert 80 < len(printed) < len(ranked)
