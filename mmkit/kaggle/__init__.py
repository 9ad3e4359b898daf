"""Kaggle's editions of the data, each year's rules, and submission files."""
