"""Small sets of facts that leave no graph: why a claim is forced, or why the facts contradict each other."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from planner.arrays import Bools
from planner.sat.effort import Effort, Exhausted
from planner.sat.facts import Claim, Facts, Space, claims_of, flipped
from planner.sat.solver import Solver

Claims = Sequence[tuple[Claim, bool]]

_STEPS_PER_FACT = 300


def conflict(facts: Facts, space: Space, effort: Effort, claims: Claims = ()) -> list[int]:
    """Facts that no graph with `claims` fits. It is for the caller to know that all of them are such."""
    solver = Solver(facts, space, optional=True)
    solver.find(effort, claims)
    core = np.array(solver.core(), np.int64)
    # Checks are far quicker once the other facts are out of the way.
    few = Solver(facts[core], space, optional=True)
    return [int(core[k]) for k in shrink(few, list(range(len(core))), effort, claims)]


def shrink(solver: Solver, core: list[int], effort: Effort, claims: Claims = ()) -> list[int]:
    """Drop each fact, from the last to the first, that the conflict can be shown to survive without."""
    for fact in core[::-1]:
        if fact in core:
            active = np.zeros(len(solver.facts), bool)
            active[core] = True
            active[fact] = False
            with suppress(Exhausted):
                if solver.find(effort.part(steps=_STEPS_PER_FACT), claims, active) is None:
                    core = solver.core()
    return core


def sparser(graph: Bools, facts: Facts, space: Space, effort: Effort) -> Bools:
    """A graph that fits as `graph` does, without the edges that neither the facts nor `space` need."""
    for kind, u, v in np.argwhere(graph)[::-1].tolist():
        if graph[kind, u, v] and not effort.spent:
            fewer = flipped(graph, (kind, u, v))
            if claims_of(fewer)[space.known > 0].all() and not facts.broken_by(fewer, space.sigma).any():
                graph = fewer
    return graph
