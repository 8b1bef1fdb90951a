"""The wells behind an edge: a row for each condition, and a point for each well."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from planner.arrays import Bools, Floats
from planner.quality.responses import Responses
from planner.records.condition import CONTROL, Condition, condition_name, condition_order
from planner.records.measurements import Measurements, Well
from planner.records.network import Edge
from planner.records.panel import Panel
from planner.records.times import is_time_course
from planner.report.canvas import shorten
from planner.report.palette import BLUE, GREY, INK, RULE, SLATE, VERMILION
from planner.report.readings import PairReadings, pair_readings, variable_readings
from planner.report.sketch import Sketch
from planner.report.time_axis import TimeAxis

_WIDTH, _SIDE, _GUTTER, _ROW, _HEADER, _SCATTER = 350, 10, 28, 31, 30, 130
_LEFT = _SIDE + 26
_SCATTER_WIDTH = _WIDTH - _SIDE - _LEFT
_COURSE_ROW, _COURSE, _COURSE_LABELS = 66, 42, 22
_MOST_ROWS = 8
_MOST_POINTS = 50_000
_GOLDEN = 0.618
_KEY = (
    "Blue: a reagent on the first variable; orange: on the second. These are readings; the verdict weighs "
    "all wells and all other variables together."
)
_OTHER_GUIDES = 150
GUIDES_CAPTION = (
    "One point for each guide. Blue: against the first gene; orange: against the second; grey: up to "
    f"{_OTHER_GUIDES} others. The verdict weighs all cells and all other genes together."
)


@dataclass(frozen=True)
class _Row:
    name: str
    wells: list[int]
    colour: str


@dataclass(frozen=True)
class _Axis:
    ticks: Floats
    start: float
    length: float

    @classmethod
    def over(cls, values: Floats, start: float, length: float) -> _Axis:
        ticks = MaxNLocator(3, steps=[1, 2, 5, 10]).tick_values(
            values.min(initial=0), values.max(initial=0.1)
        )
        return cls(np.asarray(ticks), start, length)

    def at(self, value: float) -> float:
        return float(self.start + self.length * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]))


def evidence_caption(measurements: Measurements) -> str:
    if is_time_course(measurements.times):
        axis = TimeAxis(measurements.times).caption
        return f"One point for each well, and a line through a single condition's means. {axis} {_KEY}"
    return f"One point for each well, and a bar at the mean. {_KEY}"


def evidence_sketches(edges: Sequence[Edge], measurements: Measurements, panel: Panel) -> list[Sketch | None]:
    """A chart for each edge that has wells to show. Long rows are thinned so that a page stays small."""
    variables = set(measurements.variables)
    read = [edge for edge in edges if {edge.source, edge.target} <= variables]
    if not read or not measurements.wells:
        return [None] * len(edges)
    by_condition: dict[Condition, list[int]] = defaultdict(list)
    for number, well in enumerate(measurements.wells):
        by_condition[well.condition].append(number)
    by_condition = {
        condition: by_condition[condition] for condition in sorted(by_condition, key=condition_order)
    }
    share = min(1.0, _MOST_POINTS / (len(read) * len(measurements)))
    sketches, timed = {}, is_time_course(measurements.times)
    for edge, readings in zip(read, pair_readings(read, measurements, panel), strict=True):
        rows = _rows(edge, by_condition, np.isfinite(readings.source + readings.target), panel)
        if rows and timed:
            sketches[edge] = _course_chart(edge, rows, readings, share, measurements)
        elif rows:
            sketches[edge] = _chart(edge, rows, readings, share)
    return [sketches.get(edge) for edge in edges]


def _rows(edge: Edge, by_condition: dict[Condition, list[int]], seen: Bools, panel: Panel) -> list[_Row]:
    """Every condition while they are few; else they are pooled by the reagents on the edge's ends."""
    on_source, on_target = _reagents_on(edge.source, panel), _reagents_on(edge.target, panel)
    wells = {
        condition: kept for condition, all_ in by_condition.items() if (kept := [w for w in all_ if seen[w]])
    }
    bearing = {condition: condition & (on_source | on_target) for condition in wells}
    rows: dict[str, _Row] = {}
    for condition in sorted(wells, key=lambda c: (bool(c & on_target), bool(c & on_source))):
        if len(wells) <= _MOST_ROWS or condition == CONTROL:
            name = condition_name(condition)
        elif bearing[condition]:
            name = f"{condition_name(bearing[condition])}, alone or with other reagents"
        else:
            name = "other reagents"
        colour = VERMILION if condition & on_target else BLUE if condition & on_source else GREY
        rows.setdefault(name, _Row(name, [], colour)).wells.extend(wells[condition])
    return list(rows.values())


