"""Heavy-tailed noise.

A Gaussian likelihood rewards curved loops for reshaping heavy-tailed residuals into Gaussian ones, which
gives false 2-cycles. Scoring the residuals as Student-t takes that reward away.
"""

import math

import numpy as np

from planner.arrays import Floats, Ints
from planner.learners.joint.continuous.moments import Moments


def tail_gain(moments: Moments, variable: int, columns: Ints, weights: Floats, freedom: float) -> float:
    """How much better Student-t noise fits the cells' residuals than Gaussian noise does, if at all."""
    usual = (moments.exposure.passed[:, variable] == 1) & (moments.exposure.noise[:, variable] == 1)
    residuals = weights.astype(np.float32) @ moments.deviations_by_column[columns]
    squares = np.square(residuals if usual.all() else residuals[usual[moments.cells.well_of_row]])
    if not len(squares) or (variance := float(squares.mean())) <= 0:
        return 0.0
    scale = variance * max(freedom - 2, 1) / freedom
    for _ in range(2):
        shares = squares / (squares + np.float32(freedom * scale))
        slope = float((shares * (1 - shares)).mean()) + 1e-9
        scale *= math.exp(np.clip((float(shares.mean()) - 1 / (freedom + 1)) / slope, -2, 2))
    constant = (
        math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2) - 0.5 * math.log(freedom * math.pi * scale)
    )
    student = constant - (freedom + 1) / 2 * float(np.log(1 + squares / np.float32(freedom * scale)).mean())
    gaussian = -0.5 * math.log(2 * math.pi * math.e * variance)
    return max(0.0, student - gaussian) * float(moments.cell_counts[usual].sum())
