"""Responses to reagents that no path accounts for."""

from __future__ import annotations

from collections.abc import Iterator

import networkx as nx
import numpy as np

from planner.records.network import Network, OpenRoute
from planner.records.panel import Reagent
from planner.search.posterior import Posterior
from planner.search.score import Pair

_SUGGESTIVE = 0.05
"""A response with a p-value under this is too weak to show, but too strong to deny an edge against."""
_THROUGH_TARGET = 0.5
"""The chance that a reagent's unexplained responses begin with an edge from its stated target."""


def open_routes(posterior: Posterior, network: Network) -> tuple[OpenRoute, ...]:
    """Each clear response that is neither the reagent's stated effect nor at the end of a claimed path."""
    responses, graph, routes = posterior.responses, network.to_networkx(), []
    for name, reagent, moved, sizes in _responses(posterior, responses.changed):
        explained = _reach(graph, reagent)
        routes += [
            OpenRoute(name, variable, int(np.sign(size)) if posterior.measurements.states is None else None)
            for variable, size in zip(moved, sizes, strict=True)
            if variable not in explained
        ]
    return tuple(sorted(routes, key=lambda route: (route.reagent, network.variables.index(route.variable))))


def unexplained_responses(posterior: Posterior) -> dict[Pair, float]:
    """Some support for an edge from a reagent's target to each responder that the best structure misses."""
    nodes, shares = posterior.nodes, dict[Pair, float]()
    graph = nx.DiGraph([(nodes[a], nodes[b]) for a, b in posterior.best.structure.edges()])
    graph.add_nodes_from(posterior.panel.nodes)
    for _, reagent, moved, _ in _responses(
        posterior, posterior.responses.p_values < _SUGGESTIVE / len(nodes) ** 0
    ):
        missed = set(moved).difference(_reach(graph, reagent), reagent.targets)
        pairs = [(nodes.index(a), nodes.index(b)) for a in reagent.targets if a in nodes for b in missed]
        shares |= {pair: max(shares.get(pair, 0), _THROUGH_TARGET / len(pairs)) for pair in pairs}
    return shares


def _responses(
    posterior: Posterior, marked: np.ndarray
) -> Iterator[tuple[str, Reagent, list[str], list[float]]]:
    responses = posterior.responses
    for name, row, sizes in zip(responses.reagents, marked, responses.size, strict=True):
        moved = np.flatnonzero(row)
        yield (
            name,
            posterior.panel.reagents[name],
            [responses.variables[j] for j in moved],
            sizes[moved].tolist(),
        )


def _reach(graph: nx.DiGraph, reagent: Reagent) -> set[str]:
    """An inhibitor moves its own target's reading only round a loop."""
    children = {child for target in reagent.targets for child in graph[target]}
    reached = children.union(*(nx.descendants(graph, child) for child in children))
    return reached if reagent.effect == "activity" else reached.union(reagent.targets)
