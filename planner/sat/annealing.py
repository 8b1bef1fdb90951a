"""Simulated annealing over graphs, scored by the weight of the facts that they break."""

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.compiled import compiled
from planner.graphs.separation import CONFOUNDED, DIRECTED, Lanes, ancestry, connected, edge_list
from planner.sat.facts import ANCESTOR, Evidence

LINKED = 3
"""A fourth kind of claim: an edge in either direction."""
DRAWS = 8
"""The uniform numbers that a step takes."""


@compiled
def weigh(
    graph: Bools, lanes: Lanes, evidence: Evidence, sigma: bool, known: Ints, prices: Floats, least: Floats
) -> float:
    """The loss of `graph`, with a price on each edge. `least[truth][claim]` keeps the lowest loss so far."""
    size = graph.shape[1]
    reach = ancestry(graph[DIRECTED])
    loss = 0.0
    for u in range(size):
        for v in range(size):
            if known[ANCESTOR, u, v] == (-1 if reach[u, v] else 1):
                return np.inf
            loss += (
                prices[DIRECTED] * graph[DIRECTED, u, v] + prices[CONFOUNDED] * graph[CONFOUNDED, u, v] / 2
            )
    answers = connected(graph, lanes, sigma)
    for k in range(len(answers)):
        loss += max(-evidence[k] if answers[k] else evidence[k], 0.0)
    for u in range(size):
        for v in range(size):
            linked = graph[DIRECTED, u, v] or graph[DIRECTED, v, u]
            for kind, truth in enumerate(
                (graph[DIRECTED, u, v], graph[CONFOUNDED, u, v], reach[u, v], linked)
            ):
                least[int(truth), kind, u, v] = min(least[int(truth), kind, u, v], loss)
    return loss


@compiled
def anneal(
    graph: Bools,
    lanes: Lanes,
    evidence: Evidence,
    sigma: bool,
    known: Ints,
    prices: Floats,
    least: Floats,
    temperatures: Floats,
    pairs: Ints,
    draws: Floats,
) -> tuple[Bools, Bools]:
    """The last graph and the best. Each step rewires an edge or a row of `pairs`, often with a neighbour."""
    loss = lowest = weigh(graph, lanes, evidence, sigma, known, prices, least)
    best = graph
    for step in range(len(temperatures)):
        draw = draws[step]
        a, b = pairs[step, 0], pairs[step, 1]
        touching = graph[DIRECTED] | graph[DIRECTED].T | graph[CONFOUNDED]
        edges = edge_list(touching)
        if draw[0] < 0.6 and len(edges):
            picked = int(draw[1] * len(edges))
            a, b = edges[picked, 0], edges[picked, 1]
        changed = graph.copy()
        moved = _rewire(changed, known, a, b, draw[2])
        neighbours = np.flatnonzero(touching[b])
        if draw[3] < 0.5 and len(neighbours):
            c = neighbours[int(draw[4] * len(neighbours))]
            if c != a:
                moved |= _rewire(changed, known, a if draw[5] < 0.5 else b, c, draw[6])
        if moved:
            new_loss = weigh(changed, lanes, evidence, sigma, known, prices, least)
            if new_loss <= loss - temperatures[step] * np.log(draw[7]):
                graph, loss = changed, new_loss
                if loss < lowest:
                    best, lowest = graph, loss
    return graph, best


@compiled
def _rewire(graph: Bools, known: Ints, a: int, b: int, draw: float) -> bool:
    """Flip one of the pair's three edges, or leave it only one or none, as far as `known` allows."""
    choice = int(draw * 7)
    moved = False
    for place, (kind, u, v) in enumerate(((DIRECTED, a, b), (DIRECTED, b, a), (CONFOUNDED, a, b))):
        wanted = graph[kind, u, v] != (choice == place) if choice < 3 else choice - 3 == place
        if known[kind, u, v] == 0 and wanted != graph[kind, u, v]:
            graph[kind, u, v] = wanted
            moved = True
    graph[CONFOUNDED, b, a] = graph[CONFOUNDED, a, b]
    return moved
