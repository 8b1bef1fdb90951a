"""A small panel, and a strategy, learner and lab that cost nothing, for tests of campaigns."""

import numpy as np
import pandas as pd

from planner.design.limits import share_wells
from planner.design.strategy import Proposal
from planner.records.panel import Panel

FIELDS = {
    "variables": ["A", "B", "C"],
    "reagents": {"iA": {"target": "A", "effect": "activity"}, "siB": {"target": "B", "effect": "abundance"}},
    "assay": {"cells_per_well": 40, "max_reagents_per_well": 2},
    "budget": {"wells": 18, "batches": 3},
}


def small_panel(**sections):
    return Panel.from_mapping(FIELDS | sections)


class SixWells:
    method = "joint"

    def propose(self, situation):
        conditions = [frozenset(), *(frozenset([name]) for name in situation.panel.reagents)]
        return Proposal(share_wells(situation, dict.fromkeys(conditions, "A test."), 6))


def results_of(batch, cells=40, seed=0):
    """Readings of the chain A -> B -> C."""
    rng = np.random.default_rng([seed, batch.number])
    tables = []
    for well in batch.wells:
        a = rng.normal(size=cells)
        b = rng.normal(size=cells) + (-3 if "siB" in well.condition else -2 if "iA" in well.condition else a)
        tables.append(pd.DataFrame({"sample": well.sample, "A": a, "B": b, "C": b + rng.normal(size=cells)}))
    return pd.concat(tables, ignore_index=True)
