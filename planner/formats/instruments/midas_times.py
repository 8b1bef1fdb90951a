"""When each reading of a MIDAS table was taken."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from planner.arrays import Floats
from planner.errors import InputError
from planner.formats.instruments.midas_headings import headings, plain_name
from planner.formats.numbers import to_numbers
from planner.records.names import fold

_TIME = re.compile(r"(?i)(ID[:._])?time([ _.]?point)?")


def reading_times(frame: pd.DataFrame, reading: str, source: str) -> Floats:
    """From the reading's own `DA:` column, else `DA:ALL`, else the time on which all such columns agree."""
    named_time = {heading: "all" for heading in frame.columns if _TIME.fullmatch(heading)}
    clocks = headings(frame, "DA") or named_time
    for own in (
        [heading for heading, name in clocks.items() if name == reading],
        [heading for heading, name in clocks.items() if fold(plain_name(name)) == fold(plain_name(reading))],
        [heading for heading, name in clocks.items() if fold(name) == "all"],
    ):
        if len(own) == 1:
            return to_numbers(frame[own[0]], source)
    times = pd.DataFrame({heading: to_numbers(frame[heading], source) for heading in clocks}, frame.index)
    if (times.nunique(axis=1) > 1).any():
        raise InputError(f"{source}: no column gives the time of DV:{reading}. Add DA:{reading} or DA:ALL.")
    return np.asarray(times.max(axis=1), dtype=float)


def time_points(times: Iterable[Floats]) -> Floats:
    points = np.unique(np.concatenate(list(times)))
    return np.asarray(points[np.isfinite(points)])


def spelled(points: Floats) -> str:
    return ", ".join(f"{time:g}" for time in points)
