"""Built-in sources of data."""

from __future__ import annotations

import mmkit

from .espn import copies, files, players, tables, writing


@mmkit.hookimpl
def mmkit_sources() -> list[mmkit.Source]:
    espn = mmkit.Source(
        "espn",
        tables.espn,
        files.PATTERNS,
        by_season={"players": players.players},
        standalone=True,
        addresses=files.addresses,
        verify=copies.verify,
        merge=copies.merge,
        write=writing.write,
        cache=True,
    )
    return [espn]
