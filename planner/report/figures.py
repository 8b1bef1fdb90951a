"""The report's figures on matplotlib axes.

Each function draws on `ax` or, without one, in a new pyplot figure of the right size, and returns the axes.
"""

from collections.abc import Collection
from functools import partial
from pathlib import Path

from matplotlib.axes import Axes

from planner.campaign.campaign import Campaign
from planner.errors import InputError, suggest
from planner.formats.output import replacing
from planner.quality.responses import reagent_responses
from planner.records.input_nodes import input_nodes
from planner.records.measurements import Measurements
from planner.records.network import Edge, Network
from planner.records.panel import Panel
from planner.report.diagram import draw_network, network_legend
from planner.report.doubts import oriented_by_fit
from planner.report.evidence import evidence_sketches, guide_sketches
from planner.report.export import FIGURE_SUFFIXES, Drawing, check_glyphs, fill_figure, render
from planner.report.heatmap import draw_responses, liveliest
from planner.report.history import draw_history
from planner.report.layout import lay_out
from planner.report.regulators import drawn_part
from planner.report.selection import select_edges


def plot(
    network: Network, ax: Axes | None = None, *, breakers: Collection[str] = (), legend: bool = True
) -> Axes:
    """The network in layers, with its loops in colour and `breakers` filled. Of a screen, the regulators."""
    return _on_axes(_network_drawing(network, breakers, legend), ax)


def plot_evidence(
    source: str, target: str, measurements: Measurements, panel: Panel, ax: Axes | None = None
) -> Axes:
    """The wells behind `source -> target`, by condition; in a screen, the guides."""
    for name in sorted({source, target}.intersection(panel.unmeasured)):
        raise InputError(f"{name!r} is unmeasured, so it has no readings to chart. Name two variables.")
    _check_variables(measurements.variables, (source, target))
    edges = [Edge(source, target, "directed", "unknown", 0.0)]
    if panel.is_screen:
        [sketch] = guide_sketches(edges, reagent_responses(measurements, panel), panel)
    else:
        [sketch] = evidence_sketches(edges, measurements, panel)
    if sketch is None:
        raise InputError(f"No well has readings of both {source!r} and {target!r}. Add results first.")
    return _on_axes(sketch.draw, ax)


def plot_responses(measurements: Measurements, panel: Panel, ax: Axes | None = None) -> Axes:
    """Reagents against variables: changed, unchanged or undecided. Of a screen, those with most changes."""
    responses = reagent_responses(measurements, panel)
    shown = liveliest(responses) if panel.is_screen else responses
    return _on_axes(partial(draw_responses, responses=shown, panel=panel), ax)


def plot_history(campaign: Campaign, ax: Axes | None = None) -> Axes:
    """The edges that were undecided, ruled out and present after each batch."""
    return _on_axes(partial(draw_history, campaign=campaign), ax)


def save_figure(network: Network, path: str | Path, *, breakers: Collection[str] = ()) -> None:
    """Write the picture of `plot` as SVG, PNG or PDF, by the extension of `path`."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in FIGURE_SUFFIXES:
        raise InputError(f"{path}: a figure's name ends in one of {', '.join(FIGURE_SUFFIXES)}.")
    check_glyphs((*network.nodes, *input_nodes(network), *network.blocks), path)
    content = render(_network_drawing(network, breakers, legend=True), suffix[1:])
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def _network_drawing(network: Network, breakers: Collection[str], legend: bool) -> Drawing:
    _check_variables(network.nodes, breakers)
    network, scope = drawn_part(network, breakers) if network.unlisted else (network, "")
    selection, by_fit = select_edges(network), set(oriented_by_fit(network))
    layout = lay_out(network.nodes, selection.edges, network.unmeasured)
    caption = f"{scope} {selection.caption}".strip()
    key = network_legend(layout, breakers, by_fit, max(layout.width, 360), caption) if legend else None
    return partial(draw_network, layout=layout, breakers=breakers, by_fit=by_fit, legend=key)


def _check_variables(variables: Collection[str], names: Collection[str]) -> None:
    for name in sorted(set(names) - set(variables)):
        raise InputError(f"{name!r} is not a variable. {suggest(name, variables)}")


def _on_axes(drawing: Drawing, ax: Axes | None) -> Axes:
    if ax is not None:
        drawing(ax)
        return ax
    from matplotlib import pyplot

    return fill_figure(pyplot.figure(), drawing)
