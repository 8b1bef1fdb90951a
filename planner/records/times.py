"""When a well is read, counted from the stimulus, in whatever unit the lab keeps to."""

import math
from collections.abc import Collection, Sequence
from itertools import pairwise

from planner.records.wording import listing

STEADY = math.inf
"""The time of a well that has settled, and so of every well without a stated time."""
MOST_TIMES = 100
_WIDEST_RATIO = 2.05
"""An exponential is straight to 3% of its range while the time doubles."""
_BEFORE_THE_FIRST = 0.25
_MOST_STATES = 6_000_000
"""Conditions, times moments, times nodes squared. Each takes about a kilobyte while rivals are weighed."""
NEEDS_CONTINUOUS = "a time course is fitted with rates of change, which discrete states do not have"
LACKS_TIME = "it has no `time`, and other wells do. Give its time since the stimulus, or `steady state`."
NEGATIVE_TIME = "is negative. Count from the stimulus, and write 0 for a well read before it."
TOO_MANY_TIMES = (
    f"there are more than {MOST_TIMES} different times. Round them to those that were meant; if they are an "
    "instrument's clock, rename the column."
)


def time_name(time: float) -> str:
    """The spelling used in tables and messages."""
    return "steady state" if time == STEADY else f"{time:.10g}"


def time_phrase(time: float) -> str:
    return "the steady state" if time == STEADY else f"time {time_name(time)}"


def times_text(times: Sequence[float], most: int = 12) -> str:
    if len(times) > most:
        return f"{len(times)} times from {time_name(times[0])} to {time_name(times[-1])}"
    return listing([time_name(time) for time in times], most)


def stated_time(time: float) -> float | None:
    """For JSON, which has no infinity."""
    return None if time == STEADY else time


def is_time_course(times: Collection[float]) -> bool:
    """Whether wells read at these distinct times show how fast anything changes."""
    return len(times) > 1 and any(0 < time < STEADY for time in times)


def named_time(name: str) -> float:
    """The time that `time_name` spelled."""
    return STEADY if name == time_name(STEADY) else float(name)


def followed_moments(times: Collection[float]) -> list[float]:
    """0, `times`, the steady state, and more moments where those are far apart for their age."""
    read = sorted({time for time in times if 0 < time < STEADY})
    moments = [0.0, _BEFORE_THE_FIRST * read[0]]
    for early, late in pairwise([moments[-1], *read]):
        parts = math.ceil(math.log(late / early, _WIDEST_RATIO))
        moments += [*(early * (late / early) ** (part / parts) for part in range(1, parts)), late]
    return [*moments, STEADY]


def oversize_reason(nodes: int, courses: int, times: Collection[float]) -> str | None:
    """Why a time course is too large to learn from. `courses` counts each condition in each block."""
    if not is_time_course(times):
        return None
    most = math.isqrt(_MOST_STATES // max(1, courses * len(followed_moments(times))))
    if nodes <= most:
        return None
    return (
        f"A time course of {courses} conditions at {len(times)} times can be learned for at most {most} "
        f"variables and unmeasured nodes, and the panel has {nodes}. List only those that matter"
    )
