"""How any page is written, as text and as HTML."""

import re
from pathlib import Path

import pandas as pd
import pytest
from forecasts import by_seed, save
from hypothesis import given
from hypothesis import strategies as st

import mmkit
from mmkit.report.html import to_html
from mmkit.report.page import Chart, Grid, Lookup, Page, Section, percent, short_names, to_text

MARKUP = "<img src=x> [bold] :smile: $\\x$ &amp;"


def test_users_text_stays_text():
    parts = [
        MARKUP,
        Grid(pd.DataFrame({MARKUP: [MARKUP + "\x1b[2J"]})),
        Chart("x", "y", {MARKUP: ([1], [2])}),
        Lookup(["</script><img src=x>"], [[""]], [[0]], [""], []),
    ]
    page = Page(MARKUP, MARKUP, [Section(MARKUP, parts)], mmkit.Notes([MARKUP], [MARKUP]))
    assert "<img" not in to_html(page) + to_html(page, notebook=True)
    assert to_html(page).count("&lt;img src=x&gt; [bold] :smile: $\\x$ &amp;amp;") == 10
    assert to_text(page).count(MARKUP) == 6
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
    above, below = to_html(Page("", "The answer", [], notes)).split("The answer")
    assert above.count("Doubt") == 3
    assert below.count("Doubt") == 6


def test_words_in_backticks_are_code():
    page = Page("", "", [Section("", ["Try `mmkit backtest`, or `mmkit tune`."])])
    assert "<p>Try <code>mmkit backtest</code>, or <code>mmkit tune</code>.</p>" in to_html(page)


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
