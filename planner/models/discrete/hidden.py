"""A hidden common cause of two variables, as an unobserved parent of both.

It is fitted by expectation-maximisation and has as many states as the larger of the two, so that it is never
a cheaper stand-in for an edge. Its evidence is the gain in likelihood less an Occam charge for each dimension
that the data can identify: the covariance that it adds is a matrix of low rank.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from planner.arrays import Floats, Ints
from planner.compiled import compiled
from planner.models.discrete.tables import Parents, Tables, log_evidence, normalised
from planner.search.score import Pair

Family = tuple[int, Parents]
_MOST_ROUNDS = 300
_CONVERGED = 0.02
_SMOOTHING = 0.05
_LEAST_CHARGE = 0.7
_HOPELESS = -15.0


@dataclass(frozen=True, eq=False)
class HiddenCause:
    """`given` has a [row, state, state of the cause] for each family, or none if the gain is only a bound."""

    families: tuple[Family, Family]
    gain: float
    shares: Floats
    given: tuple[Floats, ...]

    @classmethod
    def fit(cls, tables: Tables, families: tuple[Family, Family], regimes: int) -> HiddenCause:
        counts = [tables.counts(j, parents, regimes) for j, parents in families]
        causes = max(table.shape[1] for table in counts)
        plain = sum(map(_log_likelihood, counts))
        occams = [_occam(tables, *family, regimes) for family in families]
        free = [int(table.any(axis=1).sum()) * (table.shape[1] - 1) for table in counts]
        rank = min(causes - 1, *free)
        if rank == 0:
            return cls(families, 0.0, np.ones(1), ())
        charge = (
            rank * (sum(free) - rank) * max(sum(occams) / sum(free) - math.log(causes) / 2, _LEAST_CHARGE)
        )
        as_edge = (
            _occam(tables, j, (*parents, other), regimes) - occam
            for (j, parents), (other, _), occam in zip(families, families[::-1], occams, strict=True)
        )
        charge = max(charge, min(as_edge))

        first, second = _entries(tables, families, regimes)
        weights = tables.cells.weights[tables.cells.rows_of(tables.listed(regimes))]
        pairs, weights = _summed(first * counts[1].size + second, weights)
        first, second = np.divmod(pairs, counts[1].size)
        _, by_rows = _summed(
            first // counts[0].shape[1] * len(counts[1]) + second // counts[1].shape[1], weights
        )
        bound = float(xlogy(weights, weights).sum() - xlogy(by_rows, by_rows).sum()) - plain - charge
        if bound < _HOPELESS:
            return cls(families, bound, np.ones(1), ())

        simpler = int(free[1] < free[0])
        states = (first, second)[simpler] % counts[simpler].shape[1]
        belief = normalised(0.3 / causes + (states[:, None] == np.arange(causes)))
        shares, given = np.empty(causes), [np.empty((*table.shape, causes)) for table in counts]
        likelihood = _maximise(first, second, weights, belief, shares, given[0], given[1])
        return cls(families, likelihood - plain - charge, shares, tuple(given))

    def log_ratios(self, tables: Tables) -> Floats:
        """For each cell, the log of its probability with the cause over that without."""
        if not self.given:
            return np.zeros(len(tables.cells.weights))
        entries = _entries(tables, self.families, tables.everywhere)
        first, second = (g.reshape(-1, len(self.shares))[e] for g, e in zip(self.given, entries, strict=True))
        ratios: Floats = (first * second) @ self.shares / (first @ self.shares) / (second @ self.shares)
        return np.log(ratios)


def joint_gain(gains: Mapping[Pair, float], ancestors: Sequence[int]) -> float:
    """The gain of several causes, leaving out those that might count some dependence twice.

    Gains add up if the pairs form a forest in which no variable is tied to two of its ancestors.
    """
    total, tied, tree = 0.0, set[int](), list(range(len(ancestors)))
    for a, b in sorted(gains, key=lambda pair: (-gains[pair], pair)):
        later = {j for j, other in ((a, b), (b, a)) if ancestors[j] >> other & 1}
        if tree[a] == tree[b] or later & tied:
            total += min(gains[a, b], 0.0)
        else:
            total, tied = total + gains[a, b], tied | later
            tree = [tree[a] if own == tree[b] else own for own in tree]
    return total


def _entries(tables: Tables, families: tuple[Family, Family], regimes: int) -> list[Ints]:
    cells = tables.cells.rows_of(tables.listed(regimes))
    return [
        tables.rows(j, parents, regimes)[0] * tables.sizes[j] + tables.cells.values[j].take(cells)
        for j, parents in families
    ]


def _summed(keys: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """The distinct keys and the weight of each; counting beats sorting unless the keys are sparse."""
    if keys.max() < 16 * len(keys):
        totals = np.bincount(keys, weights)
        return np.flatnonzero(totals), totals[totals > 0].astype(float)
    distinct, inverse = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(inverse, weights).astype(float)


def _occam(tables: Tables, child: int, parents: Parents, regimes: int) -> float:
    counts = tables.counts(child, parents, regimes)
    return _log_likelihood(counts) - log_evidence(counts, tables.priors[child])


def _log_likelihood(counts: Floats) -> float:
    totals = counts.sum(axis=1)
    return float(xlogy(counts, counts).sum() - xlogy(totals, totals).sum())


@compiled
def _maximise(
    first: Ints, second: Ints, weights: Floats, belief: Floats, shares: Floats, one: Floats, other: Floats
) -> float:
    """From `belief` [cell, cause], fill in the cause's `shares` and both tables; the log likelihood."""
    causes, likelihood = len(shares), -np.inf
    flat_one, flat_other = one.reshape(-1, causes), other.reshape(-1, causes)
    for _ in range(_MOST_ROUNDS):
        cells = 0.0
        for cause in range(causes):
            shares[cause] = 0.0
            for table, flat, entries in ((one, flat_one, first), (other, flat_other, second)):
                for entry in range(len(flat)):
                    flat[entry, cause] = _SMOOTHING
                for cell in range(len(weights)):
                    flat[entries[cell], cause] += weights[cell] * belief[cell, cause]
                for row in range(len(table)):
                    total = 0.0
                    for state in range(table.shape[1]):
                        total += table[row, state, cause]
                    for state in range(table.shape[1]):
                        table[row, state, cause] /= total
                    shares[cause] += total
                    cells += total
        for cause in range(causes):
            shares[cause] /= cells
        before, likelihood = likelihood, 0.0
        for cell in range(len(weights)):
            total = 0.0
            for cause in range(causes):
                belief[cell, cause] = (
                    shares[cause] * flat_one[first[cell], cause] * flat_other[second[cell], cause]
                )
                total += belief[cell, cause]
            for cause in range(causes):
                belief[cell, cause] /= total
            likelihood += weights[cell] * math.log(total)
        if likelihood < before + _CONVERGED:
            break
    return likelihood
