"""Continuous readings cut into a few ordered levels, keeping as much dependence as possible.

Each variable starts in many quantile bins, and the two neighbouring bins whose merging loses the least mutual
information with the other variables are merged until few are left. This is Hartemink's (2001) method, which
Sachs et al. (2005) used for their cytometry.
"""

import numpy as np
from scipy.special import xlogy

from planner.arrays import Floats

_MOST_BINS = 30
_ROWS_PER_BIN = 25


def discretise(rows: Floats, levels: int) -> Floats:
    """Each reading's level from 0 up; missing readings stay missing."""
    read = np.isfinite(rows)
    count = int(np.clip(len(rows) // _ROWS_PER_BIN, levels, _MOST_BINS))
    bins = np.zeros(rows.shape[::-1], np.int64)
    for column, readings, seen in zip(bins, rows.T, read.T, strict=True):
        if seen.any():
            edges = np.quantile(readings[seen], np.arange(1, count) / count, method="lower")
            column[seen] = np.unique(np.searchsorted(edges, readings[seen]), return_inverse=True)[1]

    # Tables of a variable's bins against every other's; row `count` of each holds the missing readings.
    bins[~read.T] = count
    width = count + 1
    tables = np.array([[np.bincount(a * width + b, minlength=width**2) for b in bins] for a in bins], float)
    tables = tables.reshape(len(bins), len(bins), width, width)[:, :, :count, :count]
    level = np.tile(np.arange(width), (len(bins), 1))
    for _ in range(count - levels):
        for variable, table in enumerate(tables):
            used = np.flatnonzero(table[variable].any(axis=1))
            if len(used) > levels:
                others = np.delete(table, variable, axis=0)[:, used]
                loss = _fit(others[:, :-1]) + _fit(others[:, 1:]) - _fit(others[:, :-1] + others[:, 1:])
                kept, merged = used[np.argmin(loss) :][:2]
                for side in (table, tables[:, variable].swapaxes(1, 2)):
                    side[:, kept] += side[:, merged]
                    side[:, merged] = 0
                level[variable, level[variable] == merged] = kept
    ranks = [np.unique(own[column], return_inverse=True)[1] for own, column in zip(level, bins, strict=True)]
    return np.where(read, np.column_stack(ranks), np.nan)


def _fit(tables: Floats) -> Floats:
    """For each bin, the log-likelihood of the other variables' bins given it."""
    totals = tables.sum(axis=2)
    return np.asarray(xlogy(tables, tables).sum(axis=(0, 2)) - xlogy(totals, totals).sum(axis=0))
