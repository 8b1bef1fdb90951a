"""What a method that models neither unmeasured nodes nor time makes of data that have them."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, cast

from planner.errors import InputError
from planner.records.measurements import Measurements
from planner.records.network import Network
from planner.records.panel import Panel
from planner.records.wording import listing

ONLY_JOINT = "Only method 'joint' reads a screen's counts."
_TIMES_APART = "Only method 'joint' learns from delays. This one compares wells within each time."


def measured_only[Method: Callable[..., Network]](learner: Method) -> Method:
    """`learner` sees the panel's measured view, and the edges of the unmeasured nodes stay unknown."""

    @wraps(learner)
    def learn(measurements: Measurements, panel: Panel, *args: Any, **options: Any) -> Network:
        if panel.is_screen:
            raise InputError(f"{ONLY_JOINT} Use that one.")
        network = learner(measurements, panel.measured_view(), *args, **options)
        if len(measurements.times) > 1:
            network = replace(network, notes=(*network.notes, _TIMES_APART))
        if not panel.unmeasured:
            return network
        whole = Network.from_edges(
            network.variables, network.edges, network.method, unmeasured=panel.unmeasured
        )
        notes = (*network.notes, _note(panel))
        return replace(network, edges=whole.edges, unmeasured=panel.unmeasured, notes=notes)

    return cast(Method, learn)


def _note(panel: Panel) -> str:
    note = (
        "Only method 'joint' on continuous readings models unmeasured nodes. So the edges of "
        f"{listing(panel.unmeasured)} stay unknown, and an edge between variables may run through one."
    )
    unseen = set(panel.unmeasured)
    if aimed := [r.compound or name for name, r in panel.reagents.items() if unseen.intersection(r.targets)]:
        note += f" The targets of {listing(list(dict.fromkeys(aimed)))} were taken as unknown."
    return note
