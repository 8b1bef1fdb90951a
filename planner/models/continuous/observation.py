"""From readings to what the likelihood needs: for each set of replicate wells, a mean and two scatters.

Nothing here grows with the number of cells, once they have been summed.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from planner.arrays import Bools, Floats, Ints
from planner.models.continuous.scales import are_counts, channel_scales, nearly_log, uncompressed
from planner.records.condition import Condition
from planner.records.measurements import Measurements, Well
from planner.stats.transform import Scale, rescale

_UNIT_RANGE = 4.0
_STRAY_CHANCE = 1e-5
_STRAY_SLACK = 1.5
_MOST_FLOOR_NOISE = 200.0
_CELLS_TO_UNCOMPRESS = 20


class Origin(NamedTuple):
    """What the wells of one set share."""

    condition: Condition
    block: str
    batch: str
    plate: str


class Scatter(NamedTuple):
    """The covariance within each of some `sets`, and its degrees of freedom."""

    sets: Ints
    freedom: Floats
    covariance: Floats


@dataclass(frozen=True, eq=False)
class Observations:
    """Arrays are [set, variable], in model units: `(scale(reading) - centre) / unit`."""

    variables: tuple[str, ...]
    scales: list[Scale]
    centres: Floats
    units: Floats
    spreads: Floats
    """Each variable's standard deviation over all readings."""
    origins: list[Origin]
    means: Floats
    seen: Bools
    wells: Floats
    per_cell: Floats
    """The mean over a set's wells of one over their number of cells."""
    counts: Bools
    among_wells: Scatter
    among_cells: Scatter
    notes: tuple[str, ...]

    @property
    def has_cells(self) -> bool:
        return bool(len(self.among_cells.sets))

    def readings(self, values: Floats) -> Floats:
        """Model units back on the instrument's scale."""
        scaled = values * self.units + self.centres
        return np.column_stack([scale.invert(scaled[:, j]) for j, scale in enumerate(self.scales)])

    def floor_noise_at(self, values: Floats) -> Floats:
        """What a constant background noise, or counting noise, comes to on the scale; 1 without reagents."""
        sizes = np.abs(self.readings(np.vstack([np.zeros(len(self.scales)), values.clip(-30, 30)])))
        slopes = np.column_stack(
            [scale.log_slope(own) for scale, own in zip(self.scales, sizes.T, strict=True)]
        )
        noise = np.exp(2 * slopes) * np.where(
            self.counts, np.hypot(sizes, [scale.cofactor for scale in self.scales]), 1
        )
        return np.asarray(np.minimum(noise[1:] / noise[0], _MOST_FLOOR_NOISE))


def observe(measurements: Measurements, transform: str) -> Observations:
    by_set: dict[tuple[Origin, bytes], list[Well]] = defaultdict(list)
    for well in measurements.wells:
        origin = Origin(well.condition, well.block, well.batch, well.plate)
        by_set[origin, np.isfinite(well.values).any(axis=0).tobytes()].append(well)
    raw = [np.concatenate([well.values for well in wells]) for wells in by_set.values()]
    scales = channel_scales(raw, transform)
    counts = np.array([are_counts(column) for column in measurements.rows().T])

    tables = [rescale(rows, scales) for rows in raw]
    labels = [np.repeat(np.arange(len(ws)), [len(w.values) for w in ws]) for ws in by_set.values()]
    kept = _without_strays(tables, labels)
    if np.median([len(own) / (own.max() + 1) for own in labels]) >= _CELLS_TO_UNCOMPRESS:
        for j in [j for j, scale in enumerate(scales) if scale.name == "asinh"]:
            for rows, table, keep in zip(raw, tables, kept, strict=True):
                table[keep, j] = uncompressed(rows[keep, j], scales[j], counts[j])
            scales[j] = nearly_log(scales[j])
    strays = sum(int((~keep).sum()) for keep in kept)
    tables, labels = ([own[keep] for own, keep in zip(all_, kept, strict=True)] for all_ in (tables, labels))
    seen = np.array([np.isfinite(table).any(axis=0) for table in tables])
    spreads = np.nanstd(np.concatenate(tables), axis=0)
    units = _units(spreads, [transform == "none" or scale.name != "none" for scale in scales])
    sums = [_moments(table / units, own) for table, own in zip(tables, labels, strict=True)]

    origins = [origin for origin, _ in by_set]
    means = np.where(seen, [well_means.mean(axis=0) for well_means, _, _ in sums], np.nan)
    centres = _baseline(means, origins)
    notes = [f"{strays:,} stray cells, far from all others of their wells, were left out."] if strays else []
    return Observations(
        measurements.variables,
        scales,
        centres * units,
        units,
        spreads / units,
        origins,
        np.nan_to_num(means - centres),
        seen,
        np.array([len(sizes) for _, sizes, _ in sums], dtype=float),
        np.array([np.mean(1 / sizes) for _, sizes, _ in sums]),
        counts,
        _scatter([(len(m) - 1, (m - m.mean(axis=0)).T @ (m - m.mean(axis=0))) for m, _, _ in sums]),
        _scatter([(sizes.sum() - len(sizes), squares) for _, sizes, squares in sums]),
        tuple(notes),
    )


