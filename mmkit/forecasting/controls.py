"""Compare like with like where a feature with a short history costs a recipe some training games.

Leaving out old seasons can help or hurt by itself, and that is not the feature's doing.
"""

from collections.abc import Sequence

from mmkit.forecasting.matchups import MIN_SEASONS
from mmkit.forecasting.members import Trained
from mmkit.forecasting.pipeline import Pipeline, SeasonRun
from mmkit.forecasting.slates import Slate
from mmkit.forecasting.training import SlateKey
from mmkit.notes import gathering

Limits = dict[str, frozenset[SlateKey]]
"""By model, the slates that it may learn from."""


def on_shared_games(
    pipeline: Pipeline,
    slates: Sequence[Slate],
    parts: Sequence[SeasonRun],
    other_parts: Sequence[SeasonRun],
) -> list[SeasonRun] | None:
    """A recipe's forecasts when it learns only from games that another recipe learnt from too.

    None if it already does.
    """
    limits = [_limits(part, other) for part, other in zip(parts, other_parts, strict=True)]
    if not any(limits):
        return None
    genders = list(dict.fromkeys(slate.gender for slate in slates))
    limited = []
    with gathering(quietly=True):  # its notes are about a recipe that nobody asked for
        for slate, part, within in zip(slates, parts, limits, strict=True):
            limited.append(pipeline.forecast(slate, genders=genders, within=within) if within else part)
    return limited


def _limits(part: SeasonRun, other: SeasonRun) -> Limits:
    others = {member.title: member.trained for member in other.members if member.trained}
    limits = {}
    for member in part.members:
        twin = others.get(member.title)
        if not member.trained or not twin or _games_wanted(member.trained) != _games_wanted(twin):
            continue
        own = member.trained.training.slates
        shared = own & twin.training.slates
        seasons = {season for _, season, _ in shared}
        if shared != own and len(seasons) >= MIN_SEASONS:
            limits[member.title] = shared
    return limits


def _games_wanted(trained: Trained) -> tuple[object, ...]:
    """A recipe that asks for other games is meant to differ in them."""
    return trained.spec.train_on, trained.spec.pooled, trained.spec.first_season
