"""Small charts of the fitted model: a compound's dose curve, and predicted against seen."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from scipy.special import expit

from planner.arrays import Floats
from planner.records.network import DoseCurve
from planner.records.self_check import Accuracy
from planner.report import palette
from planner.report.canvas import AS_TYPED, shorten
from planner.report.fonts import fonts_for
from planner.report.wording import dose_text

SIZE = 2.8, 2.3
"""In inches."""
_FONT = 9
_TITLE_WIDTH = 150


def draw_dose_curve(ax: Axes, curve: DoseCurve, tried: list[float]) -> None:
    """The fitted curve is solid between the doses that were `tried`, and dotted where it is extrapolated."""
    known = np.array([curve.low, curve.high, *tried]).clip(1e-30, 1e30)

    def line(low: float, high: float, style: str) -> None:
        doses = np.geomspace(low, high, 40)
        ax.plot(doses, effect(doses), style, color=palette.BLUE, linewidth=1.4)

    def effect(doses: Floats) -> Floats:
        return np.asarray(expit(curve.steepness * np.log(doses / curve.potency)))

    line(known.min() / 3, known.max() * 3, ":")
    if tried:
        line(min(tried), max(tried), "-")
        ax.plot(tried, np.zeros(len(tried)), "^", color=palette.INK, markersize=6, clip_on=False)
    ax.plot(known[:2], [0.5, 0.5], "|-", color=palette.VERMILION)
    ax.set(xscale="log", ylim=(0, 1), yticks=[0, 0.5, 1])
    ax.xaxis.set(major_locator=LogLocator(numticks=4), minor_locator=NullLocator())
    ax.xaxis.set_major_formatter(FuncFormatter(lambda dose, _: dose_text(dose)))
    _label(ax, curve.compound, "dose", "share of full effect")


def draw_predicted(ax: Axes, name: str, accuracy: Accuracy) -> None:
    points = np.array(accuracy.points)
    reach = 1.05 * max(1.0, np.abs(points).max())
    ax.plot([-reach, reach], [-reach, reach], color=palette.GREY, linewidth=1)
    ax.plot(*points.T, "o", color=palette.BLUE, markersize=3, markeredgewidth=0, alpha=0.6)
    ax.set(xlim=(-reach, reach), ylim=(-reach, reach))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(4))
    _label(ax, name, "predicted", "seen")


def plain_axes(ax: Axes) -> None:
    for axis in (ax.xaxis, ax.yaxis):
        axis.label.set_color(palette.SLATE)
    ax.tick_params(color=palette.GREY, labelcolor=palette.SLATE)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(palette.GREY)


def _label(ax: Axes, title: str, across: str, up: str) -> None:
    title = shorten(title, _FONT + 1, _TITLE_WIDTH)
    ax.set_title(title, size=_FONT + 1, color=palette.INK, family=fonts_for(title), **AS_TYPED)
    ax.set_xlabel(across, size=_FONT)
    ax.set_ylabel(up, size=_FONT)
    ax.tick_params(labelsize=_FONT)
    plain_axes(ax)
