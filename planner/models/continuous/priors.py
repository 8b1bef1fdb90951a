"""What the model believes before it sees data. All sizes are in model units, about one total spread."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple


class Belief(NamedTuple):
    """Parameters of one kind lie `own` from a value that they share, which lies `shared` from `centre`."""

    centre: float
    shared: float
    own: float


@dataclass(frozen=True)
class Priors:
    slope: float = 0.8
    """An edge passes on about as much as it receives."""
    direct: float = 1.2
    """A reagent that acts on a node moves it by about its whole range."""
    hidden: float = 0.4
    """The correlation that a hidden cause gives two nodes' own noise."""

    sending: Belief = Belief(0.0, 0.4, 0.15)
    receiving: Belief = Belief(0.0, 0.4, 0.25)
    saturation: Belief = Belief(0.0, 0.3, 0.15)
    """Bends of what a node passes on and of what it receives. Nodes of one assay bend alike."""

    cut: Belief = Belief(0.85, 0.2, 0.15)
    """The share of its target's signal that an activity reagent stops."""
    lift: Belief = Belief(1.3, 0.7, 0.5)
    """How far it moves what the children see, in its stated direction."""
    shift: Belief = Belief(2.0, 1.0, 0.8)
    """How far an abundance reagent moves its target."""
    deafness: Belief = Belief(0.4, 0.5, 0.15)
    """The share of its parents' input that the target then loses: 1 for a clamp, 0 for a mere shift."""
    calming: Belief = Belief(0.0, 1.5, 0.5)
    """The change in the log variance of the target's own noise."""
    dead: float = 0.05
    """The chance that an activity reagent did nothing."""

    cell_noise: Belief = Belief(-1.0, 1.5, 0.6)
    cell_reading: Belief = Belief(-3.0, 2.0, 0.8)
    well_noise: Belief = Belief(-6.0, 2.0, 0.6)
    well_reading: Belief = Belief(-3.5, 1.0, 0.5)
    floor_reading: Belief = Belief(-6.0, 2.0, 0.8)
    discrepancy: Belief = Belief(-4.5, 2.0, 0.8)
    """Log variances. Their shared level is left to the data; channels differ about twofold in spread."""
    wobble: Belief = Belief(-4.0, 0.3, 0.4)
    """The log variance, between conditions, of an edge's contribution relative to itself."""
    cell_size: Belief = Belief(-3.0, 2.5, 0.01)
    well_loading: Belief = Belief(-3.5, 1.5, 0.01)
    size_response: Belief = Belief(1.0, 0.01, 0.25)
    loading_response: Belief = Belief(1.0, 0.01, 0.25)
    """Size and loading brighten all channels, and about equally."""

    baseline: Belief = Belief(0.0, 0.5, 2.0)
    block: Belief = Belief(0.0, 0.01, 1.0)
    batch: Belief = Belief(0.0, 0.01, 0.3)
    plate: Belief = Belief(0.0, 0.01, 0.15)

    most_cells: float = 3000.0
    """No condition's covariance follows the network's more closely than this many cells would show."""
    departures: tuple[float, float, float, float] = (0.15, 0.25, 0.25, 0.3)
    """The least by which a channel's gain, its noise, a node's noise and a slope differ between conditions."""


PRIORS = Priors()
