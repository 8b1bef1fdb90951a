"""The most probable parameters of one structure, and its evidence by Laplace's approximation.

Each round straightens the equations at the most probable levels, takes the information there, and makes a
few quasi-Newton steps. The work is bounded by the number of rounds.
"""

from __future__ import annotations

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints
from planner.models.continuous.model import Curvature, Model, Point
from planner.models.continuous.priors import PRIORS

_STEPS_PER_ROUND = 3
PRODUCT = 1
LINKSTIFF = 5
STEPS = 3
UP = 4
UP0 = 3
DOWN = 8
_SETTLED = 0.05
_ATTEMPTS = 12
_LONGEST_LINK_STEP = 1.5
_LONGEST_DEPARTURE = 1.0


class Optimum(NamedTuple):
    point: Point
    curvature: Curvature
    evidence: float
    converged: bool


def optimise(
    model: Model,
    chosen: Ints,
    starts: list[Floats],
    departures: Floats,
    levels: Floats,
    rounds: int,
    least: float = -math.inf,
) -> Optimum | None:
    """From the best of `starts`; None if none has a likelihood. Stops early if it cannot reach `least`."""
    points = [point for start in starts if (point := _at(model, chosen, start, departures, levels))]
    if not points:
        return None
    point, layout = max(points, key=lambda point: point.value), model.layout
    volume = layout.log_volume + np.log(layout.link_spreads[chosen]).sum()
    volume += len(departures) * np.log(point.local.spreads).sum()
    damping = 0.0
    for done in range(rounds + 1):
        before = point.value
        point = (
            _at(model, chosen, point.vector, point.local.departures, point.likelihood.likely_levels())
            or point
        )
        curvature = point.curvature(chosen)
        left = float(point.gradient @ curvature.newton_step(point.gradient)) / 2
        evidence, drift = float(point.value - volume + curvature.log_volume()), abs(point.value - before)
        converged = done > 0 and left < 6 * _SETTLED and drift < 1.0
        if converged or done == rounds or (done > 0 and evidence + 2 * (left + drift) + 2 < least):
            break
        point, damping = _ascend(point, curvature, damping)
    optimum = Optimum(point, curvature, evidence + min(left, 0.5), converged)
    return optimum._replace(evidence=optimum.evidence + float(np.logaddexp(0, dead_log_odds(optimum)).sum()))


def _at(model: Model, chosen: Ints, vector: Floats, departures: Floats, levels: Floats) -> Point | None:
    with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
        return Point(model, chosen, vector, departures, levels)
    return None


def _moved(point: Point, direction: Floats) -> Point | None:
    model, size, layout = point.model, len(point.vector), point.model.layout
    vector = point.vector + direction[:size]
    if PRODUCT:
        lifts, targets = layout.slices["lift"], model.shelf.activity.targets
        old, change = point.vector[lifts], direction[lifts]
        nodes = model.links.nodes
        ratio = np.zeros(model.links.sources + nodes)
        ratio[:nodes] = np.bincount(targets, old * change, nodes) / (
            np.bincount(targets, old * old, nodes) + 0.1
        )
        own = ratio[point.chosen // nodes].clip(-0.6, None)
        vector[layout.size :] -= direction[layout.size : size] * own / (1 + own)
    change = (
        direction[size:].clip(-_LONGEST_DEPARTURE, _LONGEST_DEPARTURE).reshape(point.local.departures.shape)
    )
    return _at(model, point.chosen, vector, point.local.departures + change, point.tangent.levels)


def _ascend(point: Point, curvature: Curvature, damping: float) -> tuple[Point, float]:
    """A few steps on one curvature, and the damping for the next."""
    model, chosen, size = point.model, point.chosen, len(point.vector)
    longest = np.concatenate(
        [model.layout.longest_steps, _LONGEST_LINK_STEP * model.layout.link_spreads[chosen]]
    )
    stiffness = np.concatenate([model.layout.stiffness, LINKSTIFF * model.layout.link_spreads[chosen] ** -2])
    extra = np.zeros(size)

    def damped() -> Curvature:
        return Curvature(curvature.matrix + np.diag(damping * stiffness + extra), curvature.absorption)

    on = damped()
    for _ in range(3):
        excess = np.abs(on.newton_step(point.gradient)[:size]) / longest
        if excess.max() < 1.5:
            break
        extra += np.diag(on.root) ** 2 * np.maximum(excess - 1, 0)
        on = damped()
    history: list[tuple[Floats, Floats]] = []
    failures = 0
    while len(history) < STEPS and failures < 6:
        direction, weights = point.gradient.copy(), []
        for step, turn in reversed(history):
            weights.append(step @ direction / (step @ turn))
            direction -= weights[-1] * turn
        direction = on.newton_step(direction)
        for (step, turn), weight in zip(history, reversed(weights), strict=True):
            direction += step * (weight - turn @ direction / (step @ turn))
        if history and direction @ point.gradient < _SETTLED:
            break
        direction /= max(1.0, (np.abs(direction[:size]) / longest).max(), 3.0 ** (failures - 1))
        moved = _moved(point, direction)
        if not moved or moved.value < point.value:
            failures += 1
            damping = UP * damping + UP0
            on = damped()
            continue
        turn = point.gradient - moved.gradient
        turn[:size] += (damping * stiffness) * direction[:size]
        if direction @ turn > 0:
            history.append((direction, turn))
        else:
            failures += 1
        point = moved
    return point, damping / DOWN


def dead_log_odds(optimum: Optimum) -> Floats:
    """For each action of an activity reagent, the posterior log odds that it did nothing.

    That is the slab's density at no cut and no lift, after the data over before (Savage and Dickey).
    """
    point, curvature, layout = optimum.point, optimum.curvature, optimum.point.model.layout
    pairs = np.column_stack([np.arange(layout.size)[layout.slices[kind]] for kind in ("cut", "lift")])
    columns = curvature.divide(np.eye(len(point.vector))[:, pairs.ravel()])
    places = np.arange(pairs.size).reshape(-1, 2)

    def log_density(means: Floats, covariances: Floats) -> Floats:
        squares = (means * np.linalg.solve(covariances, means[:, :, None])[:, :, 0]).sum(axis=1)
        return np.asarray(-(squares + np.linalg.slogdet(covariances)[1]) / 2)

    after = log_density(point.vector[pairs], columns[pairs[:, :, None], places[:, None, :]])
    before = log_density(layout.centre[pairs], layout.covariance[pairs[:, :, None], pairs[:, None, :]])
    return np.asarray(after - before + math.log(PRIORS.dead / (1 - PRIORS.dead)))
