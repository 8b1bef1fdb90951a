"""From readings to what the likelihood needs: for each set of replicate wells, a mean and two scatters.

Nothing here grows with the number of cells, once they have been summed.
"""

from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from planner.arrays import Bools, Floats, Ints
from planner.models.continuous.censoring import Gated, bounded, marked, pile
from planner.models.continuous.completion import completed
from planner.models.continuous.scales import (
    are_counts,
    channel_scales,
    nearly_log,
    scales_despite_debris,
    uncompressed,
)
from planner.records.condition import CONTROL, Condition
from planner.records.measurements import Measurements
from planner.records.states import MOST_STATES
from planner.records.wording import count
from planner.stats.debris import debris_in_wells
from planner.stats.transform import Scale, rescale

_UNIT_RANGE = 4.0
_STRAY_CHANCE = 1e-5
_STRAY_SLACK = 1.5
_DIMMEST = -4.0
_MOST_FLOOR_NOISE = 200.0
_CELLS_TO_UNCOMPRESS = 20


class Origin(NamedTuple):
    """What the wells of one set share."""

    condition: Condition
    block: str
    batch: str
    plate: str
    time: float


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
    tied: Floats
    """The share of each variable's bulk readings that were clipped or rounded to its lowest or highest."""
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

    @property
    def times(self) -> list[float]:
        return [origin.time for origin in self.origins]

    def logs(self, nodes: int) -> Floats:
        """For each node, the natural logs of its amount in one model unit; 0 if it was not logged."""
        logs = np.where([scale.name == "none" for scale in self.scales], 0.0, self.units)
        return np.pad(logs, (0, nodes - len(logs)), mode="median")

    def in_block(self, block: str | None) -> Bools:
        """Which sets are that block's; all for None."""
        return np.array([block in (origin.block, None) for origin in self.origins])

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
    origins = [
        Origin(well.condition, well.block, well.batch, well.plate, well.time) for well in measurements.wells
    ]
    seen = np.array([(np.isfinite(well.values) | well.censored).any(axis=0) for well in measurements.wells])
    wells = np.arange(len(origins)).repeat([len(well.values) for well in measurements.wells])
    design, bulk, size = _design(origins), np.bincount(wells) == 1, len(measurements.variables)
    sets, unscaled = _sets(origins, seen), np.zeros(size, dtype=bool)
    if isinstance(measurements, Gated):
        bounds, scales, counts, notes = measurements.bounds(), [Scale()] * size, unscaled, list[str]()
        unscaled = np.array([len(cuts) == 3 for cuts in measurements.cuts])
    else:
        rows, controls = measurements.rows(), np.array([origin.condition == CONTROL for origin in origins])
        table, piles, kept, scales, counts = _cleaned(rows, wells, sets, controls, transform)
        wells = wells[kept]
        # A channel that no well of a plate has, or no cell of a well, was not measured there.
        plates = _sets([origin._replace(condition=CONTROL, time=0.0) for origin in origins], seen[:, :0])
        on_plate = np.array([seen[own].any(axis=0) for own in _members(plates)])[plates]
        empty = np.isnan(table) & ~piles.any(axis=0) & np.where(bulk[:, None], on_plate, seen)[wells]
        marks = marked(measurements, kept, table, plates[wells], scales)
        bounds, notes = bounded(table, empty, piles, marks, design[wells], measurements.variables)
        if strays := len(rows) - len(table):
            notes.append(f"Left out {count(strays, 'stray cell')}, far from all others of the same wells.")
        seen[bulk] = np.isfinite(bounds[:, bulk[wells]]).any(axis=0)
        sets = _sets(origins, seen)

    sizes, draws, information = np.bincount(wells), bounds[:1], np.broadcast_to(1.0, bounds[0].shape)
    if ((bounds[0] < bounds[1]) & seen[wells]).any():
        draws, wells, information = completed(bounds, wells, sets, design, unscaled)
        # A mean of draws would follow the other channels more closely than any bulk reading does.
        draws[:, bulk[wells]] = draws[-1, bulk[wells]]
    members = _members(sets[wells])
    tables = [np.where(seen[wells[own[0]]], draws[:, own], np.nan) for own in members]
    if np.median(np.bincount(sets, sizes) / np.bincount(sets)) >= _CELLS_TO_UNCOMPRESS:
        for j in [j for j, scale in enumerate(scales) if scale.name == "asinh"]:
            for table in tables:
                table[..., j] = uncompressed(scales[j].invert(table[..., j]), scales[j], counts[j])
            scales[j] = nearly_log(scales[j])
    spreads = np.nanstd(np.concatenate(tables, axis=1), axis=(0, 1))
    spreads[spreads == 0] = 1  # Only strays varied.
    units = _units(spreads, [transform == "none" or scale.name != "none" for scale in scales])
    sums = [_moments(table / units, wells[own]) for table, own in zip(tables, members, strict=True)]

    firsts = np.unique(sets, return_index=True)[1]
    origins, seen = [origins[well] for well in firsts], seen[firsts]
    means = np.where(seen, [well_means.mean(axis=0) for well_means, _, _ in sums], np.nan)
    centres, among_cells = _baseline(means, origins), _scatter([(n, squares) for _, n, squares in sums])
    # A covariance needs two readings of a cell, so it loses the information of both.
    shares = np.array([information[members[k]][:, seen[k]].mean() for k in among_cells.sets])
    return Observations(
        measurements.variables,
        scales,
        centres * units,
        units,
        spreads / units,
        np.mean((pile(rows := draws[0]) | pile(-rows)) & bulk[wells, None], axis=0),
        origins,
        np.nan_to_num(means - centres),
        seen,
        np.bincount(sets).astype(float),
        np.bincount(sets, 1 / sizes) / np.bincount(sets),
        counts,
        _scatter([(len(m) - 1, (m - m.mean(axis=0)).T @ (m - m.mean(axis=0))) for m, _, _ in sums]),
        among_cells._replace(freedom=among_cells.freedom * np.maximum(shares, 0.1) ** 2),
        tuple(notes),
    )


