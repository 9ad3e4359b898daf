"""From what each column shows to a verdict on each season."""

from __future__ import annotations

import statistics
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from mmkit.data.conventions import spans
from mmkit.data.league import League
from mmkit.data.snapshot import FinishedSeason
from mmkit.notes import Result, warn
from mmkit.outside.evidence import TELLS_THE_ROUND, Finding, Verdict, moved_together
from mmkit.outside.reading import KEY, Ratings
from mmkit.outside.statistics import Moment

CONVINCING_FIT = 0.9
WORST_FIRST = ("contaminated", "unknown", "clean")
_FIGURES = ("like", "fit", "share", "error")


@dataclass(frozen=True)
class SeasonAudit:
    verdict: Verdict
    evidence: str
    findings: Sequence[Finding] = ()
    """Without those of columns that only tell the round, which say nothing of the ratings beside them."""

    def columns(self, verdict: Verdict) -> list[str]:
        return [finding.column for finding in self.findings if finding.verdict == verdict]

    @property
    def fits(self) -> dict[str, float]:
        """How closely our own statistics imitate each column."""
        return {finding.column: finding.trace.fit for finding in self.findings if finding.trace}

    @property
    def suspect(self) -> bool:
        return any(finding.suspect for finding in self.findings)

    @property
    def saved(self) -> Moment | None:
        """The last point of the tournament that a contaminated column is known to hold."""
        held = (f.trace.moment for f in self.findings if f.trace and f.verdict == "contaminated")
        return max(held, default=None)

    @property
    def main(self) -> Finding | None:
        """Of the column that we imitate best."""
        return _best_imitated(self.findings)

    @property
    def behind(self) -> int:
        """By how many games the counts, or the column that we imitate best, are out of date."""
        if self.verdict == "contaminated":
            return 0
        counts = [finding for finding in self.findings if finding.counts]
        # Wins over teams outside Division I can hide missing games, but not missing losses.
        losses = [finding.behind for finding in counts if finding.counts == "losses"]
        counted = min(losses) if losses else max((finding.behind for finding in counts), default=0)
        return round(max(counted, self.main.behind if self.main else 0))


@dataclass(frozen=True)
class Audit(Result):
    """A verdict for each season of an outside table, and the columns that are the outcome in disguise."""

    outside: Ratings
    league: League
    seasons: dict[int, SeasonAudit]
    outcome_columns: dict[str, str]

    @property
    def parts(self) -> list[Audit]:
        """An audit for each gender, as a `JointAudit` has."""
        return [self]

    def having(self, verdict: Verdict) -> list[int]:
        return [season for season, found in self.seasons.items() if found.verdict == verdict]

    @property
    def repairable(self) -> list[int]:
        return [
            season for season in self.having("contaminated") if season in self.league.tournaments
        ]

    @property
    def suspected(self) -> bool:
        """Some season holds its tournament, or the undecided ones show it when taken together."""
        undecided = [f for season in self.having("unknown") for f in self.seasons[season].findings]
        return bool(self.having("contaminated")) or moved_together(undecided)

    @property
    def by_column(self) -> pd.DataFrame:
        """Each column's usual figures over the seasons with results. An overall rating comes first."""
        rows = [
            (f.column, f.trace.like, f.trace.fit, f.trace.share)
            for found in self.seasons.values()
            for f in found.findings
            if f.trace and f.trace.moment.leaks and f.column not in self.outcome_columns
        ]
        each = pd.DataFrame(rows, columns=["column", "like", "fit", "share"]).groupby("column")
        usual = each.agg({"like": statistics.mode, "fit": "median", "share": "median"})
        usual["overall"] = usual.like.astype(str).str.fullmatch("(adjusted|recent) .* margin")
        return usual.sort_values(["overall", "fit"], ascending=False).drop(columns="overall")

    @property
    def rounds(self) -> pd.Series[int]:
        """How far each tournament team went in the contaminated seasons, or in all if none is."""
        seasons = self.repairable or [
            season for season in self.seasons if season in self.league.tournaments
        ]
        return pd.concat(
            {season: FinishedSeason.of(self.league, season).rounds for season in seasons}, names=KEY
        )

    def note_doubts(self) -> None:
        name, fits = (
            self.outside.name,
            [max(s.fits.values()) for s in self.seasons.values() if s.fits],
        )
        if fits and max(fits) < CONVINCING_FIT:
            warn(
                f"No column of {name} follows the {self.league.gender}'s results closely. If these are "
                "ratings, check that they are not the other gender's or another season's."
            )
        if self.suspected and not self.having("contaminated"):
            warn(f"Taken together, the undecided seasons of {name} hold tournament results.")
        if behind := {
            season: found.behind for season, found in self.seasons.items() if found.behind
        }:
            most = max(behind.values())
            games = "1 game" if most == 1 else f"{most} games"
            warn(
                f"{name} is out of date in {spans(behind)}, by about {games} a team. "
                "Use a copy saved between Selection Sunday and the first round."
            )

    def summary(self) -> dict[str, Any]:
        def column(finding: Finding) -> dict[str, object]:
            figures = {name: getattr(finding.trace, name) for name in _FIGURES if finding.trace}
            return {"verdict": finding.verdict, "reason": finding.reason} | figures

        seasons = {
            str(season): {
                "verdict": found.verdict,
                "evidence": found.evidence,
                "saved_after": found.saved and found.saved.name,
                "games_behind": found.behind,
                "columns": {finding.column: column(finding) for finding in found.findings},
            }
            for season, found in self.seasons.items()
        }
        about = {"gender": self.league.gender, "simulated": self.league.simulated}
        return {"seasons": seasons, "outcome_columns": self.outcome_columns, **about}


