"""A chart as plain marks, which matplotlib and the page's script both paint as they are.

A page has a chart for every edge. As marks they take a few kilobytes each and no time, and what they show
is still decided in one place.
"""

from dataclasses import dataclass, field

from matplotlib.axes import Axes
from matplotlib.path import Path

from planner.report.canvas import Canvas


@dataclass
class Sketch:
    """A label is (x, y, text, colour, alignment), a line (x, y, x, y) and a dot (x, y, well)."""

    width: int
    height: int = 0
    font_size: float = 9
    radius: float = 2.2
    opacity: float = 0.65
    labels: list[tuple[int, int, str, str, str]] = field(default_factory=list)
    lines: dict[str, list[tuple[int, int, int, int]]] = field(default_factory=dict)
    dots: dict[str, list[tuple[int, int, int]]] = field(default_factory=dict)

    def label(self, x: float, y: float, text: str, colour: str, align: str = "left") -> None:
        self.labels.append((round(x), round(y), text, colour, align))

    def line(self, x0: float, y0: float, x1: float, y1: float, colour: str) -> None:
        self.lines.setdefault(colour, []).append((round(x0), round(y0), round(x1), round(y1)))

    def dot(self, x: float, y: float, well: int, colour: str) -> None:
        self.dots.setdefault(colour, []).append((round(x), round(y), well))

    def draw(self, ax: Axes) -> None:
        canvas = Canvas(ax, self.width, self.height)
        for colour, lines in self.lines.items():
            for x0, y0, x1, y1 in lines:
                canvas.shape(Path([(x0, y0), (x1, y1)]), outline=colour)
        for colour, dots in self.dots.items():
            for x, y, _ in dots:
                canvas.shape(Path.circle((x, y), self.radius), colour, alpha=self.opacity)
        for x, y, text, colour, align in self.labels:
            canvas.text((x, y), text, self.font_size, colour, align)
