"""Reagents against variables: what each reagent changed, left unchanged, or left undecided."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.path import Path
from numpy.typing import NDArray

from planner.arrays import Ints
from planner.quality.responses import Responses
from planner.records.panel import Panel
from planner.report import palette
from planner.report.canvas import Canvas, Point, box, text_width
from planner.report.legend import Legend

_CELL, _SIZE, _GAP = 19, 10, 6
_MOST_COLUMNS = 40
_TILE = box((0, 0), _CELL - 2, _CELL - 2)
_UP = Path([(-4, 3), (0, -4), (4, 3), (-4, 3)], closed=True)
_DOWN = Path([(-4, -3), (0, 4), (4, -3), (-4, -3)], closed=True)
_DIAMOND = Path([(-4, 0), (0, -4), (4, 0), (0, 4), (-4, 0)], closed=True)
_DOT = box((0, 0), 2.4, 2.4)
# The layers of each kind of cell: a path, its fill and its outline.
_LOOKS: dict[str, list[tuple[Path, str, str]]] = {
    "rose": [(_TILE, palette.VERMILION, "none"), (_UP, palette.WHITE, "none")],
    "fell": [(_TILE, palette.BLUE, "none"), (_DOWN, palette.WHITE, "none")],
    "changed": [(_TILE, palette.BLUE, "none"), (_DIAMOND, palette.WHITE, "none")],
    "unchanged": [(_TILE, palette.RULE, "none")],
    "undecided": [(_DOT, palette.GREY, "none")],
    "the reagent's target": [(_TILE, "none", palette.INK)],
}


def column_bands(responses: Responses) -> list[Ints]:
    """Many variables wrap into bands, so that their names keep their size."""
    variables = len(responses.variables)
    return np.array_split(np.arange(variables), math.ceil(variables / _MOST_COLUMNS))


def liveliest(responses: Responses) -> Responses:
    """One square band: the reagents with most changes, and the variables that they changed most often."""
    rows = np.argsort(-responses.changed.sum(axis=1), kind="stable")[:_MOST_COLUMNS]
    columns = np.argsort(-responses.changed[rows].sum(axis=0), kind="stable")[:_MOST_COLUMNS]
    tables: dict[str, Any] = {
        key: own[np.ix_(rows, columns)] for key, own in vars(responses).items() if isinstance(own, np.ndarray)
    }
    reagents = tuple(responses.reagents[row] for row in rows)
    return Responses(reagents, tuple(responses.variables[column] for column in columns), **tables)


def cell_verdicts(responses: Responses, panel: Panel) -> NDArray[np.str_]:
    direction = "changed" if panel.readout == "discrete" else np.where(responses.size > 0, "rose", "fell")
    return np.select([responses.changed, responses.unchanged], [direction, "unchanged"], "undecided")


def draw_responses(ax: Axes, responses: Responses, panel: Panel, only: Ints | None = None) -> None:
    """Every band, one below the other, or `only` one, whose grid gets the id `cells-<first column>`."""
    reagents, variables = responses.reagents, responses.variables
    verdicts = cell_verdicts(responses, panel)
    left = max((text_width(name, _SIZE) for name in reagents), default=0) + 2 * _GAP
    widest = max(text_width(name, _SIZE) for name in variables)
    upright = widest <= _CELL - 4
    header = (_SIZE if upright else widest) + 2 * _GAP
    bands = column_bands(responses) if only is None else [only]
    band_height = header + _CELL * len(reagents) + _GAP

    cells: dict[str, list[Point]] = defaultdict(list)
    labels: list[Callable[[Canvas], None]] = []
    for number, columns in enumerate(bands):
        top = number * band_height + header
        xs, ys = (
            left + _CELL * (np.arange(len(columns)) + 0.5),
            top + _CELL * (np.arange(len(reagents)) + 0.5),
        )
        for x, column in zip(xs, columns, strict=True):
            lean = (
                {"at": (x, top - 8), "align": "center"} if upright else {"at": (x, top - 4), "rotation": 90}
            )
            labels.append(partial(Canvas.text, text=variables[column], size=_SIZE, **lean))
        for y, name, row in zip(ys, reagents, verdicts, strict=True):
            labels.append(partial(Canvas.text, at=(left - _GAP, y), text=name, size=_SIZE, align="right"))
            for x, column in zip(xs, columns, strict=True):
                cells[row[column]].append((x, y))
                if variables[column] in panel.reagents[name].targets:
                    cells["the reagent's target"].append((x, y))

    width, height = left + _CELL * len(bands[0]) + _GAP, band_height * len(bands)
    legend = Legend({look: partial(_stamp, look) for look in _LOOKS if look in cells}, max(width, 300))
    canvas = Canvas(ax, max(width, legend.width), height + legend.height)
    for look in _LOOKS:
        if look in cells:
            _stamp(look, canvas, *cells[look])
    if only is not None:
        across, down = _CELL * len(only), _CELL * len(reagents)
        canvas.shape(box((left + across / 2, header + down / 2), across, down), gid=f"cells-{only[0]}")
    for label in labels:
        label(canvas)
    legend.draw(canvas, 0, height)


def _stamp(look: str, canvas: Canvas, *centres: Point) -> None:
    """One path for all cells of a kind keeps a large map quick to draw and small to store."""
    for path, fill, outline in _LOOKS[look]:
        vertices = (np.array(centres)[:, None] + path.vertices).reshape(-1, 2)
        canvas.shape(Path(vertices, np.tile(np.asarray(path.codes), len(centres))), fill, outline, 1.3)
