"""What the model believes of a screen before it has seen one. Sizes are in natural logs of expression."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Priors:
    slopes: tuple[float, float, float] = (0.35, 0.3, 0.7)
    """For each kind of term. The density is normal times the square, so a link of next to no size pays."""
    kinds: tuple[float, float, float] = (0.6, 0.3, 0.1)
    """The kinds' shares of all terms, until the guides have tested some."""
    links_of_usual_kinds: float = 2.0
    """A source's links tend to be of one kind; the shares among all sources count as so many more."""
    discrepancy: float = 0.2
    """The share by which a parent's contribution is off under any one guide, as no response is straight."""
    bend: float = 0.25
    """The share by which a change in a regulator, as its targets feel it, differs from its transcript's."""
    loose_share: float = 0.05
    looseness: float = 2.5
    """Now and then it is off by so many times more, as when a response saturates."""
    knock: float = 1.0
    knock_spread: float = 0.5
    idle_guides: float = 0.1
    """A guide leaves about a third of its target's transcript, but this share of them leave all of it."""
    whole_knock: float = 0.8
    """A guide that works at all is taken to remove over half of its target's activity."""
    off_target: float = 0.003
    """The chance that a guide moves some other modelled gene, which the gene's other guides leave alone."""
    lone_off_target: float = 1e-8
    """A gene's only guide is taken at its word, and what rests on it alone is marked as such."""
    off_target_spread: float = 0.8
    untargeted_spread: float = 0.5
    """Of what a reagent without stated targets may do to any gene."""
    least_noise: float = 0.005
    """The variance that a gene's level has of its own, at the least."""
    least_reading_noise: float = 0.3
    """Within cells, no gene is read more sharply than three counts would allow."""
    most_cells: float = 100_000
    """Beyond so many, more cells show how the curves are wrong, not edges that matter."""
    bursts: float = 0.5
    """The spread of the part of a gene's variance that is not passed on, as a share of that variance."""
    most_programmes: int = 20
    """Hidden states, such as the cell cycle, that move many genes at once."""


PRIORS = Priors()
