"""What an audit finds: a verdict on each column, and from those a verdict on each season."""

from __future__ import annotations

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from mmkit.data.league import League
from mmkit.data.snapshot import FinishedSeason
from mmkit.notes import Result
from mmkit.outside.reading import KEY, Ratings
from mmkit.outside.statistics import Cutoff
from mmkit.outside.tracing import Trace

Verdict = Literal["clean", "contaminated", "unknown"]
WORST_FIRST: tuple[Verdict, ...] = ("contaminated", "unknown", "clean")

SOME_SHARE = 0.4  # of the post-season's change; a column that holds less is not accused
SUSPECT_ERRORS = 3.0  # standard errors
SURE_ERRORS = 4.0

OVERALL = "(adjusted|recent) .* margin"  # our statistics that rate a whole team

# Two ways of being the outcome in disguise that say nothing of the ratings in the same table.
TELLS_THE_ROUND = "tells how far each team went"
FOLLOWS_THE_WINS = "follows tournament wins, and not the regular season"


@dataclass(frozen=True)
class Finding:
    """What one column shows in one season.

    Attributes
    ----------
    column : str
        Its heading.
    verdict : {"clean", "contaminated", "unknown"}
        On this column alone.
    reason : str
        Why, in words that follow the heading.
    outcome : str
        What the column does, if it is the tournament's outcome in disguise.
    trace : Trace or None
        None for a column that was not judged as a rating, such as a record or a round.
    behind : float
        By how many games it is out of date.
    counts : str
        What it counts of a whole season, if anything: "games", "wins" or "losses".
    proof : bool
        Whether it is such a count, and agrees with the games well enough to date the table.
    """

    column: str
    verdict: Verdict
    reason: str
    outcome: str = ""
    trace: Trace | None = None
    behind: float = 0
    counts: str = ""
    proof: bool = False

    @property
    def fit(self) -> float:
        """How closely our own statistics imitate it. 0 if it was not judged as a rating."""
        return self.trace.fit if self.trace else 0

    @property
    def is_overall(self) -> bool:
        """Whether it rates the whole team, and not one side of its play."""
        return self.trace is not None and bool(re.fullmatch(OVERALL, self.trace.like))

    @property
    def tournament_trace(self) -> Trace | None:
        """The trace, if it measures tournament games, and not the play-ins or earlier ones."""
        return self.trace if self.trace and self.trace.cutoff.leaks else None

    @property
    def suspect(self) -> bool:
        """Whether it is likely to hold the tournament, though perhaps not beyond doubt."""
        found = self.tournament_trace
        return found is not None and found.excess > max(SUSPECT_ERRORS * found.error, SOME_SHARE)

    @property
    def leans(self) -> bool:
        """Whether it is undecided, but nearer to holding the tournament than to lacking it."""
        found = self.tournament_trace
        return self.verdict == "unknown" and found is not None and found.excess > 0.5


@dataclass(frozen=True)
class SeasonAudit:
    """The audit of one season of a table.

    Attributes
    ----------
    verdict : {"clean", "contaminated", "unknown"}
        Whether the ratings know the tournament's results.
    evidence : str
        Why, in a few words.
    findings : list of Finding
        What each column shows. Those that only tell the round are not among them.
    """

    verdict: Verdict
    evidence: str
    findings: Sequence[Finding] = ()

    def columns(self, verdict: Verdict) -> list[str]:
        """The columns that have this verdict."""
        return [finding.column for finding in self.findings if finding.verdict == verdict]

    @property
    def fits(self) -> dict[str, float]:
        """How closely our own statistics imitate each rating."""
        return {finding.column: finding.fit for finding in self.findings if finding.trace}

    @property
    def suspect(self) -> bool:
        """Whether any column is likely to hold the tournament."""
        return any(finding.suspect for finding in self.findings)

    @property
    def saved(self) -> Cutoff | None:
        """The last point of the tournament that a contaminated column is known to hold."""
        contaminated = [finding for finding in self.findings if finding.verdict == "contaminated"]
        return max((each.trace.cutoff for each in contaminated if each.trace), default=None)

    @property
    def behind(self) -> int:
        """By how many games the counts, or the rating that we imitate best, are out of date."""
        if self.verdict == "contaminated":
            return 0

        counts = [finding.behind for finding in self.findings if finding.counts]
        losses = [finding.behind for finding in self.findings if finding.counts == "losses"]
        # Wins over teams outside Division I can hide missing games, but not missing losses.
        by_counts = min(losses) if losses else max(counts, default=0)
        best = _best_imitated(self.findings)
        by_rating = best.behind if best else 0
        return round(max(by_counts, by_rating))


