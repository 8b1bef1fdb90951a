"""Intervals for many wells of a time course, which a model draws far faster together than one by one."""

from collections.abc import Sequence
from itertools import batched, groupby
from typing import Literal, NamedTuple

import numpy as np

from planner.arrays import Floats
from planner.progress import track
from planner.records.condition import Condition, condition_order
from planner.records.network import Model

_DRAWN_AT_ONCE = 150


class Setting(NamedTuple):
    block: str
    condition: Condition
    time: float


def drawn_intervals(
    model: Model, settings: Sequence[Setting], of: Literal["levels", "readings"]
) -> tuple[list[str], Floats]:
    """The model's variables, and [median or 5% or 95%, setting, variable]."""
    ordered = sorted(set(settings), key=lambda own: (own.block, condition_order(own.condition), own.time))
    calls = [
        some
        for _, alike in groupby(ordered, lambda own: own.block)
        for some in batched(alike, _DRAWN_AT_ONCE, strict=False)
    ]
    intervals: dict[Setting, Floats] = {}
    for some in track(calls, "Following the wells in time"):
        blocks, conditions, times = zip(*some, strict=True)
        draws = getattr(model.draw(conditions, blocks[0] or None, times), of)
        intervals.update(zip(some, np.quantile(draws, [0.5, 0.05, 0.95], axis=0).swapaxes(0, 1), strict=True))
    variables = [name for name in model.panel.variables if name in model.measurements.variables]
    return variables, np.stack([intervals[own] for own in settings], axis=1)
