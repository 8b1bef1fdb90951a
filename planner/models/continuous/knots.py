"""The moments at which the courses of a time-resolved experiment are followed.

A course is all wells of one condition in one block. All courses share one grid, and each ends with its last
reading. Knots are numbered moment by moment, the longest course first, so those of one moment are a slice.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.models.continuous.interventions import Exposure, Shelf
from planner.records.condition import Condition
from planner.records.times import STEADY, followed_moments


class Step(NamedTuple):
    """The knots of one moment, those that they follow, and the sets read then."""

    knots: slice
    before: slice
    sets: Ints


class Knots(NamedTuple):
    """`lapses` are the times since the `previous` knots, in units of `Shelf.pace`.

    `spans` are the same in intervals between readings, since labs read most often where most happens.

    A course starts from a steady state, so its first knot follows itself after an infinite lapse. Before a
    `sudden` knot the inputs jumped, and they count as constant since.
    """

    exposure: Exposure
    courses: Ints
    moments: Ints
    previous: Ints
    lapses: Floats
    spans: Floats
    sudden: Bools
    steps: list[Step]
    of_sets: Ints

    @classmethod
    def of(
        cls,
        shelf: Shelf,
        conditions: Sequence[Condition],
        blocks: Sequence[str | None],
        times: Sequence[float],
    ) -> Knots:
        grid, keys = (
            np.array(followed_moments([*shelf.times, *times])),
            list(zip(conditions, blocks, strict=True)),
        )
        moments, lengths = np.searchsorted(grid, times), dict.fromkeys(keys, 0)
        for key, moment in zip(keys, moments.tolist(), strict=True):
            lengths[key] = max(lengths[key], moment + 1)
        order = sorted(lengths, key=lambda key: -lengths[key])
        numbers = {key: number for number, key in enumerate(order)}
        counts = (np.array([*lengths.values()]) > np.arange(moments.max() + 1)[:, None]).sum(axis=1)
        starts, moment_of = counts.cumsum() - counts, np.arange(len(counts)).repeat(counts)
        courses, earlier = np.arange(counts.sum()) - starts[moment_of], np.r_[0, starts[:-1]]
        each = shelf.exposure([key[0] for key in order], [key[1] for key in order], [STEADY] * len(order))
        lapses = np.r_[np.inf, np.diff(grid)][moment_of] / shelf.pace
        return cls(
            each.take(courses)._replace(clocks=grid[moment_of] / shelf.pace),
            courses,
            moment_of,
            earlier[moment_of] + courses,
            lapses,
            np.r_[np.inf, np.diff(_readings_passed(grid, shelf.times))][moment_of],
            (moment_of == 1) | np.isinf(lapses),
            [
                Step(slice(start, start + count), slice(last, last + count), np.flatnonzero(moments == k))
                for k, (start, last, count) in enumerate(zip(starts, earlier, counts, strict=True))
            ],
            starts[moments] + [numbers[key] for key in keys],
        )

    def totals(self, by_set: Floats) -> Floats:
        """The sum over the sets read at each knot."""
        totals = np.zeros((len(self.courses), *by_set.shape[1:]))
        np.add.at(totals, self.of_sets, by_set)
        return totals


def _readings_passed(grid: Floats, times: Sequence[float]) -> Floats:
    """At each moment, with the last interval going on."""
    read = np.unique([0, *(time for time in times if time < STEADY)])
    beyond = np.maximum(grid - read[-1], 0) / (read[-1] - read[-2])
    return np.asarray(np.interp(grid, read, np.arange(len(read))) + beyond)
