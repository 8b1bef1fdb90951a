"""How cells, wells and batches vary about a fitted network."""

from __future__ import annotations

import numpy as np
from scipy.linalg import orth
from scipy.special import chdtrc

from planner.arrays import Floats
from planner.learners.joint.continuous.mechanisms import Mechanisms
from planner.learners.joint.continuous.nuisances import (
    LEAST_WELL_VARIANCE,
)
from planner.learners.joint.continuous.tails import Residuals
from planner.search.moves import unordered

_DRIFT_ANYWHERE = 0.01
_DRIFT_HERE = 0.005
_FAR_NOISIER = 2.5
_TAILS = (3.0, 4.5, 8.0)
_TAIL_GAIN_PER_CELL = 0.004
_CELLS_FOR_SHAPE = 10


def drifting_variables(model: Mechanisms) -> tuple[bool, ...]:
    """Batches share an intercept only where nothing suggests that they differ, here or in other variables."""
    moments, cells = model.moments, model.moments.cells
    drops, freedoms = np.zeros((2, len(model.equations)))
    for j, (equation, baseline) in enumerate(zip(model.equations, moments.baselines, strict=True)):
        means = moments.weighted_means(j, equation.columns)
        pooled, separate = (
            orth(
                np.column_stack([own, *map(cells.given, moments.nuisances.shifts[j])])
                * baseline.root_weights[:, None]
            ).T
            @ means
            for own in (np.ones(len(means)), cells.group_columns)
        )
        # The misfit that one intercept would add, less what the slopes could take up again.
        added = separate.T @ separate - pooled.T @ pooled
        misfit = added @ equation.residual_weights
        gram = moments.grams((j,), [equation.columns]).sum(axis=0) + added
        gram += equation.variance * np.diag(moments.features.penalty[equation.columns])
        recovered = misfit[:-1] @ np.linalg.solve(gram[:-1, :-1], misfit[:-1])
        drops[j] = (equation.residual_weights @ misfit - recovered) / equation.variance
        freedoms[j] = len(separate) - len(pooled)
    testable = freedoms.max() == cells.group_columns.shape[1] - 1
    anywhere = chdtrc(max(freedoms.sum(), 1), drops.sum()) < _DRIFT_ANYWHERE
    return tuple(
        (
            cells.offsets.any(axis=0)
            | anywhere
            | (not testable)
            | (chdtrc(np.maximum(freedoms, 1), drops) < _DRIFT_HERE)
        ).tolist()
    )


def slope_variance(model: Mechanisms) -> float:
    """In a well where the model holds, the residuals at the two ends of an edge are uncorrelated."""
    moments, cells = model.moments, model.moments.cells
    edges = [(a, b) for a, b in model.edge_coefficients() if unordered(a, b) not in model.covariances]
    if not edges or cells.kept.max() < _CELLS_FOR_SHAPE:
        return 0.0
    residuals = np.column_stack(
        [moments.deviations[:, e.columns] @ e.residual_weights for e in model.equations]
    )
    sources, targets = np.array(edges).T
    products = residuals[:, sources] * residuals[:, targets]
    spreads = cells.well_means(residuals**2)
    scales = np.maximum(spreads[:, sources] * spreads[:, targets], 1e-12)
    excess = (cells.well_means(products) ** 2 - cells.well_means(products**2) / cells.kept[:, None]) / scales
    usual = moments.exposure.passed == 1
    counted = excess[usual[:, sources] & usual[:, targets] & (cells.kept >= _CELLS_FOR_SHAPE)[:, None]]
    return max(0.0, float(counted.mean() - counted.std() / np.sqrt(len(counted)))) if len(counted) else 0.0


def well_variances(model: Mechanisms) -> Floats:
    """The variables share one value, except for those that are far noisier."""
    moments, cells = model.moments, model.moments.cells
    old = moments.nuisances.well_variance
    if (cells.sizes - 1).sum() < len(cells.sizes):
        return old
    sampling, estimates, errors = np.mean(1 / cells.sizes), old.copy(), np.full(len(old), np.inf)
    for j, (equation, baseline) in enumerate(zip(model.equations, moments.baselines, strict=True)):
        means = moments.adjusted_means(j, equation.columns[:-1])
        gram = moments.grams((j,), [equation.columns]).sum(axis=0)[:-1, :-1]
        ridge = equation.variance * np.diag(moments.features.penalty[equation.columns[:-1]])
        spent = baseline.basis.shape[1] + np.trace(np.linalg.solve(gram + ridge, means.T @ means))
        if (freedom := np.count_nonzero(baseline.root_weights) - spent) >= 2:
            estimates[j] = (_well_residuals(model, j) ** 2).sum() / freedom / moments.well_precision(
                j, 1 / sampling
            ) - sampling
            errors[j] = np.sqrt(2 / freedom)
    shared = max(LEAST_WELL_VARIANCE, float(np.median(estimates)))
    return np.where(
        estimates + sampling > (sampling + shared) * (_FAR_NOISIER + 3 * errors), estimates, shared
    )


def _well_residuals(model: Mechanisms, variable: int) -> Floats:
    """In units of the standard deviation that the model gives them."""
    equation = model.equations[variable]
    residuals = model.moments.adjusted_means(variable, equation.columns) @ equation.residual_weights
    return np.asarray(residuals / np.sqrt(equation.variance * model.moments.well_worth))


def tail_freedom(model: Mechanisms) -> float | None:
    moments = model.moments
    if np.median(moments.cells.kept) < _CELLS_FOR_SHAPE:
        return None
    gains = [
        [
            Residuals(moments, j, e.columns, e.residual_weights, freedom).gain()
            for j, e in enumerate(model.equations)
        ]
        for freedom in _TAILS
    ]
    best = int(np.argmax(np.sum(gains, axis=1)))
    return _TAILS[best] if max(gains[best]) > 10 + _TAIL_GAIN_PER_CELL * moments.cell_counts.sum() else None
