"""Is a forecast's typical number of wells within a factor of 2 of what a lab then needs, in 9 labs of 10?

The goal is 80% of the edges. The forecast sees a panel, with or without the network as its prior. Labs with
other seeds then run that panel, each in one campaign that is scored after every batch. A lab that never
reaches the goal counts as a miss, and so does every lab if the forecast gives no figure.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from planner.simulation.forecast import forecast
from planner.simulation.trial import run_trial
from planner.simulation.wells_needed import WellsNeeded, wells_needed
from planner.simulation.world import build_world

_UNSEEN = 1000
_GOAL = 0.8
_SHELF = {"size": 10, "reagent_share": 0.7}
ASSAYS = {
    "flow": {"cells_per_well": 1000, "wells": 24, "batches": 6},
    "mass": {"cells_per_well": 1000, "wells": 24, "batches": 6},
    "bulk": {"cells_per_well": 1, "wells": 384, "batches": 8},
}


def run(data: Path | None, quick: bool) -> pd.DataFrame:
    return pd.DataFrame(
        compare(instrument, known, labs=2 if quick else 20)
        for instrument in ASSAYS
        for known in (False, True)
    )


def compare(instrument: str, known: bool, labs: int) -> dict[str, object]:
    example = build_world("cascade", instrument, 2 * _UNSEEN, **_SHELF, **ASSAYS[instrument])
    panel, budget = example.panel, example.panel.budget.wells
    prior = panel.prior.model_copy(update={"network": tuple(example.truth.graph.edges) * known})
    shown = panel.model_copy(update={"prior": prior})
    said = forecast(shown, [budget], min(labs, 16), simulator=instrument, goal=_GOAL).needed

    needs, at_once = [], 0
    for seed in range(_UNSEEN, _UNSEEN + labs):
        world = build_world(example.truth.graph if known else "cascade", instrument, seed, panel=panel)
        steps = run_trial(world, seed=seed, every_batch=True).steps
        needs.append(wells_needed(steps, _GOAL))
        at_once += round(min(needs[-1], budget + 1)) == steps[0][0]
    seen = WellsNeeded.over(needs, _GOAL, budget)
    ratios = np.array(needs) / (said.typical or np.nan)
    return {
        "instrument": instrument,
        "network": "the prior" if known else "unknown",
        "labs": labs,
        "forecast": _spread(said),
        "needed": _spread(seen),
        "within_2x": np.mean((ratios >= 0.5) & (ratios <= 2)),
        "in_range": np.mean([(said.low or np.inf) <= np.round(n) <= (said.high or np.inf) for n in needs]),
        "first_batch": at_once,
        "never": seen.labs.count(None),
    }


def _spread(needed: WellsNeeded) -> str:
    typical, low, high = (wells or f">{needed.tried}" for wells in (needed.typical, needed.low, needed.high))
    return f"{typical} ({low} to {high})"
