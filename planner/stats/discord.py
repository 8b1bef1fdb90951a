"""Bayes factors that two wells changed places, or that one belongs nowhere.

Each feature's well means are a Gaussian process over conditions (Rasmussen and Williams, Gaussian Processes
for Machine Learning, 2006, section 5.4): a level for each group, an effect for each reagent, interactions,
and noise. So a well is predicted by its replicates and also by the combinations that share its reagents.
The noise's scale is integrated out, so that a bad well cannot hide by inflating it, and the sizes of effects
and interactions are averaged over a grid. With P the precision and Q = y'Py, a swap or a stray well changes
Q by a term of rank one, so every hypothesis costs a few operations. Features are decorrelated first, lest
variables that vary together be counted as separate witnesses.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.stats.well_means import WellMeans

# The variance of a reagent's effect over the noise's, and of interactions over that.
_GRID = ((0.1, 0.3), *((size, mixing) for size in (2, 15, 100, 1000) for mixing in (0.01, 0.15, 2.0)))
_PRIOR_DF = 2.0
_STRAY_VARIANCE = 50.0
_MOST_MISSING = 0.2


@dataclass(frozen=True, eq=False)
class Discord:
    """`precision` is grid points by wells by wells, and `means` wells by features."""

    precision: Floats
    log_scale: Floats
    means: Floats
    df: float
    trust: float = 1.0

    @classmethod
    def of(cls, wells: WellMeans, holds: Bools) -> Discord | None:
        """None if too little was measured. `holds` is wells by reagents."""
        variance = wells.noise.variance
        kept = (wells.seen.mean(axis=0) >= 1 - _MOST_MISSING) & np.isfinite(variance).all(axis=0)
        levels = (wells.groups[:, None] == np.unique(wells.groups)).astype(float)
        if (df := len(levels) - levels.shape[1]) < 3 or not kept.any():
            return None
        variance = variance[:, kept]
        usual = np.median(variance, axis=0)
        sums, counts = wells.totals(wells.sets)
        gaps = np.where(counts > 0, sums / np.maximum(counts, 1), wells.group_medians)
        means = np.nan_to_num(np.where(wells.seen, wells.means, gaps) - wells.group_medians)[:, kept]
        means /= np.sqrt(usual)
        precision, log_scale = _precisions(holds, wells.sets, levels, np.median(variance / usual, axis=1))

        residuals = np.clip(cls(precision, log_scale, means, df).residuals(), -2.5, 2.5)
        sampled = np.sqrt(np.minimum(np.median(wells.sampling[:, kept], axis=0) / usual, 1))
        expected = 0.9 * wells.cell_correlation[np.ix_(kept, kept)] * np.outer(sampled, sampled)
        np.fill_diagonal(expected, 1.0)
        prior_wells = max(len(usual), 10)
        scatter = residuals.T @ residuals + prior_wells * expected
        # Bulk wells give no expected correlation, so some of it survives, and the evidence counts for less.
        trust = 1.0 if sampled.any() else df / (df + prior_wells)
        spread = np.sqrt(np.diag(scatter))
        values, vectors = np.linalg.eigh(scatter / np.outer(spread, spread))
        return cls(precision, log_scale, means @ (vectors / np.sqrt(values)) @ vectors.T, df, trust)

    def residuals(self) -> Floats:
        """Each mean's distance from what the other wells predict, in standard errors."""
        best, features = self._log_likelihoods(self._squares).argmax(axis=0), np.arange(self.means.shape[1])
        errors = np.sqrt(self._diagonal[best].T * self._squares[best, features] / (self.df + _PRIOR_DF))
        return np.asarray(self._pull[best, :, features].T / errors)

    def stray(self) -> Floats:
        """Wells by features: the log odds that this one mean is far noisier than the rest."""
        diagonal = self._diagonal.T[:, :, None]
        widening = 1 + _STRAY_VARIANCE * diagonal
        relief = _STRAY_VARIANCE * self._pull.transpose(1, 0, 2) ** 2 / widening
        return self._gain(self._log_likelihoods(self._squares - relief) - 0.5 * np.log(widening))

    def swap(self, well: int, others: Ints) -> Floats:
        """For each of `others`, the log odds that it changed places with `well`."""
        step = (self.means[others] - self.means[well])[:, None, :]
        pull = self._pull[:, well] - self._pull[:, others].transpose(1, 0, 2)
        stiffness = (
            self._diagonal[:, [well]] + self._diagonal[:, others] - 2 * self.precision[:, well, others]
        )
        squares = self._squares + step * (2 * pull + step * stiffness.T[:, :, None])
        return np.asarray(self._gain(self._log_likelihoods(squares)).sum(axis=1))

    @cached_property
    def _diagonal(self) -> Floats:
        return np.maximum(np.diagonal(self.precision, axis1=1, axis2=2), 1e-12)

    @cached_property
    def _pull(self) -> Floats:
        return self.precision @ self.means

    @cached_property
    def _squares(self) -> Floats:
        return np.asarray(_PRIOR_DF + (self._pull * self.means).sum(axis=1))

    def _log_likelihoods(self, squares: Floats) -> Floats:
        return self.log_scale[:, None] - (self.df + _PRIOR_DF) / 2 * np.log(np.maximum(squares, _PRIOR_DF))

    def _gain(self, log_likelihoods: Floats) -> Floats:
        return self.trust * (_over_grid(log_likelihoods) - _over_grid(self._log_likelihoods(self._squares)))


def _precisions(holds: Bools, sets: Ints, levels: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """For each grid point, the precision of contrasts within groups, and half its log determinant."""
    shared = holds.astype(float) @ holds.T
    differing = np.diag(shared)[:, None] + np.diag(shared) - 2 * shared
    interaction = 0.7 * 0.7**differing + 0.2 * (differing == 0) + 0.1 * (sets[:, None] == sets)
    covariance = np.array([np.diag(noise) + size * (shared + mixing * interaction) for size, mixing in _GRID])
    inverse = np.linalg.inv(covariance)
    towards = inverse @ levels
    information = levels.T @ towards
    precision = inverse - towards @ np.linalg.solve(information, towards.transpose(0, 2, 1))
    return precision, -0.5 * (np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(information)[1])


def _over_grid(log_likelihoods: Floats) -> Floats:
    top = log_likelihoods.max(axis=-2, keepdims=True)
    return np.asarray(np.log(np.exp(log_likelihoods - top).sum(axis=-2)) + top.squeeze(-2))
