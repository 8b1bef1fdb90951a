"""The algorithm of Itani, Ohannessian, Sachs, Nolan and Dahleh, JMLR W&CP 6 (2010), section 4.

Probes show which targets lie on loops. With all of those perturbed at once the system is acyclic, and an
ordinary Bayesian network is learned from that one condition. Only the breakers' outgoing edges are missing
from it, and they show when one breaker at a time is left out.
"""

from collections.abc import Sequence

import networkx as nx

from planner.errors import MissingConditionsError
from planner.learners.breaking import Breaking, most_run, probes
from planner.learners.changes import Comparisons, on_scale
from planner.learners.dag.fit import DagFit
from planner.learners.measured import measured_only
from planner.learners.probing import Probing, targets_of
from planner.learners.sketch import Sketch
from planner.records.condition import condition_name
from planner.records.measurements import Measurements
from planner.records.network import Network
from planner.records.panel import Panel


@measured_only
def learn_itani(
    measurements: Measurements, panel: Panel, breakers: Sequence[str] | None = None, partial: bool = False
) -> Network:
    """`breakers` gives I_C in place of the probes.

    Missing conditions are an error unless `partial`, which reads what there is and names them in a note.
    """
    measured = measurements.conditions
    if breakers is None:
        breaking = Breaking.as_run(measurements, panel)
    else:
        breaking = Breaking.given(breakers, measurements, panel)
    needed = [*(probes(measurements, panel) if breakers is None else []), *breaking.conditions]
    missing = ", ".join(condition_name(c) for c in dict.fromkeys(needed) if c not in measured)
    if missing and not (partial and measured):
        raise MissingConditionsError(
            f"Method 'itani' needs wells of these conditions: {missing}. Run them, or use the method "
            "'joint', which reads any design, or 'single-perturbation'."
        )
    broken = breaking.condition
    if broken not in measured:
        broken = max(most_run(measurements), key=lambda condition: len(condition & breaking.condition))
    targets = sorted(panel.targets(breaking.condition, "activity", "abundance"))
    notes = [f"I_C is {{{', '.join(targets)}}}; the acyclic graph comes from {condition_name(broken)}."]
    if missing:
        notes.append(f"These conditions are missing, so edges on loops may be wrong or missed: {missing}.")

    scaled = on_scale(measurements, panel)
    cutting = [name for name in sorted(broken) if panel.reagents[name].effect != "mechanism"]
    left_out = {name: broken - {name} for name in cutting if broken - {name} in measured}
    evidence = [Probing.against_control(scaled, panel).comparisons]
    if len(broken) > 1 and left_out:
        evidence.append(Comparisons(scaled, [(others, broken) for others in left_out.values()]))
    sketch = Sketch.of(DagFit(scaled.under(broken), panel), scaled.variables, list(filter(None, evidence)))
    sketch.add_children(scaled, panel, left_out)
    for name, others in left_out.items():
        if panel.reagents[name].effect == "abundance":
            _add_parents(sketch, targets_of(name, panel, scaled), scaled.under(others), panel)
    return sketch.network(scaled.variables, panel, "itani", [*notes, *breaking.notes])


def _add_parents(sketch: Sketch, targets: list[int], left_out: Measurements, panel: Panel) -> None:
    """An abundance reagent cuts incoming edges, so they are read from the wells that leave it out.

    A regression cannot tell a feedback edge from its reverse, so the target's descendants are not tried.
    """
    fit = DagFit(left_out, panel)
    for target in targets:
        graph = nx.DiGraph(list(sketch.links))
        graph.add_nodes_from(range(len(left_out.variables)))
        parents = fit.best_parents(target, sorted(graph.nodes - nx.descendants(graph, target)))
        sketch.links |= {(parent, target): fit.link((parent, target), parents) for parent in parents}
