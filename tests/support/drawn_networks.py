"""Networks written by hand or drawn at random, with every kind of edge that a picture has to show."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from planner.records.measurements import Measurements, Well
from planner.records.network import Edge, Network, OpenRoute
from planner.records.panel import Panel

AWKWARD_NAMES = ("<script>", 'a"b', "NF-κB", "$x$", "</script><b>", "R&D's \\N")


def present(source, target, sign=1, confidence=0.99):
    size = 0.6 * (sign or 1)
    return Edge(source, target, "directed", "present", confidence, sign, size, size - 0.1, size + 0.1)


def pathway():
    """Fourteen variables, two loops, and one edge of each other kind."""
    names = [
        "EGFR",
        "Ras",
        "Raf",
        "Mek",
        "Erk",
        "PI3K",
        "Akt",
        "mTOR",
        "S6K",
        "IRS1",
        "GSK3β",
        "p38",
        "JNK",
        "STAT3",
    ]
    chains = [names[:5], ["EGFR", "PI3K", "Akt", "mTOR", "S6K"], ["IRS1", "PI3K"]]
    edges = [present(a, b) for chain in chains for a, b in pairwise(chain)]
    edges += [
        present("Erk", "Raf", -1, 0.9),
        present("S6K", "IRS1", -1),
        present("Akt", "GSK3β", -1),
        present("Erk", "mTOR", None),
        Edge("Ras", "PI3K", "directed", "unknown", 0.55, 1),
        Edge("Ras", "p38", "directed", "unknown", 0.02),
        Edge("p38", "JNK", "unoriented", "present", 0.98),
        Edge("p38", "JNK", "directed", "unknown", 0.5),
        Edge("JNK", "p38", "directed", "unknown", 0.5),
        Edge("JNK", "GSK3β", "confounded", "present", 0.96),
    ]
    return Network.from_edges(names, edges, "joint", rest="absent")


def ring(names):
    edges = [present(a, b) for a, b in zip(names, (*names[1:], names[0]), strict=True)]
    return Network.from_edges(names, edges, "joint", rest="absent")


def tangle(size, seed=0, degree=1.8):
    """Mostly forward edges, some backward or undecided, and every other pair unknown without support."""
    rng = np.random.default_rng(seed)
    names = [f"{rng.choice(['p', 'MAPK', 'Gene', 'IL-'])}{number}" for number in range(size)]
    edges = []
    for _ in range(int(degree * size)):
        a, b = (names[i] for i in sorted(rng.choice(size, 2, replace=False), reverse=rng.random() < 0.15))
        sign = int(rng.choice([1, 1, -1]))
        undecided = Edge(a, b, "directed", "unknown", rng.uniform(0.2, 0.8), sign)
        edges.append(undecided if rng.random() < 0.15 else present(a, b, sign))
    return Network.from_edges(names, edges, "joint")


def partly_measured():
    """Raf lies on the loop, PI3K and mTOR off it, and FGFR has no edge; none of the four has a reading."""
    seen = [present("Mek", "Erk"), present("Akt", "GSK3β", -1)]
    arcs = [("EGFR", "Raf", 1), ("Raf", "Mek", 1), ("Erk", "Raf", -1), ("EGFR", "PI3K", 1)]
    arcs += [("PI3K", "Akt", 1), ("Akt", "mTOR", 1), ("mTOR", "S6K", 1)]
    unseen = [Edge(a, b, "directed", "present", 0.97, sign) for a, b, sign in arcs]
    unseen += [Edge("S6K", "PI3K", "directed", "unknown", 0.4, -1)]
    network = Network.from_edges(
        ["EGFR", "Mek", "Erk", "Akt", "GSK3β", "S6K"],
        seen + unseen,
        "joint",
        rest="absent",
        unmeasured=["Raf", "PI3K", "mTOR", "FGFR"],
    )
    return replace(network, open_routes=(OpenRoute("LY", "Erk", -1), OpenRoute("<b>EGF", "S6K")))


def partly_measured_wells():
    """A panel for `partly_measured`, and noise in three bulk wells of each reagent."""
    network, rng = partly_measured(), np.random.default_rng(0)
    reagents = {"Rafi": {"target": "Raf", "effect": "activity"}, "<b>EGF": {"effect": "mechanism"}}
    reagents |= {"LY": {"target": "PI3K", "effect": "activity"}}
    reagents |= {"U0126": {"target": "Mek", "effect": "activity", "cost": 2}}
    panel = Panel(
        variables=network.variables,
        unmeasured=network.unmeasured,
        reagents=reagents,
        assay={"cells_per_well": 1},
        budget={"wells": 24},
    )
    wells = (
        Well(f"{name} {k}", panel.condition(name), rng.normal(size=(1, 6)))
        for name in ("control", *reagents)
        for k in range(3)
    )
    return Measurements(panel.variables, tuple(wells)), panel
