"""The report's figures on matplotlib axes.

Each function draws on `ax` or, without one, in a new pyplot figure of the right size, and returns the axes.
"""

from collections.abc import Collection
from functools import partial
from pathlib import Path

from matplotlib.axes import Axes

from planner.errors import InputError, suggest
from planner.records.network import Network
from planner.report.diagram import draw_network, network_legend
from planner.report.export import FIGURE_SUFFIXES, Drawing, fill_figure, render
from planner.report.layout import lay_out
from planner.report.selection import select_edges


def plot(
    network: Network, ax: Axes | None = None, *, breakers: Collection[str] = (), legend: bool = True
) -> Axes:
    """The network in layers, with its loops in colour and `breakers` filled."""
    return _on_axes(_network_drawing(network, breakers, legend), ax)


def save_figure(network: Network, path: str | Path, *, breakers: Collection[str] = ()) -> None:
    """Write the picture of `plot` as SVG, PNG or PDF, by the extension of `path`."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in FIGURE_SUFFIXES:
        raise InputError(f"{path}: a figure's name ends in one of {', '.join(FIGURE_SUFFIXES)}.")
    path.write_bytes(render(_network_drawing(network, breakers, legend=True), suffix[1:]))


def _network_drawing(network: Network, breakers: Collection[str], legend: bool) -> Drawing:
    _check_variables(network, breakers)
    selection = select_edges(network)
    layout = lay_out(network.variables, selection.edges)
    key = network_legend(layout, breakers, max(layout.width, 360), selection.caption) if legend else None
    return partial(draw_network, layout=layout, breakers=breakers, legend=key)


def _check_variables(network: Network, names: Collection[str]) -> None:
    for name in sorted(set(names) - set(network.variables)):
        raise InputError(f"{name!r} is not a variable of the network. {suggest(name, network.variables)}")


def _on_axes(drawing: Drawing, ax: Axes | None) -> Axes:
    if ax is not None:
        drawing(ax)
        return ax
    from matplotlib import pyplot

    return fill_figure(pyplot.figure(), drawing)
