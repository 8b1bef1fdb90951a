"""Whether the default learner's confidence and prediction intervals mean what they say.

Campaigns of the `random` strategy run on a mix of simulators, with budgets that leave real doubt. The
reliability rows bin every ordered pair by confidence. The coverage rows count how often a new well of an
untried combination falls in its 90% interval.
"""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from planner.records.batch import Batch, PlannedWell
from planner.simulation.trial import Trial, run_trial
from planner.simulation.world import World, build_world

FIRST_SEED = 5000
LABS = {
    "linear, 5 cells": {"size": 15, "cells_per_well": 5, "wells": 24, "abundance_share": 0.3},
    "linear, bulk": {"size": 10, "cells_per_well": 1, "wells": 96, "abundance_share": 0.3},
    "linear, hubs, drift": {"network": "hubs", "cells_per_well": 10, "wells": 24, "well_sd": 0.2},
    "kinetic": {"oracle": "kinetic", "cells_per_well": 20, "wells": 24},
    "discrete, sweeps": {"oracle": "discrete", "size": 10, "cells_per_well": 20, "wells": 24},
    "discrete, random updates": {"oracle": "discrete", "size": 10, "scheme": "random", "wells": 24},
}
BINS = [0, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1]


def run(data: Path | None, quick: bool) -> pd.DataFrame:
    pairs, rows = [], []
    for lab, options in LABS.items():
        covered = []
        for seed in range(FIRST_SEED, FIRST_SEED + (2 if quick else 25)):
            world = build_world(seed=seed, **options)
            trial = run_trial(world, "random", seed)
            directed = (edge for edge in trial.campaign.network().edges if edge.kind == "directed")
            pairs += [(e.confidence, world.truth.graph.has_edge(e.source, e.target)) for e in directed]
            covered += _covered(world, trial, np.random.default_rng(seed), logged=lab == "kinetic")
        rows.append(
            {"check": f"coverage: {lab}", "stated": 0.9, "seen": np.mean(covered), "count": len(covered)}
        )
    table = pd.DataFrame(pairs, columns=["stated", "seen"])
    for span, own in table.groupby(pd.cut(table["stated"], BINS, include_lowest=True), observed=True):
        rows.append({"check": f"confidence up to {span.right:g}", **own.mean(), "count": len(own)})
    return pd.DataFrame(rows)


def _covered(world: World, trial: Trial, rng: np.random.Generator, logged: bool) -> list[bool]:
    """Raw intensities are learned on the log scale, so their wells are summarised by the geometric mean."""
    tried = set(trial.campaign.measurements().conditions)
    untried = [
        c for k in (2, 3) for c in map(frozenset, combinations(world.panel.reagents, k)) if c not in tried
    ]
    covered = []
    for pick in rng.permutation(len(untried))[:3]:
        # Numbered as the campaign's only batch, so the well shares that day's offset.
        cells = world.lab.run(Batch(1, (PlannedWell(f"held-out-{pick}", "", "", untried[pick], ""),)))
        for row in trial.campaign.network().predict(untried[pick]).itertuples():
            readings = cells[row.variable]
            if world.panel.readout == "discrete":
                seen = (readings.astype(str) == row.state).mean()
            else:
                seen = np.exp(np.log(readings).mean()) if logged else readings.mean()
            covered.append(bool(row.low <= seen <= row.high))
    return covered
