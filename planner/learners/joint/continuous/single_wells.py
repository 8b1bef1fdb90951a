"""Extra caution for screens: bulk data in which each target is perturbed alone, in a well or two.

There, two children of one parent move together in every well that moves the parent, and each stands in for
the parent's unknown response curve better than any fitted curve can. The few wells that perturb a variable
itself are outvoted. So an edge starts with a handicap, which only a response to its own source lifts.
"""

import numpy as np

from planner.arrays import Floats
from planner.learners.joint.continuous.cells import MAD_TO_SD, Cells
from planner.learners.joint.continuous.nuisances import actions
from planner.records.panel import Panel

_MOST_WELLS = 3
_HANDICAP = 4.0
_MOST_SUPPORT = 7.0
_TRUST = 0.8


def response_log_odds(cells: Cells, panel: Panel) -> Floats:
    """[source, target]: what to add to an edge's evidence; zero unless the source was screened."""
    size = len(cells.variables)
    log_odds, wells = np.zeros((size, size)), np.zeros((size, len(cells.sizes)), dtype=bool)
    if cells.sizes.max() > 1 or max(map(len, cells.conditions)) > 1:
        return log_odds
    for reagent, target in actions(cells, panel, "abundance"):
        wells[target] |= cells.given(reagent)
    shifts = cells.means - np.median(cells.means, axis=0)
    scores = shifts / np.maximum(MAD_TO_SD * np.median(np.abs(shifts), axis=0), 0.02 * shifts.std(axis=0))
    for source in np.flatnonzero(wells.any(axis=1) & (wells.sum(axis=1) <= _MOST_WELLS)):
        dose = shifts[wells[source], source]
        response = dose @ scores[wells[source]] / max(float(np.linalg.norm(dose)), 1e-9)
        log_odds[source] = np.minimum(_TRUST * response**2 / 2, _MOST_SUPPORT) - _HANDICAP
    return log_odds
