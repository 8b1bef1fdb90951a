"""A truth and an answer as their measured variables see them.

A path through unmeasured nodes is one edge between its measured ends.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import product

import networkx as nx
import numpy as np

from planner.arrays import Bools
from planner.graphs.descent import first_reached
from planner.oracles.truth import Truth
from planner.records.network import Edge, Network
from planner.records.panel_sections import Arc

Pair = frozenset[str]


class _Paths:
    """The paths along `arcs` whose inner nodes are all `unmeasured`."""

    def __init__(self, arcs: Iterable[Arc], unmeasured: Collection[str]) -> None:
        self._arcs = list(arcs)
        graph = nx.empty_graph(unmeasured, nx.DiGraph)
        graph.add_edges_from(self._arcs)
        self._ends: dict[str, set[str]] = {n: set(first_reached(graph, [n], unmeasured)) for n in unmeasured}

    def ends(self, node: str) -> set[str]:
        """The variables that first show a change in `node`: itself, if it is measured."""
        return self._ends.get(node, {node})

    def edges(self, first_steps: Iterable[Arc] | None = None) -> set[Arc]:
        steps = self._arcs if first_steps is None else first_steps
        return {(a, end) for a, b in steps if a not in self._ends for end in self.ends(b) if end != a}

    def confounded(self, pairs: Iterable[Arc]) -> set[Pair]:
        """The pairs of variables that a common cause of each of `pairs` reaches."""
        ends = (pair for a, b in pairs for pair in product(self.ends(a), self.ends(b)))
        return {frozenset((a, b)) for a, b in ends if a != b}


@dataclass(frozen=True)
class Facts:
    """`hidden` pairs must be called confounded; `shared` ones, with an unmeasured common cause, may be."""

    variables: int
    edges: set[Arc]
    hidden: set[Pair]
    shared: set[Pair]

    @classmethod
    def of(cls, truth: Truth) -> Facts:
        paths = _Paths(truth.graph.edges, truth.unmeasured)
        hidden = {frozenset(pair) for pair in truth.confounded if set(pair).isdisjoint(truth.unmeasured)}
        shared = paths.confounded([*truth.confounded, *((node, node) for node in truth.unmeasured)])
        return cls(len(truth.variables), paths.edges(), hidden, shared - hidden)


@dataclass(frozen=True)
class Claims:
    """`doubted` are the present edges that could be confounded.

    `absent` is [source, target] over the variables. An edge is absent only if every path that could stand
    for it has an absent step. `implied` are the pairs joined only by a path with an unoriented step.
    """

    present: set[Arc]
    doubted: set[Arc]
    absent: Bools
    unoriented: set[Pair]
    implied: set[Pair]
    confounded: set[Pair]

    @classmethod
    def of(cls, network: Network) -> Claims:
        unmeasured = set(network.unmeasured)
        directed, undirected = _arcs(network.select()), _arcs(network.select("unoriented"))
        paths = _Paths(directed, unmeasured)
        present = paths.edges()
        firm = paths.edges(_arcs(edge for edge in network.select() if not edge.could_be_confounded))
        unoriented = {frozenset(arc) for arc in undirected if unmeasured.isdisjoint(arc)}
        linked = _Paths([*directed, *undirected, *((b, a) for a, b in undirected)], unmeasured).edges()
        implied = set(map(frozenset, linked)) - set(map(frozenset, present)) - unoriented
        confounded = paths.confounded(_arcs(network.select("confounded")))
        return cls(present, present - firm, _absent(network), unoriented, implied, confounded)


def _absent(network: Network) -> Bools:
    place, measured = {name: k for k, name in enumerate(network.nodes)}, len(network.variables)
    possible = ~network.unlisted.absent if network.unlisted else np.ones((len(place),) * 2, dtype=bool)
    for edge in network.edges:
        if edge.kind == "directed":
            possible[place[edge.source], place[edge.target]] = edge.status != "absent"
    for through in range(measured, len(place)):
        possible[possible[:, through]] |= possible[through]
    np.fill_diagonal(possible, True)
    return ~possible[:measured, :measured]


def _arcs(edges: Iterable[Edge]) -> list[Arc]:
    return [(edge.source, edge.target) for edge in edges]
