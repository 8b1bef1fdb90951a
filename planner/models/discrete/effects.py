"""How much a source changes a target: the total variation between the target's distributions under two
states of the source, averaged over such pairs of states and over the target's other parents.

Sampling noise alone gives a positive distance, so it is shrunk by the share of Pearson's statistic that noise
explains, and its error follows from that statistic's noncentral distribution.
"""

import math

import numpy as np

from planner.arrays import Floats, Ints
from planner.models.discrete.tables import normalised
from planner.records.names import fold
from planner.records.states import LEVELS, in_order

_Z = 1.645
_TINY = 1e-12


def total_variation(counts: Floats, noise: float) -> tuple[float, float]:
    """The size and its error, from [other parents, source, target].

    `noise` is the variance of a count over its mean, which is below 1 where cells were weighted down.
    """
    counts = counts[np.count_nonzero(counts.sum(axis=2), axis=1) > 1]
    if not len(counts) or counts.shape[2] < 2:
        return 0.0, math.inf
    by_source, by_target = counts.sum(axis=2), counts.sum(axis=1)
    cells, inverse = by_source.sum(axis=1), 1 / np.maximum(by_source, _TINY)
    weights = (
        by_source[:, :, None] * by_source[:, None] / cells[:, None, None] * (1 - np.eye(counts.shape[1]))
    )
    weights /= weights.sum()
    shares = counts * inverse[:, :, None]
    raw = np.vdot(weights, np.abs(shares[:, :, None] - shares[:, None]).sum(axis=3)) / 2

    smooth = normalised(by_target + 0.5)
    spread = np.sqrt(smooth * (1 - smooth) / (2 * np.pi)).sum(axis=1)
    by_chance = np.vdot(weights, spread[:, None, None] * np.sqrt(inverse[:, :, None] + inverse[:, None]))
    contrasts = np.count_nonzero(by_source, axis=1) - 1
    freedom = contrasts.sum() * (counts.shape[2] - 1)

    expected = by_source[:, :, None] * normalised(by_target)[:, None]
    statistic = np.sum((counts - expected) ** 2 / np.maximum(expected, _TINY))
    small_sample = 1 + 1 / np.maximum(cells - 1, 1)
    signal = max(
        statistic - noise * (contrasts * small_sample) @ (np.count_nonzero(by_target, axis=1) - 1), 0
    )
    size = raw * math.sqrt(signal / max(statistic, _TINY))
    margin = (_Z * math.sqrt(2 * freedom + 4 * signal) + _Z**2) * by_chance**2 / freedom
    return float(size), float(math.sqrt(size**2 + margin) - size) / _Z


def numeric_values(labels: tuple[str, ...], positions: Ints) -> Floats | None:
    """The value of each state, if all labels are numbers or levels such as low and high."""
    own = [labels[position] for position in positions]
    if all(fold(label) in LEVELS for label in own):
        return np.array([float(in_order(own).index(label)) for label in own])
    try:
        return np.array(list(map(float, own)))
    except ValueError:
        return None


def trend(counts: Floats, source: Floats, target: Floats) -> int:
    """1 or -1 if each step up in the source's natural states moves the target's mean that way, else 0."""
    counts = counts[:, np.argsort(source)]
    cells = np.maximum(counts.sum(axis=2), _TINY)
    steps = np.diff(counts @ target / cells, axis=1) / (1 / cells[:, 1:] + 1 / cells[:, :-1])
    signs = set(np.sign(steps.sum(axis=0)).tolist())
    return int(signs.pop()) if len(signs) == 1 and np.isfinite(steps).all() else 0
