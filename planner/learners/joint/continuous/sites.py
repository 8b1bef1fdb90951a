"""Where the Jacobian is evaluated: at each condition if responses are straight, else at a sample of cells."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints
from planner.learners.joint.continuous.cells import evenly
from planner.learners.joint.continuous.moments import Moments
from planner.search.score import Pair

_CURVED_SITES = 1024
_MOST_CALIBRATED = 600
_CALIBRATION_SLACK = 0.02


class Sites(NamedTuple):
    """`slopes` is [column, site] and `passed` is [variable, site]; the sites are in random order."""

    weights: Floats
    slopes: Floats
    passed: Floats


def choose_sites(moments: Moments, known_edges: Mapping[Pair, Floats]) -> Sites:
    """`known_edges` gives the coefficients of an earlier fit with the same columns, if there was one."""
    cells = moments.cells
    counts = moments.cell_counts + moments.well_worth * (1 - 1 / np.bincount(cells.groups)[cells.groups])
    if moments.features.curved:
        chosen = evenly(len(cells.rows), min(len(cells.rows), _CURVED_SITES))
        wells, rows, shares = (
            cells.well_of_row[chosen],
            cells.rows[chosen],
            (counts / cells.kept)[cells.well_of_row],
        )
        weights = shares[chosen]
        if known_edges and len(chosen) < len(shares):
            weights = _calibrated(moments, known_edges, shares / shares.sum(), chosen)
        weights = weights * counts.sum() / max(weights.sum(), 1e-12)
    else:
        wells = np.unique(cells.condition_numbers, return_index=True)[1]
        rows, weights = cells.means[wells], np.bincount(cells.condition_numbers, counts).astype(float)
    order = np.random.default_rng(0).permutation(len(wells))
    exposure = moments.exposure.take(wells[order])
    return Sites(
        weights[order], moments.features.slopes(rows[order], exposure).T.copy(), exposure.passed.T.copy()
    )


def _calibrated(moments: Moments, known_edges: Mapping[Pair, Floats], shares: Floats, chosen: Ints) -> Floats:
    """Weights under which the sample agrees with all cells on the gradient for closing each 2-cycle.

    A 2-cycle is told from a single edge by little, so the sampling noise in that gradient would make false
    ones. This is the calibration estimator of survey sampling (Deville and Sarndal, JASA 87, 1992).
    """
    cells, starts = moments.cells, moments.features.starts
    exposure = moments.exposure.take(cells.well_of_row)
    slopes = moments.features.slopes(cells.rows, exposure)
    samples, totals = [], []
    for (a, b), coefficients in known_edges.items():
        gain = (
            slopes[:, starts[a] : starts[a + 1]]
            @ coefficients
            * exposure.passed[:, a]
            * exposure.passed[:, b]
        )
        back = slopes[:, starts[b] : starts[b + 1]]
        samples.append(back[chosen] * gain[chosen, None])
        totals.append((shares * gain) @ back)
    weights = shares[chosen] / shares[chosen].sum()
    terms = np.hstack(samples)
    spread = np.sqrt(weights @ (terms - weights @ terms) ** 2)
    largest = np.argsort(-spread, kind="stable")[: min(_MOST_CALIBRATED, np.count_nonzero(spread > 1e-9))]
    shortfall = ((np.concatenate(totals) - weights @ terms) / np.maximum(spread, 1e-9))[largest]
    terms = (terms - weights @ terms)[:, largest] / spread[largest]
    covariance = terms.T @ (weights[:, None] * terms) + _CALIBRATION_SLACK * np.eye(len(largest))
    return np.asarray(weights * np.maximum(1 + terms @ np.linalg.solve(covariance, shortfall), 0))