@dataclass(frozen=True)
class Request:
    """How a table was named to `audit`, so that its page can say what to type next."""

    files: list[Path]
    """Empty if any is a DataFrame."""
    data: list[Path]
    columns: list[str]
    season: int | None
    aliases: Path | None


@dataclass(frozen=True)
class Audit(Result):
    """What `audit` returns for a table of one gender.

    Attributes
    ----------
    outside : Ratings
        The table, as it was read.
    league : League
        The games that it was held against.
    seasons : dict of int to SeasonAudit
        Each has a `verdict`, the `evidence` for it, and the `findings` of single columns.
    outcome_columns : dict of str to str
        The columns that are the outcome in disguise, each with what it does.
    request : Request or None
        The files and options that `audit` was given.
    """

    outside: Ratings
    league: League
    seasons: dict[int, SeasonAudit]
    outcome_columns: dict[str, str]
    request: Request | None = None

    @property
    def parts(self) -> list[Audit]:
        """An audit for each gender, as a `JointAudit` has."""
        return [self]

    def having(self, verdict: Verdict) -> list[int]:
        """List the seasons that have a verdict.

        Parameters
        ----------
        verdict : {"clean", "contaminated", "unknown"}
            The one to look for.

        Returns
        -------
        list of int
        """
        return [season for season, found in self.seasons.items() if found.verdict == verdict]

    @property
    def repairable(self) -> list[int]:
        """The contaminated seasons whose results the data has."""
        played = self.league.tournaments
        return [season for season in self.having("contaminated") if season in played]

    @property
    def behind(self) -> dict[int, int]:
        """The seasons that are out of date, each with about how many games a team it lacks."""
        return {season: found.behind for season, found in self.seasons.items() if found.behind}

    @property
    def suspected(self) -> bool:
        """Whether some season holds its tournament, or the undecided ones do taken together."""
        undecided: list[Finding] = []
        for season in self.having("unknown"):
            undecided += self.seasons[season].findings
        return bool(self.having("contaminated")) or _moved_together(undecided)

    @property
    def by_column(self) -> pd.DataFrame:
        """Each rating's usual `like`, `fit` and `share`. An overall rating comes first."""
        rows = []
        for season in self.seasons.values():
            for finding in season.findings:
                found = finding.tournament_trace
                if found and finding.column not in self.outcome_columns:
                    rows.append((finding.column, found.like, found.fit, found.share))

        each = pd.DataFrame(rows, columns=["column", "like", "fit", "share"]).groupby("column")
        usual = each.agg({"like": statistics.mode, "fit": "median", "share": "median"})
        usual["overall"] = usual.like.astype(str).str.fullmatch(OVERALL)
        return usual.sort_values(["overall", "fit"], ascending=False).drop(columns="overall")

    @property
    def rounds(self) -> pd.Series[int]:
        """How far each tournament team went in the contaminated seasons, or in all if none is."""
        played = [season for season in self.seasons if season in self.league.tournaments]
        seasons = self.repairable or played
        rounds = {season: FinishedSeason.of(self.league, season).rounds for season in seasons}
        return pd.concat(rounds, names=KEY)


