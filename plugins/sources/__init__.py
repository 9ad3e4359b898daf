"""Built-in sources of data."""

from __future__ import annotations

import mmkit

from . import espn


@mmkit.hookimpl
def mmkit_sources() -> list[mmkit.Source]:
    """ESPN is the only one. Kaggle's files are read by mmkit itself."""
    return [espn.SOURCE]
