"""Judge and understand forecasts: score, backtest, compare, blend and explain."""
