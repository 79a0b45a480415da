"""Telling from their names what the columns of someone's own table are for."""

from collections.abc import Mapping

from tacstats.evidence.keyed import LABEL_KEYS
from tacstats.evidence.tables import Table

# Names that people give to each role, ours first.
USUAL_NAMES = {
    "seed": ("seed", "random_seed", "random_state", "run", "run_id", "replicate", "replication"),
    "arm": ("policy", "algorithm", "algo", "agent", "method", "variant", "condition", "model"),
    "round": ("round", "step", "timestep", "time_step", "t", "episode", "iteration", "epoch"),
    "group": ("group", "env", "environment", "env_id", "task", "game", "dataset", "problem"),
    "outcome": ("damage", "score", "return", "reward", "outcome", "accuracy", "loss", "cost"),
}


def obvious_columns(table: Table, named: Mapping[str, str | None]) -> dict[str, str]:
    """Add to the columns that a user named those which could hardly be anything else.

    These are a counter of rounds, and an outcome that is the only column left.
    """
    columns = {role: name for role, name in named.items() if name}
    taken = {table.find(name) for name in columns.values()}
    if "round" not in columns and (counters := usual_columns(table, "round", taken)):
        columns["round"] = counters[0]
    taken |= {table.find(name) for name in (*LABEL_KEYS, *columns.values())}
    left = [column for column in table.columns if column not in taken]
    if "outcome" not in columns and len(left) == 1:
        has_keys = all(table.find(columns.get(role, role)) for role in ("seed", "arm"))
        is_key = any(usual_columns(table, role, taken) for role in USUAL_NAMES if role != "outcome")
        if has_keys and not is_key:
            columns["outcome"] = left[0]
    return columns


def usual_columns(table: Table, role: str, taken: set[str | None]) -> list[str]:
    """The columns not yet taken that have one of a role's usual names."""
    found = (table.find(name) for name in USUAL_NAMES[role])
    return [column for column in found if column and column not in taken]
