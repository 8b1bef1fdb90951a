"""The search for an acyclic graph beside pybnesian (discrete) and flopsearch (Gaussian).

Both sides of a pair get the same rows and the same score. Times are CPU seconds, with compiled code loaded,
and include preparing the data. Errors count the pairs on which two equivalence classes differ.
"""

import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from planner.graphs.pattern import Pattern
from planner.learners.dag.families import Families
from planner.learners.dag.search import best_dag

Edges = set[tuple[int, int]]
_FIRST_SEED = 200


def run(data: Path | None, quick: bool) -> pd.DataFrame:
    rows = []
    _planner_gaussian(np.random.default_rng(0).normal(size=(50, 3)))
    for seed in range(_FIRST_SEED, _FIRST_SEED + (1 if quick else 8)):
        truth, table = _discrete_data(np.random.default_rng(seed), 50, 20_000)
        for name, search in {"planner": _planner_discrete, "pybnesian": _pybnesian}.items():
            found, row = _timed(search, table, truth)
            rows.append({"data": "discrete", "seed": seed, "tool": name, **row, "score": _bdeu(table, found)})
        for degree in (4, 8) if seed == _FIRST_SEED and not quick else (4,):
            truth, table = _gaussian_data(np.random.default_rng(seed), 100, 1000, degree)
            for name, search in {"planner": _planner_gaussian, "flopsearch": _flopsearch}.items():
                _, row = _timed(search, table, truth)
                rows.append({"data": f"Gaussian, mean degree {degree}", "seed": seed, "tool": name, **row})
    return pd.DataFrame(rows)


def _timed(search: Callable[[np.ndarray], Edges], table: np.ndarray, truth: Edges) -> tuple[Edges, dict]:
    started = time.process_time()
    found = search(table)
    seconds = time.process_time() - started
    marks = found if search is _flopsearch else _marks(found)
    return found, {"seconds": seconds, "errors": len(set(map(frozenset, marks ^ _marks(truth))))}


def _marks(dag: Edges) -> Edges:
    """The equivalence class, an unoriented edge being listed in both directions."""
    pattern = Pattern(dag)
    return pattern.directed | pattern.open | {(b, a) for a, b in pattern.open}


def _random_dag(rng: np.random.Generator, size: int, degree: float) -> tuple[np.ndarray, np.ndarray]:
    """A causal order, and the matrix [parent, child]."""
    rank = rng.permutation(size)
    return np.argsort(rank), (rng.random((size, size)) < degree / (size - 1)) & (rank[:, None] < rank)


def _edges(links: np.ndarray) -> Edges:
    return {(a, b) for a, b in np.argwhere(links).tolist()}


def _discrete_data(rng: np.random.Generator, size: int, cells: int) -> tuple[Edges, np.ndarray]:
    order, links = _random_dag(rng, size, 3)
    table = np.zeros((cells, size), int)
    for child in order:
        parents = np.flatnonzero(links[:, child])
        kernel = rng.dirichlet(np.ones(3), 3 ** len(parents)).cumsum(axis=1)[:, :2]
        row = table[:, parents] @ 3 ** np.arange(len(parents))
        table[:, child] = (rng.random((cells, 1)) > kernel[row]).sum(axis=1)
    return _edges(links), table


def _gaussian_data(rng: np.random.Generator, size: int, cells: int, degree: int) -> tuple[Edges, np.ndarray]:
    _, links = _random_dag(rng, size, degree)
    weights = links * rng.uniform(0.25, 1, links.shape) * rng.choice([-1, 1], links.shape)
    table = rng.normal(0, rng.uniform(0.7, 1.4, size), (cells, size)) @ np.linalg.inv(np.eye(size) - weights)
    return _edges(links), (table - table.mean(axis=0)) / table.std(axis=0)


def _planner_discrete(table: np.ndarray) -> Edges:
    size = table.shape[1]
    families = Families.discrete(table, np.arange(size), np.ones(table.T.shape), 0.0, imagined_cells=1.0)
    return _edges(best_dag(families, ~np.eye(size, dtype=bool)).T)


def _planner_gaussian(table: np.ndarray) -> Edges:
    size = table.shape[1]
    families = Families.gaussian(table, np.arange(size), np.ones(table.T.shape), math.log(len(table)))
    return _edges(best_dag(families, ~np.eye(size, dtype=bool)).T)


def _categories(table: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(
        {str(k): pd.Categorical.from_codes(column, ["a", "b", "c"]) for k, column in enumerate(table.T)}
    )


def _pybnesian(table: np.ndarray) -> Edges:
    import pybnesian

    frame = _categories(table)
    start = pybnesian.DiscreteBN(list(frame))
    found = pybnesian.GreedyHillClimbing().estimate(
        pybnesian.ArcOperatorSet(), pybnesian.BDe(frame, 1), start, epsilon=1e-6
    )
    return {(int(a), int(b)) for a, b in found.arcs()}


def _bdeu(table: np.ndarray, dag: Edges) -> float:
    """The score by pybnesian's own arithmetic."""
    import pybnesian

    frame = _categories(table)
    network = pybnesian.DiscreteBN(list(frame), [(str(a), str(b)) for a, b in sorted(dag)])
    return pybnesian.BDe(frame, 1).score(network)


def _flopsearch(table: np.ndarray) -> Edges:
    import flopsearch

    return _edges(flopsearch.flop(table, 2.0, restarts=20))
