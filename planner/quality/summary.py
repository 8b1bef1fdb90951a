"""What the checks work on: a bounded number of cells from each well, and the wells' means."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from planner.arrays import Bools, Floats
from planner.records.measurements import Measurements, Well
from planner.records.panel import Panel
from planner.stats.transform import Scale, choose_scales, rescale
from planner.stats.well_means import WellMeans

# Beyond this many cells, a mean's sampling error is far below the scatter between wells.
_MOST_CELLS = 2000
_CELLS_FOR_SCALES = 2000
_FEW_REPLICATES = 0.8


def thinned(measurements: Measurements, most: int = _MOST_CELLS) -> Measurements:
    """At most `most` evenly spaced rows of each well; weighted rows are all kept."""

    def thin(well: Well) -> Well:
        if well.weights is not None or len(well.values) <= most:
            return well
        return well.with_rows(slice(None, None, -(-len(well.values) // most)))

    return measurements.with_wells(map(thin, measurements.wells))


def summarise(measurements: Measurements, panel: Panel) -> WellMeans:
    """The means of at least one well, on the scale that the panel asks for."""
    return well_means(rescaled(measurements, panel))


def rescaled(measurements: Measurements, panel: Panel) -> Measurements:
    """Thinned wells, with continuous readings on the scale that the panel asks for."""
    measurements = thinned(measurements)
    if measurements.states is not None:
        return measurements
    wells = measurements.wells
    rows, few = measurements.rows(), thinned(measurements, max(1, _CELLS_FOR_SCALES // len(wells)))
    by_condition = few.rows_by_condition()
    if sum(map(len, by_condition)) < len(rows):
        # Whether logs are possible depends on the lowest reading, which thinning may have dropped.
        by_condition.append(np.fmin.reduce(rows, keepdims=True))
    scales = choose_scales(by_condition, panel.transform)
    bulk = len(rows) == len(wells)
    # The rise of a time course hides the skew by which a variable's own scale is chosen.
    if panel.transform == "auto" and (bulk or len(measurements.times) > 1):
        positive = np.fmin.reduce(rows) > 0
        if positive.any() and _logs_fit_replicates(few.rows()[:, positive], few.wells):
            scales = [
                Scale("log") if logged else scale for logged, scale in zip(positive, scales, strict=True)
            ]
    rows = rescale(rows, scales)
    tables = np.split(rows, np.cumsum([len(well.values) for well in wells])[:-1])
    return measurements.with_wells(replace(w, values=table) for w, table in zip(wells, tables, strict=True))


def _logs_fit_replicates(rows: Floats, wells: Sequence[Well]) -> bool:
    """Box and Cox's choice for all variables at once, as bulk replicates are too few to make it for each."""
    labels: list[Hashable] = [(well.condition, well.group) for well in wells for _ in well.values]
    if len({well.time for well in wells}) > 1 and len(set(labels)) > _FEW_REPLICATES * len(labels):
        # A time course spends its wells on times, so those of one time stand in for replicates.
        labels = [well.group for well in wells for _ in well.values]
    fits = []
    for table in (rows, np.log(rows) * np.exp(np.nanmean(np.log(rows), axis=0))):
        means = WellMeans.of(list(table[:, None]), labels)
        sums, counts = means.totals(means.sets)
        fits.append(np.nansum((table - sums / np.maximum(counts, 1)) ** 2, axis=0))
    varying = (fits[0] > 0) & (fits[1] > 0)
    return bool(np.log(fits[0][varying] / fits[1][varying]).sum() > 0)


def well_means(scaled: Measurements) -> WellMeans:
    wells = scaled.wells
    return WellMeans.of(
        [well.values for well in wells],
        [well.condition for well in wells],
        [well.group for well in wells],
        state_counts(scaled),
        scaled.row_weights() if any(well.weights is not None for well in wells) else None,
    )


def state_counts(measurements: Measurements) -> list[int] | None:
    return None if measurements.states is None else [max(1, len(labels)) for labels in measurements.states]


def reagent_table(measurements: Measurements, reagents: Sequence[str]) -> Bools:
    """Whether each well holds each of `reagents`."""
    rows = {held: [name in held for name in reagents] for held in measurements.conditions}
    return np.array([rows[well.condition] for well in measurements.wells], dtype=bool)
