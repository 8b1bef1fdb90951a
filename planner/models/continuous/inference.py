"""The most probable parameters of one structure, and its evidence by Laplace's approximation.

Each round straightens the equations at the most probable levels, takes the information there, and makes a
few damped quasi-Newton steps. The work is bounded by the number of rounds.
"""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints
from planner.models.continuous.model import Model
from planner.models.continuous.point import Curvature, Point
from planner.models.continuous.priors import PRIORS

_STEPS_PER_ROUND = 3
_MOST_FAILURES = 6
_SETTLED_PER_NODE = 0.025
"""The evidence that may be left to gain at convergence."""
_LONGEST_STEPS = {
    "sending": 0.4,
    "receiving": 0.5,
    "saturation": 0.5,
    "cut": 0.5,
    "deafness": 0.7,
    "fading": 0.4,
}
_LONGEST_STEP, _LONGEST_LINK_STEP, _LONGEST_DEPARTURE = 2.5, 1.5, 1.0
_STIFFNESS = dict.fromkeys(_LONGEST_STEPS, 10.0) | {
    "delay": 1.0,
    "turnover": 1.0,
    "fading_time": 1.0,
    "lift": 2.0,
    "shift": 1.0,
    "baseline": 1.0,
    "size_response": 4.0,
    "loading_response": 4.0,
}
_LINK_STIFFNESS, _VARIANCE_STIFFNESS = 5.0, 0.05
"""Damping falls on the parameters that multiply one another. A log variance can take long steps safely."""


class Optimum(NamedTuple):
    point: Point
    curvature: Curvature
    evidence: float
    converged: bool
    rounds: int


def optimise(
    model: Model,
    chosen: Ints,
    starts: list[Floats],
    departures: Floats,
    anchors: Floats,
    rounds: int,
    least: float = -math.inf,
) -> Optimum | None:
    """From the best of `starts`; None if none has a likelihood. Stops early if it cannot reach `least`."""
    points = [point for start in starts if (point := _at(model, chosen, start, departures, anchors))]
    if not points:
        return None
    point, optimum, damping = max(points, key=lambda point: point.value), None, 0.0
    volume = model.layout.log_volume + np.log(model.layout.link_spreads[chosen]).sum()
    volume += len(departures) * np.log(point.local.spreads).sum()
    settled = _SETTLED_PER_NODE * max(model.links.nodes, 12)
    # Rounding can leave the information of a wild point without a Cholesky factor.
    with suppress(np.linalg.LinAlgError):
        for done in range(rounds + 1):
            before = point.value
            point = (
                _at(model, chosen, point.vector, point.local.departures, point.likelihood.anchors()) or point
            )
            curvature, drift = point.curvature(chosen), abs(point.value - before)
            left = float(point.gradient @ curvature.newton_step(point.gradient)) / 2
            evidence = float(point.value - volume + curvature.log_volume())
            converged = done > 0 and left < settled and drift < 3 * settled
            optimum = Optimum(point, curvature, evidence + min(left, 2 * settled), converged, done + 1)
            if converged or done == rounds or (done > 0 and evidence + 2 * (left + drift + 1) < least):
                break
            point, damping = _ascend(point, curvature, damping, settled / 6)
    if optimum is None or not math.isfinite(optimum.evidence):
        return None
    dead = np.isin(model.shelf.silent.targets, model.links.cells(chosen)[1]).sum() * math.log(PRIORS.dead)
    return optimum._replace(
        evidence=optimum.evidence + float(dead + np.logaddexp(0, dead_log_odds(optimum)).sum())
    )


def dead_log_odds(optimum: Optimum) -> Floats:
    """For each action of an activity reagent, the posterior log odds that it did nothing.

    The Bayes factor is the density at no cut and no lift (Savage and Dickey): with this action's data, over
    that which the other actions alone would give.
    """
    point, layout = optimum.point, optimum.point.model.layout
    own = np.r_[layout.slices["cut"], layout.slices["lift"]]
    values, centre, precision = point.vector[own], layout.centre[own], layout.precision[np.ix_(own, own)]
    covariance = optimum.curvature.divide(np.eye(len(point.vector))[:, own])[own]
    from_others = np.eye(len(own)) - precision / np.diag(precision)[:, None]
    pairs = np.arange(len(own)).reshape(2, -1).T

    def log_density(means: Floats, covariances: Floats) -> Floats:
        means, covariances = means[pairs], covariances[pairs[:, :, None], pairs[:, None, :]]
        squares = (means * np.linalg.solve(covariances, means[:, :, None])[:, :, 0]).sum(axis=1)
        return np.asarray(-(squares + np.linalg.slogdet(covariances)[1]) / 2)

    doubt = np.diag(1 / np.diag(precision)) + from_others @ covariance @ from_others.T
    factor = log_density(values, covariance) - log_density(centre + from_others @ (values - centre), doubt)
    return np.asarray(factor + math.log(PRIORS.dead / (1 - PRIORS.dead)))


