"""Verifying a whole study, and keeping the record."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tacstats.errors import InputError
from tacstats.evidence.manifest import FORMAT_VERSION, MANIFEST, Manifest, Simulator, read_manifest
from tacstats.evidence.staging import updated_folder, write_errors
from tacstats.evidence.study import breaches_of, open_study, results_folder, study_name
from tacstats.evidence.verification import VERIFICATION, Check, Verification
from tacstats.simulation import arena
from tacstats.simulation.kinds import built_in_kinds
from tacstats.simulation.plan import Plan, located, make_plan
from tacstats.simulation.study import Meter, no_meter
from tacstats.simulation.verifier.findings import Checked, Findings
from tacstats.simulation.verifier.plain import PLAIN_KINDS
from tacstats.simulation.verifier.scanning import Resources, Scan, is_cached


@dataclass(frozen=True)
class Verified:
    """A study's verification, and where it is kept."""

    name: str
    development: bool
    record: Verification
    path: Path


def verify(
    folder: str | Path,
    *,
    out: str | Path | None = None,
    policies: Mapping[str, str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    processes: bool = False,
    progress: Meter = no_meter,
) -> Verified:
    """Replay a simulated study and reconstruct its choices. The same call resumes a broken one.

    Parameters
    ----------
    folder, out
        The study, and a folder in which to keep the record in place of the study's results/.
    policies
        "module:Class" for each kind of policy that is not built in. No other code is loaded.
    jobs, scheduler
        Local cores, or a Dask scheduler's address.
    processes
        Let a large study use worker processes. A script that does so needs a ``__main__`` guard.
    progress
        Given a label, opens a function that hears of the seeds done and their total.

    Examples
    --------
    >>> from tacstats.simulation.study import simulate
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = simulate("forgetting", folder, development=True)
    ...     verify(folder).record.passed
    True
    """
    folder = Path(folder)
    name, manifest = study_name(folder), read_manifest(folder)
    target = results_folder(folder, None if out is None else Path(out))
    findings, scan, supplied = Findings(), None, {}
    if breaches := breaches_of(folder):
        for breach in breaches:
            findings.report(breach)
        notes = ["The files differ from their lock, so nothing was replayed."]
    else:
        manifest, simulator = _simulated(folder, manifest)
        plan = _plan(folder, simulator, policies or {})
        with write_errors(target):  # Now, and not after an hour's work.
            target.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=target.parent).close()
        scan = Scan(folder, manifest, plan)
        scan.run(f"Verifying {name}, seeds", Resources(jobs, scheduler, processes, progress))
        findings, supplied = scan.findings, plan.supplied
        findings.checked[Checked.FILES] = len(manifest.files) + 1
        notes = _study_notes(manifest, simulator, plan) + _policy_notes(plan) + _gap_notes(scan)
    if findings.unlisted:
        notes.append(f"Further mismatches that are not listed: {findings.unlisted:,}.")
    record = Verification(
        format_version=FORMAT_VERSION,
        protocol_sha256=manifest.protocol_sha256 if manifest else "",
        files=manifest.files if manifest else {},
        simulator=Simulator(
            version=arena.SIMULATOR_VERSION, source_hash=arena.SOURCE_HASH, policies=supplied
        ),
        passed=not findings.mismatches and not findings.unlisted,
        checks=[Check(name=c.value, count=n) for c in Checked if (n := findings.checked[c])],
        mismatches=findings.mismatches,
        notes=notes,
        current=True,
    )
    with updated_folder(target) as stage:
        (stage / VERIFICATION).write_text(f"{record.model_dump_json(indent=2)}\n", "utf-8")
    if scan:
        scan.bookmark.discard()
    return Verified(name, bool(manifest and manifest.development), record, target / VERIFICATION)


def _simulated(folder: Path, manifest: Manifest | None) -> tuple[Manifest, Simulator]:
    if manifest is None or manifest.simulator is None:
        cause = f"its {MANIFEST} names no simulator" if manifest else f"it has no {MANIFEST}"
        raise InputError(
            f"{folder} was not made by `tacstats simulate` ({cause}), so its fights cannot be "
            "replayed. Check its results with `tacstats audit`."
        )
    if manifest.simulator.version != arena.SIMULATOR_VERSION:
        raise InputError(
            f"{folder} was made by simulator version {manifest.simulator.version}, and this is "
            f"version {arena.SIMULATOR_VERSION}, whose fights differ. Verify it with the tacstats "
            f"that made it ({manifest.versions.get('tacstats', 'not recorded')})."
        )
    return manifest, manifest.simulator


def _plan(folder: Path, simulator: Simulator, offered: Mapping[str, str]) -> Plan:
    file = open_study(folder, check_lock=False).protocol_file
    declared = file.protocol.simulation.policies.values() if file.protocol.simulation else []
    kinds = {choice.kind for choice in declared}
    if lacking := sorted((kinds & simulator.policies.keys()) - {*offered, *built_in_kinds()}):
        options = " ".join(f"--policy {kind}=module:Class" for kind in lacking)
        recorded = ", ".join(simulator.policies[kind] for kind in lacking)
        raise InputError(
            f"{folder} uses policies that are not built in, and a study never names code to run. "
            f"Supply classes that you trust with {options}. It says that it used {recorded}."
        )
    with located(file.name):
        # In a folder of studies, each takes only the classes that it uses.
        return make_plan(file.protocol, {k: origin for k, origin in offered.items() if k in kinds})


def _study_notes(manifest: Manifest, simulator: Simulator, plan: Plan) -> list[str]:
    notes = []
    if is_cached(manifest):
        notes.append(
            "This is a development study on cached tables: no fight was replayed, and the action "
            "table's seeds, groups, candidates and outcomes are taken as given."
        )
    elif manifest.development:
        notes.append("This is a development study: it played the development seeds.")
    if simulator.source_hash != arena.SOURCE_HASH:
        notes.append(
            f"The study was made by other sources ({simulator.source_hash[:12]}) of the same "
            f"simulator version; these are {arena.SOURCE_HASH[:12]}."
        )
    for kind, recorded in simulator.policies.items():
        if (used := plan.supplied.get(kind, "no supplied class")) != recorded:
            notes.append(f"The study records {recorded} for the kind {kind}; this run used {used}.")
    return notes


def _policy_notes(plan: Plan) -> list[str]:
    """Say which arms got which kind of check."""
    plain, own, unstored = {}, {}, {}
    for run in plan.runs:
        kind = plan.simulation.policies[run.arm.policy].kind
        if kind in PLAIN_KINDS:
            plain[run.arm_name] = run.arm_name
        else:
            own[run.arm_name] = f"{run.arm_name} ({plan.supplied.get(kind, kind)})"
        if kind in plan.supplied and not run.memory_size:
            unstored[run.arm_name] = run.arm_name
    checks = {
        "Arms for the second implementation, which shares no code with the first": plain,
        "Arms for re-stepping through their own class, which cannot show a fault in it": own,
        "Arms that store no memory, whose branches are checked through their choices": unstored,
    }
    return [f"{check}: {', '.join(arms.values())}." for check, arms in checks.items() if arms]


def _gap_notes(scan: Scan) -> list[str]:
    notes = []
    if skipped := scan.findings.skipped_seeds:
        notes.append(f"Seeds not reconstructed, since their batch has wrong rows: {skipped:,}.")
    if scan.stopped:
        notes.append("The check stopped at a malformed file. What follows it is unchecked.")
    return notes
