"""A Kaggle competition as a contest: its terms, and where entries finish among its rivals."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mmkit.contests.contest import (
    Batches,
    Contest,
    Placings,
    check_entries,
    checked_prizes,
    estimate,
    top,
)
from mmkit.contests.games import Outcomes, ScoredGames, indicator
from mmkit.contests.rivals import RivalModel, Rivals, Singles
from mmkit.data.conventions import OneOrMore, listed
from mmkit.data.forecast import Floats, Forecast
from mmkit.data.metrics import LOSSES
from mmkit.errors import MmkitError, unknown
from mmkit.kaggle.competitions import KNOWN_YEAR, competition, medals, stakes
from mmkit.kaggle.submissions import read_forecast, submission_files
from mmkit.notes import notice, track
from mmkit.tables.files import File, TableSource

RivalFiles = OneOrMore[Forecast | TableSource]
Payout = Sequence[float] | str
"""Prizes from first place down, or the medal to aim at: "gold", "silver" or "bronze"."""
Selection = Sequence[int]
"""The entry, or the two, that one team selects as final. The better one counts."""

ENTRIES_A_TEAM = 1.8  # where two were allowed: 2015 had 613 from 341 teams
BATCH_SIZE = 1000
MIN_BATCHES = 5  # for a standard error
# An effort of 1 is sized for both genders' 126 games against 3,500 rivals.
USUAL_WORK = 3500 * 126
MAX_EXTRA_EFFORT = 5


@dataclass(frozen=True, eq=False)
class KaggleContest(Contest):
    """A contest among forecasts of every game, which the lowest mean loss wins.

    Attributes
    ----------
    entries : int
        Ours and its rivals.
    prizes : ndarray
        From first place down.
    games : ScoredGames
        The games that count.
    metric : str
        "brier" or "log_loss".
    rivals : Rivals
        All the other entries.
    aim : str
        What is played for, in words: "a prize", "first place" or a medal.
    medals : dict
        The last place that earns each medal.
    finals : int
        How many of our entries count: one in a contest of the user's own size.
    assumed : list of str
        Which of "size" and "prizes" neither the user nor that year's rules gave.
    currency : str
        The sign for the prizes, if they are Kaggle's own.
    """

    games: ScoredGames
    metric: str
    rivals: Rivals
    aim: str
    medals: dict[str, int]
    finals: int
    assumed: list[str]
    currency: str

    @property
    def extra_effort(self) -> float:
        """How many times more tournaments a small contest can play in the usual time."""
        work = self.rivals.count * self.games.count
        return float(np.clip(USUAL_WORK / work, 1, MAX_EXTRA_EFFORT))

    def batches(self, tournaments: float, size: int = BATCH_SIZE) -> Batches:
        """Split the tournaments into batches of about this size."""
        return Batches.split(tournaments, max(int(tournaments / size), MIN_BATCHES))

    def play(
        self,
        entries: Floats,
        truth: Callable[[Floats], Floats],
        batches: Batches,
        random: np.random.Generator,
        label: str,
    ) -> KagglePlacings:
        """Enter each column of `entries`, alone, against the same rivals in the same tournaments.

        `truth` gives the chances that the games follow, from the crowd's in each batch.
        """
        games = self.games
        rivals = self.rivals
        our_losses = rivals.losses(entries)
        shape = (entries.shape[1], batches.count, batches.size)
        placings = KagglePlacings(
            ahead=np.empty(shape, np.int32),
            level=np.empty(shape, np.int32),
            scores=np.empty(shape, np.float32),
            outcomes=np.empty((batches.count, batches.size, games.count), np.int32),
        )

        for batch in track(range(batches.count), label):
            consensus = rivals.draw_consensus(random)
            outcomes = games.play(truth(rivals.crowd(consensus)), batches.size, random)
            theirs = rivals.total_losses(outcomes, consensus, random)
            # Only a copy of our entry ties with it, and a modelled rival is never one.
            known = theirs[:, : len(rivals.known)]
            ours = indicator(outcomes, games.size) @ our_losses

            placings.outcomes[batch] = outcomes
            placings.scores[:, batch] = ours.T / outcomes.shape[1]
            for entry, own in enumerate(ours.T):
                placings.ahead[entry, batch] = (theirs < own[:, None]).sum(axis=1, dtype=np.int32)
                placings.level[entry, batch] = (known == own[:, None]).sum(axis=1)
        return placings

    def prospects(
        self, placings: KagglePlacings, selections: Sequence[Selection]
    ) -> dict[str, float]:
        """What a team can expect if it makes one of these selections, at random.

        The keys are those of the columns of `Gamble.prospects`.
        """
        last_places = {"first": 1, "chance": len(self.prizes), **self.medals}
        payouts = {name: top(last) for name, last in last_places.items()}
        payouts["prize"] = self.prizes

        figures = {}
        for name, prizes in payouts.items():
            winnings = [placings.best_winnings(prizes, selection) for selection in selections]
            figures[name], figures[f"{name}_error"] = estimate(np.mean(winnings, axis=0))

        scores = [placings.scores[list(selection)].min(axis=0) for selection in selections]
        figures["score"], figures["score_error"] = estimate(np.mean(scores, axis=0, dtype=float))
        ahead = [placings.ahead[list(selection)].min(axis=0) for selection in selections]
        figures["place"] = 1 + round(np.median(ahead))
        return figures


@dataclass(frozen=True, eq=False)
class KagglePlacings(Placings):
    """Placings, with our `scores` in the same layout, and the `outcomes` of each batch."""

    scores: Singles
    outcomes: Outcomes

    def best_winnings(self, prizes: Floats, selection: Selection) -> Floats:
        """What the better of a team's entries wins, by batch and tournament."""
        return np.asarray(np.max([self.winnings(prizes, entry) for entry in selection], axis=0))


