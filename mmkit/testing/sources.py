"""The checks of a source, which reads back the files that its `write` makes of the simulated league."""

from __future__ import annotations

import io
from collections.abc import Callable
from functools import cached_property, partial

from mmkit.cache import digest
from mmkit.data.dataset import simulate
from mmkit.data.league import League
from mmkit.loading.sources import Sources
from mmkit.plugin.kinds import Source
from mmkit.plugin.registered import Registered
from mmkit.plugin.registry import Registry
from mmkit.tables.files import File
from mmkit.testing.probes import SEASON


class Sample:
    def __init__(self, entry: Registered[Source]) -> None:
        self.entry = entry

    @cached_property
    def league(self) -> League:
        return simulate()["men"].edited(
            lambda _, rows: rows[rows.Season == SEASON] if "Season" in rows else rows
        )

    @cached_property
    def files(self) -> list[File]:
        with self.entry.blamed(SEASON):
            written = list(self.entry.plugin.write(self.league)) if self.entry.plugin.write else []
        files = [
            File(name, len(content), partial(io.BytesIO, content)) for name, content in written
        ]
        return self.entry.plugin.claim(files)

    def read(self) -> dict[str, str]:
        """A hash of each table that has rows."""
        with self.entry.blamed(SEASON):
            tables = self.entry.plugin.function(self.files, self.league)
            return {name: digest(rows) for name, rows in tables.items() if len(rows)}


def output(sample: Sample) -> str | None:
    if not sample.files:
        return "none of the files that it writes has a name that it claims."
    alone = Registry()
    alone.plugins = [sample.entry]
    league = Sources(alone).join({"men": sample.league}, sample.files)["men"]
    seasonal = [league.table(name, SEASON) for name in sample.entry.plugin.by_season]
    return (
        None
        if sample.read() or any(map(len, seasonal))
        else "it read no rows from the files that it wrote."
    )


def determinism(sample: Sample) -> str | None:
    return (
        None
        if sample.read() == sample.read()
        else "two readings of the same files gave different rows."
    )


SOURCE_CHECKS: dict[str, Callable[[Sample], str | None]] = {
    "output": output,
    "determinism": determinism,
}
