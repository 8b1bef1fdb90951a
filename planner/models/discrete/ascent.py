"""The most probable tables under a likelihood that has no closed form.

Limited-memory BFGS (Nocedal, Mathematics of Computation 35, 1980) on the logits of all rows. The search fits
thousands of loops and discards most, so this version starts from the curvature that counting would give and
stops as soon as a fit cannot catch up with a better one.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints

_CONVERGED = 0.05
_MOST_EVALUATIONS = 60
_LONGEST_STEP = 1.5
_MEMORY = 8

Likelihood = Callable[[Floats, Floats], float]
"""Takes flat tables, and an array to which it adds its slope."""


class Point(NamedTuple):
    value: float
    shares: Floats
    gradient: Floats


def ascend(
    likelihood: Likelihood, exponents: Floats, start: Floats, row_of: Ints, cells: Floats, hopeless: float
) -> tuple[Point, float]:
    """Maximise the log likelihood plus `exponents` times the log of the tables.

    `cells` says, for each entry, about how many cells inform its row. The ascent gives up once it is clear
    that it will end below `hopeless`, and then also returns about how much it might still have gained.
    """

    def evaluate(unscaled: Floats) -> Point:
        shares, slope = unscaled / np.bincount(row_of, unscaled)[row_of], np.zeros(len(unscaled))
        value = likelihood(shares, slope) + exponents @ np.log(shares)
        pull = shares * slope + exponents
        return Point(float(value), shares, pull - shares * np.bincount(row_of, pull)[row_of])

    at, history = evaluate(start), deque[tuple[Floats, Floats, float]](maxlen=_MEMORY)
    step = None
    for _ in range(_MOST_EVALUATIONS):
        if step is None:
            step = _direction(at.gradient, history, 1 / (cells * at.shares))
            promised = float(step @ at.gradient)
            if promised < _CONVERGED:
                break
            if at.value + 2 * promised + 3 < hopeless:
                return at, 2 * promised + 3
            step *= min(1.0, _LONGEST_STEP / np.abs(step).max())
        trial = evaluate(at.shares * np.exp(step))
        if trial.value > at.value:
            change = at.gradient - trial.gradient
            if (curvature := float(step @ change)) > 0:
                history.append((step, change, curvature))
            at, step = trial, None
        elif step @ at.gradient < _CONVERGED:
            break
        else:
            step = 0.3 * step
    return at, 0.0


def _direction(gradient: Floats, history: deque[tuple[Floats, Floats, float]], scale: Floats) -> Floats:
    amounts = []
    for step, change, curvature in reversed(history):
        amounts.append(float(step @ gradient) / curvature)
        gradient = gradient - amounts[-1] * change
    direction = scale * gradient
    for step, change, curvature in history:
        direction += (amounts.pop() - float(change @ direction) / curvature) * step
    return direction
