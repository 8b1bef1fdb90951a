"""The true network of a simulated lab."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

import networkx as nx
import numpy as np

from planner.arrays import Floats
from planner.errors import InputError

_MOST_LOOP_GAIN = 0.8
_INHIBITING_SHARE = 1 / 3


@dataclass(frozen=True)
class Truth:
    """A graph without self-loops, and the pairs of variables that share an unmeasured cause."""

    graph: nx.DiGraph
    confounded: tuple[tuple[str, str], ...] = ()

    @classmethod
    def with_hidden_causes(cls, graph: nx.DiGraph, hidden: int, rng: np.random.Generator) -> Truth:
        """Give `hidden` unlinked pairs a common cause each."""
        apart = [(a, b) for a, b in combinations(graph, 2) if a not in graph[b] and b not in graph[a]]
        if not 0 <= hidden <= len(apart):
            raise InputError(f"This network has room for 0 to {len(apart)} hidden causes, not {hidden}.")
        return cls(graph, tuple(apart[k] for k in rng.permutation(len(apart))[:hidden]))

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(self.graph)

    def links(self) -> Floats:
        """The adjacency matrix [parent, child] of the variables, followed by the hidden causes."""
        links = np.pad(nx.to_numpy_array(self.graph, weight=None), (0, len(self.confounded)))
        for cause, pair in enumerate(self.confounded, start=len(self.graph)):
            links[cause, [self.variables.index(name) for name in pair]] = 1
        return np.asarray(links, dtype=float)

    def draw_weights(self, rng: np.random.Generator, strength: tuple[float, float]) -> Floats:
        """Signed weights on `links`, keeping the `sign` that an edge states.

        Loops are damped until their absolute weights have a spectral radius below 1. That still holds
        after edges are cut or weakened, so every condition has one steady state.
        """
        links = self.links()
        signs = np.where(rng.random(links.shape) < _INHIBITING_SHARE, -1.0, 1.0)
        for source, target, sign in self.graph.edges(data="sign"):
            if sign in (1, -1):
                signs[self.variables.index(source), self.variables.index(target)] = sign
        sizes = links * rng.uniform(*strength, links.shape)
        for members in ordered_components(links):
            loop = np.ix_(members, members)
            sizes[loop] /= max(1.0, np.abs(np.linalg.eigvals(sizes[loop])).max() / _MOST_LOOP_GAIN)
        return signs * sizes


def ordered_components(links: Floats) -> list[list[int]]:
    """The strongly connected components, causes first, each in the order that a signal spreads in it."""
    graph = nx.DiGraph(links != 0)
    blocks = nx.condensation(graph)
    components = (sorted(blocks.nodes[block]["members"]) for block in nx.topological_sort(blocks))
    return [c if len(c) == 1 else list(nx.bfs_tree(graph.subgraph(c), c[0])) for c in components]
