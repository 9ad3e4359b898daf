"""What to do after an audit, as commands that work when they are pasted."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import tomli_w

from mmkit.data.conventions import spans
from mmkit.forecasting.training import MIN_SEASONS
from mmkit.kaggle.competitions import competition
from mmkit.outside.verdicts import Audit, Finding, JointAudit, Request
from mmkit.report.page import Steps
from mmkit.report.shell import Code, Command, relative, repeated

Step = list[str | Code]

IN_MEMORY = Path("ratings.csv")
RECIPE = "with-ratings.toml"
WEIGHT = 0.3  # of ratings that have no history to fit one on


def next_steps(audit: Audit | JointAudit, request: Request) -> Steps:
    """From the audited table to a forecast of the coming tournament that uses it."""
    return Steps(list(_Plan(audit, request).steps()))


class _Plan:
    """The season to forecast, and the steps that lead there."""

    def __init__(self, audit: Audit | JointAudit, request: Request) -> None:
        self._audit = audit
        self._request = request
        self._first = audit.parts[0]
        self._files = request.files or [IN_MEMORY]

        league = self._first.league
        self._season = league.seasons[-1]
        self._data = repeated("--data", request.data)
        # It is too late to save ratings for a tournament that is over.
        self._needs_data = self._season in league.tournaments and not self._is_usable(self._season)
        if self._needs_data:
            self._season += 1

    def steps(self) -> Iterator[Step]:
        season = self._season
        if not self._request.files:
            yield [f"Save your table as `{IN_MEMORY}`."]
        if self._needs_data:
            self._data = []
            download = Command("mmkit", "data", "download")
            yield [f"After Selection Sunday of {season}, get that season's games:", download]

        past = [year for year in self._audit.seasons if year < season]
        has_history = len(past) >= MIN_SEASONS
        files = self._files
        if not self._is_usable(season):
            fresh = Path(f"ratings-{season}.csv")
            files = [*files, fresh] if has_history else [fresh]
            yield from self._fresh_ratings(files)
        yield from self._forecast(files) if has_history else self._blend(files)
        if repairable := {year for part in self._audit.parts for year in part.repairable}:
            yield self._repair(repairable)

    def _is_usable(self, season: int) -> bool:
        """Whether the table has ratings from which that season can be forecast."""
        found = self._audit.seasons.get(season)
        if found is None or found.verdict == "contaminated" or found.behind:
            return False
        is_suspected = any(part.suspected for part in self._audit.parts)
        is_in_doubt = found.verdict == "unknown" and is_suspected
        return not is_in_doubt and season not in self._first.outside.repaired

    def _repair(self, seasons: set[int]) -> Step:
        request = self._request
        options = self._options_to_read()
        if request.season:
            options += ["--season", request.season]
        command = Command("mmkit", "decontaminate", *self._files, *options, "--out", "repaired.csv")
        return [
            f"Only if a model outside mmkit is to learn from {spans(seasons)}, give it a repaired "
            "copy. Do not test it on those seasons: its scores would be too good to be true.",
            command,
        ]

    def _fresh_ratings(self, files: list[Path]) -> Iterator[Step]:
        season = self._season
        *history, fresh = files
        if history and season in self._audit.seasons:
            yield [f"Take {season} out of your table. A forecast cannot trust those rows."]
        yield [
            f"Get this season's ratings, for {season}, between Selection Sunday and the first "
            f"round. Save them as `{fresh}`, with the same headings, and audit again:",
            Command("mmkit", "audit", *files, *self._options_to_read()),
        ]

    def _forecast(self, files: list[Path]) -> Iterator[Step]:
        table = ",".join(relative(file).as_posix() for file in files)
        keys = {**self._keys(), "columns": ",".join(self._columns())}
        if options := [f"{key}={value}" for key, value in keys.items() if value]:
            table += f":{','.join(options)}"
        yield [f"Forecast {self._season} with the ratings:", self._submit("--outside", table)]

    def _blend(self, files: list[Path]) -> Iterator[Step]:
        table: dict[str, object] = {"file": [relative(file).as_posix() for file in files]}
        table |= {**self._keys(), "columns": self._columns()[:1], "season": self._season}
        members = [{"name": "ridge"}, {"ratings": table, "weight": WEIGHT}]
        yield [
            "There are too few past seasons to learn from, so give the ratings a fixed share of "
            f"the forecast. Save these lines as `{RECIPE}`:",
            Code(tomli_w.dumps({"extends": "default", "models": members}).strip()),
        ]
        yield [f"Forecast {self._season} with them:", self._submit("--recipe", RECIPE)]

    def _submit(self, *options: object) -> Command:
        gender = self._keys().get("gender")
        if gender and gender not in competition(self._season).genders:
            options = (*options, "--gender", gender)
        return Command("mmkit", "submit", "--season", self._season, *options, *self._data)

    def _columns(self) -> list[str]:
        """The user's choice, or else the best rating."""
        findings = [each for season in self._audit.seasons.values() for each in season.findings]
        ratings = [each for each in findings if each.trace and not each.outcome]
        if self._request.columns or not ratings:
            return self._request.columns or self._first.outside.filled[:1]
        return [max(ratings, key=_merit).column]

    def _keys(self) -> dict[str, str]:
        """How the table was read."""
        keys: dict[str, str] = {}
        if isinstance(self._audit, Audit):
            keys["gender"] = self._first.league.gender
        if self._request.aliases:
            keys["aliases"] = relative(self._request.aliases).as_posix()
        return keys

    def _options_to_read(self) -> list[object]:
        options = [word for key, value in self._keys().items() for word in (f"--{key}", value)]
        return [*repeated("--column", self._request.columns), *options, *self._data]


def _merit(rating: Finding) -> tuple[bool, bool, float]:
    """An overall rating is best, and its rank says less than it does."""
    is_a_rank = "rank" in rating.column.lower()
    return rating.is_overall, not is_a_rank, rating.fit
