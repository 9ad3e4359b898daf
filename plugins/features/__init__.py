"""Built-in features. `elo` is a short one to copy; `strength` and `lineup` make `default`."""

from __future__ import annotations

from dataclasses import replace

import mmkit

from .averages import box_means, espn, rpi, season_stats
from .elo import elo
from .experience import experience
from .lineup import lineup
from .massey import check_systems, massey
from .pomeroy import pomeroy
from .power_ratings import bradley_terry, lrmc, moore, ridge_rating
from .seeding import home_court, seed
from .strength import strength, strength_parts
from .table import table

ELO_RANGES = {"k": (8, 80), "home_edge": (0, 150), "carry_over": (0.3, 1)}


@mmkit.hookimpl
def mmkit_features() -> list[mmkit.Feature]:
    """Every built-in feature."""
    features = [
        mmkit.Feature("seed", seed),
        mmkit.PairFeature("home-court", home_court, label="home court"),
        mmkit.Feature("ridge-rating", ridge_rating),
        mmkit.Feature("strength", strength, parts=strength_parts),
        mmkit.Feature("lineup", lineup, label="who is playing"),
        mmkit.Feature("pomeroy", pomeroy),
        mmkit.Feature("moore", moore),
        mmkit.Feature("massey", massey, check=check_systems),
        mmkit.Feature("rpi", rpi),
        mmkit.Feature("espn", espn),
        mmkit.Feature("season-stats", season_stats),
        mmkit.Feature("box-means", box_means),
        mmkit.Feature("elo", elo, ranges=ELO_RANGES),
        mmkit.Feature("bradley-terry", bradley_terry),
        mmkit.Feature("lrmc", lrmc),
        mmkit.Feature("experience", experience),
    ]
    cached = [replace(feature, cache=True) for feature in features]
    return [*cached, mmkit.Feature("from-table", table)]  # which is as quick as the cache
