"""The baseline that assumes no loops: one acyclic graph for all conditions."""

from planner.learners.changes import on_scale
from planner.learners.dag.fit import DagFit
from planner.learners.measured import measured_only
from planner.learners.sketch import Sketch
from planner.records.measurements import Measurements
from planner.records.network import Network
from planner.records.panel import Panel


@measured_only
def learn_bayesian_network(measurements: Measurements, panel: Panel) -> Network:
    variables = measurements.variables
    sketch = Sketch.of(DagFit(on_scale(measurements, panel), panel), variables) if measurements else Sketch()
    return sketch.network(variables, panel, "bayesian-network", ["The network is assumed to have no loop."])
