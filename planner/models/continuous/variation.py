"""How much conditions, channels and reagents differ from their like: empirical Bayes at a fit."""

from __future__ import annotations

import numpy as np

from planner.models.continuous.inference import Optimum
from planner.models.continuous.model import Variation
from planner.models.continuous.priors import PRIORS

_PRIOR_WEIGHT = {"block": 0.5, "batch": 0.1, "plate": 0.1}
_USUAL_PRIOR_WEIGHT = 2.0
_FEWEST_CELLS = 5.0
_WIDEST_DEPARTURE = (0.5, 0.8, 0.8, 0.4)


def reestimated(optimum: Optimum) -> Variation:
    point, layout = optimum.point, optimum.point.model.layout
    covariance = optimum.curvature.covariance
    own_spreads = dict(layout.own_spreads)
    for kind, own in layout.slices.items():
        if own.stop - own.start > 1 and kind != "baseline":
            # MacKay's update: the squares of the parameters' own parts, over how many the data determine.
            variance, precision = layout.own_spreads[kind] ** 2, layout.precision[own, own]
            departures = variance * precision @ (point.vector[own] - layout.centre[own])
            determined = variance * np.trace(precision - precision @ covariance[own, own] @ precision)
            weight = _PRIOR_WEIGHT.get(kind, _USUAL_PRIOR_WEIGHT)
            squares = departures @ departures + weight * getattr(PRIORS, kind).own ** 2
            own_spreads[kind] = float(np.sqrt(squares / (max(determined, 0.0) + weight)))
            if weight == _USUAL_PRIOR_WEIGHT:
                own_spreads[kind] = min(
                    own_spreads[kind],
                    (1 if kind.endswith("response") else WIDEST) * getattr(PRIORS, kind).own,
                )
    old = point.model.variation
    if not point.model.data.has_cells:
        return Variation(
            old.most_cells, old.departures, own_spreads, overcount(point), old.coarse, old.growing
        )

    spread, cells = point.likelihood.spreads[-1], point.model.data.among_cells.freedom
    layer, scatter, departures = spread.layer, spread.scatter, list(old.departures)
    counts, absorbed = layer.seen.sum(axis=1), np.zeros(len(cells))
    if absorption := optimum.curvature.absorption:
        sizes = layer.seen.shape[1], layout.links.nodes
        determined = 1 - np.einsum("cii->ci", absorption.covariance) / point.local.spreads**2
        shares = point.local._replace(departures=determined).parts(*sizes)
        estimates = [
            np.sqrt(np.sum(own**2) / (share.sum() + 1))
            for own, share in zip(point.local.parts(*sizes), shares, strict=True)
        ][:4]
        departures, absorbed = (
            np.clip(estimates, PRIORS.departures, _WIDEST_DEPARTURE).tolist(),
            (1 - (1 - determined) ** 2).sum(axis=1),
        )
    excess = (
        spread.whitener @ scatter @ spread.whitener.mT - np.eye(layer.seen.shape[1]) * layer.seen[:, None, :]
    )
    freedom = counts * (counts + 1) / 2 - absorbed
    beyond_chance = np.sum(excess**2, axis=(1, 2)) / 2 - freedom / cells
    weights = layer.freedom**2
    misfit = weights @ beyond_chance / max(weights @ freedom, 1e-9)
    return Variation(
        float(1 / np.clip(misfit, 1 / PRIORS.most_cells, 1 / _FEWEST_CELLS)),
        departures,
        own_spreads,
        overcount(point),
        old.coarse,
        old.growing,
    )


TEMPER = 0.25
WIDEST = 2


def overcount(point):
    spread = point.likelihood.spreads[0]
    precisions = ((spread.paths @ spread.whitener.mT) ** 2).sum(axis=2)
    share = (
        precisions * (spread.driving["discrepancy"] + spread.driving["wobble"])
    ).sum() / spread.layer.seen.sum()
    held = point.model.exposure.compounds
    overcount.last = share
    return 1 + TEMPER * share * max(0.0, len(held) / (held.any(axis=0).sum() + 1) - 1)
