"""Measure the page of 2026's entry in Chromium: its size, and how soon it opens and answers.

Given another environment's Python, it also times `submit` side by side with that one's mmkit.
"""

import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median

from measure import KAGGLE, measure
from playwright.sync_api import sync_playwright

ROUNDS = 7
SUBMIT = ["-m", "mmkit", "submit", "--season", 2026, "--data", KAGGLE, "--out", "entry"]
CLICKS = {
    "the Bracket view": "a[href='#bracket']",
    "a team in it": ".team[data-slot=R2W1]",
    "a pick": ".team[data-slot=R5WX]",
    "the Teams view": "a[href='#teams']",
    "a team's season": "td a",
    "Head to head": "a[href='#head-to-head']",
}
TO_OPEN = "performance.getEntriesByType('navigation')[0].loadEventEnd"
UNTIL_PAINTED = """async selector => {
    const target = [...document.querySelectorAll(selector)].find(each => each.offsetParent);
    const start = performance.now();
    target.click();
    await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - start;
}"""


def time_page(report):
    times = {name: [] for name in ["opening", *CLICKS]}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(ROUNDS):
            page = browser.new_page()
            page.goto(report.as_uri())
            times["opening"].append(page.evaluate(TO_OPEN))
            for name, selector in CLICKS.items():
                times[name].append(page.evaluate(UNTIL_PAINTED, selector))
            page.close()
    for name, milliseconds in times.items():
        print(f"{name}: {median(milliseconds):.0f} ms")


def compare_submit(other_python):
    for cold in (True, False):
        seconds = {sys.executable: [], other_python: []}
        with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
            for _ in range(ROUNDS):
                for folder, python in zip((ours, theirs), seconds, strict=True):
                    if cold:
                        shutil.rmtree(Path(folder, ".mmkit"), ignore_errors=True)
                    seconds[python].append(measure(folder, *SUBMIT, python=python)[0])
        ratio = median(seconds[sys.executable]) / median(seconds[other_python])
        print(f"submit, {'cold' if cold else 'warm'}: {ratio:.2f} times as long as the other's")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(scratch, *SUBMIT)
        written = Path(scratch, "entry/report.html")
        print(f"size: {written.stat().st_size / 1e6:.1f} MB")
        time_page(written)
    for other in sys.argv[1:]:
        compare_submit(other)
