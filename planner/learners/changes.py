"""Whether a variable's distribution given some others differs between two conditions.

With nothing given this is the paper's test for descendants, and given a variable's parents its test for
children. The paper leaves the distance and the threshold open; here they are a p-value for which wells are
the replicates and only wells of one batch, block and time are compared. Discrete readings take Pearson's
statistic over the strata of what is given, divided by the excess scatter of wells (Rao and Scott, 1981).
Continuous ones take the level and the spread of a regression's residuals.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc, fdtrc

from planner.arrays import Floats, Ints
from planner.records.condition import Condition
from planner.records.measurements import Measurements
from planner.records.panel import Panel
from planner.stats.shifts import compare
from planner.stats.transform import choose_scales, rescale
from planner.stats.well_means import WellMeans

Family = tuple[int, Sequence[int]]
"""A variable, and those that are given."""

_SMALLEST_P = 1e-300


@dataclass(frozen=True, eq=False)
class Changes:
    """Tables of comparisons by families. `shift` is in standard deviations, and NaN for discrete readings."""

    p_values: Floats
    shift: Floats

    @property
    def surprise(self) -> Floats:
        return -np.log(np.maximum(self.p_values, _SMALLEST_P))


def on_scale(measurements: Measurements, panel: Panel) -> Measurements:
    """Continuous readings after the panel's transform."""
    if measurements.states is not None or not measurements:
        return measurements
    scales = choose_scales(measurements.rows_by_condition(), panel.transform)
    return measurements.with_wells(replace(w, values=rescale(w.values, scales)) for w in measurements.wells)


class Comparisons:
    """Each of `pairs` is a treated condition and its reference, both measured."""

    def __init__(self, measurements: Measurements, pairs: Sequence[tuple[Condition, Condition]]) -> None:
        self._data = measurements.under(*(condition for pair in pairs for condition in pair))
        wells = self._data.wells
        self._conditions = [well.condition for well in wells]
        self._treated, self._reference = (
            np.array([[condition == pair[side] for condition in self._conditions] for pair in pairs])
            for side in (0, 1)
        )
        self._groups = [well.group for well in wells]
        self._rows, self._weights = self._data.rows(), self._data.row_weights()
        self._well = np.repeat(np.arange(len(wells)), [len(well.values) for well in wells])
        states = [max(1, len(labels)) for labels in self._data.states] if self._data.states else None
        self._means = self._summary(self._rows, states)
        self._times = np.unique([well.time for well in wells], return_inverse=True)[1]
        groups = self._means.groups
        # Where two conditions never shared a batch, they are compared across batches, but at one time.
        self._apart = np.array(
            [
                set(groups[a]).isdisjoint(groups[b])
                for a, b in zip(self._treated, self._reference, strict=True)
            ]
        )

    def changes(self, families: Sequence[Family]) -> Changes:
        if self._data.states is None:
            return self._continuous(families)
        p_values = np.column_stack([self._discrete(*family) for family in families])
        return Changes(p_values, np.full_like(p_values, np.nan))

    def _summary(self, rows: Floats, states: Sequence[int] | None = None) -> WellMeans:
        tables = np.split(rows, np.flatnonzero(np.diff(self._well)) + 1)
        return WellMeans.of(tables, self._conditions, self._groups, states, self._weights)

    def _discrete(self, child: int, given: Sequence[int]) -> Floats:
        read = np.isfinite(self._rows[:, [child, *given]]).all(axis=1)
        means, stratum = self._means, np.zeros(read.sum(), np.int64)
        for parent in given:
            stratum = _numbered(
                stratum * (means.variable == parent).sum() + self._rows[read, parent].astype(int)
            )
        own = means.variable == child
        shape = means.sets.max() + 1, stratum.max(initial=0) + 1, own.sum()
        cell = np.ravel_multi_index(
            (means.sets[self._well[read]], stratum, self._rows[read, child].astype(int)), shape
        )
        counts = np.bincount(cell, self._weights[read], np.prod(shape)).reshape(shape)

        statistic, df = np.zeros((2, len(self._apart)))
        for k, sides in enumerate(zip(self._treated, self._reference, strict=True)):
            groups = means.groups * ~self._apart[k]
            for group in np.unique(groups[sides[0]]):
                tables = (
                    counts[np.unique(means.sets[side & (groups == group)])].sum(axis=0) for side in sides
                )
                more, more_df = _pearson(*tables)
                statistic[k], df[k] = statistic[k] + more, df[k] + more_df

        sampling = np.nansum(means.cell_variance[:, own] / np.where(means.seen, means.cells, np.nan)[:, own])
        scatter = np.nansum(np.where(means.seen, means.noise.variance, np.nan)[:, own])
        excess = scatter / sampling if scatter > sampling > 0 else 1.0
        df = np.maximum(df, 1)
        # Only the excess is estimated, so its degrees of freedom count for its share (Satterthwaite).
        excess_df = means.noise.df[own].mean() * max(1, own.sum() - 1) / max(1 - 1 / excess, 1e-3) ** 2
        return np.asarray(
            fdtrc(df, excess_df, statistic / excess / df) if excess > 1 else chdtrc(df, statistic)
        )

    def _continuous(self, families: Sequence[Family]) -> Changes:
        sets, in_reference = self._means.sets[self._well], self._reference[:, self._well].any(axis=0)
        centred, _ = _within(self._rows, sets)
        parent_shifts = self._shifts(self._means)[0]
        residuals = np.empty((len(self._rows), len(families)))
        slope_variance = np.zeros((len(self._apart), len(families)))
        for k, (child, given) in enumerate(families):
            fitted = centred[:, [child, *given]][in_reference]
            fitted = fitted[np.isfinite(fitted).all(axis=1)]
            inverse = np.linalg.pinv(fitted[:, 1:].T @ fitted[:, 1:])
            slopes = inverse @ fitted[:, 1:].T @ fitted[:, 0]
            residuals[:, k] = self._rows[:, child] - self._rows[:, given] @ slopes
            noise = np.sum((fitted[:, 0] - fitted[:, 1:] @ slopes) ** 2) / max(1, len(fitted) - len(given))
            # An error in the slopes looks like a shift wherever the parents have moved.
            slope_variance[:, k] = noise * np.sum(
                parent_shifts[:, given] @ inverse * parent_shifts[:, given], axis=1
            )

        levels = self._summary(residuals)
        size, error, df = self._shifts(levels)
        p_values = _two_sided(size, np.sqrt(error**2 + slope_variance), df)
        deviations, counts = _within(residuals, sets)
        spreads = self._summary(np.abs(deviations) * np.sqrt(counts / np.maximum(counts - 1, 1)))
        either = np.minimum(p_values / 0.9, _two_sided(*self._shifts(spreads)) / 0.1)
        return Changes(np.minimum(either, 1.0), size / levels.noise.spread)

    def _shifts(self, means: WellMeans) -> Floats:
        """The size, error and degrees of freedom of each comparison."""
        tables = []
        for wells in (means, replace(means, groups=self._times)):
            shifts = compare(wells, self._treated, self._reference)
            tables.append(np.array([shifts.size, shifts.error, shifts.df]))
        return np.where(self._apart[:, None], tables[1], tables[0])


