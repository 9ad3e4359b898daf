"""Fetch a competition's data with kagglehub."""

import io
import logging
import sys
import tempfile
import zipfile
from contextlib import redirect_stdout
from dataclasses import replace
from datetime import date, timedelta
from functools import partial, partialmethod
from pathlib import Path
from typing import Any

import msgspec

from mmkit import storage
from mmkit.data.dataset import Dataset
from mmkit.data.tables import TABLES
from mmkit.data.teams import parse_genders
from mmkit.errors import MmkitError, some
from mmkit.files import network
from mmkit.files.locations import MAX_BYTES, File, archive_members, list_files, local_file
from mmkit.kaggle.archive import DOWNLOADED, from_files, losses
from mmkit.kaggle.competitions import competition
from mmkit.notes import gathering

OPENS_AFTER = timedelta(days=45)  # each year's competition opens in mid-February
COMPETITIONS = "https://www.kaggle.com/competitions"
TOKEN = "Create an API token at https://www.kaggle.com/settings and set KAGGLE_API_TOKEN to it."
KAGGLE_COMMAND_LOGINS = ("~/.kaggle/credentials.json", "~/.config/kaggle/kaggle.json")


class _Answer(msgspec.Struct):
    code: int = 0
    message: str = ""
    error: "_Answer | None" = None


def download(season: int | None = None, gender: str | None = None) -> Dataset:
    """Replace the previous download once the new one has been read, and found to have lost nothing."""
    season = season or (date.today() - OPENS_AFTER).year
    offered = competition(season).slugs
    slugs = sorted({slug for own, slug in offered.items() if own in parse_genders(gender or "both")})
    if not slugs:
        raise MmkitError(f"Kaggle held no such competition in {season}. The latest edition has every season.")
    packed = io.BytesIO()
    # kagglehub empties the folder that it is given before it has anything to put there.
    with tempfile.TemporaryDirectory() as scratch:
        files = [file for slug in slugs for file in list_files(_fetch(slug, Path(scratch, slug)))]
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
    return replace(from_files(str(DOWNLOADED), list_files(DOWNLOADED)), paths=(str(DOWNLOADED.absolute()),))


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


def _fetch(slug: str, folder: Path) -> str:
    advice = f"Try again later, or download {COMPETITIONS}/{slug}/data by hand into ./data."
    return network.retried(partial(_attempt, slug, folder), advice)


def _attempt(slug: str, folder: Path) -> str:
    from unittest.mock import patch

    import kagglehub
    import requests
    from kagglehub.exceptions import DataCorruptionError, UnauthenticatedError

    logging.getLogger("kagglehub").setLevel(logging.ERROR)
    # kagglehub sets no timeout and takes none, so it would wait for ever.
    patient = partialmethod(requests.Session.send, timeout=network.SILENT_SECONDS)
    try:
        with redirect_stdout(sys.stderr), patch.object(requests.Session, "send", patient):
            return str(kagglehub.competition_download(slug, output_dir=str(folder), force_download=True))
    except UnauthenticatedError as error:
        raise MmkitError(_no_credentials()) from error
    except requests.HTTPError as error:
        raise _refusal(slug, error.response) from error
    except (requests.RequestException, DataCorruptionError) as error:
        raise network.Passing("Cannot reach Kaggle, or the connection broke.") from error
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
    said = f'Kaggle answered {status}: "{words}"' if words else f"Kaggle answered with error {status}."
    if network.is_busy(status):
        return network.Passing(said)
    remedies = {
        401: f"It rejected your credentials. {TOKEN}",
        403: f"Accept the competition's rules at {COMPETITIONS}/{slug}/rules, which needs a verified phone number. "
        "If there is no such page, choose another --season.",
        404: f"It has no competition called {slug}. It may not be open yet; choose another --season.",
    }
    return MmkitError(f"{said}\n{remedies.get(status, '')}".strip())
