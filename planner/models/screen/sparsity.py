"""The prior over a screen's networks, learned from the network itself: few genes regulate, and some many."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from planner.arrays import Floats, Ints
from planner.models.screen.equations import KINDS, Equation
from planner.models.screen.priors import PRIORS
from planner.models.screen.regression import MOST_TERMS

_EVENNESS = np.geomspace(0.02, 20, 40)
_GENES_OF_PRIOR = 10.0
_MIXING_ROUNDS = 100


@dataclass(frozen=True, eq=False)
class Sparsity:
    """A gene's number of sources costs `degree_costs`, and they are drawn from Polya's urn.

    So a source is as likely as the targets that it has already, plus `evenness`. `kinds` has their shares.
    """

    evenness: float
    links: float
    degree_costs: Floats
    kinds: Floats

    @classmethod
    def of(cls, equations: Sequence[Equation], kinds: Floats) -> Sparsity:
        size, targets = len(equations), out_degrees(equations)
        links, evenness = float(targets.sum()), _EVENNESS[:, None]
        fits = (gammaln(targets + evenness) - gammaln(evenness)).sum(axis=1)
        fits += gammaln(size * _EVENNESS) - gammaln(size * _EVENNESS + links) - np.log(_EVENNESS) ** 2 / 8
        degrees = np.arange(MOST_TERMS + 1)
        seen = np.bincount([len(np.unique(own.sources)) for own in equations], minlength=len(degrees))
        weight = _GENES_OF_PRIOR + size / 10 * bool(links)
        ratio = (links + _GENES_OF_PRIOR) / (links + size + 2 * _GENES_OF_PRIOR)
        chances = seen * bool(links) + weight * (1 - ratio) * ratio**degrees
        return cls(_EVENNESS.item(fits.argmax()), links, -np.log(chances) - gammaln(degrees + 1), kinds)

    def source_costs(self, targets: Ints) -> Floats:
        return np.asarray(np.log(self.links + len(targets) * self.evenness) - np.log(targets + self.evenness))


def out_degrees(equations: Sequence[Equation]) -> Ints:
    sources = np.concatenate([np.unique(own.sources) for own in equations])
    return np.bincount(sources, minlength=len(equations))


def kind_shares(chances: Floats, before: Floats) -> Floats:
    """The shares that best explain the links, whose `chances` [link, kind] were found under `before`."""
    evidence, shares, first = chances / before, before, np.array(PRIORS.kinds)
    for _ in range(_MIXING_ROUNDS):
        weighed = evidence * shares
        shares = (weighed / weighed.sum(axis=1, keepdims=True)).sum(axis=0) + KINDS * first
        shares /= shares.sum()
    return shares
