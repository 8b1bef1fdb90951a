"""Responses to reagents that no path accounts for."""

from itertools import product

import networkx as nx
import numpy as np

from planner.records.network import Network, OpenRoute
from planner.records.panel_sections import Reagent
from planner.search.posterior import Posterior
from planner.search.score import Pair

_SUGGESTIVE = 0.03
"""A response with a p-value under this may be too weak to show, but is too strong to deny an edge against."""
_THROUGH_TARGET = 0.5
"""The chance that a reagent's unexplained responses begin with an edge from its stated target."""


def open_routes(posterior: Posterior, network: Network) -> tuple[OpenRoute, ...]:
    """Each clear response that is neither the reagent's stated effect nor at the end of a claimed path."""
    responses, graph, routes = posterior.responses, network.to_networkx(), []
    for name, changed, sizes in zip(responses.reagents, responses.changed, responses.size, strict=True):
        reagent = posterior.panel.reagents[name]
        inputs = {
            own.target
            for own in network.inputs
            if own.compound == (reagent.compound or name) and own.status == "present"
        }
        explained = _reach(graph, reagent).union(inputs, *(nx.descendants(graph, node) for node in inputs))
        routes += [
            OpenRoute(name, variable, int(np.sign(size)) if posterior.measurements.states is None else None)
            for variable, moved, size in zip(responses.variables, changed, sizes, strict=True)
            if moved and variable not in explained
        ]
    return tuple(sorted(routes, key=lambda route: (route.reagent, network.variables.index(route.variable))))


def unexplained_responses(posterior: Posterior) -> dict[Pair, float]:
    """Some support for an edge from a reagent's target to each responder that the best structure misses."""
    nodes, shares = posterior.nodes, dict[Pair, float]()
    graph = nx.DiGraph([(nodes[a], nodes[b]) for a, b in posterior.structure.edges()])
    graph.add_nodes_from(posterior.panel.nodes)
    for name, p_values in zip(posterior.responses.reagents, posterior.responses.p_values, strict=True):
        reagent = posterior.panel.reagents[name]
        explained = _reach(graph, reagent).union(reagent.targets)
        missed = [j for j in np.flatnonzero(p_values < _SUGGESTIVE).tolist() if nodes[j] not in explained]
        sources = [nodes.index(target) for target in reagent.targets if target in nodes]
        for pair in product(sources, missed):
            real = 1 / (1 + len(nodes) ** 2 * p_values[pair[1]])
            shares[pair] = max(shares.get(pair, 0), _THROUGH_TARGET * real / (len(sources) * len(missed)))
    return shares


def _reach(graph: nx.DiGraph, reagent: Reagent) -> set[str]:
    """An inhibitor moves its own target's reading only round a loop."""
    children = {child for target in reagent.targets for child in graph[target]}
    reached = children.union(*(nx.descendants(graph, child) for child in children))
    return reached if reagent.effect == "activity" else reached.union(reagent.targets)
