"""Check the tuned protocol on the development seeds that tuning never saw, and plan from them.

Usage: python check.py ACTION_TABLE ORIGINAL_ACTION_TABLE

It writes check.md and plan.md beside itself.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import tacstats
from tacstats.analysis.planning import plan
from tacstats.reporting.tables import Table, label, value
from tacstats.simulation.shipped import find_protocol
from tacstats.simulation.study import simulate

HERE = Path(__file__).parent
LAST_TUNING_SEED = 1400
CONTROL = "independent-online"
COUNTS = (16, 32, 64, 128, 256)


def with_noise(protocol: str, deviation: float) -> str:
    """The protocol with noisy rewards in every phase."""
    return protocol.replace("rounds = 32", f"rounds = 32\nreward_noise = {deviation}")


def switch_regret(protocol: str, table: Path, out: Path) -> pd.Series:
    """Each arm's expected regret in `switch`, summed over its rounds."""
    out.with_suffix(".toml").write_text(protocol)
    simulate(out.with_suffix(".toml"), out, tables=table)
    return tacstats.analyze(out).regret.query("phase == 'switch'").set_index("arm")["expected"]


def check_table(regret: pd.DataFrame) -> Table:
    """Regret by arm and setting, with its share of the control's."""
    regret = regret.sort_values(regret.columns[0])
    share = regret / regret.loc[CONTROL]
    cells = regret.map("{:.0f}".format) + share.map(" ({:.0%})".format)
    columns = [label("Arm", "arm"), *(value(name, name, str) for name in cells)]
    caption = (
        "Development. Expected regret in HP over the 32 fights of `switch`, and its share of the "
        "control's. The noisy columns use the held-back seeds."
    )
    return Table("check", caption, columns, cells.reset_index().to_dict("records"))


def plan_table(pilot: Path) -> Table:
    """The chance of each decision's pass, at the pilot's gain and at a smaller one."""
    chances = plan(pilot, seeds=COUNTS, effects=[4]).chances
    wide = chances.pivot(index=["decision", "effect"], columns="seeds", values="chance")
    columns = [label("Decision", "decision"), value("True gain (HP)", "effect", "{:.1f}".format)]
    columns += [value(f"{count} seeds", count, "{:.0%}".format) for count in COUNTS]
    caption = "Development. The chance of a pass, at the gain of the held-back seeds and at 4 HP."
    return Table("plan", caption, columns, wide.reset_index().to_dict("records"))


if __name__ == "__main__":
    ours, original = map(Path, sys.argv[1:])
    locked = find_protocol("teams").read_text()
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        held = scratch / "held.parquet"
        pd.read_parquet(ours, filters=[("seed", ">", LAST_TUNING_SEED)]).to_parquet(held)
        settings = {
            "Held-back seeds": (locked, held),
            "Original's table": (locked, original),
            "Noise 0.1": (with_noise(locked, 0.1), held),
            "Noise 0.3": (with_noise(locked, 0.3), held),
        }
        found = {
            name: switch_regret(*setting, scratch / str(index))
            for index, (name, setting) in enumerate(settings.items())
        }
        tables = check_table(pd.DataFrame(found)), plan_table(scratch / "0")
    for table in tables:
        lines = [*table.markdown(), "", f": {table.caption} {{#tbl-development-{table.key}}}", ""]
        (HERE / f"{table.key}.md").write_text("\n".join(lines))
