"""Predictions in the enzyme lab, after a default campaign with each inhibitor at doses 1 and 10.

Dose 3 is then run on a new day, for every inhibitor that was tried at both. `covered` is the share of its
readings inside their 90% intervals, and `covered_downstream` that among the target's descendants.

The goal is the lowest of the two variables that most inhibitors reach. `best_in_top_3` is the share of labs
whose best-ranked pair is among the three with the lowest true levels, of all pairs at all listed doses.
`false_alarms` is the share of labs, all of them sound, in which some reading is named as unexplained.
"""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

from planner import Campaign
from planner.oracles.lab import combined
from planner.prediction.seen import Seen
from planner.records.batch import Batch, PlannedWell
from planner.records.measurements import Well
from planner.simulation.world import World, build_world

FIRST_SEED = 13_100
LOW, BETWEEN, HIGH = 1, 3, 10
LABS = {
    "bulk, 96 wells": {"oracle": "bulk", "cells_per_well": 1, "wells": 96},
    "flow, 48 x 300": {"oracle": "flow", "cells_per_well": 300, "wells": 48},
}
_NEW_DAY = 99
_CELLS_FOR_TRUTH = 2000


def run(data: Path | None, quick: bool) -> pd.DataFrame:
    seeds = range(FIRST_SEED, FIRST_SEED + (1 if quick else 20))
    return pd.DataFrame([{"lab": lab} | summary([one_lab(lab, seed) for seed in seeds]) for lab in LABS])


def summary(labs: list[dict]) -> dict[str, float]:
    doses = pd.DataFrame([row for lab in labs for row in lab["doses"]], columns=["covered", "downstream"])
    checks = [lab["check"] for lab in labs]
    held_out = [check.held_out for check in checks if check.held_out]
    return {
        "labs": len(labs),
        "readings": len(doses),
        "covered": doses["covered"].mean(),
        "covered_downstream": doses.query("downstream")["covered"].mean(),
        "pairs": np.mean([lab["pairs"] for lab in labs]),
        "best_in_top_3": np.mean([lab["true_place"] <= 3 for lab in labs]),
        "error_over_additive": np.mean([own.error / own.additive_error for own in held_out]),
        "false_alarms": np.mean([bool(check.unexplained) for check in checks]),
    }


def one_lab(lab: str, seed: int) -> dict:
    world = build_world(
        seed=seed, doses=[LOW, BETWEEN, HIGH], max_reagents_per_well=2, batches=3, **LABS[lab]
    )
    listed = {name: reagent for name, reagent in world.panel.reagents.items() if reagent.dose != BETWEEN}
    campaign = Campaign(world.panel.model_copy(update={"reagents": listed}), seed=seed)
    while batch := campaign.ask():
        campaign.tell(world.lab.run(batch))
    return {"doses": _doses(world, campaign), "check": campaign.self_check()} | _best_pair(world, campaign)


def _doses(world: World, campaign: Campaign) -> list[tuple[bool, bool]]:
    measured, panel = campaign.measurements(), world.panel
    tried = frozenset().union(*measured.conditions)
    names = [
        name
        for name, reagent in panel.reagents.items()
        if reagent.dose == BETWEEN and {f"{reagent.compound}@{dose}" for dose in (LOW, HIGH)} <= tried
    ]
    if not names:
        return []
    planned = tuple(PlannedWell(name, "", "", frozenset([name]), "") for name in names)
    table = world.lab.run(Batch(_NEW_DAY, planned)).set_index("sample")[list(panel.variables)]
    wells = [Well(name, frozenset([name]), table.loc[[name]].to_numpy(), str(_NEW_DAY)) for name in names]
    seen = Seen.of(measured.with_wells([*measured.wells, *wells]), panel)
    rows = []
    for row in seen.rows(wells):
        name = seen.wells[row].sample
        downstream = nx.descendants(world.truth.graph, *panel.reagents[name].targets)
        expected = campaign.network().predict(name).set_index("variable")
        for (variable, _), reading in zip(seen.labels, seen.readings[row], strict=True):
            low, high = expected.loc[variable, ["low", "high"]]
            rows.append((bool(low <= reading <= high), variable in downstream))
    return rows


def _best_pair(world: World, campaign: Campaign) -> dict[str, int]:
    panel, graph = campaign.panel, world.truth.graph
    targets = panel.targets(frozenset(panel.reagents), "activity")
    goal = sorted(panel.variables, key=lambda name: -len(nx.ancestors(graph, name) & targets))[:2]
    columns = [panel.variables.index(name) for name in goal]
    truths = []
    for pair in (name for name in campaign.network().rank(goal)["reagents"] if "+" in name):
        actions = combined(world.lab.actions, panel.condition(pair))
        levels = world.lab.system.pathway.levels(actions, _CELLS_FOR_TRUTH, np.random.default_rng(0))
        truths.append(np.log(levels[:, columns]).mean())
    return {"pairs": len(truths), "true_place": 1 + int(np.sum(np.array(truths) < truths[0]))}
