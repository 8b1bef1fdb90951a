"""How much conditions, channels and reagents differ from their like: empirical Bayes at a fit.

Spreads follow MacKay's update: the sum of squares of some parameters, over how many the data determine.
"""

from dataclasses import replace
from typing import cast

import numpy as np
from scipy.linalg import eigh
from scipy.special import chdtri

from planner.models.continuous.inference import Optimum
from planner.models.continuous.model import Variation
from planner.models.continuous.point import Point
from planner.models.continuous.priors import PRIORS, Belief
from planner.models.continuous.screening import link_information

_FEWEST_CELLS = 5.0
_BEYOND_CHANCE = 1.3
_FEW_VARIABLES, _FEWEST_IN_ARTEFACT = 24, 5
_SCORES_OF_THE_PRIOR = 10


def reestimated(optimum: Optimum) -> Variation:
    point, absorption = optimum.point, optimum.curvature.absorption
    departures, absorbed = point.model.variation.departures, np.zeros(1)
    if absorption:
        free = np.einsum("cii->ci", absorption.covariance) / point.local.spreads**2
        ends = np.cumsum([len(point.model.data.variables)] * 2 + [point.model.links.nodes])
        parts = zip(
            np.split(point.local.departures, ends, axis=1), np.split(1 - free, ends, axis=1), strict=True
        )
        spreads = [np.sqrt(np.sum(own**2) / (determined.sum() + 1)) for own, determined in parts]
        departures = np.clip(spreads, PRIORS.departures, PRIORS.widest_departures).tolist()
        absorbed = (1 - free**2).sum(axis=1)
    misfit = _misfit(point, absorbed) if point.model.data.has_cells else 0.0
    variation = Variation(_own_spreads(optimum), departures, misfit)
    if not point.model.knots:
        return replace(variation, overcount=_overcount(point))
    before, growing = point.model.variation, point.model.stage == "growing"
    # Among few variables, a response whose links are still missing would pass for an artefact.
    if not growing or len(point.model.data.variables) > _FEW_VARIABLES:
        variation = replace(variation, artefacts=_artefacts(point))
    if growing:
        return variation
    # It may only fall, or the edges that it removes would raise it further.
    overcount = min(_inflation(point), _overcount(point), before.overcount if before.tempered else np.inf)
    return replace(variation, overcount=overcount, tempered=True)


def _own_spreads(optimum: Optimum) -> dict[str, float]:
    layout, covariance, spreads = optimum.point.model.layout, optimum.curvature.covariance, {}
    for kind, own in layout.slices.items():
        belief: Belief = getattr(PRIORS, kind)
        if own.stop - own.start > 1 and belief.widest > 1:
            variance, precision = layout.own_spreads[kind] ** 2, layout.precision[own, own]
            parts = variance * precision @ (optimum.point.vector[own] - layout.centre[own])
            determined = variance * np.trace(precision - precision @ covariance[own, own] @ precision)
            weight = 4 / belief.widest
            spread = np.sqrt((parts @ parts + weight * belief.own**2) / (max(determined, 0.0) + weight))
            spreads[kind] = float(min(spread, belief.widest * belief.own))
    return spreads


def _misfit(point: Point, absorbed: np.ndarray) -> float:
    """The variance of the cells' whitened covariances about the identity, beyond sampling."""
    spread, cells = point.likelihood.spreads[-1], point.model.data.among_cells.freedom
    seen, weights = spread.layer.seen, spread.layer.freedom**2
    excess = spread.whitener @ spread.scatter @ spread.whitener.mT - np.eye(seen.shape[1]) * seen[:, None, :]
    freedom = seen.sum(axis=1) * (seen.sum(axis=1) + 1) / 2 - absorbed
    beyond_chance = np.sum(excess**2, axis=(1, 2)) / 2 - freedom / cells
    return float(np.clip(weights @ beyond_chance / max(weights @ freedom, 1e-9), 0, 1 / _FEWEST_CELLS))


def _overcount(point: Point) -> float:
    """Kish's design effect. An equation's error is not drawn afresh in each condition, but by reagent.

    Very many bulk wells show those errors ever more clearly, so their worth grows only as a square root.
    """
    spread, held = point.likelihood.spreads[0], point.model.exposure.compounds
    share = spread.share_of(spread.errors)
    effect = 1 + PRIORS.shared_error * share * max(0.0, len(held) / (held.any(axis=0).sum() + 1) - 1)
    data = point.model.data
    surplus = 1.0 if data.has_cells else data.wells.sum() / (PRIORS.wells_per_node * point.model.links.nodes)
    return float(effect * np.sqrt(max(surplus, 1.0)))


def _inflation(point: Point) -> float:
    """For time courses, whose errors are shared in too many ways to count.

    Most edges are absent, so their squared scores should have the median of chi-square. What they have more
    is evidence counted twice (Devlin and Roeder, Biometrics 55:997, 1999).
    """
    model, size = point.model, point.model.links.nodes
    lacking = np.setdiff1d(np.flatnonzero(1 - np.eye(size)), point.chosen)
    information = link_information(point.likelihood) + model.layout.link_spreads**-2.0
    squares = point.link_gradient[lacking] ** 2 / information[lacking]
    excess = model.variation.overcount * np.median(squares) / chdtri(1, 0.5) if len(lacking) else 1.0
    return float(max(1.0, excess) ** (len(lacking) / (len(lacking) + _SCORES_OF_THE_PRIOR)))


def _artefacts(point: Point) -> list[list[float]]:
    """A step of factor analysis on what the other wells of a course leave unexplained in each.

    The network's errors last, and these do not, which only a time course can show. A pattern is kept if it
    is beyond the edge of Marchenko and Pastur, and spread over more variables than a few edges explain.
    """
    likelihood, model = point.likelihood, point.model
    (sets, size), share = likelihood.surprise.shape, float(np.mean(1 / model.data.wells))
    expected = np.linalg.inv(likelihood.mean_precision().mean(axis=0))
    residuals = likelihood.surprise @ expected
    others = expected if model.artefacts is None else expected - share * model.artefacts
    if np.linalg.eigvalsh(others)[0] <= 0:
        return []
    ratios, patterns = eigh(residuals.T @ residuals / sets, others)
    patterns = others @ patterns
    shares = patterns**2 / np.diag(others)[:, None]
    kept = shares.sum(axis=0) ** 2 > _FEWEST_IN_ARTEFACT * (shares**2).sum(axis=0)
    kept &= ratios > _BEYOND_CHANCE * (1 + np.sqrt(size / sets)) ** 2
    return cast(list[list[float]], (patterns[:, kept] * np.sqrt((ratios[kept] - 1) / share)).T.tolist())
