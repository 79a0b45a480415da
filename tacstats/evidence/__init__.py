"""Reading, validating and writing study folders."""
