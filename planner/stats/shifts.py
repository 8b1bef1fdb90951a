"""Whether two sets of wells differ, with wells as the replicates and comparisons inside a group.

A test on pooled cells finds a difference between any two wells once they hold enough cells (Hurlbert,
Ecol. Monogr. 54:187, 1984). Here a shift is a weighted sum of well means whose weights cancel in each
group, so that the day and the donor drop out, and it is judged against the scatter of replicates.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from planner.arrays import Bools, Floats, Ints
from planner.stats.well_means import WellMeans, first_features

_AMPLE_SPARE = 8
_TINY = 1e-200


@dataclass(frozen=True, eq=False)
class Shifts:
    """Tables of comparisons by features, on the scale of the means; NaN where nothing can be compared."""

    size: Floats
    error: Floats
    df: Floats
    variable: Ints

    def feature_p_values(self) -> Floats:
        return np.asarray(np.nan_to_num(2 * stdtr(self.df, -np.abs(self.size) / self.error), nan=1.0))

    def p_values(self) -> Floats:
        """Comparisons by variables: two-sided, corrected for a variable's states, 1 where untested."""
        return np.minimum(1.0, -self.largest(-self.feature_p_values()) * np.bincount(self.variable))

    def margin(self, confidence: float = 0.95) -> Floats:
        """What to add to a size for a one-sided bound."""
        return np.asarray(stdtrit(self.df, confidence) * self.error)

    def averaged(self, rows: Ints) -> Shifts:
        """A comparison for each list of independent `rows`, all weighted by the last list's precision."""
        known = np.isfinite(self.size[rows] * self.error[rows]).all(axis=0)
        weights = np.where(known, self.error[rows[-1]], np.inf) ** -2.0
        weights /= np.where(known.any(axis=0), weights.sum(axis=0), np.nan)
        lacking = np.where(known.any(axis=0), 0.0, np.nan)
        size = np.nansum(weights * self.size[rows], axis=1) + lacking
        error = np.sqrt(np.nansum((weights * self.error[rows]) ** 2, axis=1)) + lacking
        return Shifts(size, error, np.nansum(weights * self.df[rows], axis=1) + lacking, self.variable)

    def largest(self, features: Floats) -> Floats:
        """The largest entry among each variable's features."""
        return np.asarray(np.fmax.reduceat(features, first_features(self.variable), axis=-1))


def compare(wells: WellMeans, treated: Bools, reference: Bools) -> Shifts:
    """`treated` less `reference`. Each marks wells, and may have a row for each of several comparisons."""
    treated, reference = np.broadcast_arrays(np.atleast_2d(treated), np.atleast_2d(reference))
    size, variance = np.full((2, len(treated), len(wells.variable)), np.nan)
    membership = _indicators(wells.groups)
    for seen, features in _patterns(wells.seen):
        first, second = treated & seen, reference & seen
        in_first, in_second = first @ membership, second @ membership
        precision = in_first * in_second / np.maximum(in_first + in_second, 1)
        possible = precision.any(axis=1)
        share = precision / np.where(possible, precision.sum(axis=1), 1)[:, None]
        weights = first * (share / np.maximum(in_first, 1))[:, wells.groups]
        weights -= second * (share / np.maximum(in_second, 1))[:, wells.groups]
        weights, place = weights[possible][:, seen], np.ix_(np.flatnonzero(possible), features)
        size[place] = weights @ wells.means[seen][:, features]
        variance[place] = weights**2 @ wells.noise.variance[seen][:, features]
    return Shifts(size, np.sqrt(variance), np.broadcast_to(wells.noise.df, size.shape), wells.variable)


def additive_shifts(wells: WellMeans, holds: Bools, by_well: bool = False) -> Shifts:
    """The average shift from each column of `holds` (wells by reagents), by least squares.

    Reagents do not really add up, and replicates do not average the misfit away, so each set of replicates
    is one point and the misfit joins the error. A shift is NaN if the design cannot separate it from the
    others, or leaves too few points to measure the misfit. `by_well` is for columns that leave little misfit:
    a point then weighs as its wells do, and replicates alone may give the error.
    """
    size, variance, df = np.full((3, holds.shape[1], len(wells.variable)), np.nan)
    for seen, features in _patterns(wells.seen):
        averaging = _indicators(np.unique(wells.sets[seen], return_inverse=True)[1]).T
        averaging /= averaging.sum(axis=1, keepdims=True) ** (0.5 if by_well else 1)
        design = averaging @ np.hstack([holds[seen], _indicators(wells.groups[seen])])
        solver = np.linalg.pinv(design, rcond=1e-9)
        leverage = np.einsum("ij,ji->i", design, solver)
        spare = round(len(design) - leverage.sum())
        if spare < 2 and (wells.noise.borrowed or not by_well):
            continue
        spare = max(spare, 1)
        means = averaging @ wells.means[seen][:, features]
        noise = averaging**2 @ wells.noise.variance[seen][:, features]
        if wells.noise.borrowed and spare >= _AMPLE_SPARE:
            # A borrowed noise holds part of the responses, so what the fit leaves is the better measure.
            noise = np.zeros_like(noise) + _TINY
        fitted = solver @ means
        misfit = np.maximum(((means - design @ fitted) ** 2).sum(axis=0) - (1 - leverage) @ noise, 0) / spare
        separable = np.flatnonzero(np.einsum("ij,ji->i", solver, design)[: holds.shape[1]] > 1 - 1e-6)
        squared, place = solver[separable] ** 2, np.ix_(separable, features)
        size[place], variance[place] = fitted[separable], squared @ (noise + misfit)
        from_noise = squared @ noise / variance[place]
        df[place] = 1 / (from_noise / wells.noise.df[features] + (1 - from_noise) / spare)
    return Shifts(size, np.sqrt(variance), df, wells.variable)


def discoveries(p_values: Floats, rate: float) -> Bools:
    """The tests that pass at a false discovery rate (Benjamini and Hochberg, JRSS B 57:289, 1995)."""
    ordered = np.sort(p_values, axis=None)
    passing = ordered[ordered <= rate * np.arange(1, ordered.size + 1) / ordered.size]
    return np.asarray(p_values <= passing.max(initial=-1.0))


def _indicators(labels: Ints) -> Floats:
    return np.asarray(labels[:, None] == np.arange(labels.max() + 1), dtype=float)


def _patterns(seen: Bools) -> Iterator[tuple[Bools, Ints]]:
    """Each set of wells with readings, and the features that were read in just those."""
    alike: dict[bytes, list[int]] = {}
    for feature, column in enumerate(seen.T):
        if column.any():
            alike.setdefault(column.tobytes(), []).append(feature)
    return ((seen[:, features[0]], np.array(features)) for features in alike.values())
