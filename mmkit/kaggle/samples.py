"""Sample submissions are named freely, so they are known by their rows: IDs, all with one forecast."""

import re
from typing import NamedTuple

from mmkit.data.seasons import season_of
from mmkit.files.locations import File
from mmkit.files.sheets import first_lines

_ROW = re.compile(r"\b(\d{4}|[A-Sa-s])_\d+_\d+ (.*)")


class SampleStart(NamedTuple):
    header: tuple[str, ...]
    season: int


def sample_start(file: File) -> SampleStart | None:
    """How a sample starts, or None if the file is no sample. Only its first lines are read."""
    lines = [re.findall(r"[\w.]+", line) for line in first_lines(file)]
    endings = [cells[-2:] for cells in lines]
    headers = [cells for cells in endings if [cell.lower() for cell in cells] == ["id", "pred"]]
    rows = [row for cells in lines if (row := _ROW.search(" ".join(cells)))]
    forecasts = {row[2] for row in rows}
    if not headers or len(forecasts) != 1:
        return None
    first_season = min(season_of(row[1]) for row in rows)
    return SampleStart(tuple(headers[0]), first_season)
