"""How any page is written, as text and as HTML."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
from forecasts import by_seed, save
from hypothesis import given
from hypothesis import strategies as st

import mmkit
from mmkit.report.html import to_html
from mmkit.report.page import Chart, Grid, Page, Section, Steps, Tiles
from mmkit.report.shell import Code, Command
from mmkit.report.terminal import to_text
from mmkit.report.words import gap_and_margin, linked, one_in, percent, short_names

MARKUP = "<img src=x> [bold] :smile: $\\x$ &amp;"


def test_users_text_stays_text():
    parts = [
        MARKUP,
        Grid(pd.DataFrame({MARKUP: [MARKUP + "\x1b[2J"]})),
        Chart("x", "y", {MARKUP: ([1], [2])}),
        Steps([[MARKUP, Code(MARKUP)]]),
        Tiles({MARKUP: MARKUP}),
        Grid(pd.DataFrame({"Team": [linked(7, MARKUP)]}, [7]), of_teams=True),
    ]
    notes = mmkit.Notes([MARKUP], [MARKUP])
    data = {"men": "</script><img src=x><!--"}
    page = Page(MARKUP, MARKUP, [Section(MARKUP, parts)], notes, made=MARKUP, data=lambda: data)
    assert "<img" not in to_html(page) + to_html(page, notebook=True)
    assert to_html(page).count("&lt;img src=x&gt; [bold] :smile: $\\x$ &amp;amp;") == 17
    assert to_text(page).count(MARKUP) == 9
    written = re.search('id="data">(.*?)</script>', to_html(page))[1]
    assert json.loads(written) == data
    assert "\x1b" not in to_text(page)


@given(
    st.floats(0, 1 - 1e-9) | st.sampled_from([0.0005, 0.005, 0.995, 0.9995, 0.99995]),
    st.integers(0, 3),
)
def test_only_a_certainty_prints_as_one(chance, decimals):
    text = percent(chance, decimals)
    number = float(text.strip("<>%"))
    assert (number == 0) == (chance == 0)
    assert number < 100
    assert abs(number - 100 * chance) <= 10**-decimals


def test_tables_print_chances_in_the_same_way():
    table = Grid(pd.DataFrame({"chance": [0, 1e-9, 0.25, 0.99999, 1, None]}), {"chance": ".1%"})
    assert table.columns == [["0.0%", "<0.1%", "25.0%", ">99.9%", "100.0%", ""]]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Data: /srv/ann/kaggle/2026.zip, with /a/b/c.csv", "Data: kaggle/2026.zip, with b/c.csv"),
        (r"Read C:\Users\Ann\odds\men.csv.", r"Read odds\men.csv."),
        ("{home}/entry.csv and {home}/a/b/c.csv", "~/entry.csv and b/c.csv"),
        ("{here}/mine/entry.csv", "mine/entry.csv"),
        ("Texas / NC State, 3/20/2026, a/b/c/d.csv, https://kaggle.com/c/a/b", None),
    ],
)
def test_a_page_shows_no_full_path(text, shown):
    page = Page("", text.format(home=Path.home(), here=Path.cwd()), [])
    assert f"<p>{shown or text}</p>" in to_html(page)


def test_many_warnings_are_all_shown_without_burying_the_answer():
    notes = mmkit.Notes(warnings=[f"Doubt {number}." for number in range(9)])
    above, below = to_html(Page("", "Duke wins", [], notes)).split("Duke wins")
    assert above.count("Doubt") == 3
    assert below.count("Doubt") == 6


def test_words_in_backticks_are_code():
    text = "Try `mmkit backtest`, or `mmkit tune`."
    page = Page("", text, [Section("", [text])], mmkit.Notes([text], [text]))
    assert to_html(page).count("Try <code>mmkit backtest</code>, or <code>mmkit tune</code>.") == 4


def test_a_name_is_a_link_only_if_the_page_has_that_team():
    teams = Grid(pd.DataFrame({"Team": ["Duke"]}, [7]), of_teams=True)
    page = Page("", f"{linked(7, 'Duke')} over {linked(8, 'Army')}", [Section("", [teams])])
    assert '<p><a href="#team-7">Duke</a> over Army</p>' in to_html(page)
    assert "<p>Duke over Army</p>" in to_html(page, notebook=True)
    assert "Duke over Army" in to_text(page)


def test_a_command_in_a_page_has_no_full_path_and_still_leads_to_its_file():
    command = Command("mmkit", "score", Path.cwd().parent / "other" / "entry.csv")
    assert "<code>mmkit score ../other/entry.csv</code>" in to_html(
        Page("", "", [Section("", [command])])
    )


@pytest.mark.parametrize(
    ("chance", "words"),
    [(0.0625, "about 1 in 16"), (0.00081, "about 1 in 1,200"), (0.62, "about 6 in 10")],
)
def test_a_chance_in_a_fans_words(chance, words):
    assert one_in(chance) == words


@given(st.floats(1e-8, 0.1), st.floats(0.2, 5).filter(lambda ratio: abs(ratio - 1) > 1e-3))
def test_rounding_never_hides_a_verdict(margin, ratio):
    difference = ratio * margin
    gap, shown_margin = map(float, gap_and_margin(difference, difference + margin))
    assert gap > 0
    assert gap != shown_margin
    assert (gap > shown_margin) == (ratio > 1)


def test_an_interval_is_drawn_to_scale_about_zero():
    rows = pd.DataFrame({"low": [-10.0, 0.0], "difference": [-5.0, 2.5], "high": [0.0, 5.0]})
    grid = Grid(pd.DataFrame({"Idea": ["a", "b"]}), intervals=rows.assign(verdict="within noise"))
    html = to_html(Page("", "", [Section("", [grid])]))
    # The chart runs from -11 to 11.
    assert "--low:4.5%;--middle:27.3%;--high:50.0%" in html
    assert "--low:50.0%;--middle:61.4%;--high:72.7%" in html


def test_the_terminal_gets_the_top_of_a_long_table_and_no_details():
    long = Grid(pd.DataFrame({"Row": range(100, 130)}), brief=2)
    sections = [
        Section("A", [long]),
        Section("B", ["x"], detail=True),
        Section("C", ["x"], folded=True),
    ]
    assert to_text(Page("Title", "Answer", sections)).splitlines()[4:] == [
        *("A", "Row", "---", "100", "101", "... and 28 more")
    ]


def test_files_keep_the_folders_that_tell_them_apart():
    assert short_names(["/x/a/entry.csv", "/x/ab/entry.csv"]) == ["a/entry.csv", "ab/entry.csv"]


def selectors_in(html):
    """Of every rule in its styles, without what is in brackets, as in `:is(h1, p)`."""
    styles = "".join(re.findall("<style.*?>(.*?)</style>", html, re.DOTALL))
    styles = re.sub(r"/\*.*?\*/", "", styles, flags=re.DOTALL)
    for before_rule in re.findall(r"([^{}]+)\{", styles):
        for selector in re.sub(r"\(.*\)", "", before_rule, flags=re.DOTALL).split(","):
            yield selector.strip()


def test_results_show_themselves_and_leave_a_notebook_alone(simulated):
    forecast = by_seed(simulated, 2016)
    results = {
        "likeliest champion": mmkit.bracket(forecast, simulated),
        "going by seeds alone": mmkit.score(forecast, simulated),
        "First of 1": mmkit.score_files(save(forecast), simulated),
    }
    for words, result in results.items():
        html = result._repr_html_()
        assert words in html
        assert words in str(result)
        assert "SIMULATED" in html
        assert not re.search("<(script|html|body|meta)", html)
        for selector in selectors_in(html):
            assert selector.startswith((".mmkit", "@media", "@container"))


def test_a_chart_brings_no_styles_of_its_own():
    chart = Chart("x", "y", {"boxes": ([1, 1, 2], [1, 2, 3])}, "boxes")
    page = Page("", "", [Section("", [chart])])
    assert "<svg" in to_html(page)
    assert to_html(page, notebook=True).count("<style") == 1


def test_a_report_cannot_replace_an_input_or_be_of_anything(simulated):
    score = mmkit.score(save(by_seed(simulated, 2016), name="entry"), simulated)
    with pytest.raises(mmkit.MmkitError, match="inputs"):
        mmkit.write_report(score, "entry")
    with pytest.raises(mmkit.MmkitError, match="has no report"):
        mmkit.write_report(score.metrics, "metrics.html")