def _at(model: Model, chosen: Ints, vector: Floats, departures: Floats, anchors: Floats) -> Point | None:
    with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
        return Point(model, chosen, vector, departures, anchors)
    return None


def _ascend(point: Point, curvature: Curvature, damping: float, settled: float) -> tuple[Point, float]:
    """Limited-memory BFGS from one curvature. Also gives the damping for the next."""
    layout, size, spreads = (
        point.model.layout,
        len(point.vector),
        point.model.layout.link_spreads[point.chosen],
    )
    longest = np.concatenate([layout.each(_LONGEST_STEPS, _LONGEST_STEP), _LONGEST_LINK_STEP * spreads])
    stiffness = np.concatenate([layout.each(_STIFFNESS, _VARIANCE_STIFFNESS), _LINK_STIFFNESS / spreads**2])
    brakes = np.zeros(size)

    def damped() -> Curvature:
        return Curvature(curvature.matrix + np.diag(damping * stiffness + brakes), curvature.absorption)

    on = damped() if damping else curvature
    for _ in range(3):
        excess = np.abs(on.newton_step(point.gradient)[:size]) / longest
        if excess.max() < 1.5:
            break
        brakes += np.diag(on.root) ** 2 * np.maximum(excess - 1, 0)
        on = damped()
    history, failures = list[tuple[Floats, Floats]](), 0
    while len(history) < _STEPS_PER_ROUND and failures < _MOST_FAILURES:
        step = _quasi_newton_step(point.gradient, on, history)
        if history and step @ point.gradient < settled:
            break
        step /= max(1.0, (np.abs(step[:size]) / longest).max(), 3.0 ** (failures - 1))
        moved = _moved(point, step)
        if not moved or moved.value < point.value:
            failures, damping = failures + 1, 4 * damping + 3
            on = damped()
            continue
        turn = point.gradient - moved.gradient
        turn[:size] += damping * stiffness * step[:size]
        history += [(step, turn)] if step @ turn > 0 else []
        point, failures = moved, failures + int(step @ turn <= 0)
    return point, damping / 8


def _quasi_newton_step(
    gradient: Floats, curvature: Curvature, history: list[tuple[Floats, Floats]]
) -> Floats:
    """The two-loop recursion of Nocedal (1980), on pairs of a step and the fall in the gradient."""
    weights = []
    for step, turn in reversed(history):
        weights.append(step @ gradient / (step @ turn))
        gradient = gradient - weights[-1] * turn
    direction = curvature.newton_step(gradient)
    for (step, turn), weight in zip(history, reversed(weights), strict=True):
        direction += step * (weight - turn @ direction / (step @ turn))
    return direction


def _moved(point: Point, step: Floats) -> Point | None:
    """The data fix the product of a lift and a slope, so slopes follow that curve and not its tangent."""
    model, size, layout, nodes = point.model, len(point.vector), point.model.layout, point.model.links.nodes
    lifts, targets = point.vector[layout.slices["lift"]], model.shelf.activity.targets
    growth = np.zeros(model.links.sources + nodes)
    growth[:nodes] = np.bincount(targets, lifts * step[layout.slices["lift"]], nodes) / (
        np.bincount(targets, lifts**2, nodes) + 0.1
    )
    vector = point.vector + step[:size]
    vector[layout.size :] -= step[layout.size : size] * (
        1 - 1 / (1 + growth[model.links.cells(point.chosen)[1]].clip(min=-0.6))
    )
    change = step[size:].clip(-_LONGEST_DEPARTURE, _LONGEST_DEPARTURE).reshape(point.local.departures.shape)
    return _at(model, point.chosen, vector, point.local.departures + change, point.anchors)