def _numbered(labels: Ints) -> Ints:
    return np.asarray((np.cumsum(np.bincount(labels) > 0) - 1)[labels])


def _pearson(first: Floats, second: Floats) -> tuple[float, int]:
    """The statistic and its degrees of freedom, for two tables of strata by states."""
    shared = first.any(axis=1) & second.any(axis=1)
    first, second = first[shared], second[shared]
    in_first, in_second, both = first.sum(axis=1), second.sum(axis=1), first + second
    differences = first / in_first[:, None] - second / in_second[:, None]
    cells = in_first + in_second
    # With one cell fewer in the total, the statistic's mean is exact however sparse the table.
    scale = in_first * in_second * np.maximum(cells - 1, 0) / cells
    statistic = scale @ (differences**2 / np.where(both > 0, both, np.inf)).sum(axis=1)
    return float(statistic), int(np.count_nonzero(both) - len(both))


def _within(rows: Floats, sets: Ints) -> tuple[Floats, Floats]:
    """Rows less the mean of their set, NaN where a set has one reading; and the size of each row's set."""
    centred, counts = np.full_like(rows, np.nan), np.zeros_like(rows)
    for label in np.unique(sets):
        members = rows[sets == label]
        count = counts[sets == label] = np.isfinite(members).sum(axis=0)
        centred[sets == label] = members - np.nansum(members, axis=0) / np.where(count > 1, count, np.nan)
    return centred, counts


def _two_sided(size: Floats, error: Floats, df: Floats) -> Floats:
    return np.asarray(np.nan_to_num(fdtrc(1, df, (size / error) ** 2), nan=1.0))
