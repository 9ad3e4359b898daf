"""What the pages of a gamble and of an outlook share: Kaggle's contest, and chances in it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mmkit.report.words import PLUS_OR_MINUS, UNBROKEN_SPACE, percent

if TYPE_CHECKING:
    from mmkit.contests.competition import KaggleContest


def terms_json(contest: KaggleContest) -> dict[str, object]:
    """The keys that say what was played for."""
    return {
        "season": contest.games.season,
        "genders": list(contest.games.genders),
        "metric": contest.metric,
        "entries": contest.entries,
        "known_rivals": len(contest.rivals.known),
        "aim": contest.aim,
        "assumed": contest.assumed,
        "places_paid": len(contest.prizes),
        "simulated": contest.games.simulated,
    }


def size_of(contest: KaggleContest) -> str:
    """Such as "an assumed 3,462"."""
    size = f"{contest.entries:,}"
    return f"an assumed {size}" if "size" in contest.assumed else size


def chance_labels(contest: KaggleContest) -> dict[str, str]:
    """A label for each chance among the prospects, leaving out one that only repeats another."""
    labels = {"chance": "A prize"} if contest.aim == "a prize" else {}
    labels["first"] = "First place"
    for medal, last in contest.medals.items():
        labels[medal] = f"{medal.capitalize()} (top {last:,})"
    return labels


def simulated_chance(value: float, error: float = 0) -> str:
    """The chance of a simulated event, which is not impossible for never having been seen."""
    if value in (0, 1):
        return f"about {value:.0%}"
    # One decimal would hide a small chance, or round its error to nothing.
    decimals = 2 if value < 0.01 or 0 < error < 0.0005 else 1
    if not error:
        return percent(value, decimals)
    return f"{percent(value, decimals)}{UNBROKEN_SPACE}{PLUS_OR_MINUS}{100 * error:.{decimals}f}"
