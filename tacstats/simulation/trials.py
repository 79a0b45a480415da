"""The second stage of a study: every arm plays every phase, for one batch of seeds."""

from collections.abc import Callable, Generator, Hashable
from copy import deepcopy
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from tacstats.errors import InputError
from tacstats.simulation import arena
from tacstats.simulation.columns import Columns, Tables
from tacstats.simulation.kinds import blamed_on, find_recipe
from tacstats.simulation.plan import Plan, Run, stored_shapes
from tacstats.simulation.policy import Integers, Memory, Policy
from tacstats.simulation.rows import Trial, trial_tables
from tacstats.simulation.schedules import Cohort, Schedule
from tacstats.simulation.selection import NO_CANDIDATE, OUTCOMES, candidates_in, table_fights
from tacstats.simulation.stepping import Player, Script
from tacstats.simulation.streams import keys, uniform

Steps = Generator[Integers, Columns, None]


@dataclass(frozen=True)
class _Field:
    """The fights that a batch can play, cohort after cohort, and the way to play some."""

    starts: dict[str, int]
    play: Callable[[Integers], Columns]


def play_trials(plan: Plan, selected: Tables, cached: bool, jobs: int) -> Tables:
    """Give the rows of `fights` and `snapshots` for the cases that `select` admitted.

    With `cached`, outcomes are looked up in the action tables instead of being played.
    """
    cohorts = {name: _cohort(plan, name, selected) for name in plan.groups}
    cohorts = {name: cohort for name, cohort in cohorts.items() if len(cohort.seeds)}
    if not cohorts:
        return {}
    field = _field(plan, cohorts, cached, jobs)
    trials = _prepare(plan, cohorts)
    for depth in range(max(trial.run.depth for trial in trials) + 1):
        # Like runs share their policies, because a call costs far more than one more case in it.
        stacks: dict[Hashable, list[Trial]] = {}
        for trial in trials:
            if trial.run.depth == depth:
                stacks.setdefault(_likeness(trial.run), []).append(trial)
        _in_lockstep([_play_stack(plan, stack, field) for stack in stacks.values()], field)
    return trial_tables(plan, trials)


def _likeness(run: Run) -> Hashable:
    sizes = tuple(run.roles.values())
    return run.arm_name, run.frozen, sizes, run.phase.rounds, bool(run.phase.reward_noise)


def _cohort(plan: Plan, name: str, selected: Tables) -> Cohort:
    selection = selected["selection"]
    own = selection["group"] == plan.labels["group"][name]
    chosen = selection["candidate"][own]
    seeds = selection["seed"][own][chosen != NO_CANDIDATE]
    candidates = candidates_in(plan, name, selected["action_tables"])
    is_chosen = candidates.candidate == np.repeat(chosen, selection["candidates"][own])
    rows = np.flatnonzero(is_chosen)
    if plan.ranges[name]:
        return Cohort(name, seeds, candidates, rows)
    return Cohort(name, seeds, candidates.take(rows), np.arange(len(rows)))


def _field(plan: Plan, cohorts: dict[str, Cohort], cached: bool, jobs: int) -> _Field:
    tables = {name: cohort.candidates for name, cohort in cohorts.items()}
    edges = accumulate((table.damage.size for table in tables.values()), initial=0)
    starts = dict(zip(tables, edges, strict=False))
    if cached:
        known = {
            column: np.concatenate([getattr(table, column).ravel() for table in tables.values()])
            for column in OUTCOMES
        }
        return _Field(starts, lambda slots: {name: known[name].take(slots) for name in known})
    fights = np.concatenate(
        [table_fights(plan, name, t.seed, t.candidate).ravel() for name, t in tables.items()]
    )

    def play(slots: Integers) -> Columns:
        outcomes = arena.play(fights.take(slots), jobs)
        return {name: getattr(outcomes, name) for name in OUTCOMES}

    return _Field(starts, play)


