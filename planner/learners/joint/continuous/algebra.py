"""Small dense linear algebra for the compiled kernels, with failure as a result and not an exception."""

import numpy as np

from planner.arrays import Bools, Floats
from planner.compiled import compiled


@compiled
def cholesky(matrix: Floats, size: int) -> bool:
    """Overwrite the lower triangle of the leading block with its factor, if it is positive definite."""
    for i in range(size):
        for j in range(i + 1):
            total = matrix[i, j]
            for k in range(j):
                total -= matrix[i, k] * matrix[j, k]
            if i > j:
                matrix[i, j] = total / matrix[j, j]
            elif total > 0:
                matrix[i, i] = np.sqrt(total)
            else:
                return False
    return True


@compiled
def solve_lower(factor: Floats, vector: Floats, size: int) -> None:
    for i in range(size):
        total = vector[i]
        for k in range(i):
            total -= factor[i, k] * vector[k]
        vector[i] = total / factor[i, i]


@compiled
def solve_upper(factor: Floats, vector: Floats, size: int) -> None:
    for i in range(size - 1, -1, -1):
        vector[i] /= factor[i, i]
        for k in range(i):
            vector[k] -= factor[i, k] * vector[i]


@compiled
def invert_sites(matrices: Floats, filled: Bools, determinants: Floats) -> bool:
    """Invert [row, column, site] in place, skipping entries not `filled`; say if all pivots were positive.

    Gauss-Jordan needs no pivoting here: I - J has positive principal minors wherever loops settle.
    """
    size, sites = matrices.shape[0], matrices.shape[2]
    factor = np.empty(sites)
    lowest = 1.0
    for s in range(sites):
        determinants[s] = 1.0
    for p in range(size):
        for s in range(sites):
            lowest = min(lowest, matrices[p, p, s])
            determinants[s] *= matrices[p, p, s]
            factor[s] = 1 / matrices[p, p, s]
            matrices[p, p, s] = 1.0
        filled[p, p] = True
        for j in range(size):
            if filled[p, j]:
                for s in range(sites):
                    matrices[p, j, s] *= factor[s]
        for i in range(size):
            if i != p and filled[i, p]:
                for s in range(sites):
                    factor[s] = matrices[i, p, s]
                    matrices[i, p, s] = 0.0
                for j in range(size):
                    if filled[p, j]:
                        filled[i, j] = True
                        row, pivot_row = matrices[i, j], matrices[p, j]
                        for s in range(sites):
                            row[s] -= factor[s] * pivot_row[s]
    return lowest > 1e-9
