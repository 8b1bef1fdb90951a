"""One number for everything that a structure may hold: an edge, a direct effect or a hidden cause."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.search.score import EVERY_BLOCK, Pair, Structure


@dataclass(frozen=True)
class Links:
    """Links are the cells of a table with a column for each node.

    Its rows are the nodes as parents, then the compounds as direct causes, then the nodes again as the lower
    end of a hidden cause. Those are shared. Each block then has the sources' rows again, for slopes of its
    own, which add to the shared ones.
    """

    nodes: int
    compounds: int
    blocks: int = 0

    @property
    def sources(self) -> int:
        return self.nodes + self.compounds

    @property
    def shared(self) -> int:
        return (self.sources + self.nodes) * self.nodes

    @property
    def count(self) -> int:
        return self.shared + self.blocks * self.sources * self.nodes

    def tables[Array: (Floats, Bools)](self, values: Array) -> tuple[Array, Array]:
        """Views of one value for each shared link: [source, node] and [low, high]."""
        table = values[: self.shared].reshape(-1, self.nodes)
        return table[: self.sources], table[self.sources :]

    def by_block[Array: (Floats, Bools)](self, values: Array) -> Array:
        """A view of the others: [block, source, node]."""
        return values[self.shared :].reshape(self.blocks, self.sources, self.nodes)

    def cells[Numbers: (int, Ints)](self, links: Numbers) -> tuple[Numbers, Numbers, Numbers]:
        """Each link's block, or `EVERY_BLOCK`; and the row and the column of its shared twin."""
        own, size = links >= self.shared, self.sources * self.nodes
        block = own * ((links - self.shared) // size + 1) + EVERY_BLOCK
        twin = links - own * (self.shared + block * size)
        return block, twin // self.nodes, twin % self.nodes

    def number(self, block: int, row: int, node: int) -> int:
        start = 0 if block == EVERY_BLOCK else self.shared + block * self.sources * self.nodes
        return start + row * self.nodes + node

    def ends[Numbers: (int, Ints)](self, links: Numbers) -> tuple[Numbers, Numbers]:
        """The two nodes that each link touches; for a direct effect, its node twice."""
        _, rows, targets = self.cells(links)
        hidden, direct = rows >= self.sources, (self.nodes <= rows) & (rows < self.sources)
        return rows - hidden * self.sources + direct * (targets - rows), targets

    def between_nodes(self, links: Ints) -> Ints:
        """The shared twins of the edges and hidden causes among `links`, each once, ascending."""
        _, rows, targets = self.cells(links[np.not_equal(*self.ends(links))])
        return np.unique(rows * self.nodes + targets)

    def touched(self, links: Iterable[int]) -> set[int]:
        return {node for link in links for node in self.ends(link)}

    def turns(self, change: frozenset[int], held: frozenset[int]) -> bool:
        """Whether `change` reverses an edge, or drops a 2-cycle, which often stands in for a reversal."""
        dropped = map(self.cells, change & held)
        return any(a < self.nodes and self.number(block, b, a) in change for block, a, b in dropped)

    def opens_pair(self, change: frozenset[int], held: frozenset[int]) -> bool:
        """Whether `change` only drops one edge of a 2-cycle."""
        (block, a, b), *others = map(self.cells, change)
        return not others and change <= held and a < self.nodes and self.number(block, b, a) in held

    def of(self, structure: Structure) -> frozenset[int]:
        slopes = {*structure.edges(), *((self.nodes + k, node) for k, node in structure.direct)}
        shared = (slopes - structure.differing()).union((self.sources + a, b) for a, b in structure.hidden)
        cells = [*((EVERY_BLOCK, *cell) for cell in shared), *structure.varying]
        return frozenset(self.number(*cell) for cell in cells)

    def structure(self, links: Iterable[int]) -> Structure:
        held = [self.cells(link) for link in links]
        cells = {(a, b) for _, a, b in held}
        differing: set[Pair] = {(a, b) for block, a, b in held if block != EVERY_BLOCK}
        return Structure(
            Structure.empty(self.nodes).toggled([(a, b) for a, b in cells if a < self.nodes]).parents,
            frozenset((a - self.sources, b) for a, b in cells if a >= self.sources),
            frozenset((a - self.nodes, b) for a, b in cells if self.nodes <= a < self.sources),
            frozenset(cell for cell in held if cell[1:] in differing),
        )
