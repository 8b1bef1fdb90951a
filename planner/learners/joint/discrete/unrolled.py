"""A live loop read as an acyclic network of its own, which assumes nothing about its equilibrium.

The members are put in an order. One that comes after all of its parents may keep the table that it has where
the loop is broken. Any other gets a table of its own, on whichever earlier members and inputs the data call
for. Dependence that only a live loop shows is thus absorbed here and never becomes an edge.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

from planner.learners.joint.discrete.equilibrium import inputs_of
from planner.learners.joint.discrete.tables import Parents, Tables
from planner.learners.joint.discrete.topology import Members

_OWN_TABLE_CHARGE = 1.0


@dataclass(frozen=True, eq=False)
class Unrolled:
    """`own` has the parents of each member with a table of its own, and `evidence` is that of those tables."""

    order: Members
    own: dict[int, Parents]
    evidence: float


def earlier_parents(parents: Parents, later: Members) -> Parents:
    return tuple(parent for parent in parents if parent not in later)


def unroll(
    tables: Tables, loop: Members, regimes: int, parents: Mapping[int, Parents], broken: Mapping[int, int]
) -> Unrolled:
    """The loop that is live in `regimes`; member j is on no live loop in the regimes `broken[j]`."""
    sharing = {
        j: tables.evidence(j, parents[j], broken[j] | regimes) - tables.evidence(j, parents[j], broken[j])
        for j in loop
    }

    def loss_if_next(j: int) -> float:
        if (earlier := earlier_parents(parents[j], waiting)) == parents[j]:
            return -math.inf
        return sharing[j] - tables.evidence(j, earlier, regimes)

    order: Members = ()
    waiting, inputs, own, evidence = loop, inputs_of(loop, parents), {}, 0.0
    while waiting:
        j = min(waiting, key=loss_if_next)
        earlier = earlier_parents(parents[j], waiting)
        chosen, apart = _best_parents(tables, j, earlier, order + inputs, regimes)
        if earlier != parents[j] or apart > sharing[j]:
            own[j], evidence = chosen, evidence + apart
        order, waiting = (*order, j), tuple(other for other in waiting if other != j)
    return Unrolled(order, own, evidence)


def _best_parents(
    tables: Tables, child: int, start: Parents, candidates: Parents, regimes: int
) -> tuple[Parents, float]:
    """Greedy selection. A further parent costs more than an edge does, or a false loop would be a bargain."""
    charge = math.log(len(tables.sizes)) + 1

    def value(parents: Parents) -> float:
        changes = charge * len({*parents} - {*start}) + _OWN_TABLE_CHARGE * (1 + len({*start} - {*parents}))
        return tables.evidence(child, parents, regimes) - changes

    best, highest = start, value(start)
    while candidates:
        gained, parents = max((value(ps := tuple(sorted({*best} ^ {j}))), ps) for j in candidates)
        if gained <= highest:
            break
        best, highest = parents, gained
    return best, highest
