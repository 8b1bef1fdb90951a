"""A model at steady state with its stimulus still there: supplies are kept up, and waste is ignored."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import compress
from math import inf
from pathlib import Path
from typing import NamedTuple

from planner.errors import InputError
from planner.oracles.options import checked
from planner.oracles.sbml.equations import Equations
from planner.oracles.sbml.kinetics import Course, Kinetics, UnsettledError, moments
from planner.oracles.sbml.scheme import Scheme
from planner.records.wording import listing

_SPENT = 0.01

Held = dict[str, float | None]
"""What is kept from running out: at a value, or where it starts."""


class Attempt(NamedTuple):
    """A run of the model with some of it `held`. `ids` are those of the nodes that were named."""

    equations: Equations
    ids: dict[str, str]
    kinetics: Kinetics
    course: Course
    scheme: Scheme
    held: Held


def sustained(path: Path, named: Mapping[str, Sequence[str]], fixed: Mapping[str, float]) -> Attempt:
    """What runs out is held where it starts, if the model then still settles: a ligand, then its receptor."""
    last = best = attempted(path, named, fixed, {})
    with suppress(UnsettledError):
        while spent := _passing(last) or _spent(last):
            last = attempted(path, named, fixed, last.held | spent)
            best = last if last.course.settled else best
    best.kinetics.check_settled(best.course)
    return best


def attempted(
    path: Path,
    named: Mapping[str, Sequence[str]],
    fixed: Mapping[str, float],
    held: Held,
    times: Sequence[float] = (),
) -> Attempt:
    """The model is followed through `times`, or without them for as long as it may take to settle."""
    equations, ids = _opened(path, named, fixed, held)
    if not (changing := equations.states):
        raise InputError(f"{path}: no species both changes and has an effect. Use a kinetic model.")
    states = tuple(dict.fromkeys([*changing, *ids.values()]))
    kinetics = Kinetics(path, equations.text, states, len(changing), timed=bool(times))
    course = Course(kinetics.run(moments(times), {})) if times else kinetics.follow({})
    scheme = Scheme(kinetics.stoichiometry(), equations.inputs(), course.amounts[0])
    return Attempt(equations, ids, kinetics, course, scheme, held)


def _passing(attempt: Attempt) -> Held:
    """The peak of each input that a rule lets fade or switches off."""
    equations = attempt.equations
    values = {name: attempt.kinetics.schedule(equations.selection(name)) for name in equations.timed}
    return {name: float(own.max()) for name, own in values.items() if 0 <= own[-1] < _SPENT * own.max()}


def _spent(attempt: Attempt) -> Held:
    scheme, course = attempt.scheme, attempt.course
    low = set(compress(scheme.states, course.rest < _SPENT * course.amounts[0]))
    return {name: None for name in scheme.unsupplied() if name in low and scheme.start[name]}


def _opened(
    path: Path, named: Mapping[str, Sequence[str]], fixed: Mapping[str, float], held: Held
) -> tuple[Equations, dict[str, str]]:
    equations = Equations(path)
    for name, value in fixed.items():
        equations.hold(equations.identify(name), checked(f"fixed.{name}", value, most=inf))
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
