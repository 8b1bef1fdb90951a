"""A screen's counts summed by condition and by lane, and the fold changes that they show without a model."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Floats
from planner.errors import InputError
from planner.records.condition import CONTROL
from planner.records.measurements import Measurements, Well

MOST_SUMS = 25_000_000
TYPICAL_VARIANCE = 0.15
"""Of a gene's log expression between cells. It only says where counting noise gives way to biology."""
_CLEAR_RESPONSE, _UNMISTAKABLE = 3.0, 5.0
_BASELINE_ROUNDS, _FAINT_WEIGHT = 5, 0.02
_GENES_TO_CENTRE, _CLEAR_COUNT = 5, 1.0
_MOST_LEVEL = 8.0
_STEADYING_COUNTS = 5.0
_CELLS_AT_ONCE, _CELLS_TO_CAP = 4000, 10
_MOST_FOLD, _SPARE_COUNTS = 4, 2


class Tallies:
    """Rows are conditions. Channels are the genes and, if the library was counted, all the rest of it.

    A cell's size is its total over the channels, and a lane's `shares` are the channels' parts of that total
    in cells without a guide. Those need not have been run: most guides leave most genes alone.
    """

    def __init__(self, measurements: Measurements) -> None:
        self.wells, self.conditions = measurements.wells, measurements.conditions
        self.genes = len(measurements.variables)
        if len(self.conditions) * self.genes > MOST_SUMS:
            raise InputError(
                f"The cells hold {len(self.conditions):,} different sets of guides, and {self.genes:,} genes "
                f"allow {MOST_SUMS // self.genes:,}. Lower `assay.max_reagents_per_well`, or "
                "list fewer genes."
            )
        self._has_rest = all(well.library is not None for well in self.wells)
        self.lanes = sorted({_lane(well) for well in self.wells})
        rows = {condition: row for row, condition in enumerate(self.conditions)}
        lanes = {lane: k for k, lane in enumerate(self.lanes)}
        self.places = [(rows[well.condition], lanes[_lane(well)]) for well in self.wells]
        channels = self.genes + self._has_rest
        pairs = np.unique(self.places, axis=0)
        self._lane_rows = [pairs[pairs[:, 1] == lane, 0] for lane in range(len(lanes))]
        self._lane_counts = [np.zeros((len(own), channels), dtype=np.float32) for own in self._lane_rows]
        self.counts = np.zeros((len(rows), channels))
        self.depths, self.cells = np.zeros((len(rows), len(lanes))), np.zeros(len(rows))
        self._is_control = np.array([condition == CONTROL for condition in self.conditions])[:, None]
        for well, (row, lane) in zip(self.wells, self.places, strict=True):
            sums = np.sum([own.sum(axis=0, dtype=float) for own in self._pieces(well)], axis=0)
            self.counts[row] += sums
            self._lane_counts[lane][np.searchsorted(self._lane_rows[lane], row)] += sums
            self.depths[row, lane] += sums.sum()
            self.cells[row] += len(well.values)
        self.typical_size = max(float(self.depths.sum() / self.cells.sum()), 1e-9)
        self.typical_counts: Floats = self.counts.sum(axis=0) / self.cells.sum()

    @cached_property
    def worth(self) -> Floats:
        """The typical cells that each condition counts as. Those that fill their lane have no baseline."""
        depths = np.maximum(self.depths.sum(axis=1), 1e-9)
        own_baseline = (self.depths**2 / np.maximum(self.depths.sum(axis=0), 1e-9)).sum(axis=1) / depths
        cells = 2 / (1 / self.cells + self.typical_size / depths)
        return np.asarray(np.maximum(cells * (1 - own_baseline), 1e-6))

    def shares(self, changes: Floats, weights: Floats) -> Floats:
        """[lane, channel], if the conditions change the shares' logs by so much, as far as `weights` say."""
        lanes = zip(self._lane_rows, self._lane_counts, strict=True)
        counts = np.array([np.einsum("rj,rj->j", weights[rows], own) for rows, own in lanes])
        floor = weights.min(axis=0)
        return np.asarray((counts + 0.1 * floor) / (self.depths.T @ (weights * np.exp(changes)) + floor))

    def as_shares(self, levels: Floats) -> Floats:
        """The changes in the logs of the shares: when abundant genes rise, all others seem to fall."""
        usual, levels = self.depths @ self.plain_shares, np.clip(levels, -_MOST_LEVEL, _MOST_LEVEL)
        totals = (usual * np.exp(levels)).sum(axis=1) + 1e-9
        return np.asarray(levels - np.log(totals / (usual.sum(axis=1) + 1e-9))[:, None])

    def changes(self, shares: Floats) -> Floats:
        """[condition, channel]: the log fold change. One that may be chance is bent to even its noise."""
        expected, spread = self.depths @ shares + 0.125, (TYPICAL_VARIANCE / self.cells)[:, None]
        steps = np.arcsinh(np.sqrt(spread * (self.counts + 0.375))) - np.arcsinh(
            np.sqrt(spread * (expected + 0.125))
        )
        even = 2 * steps * np.sqrt(1 + 1 / (spread * expected))
        scores = 4 * steps**2 / spread
        plain = np.log((self.counts + 0.5) / (expected + 0.375))
        return np.asarray(even + (plain - even) * scores / (scores + _UNMISTAKABLE**2))

    @cached_property
    def plain_shares(self) -> Floats:
        """`shares` without a model: from the controls, and the conditions that do not clearly differ."""
        nothing = np.zeros(self.counts.shape)
        shares = self.shares(nothing, nothing + np.where(self._is_control, 1, _FAINT_WEIGHT))
        for _ in range(_BASELINE_ROUNDS):
            expected = self.depths @ shares + 0.5
            ratios = np.log((self.counts + 0.5) / expected)
            noise = 1 / expected + (TYPICAL_VARIANCE / self.cells)[:, None]
            common = self.common_part(ratios)
            clear = ((ratios - common) ** 2 > _CLEAR_RESPONSE**2 * noise) & ~self._is_control
            shares = self.shares(
                np.where(clear, ratios, common) * ~self._is_control, np.where(clear, _FAINT_WEIGHT, 1)
            )
        return shares

    @cached_property
    def plain_changes(self) -> Floats:
        return self.changes(self.plain_shares)

    @property
    def baseline_counts(self) -> Floats:
        """Those of a typical cell without a guide."""
        return np.asarray(np.maximum(self.depths.sum(axis=0) @ self.plain_shares / self.cells.sum(), 1e-6))

    def common_part(self, changes: Floats) -> Floats:
        """[condition, 1]: the change in the shares of the genes that a condition leaves alone."""
        if self._has_rest:
            return changes[:, -1:]
        clear = self.typical_counts >= min(_CLEAR_COUNT, np.median(self.typical_counts))
        return np.asarray(
            np.median(changes[:, clear], axis=1, keepdims=True) * (self.genes >= _GENES_TO_CENTRE)
        )

    def deviations(self) -> Iterator[Deviations]:
        """Every cell's departure from the others of its condition, some thousand cells at a time."""
        expected = self.depths @ self.plain_shares
        ratios = self.counts / np.maximum(expected, 1e-9)
        steadied = (self.counts + _STEADYING_COUNTS) / (expected + _STEADYING_COUNTS)
        usual = 1 / self.baseline_counts + TYPICAL_VARIANCE
        waiting: list[NDArray[np.float32]] = []
        counting = np.zeros(len(usual))
        for well, (row, lane) in zip(self.wells, self.places, strict=True):
            typical = self.plain_shares[lane] * self.typical_size
            scales = np.sqrt(
                usual / (typical * steadied[row] * (1 + TYPICAL_VARIANCE * typical * steadied[row]))
            )
            for counts in self._pieces(well):
                sizes = (counts.sum(axis=1, keepdims=True) / self.typical_size).astype(np.float32)
                counts -= sizes * (typical * ratios[row]).astype(np.float32)
                counts *= scales.astype(np.float32)
                counts /= np.sqrt(np.maximum(sizes, 1e-9))
                waiting.append(counts)
                counting += len(counts) * typical * ratios[row] * scales**2
                if sum(map(len, waiting)) >= _CELLS_AT_ONCE:
                    yield Deviations(np.concatenate(waiting), counting)
                    waiting, counting = [], np.zeros(len(usual))
        if waiting:
            yield Deviations(np.concatenate(waiting), counting)

    @property
    def freedom(self) -> float:
        """The cells, less one for each condition's mean."""
        return max(float(self.cells.sum()) - len(self.cells), 1.0)

    def _pieces(self, well: Well) -> Iterator[NDArray[np.float32]]:
        for start in range(0, len(well.values), _CELLS_AT_ONCE):
            cells = slice(start, start + _CELLS_AT_ONCE)
            counts = np.nan_to_num(well.values[cells]).astype(np.float32)
            if self._has_rest and well.library is not None:
                rest = np.maximum(well.library[cells] - counts.sum(axis=1), 0)
                counts = np.column_stack([counts, rest.astype(np.float32)])
            yield _capped(counts) if len(counts) >= _CELLS_TO_CAP else counts


@dataclass(frozen=True, eq=False)
class Deviations:
    """[cell, channel] on the scale of log expression, and the sum of squares that counting alone gives."""

    cells: NDArray[np.float32]
    counting: Floats


def _capped(counts: NDArray[np.float32]) -> NDArray[np.float32]:
    """Some genes flare up in a rare cell, and a few such cells would pass for a guide's effect."""
    sizes = counts.sum(axis=1, keepdims=True)
    usual = (counts.sum(axis=0) - counts) * (sizes / np.maximum(sizes.sum() - sizes, 1))
    np.minimum(counts, _MOST_FOLD * (usual + np.sqrt(usual)) + _SPARE_COUNTS, out=counts)
    return counts


def _lane(well: Well) -> tuple[str, str, str]:
    """Batch, block and lane."""
    return *well.run, well.lane
