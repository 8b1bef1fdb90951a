"""Heavy-tailed noise.

A Gaussian likelihood rewards curved loops for reshaping heavy-tailed residuals into Gaussian ones, which
gives false 2-cycles and distorts true ones. Treating the residuals as Student-t takes that reward away.
"""

import math

import numpy as np

from planner.arrays import Floats, Ints
from planner.learners.joint.continuous.moments import Moments


class Residuals:
    """One equation's residuals in the cells that no knock-down touched, and their Student-t scale."""

    def __init__(
        self, moments: Moments, variable: int, columns: Ints, weights: Floats, freedom: float
    ) -> None:
        usual = (moments.exposure.passed[:, variable] == 1) & (moments.exposure.noise[:, variable] == 1)
        self.freedom, self.row_worth = freedom, moments.row_worth
        self.count = float(moments.cell_counts[usual].sum())
        self.rows = moments.deviations_by_column[columns]
        if not usual.all():
            self.rows = self.rows[:, usual[moments.cells.well_of_row]]
        self.squares = np.square(weights.astype(np.float32) @ self.rows)
        self.variance = float(self.squares.sum()) / max(1, len(self.squares))
        self.scale = self.variance * (freedom - 2) / freedom
        for _ in range(2 if self.variance else 0):
            shares = self.squares / (self.squares + np.float32(freedom * self.scale))
            slope = float((shares * (1 - shares)).mean()) + 1e-9
            self.scale *= math.exp(np.clip((float(shares.mean()) - 1 / (freedom + 1)) / slope, -2, 2))

    def gain(self) -> float:
        """How much better Student-t noise fits than Gaussian noise does, if at all."""
        if not self.variance:
            return 0.0
        freedom, width = self.freedom, self.freedom * self.scale
        constant = math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2) - 0.5 * math.log(math.pi * width)
        student = constant - (freedom + 1) / 2 * float(np.log(1 + self.squares / np.float32(width)).mean())
        return max(0.0, student + 0.5 * math.log(2 * math.pi * math.e * self.variance)) * self.count

    def reweighting(self) -> Floats | float:
        """The change to the equation's Gram matrix that makes a Gaussian fit one EM step for Student-t."""
        if not self.gain():
            return 0.0
        weights = 1 / (self.squares + np.float32(self.freedom * self.scale))
        weights *= self.squares.sum() / (weights @ self.squares)
        return np.asarray(self.row_worth * ((self.rows * (weights - 1)) @ self.rows.T), dtype=float)
