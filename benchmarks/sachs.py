"""Each method on files 1 to 9 of Sachs and others (Science 308:523, 2005), against two acyclic references.

The panel and sample sheet are the tutorial's, and every setting is the default unless a row names it. The
structural Hamming distance counts the pairs of variables whose edges differ, so a loop or an unoriented pair
costs one. Two controls show what a score is worth: the empty graph, and the default method on data in which
each variable is shuffled within its well, which leaves only the shifts between conditions.
"""

import re
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from planner.campaign.existing import checked, read_measurements
from planner.learners.methods import learner_named
from planner.records.measurements import Measurements
from planner.records.panel import Panel

Arcs = set[tuple[str, str]]

EXAMPLE = Path(__file__).parents[1] / "examples" / "sachs"
# Those that only the cyclic model found, in section 6 of Itani and others (JMLR W&CP 6:165, 2010).
PAPER_EDGES = [
    ("PIP2", "Akt"),
    ("PKC", "Plcg"),
    ("PIP2", "PKC"),
    ("P38", "PKC"),
    ("PKA", "PIP3"),
    ("Erk", "PKC"),
    ("Erk", "PKA"),
]


def run(data: Path | None, quick: bool) -> pd.DataFrame:
    if data is None:
        return pd.DataFrame({"note": ["Needs the public data: pass --data."]})
    panel = Panel.from_yaml(EXAMPLE / "panel.yaml")
    files = sorted((data / "sachs" / "xls").glob("[1-9]. *.xls"))
    everything = read_measurements(files, panel, EXAMPLE / "samples.csv")
    usable = checked(everything, panel).measurements
    methods: dict[str, Callable[[], Arcs]] = {"empty graph": set}
    for method in ("single-perturbation",) if quick else ("joint", "single-perturbation", "sat"):
        methods[method] = partial(_learn, method, usable, panel)
    if not quick:
        three_levels = panel.model_copy(update={"discretise": 3})
        methods["single-perturbation, 3 levels"] = partial(
            _learn, "single-perturbation", usable, three_levels
        )
        methods["joint, copied columns kept"] = partial(_learn, "joint", everything, panel)
        methods["joint, shuffled within wells"] = partial(_learn, "joint", _shuffled(usable), panel)
        methods["gies, copied columns kept"] = partial(_gies, everything, panel)

    references, rows = _references(data / "sachs" / "graphs", panel), []
    for method, learn in methods.items():
        started = time.process_time()
        arcs = learn()
        seconds = time.process_time() - started
        back = ", ".join(f"{a} -> {b}" for a, b in PAPER_EDGES if (a, b) in arcs)
        rows += [
            {"method": method, "reference": len(reference)}
            | compared(arcs, reference)
            | {"cpu_seconds": seconds, "of the paper's seven": back}
            for reference in references
        ]
    return pd.DataFrame(rows).sort_values("reference", kind="stable")


def compared(arcs: Arcs, reference: Arcs) -> dict[str, int]:
    """By pair of variables; `both ways` is a reference edge found as a loop, or left unoriented."""
    counts = {
        "true": sum((a, b) in arcs and (b, a) not in arcs for a, b in reference),
        "reversed": sum((b, a) in arcs and (a, b) not in arcs for a, b in reference),
        "both ways": sum((a, b) in arcs and (b, a) in arcs for a, b in reference),
        "extra": len(set(map(frozenset, arcs)) - set(map(frozenset, reference))),
    }
    return counts | {"shd": len(reference) - counts["true"] + counts["extra"]}


def _learn(method: str, measurements: Measurements, panel: Panel) -> Arcs:
    network = learner_named(method)(measurements, panel)
    unoriented = {(edge.source, edge.target) for edge in network.select("unoriented")}
    return set(network.to_networkx().edges) | unoriented | {(b, a) for a, b in unoriented}


def _gies(measurements: Measurements, panel: Panel) -> Arcs:
    """On the log scale, with each reagent's targets as the targets of its intervention."""
    import gies

    names = panel.variables
    tables = [np.log(well.values) for well in measurements.wells]
    aimed = (
        panel.targets(well.condition, "activity", "abundance", "mechanism") for well in measurements.wells
    )
    adjacency, _ = gies.fit_bic(tables, [sorted(map(names.index, targets)) for targets in aimed])
    return {(names[a], names[b]) for a, b in np.argwhere(adjacency)}


def _shuffled(measurements: Measurements) -> Measurements:
    rng = np.random.default_rng(0)
    return measurements.with_wells(
        replace(well, values=rng.permuted(well.values, axis=0)) for well in measurements.wells
    )


def _references(folder: Path, panel: Panel) -> list[Arcs]:
    """Scutari's 17 edges, and the 20 of Ramsey and Andrews."""
    families = re.findall(r"probability \( (\w+) \| ([\w, ]+) \)", (folder / "sachs.bif").read_text("utf-8"))
    listed = re.findall(r"(\w+) --> (\w+)", (folder / "sachs.2005.ground.truth.graph.txt").read_text("utf-8"))
    names = {name.lower(): name for name in panel.variables} | {"plc": "Plcg"}
    return [
        {(parent, child) for child, parents in families for parent in parents.split(", ")},
        {(names[a], names[b]) for a, b in listed},
    ]
