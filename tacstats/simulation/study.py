"""Simulating a whole study: its protocol, then its tables and selection, then its fights."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tacstats.errors import InputError, listing
from tacstats.evidence.manifest import PROTOCOL, Counts, Manifest, Simulator, file_hash, seal
from tacstats.evidence.staging import new_folder
from tacstats.protocol.parse import ProtocolFile, read_protocol
from tacstats.simulation import arena
from tacstats.simulation.checkpoints import Checkpoints
from tacstats.simulation.columns import Tables
from tacstats.simulation.plan import Plan, located, make_plan
from tacstats.simulation.policy import Integers
from tacstats.simulation.selection import Candidates, play_tables, select
from tacstats.simulation.shipped import find_protocol
from tacstats.simulation.trials import play_trials
from tacstats.simulation.workers import Arguments, Workers, fingerprint, open_workers

MOST_FIGHTS = 2_000_000_000
MOST_FIGHTS_PER_SEED = 10_000_000  # A seed is never split, so this bounds memory.
# Rows in a batch: a second or two of play, or enough cached ones to hide the cost of a round.
PLAYED_BATCH, CACHED_BATCH = 50_000, 1_000_000

Meter = Callable[[str], AbstractContextManager[Callable[[int, int], None]]]


def no_meter(label: str) -> AbstractContextManager[Callable[[int, int], None]]:
    """Show no progress."""
    return nullcontext(lambda done, total: None)


def simulate(
    protocol: str | Path,
    out: str | Path,
    *,
    development: bool = False,
    tables: str | Path | None = None,
    policies: Mapping[str, str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    batch_seeds: int | None = None,
    progress: Meter = no_meter,
) -> Manifest:
    """Play a protocol and write its locked study folder. The same call resumes an unfinished one.

    Parameters
    ----------
    protocol, out
        A protocol's path or a shipped study's name, and the new folder.
    development
        Play the development seeds in place of the reserved ones.
    tables
        An action table that supplies the seeds and outcomes. Such a study is development too.
    policies
        "module:Class" for each kind of policy that is not built in.
    jobs, scheduler, batch_seeds
        Local threads, a Dask scheduler's address, and the seeds in a batch. None changes a row.
    progress
        Given a stage's name, opens a function that hears of the seeds done and their total.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     simulate("forgetting", folder, development=True).counts.admission_fights
    1536
    """
    file = read_protocol(find_protocol(protocol))
    with located(file.name):
        plan = make_plan(file.protocol, policies)
    origins = sorted(plan.supplied.values())
    known = None
    if tables is not None:
        from tacstats.simulation.cached import read_candidates

        known = read_candidates(Path(tables), plan)
    with located(file.name):
        batches = _batches(plan, known, development, batch_seeds)
    source = development if tables is None else file_hash(Path(tables))
    inputs = (file.sha256, source, sorted(plan.supplied.items()), len(batches[0]))
    identity = hashlib.sha256(repr((inputs, fingerprint(origins), np.__version__)).encode())
    with (
        new_folder(Path(out), resumable=True) as stage,
        open_workers(jobs=jobs, scheduler=scheduler, policies=origins) as workers,
    ):
        kept = Checkpoints(stage, identity.hexdigest())
        counts = _Study(plan, batches, known, workers, kept, progress).write(file, stage)
        simulator = Simulator(
            version=arena.SIMULATOR_VERSION, source_hash=arena.SOURCE_HASH, policies=plan.supplied
        )
        exploratory = development or known is not None
        manifest = seal(stage, development=exploratory, simulator=simulator, counts=counts)
        kept.discard()
    return manifest


def _batches(
    plan: Plan, known: dict[str, Candidates] | None, development: bool, size: int | None
) -> list[Integers]:
    """Split the seeds evenly, having refused a study that is too large."""
    if known is None:
        declared = plan.simulation.development_seeds if development else plan.simulation.seeds
        if not declared:
            raise InputError("--development needs `development_seeds` in [simulation]. Add some.")
        shared = set(plan.simulation.seeds).intersection(plan.simulation.development_seeds)
        if shared:
            raise InputError(
                f"[simulation] has seed {listing(sorted(shared))} in both `seeds` and "
                "`development_seeds`. Reserve seeds that development never plays."
            )
        seeds = np.sort(declared)
        table_rows = plan.table_rows
    else:
        seeds = np.unique(np.concatenate([table.seed for table in known.values()]))
        table_rows = sum(table.damage.size for table in known.values()) // len(seeds)
    runs = [run for run in plan.runs if known is None or run.group in known]
    per_seed = table_rows + sum(run.phase.rounds for run in runs)
    if per_seed > MOST_FIGHTS_PER_SEED or per_seed * len(seeds) > MOST_FIGHTS:
        raise InputError(
            f"[simulation] plans {per_seed:,} fights for each of {len(seeds):,} seeds. The limits "
            f"are {MOST_FIGHTS_PER_SEED:,} a seed and {MOST_FIGHTS:,} in all. Lower `rounds`, "
            "`candidates` or the number of seeds."
        )
    if size is None:
        # Snapshots take room too: about that of one row for each eight numbers.
        weight = per_seed + sum(2 + run.memory_size // 4 for run in runs)
        fitting = max((PLAYED_BATCH if known is None else CACHED_BATCH) // weight, 1)
        size = math.ceil(len(seeds) / max(round(len(seeds) / fitting), 1))
    return [seeds[start : start + size] for start in range(0, len(seeds), size)]


def _select_known(plan: Plan, known: dict[str, Candidates], jobs: int) -> Tables:
    return select(plan, known)


@dataclass(frozen=True)
class _Study:
    plan: Plan
    batches: list[Integers]
    known: dict[str, Candidates] | None
    workers: Workers
    kept: Checkpoints
    progress: Meter

    def write(self, file: ProtocolFile, stage: Path) -> Counts:
        (stage / PROTOCOL).write_bytes(file.source)
        totals: Counter[str] = Counter()
        cached = self.known is not None
        first = _select_known if cached else play_tables
        admitted = self._stage("Admission", first, self._admission_arguments, totals)
        # Imported only now, so that it loads while the arena plays the first batch.
        from tacstats.simulation.parquet import write_no_fights, write_tables

        write_tables(self.plan, stage, admitted)
        played = self._stage("Learning", play_trials, self._learning_arguments, totals)
        write_tables(self.plan, stage, played)
        if not totals["fights"]:
            write_no_fights(self.plan, stage)
        if cached:
            return Counts(cached_fights=totals["fights"])
        return Counts(
            admission_fights=totals["action_tables"],
            learning_fights=totals["fights"],
            steps=totals["steps"],
        )

    def _admission_arguments(self, index: int) -> Arguments:
        seeds = self.batches[index]
        if self.known is None:
            return self.plan, seeds
        return self.plan, {
            name: table.take(
                slice(
                    table.seed.searchsorted(seeds[0]), table.seed.searchsorted(seeds[-1], "right")
                )
            )
            for name, table in self.known.items()
        }

    def _learning_arguments(self, index: int) -> Arguments:
        return self.plan, self.kept.load(f"Admission-{index}"), self.known is not None

    def _stage(
        self,
        label: str,
        function: Callable[..., Tables],
        arguments: Callable[[int], Arguments],
        totals: Counter[str],
    ) -> Iterator[Tables]:
        """Start on the batches that are not kept, and give all in order, counting their rows."""
        names = [f"{label}-{index}" for index in range(len(self.batches))]
        wanted = [not self.kept.has(name) for name in names]
        fresh = self.workers.map(function, (arguments(i) for i, w in enumerate(wanted) if w))
        resumed = wanted.count(False)
        title = f"{label}, seeds" + (
            f" (resuming with {resumed:,} batches kept)" if resumed else ""
        )

        def in_order() -> Iterator[Tables]:
            done, total = 0, sum(map(len, self.batches))
            with self.progress(title) as report:
                for name, is_wanted, seeds in zip(names, wanted, self.batches, strict=True):
                    tables = next(fresh) if is_wanted else self.kept.load(name)
                    if is_wanted:
                        self.kept.save(name, tables)
                    for table in tables.keys() & {"action_tables", "fights"}:
                        totals[table] += len(tables[table]["steps"])
                        totals["steps"] += int(tables[table]["steps"].sum())
                    report(done := done + len(seeds), total)
                    yield tables

        return in_order()
