"""Turn a submission into a gamble, write that with its manifest and report, and make it again."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

from mmkit import storage
from mmkit.brackets.results import opening_results, results_so_far, with_results
from mmkit.contests.competition import KaggleContest, Payout, RivalFiles, kaggle_contest
from mmkit.contests.contest import check_effort
from mmkit.contests.gamble import Gamble, find_gamble
from mmkit.contests.games import ScoredGames, scored_games
from mmkit.contests.rivals import MODELS
from mmkit.data.conventions import Gender, OneOrMore, listed
from mmkit.data.dataset import Dataset
from mmkit.data.forecast import Forecast, pair_ids
from mmkit.entry.kept import keep_data
from mmkit.entry.manifest import (
    GAMBLE_MANIFEST,
    GAMBLE_REPORT,
    GAMBLE_SECOND,
    GAMBLE_SOURCE,
    SAME,
    GambleSettings,
    Manifest,
    changed_in,
    gamble_name,
    gender_option,
    new_manifest,
    publish,
    read_manifest,
    versions_of,
)
from mmkit.errors import MmkitError, some
from mmkit.evaluation.score import row_faults
from mmkit.kaggle.competitions import competition
from mmkit.kaggle.submissions import COLUMNS, lack_of_ids, read_forecast
from mmkit.loading.load import Data, data_for, load_data
from mmkit.notes import Result, gathered, noted, notice, protect, warn
from mmkit.plugin.registry import PluginSource
from mmkit.recipes.kept import checksum
from mmkit.report.gamble import gamble_page, gamble_uploads
from mmkit.report.html import to_html
from mmkit.report.words import counted
from mmkit.storage import absolute
from mmkit.tables.files import File, TableSource, table_file
from mmkit.tables.reader import first_lines

LIBRARIES = ("mmkit", "numpy", "scipy")
EXACT_DECIMALS = 12  # which survive being written and read again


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
    results: TableSource | None = None,
    aliases: TableSource | None = None,
    out: str | Path | None = None,
    effort: float = 1,
    seed: int = 0,
    plugins: OneOrMore[PluginSource] = (),
) -> Gamble:
    """Search for the submission with the highest expected prize.

    That is a worse forecast: it is likelier to win, and likelier to finish far down.

    The file's own bets are not believed. Where it gives 99% or more in a game that the crowd sees
    as open, and no honest model would be so bold, the crowd's chance stands in.

    Parameters
    ----------
    forecast : path, DataFrame, Forecast or Entry
        The honest submission. It must cover every pair of seeded teams.
    data : path, Dataset or a list of them, optional
        Found in the usual places by default.
    season : int, optional
        Needed only if the forecast has several.
    gender : {"men", "women", "both"}, optional
        Needed only if the forecast covers several competitions.
    entries : int, optional
        The size of the contest, with your entry. That year's by default.
    payout : list of float or {"gold", "silver", "bronze"}, optional
        Prizes from first place down, or a medal to aim at. That year's prizes by default.
    metric : {"brier", "log_loss"}, optional
        That year's by default.
    rivals : path, DataFrame, Forecast or a list of them, optional
        Submissions known to be entered: files, folders or zips. The rest are modelled.
    finals : {1, 2}, optional
        How many of your entries count. That year's by default, or 1 if `entries` is given.
    play_ins : bool, default False
        Score the opening games too.
    results, aliases : path or DataFrame, optional
        Games played that the data lacks, and your own names for their teams, as in `score`. Only
        the opening games can be known before the deadline, so only they are used.
    out : path, optional
        The CSV file to write, with a manifest and a report beside it. Without it, none is written.
    effort : float, default 1
        Scales the number of simulations, from 0.01 to 4.
    seed : int, default 0
        The same seed gives the same bytes.
    plugins : path, plugin or a list of them, optional
        Any sources that the data needs.

    Returns
    -------
    Gamble
        Its `forecast` is the submission, and its `chance` that of a prize. Unless it `is_better`,
        keep the honest file.

    Examples
    --------
    >>> data = mmkit.simulate()
    >>> run = mmkit.forecast(2016, data, features="seed")
    >>> bold = mmkit.gamble(run, data, entries=50, payout=[1], effort=0.01, out="bold.csv")
    >>> bold.chance > bold.honest_chance
    True
    """
    check_effort(effort, seed)
    if finals not in (None, 1, 2):
        raise MmkitError("A team has one final entry or two.")
    _check_name(out)

    source = _read(forecast)
    data = data_for(source.forecast, data, plugins)
    games = scored_games(source.forecast, data, season, gender, play_ins)
    winners = _opening_winners(games, with_results(data, results, source.forecast, aliases))
    contest = kaggle_contest(games.after(winners), source.forecast, entries, payout, metric, rivals)

    settings = GambleSettings(
        entries=None if entries is None else int(entries),
        payout=payout if isinstance(payout, str | None) else contest.prizes.tolist(),
        metric=contest.metric,
        finals=finals or contest.finals,
        play_ins=play_ins,
        effort=float(effort),
        rival_paths=_paths_among(rivals),
        source=_source_path(forecast, out),
        checksums=_checksums(source, contest),
        rivals_year=contest.rivals.model.year,
        opening_winners=winners,
    )
    return _make(source, data, contest, settings, int(seed), out)


@noted
def reproduce_gamble(
    manifest: str | Path,
    data: Data = None,
    *,
    rivals: RivalFiles = (),
    out: str | Path | None = None,
    plugins: OneOrMore[PluginSource] = (),
) -> Gamble:
    """Make a gamble again, and warn if the bytes differ.

    Parameters
    ----------
    manifest : path
        The gamble's, such as `bold.manifest.json`.
    data : path, Dataset or a list of them, optional
        By default, the copy that was kept when the gamble was made.
    rivals : path, DataFrame, Forecast or a list of them, optional
        Needed only if they have moved, or were not files.
    out : path, optional
        The file to write. Such as `bold-reproduced.csv` by default.
    plugins : plugin or a list of them, optional
        Any sources that the data needs, if they were not files.

    Returns
    -------
    Gamble
    """
    path = storage.expanded(manifest)
    original = read_manifest(path)
    settings = original.gamble
    if settings is None:
        raise MmkitError(f"{manifest} is an entry's. Give it to `mmkit submit --manifest`.")
    protect([path])

    folder = path.absolute().parent
    name = gamble_name(path)
    _check_name(out)
    source = _read(path.with_name(name + GAMBLE_SOURCE))
    data = load_data(
        data or original.find(original.data_paths, folder) or None,
        source.forecast.table.TeamA,
        listed(plugins) or original.find(original.plugin_files, folder),
    )

    gender = gender_option(original.genders)
    games = scored_games(source.forecast, data, original.seasons[0], gender, settings.play_ins)
    rivals = listed(rivals) or settings.rival_paths
    contest = kaggle_contest(
        games.after(settings.opening_winners),
        source.forecast,
        settings.entries,
        settings.payout,
        settings.metric,
        rivals,
        MODELS[settings.rivals_year],
    )
    settings = msgspec.structs.replace(
        settings,
        rival_paths=_paths_among(rivals),
        source=None,
        checksums=_checksums(source, contest),
    )
    out = out or path.with_name(f"{name}-reproduced.csv")
    found = _make(source, data, contest, settings, original.seed, out)

    again = read_manifest(found.files[0].with_suffix(GAMBLE_MANIFEST))
    if again.has_same_files(original):
        notice(SAME)
    else:
        changed = some(changed_in(_made_from(original), _made_from(again))) or "the machine"
        warn(f"This differs from the manifest's submission. What has changed: {changed}.")
    return found


def _slug_of(found: Gamble) -> str | None:
    """The Kaggle competition that would accept the gamble, if any would."""
    games = found.contest.games
    rules = competition(games.season)
    if games.simulated or rules.format == "brackets":
        return None
    is_whole = len(games.genders) == 1 if rules.separate else games.genders == tuple(rules.slugs)
    return rules.slugs[games.genders[0]] if is_whole else None


@dataclass(frozen=True)
class _Source:
    """The submission to gamble with, and the header to write it with."""

    forecast: Forecast
    header: list[str]

    @cached_property
    def content(self) -> bytes:
        return _csv(self.forecast, self.header)


def _check_name(out: str | Path | None) -> None:
    if out is not None and Path(out).suffix.lower() not in (".csv", ".txt", ""):
        raise MmkitError(f"A submission is a CSV file, so name it {Path(out).stem}.csv.")


def _opening_winners(games: ScoredGames, data: Dataset) -> dict[Gender, dict[str, int]]:
    """Who is known to have won the opening games. A notice says so."""
    winners = {}
    for gender in games.genders:
        opening = opening_results(data[gender], games.season)
        later = len(results_so_far(data[gender], games.season)) - len(opening)
        whose = f"{gender.capitalize()}'s {games.season}"
        if opening:
            winners[gender] = opening
            notice(f"{whose}: {counted(len(opening), 'opening game')} taken as played.")
        if later:
            warn(
                f"{whose}: Kaggle's deadline has passed, so this is the gamble as it could have "
                f"been made then, without {counted(later, 'later game')}."
            )
    return winners


def _make(
    source: _Source,
    data: Dataset,
    contest: KaggleContest,
    settings: GambleSettings,
    seed: int,
    out: str | Path | None,
) -> Gamble:
    """Search, and write what is found if there is an `out`."""
    games = contest.games
    faults = list(row_faults(source.forecast, data))
    format = competition(games.season).format
    if lack := lack_of_ids(games.leagues, [games.season], format):
        faults.append(lack)
    for fault in faults:
        warn(f"{source.forecast.name}: {fault}")

    if out is not None:  # a name that cannot be written is refused before the search
        out = storage.destination(out)
        storage.destination(out.with_suffix(GAMBLE_SOURCE))
    found = find_gamble(source.forecast, contest, settings.finals, settings.effort, seed)
    if out is None:
        return found

    names = [out.name, out.stem + GAMBLE_SECOND]
    entries = zip(names, found.forecasts, strict=False)
    submissions = {name: _csv(forecast, source.header) for name, forecast in entries}
    manifest = new_manifest(
        submissions,
        data,
        [int(games.season)],
        games.genders,
        seed=seed,
        versions=versions_of(LIBRARIES),
        data_copies=keep_data(data),
        gamble=settings,
    )
    files = [out.with_name(name) for name in submissions]
    written = replace(
        found,
        files=files,
        slug=None if faults else _slug_of(found),
        checksums=list(manifest.files.values()),
        report_file=out.with_suffix(GAMBLE_REPORT),
        manifest_file=out.with_suffix(GAMBLE_MANIFEST),
    )
    commands = [str(upload.command) for upload in gamble_uploads(written)]
    written = replace(written, upload_commands=commands)

    report = to_html(gamble_page(replace(written, notes=gathered())))
    contents: dict[str, str | bytes] = dict(submissions)
    contents[out.stem + GAMBLE_SOURCE] = source.content
    contents[out.stem + GAMBLE_REPORT] = report
    publish(out.with_suffix(GAMBLE_MANIFEST), manifest, contents)
    return written


def _checksums(source: _Source, contest: KaggleContest) -> dict[str, str]:
    return {
        "source": checksum(source.content),
        "rivals": checksum(np.array(contest.rivals.known).tobytes()),
    }


def _read(source: Forecast | Result | TableSource) -> _Source:
    header = list(COLUMNS)
    if not isinstance(source, Forecast | Result):
        source = table_file(source)
        header = _header_of(source)
    forecast = read_forecast(source)
    return _Source(replace(forecast, table=forecast.table.round({"Pred": EXACT_DECIMALS})), header)


def _header_of(file: File) -> list[str]:
    """The file's own if that is one of Kaggle's, which has used both "ID,Pred" and "id,pred"."""
    first_line = "".join(first_lines(file)[:1])
    header = first_line.strip().replace('"', "").split(",")
    is_kaggles = [name.lower() for name in header] == [name.lower() for name in COLUMNS]
    return header if is_kaggles else list(COLUMNS)


def _csv(forecast: Forecast, header: list[str]) -> bytes:
    """With every digit, so that rows which cannot be scored stay as they were."""
    id_heading, chance_heading = header
    ids = pair_ids(forecast.table)
    rows = pd.DataFrame({id_heading: ids, chance_heading: forecast.table.Pred.to_numpy()})
    return rows.to_csv(index=False, lineterminator="\n").encode()


def _paths_among(rivals: RivalFiles) -> list[str]:
    paths = [rival for rival in listed(rivals) if isinstance(rival, str | Path)]
    return [str(storage.expanded(path).absolute()) for path in paths]


def _source_path(forecast: object, out: str | Path | None) -> str | None:
    """None for a table in memory, and for the copy that an earlier gamble kept."""
    if out is None or not isinstance(forecast, str | Path) or str(forecast).endswith(GAMBLE_SOURCE):
        return None
    path = absolute(storage.expanded(forecast))
    return path.name if path.parent == absolute(storage.expanded(out).parent) else str(path)


def _made_from(manifest: Manifest) -> dict[str, str]:
    """All that could make a gamble come out otherwise, under the names that a warning gives."""
    data = {f"{gender}'s data": value for gender, value in manifest.data_fingerprints.items()}
    checksums = manifest.gamble.checksums if manifest.gamble else {}
    return manifest.versions | data | checksums
