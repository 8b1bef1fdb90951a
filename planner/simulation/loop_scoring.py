"""How many true loops a network confirms, and how many that are not true."""

from itertools import islice

import networkx as nx

from planner.oracles.truth import Truth
from planner.records.network import Network, loop_arcs
from planner.records.panel import Panel

LOOP_RESULTS = ("checkable_loops", "loops_confirmed", "loops_falsely_confirmed")
_MOST_LOOPS = 10_000


def loop_results(network: Network, truth: Truth, panel: Panel) -> dict[str, int]:
    """A true loop is checkable if reagents cut two of its members. A loop is false if any of its edges is."""
    cut = panel.targets(frozenset(panel.reagents), "activity", "abundance")
    checkable = sum(
        len(cut.intersection(loop)) > 1 for loop in islice(nx.simple_cycles(truth.graph), _MOST_LOOPS)
    )
    confirmed = [loop.variables for loop in network.checked_loops if loop.confirmed]
    true = sum(all(truth.graph.has_edge(*arc) for arc in loop_arcs(loop)) for loop in confirmed)
    return dict(zip(LOOP_RESULTS, (checkable, true, len(confirmed) - true), strict=True))
