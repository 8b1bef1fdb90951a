"""The scale on which continuous readings are compared.

`auto` looks at each variable and takes logs (positive readings) or an inverse hyperbolic sine (counts and
compensated intensities) only where that makes the scatter within conditions clearly more Gaussian. No
choice depends on the unit of measurement.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from planner.arrays import Floats

_MOST_ROWS = 40_000
_CLEAR_GAIN = 3.0


@dataclass(frozen=True)
class Scale:
    """`none`, `log`, or `asinh` of the reading over `cofactor`."""

    name: str = "none"
    cofactor: float = 1.0

    def apply(self, readings: Floats) -> Floats:
        if self.name == "log":
            return np.log(readings)
        return np.arcsinh(readings / self.cofactor) if self.name == "asinh" else readings

    def invert(self, values: Floats) -> Floats:
        if self.name == "log":
            return np.exp(values)
        return np.sinh(values) * self.cofactor if self.name == "asinh" else values

    def log_slope(self, readings: Floats) -> Floats:
        if self.name == "log":
            return -np.log(readings)
        return -np.log(np.hypot(readings, self.cofactor)) if self.name == "asinh" else np.zeros_like(readings)


def choose_scales(conditions: Sequence[Floats], setting: str = "auto") -> list[Scale]:
    """A scale for each column, from one table of rows for each condition.

    `log` falls back to `asinh` for a variable with readings at or below zero.
    """
    labels = np.repeat(np.arange(len(conditions)), [len(rows) for rows in conditions])
    scales = []
    for column in range(conditions[0].shape[1]):
        readings = np.concatenate([np.sort(rows[:, column]) for rows in conditions])
        seen = np.flatnonzero(np.isfinite(readings))
        positive = bool((readings[seen] > 0).all())
        seen = seen[:: 1 + len(seen) // _MOST_ROWS]
        scales.append(_choose(readings[seen], labels[seen], setting, positive))
    return scales


def rescale(rows: Floats, scales: Sequence[Scale]) -> Floats:
    return np.column_stack([scale.apply(rows[:, column]) for column, scale in enumerate(scales)])


def _choose(readings: Floats, labels: np.ndarray, setting: str, positive: bool) -> Scale:
    if setting == "none" or len(readings) < 3 or np.ptp(readings) == 0:
        return Scale()
    if positive and setting == "log":
        return Scale("log")
    if positive and setting == "auto":
        candidates = [Scale("log")]
    else:
        cofactors = np.quantile(np.abs(readings[readings != 0]), [0.1, 0.3, 0.5])
        candidates = [Scale("asinh", float(cofactor)) for cofactor in cofactors]
    best = max(candidates, key=lambda scale: _gaussian_fit(scale, readings, labels))
    if setting != "auto":
        return best
    centred = readings - readings.mean()
    skewed = np.mean(centred**3) > (0.0 if positive else 1.5) * centred.std() ** 3
    gain = _gaussian_fit(best, readings, labels) - _gaussian_fit(Scale(), readings, labels)
    return best if skewed and gain > _CLEAR_GAIN else Scale()


def _gaussian_fit(scale: Scale, readings: Floats, labels: np.ndarray) -> float:
    """The Box-Cox log-likelihood, with a mean for each condition if conditions have several rows."""
    values = scale.apply(readings)
    counts = np.bincount(labels)
    if len(values) >= 3 * np.count_nonzero(counts):
        values = values - (np.bincount(labels, values) / np.maximum(counts, 1))[labels]
    return float(scale.log_slope(readings).sum() - 0.5 * len(values) * np.log(max(values.var(), 1e-300)))
