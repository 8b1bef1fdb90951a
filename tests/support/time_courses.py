"""Wells of a cascade that EGF switches on at time 0, from its rate equations."""

from functools import cache

import numpy as np

from planner.records.measurements import Measurements, Well
from planner.records.panel import Panel

TIMES = (0, 5, 10, 20, 40, 80)
CONDITIONS = ("control", "EGF", "EGF+iA", "EGF+iB", "EGF+iC", "EGF+iD", "EGF+dead", "EGF+iA+iD")
PANEL = Panel.from_mapping(
    {
        "variables": list("ABCDEF"),
        "reagents": {f"i{node}": {"target": node, "effect": "activity"} for node in "ABCD"}
        | {"EGF": {"effect": "mechanism"}, "dead": {"target": "A", "effect": "activity"}},
        "assay": {"times": TIMES},
    }
)
_STEPS_PER_MINUTE = 4


@cache
def levels(condition, time):
    """EGF -> A -> B -> C and EGF -> D -> E -> F, in logs."""
    passed = np.array([0.1 if f"i{node}" in condition else 1.0 for node in "ABCDEF"])
    state = np.zeros(6)
    for _ in range(round(time * _STEPS_PER_MINUTE)):
        drive = np.roll(state * passed, 1)
        drive[[0, 3]] = 2.0 * ("EGF" in condition)
        state = state + (drive - state) / (5 * _STEPS_PER_MINUTE)
    return state


def course(pairs=None, seed=0, cells=1):
    """A well for each condition and time in `pairs`, by default all. Cells scatter more as they brighten."""
    rng = np.random.default_rng(seed)
    wells = []
    for name, time in pairs or [(name, time) for name in CONDITIONS for time in TIMES]:
        condition = PANEL.condition(name)
        logs = levels(condition, time) + rng.normal(0, 0.05, 6) + rng.normal(0, 0.1, (cells, 6))
        wells.append(Well(f"{name} at {time} #{len(wells)}", condition, 100 * np.exp(logs), time=time))
    return Measurements(PANEL.variables, tuple(wells))
