"""Wells that failed outright: no stain, no live cells, or a bubble. This needs no replicate.

Such a well is faint, or bright, in nearly every variable at once; with discrete readouts, nearly every
variable has all its cells in one state. A reagent can do that too, so the well is set aside only if each of
its reagents has left some other well looking ordinary.
"""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from planner.arrays import Bools
from planner.records.finding import Finding
from planner.records.measurements import Measurements
from planner.stats.well_means import SD_PER_MAD, WellMeans, quantile

_NEARLY_ALL = 0.8
_FEWEST_VARIABLES = 5
_FEWEST_PEERS = 5
_FEWEST_CELLS = 5


def failed_wells(wells: WellMeans, measurements: Measurements) -> Iterator[Finding]:
    odd = _off_level(wells) if measurements.states is None else _uniform(wells)
    odd &= np.bincount(wells.groups)[wells.groups] >= _FEWEST_PEERS
    ordinary = {well.condition for well in compress(measurements.wells, ~odd)}
    harmless = frozenset[str]().union(*ordinary)
    for index in np.flatnonzero(odd):
        well, replicates = measurements.wells[index], odd[wells.sets == wells.sets[index]]
        if len(replicates) > 1 and replicates.all():
            continue
        certain = well.condition <= harmless if well.condition else well.condition in ordinary
        advice = "It seems to have failed." if certain else "Its condition may be the cause: repeat it."
        message = f"{well.sample} is unlike the rest of its batch in nearly every variable. {advice}"
        yield Finding("failed-well", message, (well.sample,), set_aside=certain)


def _off_level(wells: WellMeans) -> Bools:
    spread = np.sqrt(wells.robust_spread**2 + wells.cell_variance.mean(axis=0))
    scores = (wells.means - wells.group_medians) / np.where(spread > 0, spread, np.nan)
    read, level = np.isfinite(scores).sum(axis=1), quantile(scores.T, 0.5)
    agreeing = (scores * np.sign(level)[:, None] > 0.75).sum(axis=1)
    usual = SD_PER_MAD * quantile(np.abs(level)[:, None], 0.5)[0]
    return np.asarray(
        (agreeing >= np.maximum(_NEARLY_ALL * read, _FEWEST_VARIABLES))
        & (np.abs(level) > max(1.3, 4 * usual))
    )


def _uniform(wells: WellMeans) -> Bools:
    fullest = np.fmax.reduceat(wells.means, wells.first_features, axis=1)
    mixed = quantile(fullest, 0.5) < 0.9
    uniform = (fullest[:, mixed] > 0.97).sum(axis=1)
    enough = wells.cells.max(axis=1) >= _FEWEST_CELLS
    return np.asarray(enough & (uniform >= max(_NEARLY_ALL * mixed.sum(), _FEWEST_VARIABLES)))
