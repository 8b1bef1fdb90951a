"""The prior over structures: sparse, with what the panel requires, forbids and suspects."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from planner.arrays import Bools, Floats
from planner.records.panel_sections import Arc, Prior
from planner.search.score import Structure

_PARENTS_EXPECTED = 1.0
_SUSPECTED_LOG_ODDS = 0.0
CONTRADICTION = 3.0
"""How much better a structure must fit without a rule of the panel for the rule to be doubted."""
HIDDEN_SURCHARGE = 2.5
"""What a hidden cause costs beyond an edge, so that one is claimed only where edges will not do."""
FIRST_HIDDEN_SURCHARGE = 3.5
"""The first costs more than a further edge too; once there is one, others are no surprise."""


@dataclass(frozen=True, eq=False)
class Knowledge:
    """`log_odds` of each edge [source, target]; the edges in `fixed` keep the state they have in `start`."""

    log_odds: Floats
    sparse: float
    """The log odds of an edge about which the panel says nothing."""
    fixed: Bools
    start: Structure

    @classmethod
    def of(cls, variables: Sequence[str], prior: Prior) -> Knowledge:
        size, position = len(variables), {name: j for j, name in enumerate(variables)}

        def numbered(arcs: Iterable[Arc]) -> list[tuple[int, int]]:
            return sorted(
                {(position[a], position[b]) for a, b in arcs if {a, b} <= position.keys() and a != b}
            )

        sparse = -math.log(max(size, 4) / _PARENTS_EXPECTED)
        log_odds, fixed = np.full((size, size), sparse), np.eye(size, dtype=bool)
        for edge in numbered(prior.network):
            log_odds[edge] = _SUSPECTED_LOG_ODDS
        for edge in numbered(prior.required + prior.forbidden):
            fixed[edge] = True
        start = Structure.empty(size).toggled(numbered(prior.required))
        return cls(log_odds, sparse, fixed, start)

    @property
    def hidden_log_odds(self) -> float:
        return self.sparse - HIDDEN_SURCHARGE

    def log_prior(self, structure: Structure) -> float:
        odds = self.log_odds
        edges = sum(odds.item(parent, child) for child, ps in enumerate(structure.parents) for parent in ps)
        return edges + self.hidden_log_prior(len(structure.hidden))

    def hidden_log_prior(self, count: int) -> float:
        return self.hidden_log_odds * count - FIRST_HIDDEN_SURCHARGE * (count > 0)


def next_hidden_surcharge(structure: Structure) -> float:
    """What it costs to put one more edge of `structure` down to a hidden cause."""
    return HIDDEN_SURCHARGE + FIRST_HIDDEN_SURCHARGE * (not structure.hidden)
