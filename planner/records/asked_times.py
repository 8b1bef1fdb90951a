"""The times for which a model can answer, given those at which its wells were `read`."""

import math
from collections.abc import Iterable, Sequence

from planner.errors import InputError
from planner.records.panel import Panel
from planner.records.times import NEGATIVE_TIME, STEADY, is_time_course, time_name, time_phrase, times_text
from planner.records.wording import listing

Time = float | str
"""A number, its text, or `steady state`."""


def parsed_time(written: Time) -> float:
    """A unit is refused, since the panel names none to convert it to."""
    words = str(written).strip().lower()
    try:
        time = STEADY if words in ("steady", time_name(STEADY)) else float(words)
    except ValueError:
        time = math.nan
    if math.isnan(time):
        raise InputError(
            f"{str(written)[:60]!r} is no time. Write one plain number in the unit of the wells' times, such "
            "as 5 or 7.5, or `steady state`."
        )
    if time < 0:
        raise InputError(f"The time {time:g} {NEGATIVE_TIME}")
    return abs(time)


def answers_for(time: float, read: Sequence[float]) -> bool:
    return is_time_course(read) or time in read


def asked_time(written: Time, read: Sequence[float]) -> float:
    if not answers_for(time := parsed_time(written), read):
        raise InputError(
            f"The network was learned from wells read at {times_text(read)}, so it says nothing of "
            f"{time_phrase(time)}. Leave the time out, or add wells that were read at several times."
        )
    return time


def usual_times(panel: Panel, read: Sequence[float]) -> Sequence[float]:
    """Those of a time course to answer for, when none is asked."""
    return panel.times if len(panel.times) > 1 else read


def time_cautions(asked: Iterable[float], read: Sequence[float]) -> list[str]:
    if not is_time_course(read):
        timed = any(time != STEADY for time in read)
        return [f"The wells were read at {times_text(read)}, and the answer holds only then."] * timed
    if not (outside := [time_phrase(time) for time in sorted(set(asked)) if not read[0] <= time <= read[-1]]):
        return []
    span = f"{time_name(read[0])} to {time_name(read[-1])}"
    return [f"The wells were read from {span}, so the answer for {listing(outside)} is an extrapolation."]
