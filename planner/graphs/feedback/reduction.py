"""Rules that shrink a feedback vertex set problem without changing its optimum.

They are those of Levy and Low (1988) and of Lin and Jou (2000), widened from single neighbours to cliques
of 2-cycles. A rule that trades one node for another applies only if the trade costs nothing extra: `price`
is the most that it takes to add a node, and `refund` the least that comes back for giving it up.
"""

from collections.abc import Iterable, Mapping

import networkx as nx

Neighbours = dict[int, set[int]]


class Reduction:
    """The graph that is left after every rule, and the nodes `forced` on the way."""

    def __init__(
        self, edges: Iterable[tuple[int, int]], price: Mapping[int, int], refund: Mapping[int, int]
    ) -> None:
        self.children: Neighbours = {node: set() for node in price}
        self.parents: Neighbours = {node: set() for node in price}
        self.forced: list[int] = []
        self._price, self._refund = price, refund
        self._changed = set(price)
        for parent, child in edges:
            self.children[parent].add(child)
            self.parents[child].add(parent)
        while self._changed:
            while self._changed:
                self._reduce_node(self._changed.pop())
            self._cut_edges_between_components()
            self._cut_dominated_edges()
            self._force_dominating_nodes()

    def edges(self) -> list[tuple[int, int]]:
        return [(parent, child) for parent, children in self.children.items() for child in children]

    def _reduce_node(self, node: int) -> None:
        if node in self.children[node]:
            self._force(node)
        elif self._replaceable(node, self.parents[node]) or self._replaceable(node, self.children[node]):
            self._bypass(node)

    def _replaceable(self, node: int, side: set[int]) -> bool:
        """At most one node of a clique survives, and choosing that one cuts `node` off as well."""
        return all(
            self._price[other] <= self._refund[node] and len(side & self.children[other]) == len(side) - 1
            for other in side
        ) and not any(other in self.children[other] for other in side)

    def _force_dominating_nodes(self) -> None:
        """Were `partner` spared, `node` and one whole side of it would be chosen; trade `node` for it."""
        for partner in list(self.children):
            if partner in self._changed:
                continue
            around = self._partners(partner) | {partner}
            if any(
                self._price[partner] <= self._refund[node]
                and node not in self.children[node]
                and (self.parents[node] <= around or self.children[node] <= around)
                for node in around - {partner}
            ):
                self._force(partner)

    def _cut_edges_between_components(self) -> None:
        """A loop that uses an edge of a 2-cycle is broken with that 2-cycle, so only the others count."""
        one_way = [(a, b) for a, b in self.edges() if a not in self.children[b]]
        components = nx.strongly_connected_components(nx.DiGraph(one_way))
        component = {node: number for number, nodes in enumerate(components) for node in nodes}
        for parent, child in one_way:
            if component[parent] != component[child]:
                self._cut(parent, child)

    def _cut_dominated_edges(self) -> None:
        """An edge is idle if every loop through it has a shortcut past one of its ends."""
        for parent, child in self.edges():
            if parent not in self.children[child] and (
                self.parents[parent] - self.children[parent] <= self.parents[child]
                or self.children[child] - self.parents[child] <= self.children[parent]
            ):
                self._cut(parent, child)

    def _partners(self, node: int) -> set[int]:
        return self.parents[node] & self.children[node]

    def _force(self, node: int) -> None:
        self.forced.append(node)
        self._remove(node)

    def _bypass(self, node: int) -> None:
        for parent in self.parents[node]:
            self.children[parent] |= self.children[node]
        for child in self.children[node]:
            self.parents[child] |= self.parents[node]
        self._remove(node)

    def _remove(self, node: int) -> None:
        parents, children = self.parents.pop(node) - {node}, self.children.pop(node) - {node}
        for parent in parents:
            self.children[parent].remove(node)
        for child in children:
            self.parents[child].remove(node)
        self._changed |= parents | children
        self._changed.discard(node)

    def _cut(self, parent: int, child: int) -> None:
        self.children[parent].remove(child)
        self.parents[child].remove(parent)
        self._changed |= {parent, child}
