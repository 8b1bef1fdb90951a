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
from planner.learners.dag.counting import count_by_bits, count_by_rows

_LARGEST_TABLE = 2**16
_LARGEST_TABLE_BY_BITS = 128
_LEAST_VARIANCE = 1e-9


class Families(NamedTuple):
    """Variable v acts as a parent through column v, and is explained in column `reading[v]`.

    It is explained on the rows of its `subset`. For discrete data, `totals[subset]` weighs the rows of
    `columns`; where all weights are 0 or 1, `bits` has a bit for each row, first for each subset, then for
    each state of each column from `first_bits[column]` on. For continuous data there are no `states`, and
    `totals[subset]` is the columns' flattened Gram matrix, on `df[subset]` degrees of freedom.
    """

    reading: Ints
    subset: Ints
    totals: Floats
    df: Floats
    charge: float
    imagined_cells: float = 0.0
    columns: NDArray[np.uint16] = np.empty((0, 0), np.uint16)
    states: Ints = np.empty(0, np.int64)
    bits: NDArray[np.uint64] = np.empty((0, 0), np.uint64)
    first_bits: Ints = np.empty(0, np.int64)

    @classmethod
    def discrete(
        cls, table: Floats, reading: Ints, counted: Floats, charge: float, imagined_cells: float = 0.0
    ) -> Families:
        """`counted[v]` weighs the rows that explain v. Without `imagined_cells` the prior is uniform."""
        subset, weights = _distinct(counted)
        columns = (table.astype(np.int16) - np.int16(table.min(initial=0))).T.astype(np.uint16, order="C")
        for column in columns:
            if not (seen := np.bincount(column) > 0).all():
                column[:] = (np.cumsum(seen) - 1)[column]
        states = columns.max(axis=1, initial=0).astype(np.int64) + 1
        families = cls(reading, subset, weights, weights.sum(axis=1), charge, imagined_cells, columns, states)
        if np.isin(weights, (0, 1)).all():
            marks = [
                weights > 0,
                *(c == np.arange(k, dtype=c.dtype)[:, None] for c, k in zip(columns, states, strict=True)),
            ]
            bits = np.pad(np.packbits(np.vstack(marks), axis=1), [(0, 0), (0, -len(table) % 64 // 8)])
            return families._replace(
                bits=bits.view(np.uint64), first_bits=len(weights) + states.cumsum() - states
            )
        merged, rows = _distinct(columns.T)
        totals = np.array([np.bincount(merged, weight) for weight in weights], dtype=float)
        return families._replace(totals=totals, columns=rows.T.copy())

    @classmethod
    def gaussian(cls, table: Floats, reading: Ints, counted: Floats, charge: float) -> Families:
        """`table` is centred, and `counted[v]` holds the degrees of freedom that each row lends to v."""
        subset, weights = _distinct(counted)
        norms = np.linalg.norm(table, axis=0)
        table = table / np.where(norms > 0, norms, 1)
        grams = np.array([(rows.T @ rows).ravel() for rows in (table[weight > 0] for weight in weights)])
        return cls(reading, subset, grams, weights.sum(axis=1), charge)

    def slopes(self, child: int, parents: list[int]) -> Floats:
        """The regression of a continuous `child` on its `parents`."""
        gram = self.totals[self.subset[child]].reshape(math.isqrt(self.totals.shape[1]), -1)
        return np.asarray(np.linalg.pinv(gram[np.ix_(parents, parents)]) @ gram[parents, self.reading[child]])


def _distinct(table: np.ndarray) -> tuple[Ints, np.ndarray]:
    """Each row's number among the distinct rows, and those rows."""
    if (table == table[:1]).all():
        return np.zeros(len(table), np.int64), table[:1].copy()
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
    subset, members = families.subset[child], members[: count + 1]
    if len(families.states):
        return _dirichlet(families, subset, members) - families.charge * count
    return _gaussian(families.totals[subset], families.df[subset], members) - families.charge * count


@compiled
def _dirichlet(families: Families, subset: int, members: Ints) -> float:
    size = 1
    for member in members:
        size *= families.states[member]
        if size > _LARGEST_TABLE:
            return -np.inf
    counts = np.zeros(size)
    if len(families.bits) and size <= _LARGEST_TABLE_BY_BITS:
        count_by_bits(families.bits, subset, families.first_bits, families.states, members, counts)
    else:
        count_by_rows(families.columns, families.totals[subset], families.states, members, counts)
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
def _gaussian(gram: Floats, df: float, members: Ints) -> float:
    """The last pivot of the Cholesky factor is the residual sum of squares."""
    size, width, pivot = len(members), round(math.sqrt(len(gram))), 1.0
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
