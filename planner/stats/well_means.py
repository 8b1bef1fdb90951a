"""Each well reduced to its means, and how far replicates scatter.

The well is the replicate, not the cell. A well's mean varies by the sampling of its cells, which more cells
shrink, and by an offset of the whole well, which they do not. The offsets' variance comes from replicates;
since those are few, each variable's estimate is drawn towards the others' by as much as they agree (Smyth,
Stat. Appl. Genet. Mol. Biol. 3:3, 2004). Without replicates it is borrowed from what did not move.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import polygamma

from planner.arrays import Bools, Floats, Ints

_PRIOR_CELLS = 10
_FEW_PEERS = 6
_BORROWED_DF = 8.0
_LOWER_QUARTILE_OF_CHI_SQUARE = 0.1015
SD_PER_MAD = 1.4826
_ROWS_FOR_CORRELATION = 5000
_TINY = 1e-200


@dataclass(frozen=True, eq=False)
class Noise:
    """The `variance` of each well's means, good to `df` degrees of freedom for each feature.

    `spread` is the standard deviation of one row: a cell, or a bulk reading.
    """

    variance: Floats
    df: Floats
    spread: Floats
    borrowed: bool


@dataclass(frozen=True, eq=False)
class WellMeans:
    """Tables of wells by features; `means` is NaN where a well has no reading.

    A feature is a continuous variable, or the share of cells in one state of a discrete one; `variable`
    numbers its variable. Wells with the same number in `sets` are replicates, and wells with the same number
    in `groups` are comparable. `cell_scatter` is the variance among a well's own cells, and `cell_variance`
    the same drawn towards that of all wells.
    """

    means: Floats
    cells: Floats
    cell_scatter: Floats
    cell_variance: Floats
    cell_correlation: Floats
    variable: Ints
    sets: Ints
    groups: Ints

    @classmethod
    def of(
        cls,
        wells: Sequence[Floats],
        conditions: Sequence[Hashable],
        groups: Sequence[Hashable] | None = None,
        states: Sequence[int] | None = None,
        weights: Floats | None = None,
    ) -> WellMeans:
        """Summarise one table of rows (at least one) for each well.

        `states` counts the states of each discrete variable; `weights` has the cells for each stacked row.
        """
        rows, variable = features_of(np.concatenate(wells), states)
        starts = np.cumsum([0, *map(len, wells[:-1])])
        counted = np.isfinite(rows) * (1.0 if weights is None else weights[:, None])
        rows = np.where(counted > 0, rows, 0.0)
        cells = np.add.reduceat(counted, starts)
        means = _ratio(np.add.reduceat(rows * counted, starts), cells)
        rows -= np.repeat(means, list(map(len, wells)), axis=0)
        squares, df = np.add.reduceat(rows**2 * counted, starts), np.maximum(cells - 1, 0)
        pooled = _ratio(squares.sum(axis=0), df.sum(axis=0))
        if states is not None:
            share = (np.sum(means * cells, axis=0) + 0.5) / (cells.sum(axis=0) + 1)
            pooled = np.where(pooled > 0, pooled, share * (1 - share))
        step = 1 if weights is not None else 1 + len(rows) // _ROWS_FOR_CORRELATION
        groups = [0] * len(wells) if groups is None else groups
        return cls(
            np.where(cells > 0, means, np.nan),
            cells,
            _ratio(squares, df),
            (squares + _PRIOR_CELLS * pooled) / (df + _PRIOR_CELLS),
            _correlation(rows[::step] * np.sqrt(counted[::step]), df.max(axis=1).sum() / step),
            variable,
            _numbered(list(zip(conditions, groups, strict=True))),
            _numbered(groups),
        )

    def take(self, wells: Ints) -> WellMeans:
        tables = self.means[wells], self.cells[wells], self.cell_scatter[wells], self.cell_variance[wells]
        return WellMeans(*tables, self.cell_correlation, self.variable, self.sets[wells], self.groups[wells])

    @cached_property
    def sampling(self) -> Floats:
        """The variance of each mean from the sampling of cells alone."""
        return _ratio(self.cell_variance, self.cells)

    @cached_property
    def seen(self) -> Bools:
        return self.cells > 0

    def totals(self, labels: Ints) -> tuple[Floats, Floats]:
        """For each well, the sum and the count of the means of the wells that share its label."""
        sums, counts = np.zeros((2, labels.max() + 1, self.means.shape[1]))
        np.add.at(sums, labels, np.where(self.seen, self.means, 0.0))
        np.add.at(counts, labels, self.seen.astype(float))
        return sums[labels], counts[labels]

    @cached_property
    def group_medians(self) -> Floats:
        """For each well, the median well of its group."""
        medians = np.empty_like(self.means)
        for group in np.unique(self.groups):
            medians[self.groups == group] = quantile(self.means[self.groups == group], 0.5)
        return medians

    @cached_property
    def robust_spread(self) -> Floats:
        """The standard deviation between the wells of a group, whatever they hold, ignoring extremes."""
        sizes = np.abs(self.means - self.group_medians)
        peers = self.totals(self.groups)[1]
        # The median of a few wells is one of them, or close to two, which would pass for little noise.
        sizes[(peers < _FEW_PEERS) & (peers % 2 == 1) & (sizes == 0)] = np.nan
        sizes *= np.where(peers == 2, np.sqrt(2), 1.0)
        return np.maximum(SD_PER_MAD * quantile(sizes, 0.5), quantile(sizes, 0.75) / 2)

    @cached_property
    def noise(self) -> Noise:
        sums, counts = self.totals(self.sets)
        share = np.where(self.seen, 1 - 1 / np.maximum(counts, 1), 0.0)
        df = share.sum(axis=0).round()
        scatter = _ratio(np.where(share > 0, (self.means - _ratio(sums, counts)) ** 2, 0).sum(axis=0), df)
        sampling, unit = self.sampling, self.cell_variance.mean(axis=0)
        single = unit == 0
        offsets, total_df = np.zeros_like(df), df.copy()
        known = np.where(single, df >= 3, (df[~single] > 0).any())

        if (shared := known & ~single).any():
            expected = _ratio((share * sampling).sum(axis=0), df)[shared]
            offsets[shared], total_df[shared] = _moderate(scatter[shared], expected, unit[shared], df[shared])
        if (unshared := ~known & ~single).any():
            offsets[unshared] = self._unmoved_variance(unshared, sampling, unit) * unit[unshared]
            total_df[unshared] = _BORROWED_DF
        offsets[known & single] = scatter[known & single]
        if (lone := ~known & single).any():
            offsets[lone] = np.nan_to_num(self.robust_spread[lone]) ** 2
            # The median absolute deviation has 37% of the standard deviation's efficiency.
            total_df[lone] = 0.37 * (self.seen[:, lone].sum(axis=0) - len(np.unique(self.groups)))
        variance = sampling + offsets
        return Noise(
            np.where(variance > _TINY, variance, np.nan),
            np.maximum(total_df, 0.5),
            np.sqrt(np.maximum(np.where(single, offsets, unit), _TINY)),
            borrowed=not known.any(),
        )

    def _unmoved_variance(self, features: Bools, sampling: Floats, unit: Floats) -> float:
        """The offsets' variance over the cells', if a quarter of the gaps to the typical well are noise."""
        scores = self.means[:, features] / np.sqrt(unit[features])
        oddness = np.abs(self.means - self.group_medians)[:, features] / np.sqrt(unit[features])
        order = np.lexsort((np.nan_to_num(oddness, nan=1.0).sum(axis=1), self.groups))
        typical = order[np.searchsorted(self.groups[order], self.groups)]
        halved = (scores - scores[typical])[typical != np.arange(len(scores))] ** 2 / 2
        if not np.isfinite(halved).any():
            return 0.0
        total = np.nanquantile(halved, 0.25) / _LOWER_QUARTILE_OF_CHI_SQUARE
        return max(0.0, float(total - np.mean(sampling[:, features] / unit[features])))


def features_of(rows: Floats, states: Sequence[int] | None) -> tuple[Floats, Ints]:
    """The rows with a column of 0 and 1 for each state of a discrete variable, and each column's variable."""
    if states is None:
        return rows, np.arange(rows.shape[1])
    variable = np.repeat(np.arange(rows.shape[1]), states)
    rows = rows[:, variable]
    return np.where(np.isnan(rows), np.nan, rows == np.concatenate([np.arange(k) for k in states])), variable


