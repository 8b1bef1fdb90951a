"""What the checks work on: a bounded number of cells from each well, and the wells' means."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from planner.records.measurements import Measurements, Well
from planner.records.panel import Panel
from planner.stats.transform import choose_scales, rescale
from planner.stats.well_means import WellMeans

# Beyond this many cells, a mean's sampling error is far below the scatter between wells.
_MOST_CELLS = 2000
_CELLS_FOR_SCALES = 2000


def thinned(measurements: Measurements, most: int = _MOST_CELLS) -> Measurements:
    """At most `most` evenly spaced rows of each well; weighted rows are all kept."""

    def thin(well: Well) -> Well:
        if well.weights is not None or len(well.values) <= most:
            return well
        return replace(well, values=well.values[:: -(-len(well.values) // most)])

    return measurements.with_wells(map(thin, measurements.wells))


def summarise(measurements: Measurements, panel: Panel) -> WellMeans:
    """The means of at least one well, on the scale that the panel asks for."""
    measurements = thinned(measurements)
    wells = measurements.wells
    conditions, groups = [well.condition for well in wells], [well.group for well in wells]
    tables = [well.values for well in wells]
    if measurements.states is not None:
        states = [max(1, len(labels)) for labels in measurements.states]
        weighted = any(well.weights is not None for well in wells)
        return WellMeans.of(
            tables, conditions, groups, states, measurements.row_weights() if weighted else None
        )
    rows, few = measurements.rows(), thinned(measurements, max(1, _CELLS_FOR_SCALES // len(wells)))
    by_condition = [few.under(condition).rows() for condition in few.conditions]
    if sum(map(len, by_condition)) < len(rows):
        # Whether logs are possible depends on the lowest reading, which thinning may have dropped.
        by_condition.append(np.fmin.reduce(rows, keepdims=True))
    rows = rescale(rows, choose_scales(by_condition, panel.transform))
    return WellMeans.of(np.split(rows, np.cumsum(list(map(len, tables)))[:-1]), conditions, groups)


def listing(names: Iterable[str], most: int = 6) -> str:
    """Names for a message: `a`, `a and b`, or `a, b, c and 4 more`."""
    shown = list(names)
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