def _sets(origins: list[Origin], seen: Bools) -> Ints:
    numbers: dict[tuple[Origin, bytes], int] = {}
    keys = zip(origins, (own.tobytes() for own in seen), strict=True)
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def _members(labels: Ints) -> list[Ints]:
    return np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1])


def _design(origins: list[Origin]) -> Bools:
    """[well, term]: a constant, and whether the well has each reagent, block, batch, plate and time."""
    terms = [["", *sorted(origin.condition), *enumerate(origin[1:])] for origin in origins]
    return np.array([[term in own for own in terms] for term in dict.fromkeys(chain(*terms))]).T


def _cleaned(
    rows: Floats, wells: Ints, sets: Ints, controls: Bools, transform: str
) -> tuple[Floats, Bools, Ints, list[Scale], Bools]:
    """All rows but strays, scaled; piles at either end, blank for cells; the rows kept; scales and counts."""
    cells, counts = (np.bincount(wells) > 1)[wells], np.array([are_counts(column) for column in rows.T])
    lit = (np.isfinite(rows) & (rows != 0) & ~pile(rows)).sum(axis=1)
    # Cells that are merely dim would more often show in one channel than in none.
    dark = cells & (lit == 0) & (np.sum(lit == 0) > 2 * np.sum(lit == 1))
    dark |= debris_in_wells(rows, wells, controls)
    kept = ~dark | (np.bincount(wells, ~dark) == 0)[wells]
    table, wells = rows[kept], wells[kept]
    piles = np.array([pile(table), pile(-table)]) & ~counts
    for j in np.flatnonzero(piles.any(axis=(0, 1))):
        if len(np.unique(table[:, j])) > MOST_STATES:
            table[piles[:, :, j].any(axis=0) & cells[kept], j] = np.nan
    typical, members = np.ones(len(table), dtype=bool), _members(sets[wells])
    scales = scales_despite_debris([table[own] for own in members], transform) if cells.any() else []
    for own in members if scales else []:
        typical[own] = _without_strays(rescale(table[own], scales), wells[own])
    scales = channel_scales([table[own[typical[own]]] for own in members], transform)
    return rescale(table[typical], scales), piles[:, typical], np.flatnonzero(kept)[typical], scales, counts


def _moments(draws: Floats, wells: Ints) -> tuple[Floats, float, Floats]:
    """Each well's mean, and the freedom and sum of squares within wells; averaged over draws."""
    draws = np.nan_to_num(draws)
    _, starts, sizes = np.unique(wells, return_index=True, return_counts=True)
    means = np.add.reduceat(draws, starts, axis=1) / sizes[:, None]
    deviations = draws - means.repeat(sizes, axis=1)
    return means.mean(axis=0), len(wells) - len(sizes), (deviations.mT @ deviations).mean(axis=0)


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


def _without_strays(rows: Floats, wells: Ints) -> Bools:
    """Which cells of a set to keep: all but those that no Gaussian like the set's would have produced."""
    size, parts = rows.shape[1], np.split(rows, np.flatnonzero(np.diff(wells)) + 1)
    if len(rows) < 10 * len(parts):
        return np.ones(len(rows), dtype=bool)
    deviations = np.concatenate([part - _quantile(part, 0.5) for part in parts])
    spreads = np.nan_to_num(_quantile(np.abs(deviations), 0.8)) / 1.28
    unread, deviations = np.isnan(deviations).mean(axis=0), np.nan_to_num(deviations)
    scores = deviations / np.where(spreads > 0, spreads, np.inf)
    squares, brightness = (scores**2).sum(axis=1), scores.sum(axis=1)
    keep, limit = squares <= np.quantile(squares, 0.85), _STRAY_SLACK * chdtri(size, _STRAY_CHANCE)
    for _ in range(3):
        covariance = deviations[keep].T @ deviations[keep]
        covariance += np.diag((size + unread * keep.sum()) * spreads**2 + 1e-12)
        keep = ((deviations @ np.linalg.inv(covariance / (keep.sum() + size))) * deviations).sum(
            axis=1
        ) < limit
    # Debris is far out in one direction only, that of cell size, which the test of all directions dilutes.
    low, middle, high = np.quantile(brightness, [0.25, 0.5, 0.75])
    keep &= brightness >= middle + _DIMMEST * max((high - low) / 1.35, np.sqrt(size))
    # No well is lost whole: the quality checks rule on wells.
    return np.asarray(keep | (np.bincount(wells, keep) == 0)[wells])


def _quantile(rows: Floats, share: float) -> Floats:
    """Of each column's readings. Unlike numpy's, it is quick and takes an empty column."""
    places, ordered = share * (np.isfinite(rows).sum(axis=0) - 1), np.sort(rows, axis=0)
    ends = np.array([np.floor(places), np.ceil(places)], dtype=int)
    return np.asarray(np.take_along_axis(ordered, ends, axis=0).mean(axis=0))
