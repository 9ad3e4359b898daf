"""Download Kaggle's data, or a source's files."""

from __future__ import annotations

import io
import json
import logging
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from datetime import date, timedelta
from functools import partial, partialmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from mmkit import storage
from mmkit.data.conventions import OneOrMore, Seasons, parse_genders, parse_seasons
from mmkit.data.dataset import Dataset
from mmkit.data.schema import TABLES
from mmkit.errors import MmkitError, some
from mmkit.kaggle.archive import DOWNLOADED, from_files, losses
from mmkit.kaggle.competitions import competition
from mmkit.loading.load import DOWNLOADS, load_data
from mmkit.loading.sources import Plugins, Sources
from mmkit.notes import gathering, notice, track, warn
from mmkit.plugin.kinds import Source
from mmkit.tables.files import MAX_BYTES, File, archive_members, list_files, local_file

if TYPE_CHECKING:
    import requests


T = TypeVar("T")
SILENT_SECONDS = 20
PAUSES = (1, 3)  # seconds before each further attempt


class Passing(MmkitError):
    """A fault that another attempt may not meet."""


def is_busy(status: int) -> bool:
    return status == 429 or status >= 500


def retried(attempt: Callable[[], T], advice: str) -> T:
    for pause in PAUSES:
        try:
            return attempt()
        except Passing as error:
            print(f"{error} Trying again in {pause} s.", file=sys.stderr)
            time.sleep(pause)
    try:
        return attempt()
    except Passing as error:
        raise Passing(f"{error} Gave up after {len(PAUSES) + 1} tries. {advice}") from error


OPENS_AFTER = timedelta(days=45)  # each year's competition opens in mid-February
COMPETITIONS = "https://www.kaggle.com/competitions"
TOKEN = "Create an API token at https://www.kaggle.com/settings and set KAGGLE_API_TOKEN to it."
KAGGLE_COMMAND_LOGINS = ("~/.kaggle/credentials.json", "~/.config/kaggle/kaggle.json")


class _Answer(msgspec.Struct):
    code: int = 0
    message: str = ""
    error: _Answer | None = None


def download_kaggle(season: int | None = None, gender: str | None = None) -> Dataset:
    """Replace the previous download once the new one has been read, and found to have lost nothing."""
    season = season or (date.today() - OPENS_AFTER).year
    offered = competition(season).slugs
    slugs = sorted(
        {slug for own, slug in offered.items() if own in parse_genders(gender or "both")}
    )
    if not slugs:
        raise MmkitError(
            f"Kaggle held no such competition in {season}. The latest edition has every season."
        )
    packed = io.BytesIO()
    # kagglehub empties the folder that it is given before it has anything to put there.
    with tempfile.TemporaryDirectory() as scratch:
        files = [
            file
            for slug in slugs
            for file in list_files(_fetch_competition(slug, Path(scratch, slug)))
        ]
        release = from_files("The download", files)
        for league in release.leagues.values():
            for name in TABLES.keys() - {"ordinals"}:
                league.table(name)
        _refuse_if_worse(release, slugs)
        with zipfile.ZipFile(packed, "w") as archive:
            for file in files:
                if file.size <= MAX_BYTES:  # some years add gigabytes of play-by-play
                    name = Path(file.name).relative_to(scratch).as_posix()
                    archive.writestr(name, file.read(), zipfile.ZIP_DEFLATED, compresslevel=1)
    storage.write(DOWNLOADED, packed.getvalue())
    return replace(
        from_files(str(DOWNLOADED), list_files(DOWNLOADED)), paths=(str(DOWNLOADED.absolute()),)
    )


def _refuse_if_worse(release: Dataset, slugs: list[str]) -> None:
    """Only the same competition's releases compare: to ask for an older edition is to ask for less."""
    folders = tuple(f"{DOWNLOADED.as_posix()}/{slug}/" for slug in slugs)
    try:
        with gathering(quietly=True):
            saved = [file for file in _saved_files() if file.name.startswith(folders)]
            lost = losses(from_files(str(DOWNLOADED), saved), release)
    except MmkitError:  # there is no earlier download, or none worth keeping
        return
    if lost:
        raise MmkitError(
            f"Kaggle's new release lacks what your last download has: {some(lost, 3)}. Your data is as "
            f"it was. Try again later, or delete {DOWNLOADED} to take the new release anyway."
        )


def _saved_files() -> list[File]:
    """Not through `list_files`, which would protect the download from being replaced."""
    return archive_members(local_file(DOWNLOADED, protected=False))


def _fetch_competition(slug: str, folder: Path) -> str:
    advice = f"Try again later, or download {COMPETITIONS}/{slug}/data by hand into ./data."
    return retried(partial(_attempt, slug, folder), advice)