@dataclass(frozen=True)
class JointAudit(Result):
    """The audit of a table that has both genders' ratings.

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
        return {season: self._worst(season).seasons[season] for season in self._years}

    @property
    def outcome_columns(self) -> dict[str, str]:
        return {
            column: what for part in self.parts for column, what in part.outcome_columns.items()
        }

    def having(self, verdict: Verdict) -> list[int]:
        """The seasons with this verdict."""
        return [season for season, found in self.seasons.items() if found.verdict == verdict]

    def summary(self) -> dict[str, Any]:
        """What `--json` prints. Each gender's own summary is under `genders`."""
        genders = {part.league.gender: part.summary() for part in self.parts}
        seasons = {}
        for season in self._years:
            worst = genders[self._worst(season).league.gender]
            seasons[str(season)] = worst["seasons"][str(season)]
        return {
            "seasons": seasons,
            "outcome_columns": self.outcome_columns,
            "gender": "both",
            "simulated": self.parts[0].league.simulated,
            "genders": genders,
        }

    @property
    def _years(self) -> list[int]:
        return sorted({season for part in self.parts for season in part.seasons})

    def _worst(self, season: int) -> Audit:
        parts = [part for part in self.parts if season in part.seasons]
        return min(parts, key=lambda part: WORST_FIRST.index(part.seasons[season].verdict))


def joined(audits: Sequence[Audit]) -> Audit | JointAudit:
    return audits[0] if len(audits) == 1 else JointAudit(list(audits))


def outcome_columns(
    ratings: Ratings, findings: Mapping[int, Sequence[Finding]], league: League
) -> dict[str, str]:
    """The columns that are the outcome in disguise, each with what it does."""
    named = [finding for season in findings.values() for finding in season if finding.outcome]
    flagged = Counter(finding.column for finding in named)
    played = ratings.during(league.tournaments)
    varied = Counter(
        column
        for part in (played.numbers, played.text)
        for _, own in part.groupby("Season")
        for column in own.columns[own.nunique(dropna=False) > 1]
    )
    # A mark for last year's champion tells the round too, in a year in which it wins again.
    return {
        finding.column: finding.outcome
        for finding in named
        if finding.outcome != TELLS_THE_ROUND
        or 2 * flagged[finding.column] >= varied[finding.column]
    }


def _best_imitated(findings: Sequence[Finding]) -> Finding | None:
    traced = [finding for finding in findings if finding.trace]
    return max(traced, key=_fit, default=None)


def _fit(finding: Finding) -> float:
    return finding.trace.fit if finding.trace else 0


def conclude(findings: Sequence[Finding], rounds: Collection[str], played: bool) -> SeasonAudit:
    """One season's verdict. `rounds` are the columns that tell the round."""
    kept = [f for f in findings if f.column not in rounds and f.outcome != TELLS_THE_ROUND]
    main = _best_imitated(kept)
    proven = any(finding.proof and finding.verdict == "clean" for finding in kept)
    if proven:
        kept = [_beside_a_clean_record(finding, main) for finding in kept]
    ranked = sorted(kept, key=_fit, reverse=True)
    if any(finding.verdict == "contaminated" for finding in kept):
        return SeasonAudit("contaminated", _evidence(ranked, "contaminated"), kept)

    if proven:
        # A record dates only itself: it may have been pasted beside later ratings.
        rated_clean = any(finding.trace and finding.verdict == "clean" for finding in kept)
        doubts = [main] if main and main.suspect and not rated_clean else []
    else:
        doubts = [finding for finding in ranked if finding.suspect]
        # Nor does a column that no tournament changes speak for a rating that seems to have moved.
        if main and main.leans:
            doubts.append(main)
    if not doubts and any(finding.verdict == "clean" for finding in kept):
        return SeasonAudit("clean", _evidence(ranked, "clean"), kept)
    if not played:
        return SeasonAudit("unknown", "the data has no tournament results to compare with", kept)
    best = doubts or ranked
    evidence = f"{best[0].column} {best[0].reason}" if best else "no column can be tested"
    return SeasonAudit("unknown", evidence, kept)


def _beside_a_clean_record(finding: Finding, main: Finding | None) -> Finding:
    """Only another whole count, or a rating that we imitate well or best, can overrule the record."""
    weighty = finding.proof or finding is main or (finding.trace and finding.trace.close)
    if finding.verdict != "contaminated" or weighty:
        return finding
    return replace(finding, verdict="unknown", reason=f"{finding.reason}, unlike the record")


def _evidence(ranked: Sequence[Finding], verdict: Verdict) -> str:
    """The best count and the best rating with this verdict."""
    agreeing = [finding for finding in ranked if finding.verdict == verdict]
    counts = [finding for finding in agreeing if not finding.trace]
    counts.sort(key=lambda finding: (not finding.proof, finding.counts != "losses"))
    ratings = [finding for finding in agreeing if finding.trace]
    return "; ".join(
        f"{finding.column} {finding.reason}" for finding in [*counts[:1], *ratings[:1]]
    )


def doubt_records(seasons: Mapping[int, SeasonAudit]) -> dict[int, SeasonAudit]:
    """The verdicts, with no season clean by its record alone if, taken together, the ratings moved."""
    mains = {
        year: found.main
        for year, found in seasons.items()
        if found.verdict == "clean" and found.main
    }
    doubted = dict(seasons)
    if moved_together(mains.values()):
        for year, main in mains.items():
            if main.verdict != "clean" and main.trace and main.trace.moment.leaks:
                evidence = (
                    f"{main.column} moved with the results, if the seasons are taken together"
                )
                doubted[year] = replace(seasons[year], verdict="unknown", evidence=evidence)
    return doubted
