"""Starter packages for plugin authors."""

from __future__ import annotations

import json
import re
from importlib.metadata import distribution
from pathlib import Path
from typing import get_args

import jinja2

from mmkit import storage
from mmkit.errors import MmkitError, unknown
from mmkit.plugin.kinds import Kind
from mmkit.plugin.registry import Registry

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("mmkit.testing"), keep_trailing_newline=True
)


def new_plugin(name: str, kind: Kind, parent: str | Path = ".") -> Path:
    """Start an installable package, with one working plugin and its test.

    Parameters
    ----------
    name : str
        Of the plugin, and of the new folder. Letters, digits and hyphens.
    kind : {"feature", "model", "ensemble", "postprocessing", "decontamination", "source"}
        Which example to start from.
    parent : str or Path, default "."
        Where to make the folder.

    Returns
    -------
    Path
        The folder.

    Examples
    --------
    >>> folder = mmkit.new_plugin("late-form", "feature")
    >>> sorted(path.name for path in folder.iterdir())
    ['mmkit_late_form.py', 'pyproject.toml', 'test_late_form.py', 'tox.ini']
    """
    if kind not in get_args(Kind):
        raise unknown("kind", kind, get_args(Kind))
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise MmkitError(
            f"'{name}' cannot name a package. "
            "Use letters, digits and single hyphens, as in my-rating."
        )

    stem = name.lower().replace("-", "_").removeprefix("mmkit_")
    module = f"mmkit_{stem}"
    installed = [entry.plugin.name for entry in Registry().plugins if entry.plugin.kind == kind]
    if name in installed or module == "mmkit_plugins":
        raise MmkitError(
            f"The name '{name}' is taken by something that is installed. Choose another."
        )
    folder = Path(parent, name)
    if folder.exists():
        raise MmkitError(f"{folder} already exists. Choose another name, or move it away.")

    templates = {
        f"{module}.py": f"{kind}.jinja",
        f"test_{stem}.py": "test.jinja",
        "pyproject.toml": "pyproject.jinja",
        "tox.ini": "tox.jinja",
    }
    values = {"name": name, "kind": kind, "module": module, "mmkit_source": _mmkit_source()}
    files = {}
    for file, template in templates.items():
        files[folder / file] = _TEMPLATES.get_template(template).render(values)
    storage.write_together(files)
    return folder


def _mmkit_source() -> str:
    """Where this mmkit was installed from, so that tox fetches the same one and not a namesake."""
    origin = json.loads(distribution("mmkit").read_text("direct_url.json") or "{}")
    if "vcs_info" in origin:
        return f"mmkit @ git+{origin['url']}@{origin['vcs_info']['commit_id']}"
    return f"mmkit @ {origin['url']}" if origin else "mmkit"
