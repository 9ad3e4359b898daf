"""Download Kaggle's data or a source's files, without ever losing the better copy."""

from __future__ import annotations

import io
import json
import logging
import sys
import tempfile
import time
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from datetime import date, timedelta
from functools import partial, partialmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import msgspec
import pandas as pd

from mmkit import storage
from mmkit.data.conventions import Gender, OneOrMore, Seasons, parse_genders, parse_seasons, spans
from mmkit.data.dataset import Dataset
from mmkit.data.league import League
from mmkit.data.schema import TABLES
from mmkit.errors import MmkitError, some
from mmkit.kaggle.archive import read_edition
from mmkit.kaggle.competitions import competition
from mmkit.loading.load import KAGGLE_DOWNLOAD, SOURCE_DOWNLOADS, load_data
from mmkit.loading.sources import Plugins, Sources
from mmkit.notes import gathering, notice, track, warn
from mmkit.plugin.kinds import Source
from mmkit.tables.files import MAX_BYTES, File, archive_members, list_files, local_file

if TYPE_CHECKING:
    import requests

T = TypeVar("T")
Outcome = Literal["fetched", "unchanged", "unpublished"]

SILENT_SECONDS = 20
PAUSES = (1, 3)  # seconds before each further attempt

COMPETITIONS = "https://www.kaggle.com/competitions"
COMPETITION_OPENS = timedelta(days=45)  # after the new year
KAGGLE_COMMAND_LOGINS = ("~/.kaggle/credentials.json", "~/.config/kaggle/kaggle.json")
HOW_TO_LOG_IN = (
    "Create an API token at https://www.kaggle.com/settings and set KAGGLE_API_TOKEN to it."
)
LONGEST_QUOTE = 300  # characters of Kaggle's answer
CORRECTED = 0.05  # the share of a season's rows that Kaggle's corrections may drop or change
SHRUNK = 0.75  # of a file's size, for tables whose rows cannot be told apart

SOURCE_SEASONS = 6  # enough for ratings to settle and for players' values to be learnt
SEASON_STARTS = timedelta(days=61)  # before the new year
CHUNK_BYTES = 2**20
# What a server says of a file, and the header with which to ask whether that still holds.
VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


class TransientError(MmkitError):
    """A fault that another attempt may not meet."""


def download(
    season: Seasons | None = None,
    gender: str | None = None,
    source: str = "kaggle",
    plugins: OneOrMore[Plugins] = (),
) -> Dataset:
    """Get the newest data, and save it under .mmkit/, where other functions then find it.

    Parameters
    ----------
    season : int, str or iterable of int, optional
        For Kaggle, the year of the competition. For another source, a range such as "2010-2027",
        or one season, which brings the five before it too. The latest by default.
    gender : {"men", "women", "both"}, optional
        Both by default.
    source : str, default "kaggle"
        Kaggle needs an API token. "espn" needs no account.
    plugins : path, Source, Registry or a list of paths and Sources, optional
        Sources that are not installed.

    Returns
    -------
    Dataset
        Kaggle's download; or for another source, all that `load_data` now finds.
    """
    seasons = [] if season is None else parse_seasons(season)
    genders = parse_genders(gender or "both")
    if source.lower() == "kaggle":
        return _download_kaggle(seasons, genders)

    registry = Sources(plugins).registry
    plugin = registry.get(Source, source.lower()).plugin
    if plugin.addresses is None:
        raise MmkitError(f"The source '{source}' cannot be downloaded. Name its files with --data.")

    addresses = {}
    for own in genders:
        folder = SOURCE_DOWNLOADS / storage.file_name(plugin.name) / own
        for year in _seasons_to_fetch(seasons):
            for name, address in plugin.addresses(own, year).items():
                addresses[folder / name] = address
    _update_files(addresses, plugin)
    return load_data(plugins=registry)


