"""From runs to one treatment and one control value for each seed, refusing what does not pair."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from tacstats.analysis.gaps import NEEDS
from tacstats.analysis.recovery import scope_of
from tacstats.analysis.scan import Scan
from tacstats.errors import InputError, listing
from tacstats.metrics.segments import Codes, Floats, locate
from tacstats.protocol.schema import Protocol
from tacstats.protocol.sections import RECOVERY_METRIC, Contrast

_NO_SEEDS = np.zeros(0, dtype=np.int32)


@dataclass(frozen=True)
class Mends:
    """How the user at hand accepts unpaired seeds and uneven runs."""

    drop: str = 'incomplete = "drop" under [data]'
    uneven: str = "uneven_rounds = true under [data]"


@dataclass(frozen=True)
class Pairs:
    """One contrast's seeds in one group. The values are NaN when `cause` says why."""

    phases: list[str] = field(default_factory=list)
    rounds: list[int] = field(default_factory=list)  # The longest run in each phase.
    seeds: Codes = field(default_factory=_NO_SEEDS.copy)
    dropped: Codes = field(default_factory=_NO_SEEDS.copy)
    treatment: Floats = field(default_factory=lambda: np.zeros(0))
    control: Floats = field(default_factory=lambda: np.zeros(0))
    scale: float = 0.0  # The largest absolute outcome involved.
    notes: tuple[str, ...] = ()
    cause: str | None = None

    @property
    def differences(self) -> Floats:
        """Treatment less control, by seed; none when they are unavailable."""
        return np.zeros(0) if self.cause else self.treatment - self.control


