"""A time course's fitted curves, and the readings to hold against them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from planner.arrays import Floats
from planner.models.continuous.observation import observe
from planner.prediction.drawing import Setting, drawn_intervals
from planner.prediction.seen import Seen
from planner.records.condition import Condition
from planner.records.measurements import Well
from planner.records.network import Model
from planner.stats.transform import Scale, rescale

Course = tuple[str, Condition]
"""The wells of one condition in one block."""


@dataclass(frozen=True, eq=False)
class Curves:
    """`levels` are [median or 5% or 95%, course, time, variable], and `readings` [well, variable].

    Both are on the model's `scales`, and for an average day of the block.
    """

    variables: list[str]
    scales: list[Scale]
    levels: Floats
    wells: list[Well]
    readings: Floats


def course_of(well: Well) -> Course:
    return well.block, well.condition


def fitted_curves(model: Model, courses: Sequence[Course], times: Sequence[float]) -> Curves:
    """`times` ascend from 0."""
    settings = [Setting(*course, time) for course in courses for time in times]
    variables, levels = drawn_intervals(model, settings, "levels")
    levels = levels.reshape(3, len(courses), len(times), -1)
    seen = Seen.of(model.measurements, model.panel)
    scales = observe(model.measurements, model.panel.transform).scales
    scales = [scales[model.measurements.variables.index(name)] for name in variables]
    medians = dict(zip(courses, levels[0], strict=True))
    rows = [row for row, well in enumerate(seen.wells) if course_of(well) in medians]
    wells = [seen.wells[row] for row in rows]
    readings = rescale(seen.readings[np.ix_(rows, [seen.labels.index((v, None)) for v in variables])], scales)
    fitted = np.array([_at(well.time, times, medians[course_of(well)]) for well in wells])
    return Curves(variables, scales, levels, wells, readings - _day_offsets(readings - fitted, wells))


def _at(time: float, times: Sequence[float], levels: Floats) -> Floats:
    if time >= times[-1]:
        return np.asarray(levels[-1])
    return np.array([np.interp(time, times, own) for own in levels.T])


def _day_offsets(misses: Floats, wells: Sequence[Well]) -> Floats:
    """They average to 0 in each block, so that a curve that is off on all days stays off."""
    batches, blocks = (np.array(own) for own in zip(*(well.run for well in wells), strict=True))
    offsets = pd.DataFrame(misses).groupby([batches, blocks]).transform("median")
    return np.asarray((offsets - offsets.groupby(blocks).transform("mean")).fillna(0))
