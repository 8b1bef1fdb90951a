"""The network in the marks that biologists use: an arrow activates and a bar inhibits."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.path import Path

from planner.arrays import Floats
from planner.records.network import Edge
from planner.report import palette
from planner.report.canvas import Canvas, Point, box
from planner.report.layout import BOX_HEIGHT, LABEL_SIZE, Box, Layout, Route
from planner.report.legend import Legend

Mark = Literal["arrow", "bar", "hollow", "ring"]


@dataclass(frozen=True)
class Pen:
    colour: str = palette.SLATE
    width: float = 1.3
    dashes: tuple[float, ...] = ()
    mark: Mark = "arrow"


_SIGNS: dict[int | None, tuple[str, Mark]] = {
    1: ("activates", "arrow"),
    -1: ("inhibits", "bar"),
    None: ("affects (unsigned)", "hollow"),
}
_PLAIN = Pen()
_BY_FIT = (8, 2.5)
_UNMEASURED = (0, (2.6, 1.8))
_PENS = {
    "on a loop": Pen(palette.VERMILION, 1.8),
    "feeds back": Pen(palette.VERMILION, 3.0),
    "undecided": Pen(palette.GREY, 1.1, (4, 3)),
    "direction undecided": Pen(palette.BLUE, 1.4, mark="ring"),
    "hidden common cause": Pen(palette.PURPLE, 1.6, (1, 1.5)),
    "edge or hidden cause": Pen(palette.PURPLE, 1.5, (5, 1.5, 1, 1.5)),
    "direction from the fit alone": Pen(dashes=_BY_FIT),
}


def draw_network(
    ax: Axes,
    layout: Layout,
    breakers: Collection[str],
    by_fit: Collection[Edge],
    legend: Legend | None = None,
) -> None:
    """Route `i` gets the ids `edge-i` and `edge-i-mark`, and box `i` `box-i` and `box-i-name`.

    `by_fit` holds the edges whose direction rests on the fit alone.
    """
    width, height = (max(layout.width, legend.width), legend.height) if legend else (layout.width, 0)
    canvas = Canvas(ax, width, layout.height + height)
    shift = np.array([(width - layout.width) / 2, 0])
    for number, route in reversed(list(enumerate(layout.routes))):
        tips = [None if tip is None else tip + shift for tip in (route.source_tip, route.target_tip)]
        _draw_edge(canvas, _pen(route, by_fit), route.curve + shift, tips, f"edge-{number}")
    for number, node in enumerate(layout.boxes):
        centre = node.centre[0] + shift[0], node.centre[1]
        _draw_node(canvas, node, centre, breakers, f"box-{number}")
    if legend:
        legend.draw(canvas, (width - legend.width) / 2, layout.height)


def network_legend(
    layout: Layout, breakers: Collection[str], by_fit: Collection[Edge], width: float, caption: str = ""
) -> Legend:
    """A key to the marks that this picture uses, and no others."""
    signs = {route.edge.sign for route in layout.routes if route.edge.kind == "directed"}
    pens = {meaning: Pen(mark=mark) for sign, (meaning, mark) in _SIGNS.items() if sign in signs}
    roles = {role for route in layout.routes for role in _roles(route, by_fit)}
    pens |= {role: pen for role, pen in _PENS.items() if role in roles}
    keys: dict[str, Callable[[Canvas, Point], None]] = {
        meaning: partial(_edge_key, pen, pen.mark == "ring" or meaning == "hidden common cause")
        for meaning, pen in pens.items()
    }
    if breakers:
        keys["breaker (cuts loops)"] = lambda canvas, at: canvas.shape(box(at, 24, 13, 4), palette.INK)
    if not all(node.measured for node in layout.boxes):
        keys["unmeasured"] = lambda canvas, at: canvas.shape(
            box(at, 24, 13, 6.5), palette.WHITE, palette.SLATE, 1.2, linestyle=_UNMEASURED
        )
    if any(node.compound for node in layout.boxes):
        keys["ligand or drug"] = lambda canvas, at: canvas.shape(
            _hexagon(at, 24, 13), palette.MINT, palette.GREEN
        )
    return Legend(keys, width, caption)


def _roles(route: Route, by_fit: Collection[Edge]) -> list[str]:
    """Keys of `_PENS`; the first gives the colour."""
    applies = {
        "hidden common cause": route.edge.kind == "confounded",
        "edge or hidden cause": route.edge.could_be_confounded,
        "direction undecided": route.edge.kind == "unoriented",
        "undecided": route.edge.status == "unknown",
        "feeds back": route.feedback,
        "on a loop": route.on_loop,
        "direction from the fit alone": route.edge in by_fit and not route.edge.could_be_confounded,
    }
    return [role for role, holds in applies.items() if holds]


def _pen(route: Route, by_fit: Collection[Edge]) -> Pen:
    roles = _roles(route, by_fit)
    pen = _PENS[roles[0]] if roles else _PLAIN
    if "direction from the fit alone" in roles:
        pen = replace(pen, dashes=tuple(dash * _PLAIN.width / pen.width for dash in _BY_FIT))
    if "direction undecided" in roles:
        pen = replace(pen, mark="ring")
    if route.edge.kind == "directed":
        return replace(pen, mark=_SIGNS[route.edge.sign][1])
    return replace(_PENS["undecided"], mark=pen.mark) if "undecided" in roles else pen


def _draw_node(canvas: Canvas, node: Box, centre: Point, breakers: Collection[str], gid: str) -> None:
    fill, outline, ink = _box_colours(node, breakers)
    if node.compound:
        canvas.shape(_hexagon(centre, node.width, BOX_HEIGHT), palette.MINT, palette.GREEN, 1.4, gid=gid)
    elif node.measured:
        canvas.shape(box(centre, node.width, BOX_HEIGHT, 7), fill, outline, gid=gid)
    else:
        # A dark box would hide dark dashes, and a pale one pale dashes.
        dashes = (
            palette.VERMILION if node.on_loop else palette.GREY if node.name in breakers else palette.SLATE
        )
        outside = box(centre, node.width, BOX_HEIGHT, BOX_HEIGHT / 2)
        fill = palette.WHITE if fill == palette.MIST else fill
        canvas.shape(
            outside, fill, dashes, 2.2 if node.name in breakers else 1.4, linestyle=_UNMEASURED, gid=gid
        )
    style = "normal" if node.measured else "italic"
    canvas.text(centre, node.name, LABEL_SIZE, ink, "center", style=style, gid=f"{gid}-name")


def _hexagon(centre: Point, width: float, height: float) -> Path:
    tip, corner, top = width / 2, width / 2 - 0.3 * height, height / 2
    points = [(-tip, 0), (-corner, top), (corner, top), (tip, 0), (corner, -top), (-corner, -top), (-tip, 0)]
    return Path(np.add(points, centre), closed=True)


def _box_colours(node: Box, breakers: Collection[str]) -> tuple[str, str, str]:
    if node.name in breakers:
        return palette.INK, palette.INK, palette.WHITE
    if node.on_loop:
        return palette.PEACH, palette.VERMILION, palette.INK
    return (
        (palette.MIST, palette.GREY, palette.INK)
        if node.linked
        else (palette.WHITE, palette.RULE, palette.SLATE)
    )


def _edge_key(pen: Pen, both_ends: bool, canvas: Canvas, at: Point) -> None:
    left, right = np.subtract(at, (14, 0)), np.add(at, (14, 0))
    curve = np.linspace(left + np.array([7 * both_ends, 0]), right - np.array([7, 0]), 4)
    _draw_edge(canvas, pen, curve, [left if both_ends else None, right])


def _draw_edge(canvas: Canvas, pen: Pen, curve: Floats, tips: list[Floats | None], gid: str = "") -> None:
    line = Path(curve, [Path.MOVETO] + [Path.CURVE4] * (len(curve) - 1))
    dashes = (0, pen.dashes) if pen.dashes else "solid"
    canvas.shape(line, outline=pen.colour, width=pen.width, linestyle=dashes, gid=gid or None)
    marks = [_mark(pen, end, tip) for end, tip in zip(curve[[0, -1]], tips, strict=True) if tip is not None]
    fill = {"arrow": pen.colour, "bar": "none"}.get(pen.mark, palette.WHITE)
    width = pen.width if pen.mark == "bar" else min(pen.width, 1.5)
    canvas.shape(Path.make_compound_path(*marks), fill, pen.colour, width, gid=f"{gid}-mark" if gid else None)


def _mark(pen: Pen, end: Floats, tip: Floats) -> Path:
    along = (tip - end) / max(float(np.hypot(*(tip - end))), 1e-9)
    across = along[::-1] * (1, -1)
    if pen.mark == "ring":
        return Path.circle(tuple(end + 3 * along), 3)
    if pen.mark == "bar":
        stop, arm = end + 4.5 * along, (3.6 + 0.7 * pen.width) * across
        return Path([end, stop, stop - arm, stop + arm], [Path.MOVETO, Path.LINETO] * 2)
    arm = (2.0 + 0.7 * pen.width) * across
    return Path([end - arm, tip, end + arm, end - arm], closed=True)
