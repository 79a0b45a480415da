"""Intervals, their fragility, Bayesian contrasts and survival curves, on plain arrays."""
