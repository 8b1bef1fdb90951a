"""The learner protocol, and the built-in methods by name."""

from pkgutil import resolve_name
from typing import Protocol, cast

from planner.errors import InputError, suggest
from planner.records.measurements import Measurements
from planner.records.network import Network
from planner.records.panel import Panel


class Learner(Protocol):
    """Reads a network from measurements; the same input gives the same network."""

    def __call__(self, measurements: Measurements, panel: Panel) -> Network: ...


METHODS = {
    "joint": "planner.learners.joint.learn:learn_joint",
    "itani": "planner.learners.itani:learn_itani",
    "single-perturbation": "planner.learners.single_perturbation:learn_single_perturbation",
    "sat": "planner.learners.sat:learn_sat",
}


def learner_named(method: str) -> Learner:
    if method not in METHODS:
        raise InputError(f"There is no method {method!r}. {suggest(method, METHODS)}")
    return cast(Learner, resolve_name(METHODS[method]))
