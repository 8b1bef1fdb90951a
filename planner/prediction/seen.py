"""What each well read, summarised as the model summarises it, so that predictions can be held against it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from planner.arrays import Floats
from planner.learners.joint.canonical import canonical
from planner.models.continuous.observation import observe
from planner.records.measurements import Measurements, Well
from planner.records.panel import Panel
from planner.stats.transform import Scale, rescale

_HUGE = 1e100

Label = tuple[str, str | None]
"""A variable, with a state if it is discrete."""


@dataclass(frozen=True, eq=False)
class Seen:
    """`readings` is [well, label]: the typical reading or the share of cells, and NaN where there is none."""

    wells: tuple[Well, ...]
    labels: list[Label]
    readings: Floats
    scales: list[Scale]
    units: Floats

    @classmethod
    def of(cls, measurements: Measurements, panel: Panel) -> Seen:
        usable, _ = canonical(measurements)
        return _shares(usable) if usable.states else _typical_readings(usable, panel)

    @cached_property
    def levels(self) -> Floats:
        return self.scaled(self.readings)

    @cached_property
    def spread(self) -> float:
        return float(np.sqrt(np.nanmean((self.levels - np.nanmean(self.levels, axis=0)) ** 2))) or 1.0

    def scaled(self, readings: Floats) -> Floats:
        """On the scale on which effects add. A model that took no logs may predict below zero.

        An overflow stays a number, so that it counts as a miss and not as a gap.
        """
        readings = readings.clip(-_HUGE, _HUGE)
        logged = [scale.name == "log" for scale in self.scales]
        floors = np.where(logged, np.fmin.reduce(self.readings) / 10, -np.inf)
        return np.asarray(
            rescale(np.where(readings <= 0, np.maximum(readings, floors), readings), self.scales) / self.units
        )

    def rows(self, wells: Sequence[Well]) -> list[int]:
        samples = {well.sample for well in wells}
        return [row for row, well in enumerate(self.wells) if well.sample in samples]


def cell_counts(well: Well) -> Floats:
    """How many cells each row stands for."""
    return np.ones(len(well.values)) if well.weights is None else well.weights


def _shares(usable: Measurements) -> Seen:
    assert usable.states
    places = [(j, k) for j, states in enumerate(usable.states) for k in range(len(states))]
    labels: list[Label] = [(usable.variables[j], usable.states[j][k]) for j, k in places]
    columns, states = np.array(places).T
    shares = []
    for well in usable.wells:
        counts = cell_counts(well)
        read = (counts @ np.isfinite(well.values))[columns]
        shares.append(counts @ (well.values[:, columns] == states) / np.where(read > 0, read, np.nan))
    return Seen(usable.wells, labels, np.array(shares), [Scale()] * len(labels), np.ones(len(labels)))


def _typical_readings(usable: Measurements, panel: Panel) -> Seen:
    if all(len(well.values) == 1 for well in usable.wells):
        data, readings = observe(usable, panel.transform), usable.rows()
    else:
        # The model pools the replicates of a plate, so each well is given a plate of its own.
        apart = usable.with_wells(replace(well, plate=well.sample) for well in usable.wells)
        data = observe(apart, panel.transform)
        typical = dict(zip((own.plate for own in data.origins), data.readings(data.means), strict=True))
        read = [np.isfinite(well.values).any(axis=0) for well in usable.wells]
        readings = np.where(read, [typical[well.sample] for well in usable.wells], np.nan)
    return Seen(usable.wells, [(name, None) for name in usable.variables], readings, data.scales, data.units)
