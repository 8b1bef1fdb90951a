"""The fitted curves over the readings, as whole-number places that the page's script draws."""

import math
from collections import Counter
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from planner.arrays import Floats
from planner.prediction.curves import Course, course_of, fitted_curves
from planner.records.condition import CONTROL, condition_name, condition_order
from planner.records.network import Network
from planner.records.self_check import reading_text
from planner.records.times import is_time_course
from planner.report.time_axis import TimeAxis
from planner.stats.transform import Scale

_WIDTH, _HEIGHT, _FONT = 116, 70, 9
"""Of one chart, inside its axes."""
_STEPS = 21
_MOST_CHARTS, _MOST_COURSES = 3000, 64
_MOST_CHARTS_AT_ONCE = 130
_MARGIN = 0.05


def courses_section(network: Network) -> dict[str, Any] | None:
    """None unless the network was fitted to a time course."""
    if not (model := network.model) or not is_time_course(model.measurements.times):
        return None
    axis, wells = TimeAxis(model.measurements.times), Counter(map(course_of, model.measurements.wells))
    courses = _charted(wells, min(_MOST_COURSES, _MOST_CHARTS // len(model.measurements.variables)))
    times = axis.spread(_STEPS)
    curves = fitted_curves(model, courses, times)
    blocks = {block for block, _ in courses}
    members = [[k for k, well in enumerate(curves.wells) if course_of(well) == own] for own in courses]
    return {
        "axis": axis.caption,
        "left_out": len(wells) - len(courses),
        "days": len({well.run for well in curves.wells}) > len(blocks),
        "at_once": len(courses) * len(curves.variables) <= _MOST_CHARTS_AT_ONCE,
        "liveliest": int(np.ptp(curves.levels[0], axis=(0, 1)).argmax()),
        "data": {
            "size": [_WIDTH, _HEIGHT, _FONT],
            "steps": (_WIDTH * axis.at(times)).round(1).tolist(),
            "ticks": [(round(_WIDTH * place), name) for place, name in axis.ticks(_WIDTH / _FONT)],
            "wells": [well.sample for well in curves.wells],
            "across": (_WIDTH * axis.at([well.time for well in curves.wells])).round(1).tolist(),
            "courses": [
                {
                    "name": condition_name(condition) + f" in {block}" * (len(blocks) > 1),
                    "wells": own,
                    "control": courses.index((block, CONTROL)) if (block, CONTROL) in courses else None,
                }
                for (block, condition), own in zip(courses, members, strict=True)
            ],
            "variables": [
                {"name": name} | _places(curves.levels[..., j], curves.readings[:, j], curves.scales[j])
                for j, name in enumerate(curves.variables)
            ],
        },
    }


def _charted(wells: Counter[Course], most: int) -> list[Course]:
    """The controls, then the courses with most wells."""
    ordered = sorted(wells, key=lambda own: (own[0], condition_order(own[1])))
    kept = set(sorted(ordered, key=lambda own: (own[1] != CONTROL, -wells[own]))[:most])
    return [own for own in ordered if own in kept]


def _places(levels: Floats, readings: Floats, scale: Scale) -> dict[str, Any]:
    """All charts of a variable share an axis, which holds the readings and the curves but may cut a band.

    Places are in tenths, from the top.
    """
    shown = np.r_[levels[0].ravel(), readings]
    low, high = shown[np.isfinite(shown)].min(), shown[np.isfinite(shown)].max()
    margin = _MARGIN * (high - low) or 1.0
    low, high = low - margin, high + margin

    def down(values: Floats) -> Floats:
        return np.asarray((10 * _HEIGHT * (high - values) / (high - low)).clip(0, 10 * _HEIGHT).round())

    ticks = _ticks(low, high, scale)
    return {
        "curves": np.nan_to_num(down(levels)).astype(int).swapaxes(0, 1).tolist(),
        "readings": [int(own) if math.isfinite(own) else None for own in down(readings).tolist()],
        "ticks": list(zip(down(scale.apply(ticks)).tolist(), map(_tick_name, ticks.tolist()), strict=True)),
    }


def _ticks(low: float, high: float, scale: Scale) -> Floats:
    """Round readings between two levels."""
    least, most = scale.invert(np.array([low, high]))
    if scale.name == "none" or 0 < most < 4 * least:
        ticks = np.asarray(MaxNLocator(3, steps=[1, 2, 5, 10]).tick_values(least, most))
    else:
        readings = scale.invert(low + (high - low) * np.array([0.15, 0.5, 0.85]))
        ticks = np.unique([float(f"{reading:.1g}") for reading in readings])
    return np.asarray(ticks[(least <= ticks) & (ticks <= most)])


def _tick_name(reading: float) -> str:
    text = reading_text(reading) if abs(reading) < 1e5 else f"{reading:.3g}"
    return text.replace("e+0", "e").replace("e+", "e").replace("-", "−")
