"""Find tournament results hidden in outside ratings, season by season."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from mmkit.data.conventions import OneOrMore, listed, spans
from mmkit.data.dataset import Dataset
from mmkit.data.league import League
from mmkit.data.snapshot import FinishedSeason
from mmkit.errors import MmkitError
from mmkit.loading.load import Data, load_data
from mmkit.notes import noted, track, warn
from mmkit.outside.evidence import examine
from mmkit.outside.genders import read_each_gender
from mmkit.outside.reading import Ratings
from mmkit.outside.tracing import trace
from mmkit.outside.verdicts import Audit, Finding, JointAudit, Request, draw_verdicts, joined
from mmkit.storage import expanded
from mmkit.tables.files import TableSource

CONVINCING_FIT = 0.9  # if no column is imitated so well, the table may be about other games
BETTER_FIT = 0.08  # by which those games must explain it better
COLUMNS_TO_TRY = 5


@noted
def audit(
    files: OneOrMore[TableSource],
    data: Data = None,
    gender: str | None = None,
    columns: OneOrMore[str] = (),
    season: int | None = None,
    aliases: TableSource | None = None,
) -> Audit | JointAudit:
    """Find tournament results hidden in outside ratings, season by season.

    Parameters
    ----------
    files : path, pattern or DataFrame, or a list of them
        Together they make one table.
    data : path, Dataset or a list of them, optional
        The games to hold the ratings against. Found in the usual places by default.
    gender : {"men", "women", "both"}, optional
        Whose rows to audit. By default, or with "both", those of each gender that the table has.
    columns : str or list of str, optional
        Only these are evidence.
    season : int, optional
        The one season to read, or that of a file that does not say.
    aliases : path or DataFrame, optional
        Your own names for teams.

    Returns
    -------
    Audit or JointAudit
        The latter for both genders. In either, `seasons[2024].verdict` is "clean", "contaminated"
        or "unknown".

    Examples
    --------
    Each team's losses, first at the deadline and then with the tournament's.

    >>> import pandas as pd
    >>> data = mmkit.simulate()
    >>> games = data["men"].table("games", 2016)
    >>> tournament = data["men"].table("tourney_games", 2016)
    >>> def losses(games):
    ...     counts = games.LTeamID.value_counts().reindex(data["men"].names.index, fill_value=0)
    ...     return pd.DataFrame({"TeamID": counts.index, "Season": 2016, "L": counts.to_numpy()})
    >>> mmkit.audit(losses(games), data).seasons[2016].verdict
    'clean'
    >>> mmkit.audit(losses(pd.concat([games, tournament])), data).having("contaminated")
    [2016]
    """
    dataset = load_data(data)
    columns = listed(columns)
    files = listed(files)
    data_paths = _paths(listed(data)) or _paths(list(dataset.paths))  # as typed, if they were
    request = Request(
        files=_paths(files),
        data=[] if data is None else data_paths,
        columns=list(columns),
        season=season,
        aliases=expanded(aliases) if isinstance(aliases, str | Path) else None,
    )
    audits = []
    for ratings in read_each_gender(files, dataset, gender, columns, season, aliases):
        auditor = Auditor(ratings.only(columns), dataset)
        audits.append(replace(auditor.report(ratings.seasons), request=request))
    return joined(audits)


def _paths(tables: list[Any]) -> list[Path]:
    """None at all, unless each of the tables is a file."""
    paths = [expanded(table) for table in tables if isinstance(table, str | Path)]
    return paths if len(paths) == len(tables) else []


class Auditor:
    """Audits any seasons of one gender's table, and examines each season only once."""

    def __init__(self, ratings: Ratings, data: Dataset) -> None:
        self._ratings = ratings
        self._league = data[ratings.gender]
        self._other_league = data.other(ratings.gender)
        self._findings: dict[int, list[Finding]] = {}

    def audit(self, seasons: Iterable[int]) -> Audit:
        """The audit that the table would get if it had only these seasons."""
        ratings = self._ratings.during(seasons)
        new = [season for season in ratings.seasons if season not in self._findings]
        if new:
            examined = {season: self._examine(season) for season in track(new, "Auditing")}
            # Only now, since missing teams would be a poor way to learn of the wrong gender.
            self._ratings.require_fields(self._league, new)
            self._findings |= examined

        findings = {season: self._findings[season] for season in ratings.seasons}
        return draw_verdicts(ratings, self._league, findings)

    def report(self, seasons: Iterable[int]) -> Audit:
        """`audit`, with notices of what was left out and warnings of any doubts."""
        found = self.audit(seasons)
        found.outside.note_left_out()
        _warn_of_doubts(found)
        return found

    def _examine(self, season: int) -> list[Finding]:
        if season not in self._league.seasons or self._league.cancelled(season):
            return []

        numbers, text = self._ratings.in_season(season)
        findings = examine(numbers, text, _finished(self._league, season))
        ratings = [finding for finding in findings if finding.trace and not finding.outcome]
        ratings.sort(key=lambda finding: finding.fit, reverse=True)
        if ratings and ratings[0].fit < CONVINCING_FIT:
            best = [finding.column for finding in ratings[:COLUMNS_TO_TRY]]
            self._refuse_a_mix_up(season, numbers[best], ratings[0].fit)
        return findings

    def _refuse_a_mix_up(self, season: int, numbers: pd.DataFrame, best_fit: float) -> None:
        """Names are shared between genders and seasons, so only the numbers can show one."""
        convincing = max(CONVINCING_FIT, best_fit + BETTER_FIT)
        mix_ups = {
            "gender": (self._other_league, season),
            "season, the year in which it ends": (self._league, season + 1),
        }
        for mistake, (league, year) in mix_ups.items():
            if league is None or year not in league.seasons:
                continue
            finished = _finished(league, year)
            for column, values in _by_name(numbers, self._league, league).items():
                found = trace(values, finished)
                if found and found.fit > convincing:
                    raise MmkitError(
                        f"{self._ratings.name} is being read as {self._league.gender}'s ratings "
                        f"for {season}, but {column} follows the {league.gender}'s results of "
                        f"{year}. Correct the {mistake}."
                    )


