"""The log score of one variable given a set of parents.

Discrete families have the marginal likelihood under a Dirichlet prior: uniform on every row of the table
(K2), or a fixed number of imagined cells spread over it (BDeu). Continuous ones have the Gaussian likelihood.
Each parent costs a further `charge`.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Bools, Floats, Ints
from planner.compiled import compiled

_LARGEST_TABLE = 2**16
_LEAST_VARIANCE = 1e-9


class Families(NamedTuple):
    """Variable v acts as a parent through column v, and is explained in column `reading[v]`.

    It is explained on the rows of its `subset`. For discrete data, `totals[subset]` weighs the rows of `columns`.
    For continuous data there are no `states`, and it is the columns' flattened Gram matrix, on `df[subset]`
    degrees of freedom.
    """

    reading: Ints
    subset: Ints
    totals: Floats
    df: Floats
    columns: NDArray[np.uint16]
    states: Ints
    imagined_cells: float
    charge: float

    @classmethod
    def discrete(
        cls, table: Floats, reading: Ints, counted: Floats, charge: float, imagined_cells: float = 0.0
    ) -> "Families":
        """`counted[v]` weighs the rows that explain v. Without `imagined_cells` the prior is uniform."""
        subset, weights = _distinct(counted)
        labels = (table - table.min(axis=0, initial=0)).astype(np.uint16)
        for column in labels.T:
            column[:] = (np.cumsum(np.bincount(column) > 0) - 1)[column]
        merged, rows = _distinct(labels)
        totals = np.array([np.bincount(merged, weight, len(rows)) for weight in weights], dtype=float)
        states = rows.max(axis=0, initial=0).astype(np.int64) + 1
        return cls(reading, subset, totals, totals.sum(axis=1), rows.T.copy(), states, imagined_cells, charge)

    @classmethod
    def gaussian(cls, table: Floats, reading: Ints, counted: Floats, charge: float) -> "Families":
        """`table` is centred, and `counted[v]` holds the degrees of freedom that each row lends to v."""
        subset, weights = _distinct(counted)
        norms = np.linalg.norm(table, axis=0)
        table = table / np.where(norms > 0, norms, 1)
        grams = np.array([(rows.T @ rows).ravel() for rows in (table[weight > 0] for weight in weights)])
        no_columns = np.empty((table.shape[1], 0), np.uint16)
        return cls(
            reading, subset, grams, weights.sum(axis=1), no_columns, np.empty(0, np.int64), 0.0, charge
        )

    def slopes(self, child: int, parents: list[int]) -> Floats:
        """The regression of a continuous `child` on its `parents`."""
        gram = self.totals[self.subset[child]].reshape(len(self.columns), -1)
        return np.asarray(np.linalg.pinv(gram[np.ix_(parents, parents)]) @ gram[parents, self.reading[child]])


def _distinct(table: np.ndarray) -> tuple[Ints, np.ndarray]:
    """Each row's number among the distinct rows, and those rows."""
    numbers: dict[bytes, int] = {}
    number = np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in table], dtype=np.int64)
    return number, table[np.unique(number, return_index=True)[1]]


@compiled
def family_score(families: Families, child: int, is_parent: Bools) -> float:
    members = np.empty(len(is_parent) + 1, np.int64)
    count = 0
    for variable in range(len(is_parent)):
        members[count] = variable
        count += is_parent[variable]
    members[count] = families.reading[child]
    subset = families.subset[child]
    if len(families.states):
        fit = _dirichlet(families, families.totals[subset], members[: count + 1])
    else:
        fit = _gaussian(
            families.totals[subset], len(families.columns), families.df[subset], members[: count + 1]
        )
    return fit - families.charge * count


@compiled
def _dirichlet(families: Families, weights: Floats, members: Ints) -> float:
    size = 1
    for member in members:
        size *= families.states[member]
        if size > _LARGEST_TABLE:
            return -np.inf
    cell = np.zeros(len(weights), np.uint16)
    for member in members:
        column, states = families.columns[member], np.uint16(families.states[member])
        for row in range(len(cell)):
            cell[row] = cell[row] * states + column[row]
    counts = np.zeros(size)
    for row in range(len(cell)):
        counts[cell[row]] += weights[row]
    width = families.states[members[-1]]
    prior = families.imagined_cells / size if families.imagined_cells else 1.0
    score, empty_cell, empty_row = 0.0, math.lgamma(prior), math.lgamma(prior * width)
    for start in range(0, size, width):
        total = 0.0
        for count in counts[start : start + width]:
            if count > 0:
                total += count
                score += math.lgamma(prior + count) - empty_cell
        if total > 0:
            score += empty_row - math.lgamma(prior * width + total)
    return score


@compiled
def _gaussian(gram: Floats, width: int, df: float, members: Ints) -> float:
    """The last pivot of the Cholesky factor is the residual sum of squares."""
    size, pivot = len(members), 1.0
    if size > 1 and 3 * size > df:
        return -np.inf
    factor = np.empty((size, size))
    for i in range(size):
        for j in range(i + 1):
            pivot = gram[members[i] * width + members[j]]
            for k in range(j):
                pivot -= factor[i, k] * factor[j, k]
            factor[i, j] = pivot / factor[j, j] if j < i else math.sqrt(max(pivot, _LEAST_VARIANCE))
    return -0.5 * df * math.log(max(pivot, _LEAST_VARIANCE))
