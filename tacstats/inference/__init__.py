"""Intervals, their fragility and Bayesian contrasts, on arrays of per-seed differences."""