class Pairing:
    """Pairs one contrast in one group. `source` names the fights table in messages."""

    def __init__(
        self, scan: Scan, protocol: Protocol, name: str, group: str, source: str, mends: Mends
    ) -> None:
        self._scan, self._runs, self._keys = scan, scan.runs, scan.keys
        self._protocol, self._mends = protocol, mends
        self._contrast: Contrast = protocol.contrasts[name]
        self._group = scan.keys.groups.code(group)
        self._arm_names = self._contrast.treatment, self._contrast.control
        self._arms = scan.keys.arms.codes(self._arm_names).tolist()
        within = f" in group {group!r}" if len(scan.keys.groups) > 1 else ""
        self._place = f"{source}: contrast {name!r}{within}"

    def pairs(self) -> Pairs:
        """Average each seed over the rounds of each phase, then over the phases."""
        phases = self._phases()
        if isinstance(phases, str):
            return Pairs(self._contrast.phases or [], cause=phases)
        seeds, dropped = self._paired_seeds(phases)
        pairs = Pairs(self._keys.phases.names(np.array(phases)), seeds=seeds, dropped=dropped)
        if not len(seeds):
            return replace(pairs, cause="no seed has both arms in every phase")
        # Phases by arms by seeds.
        runs = np.array(
            [[self._runs_of(phase, arm, seeds) for arm in self._arms] for phase in phases]
        )
        rounds = self._runs.rounds(self._contrast.span)[runs]
        notes = self._check_rounds(pairs, runs, rounds)
        pairs = replace(pairs, rounds=rounds.max(axis=(1, 2)).tolist(), notes=notes)
        if self._contrast.metric == RECOVERY_METRIC:
            return self._with_restricted_checks(pairs, phases, runs)
        metric = str(self._contrast.metric) if self._contrast.metric in NEEDS else "outcome"
        gaps = self._runs.gaps[runs] & NEEDS.get(metric, 0)
        if cause := self._scan.causes.explain(gaps.ravel(), self._runs.case[runs].ravel()):
            return replace(pairs, cause=cause)
        treatment, control = (self._runs.total(metric, self._contrast.span)[runs] / rounds).mean(0)
        scale = float(self._runs["scale" if metric == "outcome" else "table_scale"][runs].max())
        return replace(pairs, treatment=treatment, control=control, scale=scale)

    def _phases(self) -> list[int] | str:
        """The contrast's phases in this group, or why it has none."""
        contrast, keys = self._contrast, self._keys
        treated, untreated = (self._runs.phases(self._group, arm) for arm in self._arms)
        if not treated and not untreated:
            return "neither arm has fights in this group"
        # Arms may differ by group, unless the contrast names the group as one of its own.
        if not (treated and untreated) and not contrast.groups:
            return f"{self._arm_names[bool(treated)]!r} has no fights in this group"
        if contrast.phases:
            phases: list[int] = keys.phases.codes(contrast.phases).tolist()
            absent = [keys.phases.labels[p] for p in phases if p not in {*treated, *untreated}]
            return f"neither arm has phase {absent[0]!r} in this group" if absent else phases
        phases = [phase for phase in treated or untreated if phase in (untreated or treated)]
        if contrast.metric == RECOVERY_METRIC:
            rule = self._protocol.recovery[self._protocol.recovery_of(contrast)]
            phases = [
                p for p in phases if keys.phases.labels[p] in (scope_of(rule, keys)["phase"] or ())
            ]
        return phases or "the two arms share no phase"

    def _seeds(self, phase: int, arm: int) -> Codes:
        return self._runs.seeds(self._runs.cells.get((self._group, phase, arm), slice(0, 0)))

    def _runs_of(self, phase: int, arm: int, seeds: Codes) -> Codes:
        first = self._runs.cells[self._group, phase, arm].start
        runs: Codes = first + np.searchsorted(self._seeds(phase, arm), seeds)
        return runs

    def _paired_seeds(self, phases: list[int]) -> tuple[Codes, Codes]:
        cells = {(phase, arm): self._seeds(phase, arm) for phase in phases for arm in self._arms}
        inside = np.unique(np.concatenate(list(cells.values())))
        # A seed that ran beside these in another phase, and not in ours, was cut short.
        others = [
            self._seeds(phase, arm)
            for arm in self._arms
            for phase in self._runs.phases(self._group, arm)
            if phase not in phases
        ]
        beside = [seeds for seeds in others if (locate(inside, seeds) >= 0).any()]
        everyone = np.unique(np.concatenate([inside, *beside]))
        present = {cell: locate(seeds, everyone) >= 0 for cell, seeds in cells.items()}
        whole = reduce(np.logical_and, present.values())
        if not whole.all() and self._protocol.data.incomplete == "refuse":
            arms = self._keys.arms.labels
            faults = [
                f"{self._named(everyone[~has])}: no {arms[arm]!r}{self._in(phase)}"
                for (phase, arm), has in present.items()
                if not has.all()
            ]
            raise InputError(
                f"{self._place} has unpaired seeds ({'; '.join(faults[:4])}). Supply their rows, "
                f"or leave them out with {self._mends.drop}."
            )
        return everyone[whole], everyone[~whole]

    def _check_rounds(self, pairs: Pairs, runs: Codes, rounds: Codes) -> tuple[str, ...]:
        span, notes = self._contrast.span, []
        for phase, own, counts in zip(pairs.phases, runs, rounds, strict=True):
            patterns, last = self._runs["pattern", span][own], self._runs["last_round"][own].max()
            where = self._in(self._keys.phases.code(phase))
            if span and not counts.all():
                raise InputError(
                    f"{self._place} has no rounds from {span[0]} to {span[1]}{where} for "
                    f"{self._named(pairs.seeds[~counts.all(axis=0)])}. Mend its `rounds`."
                )
            if span and last < span[1]:
                raise InputError(
                    f"{self._place} counts rounds {span[0]} to {span[1]}, but the runs{where} end "
                    f"at {last}. Supply the missing rounds, or mend its `rounds`."
                )
            if (patterns == patterns[0, 0]).all():
                continue
            if not self._protocol.data.uneven_rounds:
                raise self._uneven(pairs.seeds, counts, patterns, where)
            notes.append(
                f"Runs{where} have {counts.min()} to {counts.max()} rounds; each counts equally."
            )
        if len(lengths := set(rounds.max(axis=(1, 2)).tolist())) > 1:
            notes.append(
                f"Phases differ in length ({listing(sorted(lengths))} rounds); each counts equally."
            )
        if span:
            notes.append(f"Only rounds {span[0]} to {span[1]} count.")
        return tuple(notes)

    def _uneven(self, seeds: Codes, counts: Codes, patterns: Codes, where: str) -> InputError:
        kinds = Counter(zip(counts.ravel().tolist(), patterns.ravel().tolist(), strict=True))
        # A run is more often cut short than overlong, so the longest is the norm on a tie.
        length, pattern = max(kinds, key=lambda kind: (kinds[kind], kind))
        odd = patterns != np.uint64(pattern)
        arm, seed = np.argwhere(odd)[0]
        count = counts[arm, seed]
        return InputError(
            f"{self._place} has different rounds{where} for {self._named(seeds[odd.any(axis=0)])}: "
            f"arm {self._arm_names[arm]!r} of seed {self._keys.seeds.labels[seeds[seed]]} has "
            f"{count if count != length else 'other'} rounds where most runs have {length}. Supply "
            f"the missing rows, or accept runs of different length with {self._mends.uneven}."
        )

    def _with_restricted_checks(self, pairs: Pairs, phases: list[int], runs: Codes) -> Pairs:
        name = self._protocol.recovery_of(self._contrast)
        groups, windows = self._protocol.recovery[name].groups, self._scan.recovery[name]
        if groups and self._keys.groups.labels[self._group] not in groups:
            return replace(pairs, cause=f"[recovery.{name}] does not cover this group")
        gaps, cases = self._runs.recovery_gaps(name)[runs], self._runs.case[runs]
        if cause := self._scan.causes.explain(gaps.ravel(), cases.ravel()):
            return replace(pairs, cause=cause)
        totals, counts = np.zeros((2, *runs.shape))
        for at in np.ndindex(runs.shape[:2]):
            rows = windows.cells.get((self._group, phases[at[0]], self._arms[at[1]]), slice(0, 0))
            seed = locate(pairs.seeds, windows.seeds(rows))
            checks = windows["restricted_checks"][rows][seed >= 0]
            totals[at] = np.bincount(seed[seed >= 0], checks, len(pairs.seeds))
            counts[at] = np.bincount(seed[seed >= 0], minlength=len(pairs.seeds))
        shared = counts.all(axis=1, keepdims=True)
        changed = shared.any(axis=(0, 1))
        means = (totals / counts.clip(min=1) * shared).sum(axis=0)[:, changed]
        treatment, control = means / shared.sum(axis=0)[:, changed]
        if not changed.all():
            left = (
                f"The best action never changes for {self._named(pairs.seeds[~changed])}: left out."
            )
            pairs = replace(pairs, notes=(*pairs.notes, left), seeds=pairs.seeds[changed])
        return replace(pairs, treatment=treatment, control=control, scale=max(pairs.rounds) + 1.0)

    def _named(self, seeds: Codes) -> str:
        return f"seed{'s' * (len(seeds) > 1)} {listing(self._keys.seeds.names(seeds), most=20)}"

    def _in(self, phase: int) -> str:
        return (
            "" if self._keys.phases.is_implied else f" in phase {self._keys.phases.labels[phase]!r}"
        )
