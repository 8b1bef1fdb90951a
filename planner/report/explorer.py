"""The picture, and what the page's script shows when an edge, a pair or a loop is chosen."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations
from typing import Any

from planner.quality.responses import Responses
from planner.records.advice import Advice
from planner.records.measurements import Measurements
from planner.records.network import Edge, Network, loop_arcs
from planner.records.panel import Panel
from planner.report.diagram import draw_network, network_legend
from planner.report.doubts import MOST_LOOPS, loop_standing, oriented_by_fit, present_loops
from planner.report.evidence import (
    GUIDES_CAPTION,
    evidence_caption,
    evidence_sketches,
    guide_sketches,
    scatter_halves,
)
from planner.report.export import inline_svg
from planner.report.layout import lay_out
from planner.report.phrases import Phrases
from planner.report.reasons import Reasons, about_loop
from planner.report.regulators import drawn_part
from planner.report.selection import edge_name, loop_title, select_edges

_KEY_WIDTHS = {"wide": 620, "narrow": 330}
# Within these, every pair gets the chart that a drawn edge has. Beyond them, it gets a scatter plot.
_MOST_PAIRS, _MOST_PAIRS_TIMES_WELLS = 240, 20_000


def explorer(
    network: Network, measurements: Measurements, panel: Panel, responses: Responses, advice: Advice
) -> dict[str, Any]:
    """Edges and variables are numbered as in the picture's ids."""
    reasons, phrases = Reasons(network, measurements, panel, responses, advice.questions), Phrases()
    pooled = panel.is_screen
    drawn, scope = drawn_part(network, advice.breakers) if pooled else (network, "")
    selection, by_fit = select_edges(drawn), set(oriented_by_fit(drawn))
    edges = selection.edges
    layout = lay_out(drawn.nodes, edges, drawn.unmeasured)
    variables = [box.name for box in layout.boxes]
    others = [] if pooled else _charted_pairs(drawn, measurements, edges)
    charts = (
        guide_sketches(edges, responses, panel)
        if pooled
        else evidence_sketches([*edges, *others], measurements, panel)
    )
    sketches = [own and vars(own) for own in charts]

    def ends(edge: Edge) -> list[int]:
        return [variables.index(edge.source), variables.index(edge.target)]

    def pair(source: str, target: str) -> list[int] | None:
        """Its confidence in thousandths if it is undecided, else -1; then its title and sentences."""
        edge = network.edge(source, target)
        said = (phrases.number(line, source, target) for line in (edge_name(edge), *reasons.about(edge)))
        return [round(1000 * edge.confidence) if edge.status == "unknown" else -1, *said]

    nodes = set(drawn.nodes)
    pairs = [
        [pair(a, b) if a != b and a in nodes and b in nodes else None for b in variables] for a in variables
    ]
    return {
        "picture": inline_svg(partial(draw_network, layout=layout, breakers=advice.breakers, by_fit=by_fit)),
        "width": round(layout.width),
        "height": round(layout.height),
        "legends": {
            name: inline_svg(network_legend(layout, advice.breakers, by_fit, width).draw_alone)
            for name, width in _KEY_WIDTHS.items()
        },
        "caption": f"{scope} {selection.caption}".strip(),
        "nodes": drawn.nodes,
        "edges": edges,
        "by_fit": by_fit,
        "data": {
            "variables": variables,
            "wells": responses.reagents if pooled else [well.sample for well in measurements.wells],
            "edges": [
                {
                    "title": edge_name(edge),
                    "ends": ends(edge),
                    "directed": edge.kind == "directed",
                    "undecided": edge.status == "unknown",
                    "confidence": round(edge.confidence, 2),
                    "lines": reasons.about(edge),
                    "sketch": sketch,
                }
                for edge, sketch in zip(edges, sketches, strict=False)
            ],
            "pairs": pairs,
            "phrases": phrases.listed(),
            "sketches": {
                "{},{}".format(*ends(edge)): sketch
                for edge, sketch in zip(others, sketches[len(edges) :], strict=True)
            },
            "scatter": None if others or pooled else scatter_halves(variables, measurements, panel),
            "loops": _loops(network, drawn, edges),
            "caption": GUIDES_CAPTION if pooled else evidence_caption(measurements),
        },
    }


def _charted_pairs(network: Network, measurements: Measurements, drawn: Sequence[Edge]) -> list[Edge]:
    """All those that are not drawn, or none."""
    pairs = list(permutations(network.variables, 2))
    if len(pairs) > _MOST_PAIRS or len(pairs) * len(measurements) > _MOST_PAIRS_TIMES_WELLS:
        return []
    return [edge for pair in pairs if (edge := network.edge(*pair)) not in drawn]


def _loops(network: Network, part: Network, edges: Sequence[Edge]) -> list[dict[str, Any]]:
    """The loops that are drawn whole: the confirmed ones, the present ones, then the undecided ones."""
    number = {(edge.source, edge.target): i for i, edge in enumerate(edges) if edge.kind == "directed"}
    rows = [edges[i] for i in number.values()] + part.select("unoriented")
    drawn = Network.from_edges(part.nodes, rows, network.method)
    drawn = replace(drawn, checked_loops=network.checked_loops)
    undecided = (loop for loop in drawn.loop_verdicts(MOST_LOOPS) if loop.status != "present")
    return [
        {
            "title": loop_title(loop.variables, network),
            "standing": loop_standing(loop, network),
            "lines": about_loop(loop, network),
            "edges": [number[arc] for arc in loop_arcs(loop.variables)],
        }
        for loop in [*present_loops(drawn, MOST_LOOPS), *undecided][:MOST_LOOPS]
    ]
