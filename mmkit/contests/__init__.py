"""Rivals and prizes: a pool, a gamble on Kaggle, and the outlook of an entry."""
