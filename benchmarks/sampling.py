"""Rows per second from the simulators, beside pyAgrum and sempler on the same model.

Each side turns a model into an array of rows in its own memory; the best of five CPU times counts. Ours
includes planning the sampler for the model, as the peers' includes theirs.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from planner.oracles.linear import LinearSystem
from planner.oracles.networks import cascade
from planner.simulation.world import build_world


def run(data: Path | None, quick: bool) -> pd.DataFrame:
    rows = 10_000 if quick else 100_000
    table = pd.DataFrame(
        [_discrete(size, rows) for size in (14, 50)] + [_linear(size, rows) for size in (20, 100)],
        columns=["work", "variables", "peer", "rows_per_second", "peer_rows_per_second"],
    )
    return table.assign(ratio=table["rows_per_second"] / table["peer_rows_per_second"])


def _system(size: int, oracle: str):
    return build_world(lambda rng: cascade(rng, size, feedback=0), oracle).lab.system


def _rate(rows: int, draw: Callable[[], object]) -> float:
    seconds = []
    for _ in range(5):
        started = time.process_time()
        draw()
        seconds.append(time.process_time() - started)
    return rows / min(seconds)


def _discrete(size: int, rows: int) -> tuple:
    import pyagrum

    system, rng = _system(size, "discrete"), np.random.default_rng(0)
    net = pyagrum.BayesNet()
    for name in system.variables:
        net.add(name, system.states)
    for child, kernel in enumerate(system.kernels):
        for parent in reversed(kernel.parents):
            net.addArc(parent, child)
        net.cpt(child).fillWith(kernel.table.ravel().tolist())
    generator = pyagrum.BNDatabaseGenerator(net)
    ours = _rate(rows, lambda: replace(system).sample((), rows, rng))
    theirs = _rate(rows, lambda: generator.drawSamples(rows))
    means = generator.to_pandas()[list(system.variables)].astype(int).mean()
    np.testing.assert_allclose(system.sample((), rows, rng).mean(axis=0), means, atol=0.06)
    return "discrete sampling of a DAG", size, "pyAgrum", ours, theirs


def _linear(size: int, rows: int) -> tuple:
    import sempler

    system, rng = _system(size, "linear"), np.random.default_rng(0)
    model = sempler.LGANM(system.weights, np.zeros(size), system.noise_sd**2)
    ours = _rate(rows, lambda: LinearSystem(system.weights, system.noise_sd, size).sample((), rows, rng))
    theirs = _rate(rows, lambda: model.sample(rows))
    np.testing.assert_allclose(system.sample((), rows, rng).std(axis=0), model.sample(rows).std(axis=0), 0.06)
    return "linear sampling", size, "sempler", ours, theirs
