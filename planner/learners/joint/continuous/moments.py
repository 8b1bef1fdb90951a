"""Sufficient statistics, with the well as the replicate.

A well gives two kinds of evidence. The scatter of its cells about their mean is untouched by well and batch
effects. Its mean counts as a single row, weighted by how much wells vary, and is compared only within its
batch. No model is exact, so cells count for less and less once there are enough of them to show an edge far
smaller than the panel cares about: otherwise any misfit would become an edge.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.learners.joint.continuous.cells import Cells
from planner.learners.joint.continuous.features import Features
from planner.learners.joint.continuous.nuisances import Nuisances

_CELLS_AT_UNIT_FLOOR = 50.0
_WELL_CAUTION = 2.0
"""A well's drift may be in its readings only, which the equations do not model; so it is overstated."""
_NEGLIGIBLE = 1e-9


class Baseline(NamedTuple):
    """A variable's batch intercepts and direct shifts, which are profiled out of its well means."""

    root_weights: Floats
    basis: Floats
    solver: Floats


class Pattern(NamedTuple):
    """Wells that knock some variables down alike; `passed`, `noise` and `counts` are by variable."""

    wells: Bools
    passed: Floats
    noise: Floats
    scatter: Floats
    counts: Floats


class Moments:
    def __init__(self, cells: Cells, nuisances: Nuisances, effect_floor: float) -> None:
        self.cells, self.nuisances, self.features = cells, nuisances, Features(cells, nuisances)
        self.exposure = nuisances.exposure(cells.conditions)
        values = self.features.values(cells.rows, self.exposure.take(cells.well_of_row))
        self.means = cells.well_means(values)
        values -= self.means[cells.well_of_row]
        self.deviations = values
        unsampled = (cells.means - cells.well_means(cells.rows))[:, self.features.variable]
        self.means += unsampled * self.features.slopes(cells.means, self.exposure)

        gaps = cells.missing.mean(axis=0)
        self.completeness = float(1 - max(gaps.mean(), gaps.max() / 2)) ** 3
        freedom = float((cells.sizes - 1).sum()) * self.completeness
        counted = freedom / np.hypot(1, freedom * effect_floor**2 / _CELLS_AT_UNIT_FLOOR)
        counted = min(
            counted, float(((cells.sizes - 1) / (1 + cells.sizes * nuisances.slope_variance)).sum())
        )
        self.cell_worth = float(counted / (cells.sizes - 1).sum()) if freedom else 1.0
        self.row_worth = min(1.0, float(counted / max(1, (cells.kept - 1).sum())))
        # Bulk wells are the only rows there are, so they saturate in the same way.
        self.well_worth = self.completeness / float(
            np.hypot(1, len(cells.sizes) * effect_floor**2 / _CELLS_AT_UNIT_FLOOR)
        )
        self.cell_counts = self.row_worth * (cells.kept - 1)
        self.total_scatter = self.row_worth * (values.T @ values)
        self._patterns: dict[tuple[int, ...], list[Pattern]] = {}
        self._scatters: dict[bytes, Floats] = {}

    def intercepts(self, variable: int) -> Floats:
        """[well, intercept]"""
        groups = self.cells.group_columns
        return groups if self.nuisances.drifting[variable] else np.ones((len(groups), 1))

    def well_precision(self, variable: int | slice, sizes: Floats | Ints | float) -> Floats:
        """The weight of a well's mean, in cells."""
        return np.asarray(1 / (1 / sizes + _WELL_CAUTION * self.nuisances.well_variance[variable]))

    @cached_property
    def deviations_by_column(self) -> np.ndarray:
        return np.ascontiguousarray(self.deviations.T, dtype=np.float32)

    @cached_property
    def baselines(self) -> list[Baseline]:
        return [self._baseline(j, reagents) for j, reagents in enumerate(self.nuisances.shifts)]

    def patterns(self, variables: tuple[int, ...]) -> list[Pattern]:
        if variables not in self._patterns:
            passed, noise = self.exposure.passed[:, variables], self.exposure.noise[:, variables]
            kinds, kind_of_well = np.unique(np.hstack([passed, noise]), axis=0, return_inverse=True)
            freedom = np.column_stack([1 - (self.baselines[j].basis ** 2).sum(axis=1) for j in variables])
            counts = self.cell_counts + self.well_worth * freedom.mean(axis=1)
            self._patterns[variables] = [
                Pattern(
                    wells,
                    kind[: len(variables)],
                    kind[len(variables) :],
                    self._scatter(wells),
                    counts[wells].sum() * (kind[: len(variables)] > 0),
                )
                for number, kind in enumerate(kinds)
                if kind[: len(variables)].any() and (wells := kind_of_well.ravel() == number).any()
            ]
        return self._patterns[variables]

    def weighted_means(self, variable: int, columns: Ints) -> Floats:
        """[well, column]: the well means as they enter the equation of `variable`."""
        passed = np.where(columns < self.features.count, self.exposure.passed[:, variable, None], 1.0)
        return np.asarray(self.means[:, columns] * passed * self.baselines[variable].root_weights[:, None])

    def adjusted_means(self, variable: int, columns: Ints) -> Floats:
        """The same, less what the baseline explains."""
        means, basis = self.weighted_means(variable, columns), self.baselines[variable].basis
        return np.asarray(means - basis @ (basis.T @ means))

    def scaling(self, pattern: Pattern, owners: Ints, columns: Ints) -> Floats:
        """The factor on each column in the equation of the variable at position `owners` of `pattern`."""
        passed = pattern.passed[owners]
        return np.asarray(np.where(columns < self.features.count, passed, passed > 0) / pattern.noise[owners])

    def grams(self, variables: tuple[int, ...], families: Sequence[Ints]) -> Floats:
        """[pattern, column, column] for the columns of all `families` side by side."""
        columns = np.concatenate(families)
        owners = np.repeat(np.arange(len(families)), [len(family) for family in families])
        means = np.hstack(
            [self.adjusted_means(j, family) for j, family in zip(variables, families, strict=True)]
        )
        patterns = self.patterns(variables)
        grams = np.empty((len(patterns), len(columns), len(columns)))
        for gram, pattern in zip(grams, patterns, strict=True):
            factors, own = self.scaling(pattern, owners, columns), means[pattern.wells]
            gram[:] = pattern.scatter[columns[:, None], columns] * factors * factors[:, None] + own.T @ own
        return grams

    def _scatter(self, wells: Bools) -> Floats:
        if wells.all() or not self.row_worth:
            return self.total_scatter
        if (key := wells.tobytes()) not in self._scatters:
            fewer = wells if wells.mean() < 0.5 else ~wells
            rows = self.deviations[fewer[self.cells.well_of_row]]
            part = self.row_worth * (rows.T @ rows)
            self._scatters[key] = part if fewer is wells else self.total_scatter - part
        return self._scatters[key]

    def _baseline(self, variable: int, reagents: tuple[str, ...]) -> Baseline:
        cells, exposure = self.cells, self.exposure
        precision = self.well_worth * self.well_precision(variable, cells.sizes)
        root_weights = np.sqrt(precision) / exposure.noise[:, variable] * (exposure.passed[:, variable] > 0)
        design = (
            np.column_stack([self.intercepts(variable), *map(cells.given, reagents)]) * root_weights[:, None]
        )
        left, values, right = np.linalg.svd(design, full_matrices=False)
        kept = values > _NEGLIGIBLE * max(values[0], _NEGLIGIBLE)
        return Baseline(root_weights, left[:, kept], (right[kept].T / values[kept]) @ left[:, kept].T)
