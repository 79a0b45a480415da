"""The one rule for when two computed values count as equal."""

# Values closer than this share of the largest absolute outcome involved are equal.
RELATIVE_TOLERANCE = 1e-12
