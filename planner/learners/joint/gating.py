"""Whether ordered labels are states in their own right, or gates on a continuous reading.

In a chain a - b - c of states, b's label screens a off from c. Behind gates only b's reading does, and what
its label leaves over would pass for an edge. The two accounts are compared on the tables of the most closely
linked pairs and triples within each condition, which takes no network and little time.
"""

from itertools import combinations, islice

import networkx as nx
import numpy as np
from scipy.special import ndtr, ndtri, xlogy

from planner.arrays import Floats, Ints
from planner.models.discrete.effects import numeric_values
from planner.records.measurements import Measurements

_CLEAR_EVIDENCE = 8.0
_FEWEST_CELLS = 10
_MOST_CELLS = 20_000
_MOST_CONDITIONS = 24
_MOST_PAIRS = 20
_SHAPE_SLACK = 0.1
"""No real reading is quite Gaussian, so this share of a pair's dependence may go unexplained."""
_MOST_FOR, _MOST_AGAINST = 5.0, 15.0
"""For one triple that the gates fit only roughly: a third edge among states can mimic them."""
_CORRELATIONS = np.sin(np.linspace(-1.35, 1.35, 55))
_ANGLES = (np.arange(12) + 0.5) * np.pi / 12
_NODES, _WEIGHTS = (1 - np.cos(_ANGLES)) / 2, np.sin(_ANGLES) / np.sin(_ANGLES).sum()
"""For averaging over the unit interval, dense at its ends, where rare labels arise."""


def look_gated(measurements: Measurements) -> bool:
    """Whether the labels are ordered, and gates explain them clearly better than states do."""
    states, weights = measurements.states or (), measurements.row_weights()
    values = [numeric_values(labels, np.arange(len(labels))) for labels in states]
    if not all(own is not None and (np.diff(own) > 0).all() for own in values):
        return False
    return (
        float(weights.sum()) >= _FEWEST_CELLS * len(measurements)
        and _evidence(measurements) > _CLEAR_EVIDENCE
    )


