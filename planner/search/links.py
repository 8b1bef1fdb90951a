"""One number for everything that a structure may hold: an edge, a direct effect or a hidden cause."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.search.score import Pair, Structure

Array = TypeVar("Array", Floats, Bools)


@dataclass(frozen=True)
class Links:
    """Links are the cells of a table with a column for each node.

    Its rows are the nodes as parents, then the compounds as direct causes, then the nodes again as the lower
    end of a hidden cause.
    """

    nodes: int
    compounds: int

    @property
    def sources(self) -> int:
        return self.nodes + self.compounds

    @property
    def count(self) -> int:
        return (self.sources + self.nodes) * self.nodes

    def tables(self, values: Array) -> tuple[Array, Array]:
        """Views of one value for each link: [source, node] and [low, high]."""
        table = values.reshape(-1, self.nodes)
        return table[: self.sources], table[self.sources :]

    def ends(self, links: Ints) -> tuple[Ints, Ints]:
        """The two nodes that each link touches; for a direct effect, its node twice."""
        rows, targets = np.divmod(links, self.nodes)
        return np.where(
            rows < self.nodes, rows, np.where(rows < self.sources, targets, rows - self.sources)
        ), targets

    def pair(self, link: int) -> Pair:
        """The same for one link."""
        row, target = divmod(link, self.nodes)
        return row if row < self.nodes else target if row < self.sources else row - self.sources, target

    def touched(self, links: Iterable[int]) -> set[int]:
        return {node for link in links for node in self.pair(link)}

    def turns(self, change: frozenset[int], held: frozenset[int]) -> bool:
        """Whether `change` reverses an edge."""
        dropped = (divmod(link, self.nodes) for link in change & held)
        return any(a < self.nodes and b * self.nodes + a in change - held for a, b in dropped)

    def of(self, structure: Structure) -> frozenset[int]:
        offsets = ((0, structure.edges()), (self.nodes, structure.direct), (self.sources, structure.hidden))
        return frozenset((offset + a) * self.nodes + b for offset, pairs in offsets for a, b in pairs)

    def structure(self, links: Iterable[int]) -> Structure:
        cells = [divmod(link, self.nodes) for link in links]
        edges = Structure.empty(self.nodes).toggled([(a, b) for a, b in cells if a < self.nodes])
        return Structure(
            edges.parents,
            frozenset((a - self.sources, b) for a, b in cells if a >= self.sources),
            frozenset((a - self.nodes, b) for a, b in cells if self.nodes <= a < self.sources),
        )
