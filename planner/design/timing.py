"""When to read each well of a batch, by the errors that it is expected to remove then."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from planner.arrays import Bools, Ints
from planner.design.allocation import scaled_stakes
from planner.design.dealing import telling_times
from planner.design.limits import least_wells
from planner.design.menu import Menu, effective
from planner.records.batch import Request
from planner.records.condition import CONTROL, Condition

_ROUNDS = 6
"""After each, the rivals adapt to the times chosen so far."""
_MOST_AT_ONE_TIME = 0.4
"""The questions are those of the present fit, and the next may ask others."""


def with_times(requests: Sequence[Request], menu: Menu, late: Collection[Condition]) -> tuple[Request, ...]:
    """The same wells. One replicate of each `late` condition is read last, to be compared with the others."""
    if len(menu.times) == 1:
        return tuple(requests)
    rows = [menu.conditions.index(request.condition) for request in requests]
    chosen = _chosen(menu, Counter({request.condition: request.wells for request in requests}), late)
    return tuple(
        replace(request, wells=wells, time=time)
        for request, own in zip(requests, chosen[rows].tolist(), strict=True)
        for time, wells in zip(menu.times, own, strict=True)
        if wells
    )


def _chosen(menu: Menu, counts: Counter[Condition], late: Collection[Condition]) -> Ints:
    """[condition, time]. Wells that have no time yet count as spread evenly."""
    least, questions, size = least_wells(menu.panel), menu.questions, counts.total()
    waiting = menu.wells(counts).astype(int)
    chosen = np.zeros((len(waiting), len(menu.times)), dtype=int)

    def take(condition: int, time: int) -> None:
        wells = least if waiting[condition] >= 2 * least else waiting[condition]
        chosen[condition, time] += wells
        waiting[condition] -= wells

    for own in late:
        take(menu.conditions.index(own), -1)
    for rounds_left in range(_ROUNDS, 0, -1):
        keep = waiting.sum() - math.ceil(waiting.sum() / rounds_left)
        nats = menu.weigh_in_time(effective(chosen + waiting[:, None] / len(menu.times), size))
        exponent, rates = (own * questions.decay for own in nats)
        while waiting.sum() > keep:
            fresh = effective(chosen + 1.0, size) - effective(chosen + 0.0, size)
            worth = -np.expm1(-rates) @ scaled_stakes(questions.stakes, exponent) * fresh
            condition = int(np.argmax(waiting / np.maximum(menu.wells(counts), 1)))
            open_times = _open_times(menu, chosen, condition, _MOST_AT_ONE_TIME * size)
            time, before = int(np.argmax(np.where(open_times, worth[condition], -np.inf))), waiting[condition]
            take(condition, time)
            gained = rates[condition, time] - rates[condition].mean(axis=0)
            exponent += (before - waiting[condition]) * gained
    return chosen


def _open_times(menu: Menu, chosen: Ints, condition: int, most: float) -> Bools:
    """Controls go first to the times that lack one. No time gets over `most` wells, unless all do."""
    held = menu.conditions[condition]
    allowed = np.isin(menu.times, telling_times(held, menu.panel))
    lacking = np.logical_and(chosen.any(axis=0), chosen[condition] == 0) & (held == CONTROL)
    return next(own for own in (lacking, allowed & (chosen.sum(axis=0) < most), allowed) if own.any())
