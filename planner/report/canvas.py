"""Axes to draw on in points, on which text and lines shrink and grow with the picture.

matplotlib keeps a font at its size when the axes are resized, so a label that fits its box in one figure
overflows it in a smaller one. Here the sizes follow the axes' scale each time they are drawn.
"""

import re
from functools import lru_cache
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.font_manager import FontProperties
from matplotlib.patches import BoxStyle, PathPatch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from planner.report.fonts import fonts_for, missing_glyphs
from planner.report.palette import INK

Point = tuple[float, float]

# So that a name such as `$x$` is not read as a formula.
AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}


@lru_cache(maxsize=4096)
def text_width(text: str, size: float) -> float:
    """A character that no font here has is taken to be square, as ideographs are."""
    text = _one_line(text)
    missing = missing_glyphs(text)
    known = "".join(character for character in text if character not in missing)
    font = FontProperties(family=fonts_for(known), size=size)
    return text_to_path.get_text_width_height_descent(known, font, ismath=False)[0] + size * len(missing)


def shorten(text: str, size: float, width: float) -> str:
    """`text`, cut with an ellipsis if it is wider than `width`."""
    kept, short = len(text), text
    while kept and (needed := text_width(short, size)) > width:
        kept = min(kept - 1, int(kept * width / needed))
        short = text[:kept] + "…"
    return short


def box(centre: Point, width: float, height: float, radius: float = 0) -> Path:
    style = BoxStyle.Round(pad=0, rounding_size=radius) if radius else BoxStyle.Square(pad=0)
    return style(centre[0] - width / 2, centre[1] - height / 2, width, height, 1)


class Canvas:
    """A picture of `width` by `height` points, with y running down the page."""

    def __init__(self, ax: Axes, width: float, height: float) -> None:
        self.ax = ax
        ax.set(xlim=(0, width), ylim=(height, 0), aspect="equal")
        ax.set_axis_off()

    def text(
        self, at: Point, text: str, size: float = 10, colour: str = INK, align: str = "left", **more: Any
    ) -> None:
        """One line of text, centred across its own direction on `at`."""
        more |= {"color": colour, "ha": align, "va": "center_baseline", "rotation_mode": "anchor"}
        label = _Label(
            at[0], at[1], _one_line(text), family=fonts_for(text), clip_on=False, **AS_TYPED, **more
        )
        label.points = size
        self.ax.add_artist(label)

    def shape(
        self, path: Path, fill: str = "none", outline: str = "none", width: float = 1, **more: Any
    ) -> None:
        shape = _Shape(path, facecolor=fill, edgecolor=outline, joinstyle="round", clip_on=False, **more)
        shape.points = width
        self.ax.add_artist(shape)


def _one_line(text: str) -> str:
    return re.sub(r"\s", " ", text)


def _scale(artist: Text | PathPatch) -> float:
    """Points on paper for each point of the canvas."""
    assert artist.axes is not None
    return float(artist.axes.transData.get_affine().get_matrix()[0, 0] * 72 / artist.axes.figure.dpi)


class _Label(Text):
    points: float

    def draw(self, renderer: RendererBase) -> None:
        self.set_fontsize(max(1.0, self.points * _scale(self)))
        super().draw(renderer)


class _Shape(PathPatch):
    points: float

    def draw(self, renderer: RendererBase) -> None:
        self.set_linewidth(self.points * _scale(self))
        super().draw(renderer)
