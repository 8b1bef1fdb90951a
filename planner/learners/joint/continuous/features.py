"""The columns that a response to a parent is built from.

A parent's main column is the value that its children see: its reading, or `leak * reading + pin` under an
inhibitor. Curved responses add smooth ramps. Each inhibitor adds columns that let one edge depart from the
leak and pin that all the target's edges share. The last columns are the readings themselves.
"""

from __future__ import annotations

import numpy as np

from planner.arrays import Floats, Ints
from planner.learners.joint.continuous.cells import Cells
from planner.learners.joint.continuous.nuisances import Exposure, Nuisances

_SLOPE_SPREAD = 0.6
_RAMP_SPREAD = 0.4
_TYPICAL_SLOPE = 0.35
_RAMPS = 5
_INHIBITED_RAMPS = (1, 3)
_CONSTANT, _LINEAR, _FIRST_RAMP = 0, 1, 2
_NATURAL, _READING = -1, -2
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(7)


class Features:
    """Column `f` belongs to `variable[f]`; its coefficient has the prior precision `penalty[f]`."""

    def __init__(self, cells: Cells, nuisances: Nuisances) -> None:
        size, self.curved = len(cells.variables), nuisances.curved
        self.own_spreads: Floats = np.array([0.24, 0.12] if self.curved else [0.08, 0.04])
        """How far one edge may depart from its inhibitor's pin and leak, even if those are known."""
        own_pin, own_leak = self.own_spreads
        columns: list[tuple[int, int, int, float]] = []
        self.departures: list[int] = []
        """For each inhibition, the column for its pin; the next one is for its leak."""
        for j in range(size):
            columns.append((j, _LINEAR, _NATURAL, _SLOPE_SPREAD))
            columns += [(j, _FIRST_RAMP + k, _NATURAL, _RAMP_SPREAD) for k in range(_RAMPS * self.curved)]
            for k, ((_, target), inhibition) in enumerate(nuisances.inhibitions.items()):
                if target == j:
                    self.departures.append(len(columns))
                    columns.append(
                        (j, _CONSTANT, k, np.hypot(_TYPICAL_SLOPE * inhibition.pin_spread, own_pin))
                    )
                    columns.append(
                        (j, _LINEAR, k, np.hypot(_TYPICAL_SLOPE * inhibition.leak_spread, own_leak))
                    )
                    columns += [(j, _FIRST_RAMP + r, k, own_pin) for r in _INHIBITED_RAMPS * self.curved]
        self.count = len(columns)
        columns += [(j, _LINEAR, _READING, np.inf) for j in range(size)]
        variable, shape, gate, spread = map(np.array, zip(*columns, strict=True))
        self.variable: Ints = variable
        self.penalty: Floats = 1 / spread**2
        self.starts: Ints = np.searchsorted(variable[: self.count], np.arange(size + 1))
        self._blocks = [list(range(self.starts[j], self.starts[j + 1])) for j in range(size)]
        self._shape = shape
        self._gate = np.select([gate == _NATURAL, gate == _READING], [1 + variable, 0], 1 + size + gate)
        if self.curved:
            self._place_ramps(cells.rows)

    def family(self, child: int, parents: tuple[int, ...]) -> Ints:
        """The parents' columns, then the child's reading."""
        return np.array([*(f for parent in parents for f in self._blocks[parent]), self.count + child])

    def values(self, rows: Floats, exposure: Exposure) -> Floats:
        """[row, column], for rows that each have their own row of `exposure`."""
        shapes = [np.ones_like(rows), rows]
        if self.curved:
            shapes += list(self._ramps(rows) - self._intercept - self._tilt * rows)
        values = self._gated(shapes, exposure)
        values[:, self.starts[:-1]] += exposure.pin
        return values

    def slopes(self, rows: Floats, exposure: Exposure) -> Floats:
        """The derivative of each column by its variable."""
        shapes = [np.zeros_like(rows), np.ones_like(rows)]
        if self.curved:
            shapes += list((1 - self._ramps(rows) ** 2) / self._width - self._tilt)
        return self._gated(shapes, exposure)

    def averaged(self, means: Floats, spreads: Floats, exposure: Exposure) -> tuple[Floats, Floats]:
        """The mean values and slopes over Gaussian cells."""
        if not self.curved:
            return self.values(means, exposure), self.slopes(means, exposure)
        weights = _NODE_WEIGHTS / _NODE_WEIGHTS.sum()
        rows = np.concatenate([means + node * spreads for node in _NODES])
        repeated = exposure.take(np.tile(np.arange(len(means)), len(_NODES)))
        values, slopes = (
            f(rows, repeated).reshape(len(_NODES), len(means), -1) for f in (self.values, self.slopes)
        )
        return np.tensordot(weights, values, 1), np.tensordot(weights, slopes, 1)

    def _gated(self, shapes: list[Floats], exposure: Exposure) -> Floats:
        gates = np.column_stack([np.ones(len(exposure.leak)), exposure.leak, exposure.active])
        table: Floats = np.concatenate(shapes, axis=1).take(
            self._shape * shapes[0].shape[1] + self.variable, axis=1
        )
        table *= gates.take(self._gate, axis=1)
        return table

    def _ramps(self, rows: Floats) -> Floats:
        return np.asarray(np.tanh((rows - self._knots) / self._width))

    def _place_ramps(self, rows: Floats) -> None:
        """Spread the ramps over the readings, and take out their straight-line part."""
        rows = rows[:: 1 + len(rows) // 4000]
        low, high = np.quantile(rows, [0.02, 0.98], axis=0)
        self._knots = np.linspace(low, high, _RAMPS)[:, None, :]
        self._width = np.maximum((high - low) / (_RAMPS - 1), 0.5)
        ramps, centred = self._ramps(rows), rows - rows.mean(axis=0)
        self._tilt = (ramps * centred).mean(axis=1, keepdims=True) / np.maximum(rows.var(axis=0), 1e-12)
        self._intercept = ramps.mean(axis=1, keepdims=True) - self._tilt * rows.mean(axis=0)