def _retried(attempt: Callable[[], T], advice: str) -> T:
    for pause in PAUSES:
        try:
            return attempt()
        except TransientError as error:
            print(f"{error} Trying again in {pause} s.", file=sys.stderr)
            time.sleep(pause)

    try:
        return attempt()
    except TransientError as error:
        tries = len(PAUSES) + 1
        raise TransientError(f"{error} Gave up after {tries} tries. {advice}") from error


def _is_busy(status: int) -> bool:
    return status == 429 or status >= 500


# Kaggle: one zip, which is taken or refused whole


def _download_kaggle(seasons: list[int], genders: tuple[Gender, ...]) -> Dataset:
    latest = (date.today() - COMPETITION_OPENS).year
    season = max(seasons, default=latest)
    offered = competition(season).slugs
    slugs = sorted({offered[gender] for gender in genders if gender in offered})
    if not slugs:
        raise MmkitError(
            f"Kaggle held no such competition in {season}. The latest edition has every season."
        )

    # kagglehub empties the folder that it is given before it has anything to put there.
    with tempfile.TemporaryDirectory() as scratch:
        files = {}
        for slug in slugs:
            attempt = partial(_fetch_competition, slug, Path(scratch, slug))
            advice = f"Try again later, or download {COMPETITIONS}/{slug}/data by hand into ./data."
            # In a Kaggle notebook this is among the inputs, and not the folder that was asked for.
            folder = _retried(attempt, advice)
            for file in list_files(folder):
                files[f"{slug}/{Path(file.name).relative_to(folder).as_posix()}"] = file

        new = read_edition("The download", list(files.values()))
        _refuse_if_unreadable(new)
        _refuse_if_worse(new, slugs)
        content = _zipped(files)

    storage.write(KAGGLE_DOWNLOAD, content)
    saved = read_edition(str(KAGGLE_DOWNLOAD), list_files(KAGGLE_DOWNLOAD))
    return replace(saved, paths=(str(KAGGLE_DOWNLOAD.absolute()),))


def _fetch_competition(slug: str, folder: Path) -> str:
    """Try once to fetch a competition's files, and return where they are."""
    import kagglehub
    import requests
    from kagglehub.exceptions import DataCorruptionError, UnauthenticatedError

    logging.getLogger("kagglehub").setLevel(logging.ERROR)
    try:
        with _timeout_and_clean_stdout():
            path = kagglehub.competition_download(slug, output_dir=str(folder), force_download=True)
    except UnauthenticatedError as error:
        raise _no_credentials() from error
    except requests.HTTPError as error:
        raise _refusal(slug, error.response) from error
    except (requests.RequestException, DataCorruptionError) as error:
        raise TransientError("Cannot reach Kaggle, or the connection broke.") from error
    except Exception as error:  # kagglehub has many kinds, for bad archives and credential files
        raise MmkitError(f"The download failed, and your data is as it was: {error}") from error
    return str(path)


@contextmanager
def _timeout_and_clean_stdout() -> Iterator[None]:
    """Change two things for the whole process inside the block, since kagglehub has no settings.

    It would wait for ever: it sets no timeout, takes none, and keeps its session to itself. Nor
    does `socket.setdefaulttimeout` help, as `requests` overrides that with None. And it writes
    its advice to upgrade straight to standard output, past its logger.
    """
    import requests

    session_class: Any = requests.Session
    send = session_class.send
    session_class.send = partialmethod(send, timeout=SILENT_SECONDS)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        session_class.send = send


def _no_credentials() -> MmkitError:
    for path in KAGGLE_COMMAND_LOGINS:
        login = storage.expanded(path)
        if login.exists():
            return MmkitError(
                f"The `kaggle` command's login is in {login}, which mmkit's downloader cannot use. "
                f"{HOW_TO_LOG_IN} Or fetch the zip into ./data with `kaggle competitions download`."
            )
    return MmkitError(f"No Kaggle credentials were found. {HOW_TO_LOG_IN}")


class _KaggleAnswer(msgspec.Struct):
    """The JSON of a refusal, which may be wrapped in another under "error"."""

    code: int = 0
    message: str = ""
    error: _KaggleAnswer | None = None


