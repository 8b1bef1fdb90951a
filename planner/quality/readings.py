"""Checks on the raw readings of wells: missing, too few, or piled up at an end of the detector's range."""

import math
import statistics
from collections.abc import Iterator
from itertools import compress

import numpy as np

from planner.arrays import Bools
from planner.quality.times import times_of
from planner.records.finding import Finding
from planner.records.measurements import Measurements, Well
from planner.records.panel import Panel
from planner.records.panel_sections import Assay
from planner.records.wording import listing

_FEW_CELLS = 0.2
_PLENTY_OF_CELLS = 100
_FEWEST_LEVELS = 20
_PILE = 0.2


def thin_wells(measurements: Measurements, panel: Panel) -> Iterator[Finding]:
    """Wells without readings, or with a small part of the cells that the others of their batch have.

    The few cells that survive a clog or a toxic dose are not a fair sample.
    """
    counts = {well.sample: _cells(well) for well in measurements.wells}
    if empty := tuple(sample for sample, count in counts.items() if count == 0):
        yield Finding("empty-well", f"There are no readings for {listing(empty)}.", empty, set_aside=True)
    peers: dict[tuple[str, str], list[str]] = {}
    for well in measurements.wells:
        if counts[well.sample]:
            peers.setdefault(well.run, []).append(well.sample)
    assay = panel.assay or Assay()
    expected = assay.cells_per_well
    for samples in peers.values():
        usual = statistics.median_low(counts[sample] for sample in samples)
        least = assay.min_cells or min(_FEW_CELLS * min(usual, expected or usual), _PLENTY_OF_CELLS)
        if few := tuple(sample for sample in samples if counts[sample] < least):
            found = listing([f"{sample} ({counts[sample]:.0f})" for sample in few])
            message = (
                f"Too few cells in {found}: a well needs {math.ceil(least)} (assay.min_cells sets this)."
            )
            yield Finding("too-few-cells", message, few, set_aside=True)
        if expected and usual <= _FEW_CELLS * expected:
            message = (
                f"Most of {listing(samples)} have about {usual:.0f} cells, but the panel expects "
                f"{expected}. Check the export and the gate, or correct assay.cells_per_well."
            )
            yield Finding("too-few-cells", message, tuple(samples))


def clipped_channels(measurements: Measurements, panel: Panel) -> Iterator[Finding]:
    """Continuous variables with many readings at exactly their highest or lowest value.

    A well mostly at the ceiling has no measurement of that variable. A floor is only reported, since low
    is a true answer: zeros in counts, a reagent's own target and time 0 are not even that.
    """
    if measurements.states is not None:
        return
    wells, rows = measurements.wells, measurements.rows()
    sizes = np.array([len(well.values) for well in wells])
    unstimulated = (times_of(measurements) == 0) & (len(measurements.times) > 1)
    for check, end, direction, extreme in (
        ("saturated-channel", "highest", "up", np.fmax.reduce(rows)),
        ("floored-channel", "lowest", "down", np.fmin.reduce(rows)),
    ):
        at_end = rows == extreme
        for column in np.flatnonzero(at_end.sum(axis=0) >= 5):
            name, levels = measurements.variables[column], np.unique(rows[:, column])
            levels = levels[np.isfinite(levels)]
            counts = extreme[column] == 0 and np.array_equal(levels, levels.round())
            if len(levels) < _FEWEST_LEVELS or counts:
                continue
            piled = np.add.reduceat(at_end[:, column].astype(int), np.cumsum(sizes) - sizes)
            piled[_pushed(wells, panel, name, direction)] = 0
            piled[unstimulated & (direction == "down")] = 0
            hit = piled >= _PILE * sizes
            if piled[hit].sum() < 5:
                continue
            lost = (piled >= np.maximum(0.5 * sizes, 5)) & (direction == "up")
            for chosen, set_aside in ((lost, True), (hit & ~lost, False)):
                if samples := tuple(well.sample for well in compress(wells, chosen)):
                    message = (
                        f"{name} is at its {end} value, {extreme[column]:g}, in {piled[chosen].sum():,} of "
                        f"the {sizes[chosen].sum():,} readings of {listing(samples, 3)}, which hides part of "
                        "its response. Check the detector's range and the staining."
                    )
                    yield Finding(check, message, samples, (name,), set_aside=set_aside)


def _pushed(wells: tuple[Well, ...], panel: Panel, variable: str, direction: str) -> Bools:
    """The wells in which a reagent sets `variable` in that direction."""
    setters = {
        name
        for name, reagent in panel.reagents.items()
        if reagent.effect == "abundance" and reagent.direction == direction and variable in reagent.targets
    }
    return np.array([bool(well.condition & setters) for well in wells])


def _cells(well: Well) -> float:
    read = ~np.isnan(well.values).all(axis=1)
    return float(np.count_nonzero(read) if well.weights is None else well.weights[read].sum())
