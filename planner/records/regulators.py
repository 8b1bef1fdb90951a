"""A screen's regulators: the genes with present edges out. Most genes have none."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from planner.records.measurements import Measurements
from planner.records.network import Edge, Network
from planner.records.panel import Panel


def regulated(network: Network) -> dict[str, list[Edge]]:
    """Each regulator's edges, the largest first. Those with most targets lead."""
    edges: dict[str, list[Edge]] = {}
    for edge in sorted(network.listed(), key=lambda edge: (-abs(edge.size or 0), edge.target)):
        edges.setdefault(edge.source, []).append(edge)
    return dict(sorted(edges.items(), key=lambda item: (-len(item[1]), item[0])))


def among(network: Network, genes: Collection[str]) -> Network:
    """The part of `network` between `genes`, with a row for every ordered pair."""
    kept = set(genes)
    variables, unmeasured = (
        tuple(filter(kept.__contains__, own)) for own in (network.variables, network.unmeasured)
    )
    nodes = variables + unmeasured
    edges = [network.edge(a, b) for a in nodes for b in nodes if a != b]
    edges += [e for e in network.edges if e.kind != "directed" and {e.source, e.target} <= kept]
    blocks: dict[str, tuple[Edge, ...]] = dict.fromkeys(network.blocks, ())
    part = Network(variables, tuple(edges), network.method, unmeasured=unmeasured, blocks=blocks)
    return replace(part, model=network.model)


def cells_by_gene(measurements: Measurements, panel: Panel) -> Counter[str]:
    """The cells that hold a guide against each."""
    cells: Counter[str] = Counter()
    for well in measurements.wells:
        for gene in panel.targets(well.condition, "abundance", "activity", "mechanism"):
            cells[gene] += len(well.values)
    return cells


def upstream_guides(network: Network, panel: Panel, genes: Collection[str]) -> list[str]:
    """Those that could move `genes` by edges with some support, nearest first, then those of unknown aim."""
    import networkx as nx

    against = nx.DiGraph((e.target, e.source) for e in (*network.listed(), *network.listed(status="unknown")))
    against.add_nodes_from(genes)
    steps = {gene: step for step, layer in enumerate(nx.bfs_layers(against, sorted(genes))) for gene in layer}
    nearest = {
        name: min((steps[gene] for gene in guide.targets if gene in steps), default=len(steps))
        for name, guide in sorted(panel.reagents.items())
        if not guide.targets or steps.keys() & guide.targets
    }
    return sorted(nearest, key=nearest.__getitem__)
