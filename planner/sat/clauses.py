"""Why one state can, or cannot, be reached from another, as a clause.

`arcs[a, b]` is the SAT variable on which the step from a to b depends: TRUE for a free step, 0 for none.
Reachability only grows with the arcs, so a path proves it and a cut disproves it, in every graph alike.
"""

import numpy as np

from planner.arrays import Bools, Ints
from planner.compiled import compiled

TRUE = 1


@compiled
def walk_arcs(directed: Ints, confounded: Ints, looped: Ints, given: Bools) -> Ints:
    """The steps of `graphs.separation`, with at(v) as state v and up(v) as state size + v."""
    size = len(given)
    arcs = np.zeros((2 * size, 2 * size), np.int64)
    for u in range(size):
        gates = looped[u] if given[u] else directed[u]
        for v in range(size):
            if gates[v]:
                arcs[u, v] = arcs[size + v, size + u] = gates[v]
            arcs[size + u, v] = confounded[u, v]
        arcs[size + u, u] = TRUE
        if given[u]:
            arcs[u, size + u] = TRUE
    return arcs


@compiled
def reason(arcs: Ints, start: int, end: int, value: Bools, likely: Bools) -> Ints:
    """Literals, all false under `value`, of which one must turn true to change whether `end` is reached.

    They deny a shortest path, or offer the arcs of a cut. Among the `likely` arcs, the cut holds only those
    that lead on to `end`.
    """
    states = len(arcs)
    came_from = np.full(states, -1)
    came_from[start] = start
    queue = np.empty(states, np.int64)
    queue[0], done, queued = start, 0, 1
    while done < queued and came_from[end] < 0:
        here = queue[done]
        done += 1
        for there in range(states):
            if value[arcs[here, there]] and came_from[there] < 0:
                came_from[there] = here
                queue[queued] = there
                queued += 1
    literals = np.empty(arcs.size, np.int64)
    count = 0
    if came_from[end] >= 0:
        while end != start:
            if arcs[came_from[end], end] != TRUE:
                literals[count] = -arcs[came_from[end], end]
                count += 1
            end = came_from[end]
        return literals[:count].copy()
    beyond = np.zeros(states, np.bool_)
    beyond[end] = True
    queue[0], done, queued = end, 0, 1
    while done < queued:
        there = queue[done]
        done += 1
        for here in range(states):
            if likely[arcs[here, there]] and came_from[here] < 0 and not beyond[here]:
                beyond[here] = True
                queue[queued] = here
                queued += 1
    for here in range(states):
        if not beyond[here]:
            for there in queue[:queued]:
                if arcs[here, there]:
                    literals[count] = arcs[here, there]
                    count += 1
    return literals[:count].copy()
