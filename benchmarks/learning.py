"""CPU seconds for the default learner and planner, with kernels compiled, and GIES on the same wells."""

import resource
import signal
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from planner import Campaign
from planner.learners.joint.learn import learn_joint
from planner.records.measurements import Measurements
from planner.records.network import Edge, Network
from planner.records.panel import Panel
from planner.simulation.scoring import score
from planner.simulation.trial import play
from planner.simulation.world import World, build_world

FIRST_SEED = 5000
GIES_SECONDS = 25
SMALL = {"cells_per_well": 5, "abundance_share": 0.3}
LARGE = {"size": 100, "cells_per_well": 20, "wells": 96, "max_reagents_per_well": 8, "abundance_share": 0.3}
KNOCKOUTS = {"abundance_share": 1.0, "cells_per_well": 20, "wells": 96}


def run(data: Path | None, quick: bool) -> pd.DataFrame:
    seeds = range(FIRST_SEED, FIRST_SEED + (1 if quick else 3))
    for oracle in ("kinetic", "discrete"):
        world = build_world(oracle=oracle)
        learn_joint(_wells(world, "random"), world.panel)
    cases = {
        "Figure 4, 2,000 cells": {"network": "figure4", "oracle": "discrete", "wells": 80},
        "linear, 20 variables": {"size": 20, **SMALL},
        "kinetic, 15 variables, 48,000 cells": {"oracle": "kinetic", "size": 15, "cells_per_well": 1000},
    }
    if not quick:
        cases["linear, 100 variables"] = LARGE
    rows = [_learn(case, build_world(seed=s, **options)) for case, options in cases.items() for s in seeds]
    for size in (20,) if quick else (20, 50):
        for seed in seeds:
            world = build_world(seed=seed, size=size, **KNOCKOUTS)
            rows.append(_learn(f"knockouts, {size} variables", world, "singles", with_gies=True))
    for seed in seeds:
        rows.append(_plan("plan, 20 variables", build_world(seed=seed, size=20, **SMALL)))
    if not quick:
        rows.append(_plan("plan, 100 variables, 50 reagents", build_world(seed=FIRST_SEED, **LARGE)))
        million = {"oracle": "kinetic", "size": 40, "cells_per_well": 10_000, "wells": 100}
        rows.append(_learn("kinetic, 40 variables, a million cells", build_world(seed=FIRST_SEED, **million)))
        rows[-1]["peak_mb"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return pd.DataFrame(rows).groupby("case", sort=False, as_index=False).mean()


def _wells(world: World, strategy: str) -> Measurements:
    campaign = Campaign(world.panel, strategy=strategy)
    for _ in play(campaign, world.lab):
        pass
    return campaign.measurements()


def _learn(case: str, world: World, strategy: str = "random", with_gies: bool = False) -> dict[str, object]:
    wells, row = _wells(world, strategy), {"case": case}
    started = time.process_time()
    network = learn_joint(wells, world.panel)
    row |= {"seconds": time.process_time() - started, "errors": score(network, world.truth).errors}
    return row | _peer(wells, world) if with_gies else row


def _peer(wells: Measurements, world: World) -> dict[str, object]:
    """GIES lists paths, which can take it hours, so it is stopped at a limit."""

    def give_up(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, GIES_SECONDS)
    started, errors = time.process_time(), np.nan
    with suppress(TimeoutError):
        errors = score(_gies(wells, world.panel), world.truth).errors
    signal.setitimer(signal.ITIMER_PROF, 0)
    seconds = time.process_time() - started
    return {"gies_seconds": seconds, "gies_errors": errors, "gies_finished": float(np.isfinite(errors))}


def _plan(case: str, world: World) -> dict[str, object]:
    """The slowest `ask` of a campaign, learning included."""
    campaign, slowest = Campaign(world.panel), 0.0
    while True:
        started = time.process_time()
        batch = campaign.ask()
        slowest = max(slowest, time.process_time() - started)
        if batch is None:
            return {"case": case, "seconds": slowest, "errors": score(campaign.network(), world.truth).errors}
        campaign.tell(world.lab.run(batch))


def _gies(wells: Measurements, panel: Panel) -> Network:
    """Knockouts are the interventions that GIES assumes."""
    import gies

    names = wells.variables
    targets = [sorted(map(names.index, panel.targets(c, "abundance"))) for c in wells.conditions]
    found, _ = gies.fit_bic([wells.under(condition).rows() for condition in wells.conditions], targets)
    edges = [
        Edge(names[a], names[b], "unoriented" if found[b, a] else "directed", "present", 1.0)
        for a, b in np.argwhere(found)
        if a < b or not found[b, a]
    ]
    return Network.from_edges(names, edges, "gies")
