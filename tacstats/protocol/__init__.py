"""The protocol: its schema, its gates and their verdicts."""
