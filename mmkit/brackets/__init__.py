"""The tournament's tree, what has been played, advancement, picks and portfolios."""
