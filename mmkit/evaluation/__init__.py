"""Judge and understand forecasts: score, compare, blend and explain."""
