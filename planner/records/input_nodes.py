"""Compounds as nodes, for pictures and graph files."""

from planner.records.network import Edge, Network


def input_edges(network: Network) -> list[Edge]:
    """An edge for each present input, from a name that no node has, since a ligand may also be measured."""
    present = [each for each in network.inputs if each.status == "present"]
    taken, names = set(network.nodes), {}
    for compound in dict.fromkeys(each.compound for each in present):
        name = compound
        while name in taken:
            name += " (added)"
        taken.add(name)
        names[compound] = name
    return [Edge(names[i.compound], i.target, "directed", i.status, i.confidence, i.sign) for i in present]


def input_nodes(network: Network) -> tuple[str, ...]:
    return tuple(dict.fromkeys(edge.source for edge in input_edges(network)))