def _refusal(slug: str, response: Any) -> MmkitError:
    """Kaggle's own words, and what to do."""
    try:
        answer = msgspec.json.decode(response.content, type=_KaggleAnswer)
    except msgspec.DecodeError:
        is_html = "<" in response.text
        answer = _KaggleAnswer(message="" if is_html else response.text)
    answer = answer.error or answer
    # Kaggle may answer 200, with the real status in the body.
    status = response.status_code if response.status_code >= 400 else answer.code

    words = [word for word in answer.message.split() if word.isprintable()]
    if quote := " ".join(words)[:LONGEST_QUOTE]:
        said = f'Kaggle answered {status}: "{quote}"'
    else:
        said = f"Kaggle answered with error {status}."

    if _is_busy(status):
        return TransientError(said)
    if status == 401:
        return MmkitError(f"{said}\nIt rejected your credentials. {HOW_TO_LOG_IN}")
    if status == 403:
        return MmkitError(
            f"{said}\nAccept the competition's rules at {COMPETITIONS}/{slug}/rules, which needs a "
            "verified phone number. If there is no such page, choose another --season."
        )
    if status == 404:
        return MmkitError(
            f"{said}\nIt has no competition called {slug}. It may not be open yet; "
            "choose another --season."
        )
    return MmkitError(said)


def _refuse_if_unreadable(new: Dataset) -> None:
    for league in new.leagues.values():
        for name in TABLES:
            if name != "ordinals":  # Massey's ranks are millions of rows
                league.table(name)


def _refuse_if_worse(new: Dataset, slugs: list[str]) -> None:
    """Compare with the last download of these competitions. An older edition rightly has less."""
    folders = tuple(f"{KAGGLE_DOWNLOAD.as_posix()}/{slug}/" for slug in slugs)
    try:
        with gathering(quietly=True):
            # Not through `list_files`, which would protect the download from being replaced.
            members = archive_members(local_file(KAGGLE_DOWNLOAD, protected=False))
            files = [file for file in members if file.name.startswith(folders)]
            lost = _losses(read_edition(str(KAGGLE_DOWNLOAD), files), new)
    except MmkitError:  # there is no earlier download, or none worth keeping
        return

    if lost:
        raise MmkitError(
            f"Kaggle's new release lacks what your last download has: {some(lost, 3)}. Your data "
            f"is as it was. Try again later, or delete {KAGGLE_DOWNLOAD} to take the new release "
            "anyway."
        )


def _losses(old: Dataset, new: Dataset) -> list[str]:
    """What the new download lacks of the old one, beyond what corrections explain."""
    losses = []
    for (gender, name), old_files in old.table_files.items():
        new_files = new.table_files.get((gender, name), [])
        title = old_files[0].basename
        if not new_files:
            losses.append(title)
        elif "Season" in TABLES[name].key:
            if seasons := _seasons_with_lost_rows(name, old[gender], new[gender]):
                losses.append(f"rows of {spans(seasons)} in {title}")
        elif _size(new_files) < SHRUNK * _size(old_files):
            losses.append(f"much of {title}")
    return list(dict.fromkeys(losses))  # the genders share some files


def _seasons_with_lost_rows(name: str, old: League, new: League) -> list[int]:
    old_keys = TABLES[name].identity(old.table(name))
    new_keys = TABLES[name].identity(new.table(name))
    is_kept = pd.MultiIndex.from_frame(old_keys).isin(pd.MultiIndex.from_frame(new_keys))
    shares = pd.Series(~is_kept).groupby(old_keys.Season).mean()
    return shares.index[shares > CORRECTED].tolist()


def _size(files: Sequence[File]) -> int:
    return sum(file.size for file in files)


