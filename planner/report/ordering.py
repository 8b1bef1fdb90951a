"""The order of the variables from upstream to downstream.

Sets of loops go in topological order. Within one, the greedy rule of Eades, Lin and Smyth (1993) leaves few
edges pointing backwards; those are drawn as the feedback.
"""

import networkx as nx


def ranks(graph: nx.DiGraph, parts: nx.DiGraph, hints: list[tuple[int, int]]) -> dict[int, int]:
    """Each node's place from the top. `hints` point down as well, where nothing settled is against it."""
    flow = parts.copy()
    for source, target in hints:
        above, below = parts.graph["mapping"][source], parts.graph["mapping"][target]
        if not nx.has_path(flow, below, above):
            flow.add_edge(above, below)
    order = [
        node
        for part in nx.topological_sort(flow)
        for node in _greedy_order(graph.subgraph(flow.nodes[part]["members"]).copy(), graph)
    ]
    return {node: position for position, node in enumerate(order)}


def _greedy_order(left: nx.DiGraph, whole: nx.DiGraph) -> list[int]:
    """Peel off sinks, else sources, else the node that sends most; on a tie, where signal enters."""
    first: list[int] = []
    last: list[int] = []
    entering = {node: whole.in_degree(node) - left.in_degree(node) for node in left}

    def sends(node: int) -> tuple[bool, int, int, int]:
        return not left.in_degree(node), left.out_degree(node) - left.in_degree(node), entering[node], -node

    while left:
        sinks = sorted(node for node in left if not left.out_degree(node))
        peeled = sinks or [max(left, key=sends)]
        (last if sinks else first).extend(peeled)
        left.remove_nodes_from(peeled)
    return first + last[::-1]