def _moments(rows: Floats, wells: Ints) -> tuple[Floats, Floats, Floats]:
    """Each well's mean and number of cells, and the sum of squares within wells."""
    rows = np.nan_to_num(rows)
    _, starts, sizes = np.unique(wells, return_index=True, return_counts=True)
    means = np.add.reduceat(rows, starts) / sizes[:, None]
    deviations = rows - means.repeat(sizes, axis=0)
    return means, sizes.astype(float), deviations.T @ deviations


def _scatter(sums: list[tuple[float, Floats]]) -> Scatter:
    freedom, squares = (np.array(part, dtype=float) for part in zip(*sums, strict=True))
    sets = np.flatnonzero(freedom > 0)
    return Scatter(sets, freedom[sets], squares[sets] / freedom[sets, None, None])


def _baseline(means: Floats, origins: list[Origin]) -> Floats:
    """Each variable's level in the sets with the fewest reagents in which it was read."""
    sizes = np.where(np.isfinite(means), [[len(origin.condition)] for origin in origins], np.inf)
    return np.asarray(np.nanmedian(np.where(sizes == sizes.min(axis=0), means, np.nan), axis=0))


def _units(spreads: Floats, comparable: list[bool]) -> Floats:
    """One unit for the channels on which a fold change looks the same, so that they can share priors."""
    common = np.sqrt(np.mean(spreads[comparable] ** 2)) if any(comparable) else 1.0
    return np.where(comparable, np.clip(common, spreads / _UNIT_RANGE, spreads * _UNIT_RANGE), spreads)


def _without_strays(tables: list[Floats], labels: list[Ints]) -> list[Bools]:
    """Which cells to keep: all but those that no Gaussian like their set's would have produced."""
    kept = []
    for rows, wells in zip(tables, labels, strict=True):
        keep = np.ones(len(rows), dtype=bool)
        if len(rows) >= 10 * (wells.max() + 1):
            deviations = np.nan_to_num(rows)
            for well in range(wells.max() + 1):
                deviations[wells == well] -= np.median(deviations[wells == well], axis=0)
            size = rows.shape[1]
            limit = _STRAY_SLACK * chdtri(size, _STRAY_CHANCE)
            spreads = np.quantile(np.abs(deviations), 0.8, axis=0) / 1.28
            squares = ((deviations / np.where(spreads > 0, spreads, np.inf)) ** 2).sum(axis=1)
            keep = squares <= np.quantile(squares, 0.85)
            for _ in range(3):
                covariance = deviations[keep].T @ deviations[keep]
                covariance = (covariance + np.diag(size * spreads**2 + 1e-12)) / (keep.sum() + size)
                keep = ((deviations @ np.linalg.inv(covariance)) * deviations).sum(axis=1) < limit
        kept.append(keep)
    return kept
