"""Local responses along a trajectory, for a model that is read before it settles, or never does.

They are those of `responses`, with two changes. Every species also forgets at the rate of one over the last
time, so that a route counts only as far as it can act within the experiment. And a change in a target counts
against its level plus a tenth of its peak, as it would in a reading with some background.
"""

from collections.abc import Mapping

import numpy as np

from planner.arrays import Floats
from planner.oracles.sbml.kinetics import Course, moments
from planner.oracles.sbml.preparation import Prepared
from planner.oracles.sbml.responses import local_responses

_BACKGROUND = 0.1


def mean_responses(prepared: Prepared, factors: Mapping[str, float]) -> tuple[Floats, Floats]:
    """[source, target] for the nodes' levels, and the same for their totals as sources."""
    cell, count = prepared.cell, len(prepared.cell.nodes)
    along = [_responses_at(time, prepared, factors) for time in moments(cell.times)[1:]]
    mean = np.mean(along, axis=0)
    return mean[:count], mean[count:]


def _responses_at(time: float, prepared: Prepared, factors: Mapping[str, float]) -> Floats:
    cell, places = prepared.cell, list(prepared.cell.nodes.values())
    course = Course(cell.kinetics.run((0, time), factors))
    sizes, count = course.sizes, len(cell.rest)
    rates, sums = _columns_of_totals(prepared, course.amounts[0])
    jacobian = cell.kinetics.jacobian(sizes) - np.diag(sizes) / cell.times[-1]
    responses = local_responses(
        np.pad(np.hstack([jacobian, rates]), ((0, len(places)), (0, 0))),
        np.hstack([prepared.sums * sizes, sums]),
        prepared.dependent,
        [*places, *range(count, count + len(places))],
    )[:, : len(places)]
    levels = np.abs(course.rest[places])
    responses[np.flatnonzero(levels == 0)] = 0
    return np.asarray(responses * levels / (levels + _BACKGROUND * cell.rest[places]))


def _columns_of_totals(prepared: Prepared, start: Floats) -> tuple[Floats, Floats]:
    """How each node's total enters the rates, by its synthesis, and the conserved sums, by its forms."""
    kinetics = prepared.cell.kinetics
    rates, sums = [], []
    for node in prepared.cell.nodes:
        handles = prepared.cell.handles[node]["abundance"]
        parameters = [name for name in handles if name not in kinetics.states]
        rates.append(kinetics.slopes(dict.fromkeys(parameters, 1.0)).sum(axis=1))
        sums.append(-prepared.sums @ (start * np.isin(kinetics.states, handles)))
    return np.transpose(rates), np.transpose(sums)