@dataclass(frozen=True)
class JointAudit(Result):
    """What `audit` returns for a table of both genders.

    Attributes
    ----------
    parts : list of Audit
        The men's, then the women's.
    seasons : dict of int to SeasonAudit
        For each season, the worse of their verdicts.
    outcome_columns : dict of str to str
        The columns that give away either tournament, each with what it does.
    """

    parts: list[Audit]

    @property
    def seasons(self) -> dict[int, SeasonAudit]:
        """For each season, the worse of the two verdicts."""
        worst = {}
        for season in sorted({season for part in self.parts for season in part.seasons}):
            audits = [part.seasons[season] for part in self.parts if season in part.seasons]
            worst[season] = min(audits, key=lambda found: WORST_FIRST.index(found.verdict))
        return worst

    @property
    def outcome_columns(self) -> dict[str, str]:
        """The columns that give away either tournament."""
        columns: dict[str, str] = {}
        for part in self.parts:
            columns |= part.outcome_columns
        return columns

    def having(self, verdict: Verdict) -> list[int]:
        """List the seasons whose worse verdict is this one.

        Parameters
        ----------
        verdict : {"clean", "contaminated", "unknown"}
            The one to look for.

        Returns
        -------
        list of int
        """
        return [season for season, found in self.seasons.items() if found.verdict == verdict]


def joined(audits: Sequence[Audit]) -> Audit | JointAudit:
    """One result for the audits of a table's genders."""
    return audits[0] if len(audits) == 1 else JointAudit(list(audits))


def draw_verdicts(
    ratings: Ratings, league: League, findings: Mapping[int, Sequence[Finding]]
) -> Audit:
    """Weigh the findings of every season of the table."""
    outcomes = _outcome_columns(ratings.during(league.tournaments), findings)
    about_rounds = (TELLS_THE_ROUND, FOLLOWS_THE_WINS)
    rounds = [column for column, what in outcomes.items() if what in about_rounds]
    nothing_but_rounds = bool(rounds) and set(ratings.numbers) <= set(rounds)

    seasons = {}
    for season, own in findings.items():
        if season not in league.seasons:
            seasons[season] = SeasonAudit("unknown", "the data has no games for this season")
        elif league.cancelled(season):
            seasons[season] = SeasonAudit("clean", "there was no tournament")
        elif own and nothing_but_rounds:
            seasons[season] = SeasonAudit("contaminated", f"{rounds[0]} {outcomes[rounds[0]]}")
        else:
            seasons[season] = conclude(own, rounds, played=season in league.tournaments)
    return Audit(ratings, league, _doubt_records(seasons), outcomes)


def conclude(findings: Sequence[Finding], rounds: Collection[str], played: bool) -> SeasonAudit:
    """One season's verdict. `rounds` are the columns that tell the round, and have no say."""
    kept = [each for each in findings if each.column not in rounds]
    kept = [each for each in kept if each.outcome != TELLS_THE_ROUND]
    best = _best_imitated(kept)
    clean_record = any(finding.proof and finding.verdict == "clean" for finding in kept)
    if clean_record:
        kept = [_beside_a_clean_record(finding, best) for finding in kept]

    verdicts = {finding.verdict for finding in kept}
    ranked = sorted(kept, key=lambda finding: finding.fit, reverse=True)
    if "contaminated" in verdicts:
        return SeasonAudit("contaminated", _evidence(ranked, "contaminated"), kept)

    doubts = _doubts(ranked, best, clean_record)
    if "clean" in verdicts and not doubts:
        return SeasonAudit("clean", _evidence(ranked, "clean"), kept)
    if not played:
        return SeasonAudit("unknown", "the data has no tournament results to compare with", kept)
    if not kept:
        return SeasonAudit("unknown", "no column can be tested", kept)
    cause = (doubts or ranked)[0]
    return SeasonAudit("unknown", f"{cause.column} {cause.reason}", kept)