def _reagents_on(node: str, panel: Panel) -> set[str]:
    return {name for name, reagent in panel.reagents.items() if node in reagent.targets}


def _columns(
    edge: Edge, rows: list[_Row], readings: PairReadings, baseline: str
) -> list[tuple[str, str, Floats]]:
    """Each one's title, unit and values."""
    states = readings.states or (None, None)
    columns = [
        (edge.source, *_in_units(readings.source, states[0], baseline)),
        (edge.target, *_in_units(readings.target, states[1], baseline)),
    ]
    if any(np.isfinite(readings.correlation[row.wells]).any() for row in rows):
        columns.append(("correlation", "among a well's cells", readings.correlation))
    return columns


def _name_rows(sketch: Sketch, rows: list[_Row], drawn: list[list[int]], height: int) -> None:
    for place, (row, wells) in enumerate(zip(rows, drawn, strict=True)):
        y, total = _HEADER + height * place, len(row.wells)
        name = shorten(row.name, sketch.font_size, _WIDTH - 100)
        sketch.label(_SIDE, y + 8, name, SLATE if row.colour == GREY else row.colour)
        counted = f"n = {total}" if len(wells) == total else f"{len(wells)} of {total}"
        sketch.label(_WIDTH - _SIDE, y + 8, counted, SLATE, "right")


def _name_column(sketch: Sketch, start: float, length: float, title: str, unit: str) -> None:
    for y, text, colour in ((9, title, INK), (21, unit, SLATE)):
        sketch.label(start + length / 2, y, shorten(text, sketch.font_size, length + 8), colour, "center")


def _chart(edge: Edge, rows: list[_Row], readings: PairReadings, share: float) -> Sketch:
    shown, columns = np.concatenate([row.wells for row in rows]), _columns(edge, rows, readings, "control")
    bottom = _HEADER + _ROW * len(rows) + 2
    sketch = Sketch(_WIDTH, bottom + 20)
    drawn = [_thinned(row.wells, share) for row in rows]
    _name_rows(sketch, rows, drawn, _ROW)
    length = (_WIDTH - 2 * _SIDE + _GUTTER) / len(columns) - _GUTTER
    for column, (title, unit, values) in enumerate(columns):
        axis = _Axis.over(
            values[shown][np.isfinite(values[shown])], _SIDE + column * (length + _GUTTER), length
        )
        _name_column(sketch, axis.start, length, title, unit)
        _ticks(sketch, axis, bottom)
        for place, (row, wells) in enumerate(zip(rows, drawn, strict=True)):
            _strip(sketch, axis, _HEADER + _ROW * place + 21, row, wells, values)
    if len(columns) == 2 and not readings.states:
        _scatter(sketch, edge, rows, drawn, readings)
    return sketch


