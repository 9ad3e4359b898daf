"""Judge ideas and remember them: backtests, their records and ranking, and tuning."""