def kaggle_contest(
    games: ScoredGames,
    honest: Forecast | None,
    entries: int | None = None,
    payout: Payout | None = None,
    metric: str | None = None,
    rivals: RivalFiles = (),
    model: RivalModel | None = None,
) -> KaggleContest:
    """The contest over these games. Whatever is not given is as it was that year.

    The modelled rivals share some of the `honest` forecast's insight.
    """
    metric = _metric(metric, games.season)
    usual = stakes(games.season, games.genders[0])
    size = entries
    if size is None:
        size = round(usual.teams * ENTRIES_A_TEAM) if usual.finals > 1 else usual.teams
    check_entries(size)

    known = _read_rivals(rivals, games)
    size = max(int(size), len(known) + 1)
    last_places = medals(usual.teams if entries is None else size)
    prizes, aim = _prizes_and_aim(
        usual.prizes[: size - 1] if payout is None else payout, size, last_places
    )

    assumed = []
    if games.season != KNOWN_YEAR:
        stated = {"size": entries, "prizes": payout}
        assumed = [name for name, value in stated.items() if value is None]

    modelled = size - 1 - len(known)
    chances = None if honest is None else games.chances(honest)
    contest = KaggleContest(
        entries=size,
        prizes=prizes,
        games=games,
        metric=metric,
        rivals=Rivals(games, metric, modelled, known, chances, model),
        aim=aim,
        medals=last_places,
        finals=usual.finals if entries is None else 1,
        assumed=assumed,
        currency="$" if payout is None else "",
    )
    _say_what_is_assumed(contest)
    return contest


def _metric(metric: str | None, season: int) -> str:
    if metric is None:
        return competition(season).metric
    metric = metric.lower().replace("-", "_")
    if metric not in LOSSES:
        raise unknown("metric", metric, LOSSES)
    return metric


def _read_rivals(rivals: RivalFiles, games: ScoredGames) -> list[Floats]:
    sources: list[Forecast | File] = []
    for rival in listed(rivals):
        sources += [rival] if isinstance(rival, Forecast) else submission_files(rival)
    # One at a time, since a file holds up to thirty times the rows that are needed.
    return [games.chances(read_forecast(source)) for source in track(sources, "Reading rivals")]


def _prizes_and_aim(
    payout: Payout, entries: int, last_places: dict[str, int]
) -> tuple[Floats, str]:
    if not isinstance(payout, str):
        prizes = checked_prizes(payout, entries)
        return prizes, "first place" if len(prizes) == 1 else "a prize"

    medal = payout.lower()
    if medal not in last_places:
        raise MmkitError(
            "The payout is a list of numbers, first prize first, "
            f"or one of: {', '.join(last_places)}."
        )
    return top(last_places[medal]), f"a {medal} medal"


def _say_what_is_assumed(contest: KaggleContest) -> None:
    title = contest.games.title
    rivals = contest.rivals
    if "size" in contest.assumed:
        notice(
            f"{title}: a contest of {contest.entries:,} entries is assumed. "
            "--entries gives the real size."
        )
    if "prizes" in contest.assumed:
        notice(
            f"{title}: the prizes, down to place {len(contest.prizes)}, are assumed. "
            "--payout gives the real ones."
        )
    if rivals.modelled:
        notice(
            f"{title}: {rivals.modelled:,} of the rivals are modelled on Kaggle's entrants of "
            f"{rivals.model.year}.",
            routine=True,
        )
    else:
        notice(
            f"{title}: all {rivals.count:,} rivals are the files given, "
            f"which makes {contest.entries:,} entries."
        )
