"""Turn a submission into a gamble, and write that with its manifest and report."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

from mmkit import storage
from mmkit.contests.competition import Payout, RivalFiles, march_of, terms_of
from mmkit.contests.contest import check_effort
from mmkit.contests.gamble import Gamble, choose
from mmkit.data.conventions import OneOrMore, listed
from mmkit.data.forecast import Forecast, pair_ids
from mmkit.entry.kept import first_found, keep_data, kept_copies
from mmkit.entry.manifest import Manifest
from mmkit.errors import MmkitError, some
from mmkit.evaluation.score import row_faults
from mmkit.kaggle.competitions import competition
from mmkit.kaggle.submissions import COLUMNS, read_forecast
from mmkit.loading.load import Data, load_data
from mmkit.notes import Result, gathered, gathering, noted, notice, protect, warn
from mmkit.plugin.registry import PluginSource
from mmkit.report.contests import gamble_page
from mmkit.report.html import to_html
from mmkit.storage import absolute
from mmkit.tables.files import TableSource, local_file, read_stored, table_file
from mmkit.tables.reader import first_lines

FORMAT = 2
EXACT_DECIMALS = 12  # which survive being written and read again
MANIFEST, REPORT, SOURCE, SECOND = ".manifest.json", ".report.html", ".source.csv", "-2.csv"


class GambleOptions(msgspec.Struct, frozen=True):
    season: int
    gender: str
    entries: int | None
    payout: list[float] | str | None
    metric: str
    finals: int
    play_ins: bool
    effort: float
    seed: int


class GambleManifest(msgspec.Struct, frozen=True):
    format: int
    options: GambleOptions
    data_paths: list[str]
    rival_paths: list[str]
    simulated: bool
    made_from: dict[str, str]
    """The versions of libraries, and checksums of the inputs."""
    files: list[str]
    """The SHA-256 of each submission file."""
    # Format 1 ends here.
    source: str | None = None
    """The file that it was made from, if it was a file: relative to the manifest if beside it."""
    plugin_files: list[str] = []
    """Those whose sources added to the data."""
    data_copies: dict[str, str] = {}
    """Where each of `data_paths` and `plugin_files` is kept."""


@noted
def gamble(
    forecast: Forecast | TableSource,
    data: Data = None,
    season: int | None = None,
    gender: str | None = None,
    *,
    entries: int | None = None,
    payout: Payout | None = None,
    metric: str | None = None,
    rivals: RivalFiles = (),
    finals: int | None = None,
    play_ins: bool = False,
    out: str | Path | None = None,
    effort: float = 1,
    seed: int = 0,
    plugins: OneOrMore[PluginSource] = (),
) -> Gamble:
    """Search for the submission with the highest expected prize, and write it to the file `out` if that is named.

    The contest's `entries` (ours included), `payout` (prizes from first place down, or a medal) and `metric`
    default to that year's. So does the number of `finals` that we enter, 1 or 2, unless `entries` is given.
    `rivals` are submissions known to be among the entries. `plugins` hold any sources that the data needs.
    """
    check_effort(effort, seed)
    if finals not in (None, 1, 2):
        raise MmkitError("A team has one final entry or two.")
    if out is not None and Path(out).suffix.lower() not in (".csv", ".txt", ""):
        raise MmkitError(f"A submission is a CSV file, so name it {Path(out).stem}.csv.")
    original, header = _read(forecast)
    data = load_data(data, original.table.TeamA, plugins)
    march = march_of(original, data, season, gender, play_ins)
    for fault in row_faults(original, data):
        warn(f"{original.name}: {fault}")
    terms = terms_of(march, entries, payout, metric, rivals)
    finals = finals or terms.finals
    if out is None:
        return choose(original, terms, finals, effort, seed)
    out = storage.destination(out)  # a name that cannot be written is refused before the search
    storage.destination(out.with_suffix(SOURCE))
    found = choose(original, terms, finals, effort, seed)

    files = [out, out.with_name(out.stem + SECOND)][:finals]
    texts, source = [_text(each, header) for each in found.forecasts], _text(original, header)
    options = GambleOptions(
        season=int(march.season),
        gender=march.leagues[0].gender if len(march.leagues) == 1 else "both",
        entries=entries and int(entries),
        payout=payout if payout is None or isinstance(payout, str) else terms.prizes.tolist(),
        metric=terms.metric,
        finals=finals,
        play_ins=play_ins,
        effort=float(effort),
        seed=int(seed),
    )
    made_from = {name: version(name) for name in ("mmkit", "numpy", "scipy")}
    made_from |= {f"{league.gender}'s data": league.fingerprint for league in march.leagues}
    made_from |= {
        "source": _checksum(source.encode()),
        "rivals": _checksum(np.array(terms.known).tobytes()),
    }
    checksums = [_checksum(text.encode()) for text in texts]
    manifest = GambleManifest(
        format=FORMAT,
        options=options,
        data_paths=_paths(data.paths),
        rival_paths=_paths(rivals),
        simulated=data.simulated,
        made_from=made_from,
        files=checksums,
        source=_source_of(forecast, out),
        plugin_files=list(data.plugin_files),
        data_copies=keep_data(data),
    )
    found.notes.add(gathered())
    contents = {file.name: text for file, text in zip(files, texts, strict=True)} | {
        out.stem + SOURCE: source,
        out.stem + REPORT: to_html(gamble_page(found)),
        out.stem + MANIFEST: msgspec.json.format(msgspec.json.encode(manifest)).decode() + "\n",
    }
    storage.publish(out.parent, contents, lambda folder: _former_second(out))
    return replace(found, files=files)


@noted
def reproduce_gamble(
    manifest: str | Path,
    data: Data = None,
    *,
    rivals: RivalFiles = (),
    out: str | Path | None = None,
    plugins: OneOrMore[PluginSource] = (),
) -> Gamble:
    """Make a gamble again from its manifest, and warn if the bytes differ.

    `data`, `rivals` and `plugins` are needed only if they have moved, or were not files.
    """
    path = storage.expanded(manifest)
    was = read_stored(path, GambleManifest, FORMAT)
    protect([path])
    stem = path.name.removesuffix(MANIFEST)

    def found(paths: list[str]) -> list[str]:
        places = (
            first_found(own, kept_copies(was.data_copies.get(own), path.absolute()))
            for own in paths
        )
        return list(filter(None, places))

    again = gamble(
        path.with_name(stem + SOURCE),
        data or found(was.data_paths) or None,
        plugins=listed(plugins) or found(was.plugin_files),
        rivals=listed(rivals) or was.rival_paths,
        out=out or path.with_name(f"{stem}-reproduced.csv"),
        **msgspec.structs.asdict(was.options),
    )
    now = read_stored(again.files[0].with_suffix(MANIFEST), GambleManifest, FORMAT)
    if now.files == was.files:
        notice("Reproduced byte for byte.")
    else:
        changed = [
            name for name, value in was.made_from.items() if now.made_from.get(name) != value
        ]
        warn(
            f"This differs from the manifest's submission. What has changed: {some(changed) or 'the machine'}."
        )
    return again


def replaced_source(manifest: Path) -> Path | None:
    """The submission that a gamble was made from, if that file now holds another forecast."""
    gamble = read_stored(manifest, GambleManifest, FORMAT)
    if gamble.source is None:
        sources = _entry_written_after(manifest, gamble.options.season)
    else:
        sources = [manifest.parent / gamble.source]
    copy = manifest.with_name(manifest.name.removesuffix(MANIFEST) + SOURCE)
    with gathering(quietly=True), suppress(MmkitError):  # a file that is gone replaces nothing
        if sources and not any(_agree(_glance(copy), _glance(source)) for source in sources):
            return sources[0]
    return None


def warn_of_outdated_gambles(folder: Path) -> None:
    for manifest in sorted(folder.glob(f"*{MANIFEST}")):
        with suppress(MmkitError):  # some other file of that name
            if source := replaced_source(manifest):
                name = manifest.name.removesuffix(MANIFEST)
                warn(
                    f"The gamble {folder / name} is outdated: it was made from an earlier {source.name}. "
                    "Run `mmkit gamble` again before you upload one."
                )


def _source_of(forecast: object, out: Path) -> str | None:
    """None for a table in memory, and for the copy from which a gamble is reproduced."""
    if not isinstance(forecast, str | Path) or str(forecast).endswith(SOURCE):
        return None
    path = absolute(storage.expanded(forecast))
    return path.name if path.parent == absolute(out.parent) else str(path)


def _entry_written_after(manifest: Path, season: int) -> list[Path]:
    """A gamble that does not name its source is taken to be of the entry whose folder it is in."""
    entry = Manifest.found_in(manifest.parent)
    if entry is None or season not in entry.seasons:
        return []
    files = [manifest.parent / name for name in entry.files]
    written = manifest.stat().st_mtime
    return files if any(file.exists() and file.stat().st_mtime > written for file in files) else []


def _glance(path: Path) -> Forecast:
    """Read a submission without making it an input of the run."""
    return read_forecast(local_file(path, protected=False))


def _agree(one: Forecast, other: Forecast) -> bool:
    """To the decimals that a submission has."""
    return bool(np.allclose(one.table.Pred, other.found(one.table), rtol=0, atol=1e-6))


def slug_of(found: Gamble) -> str | None:
    """The Kaggle competition that would accept the gamble, if any would."""
    march = found.terms.march
    rules, genders = competition(march.season), tuple(league.gender for league in march.leagues)
    whole = len(genders) == 1 if rules.separate else genders == tuple(rules.slugs)
    if march.leagues[0].simulated or not whole or rules.format == "brackets":
        return None
    return rules.slugs[genders[0]]


def _read(source: Forecast | Result | TableSource) -> tuple[Forecast, list[str]]:
    """The forecast, and its header if that is one of Kaggle's spellings."""
    header = list(COLUMNS)
    if not isinstance(source, Forecast | Result):
        source = table_file(source)
        written = "".join(first_lines(source)[:1]).strip().replace('"', "").split(",")
        if [name.lower() for name in written] == [name.lower() for name in header]:
            header = written
    forecast = read_forecast(source)
    return replace(forecast, table=forecast.table.round({"Pred": EXACT_DECIMALS})), header


def _text(forecast: Forecast, header: list[str]) -> str:
    """With every digit, so that rows which cannot be scored stay as they were."""
    rows = pd.DataFrame(
        {header[0]: pair_ids(forecast.table), header[1]: forecast.table.Pred.to_numpy()}
    )
    return rows.to_csv(index=False, lineterminator="\n")


def _former_second(out: Path) -> list[str]:
    """An earlier pair's second file must not stay beside a new entry."""
    with suppress(MmkitError):  # there was no gamble here before
        if read_stored(out.with_suffix(MANIFEST), GambleManifest, FORMAT).options.finals == 2:
            return [out.stem + SECOND]
    return []


def _paths(given: object) -> list[str]:
    return [
        str(storage.expanded(each).absolute())
        for each in listed(given)
        if isinstance(each, str | Path)
    ]


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