def _course_chart(
    edge: Edge, rows: list[_Row], readings: PairReadings, share: float, measurements: Measurements
) -> Sketch:
    """The readings against time, side by side, so that a delay shows."""
    shown, columns = np.concatenate([row.wells for row in rows]), _columns(edge, rows, readings, "the start")
    sketch, time_axis = Sketch(_WIDTH, _HEADER + _COURSE_ROW * len(rows) + 14), TimeAxis(measurements.times)
    drawn = [_thinned(row.wells, share) for row in rows]
    _name_rows(sketch, rows, drawn, _COURSE_ROW)
    pitch = (_WIDTH - 2 * _SIDE) / len(columns)
    length, shares = pitch - _COURSE_LABELS - _SIDE, time_axis.at([well.time for well in measurements.wells])
    for column, (title, unit, values) in enumerate(columns):
        start = _SIDE + column * pitch + _COURSE_LABELS
        across, read = start + length * shares, np.isfinite(values)
        _name_column(sketch, start - _SIDE, length + 2 * _SIDE, title, unit)
        for place, name in time_axis.ticks(length / sketch.font_size):
            sketch.label(start + length * place, sketch.height - 8, name, SLATE, "center")
        scale = _Axis.over(values[shown][read[shown]], 0, -_COURSE)
        for number, (row, wells) in enumerate(zip(rows, drawn, strict=True), 1):
            up = replace(scale, start=_HEADER + _COURSE_ROW * number - 4)
            for tick in (up.ticks[0], up.ticks[-1]):
                sketch.label(start - 5, up.at(tick), _number(tick), SLATE, "right")
            for tick in sorted({up.ticks[0], 0, up.ticks[-1]}):
                sketch.line(start, up.at(tick), start + length, up.at(tick), RULE)
            for well in filter(read.__getitem__, wells):
                sketch.dot(across[well], up.at(values[well]), well, row.colour)
            if _is_one_course([measurements.wells[well] for well in row.wells]):
                own = [well for well in row.wells if read[well]]
                means = [(x, up.at(values[own][across[own] == x].mean())) for x in np.unique(across[own])]
                for early, late in pairwise(means):
                    sketch.line(*early, *late, row.colour)
    return sketch


def _is_one_course(wells: Sequence[Well]) -> bool:
    return len({(well.condition, well.block) for well in wells}) == 1


def _in_units(values: Floats, state: str | None, baseline: str) -> tuple[str, Floats]:
    return (f"SD from {baseline}", values) if state is None else (f"% in state {state}", 100 * values)


