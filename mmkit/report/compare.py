"""TRANSITIONAL: use report/scores.py. Delete this once report/results.py does."""

from __future__ import annotations

from mmkit.report.scores import blend_page, disagreement_page

__all__ = ["blend_page", "disagreement_page"]
