"""Conditional independence tests on readings that are compared only within their own unit.

A unit is a well of cells, or a set of replicate bulk wells, so what shifts a whole well or a whole batch
is never dependence. Continuous readings get Fisher's test of a partial correlation. Discrete ones get
Pillai's trace between the states' indicators, summed over the states of the conditioning set; in a single
unit that is Pearson's chi-square. Each test uses the rows that have all of its variables.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import logsumexp

from planner.arrays import Bools, Floats, Ints
from planner.compiled import compiled

NOBODY = -1
"""Pads a conditioning set. It indexes a last column that is constant and never missing."""

_CHUNK = 1000
_COLLINEAR = 1e-6
_LEAST_ROWS = 4
_LEAST_CELLS_IN_A_STATE = 2.0
_MOST_CELLS_IN_A_TABLE = 50_000
# In units of the smallest effect that matters: misfit that counts as none, and three sizes of dependence.
_NEGLIGIBLE = 0.2
_REAL = np.array([0.5, 1.25, 3.0])


@dataclass(frozen=True, eq=False)
class Associations:
    """Chi-square statistics; `rows` is 0 where nothing could be tested, and `sign` where there is none."""

    statistic: Floats
    df: Floats
    rows: Floats
    sign: Floats

    @classmethod
    def join(cls, parts: list[Associations]) -> Associations:
        return cls(
            *np.concatenate([(part.statistic, part.df, part.rows, part.sign) for part in parts], axis=1)
        )

    def evidence(self, floor: float) -> Floats:
        """Log-odds of dependence against none worth the name. Few rows give little either way."""
        df = np.maximum(self.df, 1)
        spread = 1 + np.square(floor * np.append(_NEGLIGIBLE, _REAL))[:, None] * self.rows / df
        fit = -0.5 * (df * np.log(spread) + self.statistic / spread)
        return np.where(self.rows > 0, logsumexp(fit[1:], axis=0, b=1 / len(_REAL)) - fit[0], 0.0)

    def size(self, errors: float = 0.0) -> Floats:
        """On the scale of a correlation, plus some standard errors."""
        beyond_chance = np.sqrt(np.maximum(self.statistic - self.df + 1, 0))
        size = (beyond_chance + errors * np.maximum(self.df, 1) ** 0.25) / np.sqrt(np.maximum(self.rows, 1))
        return np.where(self.rows > 0, size, np.nan)


class Tester(Protocol):
    def __call__(self, questions: Ints) -> Associations:
        """Each row holds x, y and then the conditioning set."""


class PartialCorrelations:
    def __init__(self, values: Floats, units: Ints) -> None:
        values = np.pad(values, ((0, 0), (0, 1)))
        seen = np.isfinite(values)
        sums, counts = np.zeros((2, units.max(initial=0) + 1, values.shape[1]))
        np.add.at(sums, units, np.where(seen, values, 0.0))
        np.add.at(counts, units, seen.astype(float))
        centred = np.where(seen, values - (sums / np.maximum(counts, 1))[units], 0.0)
        spread = np.sqrt(np.square(centred).sum(axis=0))
        varies = spread > 1e-9 * np.abs(np.where(seen, values, 0.0)).max(axis=0, initial=0)
        centred /= np.where(varies, spread, np.inf)
        self._patterns: Bools
        self._patterns, pattern = np.unique(seen & (counts[units] > 1), axis=0, return_inverse=True)
        self._scatter = np.zeros((len(self._patterns), values.shape[1] ** 2))
        for number in range(len(self._patterns)):
            rows = centred[pattern == number]
            self._scatter[number] = (rows.T @ rows).ravel()
        self._df = np.bincount(pattern, 1 - 1 / np.bincount(units)[units], len(self._patterns))

    def __call__(self, questions: Ints) -> Associations:
        correlation, rows = np.zeros((2, len(questions)))
        for start in range(0, len(questions), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            correlation[chunk], rows[chunk] = self._correlate(questions[chunk])
        return Associations(
            np.arctanh(correlation) ** 2 * rows, np.ones(len(rows)), rows, np.sign(correlation)
        )

    def _correlate(self, questions: Ints) -> tuple[Floats, Floats]:
        usable = self._patterns[:, questions].all(axis=2).T.astype(float)
        width = self._patterns.shape[1]
        cells = questions[:, :, None] % width * width + questions[:, None, :] % width
        scatter = np.take_along_axis(usable @ self._scatter, cells.reshape(len(cells), -1), axis=1)
        scatter = scatter.reshape(cells.shape)
        total = scatter.diagonal(axis1=1, axis2=2).copy()
        for given in range(2, questions.shape[1]):
            pivot = scatter[:, given, given]
            pivot = np.where(pivot > _COLLINEAR * total[:, given], pivot, np.inf)
            scatter -= scatter[:, :, given, None] * scatter[:, None, given, :] / pivot[:, None, None]
        left = scatter.diagonal(axis1=1, axis2=2)[:, :2]
        rows = usable @ self._df - (questions != NOBODY).sum(axis=1)
        testable = (left > _COLLINEAR * total[:, :2]).all(axis=1) & (rows >= _LEAST_ROWS)
        correlation = scatter[:, 0, 1] / np.sqrt(np.where(testable, left.prod(axis=1), np.inf))
        testable &= 1 - correlation**2 > _COLLINEAR
        return np.where(testable, correlation, 0.0), np.where(testable, rows, 0.0)


class Contingencies:
    """`values` are the numbers of states, and `weights` the cells that each row stands for."""

    def __init__(self, values: Floats, units: Ints, weights: Floats) -> None:
        order = np.argsort(units, kind="stable")
        self._columns = np.ascontiguousarray(
            np.pad(np.nan_to_num(values[order], nan=-1), ((0, 0), (0, 1))).T, np.int64
        )
        self._ends = np.cumsum(np.unique(units, return_counts=True)[1])
        self._weights = weights[order].astype(float)

    def __call__(self, questions: Ints) -> Associations:
        states = np.maximum(self._columns.max(axis=1, initial=0) + 1, 1)
        statistic, df, rows = _pillai(self._columns, states, self._ends, self._weights, questions)
        return Associations(statistic, df, np.where(df > 0, rows, 0.0), np.zeros(len(rows)))


@compiled
def _pillai(columns: Ints, states: Ints, ends: Ints, weights: Floats, questions: Ints) -> Floats:
    results = np.zeros((3, len(questions)))
    cell = np.empty(columns.shape[1], np.int64)
    for number in range(len(questions)):
        cell[:] = 0
        cells = 1
        for variable in questions[number, ::-1]:
            column, width = columns[variable], states[variable]
            for row in range(0 if variable == NOBODY else len(cell)):
                cell[row] = -1 if cell[row] < 0 or column[row] < 0 else cell[row] * width + column[row]
            cells *= width
        if cells > _MOST_CELLS_IN_A_TABLE:
            continue
        across, down = states[questions[number, 0]], states[questions[number, 1]]
        strata = cells // (across * down)
        counts, margins = np.zeros(cells), np.zeros(across + down)
        scatter, freedom = np.zeros((strata, across + down, across + down)), np.zeros(strata)
        start = 0
        for end in ends:
            for row in range(start, end):
                if cell[row] >= 0:
                    counts[cell[row]] += weights[row]
            for stratum in range(strata):
                total = 0.0
                for k in range(across * down):
                    total += counts[stratum * across * down + k]
                if total > 1:
                    margins[:] = 0
                    for y in range(down):
                        for x in range(across):
                            count = counts[(stratum * down + y) * across + x]
                            margins[x] += count
                            margins[across + y] += count
                            scatter[stratum, across + y, x] += count
                    for a in range(across + down):
                        scatter[stratum, a, a] += margins[a]
                        for b in range(a + 1):
                            scatter[stratum, a, b] -= margins[a] * margins[b] / total
                    freedom[stratum] += total - 1
            counts[:] = 0
            start = end
        for stratum in range(strata):
            trace, df = _whitened_trace(scatter[stratum], across)
            results[0, number] += freedom[stratum] * trace
            results[1, number] += df
            results[2, number] += freedom[stratum]
    return results


@compiled
def _whitened_trace(scatter: Floats, across: int) -> tuple[float, int]:
    """The sum of squared canonical correlations, from a lower triangle, leaving out the rarest states."""
    size = len(scatter)
    for a in range(size):
        for b in range(a):
            scatter[b, a] = scatter[a, b]
    kept = np.zeros(size, np.bool_)
    for pivot in range(size):
        kept[pivot] = scatter[pivot, pivot] >= _LEAST_CELLS_IN_A_STATE / 2
        for other in range(pivot + 1, (across if pivot < across else size) if kept[pivot] else 0):
            share = scatter[other, pivot] / scatter[pivot, pivot]
            for k in range(size):
                scatter[other, k] -= share * scatter[pivot, k]
            for k in range(size):
                scatter[k, other] -= share * scatter[k, pivot]
    trace, df = 0.0, 0
    for x in range(across):
        for y in range(across, size):
            if kept[x] and kept[y]:
                trace += scatter[x, y] ** 2 / (scatter[x, x] * scatter[y, y])
                df += 1
    return trace, df
