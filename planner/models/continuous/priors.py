"""What the model believes before it sees data. Sizes are in model units, about one total spread."""

from dataclasses import dataclass
from typing import NamedTuple


class Belief(NamedTuple):
    """Parameters of one kind lie `own` from a value that they share, which lies `shared` from `centre`.

    The data revise `own`, up to `widest` times.
    """

    centre: float
    shared: float
    own: float
    widest: float = 2.0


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
    """Curvatures: of what a node passes on, of what it receives, and of that on both sides alike."""

    of_amounts: tuple[float, float] = (0.45, -0.4)
    """Where a time course's sending and receiving start, per natural log: parents add as amounts.

    Its stimulus sweeps each curve so far that a fit which starts straight often stays there.
    """

    cut: Belief = Belief(0.85, 0.2, 0.15)
    """An activity reagent stops most of its target's signal."""
    lift: Belief = Belief(1.3, 0.7, 0.5)
    """It moves what the children see, in its stated direction, by more than the usual spread."""
    dead: float = 0.05
    """One in twenty does neither."""
    shift: Belief = Belief(2.0, 1.0, 1.2, widest=4.0)
    """An abundance reagent moves its target out of its usual range."""
    deafness: Belief = Belief(0.4, 0.5, 0.15)
    """The share of its parents' input that the target then loses: 1 for a clamp, 0 for a mere shift."""
    calming: Belief = Belief(0.0, 1.5, 0.5)
    """The change in the log variance of the target's own noise, which a clamp removes."""

    potency: Belief = Belief(1.0, 0.7, 1.2, widest=1.5)
    """The log of a compound's highest dose over that of half its effect. Labs dose to near saturation."""
    steepness: Belief = Belief(0.0, 0.15, 0.25, widest=1.0)
    """The log of its Hill coefficient, which is 1 for simple binding."""
    efficacy: Belief = Belief(0.0, 0.01, 0.4)
    """The share by which a compound works better in one block than in the others."""

    delay: Belief = Belief(-0.7, 1.0, 0.9, widest=1.8)
    """The log of a node's time scale over the typical time of reading. Labs read while things still move."""
    turnover: Belief = Belief(0.5, 1.5, 0.01)
    """The log odds of how far it is amounts that approach their aim, and not their logs."""
    persistence: Belief = Belief(0.7, 1.0, 0.01)
    """The log of the number of readings in a row for which an equation's error lasts."""
    fading: Belief = Belief(0.1, 0.3, 0.2)
    fading_time: Belief = Belief(0.0, 0.7, 0.5, widest=1.0)
    """The share of a ligand's effect that wears off, as receptors are withdrawn, and the log of its time."""

    cell_noise: Belief = Belief(-1.0, 1.5, 0.6)
    cell_reading: Belief = Belief(-3.0, 2.0, 0.8)
    floor_reading: Belief = Belief(-6.0, 2.0, 0.8)
    cell_size: Belief = Belief(-3.0, 2.5, 0.01)
    """Log variances among cells, whose level the data show well. Channels differ about twofold in spread."""
    well_reading: Belief = Belief(-3.5, 1.0, 0.5)
    well_loading: Belief = Belief(-3.5, 1.5, 0.01)
    """No assay reads a well exactly, and a model that may think so orients edges by its own errors."""
    tied_noise: float = 0.15
    """Readings that were clipped to one value only seem exact. They count as this share of the spread off."""
    well_noise: Belief = Belief(-6.0, 2.0, 0.6)
    discrepancy: Belief = Belief(-4.5, 2.0, 0.8)
    """Without replicates to show otherwise, noise that travels down the network is the equations' error."""
    wobble: float = 0.12
    """No curve is right: in any one condition an edge's contribution is off by this share of itself."""
    course_wobble: Belief = Belief(-4.2, 1.2, 0.01)
    """The log of its square in time courses, which trace the curves closely enough to show it."""
    size_response: Belief = Belief(1.0, 0.01, 0.25, widest=1.0)
    loading_response: Belief = Belief(1.0, 0.01, 0.25, widest=1.0)
    """Size and loading brighten all channels about equally. Left freer, they stand in for a hub."""

    toxicity: Belief = Belief(0.0, 0.01, 0.2, widest=3.0)
    """A compound may change the loading itself, by killing cells or making them grow."""

    widest_range: float = 7.0
    """A logged reading meets its background within a thousandfold fall, unless it was seen to fall more."""

    baseline: Belief = Belief(0.0, 0.5, 2.0, widest=1.0)
    block: Belief = Belief(0.0, 0.01, 1.0, widest=10.0)
    batch: Belief = Belief(0.0, 0.01, 0.3, widest=30.0)
    plate: Belief = Belief(0.0, 0.01, 0.15, widest=30.0)
    """Offsets of the readings, which may be nothing or dwarf every response."""

    departures: tuple[float, float, float, float] = (0.15, 0.25, 0.25, 0.3)
    widest_departures: tuple[float, float, float, float] = (0.5, 0.8, 0.8, 0.4)
    """How a channel's gain, its noise, a node's noise and a link's strength differ between conditions."""
    resolution: float = 5.0
    """All cells together count for no more than would show `min_effect` at this many standard errors."""
    wells_per_node: float = 30.0
    """Beyond this, more bulk wells favour the network whose curves happen to bend like the true ones."""
    shared_error: float = 0.25
    """The correlation of the equations' errors between conditions that share a reagent."""


PRIORS = Priors()
