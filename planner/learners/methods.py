"""The learner protocol, and the built-in methods by name."""

from pkgutil import resolve_name
from typing import Protocol, cast

from planner.errors import InputError, suggest
from planner.records.measurements import Measurements
from planner.records.network import Network
from planner.records.panel import Panel


class Learner(Protocol):
    """Reads a network from measurements; the same input gives the same network.

    Examples
    --------
    >>> import planner
    >>> from planner.records.network import Edge
    >>> from planner.simulation.world import build_world
    >>> def trust_the_prior(measurements, panel):
    ...     edges = [Edge(a, b, "directed", "present", 1.0) for a, b in panel.suspected_edges]
    ...     return Network.from_edges(panel.variables, edges, "prior")
    >>> world = build_world(size=3, panel={"prior": {"network": ["X1 -> X2"]}})
    >>> campaign = planner.Campaign(world.panel, "singles", learner=trust_the_prior)
    >>> findings = campaign.tell(world.lab.run(campaign.ask()))
    >>> list(campaign.network().to_networkx().edges)
    [('X1', 'X2')]
    """

    def __call__(self, measurements: Measurements, panel: Panel) -> Network:
        """A verdict on each edge.

        Parameters
        ----------
        measurements
            The usable wells, each with its condition and its rows.
        panel
            What the reagents target, and what is known already.
        """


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