def first_features(variable: Ints) -> Ints:
    """Where each variable's features start."""
    return np.flatnonzero(np.diff(variable, prepend=-1))


def quantile(table: Floats, share: float) -> Floats:
    """The quantile of each column's readings, or NaN if it has none; far quicker than `nanquantile`."""
    ordered = np.sort(table, axis=0)
    place = share * np.maximum(np.isfinite(table).sum(axis=0) - 1, 0)
    below, columns = place.astype(int), np.arange(table.shape[1])
    low, high = ordered[below, columns], ordered[np.ceil(place).astype(int), columns]
    return np.asarray(low + (place - below) * (high - low))


def _moderate(scatter: Floats, sampling: Floats, unit: Floats, df: Floats) -> tuple[Floats, Floats]:
    """The offsets' variances, drawn towards their common ratio to the cells', and degrees of freedom."""
    common = max(0.0, float(np.average((scatter - sampling) / unit, weights=df)))
    tested = (df > 0) & (scatter > 0)
    prior_df = 2.0
    if tested.sum() > 2:
        surprise = np.log(scatter[tested] / (sampling + common * unit)[tested])
        disagreement = surprise.var(ddof=1) - polygamma(1, df[tested] / 2).mean()
        prior_df = float(np.clip(2 / max(disagreement, 1e-9), 2, 30))
    prior_df = min(prior_df, max(df.sum() / 2, 1.0))
    offsets = (df * (scatter - sampling) + prior_df * common * unit) / (df + prior_df)
    return np.maximum(offsets, 0.0), df + prior_df


def _correlation(deviations: Floats, df: float) -> Floats:
    """Between the columns, drawn towards none where the rows are few."""
    scaled = _ratio(deviations, np.linalg.norm(deviations, axis=0))
    correlation = scaled.T @ scaled * df / (df + deviations.shape[1])
    np.fill_diagonal(correlation, 1.0)
    return np.asarray(correlation)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    """`top / bottom`, and 0 where nothing was counted."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.inf))


def _numbered(labels: Sequence[Hashable]) -> Ints:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], dtype=np.int64)
