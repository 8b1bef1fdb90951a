"""Which loops are live in which regimes. Graphs here are bit masks, as the search asks thousands of times."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

import numpy as np

from planner.learners.joint.discrete.tables import NATURAL, Parents, Tables, mask_of, members_of

Members = tuple[int, ...]

_mask_of = lru_cache(maxsize=2**14)(mask_of)


def ancestors(parents: Iterable[Parents], silent: int = 0, deaf: int = 0) -> list[int]:
    """Each variable's ancestors, without the edges out of `silent` and those into `deaf` (Warshall)."""
    reach = list(map(_mask_of, parents))
    if silent or deaf:
        reach = [0 if deaf >> j & 1 else own & ~silent for j, own in enumerate(reach)]
    for middle in range(len(reach)):
        if through := reach[middle]:
            bit = 1 << middle
            reach = [own | through if own & bit else own for own in reach]
    return reach


def loops_among(reach: Sequence[int]) -> list[Members]:
    """The strongly connected components that hold a loop, whose members all have the same ancestors."""
    loops: dict[int, int] = {}
    for j, own in enumerate(reach):
        if own >> j & 1:
            loops[own] = loops.get(own, 0) | 1 << j
    return list(map(members_of, loops.values()))


def in_causal_order(reach: Sequence[int], variables: Iterable[int]) -> list[Members]:
    """The components of `variables`, single ones included, causes first."""
    components: dict[int, Members] = {}
    for j in variables:
        lineage = reach[j] | 1 << j
        components[lineage] = (*components.get(lineage, ()), j)
    return [components[lineage] for lineage in sorted(components, key=int.bit_count)]


class Cuts:
    """The edges that the regimes of some cells cut."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self._steps: dict[tuple[Members, tuple[Parents, ...]], list[tuple[Members, int]]] = {}

    @cached_property
    def by_regime(self) -> list[tuple[int, int]]:
        """The variables whose outgoing edges are cut, and those whose incoming edges are."""
        return [
            (mask_of(np.flatnonzero(pins != NATURAL).tolist()), mask_of(np.flatnonzero(clamped).tolist()))
            for pins, clamped in zip(self.tables.pins.T, self.tables.clamped.T, strict=True)
        ]

    def steps(self, members: Members, parents: Sequence[Parents]) -> list[tuple[Members, int]]:
        """What a component falls apart into, each part with its regimes; in every regime, causes first."""
        if len(members) == 1:
            return [(members, self.tables.everywhere)]
        inside = tuple(tuple(p for p in own if p in members) for own in parents)
        if (members, inside) not in self._steps:
            self._steps[members, inside] = self._find_steps(members, inside)
        return self._steps[members, inside]

    def _find_steps(self, members: Members, inside: Sequence[Parents]) -> list[tuple[Members, int]]:
        whole, alike = _mask_of(members), dict[tuple[int, int], int]()
        for regime, (silent, deaf) in enumerate(self.by_regime):
            cut = silent & whole, deaf & whole
            alike[cut] = alike.get(cut, 0) | 1 << regime
        graph: list[Parents] = [()] * (members[-1] + 1)
        for j, own in zip(members, inside, strict=True):
            graph[j] = own
        return [
            (part, regimes)
            for cut, regimes in alike.items()
            for part in in_causal_order(ancestors(graph, *cut), members)
        ]

    def live_loops(self, members: Members, parents: Sequence[Parents]) -> dict[Members, int]:
        """The regimes in which each part of a component is a live loop."""
        loops: dict[Members, int] = {}
        for part, regimes in self.steps(members, parents):
            if len(part) > 1:
                loops[part] = loops.get(part, 0) | regimes
        return loops
