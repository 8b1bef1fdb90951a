"""Cycle breakers beside igraph's exact solver, on the PACE 2022 instances, and on real networks.

Times are CPU seconds with the solvers loaded. Each search has 60 seconds on the clock (5 with --quick).
"""

import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import networkx as nx
import pandas as pd

from planner.design.breakers import cycle_breakers
from planner.formats.graph_files import read_graph
from planner.graphs.descent import surviving_loops

# Nodes and mean out-degree, up to where igraph, which has no time limit, takes seconds.
_RANDOM = [(20, 3), (50, 3), (100, 2), (100, 3), (40, 6), (70, 4), (60, 6)]


def run(data: Path | None, quick: bool) -> pd.DataFrame:
    cycle_breakers(nx.gnm_random_graph(40, 200, seed=0, directed=True))
    seconds = 5 if quick else 60
    rows = [*_beside_igraph(quick, seconds)]
    if data is not None:
        rows += [*_networks(data / "networks", seconds), *_pace(data / "pace2022", seconds)]
    return pd.DataFrame(rows)


def _solve(family: str, name: str, graph: nx.DiGraph, seconds: float) -> dict[str, object]:
    started = time.process_time()
    found = cycle_breakers(graph, time_limit=seconds)
    taken = time.process_time() - started
    assert not surviving_loops(graph, found.breakers)
    return {
        "family": family,
        "graph": name,
        "nodes": len(graph),
        "breakers": len(found.breakers),
        "lower_bound": found.lower_bound,
        "optimal": found.optimal,
        "seconds": taken,
    }


def _beside_igraph(quick: bool, seconds: float) -> Iterator[dict[str, object]]:
    import igraph

    for (size, degree), seed in product(_RANDOM, range(100, 101 if quick else 103)):
        graph = nx.gnm_random_graph(size, size * degree, seed=seed, directed=True)
        theirs = igraph.Graph(n=size, edges=list(graph.edges), directed=True)
        started = time.process_time()
        peer = {
            "reference": len(theirs.feedback_vertex_set()),
            "igraph_seconds": time.process_time() - started,
        }
        yield _solve("random", f"out-degree {degree}, seed {seed}", graph, seconds) | peer


def _networks(folder: Path, seconds: float) -> Iterator[dict[str, object]]:
    for path in sorted([*folder.glob("bbm/*.bnet"), *folder.glob("sif/*"), *folder.glob("large/*")]):
        yield _solve("networks", path.stem, read_graph(path), seconds)


def _pace(folder: Path, seconds: float) -> Iterator[dict[str, object]]:
    for known in pd.read_csv(folder / "optima.tsv", sep="\t").itertuples():
        lines = (folder / "instances" / known.instance).read_text().splitlines()[1:]
        graph = nx.DiGraph({node: list(map(int, line.split())) for node, line in enumerate(lines, start=1)})
        yield _solve("PACE 2022", known.instance, graph, seconds) | {"reference": known.solution_size}
