"""Which variables a graph with loops and hidden common causes makes dependent.

A graph is two boolean matrices: `graph[DIRECTED, u, v]` for u -> v, and the symmetric
`graph[CONFOUNDED, u, v]` for u <-> v. Two variables are d-connected given a set when some walk between
them has all its colliders in the set and nothing else in it (Pearl 1988; for loops, Spirtes 1995).
Sigma-connection (Forre and Mooij 2017), which also holds for nonlinear loops, differs in one point: a
given variable blocks only those of its outgoing edges that lie on no loop.

Both are plain reachability over two states for each variable, `at` it and free to go `up` against an
arrowhead. `up` implies `at`, and at a given variable `at` implies `up`. An open edge u -> v leads from
at(u) to at(v) and from up(v) to up(u); u <-> v leads from up(u) to at(v). A walk runs from up(x) to at(y).
Each bit of a machine word, a lane, carries the walks from one variable under one conditioning set.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Bools, Ints
from planner.compiled import compiled

DIRECTED, CONFOUNDED = 0, 1
INTERVENED, INHIBITED = 0, 1
_LANES = 64

# Questions come in tens of millions, so their columns are narrow.
Shorts = NDArray[np.int16]
Rows = NDArray[np.int32]


class Lanes(NamedTuple):
    """Questions packed into words. Word `w` answers the questions `first[w]` to `first[w + 1]`."""

    cuts: Bools
    experiment: Ints
    given: NDArray[np.uint64]
    start: NDArray[np.uint64]
    first: Ints
    end: Shorts
    lane: NDArray[np.uint8]


@compiled
def pack(cuts: Bools, sets: Bools, experiment: Shorts, given: Rows, x: Shorts, y: Shorts) -> Lanes:
    """Neighbouring questions share a word if their experiment is the same, and a lane if only `y` differs."""
    size = sets.shape[1]
    first = np.empty(len(x) + 1, np.int64)
    lane = np.empty(len(x), np.uint8)
    words = used = 0
    for k in range(len(x)):
        moved = k == 0 or experiment[k] != experiment[k - 1]
        if moved or given[k] != given[k - 1] or x[k] != x[k - 1]:
            if moved or used == _LANES:
                first[words] = k
                words, used = words + 1, 0
            used += 1
        lane[k] = used - 1
    first[words] = len(x)
    word_experiment = np.empty(words, np.int64)
    conditioned = np.zeros((words, size), np.uint64)
    start = np.zeros((words, size), np.uint64)
    for word in range(words):
        word_experiment[word] = experiment[first[word]]
        for k in range(first[word], first[word + 1]):
            bit = np.uint64(1) << np.uint64(lane[k])
            if not start[word, x[k]] & bit:
                start[word, x[k]] |= bit
                for v in range(size):
                    if sets[given[k], v]:
                        conditioned[word, v] |= bit
    return Lanes(cuts, word_experiment, conditioned, start, first[: words + 1].copy(), y, lane)


def surviving(cuts: Bools) -> Bools:
    """The edges that one experiment leaves whole."""
    free = ~cuts[INTERVENED]
    return np.stack([np.outer(~cuts[INHIBITED], free), np.outer(free, free)])


@compiled
def ancestry(directed: Bools) -> Bools:
    """Whether a directed path leads from each variable to each; the diagonal marks those on a loop."""
    reach = directed.copy()
    for via in range(len(reach)):
        for u in range(len(reach)):
            if reach[u, via]:
                for v in range(len(reach)):
                    reach[u, v] |= reach[via, v]
    return reach


@compiled
def edge_list(matrix: Bools) -> Ints:
    edges = np.empty((matrix.size, 2), np.int64)
    count = 0
    for u in range(len(matrix)):
        for v in range(len(matrix)):
            if matrix[u, v]:
                edges[count, 0], edges[count, 1] = u, v
                count += 1
    return edges[:count]


@compiled
def on_loops(arrows: Ints, cuts: Bools) -> Bools:
    """Which of the directed edges lie on a loop that one experiment leaves whole."""
    live = np.zeros((cuts.shape[1], cuts.shape[1]), np.bool_)
    for k in range(len(arrows)):
        u, v = arrows[k, 0], arrows[k, 1]
        live[u, v] = not (cuts[INHIBITED, u] or cuts[INTERVENED, v])
    reach = ancestry(live)
    looped = np.empty(len(arrows), np.bool_)
    for k in range(len(arrows)):
        u, v = arrows[k, 0], arrows[k, 1]
        looped[k] = live[u, v] and reach[v, u]
    return looped


@compiled
def connected(graph: Bools, lanes: Lanes, sigma: bool) -> Bools:
    """The graph's answer to each question: True for dependent."""
    size = graph.shape[1]
    arrows, arcs = edge_list(graph[DIRECTED]), edge_list(graph[CONFOUNDED])
    looped = np.zeros(len(arrows), np.bool_)
    uncut = on_loops(arrows, np.zeros((2, size), np.bool_)) if sigma else looped
    gates = np.empty(len(arrows), np.uint64)
    at, up = np.empty(size, np.uint64), np.empty(size, np.uint64)
    answers = np.empty(len(lanes.end), np.bool_)
    none = np.uint64(0)
    for word in range(len(lanes.experiment)):
        cuts, given = lanes.cuts[lanes.experiment[word]], lanes.given[word]
        if sigma and (word == 0 or lanes.experiment[word] != lanes.experiment[word - 1]):
            looped = uncut
            for k in range(len(arrows)):
                if uncut[k] and (cuts[INHIBITED, arrows[k, 0]] or cuts[INTERVENED, arrows[k, 1]]):
                    looped = on_loops(arrows, cuts)
                    break
        for k in range(len(arrows)):
            cut = cuts[INHIBITED, arrows[k, 0]] or cuts[INTERVENED, arrows[k, 1]]
            gates[k] = none if cut else ~none if looped[k] else ~given[arrows[k, 0]]
        for state in range(size):
            at[state] = up[state] = lanes.start[word, state]
        news = ~none
        while news:
            news = none
            for k in range(len(arrows) - 1, -1, -1):
                u, v = np.uint64(arrows[k, 0]), np.uint64(arrows[k, 1])
                arriving = (up[v] | at[v] & given[v]) & gates[k]
                news |= arriving & ~up[u]
                up[u] |= arriving
                at[u] |= arriving
            for k in range(len(arcs)):
                u, v = np.uint64(arcs[k, 0]), np.uint64(arcs[k, 1])
                if not (cuts[INTERVENED, u] or cuts[INTERVENED, v]):
                    arriving = up[u] | at[u] & given[u]
                    news |= arriving & ~at[v]
                    at[v] |= arriving
            for k in range(len(arrows)):
                u, v = np.uint64(arrows[k, 0]), np.uint64(arrows[k, 1])
                arriving = at[u] & gates[k]
                news |= arriving & ~at[v]
                at[v] |= arriving
        for k in range(lanes.first[word], lanes.first[word + 1]):
            answers[k] = at[lanes.end[k]] >> np.uint64(lanes.lane[k]) & np.uint64(1)
    return answers
