"""Is a forecast within a factor of 2 of the errors then seen?

Each case has one panel. The forecast sees only that panel; the campaigns then run on labs with other
seeds, and with a network family or nuisances that the forecast does not assume.
"""

from pathlib import Path

import pandas as pd

from planner.simulation.forecast import forecast
from planner.simulation.scoring import mean_interval
from planner.simulation.trial import run_trial
from planner.simulation.world import build_world

_UNSEEN = 1000
_SHELF = {"size": 12, "targets": [f"X{number}" for number in range(1, 7)]}
_FIGURE4 = {"network": "figure4", "oracle": "discrete", "wells": 40}
CASES = {
    "linear, hubs": {"network": "hubs", "cells_per_well": 5, "wells": 24, **_SHELF},
    "bulk, partial reagents": {"cells_per_well": 1, "wells": 96, "inhibition": (0.8, 1), **_SHELF},
    "Figure 4 as the prior, sweeps": {"scheme": "sweep", **_FIGURE4},
    "Figure 4 as the prior, random updates": {"scheme": "random", **_FIGURE4},
}


def run(data: Path | None, quick: bool) -> pd.DataFrame:
    labs, rows = 2 if quick else 10, []
    for case, settings in CASES.items():
        worlds = [build_world(seed=_UNSEEN + lab, **settings) for lab in range(labs)]
        panel = worlds[0].panel
        if settings.get("network") == "figure4":
            prior = panel.prior.model_copy(update={"network": tuple(worlds[0].truth.graph.edges)})
            panel = panel.model_copy(update={"prior": prior})
        simulator = settings.get("oracle", "linear")
        expected = forecast(panel, [panel.budget.wells], labs, simulator=simulator).table["errors"].item()
        seen = mean_interval(run_trial(world, seed=lab).score.errors for lab, world in enumerate(worlds))
        rows.append((case, labs, expected, *seen))
    table = pd.DataFrame(rows, columns=["case", "labs", "forecast", "seen", "seen_low", "seen_high"])
    return table.assign(ratio=table["forecast"] / table["seen"])
