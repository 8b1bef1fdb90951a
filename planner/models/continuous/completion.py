"""Draws of readings known only by their bounds, under a Gaussian that presumes no network: stochastic EM."""

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from planner.arrays import Bools, Floats, Ints

_POOLED_SWEEPS, _SWEEPS, _DRAWS = 15, 70, 10
_MOST_CELLS, _FEWEST_CELLS = 24_000, 30
_CELLS_FOR_A_MEAN = 10


def completed(
    bounds: Floats, wells: Ints, sets: Ints, design: Bools, unscaled: Bools
) -> tuple[Floats, Ints, Floats]:
    """Tables [draw, row, variable], the wells of their rows, and the share of information in each reading.

    `bounds` is [lower or upper, row, variable], sorted by well; `sets` and `design` are by well. Large wells
    are thinned, but keep their means. `unscaled` channels have one cut, at 0, and get a spread of 1.
    """
    sizes, finite = np.bincount(wells), np.where(np.isfinite(bounds), bounds, np.nan)
    guess = np.fmax(*finite) / 2 + np.fmin(*finite) / 2
    guess = np.where(np.isnan(guess), np.nanmean(guess, axis=0), guess)
    taken, starts = np.minimum(sizes, max(_FEWEST_CELLS, _MOST_CELLS // len(sizes))), sizes.cumsum() - sizes
    wells, firsts = np.arange(len(sizes)).repeat(taken), taken.cumsum() - taken
    rows = starts[wells] + ((np.arange(len(wells)) - firsts[wells] + 0.5) * (sizes / taken)[wells]).astype(
        int
    )
    table, (lower, upper), size = guess[rows], bounds[:, rows], guess.shape[1]
    slip = np.add.reduceat(guess, starts) / sizes[:, None] - np.add.reduceat(table, firsts) / taken[:, None]

    # A well with enough cells has its own mean, and a set its own covariance; group 0 pools the others.
    own_mean = (taken >= _CELLS_FOR_A_MEAN) / (taken + 1)
    rich = np.bincount(sets, taken) >= max(_FEWEST_CELLS, 3 * size)
    groups = (rich * rich.cumsum())[sets[wells]]
    members = [np.flatnonzero(groups == group) for group in range(groups.max() + 1)]
    gram = design.T * taken @ design + np.diag(np.where(design.all(axis=0), 1e-9, 0.1))
    solver = np.linalg.solve(gram, design.T.astype(float))
    fitted = np.where(own_mean, 1 / taken, np.minimum(np.einsum("wk,kw->w", design, solver), 0.8))
    rng, gaps, draws = np.random.default_rng(0), [np.flatnonzero(own) for own in (lower < upper).T], []
    table += (lower < upper) * np.where(unscaled, 1, table.std(axis=0)) * rng.standard_normal(table.shape) / 2
    information, least = np.ones(table.shape), np.diag(1e-6 * table.var(axis=0) + 1e-300)
    for sweep in range(_SWEEPS):
        sums = np.add.reduceat(table, firsts)
        means = design @ (solver @ sums)
        centres = (means + own_mean[:, None] * (sums - taken[:, None] * means))[wells]
        residuals = (table - centres) / np.sqrt(1 - fitted[wells, None])
        squares = np.array([residuals[own].T @ residuals[own] for own in members])
        pooled = squares.sum(axis=0) / len(table) + least
        pooled = (len(table) * pooled + size * np.diag(np.diag(pooled))) / (len(table) + size)
        covariances = (squares + size * pooled) / (np.bincount(groups) + size)[:, None, None]
        # Where little is read EM is slow, so each set starts from what the others show.
        covariances[: 1 if sweep >= _POOLED_SWEEPS else None] = pooled
        spreads = np.where(unscaled, np.sqrt(np.einsum("gii->gi", covariances)), 1)
        precisions = np.linalg.inv(covariances / spreads[:, :, None] / spreads[:, None, :])
        table, centres = table / spreads[groups], centres / spreads[groups]
        residuals, kept = table - centres, sweep % 3 == 0 and sweep >= _SWEEPS - 3 * _DRAWS
        for j, own in enumerate(gaps):
            weights = precisions[groups[own], j]
            mean = table[own, j] - np.einsum("ij,ij->i", weights, residuals[own]) / weights[:, j]
            spread = weights[:, j] ** -0.5
            scores = _truncated(
                (lower[own, j] - mean) / spread, (upper[own, j] - mean) / spread, 1 + kept, rng
            )
            table[own, j] = mean + spread * scores[0]
            residuals[own, j] = table[own, j] - centres[own, j]
            information[own, j] -= (scores[0] - scores[-1]) ** 2 / (2 * _DRAWS)
        if kept:
            draws.append(table + slip[wells])
    return np.array(draws), wells, information


def _truncated(lower: Floats, upper: Floats, draws: int, rng: np.random.Generator) -> Floats:
    """Standard normal draws between bounds, mirrored into the lower tail, where the arithmetic is exact."""
    flip = lower > -upper
    low, high = log_ndtr(np.where(flip, -upper, lower)), log_ndtr(np.where(flip, -lower, upper))
    scores = ndtri_exp(high + np.log1p(rng.random((draws, len(flip))) * np.expm1(low - high)))
    return np.asarray(np.where(flip, -scores, scores))
