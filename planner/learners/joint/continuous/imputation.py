"""Missing readings are drawn from their distribution given the rest of the row.

Filling in conditional means would make variables look more tightly linked than they are. The first draws
come from an unconstrained covariance, and later ones from the fitted network.
"""

import numpy as np

from planner.arrays import Bools, Floats

_ROUNDS = 12


def impute_from_covariance(rows: Floats, missing: Bools, layout: Floats) -> Floats:
    """Stochastic EM for a Gaussian whose mean is additive in the columns of `layout`."""
    rng = np.random.default_rng(0)
    seen = np.maximum((~missing).sum(axis=0), 1)
    centre = np.nansum(rows, axis=0) / seen
    unit = np.sqrt(np.nansum((rows - centre) ** 2, axis=0) / seen) + 1e-300
    values = np.where(missing, 0.0, (rows - centre) / unit)
    solver = np.linalg.solve(layout.T @ layout + np.eye(layout.shape[1]), layout.T)
    for _ in range(_ROUNDS):
        expected = layout @ (solver @ values)
        deviations = values - expected
        covariance = (deviations.T @ deviations + 3 * np.eye(len(unit))) / len(rows)
        values = redraw(values, missing, expected, np.linalg.inv(covariance), rng)
    return np.where(missing, values * unit + centre, rows)


def redraw(
    rows: Floats, missing: Bools, expected: Floats, precision: Floats, rng: np.random.Generator
) -> Floats:
    """Two Gibbs sweeps over the missing readings."""
    deviations = rows - expected
    for j in np.tile(np.flatnonzero(missing.any(axis=0)), 2):
        gaps = np.flatnonzero(missing[:, j])
        noise = rng.standard_normal(len(gaps)) / np.sqrt(precision[j, j])
        deviations[gaps, j] += noise - deviations[gaps] @ precision[j] / precision[j, j]
    return np.where(missing, deviations + expected, rows)
