"""Figures at their natural size, as files and as SVG for the page."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

Drawing = Callable[[Axes], object]

_DPI = 200
_MOST_PIXELS_A_SIDE = 6000
# Text stays text that an editor can change, and the same figure gives the same bytes.
_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "planner",
    "pdf.fonttype": 42,
    "savefig.bbox": "standard",
}
_UNDATED: dict[str, dict[str, None]] = {
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
    "pdf": {"CreationDate": None},
    "png": {},
}
FIGURE_SUFFIXES = tuple(f".{name}" for name in _UNDATED)


def fill_figure(figure: Figure, drawing: Drawing) -> Axes:
    """Draw on the whole of `figure`, and give it the size that the drawing was made for."""
    ax = figure.add_subplot()
    drawing(ax)
    if ax.axison:
        figure.set_layout_engine("constrained")
    else:
        figure.set_layout_engine("none")
        ax.set_position((0, 0, 1, 1))
        figure.set_size_inches(abs(ax.viewLim.width) / 72, abs(ax.viewLim.height) / 72)
    return ax


def inline_svg(drawing: Drawing) -> Markup:
    """The `svg` element alone, in which matplotlib has escaped all text."""
    document = render(drawing, "svg").decode()
    return Markup(document[document.index("<svg") :])


def render(drawing: Drawing, file_format: str) -> bytes:
    figure = Figure(figsize=(6, 3))
    fill_figure(figure, drawing)
    dpi = min(_DPI, _MOST_PIXELS_A_SIDE / max(figure.get_size_inches()))
    content = BytesIO()
    with matplotlib.rc_context(_SETTINGS):
        figure.savefig(content, format=file_format, dpi=dpi, metadata=_UNDATED[file_format])
    return content.getvalue()
