"""Checking one batch of seeds. It needs no file, so any worker can do it."""

from tacstats.simulation.columns import Tables
from tacstats.simulation.plan import Plan
from tacstats.simulation.policy import Integers
from tacstats.simulation.verifier.admission import cached_tables, check_selection, replayed_tables
from tacstats.simulation.verifier.comparing import StoredTable
from tacstats.simulation.verifier.fights import FightCheck, declared_rows
from tacstats.simulation.verifier.findings import Findings
from tacstats.simulation.verifier.snapshots import check_snapshots


def check_batch(plan: Plan, seeds: Integers, tables: Tables, cached: bool, jobs: int) -> Findings:
    """Hold the stored rows of some seeds against what the protocol gives for them."""
    findings = Findings()
    stored = {name: StoredTable(plan, name, columns, findings) for name, columns in tables.items()}
    table_steps, fight_steps = tables["action_tables"]["steps"], tables["fights"]["steps"]
    if cached:
        findings.totals["cached_fights"] = len(fight_steps)
        true = cached_tables(stored["action_tables"])
    else:
        findings.totals.update(
            admission_fights=len(table_steps),
            learning_fights=len(fight_steps),
            steps=int(table_steps.sum()) + int(fight_steps.sum()),
        )
        true = replayed_tables(stored["action_tables"], seeds, jobs)
    if true is None:
        findings.skipped_seeds = len(seeds)
        return findings

    cohorts = check_selection(stored["selection"], true)
    has_fights, has_snapshots = (
        stored[name].has_rows(declared_rows(plan, cohorts, name))
        for name in ("fights", "snapshots")
    )
    if not (has_fights and has_snapshots):
        findings.skipped_seeds = len(seeds)
    elif cohorts:
        replays = FightCheck(stored["fights"], cached=cached, jobs=jobs).check(cohorts)
        check_snapshots(stored["snapshots"], replays)
    return findings
