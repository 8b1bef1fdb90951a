"""What a method that cannot model unmeasured nodes makes of a panel that has them."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, cast

from planner.records.measurements import Measurements
from planner.records.network import Network
from planner.records.panel import Panel
from planner.records.wording import listing


def measured_only[Method: Callable[..., Network]](learner: Method) -> Method:
    """`learner` sees the panel's measured view, and the edges of the unmeasured nodes stay unknown."""

    @wraps(learner)
    def learn(measurements: Measurements, panel: Panel, *args: Any, **options: Any) -> Network:
        network = learner(measurements, panel.measured_view(), *args, **options)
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