def _thinned(wells: list[int], share: float) -> list[int]:
    count = min(len(wells), max(8, round(share * len(wells))))
    return [wells[place * len(wells) // count] for place in range(count)]


def _ticks(sketch: Sketch, axis: _Axis, y: float) -> None:
    sketch.line(axis.start, y, axis.start + axis.length, y, GREY)
    for tick in axis.ticks:
        sketch.line(axis.at(tick), y, axis.at(tick), y + 3, GREY)
    for tick in axis.ticks if len(axis.ticks) <= 3 or axis.length > 120 else _sparse(axis.ticks):
        sketch.label(axis.at(tick), y + 11, _number(tick), SLATE, "center")


def _sparse(ticks: Floats) -> Floats:
    """Every other tick, zero among them."""
    return ticks[int(np.abs(ticks).argmin()) % 2 :: 2]


def _number(value: float) -> str:
    return f"{round(value, 9) + 0:g}".replace("-", "−")


def _strip(sketch: Sketch, axis: _Axis, y: float, row: _Row, wells: list[int], values: Floats) -> None:
    sketch.line(axis.start, y, axis.start + axis.length, y, RULE)
    sketch.line(axis.at(0), y - 4, axis.at(0), y + 4, RULE)
    for place, well in enumerate(wells):
        if np.isfinite(values[well]):
            sketch.dot(axis.at(values[well]), y + 7 * ((place * _GOLDEN + 0.5) % 1 - 0.5), well, row.colour)
    measured = values[row.wells][np.isfinite(values[row.wells])]
    if len(measured) > 1:
        sketch.line(axis.at(measured.mean()), y - 7, axis.at(measured.mean()), y + 7, INK)


def _scatter(
    sketch: Sketch, edge: Edge, rows: list[_Row], drawn: list[list[int]], readings: PairReadings
) -> None:
    """A bulk well has no cells to correlate, so the wells are plotted against one another."""
    top, shown = sketch.height + 22, np.concatenate(drawn)
    across = _across(sketch, top, edge.source, readings.source[shown])
    up = _up(sketch, top, edge.target, readings.target[shown])
    for row, wells in zip(rows, drawn, strict=True):
        for well in wells:
            sketch.dot(across.at(readings.source[well]), up.at(readings.target[well]), well, row.colour)


def guide_sketches(edges: Sequence[Edge], responses: Responses, panel: Panel) -> list[Sketch | None]:
    """A screen's charts: the log fold changes of both ends, with a point for each guide."""
    columns = {name: column for column, name in enumerate(responses.variables)}
    aimed: dict[str, list[int]] = defaultdict(list)
    for row, name in enumerate(responses.reagents):
        for target in panel.reagents[name].targets:
            aimed[target].append(row)

    def chart(edge: Edge) -> Sketch | None:
        x, y = (responses.size[:, columns[name]] / math.log(2) for name in (edge.source, edge.target))
        read = np.isfinite(x + y)
        if not (rows := np.flatnonzero(read).tolist()):
            return None
        colours = dict.fromkeys(_thinned(rows, _OTHER_GUIDES / len(rows)), GREY)
        for name, colour in ((edge.source, BLUE), (edge.target, VERMILION)):
            colours |= {row: colour for row in aimed[name] if read[row]}
        sketch, shown = Sketch(_WIDTH, radius=2.8), list(colours)
        across = _across(sketch, 22, f"{edge.source}, log2 fold change", x[shown])
        up = _up(sketch, 22, f"{edge.target}, log2 fold change", y[shown])
        for row in sorted(colours, key=lambda row: colours[row] != GREY):
            sketch.dot(across.at(x[row]), up.at(y[row]), row, colours[row])
        return sketch

    return [chart(edge) if {edge.source, edge.target} <= columns.keys() else None for edge in edges]


def scatter_halves(names: Sequence[str], measurements: Measurements, panel: Panel) -> dict[str, Any] | None:
    """Each variable's two axes with its wells' places on them, of which the page makes any pair's plot."""
    if not measurements.wells:
        return None
    readings, total = variable_readings(measurements, panel), len(measurements)
    wells = _thinned(list(range(total)), _MOST_POINTS / (len(readings) * total))
    baseline = "the wells of its time" if is_time_course(measurements.times) else "control"

    def halves(name: str) -> dict[str, Any]:
        unit, values = _in_units(readings[name][0][wells], readings[name][1], baseline)
        aimed = _reagents_on(name, panel)
        own: dict[str, Any] = {"aimed": [w for w in wells if measurements.wells[w].condition & aimed]}
        for side, draw_axis in (("across", _across), ("up", _up)):
            sketch = Sketch(_WIDTH)
            axis = draw_axis(sketch, 22, f"{name}, {unit}", values[np.isfinite(values)])
            places = [round(axis.at(value)) if math.isfinite(value) else None for value in values.tolist()]
            own[side] = vars(sketch) | {"places": places}
        return own

    share = "each well" if len(wells) == total else f"each of {len(wells):,} wells out of {total:,}"
    return {
        "wells": wells,
        "halves": [halves(name) if name in readings else None for name in names],
        "colours": [GREY, BLUE, VERMILION],
        "caption": f"One point for {share}. {_KEY}",
    }


def _across(sketch: Sketch, top: int, title: str, values: Floats) -> _Axis:
    axis, bottom = _Axis.over(values, _LEFT, _SCATTER_WIDTH), top + _SCATTER
    _ticks(sketch, axis, bottom)
    title = shorten(title, sketch.font_size, _SCATTER_WIDTH)
    sketch.label(_LEFT + _SCATTER_WIDTH / 2, bottom + 24, title, INK, "center")
    sketch.height = bottom + 34
    return axis


def _up(sketch: Sketch, top: int, title: str, values: Floats) -> _Axis:
    axis = _Axis.over(values, top + _SCATTER, -_SCATTER)
    for tick in axis.ticks:
        sketch.line(_LEFT, axis.at(tick), _LEFT + _SCATTER_WIDTH, axis.at(tick), RULE)
        sketch.label(_LEFT - 5, axis.at(tick), _number(tick), SLATE, "right")
    sketch.label(_SIDE, top - 12, shorten(title, sketch.font_size, _SCATTER_WIDTH), INK)
    return axis
