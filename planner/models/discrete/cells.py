"""Discrete readings as distinct rows with weights, in an order that depends on the readings alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Bools, Floats, Ints

States = NDArray[np.uint8]
MISSING = 255


class Regime(NamedTuple):
    """The reagents that act on a cell, sorted, and the number of its group of comparable wells."""

    reagents: tuple[str, ...]
    group: int


@dataclass(frozen=True, eq=False)
class Cells:
    """`values` is [variable, row]. The rows of regime `r` run from `starts[r]` to `starts[r + 1]`."""

    values: States
    weights: Floats
    regimes: tuple[Regime, ...]
    starts: Ints

    @classmethod
    def stack(cls, parts: Sequence[tuple[Regime, States, Floats]]) -> Cells:
        """The parts in the order given, each as a regime of its own."""
        regimes, values, weights = zip(*parts, strict=True)
        starts = np.cumsum([0, *map(len, weights)])
        return cls(np.ascontiguousarray(np.hstack(values)), np.concatenate(weights), regimes, starts)

    def merged(self) -> Cells:
        """Each regime once and each of its rows once, sorted."""
        regimes = tuple(sorted(set(self.regimes)))
        position = {regime: r for r, regime in enumerate(regimes)}
        regime_of_row = self.by_row(np.array([position[regime] for regime in self.regimes]))
        keys = regime_of_row
        for column in self.values:
            if keys.max(initial=0) >= 2**54:
                keys = np.unique(keys, return_inverse=True)[1]
            keys = keys * (int(column.max(initial=0)) + 1) + column
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        starts = np.searchsorted(regime_of_row[first], np.arange(len(regimes) + 1))
        weights = np.bincount(inverse, self.weights).astype(float)
        return Cells(self.values.take(first, axis=1), weights, regimes, starts)

    @cached_property
    def totals(self) -> Floats:
        """The number of cells in each regime."""
        return np.diff(np.append(0.0, np.cumsum(self.weights))[self.starts])

    def by_row(self, by_regime: NDArray[np.generic]) -> Ints:
        return np.repeat(by_regime, np.diff(self.starts)).astype(np.int64, copy=False)

    def rows_of(self, regimes: Ints) -> Ints:
        """The positions of the rows of the given regimes, which ascend."""
        chosen = np.zeros(len(self.regimes), dtype=bool)
        chosen[regimes] = True
        return np.flatnonzero(np.repeat(chosen, np.diff(self.starts)))

    def where(self, kept: Bools) -> Cells:
        rows = np.flatnonzero(kept)
        starts = np.searchsorted(rows, self.starts)
        return Cells(self.values.take(rows, axis=1), self.weights[rows], self.regimes, starts)

    def at_most(self, cells: float) -> Cells:
        """The same rows, weighted down so that they count as no more than `cells`."""
        total = self.weights.sum()
        return self if total <= cells else replace(self, weights=self.weights * (cells / total))

    def thinned(self, least_weight: float) -> Cells:
        """Fewer rows with the same expected counts: light rows are sampled systematically."""
        light = self.weights < least_weight
        running = np.append(0.0, np.cumsum(np.where(light, self.weights / least_weight, 0.0)))
        before_regime = np.repeat(running[self.starts[:-1]], np.diff(self.starts))
        drawn = np.rint(running[1:] - before_regime) > np.rint(running[:-1] - before_regime)
        return replace(self, weights=np.maximum(self.weights, least_weight)).where(drawn | ~light)