def _outcome_columns(played: Ratings, findings: Mapping[int, Sequence[Finding]]) -> dict[str, str]:
    """The columns that are the outcome in disguise, each with what it does."""
    flagged = [finding for season in findings.values() for finding in season if finding.outcome]
    seasons_flagged = Counter(finding.column for finding in flagged)
    seasons_varied: Counter[str] = Counter()
    for table in (played.numbers, played.text):
        for _, season in table.groupby("Season"):
            seasons_varied.update(season.columns[season.nunique(dropna=False) > 1])

    outcomes = {}
    for finding in flagged:
        # A flag for last year's champion tells the round too, in a year in which it wins again.
        seldom = seasons_flagged[finding.column] < seasons_varied[finding.column] / 2
        if not (seldom and finding.outcome == TELLS_THE_ROUND):
            outcomes[finding.column] = finding.outcome
    return outcomes


def _best_imitated(findings: Sequence[Finding]) -> Finding | None:
    ratings = [finding for finding in findings if finding.trace]
    return max(ratings, key=lambda finding: finding.fit, default=None)


def _beside_a_clean_record(finding: Finding, best: Finding | None) -> Finding:
    """Only another whole count, or a rating that we imitate well or best, overrules the record."""
    well_imitated = finding.trace is not None and finding.trace.close
    if finding.verdict != "contaminated" or finding.proof or well_imitated or finding is best:
        return finding
    return replace(finding, verdict="unknown", reason=f"{finding.reason}, unlike the record")


def _doubts(ranked: Sequence[Finding], best: Finding | None, clean_record: bool) -> list[Finding]:
    """The findings that keep a season from being clean, though none is contaminated."""
    if best is None:
        return []
    if clean_record:
        # A record dates only itself: it may have been pasted beside later ratings.
        clean_rating = any(finding.trace and finding.verdict == "clean" for finding in ranked)
        return [best] if best.suspect and not clean_rating else []

    doubts = [finding for finding in ranked if finding.suspect]
    # Nor does a column that no tournament changes speak for a rating that seems to have moved.
    if best.leans:
        doubts.append(best)
    return doubts


def _evidence(ranked: Sequence[Finding], verdict: Verdict) -> str:
    """The best count and the best rating with this verdict."""
    agreeing = [finding for finding in ranked if finding.verdict == verdict]
    ratings = [finding for finding in agreeing if finding.trace]
    counts = [finding for finding in agreeing if not finding.trace]
    counts.sort(key=lambda finding: (finding.proof, finding.counts == "losses"), reverse=True)
    return "; ".join(f"{best.column} {best.reason}" for best in counts[:1] + ratings[:1])


def _doubt_records(seasons: dict[int, SeasonAudit]) -> dict[int, SeasonAudit]:
    """No season is clean by its record alone if, over the clean seasons, the ratings moved."""
    best_ratings = {}
    for season, found in seasons.items():
        best = _best_imitated(found.findings)
        if best and found.verdict == "clean":
            best_ratings[season] = best
    if not _moved_together(best_ratings.values()):
        return seasons

    doubted = {}
    for season, best in best_ratings.items():
        if best.verdict != "clean" and best.tournament_trace:
            evidence = f"{best.column} moved with the results, if the seasons are taken together"
            doubted[season] = replace(seasons[season], verdict="unknown", evidence=evidence)
    return seasons | doubted


def _moved_together(findings: Iterable[Finding]) -> bool:
    """Whether any column, over several seasons, holds more post-season than a clean one could."""
    by_column = defaultdict(list)
    for finding in findings:
        found = finding.tournament_trace
        if found and np.isfinite(found.error):
            by_column[finding.column].append(found)

    for traces in by_column.values():
        # A mean weighted by precision, and its standard error.
        precisions = np.array([max(found.error, 1e-6) ** -2 for found in traces])
        excess = np.average([found.excess for found in traces], weights=precisions)
        error = 1 / np.sqrt(precisions.sum())
        if excess > max(SURE_ERRORS * error, SOME_SHARE):
            return True
    return False
