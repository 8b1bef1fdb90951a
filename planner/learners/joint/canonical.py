"""Measurements in an order that depends on the readings alone.

The search breaks ties by position, so this is what makes its verdicts independent of how rows, columns and
variables were ordered or named. Columns that carry no information of their own are left out.
"""

import numpy as np
import pandas as pd

from planner.arrays import Floats, Ints
from planner.records.condition import condition_order
from planner.records.measurements import Measurements, Well
from planner.records.times import STEADY

_LEAST_READINGS = 4
_COLLINEAR = 1e-7
_MOST_ROWS = 20_000


def canonical(measurements: Measurements) -> tuple[Measurements, list[str]]:
    """The usable wells and variables in canonical order, and a note on each that was left out."""
    notes, wells = [], []
    if measurements.times == [0, STEADY]:
        notes.append(
            "The wells read at time 0 were left out: a course needs a time between that and the steady state."
        )
        measurements = measurements.with_wells(well for well in measurements.wells if well.time)
    for well in measurements.wells:
        seen = np.isfinite(well.values).any(axis=1)
        if not seen.any():
            notes.append(f"Well {well.sample} has no readings and was left out.")
        else:
            seen |= well.censored.any(axis=1)
            wells.append(well if seen.all() else well.with_rows(np.flatnonzero(seen)))
    measurements = measurements.with_wells(wells)
    discrete, names = measurements.states is not None, measurements.variables
    signatures, places = {}, np.arange(len(wells)).repeat([len(well.values) for well in wells])
    for j, name in enumerate(names):
        column = np.concatenate([np.empty(0), *(well.values[:, j] for well in wells)])
        seen = np.isfinite(column)
        if seen.sum() >= _LEAST_READINGS and np.ptp(column[seen]) > 0:
            weights = measurements.row_weights()[seen] if discrete else None
            signatures[j] = _signature(column[seen], weights, places[seen])
        elif wells:
            notes.append(f"{name} is constant or barely measured, so its edges are unknown.")
    order = sorted(signatures, key=signatures.__getitem__)
    wells = sorted((_sorted_rows(well, order) for well in wells), key=_well_order)
    if order and not discrete and (copies := _collinear(wells)):
        listed = ", ".join(sorted(names[order[k]] for k in copies))
        notes.append(f"{listed} can be computed from one another, so their edges are unknown.")
        kept = [k for k in range(len(order)) if k not in copies]
        wells, order = (
            [well.with_columns(kept) for well in wells],
            [order[k] for k in kept],
        )
    states = None if measurements.states is None else tuple(measurements.states[j] for j in order)
    return Measurements(tuple(names[j] for j in order), tuple(wells), states), notes


def _signature(column: Floats, weights: Floats | None, wells: Ints) -> tuple[float, ...]:
    """Numbers that no change of name, unit or state labels alters."""
    if weights is not None:
        shares = np.bincount(column.astype(int), weights) / weights.sum()
        # Gates at the same quantile give all variables the same shares, but not in each well.
        by_well = np.bincount(wells * len(shares) + column.astype(int), weights) / weights.sum()
        return tuple(round(float(np.sum(own**2) + np.sum(own**3) / np.pi), 12) for own in (shares, by_well))
    return (float(np.abs(column - column.mean()).mean() / column.std()),)


def _sorted_rows(well: Well, order: list[int]) -> Well:
    well = well.with_columns(order)
    if not order:
        return well
    rows = np.argsort(well.values[:, 0])
    if not (np.diff(well.values[rows, 0]) > 0).all():
        rows = np.lexsort(well.values.T[::-1])
    return well.with_rows(rows)


def _well_order(well: Well) -> tuple[object, ...]:
    return (
        condition_order(well.condition),
        well.group,
        np.nan_to_num(well.values[0]).tolist(),
        len(well.values) if well.weights is None else well.weights.sum(),
        np.nansum(well.values * (1 if well.weights is None else well.weights[:, None]), axis=0).tolist(),
    )


def _collinear(wells: list[Well]) -> set[int]:
    """Columns that are a monotone copy or a linear combination of others.

    All of them are named, since nothing says which is the original.
    """
    step = 1 + sum(len(well.values) for well in wells) // _MOST_ROWS
    rows = np.concatenate([well.values[::step] for well in wells])
    rows = rows[np.isfinite(rows).all(axis=1)]
    if len(rows) < 12 or not np.ptp(rows, axis=0).all():
        return set()
    ranks = pd.DataFrame(rows).rank().to_numpy()
    alike = np.abs(np.atleast_2d(np.corrcoef(ranks.T))) > 1 - _COLLINEAR
    copies = alike.sum(axis=0) > 1
    if len(rows) > rows.shape[1] + 10:
        variances, axes = np.linalg.eigh(np.atleast_2d(np.corrcoef(rows.T)))
        copies |= (np.abs(axes[:, variances < _COLLINEAR]) > 1e-2).any(axis=1)
    return set(np.flatnonzero(copies).tolist())
