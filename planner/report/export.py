"""Figures at their natural size, as files and as SVG for the page."""

from collections.abc import Callable, Iterable
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from planner.errors import InputError
from planner.report.fonts import missing_glyphs, quiet_about_glyphs

Drawing = Callable[[Axes], object]

_DPI = 200
_INCHES = 6, 3
_MOST_PIXELS_A_SIDE = 6000
# Text stays text that an editor can change, and the same figure gives the same bytes.
_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "planner",
    "pdf.fonttype": 42,
    "savefig.bbox": "standard",
}
_CREATOR = "planner network figure"
_METADATA: dict[str, dict[str, str | None]] = {
    "svg": {"Creator": _CREATOR, "Date": None, "Format": None, "Type": None},
    "pdf": {"Creator": _CREATOR, "CreationDate": None},
    "png": {"Software": _CREATOR},
}
FIGURE_SUFFIXES = tuple(f".{name}" for name in _METADATA)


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


def inline_svg(drawing: Drawing, inches: tuple[float, float] = _INCHES) -> Markup:
    """The `svg` element alone, in which matplotlib has escaped all text."""
    document = render(drawing, "svg", signed=False, inches=inches).decode()
    return Markup(document[document.index("<svg") :])


def check_glyphs(names: Iterable[str], path: Path) -> None:
    """Refuse a picture of empty boxes. An SVG holds the text itself, for its viewer to draw."""
    for name in names if path.suffix.lower() != ".svg" else ():
        if missing := missing_glyphs(name):
            raise InputError(
                f"{path}: no font that matplotlib knows has {missing[0]!r}, in {name!r}. Write an .svg file, "
                "or install such a font and delete matplotlib's cache of fonts."
            )


def is_rendered(path: Path) -> bool:
    return _CREATOR.encode() in path.read_bytes()


def render(
    drawing: Drawing, file_format: str, signed: bool = True, inches: tuple[float, float] = _INCHES
) -> bytes:
    figure = Figure(figsize=inches)
    fill_figure(figure, drawing)
    dpi = min(_DPI, _MOST_PIXELS_A_SIDE / max(figure.get_size_inches()))
    content = BytesIO()
    metadata = _METADATA[file_format] | ({} if signed else {"Creator": None})
    with matplotlib.rc_context(_SETTINGS), quiet_about_glyphs():
        figure.savefig(content, format=file_format, dpi=dpi, metadata=metadata)
    return content.getvalue()
