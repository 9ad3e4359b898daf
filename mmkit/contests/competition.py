"""From what a user names (a year, a size, prizes, rivals' files) to the competition being played."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mmkit.brackets.bracket import only_one
from mmkit.contests.contest import checked_prizes, prize
from mmkit.contests.rivals import Crowd, Rivals, ScoredGames, indicator
from mmkit.data.conventions import Gender, OneOrMore, listed, parse_genders
from mmkit.data.dataset import Dataset
from mmkit.data.forecast import Floats, Forecast
from mmkit.data.metrics import LOSSES
from mmkit.errors import MmkitError, unknown
from mmkit.kaggle.competitions import KNOWN_YEAR, competition, medals, stakes
from mmkit.kaggle.submissions import read_forecast, submission_files
from mmkit.notes import notice, track, warn
from mmkit.tables.files import File, TableSource

ENTRIES_A_TEAM = 1.8  # where two were allowed: 2015 had 613 from 341 teams
RivalFiles = OneOrMore[Forecast | TableSource]
Payout = Sequence[float] | str
"""Prizes from first place down, or the medal to aim at: "gold", "silver" or "bronze"."""


@dataclass(frozen=True, eq=False)
class Terms:
    march: ScoredGames
    metric: str
    entries: int
    """Ours and its rivals."""
    known: Sequence[Floats]
    prizes: Floats
    aim: str
    """What is played for, in words: "a prize", "first place" or a medal."""
    medals: dict[str, int]
    """The last place that earns each."""
    finals: int
    """How many of our entries count: one in a contest of the user's own size."""
    assumed: list[str]
    """Which of "size" and "prizes" neither the user nor that year's rules gave."""
    currency: str

    def summary(self) -> dict[str, object]:
        return {
            "season": self.march.season,
            "genders": [league.gender for league in self.march.leagues],
            "metric": self.metric,
            "entries": self.entries,
            "known_rivals": len(self.known),
            "aim": self.aim,
            "assumed": self.assumed,
            "places_paid": len(self.prizes),
            "simulated": self.march.leagues[0].simulated,
        }

    def leaderboard(self, forecast: Floats | None) -> Rivals:
        modelled = self.entries - 1 - len(self.known)
        return Rivals(Crowd(self.march, forecast), self.metric, modelled, self.known)


def march_of(
    forecast: Forecast, data: Dataset, season: int | None, gender: str | None, play_ins: bool
) -> ScoredGames:
    """The tournaments of one competition: by default, all that it scored that year."""
    seasons = forecast.seasons
    season = only_one(forecast, "season", seasons, seasons if season is None else [season])
    rules = competition(season)
    present = [own for own in forecast.genders if forecast.has(own, season)]
    usual = [own for own in present if own in rules.genders] or present
    wanted: Sequence[Gender] = parse_genders(gender) if gender else usual
    if len(wanted) == 1 or (rules.separate and not gender):
        wanted = [only_one(forecast, "gender", present, wanted)]
    for own in wanted:
        only_one(forecast, "gender", present, [own])
    if not rules.separate and len(wanted) < len(rules.genders):
        warn(
            f"Kaggle scores both genders together in {season}. These chances are for a {wanted[0]}'s contest."
        )
    if rules.format == "brackets":
        notice(
            f"Kaggle scored portfolios of brackets in {season}. This contest scores games, as in other years."
        )
    return ScoredGames([data[own] for own in wanted], season, play_ins)


