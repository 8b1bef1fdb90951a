"""Continuous readings on a common footing: transformed and standardised."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.learners.joint.continuous.imputation import impute_from_covariance
from planner.records.condition import CONTROL, Condition
from planner.records.measurements import Measurements
from planner.records.panel import Panel
from planner.stats.transform import Scale, choose_scales, rescale

_ROWS_KEPT = 24_000
_LEAST_ROWS_KEPT = 20
_LEAST_FREEDOM = 10
MAD_TO_SD = 1.4826


@dataclass(frozen=True, eq=False)
class Cells:
    """`rows` are an even sample of each well's cells, enough for its covariances; `means` use every cell.

    A reading is `scale.invert(value * unit + centre)`, in a group whose `offsets` are zero.
    """

    variables: tuple[str, ...]
    conditions: tuple[Condition, ...]
    groups: Ints
    sizes: Ints
    means: Floats
    rows: Floats
    well_of_row: Ints
    missing: Bools
    scales: list[Scale]
    centre: Floats
    unit: Floats
    offsets: Floats

    @classmethod
    def of(cls, measurements: Measurements, panel: Panel) -> Cells:
        wells = measurements.wells
        sizes = np.array([len(well.values) for well in wells])
        kept = np.minimum(sizes, np.maximum(_LEAST_ROWS_KEPT, sizes * _ROWS_KEPT // sizes.sum()))
        scales = choose_scales(measurements.rows_by_condition(), panel.transform)
        samples, totals, counts = [], [], []
        for well, count in zip(wells, kept, strict=True):
            values = rescale(well.values, scales)
            samples.append(values[evenly(len(values), count)])
            totals.append(np.nansum(values, axis=0))
            counts.append(np.isfinite(values).sum(axis=0))
        rows, well_of_row = np.concatenate(samples), np.repeat(np.arange(len(wells)), kept)
        group_numbers = {group: number for number, group in enumerate(sorted({well.group for well in wells}))}
        cells = cls(
            measurements.variables,
            tuple(well.condition for well in wells),
            np.array([group_numbers[well.group] for well in wells]),
            sizes,
            np.array(totals) / np.maximum(counts, 1),
            rows,
            well_of_row,
            ~np.isfinite(rows),
            scales,
            np.zeros(rows.shape[1]),
            np.ones(rows.shape[1]),
            np.zeros((len(group_numbers), rows.shape[1])),
        )
        if cells.missing.any():
            cells = cells.with_rows(impute_from_covariance(rows, cells.missing, cells.layout[well_of_row]))
        return cells._standardised()

    @cached_property
    def kept(self) -> Ints:
        return np.bincount(self.well_of_row)

    @cached_property
    def group_columns(self) -> Floats:
        return np.eye(self.groups.max() + 1)[self.groups]

    @cached_property
    def reagents(self) -> list[str]:
        return sorted(frozenset().union(*self.conditions))

    @cached_property
    def layout(self) -> Floats:
        """[well, group or reagent]: the design of an additive model."""
        return np.column_stack([self.group_columns, *map(self.given, self.reagents)])

    @cached_property
    def condition_numbers(self) -> Ints:
        numbers = {condition: number for number, condition in enumerate(dict.fromkeys(self.conditions))}
        return np.array([numbers[condition] for condition in self.conditions])

    @cached_property
    def replicate_sets(self) -> Ints:
        """The same number for wells of the same condition and group."""
        return np.asarray(self.condition_numbers * len(self.offsets) + self.groups)

    def given(self, reagent: str) -> Bools:
        return np.array([reagent in condition for condition in self.conditions])

    def well_means(self, rows: Floats) -> Floats:
        starts = np.cumsum(self.kept) - self.kept
        return np.asarray(np.add.reduceat(rows, starts, axis=0) / self.kept[:, None])

    def with_rows(self, rows: Floats) -> Cells:
        """The cells with their missing readings filled in as in `rows`."""
        incomplete = self.well_means(self.missing.astype(float)) > 0
        return replace(self, rows=rows, means=np.where(incomplete, self.well_means(rows), self.means))

    def readings(self, values: Floats) -> Floats:
        """Back to the instrument's scale."""
        values = values * self.unit + self.centre
        return np.column_stack([scale.invert(values[:, j]) for j, scale in enumerate(self.scales)])

    def without_offsets(self, offsets: Floats) -> Cells:
        """The cells less a further offset for each group."""
        by_well = offsets[self.groups]
        rows, means = self.rows - by_well[self.well_of_row], self.means - by_well
        return replace(self, rows=rows, means=means, offsets=self.offsets + offsets)

    def _standardised(self) -> Cells:
        rows, means = self.rows, self.means
        controls = np.array([condition == CONTROL for condition in self.conditions])
        centre = means[controls].mean(axis=0) if self.sizes[controls].sum() >= 5 else np.median(means, axis=0)
        deviations, freedom = scatter(rows, self.replicate_sets[self.well_of_row])
        if freedom >= _LEAST_FREEDOM:
            unit = np.sqrt((deviations**2).sum(axis=0) / freedom)
        else:
            unit = MAD_TO_SD * np.median(np.abs(rows - np.median(rows, axis=0)), axis=0)
        unit = np.maximum(unit, np.maximum(0.02 * rows.std(axis=0), np.finfo(float).tiny))
        return replace(
            self, rows=(rows - centre) / unit, means=(means - centre) / unit, centre=centre, unit=unit
        )


def evenly(total: int, count: int) -> Ints:
    """`count` positions spread evenly over `total`."""
    return ((np.arange(count) + 0.5) * total / count).astype(np.int64)


def scatter(rows: Floats, labels: Ints) -> tuple[Floats, int]:
    """The rows less the mean of those with the same label, and the degrees of freedom left."""
    _, labels, counts = np.unique(labels, return_inverse=True, return_counts=True)
    totals = np.column_stack([np.bincount(labels, column) for column in rows.T])
    return rows - (totals / counts[:, None])[labels], len(rows) - len(counts)
