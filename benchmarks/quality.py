"""How often the checks catch a planted fault, and how often they cry wolf.

Each run is one batch on a fresh 12-variable network with six reagents. A swap or a dead reagent is planted
only where it changes the expected readings, however slightly. A clean batch raises a false alarm if it has
any finding other than a true one: that a reagent with nothing downstream does nothing, or that one with
nearly everything downstream moves it. Tune the checks only on seeds below `FIRST_SEED`.
"""

from collections.abc import Iterator
from itertools import count, product
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

from planner.oracles.faults import FaultyLab
from planner.oracles.oracle import Oracle
from planner.quality.checks import check
from planner.records.batch import Batch, PlannedWell
from planner.records.condition import CONTROL, Condition
from planner.records.finding import Finding
from planner.records.measurements import Measurements, Well
from planner.simulation.world import World, build_world

ASSAYS = {
    "cytometry, 500 cells": {"oracle": "kinetic", "cells_per_well": 500, "well_sd": 0.1},
    "linear, 25 cells": {"oracle": "linear", "cells_per_well": 25},
    "linear, 5 cells": {"oracle": "linear", "cells_per_well": 5},
    "linear, 1 cell": {"oracle": "linear", "cells_per_well": 1},
    "bulk": {"oracle": "enzyme", "instrument": "bulk", "cells_per_well": 1},
    "bulk, twice the noise": {
        "oracle": "enzyme",
        "instrument": "bulk",
        "cells_per_well": 1,
        "noise": (0.1, 0.4),
        "loading_sd": 0.3,
    },
    "discrete, 1,000 cells": {"oracle": "discrete", "cells_per_well": 1000},
    "discrete, 25 cells": {"oracle": "discrete", "cells_per_well": 25},
}
DESIGNS = ("singles x 3", "combinations x 3", "combinations x 2", "combinations x 1")
FIRST_SEED = 2000


def run(data: Path | None, quick: bool) -> pd.DataFrame:
    rows = [
        {"assay": assay, "design": design} | trial(assay, design, seed)
        for assay, design in product(ASSAYS, DESIGNS)
        for seed in range(FIRST_SEED, FIRST_SEED + (2 if quick else _batches(assay, design)))
    ]
    return pd.DataFrame(rows).groupby(["assay", "design"], sort=False).mean().reset_index()


def _batches(assay: str, design: str) -> int:
    """More for triplicates in bulk, where a false alarm in twenty matters."""
    return 400 if ASSAYS[assay]["cells_per_well"] == 1 and design.endswith("3") else 40


def trial(assay: str, design: str, seed: int) -> dict[str, bool]:
    world = build_world(seed=seed, abundance_share=0.3, **ASSAYS[assay])
    rng = np.random.default_rng(seed)
    batch = _batch(list(_conditions(world, design, rng)))
    reach = _reach(world)
    idle = {name for name, moved in reach.items() if not moved}
    hubs = {name for name, moved in reach.items() if moved >= 0.9}

    clean = _findings(world, world.lab, batch)
    true_of = {"no-effect": idle, "moves-everything": hubs}
    dead = str(rng.choice(sorted(reach.keys() - idle)))
    failing = FaultyLab(world.lab, failed=1, seed=seed)
    after_failure = _findings(world, failing, batch)
    held = {well.sample: well.condition - idle for well in batch.wells}
    for attempt in count():
        swapping = FaultyLab(world.lab, swaps=1, seed=100 * seed + attempt)
        after_swap = _findings(world, swapping, batch)
        first, second = swapping.planted[1][0].samples
        if held[first] != held[second]:
            break
    after_death = _findings(world, FaultyLab(world.lab, dead=(dead,)), batch)
    return {
        "swap caught": bool({first, second} & _named(after_swap)),
        "dead reagent caught": any(f.check == "no-effect" and dead in f.reagents for f in after_death),
        "failed well caught": failing.planted[1][0].samples[0] in _named(after_failure),
        "false alarm": any(not true_of.get(f.check, set()).intersection(f.reagents) for f in clean),
        "good data set aside": any(finding.set_aside for finding in clean),
    }


def _conditions(world: World, design: str, rng: np.random.Generator) -> Iterator[Condition]:
    names, replicates = list(world.panel.reagents), int(design[-1])
    if design.startswith("singles"):
        conditions = {frozenset([name]) for name in names}
    else:
        conditions = set()
        while len(conditions) < min(max(22 // replicates, 10), 2 ** (len(names) - 1)):
            conditions.add(frozenset(rng.choice(names, rng.integers(1, 4), replace=False).tolist()))
    yield from [CONTROL] * max(2, replicates)
    yield from sorted(conditions, key=sorted) * replicates


def _batch(conditions: list[Condition]) -> Batch:
    return Batch(1, tuple(PlannedWell(f"w{k}", "", "", held, "") for k, held in enumerate(conditions)))


def _reach(world: World) -> dict[str, float]:
    """The share of the variables that each reagent can move."""
    graph, reach = world.truth.graph, {}
    for name, reagent in world.panel.reagents.items():
        (target,) = reagent.targets
        moved = {v for child in graph[target] for v in (child, *nx.descendants(graph, child))}
        reach[name] = len(moved | ({target} if reagent.effect == "abundance" else set())) / len(graph)
    return reach


def _findings(world: World, lab: Oracle, batch: Batch) -> tuple[Finding, ...]:
    panel, table = world.panel, lab.run(batch)
    readings, rows = table[list(panel.variables)].to_numpy(float), table.groupby("sample").indices
    wells = tuple(Well(well.sample, well.condition, readings[rows[well.sample]]) for well in batch.wells)
    states = (("0", "1", "2"),) * len(panel.variables) if panel.readout == "discrete" else None
    return check(Measurements(panel.variables, wells, states), panel)


def _named(findings: tuple[Finding, ...]) -> set[str]:
    return {sample for finding in findings if not finding.variables for sample in finding.samples}