def _prepare(plan: Plan, cohorts: dict[str, Cohort]) -> list[Trial]:
    schedules: dict[tuple[str, str | None], Schedule] = {}
    trials: dict[int | None, Trial] = {}
    for index, run in enumerate(plan.runs):
        if (cohort := cohorts.get(run.group)) is None:
            continue
        if (place := (run.group, run.phase_key)) not in schedules:
            earlier = schedules.get((run.group, run.phase.parent))
            schedules[place] = Schedule(plan, cohort, run.phase_key, earlier)
        parent = trials.get(run.parent)
        stream = parent.stream if parent else keys("choice", run.group, cohort.seeds)
        trials[index] = Trial(run, cohort, schedules[place], parent, stream)
    return list(trials.values())


def _script(trial: Trial, field: _Field) -> Script:
    run, schedule = trial.run, trial.schedule
    rounds, shape = run.phase.rounds, schedule.slot.shape
    context: Integers = np.zeros(shape, np.intp)
    if run.arm.context == "terrain":
        context = schedule.terrain
    elif run.arm.context == "coin":
        lived = run.fights_before + np.arange(rounds)[:, None]
        flips = uniform(keys("coin", run.group, trial.cohort.seeds), lived)
        context = (flips >= 0.5).astype(np.intp)
    reset = schedule.lead[1].copy() if run.arm.privileged else np.zeros(shape, bool)
    reset[0] |= run.arm.reset
    draws = run.draws_before + np.arange(rounds * len(run.roles)).reshape(rounds, -1, 1)
    slot = schedule.slot + field.starts[run.group]
    return Script(slot, context, uniform(trial.stream, draws), reset)


def _play_stack(plan: Plan, stack: list[Trial], field: _Field) -> Steps:
    """Play like runs side by side as one set of cases, and fill in their trials."""
    run = stack[0].run
    scripts = (_script(trial, field) for trial in stack)
    script = Script(*(np.concatenate(arrays, axis=-1) for arrays in zip(*scripts, strict=True)))
    noise = np.hstack([trial.schedule.noise for trial in stack]) if run.phase.reward_noise else None
    edges = list(accumulate((len(trial.cohort.seeds) for trial in stack), initial=0))
    parts = [slice(*pair) for pair in pairwise(edges)]
    recipe = find_recipe(plan.simulation.policies[run.arm.policy], plan.supplied)
    name = f"the policy {recipe.origin or run.arm.policy} of arm {run.arm_name!r}"
    with blamed_on(recipe.origin):
        policies = [
            recipe.build(cases=edges[-1], contexts=run.contexts, actions=actions)
            for actions in run.roles.values()
        ]
        for role, policy in enumerate(policies):
            if run.depth and policy.memory:
                policy.restore(_inheritance(policy, role, stack, parts))
        start = [policy.snapshot() for policy in policies]
        player = Player(name, policies, run.frozen, {})
        yield from player.play(script, noise)
        end = [policy.snapshot() for policy in policies]
    if any(tuple(map(stored_shapes, memories)) != run.shapes for memories in (start, end)):
        raise InputError(f"{name} changed the form of its memory. Keep that of `blank()`.")
    record = player.record | {"context": script.context.astype(np.int8), "reset": script.reset}
    for trial, part in zip(stack, parts, strict=True):
        trial.record = {column: values[:, part] for column, values in record.items()}
        trial.start, trial.end = (
            [{key: array[part] for key, array in memory.items()} for memory in memories]
            for memories in (start, end)
        )


def _inheritance(policy: Policy, role: int, stack: list[Trial], parts: list[slice]) -> Memory:
    """What each trial's parent ended with, copied apart so that siblings share no object."""
    ends = [trial.parent.end[role] if trial.parent else {} for trial in stack]
    return {
        name: np.concatenate(
            [deepcopy(end.get(name, blank[part])) for end, part in zip(ends, parts, strict=True)]
        )
        for name, blank in policy.memory.items()
    }


def _in_lockstep(stacks: list[Steps], field: _Field) -> None:
    """Advance all stacks a round at a time, so that the arena gets few and large batches."""
    waiting = {stack: next(stack) for stack in stacks}
    while waiting:
        outcomes = field.play(np.concatenate(list(waiting.values())))
        stop = 0
        for stack, slots in list(waiting.items()):
            start, stop = stop, stop + len(slots)
            try:
                waiting[stack] = stack.send({k: v[start:stop] for k, v in outcomes.items()})
            except StopIteration:
                del waiting[stack]
