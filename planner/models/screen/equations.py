"""Each gene's equation, and the three ways in which one gene can enter another's."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from planner.arrays import Floats, Ints

EDGE, HIDDEN, DIRECT = range(3)
"""An edge acts within cells and under guides alike. A hidden cause links two genes within cells only. A
direct effect is that of a gene's guides alone, as when its protein matters and its transcript does not."""
KINDS = 3


def _no_terms() -> Ints:
    return np.empty(0, dtype=np.int64)


@dataclass(frozen=True, eq=False)
class Equation:
    """`noise` is the variance of the gene's own. `penalty` is what its fitted numbers cost in evidence.

    `kind_evidence` has a row for each source, ascending: the likelihood of each kind of term.
    `pushes` are what the gene's own guides add, for each condition that has one, with their variances.
    `unseen` is the part of its level in each condition that its reading lacks.
    `loadings` are on the hidden programmes.
    """

    noise: float
    sources: Ints = field(default_factory=_no_terms)
    kinds: Ints = field(default_factory=_no_terms)
    slopes: Floats = field(default_factory=lambda: np.empty(0))
    variances: Floats = field(default_factory=lambda: np.empty(0))
    kind_evidence: Floats = field(default_factory=lambda: np.empty((0, KINDS)))
    penalty: float = 0.0
    pushes: Floats = field(default_factory=lambda: np.empty(0))
    push_variances: Floats = field(default_factory=lambda: np.empty(0))
    loadings: Floats = field(default_factory=lambda: np.empty(0))
    unseen: Floats = field(default_factory=lambda: np.empty(0))

    @property
    def terms(self) -> frozenset[tuple[int, int]]:
        """Each as (source, kind)."""
        return frozenset(zip(self.sources.tolist(), self.kinds.tolist(), strict=True))

    @property
    def in_cells(self) -> Floats:
        return np.where(self.kinds != DIRECT, self.slopes, 0.0)

    @property
    def in_means(self) -> Floats:
        return np.where(self.kinds == EDGE, self.slopes, 0.0)


def slope_matrix(equations: Sequence[Equation], *kinds: int) -> Floats:
    """[source, target], summed over `kinds`."""
    matrix = np.zeros((len(equations),) * 2)
    for node, own in enumerate(equations):
        np.add.at(matrix[:, node], own.sources, own.slopes * np.isin(own.kinds, kinds))
    return matrix


def total_effects(equations: Sequence[Equation], *kinds: int) -> Floats:
    """[pushed, moved], along all paths and round all loops."""
    return np.linalg.inv(np.eye(len(equations)) - slope_matrix(equations, *kinds))
