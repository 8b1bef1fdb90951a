"""Whether an inhibitor loosens the ties of its target.

An inhibitor that pins its target near the usual level shifts no mean, yet the target's children stop
following it from cell to cell. The product of two variables' deviations, averaged over a well, is their
covariance there, so the products can be compared between conditions like any other reading.
"""

from dataclasses import replace

import numpy as np

from planner.arrays import Floats, Ints
from planner.quality.responses import responses_from
from planner.quality.summary import state_counts, thinned, well_means
from planner.records.measurements import Measurements, Well
from planner.records.panel import Panel
from planner.stats.well_means import features_of

_FEWEST_CELLS = 5
_MOST_CELLS = 1000


def loosens_target(scaled: Measurements, panel: Panel, reagent: str, level: float) -> bool:
    """Whether `reagent` changes a covariance of its targets, at this significance over all of them."""
    wells = [well for well in thinned(scaled, _MOST_CELLS).wells if len(well.values) >= _FEWEST_CELLS]
    targets = np.flatnonzero(np.isin(scaled.variables, panel.reagents[reagent].targets))
    if not wells or not len(targets):
        return False
    wells = [replace(well, values=_products(well, scaled, targets)) for well in wells]
    products = Measurements(tuple(map(str, range(wells[0].values.shape[1]))), tuple(wells))
    if not products.variables:
        return False
    responses = responses_from(well_means(products), products, panel)
    row = responses.reagents.index(reagent)
    tested = np.isfinite(responses.size[row]).sum()
    return bool(responses.p_values[row].min() * max(tested, 1) < level)


def _products(well: Well, scaled: Measurements, targets: Ints) -> Floats:
    rows, variable = features_of(well.values, state_counts(scaled))
    counted = np.isfinite(rows) * (1.0 if well.weights is None else well.weights[:, None])
    deviations = rows - np.nansum(rows * counted, axis=0) / np.maximum(counted.sum(axis=0), 1e-300)
    own = np.isin(variable, targets)
    return np.asarray(deviations[:, own, None] * deviations[:, None, ~own]).reshape(len(rows), -1)
