"""The strategy protocol, what a strategy sees, and the built-in strategies by name."""

from dataclasses import dataclass, field
from functools import cached_property
from pkgutil import resolve_name
from typing import Protocol, cast

import numpy as np

from planner.errors import InputError, suggest
from planner.learners.methods import Learner
from planner.records.batch import Batch, Request
from planner.records.measurements import Measurements
from planner.records.network import Network
from planner.records.panel import Panel


@dataclass(frozen=True, eq=False)
class Situation:
    """A campaign between batches.

    Parameters
    ----------
    panel
        As it stands now, with every limit that a batch must keep.
    measurements
        The usable wells, planned or not.
    batches
        All that were planned, so failed wells spend budget and unplanned ones do not.
    seed
        The campaign's. Take random numbers from `generator`.
    learner
        Gives `network`, when that is first asked for.

    Examples
    --------
    >>> import planner
    >>> from planner.simulation.world import build_world
    >>> world = build_world(size=3, wells=12)
    >>> campaign = planner.Campaign(world.panel, "singles")
    >>> findings = campaign.tell(world.lab.run(campaign.ask()))
    >>> situation = campaign.situation()
    >>> len(situation.batches), len(situation.measurements), situation.network.method
    (1, 12, 'joint')
    """

    panel: Panel
    measurements: Measurements
    batches: tuple[Batch, ...]
    seed: int
    learner: Learner = field(repr=False)

    @cached_property
    def network(self) -> Network:
        """The network that the measurements give."""
        return self.learner(self.measurements, self.panel)

    def generator(self) -> np.random.Generator:
        """The randomness for planning the next batch."""
        return np.random.default_rng([self.seed, len(self.batches)])


@dataclass(frozen=True)
class Proposal:
    """The next batch before it is laid out. `notes` say why it was chosen."""

    requests: tuple[Request, ...]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Stop:
    """No further batch is worth running. The user is shown the `reason`."""

    reason: str


class Strategy(Protocol):
    """Chooses batches; it keeps no state, so a campaign can resume anywhere.

    Examples
    --------
    >>> import planner
    >>> from planner.design.limits import share_wells
    >>> from planner.simulation.world import build_world
    >>> class OneOfEach:
    ...     method = "joint"
    ...
    ...     def propose(self, situation):
    ...         if situation.batches:
    ...             return Stop("One batch is all it plans.")
    ...         probes = {frozenset([name]): f"What {name} moves." for name in situation.panel.reagents}
    ...         return Proposal(share_wells(situation, probes, wells=3))
    >>> batch = planner.Campaign(build_world(size=3, targets=["X1", "X2"]).panel, OneOfEach()).ask()
    >>> sorted(batch.to_frame()["reagents"])
    ['anti-X1', 'anti-X2', 'control']
    """

    @property
    def method(self) -> str:
        """The learner that reads its results."""

    def propose(self, situation: Situation) -> Proposal | Stop:
        """The next batch, which the campaign refuses if it breaks a limit of the panel; or why there is none.

        Parameters
        ----------
        situation
            All that is known so far.
        """


STRATEGIES = {
    "adaptive": "planner.design.adaptive:Adaptive",
    "itani": "planner.design.itani:Itani",
    "singles": "planner.design.fixed:Singles",
    "random": "planner.design.fixed:Random",
    "separating": "planner.design.fixed:Separating",
}


def strategy_named(name: str) -> Strategy:
    if name not in STRATEGIES:
        raise InputError(f"There is no strategy {name!r}. {suggest(name, STRATEGIES)}")
    return cast(Strategy, resolve_name(STRATEGIES[name])())
