"""Which loops are live in which regimes."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from planner.models.discrete.tables import NATURAL, Parents, Tables
from planner.search.lineage import Members, ancestors, in_causal_order, mask_of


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
        whole, alike = mask_of(members), dict[tuple[int, int], int]()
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
