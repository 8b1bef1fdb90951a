"""Which of a network's edges are worth ink.

A network has a row for every ordered pair, and early in a campaign nearly all are `unknown`. A picture
shows the present edges, those from compounds included, and the best supported of the undecided ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from planner.records.input_nodes import input_edges
from planner.records.network import Edge, Network, loop_arcs
from planner.records.wording import count, listing

LEAST_SUPPORT = 0.2
MOST_EDGES = 500
_FEW_UNDECIDED = 30
_SIGNS = {1: "→", -1: "⊣", None: "–▷"}
_LINKS = {"unoriented": "—", "confounded": "↔"}


@dataclass(frozen=True)
class Selection:
    """`undecided` counts every open question; `left_out` the present edges beyond `MOST_EDGES`."""

    edges: tuple[Edge, ...]
    undecided: int
    left_out: int
    blocks: tuple[str, ...] = ()

    @property
    def caption(self) -> str:
        """Whose network it is, and what the picture does not show."""
        whose = "Block {}." if len(self.blocks) == 1 else "The edges of {} together."
        return f"{whose.format(listing(self.blocks, 4)) if self.blocks else ''} {self._omissions}".strip()

    @property
    def _omissions(self) -> str:
        if self.left_out:
            return (
                f"Only the {MOST_EDGES} best supported edges are drawn; {self.left_out:,} more are present."
            )
        hidden = self.undecided - sum(edge.status == "unknown" for edge in self.edges)
        return f"Not drawn: {count(hidden, 'undecided edge')} with less support." if hidden else ""


def select_edges(network: Network) -> Selection:
    edges = (*network.edges, *input_edges(network))
    present = sorted((edge for edge in edges if edge.status == "present"), key=_best_first)
    undecided = undecided_edges(network)
    supported = [edge for edge in undecided if edge.confidence >= LEAST_SUPPORT]
    room = max(0, min(max(_FEW_UNDECIDED, len(network.nodes)), MOST_EDGES - len(present)))
    if len(supported) > room:
        # Drawing some of a tie would suggest a preference that the data do not have.
        supported = [edge for edge in supported if edge.confidence > supported[room].confidence]
    left_out = max(0, len(present) - MOST_EDGES)
    return Selection((*present[:MOST_EDGES], *supported), len(undecided), left_out, tuple(network.blocks))


def undecided_edges(network: Network) -> list[Edge]:
    """The best supported first. An unoriented pair's own row stands for its two directed ones."""
    pairs = {frozenset((edge.source, edge.target)) for edge in network.select("unoriented")}
    undecided = (
        edge
        for edge in network.edges
        if edge.status == "unknown"
        and not (edge.kind == "directed" and frozenset((edge.source, edge.target)) in pairs)
    )
    return sorted(undecided, key=_best_first)


def edge_name(edge: Edge) -> str:
    return _path_name([edge])


def loop_title(loop: Sequence[str], network: Network) -> str:
    return _path_name([network.edge(*arc) for arc in loop_arcs(loop)])


def _path_name(edges: Sequence[Edge]) -> str:
    """Edges that follow one another, as in `Raf → Mek → Erk ⊣ Raf`."""
    words = [edges[0].source]
    for edge in edges:
        words += [_SIGNS[edge.sign] if edge.kind == "directed" else _LINKS[edge.kind], edge.target]
    return " ".join(words)


def _best_first(edge: Edge) -> tuple[float, float]:
    return -edge.confidence, -abs(edge.size or 0)
