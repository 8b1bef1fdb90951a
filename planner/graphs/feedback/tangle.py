"""A part of the graph that the reductions could not untie, and the demands that its loops make."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, takewhile

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.graphs.feedback import kernels
from planner.graphs.feedback.limit import Limit

Demand = tuple[tuple[int, ...], int]
"""Some nodes, and how many of them must be chosen."""

_TEMPERATURES = np.geomspace(1.0, 0.15, 25)
_WORK_PER_EDGE_SEARCHED = 3e-9
_STEP = 1e-4
"""Added to each node's weight, so that of two equally light loops the shorter is found."""


class Tangle:
    """A graph on the nodes 0 to `size` - 1."""

    def __init__(self, size: int, edges: Iterable[tuple[int, int]]) -> None:
        self.size = size
        self._children: list[set[int]] = [set() for _ in range(size)]
        self._parents: list[set[int]] = [set() for _ in range(size)]
        for parent, child in edges:
            self._children[parent].add(child)
            self._parents[child].add(parent)
        self.edge_count = sum(map(len, self._children))
        self._partners = [a & b for a, b in zip(self._children, self._parents, strict=True)]
        self._down = _packed(self._children)
        self._both_ways = _packed([*chain.from_iterable(zip(self._parents, self._children, strict=True))])
        self._one_way = _packed([a - b for a, b in zip(self._children, self._partners, strict=True)])

    def cliques(self) -> Iterator[Demand]:
        """Maximal cliques that between them hold every 2-cycle; each may spare one node only."""
        waiting = [set(partners) for partners in self._partners]
        for node in range(self.size):
            while waiting[node]:
                clique = {node, other := min(waiting[node])}
                candidates = self._partners[node] & self._partners[other]
                while candidates:
                    other = max(candidates, key=lambda c: len(self._partners[c] & candidates))
                    clique.add(other)
                    candidates &= self._partners[other]
                for member in clique:
                    waiting[member] -= clique
                yield tuple(sorted(clique)), len(clique) - 1

    def missed_loops(self, chosen: Floats, limit: Limit) -> list[Demand]:
        """Loops that hold no 2-cycle and whose `chosen` shares add up to less than 1."""
        weight = chosen + min(_STEP, 0.5 / self.size)
        starts = np.flatnonzero((np.diff(self._one_way[0]) > 0) & (weight < 1)).tolist()
        limit.spend(_WORK_PER_EDGE_SEARCHED * len(starts) * self.edge_count)
        in_time = takewhile(lambda _: limit.seconds > 0, starts)
        loops = (kernels.lightest_loop(*self._one_way, weight, start).tolist() for start in in_time)
        distinct = dict.fromkeys(tuple(sorted(loop)) for loop in loops if loop)
        return [(loop, 1) for loop in distinct if all(self._partners[node].isdisjoint(loop) for node in loop)]

    def rounded(self, chosen: Floats) -> Bools:
        """A minimal set that meets every loop, with a taste for the nodes that are `chosen` most."""
        return kernels.spare_in_turn(*self._down, np.argsort(chosen, kind="stable"))

    def annealed(self, price: Floats, sweeps: int, seed: int) -> Bools:
        """A cheap set that meets every loop, after `sweeps` at each temperature."""
        return kernels.anneal(*self._both_ways, price / price.mean(), _TEMPERATURES, sweeps, seed)


def _packed(neighbours: Sequence[set[int]]) -> tuple[Ints, Ints]:
    starts = np.cumsum([0, *map(len, neighbours)], dtype=np.int64)
    return starts, np.fromiter(chain.from_iterable(map(sorted, neighbours)), np.int64)
