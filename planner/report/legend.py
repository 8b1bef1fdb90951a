"""A key that wraps to the width of its picture."""

from collections.abc import Callable, Mapping

from matplotlib.axes import Axes

from planner.report.canvas import Canvas, Point, text_width
from planner.report.palette import SLATE

_SIZE = 9.5
_KEY_WIDTH = 34
_ROW = 20
_MARGIN = 8


class Legend:
    """`keys` gives, for each meaning, a function that draws its sample around a point."""

    def __init__(
        self, keys: Mapping[str, Callable[[Canvas, Point], None]], width: float, caption: str = ""
    ) -> None:
        self._keys, self._caption = keys, caption
        self._places: list[Point] = []
        self.width = text_width(caption, _SIZE) + 2 * _MARGIN
        x, y = float(_MARGIN), _ROW * 0.75
        for meaning in keys:
            needed = _KEY_WIDTH + text_width(meaning, _SIZE) + _MARGIN
            if x > _MARGIN and x + needed > width:
                x, y = _MARGIN, y + _ROW
            self._places.append((x, y))
            self.width = max(self.width, x + needed)
            x += needed + _MARGIN
        self._caption_y = y + _ROW * bool(keys)
        self.height = (self._caption_y if caption else y) + _ROW * 0.75

    def draw(self, canvas: Canvas, left: float, top: float) -> None:
        for (meaning, draw_key), (x, y) in zip(self._keys.items(), self._places, strict=True):
            draw_key(canvas, (left + x + 14, top + y))
            canvas.text((left + x + _KEY_WIDTH, top + y), meaning, _SIZE, SLATE)
        if self._caption:
            canvas.text((left + _MARGIN, top + self._caption_y), self._caption, _SIZE, SLATE)

    def draw_alone(self, ax: Axes) -> None:
        self.draw(Canvas(ax, self.width, self.height), 0, 0)
