"""The heuristic of Itani et al. (2010), section 5, for data with one reagent at a time.

One acyclic graph is learned from all the data. Each target on a loop is a leaf in the wells that inhibit it,
so the paths that lead back to it are learned again from those wells alone and overwrite the first guess.
Detecting its children then closes the loops.
"""

from dataclasses import replace

import networkx as nx
import numpy as np

from planner.arrays import Bools
from planner.errors import MissingConditionsError
from planner.learners.changes import on_scale
from planner.learners.dag.fit import DagFit
from planner.learners.measured import measured_only
from planner.learners.probing import Probing, targets_of
from planner.learners.sketch import Sketch
from planner.records.condition import Condition
from planner.records.measurements import Measurements
from planner.records.network import Network
from planner.records.panel import Panel
from planner.stats.discretise import discretise

_DESCENT_LEVEL = 0.05


@measured_only
def learn_single_perturbation(measurements: Measurements, panel: Panel) -> Network:
    """With the panel's `discretise`, continuous readings are cut into that many levels first."""
    references = _references(measurements, panel)
    notes, imagined_cells = [], 0.0
    if panel.discretise and measurements.states is None:
        measurements, imagined_cells = _discretised(measurements, panel.discretise), 1.0
        notes.append(f"Readings were cut into {panel.discretise} levels that keep their mutual information.")
    data = on_scale(measurements, panel)
    probing = Probing.of(data, panel, references, _DESCENT_LEVEL)
    sketch = Sketch.of(DagFit(data, panel, imagined_cells), data.variables)
    for name in reversed(probing.on_loops):
        if panel.reagents[name].effect == "activity":
            opened = DagFit(data.under(references[name] | {name}), panel, imagined_cells)
            paths = Sketch.of(opened, data.variables, list(filter(None, [probing.comparisons])))
            _overwrite(sketch, paths, targets_of(name, panel, data), probing.descendants[name])
    sketch.add_children(data, panel, {name: references[name] for name in probing.on_loops})
    on_loops = sorted(panel.targets(frozenset(probing.on_loops), "activity", "abundance"))
    notes.append(f"I_C is {{{', '.join(on_loops)}}}.")
    return sketch.network(data.variables, panel, "single-perturbation", notes)


def _references(measurements: Measurements, panel: Panel) -> dict[str, Condition]:
    """For each reagent that cuts edges, the smallest condition measured both with and without it."""
    measured = measurements.conditions
    references: dict[str, Condition] = {}
    for condition in measured:
        for name in sorted(condition):
            if panel.reagents[name].effect != "mechanism" and condition - {name} in measured:
                references.setdefault(name, condition - {name})
    if not references:
        raise MissingConditionsError(
            "Method 'single-perturbation' needs control wells and wells of at least one activity or "
            "abundance reagent alone. Run them, or use the method 'joint', which reads any design."
        )
    return references


def _discretised(measurements: Measurements, levels: int) -> Measurements:
    ends = np.cumsum([len(well.values) for well in measurements.wells])
    tables = np.split(discretise(measurements.rows(), levels), ends[:-1])
    wells = (replace(well, values=table) for well, table in zip(measurements.wells, tables, strict=True))
    states = (tuple(map(str, range(levels))),) * len(measurements.variables)
    return Measurements(measurements.variables, tuple(wells), states)


def _overwrite(sketch: Sketch, paths: Sketch, targets: list[int], descends: Bools) -> None:
    """Take from `paths` the edges into `targets` and into the descendants that lead back to them."""
    graph = nx.DiGraph([arc for arc in paths.links if descends[list(arc)].all()])
    graph.add_nodes_from(targets)
    members = set(targets).union(*(nx.ancestors(graph, target) for target in targets))
    # `paths` lacks a target's outgoing edges, so those stay unless they lead to what it does not move.
    old = {(a, b) for a, b in sketch.links if (not descends[b] if a in targets else {a, b} <= members)}
    new = {(a, b) for a, b in paths.links if b in members}
    old |= {(b, a) for a, b in new}
    sketch.links = {arc: link for arc, link in sketch.links.items() if arc not in old}
    sketch.links |= {arc: paths.links[arc] for arc in sorted(new)}
    sketch.unoriented = (sketch.unoriented - old) | (paths.unoriented & new)
