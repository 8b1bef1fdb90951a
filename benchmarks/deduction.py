"""`deduce` on exact facts, beside the path-length encoding; and the `sat` method on sampled wells.

Times are CPU seconds with the kernels loaded, and include answering the tests. The slow baseline runs on
the first few graphs only, and its ratio is taken graph by graph.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from time import process_time

import numpy as np
import pandas as pd

import planner
from planner.learners.sat import learn_sat
from planner.records.facts import Experiment
from planner.simulation.scoring import score
from planner.simulation.world import build_world
from tests.support.labs import measure
from tests.support.mixed_graphs import d_separation_test, mixed_graph
from tests.support.path_encoding import path_length_backbone

Row = tuple[str, str, float, float | None, int]

GRAPHS, BASELINE_GRAPHS, WORLDS = 10, 2, 10
# Variables, largest set, single-target experiments, separation, and the target in seconds.
EXACT = [
    (8, None, 0, "d", None),
    (12, None, 0, "d", 0.2),
    (16, None, 0, "sigma", 30),
    (20, None, 0, "d", 30),
    (40, 2, 0, "d", 5),
    (60, 2, 30, "d", 5),
    (100, 2, 0, "d", None),
]
NUISANCES = {"inhibition": (0.8, 0.95), "well_sd": 0.08, "batch_sd": 0.2}
SAMPLED = {
    "linear, 8 variables, 200 cells": {"size": 8, "cells_per_well": 200},
    "linear, 10, 2 hidden causes, 200 cells": {"size": 10, "hidden": 2, "cells_per_well": 200},
    "linear, 12, bulk": {"size": 12, "cells_per_well": 1, "wells": 288},
    "discrete, 12, 100 cells": {"oracle": "discrete", "size": 12, "cells_per_well": 100, "wells": 80},
    "kinetic, 15, 500 cells": {"oracle": "kinetic", "size": 15, "cells_per_well": 500, **NUISANCES},
    "linear, 12, uniform random edges, 200 cells": {"network": "uniform", "size": 12, "cells_per_well": 200},
    "linear, 20, 25 cells": {"size": 20, "cells_per_well": 25},
}


def run(data: Path | None, quick: bool) -> pd.DataFrame:
    planner.deduce(mixed_graph(6, 0), separation="sigma")
    rows = [*exact(quick), *baseline(quick), *sampled(quick)]
    return pd.DataFrame(rows, columns=["case", "measure", "value", "target", "runs"])


def exact(quick: bool) -> Iterator[Row]:
    seeds = range(2 if quick else GRAPHS)
    for size, max_given, targets, separation, target in EXACT[:2] if quick else EXACT:
        case = f"{size} variables, sets of {max_given or 'any size'}, {targets} experiments, {separation}"
        seconds, calls = [], []
        for graph in (mixed_graph(size, seed) for seed in seeds):
            experiments = [Experiment(), *(Experiment([name]) for name in graph.variables[:targets])]
            options = {"experiments": experiments, "max_given": max_given, "separation": separation}
            spent, result = timed(partial(planner.deduce, graph, time_limit=120, **options))
            seconds.append(spent if result.complete else np.inf)
            calls.append(result.calls)
        yield case, "median seconds", median(seconds), target, len(seeds)
        yield case, "most seconds", max(seconds), None, len(seeds)
        yield case, "median tests asked", median(calls), None, len(seeds)
    graphs = [mixed_graph(12, seed) for seed in seeds]
    seconds = [timed(partial(planner.deduce, d_separation_test(g), variables=g.variables))[0] for g in graphs]
    yield (
        "12 variables, any size, a Python test called per fact",
        "median seconds",
        median(seconds),
        0.2,
        len(seeds),
    )


def baseline(quick: bool) -> Iterator[Row]:
    size, slow, ratios = 5 if quick else 8, [], []
    for graph in (mixed_graph(size, seed) for seed in range(BASELINE_GRAPHS)):
        ours, result = timed(partial(planner.deduce, graph))
        theirs, verdicts = timed(partial(path_length_backbone, graph.to_matrices()))
        if [edge.confidence for edge in result.edges] != [0.5 if v is None else v for v in verdicts.values()]:
            raise AssertionError(f"The encodings disagree on {graph}")
        slow.append(theirs)
        ratios.append(theirs / ours)
    yield f"{size} variables, path-length encoding", "median seconds", median(slow), None, len(slow)
    yield f"{size} variables, path-length encoding", "median times slower", median(ratios), 200, len(slow)


def sampled(quick: bool) -> Iterator[Row]:
    """Even seeds run each reagent alone; odd seeds add as many random pairs of reagents."""
    for case, options in list(SAMPLED.items())[: 1 if quick else None]:
        scores, seconds = [], []
        for seed in range(200, 202 if quick else 200 + WORLDS):
            world = build_world(seed=seed, abundance_share=0.3, **options)
            reagents, rng = list(world.panel.reagents), np.random.default_rng(seed)
            pairs = ["+".join(rng.choice(reagents, 2, replace=False)) for _ in reagents if seed % 2]
            conditions = ["control", *reagents, *pairs]
            wells = measure(world, conditions, world.panel.budget.wells // len(conditions))
            spent, network = timed(partial(learn_sat, wells, world.panel))
            scores.append(score(network, world.truth))
            seconds.append(spent)
        total = pd.DataFrame(scores).sum()
        for name, value, target in (
            ("claims", total.claims, None),
            ("false share", total.false_claims / max(1, total.claims), 0.1),
            ("recall", (total.claims - total.false_claims) / total.true_edges, None),
            ("recall with direction", total.correct / total.true_edges, None),
            ("true edges called absent", total.denied / len(scores), None),
            ("non-edges called absent", total.ruled_out / len(scores), None),
            ("median seconds", median(seconds), None),
        ):
            yield f"sat method: {case}", name, value, target, len(scores)


def timed(work: Callable) -> tuple:
    start = process_time()
    result = work()
    return process_time() - start, result
