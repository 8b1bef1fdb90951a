"""Wells that are copies of others, though saved with other decimals or too plain to convict one by one."""

from collections.abc import Iterator
from itertools import compress

import numpy as np
import pandas as pd

from planner.arrays import Floats
from planner.quality.rounding import agree, last_place
from planner.records.measurements import Well
from planner.stats.shifts import discoveries

_MOST_COPIES = 10
_OPENING_CELLS = 5
# The chance that any two independent wells of a campaign are called copies.
_FALSE_COPIES = 1e-3
# Given a well's other readings, one is taken to be this much less free than its replicates suggest.
_CORRELATION_ALLOWANCE = 5.0


def rounded_copies(wells: list[Well]) -> Iterator[tuple[Well, Well]]:
    """Pairs of wells that agree to the last digit that both show, more closely than chance allows."""
    by_length: dict[int, list[Well]] = {}
    for well in wells:
        by_length.setdefault(len(well.values), []).append(well)
    for peers in (peers for peers in by_length.values() if len(peers) > 1):
        table = np.array([well.values[:_OPENING_CELLS].ravel() for well in peers])
        error = np.nan_to_num(last_place(table)) / 2
        reach = 2 * _CORRELATION_ALLOWANCE * error / _range_of_replicates(table, peers)
        # A value that many wells share, such as a floor, shows nothing.
        shared = pd.DataFrame(table).rank(method="max") - pd.DataFrame(table).rank(method="min")
        chance = np.where((error > 0) & (shared.to_numpy() < 3), np.fmin(reach, 1.0), 1.0)
        pairs = {}
        for first, second in _agreeing(table, error, int(np.log(chance).sum(axis=0).argmin())):
            one, other = peers[first].values, peers[second].values
            if agree(one, other, np.nan_to_num(np.fmax(last_place(one), last_place(other))) / 2).all():
                pairs[first, second] = np.maximum(chance[first], chance[second]).prod()
        tests = len(peers) * (len(peers) - 1) / 2
        chances = np.array([*pairs.values()])
        convincing = discoveries(chances, _FALSE_COPIES * len(pairs) / tests)
        copied: set[int] = set()
        for first, second in compress(pairs, convincing):
            if second not in copied:
                copied.add(second)
                yield peers[first], peers[second]


def _range_of_replicates(table: Floats, wells: list[Well]) -> Floats:
    """For each column, one over the density with which a replicate lands on another's reading."""
    frame = pd.DataFrame(table)
    spread = frame.groupby(pd.factorize(pd.Series([(well.condition, well.time) for well in wells]))[0]).std()
    # Where a condition's only replicate is its copy, the closest distinct readings stand in.
    closest = frame.apply(lambda column: np.median(np.diff(np.unique(column.dropna())).tolist() or [np.nan]))
    width = np.fmax(2 * np.sqrt(np.pi) * spread.median(), closest)
    return np.where(width > 0, width, np.nan)


def _agreeing(table: Floats, error: Floats, key: int) -> list[tuple[int, int]]:
    """The pairs of rows that agree, among those that are neighbours in column `key`."""
    order = np.argsort(table[:, key])
    starts = np.searchsorted(table[order, key], table[:, key] - 1.001 * error[:, key], "left")
    ends = np.searchsorted(table[order, key], table[:, key] + 1.001 * error[:, key], "right")
    pairs = set()
    for row in np.flatnonzero((ends - starts > 1) & (error[:, key] > 0)).tolist():
        near = order[starts[row] : ends[row]]
        near = near[agree(table[near], table[row], np.maximum(error[near], error[row])).all(axis=1)]
        pairs |= {
            (min(row, other), max(row, other)) for other in near[:_MOST_COPIES].tolist() if other != row
        }
    return sorted(pairs)
