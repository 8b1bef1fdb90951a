"""The default learner on the enzyme simulator, through each instrument, with the `random` strategy."""

import time
from pathlib import Path

import pandas as pd

from planner import Campaign
from planner.simulation.scoring import score
from planner.simulation.world import build_world

FIRST_SEED = 5000
_SHELF = {"abundance_share": 0.2, "max_reagents_per_well": 3}
_CELLS = {"size": 15, "cells_per_well": 1000, "wells": 48, "reagent_share": 0.6} | _SHELF
_BULK = {"oracle": "bulk", "cells_per_well": 1, "reagent_share": 0.8} | _SHELF
LABS = {
    "flow": {"oracle": "flow"} | _CELLS,
    "mass": {"oracle": "mass"} | _CELLS,
    "flow, no edges": {"network": "empty", "oracle": "flow"} | _CELLS,
    "bulk": {"size": 12, "wells": 192} | _BULK,
    "bulk, 3 unmeasured": {"size": 14, "unmeasured": 3, "wells": 288} | _BULK,
}


def run(data: Path | None, quick: bool) -> pd.DataFrame:
    seeds = range(FIRST_SEED, FIRST_SEED + (1 if quick else 10))
    return pd.DataFrame({"lab": lab} | figures(options, seeds) for lab, options in LABS.items())


def figures(options: dict[str, object], seeds: range) -> dict[str, float]:
    rows = []
    for seed in seeds:
        world = build_world(seed=seed, **options)
        campaign = Campaign(world.panel, "random")
        campaign.tell(world.lab.run(campaign.ask()))
        started = time.process_time()
        outcome = score(campaign.network(), world.truth)
        rows.append(vars(outcome) | {"seconds": time.process_time() - started})
    means = pd.DataFrame(rows).mean()
    false_share = means["false_claims"] / means["claims"] if means["claims"] else 0.0
    return dict(means[["true_edges", "errors", "denied", "ruled_out", "seconds"]]) | {
        "false_share": false_share
    }