def terms_of(
    march: ScoredGames,
    entries: int | None = None,
    payout: Payout | None = None,
    metric: str | None = None,
    rivals: RivalFiles = (),
) -> Terms:
    """Whatever is not given is as it was that year."""
    metric = (
        competition(march.season).metric if metric is None else metric.lower().replace("-", "_")
    )
    if metric not in LOSSES:
        raise unknown("metric", metric, LOSSES)
    usual = stakes(march.season, march.leagues[0].gender)
    size = (
        round(usual.teams * (ENTRIES_A_TEAM if usual.finals > 1 else 1))
        if entries is None
        else entries
    )
    checked_prizes([1], size)
    # One at a time, since a file holds up to thirty times the rows that are needed.
    given: list[Forecast | File] = []
    for each in listed(rivals):
        given += [each] if isinstance(each, Forecast) else submission_files(each)
    known = [march.chances(read_forecast(each)) for each in track(given, "Reading rivals")]
    size = max(int(size), len(known) + 1)
    places = medals(usual.teams if entries is None else size)
    if isinstance(payout, str):
        if (medal := payout.lower()) not in places:
            raise MmkitError(
                f"The payout is a list of numbers, first prize first, or one of: {', '.join(places)}."
            )
        prizes, aim = np.ones(places[medal]), f"a {medal} medal"
    else:
        prizes = checked_prizes(usual.prizes[: size - 1] if payout is None else payout, size)
        aim = "first place" if len(prizes) == 1 else "a prize"
    defaults = {"size": entries, "prizes": payout}
    assumed = [
        name for name, value in defaults.items() if value is None and march.season != KNOWN_YEAR
    ]
    if "size" in assumed:
        notice(
            f"{march.title}: a contest of {size:,} entries is assumed. --entries gives the real size."
        )
    if "prizes" in assumed:
        notice(
            f"{march.title}: the prizes, down to place {len(prizes)}, are assumed. --payout gives the real ones."
        )
    if modelled := size - 1 - len(known):
        notice(
            f"{march.title}: a model of what people entered in 2015, for men under log loss, gives {modelled:,} "
            "of the rivals. For the women and for Brier years that is an extrapolation."
        )
    else:
        notice(
            f"{march.title}: all {len(known):,} rivals are the files given, which makes {size:,} entries."
        )
    finals, currency = usual.finals if entries is None else 1, "$" if payout is None else ""
    return Terms(march, metric, size, known, prizes, aim, places, finals, assumed, currency)


class Finishes:
    """`score`, and the rivals `ahead` and `level`, by entry, heat and tournament.

    `entries` has a column for each. `truth` gives the chances to play by, from the crowd's.
    """

    def __init__(
        self,
        board: Rivals,
        entries: Floats,
        truth: Callable[[Floats], Floats],
        heats: Sequence[int],
        label: str,
        random: np.random.Generator,
    ) -> None:
        losses, played, scores, standings = board.losses(entries), [], [], []
        for each in track(heats, label):
            consensus = board.crowd.consensus(random)
            outcomes = board.march.play(truth(board.opinion(consensus)), each, random)
            theirs = board.totals(outcomes, consensus, random)
            ours = (indicator(outcomes, board.march.size) @ losses).T
            played.append(outcomes)
            scores.append(ours / outcomes.shape[1])
            standings.append([board.standing(theirs, totals) for totals in ours])
        self.outcomes, self.score = np.array(played), np.stack(scores, axis=1)
        self.ahead, self.level = np.transpose(standings, (2, 1, 0, 3))
        self.count = self.score[0].size

    def earnings(self, payout: Floats, team: Sequence[int]) -> Floats:
        """By heat and tournament. Of a team's entries, the better one counts."""
        return np.asarray(prize(payout, self.ahead[list(team)], self.level[list(team)]).max(axis=0))

    def summary(self, terms: Terms, teams: Sequence[Sequence[int]]) -> dict[str, float]:
        """The mean over `teams`, each of one entry or two.

        `first`, `chance` (of a prize), `gold`, `silver` and `bronze` are chances, and `prize` and `score` are
        expected. Each has a standard error, such as `first_error`. `place` is the median.
        """
        places = {"first": 1, "chance": len(terms.prizes), **terms.medals}
        payouts = {name: np.ones(last) for name, last in places.items()} | {"prize": terms.prizes}
        figures = {}
        for name, payout in payouts.items():
            earned = np.mean([self.earnings(payout, team) for team in teams], axis=0)
            figures[name], figures[f"{name}_error"] = mean_and_error(earned)
        scores = np.mean(
            [self.score[list(team)].min(axis=0) for team in teams], axis=0, dtype=float
        )
        figures["score"], figures["score_error"] = mean_and_error(scores)
        figures["place"] = 1 + round(
            np.median([self.ahead[list(team)].min(axis=0) for team in teams])
        )
        return figures


def mean_and_error(values: Floats, among: NDArray[np.bool_] | None = None) -> tuple[float, float]:
    """Tournaments that share rivals are not independent, but heats are."""
    among = np.ones(values.shape, bool) if among is None else among
    if not among.any():
        return np.nan, np.nan
    mean = values[among].mean()
    misses = np.where(among, values - mean, 0).sum(axis=1)
    return float(mean), float(misses.std(ddof=1) * np.sqrt(len(misses)) / among.sum())
