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
    """Create the folder `name`, holding a package with one working plugin of that name."""
    if kind not in get_args(Kind):
        raise unknown("kind", kind, get_args(Kind))
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise MmkitError(
            f"'{name}' cannot name a package. Use letters, digits and single hyphens, as in my-rating."
        )
    stem = re.sub(r"^mmkit_", "", name.lower().replace("-", "_"))
    taken = any(
        (entry.plugin.name, entry.plugin.kind) == (name, kind) for entry in Registry().plugins
    )
    if taken or stem == "plugins":
        raise MmkitError(
            f"The name '{name}' is taken by something that is installed. Choose another."
        )
    folder, module = Path(parent, name), f"mmkit_{stem}"
    if folder.exists():
        raise MmkitError(f"{folder} already exists. Choose another name, or move it away.")
    templates = {
        f"{module}.py": kind,
        f"test_{stem}.py": "test",
        "pyproject.toml": "pyproject",
        "tox.ini": "tox",
    }
    values = {"name": name, "kind": kind, "module": module, "mmkit_source": _mmkit_source()}
    storage.write_together(
        {
            folder / file: _TEMPLATES.get_template(f"{template}.jinja").render(values)
            for file, template in templates.items()
        }
    )
    return folder


def _mmkit_source() -> str:
    """Where this mmkit was installed from, so that tox fetches the same one and not a namesake."""
    origin = json.loads(distribution("mmkit").read_text("direct_url.json") or "{}")
    if "vcs_info" in origin:
        return f"mmkit @ git+{origin['url']}@{origin['vcs_info']['commit_id']}"
    return f"mmkit @ {origin['url']}" if origin else "mmkit"
