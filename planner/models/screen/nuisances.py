"""What is estimated beside the equations: hidden programmes, noise, misfit and the guides' strength."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, sparse

from planner.arrays import Floats, Ints
from planner.models.screen.equations import EDGE, HIDDEN, Equation, total_effects
from planner.models.screen.observation import Observed
from planner.models.screen.priors import PRIORS
from planner.quality.guides import MEDIAN_SQUARE

ANY_SIZE = 100.0
"""The variance of a cell's size: so large that what all genes share tells nothing."""
_NATS_A_LOADING = 2.0
_MOST_CHANCE_INFLATION = 2.0
"""Heavy tails explain this much. More is a sign of a programme that is missing."""
_FEWEST_RESIDUALS = 200
_UNCLEAR_PUSH = 0.1


@dataclass(frozen=True, eq=False)
class Nuisances:
    """`bursts` is each gene's variance that is not passed on, and `programmes` is [node, programme].

    The cells count as `inflation` times fewer. A condition's mean is off by as much as that of
    `1 / clone_share` cells, however many it has.
    """

    bursts: Floats
    programmes: Floats
    inflation: float = 1.0
    clone_share: float = 0.0

    @classmethod
    def first(cls, size: int) -> Nuisances:
        return cls(np.zeros(size), np.zeros((size, 0)))

    def reading_covariance(self, observed: Observed, size: float = ANY_SIZE) -> Floats:
        shared = self.programmes @ self.programmes.T + size * np.outer(observed.read, observed.read)
        return np.asarray(shared + np.diag(observed.counting + self.bursts))

    @property
    def without_programmes(self) -> Nuisances:
        return replace(self, programmes=self.programmes[:, :0])

    def precision(self, observed: Observed, equations: Sequence[Equation], size: float = ANY_SIZE) -> Floats:
        """Of the readings of one cell, if its size has that variance."""
        levels = _passed_on(equations, total_effects(equations, EDGE, HIDDEN))
        return np.linalg.inv(levels + self.reading_covariance(observed, size))

    def with_programmes(self, observed: Observed, equations: Sequence[Equation]) -> Nuisances:
        """Where cells vary far more than the edges explain. Hidden links give way to these."""
        size, most = len(equations), min(PRIORS.most_programmes, int(observed.read.sum()) // 10)
        if not most:
            return self
        cells = min(observed.tallies.freedom, PRIORS.most_cells) / min(self.inflation, _MOST_CHANCE_INFLATION)
        levels = _passed_on(equations, total_effects(equations, EDGE))
        explained = levels + self.without_programmes.reading_covariance(observed)
        seen = observed.covariance + ANY_SIZE * np.outer(observed.read, observed.read)
        seen, explained = seen + np.diag(observed.blur), explained + np.diag(observed.blur)
        ratios, axes = linalg.eigh(seen, explained, subset_by_index=(size - most, size - 1))
        ratios = np.maximum(ratios, 1)
        kept = cells / 2 * (ratios - 1 - np.log(ratios)) > _NATS_A_LOADING * size
        return replace(self, programmes=explained @ axes[:, kept] * np.sqrt(ratios[kept] - 1))

    def with_inflation(self, observed: Observed, precision: Floats) -> Nuisances:
        """From the typical residual correlation, which the few edges that are missing do not move."""
        clear = _clear_genes(observed)
        own, scales = precision[clear], np.sqrt(precision.diagonal()[clear])
        residuals = (own @ observed.covariance @ own.T - own[:, clear]) / np.outer(scales, scales)
        squares = residuals[np.triu_indices(len(clear), 1)] ** 2 * observed.tallies.freedom
        if len(squares) < _FEWEST_RESIDUALS:
            return self
        return replace(self, inflation=max(1.0, float(np.median(squares)) / MEDIAN_SQUARE))

    def with_clones(self, observed: Observed, precision: Floats, surprises: Floats) -> Nuisances:
        """The same for the conditions' means; `surprises` is `precision` times their misses."""
        clear, noise = _clear_genes(observed), 1 / observed.tallies.worth
        squares = surprises[clear] ** 2 / precision.diagonal()[clear, None]
        if squares.size < _FEWEST_RESIDUALS:
            return self
        excess = np.median(squares / MEDIAN_SQUARE - noise)
        return replace(self, clone_share=max(0.0, float(excess)))

    def with_bursts(
        self, observed: Observed, equations: Sequence[Equation]
    ) -> tuple[Nuisances, list[Equation]]:
        """A scoring step that moves each gene's variance between what it passes on and what it does not."""
        effects, half = total_effects(equations, EDGE, HIDDEN), observed.tallies.freedom / self.inflation / 2
        blur = np.diag(observed.blur)
        precision = np.linalg.inv(_passed_on(equations, effects) + self.reading_covariance(observed) + blur)
        excess, through = (
            precision @ (observed.covariance + blur) @ precision - precision,
            effects @ precision,
        )
        of_noise, of_bursts = np.einsum("ij,ij->i", effects @ excess, effects), excess.diagonal()
        noises, both = np.einsum("ij,ij->i", through, effects) ** 2, through.diagonal() ** 2
        noise = np.array([own.noise for own in equations])
        prior = (PRIORS.bursts * (noise + self.bursts)) ** -2.0
        left = half * np.maximum(precision.diagonal() ** 2 - both**2 / noises, 0) + prior
        step = (half * (of_bursts - both / noises * of_noise) - prior * self.bursts) / left
        bursts = np.clip(self.bursts + step, 0, self.bursts + noise / 2) * observed.read
        noise = np.maximum(noise - both / noises * (bursts - self.bursts), PRIORS.least_noise)
        return replace(self, bursts=bursts), [
            replace(own, noise=noise.item(j)) for j, own in enumerate(equations)
        ]


def _passed_on(equations: Sequence[Equation], effects: Floats) -> Floats:
    """The covariance of the levels."""
    spread = effects * np.sqrt([[own.noise] for own in equations])
    return np.asarray(spread.T @ spread)


def _clear_genes(observed: Observed) -> Ints:
    """Counting noise hides any misfit, so the genes with the least of it show how much there is."""
    read = np.flatnonzero(observed.read)
    return read[np.argsort(observed.counting[read], kind="stable")[: (len(read) + 1) // 2]]


def _guide_pushes(
    observed: Observed, equations: Sequence[Equation]
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """[node, condition]: what its own guides add to each node, and the variance of that."""
    aims = observed.aims
    pushes = np.concatenate([own.pushes for own in equations])
    variances = np.concatenate([own.push_variances for own in equations])
    return (
        sparse.csr_array((pushes, aims.indices, aims.indptr), aims.shape),
        sparse.csr_array((variances, aims.indices, aims.indptr), aims.shape),
    )


def guide_strengths(observed: Observed, equations: Sequence[Equation]) -> tuple[sparse.csr_array, Floats]:
    """`aims` scaled by each guide's strength among its gene's; and each condition's relative doubt."""
    pushes, variances = _guide_pushes(observed, equations)
    strengths, guides = observed.aims.copy(), np.diff(observed.aims.indptr)
    usual = np.repeat(pushes.multiply(observed.aims).sum(axis=1) / np.maximum(guides, 1), guides)
    shares = (pushes.data * strengths.data * usual + _UNCLEAR_PUSH) / (usual**2 + _UNCLEAR_PUSH)
    strengths.data *= np.maximum(shares, 0)
    doubts = variances.sum(axis=0) / (pushes.power(2).sum(axis=0) + 1e-9)
    return strengths, np.minimum(doubts, 1.0)
