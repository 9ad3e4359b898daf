"""From any result to its page: in a file, in a notebook, or as text."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmkit.brackets.bracket import Bracket
from mmkit.contests.gamble import Gamble
from mmkit.contests.outlook import Outlook
from mmkit.contests.pool import Pool
from mmkit.errors import MmkitError
from mmkit.evaluation.backtest import Backtest
from mmkit.evaluation.compare import Blend, Disagreement
from mmkit.evaluation.explain import Explanation
from mmkit.evaluation.portfolio import PortfolioScore
from mmkit.evaluation.review import review
from mmkit.evaluation.score import Ranking, Score
from mmkit.forecasting.run import Run
from mmkit.forecasting.tune import Tuned
from mmkit.notes import Notes, Result, gathering, note
from mmkit.outside.repair import Decontaminated
from mmkit.outside.verdicts import Audit, JointAudit
from mmkit.report.backtest import backtest_page
from mmkit.report.brackets import bracket_page
from mmkit.report.compare import blend_page, disagreement_page
from mmkit.report.contests import gamble_page, outlook_page, pool_page
from mmkit.report.entry import entry_page
from mmkit.report.explain import explain_page
from mmkit.report.html import to_html, write_html
from mmkit.report.outside import audit_page, repair_page
from mmkit.report.page import Page, to_text
from mmkit.report.scores import portfolio_page, ranking_page, score_page
from mmkit.report.tuning import tuned_page

PAGES: dict[type, Callable[[Any], Page]] = {
    Audit: audit_page,
    Backtest: backtest_page,
    Blend: blend_page,
    Bracket: lambda bracket: bracket_page([bracket]),
    Decontaminated: repair_page,
    Disagreement: disagreement_page,
    Explanation: explain_page,
    Gamble: gamble_page,
    JointAudit: audit_page,
    Outlook: outlook_page,
    Pool: pool_page,
    PortfolioScore: portfolio_page,
    Ranking: ranking_page,
    Run: lambda run: replace(entry_page(review(run)), notes=run.notes),
    Score: score_page,
    Tuned: tuned_page,
}


def page_of(result: Result) -> Page | None:
    if type(result) in PAGES:
        return PAGES[type(result)](result)
    return getattr(result, "page", None)


def display(result: Result, html: bool = False) -> str | None:
    """What the command would print, or `html` for a notebook. None for a result that has no page."""
    if (page := page_of(result)) is None:
        return None
    return to_html(page, notebook=True) if html else to_text(page)


def write_report(result: Result, path: str | Path) -> Path:
    """Write the result's page as one HTML file."""
    if (page := page_of(result)) is None:
        raise MmkitError(
            f"A {type(result).__name__} has no report. Give the result of a command's function."
        )
    with gathering():
        note(Notes(inputs=result.notes.inputs))
        return write_html(page, path)
