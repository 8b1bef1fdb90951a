"""From an SBML file to a cell that settles, with the nodes to measure and handles for reagents."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats
from planner.errors import InputError
from planner.oracles.options import checked
from planner.oracles.sbml.cells import Cell, Handles
from planner.oracles.sbml.equations import Equations
from planner.oracles.sbml.kinetics import Course, Kinetics, UnsettledError
from planner.oracles.sbml.responses import conserved_sums, dependent_species
from planner.oracles.sbml.scheme import Scheme
from planner.records.wording import listing

_FEWEST_FORMS, _MOST_NODES = 3, 30
_SPENT = 0.01
SWITCH_ON = "If a stimulus is off or passes, give it a value under `fixed`."

Held = dict[str, float | None]
"""What is kept from running out: at a value, or where it starts."""


@dataclass(frozen=True)
class Prepared:
    """`sums` are conserved, and determine the `dependent` states; `held` would otherwise have run out."""

    cell: Cell
    sums: Floats
    dependent: list[int]
    ruled: list[int]
    held: list[str]


def prepare(path: Path, named: Mapping[str, Sequence[str]], fixed: Mapping[str, float]) -> Prepared:
    """`named` gives the spellings of each node. Without any, the nodes are chosen here."""
    equations, ids, kinetics, course, scheme, held = _sustained(path, named, fixed)
    states = list(kinetics.states)
    there = list(compress(states, course.rest > course.trace))
    for node in (node for node, name in ids.items() if name not in there):
        raise InputError(f"{path}: {node!r} is 0 at rest, so nothing can lower it. Leave it out. {SWITCH_ON}")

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
    kinetics = Kinetics(path, equations.text, kinetics.states, kinetics.changing)
    return Prepared(
        Cell(kinetics, nodes, handles, course.rest, course.settling_time), sums, dependent, ruled, list(held)
    )


class _Attempt(NamedTuple):
    equations: Equations
    ids: dict[str, str]
    kinetics: Kinetics
    course: Course
    scheme: Scheme
    held: Held


def _sustained(path: Path, named: Mapping[str, Sequence[str]], fixed: Mapping[str, float]) -> _Attempt:
    """What runs out is held where it starts, if the model then still settles: a ligand, then its receptor."""

    def attempt(held: Held) -> _Attempt:
        equations, ids = _opened(path, named, fixed, held)
        if not (changing := equations.states):
            raise InputError(f"{path}: no species both changes and has an effect. Use a kinetic model.")
        states = tuple(dict.fromkeys([*changing, *ids.values()]))
        kinetics = Kinetics(path, equations.text, states, len(changing))
        course = kinetics.follow({})
        scheme = Scheme(kinetics.stoichiometry(), equations.inputs(), course.amounts[0])
        return _Attempt(equations, ids, kinetics, course, scheme, held)

    last = best = attempt({})
    with suppress(UnsettledError):
        while spent := _passing(last) or _spent(last):
            last = attempt(last.held | spent)
            best = last if last.course.settled else best
    best.kinetics.check_settled(best.course)
    return best


def _passing(attempt: _Attempt) -> Held:
    """The peak of each input that a rule lets fade or switches off."""
    equations = attempt.equations
    values = {name: attempt.kinetics.schedule(equations.selection(name)) for name in equations.timed}
    return {name: float(own.max()) for name, own in values.items() if 0 <= own[-1] < _SPENT * own.max()}


def _spent(attempt: _Attempt) -> Held:
    scheme, course = attempt.scheme, attempt.course
    low = set(compress(scheme.states, course.rest < _SPENT * course.amounts[0]))
    return {name: None for name in scheme.unsupplied() if name in low and scheme.start[name]}


def _opened(
    path: Path, named: Mapping[str, Sequence[str]], fixed: Mapping[str, float], held: Held
) -> tuple[Equations, dict[str, str]]:
    equations = Equations(path)
    for name, value in fixed.items():
        equations.hold(equations.identify(name), checked(f"fixed.{name}", value, most=np.inf))
    for name, level in held.items():
        equations.hold(name, level)
    ids = {node: equations.identify(*spellings) for node, spellings in named.items()}
    for node, name in ids.items():
        if equations.is_derived(name):
            raise InputError(f"{path}: a rule computes {node!r} from other species. Choose one of those.")
        if len(same := [other for other in ids if ids[other] == name]) > 1:
            raise InputError(f"{path}: {listing(same)} are all {name!r}. Keep one.")
    equations.inline_rules()
    # Waste piles up for ever, and changes nothing.
    needed = set(ids.values()).union(*(names - {law} for law, names in equations.inputs().items()))
    for name in equations.states:
        if name not in needed and name not in equations.ruled:
            equations.hold(name)
    return equations, ids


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
        raise InputError(
            f"{path}: fewer than two proteins are active at rest, so there is no network. {SWITCH_ON}"
        )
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
