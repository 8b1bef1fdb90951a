"""Screens whose network is written by hand, for tests of what a screen's user is handed."""

import numpy as np

from planner.records.measurements import Measurements, Well
from planner.records.network import Edge, Network
from planner.records.pair_table import PairTable
from planner.records.panel import Panel


def screen_panel(genes=10, guides=2, **sections):
    names = [f"G{k}" for k in range(genes)] if isinstance(genes, int) else genes
    shelf = {f"{gene}_{k}": {"target": gene, "effect": "abundance"} for gene in names for k in range(guides)}
    fields = {"readout": "counts", "variables": names, "reagents": shelf, "assay": {"cells_per_well": 50}}
    return Panel.from_mapping(fields | {"budget": {"wells": 60, "batches": 1}} | sections)


def present(source, target, size=0.5):
    interval = size, size - 0.1, size + 0.1
    return Edge(
        source, target, "directed", "present", 0.99, 1 if size > 0 else -1, *interval, False, (f"{source}_1",)
    )


def screen_network(panel, edges):
    """Of the other pairs, those that point up the list of genes are absent."""
    size = len(panel.nodes)
    tenth = np.full((size, size), 0.1, dtype=np.float32)
    unlisted = PairTable(np.tri(size, dtype=bool), tenth / 10, tenth / 5, tenth)
    return Network.from_edges(panel.variables, edges, "joint", unlisted=unlisted)


def screen_wells(panel, network, cells=50):
    """A gene's first guide does nothing. Its others lower it, and move its targets, by a factor of four."""
    rng, wells, graph = np.random.default_rng(0), [], network.to_networkx()
    places = {gene: place for place, gene in enumerate(panel.variables)}
    for number, name in enumerate([*["control"] * 8, *panel.reagents]):
        means = np.full(len(places), 20.0)
        for gene in panel.reagents[name].targets if name[-2:] != "_0" and name != "control" else ():
            means[places[gene]] /= 4
            for _, target, sign in graph.edges(gene, data="sign"):
                means[places[target]] /= 4.0**sign
        counts = rng.poisson(means, (cells, len(means))).astype(np.uint8)
        library = np.full(cells, 10_000.0)
        wells.append(
            Well(f"w{number}", panel.condition(name), counts, lane=f"L{number % 2}", library=library)
        )
    return Measurements(panel.variables, tuple(wells))