def _zipped(files: dict[str, File]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, file in files.items():
            if file.size <= MAX_BYTES:  # some years add gigabytes of play-by-play
                archive.writestr(name, file.read())
    return content.getvalue()


# A source: many files, each fetched only if it has changed


def _seasons_to_fetch(asked: list[int]) -> list[int]:
    if len(asked) > 1:
        return asked
    latest = (date.today() + SEASON_STARTS).year
    last = max(asked, default=latest)
    return list(range(last - SOURCE_SEASONS + 1, last + 1))


def _update_files(addresses: dict[Path, str], source: Source) -> None:
    import requests

    names: dict[Outcome, list[str]] = defaultdict(list)
    faults = []
    with requests.Session() as session:
        for path in track(addresses, f"Downloading from {source.name}", at_once=True):
            try:
                outcome = _update_file(session, path, addresses[path], source)
            except TransientError:  # the other files would fare no better
                raise
            except MmkitError as error:
                faults.append(str(error))
            else:
                names[outcome].append(f"{path.parent.name}/{path.name}")

    if faults:
        heading = "These were not taken, and any earlier copy is as it was:"
        raise MmkitError("\n".join([heading, *faults]))
    if len(names["unpublished"]) == len(addresses):
        example = next(iter(addresses.values()))
        raise MmkitError(f"None of the files is published, such as {example}. Check --season.")

    notice(f"Files fetched: {len(names['fetched'])}; unchanged: {len(names['unchanged'])}.")
    if names["unpublished"]:
        warn(f"Not published: {some(names['unpublished'], 3)}.")


def _update_file(session: requests.Session, path: Path, address: str, source: Source) -> Outcome:
    headers_path = path.with_name(f".{path.name}.json")
    attempt = partial(_fetch_file, session, address, _saved_headers(path, headers_path))
    advice = "Your files are whole; check the network and run this again to get the rest."
    answer, content = _retried(attempt, advice)
    if answer.status_code == 304:
        return "unchanged"
    if answer.status_code == 404:
        return "unpublished"
    if not answer.ok:
        raise MmkitError(f"{address} answered with error {answer.status_code}.")

    source.verify(_in_memory(path, content))
    content = _merged(path, content, source)

    headers = {}
    for validator, condition in VALIDATORS.items():
        if validator in answer.headers:
            headers[condition] = answer.headers[validator]
    # They are kept under the fingerprint of what is saved, so that a damaged copy is fetched again.
    fingerprint = _in_memory(path, content).fingerprint
    storage.write_together({path: content, headers_path: json.dumps({fingerprint: headers})})
    return "fetched"


def _saved_headers(path: Path, headers_path: Path) -> dict[str, str]:
    """The headers that ask for a file only if it has changed since it was saved."""
    try:
        by_fingerprint = json.loads(headers_path.read_text())
        fingerprint = local_file(path, protected=False).fingerprint
        return dict(by_fingerprint[fingerprint])
    except (OSError, ValueError, KeyError, MmkitError):
        return {}


def _fetch_file(
    session: requests.Session, address: str, headers: dict[str, str]
) -> tuple[requests.Response, bytes]:
    import requests

    try:
        with session.get(address, headers=headers, timeout=SILENT_SECONDS, stream=True) as answer:
            if _is_busy(answer.status_code):
                raise TransientError(f"Cannot fetch {address} (error {answer.status_code}).")

            content = bytearray()
            for chunk in answer.iter_content(CHUNK_BYTES):
                content += chunk
                if len(content) > MAX_BYTES:
                    raise MmkitError(f"{address} holds more than {MAX_BYTES // 2**20} MB.")
            return answer, bytes(content)
    except requests.RequestException as error:
        raise TransientError(f"Cannot fetch {address} ({type(error).__name__}).") from error


def _merged(path: Path, content: bytes, source: Source) -> bytes:
    """What was fetched, with whatever the source rescues from the earlier copy."""
    if source.merge is None or not path.exists():
        return content

    try:
        old_content = local_file(path, protected=False).read()
        old = _in_memory(path, old_content)
        source.verify(old)
    except MmkitError:  # a damaged copy has nothing to rescue
        return content

    if old_content == content:
        return content
    return source.merge(old, _in_memory(path, content))


def _in_memory(path: Path, content: bytes) -> File:
    return File(path.as_posix(), len(content), partial(io.BytesIO, content))
