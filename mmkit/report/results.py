"""The one place where a result gets its page, and with it its JSON."""

from __future__ import annotations

from pathlib import Path
from pkgutil import resolve_name

from mmkit.errors import MmkitError
from mmkit.notes import Result, gathering, protect
from mmkit.report.page import Page
from mmkit.report.terminal import notices_to_print, to_text

PAGES = {
    # By name, so that showing one kind of result imports no other kind.
    "Audit": "outside:audit_page",
    "Backtest": "backtest:backtest_page",
    "Blend": "side_by_side:blend_page",
    "Bracket": "brackets:bracket_page",
    "Decontaminated": "outside:repair_page",
    "Disagreement": "side_by_side:disagreement_page",
    "Entries": "entry:entries_page",
    "Entry": "entry:entry_page",
    "Experiments": "experiments:experiments_page",
    "Explanation": "explain:explain_page",
    "Gamble": "gamble:gamble_page",
    "JointAudit": "outside:audit_page",
    "Models": "tuning:models_page",
    "Outlook": "outlook:outlook_page",
    "Pool": "pool:pool_page",
    "PortfolioScore": "scores:portfolio_page",
    "Ranking": "scores:ranking_page",
    "Run": "entry:run_page",
    "Score": "scores:score_page",
    "Tuned": "tuning:tuned_page",
}


def page_of(result: Result) -> Page:
    """The page that a command prints for this result."""
    kind = type(result).__name__
    if kind not in PAGES:
        raise MmkitError(f"A {kind} has no report. Give the result of a command's function.")
    page: Page = resolve_name(f"mmkit.report.{PAGES[kind]}")(result)
    return page


def display(result: Result, html: bool = False) -> str | None:
    """Give a result as its command would print it, with its notices first.

    `print(result)` and notebooks call this.

    Parameters
    ----------
    result : Result
        What a command's function returned, such as `submit` or `score`.
    html : bool, default False
        Give HTML for a notebook, in place of text.

    Returns
    -------
    str or None
        None for an object that has no page.
    """
    if type(result).__name__ not in PAGES:
        return None
    page = page_of(result)
    if not html:
        return "\n".join([*notices_to_print(page.notes, page.title), to_text(page)])

    from mmkit.report.html import to_html

    return to_html(page, notebook=True)


def write_report(result: Result, path: str | Path) -> Path:
    """Write a result's page as one HTML file, with nothing to fetch.

    Without its scripts, as in a notebook, a page has no picking in the bracket, no teams' seasons
    and no head to head. Head to head covers up to 400 teams of each gender.

    Parameters
    ----------
    result : Result
        What a command's function returned, such as `submit` or `score`.
    path : str or Path
        The file to write.

    Returns
    -------
    Path

    Examples
    --------
    >>> run = mmkit.forecast(2016, mmkit.simulate(), gender="men")
    >>> mmkit.write_report(run, "forecast.html").name
    'forecast.html'
    """
    from mmkit.report.html import write_html

    page = page_of(result)
    with gathering():
        protect(result.notes.inputs)
        return write_html(page, path)
