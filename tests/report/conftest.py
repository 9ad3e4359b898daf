import shutil

import pytest

import mmkit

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


@pytest.fixture
def opened(browser):
    """Open a result's page, or a file. An error in its scripts fails the test."""
    faults = []
    pages = []

    def open_page(result, address="", **options):
        path = result if hasattr(result, "as_uri") else mmkit.write_report(result, "report.html")
        page = browser.new_page(**options)
        page.set_default_timeout(10_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(path.resolve().as_uri() + address)
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []
