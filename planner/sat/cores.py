"""Small sets of facts that leave no graph: why a claim is forced, or why the facts contradict each other."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from planner.arrays import Bools, Ints
from planner.sat.effort import Effort, Exhausted
from planner.sat.facts import ANCESTOR, Claim, Facts, Space, claims_of, flipped
from planner.sat.solver import Solver

Claims = Sequence[tuple[Claim, bool]]

_STEPS_PER_FACT = 300


def conflict(facts: Facts, space: Space, effort: Effort, claims: Claims = ()) -> list[int]:
    """Facts that no graph with `claims` fits. It is for the caller to know that all of them are such."""
    # To show that an edge is needed takes a fact on every variable that could stand in between.
    local = all(holds for _, holds in claims)
    kept = _on_few_variables(facts, space, effort.part(0.5), claims) if local else np.arange(len(facts))
    solver = Solver(facts[kept], _projected(facts[kept], space, claims), optional=True)
    solver.find(effort, claims)
    core = kept[solver.core()]
    # Checks are far quicker once the other facts are out of the way.
    few = Solver(facts[core], _projected(facts[core], space, claims), optional=True)
    few.prefer(space.known[:ANCESTOR] > 0)
    return [int(core[k]) for k in shrink(few, list(range(len(core))), effort, claims)]


def _on_few_variables(facts: Facts, space: Space, effort: Effort, claims: Claims) -> Ints:
    """Drop all facts on one variable after another while the conflict stays, so that it becomes local."""
    kept = np.arange(len(facts))
    for variable in range(facts.size):
        rest = facts[kept]
        without = (rest.x != variable) & (rest.y != variable) & ~rest.sets[rest.given, variable]
        with suppress(Exhausted):
            effort.step()
            solver = Solver(rest[without], _projected(rest[without], space, claims))
            if solver.find(effort.part(steps=_STEPS_PER_FACT), claims) is None:
                kept = kept[without]
    return kept


def _projected(facts: Facts, space: Space, claims: Claims) -> Space:
    """Leave out the variables that nothing mentions, if edges and hidden causes are free to replace them."""
    if space.known[:, ~np.eye(facts.size, dtype=bool)].any() or (space.known > 0).any():
        return space
    if not all(holds and (kind != ANCESTOR or u != v) for (kind, u, v), holds in claims):
        return space
    mentioned = np.asarray(facts.sets[np.unique(facts.given)].any(axis=0) | facts.cuts.any(axis=(0, 1)))
    mentioned[facts.x] = mentioned[facts.y] = True
    mentioned[[end for (_, *ends), _ in claims for end in ends]] = True
    known = space.known.copy()
    known[:ANCESTOR, ~np.outer(mentioned, mentioned)] = -1
    return Space(known, space.sigma)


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
