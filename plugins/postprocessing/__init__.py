"""Built-in post-processing."""

from __future__ import annotations

import mmkit

from .adjustments import adjust
from .betting import odds
from .calibration import fence, temperature
from .curves import isotonic, spline
from .overrides import override


@mmkit.hookimpl
def mmkit_postprocessors() -> list[mmkit.Postprocessor]:
    return [
        mmkit.Postprocessor("fence", fence, calibrates=True),
        mmkit.Postprocessor("temperature", temperature, calibrates=True),
        mmkit.Postprocessor("isotonic", isotonic, calibrates=True),
        mmkit.Postprocessor("spline", spline, calibrates=True),
        mmkit.Postprocessor("odds", odds),
        mmkit.Postprocessor("adjust", adjust),
        mmkit.Postprocessor("override", override),
    ]
