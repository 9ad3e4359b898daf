"""Run the docs' examples.

In each page, titled blocks are saved as files, and sh and python blocks run in order.
"""

import inspect
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest
from joblib.externals.loky import get_reusable_executor

import mmkit
from mmkit.cli import COMMANDS, main
from mmkit.plugin.hooks import HOOKS
from mmkit.recipes.schema import INHERITED, KEYS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
WITH_EXAMPLES = [
    page for page in PAGES if re.search(r"^```(sh|python)$", page.read_text(), re.MULTILINE)
]


@pytest.mark.slow
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_run(page, cli, monkeypatch):
    names = {}
    for language, title, text in BLOCK.findall(page.read_text()):
        if title:
            Path(title).parent.mkdir(exist_ok=True)
            Path(title).write_text(text)
        elif language == "python":
            exec(text, names)
        elif language == "sh":
            for line in filter(
                None,
                (
                    shlex.split(line, comments=True)
                    for line in text.replace("\\\n", "").splitlines()
                ),
            ):
                if line[0] == "mmkit":
                    assert cli(*line[1:]).output
                elif line[:2] == [
                    "pip",
                    "install",
                ]:  # into a scratch folder, to leave this environment alone
                    uv = [
                        sys.executable,
                        "-m",
                        "uv",
                        "pip",
                        "install",
                        "-q",
                        "--no-deps",
                        "--target",
                        "site",
                    ]
                    subprocess.run([*uv, "--python", sys.executable, line[-1]], check=True)
                    monkeypatch.syspath_prepend(Path("site").resolve())
                    get_reusable_executor().shutdown()  # earlier workers do not know the new path
                else:
                    subprocess.run(
                        [
                            shutil.which(line[0], path=Path(sys.executable).parent) or line[0],
                            *line[1:],
                        ],
                        check=True,
                    )


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_every_hook_plugin_option_and_function_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    commands = [main.get_command(click.Context(main), name) for name in COMMANDS]
    commands += [
        inner for command in commands for inner in getattr(command, "commands", {}).values()
    ]
    options = {
        p.opts[0] for command in commands for p in command.params if isinstance(p, click.Option)
    }
    options -= {"--" + key.replace("_", "-") for key in KEYS}
    keys = [rf"| `{key}` \* |" if key in INHERITED else f"| `{key}` |" for key in KEYS]
    plugins = [f"`{entry.plugin.name}`" for entry in mmkit.Registry().plugins]
    functions = [name for name in mmkit.__all__ if inspect.isfunction(getattr(mmkit, name))]
    assert [
        name for name in [*HOOKS, *keys, *options, *plugins, *functions] if name not in manual
    ] == []


def test_ci_runs_the_readmes_test_command():
    assert (ROOT / ".ci/run").read_text().splitlines()[-1] in (ROOT / "README.md").read_text()
