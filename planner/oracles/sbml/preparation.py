"""From an SBML file to a cell, with the nodes to measure and handles for reagents."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from planner.arrays import Floats
from planner.errors import InputError
from planner.oracles.sbml.cells import Cell, Handles
from planner.oracles.sbml.equations import Equations
from planner.oracles.sbml.responses import conserved_sums, dependent_species
from planner.oracles.sbml.scheme import Scheme
from planner.oracles.sbml.supplies import attempted, sustained
from planner.records.times import STEADY

_FEWEST_FORMS, _MOST_NODES = 3, 30
SWITCH_ON = "If a stimulus is off or passes, give it a value under `fixed`."


@dataclass(frozen=True)
class Prepared:
    """`sums` are conserved, and determine the `dependent` states; `held` would otherwise have run out."""

    cell: Cell
    sums: Floats
    dependent: list[int]
    ruled: list[int]
    held: list[str]


def prepare(
    path: Path, named: Mapping[str, Sequence[str]], fixed: Mapping[str, float], times: tuple[float, ...]
) -> Prepared:
    """`named` gives the spellings of each node. Without any, the nodes are chosen here.

    A model that is read at `times` runs as written, and its ligands may run out.
    """
    timed = times != (STEADY,)
    if not times[-1]:
        raise InputError(f"{path}: nothing has happened yet at time 0. Give later times too.")
    attempt = attempted(path, named, fixed, {}, times) if timed else sustained(path, named, fixed)
    equations, ids, kinetics, course, scheme, held = attempt
    usual, when = (course.peak, "throughout") if timed else (course.rest, "at rest")
    states = list(kinetics.states)
    there = list(compress(states, usual > course.trace))
    for node in (node for node, name in ids.items() if name not in there):
        raise InputError(f"{path}: {node!r} is 0 {when}, so nothing can lower it. Leave it out. {SWITCH_ON}")

    ruled = [states.index(name) for name in equations.ruled]
    reacting = [k for k in range(kinetics.changing) if k not in ruled]
    conserved = conserved_sums(scheme.net.to_numpy()[reacting])
    sums = np.zeros((len(conserved), len(states)))
    sums[:, reacting] = conserved
    plentiful_first = sorted(reacting, key=lambda k: -scheme.start[states[k]])
    ids = ids or _default_nodes(path, scheme, there, sums, plentiful_first)
    nodes = {node: states.index(name) for node, name in ids.items()}
    dependent = dependent_species(sums, sorted(plentiful_first, key=lambda k: k in nodes.values()))
    for node in (node for node, place in nodes.items() if place in dependent):
        raise InputError(
            f"{path}: the amount of {node!r} follows from the other chosen species, by conservation. "
            "Choose one form of each protein."
        )
    handles = {node: _add_handles(equations, scheme, name, set(ids.values())) for node, name in ids.items()}
    kinetics = replace(kinetics, text=equations.text)
    cell = Cell(kinetics, nodes, handles, usual, times[-1] if timed else course.settling_time, times)
    return Prepared(cell, sums, dependent, ruled, list(held))


def _default_nodes(
    path: Path, scheme: Scheme, there: list[str], sums: Floats, plentiful_first: list[int]
) -> dict[str, str]:
    """One active form of each protein; or, where the model is no such pathway, all independent species."""
    forms = scheme.active_forms(there)
    if len(forms) < _FEWEST_FORMS and not all(map(scheme.is_conserved, there)):
        forms = there
    last_forms = sorted(plentiful_first, key=lambda k: scheme.states[k] in forms)
    tied = {scheme.states[k] for k in dependent_species(sums, last_forms)}
    busiest = sorted((name for name in forms if name not in tied), key=lambda n: -len(scheme.acting(n)))
    if len(busiest) < 2:
        raise InputError(f"{path}: fewer than two proteins are active, so there is no network. {SWITCH_ON}")
    return {name: name for name in forms if name in busiest[:_MOST_NODES]}


def _add_handles(equations: Equations, scheme: Scheme, name: str, nodes: set[str]) -> Handles:
    """Activity is what other laws see of a species, abundance its pool, and mechanism its making."""
    activity, total, making = (equations.add_factor(f"{name}_{role}") for role in ("acts", "total", "made"))
    acting = scheme.acting(name)
    for law in acting:
        equations.scale_input(law, name, activity)
    acts = (activity,) if acting else ()
    if name not in equations.states:
        return {"activity": acts, "abundance": (name,), "mechanism": (name,)}
    if name in equations.ruled:
        equations.scale_input(name, name, total, divide=True)
        return {"activity": acts, "abundance": (name, total), "mechanism": (name, total)}
    pool = scheme.pool(name)
    if scheme.flows_through(name) and (len(pool) == 1 or len(pool.keys() & nodes) > 1):
        # Slowing a step of a chain would only make its substrate pile up, so the step yields less instead.
        for law in scheme.making(name):
            equations.scale_yield(law, name, scheme.net.loc[name, law], total)
        return {"activity": acts, "abundance": (name, total), "mechanism": (total,)}
    for law in scheme.supplying(name):
        equations.scale_rate(law, total)
    for law in scheme.making(name):
        equations.scale_rate(law, making)
    return {"activity": acts, "abundance": (*pool, total), "mechanism": (making,)}
