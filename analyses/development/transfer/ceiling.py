"""How much could any rule gain from terrain? Read it off a study's action tables.

Usage: python ceiling.py STUDY > TABLE.md

Each rule plays one tactic for each value of what it may see. It is chosen in hindsight on the very
fights that score it, so no rule that sees as much does better on them.
"""

import sys
from pathlib import Path

import pandas as pd

from tacstats.evidence.study import open_study
from tacstats.reporting.tables import Table, label, value

FIRST_TEST_CANDIDATE = 32


def best_rule(damage: pd.DataFrame, seen: list[str]) -> float:
    """The mean damage of the best rule that sees some levels of the index."""
    totals = damage.groupby(level=["group", *seen], observed=True).sum()
    return float(totals.max(axis=1).sum() / len(damage))


def tested_tables(study: Path) -> pd.DataFrame:
    """The action tables of the candidates that the test draws on."""
    tables = pd.read_parquet(study / "action_tables.parquet")
    selected = pd.read_parquet(study / "selection.parquet")[["group", "seed", "candidate"]]
    repeated = tables[tables["group"].str.startswith("context-")].merge(selected)
    tested = pd.concat([tables[tables["candidate"] >= FIRST_TEST_CANDIDATE], repeated])
    return tested.assign(direction=tested["candidate"] % 2)


def ceilings(group: str, tables: pd.DataFrame) -> dict[str, object]:
    """What one group's rules score, and what each sight adds to the best single tactic."""
    keys = ["group", "seed", "candidate", "situation", "direction"]
    damage = tables.astype({"action": str}).pivot(index=keys, columns="action", values="damage")
    # A seed is a world only where its fights repeat; elsewhere its fights are unrelated draws.
    world = ["seed"] if group.startswith("context-") else []
    single = best_rule(damage, world)
    return {
        "group": group,
        "uniform": damage.to_numpy().mean(),
        "single": single,
        "terrain": best_rule(damage, [*world, "situation"]) - single,
        "direction": best_rule(damage, [*world, "situation", "direction"]) - single,
        "oracle": damage.max(axis=1).mean() - single,
    }


if __name__ == "__main__":
    study = Path(sys.argv[1])
    manifest = open_study(study).manifest
    groups = tested_tables(study).groupby("group", observed=True, sort=False)
    level, gain = "{:.2f}".format, "{:+.2f}".format
    columns = [
        label("Group", "group"),
        value("Uniform choice", "uniform", level),
        value("Best single tactic", "single", level),
        value("Seeing terrain", "terrain", gain),
        value("And the player's direction", "direction", gain),
        value("Seeing the outcome", "oracle", gain),
    ]
    key = "development" if manifest.development else "reserved"
    standing = "Development" if manifest.development else "Reserved seeds, descriptive"
    caption = (
        f"{standing}. HP a test fight for two blind rules, then the most that a rule could add to "
        "the best single tactic by seeing more."
    )
    table = Table("ceiling", caption, columns, [ceilings(*own) for own in groups])
    print(*table.markdown(), "", f": {caption} {{#tbl-ceiling-{key}}}", sep="\n")
