"""Tiny discrete networks solved by brute force, as independent answers for the discrete score."""

from itertools import product

import numpy as np

from planner.records.measurements import Measurements, Well
from planner.records.panel import Panel
from planner.search.score import Structure


def structure_of(size, edges, hidden=()):
    return Structure.empty(size).toggled(edges, hidden)


def random_tables(structure, sizes, rng):
    """Each variable's [parent states..., own state]."""
    return [
        rng.dirichlet(np.ones(sizes[j]), [sizes[p] for p in parents])
        for j, parents in enumerate(structure.parents)
    ]


def equilibrium(structure, tables, order=None, pinned=None):
    """The stationary distribution, from the whole transition matrix: sweeps in `order`, or random updates."""
    sizes, pinned = [table.shape[-1] for table in tables], pinned or {}
    states = list(product(*map(range, sizes)))
    redraws = np.zeros((len(sizes), len(states), len(states)))
    for (j, parents), (k, state) in product(enumerate(structure.parents), enumerate(states)):
        for new, chance in enumerate(tables[j][tuple(pinned.get(p, state[p]) for p in parents)]):
            redraws[j, k, states.index((*state[:j], new, *state[j + 1 :]))] = chance
    step = redraws.mean(axis=0) if order is None else np.linalg.multi_dot([redraws[j] for j in order])
    return np.linalg.matrix_power(step, 4096)[0].reshape(sizes)


def well_of(joint, cells, reagents=(), rng=None, name="well", batch=""):
    """Every state with its expected count, or with a drawn one if there is an `rng`."""
    shares = joint.ravel() / joint.sum()
    weights = cells * shares if rng is None else rng.multinomial(cells, shares).astype(float)
    values = np.indices(joint.shape).reshape(joint.ndim, -1).T.astype(float)
    return Well(name, frozenset(reagents), values, batch, weights=weights)


def dataset(wells, sizes, **reagents):
    """Measurements of variables v0, v1, ... and their panel; a reagent is (effect, targets...)."""
    names = tuple(f"v{j}" for j in range(len(sizes)))
    shelf = {name: {"effect": e, "target": [names[j] for j in js]} for name, (e, *js) in reagents.items()}
    panel = Panel.model_validate({"readout": "discrete", "variables": names, "reagents": shelf})
    return Measurements(names, tuple(wells), tuple(tuple(map(str, range(n))) for n in sizes)), panel
