"""Find tournament results hidden in outside ratings, season by season."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import pandas as pd

from mmkit.data.conventions import OneOrMore, listed, parse_genders
from mmkit.data.dataset import SIMULATED, Dataset
from mmkit.data.league import League
from mmkit.data.snapshot import FinishedSeason
from mmkit.errors import MmkitError
from mmkit.loading.load import Data, load_data
from mmkit.notes import noted, track, warn
from mmkit.outside.evidence import (
    FOLLOWS_THE_WINS,
    TELLS_THE_ROUND,
    Finding,
    Rounds,
    Tallies,
    judge,
)
from mmkit.outside.genders import files_by_gender
from mmkit.outside.reading import Ratings, read_outside
from mmkit.outside.records import Counts
from mmkit.outside.tracing import trace
from mmkit.outside.verdicts import (
    CONVINCING_FIT,
    Audit,
    JointAudit,
    SeasonAudit,
    conclude,
    doubt_records,
    joined,
    outcome_columns,
)
from mmkit.tables.files import TableSource

BETTER_FIT = 0.08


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
    data : path or Dataset, optional
        The games to hold the ratings against.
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
    >>> mmkit.audit("kenpom.csv").having("contaminated")
    """
    dataset = load_data(data)
    columns = listed(columns)
    audits = []
    for ratings in open_ratings(files, dataset, gender, columns, season, aliases):
        audits.append(Auditor.of(ratings.only(columns), dataset).report(ratings.seasons))
    return joined(audits)


def open_ratings(
    files: OneOrMore[TableSource],
    data: Dataset,
    gender: str | None,
    columns: Sequence[str],
    season: int | None,
    aliases: TableSource | None,
) -> list[Ratings]:
    """A command's table: the ratings of the gender that was asked for, or of each that it has."""
    genders = parse_genders(gender or "both")
    sources = listed(files)
    try:
        if len(genders) == 1:
            shares = {genders[0]: sources}
        else:
            shares = files_by_gender(sources, data, list(data.leagues), season, aliases, columns)
        if any(own in data.leagues for own in shares):
            for lacking in shares.keys() - data.leagues.keys():
                warn(f"The {lacking}'s ratings are left out, as the data has no {lacking}'s games.")
                del shares[lacking]
        return [read_outside(shares[own], data[own], season, aliases, columns) for own in shares]
    except MmkitError as error:
        if data.simulated:
            raise MmkitError(f"{error}\n{SIMULATED}") from None
        raise


class Auditor:
    """Examines each season of a table once. `other` is the league against which a poor fit is tried."""

    def __init__(self, ratings: Ratings, league: League, other: League | None = None) -> None:
        self.ratings, self.league, self.other = ratings, league, other
        self._findings: dict[int, list[Finding]] = {}

    @classmethod
    def of(cls, ratings: Ratings, data: Dataset) -> Auditor:
        gender = ratings.names.gender
        return cls(ratings, data[gender], data.other(gender))

    def report(self, seasons: Iterable[int]) -> Audit:
        """`audit`, with a note of what was left out and of any doubts."""
        found = self.audit(seasons)
        found.outside.note_left_out()
        found.note_doubts()
        return found

    def audit(self, seasons: Iterable[int]) -> Audit:
        """The audit that the table would get if it had only these seasons."""
        ratings, league = self.ratings.during(seasons), self.league
        if new := [season for season in ratings.seasons if season not in self._findings]:
            examined = {season: self._examine(season) for season in track(new, "Auditing")}
            self.ratings.require_fields(league, new)
            self._findings |= examined
        findings = {season: self._findings[season] for season in ratings.seasons}
        outcomes = outcome_columns(ratings, findings, league)
        rounds = [
            column
            for column, what in outcomes.items()
            if what in (TELLS_THE_ROUND, FOLLOWS_THE_WINS)
        ]
        verdicts = {}
        for season, found in findings.items():
            if season not in league.seasons:
                verdicts[season] = SeasonAudit("unknown", "the data has no games for this season")
            elif league.cancelled(season):
                verdicts[season] = SeasonAudit("clean", "there was no tournament")
            elif found and rounds and set(ratings.numbers) <= set(rounds):
                verdicts[season] = SeasonAudit("contaminated", f"{rounds[0]} {outcomes[rounds[0]]}")
            else:
                verdicts[season] = conclude(found, rounds, season in league.tournaments)
        return Audit(ratings, league, doubt_records(verdicts), outcomes)

    def _examine(self, year: int) -> list[Finding]:
        if year not in self.league.seasons or self.league.cancelled(year):
            return []
        season = _finished(self.league, year)
        counts = Counts(season)
        rounds = Rounds(season)
        tallies = Tallies(season)
        numbers, text = self.ratings.of(year)
        findings = []
        for name, values in [*numbers.items(), *text.items()]:
            column = str(name)
            if finding := counts.judge(column, values) or judge(
                column, values, season, rounds, tallies
            ):
                findings.append(finding)
        fits = {
            finding.column: finding.trace.fit
            for finding in findings
            if finding.trace and not finding.outcome
        }
        if fits and max(fits.values()) < CONVINCING_FIT:
            self._refuse_a_better_home(year, numbers, fits)
        return findings

    def _refuse_a_better_home(self, season: int, own: pd.DataFrame, fits: dict[str, float]) -> None:
        """Names are shared between genders and seasons, so only the numbers can show a mix-up."""
        league, columns = self.league, sorted(fits, key=lambda column: -fits[column])[:5]
        rivals = (
            (self.other, season, "gender"),
            (league, season + 1, "season, the year in which it ends"),
        )
        for rival, year, mistake in rivals:
            if rival is None or year not in rival.seasons:
                continue
            ids = pd.Series(rival.names.index, index=rival.names)
            teams = (
                league.names[own.index].map(ids[~ids.index.duplicated()]).dropna().astype("int64")
            )
            for column in columns:
                found = trace(own.loc[teams.index, column].set_axis(teams), _finished(rival, year))
                if found and found.fit > max(CONVINCING_FIT, max(fits.values()) + BETTER_FIT):
                    raise MmkitError(
                        f"{self.ratings.name} is being read as {league.gender}'s ratings for {season}, but "
                        f"{column} follows the {rival.gender}'s results of {year}. Correct the {mistake}."
                    )


def _finished(league: League, season: int) -> FinishedSeason:
    """With no post-season if the data lacks the tournament's results."""
    if season in league.tournaments:
        return FinishedSeason.of(league, season)
    field = league.field(season)
    games, boxes = (
        league.table(name, season)[:0] for name in ("tourney_games", "tourney_box_scores")
    )
    return FinishedSeason(
        league.snapshot(season), games, boxes, field.lines * 0 if field else pd.Series(dtype=int)
    )
