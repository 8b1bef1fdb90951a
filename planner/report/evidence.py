"""The wells behind an edge: a row for each condition, and a point for each well."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator

from planner.arrays import Bools, Floats
from planner.records.condition import CONTROL, Condition, condition_name, condition_order
from planner.records.measurements import Measurements
from planner.records.network import Edge
from planner.records.panel import Panel
from planner.report.canvas import shorten
from planner.report.palette import BLUE, GREY, INK, RULE, SLATE, VERMILION
from planner.report.readings import PairReadings, pair_readings
from planner.report.sketch import Sketch

_WIDTH, _SIDE, _GUTTER, _ROW, _HEADER, _SCATTER = 350, 10, 28, 31, 30, 130
_MOST_ROWS = 8
_MOST_POINTS = 50_000
_GOLDEN = 0.618
CAPTION = (
    "One point for each well, and a bar at the mean. Blue: a reagent on the first variable; orange: on "
    "the second. These are readings; the verdict weighs all wells and all other variables together."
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
    def over(cls, values: Floats, start: float, length: float) -> "_Axis":
        ticks = MaxNLocator(3, steps=[1, 2, 5, 10]).tick_values(
            values.min(initial=0), values.max(initial=0.1)
        )
        return cls(np.asarray(ticks), start, length)

    def at(self, value: float) -> float:
        return float(self.start + self.length * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]))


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
    sketches = {}
    for edge, readings in zip(read, pair_readings(read, measurements, panel), strict=True):
        rows = _rows(edge, by_condition, np.isfinite(readings.source + readings.target), panel)
        sketches[edge] = _chart(edge, rows, readings, share) if rows else None
    return [sketches.get(edge) for edge in edges]


def _rows(edge: Edge, by_condition: dict[Condition, list[int]], seen: Bools, panel: Panel) -> list[_Row]:
    """Every condition while they are few; else they are pooled by the reagents on the edge's ends."""
    on_source, on_target = (
        {name for name, reagent in panel.reagents.items() if end in reagent.targets}
        for end in (edge.source, edge.target)
    )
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


def _chart(edge: Edge, rows: list[_Row], readings: PairReadings, share: float) -> Sketch:
    shown = np.concatenate([row.wells for row in rows])
    units = (
        [f"% in state {state}" for state in readings.states] if readings.states else ["SD from control"] * 2
    )
    scale = 100 if readings.states else 1
    columns = [
        (edge.source, units[0], scale * readings.source),
        (edge.target, units[1], scale * readings.target),
    ]
    has_cells = np.isfinite(readings.correlation[shown]).any()
    if has_cells:
        columns.append(("correlation", "among a well's cells", readings.correlation))
    bottom = _HEADER + _ROW * len(rows) + 2
    sketch = Sketch(_WIDTH, bottom + 20)
    drawn = [_thinned(row.wells, share) for row in rows]
    for place, (row, wells) in enumerate(zip(rows, drawn, strict=True)):
        y, total = _HEADER + _ROW * place, len(row.wells)
        name = shorten(row.name, sketch.font_size, _WIDTH - 100)
        sketch.label(_SIDE, y + 8, name, SLATE if row.colour == GREY else row.colour)
        counted = f"n = {total}" if len(wells) == total else f"{len(wells)} of {total}"
        sketch.label(_WIDTH - _SIDE, y + 8, counted, SLATE, "right")
    length = (_WIDTH - 2 * _SIDE + _GUTTER) / len(columns) - _GUTTER
    for column, (title, unit, values) in enumerate(columns):
        axis = _Axis.over(
            values[shown][np.isfinite(values[shown])], _SIDE + column * (length + _GUTTER), length
        )
        for y, text, colour in ((9, title, INK), (21, unit, SLATE)):
            sketch.label(
                axis.start + length / 2, y, shorten(text, sketch.font_size, length + 8), colour, "center"
            )
        _ticks(sketch, axis, bottom)
        for place, (row, wells) in enumerate(zip(rows, drawn, strict=True)):
            _strip(sketch, axis, _HEADER + _ROW * place + 21, row, wells, values)
    if not has_cells and not readings.states:
        _scatter(sketch, edge, rows, drawn, readings)
    return sketch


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
    top, left, right = sketch.height + 22, _SIDE + 26, _WIDTH - _SIDE
    bottom, shown = top + _SCATTER, np.concatenate(drawn)
    across = _Axis.over(readings.source[shown], left, right - left)
    up = _Axis.over(readings.target[shown], bottom, -_SCATTER)
    for tick in up.ticks:
        sketch.line(left, up.at(tick), right, up.at(tick), RULE)
        sketch.label(left - 5, up.at(tick), _number(tick), SLATE, "right")
    _ticks(sketch, across, bottom)
    sketch.label(_SIDE, top - 12, shorten(edge.target, sketch.font_size, right - left), INK)
    sketch.label(
        (left + right) / 2, bottom + 24, shorten(edge.source, sketch.font_size, right - left), INK, "center"
    )
    for row, wells in zip(rows, drawn, strict=True):
        for well in wells:
            sketch.dot(across.at(readings.source[well]), up.at(readings.target[well]), well, row.colour)
    sketch.height = bottom + 34
