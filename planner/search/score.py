"""What the search, the verdicts and the planner need from a family of models.

Nodes are numbered, the variables first. Verdicts and plans are written against `Fit`, so continuous and
discrete readouts share them.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.records.condition import Condition
from planner.records.network import Draws

Pair = tuple[int, int]
EVERY_BLOCK = -1


class Structure(NamedTuple):
    """Each node's parents, ascending, and the pairs (low, high) that share a hidden cause.

    `direct` holds the pairs (compound, node) of effects that take no edge to get there. Both hold what any
    block has. For each slope that differs between blocks, `varying` lists its parts as (block, source, node),
    with the compounds numbered after the nodes.
    """

    parents: tuple[tuple[int, ...], ...]
    hidden: frozenset[Pair] = frozenset()
    direct: frozenset[Pair] = frozenset()
    varying: frozenset[tuple[int, int, int]] = frozenset()

    @classmethod
    def empty(cls, size: int) -> Structure:
        return cls(((),) * size)

    def edges(self) -> list[Pair]:
        return [(parent, child) for child, parents in enumerate(self.parents) for parent in parents]

    def adjacency(self) -> Bools:
        """[parent, child]."""
        matrix = np.zeros((len(self.parents),) * 2, dtype=bool)
        for edge in self.edges():
            matrix[edge] = True
        return matrix

    def toggled(self, edges: Sequence[Pair] = (), hidden: Sequence[Pair] = ()) -> Structure:
        """The structure with each of `edges` and `hidden` added if it is missing and dropped if not."""
        parents = list(self.parents)
        for parent, child in edges:
            parents[child] = tuple(sorted({*parents[child]} ^ {parent}))
        causes = self.hidden.symmetric_difference(hidden) if hidden else self.hidden
        return Structure(tuple(parents), causes, self.direct, self.varying)

    def differing(self) -> set[Pair]:
        return {(source, node) for _, source, node in self.varying}

    def in_block(self, block: int) -> Structure:
        """Without the slopes that only other blocks have."""
        size, own = len(self.parents), {cell[1:] for cell in self.varying if cell[0] in (block, EVERY_BLOCK)}
        lacking = self.differing() - own
        parents = self.toggled([(a, b) for a, b in lacking if a < size]).parents
        return Structure(parents, self.hidden, self.direct - {(a - size, b) for a, b in lacking})


class Effects(NamedTuple):
    """Matrices [source, target] on the scale of the panel's `min_effect`.

    For an edge that the structure lacks they describe the edge as it would be if added. `size` is signed
    where the readout has an order; `sign` is 0 where it has none or the response is not monotone.
    """

    size: Floats
    error: Floats
    sign: Floats


class Diagnosis(NamedTuple):
    """How far a fit of continuous equations can be trusted."""

    unexplained: Floats
    """For each node, the share of its variation between conditions that its equation misses."""
    misfit: float
    """The share of all the noise that is the model's own error."""
    tested: bool
    """Whether the data could have shown a misfit: cells, or far more conditions than reagents."""
    ranges: Floats
    """Each node's spread over all conditions, in control spreads; at least 1."""
    bypassed: frozenset[Pair]
    """A reagent's target, and a node on which the reagent was fitted to act directly."""
    lagging: Bools | None = None
    """In a time course, the nodes that were seen to follow their inputs with a delay."""

    @property
    def fits(self) -> bool:
        """Simulated labs stay under this share whatever their kinetics, and published tables do not."""
        return self.misfit <= 0.1

    @property
    def fitting(self) -> Bools:
        """The nodes whose equations explain three quarters of their variation."""
        return self.unexplained <= 0.25


class Doubts(NamedTuple):
    """Rivals with their margins; then edges that the fit lacks, the likeliest first.

    `squares` has the square of the size to expect of each, if it is there, on the scale of `Effects`.
    """

    rivals: Sequence[Structure]
    margins: Floats
    sources: Ints
    targets: Ints
    squares: Floats


class Discrimination(Protocol):
    """The log-likelihood ratio that further wells are expected to give on each of some `Doubts`."""

    def extend(self, conditions: Sequence[Condition], times: Sequence[float]) -> None:
        """Consider these too, each at its time."""

    def weigh(self, wells: Floats) -> tuple[Floats, Floats]:
        """From one batch with so many wells of each condition; and [condition, doubt] from one well more."""


class Fit(Protocol):
    """A structure with its mechanisms fitted."""

    @property
    def structure(self) -> Structure: ...

    @property
    def blocks(self) -> tuple[str, ...]:
        """Those whose mechanisms may differ; none if all are pooled."""

    def effects(self, block: int | None = None) -> Effects:
        """In one of the blocks that the fit tells apart, or each edge where it is strongest."""

    def diagnosis(self) -> Diagnosis | None:
        """None for discrete tables, which can take any shape, and whose shape orients a loop."""

    def nearby(self, structure: Structure) -> Fit:
        """The fit of a rival structure. On a restored fit it must not depend on what was asked before."""

    def stored(self) -> Any:
        """JSON's types only: all that it takes, with the data and the structure, to restore this fit."""

    def discrimination(self, doubts: Doubts) -> Discrimination:
        """What further wells would tell."""

    def draw(
        self,
        conditions: Sequence[Condition],
        times: Sequence[float],
        block: str | None,
        draws: int,
        rng: np.random.Generator,
    ) -> Draws:
        """Continuous: each variable's mean. Discrete: the share of each state of each variable in turn."""

    def hedged(self, draws: Draws, conditions: Sequence[Condition], block: str) -> Draws:
        """`draws` from this fit and its rivals, drawn towards adding up if the fit cannot be trusted."""


class Climbable(Fit, Protocol):
    """A fit that is cheap enough for hill climbing."""

    @property
    def evidence(self) -> float:
        """The log marginal likelihood, up to a constant, without any prior on the structure."""

    def edge_gains(self) -> Floats:
        """A quick estimate, [source, target], of the change in evidence from toggling each edge.

        The search fits the promising ones exactly, so optimism costs time and pessimism costs edges.
        """

    def hidden_gains(self) -> Floats:
        """The same for toggling a hidden cause of each pair; symmetric."""


class Score(Protocol):
    """Measurements, prepared so that structures can be compared on them by hill climbing."""

    @property
    def size(self) -> int: ...

    def fit(self, structure: Structure, near: Climbable | None = None) -> Climbable:
        """`near` is a fit of a similar structure, whose unchanged parts may be reused."""

    def estimate(self, structure: Structure, near: Climbable) -> float:
        """The evidence of a structure a few edges from `near`: quick, and rather too high than too low."""

    def openings(self) -> Sequence[Score]:
        """Cheap scores, such as on the most-inhibited wells, whose best acyclic graphs start the search."""

    def refined(self, fit: Climbable) -> Score | None:
        """The score with its nuisances (leak, noise, response curves) re-estimated at `fit`.

        None once they have settled. Evidence from different scores is never compared.
        """

    def notes(self, fit: Climbable) -> list[str]:
        """Sentences on how the data were read."""
