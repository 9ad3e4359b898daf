"""Built-in decontamination."""

from __future__ import annotations

import mmkit

from .by_round import model_1, model_2
from .replaying import replay


@mmkit.hookimpl
def mmkit_decontaminators() -> list[mmkit.Decontaminator]:
    """Offer our own method, and the two of Yuan et al."""
    return [
        mmkit.Decontaminator("replay", replay),
        mmkit.Decontaminator("model-1", model_1),
        mmkit.Decontaminator("model-2", model_2),
    ]
