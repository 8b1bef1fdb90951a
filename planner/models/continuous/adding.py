"""What plain adding up of the compounds' effects expects: the fallback where the network fits poorly."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri, stdtrit

from planner.arrays import Bools, Floats
from planner.models.continuous.point import Point
from planner.records.condition import Condition
from planner.records.times import STEADY

_PRIOR_FREEDOM = 2.0
_INTERPLAY = 0.3
"""Before any combination is seen, all but the largest effect in it may be off by this share."""


def added_up(point: Point, conditions: Sequence[Condition], block: str) -> tuple[Floats, Floats]:
    """[condition, variable]: the mean and variance of a well, by least squares on the block's sets.

    The variance is infinite where the data cannot say.
    """
    data, groups = point.model.data, point.model.layout.groups
    shelf, alike = point.model.shelf, data.in_block(block)
    new = shelf.dosed(
        shelf.exposure(conditions, [block] * len(conditions), [STEADY] * len(conditions)),
        point.tangent.values.kinds,
    ).exposure
    noise = np.median((point.likelihood.spreads[0].root ** 2).sum(axis=2) * data.seen, axis=0)
    old, wanted, untried = _by_dose(point.tangent.exposure.compounds[alike], new.compounds)
    days = np.column_stack([np.ones(alike.sum()), groups["batch"][alike]])
    design = np.hstack([old, days])
    rows = np.hstack([wanted, np.tile(days.mean(axis=0), (len(wanted), 1))])
    means, variances = np.zeros((2, len(rows), len(data.variables)))
    for j, seen in enumerate(data.seen[alike].T):
        roots = np.sqrt(data.wells[alike][seen])
        inputs, readings = design[seen] * roots[:, None], data.means[alike][seen, j] * roots
        solver = np.linalg.pinv(inputs, rcond=1e-9)
        effects, spare = solver @ readings, len(inputs) - np.trace(solver @ inputs)
        left = np.sum((readings - inputs @ effects) ** 2)
        squares = (wanted * effects[: wanted.shape[1]]) ** 2
        prior = noise[j] + _INTERPLAY**2 * (squares.sum(axis=1) - squares.max(axis=1, initial=0))
        scatter = (left + _PRIOR_FREEDOM * prior) / (spare + _PRIOR_FREEDOM)
        # As wide at 90% as Student's distribution, since the scatter is itself estimated.
        scatter *= (stdtrit(spare + _PRIOR_FREEDOM, 0.95) / ndtri(0.95)) ** 2
        separable = np.abs(rows @ solver @ inputs - rows).max(axis=1) < 1e-6
        means[:, j] = rows @ effects
        variances[:, j] = np.where(
            separable & ~untried, scatter * (1 + ((rows @ solver) ** 2).sum(axis=1)), np.inf
        )
    return means, variances


def _by_dose(tried: Floats, wanted: Floats) -> tuple[Floats, Floats, Bools]:
    """Both tables of strengths with a column for each tried dose, and the rows that go beyond those."""
    both, columns = np.vstack([tried, wanted]).round(6), []
    for own in both.T:
        knots = np.unique([0, *own[: len(tried)]])
        columns += [np.interp(own, knots, unit) for unit in np.eye(len(knots))[1:]]
    table = np.array(columns).reshape(-1, len(both)).T
    return table[: len(tried)], table[len(tried) :], ((wanted != 0) & ~tried.any(axis=0)).any(axis=1)


def blended(levels: Floats, wells: Floats, means: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """Draws [draw, condition, variable], moved to the mixture of two forecasts, weighted by precision."""
    centre, own = wells.mean(axis=0), wells.var(axis=0)
    weight, gap = own / (own + variances), means - centre
    stretch = np.sqrt((1 - weight) * (1 + np.isfinite(variances) + weight * gap**2 / own))
    typical, well = (centre + weight * gap + stretch * (draws - centre) for draws in (levels, wells))
    return typical, well