def _by_name(numbers: pd.DataFrame, league: League, other: League) -> pd.DataFrame:
    """One league's numbers, given to the teams of the same names in another."""
    ids = pd.Series(other.names.index, index=other.names)
    ids = ids[~ids.index.duplicated()]
    namesakes = league.names[numbers.index].map(ids).dropna().astype("int64")
    return numbers.loc[namesakes.index].set_axis(namesakes)


def _finished(league: League, season: int) -> FinishedSeason:
    """The season, with no post-season if the data lacks the tournament's results."""
    if season in league.tournaments:
        return FinishedSeason.of(league, season)

    field = league.field(season)
    no_games = league.table("tourney_games", season)[:0]
    no_box_scores = league.table("tourney_box_scores", season)[:0]
    rounds = pd.Series(0, field.lines.index) if field else pd.Series(dtype=int)
    return FinishedSeason(league.snapshot(season), no_games, no_box_scores, rounds)


def _warn_of_doubts(found: Audit) -> None:
    name = found.outside.name
    fits = [fit for season in found.seasons.values() for fit in season.fits.values()]
    if fits and max(fits) < CONVINCING_FIT:
        warn(
            f"No column of {name} follows the {found.league.gender}'s results closely. If these "
            "are ratings, check that they are not the other gender's or another season's."
        )

    if found.suspected and not found.having("contaminated"):
        warn(f"Taken together, the undecided seasons of {name} hold tournament results.")

    if found.behind:
        most = max(found.behind.values())
        games = "1 game" if most == 1 else f"{most} games"
        warn(
            f"{name} is out of date in {spans(found.behind)}, by about {games} a team. "
            "Use a copy saved between Selection Sunday and the first round."
        )
