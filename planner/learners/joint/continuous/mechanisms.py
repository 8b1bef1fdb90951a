"""A fitted model as a system of equations, and its steady state under any condition.

Cells are taken to be Gaussian about the steady state, which is exact for straight responses; curved ones are
averaged over that Gaussian.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats
from planner.learners.joint.continuous.moments import Moments
from planner.learners.joint.continuous.nuisances import Exposure
from planner.learners.joint.continuous.solver import Equation
from planner.records.condition import Condition
from planner.search.score import Pair

_MOST_STEPS = 15
_LONGEST_STEP = 2.0


class Steady(NamedTuple):
    """By condition: each variable's and column's mean, the columns' slopes, total effects and noise."""

    conditions: Sequence[Condition]
    exposure: Exposure
    means: Floats
    values: Floats
    slopes: Floats
    effects: Floats
    noise: Floats

    def covariance(self) -> Floats:
        return np.asarray(self.effects.transpose(0, 2, 1) @ self.noise @ self.effects)

    def variances(self) -> Floats:
        return np.asarray(((self.noise @ self.effects) * self.effects).sum(axis=1))


@dataclass(frozen=True, eq=False)
class Mechanisms:
    moments: Moments
    equations: Sequence[Equation]
    covariances: dict[Pair, float]

    def edge_coefficients(self) -> dict[Pair, Floats]:
        sources = self.moments.features.variable
        return {
            (parent, child): equation.coefficients[sources[equation.columns[:-1]] == parent]
            for child, equation in enumerate(self.equations)
            for parent in equation.parents
        }

    def baseline_design(self, variable: int, conditions: Sequence[Condition]) -> Floats:
        """[condition, group or shift]: a well of an average batch."""
        groups = self.moments.intercepts(variable).shape[1]
        shifts = [[reagent in c for reagent in self.moments.nuisances.shifts[variable]] for c in conditions]
        return np.hstack([np.full((len(conditions), groups), 1 / groups), np.array(shifts, dtype=float)])

    def baseline_coefficients(self, variable: int) -> Floats:
        equation, moments = self.equations[variable], self.moments
        residuals = moments.weighted_means(variable, equation.columns) @ equation.residual_weights
        return moments.baselines[variable].solver @ residuals

    def constant(self, variable: int, conditions: Sequence[Condition], exposure: Exposure) -> Floats:
        """What a variable's equation adds to its responses."""
        fitted = self.baseline_design(variable, conditions) @ self.baseline_coefficients(variable)
        return np.where(exposure.passed[:, variable] > 0, fitted, exposure.level[:, variable])

    def response(self, variable: int, values: Floats, exposure: Exposure) -> Floats:
        equation = self.equations[variable]
        return exposure.passed[:, variable] * (values[:, equation.columns[:-1]] @ equation.coefficients)

    def residual_slopes(self, variables: Sequence[int], slopes: Floats, exposure: Exposure) -> Floats:
        """[condition, source, variable]: the columns of I - J."""
        features = self.moments.features
        columns = np.zeros((len(slopes), len(self.equations), len(variables)))
        for a, j in enumerate(variables):
            equation = self.equations[j]
            if equation.parents:
                inputs = equation.columns[:-1]
                terms = slopes[:, inputs] * equation.coefficients * exposure.passed[:, j, None]
                firsts = np.searchsorted(inputs, features.starts[list(equation.parents)])
                columns[:, list(equation.parents), a] = -np.add.reduceat(terms, firsts, axis=1)
            columns[:, j, a] = 1
        return columns

    def noise(self, variables: Sequence[int], exposure: Exposure) -> Floats:
        """[condition, variable, variable]: the residuals' covariance."""
        usual, live = self._usual_noise[np.ix_(variables, variables)], exposure.passed[:, variables] > 0
        noise = np.where(live[:, :, None] & live[:, None, :], usual, np.eye(len(variables)))
        scale = exposure.noise[:, variables]
        return np.asarray(noise * scale[:, :, None] * scale[:, None, :])

    def steady(self, conditions: Sequence[Condition]) -> Steady:
        features, everyone = self.moments.features, list(range(len(self.equations)))
        exposure = self.moments.nuisances.exposure(conditions)
        constants = np.column_stack([self.constant(j, conditions, exposure) for j in everyone])
        noise = self.noise(everyone, exposure)
        means, spreads = np.zeros_like(constants), np.ones_like(constants)
        for _ in range(_MOST_STEPS if features.curved else 1):
            values, slopes = features.averaged(means, spreads, exposure)
            effects = np.linalg.inv(self.residual_slopes(everyone, slopes, exposure)).astype(
                float, copy=False
            )
            gaps = constants + np.column_stack([self.response(j, values, exposure) for j in everyone]) - means
            step = (gaps[:, None, :] @ effects)[:, 0]
            if features.curved:
                step = step.clip(-_LONGEST_STEP, _LONGEST_STEP)
                spreads = np.sqrt(
                    Steady(conditions, exposure, means, values, slopes, effects, noise).variances()
                )
                spreads = np.minimum(spreads, 3.0)
            means = means + step
            if np.abs(step).max() < 2e-3:
                break
        return Steady(
            conditions, exposure, means, *features.averaged(means, spreads, exposure), effects, noise
        )

    @cached_property
    def _usual_noise(self) -> Floats:
        noise = np.diag([equation.variance for equation in self.equations])
        for (a, b), covariance in self.covariances.items():
            noise[a, b] = noise[b, a] = covariance
        return noise
