"""Follow the manual as a reader would.

In each page, a block with a title is saved as that file, and `sh` and `python` blocks run in order.
A block marked `text output` is what the last of them printed, where `...` stands for any text.
"""

import inspect
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from joblib.externals.loky import get_reusable_executor

import mmkit
from mmkit.plugin.hooks import HOOKS
from mmkit.recipes.schema import INHERITED, KEYS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r'^```(\w+(?: output)?)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
WITH_EXAMPLES = [
    page for page in PAGES if re.search(r"^```(sh|python)$", page.read_text(), re.MULTILINE)
]
EXPERIMENT_ID = re.compile(r"\bx[0-9a-f]{9}\b")


class Reader:
    """Types a page's examples, and puts the IDs that it was shown in place of the page's."""

    def __init__(self, cli, capsys, monkeypatch):
        self.cli = cli
        self.capsys = capsys
        self.monkeypatch = monkeypatch
        self.variables = {}
        self.ids = {}
        self.printed = ""

    def follow(self, language, title, text):
        if language == "text output":
            self.expect(text)
            return
        text = EXPERIMENT_ID.sub(lambda found: self.ids.get(found[0], found[0]), text)
        if title:
            Path(title).parent.mkdir(exist_ok=True)
            Path(title).write_text(text)
        elif language == "python":
            self.capsys.readouterr()
            exec(text, self.variables)
            self.printed = self.capsys.readouterr().out
        elif language == "sh":
            lines = text.replace("\\\n", "").splitlines()
            commands = [shlex.split(line, comments=True) for line in lines]
            self.printed = "".join(self.run(*command) for command in commands if command)

    def run(self, program, *arguments):
        if program == "mmkit":
            return self.cli(*arguments).output
        if program == "pip":
            self.install(arguments[-1])
            return ""
        installed = shutil.which(program, path=Path(sys.executable).parent)
        command = [installed or program, *arguments]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def install(self, package):
        """Into a scratch folder, to leave this environment alone."""
        install = [sys.executable, "-m", "uv", "pip", "install", "-q", "--python", sys.executable]
        subprocess.run([*install, "--no-deps", "--target", "site", package], check=True)
        self.monkeypatch.syspath_prepend(Path("site").resolve())
        get_reusable_executor().shutdown()  # earlier workers do not know the new path

    def expect(self, shown):
        parts = [re.escape(plain(part)) for part in shown.split("...")]
        pattern = EXPERIMENT_ID.sub("(x[0-9a-f]{9})", ".*?".join(parts))
        found = re.fullmatch(pattern, plain(self.printed))
        assert found, f"The page shows:\n{shown}\nThe example printed:\n{self.printed}"
        self.ids.update(zip(EXPERIMENT_ID.findall(shown), found.groups(), strict=True))


def plain(text):
    """Without the layout, which changes with the widest cell of a table."""
    return re.sub(r"---+", "---", " ".join(text.split()))


@pytest.mark.slow
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: str(page.relative_to(ROOT)))
def test_examples_print_what_the_page_shows(page, cli, capsys, monkeypatch):
    reader = Reader(cli, capsys, monkeypatch)
    for block in BLOCK.findall(page.read_text()):
        reader.follow(*block)


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_reference_has_every_hook_key_and_public_name():
    pages = {path.name: path.read_text() for path in ROOT.glob("docs/reference/*")}
    keys = [rf"| `{key}` \* |" if key in INHERITED else f"| `{key}` |" for key in KEYS]
    assert [key for key in keys if key not in pages["recipes.md"]] == []
    assert [hook for hook in HOOKS if hook not in pages["plugins.md"]] == []

    listed = set(re.findall(r"^\.\. auto\w+:: (?:\w+\.)*(\w+)$", pages["api.rst"], re.MULTILINE))
    for module in (mmkit, mmkit.markets, mmkit.testing):
        for name in module.__all__:
            thing = getattr(module, name)
            assert name in listed or not (inspect.isfunction(thing) or inspect.isclass(thing))


def test_the_readme_leads_to_every_how_to_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/how-to/*") if page.name not in readme] == []


def test_ci_runs_the_readmes_test_command():
    assert (ROOT / ".ci/run").read_text().splitlines()[-1] in (ROOT / "README.md").read_text()
