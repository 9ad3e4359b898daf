"""Built-in post-processing: calibration, and the steps that read a user's table."""

from __future__ import annotations

import mmkit

from .adjustments import adjust
from .calibration import fence, isotonic, spline, temperature
from .odds_and_overrides import odds, override


@mmkit.hookimpl
def mmkit_postprocessors() -> list[mmkit.Postprocessor]:
    """The built-in steps."""
    return [
        mmkit.Postprocessor("fence", fence, calibrates=True),
        mmkit.Postprocessor("temperature", temperature, calibrates=True),
        mmkit.Postprocessor("isotonic", isotonic, calibrates=True),
        mmkit.Postprocessor("spline", spline, calibrates=True),
        mmkit.Postprocessor("odds", odds, label="betting markets"),
        mmkit.Postprocessor("adjust", adjust, label="injuries and your adjustments"),
        mmkit.Postprocessor("override", override, label="your overrides"),
    ]