def _attempt(slug: str, folder: Path) -> str:
    from unittest.mock import patch

    import kagglehub
    import requests
    from kagglehub.exceptions import DataCorruptionError, UnauthenticatedError

    logging.getLogger("kagglehub").setLevel(logging.ERROR)
    # kagglehub sets no timeout and takes none, so it would wait for ever.
    patient = partialmethod(requests.Session.send, timeout=SILENT_SECONDS)
    try:
        with redirect_stdout(sys.stderr), patch.object(requests.Session, "send", patient):
            return str(
                kagglehub.competition_download(slug, output_dir=str(folder), force_download=True)
            )
    except UnauthenticatedError as error:
        raise MmkitError(_no_credentials()) from error
    except requests.HTTPError as error:
        raise _refusal(slug, error.response) from error
    except (requests.RequestException, DataCorruptionError) as error:
        raise Passing("Cannot reach Kaggle, or the connection broke.") from error
    except Exception as error:  # kagglehub has many kinds, for bad archives and credential files
        raise MmkitError(f"The download failed, and your data is as it was: {error}") from error


def _no_credentials() -> str:
    for login in map(storage.expanded, KAGGLE_COMMAND_LOGINS):
        if login.exists():
            return (
                f"The `kaggle` command's login is in {login}, which mmkit's downloader cannot use. {TOKEN} "
                "Or fetch the zip into ./data with `kaggle competitions download`."
            )
    return f"No Kaggle credentials were found. {TOKEN}"


def _refusal(slug: str, response: Any) -> MmkitError:
    """Kaggle's own words, and what to do. It may answer 200, with the real status in the body."""
    try:
        answer = msgspec.json.decode(response.content, type=_Answer)
    except msgspec.DecodeError:
        answer = _Answer(message="" if "<" in response.text else response.text)
    answer = answer.error or answer
    status = response.status_code if response.status_code >= 400 else answer.code
    words = " ".join(filter(str.isprintable, answer.message.split()))[:300]
    said = (
        f'Kaggle answered {status}: "{words}"' if words else f"Kaggle answered with error {status}."
    )
    if is_busy(status):
        return Passing(said)
    remedies = {
        401: f"It rejected your credentials. {TOKEN}",
        403: f"Accept the competition's rules at {COMPETITIONS}/{slug}/rules, which needs a verified phone number. "
        "If there is no such page, choose another --season.",
        404: f"It has no competition called {slug}. It may not be open yet; choose another --season.",
    }
    return MmkitError(f"{said}\n{remedies.get(status, '')}".strip())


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
        return download_kaggle(max(seasons, default=None), gender)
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
            except Passing:
                raise
            except MmkitError as error:
                faults.append(str(error))
    if faults:
        raise MmkitError(
            "\n".join(["These were not taken, and any earlier copy is as it was:", *faults])
        )
    if len(outcomes["unpublished"]) == len(wanted):
        raise MmkitError(
            f"None of the files is published, such as {next(iter(wanted.values()))}. Check --season."
        )
    notice(f"Files fetched: {len(outcomes['fetched'])}; unchanged: {len(outcomes['unchanged'])}.")
    if outcomes["unpublished"]:
        warn(f"Not published: {some(outcomes['unpublished'], 3)}.")


def _update(session: requests.Session, path: Path, address: str, source: Source) -> str:
    record = path.with_name(f".{path.name}.json")
    answer, content = retried(partial(_fetch, session, address, _conditions(path, record)), ADVICE)
    if answer.status_code in (304, 404):
        return "unchanged" if answer.status_code == 304 else "unpublished"
    if not answer.ok:
        raise MmkitError(f"{address} answered with error {answer.status_code}.")
    source.verify(_in_memory(path, content))
    content = _merged(path, content, source)
    file = _in_memory(path, content)
    conditions = {
        asked: answer.headers[said] for said, asked in VALIDATORS.items() if said in answer.headers
    }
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
    session: requests.Session, address: str, asked: dict[str, str]
) -> tuple[requests.Response, bytes]:
    import requests

    try:
        with session.get(address, headers=asked, timeout=SILENT_SECONDS, stream=True) as answer:
            if is_busy(answer.status_code):
                raise Passing(f"Cannot fetch {address} (error {answer.status_code}).")
            content = bytearray()
            for chunk in answer.iter_content(2**20):
                content += chunk
                if len(content) > MAX_BYTES:
                    raise MmkitError(f"{address} holds more than {MAX_BYTES >> 20} MB.")
            return answer, bytes(content)
    except requests.RequestException as error:
        raise Passing(f"Cannot fetch {address} ({type(error).__name__}).") from error
