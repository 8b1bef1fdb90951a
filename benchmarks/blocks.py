"""Two cell lines in the bulk enzyme lab: each line's network, and the differences that are reported."""

import time
from pathlib import Path

import pandas as pd

from planner.simulation.block_scoring import score_blocks
from planner.simulation.trial import run_trial
from planner.simulation.world import build_world

FIRST_SEED = 7300
_LINES = {
    "oracle": "bulk",
    "cells_per_well": 1,
    "size": 12,
    "wells": 288,
    "batches": 3,
    "reagent_share": 0.8,
    "max_reagents_per_well": 3,
    "doses": [1, 10],
    "blocks": ["A", "B"],
}
LABS = {"4 edges differ": {"differing_edges": 4}, "one drug resisted": {"resisted": 1}, "identical": {}}


def run(data: Path | None, quick: bool) -> pd.DataFrame:
    seeds = range(FIRST_SEED, FIRST_SEED + (1 if quick else 20))
    strategy, size = ("random", {"size": 6, "wells": 96}) if quick else ("adaptive", {})
    return pd.DataFrame(
        {"lines": lab} | figures([counts(_LINES | size | options, strategy, seed) for seed in seeds])
        for lab, options in LABS.items()
    )


def counts(options: dict[str, object], strategy: str, seed: int) -> dict[str, float]:
    world, started = build_world(seed=seed, **options), time.process_time()
    outcome = vars(score_blocks(run_trial(world, strategy).campaign.network(), world.truth)).copy()
    a_block = pd.DataFrame(map(vars, outcome.pop("blocks").values())).mean()
    return dict(a_block) | outcome | {"seconds": time.process_time() - started}


def figures(campaigns: list[dict[str, float]]) -> dict[str, float]:
    means = pd.DataFrame(campaigns).mean()

    def share(part: str, whole: str) -> float:
        return means[part] / means[whole] if means[whole] else float("nan")

    return {
        "true_edges": means["true_edges"],
        "errors_a_block": means["errors"],
        "false_share": share("false_claims", "claims"),
        "differing_edges_reported": share("edges_found", "differing_edges"),
        "resistance_reported": share("resisted_found", "resisted"),
        "false_differences": means["false_differences"],
        "seconds": means["seconds"],
    }
