"""The true network of a simulated lab."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations

import networkx as nx
import numpy as np

from planner.arrays import Bools, Floats
from planner.errors import InputError, suggest
from planner.records.network import known_block
from planner.records.panel import Panel

_MOST_LOOP_GAIN = 0.8
_INHIBITING_SHARE = 1 / 3


@dataclass(frozen=True)
class Line:
    """How a block departs from the graph: the edges that it `lacks`, and the compounds that it `resists`."""

    lacks: tuple[tuple[str, str], ...] = ()
    resists: tuple[str, ...] = ()


@dataclass(frozen=True)
class Truth:
    """A graph without self-loops.

    `confounded` pairs share a hidden cause outside the graph; `unmeasured` nodes are in it, without readings.
    With `blocks`, the graph holds every edge that any of them has.
    """

    graph: nx.DiGraph
    confounded: tuple[tuple[str, str], ...] = ()
    unmeasured: tuple[str, ...] = ()
    blocks: Mapping[str, Line] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in self.unmeasured:
            if name not in self.graph:
                raise InputError(
                    f"The unmeasured node {name!r} is not in the true network. {suggest(name, self.graph)}"
                )
        for block, line in self.blocks.items():
            for source, target in set(line.lacks) - set(self.graph.edges):
                raise InputError(f"Block {block!r} cannot lack {source} -> {target}: it is no true edge.")

    @classmethod
    def with_hidden_causes(cls, graph: nx.DiGraph, hidden: int, rng: np.random.Generator) -> Truth:
        """Give `hidden` unlinked pairs a common cause each. A kinetic model's graph brings its own."""
        if "cell" in graph.graph:
            if hidden:
                raise InputError("A kinetic model has its own hidden causes. Use `unmeasured` for more.")
            return cls(graph, graph.graph["confounded"])
        if hidden == 0:
            return cls(graph)
        apart = [(a, b) for a, b in combinations(graph, 2) if a not in graph[b] and b not in graph[a]]
        if not 0 <= hidden <= len(apart):
            raise InputError(f"This network has room for 0 to {len(apart)} hidden causes, not {hidden}.")
        return cls(graph, tuple(apart[k] for k in rng.permutation(len(apart))[:hidden]))

    def in_block(self, block: str) -> Truth:
        graph = self.graph.copy()
        graph.remove_edges_from(self.blocks[known_block(block, self.blocks)].lacks)
        return replace(self, graph=graph, blocks={})

    def check_alike(self) -> None:
        if any(line != Line() for line in self.blocks.values()):
            raise InputError("Only the enzyme simulator has blocks that differ. Use it, or make them alike.")

    def lacking(self, block: str) -> Bools:
        """The `links` that a block does not have."""
        return np.asarray(self.links() != self.in_block(block).links())

    def without_readings(self, names: Iterable[str]) -> Truth:
        """The same network, with `names` unmeasured as well."""
        return replace(self, unmeasured=tuple(dict.fromkeys((*self.unmeasured, *names))))

    def seen_by(self, panel: Panel) -> Truth:
        """The same network, with the panel's unmeasured nodes. It may have more than the panel knows of."""
        truth = self.without_readings(panel.unmeasured)
        if odd := sorted(set(panel.variables) ^ set(truth.variables)):
            raise InputError(
                f"The panel and the true network must have the same variables; {odd[0]!r} is in one. "
                "List a node that has no reading under `unmeasured`."
            )
        return truth

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(name for name in self.graph if name not in self.unmeasured)

    @property
    def nodes(self) -> tuple[str, ...]:
        """The variables, then the unmeasured nodes."""
        return (*self.variables, *self.unmeasured)

    def most_upstream(self) -> list[str]:
        """The nodes that have children, and that nothing drives from outside a loop of their own."""
        return list(self._top_loops())

    def cascade_tops(self, rng: np.random.Generator) -> list[str]:
        """The most upstream nodes, with one member standing for each loop among them."""
        loops = self._top_loops()
        return list({loops[name]: name for name in rng.permutation(list(loops)).tolist()}.values())

    def _top_loops(self) -> dict[str, int]:
        blocks = nx.condensation(self.graph)
        block_of = {name: blocks.graph["mapping"][name] for name in self.nodes if self.graph[name]}
        return {name: block for name, block in block_of.items() if not blocks.in_degree(block)}

    def links(self) -> Floats:
        """The adjacency matrix [parent, child] of the nodes, followed by the hidden causes."""
        nodes = self.nodes
        links = np.pad(nx.to_numpy_array(self.graph, nodes, weight=None), (0, len(self.confounded)))
        for cause, pair in enumerate(self.confounded, start=len(nodes)):
            links[cause, [nodes.index(name) for name in pair]] = 1
        return np.asarray(links, dtype=float)

    def draw_weights(
        self, rng: np.random.Generator, strength: tuple[float, float], loop_gain: float = _MOST_LOOP_GAIN
    ) -> Floats:
        """Signed weights on `links`, keeping the `sign` that an edge states.

        Loops are damped until their absolute weights have a spectral radius of at most `loop_gain`. That
        still holds after edges are cut or weakened, so every condition has one steady state.
        """
        links, nodes = self.links(), self.nodes
        signs = np.where(rng.random(links.shape) < _INHIBITING_SHARE, -1.0, 1.0)
        for source, target, sign in self.graph.edges(data="sign"):
            if sign in (1, -1):
                signs[nodes.index(source), nodes.index(target)] = sign
        sizes = links * rng.uniform(*strength, links.shape)
        for members in ordered_components(links):
            loop = np.ix_(members, members)
            sizes[loop] /= max(1.0, np.abs(np.linalg.eigvals(sizes[loop])).max() / loop_gain)
        return signs * sizes


def ordered_components(links: Floats) -> list[list[int]]:
    """The strongly connected components, causes first, each in the order that a signal spreads in it."""
    graph = nx.DiGraph(links != 0)
    blocks = nx.condensation(graph)
    components = (sorted(blocks.nodes[block]["members"]) for block in nx.topological_sort(blocks))
    return [c if len(c) == 1 else list(nx.bfs_tree(graph.subgraph(c), c[0])) for c in components]
