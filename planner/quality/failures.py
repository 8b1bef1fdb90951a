"""Wells that failed outright: no stain, no live cells, or a bubble. This needs no replicate.

Such a well is faint, or bright, in nearly every variable at once. A reagent can do that too, so the well is
set aside only on a second sign (its cells have stopped varying, it is off the scale, or its replicates are
ordinary) and only if each of its reagents has left some other well looking ordinary at the same time.
"""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from planner.arrays import Bools, Floats
from planner.quality.bulk import stray_chances
from planner.quality.times import times_of
from planner.records.finding import Finding
from planner.records.measurements import Measurements
from planner.stats.well_means import SD_PER_MAD, WellMeans, first_features, quantile

_NEARLY_ALL = 0.8
_FEWEST_VARIABLES = 5
_FEWEST_PEERS = 5
_FEWEST_CELLS = 5
# In standard deviations of all the batch's readings.
_OFF_LEVEL = 1.2
_OFF_SCALE = 4.0
# The share of the usual variance between cells that a flat well keeps.
_FLAT = 0.15
_LIKE_REPLICATES = 0.1
_LEANING = 0.5


def failed_wells(wells: WellMeans, measurements: Measurements) -> Iterator[Finding]:
    times = times_of(measurements)
    flat = _flat(wells, times)
    if measurements.states is None:
        level, odd = _level(wells, flat)
        blatant = flat | (np.abs(level) > _OFF_SCALE)
    else:
        level = flat.astype(float)
        odd = blatant = flat
    odd = odd & (np.bincount(wells.groups)[wells.groups] >= _FEWEST_PEERS)
    for index in np.flatnonzero(odd).tolist():
        well, replicates = measurements.wells[index], odd[wells.sets == wells.sets[index]]
        if len(replicates) > 1 and replicates.all():
            continue
        if measurements.states is None and stray_chances(wells, [index]).get(index, 0.0) > _LIKE_REPLICATES:
            continue
        if _is_odd_throughout(index, level, measurements):
            continue
        ordinary = {other.condition for other in compress(measurements.wells, ~odd & (times == well.time))}
        harmless = frozenset[str]().union(*ordinary)
        unexplained = well.condition <= harmless if well.condition else well.condition in ordinary
        unexplained = unexplained or _is_below_its_course(wells, index, measurements)
        contradicted = wells.cells[index].max() >= _FEWEST_CELLS and _far_from_replicates(wells, index, odd)
        certain = bool(unexplained and (blatant[index] or contradicted))
        advice = "It seems to have failed." if certain else "Repeat it, to tell a failure from an effect."
        message = f"{well.sample} is unlike the rest of its batch in nearly every variable. {advice}"
        yield Finding("failed-well", message, (well.sample,), set_aside=certain)


def _is_odd_throughout(index: int, level: Floats, measurements: Measurements) -> bool:
    """Whether its condition leans the same way at the times before and after, as a real response does."""
    well = measurements.wells[index]
    course = [k for k, other in enumerate(measurements.wells) if other.condition == well.condition]
    times = times_of(measurements)[course]
    neighbours = {*np.unique(times[times < well.time])[-1:], *np.unique(times[times > well.time])[:1]}
    leaning = (level[course] * np.sign(level[index]))[np.isin(times, list(neighbours))]
    return bool((leaning > _LEANING * abs(level[index])).any())


def _is_below_its_course(wells: WellMeans, index: int, measurements: Measurements) -> bool:
    """Whether it is far fainter than the whole batch, even than its own condition at other times."""
    well = measurements.wells[index]
    run = [k for k, other in enumerate(measurements.wells) if other.run == well.run and k != index]
    times = {measurements.wells[k].time for k in run if measurements.wells[k].condition == well.condition}
    if len(times - {well.time}) < 2:
        return False
    floor = np.fmin.reduce(wells.means[run]) - _OFF_SCALE * wells.robust_spread
    return bool(np.mean(wells.means[index] < floor) >= _NEARLY_ALL)


def _far_from_replicates(wells: WellMeans, index: int, odd: Bools) -> bool:
    """Among wells that are all pushed one way, a control can be odd and its replicates almost so."""
    mates = (wells.sets == wells.sets[index]) & ~odd
    if not mates.any():
        return False
    gaps = np.abs(wells.means[index] - quantile(wells.means[mates], 0.5))
    return bool(np.mean(gaps > 0.5 * _OFF_LEVEL * np.sqrt(wells.cell_variance.mean(axis=0))) >= 0.5)


def _flat(wells: WellMeans, times: Floats) -> Bools:
    """The wells whose cells hardly differ, in nearly every variable in which those of other wells do."""
    scatter = np.add.reduceat(
        np.where(wells.seen, wells.cell_scatter, np.nan), first_features(wells.variable), axis=1
    )
    distinct, when = np.unique(times, return_inverse=True)
    usual = np.array([quantile(scatter[times == time], 0.5) for time in distinct])[when]
    needed = np.maximum(_NEARLY_ALL * np.sum(usual > 0, axis=1), _FEWEST_VARIABLES)
    return np.asarray(
        ((scatter < _FLAT * usual).sum(axis=1) >= needed) & (wells.cells.max(axis=1) >= _FEWEST_CELLS)
    )


def _level(wells: WellMeans, flat: Bools) -> tuple[Floats, Bools]:
    """How far each well is to one side, and whether that is in nearly every variable and more than usual."""
    spread = np.sqrt(wells.robust_spread**2 + wells.cell_variance.mean(axis=0))
    scores = (wells.means - wells.group_medians) / np.where(spread > 0, spread, np.nan)
    level = quantile(scores.T, 0.5)
    agreeing = (scores * np.sign(level)[:, None] > np.where(flat, 0.5, _OFF_LEVEL)[:, None]).sum(axis=1)
    needed = np.maximum(_NEARLY_ALL * np.isfinite(scores).sum(axis=1), _FEWEST_VARIABLES)
    usual = SD_PER_MAD * quantile(np.abs(level)[:, None], 0.5)[0]
    return level, (agreeing >= needed) & (flat | (np.abs(level) > 3.5 * usual))
