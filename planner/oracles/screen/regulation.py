"""What regulators do to the transcription of their targets, on the log scale with 0 at rest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from planner.arrays import Floats, Ints

_SPANS = (np.log(4), np.log(16))
_MIDPOINTS = (-1.0, 0.3)
_SETTLED = 1e-3


@dataclass(frozen=True)
class Regulation:
    """A value for each edge. The log effects of a gene's parents add up.

    An edge is a Hill curve that spans `span` and is steepest, with the slope `weight`, where its parent's
    activity is `midpoint`. Without `saturation` it has that slope everywhere.
    """

    nodes: int
    parent: Ints
    child: Ints
    weight: Floats
    span: Floats
    midpoint: Floats
    saturation: bool

    @classmethod
    def draw(cls, weights: Floats, rng: np.random.Generator, saturation: bool) -> Regulation:
        parent, child = np.nonzero(weights)
        span, midpoint = rng.uniform(*_SPANS, len(parent)), rng.uniform(*_MIDPOINTS, len(parent))
        return cls(len(weights), parent, child, weights[parent, child], span, midpoint, saturation)

    def drive(self, own: Floats) -> Floats:
        """[node, cell] at steady state, where a node's activity is its drive plus `own`."""
        regulators, among = self._among_regulators
        activity = own.copy()
        settled = given = own[regulators]
        while True:
            previous, settled = settled, given + among._drive_by(settled)
            if np.abs(settled - previous).max(initial=0) < _SETTLED:
                break
        activity[regulators] = settled
        return self._drive_by(activity)

    def _drive_by(self, activity: Floats) -> Floats:
        effects = activity[self.parent]
        if self.saturation:
            effects = self._curve(effects) - self._at_rest
        return np.asarray(self._summing @ effects)

    def _curve(self, activity: Floats) -> Floats:
        hill = np.abs(self.weight) / np.tanh(self.span / 4)
        bound = np.exp(hill[:, None] * (activity - self.midpoint[:, None]))
        root = np.exp(self.span / 2)[:, None]
        return np.asarray(np.log((1 + bound * root) / (1 + bound / root)))

    @cached_property
    def _at_rest(self) -> Floats:
        return self._curve(np.zeros((len(self.parent), 1)))

    @cached_property
    def _summing(self) -> csr_array:
        factors, edges = np.sign(self.weight) if self.saturation else self.weight, len(self.child)
        return csr_array((factors, (self.child, np.arange(edges))), shape=(self.nodes, edges))

    @cached_property
    def _among_regulators(self) -> tuple[Ints, Regulation]:
        """Only these have to be settled, and they are few."""
        regulators = np.unique(self.parent)
        inner = np.isin(self.child, regulators)
        parent, child = (np.searchsorted(regulators, ends[inner]) for ends in (self.parent, self.child))
        curves = self.weight[inner], self.span[inner], self.midpoint[inner]
        return regulators, Regulation(len(regulators), parent, child, *curves, self.saturation)