class Tables:
    """Counts of cells by condition and by the labels of any variables."""

    def __init__(self, measurements: Measurements) -> None:
        wells, numbers = measurements.wells, dict[object, int]()
        groups = [numbers.setdefault((well.condition, well.block), len(numbers)) for well in wells]
        self._groups = np.repeat(groups, [len(well.values) for well in wells])
        self._rows, self._weights = measurements.rows(), measurements.row_weights()
        self._sizes = list(map(len, measurements.states or ()))
        self._totals = np.bincount(self._groups, self._weights)

    def keep_largest(self) -> None:
        """Only so many conditions and cells as a quick look needs."""
        largest = np.argsort(-self._totals, kind="stable")[:_MOST_CONDITIONS]
        rows = np.flatnonzero(np.isin(self._groups, largest))
        rows = rows[:: 1 + len(rows) // _MOST_CELLS]
        self._groups = np.unique(self._groups[rows], return_inverse=True)[1]
        self._rows, self._weights = np.asfortranarray(self._rows[rows]), self._weights[rows]

    def of(self, *variables: int) -> Floats:
        shape, places = [self._groups.max() + 1], self._groups.astype(float)
        for j in variables:
            shape.append(self._sizes[j])
            places = places * shape[-1] + self._rows[:, j]
        seen = np.isfinite(places)
        counts = np.bincount(places[seen].astype(int), self._weights[seen], int(np.prod(shape)))
        return np.asarray(counts, dtype=float).reshape(shape)

    def likeness(self) -> Floats:
        """The squared correlation of each two variables' labels within a condition, summed over cells."""
        total = np.zeros((len(self._sizes),) * 2)
        for group in range(self._groups.max() + 1):
            rows, weights = self._rows[self._groups == group], self._weights[self._groups == group]
            means = weights @ np.nan_to_num(rows) / (weights @ np.isfinite(rows) + 1e-12)
            rows = np.nan_to_num(rows - means)
            squares = rows.T * weights @ rows
            total += weights.sum() * squares**2 / (np.outer(np.diag(squares), np.diag(squares)) + 1e-6)
        return total


def running_shares(counts: Floats) -> Floats:
    """[condition, cut]: the share of cells below each cut, from 0 to 1, with no label quite empty."""
    running = np.pad(np.cumsum(counts + 0.02, axis=1), ((0, 0), (1, 0)))
    return np.asarray(running / running[:, -1:])


def _evidence(measurements: Measurements) -> float:
    """Roughly the log odds of gates against states."""
    tables = Tables(measurements)
    tables.keep_largest()
    likeness = tables.likeness()
    tree = nx.maximum_spanning_tree(nx.from_numpy_array(np.triu(likeness, 1)))
    tree = nx.Graph(sorted(tree.edges, key=lambda pair: -likeness[pair])[:_MOST_PAIRS])
    evidence = sum(_pair_evidence(tables.of(*pair)) for pair in tree.edges)
    triples = list(islice(((a, b, c) for b in tree for a, c in combinations(tree[b], 2)), 2 * _MOST_PAIRS))
    if evidence < -_MOST_AGAINST * len(triples):
        return evidence
    return evidence + sum(_triple_evidence(tables.of(*triple)) for triple in triples)


def _polychoric(counts: Floats) -> tuple[Floats, Floats]:
    """From [condition, b, a]: the shares [condition, b, node] of b's reading, and of a's labels there."""
    own, other = running_shares(counts.sum(axis=2)), ndtri(running_shares(counts.sum(axis=1)))
    widths = np.diff(own)[:, :, None]
    readings, shares = ndtri(own[:, :-1, None] + widths * _NODES), widths * _WEIGHTS
    slopes = _CORRELATIONS[:, None, None, None, None]
    given = np.diff(ndtr((other[:, None, None] - slopes * readings[..., None]) / np.sqrt(1 - slopes**2)))
    given = np.maximum(given, 1e-6)
    fits = xlogy(counts, np.einsum("gbn,rgbna->rgba", shares, given)).sum(axis=(2, 3))
    # Where a label hardly varies every correlation fits, and the extreme ones would predict the most.
    fits += np.log1p(-(_CORRELATIONS[:, None] ** 2)) / 2
    return shares, given[fits.argmax(axis=0), np.arange(len(counts))]


def _saturated(counts: Floats) -> float:
    """The log-likelihood of each condition's table under its own shares."""
    flat = counts.reshape(len(counts), -1)
    return float(xlogy(flat, flat / (flat.sum(axis=1, keepdims=True) + 1e-12)).sum())


def _dependence(counts: Floats) -> tuple[float, Ints]:
    """The log-likelihood over independence beyond chance, and each condition's degrees of freedom."""
    margins = counts.sum(axis=2), counts.sum(axis=1)
    freedom = np.prod([np.maximum(np.count_nonzero(own, axis=1) - 1, 0) for own in margins], axis=0)
    return _saturated(counts) - sum(map(_saturated, margins)) - freedom.sum() / 2, freedom


def _pair_evidence(counts: Floats) -> float:
    """One correlation against a free table, which pays for its parameters once, as in the discrete model."""
    dependence, freedom = _dependence(counts)
    if freedom.max() < 2 or dependence < 0:
        return 0.0
    price = (freedom.max() - 1) * np.log(counts.sum() + 1) / 2
    fit = xlogy(counts, np.einsum("gbn,gbna->gba", *_polychoric(counts))).sum()
    misfit = _saturated(counts) - fit - np.maximum(freedom - 1, 0).sum() / 2
    return float(min(price, _SHAPE_SLACK * dependence) - max(misfit - _SHAPE_SLACK * dependence, 0))


def _triple_evidence(counts: Floats) -> float:
    """From [condition, a, b, c]: b's reading against b's label as what screens a off from c."""
    # A label that hardly varies says too little about the correlations on either side of it.
    middle = counts.sum(axis=(1, 3))
    counts = counts[middle.max(axis=1) < 0.95 * middle.sum(axis=1)]
    if not len(counts):
        return 0.0
    shares, first = _polychoric(counts.sum(axis=3).swapaxes(1, 2))
    _, second = _polychoric(counts.sum(axis=1))
    gates = np.einsum("gbn,gbna,gbnc->gabc", shares, first, second)
    states = gates.sum(axis=3, keepdims=True) * gates.sum(axis=1, keepdims=True)
    states /= gates.sum(axis=(1, 3), keepdims=True)
    gain = float(xlogy(counts, gates / states).sum())
    # What is left between a and c, given b's label.
    left, _ = _dependence(counts.swapaxes(1, 2).reshape(-1, counts.shape[1], counts.shape[3]))
    if left / 2 > max(_dependence(counts.sum(axis=2))[0], _MOST_FOR):
        return 0.0  # Two causes of b, which neither account of a chain fits.
    return float(np.clip(gain, -_MOST_AGAINST, _MOST_AGAINST if gain > 0.7 * left else _MOST_FOR))
