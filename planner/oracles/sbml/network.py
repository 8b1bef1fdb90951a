"""The true network of a kinetic model."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import combinations
from pathlib import Path

import networkx as nx
import numpy as np

from planner.arrays import Floats
from planner.errors import InputError
from planner.oracles.sbml.cells import Cell
from planner.oracles.sbml.kinetics import Course, UnsettledError, moments
from planner.oracles.sbml.preparation import SWITCH_ON, Prepared, prepare
from planner.oracles.sbml.responses import local_responses, unit_rows
from planner.oracles.sbml.transients import mean_responses
from planner.progress import track
from planner.records.wording import listing

_LEAST_RESPONSE = 0.1
_LEFT_BY_INHIBITOR = 0.1
_FAINTEST_LEVEL = 0.01
_NUDGE = 0.05


def model_graph(
    path: Path, named: Mapping[str, Sequence[str]], fixed: Mapping[str, float], times: tuple[float, ...]
) -> nx.DiGraph:
    """An edge is a local response of 0.1 or more, at rest or with any one node inhibited by 90%.

    If the model is read at `times`, the mean along its trajectory takes the place of the value at rest.

    The graph's attribute `cell` is the model, `held` the species that are kept from running out, and
    `confounded` the pairs with a hidden cause. A node that acts only by being used up has the `effect`
    `abundance`, since it has no activity to inhibit.
    """
    prepared = prepare(path, named, fixed, times)
    cell, names = prepared.cell, list(prepared.cell.nodes)
    _check_rules(prepared)
    timed = cell.kinetics.timed
    if timed:
        strongest, of_totals = mean_responses(prepared, {})
    else:
        strongest = _responses(prepared, {})
        of_totals = _responses_to_totals(cell, strongest)
    for name in track(names, "Finding the model's edges"):
        lowered = cell.handles[name]["activity"] or cell.handles[name]["abundance"]
        with suppress(UnsettledError):
            factors = dict.fromkeys(lowered, _LEFT_BY_INHIBITOR)
            responses = mean_responses(prepared, factors)[0] if timed else _responses(prepared, factors)
            strongest = np.where(np.abs(responses) > np.abs(strongest), responses, strongest)

    graph = nx.empty_graph(names, nx.DiGraph)
    for source, target in np.argwhere(np.abs(strongest) >= _LEAST_RESPONSE):
        response = float(strongest[source, target])
        graph.add_edge(names[source], names[target], sign=int(np.sign(response)), response=response)
    if not (named or graph.edges):
        raise InputError(f"{path}: none of {listing(names)} responds to another. {SWITCH_ON}")
    for name in names:
        if graph[name] and not cell.handles[name]["activity"]:
            graph.nodes[name]["effect"] = "abundance"
    graph.graph.update(cell=cell, held=tuple(prepared.held), confounded=_confounded(of_totals, graph))
    return graph


def _check_rules(prepared: Prepared) -> None:
    if not prepared.ruled:
        return
    kinetics, times = prepared.cell.kinetics, prepared.cell.times
    course = Course(kinetics.run(moments(times), {})) if kinetics.timed else kinetics.follow({})
    rules = unit_rows(kinetics.jacobian(course.sizes)[prepared.ruled])
    if np.linalg.matrix_rank(rules, tol=1e-9) < rules.any(axis=1).sum():
        raise InputError(
            f"{kinetics.path}: its rate rules conserve a sum, which reagents could not respect. Use a "
            "version of the model that is written as reactions."
        )


def _responses(prepared: Prepared, factors: Mapping[str, float]) -> Floats:
    cell, measured = prepared.cell, list(prepared.cell.nodes.values())
    course = cell.kinetics.check_settled(cell.kinetics.follow(factors))
    jacobian = cell.kinetics.jacobian(course.sizes)
    seen = course.rest[measured] > _FAINTEST_LEVEL * cell.rest[measured]
    responses = local_responses(jacobian, prepared.sums * course.sizes, prepared.dependent, measured)
    return np.asarray(np.where(np.outer(seen, seen), responses, 0))


def _responses_to_totals(cell: Cell, responses: Floats) -> Floats:
    """[total, node]: what the `responses` between the nodes leave unexplained."""
    ends = [
        [list(cell.steady_levels({(name, "abundance"): log}).values()) for name in cell.nodes]
        for log in (-_NUDGE, _NUDGE)
    ]
    moved = np.diff(ends, axis=0)[0] / (2 * _NUDGE)
    return np.asarray(moved - moved @ responses)


def _confounded(of_totals: Floats, graph: nx.DiGraph) -> tuple[tuple[str, str], ...]:
    """A protein's total differs between cells, and may reach another node through an unmeasured form."""
    reached = np.abs(of_totals) >= _LEAST_RESPONSE
    shared = reached.T @ reached
    linked = graph.to_undirected()
    return tuple(
        (a, b) for (i, a), (j, b) in combinations(enumerate(graph), 2) if shared[i, j] and b not in linked[a]
    )
