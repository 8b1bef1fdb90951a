"""Which loops a set of perturbable nodes can break, and whether it does.

Plain descent is the wrong input for choosing breakers. With a <-> b, a <-> x and no reagent for x, it says
only that a and b descend from each other, so b seems enough, yet a <-> x survives. *Direct* descent keeps
what matters: i => j when some path from i to j has no perturbable node inside it. There a => a, which forces
a. A set of perturbable nodes meets every loop that has one exactly when it meets every loop of this graph.
"""

from collections.abc import Collection, Hashable, Iterable

import networkx as nx


def direct_descent[Node: Hashable](graph: nx.DiGraph, perturbable: Collection[Node]) -> nx.DiGraph:
    """The graph of direct descent among the `perturbable` nodes, self-arcs included."""
    stops = set(perturbable)
    descent = nx.DiGraph()
    descent.add_nodes_from(node for node in graph if node in stops)
    others = graph.nodes - stops
    for source in list(descent):
        descent.add_edges_from((source, node) for node in first_reached(graph, graph[source], others))
    return descent


def first_reached[Node: Hashable](
    graph: nx.DiGraph, starts: Iterable[Node], through: Collection[Node]
) -> list[Node]:
    """Where the paths from `starts` first leave the nodes `through`; a start outside them is its own end."""
    reached = dict.fromkeys(starts)
    passing = [node for node in reached if node in through]
    while passing:
        for node in graph[passing.pop()]:
            if node not in reached:
                reached[node] = None
                if node in through:
                    passing.append(node)
    return [node for node in reached if node not in through]


def loop_components[Node: Hashable](graph: nx.DiGraph, without: Iterable[Node] = ()) -> list[set[Node]]:
    """The strongly connected components that hold a loop once the nodes `without` are gone."""
    gone = set(without)
    if gone:
        graph = nx.DiGraph((a, b) for a, b in graph.edges() if a not in gone and b not in gone)
    components = nx.strongly_connected_components(graph)
    return [nodes for nodes in components if len(nodes) > 1 or any(node in graph[node] for node in nodes)]


def surviving_loops[Node: Hashable](graph: nx.DiGraph, breakers: Iterable[Node]) -> list[tuple[Node, ...]]:
    """Short loops that avoid the `breakers`, enough of them to name every node that is still on one.

    This is the checker for breakers: it is empty exactly when they leave no loop.
    """
    loops = []
    for members in loop_components(graph, breakers):
        named: set[Node] = set()
        for node in sorted(members, key=str):
            if node not in named:
                loop = _shortest_loop(graph, members, node)
                named.update(loop)
                first = loop.index(min(loop, key=str))
                loops.append((*loop[first:], *loop[:first]))
    return sorted(loops, key=lambda loop: (len(loop), [str(node) for node in loop]))


def _shortest_loop[Node: Hashable](graph: nx.DiGraph, members: set[Node], start: Node) -> list[Node]:
    came_from, queue = {start: start}, [start]
    for node in queue:
        if start in graph[node]:
            break
        for child in sorted(members.intersection(graph[node]).difference(came_from), key=str):
            came_from[child] = node
            queue.append(child)
    loop = [node]
    while loop[-1] != start:
        loop.append(came_from[loop[-1]])
    return loop[::-1]
