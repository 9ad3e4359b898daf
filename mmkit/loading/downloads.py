"""Fetch a source's files: only those that have changed, and never in place of a better copy."""

import io
import json
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from mmkit import storage
from mmkit.arguments import OneOrMore
from mmkit.data.dataset import Dataset
from mmkit.data.seasons import Seasons, parse_seasons
from mmkit.data.teams import parse_genders
from mmkit.errors import MmkitError, some
from mmkit.files import network
from mmkit.files.locations import MAX_BYTES, File, local_file
from mmkit.kaggle.download import download as download_from_kaggle
from mmkit.loading import DOWNLOADS, load_data
from mmkit.loading.joining import Plugins, Sources
from mmkit.notes import notice, warn
from mmkit.progress import track
from mmkit.sources import Source

if TYPE_CHECKING:
    import requests

SEASONS = 6  # enough for ratings to settle and for players' values to be learnt
SEASON_STARTS = timedelta(days=61)  # before the new year
ADVICE = "Your files are whole; check the network and run this again to get the rest."
# What a server says of a file, and the heading under which to ask whether that still holds.
VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


def download(
    season: Seasons | None = None,
    gender: str | None = None,
    source: str = "kaggle",
    plugins: OneOrMore[Plugins] = (),
) -> Dataset:
    """Get the newest data, where other commands then find it.

    Of a source other than Kaggle, get a range of seasons, or one season and the five before it.
    """
    seasons = [] if season is None else parse_seasons(season)
    if source.lower() == "kaggle":
        return download_from_kaggle(max(seasons, default=None), gender)
    registry = Sources(plugins).registry
    plugin = registry.get(Source, source.lower()).plugin
    if plugin.addresses is None:
        raise MmkitError(f"The source '{source}' cannot be downloaded. Name its files with --data.")
    if len(seasons) < 2:
        last = max(seasons, default=(date.today() + SEASON_STARTS).year)
        seasons = list(range(last - SEASONS + 1, last + 1))
    folder = DOWNLOADS / storage.file_name(plugin.name)
    wanted = {
        folder / own / name: address
        for own in parse_genders(gender or "both")
        for year in seasons
        for name, address in plugin.addresses(own, year).items()
    }
    _update_all(wanted, plugin)
    return load_data(None, plugins=registry)


def _update_all(wanted: dict[Path, str], source: Source) -> None:
    import requests

    outcomes: dict[str, list[str]] = {"fetched": [], "unchanged": [], "unpublished": []}
    faults = []
    with requests.Session() as session:
        for path in track(wanted, f"Downloading from {source.name}", at_once=True):
            try:
                outcome = _update(session, path, wanted[path], source)
                outcomes[outcome].append(f"{path.parent.name}/{path.name}")
            except network.Passing:
                raise
            except MmkitError as error:
                faults.append(str(error))
    if faults:
        raise MmkitError("\n".join(["These were not taken, and any earlier copy is as it was:", *faults]))
    if len(outcomes["unpublished"]) == len(wanted):
        raise MmkitError(
            f"None of the files is published, such as {next(iter(wanted.values()))}. Check --season."
        )
    notice(f"Files fetched: {len(outcomes['fetched'])}; unchanged: {len(outcomes['unchanged'])}.")
    if outcomes["unpublished"]:
        warn(f"Not published: {some(outcomes['unpublished'], 3)}.")


def _update(session: "requests.Session", path: Path, address: str, source: Source) -> str:
    record = path.with_name(f".{path.name}.json")
    answer, content = network.retried(partial(_fetch, session, address, _conditions(path, record)), ADVICE)
    if answer.status_code in (304, 404):
        return "unchanged" if answer.status_code == 304 else "unpublished"
    if not answer.ok:
        raise MmkitError(f"{address} answered with error {answer.status_code}.")
    source.verify(_in_memory(path, content))
    content = _merged(path, content, source)
    file = _in_memory(path, content)
    conditions = {asked: answer.headers[said] for said, asked in VALIDATORS.items() if said in answer.headers}
    storage.write_together({path: content, record: json.dumps({file.fingerprint: conditions})})
    return "fetched"


def _merged(path: Path, content: bytes, source: Source) -> bytes:
    """What was fetched, with whatever the source rescues from the earlier copy."""
    if source.merge is None or not path.exists():
        return content
    try:
        old = _in_memory(path, local_file(path, protected=False).read())
        source.verify(old)
    except MmkitError:  # a damaged copy has nothing to rescue
        return content
    if old.read() == content:
        return content
    return source.merge(old, _in_memory(path, content))


def _in_memory(path: Path, content: bytes) -> File:
    return File(path.as_posix(), len(content), partial(io.BytesIO, content))


def _conditions(path: Path, record: Path) -> dict[str, str]:
    """They are kept under the fingerprint of what was saved, so that a damaged copy is fetched again."""
    try:
        return dict(json.loads(record.read_text())[local_file(path, protected=False).fingerprint])
    except (OSError, ValueError, KeyError, MmkitError):
        return {}


def _fetch(
    session: "requests.Session", address: str, asked: dict[str, str]
) -> "tuple[requests.Response, bytes]":
    import requests

    try:
        with session.get(address, headers=asked, timeout=network.SILENT_SECONDS, stream=True) as answer:
            if network.is_busy(answer.status_code):
                raise network.Passing(f"Cannot fetch {address} (error {answer.status_code}).")
            content = bytearray()
            for chunk in answer.iter_content(2**20):
                content += chunk
                if len(content) > MAX_BYTES:
                    raise MmkitError(f"{address} holds more than {MAX_BYTES >> 20} MB.")
            return answer, bytes(content)
    except requests.RequestException as error:
        raise network.Passing(f"Cannot fetch {address} ({type(error).__name__}).") from error
