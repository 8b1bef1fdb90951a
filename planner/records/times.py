"""When a well is read, counted from the stimulus, in whatever unit the lab keeps to."""

import math

STEADY = math.inf
"""The time of a well that has settled, and so of every well without a stated time."""
MOST_TIMES = 100


def time_name(time: float) -> str:
    """The spelling used in tables and messages."""
    return "steady state" if time == STEADY else f"{time:.10g}"
