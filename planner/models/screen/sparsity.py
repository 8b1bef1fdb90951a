"""The prior over a screen's networks, learned from the network itself: few genes regulate, and some many."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from planner.arrays import Floats, Ints
from planner.models.screen.equations import EDGE, HIDDEN, KINDS, Equation
from planner.models.screen.priors import PRIORS
from planner.models.screen.regression import MOST_TERMS

_EVENNESS = np.geomspace(0.02, 20, 40)
_GENES_OF_PRIOR = 10.0
_MIXING_ROUNDS = 200


@dataclass(frozen=True, eq=False)
class Sparsity:
    """A gene's number of sources costs `degree_costs`, and they are drawn from Polya's urn.

    So a source is as likely as the targets that it has already, plus `evenness`. A link's kind is drawn the
    same way, from its source's other links plus a few in the `usual_kinds`.
    """

    evenness: float
    links: float
    degree_costs: Floats
    usual_kinds: Floats
    _kind_counts: Floats
    _own_kinds: list[tuple[Ints, Floats]]

    @classmethod
    def of(cls, equations: Sequence[Equation], for_reverse: Callable[[int, int], float]) -> Sparsity:
        size, targets = len(equations), out_degrees(equations)
        links, evenness = float(targets.sum()), _EVENNESS[:, None]
        fits = (gammaln(targets + evenness) - gammaln(evenness)).sum(axis=1)
        fits += gammaln(size * _EVENNESS) - gammaln(size * _EVENNESS + links) - np.log(_EVENNESS) ** 2 / 8
        degrees, parents = np.arange(MOST_TERMS + 1), [np.unique(own.sources) for own in equations]
        seen = np.bincount([len(own) for own in parents], minlength=len(degrees)) * bool(links)
        ratio = (links + _GENES_OF_PRIOR) / (links + size + 2 * _GENES_OF_PRIOR)
        chances = seen + (_GENES_OF_PRIOR + size / 10) * (1 - ratio) * ratio**degrees
        evidence = np.concatenate([own.kind_evidence for own in equations])
        # The search turned each link the way that the guides object to least, so both ways count here.
        urn = targets + _EVENNESS[fits.argmax()]
        pairs = [(a, b) for b, sources in enumerate(parents) for a in sources]
        for own, (a, b) in zip(evidence, pairs, strict=True):
            reverse = own[HIDDEN] * np.exp(min(for_reverse(a, b), 0.0))
            own[EDGE] += (reverse - own[EDGE]) * urn[b] / (urn[a] - 1 + urn[b])
        usual, counts, kinds = _kinds(np.concatenate(parents), evidence, size)
        own_kinds = zip(parents, np.split(kinds, np.cumsum([len(own) for own in parents])[:-1]), strict=True)
        degree_costs = -np.log(chances) - gammaln(degrees + 1)
        return cls(_EVENNESS.item(fits.argmax()), links, degree_costs, usual, counts, list(own_kinds))

    def source_costs(self, targets: Ints) -> Floats:
        return np.asarray(np.log((self.links + len(targets) * self.evenness) / (targets + self.evenness)))

    def kind_shares(self, node: int) -> Floats:
        """[kind, source], for a link into `node`."""
        counts, (sources, own) = self._kind_counts.copy(), self._own_kinds[node]
        counts[sources] -= own
        return np.ascontiguousarray(_shares(counts, self.usual_kinds).T)


def out_degrees(equations: Sequence[Equation]) -> Ints:
    sources = np.concatenate([np.unique(own.sources) for own in equations])
    return np.bincount(sources, minlength=len(equations))


def _shares(counts: Floats, usual: Floats) -> Floats:
    weights = np.maximum(counts, 0) + PRIORS.links_of_usual_kinds * usual
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _kinds(sources: Ints, evidence: Floats, size: int) -> tuple[Floats, Floats, Floats]:
    """The usual shares, each source's count of each kind, and each link's chances.

    A link that no guide has tested has the same `evidence` [link, kind] for an edge as for a hidden cause,
    and so tips neither way. Each source counts once, so that one true hub does not vouch for all others.
    """
    first, links = np.array(PRIORS.kinds), np.maximum(np.bincount(sources, minlength=size), 1)[:, None]
    usual, counts, chances = first, np.zeros((size, KINDS)), np.zeros(evidence.shape)
    for _ in range(_MIXING_ROUNDS):
        weighed = evidence * _shares(counts[sources] - chances, usual)
        chances = (chances + weighed / weighed.sum(axis=1, keepdims=True)) / 2
        counts = np.column_stack([np.bincount(sources, own, size) for own in chances.T]).astype(float)
        usual = (counts / links).sum(axis=0) + KINDS * first
        usual /= usual.sum()
    return usual, counts, chances
