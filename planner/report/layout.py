"""A layered layout, in which signal flows one way and only feedback runs back.

Given the variables' order, Graphviz's `dot` (Gansner, Koutsofios, North and Vo, 1993) assigns layers, reduces
crossings and routes edges around the boxes. It sees only numbers and sizes, never a name.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import networkx as nx
import numpy as np
import pygraphviz
from scipy.optimize import isotonic_regression

from planner.arrays import Floats
from planner.records.network import Edge
from planner.report.canvas import Point, text_width
from planner.report.ordering import ranks

LABEL_SIZE = 12
BOX_HEIGHT = 24
_GAP = 2
_MARGIN = 10
_SPACING = 10
_MARK_WIDTH = 11
_SCREEN = 1100, 800
_MOST_EDGES_TO_RETRY = 300


@dataclass(frozen=True)
class Box:
    name: str
    centre: Point
    width: float
    on_loop: bool = False
    linked: bool = True
    measured: bool = True
    compound: bool = False


@dataclass(frozen=True, eq=False)
class Route:
    """`curve` holds cubic Bézier points from source to target; marks reach from its ends to the tips."""

    edge: Edge
    curve: Floats
    source_tip: Floats | None
    target_tip: Floats
    on_loop: bool
    feedback: bool


@dataclass(frozen=True)
class Layout:
    width: float
    height: float
    boxes: tuple[Box, ...]
    routes: tuple[Route, ...]
    sideways: bool = False

    @property
    def screens(self) -> float:
        """How many times too large it is to be read whole."""
        return max(self.width / _SCREEN[0], self.height / _SCREEN[1])


def lay_out(nodes: Sequence[str], edges: Sequence[Edge], unmeasured: Collection[str] = ()) -> Layout:
    """Top to bottom, unless that is too wide to read and left to right is better.

    Nodes without an edge go in rows beneath the rest. `unmeasured` marks some of the `nodes`, and a source
    that is not among them is a compound.
    """
    if not nodes:
        return Layout(_MARGIN, _MARGIN, (), ())
    ends = {name for edge in edges for name in (edge.source, edge.target)}
    compounds = sorted(ends.difference(nodes))
    linked = [name for name in (*compounds, *nodes) if name in ends]
    layers = _layers(linked, edges, sideways=False) if edges else Layout(0, 0, (), ())
    if layers.width > _SCREEN[0] and len(edges) <= _MOST_EDGES_TO_RETRY:
        layers = min(layers, _layers(linked, edges, sideways=True), key=lambda layout: layout.screens)
    layout = _with_rows(layers, [name for name in nodes if name not in ends])
    boxes = (
        replace(b, measured=b.name not in unmeasured, compound=b.name in compounds) for b in layout.boxes
    )
    return replace(layout, boxes=tuple(boxes))


def _box_width(name: str) -> float:
    return max(36.0, text_width(name, LABEL_SIZE) + 16)


def _layers(variables: list[str], edges: Sequence[Edge], sideways: bool) -> Layout:
    number = {name: position for position, name in enumerate(variables)}
    arcs = [(number[edge.source], number[edge.target]) for edge in edges]
    settled = [edge.kind == "directed" and edge.status == "present" for edge in edges]
    graph = nx.empty_graph(len(variables), nx.DiGraph)
    graph.add_edges_from(arc for arc, is_settled in zip(arcs, settled, strict=True) if is_settled)
    parts = nx.condensation(graph)
    part = parts.graph["mapping"]
    rank = ranks(graph, parts, [arc for arc, e in zip(arcs, edges, strict=True) if e.kind == "directed"])

    # The limits count iterations, so a large layout ends soon and is the same on every machine.
    dot = pygraphviz.AGraph(strict=False, directed=True, nslimit=4, mclimit=2)
    if sideways:
        dot.graph_attr.update(rankdir="LR", ranksep=0.8, nodesep=0.06)
    else:
        # `nodesep` also parts the edges of one pair, which must stay within the width of its boxes.
        roomy = len(edges) <= 30 and len(set(map(frozenset, arcs))) == len(arcs)
        dot.graph_attr.update(ranksep=0.4 if roomy else 0.5, nodesep=0.45 if roomy else 0.22)
    dot.node_attr.update(shape="box", fixedsize=True, label="", height=(BOX_HEIGHT + 2 * _GAP) / 72)
    dot.edge_attr.update(arrowsize=0.7)
    for node, name in enumerate(variables):
        dot.add_node(node, width=(_box_width(name) + 2 * _GAP) / 72)
    downward = [sorted(arc, key=rank.__getitem__) for arc in arcs]
    for key, edge in enumerate(edges):
        heads = (
            "both" if edge.kind != "directed" else "forward" if downward[key][0] == arcs[key][0] else "back"
        )
        dot.add_edge(*downward[key], key=str(key), dir=heads, weight=4 if settled[key] else 1)
    dot.layout("dot")

    left, bottom, right, top = map(float, dot.graph_attr["bb"].split(","))

    def place(text: str) -> Floats:
        x, y = map(float, text.split(",")[-2:])
        return np.array([x - left + _MARGIN, top - y + _MARGIN])

    boxes = [
        Box(
            name,
            tuple(place(dot.get_node(node).attr["pos"])),
            _box_width(name),
            on_loop=len(parts.nodes[part[node]]["members"]) > 1,
        )
        for node, name in enumerate(variables)
    ]
    routes = []
    for key, (source, target) in enumerate(arcs):
        # Graphviz writes a spline as its control points, after the optional tips `s,x,y` and `e,x,y`.
        words = dot.get_edge(*downward[key], key=str(key)).attr["pos"].split()
        tips = {word[0]: place(word) for word in words if word[0] in "se"}
        curve = np.array([place(word) for word in words if word[0] not in "se"])
        up = rank[source] > rank[target]
        on_loop = settled[key] and part[source] == part[target]
        start, end = "es" if up else "se"
        routes.append(
            Route(
                edges[key], curve[::-1] if up else curve, tips.get(start), tips[end], on_loop, on_loop and up
            )
        )
    _spread_marks(boxes, routes)
    return Layout(
        right - left + 2 * _MARGIN, top - bottom + 2 * _MARGIN, tuple(boxes), tuple(routes), sideways
    )


def _spread_marks(boxes: list[Box], routes: list[Route]) -> None:
    """Slide apart the ends that meet on one side of a box, so that each mark can be read."""
    named = {box.name: box for box in boxes}
    sides: dict[tuple[str, int, bool], list[tuple[Floats, Floats]]] = defaultdict(list)
    for route in routes:
        ends = (
            (route.edge.source, route.source_tip, route.curve[:2]),
            (route.edge.target, route.target_tip, route.curve[:-3:-1]),
        )
        for name, tip, points in ends:
            point = points[0].copy() if tip is None else tip
            offset = point - named[name].centre
            along = int(abs(offset[1]) < BOX_HEIGHT / 2)
            sides[name, along, offset[1 - along] > 0].append((point, points))
    for (name, along, _), met in sides.items():
        met.sort(key=lambda end: end[0][along])
        middle, reach = named[name].centre[along], (named[name].width, BOX_HEIGHT)[along] / 2
        steps = np.arange(len(met)) * min(_MARK_WIDTH, 2 * reach / len(met))
        # The nearest places that are a step apart are an isotonic regression, less the steps.
        starts = isotonic_regression([tip[along] for tip, _ in met] - steps).x
        places = np.clip(starts, middle - reach, middle + reach - steps[-1]) + steps
        for (tip, points), place in zip(met, places, strict=True):
            points[:, along] += place - tip[along]
            tip[along] = place


def _with_rows(layers: Layout, names: list[str]) -> Layout:
    if not names:
        return layers
    step, widths = BOX_HEIGHT + _SPACING, {name: _box_width(name) + _SPACING for name in names}
    width = max(layers.width, (3 * step * sum(widths.values())) ** 0.5, *widths.values())
    rows: list[list[str]] = [[]]
    for name in names:
        if sum(widths[other] for other in rows[-1]) + widths[name] > width:
            rows.append([])
        rows[-1].append(name)
    boxes = []
    for number, row in enumerate(rows):
        x = (width - sum(widths[name] for name in row)) / 2
        for name in row:
            centre = x + widths[name] / 2, layers.height + (number + 0.5) * step
            boxes.append(Box(name, centre, widths[name] - _SPACING, linked=False))
            x += widths[name]
    height = layers.height + len(rows) * step
    return replace(layers, width=width, height=height, boxes=(*layers.boxes, *boxes))
