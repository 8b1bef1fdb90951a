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

    `batches` are all that were planned, so failed wells spend budget and unplanned ones do not.
    `measurements` are the usable wells, planned or not.
    """

    panel: Panel
    measurements: Measurements
    batches: tuple[Batch, ...]
    seed: int
    learner: Learner = field(repr=False)

    @cached_property
    def network(self) -> Network:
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
    reason: str


class Strategy(Protocol):
    """Chooses batches; it keeps no state, so a campaign can resume anywhere."""

    @property
    def method(self) -> str:
        """The learner that reads its results."""

    def propose(self, situation: Situation) -> Proposal | Stop: ...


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
